/* How the samples of several series add up to one rate. docs/counters.md gives the rule. */
#pragma once
#include "sql/functions/aggregates/statistics_kernels.h"
#include "storage/base/types.h"

/* Some samples of one series. */
typedef struct {
    int64_t series;
    uint64_t samples;
    double increase;
    Coverage coverage;
} SeriesTally;

static inline Coverage coverage_unite(Coverage a, Coverage b) {
    return (Coverage){MIN(a.start, b.start), MAX(a.end, b.end), (int64_t)((uint64_t)a.micros + (uint64_t)b.micros)};
}

/* Neither is empty. */
static inline void series_tally_add(SeriesTally *into, const SeriesTally *from) {
    into->samples += from->samples;
    into->increase += from->increase;
    into->coverage = coverage_unite(into->coverage, from->coverage);
}

/* Each tally is of another series. */
Value rate_of_tallies(const SeriesTally *tallies, size_t count);

/* Different series. All zero is empty. */
typedef struct {
    bool any;
    double increase, own_rates;
    double least_reach, most_reach; /* A series' reach is the longest span throughout which it counts as lasting. */
    Coverage whole, shared;
} SeriesSet;

SeriesSet series_set_of(const SeriesTally *tally);
void series_set_add(SeriesSet *into, const SeriesSet *from);
/* Node 1 is the root, and node i is either one series or the union of nodes 2i and 2i + 1. */
Value rate_of_tree(const SeriesSet *nodes);
