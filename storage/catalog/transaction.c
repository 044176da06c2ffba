/* Changes to tables as wholes. Each makes a draft of the table, and then of the catalog. */
#include "storage/catalog/store.h"
#include "storage/table/verify.h"
#include "storage/write/constraints.h"
#include "storage/write/layering.h"
#include "storage/write/maintenance.h"

const Table *transaction_find_table(const Transaction *transaction, const char *name, Error *err) {
    const Table *table = catalog_find_table(transaction->catalog, name);
    if (table == NULL)
        error_set(err, SQLSTATE_UNDEFINED_TABLE, "table \"%s\" does not exist", name);
    return table;
}

static bool adopt_catalog(Transaction *transaction, Catalog *draft, bool ok) {
    if (ok)
        transaction_restore(transaction, draft);
    catalog_release(draft);
    return ok;
}

bool transaction_put_table(Transaction *transaction, const Table *table, Error *err) {
    ASSERT(table_verify(table, catalog_table_by_id(transaction->catalog, table->id)) == NULL);
    Catalog *draft = store_draft(transaction->store, transaction->catalog, err);
    return adopt_catalog(transaction, draft, draft != NULL && catalog_put_table(draft, table, err));
}

bool transaction_set_object(Transaction *transaction, CatalogObject object, Error *err) {
    Catalog *draft = store_draft(transaction->store, transaction->catalog, err);
    return adopt_catalog(transaction, draft, draft != NULL && catalog_set_object(draft, object, err));
}

bool transaction_drop_table(Transaction *transaction, const char *name, Error *err) {
    transaction_expect(transaction, true);
    const Table *table = transaction_find_table(transaction, name, err);
    Catalog *draft = table != NULL ? store_draft(transaction->store, transaction->catalog, err) : NULL;
    return adopt_catalog(transaction, draft, draft != NULL && catalog_remove_table(draft, table->id, err));
}

static bool adopt_table(Transaction *transaction, Table *draft, bool ok, Error *err) {
    ok = ok && transaction_put_table(transaction, draft, err);
    table_release(draft);
    return ok;
}

static Table *draft_table(Transaction *transaction, const char *name, Error *err) {
    const Table *table = transaction_find_table(transaction, name, err);
    return table != NULL ? table_draft(table, err) : NULL;
}

bool transaction_create_table(Transaction *transaction, const Schema *schema, Error *err) {
    Store *store = transaction->store;
    Table *table = table_create(++store->last_table_id, schema, &store->shared, store->budget, err);
    return adopt_table(transaction, table, table != NULL, err);
}

bool transaction_truncate(Transaction *transaction, const char *name, Error *err) {
    transaction_expect(transaction, true);
    Table *draft = draft_table(transaction, name, err);
    return adopt_table(transaction, draft, draft != NULL && table_clear(draft, err), err);
}

bool transaction_alter_table(Transaction *transaction, const char *name, const Schema *schema, Error *err) {
    const Table *table = transaction_find_table(transaction, name, err);
    if (table == NULL)
        return false;
    ASSERT(schema->column_count == table_schema(table)->column_count && schema->time == table_schema(table)->time);
    transaction_expect(transaction, schema->retention > 0 || table->horizon > INT64_MIN);
    Edit edit;
    bool ok = edit_begin(&edit, table, transaction->store->pool, transaction->cancel, err) &&
              table_redefine(edit.draft, schema, err) && maintenance_run(&edit, err) &&
              transaction_put_table(transaction, edit.draft, err);
    edit_end(&edit);
    return ok;
}

bool transaction_rename_table(Transaction *transaction, const char *name, const char *new_name, Error *err) {
    const Table *table = transaction_find_table(transaction, name, err);
    if (table == NULL)
        return false;
    Schema schema = *table_schema(table);
    schema.name = new_name;
    return transaction_alter_table(transaction, name, &schema, err);
}

/* A change to a table's columns: a copy of the schema to edit, and the field that goes or the one that comes. */
typedef struct {
    const Table *table;
    const Cancel *cancel;
    Arena arena;
    Schema schema;
    ColumnSchema *columns; /* With room for one more. */
    int32_t dropped_field;
    Datum *fill; /* For each row of a chunk; NULL unless a field is added. */
    uint8_t *fill_nulls;
    ChunkMaker *maker;
} Reshape;

static bool reshape_begin(Reshape *reshape, Transaction *transaction, const char *name, Error *err) {
    *reshape =
        (Reshape){transaction_find_table(transaction, name, err), transaction->cancel, {transaction->store->budget}};
    if (reshape->table == NULL)
        return false;
    reshape->schema = *table_schema(reshape->table);
    reshape->dropped_field = NO_COLUMN;
    reshape->columns = ARENA_ARRAY(&reshape->arena, ColumnSchema, reshape->schema.column_count + 1, err);
    if (reshape->columns == NULL)
        return false;
    reshape->schema.columns =
        memcpy(reshape->columns, reshape->schema.columns, reshape->schema.column_count * sizeof(ColumnSchema));
    return true;
}

static bool reshape_end(Reshape *reshape, bool ok) {
    chunk_maker_destroy(reshape->maker);
    arena_reset(&reshape->arena);
    return ok;
}

bool transaction_rename_column(Transaction *transaction, const char *name, uint32_t column, const char *new_name,
                               Error *err) {
    Reshape reshape;
    bool ok = reshape_begin(&reshape, transaction, name, err);
    if (ok)
        reshape.columns[column].name = new_name;
    return reshape_end(&reshape, ok && transaction_alter_table(transaction, name, &reshape.schema, err));
}

/* The other fields' blocks are copied, not encoded again. */
static const Chunk *reshape_chunk(Reshape *reshape, const Chunk *chunk, Error *err) {
    Buffer *parts = &reshape->maker->parts;
    if (!cancel_check(reshape->cancel, err))
        return NULL;
    for (size_t field = 0; field < chunk->field_count; field++)
        if ((int32_t)field != reshape->dropped_field && !chunk_parts_copy(parts, chunk, field, err))
            return NULL;
    Type last = reshape->columns[reshape->schema.column_count - 1].type;
    if (reshape->fill != NULL &&
        !block_encode(&reshape->maker->encoder, last, reshape->fill, reshape->fill_nulls, chunk->rows, parts, err))
        return NULL;
    uint32_t field_count = reshape->fill != NULL ? chunk->field_count + 1U : chunk->field_count - 1U;
    return chunk_create(chunk->time, chunk->rows, parts, field_count, err);
}

static bool reshape_list(Reshape *reshape, Chunks old, TablePage *page, size_t slot, Error *err) {
    ArenaMark mark = arena_mark(&reshape->arena);
    const Chunk **chunks = ARENA_ARRAY(&reshape->arena, const Chunk *, old.count, err);
    size_t count = 0;
    while (chunks != NULL && count < old.count && (chunks[count] = reshape_chunk(reshape, old.items[count], err)))
        count++;
    bool ok = count == old.count && page_set_chunks(page, slot, chunks, count, reshape->arena.budget, err);
    while (!ok && count > 0)
        chunk_release(chunks[--count]);
    arena_rewind(&reshape->arena, mark);
    return ok;
}

static bool reshape_page(Reshape *reshape, Table *draft, size_t index, Error *err) {
    const TablePage *old = table_page(reshape->table, index);
    if (old == &EMPTY_PAGE)
        return true;
    bool ok = table_pack_page(reshape->table, index, err) && table_claim_page(draft, index, err);
    TablePage *page = ok ? page_create(draft->budget, err) : NULL;
    if (page == NULL)
        return false;
    table_set_page(draft, index, page);
    memcpy(page->head_rows, old->head_rows, sizeof page->head_rows);
    page_lay_out(page);
    page->totals = old->totals;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        if (page_has_list(old, slot) && !reshape_list(reshape, page_chunks(old, slot), page, slot, err))
            return false;
    for (size_t pack = 0; pack < MAX_PACKS; pack++)
        if (old->packs[pack] != NULL && (page->packs[pack] = reshape_chunk(reshape, old->packs[pack], err)) == NULL)
            return false;
    return page_gather_chunks(page, draft->budget, err);
}

static bool reshape_table(Reshape *reshape, Transaction *transaction, Error *err) {
    transaction_expect(transaction, reshape->dropped_field != NO_COLUMN);
    Table *draft = table_draft(reshape->table, err);
    bool ok = draft != NULL && table_redefine(draft, &reshape->schema, err) &&
              (reshape->maker = chunk_maker_create(draft->shared, draft->budget, err)) != NULL;
    for (size_t index = 0; ok && index < table_page_count(draft); index++)
        ok = reshape_page(reshape, draft, index, err);
    if (ok)
        table_add_up(draft);
    return adopt_table(transaction, draft, ok, err);
}

static bool add_column(Reshape *reshape, const ColumnSchema *column, Value fill, Error *err) {
    uint32_t index = reshape->schema.column_count++;
    reshape->columns[index] = *column;
    Vector values = vector_constant(column->type, &fill);
    if (table_rows(reshape->table) > 0 && !constraints_check(&reshape->schema, index, &values, 1, err))
        return false;
    reshape->fill = ARENA_ARRAY(&reshape->arena, Datum, BATCH_ROWS, err);
    reshape->fill_nulls = reshape->fill != NULL ? arena_alloc(&reshape->arena, BATCH_ROWS, err) : NULL;
    for (size_t row = 0, width = type_width(column->type); reshape->fill_nulls != NULL && row < BATCH_ROWS; row++) {
        memcpy((char *)reshape->fill + row * width, &fill.as, width);
        reshape->fill_nulls[row] = fill.null;
    }
    return reshape->fill_nulls != NULL;
}

bool transaction_add_column(Transaction *transaction, const char *name, const ColumnSchema *column, Value fill,
                            Error *err) {
    Reshape reshape;
    return reshape_end(&reshape, reshape_begin(&reshape, transaction, name, err) &&
                                     add_column(&reshape, column, fill, err) &&
                                     reshape_table(&reshape, transaction, err));
}

/* Why a column cannot be dropped, or NULL. */
static const char *need_for(const Schema *schema, uint32_t column) {
    for (size_t i = 0; i < schema->column_count; i++)
        if (schema->columns[i].over == (int32_t)column)
            return "a DELTA OVER column depends on it";
    if (schema->columns[column].in_key)
        return "it is part of the series key";
    if ((int32_t)column == schema->time)
        return "it is the table's time";
    return schema->column_count == 1 ? "it is the only one" : NULL;
}

static int32_t renumber(int32_t column, uint32_t dropped) { return column - (column > (int32_t)dropped); }

/* `*holds` says whether the dropped column is among them. */
static uint32_t *renumber_all(Arena *arena, const uint32_t *columns, size_t count, uint32_t dropped, bool *holds,
                              Error *err) {
    uint32_t *copy = ARENA_ARRAY(arena, uint32_t, count, err);
    *holds = false;
    for (size_t i = 0; copy != NULL && i < count; i++) {
        *holds |= columns[i] == dropped;
        copy[i] = (uint32_t)renumber((int32_t)columns[i], dropped);
    }
    return copy;
}

static bool drop_column(Reshape *reshape, uint32_t column, Error *err) {
    const Schema *old = table_schema(reshape->table);
    Schema *schema = &reshape->schema;
    const char *need = need_for(old, column);
    if (need != NULL)
        return error_set(err, SQLSTATE_DEPENDENT_OBJECTS, "cannot drop column \"%s\" of table \"%s\" because %s",
                         old->columns[column].name, old->name, need);
    reshape->dropped_field = (int32_t)reshape->table->definition->places[column];
    schema->column_count--;
    schema->time = renumber(old->time, column);
    for (size_t i = 0; i < schema->column_count; i++) {
        reshape->columns[i] = old->columns[i + (i >= column)];
        reshape->columns[i].over = renumber(reshape->columns[i].over, column);
    }
    bool holds = false;
    UniqueSchema *uniques = ARENA_ARRAY(&reshape->arena, UniqueSchema, old->unique_count, err);
    schema->uniques = uniques;
    schema->unique_count = 0;
    for (size_t i = 0; uniques != NULL && i < old->unique_count; i++) {
        UniqueSchema unique = old->uniques[i];
        unique.columns = renumber_all(&reshape->arena, unique.columns, unique.column_count, column, &holds, err);
        if (unique.columns == NULL)
            return false;
        if (!holds)
            uniques[schema->unique_count++] = unique;
    }
    schema->keys =
        uniques != NULL ? renumber_all(&reshape->arena, old->keys, old->key_count, column, &holds, err) : NULL;
    return schema->keys != NULL;
}

bool transaction_drop_column(Transaction *transaction, const char *name, uint32_t column, Error *err) {
    Reshape reshape;
    return reshape_end(&reshape, reshape_begin(&reshape, transaction, name, err) &&
                                     drop_column(&reshape, column, err) && reshape_table(&reshape, transaction, err));
}
