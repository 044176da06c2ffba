/* The speed of the hottest scalar functions on one batch in cache, and of values to and from text. */
#include "sql/functions/registry.h"
#include "storage/base/calendar.h"
#include "storage/base/hash.h"
#include "storage/base/isa.h"
#include "storage/base/value_text.h"
#include <stdio.h>
#include <stdlib.h>

enum { REPEATS = 200, TRIALS = 20 };

static Budget budget;
static Arena scratch = {.budget = &budget}, lasting = {.budget = &budget};
static Error err;

static void require(bool succeeded) {
    if (!succeeded) {
        fprintf(stderr, "ERROR: %s\n", err.message);
        exit(1);
    }
}

static void time_call(const char *label, Call call) {
    uint64_t nulls[MASK_WORDS] = {0};
    void *memo = NULL;
    call = (Call){call.function, call.args, call.arg_count, BATCH_ROWS, call.result_type,
                  nulls,         &scratch,  &memo,          &lasting};
    int64_t best = INT64_MAX;
    ArenaMark mark = arena_mark(&scratch);
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t start = clock_ns();
        for (int i = 0; i < REPEATS; i++, arena_rewind(&scratch, mark)) {
            Vector out = vector_flat(call.result_type, NULL, NULL, BATCH_ROWS);
            require(call.function->vector(&call, &out, &err));
        }
        int64_t elapsed = clock_ns() - start;
        best = MIN(best, elapsed);
    }
    printf("%s, %s: %.1f values/ns\n", label, isa_name(isa_current()), (double)REPEATS * BATCH_ROWS / (double)best);
}

static void time_binary(const char *label, const char *name, Vector left, Vector right) {
    Call call = {.args = (Vector[]){left, right}, .arg_count = 2};
    call.function = function_resolve(name, (Type[]){left.type, right.type}, 2, &call.result_type, &err);
    require(call.function != NULL);
    time_call(label, call);
}

static void time_functions(void) {
    static _Alignas(CACHE_LINE) int64_t counts[BATCH_ROWS], totals[BATCH_ROWS], times[BATCH_ROWS];
    static _Alignas(CACHE_LINE) double ratios[BATCH_ROWS];
    for (int64_t i = 0; i < BATCH_ROWS; i++) {
        totals[i] = (int64_t)(hash_word(0, (uint64_t)i) >> 2);
        counts[i] = totals[i] >> 31;
        ratios[i] = (double)counts[i] / 7;
        times[i] = (1767225600 + i) * MICROS_PER_SECOND;
    }
    Vector count = vector_flat(TYPE_BIGINT, counts, NULL, BATCH_ROWS),
           total = vector_flat(TYPE_BIGINT, totals, NULL, BATCH_ROWS);
    Vector time = vector_flat(TYPE_TIMESTAMP, times, NULL, BATCH_ROWS);
    vector_bound(&count);
    vector_bound(&total);
    vector_bound(&time);
    Value seven = {.as.i = 7}, two = {.as.f = 2}, ten_seconds = {.as.interval.micros = MICROS_PER_MINUTE / 6};
    Vector width = vector_constant(TYPE_INTERVAL, &ten_seconds);
    time_binary("bigint + bigint", "+", count, count);
    time_binary("bigint * 7", "*", count, vector_constant(TYPE_BIGINT, &seven));
    time_binary("bigint / 7", "/", count, vector_constant(TYPE_BIGINT, &seven));
    time_binary("bigint % 7", "%", count, vector_constant(TYPE_BIGINT, &seven));
    time_binary("bigint above 2^50 / 7", "/", total, vector_constant(TYPE_BIGINT, &seven));
    time_binary("bigint / bigint", "/", count, count);
    time_binary("2 * double", "*", vector_constant(TYPE_DOUBLE, &two),
                vector_flat(TYPE_DOUBLE, ratios, NULL, BATCH_ROWS));
    time_call("bigint to double",
              (Call){cast_function(TYPE_BIGINT, TYPE_DOUBLE), &count, 1, .result_type = TYPE_DOUBLE});
    time_binary("time_bucket, unsorted", "time_bucket", width, time);
    time.ascending = true;
    time_binary("time_bucket, runs of 10", "time_bucket", width, time);
    time.identity = identity_of(times, 0);
    time_binary("time_bucket, shared time block", "time_bucket", width, time);
}

static void time_text(const char *label, Type type, Datum (*sample)(uint64_t)) {
    enum { COUNT = 8192 };
    static char buffers[COUNT][DATUM_TEXT_MAX];
    static Datum values[COUNT];
    static Text texts[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        values[i] = sample(hash_word(0, i));
    int64_t writing = INT64_MAX, reading = INT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t start = clock_ns();
        for (size_t i = 0; i < COUNT; i++)
            texts[i] = datum_format(type, values[i], buffers[i]);
        int64_t middle = clock_ns();
        for (size_t i = 0; i < COUNT; i++)
            require(datum_parse(type, texts[i], &values[i], &err));
        int64_t end = clock_ns();
        writing = MIN(writing, middle - start);
        reading = MIN(reading, end - middle);
    }
    printf("write %s: %.1f ns\nread %s: %.1f ns\n", label, (double)writing / COUNT, label, (double)reading / COUNT);
}

static Datum sample_count(uint64_t bits) { return (Datum){.i = (int64_t)(bits >> 33)}; }
static Datum sample_ratio(uint64_t bits) { return (Datum){.f = (double)(bits >> 33) / 777}; }
static Datum sample_percent(uint64_t bits) { return (Datum){.f = (double)(bits % 10000) / 100}; }
static Datum sample_time(uint64_t bits) { return (Datum){.i = (int64_t)(bits >> 33) * MICROS_PER_SECOND}; }

int main(void) {
    for (Isa isa = ISA_BASELINE; isa <= isa_detect(); isa++) {
        isa_use(isa);
        time_functions();
    }
    time_text("bigint", TYPE_BIGINT, sample_count);
    time_text("double of 17 digits", TYPE_DOUBLE, sample_ratio);
    time_text("double of 4 digits", TYPE_DOUBLE, sample_percent);
    time_text("timestamp", TYPE_TIMESTAMP, sample_time);
    arena_reset(&scratch);
    arena_reset(&lasting);
    return 0;
}
