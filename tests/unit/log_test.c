/* Records: whoever reads them gets the writer's rows, however either has cut its series, and they cost what changed. */
#include "storage/disk/replay.h"
#include "storage/table/verify.h"
#include "tests/unit/disk_support.h"
#include <criterion/criterion.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_ROWS = 80000 };

static Budget budget;
static Error err;
static DiskFile file = {-1, "memory", "log"};
static uint64_t log_size, record_count;
static Store *writer;
static const Catalog *logged;
static Sample samples[MOST_ROWS];

static void start_log(Schema schema) {
    file.descriptor = memfd_create("log", 0);
    log_size = sizeof(FileHeader);
    record_count = 0;
    writer = store_open(NULL, &budget, NULL, &err);
    logged = store_snapshot(writer);
    cr_assert(sample_table_create(writer, schema, &err));
}

static void end_log(void) {
    catalog_release(logged);
    store_close(writer);
    close(file.descriptor);
    cr_assert_eq(budget.used, 0);
}

/* Of all commits since the last. Returns its size. */
static uint64_t write_record(void) {
    const Catalog *catalog = store_snapshot(writer);
    StreamOut out = stream_out_make(&budget, &err);
    uint64_t start = out.offset = log_size;
    out.file = &file;
    out.record = record_count++;
    cr_assert(changes_write(&out, logged, catalog), "%s", err.message);
    catalog_release(logged);
    logged = catalog;
    return (log_size = out.offset) - start;
}

typedef struct {
    Store *store;
    uint64_t offset, record;
} Follower;

static Follower new_follower(void) { return (Follower){store_open(NULL, &budget, NULL, &err), sizeof(FileHeader)}; }

static void catch_up(Follower *follower) {
    StreamIn in;
    cr_assert(stream_in_open(&in, &file, &(FileHeader){0}, &budget, &err));
    Replay replay = replay_begin(follower->store, store_snapshot(follower->store));
    for (in.next = follower->offset, in.record = follower->record; in.next < log_size; in.record++)
        cr_assert(replay_record(&replay, &in, READ_VERIFYING, NULL, &err), "%s", err.message);
    const Catalog *catalog = replay_end(&replay, &in, &err);
    cr_assert_not_null(catalog, "%s", err.message);
    store_publish(follower->store, catalog);
    catalog_release(catalog);
    *follower = (Follower){follower->store, in.next, in.record};
    stream_in_close(&in);
    cr_assert_eq(store_digest(follower->store), store_digest(writer));
}

/* A row at each of `ticks` times for each of the series. */
static size_t make_rows(uint32_t first, uint32_t series, int64_t time, uint32_t ticks, bool keyed) {
    size_t count = MIN((size_t)series * ticks, MOST_ROWS);
    for (uint32_t i = 0; i < count; i++)
        samples[i] = (Sample){keyed ? first + i % series : 0, time + 2 * (int64_t)(i / series)};
    return count;
}

typedef struct {
    Dice *dice;
    int64_t from, to;
    uint64_t odds;
    uint32_t revision;
    size_t count;
    int64_t ids[MOST_ROWS];
} Choice;

static void choose_row(void *context, const Value *values) {
    Choice *choice = context;
    int64_t time = values[0].as.i;
    if (choice->count == MOST_ROWS ||
        ((time < choice->from || time >= choice->to) && dice_below(choice->dice, choice->odds) > 0))
        return;
    uint64_t host = values[1].null ? 4 : values[1].as.text.size, cpu = values[2].null ? 1 : values[2].as.u;
    samples[choice->count] = (Sample){(uint32_t)(host + 5 * cpu), time, choice->revision};
    choice->ids[choice->count++] = values[3].as.i;
}

/* Those in a range of time, and one in `odds` of the others. They are deleted unless `revision` is given. */
static size_t change_rows(Dice *dice, int64_t from, int64_t to, uint64_t odds, uint32_t revision) {
    static const ScanColumn columns[] = {{SAMPLE_TIME}, {SAMPLE_HOST}, {SAMPLE_CPU}, {0, VIRTUAL_ROW}};
    static Choice choice;
    choice = (Choice){dice, from, to, odds, revision};
    Transaction *transaction = transaction_begin(writer, NULL, &err);
    const Table *table = catalog_find_table(transaction_catalog(transaction), "t");
    cr_assert(
        table_visit(table, columns, 4, ALL_TIME, choose_row, &choice, &err) &&
            samples_write(transaction, "t", revision > 0 ? samples : NULL, choice.ids, choice.count, 1, NULL, &err) &&
            transaction_commit(transaction, &err),
        "%s", err.message);
    return choice.count;
}

static void leave_stray_series(Store *store, int64_t time) {
    Transaction *transaction = transaction_begin(store, NULL, &err);
    cr_assert(samples_write(transaction, "t", &(Sample){100000 + (uint32_t)time, time}, NULL, 1, 1, NULL, &err));
    transaction_rollback(transaction);
}

static void change_at_random(Dice *dice, uint32_t series, bool keyed, int64_t *clock, uint32_t step) {
    uint64_t action = dice_below(dice, 16), odds = dice_below(dice, 2) ? UINT64_MAX : 2000;
    int64_t somewhere = (int64_t)dice_below(dice, (uint64_t)*clock + 1);
    if (action < 11) {
        uint32_t ticks = 1 + (uint32_t)dice_below(dice, action == 0 ? 12000 / series : action < 4 ? 40 : 3);
        uint32_t first = action == 1 ? step * series : 0, some = action == 2 ? (series + 2) / 3 : series;
        cr_assert(samples_commit(writer, "t", samples, make_rows(first, some, *clock, ticks, keyed), &err));
        *clock += 2 * (int64_t)ticks;
    } else if (action == 11) { /* Late. It may meet a row that came late before, and was updated. */
        cr_assert(samples_commit(writer, "t", samples, make_rows(0, 1, somewhere | 1, 2, keyed), &err) ||
                  strcmp(err.sqlstate, SQLSTATE_UNIQUE_VIOLATION) == 0);
    } else if (action < 14) {
        change_rows(dice, 0, somewhere / (action == 12 ? 1 : 8), UINT64_MAX, 0);
    } else {
        change_rows(dice, somewhere, somewhere + (int64_t)dice_below(dice, 60), odds, action == 14 ? step + 1 : 0);
    }
}

Test(log, followers_get_the_writers_rows_however_often_they_catch_up) {
    static const uint32_t series_counts[] = {1, 5, 70, 3, 150};
    for (uint64_t seed = 0; seed < test_rounds(12); seed++) {
        Dice dice = {seed << 32};
        bool keyed = seed % 4 != 2, timed = seed % 3 != 2;
        int64_t clock = 0;
        start_log(sample_schema("t", keyed, timed));
        Follower eager = new_follower(), late = new_follower();
        for (uint32_t step = 0; step < 90; step++) {
            change_at_random(&dice, keyed ? series_counts[seed % 5] : 1, keyed, &clock, step);
            if (dice_below(&dice, 4) == 0) /* The next commit shares its record. */
                continue;
            write_record();
            if (dice_below(&dice, 4) == 0) {
                catch_up(&eager);
                leave_stray_series(dice_below(&dice, 4) > 0 ? eager.store : writer, clock);
            }
        }
        write_record();
        catch_up(&late);
        store_close(eager.store);
        store_close(late.store);
        end_log();
    }
}

/* Fields that are nearly always NULL, one string, or the same as the field before, as a remote write's are. */
enum { DULL_TIME, DULL_KEY, DULL_NULL, DULL_TEXT, DULL_SAME_TEXT, DULL_NUMBER, DULL_SAME_NUMBER, DULL_COLUMNS };
static const ColumnSchema dull_columns[] = {{"ts", TYPE_TIMESTAMP}, {"key", TYPE_BIGINT}, {"a", TYPE_BIGINT},
                                            {"b", TYPE_TEXT},       {"c", TYPE_TEXT},     {"d", TYPE_DOUBLE},
                                            {"e", TYPE_DOUBLE}};

static Value dull_value(Dice *dice, size_t column, Sample sample, uint64_t odds) {
    static const char letters[400] = "untyped";
    uint64_t surprise = dice_below(dice, odds);
    if (column <= DULL_KEY)
        return (Value){.as.i = column == DULL_KEY ? sample.series : sample.time};
    if (surprise == 0 || column == DULL_NULL)
        return surprise == 1 ? (Value){.as.i = 5} : (Value){.null = true};
    if (dull_columns[column].type == TYPE_TEXT)
        return (Value){.as.text = {letters, surprise == 1 ? 0 : sample.series / 64 == 1 ? sizeof letters : 7}};
    return (Value){.as.f = surprise == 1 ? -0.0 : (double)(sample.series * (7919 + sample.series % 5 * sample.time))};
}

static void commit_dull_rows(Store *store, Dice dice, uint32_t rows, uint64_t odds, bool only_merges) {
    static Datum values[DULL_COLUMNS][BATCH_ROWS];
    uint64_t nulls[DULL_COLUMNS][MASK_WORDS] = {0};
    Vector columns[DULL_COLUMNS];
    for (size_t i = 0; i < DULL_COLUMNS; i++) {
        for (size_t row = 0; row < rows; row++)
            values_store(dull_columns[i].type, values[i], nulls[i], row, dull_value(&dice, i, samples[row], odds));
        columns[i] = vector_flat(dull_columns[i].type, values[i], nulls[i], rows);
    }
    Transaction *transaction = transaction_begin(store, NULL, &err);
    Writer *inserter = writer_create(transaction, "t", WRITE_INSERT, NULL, &err);
    if (only_merges)
        writer_always_merge(inserter);
    cr_assert(writer_stage(inserter, 0, 0, &(Batch){rows, DULL_COLUMNS, columns}, &err) &&
                  writer_finish(inserter, NULL, &err),
              "%s", err.message);
    writer_destroy(inserter);
    cr_assert(transaction_commit(transaction, &err));
}

Test(log, uniform_and_repeated_fields_are_appended_as_they_are_merged) {
    static const uint64_t odds[] = {UINT64_MAX, 20000, 2000, 100};
    for (uint64_t seed = 0; seed < test_rounds(8); seed++) {
        Dice dice = {seed << 32};
        Schema schema = {
            "t", dull_columns, DULL_COLUMNS, &(uint32_t){DULL_KEY}, 1, seed % 8 < 6 ? DULL_TIME : NO_COLUMN};
        start_log(schema);
        Store *merged = store_open(NULL, &budget, NULL, &err);
        cr_assert(sample_table_create(merged, schema, &err));
        for (int64_t step = 0; step < 120; step++) {
            uint32_t first = dice_below(&dice, 4) == 0 ? (uint32_t)dice_below(&dice, 150) : 0;
            uint32_t rows = (uint32_t)make_rows(first, 150 - first, 4 * step, 1 + (dice_below(&dice, 5) == 0), true);
            Dice same = {dice_below(&dice, UINT64_MAX)};
            commit_dull_rows(writer, same, rows, odds[seed % 4], false);
            commit_dull_rows(merged, same, rows, odds[seed % 4], true);
            if (dice_below(&dice, 4) > 0)
                write_record();
        }
        write_record();
        cr_assert_eq(store_digest(writer), store_digest(merged));
        Follower follower = new_follower();
        catch_up(&follower);
        store_close(follower.store);
        store_close(merged);
        end_log();
    }
}

Test(log, renumbering_does_not_write_the_chunks_again) {
    start_log(sample_schema("t", true, true));
    cr_assert(samples_commit(writer, "t", samples, make_rows(0, 300, 0, 1, true), &err) &&
              samples_commit(writer, "t", samples, make_rows(290, 10, 10, 4000, true), &err));
    uint64_t loaded = write_record();
    change_rows(&(Dice){0}, 0, 1, UINT64_MAX, 0);
    cr_assert_lt(write_record(), loaded / 3);
    cr_assert_eq(table_series_count(catalog_find_table(logged, "t")), 10);
    Follower follower = new_follower();
    catch_up(&follower);
    store_close(follower.store);
    end_log();
}

Test(log, a_fleets_series_are_regrouped_by_a_load_but_not_by_one_hosts_commit) {
    enum { SERIES = 17000 };
    for (uint32_t at_once = 1000; at_once <= SERIES; at_once += SERIES - 1000) {
        start_log(sample_schema("t", true, true));
        for (uint32_t first = 0; first < SERIES; first += at_once)
            cr_assert(samples_commit(writer, "t", samples, make_rows(first, at_once, 0, 1, true), &err));
        write_record();
        const Keys *keys = catalog_find_table(logged, "t")->keys;
        cr_assert_eq(*keys_code(keys, 0, 0) == *keys_code(keys, 0, 1), at_once == SERIES);
        end_log();
    }
}

Test(log, an_update_or_delete_of_a_few_rows_costs_those_rows) {
    for (int timed = 0; timed < 2; timed++) {
        start_log(sample_schema("t", false, timed));
        cr_assert(samples_commit(writer, "t", samples, make_rows(0, 1, 0, 20000, false), &err));
        write_record();
        cr_assert_eq(change_rows(&(Dice){0}, 5000, 5001, UINT64_MAX, 1), 1);
        cr_assert_lt(write_record(), 400);
        cr_assert_eq(change_rows(&(Dice){0}, 3000, 30000, UINT64_MAX, 0), 13500);
        cr_assert_lt(write_record(), 150);
        end_log();
    }
}

Test(log, the_verifier_notices_a_broken_promise) {
    start_log(sample_schema("t", true, true));
    cr_assert(samples_commit(writer, "t", samples, make_rows(0, 3, 0, 1100, true), &err));
    write_record();
    const Table *table = catalog_find_table(logged, "t");
    TablePage *page = (TablePage *)table_page(table, 0);
    Block *block = (Block *)chunk_field(page_chunks(page, 0).items[0], 0);
    uint8_t *const places[] = {(uint8_t *)&page->totals.max_time, (uint8_t *)&page->lists[1].list->rows,
                               &page->head_rows[9], (uint8_t *)block + offsetof(Block, figures[FIGURE_MAX]),
                               (uint8_t *)&table->totals.series};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        cr_assert_null(table_verify(table, NULL));
        *places[i] ^= 1;
        cr_assert_not_null(table_verify(table, NULL), "place %zu", i);
        *places[i] ^= 1;
    }
    end_log();
}
