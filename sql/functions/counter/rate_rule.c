#include "sql/functions/counter/rate_rule.h"
#include "sql/functions/numeric/arithmetic.h"

static double length_of(Coverage coverage) { return integer_to_float((Int128)coverage.end - coverage.start); }
static Coverage intersect(Coverage a, Coverage b) { return (Coverage){MAX(a.start, b.start), MIN(a.end, b.end)}; }

static double reach_of(const SeriesTally *tally) {
    double mean_interval = (double)tally->coverage.micros / (double)(int64_t)tally->samples;
    return tally->coverage.micros > 0 ? length_of(tally->coverage) + 2 * mean_interval : 0;
}

static long double own_rate_of(const SeriesTally *tally) {
    return (long double)tally->increase * MICROS_PER_SECOND / tally->coverage.micros;
}

/* The extra bits keep the order of the series from showing in the result. */
typedef struct {
    double span;
    Coverage shared; /* By the series that last. */
    long double own_rates, lasting, passing;
} Rate;

static Rate rate_over(Coverage whole) { return (Rate){length_of(whole), {INT64_MIN, INT64_MAX}}; }

static void add_lasting(Rate *rate, double increase, long double own_rates, Coverage shared) {
    rate->own_rates += own_rates;
    rate->lasting += increase;
    rate->shared = intersect(rate->shared, shared);
}

static Value rate_value(const Rate *rate) {
    if (rate->span <= 0)
        return (Value){.null = true};
    bool overlap = rate->shared.start < rate->shared.end;
    long double spread = (overlap ? rate->passing : rate->passing + rate->lasting) * MICROS_PER_SECOND / rate->span;
    return (Value){.as.f = (double)((overlap ? rate->own_rates : 0) + spread)};
}

Value rate_of_tallies(const SeriesTally *tallies, size_t count) {
    Coverage whole = count > 0 ? tallies[0].coverage : (Coverage){0};
    for (size_t i = 1; i < count; i++)
        whole = coverage_unite(whole, tallies[i].coverage);
    Rate rate = rate_over(whole);
    for (size_t i = 0; i < count; i++) {
        if (reach_of(&tallies[i]) >= rate.span)
            add_lasting(&rate, tallies[i].increase, own_rate_of(&tallies[i]), tallies[i].coverage);
        else
            rate.passing += tallies[i].increase;
    }
    return rate_value(&rate);
}

SeriesSet series_set_of(const SeriesTally *tally) {
    double reach = reach_of(tally);
    return (SeriesSet){true,           tally->increase, (double)own_rate_of(tally), reach, reach, tally->coverage,
                       tally->coverage};
}

void series_set_add(SeriesSet *into, const SeriesSet *from) {
    if (!into->any)
        *into = *from;
    else if (from->any)
        *into = (SeriesSet){true,
                            into->increase + from->increase,
                            into->own_rates + from->own_rates,
                            MIN(into->least_reach, from->least_reach),
                            MAX(into->most_reach, from->most_reach),
                            coverage_unite(into->whole, from->whole),
                            intersect(into->shared, from->shared)};
}

/* It goes down only where some series last and others do not. */
static void add_subtree(Rate *rate, const SeriesSet *nodes, size_t node) {
    const SeriesSet *set = &nodes[node];
    if (!set->any || set->most_reach < rate->span) {
        rate->passing += set->increase;
    } else if (set->least_reach >= rate->span) {
        add_lasting(rate, set->increase, set->own_rates, set->shared);
    } else {
        add_subtree(rate, nodes, 2 * node);
        add_subtree(rate, nodes, 2 * node + 1);
    }
}

Value rate_of_tree(const SeriesSet *nodes) {
    Rate rate = rate_over(nodes[1].whole);
    add_subtree(&rate, nodes, 1);
    return rate_value(&rate);
}
