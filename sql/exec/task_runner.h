/* Who does a job that comes in tasks: all of a query's threads, or one that is already within a morsel. */
#pragma once
#include "sql/exec/operator.h"

typedef struct {
    Operator *op;
    Worker *alone; /* NULL for all threads, which only the operator's `run` may ask for. */
} TaskRunner;

MUST_USE static inline bool run_tasks(TaskRunner runner, size_t count, Task *task, void *context, Error *err) {
    if (runner.alone == NULL)
        return operator_tasks(runner.op, count, task, context, err);
    ArenaMark mark = arena_mark(&runner.alone->scratch);
    for (size_t i = 0; i < count; i++) {
        if ((i > 0 && !cancel_check(runner.op->query->cancel, err)) || !task(context, runner.alone, i, err))
            return false;
        arena_rewind(&runner.alone->scratch, mark);
    }
    return true;
}
