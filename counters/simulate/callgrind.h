/* Runs a program under callgrind, and reads from it what each of the program's accounts cost.
 *
 * The program marks account N with a function named ACCOUNT_PREFIX and N in hexadecimal. To hand over from account A
 * to B, it has A's function call B's. Callgrind sums what is spent beneath the calls from each function to each other,
 * and that sum is added to B and taken off A. No stacks need keeping, so no depth is too great. */
#pragma once
#include "counters/simulate/model.h"
#include "storage/base/buffer.h"
#include <sys/types.h>

#define ACCOUNT_PREFIX "counterdb_operator_"

/* The descriptors that the program finds open, beside its standard output, which is its report. */
enum { FIRST_INPUT = 3, CALLGRIND_INPUTS = 2 };

typedef struct {
    const char *valgrind, *program;
    int inputs[CALLGRIND_INPUTS];
    Hierarchy hierarchy;
    bool with_branches;
} CallgrindJob;

typedef struct {
    pid_t pid;              /* 0 unless it was started. */
    int life;               /* A pipe that hangs up when it ends: the host program may reap children, or ignore them. */
    int report, log, costs; /* Files in memory. */
} Callgrind;

typedef struct {
    char shapes[3][64];
    bool with_branches;
} ModelOptions;

ModelOptions callgrind_model_options(Hierarchy hierarchy, bool with_branches);
/* The arguments that every run starts with. They point into the ModelOptions. */
#define CALLGRIND_OPTIONS(model)                                                                              \
    "--command-line-only=yes", "--tool=callgrind", "-q", "--vgdb=no", "--cache-sim=yes",                      \
        (model).with_branches ? "--branch-sim=yes" : "--branch-sim=no", (model).shapes[0], (model).shapes[1], \
        (model).shapes[2]

/* Looks along PATH. */
bool callgrind_find_valgrind(char *path, size_t capacity);

/* `run` starts zeroed. End it with `callgrind_end`, also after a failure. */
MUST_USE bool callgrind_start(Callgrind *run, const CallgrindJob *job, Error *err);
/* Whether it has ended, after waiting up to `milliseconds` for that. */
bool callgrind_wait(const Callgrind *run, int milliseconds);
/* One of its files, with a NUL after it. */
MUST_USE bool callgrind_read(int file, Buffer *out, Error *err);
/* Kills it if it still runs. */
void callgrind_end(Callgrind *run);

/* Adds up the costs of accounts below `count`, from callgrind's output. False if that names none, or is cut short. */
bool callgrind_parse(const Buffer *output, SimulatedCost *costs, size_t count);
