/* How the samples of several series add up to one rate. docs/counters.md gives the rule and its words.
 *
 * Times are ticks: nanoseconds for a table that counts them, and microseconds for any other. */
#pragma once
#include "storage/base/types.h"

/* Converts a table's times, and the microseconds that an increment covers, to ticks. */
typedef struct {
    int64_t per_unit;
    double per_micro;
} Ticks;

static inline Ticks ticks_of_unit(int64_t nanos) { return nanos == 1 ? (Ticks){1, 1000} : (Ticks){nanos / 1000, 1}; }
static inline double ticks_between(int64_t from, int64_t to) { return (double)((uint64_t)to - (uint64_t)from); }

/* Where an increment begins: at least a tick before its row. */
static inline int64_t increment_start(int64_t row, double micros, Ticks ticks) {
    int64_t length = (int64_t)MIN(micros * ticks.per_micro + 0.5, 0x1p62), start;
    return __builtin_sub_overflow(row, MAX(length, 1), &start) ? INT64_MIN : start;
}

/* Some samples of one series. All zero is none. */
typedef struct {
    uint64_t samples;
    double increase, micros;
    int64_t start, first, end; /* The start of the first increment, the first row, and the last. */
    bool continues;            /* VIRTUAL_CONTINUES of the last row. */
} SeriesTally;

/* Neither is empty. */
static inline void series_tally_add(SeriesTally *into, const SeriesTally *from) {
    into->samples += from->samples;
    into->increase += from->increase;
    into->micros += from->micros;
    into->start = from->first < into->first ? from->start : into->start;
    into->first = MIN(into->first, from->first);
    into->continues = from->end > into->end ? from->continues : into->continues;
    into->end = MAX(into->end, from->end);
}

static inline double own_rate(double increase, double micros) { return increase * MICROS_PER_SECOND / micros; }

/* Whether its last row is within two mean intervals of `time`. */
static inline bool series_tally_reaches(const SeriesTally *tally, int64_t time, Ticks ticks) {
    return ticks_between(tally->end, time) * (double)(int64_t)tally->samples <= 2 * tally->micros * ticks.per_micro;
}

/* All of one series' samples in a group, as the rule sees them. */
typedef struct {
    double rate;
    int64_t start, first, end;
    int64_t reach; /* Two mean intervals after `end`. */
    bool continues;
} Extent;

static ALWAYS_INLINE Extent extent_of(const SeriesTally *tally, Ticks ticks) {
    double two_intervals = 2 * tally->micros * ticks.per_micro / (double)(int64_t)tally->samples;
    int64_t reach;
    /* The thousandth keeps a whole number of ticks from being rounded down. */
    if (__builtin_add_overflow(tally->end, (int64_t)MIN(two_intervals + 0.001, 0x1p62), &reach))
        reach = INT64_MAX;
    return (Extent){
        own_rate(tally->increase, tally->micros), tally->start, tally->first, tally->end, reach, tally->continues};
}

/* Series that last: each begins before the group's first row, and reaches its last. The rule treats them alike, so any
 * number of them take this much room. All zero is none. */
typedef struct {
    double rate;               /* Of those that are sure to run on to the group's last row. */
    double latest_rate;        /* Of the rest: they stop at `end`, and run on only if another series overlaps them. */
    int64_t start, first, end; /* The latest start, the earliest row and the latest row. */
    bool any, any_runs_on;
} Lasting;

static ALWAYS_INLINE Lasting lasting_of(Extent extent) {
    double rate = extent.continues ? extent.rate : 0, latest_rate = extent.continues ? 0 : extent.rate;
    return (Lasting){rate, latest_rate, extent.start, extent.first, extent.end, true, extent.continues};
}

/* Lasting series all overlap, so one that ends before another runs on. `from` is not empty. */
static ALWAYS_INLINE void lasting_add(Lasting *into, const Lasting *from) {
    if (UNLIKELY(!into->any)) {
        *into = *from;
        return;
    }
    if (from->end == into->end) {
        into->rate += from->rate;
        into->latest_rate += from->latest_rate;
        into->any_runs_on |= from->any_runs_on;
    } else if (from->end < into->end) {
        into->rate += from->rate + from->latest_rate;
        into->any_runs_on = true;
    } else {
        into->rate += from->rate + into->latest_rate;
        into->latest_rate = from->latest_rate;
        into->end = from->end;
        into->any_runs_on = true;
    }
    into->start = MAX(into->start, from->start);
    into->first = MIN(into->first, from->first);
}

/* What is known of a group's times while more rows may come. */
typedef struct {
    int64_t earliest, latest; /* No row can lie outside these. */
    int64_t first, last;      /* Among the rows so far. */
} Bounds;

#define NO_BOUNDS ((Bounds){INT64_MIN, INT64_MAX, INT64_MAX, INT64_MIN})

/* Series that do not last, but of which it is known whether they are cut and whether they run on. Their extents overlap
 * into one, so any number of them take this much room. All zero is none. */
typedef struct {
    double area;                  /* Own rate times extent, as if cut at `first` and run on to `end`. */
    double cut_rate, run_on_rate; /* Of those that are cut, and of those that run on. */
    int64_t start, first, end;    /* The start is the latest of those that are cut; if none is, the earliest. */
    bool any, any_cut, any_runs_on;
} Settled;

/* Adds a series to one of the two sums. False if what becomes of it depends on rows that are still to come. */
bool settle(const Extent *extent, Bounds bounds, Lasting *lasting, Settled *settled);

/* All the series of a group. */
typedef struct {
    Lasting lasting;
    Settled *settled;
    Extent *extents; /* With room for LASTING_EXTENTS more, and one for each of `settled`. */
    size_t settled_count, extent_count;
} GroupSeries;

enum { LASTING_EXTENTS = 2 };

/* It reorders the extents. */
Value rate_of_series(const GroupSeries *series);
