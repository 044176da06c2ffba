/* GROUP BY. Each worker folds its rows into a hash table of its own, and the tables are combined at the end. A table
 * that outgrows the cache is set aside, sorted into partitions, unless the same groups keep coming back. With series
 * keys among its keys, it asks the scan for morsels that share no group; each is then finished and forgotten by itself.
 *
 * A batch is grouped as cheaply as its keys allow: once if they are constant, once a run, or once a combination.
 * Its aggregates then reduce slices of rows, fold rows by their codes, or take a whole block from its summary.
 *
 * Series that share a time block fall into the same groups, so a worker remembers its recent groupings. While one
 * repeats, sums and extremes are folded lane by lane, and cut into slices only once, at the end. */
#pragma once
#include "sql/exec/aggregate/dense_map.h"
#include "sql/exec/hash/key_table.h"
#include "sql/exec/operator.h"
#include "sql/functions/aggregate.h"

typedef struct {
    const Aggregate *plan;
    const AggregateClass *class;
    size_t offset; /* Of its state within a group's payload. */
    AggregateCall call;
} Accumulator;

/* Which group each of a batch's rows is in; as in `Slices`. */
typedef struct {
    uint32_t rows, slices;
    const uint16_t *ends;
    const uint32_t *groups;
    const BatchKeys *coded; /* If not NULL, `groups` goes by the keys of this dictionary, until it is spread. */
} Grouping;

/* One aggregate's argument, folded over `depth` batches. */
typedef struct {
    int64_t *values;
    uint32_t depth;
    uint64_t magnitude; /* No sum is further from 0. */
    void *memo;         /* In place of those, for a class that folds by itself. */
} Lanes;

/* A grouping, and the inputs that gave it: each a constant, or known by its identity. */
typedef struct {
    Grouping grouping; /* It has no rows while the place is unused. */
    uint64_t identity;
    Vector *inputs;
    Lanes *lanes;
    Arena arena;
} Recent;

enum { RECENT_GROUPINGS = 16, SKETCH_SIZE = 256 };

typedef struct {
    _Alignas(CACHE_LINE) KeyTable groups;
    DenseMap dense;
    Arena states;
    OperatorCounts *counts;
    Recent constant, recent[RECENT_GROUPINGS];
    size_t last_hit, next_victim;
    struct Spill *spills;
    size_t spilled, spill_count;
    size_t rows;                 /* Since the last spill. */
    uint8_t sketch[SKETCH_SIZE]; /* A HyperLogLog of the spilled groups. */
    bool keeps_growing;
    KeyTable combined;
} Local;

typedef struct {
    Operator base;
    Accumulator *accumulators;
    uint32_t accumulator_count;
    bool holistic;
    bool keys_repeat; /* Equal inputs give equal keys. */
    ColumnList key_inputs;
    Local *locals;
    /* While combining. */
    const KeyTable *finished;
    size_t groups_per_morsel;
} Aggregation;

/* accumulate.c. `lanes` is NULL unless the grouping is likely to come again. */
MUST_USE bool accumulate(const Accumulator *accumulator, Local *local, Worker *worker, const Rows *rows,
                         Grouping *grouping, Lanes *lanes, Arena *lanes_arena, Error *err);
/* From a group for each of a dictionary's keys to one for each row. It leaves any other grouping as it is. */
MUST_USE bool grouping_spread(Grouping *grouping, Arena *scratch, Error *err);
MUST_USE bool accumulate_lanes(const Accumulator *accumulator, Local *local, const Grouping *grouping, Lanes *lanes,
                               Error *err);

/* recent.c. Finds the place for the batch's grouping: NULL if it cannot be recognised again, and with no rows if it
 * is new. Then `recent_keep` fills it in. */
MUST_USE bool recent_find(const Aggregation *aggregation, Local *local, const Rows *rows, Recent **out, Error *err);
MUST_USE bool recent_keep(const Aggregation *aggregation, Recent *recent, const Grouping *grouping, Error *err);
/* Adds what was folded to the groups' states, and empties the place. */
MUST_USE bool recent_retire(const Aggregation *aggregation, Local *local, Recent *recent, Error *err);

/* totals.c */

Morsel totals_emit;

/* combine.c. No recent grouping may be in use for the first two. */
MUST_USE bool spill_groups(const Session *session, Local *local, Error *err);
MUST_USE bool emit_and_forget(Aggregation *aggregation, Worker *worker, Error *err);
MUST_USE bool combine_and_emit(Aggregation *aggregation, Error *err);
