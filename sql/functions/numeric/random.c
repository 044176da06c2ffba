/* Random numbers. Each batch hashes a counter that starts from a seed of its own, so threads share almost nothing. */
#include "sql/functions/call.h"
#include "sql/functions/tables.h"
#include "storage/base/hash.h"
#include <math.h>

static double next_random(uint64_t *state) { return (double)(int64_t)(hash_word(0, ++*state) >> 11) * 0x1p-53; }

static uint64_t random_seed(void) {
    static atomic_uint_fast64_t calls;
    return hash_word(hash_word((uint64_t)clock_read_ns(CLOCK_REALTIME), (uintptr_t)&calls),
                     atomic_fetch_add(&calls, 1));
}

static bool random_uniform(Call *call, Vector *out, Error *err) {
    double *values = result_values(call, out, err);
    uint64_t state = random_seed();
    for (size_t i = 0; values != NULL && i < call->count; i++)
        values[i] = next_random(&state);
    return values != NULL;
}

static bool random_normal(Call *call, Vector *out, Error *err) {
    double *values = result_values(call, out, err);
    uint64_t state = random_seed();
    for (size_t i = 0; values != NULL && i < call->count; i++) {
        double radius = sqrt(-2 * log(1 - next_random(&state))),
               standard = radius * cos(2 * M_PI * next_random(&state));
        values[i] = argument_float(&call->args[0], i) + argument_float(&call->args[1], i) * standard;
    }
    return values != NULL;
}

const Function random_functions[] = {
    {"random",
     {0},
     TYPE_DOUBLE,
     .per_row = true,
     .vector = random_uniform,
     .summary = "A random number, at least 0 and below 1. Not for secrets.",
     .example = "random() < 1"},
    {"random_normal",
     {TYPE_DOUBLE, TYPE_DOUBLE},
     TYPE_DOUBLE,
     .per_row = true,
     .vector = random_normal,
     .summary = "A random number with that mean and standard deviation.",
     .example = "round(random_normal(5, 0.001))"},
    {0},
};
