#include "sql/functions/counter/rate_rule.h"
#include <stdlib.h>

Extent extent_of(const SeriesTally *tally, Ticks ticks) {
    double two_intervals = 2 * tally->micros * ticks.per_micro / (double)(int64_t)tally->samples;
    Extent extent = {own_rate(tally->increase, tally->micros), tally->start, tally->first, tally->end,
                     .continues = tally->continues};
    /* The thousandth keeps a whole number of ticks from being rounded down. */
    if (__builtin_add_overflow(tally->end, (int64_t)MIN(two_intervals + 0.001, 0x1p62), &extent.reach))
        extent.reach = INT64_MAX;
    return extent;
}

static size_t add_lasting(const Lasting *lasting, Extent *extents, size_t count) {
    if (lasting->any)
        extents[count++] = (Extent){lasting->latest_rate, lasting->start, lasting->first, lasting->end, INT64_MAX};
    if (lasting->any_runs_on)
        extents[count++] = (Extent){lasting->rate, lasting->start, lasting->first, lasting->end, INT64_MAX, true};
    return count;
}

typedef struct {
    int64_t start, end;
    int64_t unbroken; /* The extents that cover the first row last until then. */
} Group;

static Group find_bounds(const Extent *extents, size_t count) {
    Group group = {INT64_MIN, INT64_MIN, INT64_MIN};
    int64_t first_row = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        first_row = MIN(first_row, extents[i].first);
        group.end = MAX(group.end, extents[i].end);
    }
    for (size_t i = 0; i < count; i++) {
        if (extents[i].start < first_row) {
            group.start = MAX(group.start, extents[i].start);
            group.unbroken = MAX(group.unbroken, extents[i].end);
        }
    }
    return group;
}

static int compare_starts(const void *a, const void *b) {
    int64_t left = ((const Extent *)a)->start, right = ((const Extent *)b)->start;
    return (left > right) - (left < right);
}

/* Those that begin before `unbroken` overlap in any order, and are usually all. Only the others are sorted. */
static void order_by_start(Extent *extents, size_t count, int64_t unbroken) {
    size_t early = 0;
    for (size_t i = 0; i < count; i++) {
        if (extents[i].start < unbroken && early++ < i) {
            Extent moved = extents[early - 1];
            extents[early - 1] = extents[i];
            extents[i] = moved;
        }
    }
    for (size_t i = early + 1; i < count; i++) {
        if (extents[i].start < extents[i - 1].start) {
            qsort(extents + early, count - early, sizeof *extents, compare_starts);
            return;
        }
    }
}

/* Runs extents on to the group's last row, and gives the length of their union. It takes one stretch of overlapping
 * extents at a time: within it, all but those that end last overlap one that ends later. */
static double run_on_and_measure(Extent *extents, size_t count, Group group) {
    double measured = 0;
    int64_t measured_until = group.start;
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        int64_t start = begin == 0 ? group.start : extents[begin].start;
        int64_t last_row = begin == 0 ? group.unbroken : extents[end++].end;
        for (; end < count && extents[end].start < last_row; end++)
            last_row = MAX(last_row, extents[end].end);
        int64_t until = MAX(last_row, measured_until);
        for (Extent *extent = extents + begin; extent < extents + end; extent++)
            if (extent->reach >= group.end && (extent->continues || extent->end < last_row))
                until = extent->end = group.end;
        measured += ticks_between(MAX(start, measured_until), until);
        measured_until = until;
    }
    return measured;
}

Value rate_of_series(const Lasting *lasting, Extent *extents, size_t count) {
    if (count == 0)
        return (Value){.as.f = lasting->rate + lasting->latest_rate, .null = !lasting->any};
    count = add_lasting(lasting, extents, count);
    Group group = find_bounds(extents, count);
    order_by_start(extents, count, group.unbroken);
    double measured = run_on_and_measure(extents, count, group);
    /* The extra bits keep the order of the series from showing in the result. */
    long double throughout = 0, in_part = 0;
    for (const Extent *extent = extents; extent < extents + count; extent++) {
        double length = ticks_between(MAX(extent->start, group.start), extent->end);
        if (length == measured)
            throughout += extent->rate;
        else
            in_part += (long double)extent->rate * length;
    }
    return (Value){.as.f = (double)(throughout + in_part / measured)};
}
