/* Reads the columns of Arrow arrays in the layout of a `counterdb_column`. Buffers are trusted to be as long as their
 * array says, since the interface does not give their sizes. */
#pragma once
#include "client/counterdb.h"
#include "client/library/arrow_abi.h"
#include "storage/base/arena.h"
#include "storage/base/types.h"

typedef struct ArrowFormat ArrowFormat;

/* How to read one column. */
typedef struct ArrowColumn {
    const ArrowFormat *format;
    Type type;                 /* That suits its values. */
    int width;                 /* Of a value or an offset, in bytes. */
    int parameter;             /* A decimal's scale, or the length of a fixed-size list. */
    bool is_coded;             /* Its values are indexes into a dictionary. */
    struct ArrowColumn *inner; /* The dictionary's values, or the list's elements. */
} ArrowColumn;

/* `target` is the type that the values are for, or TYPE_NULL. Fails for an Arrow type that has no match. */
MUST_USE ArrowColumn *arrow_column(const ArrowSchema *schema, Type target, Arena *arena, Error *err);

/* Reads the rows at `positions`, which it overwrites; -1 gives a NULL. The result borrows its text from the array.
 * If a value has no exact equal, `failed` is set to its index. */
MUST_USE bool arrow_read(const ArrowColumn *column, const ArrowArray *array, int64_t *positions, size_t count,
                         Arena *arena, counterdb_column *out, size_t *failed, Error *err);

/* Turns positions in an array into positions in its buffers, or -1 where it is NULL. Says whether any is -1. */
bool arrow_locate(const ArrowArray *array, int64_t *positions, size_t count);
