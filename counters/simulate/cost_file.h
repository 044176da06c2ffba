/* Reads the files that callgrind and cachegrind write, a line at a time.
 *
 *     events: Ir D1mr      names the columns of counts
 *     fl=(1) walk.c        sets the file, and gives it a number by which later lines may name it
 *     fn=(1) walk          the same for the function
 *     12 900 30            line 12 cost that much; +2, -2 and * are relative to the line before
 *     cfn=(2) visit
 *     calls=5 40
 *     +1 700               all that was spent beneath the calls from line 13 to `visit`
 *     totals: 900 30       the sum, without calls. Cachegrind's is `summary:`
 */
#pragma once
#include "counters/simulate/model.h"
#include "storage/base/arena.h"

enum { COST_FILE_EVENTS = 32 };

typedef enum { NAME_OBJECT, NAME_FILE, NAME_FUNCTION, NAME_KINDS } NameKind;

/* Start from `(CostFile){.arena.budget = b}`, and end by resetting that arena. It holds all the text. */
typedef struct {
    Arena arena;
    const char *command, *trigger; /* NULL until the file gives them. The trigger is why callgrind wrote it. */
    SimulatedCost present;         /* 1 for each count that the file has. */
    SimulatedCost total;
    bool is_part; /* The program's run has earlier or later dumps, in other files. */

    const char **numbered[NAME_KINDS];
    size_t numbered_count[NAME_KINDS];
    const char *names[NAME_KINDS], *callee;
    int offsets[COST_FILE_EVENTS]; /* Of each event's field in a SimulatedCost; or -1. */
    size_t event_count, addresses; /* The latter come before the line's number. */
    int64_t line;
    bool lacks_lines, is_call, is_complete, starts_late;
    SimulatedCost unchecked; /* Since the last totals. */
} CostFile;

typedef struct {
    bool is_set;                          /* The line had counts. */
    bool is_call;                         /* They are those of `callee` and all beneath it. */
    const char *object, *file, *function; /* Each is NULL where the program does not say. */
    const char *callee;
    int line; /* Or 0. */
    SimulatedCost cost;
} CostLine;

MUST_USE bool cost_file_read(CostFile *file, Text line, CostLine *out, Error *err);
/* The same for the first line of `text`, which it moves past. */
MUST_USE bool cost_file_next(CostFile *file, Text *text, CostLine *out, Error *err);
/* Fails unless the file ended with its totals. */
MUST_USE bool cost_file_finish(const CostFile *file, Error *err);
