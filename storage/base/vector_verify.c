#include "storage/base/vector_verify.h"
#include "storage/base/decimals.h"
#include "storage/base/hash.h"
#include "storage/base/value_range.h"
#include <math.h>

static const char *verify_values(const Vector *vector, uint32_t rows) {
    Type type = vector->type;
    bool integer = type_layout(type) == LAYOUT_INT;
    if (!integer && (vector->bounded || vector->ascending))
        return "it has bounds or an order, but holds no integers";
    for (size_t i = 0; i < vector->size; i++) {
        Value value = vector_value(vector, i);
        if (value.null && value.as.wide != 0)
            return "a NULL is not zero bytes";
        if (!value.null && vector->bounded && (value.as.i < vector->min || value.as.i > vector->max))
            return "a value lies outside its bounds";
        if (integer && !type_holds(type, (IntegerRange){value.as.i, value.as.i}))
            return "a value lies outside its type";
    }
    int64_t previous = INT64_MIN;
    for (size_t row = 0; vector->ascending && row < rows; row++) {
        Value value = vector_value(vector, vector_index(vector, row));
        if (value.null || value.as.i < previous)
            return "its rows do not ascend";
        previous = value.as.i;
    }
    return NULL;
}

/* `magnitude` bounds the terms, and so the error of adding them in another order. */
static bool is_near(double claimed, double found, double magnitude) {
    return !isfinite(magnitude) || fabs(claimed - found) <= magnitude * 1e-9;
}

static const char *verify_summary(const Deferred *claimed, const Vector *vector, uint32_t rows) {
    Layout layout = type_layout(vector->type);
    Datum first = {0}, last = {0}, min = {0}, max = {0};
    Int128 sum = 0;
    double total = 0, magnitude = 0, mean = 0, spread = 0, squares = 0;
    uint32_t present = 0;
    for (size_t row = 0; row < rows; row++) {
        Value value = vector_value(vector, vector_index(vector, row));
        if (value.null || (present++, layout >= LAYOUT_WIDE))
            continue;
        last = value.as;
        first = present == 1 ? last : first;
        min = present == 1 || rank_of(layout, last) < rank_of(layout, min) ? last : min;
        max = present == 1 || rank_of(layout, last) > rank_of(layout, max) ? last : max;
        sum += datum_to_integer(vector->type, last);
        double number = layout == LAYOUT_FLOAT ? last.f : (double)datum_to_integer(vector->type, last);
        double deviation = number - mean;
        mean += deviation / present;
        spread += deviation * (number - mean);
        total += number;
        magnitude += fabs(number);
        squares += number * number;
    }
    if ((claimed->complete && present != rows) || (claimed->summed && present != claimed->present))
        return "its summary miscounts the NULLs";
    if (claimed->summed &&
        !(layout == LAYOUT_FLOAT ? is_near(claimed->sum.f, total, magnitude) : claimed->sum.wide == sum))
        return "its summary has a wrong sum";
    if (present == 0 || !claimed->summarised)
        return NULL;
    if (rank_of(layout, claimed->min) != rank_of(layout, min) || rank_of(layout, claimed->max) != rank_of(layout, max))
        return "its summary has a wrong minimum or maximum";
    if (claimed->block != NULL && (claimed->first.i != first.i || claimed->last.i != last.i))
        return "its summary has a wrong first or last value";
    return claimed->has_spread && !is_near(claimed->spread, spread, squares) ? "its summary has a wrong spread" : NULL;
}

/* What a deferred vector offers in place of its loaded rows. */
static const char *verify_stand_ins(const Vector *deferred, const Vector *loaded, uint32_t rows) {
    const Decimals *decimals = vector_decimals(deferred);
    const uint8_t *null_rows = deferred->deferred->null_rows;
    for (size_t row = 0; row < rows; row++) {
        Value value = vector_value(loaded, vector_index(loaded, row));
        if (null_rows != NULL && (null_rows[row / 8] >> row % 8 & 1) != value.null)
            return "it is wrong about which rows are NULL";
        Value digits = decimals != NULL ? vector_value(&decimals->digits, row) : value;
        if (decimals != NULL && (digits.null != value.null || (double)digits.as.i / decimals->power != value.as.f))
            return "its digits are not its values";
    }
    return decimals != NULL ? verify_values(&decimals->digits, rows) : NULL;
}

static const char *verify_identity(const Vector *vector, uint64_t identity, uint32_t rows, IdentityLog *log) {
    uint64_t hash = 0;
    for (size_t row = 0; row < rows; row++) {
        Value value = vector_value(vector, vector_index(vector, row));
        hash = hash_word(hash + value.null, hash_datum(vector->type, value.as));
    }
    typeof(*log->seen) *seen = &log->seen[hash_word(0, identity) % COUNT_OF(log->seen)];
    if (seen->identity == identity && seen->rows == rows && seen->hash != hash)
        return "other rows had the same identity";
    *seen = (typeof(*seen)){identity, hash, rows};
    return NULL;
}

const char *vector_verify(const Vector *vector, uint32_t rows, IdentityLog *log) {
    Vector loaded = *vector;
    if (!vector_has_valid_shape(vector_load(&loaded), rows))
        return "its shape does not fit its rows";
    const char *broken = verify_values(&loaded, rows);
    if (broken == NULL && vector->deferred != NULL)
        broken = verify_summary(vector->deferred, &loaded, rows);
    if (broken == NULL && vector->deferred != NULL)
        broken = verify_stand_ins(vector, &loaded, rows);
    if (broken == NULL && vector->identity != 0)
        broken = verify_identity(&loaded, vector->identity, rows, log);
    return broken;
}
