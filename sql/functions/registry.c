/* The list of all functions, with a hash index that is built on first use in a few microseconds. */
#include "sql/functions/registry.h"
#include "sql/functions/tables.h"
#include "storage/base/hash.h"
#include <pthread.h>

static const Function *const tables[] = {
    /* Scalar functions. */
    arithmetic_functions, math_functions, rounding_functions, random_functions, bit_functions, choice_functions,
    string_functions, like_functions, regex_functions, digest_functions, format_functions, time_functions,
    bucket_functions, extract_functions, time_picture_functions, number_picture_functions, environment_functions,
    event_functions, array_functions,
    /* Aggregates and window functions. */
    sum_functions, variance_functions, extreme_functions, holistic_functions, regression_functions,
    bit_aggregate_functions, string_agg_functions, array_agg_functions, counter_functions, histogram_functions,
    window_functions,
    /* Table functions. */
    series_functions, label_functions, sample_functions, profile_functions};

enum { MAX_FUNCTIONS = 1024, BUCKETS = 512 };

/* Links count from 1, so that 0 ends a chain. */
static struct {
    const Function *functions[MAX_FUNCTIONS];
    uint16_t first[BUCKETS], next[MAX_FUNCTIONS];
    size_t count;
} registry;
static pthread_once_t indexed = PTHREAD_ONCE_INIT;

static uint16_t *bucket_of(const char *name) { return &registry.first[hash_text(text_of(name)) % BUCKETS]; }

static void build_index(void) {
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        for (const Function *function = tables[table]; function->name != NULL; function++) {
            ASSERT(registry.count < MAX_FUNCTIONS);
            registry.functions[registry.count++] = function;
        }
    }
    for (size_t i = 0; file_function_at(i) != NULL && registry.count < MAX_FUNCTIONS; i++)
        registry.functions[registry.count++] = file_function_at(i);
    for (size_t link = registry.count; link > 0; link--) {
        uint16_t *bucket = bucket_of(registry.functions[link - 1]->name);
        registry.next[link - 1] = *bucket;
        *bucket = (uint16_t)link;
    }
}

size_t function_count(void) {
    pthread_once(&indexed, build_index);
    return registry.count;
}

const Function *function_at(size_t index) { return index < function_count() ? registry.functions[index] : NULL; }

static const Function *find_from(size_t link, const char *name) {
    for (; link != 0; link = registry.next[link - 1])
        if (strcmp(registry.functions[link - 1]->name, name) == 0)
            return registry.functions[link - 1];
    return NULL;
}

const Function *function_find(const char *name) {
    pthread_once(&indexed, build_index);
    return find_from(*bucket_of(name), name);
}

const Function *function_next_overload(const Function *function) {
    if (function[1].name != NULL && strcmp(function[1].name, function->name) == 0)
        return function + 1;
    size_t link = *bucket_of(function->name);
    while (registry.functions[link - 1] != function)
        link = registry.next[link - 1];
    return find_from(registry.next[link - 1], function->name);
}
