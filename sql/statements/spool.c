#include "sql/statements/spool.h"

static Spool *spool_of(void *receiver) { return (Spool *)((char *)receiver - offsetof(Spool, receiver)); }

bool spool_add(Spool *spool, Batch *batch, Error *err) {
    spool->row_count += batch->rows;
    spool->source.estimated_rows = (double)spool->row_count;
    return batch->rows == 0 || kept_rows_add(&spool->rows, batch, err);
}

static bool take_fields(Receiver *self, const Field *fields, uint32_t count, Error *err) {
    spool_of(self)->source.fields = fields;
    spool_of(self)->source.field_count = count;
    return true;
}

static bool take_rows(Sink *self, Worker *worker, Batch *batch, Error *err) {
    return spool_add(spool_of(self), batch, err);
}

static bool emit_batch(Operator *op, Worker *worker, size_t index, Error *err) {
    const Spool *spool = source_state(op);
    Batch batch = spool->rows.batches[index];
    batch.columns = arena_copy(&worker->scratch, batch.columns, batch.column_count * sizeof(Vector), err);
    return batch.columns != NULL && source_emit(op, worker, &batch, err);
}

static bool give_rows(const Source *self, Operator *op, Error *err) {
    source_set_state(op, (void *)self);
    return operator_produce(op, ((const Spool *)self)->rows.count, emit_batch, err);
}

static void drop_rows(void *rows) { kept_rows_reset(rows); }

Spool *spool_create(const Execution *x, const char *name, Error *err) {
    Spool *spool = ARENA_NEW(x->arena, Spool, err);
    if (spool == NULL)
        return NULL;
    *spool = (Spool){{.name = name, .estimated_rows = 1, .run = give_rows},
                     {{.name = "Spool", .ordered = true, .take = take_rows}, take_fields},
                     {.arena.budget = x->session->budget}};
    return session_defer(x->session, drop_rows, &spool->rows, err) ? spool : NULL;
}
