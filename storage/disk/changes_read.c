/* Nothing here trusts what it reads: a checksum guards against accidents, but not against a file that was made up. */
#include "storage/disk/changes.h"
#include "storage/read/slice.h"

typedef struct {
    const SharedBlock *shared;
    Type type; /* That it was verified as. */
} KnownBlock;

typedef struct {
    StreamIn *in;
    Store *store;
    ReadMode mode;
    const Catalog *old;
    Catalog *catalog;
    Table *table;         /* The one whose pages follow. It is in `catalog`, which nobody else sees yet. */
    KnownBlock *known;    /* The shared blocks of this section. */
    const Chunk **chunks; /* Of the list in hand. */
    size_t known_count, known_capacity, chunk_count, chunk_capacity;
    bool page_is_lost; /* It builds on chunks that a salvage could not save. */
    Buffer parts;
    Arena arena;
    Encoder encoder;
} ChangeReader;

static bool invalid(const ChangeReader *reader, const char *reason, Error *err) {
    return error_damaged(err, reader->in->file, reader->in->offset, reason);
}

/* Puts the file and offset on a complaint about the contents. */
static bool blame_file(const ChangeReader *reader, Error *err) {
    Error cause = *err;
    return strcmp(cause.sqlstate, SQLSTATE_OUT_OF_MEMORY) != 0 && invalid(reader, cause.message, err);
}

static bool verify_block(ChangeReader *reader, const Block *block, Type type, uint32_t rows, Error *err) {
    if (block->rows != rows)
        return invalid(reader, "a block has the wrong number of rows", err);
    return reader->mode == READ_TRUSTING || block_verify(block, type, &reader->encoder, reader->store->budget, err) ||
           blame_file(reader, err);
}

static const Block *read_block(ChangeReader *reader, Type type, uint32_t rows, Error *err) {
    Cursor *at = &reader->in->at;
    const Block *block = (const Block *)cursor_take(at, sizeof *block);
    bool whole = block != NULL && block->size >= sizeof *block && cursor_take(at, block->size - sizeof *block) != NULL;
    return (whole ? verify_block(reader, block, type, rows, err) : invalid(reader, "a block has the wrong size", err))
               ? block
               : NULL;
}

/* Borrowed until the section ends. */
static const SharedBlock *read_shared(ChangeReader *reader, size_t code, Type type, uint32_t rows, Error *err) {
    if (code >= BLOCK_FIRST_REFERENCE) {
        KnownBlock known = reader->known[code - BLOCK_FIRST_REFERENCE];
        const Block *block = shared_block_values(known.shared);
        return (known.type == type && block->rows == rows) || verify_block(reader, block, type, rows, err)
                   ? known.shared
                   : NULL;
    }
    const Block *block = read_block(reader, type, rows, err);
    if (block == NULL ||
        !ARRAY_RESERVE(reader->store->budget, reader->known, reader->known_capacity, reader->known_count + 1, err))
        return NULL;
    const SharedBlock *shared = shared_block_get(&reader->store->shared, block, err);
    if (shared != NULL)
        reader->known[reader->known_count++] = (KnownBlock){shared, type};
    return shared;
}

static size_t read_block_code(ChangeReader *reader) {
    return cursor_count(&reader->in->at, reader->known_count + BLOCK_FIRST_REFERENCE - 1);
}

static bool read_field(ChangeReader *reader, Type type, uint32_t rows, Error *err) {
    size_t code = read_block_code(reader);
    if (code == BLOCK_OWN) {
        const Block *block = read_block(reader, type, rows, err);
        return block != NULL && buffer_append(&reader->parts, block, block->size, err);
    }
    const SharedBlock *shared = read_shared(reader, code, type, rows, err);
    return shared != NULL && chunk_parts_link(&reader->parts, shared, err);
}

static const Chunk *read_chunk(ChangeReader *reader, Error *err) {
    const Definition *definition = reader->table->definition;
    const SharedBlock *time = NULL;
    chunk_parts_clear(&reader->parts);
    if (!stream_in_break(reader->in, err))
        return NULL;
    uint32_t rows = (uint32_t)cursor_count(&reader->in->at, BATCH_ROWS);
    if (definition_has_time(definition) &&
        (time = read_shared(reader, read_block_code(reader), TYPE_BIGINT, rows, err)) == NULL)
        return NULL;
    if (rows == 0 || (time != NULL && shared_block_values(time)->present != rows)) {
        invalid(reader, "a chunk lacks rows or times", err);
        return NULL;
    }
    for (size_t field = 0; field < definition->field_count; field++)
        if (!read_field(reader, definition_field_type(definition, field), rows, err))
            return NULL;
    return chunk_create(time, rows, &reader->parts, definition->field_count, err);
}

static bool miss_old_chunks(ChangeReader *reader, Error *err) {
    reader->page_is_lost = true;
    return reader->mode == READ_SALVAGING_LOG || invalid(reader, "a record refers to chunks that do not exist", err);
}

/* Takes over the reference to `chunk`, which is NULL after a failure. */
static bool append_chunk(ChangeReader *reader, const Chunk *chunk, Error *err) {
    if (chunk == NULL ||
        !ARRAY_RESERVE(reader->store->budget, reader->chunks, reader->chunk_capacity, reader->chunk_count + 1, err)) {
        chunk_release(chunk);
        return false;
    }
    const Chunk *before = reader->chunk_count > 0 ? reader->chunks[reader->chunk_count - 1] : NULL;
    reader->chunks[reader->chunk_count++] = chunk;
    return chunk->time == NULL ||
           (chunk_times(chunk)->ascending && (before == NULL || chunk_times(before)->max < chunk_times(chunk)->min)) ||
           invalid(reader, "a series is out of order", err);
}

static void release_chunks(ChangeReader *reader) {
    while (reader->chunk_count > 0)
        chunk_release(reader->chunks[--reader->chunk_count]);
}

static bool read_list(ChangeReader *reader, const ChunkList *old, const ChunkList **list, Error *err) {
    enum { MOST_CHUNKS = (1 << (ROW_ID_SERIES_SHIFT - ROW_ID_PIECE_SHIFT)) - 1 };
    Cursor *at = &reader->in->at;
    release_chunks(reader);
    for (size_t left = cursor_count(at, MOST_CHUNKS), unused = 0; left > 0;) {
        size_t kept = cursor_count(at, left), from = kept > 0 ? cursor_count(at, MOST_CHUNKS) : 0;
        left -= MAX(kept, 1);
        if (kept == 0 && !append_chunk(reader, read_chunk(reader, err), err))
            return false;
        bool exist = old != NULL && from >= unused && from + kept <= old->count;
        if (kept > 0 && !exist && !miss_old_chunks(reader, err))
            return false;
        for (size_t i = 0; exist && i < kept; i++, unused = from + i)
            if (!append_chunk(reader, chunk_retain(old->chunks[from + i]), err))
                return false;
    }
    if (reader->chunk_count > 0 &&
        (*list = chunk_list_create(reader->chunks, reader->chunk_count, reader->store->budget, err)) == NULL)
        return false;
    reader->chunk_count = 0;
    return true;
}

static bool read_heads(ChangeReader *reader, const Page *old, Page *page, Error *err) {
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        if ((page->head_rows[slot] = cursor_byte(&reader->in->at)) > HEAD_ROWS)
            return invalid(reader, "a head is too long", err);
    page_lay_out(page);
    for (size_t pack = 0; pack < MAX_PACKS; pack++) {
        if (page_pack_rows(page, pack) == 0)
            continue;
        bool kept = cursor_count(&reader->in->at, 1);
        page->packs[pack] = kept ? chunk_retain(old->packs[pack]) : read_chunk(reader, err);
        if (page->packs[pack] == NULL && (!kept || !miss_old_chunks(reader, err)))
            return false;
        if (page->packs[pack] != NULL && page->packs[pack]->rows != page_pack_rows(page, pack))
            return invalid(reader, "a pack does not fit its heads", err);
    }
    return true;
}

static bool heads_are_in_order(ChangeReader *reader, const Page *page) {
    int64_t *times = reader->encoder.halves[0];
    const Chunk *decoded = NULL;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++) {
        uint32_t chunks = page_chunk_count(page, slot);
        Piece head = page_piece(page, slot, chunks);
        if (head.begin == head.end || head.chunk == NULL || head.chunk->time == NULL)
            continue;
        if (head.chunk != decoded)
            block_present_values(chunk_times(decoded = head.chunk), times);
        bool ordered = chunks == 0 || chunk_times(page->lists[slot]->chunks[chunks - 1])->max < times[head.begin];
        for (size_t row = head.begin + 1; row < head.end; row++)
            ordered &= times[row - 1] < times[row];
        if (!ordered)
            return false;
    }
    return true;
}

static bool fill_page(ChangeReader *reader, size_t index, Page *page, Error *err) {
    const Page *old = table_page(reader->table, index);
    if (!read_heads(reader, old, page, err))
        return false;
    uint64_t changed = (uint64_t)cursor_number(&reader->in->at);
    for (size_t slot = 0; slot < PAGE_SERIES; slot++) {
        if ((changed >> slot & 1) == 0)
            page->lists[slot] = chunk_list_retain(old->lists[slot]);
        else if (!read_list(reader, old->lists[slot], &page->lists[slot], err))
            return false;
        if ((page->lists[slot] != NULL || page->head_rows[slot] > 0) &&
            index * PAGE_SERIES + slot >= reader->table->series_count)
            return invalid(reader, "a series has no key", err);
    }
    page_add_up(page);
    return reader->mode == READ_TRUSTING || heads_are_in_order(reader, page) ||
           invalid(reader, "a series is out of order", err);
}

static bool read_page(ChangeReader *reader, Error *err) {
    Table *table = reader->table;
    uint64_t id = (uint64_t)cursor_number(&reader->in->at), index = (uint64_t)cursor_number(&reader->in->at);
    if (table == NULL || id != table->id || index >= table_page_count(table))
        return invalid(reader, "a page belongs to no table", err);
    reader->page_is_lost = false;
    Page *page = table_claim_page(table, index, err) ? page_create(table->budget, err) : NULL;
    bool ok = page != NULL && fill_page(reader, index, page, err);
    if (ok)
        table_set_page(table, index, reader->page_is_lost || page->totals.rows == 0 ? NULL : page_retain(page));
    page_release(page);
    return ok;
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

static bool read_key_batch(ChangeReader *reader, Keys *keys, uint32_t count, Error *err) {
    uint32_t series[BATCH_ROWS], expected = keys->count + count;
    arena_rewind(&reader->arena, (ArenaMark){0});
    Vector *columns = ARENA_ARRAY(&reader->arena, Vector, keys->column_count, err);
    uint32_t *codes =
        columns != NULL ? ARENA_ARRAY(&reader->arena, uint32_t, (size_t)count * keys->column_count, err) : NULL;
    if (codes == NULL || (keys->column_count > 0 && !stream_in_break(reader->in, err)))
        return false;
    for (size_t key = 0; key < keys->column_count; key++)
        if (!read_key(reader, keys->columns[key].type, count, &columns[key], err))
            return false;
    return keys_add(keys, columns, count, codes, series, err) &&
           (keys->count == expected || invalid(reader, "two series have the same key", err));
}

static bool read_series(ChangeReader *reader, Table *table, Error *err) {
    table->horizon = cursor_number(&reader->in->at);
    uint32_t count = (uint32_t)cursor_count(&reader->in->at, MAX_SERIES);
    if (count < table->series_count || table->keys->count != table->series_count)
        return invalid(reader, "a table has lost series", err);
    for (; table->series_count < count; table->series_count = table->keys->count)
        if (!read_key_batch(reader, table->keys, MIN(count - table->series_count, BATCH_ROWS), err))
            return false;
    return true;
}

static Table *read_definition(ChangeReader *reader, Error *err) {
    Store *store = reader->store;
    uint64_t id = cursor_count(&reader->in->at, INT64_MAX / 2);
    uint64_t state = cursor_count(&reader->in->at, TABLE_SAME | WITH_ATTRIBUTES);
    TableChange change = (TableChange)(state % WITH_ATTRIBUTES);
    if (change > TABLE_SAME)
        cursor_fail(&reader->in->at);
    const Table *old = change != TABLE_NEW ? catalog_table_by_id(reader->old, id) : NULL;
    Schema schema;
    arena_rewind(&reader->arena, (ArenaMark){0});
    if (change != TABLE_SAME && !schema_read(reader->in, state & WITH_ATTRIBUTES, &reader->arena, &schema, err))
        return NULL;
    store->last_table_id = MAX(store->last_table_id, id);
    Table *table = NULL;
    if (reader->in->at.failed || (change != TABLE_NEW && old == NULL))
        error_set(err, SQLSTATE_DATA_CORRUPTED, "a table's definition is missing");
    else
        table = old != NULL ? table_draft(old, err) : table_create(id, &schema, &store->shared, store->budget, err);
    if (table != NULL &&
        (change != TABLE_REDEFINED || (table_redefine(table, &schema, err) &&
                                       (definitions_store_alike(old->definition, table->definition) ||
                                        error_set(err, SQLSTATE_DATA_CORRUPTED, "a table's columns have changed")))))
        return table;
    table_release(table);
    blame_file(reader, err);
    return NULL;
}

static void end_table(ChangeReader *reader) {
    if (reader->table != NULL)
        table_add_up(reader->table);
    table_release(reader->table);
    reader->table = NULL;
}

static bool read_table(ChangeReader *reader, Error *err) {
    Table *table = read_definition(reader, err);
    if (table != NULL && read_series(reader, table, err) &&
        (catalog_put_table(reader->catalog, table, err) || blame_file(reader, err))) {
        reader->table = table;
        return true;
    }
    table_release(table);
    return false;
}

static bool read_object(ChangeReader *reader, Error *err) {
    CatalogObject object = {(ObjectKind)cursor_count(&reader->in->at, OBJECT_KIND_COUNT - 1)};
    object.name = stream_in_string(reader->in);
    object.text = stream_in_string(reader->in);
    return object.name != NULL ? catalog_set_object(reader->catalog, object, err)
                               : invalid(reader, "an object has no name", err);
}

static void release_known(ChangeReader *reader) {
    while (reader->known_count > 0)
        shared_block_release(reader->known[--reader->known_count].shared);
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
            release_known(reader);
        int64_t kind = cursor_number(&in->at);
        if (kind != CHANGE_PAGE)
            end_table(reader);
        switch (kind) {
        case CHANGE_REMOVE_TABLE:
            ok = catalog_remove_table(reader->catalog, (uint64_t)cursor_number(&in->at), err);
            break;
        case CHANGE_OBJECT: ok = read_object(reader, err); break;
        case CHANGE_TABLE: ok = read_table(reader, err); break;
        case CHANGE_PAGE: ok = read_page(reader, err); break;
        default:
            return (kind == CHANGE_END && !in->at.failed && in->at.at == in->at.end && in->ends_record) ||
                   invalid(reader, "a record is not valid", err);
        }
    }
    return false;
}

static bool read_sections(ChangeReader *reader, Error *damage, Error *err) {
    StreamIn *in = reader->in;
    for (bool more = true; more && !read_changes(reader, err);) {
        bool skippable = reader->mode == READ_SALVAGING_SNAPSHOT || (reader->mode == READ_SALVAGING_LOG && !in->torn);
        if (!skippable || strcmp(err->sqlstate, SQLSTATE_DATA_CORRUPTED) != 0)
            return false;
        if (!error_is_set(damage))
            *damage = *err;
        error_clear(err);
        bool skipped = reader->mode == READ_SALVAGING_LOG ? stream_in_skip_section(in, &more, err)
                                                          : stream_in_search(in, 0, &more, err);
        if (!skipped)
            return false;
    }
    return true;
}

const Catalog *changes_read(StreamIn *in, Store *store, const Catalog *old, ReadMode mode, Error *damage, Error *err) {
    ChangeReader *reader = memory_alloc(store->budget, sizeof *reader, err);
    if (reader == NULL)
        return NULL;
    memset(reader, 0, offsetof(ChangeReader, encoder));
    reader->in = in;
    reader->store = store;
    reader->mode = mode;
    reader->old = old;
    reader->arena.budget = reader->parts.budget = store->budget;
    Catalog *catalog = reader->catalog = store_draft(store, old, err);
    bool ok = catalog != NULL && read_sections(reader, damage, err);
    end_table(reader);
    release_chunks(reader);
    release_known(reader);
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
