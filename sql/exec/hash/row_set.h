/* Looks rows up among the members of a set, by the rules of IN: a row that equals no member is unknown, not false, if
 * some member differs from it only in fields where one of the two is NULL.
 *
 * A pattern is the set of a row's fields that are NULL. Two rows agree in that sense if they are equal once each has
 * the other's pattern blanked out. So for each pattern among the sought rows, the members are hashed with that one
 * blanked; a sought row is then looked up once for each pattern that those have. One thread at a time. */
#pragma once
#include "sql/exec/hash/lookup.h"

/* Reads one field of `count` members, at most BATCH_ROWS, from number `first` on. */
typedef bool RowSetRead(const void *source, uint32_t field, uint32_t first, uint32_t count, Arena *scratch, Vector *out,
                        Error *err);

typedef struct {
    RowSetRead *read;
    const void *source;
    uint32_t count;
    uint32_t exact_fields; /* In the first so many, a NULL equals only a NULL. At most 64 others may follow. */
    bool only_nulls;       /* The caller finds the equal members itself, so those need not be hashed. */
} RowSetMembers;

typedef struct RowSet RowSet;

/* The set borrows the layout's types and the members' text. */
MUST_USE RowSet *row_set_create(KeyLayout layout, RowSetMembers members, Budget *budget, Error *err);
/* Accepts NULL. */
void row_set_destroy(RowSet *set);
/* Of the rows in `sought`, adds to `equal` those that equal a member, and to `unknown` those that NULLs leave open. */
MUST_USE bool row_set_find(RowSet *set, Worker *worker, Vector *const *fields, uint32_t rows, const uint64_t *sought,
                           uint64_t *equal, uint64_t *unknown, Error *err);
