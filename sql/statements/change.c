/* UPDATE, DELETE and TRUNCATE. */
#include "sql/bind/lookup.h"
#include "sql/statements/write.h"

static bool empty_table(Execution *x, const Table *table, Error *err) {
    return transaction_truncate(execution_writes(x), table_schema(table)->name, err);
}

bool execute_truncate(Execution *x, Error *err) {
    for (uint32_t i = 0; i < x->ast->relation_count; i++) {
        const Table *table = lookup_table(x->session, &x->ast->relations[i], err);
        if (table == NULL || !empty_table(x, table, err))
            return false;
    }
    return true;
}

/* The plan gives the row's id first, and the writer takes it last. */
static bool update_targets(const Execution *x, const Schema *schema, BindTarget **targets, uint32_t **origins,
                           Error *err) {
    *targets = ARENA_ARRAY(x->arena, BindTarget, schema->column_count, err);
    *origins = *targets != NULL ? ARENA_ARRAY(x->arena, uint32_t, schema->column_count + 1, err) : NULL;
    for (uint32_t i = 0; *origins != NULL && i < schema->column_count; i++) {
        (*origins)[i] = i + 1;
        if (!column_target(&schema->columns[i], x->arena, &(*targets)[i], err))
            return false;
    }
    return *origins != NULL;
}

bool execute_change(Execution *x, Error *err) {
    const AstStatement *ast = x->ast;
    const Table *table = lookup_table(x->session, &ast->table, err);
    if (table == NULL)
        return false;
    const Schema *schema = table_schema(table);
    WriteMode mode = ast->kind == STATEMENT_UPDATE ? WRITE_UPDATE : WRITE_DELETE;
    bool deletes_all = mode == WRITE_DELETE && ast->where == NULL && ast->from.count == 0;
    if (deletes_all && x->mode == MODE_RUN && schema->retention == 0) { /* Else the table's count is not exact. */
        x->rows = table_rows(table);
        return empty_table(x, table, err);
    }
    BindTarget *targets = NULL;
    uint32_t *origins = NULL;
    BindContext context = bind_context(x);
    QueryPlan plan;
    Write write;
    if ((mode == WRITE_UPDATE && !update_targets(x, schema, &targets, &origins, err)) ||
        !bind_change(&context, ast, targets, &plan, err) || !write_begin(&write, x, table, mode, err))
        return false;
    write.origins = origins;
    return write_finish(&write, &plan, err);
}
