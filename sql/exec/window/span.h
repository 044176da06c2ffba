/* Whole partitions, in the window's order, with the columns that its calls read laid out as plain arrays.
 *
 * A span is either many small partitions that one thread handles within its cache, or one huge partition that all
 * threads share. Calls are prepared once for the span, and can then be computed for any batch of it, in any order. */
#pragma once
#include "sql/exec/sort/radix.h"

/* Work on a span is cut into tasks of so many rows. */
enum { STRIPE_ROWS = 64 * BATCH_ROWS };

typedef struct {
    _Alignas(CACHE_LINE) Arena arena;
} WorkerArena;

typedef struct {
    TaskRunner runner;
    WorkerArena *arenas; /* For each worker; they last as long as the span. */
    Arena *arena;        /* That of the thread that made the span. */
    uint32_t count;
    Vector *columns; /* Flat, with `count` values: far more than a vector usually has. */
    /* Where each partition begins, and then `count`. */
    uint32_t *partitions, partition_count;
    /* The same for each group of peers, and the first group of each partition; NULL if no call needs them. */
    uint32_t *groups, group_count, *first_groups;
} Span;

/* Finds the partitions and, if asked, the groups. */
MUST_USE bool span_divide(Span *span, const Change *changes, bool with_groups, Error *err);

/* Where each row of a batch stands in its span. */
typedef struct {
    uint32_t begin, count;
    uint32_t first_partition;
    uint32_t partition_begin[BATCH_ROWS], partition_end[BATCH_ROWS];
    /* Only if the span has groups: the row's own, and the range of its partition's. */
    uint32_t group[BATCH_ROWS], group_begin[BATCH_ROWS], group_end[BATCH_ROWS];
} Places;

void span_locate(const Span *span, uint32_t begin, uint32_t count, Places *out);

static inline size_t stripe_end(size_t stripe, size_t count) { return MIN((stripe + 1) * STRIPE_ROWS, count); }

/* Turns counts into the sums of those before each. The total goes after them, and is returned. */
uint32_t counts_to_places(uint32_t *counts, size_t size);
