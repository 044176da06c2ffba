/* Rows held in memory by column, for operators that need all their input before they give any.
 *
 * Workers append at once. Sealing puts the rows in their input's order and numbers them from 0; after that any thread
 * may read them. Integers take as few bytes as their bounds allow, and text is held as codes into a dictionary. */
#pragma once
#include "sql/exec/operator.h"

typedef struct Relation Relation;

/* As a row number: a row of NULLs. A relation has fewer rows than this. */
#define NO_ROW UINT32_MAX

/* For choosing what to hold: the position of `id` in a list that has room for it, where it is added if missing. */
uint32_t column_list_include(ColumnList *list, ColumnId id);

/* Column i holds `ids.ids[i]`. The relation is charged to its owner, and borrows `ids`. */
MUST_USE Relation *relation_create(Operator *owner, ColumnList ids, Error *err);
/* For columns that have no ids. It takes only the calls that go by position. */
MUST_USE Relation *relation_create_typed(Operator *owner, const Type *types, uint32_t column_count, Error *err);
/* Accepts NULL. */
void relation_destroy(Relation *relation);

MUST_USE bool relation_append(Relation *relation, Worker *worker, const Rows *rows, Error *err);
/* The same for the rows that `mask` holds, if any. */
MUST_USE bool relation_append_masked(Relation *relation, Worker *worker, const Rows *rows, const uint64_t *mask,
                                     Error *err);
/* The same by position: a vector of any shape for each column. */
MUST_USE bool relation_append_vectors(Relation *relation, Worker *worker, Vector *const *vectors, uint32_t count,
                                      Error *err);
/* Once, from the owner's `run`. */
MUST_USE bool relation_seal(Relation *relation, Error *err);

/* The rest needs a sealed relation. */

uint32_t relation_size(const Relation *relation);

typedef struct {
    Type type;
    bool has_nulls;
    /* Bounds on what is not NULL: the bits of 8-byte values, as signed, or the codes of text. No row need reach them,
     * since they include a dictionary's unused values. */
    int64_t min, max;
    /* Text only: what each code stands for. Two codes may stand for equal text. */
    const Text *dictionary;
    size_t dictionary_size;
} ColumnFacts;

const ColumnFacts *relation_facts(const Relation *relation, uint32_t column);

/* Which rows to read, from 1 to BATCH_ROWS of them: those in `rows`, or if that is NULL, those from `begin` on. */
typedef struct {
    const uint32_t *rows;
    uint32_t begin, count;
} Picks;

static inline Picks picks_of(const uint32_t *rows, uint32_t count) { return (Picks){.rows = rows, .count = count}; }
static inline Picks picks_from(uint32_t begin, uint32_t count) { return (Picks){.begin = begin, .count = count}; }

/* The result is loaded, and may have any shape. It borrows from `arena` and the relation. */
MUST_USE bool relation_read(const Relation *relation, uint32_t column, Picks picks, Arena *arena, Vector *out,
                            Error *err);
/* The same, but always flat. */
MUST_USE bool relation_read_flat(const Relation *relation, uint32_t column, Picks picks, Arena *arena, Vector *out,
                                 Error *err);
/* The same, but text comes as its BIGINT codes. */
MUST_USE bool relation_read_codes(const Relation *relation, uint32_t column, Picks picks, Arena *arena, Vector *out,
                                  Error *err);
/* Fills in the place of each of the relation's ids in `out->columns`, from the worker's scratch space. */
MUST_USE bool relation_read_rows(const Relation *relation, Worker *worker, Picks picks, Rows *out, Error *err);
/* The same for only the first so many. */
MUST_USE bool relation_read_first(const Relation *relation, uint32_t columns, Worker *worker, Picks picks, Rows *out,
                                  Error *err);
