/* Joins. The left input streams past, and each batch gets candidate right rows either from an index of the right input,
 * held in memory, or from the right table's own series, read in step. What is then done with the pairs is the same. */
#pragma once
#include "sql/exec/hash/lookup.h"
#include "sql/exec/join/join_kernels.h"
#include "sql/exec/relation/grid.h"

/* A bucket's rows. */
typedef struct {
    const uint32_t *rows;
    uint32_t count;
} Matches;

/* From a key to the rows that have it. */
typedef struct {
    KeyLayout layout;
    bool only_tests; /* Nobody asks which rows match, so there are no lists. */
    uint32_t *lists;
    uint32_t longest;
    Lookup hashed; /* Its payloads are buckets. */
    /* In place of the tables, for one key whose values lie close together on a grid. */
    Grid grid;
    IntegerSet integers; /* Of the values if the grid is plain, and else of their positions. */
    Bucket *array;       /* A bucket for each of those, then an empty one. */
} JoinIndex;

typedef struct {
    const uint64_t *keys;  /* One for each row. Their long text outlives the index. */
    const uint32_t *order; /* The `count` rows to take, in the order that lists should have; NULL for all. */
    uint32_t count;
    const JoinKey *rules; /* For each key column: under EQUAL, a row with a NULL there is left out. */
    const uint32_t *ids;  /* What the lists call each row; NULL for its number. */
} IndexInput;

/* index.c. Set `layout` beforehand. Only from the operator's `run`. */
MUST_USE bool join_index_build(JoinIndex *index, Operator *op, IndexInput input, Error *err);
/* The same for a key that is one column of a relation, if `join_array_suits` its grid. Set `grid` beforehand. */
MUST_USE bool join_index_build_array(JoinIndex *index, Operator *op, const Relation *rows, uint32_t column, Error *err);
bool join_array_suits(const Session *session, const Relation *rows, const Grid *grid);
void join_index_reset(JoinIndex *index);

/* find.c. The bucket of each of the batch's keys, in scratch space. */
MUST_USE const Bucket *join_index_find(const JoinIndex *index, Worker *worker, Vector *const *columns, uint32_t rows,
                                       BatchKeys *keys, Error *err);
/* It may borrow from the bucket. There is no branch to mispredict. */
static inline Matches matches_in(const JoinIndex *index, const Bucket *bucket) {
    const uint32_t *choices[] = {&bucket->first, index->lists + bucket->first};
    return (Matches){choices[bucket->count > 1], bucket->count};
}

typedef struct SeriesJoin SeriesJoin;

/* A part of the condition that compares a left column with one of `right_ids`, by its place there. */
typedef struct {
    ColumnId left;
    Comparison comparison;
    uint32_t right;
} BandBound;

typedef struct {
    Operator base;
    const JoinPlan *plan;
    ColumnList left_ids, right_ids; /* What the output or the condition uses. */
    Type *key_types;
    Expr *left_guard; /* The parts of the condition that use only the left row; or NULL. */
    BandBound *bounds;
    uint32_t bound_count;
    SeriesJoin *series; /* If not NULL, the rest is unused. */
    Relation *right;    /* `right_ids`, then the keys, then the ASOF value. */
    JoinIndex index;
    struct ProbeCache **caches;   /* For each worker, once it needs one. */
    struct RowSet **null_matches; /* For IN: each worker's, made when it first meets a NULL. */
    int64_t *asof_ranks;
    atomic_bool *right_matched;
    KeyTable *wanted_series; /* Or NULL. */
} Join;

/* One left batch on its way through. */
typedef struct {
    Join *join;
    Worker *worker;
    Rows *left;
    Vector **keys;
    uint64_t matched[MASK_WORDS];
} Probe;

/* cache.c. Like `join_index_find` for the probe's keys. The result lasts until the worker's next call. */
MUST_USE const Bucket *probe_find(const Probe *probe, BatchKeys *keys, Error *err);
void probe_caches_free(Join *join);

/* pairs.c */

/* Takes the pairs in `mask`, and leaves there those that meet the condition. `pairs` has its right columns. Its row i
 * goes with left row `left_rows[i]`, or with row i if that is NULL. */
MUST_USE bool probe_offer(Probe *probe, const uint16_t *left_rows, Rows *pairs, uint64_t *mask, Error *err);
/* Gives what depends on whether a left row found any match. `unknown` may be NULL. */
MUST_USE bool probe_finish(Probe *probe, const uint64_t *unknown, Error *err);
MUST_USE bool fill_with_nulls(Worker *worker, ColumnList ids, Rows *rows, Error *err);

/* probe.c: against the right rows in memory. */
MUST_USE bool probe_index(Probe *probe, Error *err);
/* Offers right row `rows[i]` to left row i. */
MUST_USE bool probe_offer_each(Probe *probe, const uint32_t *rows, uint64_t *mask, Error *err);
/* Offers one right row to the left rows in `mask`. */
MUST_USE bool probe_offer_one(Probe *probe, const uint32_t *row, uint64_t *mask, Error *err);

typedef struct {
    uint16_t left[BATCH_ROWS];
    uint32_t right[BATCH_ROWS], count;
} PairList;

/* Offers the pairs, if any, and empties the list. */
MUST_USE bool probe_offer_list(Probe *probe, PairList *list, Error *err);

/* series_chooser.c. For a join that needs a match, once it has its right rows. */
MUST_USE bool join_choose_series(Join *join, Error *err);

/* band.c. The last is for a batch whose rows all have the same matches. */
MUST_USE bool band_prepare(Join *join, Error *err);
bool band_applies(const Probe *probe);
MUST_USE bool band_probe(Probe *probe, Matches matches, Error *err);

static ALWAYS_INLINE bool precedes(int64_t rank, int64_t sought, bool or_equal) {
    return (rank < sought) | (or_equal & (rank == sought));
}

/* asof.c */
MUST_USE bool asof_rank(Join *join, Error *err);
/* Whether each key's rows are in the order of their ASOF values. */
bool asof_is_sorted(const Join *join);
MUST_USE bool asof_probe(Probe *probe, const BatchKeys *keys, const Bucket *buckets, Error *err);

/* The index of each row's key. */
MUST_USE const uint16_t *key_of_each_row(const BatchKeys *keys, uint32_t rows, Arena *scratch, Error *err);
