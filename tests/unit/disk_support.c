#include "tests/unit/disk_support.h"
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

ScratchPath scratch_path(const char *name) {
    static char root[] = "/tmp/counterdb-test-XXXXXX";
    static bool made;
    if (!made && mkdtemp(root) == NULL)
        abort();
    made = true;
    ScratchPath path;
    snprintf(path.text, sizeof path.text, "%s/%s", root, name);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    return remove(path);
}

void scratch_remove(const char *name) { nftw(scratch_path(name).text, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

enum { MOST_ROWS = 2400 };

static bool insert_rows(Transaction *transaction, const char *table, uint32_t step, uint32_t series, uint32_t rows,
                        Error *err) {
    Sample samples[MOST_ROWS];
    int64_t start = (int64_t)step * 1500 - (step % 5 == 4 ? 2500 : 0); /* Some are late, or repeats. */
    for (uint32_t i = 0; i < rows; i++)
        samples[i] = (Sample){i % series, start + i / series};
    return samples_write(transaction, table, samples, NULL, rows, 1, NULL, err);
}

typedef struct {
    int64_t ids[MOST_ROWS], before;
    size_t count;
} Doomed;

static void choose_row(void *context, const Value *values) {
    Doomed *doomed = context;
    if (doomed->count < MOST_ROWS && (values[0].as.i < doomed->before || values[0].as.i % 97 == 0))
        doomed->ids[doomed->count++] = values[1].as.i;
}

static bool delete_rows(Transaction *transaction, const char *name, int64_t before, Error *err) {
    static const ScanColumn columns[] = {{SAMPLE_TIME}, {0, VIRTUAL_ROW}};
    Doomed doomed = {.before = before};
    const Table *table = catalog_find_table(transaction_catalog(transaction), name);
    return table_visit(table, columns, 2, ALL_TIME, choose_row, &doomed, err) &&
           samples_write(transaction, name, NULL, doomed.ids, doomed.count, 1, NULL, err);
}

typedef struct {
    Sample samples[MOST_ROWS];
    int64_t ids[MOST_ROWS];
    size_t count, seen;
} Revised;

static void revise_row(void *context, const Value *values) {
    Revised *revised = context;
    if (revised->seen++ % 211 == 3) {
        revised->samples[revised->count] = (Sample){1, values[0].as.i, 1};
        revised->ids[revised->count++] = values[1].as.i;
    }
}

static bool update_rows(Transaction *transaction, const char *name, Error *err) {
    static const ScanColumn columns[] = {{SAMPLE_TIME}, {0, VIRTUAL_ROW}};
    Revised revised = {0};
    const Table *table = catalog_find_table(transaction_catalog(transaction), name);
    return table_visit(table, columns, 2, ALL_TIME, revise_row, &revised, err) &&
           samples_write(transaction, name, revised.samples, revised.ids, revised.count, 1, NULL, err);
}

static bool create_table(Transaction *transaction, const char *name, bool series, int64_t retention, Error *err) {
    static const uint32_t columns[] = {SAMPLE_TIME, SAMPLE_LOAD};
    static const UniqueSchema unique = {"one", columns, 2};
    Schema schema = sample_schema(name, series, series);
    schema.retention = retention;
    schema.time_unit = series && retention == 0 ? TICK_MILLISECOND : TICK_UNSET;
    schema.uniques = &unique;
    schema.unique_count = 1;
    return transaction_create_table(transaction, &schema, err);
}

static bool change(Transaction *transaction, uint32_t step, Error *err) {
    static const ColumnSchema extra = {"extra", TYPE_TEXT, .max_length = 9, .default_sql = "'none'"};
    switch (step) {
    case 0:
        return create_table(transaction, "main", true, 30000, err) &&
               create_table(transaction, "plain", false, 0, err) && create_table(transaction, "spare", true, 0, err) &&
               insert_rows(transaction, "spare", step, 130, 400, err);
    case 3: return transaction_set_object(transaction, (CatalogObject){OBJECT_VIEW, "v", "SELECT 1"}, err);
    case 4:
        return insert_rows(transaction, "spare", step + 1, 2, MOST_ROWS, err) && update_rows(transaction, "plain", err);
    case 6: /* It empties most series, so the rest are renumbered. */
        return delete_rows(transaction, "spare", 5, err) && insert_rows(transaction, "spare", step, 2, 300, err);
    case 9: return transaction_add_column(transaction, "spare", &extra, (Value){.as.text = {"none", 4}}, err);
    case 11: return transaction_drop_column(transaction, "spare", SAMPLE_NOTE, err);
    case 13:
        return transaction_rename_table(transaction, "spare", "other", err) &&
               transaction_rename_column(transaction, "other", SAMPLE_CPU, "core", err) &&
               create_table(transaction, "spare", false, 0, err);
    case 17:
        return transaction_truncate(transaction, "other", err) && transaction_drop_table(transaction, "spare", err);
    case 19: return transaction_set_object(transaction, (CatalogObject){OBJECT_VIEW, "v"}, err);
    default: break;
    }
    switch (step % 7) {
    case 1: return insert_rows(transaction, "main", step, 2, MOST_ROWS, err);
    case 2:
        return insert_rows(transaction, "plain", step, 9, 700, err) &&
               insert_rows(transaction, "main", step, 70, 140, err);
    case 5:
        return delete_rows(transaction, "plain", (int64_t)step * 1500 - 20000, err) &&
               delete_rows(transaction, "main", 0, err);
    default: return insert_rows(transaction, "main", step, 3, 1 + step * 37 % 100, err);
    }
}

bool script_step(Store *store, uint32_t step, Error *err) {
    char done[16];
    snprintf(done, sizeof done, "%u", step + 1);
    Transaction *transaction =
        step % 8 != 7 || store_checkpoint(store, NULL, err) ? transaction_begin(store, NULL, err) : NULL;
    if (transaction != NULL && change(transaction, step, err) &&
        transaction_set_object(transaction, (CatalogObject){OBJECT_METADATA, "steps", done}, err))
        return transaction_commit(transaction, err);
    transaction_rollback(transaction);
    return false;
}

uint32_t script_progress(Store *store) {
    const Catalog *catalog = store_snapshot(store);
    const CatalogObject *steps = catalog_find_object(catalog, OBJECT_METADATA, "steps");
    uint32_t progress = steps != NULL ? (uint32_t)strtoul(steps->text, NULL, 10) : 0;
    catalog_release(catalog);
    return progress;
}

void script_digests(uint64_t *digests, uint32_t steps) {
    Budget budget = {0};
    Error err;
    Store *store = store_open(NULL, &budget, NULL, &err);
    for (uint32_t step = 0; step <= steps; step++) {
        digests[step] = store_digest(store);
        if (!script_step(store, step, &err))
            abort();
    }
    store_close(store);
}
