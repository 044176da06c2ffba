/* A CTE that is read in several places: worked out once, before the rest of the query, and held in memory. */
#include "sql/exec/driver.h"
#include "sql/exec/expr/subquery.h"
#include "sql/exec/relation/relation.h"
#include "sql/plan/expr_tools.h"

typedef struct {
    Operator base;
    Relation *relation;
} Materialize;

static bool materialize_run(Operator *self, Error *err) {
    Relation **relation = &((Materialize *)self)->relation;
    self->keeps_rows = true;
    if ((*relation = relation_create(self, self->children[0]->plan->outputs, err)) == NULL ||
        !operator_run(self->children[0], err))
        return false;
    operator_close(self->children[0]);
    return relation_seal(*relation, err);
}

static bool materialize_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    return relation_append(((Materialize *)self)->relation, worker, rows, err);
}

static void materialize_close(Operator *self) { relation_destroy(((Materialize *)self)->relation); }

const OperatorClass materialize_operator = {"Materialize", sizeof(Materialize), .run = materialize_run,
                                            .consume = materialize_consume, .close = materialize_close};

enum { MORSEL_ROWS = 16 * BATCH_ROWS };

static const Relation *relation_of(const Operator *self) {
    return ((const Materialize *)once_result_of(self->query, self->plan->shared.plan)->op)->relation;
}

static bool shared_morsel(Operator *self, Worker *worker, size_t index, Error *err) {
    const SharedPlan *plan = &self->plan->shared;
    const Relation *relation = relation_of(self);
    size_t end = MIN((index + 1) * MORSEL_ROWS, relation_size(relation));
    Batch batch = {0, plan->ids.count, ARENA_ARRAY(&worker->scratch, Vector, plan->ids.count, err)};
    ArenaMark mark = arena_mark(&worker->scratch);
    for (size_t first = index * MORSEL_ROWS; batch.columns != NULL && first < end; first += batch.rows) {
        batch.rows = (uint32_t)MIN(end - first, BATCH_ROWS);
        for (uint32_t i = 0; i < plan->ids.count; i++)
            if (!relation_read(relation, (uint32_t)column_list_find(plan->plan->outputs, plan->inputs.ids[i]),
                               picks_from((uint32_t)first, batch.rows), &worker->scratch, &batch.columns[i], err))
                return false;
        if (!operator_emit_batch(self, worker, plan->ids, &batch, err))
            return false;
        arena_rewind(&worker->scratch, mark);
    }
    return batch.columns != NULL;
}

static bool shared_run(Operator *self, Error *err) {
    return operator_produce(self, divide_up(relation_size(relation_of(self)), MORSEL_ROWS), shared_morsel, err);
}

const OperatorClass shared_operator = {"Shared", sizeof(Operator), .run = shared_run};
