/* Temporary tables and views. They live in a store of the connection's own, in memory, whose transaction begins and
 * ends with the database's. So writing to them waits for nobody, and nothing about them reaches the disk. */
#include "sql/statements/execution.h"
#include "storage/base/value_text.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const Catalog *temporary_catalog(const Connection *connection) {
    if (connection->block.temporary_writes != NULL)
        return transaction_catalog(connection->block.temporary_writes);
    if (connection->temporary == NULL)
        return NULL;
    const Catalog *catalog = store_snapshot(connection->temporary);
    catalog_release(catalog); /* The store holds it, and only this connection changes that. */
    return catalog;
}

bool temporary_start_writing(Connection *connection, Error *err) {
    Database *database = connection->database;
    Transaction **writes = &connection->block.temporary_writes;
    if (connection->temporary == NULL)
        connection->temporary = store_open_temporary(&database->budget, database->pool, err);
    if (connection->temporary != NULL && *writes == NULL)
        *writes = transaction_begin(connection->temporary, &connection->cancel, err);
    return *writes != NULL;
}

static CommitAction action_of(const CatalogObject *kept) {
    return strcmp(kept->text, "drop") == 0 ? ON_COMMIT_DROP : ON_COMMIT_DELETE;
}

/* An action is kept as metadata, under the table's id, which a change of name leaves alone. */
bool temporary_set_commit_action(Connection *connection, const char *table, CommitAction action, Error *err) {
    char id[DATUM_TEXT_MAX];
    snprintf(id, sizeof id, "%" PRIu64, catalog_table_id(catalog_find_table(temporary_catalog(connection), table)));
    return action == ON_COMMIT_PRESERVE ||
           transaction_set_object(connection->block.temporary_writes,
                                  (CatalogObject){OBJECT_METADATA, id, action == ON_COMMIT_DROP ? "drop" : "delete"},
                                  err);
}

bool temporary_keep_commit_action(Connection *connection, uint64_t old_id, const char *table, Error *err) {
    char id[DATUM_TEXT_MAX];
    snprintf(id, sizeof id, "%" PRIu64, old_id);
    const CatalogObject *action = catalog_find_object(temporary_catalog(connection), OBJECT_METADATA, id);
    return action == NULL || temporary_set_commit_action(connection, table, action_of(action), err);
}

static bool drop_table(Transaction *writes, const Catalog *catalog, const char *table, Error *err) {
    for (size_t i = 0; i < catalog_object_count(catalog); i++) {
        const CatalogObject *index = catalog_object_at(catalog, i);
        if (index->kind == OBJECT_INDEX && strcmp(index->text, table) == 0 &&
            !transaction_set_object(writes, (CatalogObject){OBJECT_INDEX, index->name}, err))
            return false;
    }
    return transaction_drop_table(writes, table, err);
}

static bool act_on_commit(Transaction *writes, const Catalog *catalog, const CatalogObject *action, Error *err) {
    const Table *table = catalog_table_by_id(catalog, strtoull(action->name, NULL, 10));
    if (table != NULL && action_of(action) == ON_COMMIT_DELETE)
        return transaction_truncate(writes, table_schema(table)->name, err);
    return (table == NULL || drop_table(writes, catalog, table_schema(table)->name, err)) &&
           transaction_set_object(writes, (CatalogObject){OBJECT_METADATA, action->name}, err);
}

bool temporary_prepare_commit(Connection *connection, Error *err) {
    Transaction *writes = connection->block.temporary_writes;
    if (writes == NULL)
        return true;
    const Catalog *catalog = catalog_retain(transaction_catalog(writes));
    bool ok = true;
    for (size_t i = 0; ok && i < catalog_object_count(catalog); i++)
        if (catalog_object_at(catalog, i)->kind == OBJECT_METADATA)
            ok = act_on_commit(writes, catalog, catalog_object_at(catalog, i), err);
    catalog_release(catalog);
    return ok;
}

void temporary_end(Connection *connection, bool committed) {
    Transaction *writes = connection->block.temporary_writes;
    connection->block.temporary_writes = NULL;
    if (writes != NULL && !(committed && transaction_commit(writes, &(Error){0})))
        transaction_rollback(writes);
}

bool execute_discard_temporary(Execution *x, Error *err) {
    Connection *connection = x->connection;
    if (connection->temporary == NULL)
        return true;
    if (!temporary_start_writing(connection, err))
        return false;
    Transaction *writes = connection->block.temporary_writes;
    const Catalog *catalog = catalog_retain(transaction_catalog(writes));
    bool ok = true;
    for (size_t i = 0; ok && i < catalog_table_count(catalog); i++)
        ok = transaction_drop_table(writes, table_schema(catalog_table_at(catalog, i))->name, err);
    for (size_t i = 0; ok && i < catalog_object_count(catalog); i++) {
        const CatalogObject *object = catalog_object_at(catalog, i);
        ok = transaction_set_object(writes, (CatalogObject){object->kind, object->name}, err);
    }
    catalog_release(catalog);
    return ok;
}
