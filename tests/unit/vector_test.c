/* Operations on vectors of every shape, on every instruction set, against the same done a row at a time. */
#include "sql/exec/expr/internal.h"
#include "sql/functions/aggregates/reduce_kernels.h"
#include "storage/base/hash.h"
#include "storage/base/vector_verify.h"
#include <criterion/criterion.h>
#include <math.h>

static uint64_t draws;
static Budget budget;
static Arena arena = {.budget = &budget};
static Error err;

static uint32_t below(uint32_t limit) { return (uint32_t)(hash_word(7, draws++) % limit); }

static Datum any_datum(Type type) {
    static const int64_t integers[] = {0, 1, -1, 2, INT64_MAX, INT64_MIN, 1000, -77};
    static const double doubles[] = {0, -0.0, 1.5, -1.5, NAN, -NAN, INFINITY, -INFINITY};
    static const char letters[] = "the same long text, twice: the same long text";
    if (type == TYPE_TEXT)
        return (Datum){.text = {letters + (size_t)27 * below(2), below(19)}};
    return type == TYPE_DOUBLE ? (Datum){.f = doubles[below(8)]} : (Datum){.i = integers[below(8)]};
}

static Vector any_vector(Type type, uint32_t rows) {
    Shape shape = (Shape)below(4);
    uint16_t *map = arena_alloc(&arena, rows * sizeof *map, &err);
    uint32_t size = shape == SHAPE_FLAT ? rows : shape == SHAPE_DICTIONARY ? 1 + below(12) : shape == SHAPE_CONSTANT;
    for (uint32_t row = 0; row < rows; row++) {
        if (shape == SHAPE_DICTIONARY)
            map[row] = (uint16_t)below(size);
        else if (shape == SHAPE_RUNS && (row + 1 == rows || below(20) == 0))
            map[size++] = (uint16_t)(row + 1);
    }
    void *values = arena_alloc(&arena, size * type_width(type), &err);
    uint64_t *nulls = ARENA_ARRAY(&arena, uint64_t, MASK_WORDS, &err);
    bool has_nulls = below(2) == 0;
    for (uint32_t i = 0; i < size; i++)
        values_store(type, values, nulls, i, (Value){any_datum(type), has_nulls && below(4) == 0});
    return (Vector){type, shape, .size = size, .values = values, .nulls = has_nulls ? nulls : NULL, .map = map};
}

static Value at(const Vector *vector, size_t row) { return vector_value(vector, vector_index(vector, row)); }
static bool same(Type type, Value a, Value b) { return a.null == b.null && datum_compare(type, a.as, b.as) == 0; }

static void for_many_cases(void (*check)(Type type, uint32_t rows)) {
    static const Type types[] = {TYPE_BIGINT, TYPE_UBIGINT, TYPE_DOUBLE, TYPE_TEXT};
    for (Isa isa = ISA_BASELINE; isa <= isa_detect(); isa++) {
        isa_use(isa);
        for (int i = 0; i < 300; i++) {
            check(types[below(4)], i % 4 == 0 ? BATCH_ROWS : 1 + below(i % 4 == 1 ? 10 : BATCH_ROWS));
            arena_reset(&arena);
        }
    }
}

static void check_picking(Type type, uint32_t rows) {
    Vector in = any_vector(type, rows), filtered, gathered, sliced, copied, flat;
    uint64_t mask[MASK_WORDS] = {0};
    uint16_t picks[BATCH_ROWS];
    uint32_t kept = 0, density = 1 + below(40), begin = below(rows), count = 1 + below(rows - begin), wrong = 0;
    for (uint32_t row = 0; row < rows; row++) {
        if (row == begin || below(density) == 0) {
            mask_set(mask, row);
            picks[kept++] = (uint16_t)row;
        }
    }
    cr_assert(vector_filter(&in, rows, mask, kept, &arena, &filtered, &err) &&
              vector_gather(&in, rows, picks, kept, &arena, &gathered, &err) &&
              vector_slice(&in, begin, count, &arena, &sliced, &err) && vector_copy(&in, rows, &arena, &copied, &err) &&
              vector_flatten(&copied, rows, &arena, &flat, &err));
    for (uint32_t i = 0; i < kept; i++)
        wrong += !same(type, at(&filtered, i), at(&in, picks[i])) || !same(type, at(&gathered, i), at(&in, picks[i]));
    for (uint32_t i = 0; i < rows; i++)
        wrong += !same(type, vector_value(&flat, i), at(&in, i)) ||
                 (i < count && !same(type, at(&sliced, i), at(&in, begin + i)));
    cr_assert(wrong == 0, "shape %d", in.shape);
}

Test(vector, picking_rows_keeps_their_values) { for_many_cases(check_picking); }

static void check_comparing(Type type, uint32_t rows) {
    Vector left = any_vector(type, rows), right = any_vector(type, rows);
    for (Comparison comparison = COMPARE_EQUAL; comparison <= COMPARE_NOT_DISTINCT; comparison++) {
        Truth truth;
        uint32_t wrong = 0;
        Worker worker = {.query = &(Query){0}, .scratch = arena};
        cr_assert(compare_vectors(comparison, &left, &right, rows, &worker, &truth, &err));
        arena = worker.scratch;
        for (uint32_t row = 0; row < rows; row++) {
            Value a = at(&left, row), b = at(&right, row);
            int order = datum_compare(type, a.as, b.as);
            bool holds[] = {order == 0, order != 0, order<0, order <= 0, order> 0, order >= 0, same(type, a, b)};
            bool unknown = comparison != COMPARE_NOT_DISTINCT && (a.null || b.null);
            wrong +=
                mask_get(truth.unknown, row) != unknown || mask_get(truth.yes, row) != (!unknown && holds[comparison]);
        }
        cr_assert(wrong == 0, "comparison %d of %s", comparison, type_name(type));
    }
}

Test(vector, comparisons_follow_sql_order) { for_many_cases(check_comparing); }

static void check_keys(Type type, uint32_t rows) {
    Type types[] = {type, TYPE_TEXT};
    Vector a = any_vector(type, rows), b = any_vector(TYPE_TEXT, rows), decoded[2];
    KeyTable table = key_table(key_layout(types, 2), 0, &budget);
    BatchKeys keys;
    uint32_t numbers[BATCH_ROWS], wrong = 0;
    cr_assert(batch_keys(&table.layout, (Vector *[]){&a, &b}, rows, &arena, &keys, &err) &&
              key_table_add(&table, keys.keys, keys.count, numbers, &err));
    for (uint32_t i = 0; i < 2; i++)
        cr_assert(keys_decode(&table.layout, i, table.entries, table.stride, table.count, &arena, &decoded[i], &err));
    for (uint32_t row = 0; row < rows; row++) {
        uint32_t number =
            numbers[vector_index(&(Vector){.shape = keys.shape, .size = keys.count, .map = keys.map}, row)];
        wrong +=
            !same(type, at(&decoded[0], number), at(&a, row)) || !same(TYPE_TEXT, at(&decoded[1], number), at(&b, row));
    }
    for (uint32_t i = 0; i < table.count; i++)
        for (uint32_t j = 0; j < i; j++)
            wrong += same(type, at(&decoded[0], i), at(&decoded[0], j)) &&
                     same(TYPE_TEXT, at(&decoded[1], i), at(&decoded[1], j));
    key_table_reset(&table);
    cr_assert(wrong == 0);
}

Test(vector, equal_keys_and_only_those_get_one_number) { for_many_cases(check_keys); }

static void check_reducing(Type type, uint32_t rows) {
    static Int128 sums[BATCH_ROWS];
    static int64_t values[BATCH_ROWS], least[BATCH_ROWS];
    uint16_t ends[BATCH_ROWS] = {0};
    uint32_t slices = 0, length = 1 + below(100), wrong = 0;
    Layout layout = type == TYPE_UBIGINT ? LAYOUT_UINT : LAYOUT_INT;
    bool small = type == TYPE_TEXT;
    for (uint32_t row = 0; row < rows; row++) {
        values[row] = any_datum(TYPE_BIGINT).i / (small ? 2048 : 1);
        if (row + 1 == rows || below(length) == 0)
            ends[slices++] = (uint16_t)(row + 1);
    }
    reduce_kernels()->sum_integers(layout, small, values, ends, slices, sums);
    reduce_kernels()->greatest(values, -1, ends, slices, least);
    for (uint32_t slice = 0, row = 0; slice < slices; slice++) {
        Int128 sum = 0;
        int64_t min = INT64_MAX;
        for (; row < ends[slice]; row++) {
            sum += layout == LAYOUT_UINT ? (Int128)(uint64_t)values[row] : values[row];
            min = MIN(min, values[row]);
        }
        wrong += sum != sums[slice] || min != least[slice];
    }
    cr_assert(wrong == 0);
}

Test(vector, slices_reduce_exactly) { for_many_cases(check_reducing); }

Test(vector, sums_of_doubles_do_not_depend_on_the_instruction_set) {
    double values[BATCH_ROWS], sums[3][3];
    const uint16_t ends[] = {5, 42, 1023};
    for (size_t i = 0; i < BATCH_ROWS; i++)
        values[i] = exp(below(40)) / 7;
    for (Isa isa = ISA_BASELINE; isa <= isa_detect(); isa++) {
        isa_use(isa);
        reduce_kernels()->sum_doubles(values, ends, 3, sums[isa]);
        cr_expect_arr_eq(sums[isa], sums[0], sizeof sums[0]);
    }
}

static const int64_t three_rows[] = {5, 0, 7};
static const uint64_t second_is_null = 2;

static void load_three_rows(Deferred *self, Vector *vector) {
    *vector = vector_flat(TYPE_BIGINT, three_rows, &second_is_null, 3);
}

static void expect_broken(Vector vector, const char *promise) {
    const char *broken = vector_verify(&vector, 3, &(IdentityLog){0});
    cr_expect(broken != NULL && strstr(broken, promise) != NULL, "%s: %s", promise, broken);
}

Test(vector, verifier_finds_each_broken_promise) {
    static const uint64_t first_is_null = 1;
    expect_broken(vector_flat(TYPE_BIGINT, three_rows, NULL, 2), "shape");
    expect_broken((Vector){TYPE_BIGINT, SHAPE_RUNS, .size = 2, .values = three_rows, .map = (uint16_t[]){3, 3}},
                  "shape");
    expect_broken(vector_flat(TYPE_BIGINT, three_rows, &first_is_null, 3), "not zero bytes");
    expect_broken(vector_flat(TYPE_BOOLEAN, three_rows, NULL, 3), "outside its type");
    expect_broken((Vector){TYPE_BIGINT, .bounded = true, .size = 3, .values = three_rows, .max = 6}, "bounds");
    expect_broken((Vector){TYPE_BIGINT, .ascending = true, .size = 3, .values = three_rows}, "ascend");

    Deferred right = {load_three_rows, .summarised = true, .summed = true,     .present = 2, .min.i = 5,
                      .max.i = 7,      .sum.wide = 12,     .has_spread = true, .spread = 2};
    Deferred wrong[] = {right, right, right, right};
    wrong[0].complete = true;
    wrong[1].sum.wide = 13;
    wrong[2].min.i = 4;
    wrong[3].spread = 3;
    cr_expect_null(vector_verify(&(Vector){TYPE_BIGINT, .deferred = &right}, 3, &(IdentityLog){0}));
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        expect_broken((Vector){TYPE_BIGINT, .deferred = &wrong[i]}, "its summary");

    IdentityLog log = {0};
    Vector named = {TYPE_BIGINT, .size = 2, .values = three_rows, .identity = identity_of(three_rows, 0)};
    cr_expect_null(vector_verify(&named, 2, &log));
    named.values = three_rows + 1;
    cr_expect_str_eq(vector_verify(&named, 2, &log), "other rows had the same identity");
}
