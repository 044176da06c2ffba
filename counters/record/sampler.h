/* Reads a recording's events, each from the best place that the kernel allows: perf_event, or else /proc. */
#pragma once
#include "counters/perf/counter_set.h"
#include "counters/record/process_tree.h"
#include "counters/record/sample.h"

typedef enum { SUBJECT_COMMAND, SUBJECT_PROCESS, SUBJECT_ALL_CPUS } Subject;

typedef struct Sampler Sampler;

/* Starts counting, or for a command has counting start when it runs its program. No `events` means the usual ones. */
MUST_USE Sampler *sampler_create(Subject subject, pid_t pid, Text events, Budget *budget, Error *err);
/* Accepts NULL. */
void sampler_destroy(Sampler *sampler);
/* Sentences on what is recorded, what is not, and how to get more. */
const char *sampler_note(const Sampler *sampler);
/* A line for each event and reason for which a sample has been NULL so far. The next reading may move it. */
const char *sampler_warning(const Sampler *sampler);
/* Looks at a command that has just started its program, which may be gone by the first tick. */
MUST_USE bool sampler_check_command(Sampler *sampler, Error *err);
/* Adds what was counted since the last reading; the first only sets the baseline. `last_usage` is that of a command
 * that has ended, or NULL. */
MUST_USE bool sampler_read(Sampler *sampler, const struct rusage *last_usage, Samples *out, Error *err);
