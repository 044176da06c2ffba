/* Who does a job that comes in tasks: all of a query's threads, or one that is already within a morsel. */
#pragma once
#include "sql/exec/operator.h"

typedef struct {
    Operator *op;
    Worker *alone; /* NULL for all threads, which only the operator's `run` may ask for. */
} Crew;

MUST_USE static inline bool crew_run(Crew crew, size_t count, Task *task, void *context, Error *err) {
    if (crew.alone == NULL)
        return operator_tasks(crew.op, count, task, context, err);
    ArenaMark mark = arena_mark(&crew.alone->scratch);
    for (size_t i = 0; i < count; i++) {
        if ((i > 0 && !cancel_check(crew.op->query->cancel, err)) || !task(context, crew.alone, i, err))
            return false;
        arena_rewind(&crew.alone->scratch, mark);
    }
    return true;
}
