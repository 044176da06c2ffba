/* DROP TABLE and DROP VIEW. */
#include "sql/bind/lookup.h"
#include "sql/statements/definition.h"

static bool refuse_view(const Execution *x, const AstRelation *name, Error *err) {
    if (lookup_table(x->session, name, err) != NULL) {
        error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is a table, not a view", name->name);
        error_hint(err, "Use DROP TABLE to remove a table.");
    }
    return error_at(err, name->position);
}

static bool drop_one(Execution *x, const AstRelation *name, Error *err) {
    if (!execution_turn_to(x, name, err))
        return false;
    Transaction *writes = execution_writes(x);
    const Catalog *catalog = transaction_catalog(writes);
    bool is_ours = x->temporary || is_public(name);
    bool is_table = is_ours && catalog_find_table(catalog, name->name) != NULL;
    bool is_view = is_ours && catalog_find_object(catalog, OBJECT_VIEW, name->name) != NULL;
    if (!is_table && !is_view && x->ast->conditional) {
        session_notice(x->session, "relation \"%s\" does not exist, skipping", name->name);
        return true;
    }
    if (x->ast->kind == STATEMENT_DROP_VIEW)
        return is_view ? transaction_set_object(writes, (CatalogObject){OBJECT_VIEW, name->name}, err)
                       : refuse_view(x, name, err);
    if (lookup_table(x->session, name, err) == NULL)
        return is_view && error_hint(err, "Use DROP VIEW to remove a view.");
    return !is_table || (transaction_drop_table(writes, name->name, err) && move_indexes(x, name->name, NULL, err));
}

bool execute_drop(Execution *x, Error *err) {
    for (uint32_t i = 0; i < x->ast->relation_count; i++)
        if (!drop_one(x, &x->ast->relations[i], err))
            return false;
    return check_views(x, err);
}
