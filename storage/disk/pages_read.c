/* Reads pages, which hold blocks much as they lie in memory. */
#include "storage/disk/change_reader.h"
#include "storage/table/series_cursor.h"
#include "storage/write/layering.h"

enum { MOST_CHUNKS = (1 << (ROW_ID_SERIES_SHIFT - ROW_ID_FRAGMENT_SHIFT)) - 1 };

const Block *read_block(ChangeReader *reader, Type type, uint32_t rows, Error *err) {
    Cursor *at = &reader->in->at;
    Block *block = (Block *)cursor_take(at, sizeof *block); /* The segment is ours to change. */
    bool whole = block != NULL && block->size >= sizeof *block && cursor_take(at, block->size - sizeof *block) != NULL;
    if (!whole || block->rows != rows)
        invalid(reader, "a block has the wrong size", err);
    else if (reader->mode == READ_TRUSTING || block_adopt(block, type, &reader->encoder, reader->store->budget, err))
        return block;
    else
        blame_file(reader->in, err);
    return NULL;
}

/* Columns of different types may share a block. */
static bool can_serve(ChangeReader *reader, KnownBlock known, Type type, uint32_t rows, Error *err) {
    const Block *block = shared_block_values(known.shared);
    if (block->rows != rows)
        return invalid(reader, "a block has the wrong size", err);
    return known.type == type || reader->mode == READ_TRUSTING ||
           block_verify(block, type, &reader->encoder, reader->store->budget, err) || blame_file(reader->in, err);
}

/* Borrowed until the section ends. */
static const SharedBlock *read_shared(ChangeReader *reader, size_t code, Type type, uint32_t rows, Error *err) {
    if (code >= BLOCK_FIRST_REFERENCE) {
        KnownBlock known = reader->known[code - BLOCK_FIRST_REFERENCE];
        return can_serve(reader, known, type, rows, err) ? known.shared : NULL;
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

static bool miss_old_rows(ChangeReader *reader, Error *err) {
    reader->page_is_lost = true;
    return reader->mode == READ_SALVAGING_LOG || invalid(reader, "a record refers to rows that do not exist", err);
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
           (chunk_times(chunk)->ascending && (before == NULL || chunk_last_time(before) < chunk_first_time(chunk))) ||
           invalid(reader, "a series is out of order", err);
}

void release_chunks(ChangeReader *reader) {
    while (reader->chunk_count > 0)
        chunk_release(reader->chunks[--reader->chunk_count]);
}

static bool finish_list(ChangeReader *reader, TablePage *page, size_t slot, Error *err) {
    if (reader->chunk_count > MOST_CHUNKS)
        return invalid(reader, "a series is too long", err);
    if (!page_set_chunks(page, slot, reader->chunks, reader->chunk_count, reader->store->budget, err))
        return false;
    reader->chunk_count = 0;
    return true;
}

static bool read_format_1_list(ChangeReader *reader, Chunks old, Error *err) {
    Cursor *at = &reader->in->at;
    for (size_t left = cursor_count(at, MOST_CHUNKS), unused = 0; left > 0;) {
        size_t kept = cursor_count(at, left), from = kept > 0 ? cursor_count(at, MOST_CHUNKS) : 0;
        left -= MAX(kept, 1);
        if (kept == 0 && !append_chunk(reader, read_chunk(reader, err), err))
            return false;
        bool exist = from >= unused && from + kept <= old.count;
        if (kept > 0 && !exist && !miss_old_rows(reader, err))
            return false;
        for (size_t i = 0; exist && i < kept; i++, unused = from + i)
            if (!append_chunk(reader, chunk_retain(old.items[from + i]), err))
                return false;
    }
    return true;
}

static bool append_rows(ChangeReader *reader, ColumnBuffer *rows, Error *err) {
    Store *store = reader->store;
    if (rows->rows > 0 && reader->maker == NULL &&
        (reader->maker = chunk_maker_create(&store->shared, store->budget, err)) == NULL)
        return false;
    for (size_t begin = 0; begin < rows->rows; begin += BATCH_ROWS) {
        Span span = {begin, MIN(begin + BATCH_ROWS, rows->rows)};
        if (!append_chunk(reader, chunk_make(reader->maker, rows, span, NULL, err), err))
            return false;
    }
    rows->rows = 0;
    return true;
}

/* Whether the next `count` rows start with a chunk that can stay as it is. A short one is joined by the head's rows. */
static bool can_keep_chunk(const SeriesCursor *old, uint64_t count) {
    uint32_t rows = old->fragment.end;
    bool is_last = old->index + 1 == page_chunk_count(old->page, old->slot);
    return series_cursor_starts_chunk(old) && (count == rows || (count > rows && (rows == BATCH_ROWS || !is_last)));
}

/* The writer kept these rows as whole chunks, but this process may have cut the series elsewhere. */
static bool keep_rows(ChangeReader *reader, SeriesCursor *old, uint64_t count, Error *err) {
    ColumnBuffer loose = {reader->table->definition, reader->store->budget}, decoded = loose;
    bool ok = true;
    arena_rewind(&reader->arena, (ArenaMark){0});
    for (uint32_t rows = 0; ok && count > 0; count -= rows) {
        rows = (uint32_t)MIN(count, series_cursor_left_in_fragment(old));
        decoded.rows = 0;
        if (can_keep_chunk(old, count))
            ok = append_rows(reader, &loose, err) && append_chunk(reader, chunk_retain(old->fragment.chunk), err);
        else
            ok = column_buffer_decode(&decoded, old->fragment.chunk, 0, &reader->arena, err) &&
                 column_buffer_copy(&loose, &decoded, (Span){old->row, old->row + rows}, err);
        series_cursor_advance(old, rows);
    }
    ok = ok && append_rows(reader, &loose, err);
    column_buffer_free(&loose);
    column_buffer_free(&decoded);
    return ok;
}

static bool read_list(ChangeReader *reader, uint32_t series, Error *err) {
    Cursor *at = &reader->in->at;
    const Table *source = reader->renumbered != NULL ? reader->renumbered : reader->table;
    series = reader->renumbered != NULL ? (uint32_t)cursor_count(at, MAX_SERIES) : series;
    if (!table_pack_page(source, series / PAGE_SERIES, err))
        return false;
    SeriesCursor old = series_cursor_first(table_page(source, series / PAGE_SERIES), series % PAGE_SERIES);
    for (int64_t run = 0; (run = cursor_number(at)) != RUN_END;) {
        uint64_t skipped = run != RUN_NEW_CHUNK ? (uint64_t)cursor_number(at) : 0, left = series_cursor_left(&old);
        bool ok = false;
        if (run == RUN_NEW_CHUNK) {
            ok = append_chunk(reader, read_chunk(reader, err), err);
        } else if (skipped > left || (uint64_t)run > left - skipped) {
            ok = miss_old_rows(reader, err);
        } else {
            series_cursor_advance(&old, skipped);
            ok = keep_rows(reader, &old, (uint64_t)run, err);
        }
        if (!ok)
            return false;
    }
    return true;
}

static bool read_heads(ChangeReader *reader, ChangeKind kind, const TablePage *old, TablePage *page, Error *err) {
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        if ((page->head_rows[slot] = cursor_byte(&reader->in->at)) > HEAD_ROWS)
            return invalid(reader, "a head is too long", err);
    page_lay_out(page);
    for (size_t pack = 0; pack < MAX_PACKS; pack++) {
        if (page_pack_rows(page, pack) == 0)
            continue;
        bool kept = kind == CHANGE_FORMAT_1_PAGE && cursor_count(&reader->in->at, 1);
        page->packs[pack] = kept ? chunk_retain(page_pack_if_ready(old, pack)) : read_chunk(reader, err);
        if (page->packs[pack] == NULL && (!kept || !miss_old_rows(reader, err)))
            return false;
        if (page->packs[pack] != NULL && page->packs[pack]->rows != page_pack_rows(page, pack))
            return invalid(reader, "a pack does not fit its heads", err);
    }
    return true;
}

static bool heads_are_in_order(ChangeReader *reader, const TablePage *page) {
    int64_t *times = reader->encoder.halves[0];
    const Chunk *decoded = NULL;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++) {
        uint32_t chunks = page_chunk_count(page, slot);
        Fragment head = page_fragment(page, slot, chunks);
        if (head.begin == head.end || head.chunk == NULL || head.chunk->time == NULL)
            continue;
        if (head.chunk != decoded)
            block_present_values(chunk_times(decoded = head.chunk), times);
        bool ordered = chunks == 0 || chunk_last_time(page_fragment(page, slot, chunks - 1).chunk) < times[head.begin];
        for (size_t row = head.begin + 1; row < head.end; row++)
            ordered &= times[row - 1] < times[row];
        if (!ordered)
            return false;
    }
    return true;
}

static bool fill_page(ChangeReader *reader, ChangeKind kind, size_t index, TablePage *page, Error *err) {
    const TablePage *old = table_page(reader->table, index);
    if (!read_heads(reader, kind, old, page, err))
        return false;
    uint64_t given = (uint64_t)cursor_number(&reader->in->at);
    for (uint32_t slot = 0; slot < PAGE_SERIES; slot++) {
        uint32_t series = (uint32_t)index * PAGE_SERIES + slot;
        release_chunks(reader);
        bool is_given = given >> slot & 1, is_format_1 = kind == CHANGE_FORMAT_1_PAGE;
        if (!is_given && is_format_1)
            page_share_chunks(page, slot, old, slot);
        if (is_given && (!(is_format_1 ? read_format_1_list(reader, page_chunks(old, slot), err)
                                       : read_list(reader, series, err)) ||
                         !finish_list(reader, page, slot, err)))
            return false;
        if (page_fragment_count(page, slot) > 0 && series >= reader->table->series_count)
            return invalid(reader, "a series has no key", err);
    }
    if (!page_gather_chunks(page, reader->store->budget, err))
        return false;
    page_add_up(page);
    return reader->mode == READ_TRUSTING || heads_are_in_order(reader, page) ||
           invalid(reader, "a series is out of order", err);
}

bool lose_page(Table *draft, size_t index, Error *err) {
    TablePage *page = table_claim_page(draft, index, err) ? page_create(draft->budget, err) : NULL;
    if (page == NULL)
        return false;
    page_lay_out(page);
    page_add_up(page);
    page->is_lost = true;
    table_set_page(draft, index, page);
    return true;
}

bool read_page(ChangeReader *reader, ChangeKind kind, Error *err) {
    Table *table = reader->table;
    uint64_t index = (uint64_t)cursor_number(&reader->in->at);
    if (index >= table_page_count(table))
        return invalid(reader, "a page has no series", err);
    if (!rows_are_merged(reader))
        return false;
    /* A deletion that waits names its rows by where they lie now. */
    if (!backlog_apply_edits(reader->backlog, table, reader->store->pool, err))
        return blame_file(reader->in, err);
    reader->page_is_lost = false;
    TablePage *page = table_claim_page(table, index, err) ? page_create(table->budget, err) : NULL;
    bool ok = page != NULL && fill_page(reader, kind, index, page, err);
    if (ok)
        table_set_page(table, index, page->totals.rows > 0 ? page_retain(page) : NULL);
    page_release(page);
    return ok && (!reader->page_is_lost || lose_page(table, index, err));
}

void release_known_blocks(ChangeReader *reader) {
    while (reader->known_count > 0)
        shared_block_release(reader->known[--reader->known_count].shared);
}
