/* The commands that the headings of perf's text name, and the signals that killed them.
 * Start from `(Commands){.arena.budget = b}`, and end by resetting that arena. */
#pragma once
#include "counters/perf_stat/reader.h"
#include "storage/base/arena.h"

typedef struct {
    Arena arena;
    PerfCommand *items;
    size_t count;
    PerfCommand current;
    bool unfinished; /* The current command goes on over more lines. */
    int signal;      /* That the last line of other output reports, */
    uint64_t victim; /* and a hash of the program that it names. */
} Commands;

/* For a line that is no counter, heading or footer. */
void commands_note_output(Commands *self, Text line);
/* `heading` starts at "Performance counter stats for". */
MUST_USE bool commands_start_block(Commands *self, Text heading, Error *err);
MUST_USE bool commands_continue(Commands *self, Text line, Error *err);
/* `run` is 0 if the block had no counters. */
MUST_USE bool commands_end_block(Commands *self, uint32_t run, Error *err);
