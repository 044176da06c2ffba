/* A column of up to BATCH_ROWS rows on its way through a query.
 *
 * A vector is a list of values and a shape that says which value each row has. Work that depends only on the value
 * is done once for each value, not for each row: that is how a series key costs nothing per row.
 *
 * A vector borrows all that it points to, text included. Whoever is handed one may use it until they return, and
 * copies what they keep. Nobody changes it, except to load it. */
#pragma once
#include "storage/base/arena.h"
#include "storage/base/mask.h"
#include "storage/base/types.h"

typedef enum __attribute__((packed)) {
    SHAPE_FLAT,      /* Row i has value i. */
    SHAPE_CONSTANT,  /* Every row has value 0. */
    SHAPE_RUNS,      /* Value i lasts up to row map[i]. No run is empty; neighbours may be equal. */
    SHAPE_DICTIONARY /* Row i has value map[i]. Values may repeat, or go unused. */
} Shape;

typedef struct Vector Vector;
typedef struct Decimals Decimals; /* decimals.h */

/* Values that are still encoded. Often their bounds or their sum are all that a query needs. */
typedef struct Deferred {
    /* Fills in the vector's shape, size, values, nulls and map. It cannot fail. */
    void (*load)(struct Deferred *self, Vector *vector);
    /* Optional: the same rows as the integers that they are stored as. It gives NULL if they turn out not to be. */
    Decimals *(*decimals)(struct Deferred *self);
    const void *null_rows; /* If not NULL, a bit for each row that is NULL, as `mask_extract` reads them. */
    /* What is known without loading, if `summarised`; never for 16-byte types. All leave out NULLs.
     * `sum` is `wide` for integers and `f` for doubles. */
    bool summarised;
    bool complete; /* At least it is known that no row is NULL. */
    bool summed;   /* At least `present` and `sum` are known. */
    uint32_t present;
    Datum min, max, sum;
    Datum first, last; /* Only with `block`. */
    bool has_spread;
    double spread;             /* The sum of squared deviations from the mean. */
    const struct Block *block; /* If not NULL, the encoded 8-byte values, which last as long as their table. */
} Deferred;

struct Vector {
    Type type;
    Shape shape;
    bool bounded;   /* LAYOUT_INT only: no value but a NULL lies outside [min, max]. The bounds need not be tight. */
    bool ascending; /* LAYOUT_INT only: there is no NULL, and no row is below the one before it. */
    uint32_t size;  /* Values, not rows. */
    const void *values;    /* A NULL is stored as zero bytes, so sums and hashes need not look at `nulls`. */
    const uint64_t *nulls; /* A bit for each value; NULL if none is. */
    const uint16_t *map;
    int64_t min, max;
    /* If not 0: throughout one query, vectors with equal identities and row counts have the same rows.
     * Series that share a time block show it here. */
    uint64_t identity;
    Deferred *deferred; /* If not NULL, only the type, bounds, order and identity are valid until `vector_load`. */
};

/* The identity of the rows that `owner` holds from `first_row` on. The owner must outlive the query. */
static inline uint64_t identity_of(const void *owner, uint32_t first_row) {
    ASSERT(first_row < BATCH_ROWS && (uintptr_t)owner <= UINT64_MAX / BATCH_ROWS);
    return (uint64_t)(uintptr_t)owner * BATCH_ROWS + first_row;
}

/* Columns by position, as tables and files take and give them. */
typedef struct {
    uint32_t rows, column_count;
    Vector *columns;
} Batch;

static inline Vector *vector_load(Vector *vector) {
    Deferred *deferred = vector->deferred;
    if (deferred != NULL) {
        vector->deferred = NULL;
        deferred->load(deferred, vector);
    }
    return vector;
}

static inline Vector vector_flat(Type type, const void *values, const uint64_t *nulls, uint32_t rows) {
    return (Vector){.type = type, .size = rows, .values = values, .nulls = nulls};
}

/* Whether it is known, without loading, to be constant. */
static inline bool vector_is_constant(const Vector *vector) {
    return vector->deferred == NULL && vector->shape == SHAPE_CONSTANT;
}

/* Whether the size and map of a loaded vector fit that many rows. */
bool vector_has_valid_shape(const Vector *vector, uint32_t rows);

/* Borrows `value`. */
Vector vector_constant(Type type, const Value *value);

/* These three need a loaded vector. */
static inline bool vector_is_null(const Vector *vector, size_t index) {
    return vector->nulls != NULL && mask_get(vector->nulls, index);
}
/* By the value's index, which for a flat vector is its row. */
static inline Value vector_value(const Vector *vector, size_t index) {
    Value value = {.null = vector_is_null(vector, index)};
    if (type_width(vector->type) == 8)
        memcpy(&value.as, (const char *)vector->values + index * 8, 8);
    else
        memcpy(&value.as, (const char *)vector->values + index * 16, 16);
    return value;
}
/* The index of a row's value, in any shape. Loops do better to flatten first. */
size_t vector_index(const Vector *vector, size_t row);
/* The same for every row, in a vector of runs or a constant. */
void vector_index_rows(const Vector *vector, uint32_t rows, uint16_t *indexes);

/* One row's value, in any shape. It loads the vector. */
static inline Value vector_row(Vector *vector, size_t row) {
    return vector_value(vector, vector_index(vector_load(vector), row));
}

/* Bounds on the values that are not NULL, if any are known without loading. */
static inline bool vector_known_bounds(const Vector *vector, Datum *min, Datum *max) {
    const Deferred *deferred = vector->deferred;
    if (!vector->bounded && (deferred == NULL || !deferred->summarised || deferred->present == 0))
        return false;
    min->i = vector->bounded ? vector->min : deferred->min.i;
    max->i = vector->bounded ? vector->max : deferred->max.i;
    return true;
}

/* Whether it is known, without loading, that no row is NULL. */
static inline bool vector_has_no_nulls(const Vector *vector, uint32_t rows) {
    const Deferred *deferred = vector->deferred;
    return vector->ascending ||
           (deferred != NULL ? deferred->complete || (deferred->summed && deferred->present == rows)
                             : vector->nulls == NULL);
}

/* Gives a value its own copy of its text, if it has any. */
MUST_USE bool value_keep(Type type, Value *value, Arena *arena, Error *err);

/* Stores `value` in arrays that are being filled for a vector. `nulls` starts out clear. */
static inline void values_store(Type type, void *values, uint64_t *nulls, size_t index, Value value) {
    if (value.null) {
        value.as = (Datum){0};
        mask_set(nulls, index);
    }
    if (type_width(type) == 8)
        memcpy((char *)values + index * 8, &value.as, 8);
    else
        memcpy((char *)values + index * 16, &value.as, 16);
}

/* The functions below load `in` if they must, and allocate from `arena`. Their result may borrow from `in`, and
 * `out` may be `in` itself if the caller owns it. */

MUST_USE bool vector_flatten(Vector *in, uint32_t rows, Arena *arena, Vector *out, Error *err);
/* Keeps the `kept` rows that `mask` holds, at least one. The shape stays, and decimals stay deferred. */
MUST_USE bool vector_filter(Vector *in, uint32_t rows, const uint64_t *mask, uint32_t kept, Arena *arena, Vector *out,
                            Error *err);
/* Keeps `count` rows, at least one, from `begin` on. The shape stays. */
MUST_USE bool vector_slice(Vector *in, uint32_t begin, uint32_t count, Arena *arena, Vector *out, Error *err);
/* Row i of the result is row `picks[i]` of `in`, which has `rows` rows. */
MUST_USE bool vector_gather(Vector *in, uint32_t rows, const uint16_t *picks, uint32_t count, Arena *arena, Vector *out,
                            Error *err);
/* A copy that borrows nothing, in the same shape. */
MUST_USE bool vector_copy(Vector *in, uint32_t rows, Arena *arena, Vector *out, Error *err);

/* Turns a bit for each value of a loaded vector into a bit for each row. */
void vector_spread_mask(const Vector *vector, uint32_t rows, const uint64_t *by_value, uint64_t *by_row);
/* Whether any row is NULL, and if so which. Loads the vector only if there is no other way to tell. */
bool vector_null_rows(Vector *vector, uint32_t rows, uint64_t *by_row);
/* Finds the bounds of a LAYOUT_INT vector that has none. */
void vector_bound(Vector *vector);
