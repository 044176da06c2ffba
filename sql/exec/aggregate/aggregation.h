/* GROUP BY. Each worker adds its rows to a hash table of its own, and the tables are combined at the end. A table that
 * outgrows the cache is emptied into hash partitions, unless the same groups keep coming back. If the scan can give
 * morsels that share no group, each is instead finished and forgotten by itself.
 *
 * A batch is grouped as cheaply as its keys allow: once if they are constant, once a run, or once a combination.
 * Its aggregates then reduce slices of rows, fold rows by their codes, or take a whole block from its summary.
 *
 * Series that share a time block fall into the same groups, so a worker caches its latest groupings. While one
 * repeats, sums and extremes are folded lane by lane, and cut into slices only once, at the end. */
#pragma once
#include "sql/exec/aggregate/dense_map.h"
#include "sql/exec/hash/fingerprint.h"
#include "sql/exec/hash/key_table.h"
#include "sql/exec/scan/scan.h"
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
    bool may_repeat;        /* A later batch could be recognised as having it too. */
} Grouping;

/* One aggregate's argument, folded over `depth` batches. */
typedef struct {
    int64_t *values;
    uint16_t *nulls; /* How many of each lane's values were NULL; or NULL. */
    uint32_t depth;
    double power;       /* As in `Slices`. */
    uint64_t magnitude; /* No sum is further from 0. */
    void *memo;         /* In place of those, for a class that folds by itself. */
} Lanes;

/* A grouping, and the inputs that gave it. */
typedef struct {
    Grouping grouping; /* It has no rows while the place is unused. */
    Fingerprint inputs;
    Lanes *lanes;
    Arena arena;
} CachedGrouping;

enum { CACHED_GROUPINGS = 16, SKETCH_SIZE = 256 };
_Static_assert((int)TILE_BLOCKS < CACHED_GROUPINGS, "each block of a tile has a grouping of its own");

/* One worker's state. */
typedef struct {
    _Alignas(CACHE_LINE) KeyTable groups;
    DenseMap dense;
    Arena states;
    OperatorCounts *counts;
    CachedGrouping constant, cache[CACHED_GROUPINGS];
    size_t last_hit, next_victim;
    struct PartitionedGroups *partitioned;
    size_t partitioned_count, rounds;
    size_t rows;                 /* Since the table was last partitioned. */
    uint8_t sketch[SKETCH_SIZE]; /* A HyperLogLog of the partitioned groups. */
    bool keeps_growing;          /* Partitioning early does not pay. */
    bool scattered;              /* As in `Slices`. */
    KeyTable combined;
} Local;

typedef struct {
    Operator base;
    Accumulator *accumulators;
    uint32_t accumulator_count;
    bool holistic, compares_groups; /* Whether any accumulator's class is, or does. */
    bool keys_repeat;               /* Equal inputs give equal keys. */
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

/* grouping_cache.c. Finds the place for the batch's grouping: NULL if it cannot be recognised again, and with no rows
 * if it is new. Then `grouping_cache_keep` fills it in. */
MUST_USE bool grouping_cache_find(const Aggregation *aggregation, Local *local, const Rows *rows, CachedGrouping **out,
                                  Error *err);
MUST_USE bool grouping_cache_keep(const Aggregation *aggregation, CachedGrouping *cached, const Grouping *grouping,
                                  Error *err);
/* Adds what was folded to the groups' states, and empties the place. */
MUST_USE bool grouping_cache_evict(const Aggregation *aggregation, Local *local, CachedGrouping *cached, Error *err);

/* totals.c */

Morsel totals_emit;

/* combine.c. The first two need an empty grouping cache. */
MUST_USE bool partition_groups(const Aggregation *aggregation, Local *local, Error *err);
MUST_USE bool emit_and_forget(Aggregation *aggregation, Worker *worker, Error *err);
MUST_USE bool combine_and_emit(Aggregation *aggregation, Error *err);
