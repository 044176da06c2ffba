#include "sql/profile/sampling.h"
#include <criterion/criterion.h>

typedef struct {
    const Sampler *sampler;
    Operator *op;
    uint64_t rows;
    char ways[32]; /* For each morsel: counted as it is, sampled, or native. */
} Wave;

static bool note_way(void *context) {
    Wave *wave = context;
    wave->op->counts->rows_out += wave->rows;
    wave->ways[strlen(wave->ways)] = (char)(wave->sampler->is_skipping ? 'n' : wave->sampler->current ? 's' : 'c');
    return true;
}

static void expect_ways(uint64_t rows, double share, const char *expected) {
    static Sampler sampler;
    sampler = (Sampler){.share = share};
    Operator op = {.counts = &(OperatorCounts){0}};
    Wave wave = {&sampler, &op, rows};
    for (size_t i = 0; i < strlen(expected); i++)
        cr_assert(sampler_run(&sampler, &op, 0, note_way, &wave));
    cr_expect_str_eq(wave.ways, expected);
}

Test(sampling, scales_morsels_with_rows_from_the_second_on) { expect_ways(1000, 0.2, "csnnnnsn"); }

Test(sampling, counts_morsels_without_rows_as_they_are_while_time_allows) {
    expect_ways(1, 0.2, "cccccsnn");
    expect_ways(1, 0.01, "csnnnnnn");
}
