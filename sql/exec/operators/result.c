/* The top of every query: hands its rows to the sink. */
#include "sql/exec/driver.h"
#include "sql/exec/query.h"
#include "sql/exec/reorder.h"

typedef struct {
    Operator base;
    Reorder reorder;
} Result;

static bool give(Operator *self, Worker *worker, Batch *batch, Error *err) {
    self->counts[worker->index].rows_out += batch->rows;
    return self->query->sink->take(self->query->sink, worker, batch, err);
}

static bool result_open(Operator *self, Error *err) {
    Result *result = (Result *)self;
    self->keeps_rows = true;
    result->reorder = (Reorder){self, self->query->plan->root->outputs, give};
    return !self->query->sink->ordered || reorder_open(&result->reorder, err);
}

static bool result_run(Operator *self, Error *err) {
    Sink *sink = self->query->sink;
    return operator_run(self->children[0], err) && (sink->finish == NULL || sink->finish(sink, err));
}

static bool result_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    Reorder *reorder = &((Result *)self)->reorder;
    if (self->query->sink->ordered)
        return reorder_add(reorder, worker, rows, err);
    Batch batch;
    return rows_to_batch(worker, rows, reorder->columns, &batch, err) && give(self, worker, &batch, err);
}

static bool result_flush(Operator *self, Error *err) {
    Sink *sink = self->query->sink;
    return sink->ordered ? reorder_flush(&((Result *)self)->reorder, err)
                         : sink->flush == NULL || sink->flush(sink, err);
}

static void result_close(Operator *self) { reorder_close(&((Result *)self)->reorder); }

const OperatorClass result_operator = {"Result",
                                       sizeof(Result),
                                       .open = result_open,
                                       .run = result_run,
                                       .consume = result_consume,
                                       .flush = result_flush,
                                       .close = result_close};
