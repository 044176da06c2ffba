/* The quantile of a Prometheus histogram, as PromQL estimates it. Each bucket counts the observations up to its bound,
 * and those between two bounds are taken to lie evenly. The binder passes each row's increment for its counter. */
#include "sql/functions/aggregate.h"
#include "sql/functions/call.h"
#include "sql/functions/tables.h"
#include <math.h>

enum { MAX_BUCKETS = 10000 };

typedef struct {
    double bound, count;
} Bucket;

typedef struct {
    Bucket *buckets; /* By bound. */
    size_t count;
    double fraction;
} Histogram;

static bool add_bucket(Histogram *histogram, Bucket bucket, Arena *arena, Error *err) {
    size_t low = 0;
    for (size_t high = histogram->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (histogram->buckets[middle].bound < bucket.bound)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < histogram->count && histogram->buckets[low].bound == bucket.bound) {
        histogram->buckets[low].count += bucket.count;
        return true;
    }
    if (histogram->count == MAX_BUCKETS)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a histogram can have at most %d buckets", MAX_BUCKETS);
    if (!ARENA_PUSH(arena, histogram->buckets, histogram->count, bucket, err))
        return false;
    memmove(histogram->buckets + low + 1, histogram->buckets + low, (histogram->count - 1 - low) * sizeof bucket);
    histogram->buckets[low] = bucket;
    return true;
}

static bool update(const Slices *in, Error *err) {
    const double *fractions = in->args[0].values, *bounds = in->args[1].values, *increments = in->args[2].values;
    for (uint32_t slice = 0; slice < in->slices; slice++) {
        Histogram *histogram = slice_state(in, slice);
        for (uint32_t row = slice_begin(in, slice), end = slice_end(in, slice); row < end;) {
            histogram->fraction = fractions[row];
            Bucket bucket = {bounds[row], increments[row]};
            while (++row < end && bounds[row] == bucket.bound)
                bucket.count += increments[row];
            if (!isnan(bucket.bound) && !add_bucket(histogram, bucket, in->arena, err))
                return false;
        }
    }
    return true;
}

static bool merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    Histogram *histogram = into;
    const Histogram *more = from;
    for (size_t i = 0; i < more->count; i++) {
        histogram->fraction = more->fraction;
        if (!add_bucket(histogram, more->buckets[i], call->arena, err))
            return false;
    }
    return true;
}

/* Buckets that were not scraped at one instant can fall short of a lower one, and then count as much as it. */
static bool finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    const Histogram *histogram = state;
    const Bucket *buckets = histogram->buckets;
    if (!(histogram->fraction >= 0 && histogram->fraction <= 1))
        return error_set(err, SQLSTATE_OUT_OF_RANGE, "quantile %g is not between 0 and 1", histogram->fraction);
    double total = 0;
    for (size_t i = 0; i < histogram->count; i++)
        total = fmax(total, buckets[i].count);
    if (histogram->count < 2 || buckets[histogram->count - 1].bound != INFINITY || total == 0)
        return result_null(out);
    double rank = histogram->fraction * total;
    Bucket below = {MIN(buckets[0].bound, 0), 0};
    for (const Bucket *bucket = buckets; bucket->bound != INFINITY; bucket++) {
        if (bucket->count >= rank && bucket->count > 0) {
            double share = (rank - below.count) / (bucket->count - below.count);
            return result_is(out, (Datum){.f = below.bound + (bucket->bound - below.bound) * share});
        }
        below = (Bucket){bucket->bound, fmax(below.count, bucket->count)};
    }
    return result_is(out, (Datum){.f = below.bound});
}

static const AggregateClass histogram_class = {sizeof(Histogram), .holistic = true, .update = update, .merge = merge,
                                               .finish = finish};

const Function histogram_functions[] = {
    {"histogram_quantile",
     {TYPE_DOUBLE, TYPE_DOUBLE, TYPE_DOUBLE},
     TYPE_DOUBLE,
     .aggregate = &histogram_class,
     .summary = "A quantile of the increases of a Prometheus histogram's buckets, given each one's bound and counter.",
     .example = "SELECT histogram_quantile(0.5, le, bytes) FROM net, unnest(ARRAY['8', '+Inf']) AS le"},
    {0},
};
