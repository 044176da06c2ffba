/* Threads that lend a hand. The caller always works on its own tasks too, so a busy pool slows a job but never
 * stalls it, and a task may start a job of its own. Threads start when first needed. */
#pragma once
#include "storage/base/arena.h"

typedef struct Pool Pool;

enum { POOL_MAX_THREADS = 256, POOL_STACK_SIZE = 16 << 20 };

/* `worker` is below the pool's size, and no two threads have the same one within a job. The caller's is 0. */
typedef bool PoolTask(void *context, size_t task, size_t worker, Error *err);

/* `threads` counts the caller; 0 means one for each CPU that the process may use. */
MUST_USE Pool *pool_create(Budget *budget, size_t threads, Error *err);
/* Accepts NULL. No job may be running. */
void pool_destroy(Pool *pool);
/* A view of `pool` whose jobs use at most `threads` of its threads. It lives in `arena`. */
MUST_USE Pool *pool_narrowed(Pool *pool, size_t threads, Arena *arena, Error *err);
/* A NULL pool stands for the caller alone, here and below. */
size_t pool_size(const Pool *pool);

/* Has each thread call `memory_trim_own_heap` once it is idle. It does not wait for them. */
void pool_trim(Pool *pool);

/* Starts tasks 0 to count - 1 in that order, and waits for them. After a failure no more start, and the error is
 * that of the lowest task that failed, so it does not depend on timing. */
MUST_USE bool pool_run(Pool *pool, size_t count, PoolTask *task, void *context, Error *err);
