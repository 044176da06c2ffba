#include "storage/base/hash.h"
#include "storage/disk/changes.h"

/* A salvage loses about this much around a fault, or one page if that is larger. */
enum { SECTION_BYTES = 256 << 10 };

typedef struct {
    const void *pointer;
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
    Numbering chunks; /* Where chunks lie in their old lists. */
} ChangeWriter;

static Numbered *slot_for(const Numbering *numbering, const void *pointer) {
    for (uint64_t probe = hash_word(0, (uintptr_t)pointer);; probe++) {
        Numbered *slot = &numbering->slots[probe & (numbering->capacity - 1)];
        if (slot->pointer == pointer || slot->pointer == NULL)
            return slot;
    }
}

/* SIZE_MAX if it has none. */
static size_t number_of(const Numbering *numbering, const void *pointer) {
    const Numbered *slot = numbering->count > 0 ? slot_for(numbering, pointer) : NULL;
    return slot != NULL && slot->pointer != NULL ? slot->number : SIZE_MAX;
}

static void give_number(ChangeWriter *writer, Numbering *numbering, const void *pointer, size_t number) {
    StreamOut *out = writer->out;
    if (numbering->count >= numbering->capacity / 2) {
        Numbering grown = {NULL, numbering->count, MAX(2 * numbering->capacity, 16)};
        out->failed =
            out->failed || !(grown.slots = memory_zeroed(writer->budget, grown.capacity, sizeof(Numbered), out->err));
        if (out->failed)
            return;
        for (size_t i = 0; i < numbering->capacity; i++)
            if (numbering->slots[i].pointer != NULL)
                *slot_for(&grown, numbering->slots[i].pointer) = numbering->slots[i];
        memory_free(numbering->slots);
        *numbering = grown;
    }
    *slot_for(numbering, pointer) = (Numbered){pointer, number};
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
    size_t known = shared ? number_of(&writer->shared, block) : SIZE_MAX;
    stream_out_number(writer->out, known != SIZE_MAX ? BLOCK_FIRST_REFERENCE + (int64_t)known
                                   : shared          ? BLOCK_SHARED
                                                     : BLOCK_OWN);
    if (known == SIZE_MAX)
        stream_out_bytes(writer->out, block, block->size);
    if (known == SIZE_MAX && shared)
        give_number(writer, &writer->shared, block, writer->shared.count);
}

static void write_chunk(ChangeWriter *writer, const Chunk *chunk) {
    stream_out_break(writer->out);
    stream_out_number(writer->out, chunk->rows);
    if (chunk->time != NULL)
        write_block(writer, chunk_times(chunk), true);
    for (size_t field = 0; field < chunk->field_count; field++)
        write_block(writer, chunk_field(chunk, field), chunk_shared_field(chunk, field) != NULL);
}

static size_t common_chunks(const ChunkList *old, size_t from, const ChunkList *list, size_t at) {
    size_t count = 0;
    while (old != NULL && from < old->count && from + count < old->count && at + count < list->count &&
           old->chunks[from + count] == list->chunks[at + count])
        count++;
    return count;
}

/* Runs of chunks that the old list has, and new chunks between them. */
static void write_list(ChangeWriter *writer, const ChunkList *old, const ChunkList *list) {
    stream_out_number(writer->out, list != NULL ? list->count : 0);
    if (list == NULL)
        return;
    size_t prefix = common_chunks(old, 0, list, 0);
    for (size_t i = prefix; old != NULL && i < old->count; i++)
        give_number(writer, &writer->chunks, old->chunks[i], i);
    for (size_t at = 0; at < list->count && !writer->out->failed;) {
        size_t from = at < prefix ? 0 : number_of(&writer->chunks, list->chunks[at]);
        size_t kept = common_chunks(old, from, list, at);
        stream_out_number(writer->out, (int64_t)kept);
        if (kept > 0)
            stream_out_number(writer->out, (int64_t)from);
        else
            write_chunk(writer, list->chunks[at]);
        at += MAX(kept, 1);
    }
    forget_numbers(&writer->chunks);
}

static void write_page(ChangeWriter *writer, const Table *table, size_t index, const Page *old) {
    StreamOut *out = writer->out;
    const Page *page = table_page(table, index);
    if (out->section_bytes >= SECTION_BYTES)
        start_section(writer);
    start_change(out, CHANGE_PAGE);
    stream_out_number(out, (int64_t)table->id);
    stream_out_number(out, (int64_t)index);
    stream_out_bytes(out, page->head_rows, sizeof page->head_rows);
    for (size_t pack = 0; pack < MAX_PACKS; pack++) {
        if (page->packs[pack] == NULL)
            continue;
        stream_out_number(out, page->packs[pack] == old->packs[pack]);
        if (page->packs[pack] != old->packs[pack])
            write_chunk(writer, page->packs[pack]);
    }
    uint64_t changed = 0;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        changed |= (uint64_t)(page->lists[slot] != old->lists[slot]) << slot;
    stream_out_number(out, (int64_t)changed);
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        if (changed >> slot & 1)
            write_list(writer, old->lists[slot], page->lists[slot]);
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

static void write_table(ChangeWriter *writer, const Table *old, const Table *table) {
    StreamOut *out = writer->out;
    if (old != NULL && (old->keys != table->keys || !definitions_store_alike(old->definition, table->definition)))
        old = NULL;
    TableChange change = old == NULL ? TABLE_NEW : old->definition != table->definition ? TABLE_REDEFINED : TABLE_SAME;
    start_section(writer);
    start_change(out, CHANGE_TABLE);
    stream_out_number(out, (int64_t)table->id);
    stream_out_number(out, change | WITH_ATTRIBUTES);
    if (change != TABLE_SAME)
        schema_write(out, table_schema(table));
    stream_out_number(out, table->horizon);
    stream_out_number(out, table->series_count);
    write_keys(writer, table, old != NULL ? old->series_count : 0);
    if (old == NULL && table->series_count > 0) /* So that damage to a page cannot take the keys with it. */
        start_section(writer);
    for (size_t directory = 0; directory < table->directory_count && !out->failed; directory++) {
        for (size_t i = 0; i < DIRECTORY_PAGES && !share_directory(old, table, directory); i++) {
            size_t index = directory * DIRECTORY_PAGES + i;
            const Page *old_page = old != NULL ? table_page(old, index) : &EMPTY_PAGE;
            if (table_page(table, index) != old_page)
                write_page(writer, table, index, old_page);
        }
    }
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
    ChangeWriter writer = {out, out->plain.budget};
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
