/* The kernel takes the events from a process that runs a setuid program, and they then read as if it slept. That shows
 * as CPU time, by /proc, for which they were not enabled. */
#pragma once
#include "counters/record/process_tree.h"

/* Start it zeroed. */
typedef struct {
    int64_t counted_ns, unseen_ns; /* As of the latest look. */
    bool is_blind;                 /* The events have missed some of the time since the look before. */
} SetuidWatch;

/* `tree` was read just before the events, which have been enabled for `counted_ns` in all. */
void setuid_watch_look(SetuidWatch *watch, const ProcessTree *tree, int64_t counted_ns);
