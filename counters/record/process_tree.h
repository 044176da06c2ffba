/* The usage of a process and its descendants, from /proc: what there is to record where perf_event is forbidden. */
#pragma once
#include "counters/perf/thread_usage.h"
#include "storage/base/buffer.h"

typedef struct {
    pid_t id;
    int64_t switches;
} SeenThread;

typedef struct {
    SeenThread *items;
    size_t count, capacity;
} SeenThreads;

/* Start from `(ProcessTree){.text.budget = b}`. */
typedef struct {
    Usage total;           /* Never goes down. */
    bool has_changed_user; /* Some thread has been seen with another user, group or capabilities than ours. */
    Buffer text;
    SeenThreads before, now;
} ProcessTree;

/* Brings `total` up to date. `*alive` tells whether the root could still be read. */
MUST_USE bool process_tree_read(ProcessTree *tree, pid_t root, bool *alive, Error *err);
/* The same from what waiting for the root gave, which also has the children that came and went between readings. */
void process_tree_settle(ProcessTree *tree, const struct rusage *usage);
void process_tree_reset(ProcessTree *tree);

/* Calls `visit` for each of a process's threads, until one fails. */
typedef bool ThreadVisitor(void *context, pid_t process, pid_t thread, Error *err);
MUST_USE bool process_each_thread(pid_t process, ThreadVisitor *visit, void *context, Error *err);
