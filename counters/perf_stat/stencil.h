/* A counter line with its numbers cut out. A later line that differs only in those numbers, and in the padding before
 * them, can be read by comparing words, in whichever syntax it is. */
#pragma once
#include "counters/perf_stat/any_line.h"
#include "storage/base/arena.h"

typedef enum __attribute__((packed)) { HOLE_COUNT, HOLE_RUNNING_PCT, HOLE_RUN_NS, HOLE_UNUSED, HOLE_KINDS } HoleKind;

/* Fixed text, and then a number; or for the last piece, the end of the line. */
typedef struct {
    const char *text;
    uint16_t size;
    HoleKind hole;
    uint8_t usual_digits; /* Before any mark; 0 if they vary too often. */
    uint8_t decimals;
    char decimal_mark;
    bool is_last;
} StencilPiece;

/* What each of some bytes may be: from `low` to `low + span`. */
typedef uint8_t StencilBytes __attribute__((vector_size(16), aligned(1), may_alias));
typedef struct {
    StencilBytes low, span;
} ByteRanges;

/* Mostly only the count changes its width. The rest of such a line lies at known distances from its two ends, and is
 * checked sixteen bytes at a time. */
typedef struct {
    const ByteRanges *ranges; /* Of the bytes before the count's whole part, and then of those after it; or NULL. */
    uint16_t before, after;
    struct {
        uint16_t from_end; /* Of its whole part's end, to the line's. */
        uint8_t digits, decimals;
    } numbers[HOLE_UNUSED]; /* Those that it lacks have no digits. */
} StencilOutline;

typedef struct {
    StencilOutline outline;
    const StencilPiece *pieces; /* NULL if the line could not be taken apart. Then nothing fits. */
    bool is_padded;             /* Numbers may have more blanks before them. */
    char grouping_mark;         /* Or NUL. */
} Stencil;

/* The text that a stencil reads must be followed by this many bytes that can be loaded, and are no digits. */
enum { STENCIL_SLACK = 16 };

typedef struct {
    Habit habit;
    char decimal; /* The run's decimal mark, if it is known. */
    Text text;    /* The line, without its indentation. */
    size_t begin; /* The stencil starts there, */
    size_t end;   /* and ends there, which is after the line break. */
    bool needs_run_ns;
} StencilModel;

MUST_USE bool stencil_make(const StencilModel *model, Arena *arena, Stencil *out, Error *err);
/* Whether the rest of a line fits, up to and with its break. Of `numbers`, it sets those that it has holes for. */
bool stencil_read(const Stencil *self, Text text, double numbers[HOLE_KINDS]);
