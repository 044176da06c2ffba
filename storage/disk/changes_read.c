/* Reads a record: its objects, and each table's definition and keys. Pages and rows have files of their own. */
#include "storage/disk/change_reader.h"
#include "storage/read/slice.h"
#include "storage/write/renumber.h"

bool blame_file(const StreamIn *in, Error *err) {
    Error cause = *err;
    return strcmp(cause.sqlstate, SQLSTATE_OUT_OF_MEMORY) != 0 &&
           error_damaged(err, in->file, in->offset, cause.message);
}

static bool read_key(ChangeReader *reader, Type type, uint32_t count, Vector *out, Error *err) {
    const Block *block = read_block(reader, type, count, err);
    Decoded decoded;
    if (block == NULL || !decoded_init(&decoded, type, &reader->arena, err) ||
        (decoded.room.characters = arena_alloc(&reader->arena, block_characters(block), err)) == NULL)
        return false;
    out->type = type;
    return block_decode(block, &decoded.room, out);
}

/* `*fits` says whether they became the table's next series. */
static bool add_keys(Table *table, const Vector *columns, uint32_t count, uint32_t *codes, bool *fits, Error *err) {
    uint32_t series[BATCH_ROWS], same = 0;
    if (!keys_add(table->keys, columns, count, codes, series, err))
        return false;
    while (same < count && series[same] == table->series_count + same)
        same++;
    *fits = same == count;
    return true;
}

/* A transaction that was rolled back may have left series of its own in the keys, where the record's should go. */
static bool forget_stray_keys(Table *table, Error *err) {
    Keys *keys = keys_copy(table, NULL, table->series_count, NULL, err);
    if (keys == NULL)
        return false;
    keys_release(table->keys);
    table->keys = keys;
    return true;
}

static bool read_key_batch(ChangeReader *reader, Table *table, uint32_t count, Error *err) {
    size_t key_count = table->keys->column_count;
    arena_rewind(&reader->arena, (ArenaMark){0});
    Vector *columns = ARENA_ARRAY(&reader->arena, Vector, key_count, err);
    uint32_t *codes = columns != NULL ? ARENA_ARRAY(&reader->arena, uint32_t, count * key_count, err) : NULL;
    if (codes == NULL || (key_count > 0 && !stream_in_break(reader->in, err)))
        return false;
    for (size_t key = 0; key < key_count; key++)
        if (!read_key(reader, table->keys->columns[key].type, count, &columns[key], err))
            return false;
    bool fits = false;
    if (!add_keys(table, columns, count, codes, &fits, err) ||
        (!fits && !(forget_stray_keys(table, err) && add_keys(table, columns, count, codes, &fits, err))))
        return false;
    table->series_count += count;
    return fits || invalid(reader, "two series have the same key", err);
}

static bool read_series(ChangeReader *reader, Table *table, Error *err) {
    table->horizon = cursor_number(&reader->in->at);
    uint32_t count = (uint32_t)cursor_count(&reader->in->at, MAX_SERIES), old_count = table->series_count;
    if (count < old_count)
        return invalid(reader, "a table has lost series", err);
    while (table->series_count < count)
        if (!read_key_batch(reader, table, MIN(count - table->series_count, BATCH_ROWS), err))
            return false;
    keys_shed_index(table->keys, old_count); /* As the writer did, so that opening takes no more memory. */
    return true;
}

static Backlog *find_backlog(ChangeReader *reader, uint64_t table) {
    Replay *replay = reader->replay;
    for (size_t i = 0; replay != NULL && i < replay->backlog_count; i++)
        if (replay->backlogs[i].table == table)
            return &replay->backlogs[i];
    if (replay == NULL || replay->backlog_count == REPLAY_TABLES)
        return &reader->own_backlog;
    replay->backlogs[replay->backlog_count] = backlog_make(table, reader->store->budget);
    return &replay->backlogs[replay->backlog_count++];
}

static bool update_definition(Table *table, const Table *old, TableChange change, const Schema *schema, Error *err) {
    table_drop_filter(table); /* It lacks the record's rows. */
    return change == TABLE_NEW || change == TABLE_SAME ||
           (table_redefine(table, schema, err) &&
            (definitions_store_alike(old->definition, table->definition) ||
             error_set(err, SQLSTATE_DATA_CORRUPTED, "a table's columns have changed")) &&
            (change != TABLE_RENUMBERED || table_clear(table, err)));
}

static Table *read_definition(ChangeReader *reader, Error *err) {
    Store *store = reader->store;
    uint64_t id = cursor_count(&reader->in->at, INT64_MAX / 2);
    uint64_t state = cursor_count(&reader->in->at, TABLE_RENUMBERED | WITH_ATTRIBUTES);
    TableChange change = (TableChange)(state % WITH_ATTRIBUTES);
    if (change > TABLE_RENUMBERED)
        cursor_fail(&reader->in->at);
    const Table *old = change != TABLE_NEW ? catalog_table_by_id(reader->old, id) : NULL;
    reader->renumbered = change == TABLE_RENUMBERED ? old : NULL;
    reader->backlog = find_backlog(reader, id);
    Schema schema;
    arena_rewind(&reader->arena, (ArenaMark){0});
    if (((change == TABLE_NEW || change == TABLE_RENUMBERED) && !rows_are_merged(reader)) ||
        (change != TABLE_SAME && !schema_read(reader->in, state & WITH_ATTRIBUTES, &reader->arena, &schema, err)))
        return NULL;
    store->last_table_id = MAX(store->last_table_id, id);
    Table *table = NULL;
    if (reader->in->at.failed || (change != TABLE_NEW && old == NULL))
        error_set(err, SQLSTATE_DATA_CORRUPTED, "a table's definition is missing");
    else if (catalog_table_by_id(reader->catalog, id) != NULL)
        error_set(err, SQLSTATE_DATA_CORRUPTED, "a table is given twice");
    else
        table = old != NULL ? table_draft(old, err) : table_create(id, &schema, &store->shared, store->budget, err);
    if (table != NULL && update_definition(table, old, change, &schema, err))
        return table;
    table_release(table);
    blame_file(reader->in, err);
    return NULL;
}

/* Later records give values as steps from earlier rows, so a salvage must know which pages it lacks. */
static bool mark_lost_pages(Table *table, Error *err) {
    for (size_t index = 0; index < table_page_count(table); index++)
        if (table_page(table, index) == &EMPTY_PAGE && !lose_page(table, index, err))
            return false;
    return true;
}

static bool end_table(ChangeReader *reader, Error *err) {
    Table *table = reader->table;
    if (table == NULL)
        return true;
    bool may_wait = reader->backlog != &reader->own_backlog;
    bool ok = (!reader->lacks_pages || mark_lost_pages(table, err)) &&
              ((may_wait ? backlog_apply_edits : backlog_apply)(reader->backlog, table, reader->store->pool, err) ||
               blame_file(reader->in, err));
    table_add_up(table);
    table_release(table);
    reader->table = NULL;
    return ok;
}

static bool read_table(ChangeReader *reader, Error *err) {
    Table *table = read_definition(reader, err);
    if (table != NULL && read_series(reader, table, err) &&
        (catalog_put_table(reader->catalog, table, err) || blame_file(reader->in, err))) {
        reader->table = table;
        reader->lacks_pages = false;
        return true;
    }
    table_release(table);
    return false;
}

static bool read_table_part(ChangeReader *reader, ChangeKind kind, Error *err) {
    uint64_t id = (uint64_t)cursor_number(&reader->in->at);
    if (reader->table == NULL || id != reader->table->id)
        return invalid(reader, "rows belong to no table", err);
    switch (kind) {
    case CHANGE_DELETE:
    case CHANGE_TRIM: return read_ranges(reader, kind, err);
    case CHANGE_INSERT:
    case CHANGE_APPEND: return read_rows(reader, kind, err);
    default: return read_page(reader, kind, err);
    }
}

static bool read_object(ChangeReader *reader, Error *err) {
    CatalogObject object = {(ObjectKind)cursor_count(&reader->in->at, OBJECT_KIND_COUNT - 1)};
    object.name = stream_in_string(reader->in);
    object.text = stream_in_string(reader->in);
    return object.name != NULL ? catalog_set_object(reader->catalog, object, err)
                               : invalid(reader, "an object has no name", err);
}

/* From the next segment to the end of the record. */
static bool read_changes(ChangeReader *reader, Error *err) {
    StreamIn *in = reader->in;
    in->at = (Cursor){0};
    in->ends_record = false;
    for (bool ok = true; ok;) {
        bool new_segment = in->at.at == in->at.end;
        if (!stream_in_break(in, err))
            return false;
        if (new_segment && in->starts_section)
            release_known_blocks(reader);
        ChangeKind kind = (ChangeKind)cursor_count(&in->at, CHANGE_KIND_COUNT - 1);
        if (kind <= CHANGE_TABLE && !end_table(reader, err))
            return false;
        switch (kind) {
        case CHANGE_REMOVE_TABLE:
            ok = catalog_remove_table(reader->catalog, (uint64_t)cursor_number(&in->at), err);
            break;
        case CHANGE_OBJECT: ok = read_object(reader, err); break;
        case CHANGE_TABLE: ok = read_table(reader, err); break;
        case CHANGE_END:
            return (!in->at.failed && in->at.at == in->at.end && in->ends_record) ||
                   invalid(reader, "a record is not valid", err);
        default: ok = read_table_part(reader, kind, err);
        }
    }
    return false;
}

static bool read_sections(ChangeReader *reader, Error *damage, Error *err) {
    StreamIn *in = reader->in;
    for (bool more = true; more && !read_changes(reader, err);) {
        bool skippable = reader->mode == READ_SALVAGING_SNAPSHOT || (reader->mode == READ_SALVAGING_LOG && !in->torn);
        if (!skippable || reader->needs_merge || strcmp(err->sqlstate, SQLSTATE_DATA_CORRUPTED) != 0)
            return false;
        if (!error_is_set(damage))
            *damage = *err;
        error_clear(err);
        reader->lacks_pages = reader->mode == READ_SALVAGING_SNAPSHOT;
        bool skipped = reader->mode == READ_SALVAGING_LOG ? stream_in_skip_section(in, &more, err)
                                                          : stream_in_search(in, 0, &more, err);
        if (!skipped)
            return false;
    }
    return end_table(reader, err);
}

const Catalog *record_read(StreamIn *in, Store *store, const Catalog *old, ReadMode mode, Replay *replay,
                           bool *needs_merge, Error *damage, Error *err) {
    ChangeReader *reader = memory_alloc(store->budget, sizeof *reader, err);
    if (reader == NULL)
        return NULL;
    memset(reader, 0, offsetof(ChangeReader, encoder));
    reader->in = in;
    reader->store = store;
    reader->mode = mode;
    reader->replay = replay;
    reader->old = old;
    reader->own_backlog = backlog_make(0, store->budget);
    reader->arena.budget = reader->parts.budget = store->budget;
    Catalog *catalog = reader->catalog = store_draft(store, old, err);
    bool ok = catalog != NULL && read_sections(reader, damage, err);
    *needs_merge = reader->needs_merge;
    table_release(reader->table);
    backlog_free(&reader->own_backlog);
    chunk_maker_destroy(reader->maker);
    release_chunks(reader);
    release_known_blocks(reader);
    memory_free(reader->chunks);
    memory_free(reader->known);
    chunk_parts_clear(&reader->parts);
    buffer_reset(&reader->parts);
    arena_reset(&reader->arena);
    memory_free(reader);
    if (!ok)
        catalog_release(catalog);
    return ok ? catalog : NULL;
}

const Catalog *changes_read(StreamIn *in, Store *store, const Catalog *old, ReadMode mode, Error *damage, Error *err) {
    bool needs_merge = false;
    return record_read(in, store, old, mode, NULL, &needs_merge, damage, err);
}
