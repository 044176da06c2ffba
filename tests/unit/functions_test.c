/* Each fast path against plain arithmetic, on every instruction set. */
#include "sql/functions/call.h"
#include "sql/functions/numeric/logarithm_kernels.h"
#include "sql/functions/registry.h"
#include "sql/functions/text/digit_kernels.h"
#include "sql/functions/time/bucket.h"
#include "storage/base/hash.h"
#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

enum { ROWS = 203 }; /* Odd, so that each loop's tail runs too. */

static Budget budget;
static Arena arena = {.budget = &budget};
static Error err;
static void *memo;
static uint64_t nulls[MASK_WORDS], draws;

static void free_arena(void) { arena_reset(&arena); }
TestSuite(functions, .fini = free_arena);

static uint64_t draw(void) { return hash_word(0, ++draws); }

static void require(bool holds, const char *promise) {
    if (!holds)
        cr_assert_fail("%s, on %s after %llu draws; %s", promise, isa_name(isa_current()), (unsigned long long)draws,
                       err.message);
}

static Call prepare(const char *name, Vector *args, uint32_t count) {
    Type types[3], result;
    for (uint32_t i = 0; i < count; i++)
        types[i] = args[i].type;
    const Function *function = function_resolve(name, types, count, &result, &err);
    require(function != NULL, "the function exists");
    memset(nulls, 0, sizeof nulls);
    return (Call){function, args, count, ROWS, result, nulls, &arena, &memo, &arena};
}

static bool run(Call *call, Vector *out) {
    *out = vector_flat(call->result_type, NULL, NULL, ROWS);
    return call->function->vector(call, out, &err);
}

static int64_t integer_at(const Vector *vector, size_t row) {
    return vector_value(vector, vector_index(vector, row)).as.i;
}

static void require_true_claims(const Vector *vector) {
    for (size_t row = 0; row < ROWS; row++) {
        int64_t value = integer_at(vector, row);
        require(!vector->bounded || mask_get(nulls, row) || (value >= vector->min && value <= vector->max),
                "bounds hold");
        require(!vector->ascending || row == 0 || value >= integer_at(vector, row - 1), "order holds");
    }
}

/* A constant, a rising list or any list, of some width, with the ends of that width among its values. */
static Vector draw_integers(Type type, int64_t values[ROWS]) {
    unsigned bits = 1 + (unsigned)(draw() % (type == TYPE_INTEGER ? 32 : 64)), kind = draw() % 4;
    for (size_t i = 0; i < ROWS; i++) {
        uint64_t word = draw() % 8 == 0 ? (uint64_t)INT64_MAX + draw() % 2 : draw();
        values[i] = type == TYPE_UBIGINT ? (int64_t)(word >> (64 - bits)) : (int64_t)word >> (64 - bits);
        if (kind == 1 && type != TYPE_UBIGINT && i > 0)
            values[i] = MAX(values[i] / (int64_t)(ROWS - i), values[i - 1]);
    }
    Vector vector = vector_flat(type, values, NULL, kind == 0 ? 1 : ROWS);
    vector.shape = kind == 0 ? SHAPE_CONSTANT : SHAPE_FLAT;
    vector.ascending = kind == 1 && type != TYPE_UBIGINT;
    if (type != TYPE_UBIGINT && draw() % 2 == 0)
        vector_bound(&vector);
    return vector;
}

static bool plainly(char symbol, Int128 a, Int128 b, Int128 *out) {
    switch (symbol) {
    case '+': *out = a + b; return true;
    case '-': *out = a - b; return true;
    case '*': return !__builtin_mul_overflow(a, b, out);
    default: *out = b == 0 ? 0 : symbol == '/' ? a / b : a % b; return true;
    }
}

static void check_arithmetic(const char *symbol, Type type) {
    int64_t left[ROWS], right[ROWS];
    Vector args[] = {draw_integers(type, left), draw_integers(type, right)}, out;
    if (args[0].shape == SHAPE_CONSTANT && args[1].shape == SHAPE_CONSTANT)
        return;
    Call call = prepare(symbol, args, 2);
    bool succeeded = run(&call, &out), fits = true;
    for (size_t row = 0; row < ROWS; row++) {
        Int128 b = argument_integer(&args[1], row), expected;
        bool is_null = b == 0 && strchr("/%", symbol[0]) != NULL;
        fits &= plainly(symbol[0], argument_integer(&args[0], row), b, &expected) &&
                type_holds(type, (IntegerRange){expected, expected});
        require(!succeeded || (mask_get(nulls, row) == is_null && (is_null || argument_integer(&out, row) == expected)),
                symbol);
    }
    require(succeeded == fits, "it fails just when a result overflows");
    if (succeeded)
        require_true_claims(&out);
}

Test(functions, integer_arithmetic_is_exact_or_fails) {
    static const char symbols[][2] = {"+", "-", "*", "/", "%"};
    static const Type types[] = {TYPE_INTEGER, TYPE_BIGINT, TYPE_BIGINT, TYPE_UBIGINT};
    for (Isa isa = ISA_BASELINE; isa <= isa_detect(); isa++) {
        isa_use(isa);
        for (size_t round = 0; round < 4000; round++, arena_reset(&arena))
            check_arithmetic(symbols[round % COUNT_OF(symbols)], types[round % COUNT_OF(types)]);
    }
}

Test(functions, division_by_a_constant_is_exact_next_to_the_largest_multiples) {
    for (Isa isa = ISA_BASELINE; isa <= isa_detect(); isa++) {
        isa_use(isa);
        for (size_t round = 0; round < 2000; round++) {
            bool small = round % 2 == 0;
            int64_t limit = small ? SMALL_INTEGER_LIMIT - 2 : INT64_MAX - 1, values[ROWS], quotients[ROWS],
                    remainders[ROWS];
            int64_t divisor = 2 + (int64_t)(draw() % (uint64_t)(limit - 2) >> draw() % (small ? 50 : 63));
            for (int64_t i = 0; i < ROWS; i++)
                values[i] = (MAX(limit / divisor - i / 6, 0) * divisor - 1 + i % 3) * (i % 2 == 0 ? 1 : -1);
            divisor *= round % 3 == 0 ? -1 : 1;
            arithmetic_kernels()->divide(OPERATION_DIVIDE, values, ROWS, divisor, small, quotients);
            arithmetic_kernels()->divide(OPERATION_MODULO, values, ROWS, divisor, small, remainders);
            for (size_t i = 0; i < ROWS; i++)
                require(quotients[i] == values[i] / divisor && remainders[i] == values[i] % divisor,
                        "division is exact");
            int64_t divisors[ROWS];
            arithmetic_kernels()->count_up((uint64_t)divisor, 0, ROWS, divisors);
            Operation operation = round % 4 == 0 ? OPERATION_DIVIDE : OPERATION_MODULO;
            int64_t results[ROWS];
            arithmetic_kernels()->divide_lists(operation, values, divisors, ROWS, results);
            require(!small || memcmp(results, round % 4 == 0 ? quotients : remainders, sizeof results) == 0,
                    "so is that by a list");
        }
    }
}

Test(functions, rounding_and_conversion_agree_with_the_c_library) {
    static double (*const plain[])(double) = {floor, ceil, trunc, round};
    for (Isa isa = ISA_BASELINE; isa <= isa_detect(); isa++) {
        isa_use(isa);
        for (size_t turn = 0; turn < 400; turn++, arena_reset(&arena)) {
            int64_t integers[ROWS];
            Vector in = draw_integers(TYPE_BIGINT, integers), out;
            in.shape = SHAPE_FLAT;
            in.size = ROWS;
            in.bounded = false;
            vector_bound(&in);
            Call cast = {cast_function(TYPE_BIGINT, TYPE_DOUBLE), &in, 1, ROWS, TYPE_DOUBLE, nulls, &arena};
            require(run(&cast, &out), "the cast succeeds");
            double values[ROWS] = {INFINITY, -INFINITY, 0.49999999999999994, -0.5, 0x1p52 - 0.5}, rounded[ROWS];
            for (size_t i = 5; i < ROWS; i++) {
                require(argument_float(&out, i) == (double)integers[i], "the cast is exact");
                values[i] = (double)integers[i] / 4;
            }
            arithmetic_kernels()->round((Rounding)(turn % 4), values, ROWS, rounded);
            for (size_t i = 0; i < ROWS; i++)
                require(rounded[i] == plain[turn % 4](values[i]), "rounding is exact");
        }
    }
}

static void draw_times(int64_t times[ROWS], bool ascending) {
    int64_t step = 1 + (int64_t)(draw() >> (22 + draw() % 40)), time = (int64_t)draw() >> 11;
    bool steady = draw() % 2 == 0;
    for (size_t i = 0; i < ROWS; i++) {
        time += steady ? step : (int64_t)(draw() % 4 == 0 ? draw() % 50 : draw() % 2) * step;
        times[i] = ascending || i % 2 == 0 ? time : time - 40 * step;
    }
}

static int64_t plain_bucket(Interval width, int64_t origin, int64_t time) {
    if (width.months == 0)
        return origin + floor_divide(time - origin, width.micros) * width.micros;
    CivilDate date = civil_from_days(floor_divide(time, MICROS_PER_DAY));
    date = (CivilDate){date.year, (date.month - 1) / width.months * width.months + 1, 1};
    return days_from_civil(date) * MICROS_PER_DAY;
}

static void check_buckets(Vector *time, Interval width) {
    Value width_value = {.as.interval = width},
          origin = {.as.i = DEFAULT_BUCKET_ORIGIN + (int64_t)(draw() % 2) * 12345}, known;
    Vector args[] = {vector_constant(TYPE_INTERVAL, &width_value), *time, vector_constant(TYPE_TIMESTAMP, &origin)},
           out;
    Call call = prepare("time_bucket", args, 3);
    bool has_shortcut = call.function->shortcut(&call, &known);
    require(run(&call, &out), "bucketing succeeds");
    for (size_t row = 0; row < ROWS; row++) {
        int64_t expected = plain_bucket(width, origin.as.i, integer_at(time, row));
        require(integer_at(&out, row) == expected && (!has_shortcut || known.as.i == expected), "the bucket is right");
    }
    require_true_claims(&out);
}

Test(functions, buckets_are_right_in_runs_flat_and_remembered) {
    for (Isa isa = ISA_BASELINE; isa <= isa_detect(); isa++) {
        isa_use(isa);
        for (size_t round = 0; round < 1000; round++, arena_reset(&arena), memo = NULL) {
            int64_t times[ROWS];
            Vector time = vector_flat(TYPE_TIMESTAMP, times, NULL, ROWS);
            time.ascending = round % 3 != 0;
            time.identity = round % 2 == 0 ? identity_of(times, 0) : 0;
            draw_times(times, time.ascending);
            vector_bound(&time);
            Interval width = {.micros =
                                  1 + (time.max - time.min) / (int64_t)(1 + draw() % 150) * (int64_t)(1 + draw() % 4)};
            for (size_t repeat = 0; repeat < 4; repeat++)
                check_buckets(&time, round % 7 == 0 ? (Interval){.months = 1 + (int32_t)(repeat / 2) * 2} : width);
        }
    }
}

static bool plainly_like(const char *text, const char *pattern) {
    if (*pattern == '%')
        return plainly_like(text, pattern + 1) || (*text != '\0' && plainly_like(text + 1, pattern));
    if (*text == '\0' || *pattern == '\0')
        return *text == *pattern;
    return (*pattern == '_' || *pattern == *text) && plainly_like(text + 1, pattern + 1);
}

static Text draw_word(char room[10], const char *letters) {
    size_t size = draw() % 10;
    for (size_t i = 0; i < size; i++)
        room[i] = letters[draw() % strlen(letters)];
    room[size] = '\0';
    return (Text){room, size};
}

Test(functions, like_agrees_with_its_definition) {
    for (size_t round = 0; round < 500; round++, arena_reset(&arena)) {
        char letters[2][ROWS][10];
        Text texts[ROWS], patterns[ROWS];
        for (size_t i = 0; i < ROWS; i++) {
            texts[i] = draw_word(letters[0][i], "aab");
            patterns[i] = draw_word(letters[1][i], "aab%%_");
        }
        Vector args[] = {vector_flat(TYPE_TEXT, texts, NULL, ROWS), vector_flat(TYPE_TEXT, patterns, NULL, ROWS)}, out;
        Call call = prepare("~~", args, 2);
        require(run(&call, &out), "LIKE succeeds");
        for (size_t i = 0; i < ROWS; i++)
            require(integer_at(&out, i) == plainly_like(letters[0][i], letters[1][i]), letters[1][i]);
    }
}

Test(functions, every_name_is_found_and_explained) {
    for (size_t i = 0; i < function_count(); i++) {
        const Function *function = function_at(i), *overload = function_find(function->name);
        bool explained = function->hidden || (overload->summary != NULL && overload->example != NULL);
        while (overload != NULL && overload != function)
            overload = function_next_overload(overload);
        cr_expect(overload != NULL && explained, "%s", function->name);
    }
}

/* Gives how many natural logarithms the kernel vouched for. */
static size_t check_logarithms(bool counts) {
    double values[ROWS], natural[ROWS], rough[ROWS];
    uint64_t natural_doubts[MASK_WORDS] = {0}, rough_doubts[MASK_WORDS] = {0};
    for (size_t i = 0; i < ROWS; i++)
        values[i] = counts ? (double)(draw() >> draw() % 64) : (Datum){.u = draw()}.f;
    logarithm_kernels()->natural(values, ROWS, natural, natural_doubts);
    logarithm_kernels()->rough(values, ROWS, M_LOG2E, rough, rough_doubts);
    for (size_t i = 0; i < ROWS; i++) {
        require(mask_get(natural_doubts, i) || natural[i] == log(values[i]), "ln is the library's");
        require(mask_get(rough_doubts, i) || floor(2 * rough[i]) == floor(2 * log2(values[i])), "log2 rounds alike");
    }
    return ROWS - mask_count(natural_doubts, ROWS);
}

Test(functions, logarithms_are_the_librarys_or_in_doubt) {
    enum { ROUNDS = 2000 };
    for (Isa isa = ISA_BASELINE; isa <= isa_detect(); isa++) {
        isa_use(isa);
        size_t sure = 0;
        for (size_t round = 0; round < ROUNDS; round++)
            sure += check_logarithms(round % 4 > 0);
        require(sure > (size_t)ROUNDS * ROWS / 2, "most are not in doubt");
    }
}

Test(functions, integers_become_the_text_that_printf_gives) {
    for (Isa isa = ISA_BASELINE; isa <= isa_detect(); isa++) {
        isa_use(isa);
        for (unsigned shortened = 0; shortened < 64; shortened++) {
            int64_t values[ROWS];
            char room[ROWS * INTEGER_TEXT_ROOM], expected[INTEGER_TEXT_ROOM];
            Text texts[ROWS];
            for (size_t i = 0; i < ROWS; i++)
                values[i] = (int64_t)draw() >> (shortened + draw() % (64 - shortened));
            digit_kernels()->write_integers(values, ROWS, room, texts);
            for (size_t i = 0; i < ROWS; i++) {
                snprintf(expected, sizeof expected, "%lld", (long long)values[i]);
                require(text_equal(texts[i], text_of(expected)), "the digits are right");
            }
        }
    }
}
