/* From what perf prints to what it means, for the samples table:
 *
 * - task-clock and cpu-clock are in milliseconds, whatever perf's version.
 * - `<not counted>` is zero if the counter was never enabled, since its task or cgroup was idle, or if the other side
 *   of a hybrid CPU counted the event. Otherwise the counter got no turn, and the count is unknown.
 * - An event's second listing in one place and interval is named `cycles#2`, so that no sum counts it twice.
 * - Where cycles came faster than any CPU runs, all counts of that place and interval get an infinite spread. */
#pragma once
#include "counters/perf_stat/runs.h"

/* Gives a counter line the percentage that text leaves out; and if `interpret`, a clock its milliseconds. */
void perf_line_complete(PerfLine *line, bool interpret);
/* `samples` were made from `readings`, which are all those of one interval. `interval` rises with each call. */
MUST_USE bool perf_interpret(KnownCounters *counters, uint64_t interval, const Reading *readings, PerfSample *samples,
                             size_t count, Error *err);

/* The same in two parts, for a sample by itself. The first gives it its counter, from its slot. */
MUST_USE bool perf_interpret_name(KnownCounters *counters, KnownCounter *known, PerfSample *sample, Error *err);
/* Any thread. False if the value depends on the interval's other readings, or bears on theirs. */
bool perf_interpret_alone(const Reading *reading, double duration, double *value);
