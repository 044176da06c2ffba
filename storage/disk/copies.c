/* Whole copies of a store: backups, exports, and what a check can salvage. */
#include "storage/disk/disk.h"
#include "storage/disk/recovery.h"
#include <fcntl.h>
#include <stdio.h>

static bool copy_to(const Catalog *catalog, const char *path, const Cancel *cancel, Error *err) {
    HeldDirectory held;
    bool ok = directory_hold(&held, AT_FDCWD, path, HOLD_EXCLUSIVE, err);
    if (ok && (held.listing.has_snapshot || held.listing.last_log > 0)) {
        ok = error_set(err, SQLSTATE_DUPLICATE_OBJECT, "directory \"%s\" already holds a database", path);
        error_hint(err, "Name a directory that is new or empty.");
    } else if (ok && !database_create(&held.directory, catalog, 1, cancel, err)) {
        /* It starts at record 1, not 0, so that an unfinished copy cannot be taken for a new and empty database. */
        file_calls.remove(held.directory.descriptor, SNAPSHOT_NAME);
        directory_tidy(&held, 0, 0);
        ok = false;
    }
    directory_release(&held);
    return ok;
}

bool store_backup(Store *store, const char *directory, const Cancel *cancel, Error *err) {
    const Catalog *catalog = store_latest(store, cancel, err);
    bool ok = catalog != NULL && copy_to(catalog, directory, cancel, err);
    catalog_release(catalog);
    return ok;
}

static bool export_table(Catalog *subset, const Table *table, bool with_rows, Error *err) {
    if (with_rows)
        return catalog_put_table(subset, table, err);
    Table *empty = table_create(table->id, table_schema(table), table->shared, subset->budget, err);
    bool ok = empty != NULL && catalog_put_table(subset, empty, err);
    table_release(empty);
    return ok;
}

bool catalog_export(const Catalog *catalog, const Table *const *tables, size_t table_count, int descriptor,
                    Budget *budget, const Cancel *cancel, Error *err) {
    Catalog *subset = catalog_draft(NULL, budget, 0, err);
    bool ok = subset != NULL;
    for (size_t i = 0; ok && i < catalog_table_count(catalog); i++) {
        bool wanted = tables == NULL;
        for (size_t j = 0; tables != NULL && j < table_count; j++)
            wanted |= tables[j]->id == catalog_table_at(catalog, i)->id;
        ok = export_table(subset, catalog_table_at(catalog, i), wanted, err);
    }
    for (size_t i = 0; ok && i < catalog_object_count(catalog); i++)
        if (catalog_object_at(catalog, i)->kind == OBJECT_VIEW)
            ok = catalog_set_object(subset, *catalog_object_at(catalog, i), err);
    StreamOut out = stream_out_make(budget, err);
    out.file = &(DiskFile){descriptor, "memory", "export"};
    out.compress = false;
    out.cancel = cancel;
    ok = ok && snapshot_write(&out, subset);
    catalog_release(subset);
    return ok;
}

Store *store_import(int descriptor, Budget *budget, Pool *pool, Error *err) {
    Recovery recovery = {store_create(budget, pool, err)};
    if (recovery.store == NULL ||
        recovery_load_snapshot(&recovery, &(DiskFile){descriptor, "memory", "export"}, READ_TRUSTING, err))
        return recovery.store;
    store_close(recovery.store);
    return NULL;
}

static void describe_loss(const Recovery *recovery, CheckReport *report) {
    const char *rows = recovery->lost_rows ? "the tables or series in the damaged part of the snapshot" : "";
    const char *commits = recovery->lost_commits ? "every commit from the first fault in the log on" : "";
    if (recovery->lost_rows || recovery->lost_commits)
        snprintf(report->lost, sizeof report->lost, "A salvage leaves out %s%s%s.", rows,
                 recovery->lost_rows && recovery->lost_commits ? ", and " : "", commits);
    else if (error_is_set(&report->damage))
        snprintf(report->lost, sizeof report->lost, "A salvage keeps every row that the files hold.");
}

bool store_check(const char *directory, const char *salvage_to, Budget *budget, CheckReport *report, Error *err) {
    HeldDirectory held;
    *report = (CheckReport){0};
    Recovery recovery = {.held = &held, .damage = &report->damage, .log.file = NO_FILE};
    bool ok = directory_hold(&held, AT_FDCWD, directory, HOLD_TO_CHECK, err) &&
              (recovery.store = store_create(budget, NULL, err)) != NULL &&
              recovery_catch_up(&recovery, REACH_END, err);
    if (ok) {
        const Catalog *catalog = recovery.store->visible;
        report->tables = catalog_table_count(catalog);
        report->rows = catalog_rows(catalog);
        report->damage.hint[0] = '\0';
        describe_loss(&recovery, report);
        ok = salvage_to == NULL || copy_to(catalog, salvage_to, NULL, err);
    }
    disk_file_close(&recovery.log.file);
    store_close(recovery.store);
    directory_release(&held);
    return ok;
}
