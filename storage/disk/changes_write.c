#include "storage/base/hash.h"
#include "storage/disk/row_diff.h"
#include "storage/write/layering.h"

/* A salvage loses about this much around a fault, or one page if that is larger. */
enum { SECTION_BYTES = 256 << 10 };

typedef struct {
    uint64_t key; /* An address or a fingerprint; 0 in a free slot. */
    size_t number;
} Numbered;

typedef struct {
    Numbered *slots;
    size_t count, capacity;
} Numbering;

typedef struct {
    StreamOut *out;
    Budget *budget;
    Numbering shared; /* The shared blocks that this section has. */
    Numbering chunks; /* Where chunks start in their old series. */
    bool is_snapshot;
    /* The table in hand. */
    const Table *table, *old;
    bool is_bulk_load, is_renumbered;
    Numbering owners; /* If it is renumbered: the old series of each old chunk. */
    RowDiff *diff;    /* Made when first needed. */
} ChangeWriter;

static Numbered *slot_for(const Numbering *numbering, uint64_t key) {
    for (uint64_t probe = hash_word(0, key);; probe++) {
        Numbered *slot = &numbering->slots[probe & (numbering->capacity - 1)];
        if (slot->key == key || slot->key == 0)
            return slot;
    }
}

/* SIZE_MAX if it has none. */
static size_t number_of(const Numbering *numbering, uint64_t key) {
    const Numbered *slot = numbering->count > 0 ? slot_for(numbering, key) : NULL;
    return slot != NULL && slot->key != 0 ? slot->number : SIZE_MAX;
}

static void give_number(ChangeWriter *writer, Numbering *numbering, uint64_t key, size_t number) {
    StreamOut *out = writer->out;
    if (numbering->count >= numbering->capacity / 2) {
        Numbering grown = {NULL, numbering->count, MAX(2 * numbering->capacity, 16)};
        out->failed =
            out->failed || !(grown.slots = memory_zeroed(writer->budget, grown.capacity, sizeof(Numbered), out->err));
        if (out->failed)
            return;
        for (size_t i = 0; i < numbering->capacity; i++)
            if (numbering->slots[i].key != 0)
                *slot_for(&grown, numbering->slots[i].key) = numbering->slots[i];
        memory_free(numbering->slots);
        *numbering = grown;
    }
    *slot_for(numbering, key) = (Numbered){key, number};
    numbering->count++;
}

static void forget_numbers(Numbering *numbering) {
    memory_free(numbering->slots);
    *numbering = (Numbering){0};
}

static void start_section(ChangeWriter *writer) {
    stream_out_section(writer->out);
    forget_numbers(&writer->shared);
}

static void start_change(StreamOut *out, ChangeKind kind) {
    stream_out_break(out);
    stream_out_number(out, kind);
}

static void write_block(ChangeWriter *writer, const Block *block, bool shared) {
    size_t known = shared ? number_of(&writer->shared, (uintptr_t)block) : SIZE_MAX;
    stream_out_number(writer->out, known != SIZE_MAX ? BLOCK_FIRST_REFERENCE + (int64_t)known
                                   : shared          ? BLOCK_SHARED
                                                     : BLOCK_OWN);
    if (known != SIZE_MAX)
        return;
    Block header = block_full_header(block);
    stream_out_bytes(writer->out, &header, sizeof header);
    stream_out_bytes(writer->out, block_data(block), header.size - sizeof header);
    if (shared)
        give_number(writer, &writer->shared, (uintptr_t)block, writer->shared.count);
}

static void write_chunk(ChangeWriter *writer, const Chunk *chunk) {
    stream_out_break(writer->out);
    stream_out_number(writer->out, chunk->rows);
    if (chunk->time != NULL)
        write_block(writer, chunk_times(chunk), true);
    for (size_t field = 0; field < chunk->field_count; field++)
        write_block(writer, chunk_field(chunk, field), chunk_shared_field(chunk, field) != NULL);
}

static void write_run(StreamOut *out, RowRange *run, uint64_t *passed) {
    if (run->count == 0)
        return;
    stream_out_number(out, (int64_t)run->count);
    stream_out_number(out, (int64_t)(run->first - *passed));
    *passed = run->first + run->count;
    run->count = 0;
}

/* Runs of rows that the old list has, and new chunks between them. */
static void write_list(ChangeWriter *writer, Chunks old, Chunks list) {
    StreamOut *out = writer->out;
    RowRange run = {0};
    uint64_t passed = 0;
    size_t same = 0;
    for (; same < MIN(old.count, list.count) && chunks_are_same(old.items[same], list.items[same]); same++)
        run.count += old.items[same]->rows;
    for (size_t i = same, position = run.count; i < old.count; position += old.items[i++]->rows)
        give_number(writer, &writer->chunks, (uintptr_t)old.items[i], position);
    for (size_t i = same; i < list.count && !out->failed; i++) {
        size_t position = number_of(&writer->chunks, (uintptr_t)list.items[i]);
        if (position != run.first + run.count)
            write_run(out, &run, &passed);
        if (position != SIZE_MAX && position >= passed) {
            run = (RowRange){0, position - run.count, run.count + list.items[i]->rows};
        } else {
            stream_out_number(out, RUN_NEW_CHUNK);
            write_chunk(writer, list.items[i]);
        }
    }
    write_run(out, &run, &passed);
    stream_out_number(out, RUN_END);
    forget_numbers(&writer->chunks);
}

static Chunks list_of(const Table *table, size_t series) {
    return page_chunks(table != NULL ? table_page(table, series / PAGE_SERIES) : &EMPTY_PAGE, series % PAGE_SERIES);
}

/* Renumbering keeps chunks, so any of them tells which series this one was. One without old chunks may name any. */
static size_t old_series_of(const ChangeWriter *writer, Chunks list) {
    for (size_t i = 0; i < list.count; i++)
        if (number_of(&writer->owners, chunk_fingerprint(list.items[i])) != SIZE_MAX)
            return number_of(&writer->owners, chunk_fingerprint(list.items[i]));
    return 0;
}

static void write_page(ChangeWriter *writer, size_t index) {
    StreamOut *out = writer->out;
    const TablePage *page = table_page(writer->table, index);
    if (out->section_bytes >= SECTION_BYTES)
        start_section(writer);
    start_change(out, CHANGE_PAGE);
    stream_out_number(out, (int64_t)writer->table->id);
    stream_out_number(out, (int64_t)index);
    stream_out_bytes(out, page->head_rows, sizeof page->head_rows);
    for (size_t pack = 0; pack < MAX_PACKS; pack++)
        if (page->packs[pack] != NULL)
            write_chunk(writer, page->packs[pack]);
    stream_out_number(out, (int64_t)page->listed);
    for (size_t slot = 0; slot < PAGE_SERIES; slot++) {
        if (!page_has_list(page, slot))
            continue;
        size_t series =
            writer->is_renumbered ? old_series_of(writer, page_chunks(page, slot)) : index * PAGE_SERIES + slot;
        if (writer->is_renumbered)
            stream_out_number(out, (int64_t)series);
        write_list(writer, list_of(writer->old, series), page_chunks(page, slot));
    }
}

/* Blocks cost nothing to write and little to read, but bring along the old rows that share them: up to a chunk's worth
 * for each series. So a page is written as rows until its changes rival those, or grow too large to hold. */
static size_t most_row_changes(const ChangeWriter *writer, const TablePage *old) {
    enum { USUAL = 2 * BATCH_ROWS, MOST_VALUES = 256 * BATCH_ROWS };
    if (old == &EMPTY_PAGE && writer->is_bulk_load)
        return 0;
    size_t rewritten = MIN(old->totals.rows, (uint64_t)old->totals.series * BATCH_ROWS / 2);
    return MIN(MAX(rewritten, USUAL), MOST_VALUES / (writer->table->definition->field_count + 1));
}

/* With room for the rows that a usual commit appends, since growing would copy them again and again. */
static bool start_diff(ChangeWriter *writer, Error *err) {
    enum { MOST_VALUES = 64 * BATCH_ROWS };
    const Table *table = writer->table;
    uint64_t gained = table_rows(table) - MIN(writer->old != NULL ? table_rows(writer->old) : 0, table_rows(table));
    return (writer->diff = row_diff_create(table->definition, writer->budget, err)) != NULL &&
           column_buffer_reserve(&writer->diff->appended.rows,
                                 MIN(gained, MOST_VALUES / (table->definition->field_count + 1)), err);
}

/* Unless `*as_rows` is set, it leaves the page packed. */
static bool find_row_changes(ChangeWriter *writer, size_t index, const TablePage *old, bool *as_rows, Error *err) {
    const Table *table = writer->table;
    const TablePage *page = table_page(table, index);
    size_t most = most_row_changes(writer, old);
    if (most == 0)
        return table_pack_page(table, index, err);
    if ((writer->diff == NULL && !start_diff(writer, err)) ||
        !row_diff_add_layers(writer->diff, table, index, old, as_rows, err))
        return false;
    return *as_rows ||
           (table_pack_page(table, index, err) &&
            (old == &EMPTY_PAGE || old->lineage == page->lineage || table_pack_page(writer->old, index, err)) &&
            row_diff_add_page(writer->diff, index, old, page, most, as_rows, err));
}

static void write_page_change(ChangeWriter *writer, size_t index, const TablePage *old) {
    enum { ROWS_TO_GATHER = 8 * BATCH_ROWS, TEXT_TO_GATHER = 1 << 20 };
    StreamOut *out = writer->out;
    bool as_rows = false;
    out->failed = out->failed || !find_row_changes(writer, index, old, &as_rows, out->err);
    RowDiff *diff = writer->diff;
    if (!as_rows && !out->failed)
        write_page(writer, index);
    if (diff != NULL && !out->failed && (row_diff_size(diff) >= ROWS_TO_GATHER || diff->text_bytes >= TEXT_TO_GATHER))
        row_diff_write(diff, writer->table->id, out);
}

static bool encode_key(const Keys *keys, size_t key, uint32_t first, uint32_t count, Arena *arena, Buffer *out,
                       Error *err) {
    Type type = keys->columns[key].type;
    arena_rewind(arena, (ArenaMark){0});
    Encoder *encoder = arena_alloc(arena, sizeof *encoder, err);
    char *values = encoder != NULL ? arena_alloc(arena, count * type_width(type), err) : NULL;
    uint8_t nulls[BATCH_ROWS];
    for (uint32_t i = 0; values != NULL && i < count; i++) {
        Value value = keys_value(keys, key, first + i);
        memcpy(values + i * type_width(type), &value.as, type_width(type));
        nulls[i] = value.null;
    }
    return values != NULL && block_encode(encoder, type, values, nulls, count, out, err);
}

static void write_keys(ChangeWriter *writer, const Table *table, uint32_t first) {
    StreamOut *out = writer->out;
    Arena arena = {writer->budget};
    for (; first < table->series_count && !out->failed; first += BATCH_ROWS) {
        uint32_t count = MIN(table->series_count - first, BATCH_ROWS);
        if (table->keys->column_count > 0)
            stream_out_break(out);
        for (size_t key = 0; key < table->keys->column_count && !out->failed; key++)
            out->failed = !encode_key(table->keys, key, first, count, &arena, &out->plain, out->err);
    }
    arena_reset(&arena);
}

static bool share_directory(const Table *old, const Table *table, size_t directory) {
    return old != NULL && directory < MIN(old->directory_count, table->directory_count) &&
           old->directories[directory] == table->directories[directory];
}

/* `old` is NULL if its pages do not correspond. */
static void write_pages(ChangeWriter *writer, const Table *old, const Table *table) {
    enum { BULK_ROWS = 64 * BATCH_ROWS };
    StreamOut *out = writer->out;
    writer->is_bulk_load = writer->is_snapshot || table_rows(table) >= (old != NULL ? table_rows(old) : 0) + BULK_ROWS;
    for (size_t directory = 0; directory < table->directory_count; directory++) {
        for (size_t i = 0; i < DIRECTORY_PAGES && !share_directory(old, table, directory) && !out->failed; i++) {
            size_t index = directory * DIRECTORY_PAGES + i;
            const TablePage *old_page = old != NULL ? table_page(old, index) : &EMPTY_PAGE;
            if (table_page(table, index) == old_page)
                continue;
            for (size_t pack = 0; pack < MAX_PACKS; pack++)
                pack_prefetch(page_pack_if_ready(table_page(table, index + 1), pack));
            write_page_change(writer, index, old_page);
        }
    }
    if (writer->diff != NULL && !out->failed)
        row_diff_write(writer->diff, table->id, out);
    row_diff_destroy(writer->diff);
    writer->diff = NULL;
}

static TableChange compare_tables(const Table *old, const Table *table) {
    if (old == NULL || !definitions_store_alike(old->definition, table->definition))
        return TABLE_NEW;
    if (old->keys != table->keys)
        return table_rows(old) > 0 && table_rows(table) > 0 ? TABLE_RENUMBERED : TABLE_NEW;
    return old->definition != table->definition ? TABLE_REDEFINED : TABLE_SAME;
}

static void find_owners(ChangeWriter *writer, const Table *old) {
    for (size_t series = 0; series < old->series_count && !writer->out->failed; series++)
        for (size_t i = 0; i < list_of(old, series).count; i++)
            give_number(writer, &writer->owners, chunk_fingerprint(list_of(old, series).items[i]), series);
}

static void write_table(ChangeWriter *writer, const Table *old, const Table *table) {
    StreamOut *out = writer->out;
    TableChange change = compare_tables(old, table);
    bool has_same_series = change == TABLE_SAME || change == TABLE_REDEFINED;
    writer->table = table;
    writer->old = change != TABLE_NEW ? old : NULL;
    if ((writer->is_renumbered = change == TABLE_RENUMBERED))
        find_owners(writer, old);
    start_section(writer);
    start_change(out, CHANGE_TABLE);
    stream_out_number(out, (int64_t)table->id);
    stream_out_number(out, change | WITH_ATTRIBUTES);
    if (change != TABLE_SAME)
        schema_write(out, table_schema(table));
    stream_out_number(out, table->horizon);
    stream_out_number(out, table->series_count);
    write_keys(writer, table, has_same_series ? old->series_count : 0);
    if (writer->is_snapshot && table->series_count > 0) /* So that damage to a page cannot take the keys with it. */
        start_section(writer);
    write_pages(writer, has_same_series ? old : NULL, table);
    forget_numbers(&writer->owners);
}

static void write_object(StreamOut *out, const CatalogObject *object, const char *text) {
    start_change(out, CHANGE_OBJECT);
    stream_out_number(out, object->kind);
    stream_out_string(out, object->name);
    stream_out_string(out, text);
}

/* A table that changed is first removed, so that names which were swapped never clash. */
bool changes_write(StreamOut *out, const Catalog *old, const Catalog *catalog) {
    static const Catalog nothing;
    ChangeWriter writer = {out, out->plain.budget, .is_snapshot = old == NULL};
    old = old != NULL ? old : &nothing;
    const Table *table = NULL;
    const CatalogObject *object = NULL;
    for (size_t cursor = 0; (table = catalog_next_changed_table(old, catalog, &cursor)) != NULL;) {
        start_change(out, CHANGE_REMOVE_TABLE);
        stream_out_number(out, (int64_t)table->id);
    }
    for (size_t cursor = 0; (object = catalog_next_changed_object(old, catalog, &cursor)) != NULL;)
        if (catalog_find_object(catalog, object->kind, object->name) == NULL)
            write_object(out, object, NULL);
    for (size_t cursor = 0; (object = catalog_next_changed_object(catalog, old, &cursor)) != NULL;)
        write_object(out, object, object->text);
    for (size_t cursor = 0; (table = catalog_next_changed_table(catalog, old, &cursor)) != NULL;)
        write_table(&writer, catalog_table_by_id(old, table->id), table);
    start_change(out, CHANGE_END);
    forget_numbers(&writer.shared);
    return stream_out_finish(out);
}
