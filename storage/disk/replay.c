#include "storage/disk/change_reader.h"

/* The old version is released first, so that each page that is replaced is freed at once. */
static bool merge_backlog(Replay *replay, Backlog *backlog, Error *err) {
    const Table *table = catalog_table_by_id(replay->catalog, backlog->table);
    if (table == NULL || !backlog_has_earlier_records(backlog))
        return true;
    Table *draft = table_draft(table, err);
    Catalog *catalog = draft != NULL ? store_draft(replay->store, replay->catalog, err) : NULL;
    bool ok = catalog != NULL && catalog_put_table(catalog, draft, err);
    catalog_release(replay->catalog);
    replay->catalog = catalog;
    ok = ok && backlog_apply(backlog, draft, replay->store->pool, err);
    table_release(draft);
    return ok;
}

static bool merge_backlogs(Replay *replay, const StreamIn *in, Error *err) {
    bool ok = replay->catalog != NULL;
    for (; replay->backlog_count > 0; replay->backlog_count--) {
        Backlog *backlog = &replay->backlogs[replay->backlog_count - 1];
        ok = ok && (merge_backlog(replay, backlog, err) || blame_file(in, err));
        backlog_free(backlog);
    }
    if (!ok) {
        catalog_release(replay->catalog);
        replay->catalog = NULL;
    }
    return ok;
}

/* A record that builds on rows in a backlog is given up, and read again once they are merged. */
bool replay_record(Replay *replay, StreamIn *in, ReadMode mode, Error *damage, Error *err) {
    uint64_t start = in->next;
    bool needs_merge = false;
    const Catalog *catalog = record_read(in, replay->store, replay->catalog, mode, replay, &needs_merge, damage, err);
    for (size_t i = 0; i < replay->backlog_count; i++)
        (catalog != NULL ? backlog_mark : backlog_undo)(&replay->backlogs[i]);
    if (needs_merge) {
        in->next = start;
        return merge_backlogs(replay, in, err) && replay_record(replay, in, mode, damage, err);
    }
    if (catalog == NULL)
        return false;
    catalog_release(replay->catalog);
    replay->catalog = catalog;
    return replay->backlog_count < REPLAY_TABLES || merge_backlogs(replay, in, err);
}

const Catalog *replay_end(Replay *replay, const StreamIn *in, Error *err) {
    return merge_backlogs(replay, in, err) ? replay->catalog : NULL;
}
