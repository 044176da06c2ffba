/* Callgrind's output, and the shapes of cache that it takes. */
#include "counters/simulate/callgrind.h"
#include <criterion/criterion.h>

#define HEAD "events: Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw Bc Bcm Bi Bim\n"
/* Operator 0 runs operator 0x1a, which hands rows back up to it. */
#define CALLS                                                                                                      \
    "fn=counterdb_operator_ff\n0 5\ncfn=counterdb_operator_00\ncalls=1 0\n0 1000 0 0 0 70 7 0 30 3 200 20 9 2\n\n" \
    "fn=counterdb_operator_00\ncfn=run_inputs\ncalls=1 0\n0 990 0 0 0 70 7\n\n"                                    \
    "fn=counterdb_operator_00'2\ncfn=counterdb_operator_1a\ncalls=1 0\n0 900 0 0 0 60 5 0 30 0 150 15\n\n"         \
    "fn=counterdb_operator_1a'2\ncfn=counterdb_operator_00'2\ncalls=8 0\n0 300 0 0 0 10\n\n"                       \
    "fn=profiler_charge\ncfn=counterdb_operator_1a'2\ncalls=8 0\n0 340 0 0 0 10\n\n"

static bool parse(const char *text, SimulatedCost *costs, size_t count) {
    Budget budget = {0};
    return callgrind_parse(&(Buffer){&budget, (char *)text, strlen(text)}, costs, count);
}

Test(callgrind, each_account_gets_its_own_costs_without_those_that_it_handed_on) {
    SimulatedCost costs[27] = {0};
    cr_assert(parse(HEAD CALLS "totals: 5\n", costs, COUNT_OF(costs)));
    cr_expect(costs[0].instructions == 400 && costs[26].instructions == 600);
    cr_expect(costs[0].first_data_misses == 22 && costs[26].first_data_misses == 55);
    cr_expect(costs[0].last_data_misses == 3 && costs[26].last_data_misses == 30);
    cr_expect(costs[0].branch_misses == 7 && costs[0].branches == 59 && costs[26].branch_misses == 15);
}

Test(callgrind, output_that_is_cut_or_has_no_markers_is_refused) {
    SimulatedCost costs[27] = {0};
    cr_expect(!parse(HEAD CALLS, costs, COUNT_OF(costs)));
    cr_expect(!parse(HEAD "fn=0x1234\ncfn=0x5678\ncalls=1 0\n0 9\ntotals: 0\n", costs, COUNT_OF(costs)));
}

Test(callgrind, a_cache_keeps_its_size_as_nearly_as_a_power_of_two_of_sets_allows) {
    CacheShape exact = geometry_fit((CacheShape){48 << 10, 12, 64});
    cr_expect(exact.size == 48 << 10 && exact.ways == 12);
    for (uint64_t kibibytes = 96; kibibytes < 1 << 20; kibibytes = kibibytes * 9 / 8) {
        CacheShape shape = geometry_fit((CacheShape){kibibytes << 10, 11, 64});
        cr_expect(__builtin_popcountll(shape.size / shape.line / shape.ways) == 1);
        cr_expect(shape.size > (kibibytes << 10) * 95 / 100 && shape.size < (kibibytes << 10) * 105 / 100);
    }
}
