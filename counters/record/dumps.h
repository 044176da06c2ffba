/* Adds up what callgrind writes while a command runs under it.
 *
 * Each process has a log, and dumps its counts when it ends. It also dumps them before a fork, or the child would
 * report them again, and before an exec, which would lose them. The program that an exec
 * starts takes the same names for its own dumps, so each is read and removed as soon as it is written. */
#pragma once
#include "counters/record/region_log.h"
#include "counters/simulate/line_costs.h"
#include <limits.h>
#include <sys/types.h>

/* In the folder, with a process's id after it. A dump before the last has a dot and its number too. */
#define DUMP_PREFIX "costs."

/* A program or a shared library, and how many instructions ran in it. */
typedef struct {
    const char *path;
    int64_t instructions, with_function, with_line;
} SimulatedObject;

typedef struct {
    char folder[PATH_MAX]; /* Empty until it is made. */
    int watch;
    Model model; /* Of the present run. */
    Arena arena;
    struct SimulatedProcess *processes;
    size_t process_count, expected_forks;
    Error fault; /* The first reason why the present run's counts are not whole. */

    SimulatedCost totals[MODEL_COUNT];
    LineCosts lines;
    SimulatedRegions regions;
    SimulatedObject *objects;
    size_t object_count;
} Dumps;

/* End with `dumps_close`, also after a failure. */
MUST_USE bool dumps_open(Dumps *dumps, Budget *budget, Error *err);
void dumps_close(Dumps *dumps);
/* Reads those that have been written. Call it at least every few tens of milliseconds. */
void dumps_collect(Dumps *dumps);
/* After the command has ended. Fails if the counts are not whole. */
MUST_USE bool dumps_end_run(Dumps *dumps, Error *err);
