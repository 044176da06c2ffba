#include "sql/functions/counter/rate_rule.h"
#include <math.h>
#include <stdlib.h>

static void settled_add(Settled *into, const Extent *extent, bool cut, bool runs_on) {
    if (!into->any)
        *into = (Settled){.start = extent->start, .first = extent->first, .end = extent->end, .any = true};
    int64_t first = MIN(into->first, extent->first), end = MAX(into->end, extent->end);
    into->area += into->cut_rate * ticks_between(first, into->first) +
                  into->run_on_rate * ticks_between(into->end, end) +
                  extent->rate * ticks_between(cut ? first : extent->start, runs_on ? end : extent->end);
    into->cut_rate += cut ? extent->rate : 0;
    into->run_on_rate += runs_on ? extent->rate : 0;
    if (cut && into->any_cut)
        into->start = MAX(into->start, extent->start);
    else if (!into->any_cut)
        into->start = cut ? extent->start : MIN(into->start, extent->start);
    into->first = first;
    into->end = end;
    into->any_cut |= cut;
    into->any_runs_on |= runs_on;
}

bool settle(const Extent *extent, Bounds bounds, Lasting *lasting, Settled *settled) {
    bool cut = extent->start < bounds.earliest, reaches = extent->reach >= bounds.latest;
    if (cut && reaches) {
        Lasting own = lasting_of(*extent);
        lasting_add(lasting, &own);
        return true;
    }
    bool overlaps = settled->any && extent->start < settled->end && settled->start < extent->end;
    bool runs_on = reaches && (extent->continues || (overlaps && extent->end < settled->end));
    bool is_known = (cut || extent->start >= bounds.first) && (runs_on || extent->reach < bounds.last);
    if (!is_known || (settled->any && !overlaps) || !isfinite(extent->rate))
        return false;
    settled_add(settled, extent, cut, runs_on);
    return true;
}

/* Gives the new count. Settled series get an extent only for the time that they measure. */
static size_t add_sums(const GroupSeries *series) {
    const Lasting *lasting = &series->lasting;
    Extent *next = series->extents + series->extent_count;
    if (lasting->any)
        *next++ = (Extent){lasting->latest_rate, lasting->start, lasting->first, lasting->end, INT64_MAX};
    if (lasting->any_runs_on)
        *next++ = (Extent){lasting->rate, lasting->start, lasting->first, lasting->end, INT64_MAX, true};
    for (size_t i = 0; i < series->settled_count; i++) {
        const Settled *sum = &series->settled[i];
        *next++ = (Extent){0, sum->start, sum->first, sum->end, sum->any_runs_on ? INT64_MAX : INT64_MIN, true};
    }
    return (size_t)(next - series->extents);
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
        int64_t last_row = begin == 0 ? group.unbroken : INT64_MIN;
        for (; end == begin || (end < count && extents[end].start < last_row); end++)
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

Value rate_of_series(const GroupSeries *series) {
    if (series->extent_count + series->settled_count == 0)
        return (Value){.as.f = series->lasting.rate + series->lasting.latest_rate, .null = !series->lasting.any};
    Extent *extents = series->extents;
    size_t count = add_sums(series);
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
    for (size_t i = 0; i < series->settled_count; i++) {
        const Settled *sum = &series->settled[i];
        in_part += sum->area + sum->cut_rate * ticks_between(group.start, sum->first) +
                   sum->run_on_rate * ticks_between(sum->end, group.end);
    }
    return (Value){.as.f = (double)(throughout + (measured > 0 ? in_part / measured : 0))};
}
