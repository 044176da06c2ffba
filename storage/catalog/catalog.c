#include "storage/catalog/store.h"

void give_memory_back(const Budget *budget, size_t used) {
    enum { WORTH_TRIMMING = 4 << 20 };
    if (budget->used + WORTH_TRIMMING < used)
        memory_trim();
}

typedef struct {
    References references;
    CatalogObject object; /* Its strings follow. */
} StoredObject;

static void release_table(const void *table) { table_release(table); }

static void release_object(const void *stored) {
    if (references_drop(stored))
        memory_free(stored);
}

static const CatalogObject *object_in(const StoredObject *stored) { return stored != NULL ? &stored->object : NULL; }

static TreeKey name_key(const char *name) { return (TreeKey){0, name}; }
static TreeKey id_key(uint64_t id) { return (TreeKey){id, ""}; }

const Catalog *catalog_retain(const Catalog *catalog) {
    references_add(&catalog->references);
    return catalog;
}

void catalog_release(const Catalog *catalog) {
    enum { STEADY_TURNOVER = 32 << 20 };
    if (catalog == NULL || !references_drop(&catalog->references))
        return;
    Catalog *last = (Catalog *)catalog;
    const Budget *budget = last->budget;
    size_t used = budget->used;
    tree_reset(&last->tables);
    tree_reset(&last->tables_by_id);
    tree_reset(&last->objects);
    catalog_release(last->stored);
    catalog_release(last->temporary);
    memory_free(last);
    /* What a steady stream of commits frees, the next one takes again, and would have to fault in afresh. */
    if (budget->used + MIN(budget->used, STEADY_TURNOVER) < used)
        give_memory_back(budget, used);
}

Catalog *catalog_draft(const Catalog *catalog, Budget *budget, uint64_t version, Error *err) {
    Catalog *draft = memory_alloc(budget, sizeof *draft, err);
    if (draft == NULL)
        return NULL;
    Tree no_tables = {NULL, budget, release_table}, no_objects = {NULL, budget, release_object};
    *draft = (Catalog){{1}, version, budget, no_tables, no_tables, no_objects};
    if (catalog != NULL) {
        draft->tables = tree_copy(&catalog->tables);
        draft->tables_by_id = tree_copy(&catalog->tables_by_id);
        draft->objects = tree_copy(&catalog->objects);
    }
    return draft;
}

static bool hide_with(Catalog *overlay, const Catalog *temporary, Error *err) {
    for (size_t i = 0; i < catalog_table_count(temporary); i++) {
        const Table *table = catalog_table_at(temporary, i);
        if (!tree_put(&overlay->tables, name_key(table_schema(table)->name), table, err) ||
            !tree_put(&overlay->tables_by_id, id_key(table->id), table, err))
            return false;
    }
    for (size_t i = 0; i < catalog_object_count(temporary); i++) {
        const StoredObject *stored = tree_at(&temporary->objects, i);
        if (stored->object.kind == OBJECT_VIEW &&
            !tree_put(&overlay->objects, (TreeKey){OBJECT_VIEW, stored->object.name}, stored, err))
            return false;
    }
    return true;
}

const Catalog *catalog_overlay(const Catalog *stored, const Catalog *temporary, Error *err) {
    Catalog *overlay = catalog_draft(stored, stored->budget, stored->version, err);
    if (overlay == NULL || !hide_with(overlay, temporary, err)) {
        catalog_release(overlay);
        return NULL;
    }
    overlay->stored = catalog_retain(stored);
    overlay->temporary = catalog_retain(temporary);
    return overlay;
}

const Catalog *catalog_layer(const Catalog *catalog, bool temporary) {
    return temporary ? catalog->temporary : catalog->stored != NULL ? catalog->stored : catalog;
}

uint64_t catalog_version(const Catalog *catalog) { return catalog->version; }
size_t catalog_table_count(const Catalog *catalog) { return tree_count(&catalog->tables); }
const Table *catalog_table_at(const Catalog *catalog, size_t index) { return tree_at(&catalog->tables, index); }

const Table *catalog_find_table(const Catalog *catalog, const char *name) {
    return tree_find(&catalog->tables, name_key(name));
}

const Table *catalog_table_by_id(const Catalog *catalog, uint64_t id) {
    return tree_find(&catalog->tables_by_id, id_key(id));
}

uint64_t catalog_table_id(const Table *table) { return table->id; }
size_t catalog_object_count(const Catalog *catalog) { return tree_count(&catalog->objects); }

const CatalogObject *catalog_object_at(const Catalog *catalog, size_t index) {
    return object_in(tree_at(&catalog->objects, index));
}

const CatalogObject *catalog_find_object(const Catalog *catalog, ObjectKind kind, const char *name) {
    return object_in(tree_find(&catalog->objects, (TreeKey){kind, name}));
}

const Table *catalog_next_changed_table(const Catalog *catalog, const Catalog *other, size_t *cursor) {
    return tree_next_change(&catalog->tables, &other->tables, cursor);
}

const CatalogObject *catalog_next_changed_object(const Catalog *catalog, const Catalog *other, size_t *cursor) {
    return object_in(tree_next_change(&catalog->objects, &other->objects, cursor));
}

uint64_t catalog_changed_rows(const Catalog *catalog, const Catalog *other) {
    uint64_t rows = 0;
    const Table *table = NULL;
    for (size_t cursor = 0; (table = catalog_next_changed_table(catalog, other, &cursor)) != NULL;)
        rows += table_rows(table);
    return rows;
}

uint64_t catalog_rows(const Catalog *catalog) { return catalog_changed_rows(catalog, &(Catalog){0}); }

bool catalog_remove_table(Catalog *draft, uint64_t id, Error *err) {
    const Table *table = catalog_table_by_id(draft, id);
    return table == NULL || (tree_remove(&draft->tables, name_key(table_schema(table)->name), err) &&
                             tree_remove(&draft->tables_by_id, id_key(id), err));
}

bool catalog_put_table(Catalog *draft, const Table *table, Error *err) {
    const char *name = table_schema(table)->name;
    const Table *namesake = catalog_find_table(draft, name);
    if (namesake != NULL && namesake->id != table->id)
        return error_set(err, SQLSTATE_DUPLICATE_TABLE, "table \"%s\" already exists", name);
    return (namesake != NULL || catalog_remove_table(draft, table->id, err)) &&
           tree_put(&draft->tables, name_key(name), table, err) &&
           tree_put(&draft->tables_by_id, id_key(table->id), table, err);
}

bool catalog_set_object(Catalog *draft, CatalogObject object, Error *err) {
    if (object.text == NULL)
        return tree_remove(&draft->objects, (TreeKey){object.kind, object.name}, err);
    size_t name_size = strlen(object.name) + 1, text_size = strlen(object.text) + 1;
    StoredObject *stored = memory_alloc(draft->budget, sizeof *stored + name_size + text_size, err);
    if (stored == NULL)
        return false;
    char *name = memcpy(stored + 1, object.name, name_size);
    *stored = (StoredObject){{1}, {object.kind, name, memcpy(name + name_size, object.text, text_size)}};
    bool ok = tree_put(&draft->objects, (TreeKey){object.kind, name}, stored, err);
    release_object(stored);
    return ok;
}
