/* Directories: who may open them, and what damage to their files leads to. */
#include "storage/disk/directory.h"
#include "tests/unit/disk_support.h"
#include <criterion/criterion.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SNAPSHOT "db/" SNAPSHOT_NAME
#define LOG "db/counterdb.log.16"

enum { STEPS = 22 }; /* The last checkpoint comes before step 15. */

static Budget budget;
static Error err;
static uint64_t digests[STEPS + 1];
static off_t log_sizes[STEPS + 1];

static void tear_down(void) { scratch_remove(""); }

TestSuite(disk, .fini = tear_down);

static Store *open_store(const char *name) { return store_open(scratch_path(name).text, &budget, NULL, &err); }

static off_t size_of(const char *name) {
    struct stat status;
    return stat(scratch_path(name).text, &status) == 0 ? status.st_size : -1;
}

static void transfer(const char *name, void *data, size_t size, off_t offset, bool writing) {
    int file = open(scratch_path(name).text, O_RDWR | O_CREAT, 0600);
    cr_assert_eq(writing ? pwrite(file, data, size, offset) : pread(file, data, size, offset), (ssize_t)size);
    close(file);
}

static void flip(const char *name, off_t offset, unsigned bit) {
    uint8_t byte = 0;
    transfer(name, &byte, 1, offset, false);
    byte ^= 1 << bit;
    transfer(name, &byte, 1, offset, true);
}

static void build_database(bool close_cleanly) {
    FileHeader header;
    script_digests(digests, STEPS);
    Store *store = open_store("db");
    for (uint32_t step = 0; step < STEPS; log_sizes[++step] = size_of(LOG))
        cr_assert(script_step(store, step, &err), "%s", err.message);
    transfer(LOG, &header, sizeof header, 0, false);
    store_close(store);
    if (!close_cleanly)
        transfer(LOG, &header, sizeof header, 0, true);
}

static void expect_steps(const char *name, uint32_t steps) {
    Store *store = open_store(name);
    cr_assert_not_null(store, "%s", err.message);
    cr_assert_eq(store_digest(store), digests[steps]);
    store_close(store);
}

static void expect_refusal(const char *part, const char *other_part) {
    cr_assert_null(open_store("db"));
    cr_assert(strstr(err.message, part) != NULL && strstr(err.message, other_part) != NULL, "%s", err.message);
}

static CheckReport check(const char *salvage_to) {
    CheckReport report;
    cr_assert(store_check(scratch_path("db").text, salvage_to != NULL ? scratch_path(salvage_to).text : NULL, &budget,
                          &report, &err),
              "%s", err.message);
    return report;
}

Test(disk, every_flipped_bit_and_truncation_is_reported_with_its_place) {
    static char original[1 << 20];
    Dice dice = {1};
    build_database(true);
    cr_assert_not(error_is_set((Error[]){check(NULL).damage}));
    for (size_t round = 0; round < test_rounds(1000); round++) {
        const char *name = round % 2 ? LOG : SNAPSHOT;
        off_t size = size_of(name), near = (off_t)dice_below(&dice, 150),
              anywhere = (off_t)dice_below(&dice, (uint64_t)size);
        off_t offset = round / 2 % 4 == 0 ? near : round / 2 % 4 == 1 ? size - 1 - near : anywhere;
        transfer(name, original, (size_t)size, 0, false);
        if (dice_below(&dice, 4) > 0)
            flip(name, offset, (unsigned)dice_below(&dice, 8));
        else
            cr_assert_eq(truncate(scratch_path(name).text, round % 5 == 1 ? log_sizes[STEPS - 1] % size : offset), 0);
        expect_refusal(name, "offset");
        cr_assert_not_null(strstr(check(NULL).damage.message, name));
        transfer(name, original, (size_t)size, 0, true);
    }
    expect_steps("db", STEPS);
    cr_assert_eq(budget.used, 0);
}

Test(disk, after_a_crash_only_the_last_record_may_be_torn) {
    build_database(false);
    flip(LOG, log_sizes[STEPS - 1] - 1, 0);
    expect_refusal(LOG, "offset");
    flip(LOG, log_sizes[STEPS - 1] - 1, 0);
    flip(LOG, log_sizes[STEPS - 1] + 5, 0);
    cr_assert_not(error_is_set((Error[]){check(NULL).damage}));
    expect_steps("db", STEPS - 1);
    cr_assert_eq(size_of(LOG), log_sizes[STEPS - 1]);
}

Test(disk, after_a_crash_the_loss_of_more_than_the_last_record_is_damage) {
    build_database(false);
    cr_assert_eq(truncate(scratch_path(LOG).text, log_sizes[STEPS - 2]), 0);
    expect_refusal(LOG, "its end is missing");
}

Test(disk, a_missing_file_is_not_an_empty_database) {
    build_database(true);
    const char *const names[] = {SNAPSHOT, LOG};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        cr_assert_eq(rename(scratch_path(names[i]).text, scratch_path("aside").text), 0);
        expect_refusal(names[i], "could not open");
        cr_assert_not_null(strstr(check(NULL).damage.message, names[i]));
        cr_assert_eq(rename(scratch_path("aside").text, scratch_path(names[i]).text), 0);
    }
}

Test(disk, a_salvage_keeps_the_commits_before_a_damaged_one) {
    build_database(true);
    flip(LOG, log_sizes[19] + 60, 3);
    cr_assert_not_null(strstr(check("saved").lost, "every commit"));
    expect_steps("saved", 19);
}

static uint64_t table_rows_in(const char *database, const char *name) {
    Store *store = open_store(database);
    const Catalog *catalog = store_snapshot(store);
    uint64_t rows = catalog_find_table(catalog, name) != NULL ? table_rows(catalog_find_table(catalog, name)) : 0;
    catalog_release(catalog);
    store_close(store);
    return rows;
}

Test(disk, a_salvage_keeps_the_tables_beside_a_damaged_one_with_their_later_commits) {
    build_database(true);
    uint64_t rows = table_rows_in("db", "plain"), main_rows = table_rows_in("db", "main");
    const off_t offsets[] = {sizeof(FileHeader) + 200, 3000}; /* In the definition of "main", and in its rows. */
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        flip(SNAPSHOT, offsets[i], 0);
        cr_assert_not_null(strstr(check("saved").lost, "snapshot"));
        cr_assert(table_rows_in("saved", "plain") == rows && table_rows_in("saved", "main") < main_rows);
        flip(SNAPSHOT, offsets[i], 0);
        scratch_remove("saved");
    }
}

static void expect_true_values(void *context, const Value *values) {
    Sample sample = {
        (uint32_t)((values[1].null ? 4 : values[1].as.text.size) + 5 * (values[2].null ? 1 : values[2].as.u)),
        values[0].as.i};
    cr_assert_eq(values[3].as.i, sample_value(sample, SAMPLE_TOTAL).as.i);
    ++*(size_t *)context;
}

Test(disk, a_salvage_never_adds_steps_to_rows_that_it_has_lost) {
    enum { SERIES = 3 * PAGE_SERIES, TICKS = 600, LOGGED_TICKS = 3 };
    static const ScanColumn columns[] = {{SAMPLE_TIME}, {SAMPLE_HOST}, {SAMPLE_CPU}, {SAMPLE_TOTAL}};
    static Sample samples[SERIES * (TICKS + LOGGED_TICKS)];
    for (uint32_t i = 0; i < COUNT_OF(samples); i++)
        samples[i] = (Sample){i % SERIES, i / SERIES};
    Store *store = open_store("db");
    cr_assert(sample_table_create(store, sample_schema("t", true, true), &err) &&
              samples_commit(store, "t", samples, (size_t)SERIES * TICKS, &err) && store_checkpoint(store, NULL, &err));
    for (size_t tick = TICKS; tick < TICKS + LOGGED_TICKS; tick++)
        cr_assert(samples_commit(store, "t", samples + tick * SERIES, SERIES, &err));
    store_close(store);
    flip(SNAPSHOT, size_of(SNAPSHOT) / 2, 0);
    check("saved");
    const Catalog *catalog = store_snapshot(store = open_store("saved"));
    size_t rows = 0;
    cr_assert(table_visit(catalog_find_table(catalog, "t"), columns, 4, ALL_TIME, expect_true_values, &rows, &err));
    cr_assert_eq(rows, COUNT_OF(samples) / 3 * 2);
    catalog_release(catalog);
    store_close(store);
}

Test(disk, a_salvage_loses_nothing_to_a_damaged_header) {
    build_database(true);
    const char *const names[] = {SNAPSHOT, LOG};
    const off_t offsets[] = {offsetof(FileHeader, database), offsetof(FileHeader, record)};
    for (size_t i = 0; i < COUNT_OF(names) * COUNT_OF(offsets); i++) {
        flip(names[i / 2], offsets[i % 2], 2);
        cr_assert_not_null(strstr(check("saved").lost, "keeps every row"));
        expect_steps("saved", STEPS);
        flip(names[i / 2], offsets[i % 2], 2);
        scratch_remove("saved");
    }
}

Test(disk, a_salvage_owns_up_to_what_was_lost_with_the_header) {
    static char zeros[sizeof(FileHeader) + 300];
    build_database(true);
    uint64_t rows = table_rows_in("db", "plain");
    transfer(SNAPSHOT, zeros, sizeof zeros, 0, true);
    cr_assert_not_null(strstr(check("saved").lost, "damaged part of the snapshot"));
    cr_assert_eq(table_rows_in("saved", "plain"), rows);
}

Test(disk, a_salvage_without_a_snapshot_keeps_the_tables_that_the_log_made) {
    build_database(true);
    Store *store = open_store("db");
    cr_assert(sample_table_create(store, sample_schema("late", true, true), &err) &&
              samples_commit(store, "late", &(Sample){1, 1}, 1, &err));
    store_close(store);
    cr_assert_eq(unlink(scratch_path(SNAPSHOT).text), 0);
    cr_assert_not_null(strstr(check("saved").lost, "snapshot"));
    cr_assert_eq(table_rows_in("saved", "late"), 1);
}

Test(disk, no_commit_is_acknowledged_into_a_log_that_was_removed) {
    build_database(true);
    Store *store = open_store("db");
    cr_assert_eq(unlink(scratch_path(LOG).text), 0);
    cr_assert_not(script_step(store, STEPS, &err));
    cr_assert_not_null(strstr(err.message, "was removed"));
    cr_assert(store_backup(store, scratch_path("copy").text, NULL, &err));
    store_close(store);
    expect_steps("copy", STEPS);
}

Test(disk, files_that_root_writes_still_belong_to_the_owner) {
    enum { OWNER = 12345 };
    build_database(true);
    if (chown(scratch_path(SNAPSHOT).text, OWNER, OWNER) != 0)
        cr_skip_test("needs root");
    Store *store = open_store("db");
    cr_assert(store_checkpoint(store, NULL, &err));
    store_close(store);
    glob_t found;
    cr_assert_eq(glob(scratch_path("db/*").text, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        cr_assert(stat(found.gl_pathv[i], &status) == 0 && status.st_uid == OWNER, "%s", found.gl_pathv[i]);
    }
    globfree(&found);
}

Test(disk, a_newer_format_is_refused_by_name) {
    build_database(true);
    transfer(SNAPSHOT, &(uint32_t){7}, 4, offsetof(FileHeader, version), true);
    expect_refusal("format version 7", "up to version 2");
}

Test(disk, an_exclusive_store_refuses_others_by_name) {
    char holder[32];
    snprintf(holder, sizeof holder, "process %d ", getpid());
    Store *store = open_store("db");
    cr_assert_null(store_open_exclusive(scratch_path("db").text, &budget, NULL, &err));
    cr_assert_not_null(strstr(err.message, "is in use by another process"));
    store_close(store);
    store = store_open_exclusive(scratch_path("db").text, &budget, NULL, &err);
    expect_refusal("is in use by", holder);
    expect_refusal("is in use by", holder);
    cr_assert_eq(unlink(scratch_path("db/counterdb.lock").text), 0);
    expect_refusal("is in use by", "another process");
    store_close(store);
    expect_steps("db", 0);
}

Test(disk, other_peoples_files_are_left_alone) {
    mkdir(scratch_path("db").text, 0700);
    transfer("db/notes.txt", "mine", 4, 0, true);
    expect_refusal("notes.txt", "not a counterdb database");
    cr_assert_eq(size_of("db/counterdb.lock"), -1);
    Store *store = open_store("other");
    cr_assert_not(store_backup(store, scratch_path("db").text, NULL, &err));
    cr_assert(store_backup(store, scratch_path("copy").text, NULL, &err));
    cr_assert_not(store_backup(store, scratch_path("copy").text, NULL, &err));
    store_close(store);
    expect_steps("copy", 0);
}

/* Returns their total size. */
static off_t expect_private_files(const char *pattern) {
    glob_t found;
    off_t total = 0;
    cr_assert_eq(glob(scratch_path(pattern).text, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        cr_assert(stat(found.gl_pathv[i], &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0);
        total += status.st_size;
    }
    globfree(&found);
    return total;
}

Test(disk, files_are_private_and_the_log_stays_bounded) {
    static char text[1 << 20];
    Dice dice = {1};
    umask(0);
    for (size_t i = 0; i + 1 < sizeof text; i++)
        text[i] = (char)('0' + dice_below(&dice, 64));
    Store *store = open_store("db");
    for (size_t i = 0; i < 30; i++) {
        Transaction *transaction = transaction_begin(store, NULL, &err);
        cr_assert(transaction_set_object(transaction, (CatalogObject){OBJECT_METADATA, "large", text}, &err) &&
                  transaction_commit(transaction, &err));
        cr_assert_lt(expect_private_files("db/*"), 20 << 20);
    }
    expect_private_files("db");
    store_close(store);
}

Test(disk, an_export_has_every_table_but_only_the_rows_that_were_asked_for) {
    build_database(true);
    Store *store = open_store("db");
    const Catalog *catalog = store_snapshot(store);
    const Table *wanted = catalog_find_table(catalog, "main");
    int file = memfd_create("export", 0);
    cr_assert(catalog_export(catalog, &wanted, 1, file, &budget, NULL, &err));
    Store *copy = store_import(file, &budget, NULL, &err);
    const Catalog *copied = store_snapshot(copy);
    cr_assert_eq(table_rows(catalog_find_table(copied, "main")), table_rows(wanted));
    cr_assert_eq(table_rows(catalog_find_table(copied, "plain")), 0);
    catalog_release(copied);
    catalog_release(catalog);
    store_close(copy);
    store_close(store);
}
