/* LIMIT and OFFSET. */
#include "sql/exec/driver.h"
#include "sql/exec/reorder.h"

typedef struct {
    Operator base;
    Reorder reorder;
    uint64_t to_skip, to_give;
} Limit;

static bool cut(Operator *self, Worker *worker, Batch *batch, Error *err) {
    Limit *limit = (Limit *)self;
    uint32_t skipped = (uint32_t)MIN(limit->to_skip, batch->rows);
    uint32_t given = (uint32_t)MIN(limit->to_give, batch->rows - skipped);
    limit->to_skip -= skipped;
    limit->to_give -= given;
    for (uint32_t i = 0; given > 0 && given < batch->rows && i < batch->column_count; i++)
        if (!vector_slice(&batch->columns[i], skipped, given, &worker->scratch, &batch->columns[i], err))
            return false;
    batch->rows = given;
    if (limit->to_give == 0)
        atomic_store(&self->satisfied, true);
    return operator_emit_batch(self, worker, self->plan->outputs, batch, err);
}

static bool limit_open(Operator *self, Error *err) {
    Limit *limit = (Limit *)self;
    limit->to_skip = self->plan->limit.offset;
    limit->to_give = self->plan->limit.count;
    atomic_store(&self->satisfied, limit->to_give == 0);
    limit->reorder = (Reorder){self, self->plan->outputs, cut};
    return reorder_open(&limit->reorder, err);
}

static bool limit_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    return atomic_load(&self->satisfied) || reorder_add(&((Limit *)self)->reorder, worker, rows, err);
}

static bool limit_flush(Operator *self, Error *err) { return reorder_flush(&((Limit *)self)->reorder, err); }
static void limit_close(Operator *self) { reorder_close(&((Limit *)self)->reorder); }

const OperatorClass limit_operator = {
    "Limit", sizeof(Limit), .open = limit_open, .consume = limit_consume, .flush = limit_flush, .close = limit_close};
