/* Reads a line whose syntax is not known beforehand: a file may mix them, and other programs' output as well. */
#pragma once
#include "counters/perf_stat/line.h"
#include "storage/base/buffer.h"

/* What the lines so far have been like. Start from zero. */
typedef struct {
    Syntax syntax; /* Of the last counter line. */
    Separator separator;
    bool certain; /* One of them was surely perf's. */
} Habit;

/* Takes away indentation, colour codes and no-break spaces. The result may lie in `buffer`. */
MUST_USE bool perf_line_tidy(const Habit *habit, Text *text, Buffer *buffer, Error *err);
/* Whether it has neither colour codes nor no-break spaces. */
bool perf_line_is_plain(Text text);
Text perf_line_unindent(const Habit *habit, Text text);
/* Whether it may start a run or a block, though it looks like a metric. */
bool perf_line_is_heading(Text text);
/* `text` is tidy. */
LineKind perf_any_line(Habit *habit, Text text, PerfLine *line);
/* Looks for a counter line after output that had no line break of its own. */
LineKind perf_line_within(Habit *habit, Text text, PerfLine *line);

/* Whether one of its words, from number `first` up to `end`, is a well-known event. */
bool perf_line_names_event(Text text, size_t first, size_t end);
/* The size of the time with nine decimals at its start, or 0. */
size_t perf_line_time_size(Text text);
/* The date after "# started on ". */
bool perf_start_time(Text text, int64_t *out);
