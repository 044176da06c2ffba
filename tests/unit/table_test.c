/* Tables against a model: a plain array of the rows that they should hold. */
#include "tests/unit/disk_support.h"
#include <criterion/criterion.h>
#include <stdlib.h>

enum { MOST_ROWS = 400000 };

typedef struct {
    Sample sample;
    size_t arrival;
    int64_t id; /* As the last scan gave it. */
} Row;

typedef struct {
    Dice dice;
    bool keyed, timed;
    uint32_t series_count;
    int64_t clock, retention;
    Budget budget;
    Pool *pool;
    Store *store;
    Row *rows; /* By series, then in stored order. */
    size_t count, arrivals;
    Sample *changes;
    int64_t *ids;
} Model;

static uint32_t series_of(const Model *model, const Row *row) { return model->keyed ? row->sample.series : 0; }

static int compare_places(const void *left, const void *right, void *context) {
    const Model *model = context;
    const Row *a = left, *b = right;
    if (series_of(model, a) != series_of(model, b))
        return THREE_WAY(series_of(model, a), series_of(model, b));
    return model->timed ? THREE_WAY(a->sample.time, b->sample.time) : THREE_WAY(a->arrival, b->arrival);
}

static void tidy(Model *model) {
    qsort_r(model->rows, model->count, sizeof(Row), compare_places, model);
    int64_t newest = INT64_MIN;
    for (size_t i = 0; i < model->count; i++)
        newest = MAX(newest, model->rows[i].sample.time);
    size_t kept = 0;
    for (size_t i = 0; i < model->count; i++)
        if ((kept == 0 || compare_places(&model->rows[kept - 1], &model->rows[i], model) != 0) &&
            (model->retention == 0 || model->rows[i].sample.time >= newest - model->retention))
            model->rows[kept++] = model->rows[i];
    model->count = kept;
}

enum { INCREMENT = SAMPLE_COLUMNS, COVERED, RESET, LOAD_COVERED, ROW_ID, SCANNED };

typedef struct {
    Model *model;
    TimeRange range;
    uint32_t column_count;
    size_t next, seen;
    int64_t last_id;
    bool wrong;
} Comparison;

static bool in_range(const Comparison *scan, const Row *row) {
    return !scan->model->timed || (row->sample.time >= scan->range.min && row->sample.time <= scan->range.max);
}

static void expect_virtual_columns(const Model *model, const Row *row, Value *expected) {
    const Row *first = model->rows, *previous = row;
    Value total = expected[SAMPLE_TOTAL], before = {.null = true}, null = {.null = true};
    while (!total.null && before.null && previous > first && series_of(model, previous - 1) == series_of(model, row))
        before = sample_value((--previous)->sample, SAMPLE_TOTAL);
    bool reset = !before.null && total.as.i < before.as.i;
    bool follows = row > first && series_of(model, row - 1) == series_of(model, row);
    expected[INCREMENT] = before.null ? null : (Value){.as.i = total.as.i - (reset ? 0 : before.as.i)};
    expected[COVERED] =
        before.null || !model->timed ? null : (Value){.as.f = (double)(row->sample.time - previous->sample.time)};
    expected[RESET] = (Value){.as.i = reset};
    expected[LOAD_COVERED] = follows && model->timed && !expected[SAMPLE_LOAD].null
                                 ? (Value){.as.f = (double)(row->sample.time - row[-1].sample.time)}
                                 : null;
}

static size_t first_of_series(const Model *model, uint32_t series) {
    size_t low = 0, high = model->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (series_of(model, &model->rows[middle]) < series)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void compare_row(void *context, const Value *values) {
    Comparison *scan = context;
    Model *model = scan->model;
    Value host = values[SAMPLE_HOST], cpu = values[SAMPLE_CPU], expected[SCANNED];
    uint32_t series =
        !model->keyed ? 0 : (uint32_t)((host.null ? 4 : host.as.text.size) + 5 * (cpu.null ? 1 : cpu.as.u));
    if (scan->seen++ == 0 || series_of(model, &model->rows[scan->next - 1]) != series)
        scan->next = first_of_series(model, series);
    while (scan->next < model->count && !in_range(scan, &model->rows[scan->next]))
        scan->next++;
    if (scan->next == model->count)
        cr_assert_fail("a row too many");
    Row *row = &model->rows[scan->next++];
    for (size_t column = 0; column < SAMPLE_COLUMNS; column++)
        expected[column] = sample_value(row->sample, column);
    expect_virtual_columns(model, row, expected);
    for (size_t i = 0; i < MIN(scan->column_count, ROW_ID); i++) {
        Type type = i < SAMPLE_COLUMNS ? sample_schema("", 0, 0).columns[i].type : TYPE_BIGINT;
        if (values[i].null != expected[i].null || datum_compare(type, values[i].as, expected[i].as) != 0)
            cr_assert_fail("column %zu of series %u at %ld", i, series, row->sample.time);
    }
    if (scan->column_count > ROW_ID)
        row->id = values[ROW_ID].as.i;
}

static void compare(Model *model, TimeRange range, uint32_t column_count) {
    static const ScanColumn columns[SCANNED] = {{0},
                                                {1},
                                                {2},
                                                {3},
                                                {4},
                                                {5},
                                                {SAMPLE_TOTAL, VIRTUAL_INCREMENT},
                                                {SAMPLE_TOTAL, VIRTUAL_COVERED},
                                                {SAMPLE_TOTAL, VIRTUAL_RESET},
                                                {SAMPLE_LOAD, VIRTUAL_COVERED},
                                                {0, VIRTUAL_ROW}};
    const Catalog *catalog = store_snapshot(model->store);
    const Table *table = catalog_find_table(catalog, "t");
    Comparison scan = {model, range, column_count};
    Error err;
    cr_assert(table_visit(table, columns, column_count, range, compare_row, &scan, &err));
    size_t expected = 0;
    for (size_t i = 0; i < model->count; i++)
        expected += in_range(&scan, &model->rows[i]);
    cr_assert_eq(scan.seen, expected, "%zu rows for %zu", scan.seen, expected);
    cr_assert(model->retention > 0 || table_rows(table) == model->count);
    catalog_release(catalog);
}

static uint64_t change(Model *model, const Sample *samples, const int64_t *ids, size_t count, bool commit) {
    Error err = {0};
    uint64_t changed = 0;
    Transaction *transaction = transaction_begin(model->store, NULL, &err);
    cr_assert(samples_write(transaction, "t", samples, ids, count, pool_size(model->pool), &changed, &err), "%s",
              err.message);
    if (commit)
        cr_assert(transaction_commit(transaction, &err));
    else
        transaction_rollback(transaction);
    return changed;
}

static size_t make_new_rows(Model *model) {
    Dice *dice = &model->dice;
    size_t count = 0, most = dice_below(dice, 3) == 0 ? 12000 : dice_below(dice, 200);
    uint32_t first = (uint32_t)dice_below(dice, model->series_count), span = model->series_count;
    if (dice_below(dice, 3) == 0)
        span = 1 + (uint32_t)dice_below(dice, MIN(span, 3));
    uint64_t late = dice_below(dice, 2) ? 20 : UINT64_MAX;
    uint64_t reach =
        1 + dice_below(dice, model->retention > 0 ? (uint64_t)model->retention / 4 : (uint64_t)model->clock + 1);
    for (int64_t start = model->clock;
         count <= most && (model->retention == 0 || model->clock - start < model->retention / 2); model->clock += 2)
        for (uint32_t i = 0; i < span; i++)
            model->changes[count++] =
                (Sample){(first + i) % model->series_count,
                         MAX(model->clock - (dice_below(dice, late) == 0 ? (int64_t)dice_below(dice, reach) : 0), 0)};
    return count;
}

static void insert_rows(Model *model) {
    size_t count = make_new_rows(model), before = model->count;
    bool commit = dice_below(&model->dice, 8) > 0;
    for (size_t i = 0; i < count; i++) { /* A repeat must match what is there, or what came earlier. */
        Sample *sample = &model->changes[i];
        if (model->timed && !model->keyed)
            sample->series = (uint32_t)(sample->time % model->series_count);
        Row wanted = {*sample}, *row = &model->rows[first_of_series(model, series_of(model, &wanted))];
        for (size_t step = MOST_ROWS; model->timed && step > 0; step /= 2)
            while (row + step < model->rows + before && compare_places(row + step, &wanted, model) <= 0)
                row += step;
        if (model->timed && row < model->rows + before && compare_places(row, &wanted, model) == 0)
            *sample = row->sample;
    }
    uint64_t inserted = change(model, model->changes, NULL, count, commit);
    for (size_t i = 0; commit && i < count; i++)
        model->rows[model->count++] = (Row){model->changes[i], model->arrivals++};
    tidy(model);
    cr_assert(!commit || model->retention > 0 || inserted == model->count - before);
}

/* Of a stretch of time, of most series, or here and there. */
static void delete_or_update_rows(Model *model, bool update) {
    Dice *dice = &model->dice;
    uint64_t kind = dice_below(dice, 4), odds = 1 + dice_below(dice, 3000), spared = dice_below(dice, 4);
    int64_t from = (int64_t)dice_below(dice, (uint64_t)model->clock + 1), to = from + model->clock / 4;
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < model->count; i++) {
        Row row = model->rows[i];
        bool chosen = kind == 0   ? row.sample.time >= from && row.sample.time < to
                      : kind == 1 ? row.sample.series % 4 != spared
                                  : dice_below(dice, odds) == 0;
        if (chosen) {
            row.sample.revision++;
            model->changes[count] = row.sample;
            model->ids[count++] = row.id;
        }
        if (!chosen || update)
            model->rows[kept++] = row;
    }
    model->count = kept;
    cr_assert_eq(change(model, update ? model->changes : NULL, model->ids, count, true), count);
}

static int skip_sync(int file) { return 0; }

/* Replaying the log merges many commits at once, so the series are cut elsewhere than when later records were written.
 */
static void reopen(Model *model) {
    Error err;
    uint64_t digest = model->store != NULL ? store_digest(model->store) : 0;
    store_close(model->store);
    model->store = store_open(scratch_path("db").text, &model->budget, model->pool, &err);
    cr_assert_not_null(model->store, "%s", err.message);
    cr_assert_eq(store_digest(model->store), digest);
}

static void run_model(uint64_t seed) {
    static const uint32_t series_counts[] = {1, 3, 20, 70, 700, 9000};
    Error err;
    Model model = {
        {seed << 32}, seed % 8 < 6, seed % 8 != 5 && seed % 8 != 7, series_counts[seed / 3 % COUNT_OF(series_counts)]};
    model.retention = seed % 8 == 4 ? 20000 / model.series_count + 40 : 0;
    model.rows = calloc(MOST_ROWS, sizeof *model.rows);
    model.changes = calloc(MOST_ROWS, sizeof *model.changes);
    model.ids = calloc(MOST_ROWS, sizeof *model.ids);
    model.pool = pool_create(&model.budget, seed % 2 ? 4 : 1, &err);
    file_calls.sync = skip_sync;
    reopen(&model);
    Schema schema = sample_schema("t", model.keyed, model.timed);
    schema.retention = model.retention;
    cr_assert(sample_table_create(model.store, schema, &err));
    for (size_t step = 0; step < 24 && model.count < 40000; step++) {
        uint64_t action = dice_below(&model.dice, 8);
        if (action < 6)
            insert_rows(&model);
        else
            delete_or_update_rows(&model, action == 7);
        if (step % 12 == 11)
            reopen(&model);
        int64_t from = (int64_t)dice_below(&model.dice, (uint64_t)model.clock + 1);
        compare(&model, ALL_TIME, SCANNED);
        if (model.timed)
            compare(&model, (TimeRange){from, from + (int64_t)dice_below(&model.dice, 3000)},
                    step % 2 ? ROW_ID : SAMPLE_COLUMNS);
    }
    reopen(&model);
    store_close(model.store);
    scratch_remove("db");
    pool_destroy(model.pool);
    cr_assert_eq(model.budget.used, 0);
    free(model.rows);
    free(model.changes);
    free(model.ids);
}

Test(table, agrees_with_a_model_through_inserts_late_rows_deletes_and_updates) {
    for (uint64_t seed = 0; seed < test_rounds(24); seed++)
        run_model(seed);
    scratch_remove("");
}

static const ColumnSchema ID_COLUMN = {"id", TYPE_BIGINT};

/* Returns whether the writer knew the key to be new. */
static bool insert_id(Transaction *transaction, int64_t id) {
    Error err;
    Vector column = vector_flat(TYPE_BIGINT, &id, NULL, 1);
    Writer *writer = writer_create(transaction, "ids", WRITE_INSERT, NULL, &err);
    cr_assert(writer_stage(writer, 0, 0, &(Batch){.columns = &column, .column_count = 1, .rows = 1}, &err) &&
              writer_finish(writer, NULL, &err));
    bool is_new = writer_keys_are_new(writer);
    writer_destroy(writer);
    return is_new;
}

Test(table, knows_most_scattered_keys_to_be_new_and_never_an_old_one) {
    enum { COUNT = 5000 };
    Budget budget = {0};
    Error err;
    UniqueSchema key = {"key", &(uint32_t){0}, 1};
    Store *store = store_open(NULL, &budget, NULL, &err);
    cr_assert(sample_table_create(
        store, (Schema){"ids", &ID_COLUMN, 1, .time = NO_COLUMN, .uniques = &key, .unique_count = 1}, &err));
    Transaction *transaction = transaction_begin(store, NULL, &err);
    size_t known[2] = {0};
    for (size_t pass = 0; pass < 2; pass++)
        for (int64_t i = 0; i < COUNT; i++)
            known[pass] += insert_id(transaction, i * 7919 % 100003);
    cr_assert(known[0] > COUNT * 9 / 10 && known[1] == 0, "%zu, %zu", known[0], known[1]);
    transaction_rollback(transaction);
    store_close(store);
    cr_assert_eq(budget.used, 0);
}

Test(table, changes_of_columns_and_retention_can_be_cancelled) {
    Budget budget = {0};
    Error err;
    Cancel cancel = {0};
    Schema schema = sample_schema("samples", true, true);
    schema.retention = 0;
    Store *store = store_open(NULL, &budget, NULL, &err);
    cr_assert(sample_table_create(store, schema, &err) &&
              samples_commit(store, "samples", (Sample[]){{1, 1}, {1, 1000}}, 2, &err));
    Transaction *transaction = transaction_begin(store, &cancel, &err);
    cancel.requested = true;
    schema.retention = 10;
    Error errors[3];
    cr_assert_not(transaction_add_column(transaction, "samples", &ID_COLUMN, (Value){.null = true}, &errors[0]) ||
                  transaction_drop_column(transaction, "samples", SAMPLE_NOTE, &errors[1]) ||
                  transaction_alter_table(transaction, "samples", &schema, &errors[2]));
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        cr_assert_str_eq(errors[i].sqlstate, SQLSTATE_QUERY_CANCELED);
    transaction_rollback(transaction);
    store_close(store);
    cr_assert_eq(budget.used, 0);
}
