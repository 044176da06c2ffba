#include "storage/table/table_parts.h"

static void directory_release(const PageDirectory *directory) {
    if (directory == NULL || !references_drop(&directory->references))
        return;
    for (size_t i = 0; i < DIRECTORY_PAGES; i++)
        page_release(directory->pages[i]);
    memory_free(directory);
}

void table_drop_rows(Table *draft) {
    for (; draft->directory_count > 0; draft->directory_count--)
        directory_release(draft->directories[draft->directory_count - 1]);
    draft->totals = NO_TOTALS;
    draft->horizon = INT64_MIN;
}

void table_drop_filter(Table *draft) {
    unique_filter_release(draft->filter);
    draft->filter = NULL;
    draft->unfiltered_writes = 0;
}

void table_release(const Table *table) {
    if (table == NULL || !references_drop(&table->references))
        return;
    table_drop_rows((Table *)table);
    memory_free(table->directories);
    unique_filter_release(table->filter);
    keys_release(table->keys);
    definition_release(table->definition);
    memory_free(table);
}

Table *table_create(uint64_t id, const Schema *schema, SharedBlocks *shared, Budget *budget, Error *err) {
    Table *table = memory_alloc(budget, sizeof *table, err);
    if (table == NULL)
        return NULL;
    *table = (Table){{1}, id, budget, shared};
    if (table_redefine(table, schema, err) && table_clear(table, err))
        return table;
    table_release(table);
    return NULL;
}

Table *table_draft(const Table *table, Error *err) {
    Table *draft = memory_alloc(table->budget, sizeof *draft, err);
    PageDirectory **directories =
        draft != NULL ? memory_alloc(table->budget, table->directory_count * sizeof(PageDirectory *), err) : NULL;
    if (directories == NULL) {
        memory_free(draft);
        return NULL;
    }
    for (size_t i = 0; i < table->directory_count; i++)
        if ((directories[i] = table->directories[i]) != NULL)
            references_add(&directories[i]->references);
    *draft = (Table){.references = {1},
                     .id = table->id,
                     .budget = table->budget,
                     .shared = table->shared,
                     .definition = definition_retain(table->definition),
                     .keys = keys_retain(table->keys),
                     .series_count = table->series_count,
                     .totals = table->totals,
                     .horizon = table->horizon,
                     .directories = directories,
                     .directory_count = table->directory_count,
                     .filter = unique_filter_retain(table->filter),
                     .unfiltered_writes = table->unfiltered_writes};
    return draft;
}

bool table_redefine(Table *draft, const Schema *schema, Error *err) {
    const Definition *definition = definition_create(schema, draft->budget, err);
    if (definition == NULL)
        return false;
    definition_release(draft->definition);
    draft->definition = definition;
    table_drop_filter(draft);
    return true;
}

bool table_clear(Table *draft, Error *err) {
    Keys *keys = keys_create(table_schema(draft), draft->budget, err);
    if (keys == NULL)
        return false;
    table_drop_rows(draft);
    table_drop_filter(draft);
    keys_release(draft->keys);
    draft->keys = keys;
    draft->series_count = 0;
    return true;
}

bool table_claim_page(Table *draft, size_t index, Error *err) {
    size_t place = index / DIRECTORY_PAGES;
    if (place >= draft->directory_count) {
        PageDirectory **directories =
            memory_resize(draft->budget, draft->directories, (place + 1) * sizeof(PageDirectory *), err);
        if (directories == NULL)
            return false;
        for (draft->directories = directories; draft->directory_count <= place; draft->directory_count++)
            directories[draft->directory_count] = NULL;
    }
    PageDirectory *shared = draft->directories[place];
    if (shared != NULL && references_count(&shared->references) == 1)
        return true;
    PageDirectory *own = memory_zeroed(draft->budget, 1, sizeof *own, err);
    if (own == NULL)
        return false;
    own->references = (References){1};
    for (size_t i = 0; shared != NULL && i < DIRECTORY_PAGES; i++)
        own->pages[i] = page_retain(shared->pages[i]);
    directory_release(shared);
    draft->directories[place] = own;
    return true;
}

void table_set_page(Table *draft, size_t index, const TablePage *page) {
    const TablePage **place = &draft->directories[index / DIRECTORY_PAGES]->pages[index % DIRECTORY_PAGES];
    page_release(*place);
    *place = page;
}

void table_add_up(Table *draft) {
    draft->totals = NO_TOTALS;
    for (size_t place = 0; place < draft->directory_count; place++) {
        PageDirectory *directory = draft->directories[place];
        if (directory == NULL)
            continue;
        if (references_count(&directory->references) == 1) {
            directory->totals = NO_TOTALS;
            for (size_t i = 0; i < DIRECTORY_PAGES; i++)
                if (directory->pages[i] != NULL)
                    totals_add(&directory->totals, directory->pages[i]->totals);
        }
        totals_add(&draft->totals, directory->totals);
    }
}

const Schema *table_schema(const Table *table) { return &table->definition->schema; }
uint64_t table_rows(const Table *table) { return table->totals.rows; }
uint32_t table_series_count(const Table *table) { return table->series_count; }

ColumnStats table_column_stats(const Table *table, uint32_t column) {
    const Schema *schema = table_schema(table);
    if (schema->columns[column].in_key) {
        uint32_t values = table->keys->columns[table->definition->places[column]].count - 1;
        return (ColumnStats){.distinct = MIN(MAX(values, 1), table->series_count)};
    }
    if ((int32_t)column != schema->time || table->totals.rows == 0)
        return (ColumnStats){0};
    return (ColumnStats){0, true, MAX(table->totals.min_time, table->horizon), table->totals.max_time};
}
