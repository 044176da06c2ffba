/* UPDATE, DELETE and TRUNCATE. */
#include "sql/bind/lookup.h"
#include "sql/statements/write.h"

static bool empty_table(Execution *x, const AstRelation *name, Error *err) {
    return execution_turn_to(x, name, err) && transaction_truncate(execution_writes(x), name->name, err);
}

bool execute_truncate(Execution *x, Error *err) {
    for (const AstRelation *name = x->ast->relations; name < x->ast->relations + x->ast->relation_count; name++)
        if (lookup_table(x->session, name, err) == NULL || !empty_table(x, name, err))
            return false;
    return true;
}

bool change_bind(Execution *x, const Table *table, ReturnedColumns *returned, QueryPlan *plan, Error *err) {
    BindContext context = bind_context(x);
    BindTarget *targets = NULL;
    return (x->ast->kind == STATEMENT_DELETE || (targets = table_targets(x, table_schema(table), err)) != NULL) &&
           bind_change(&context, x->ast, targets, returned, plan, err);
}

/* The plan gives the row's id first, and the writer takes it after the table's columns. */
static uint32_t *update_origins(const Execution *x, const Schema *schema, uint32_t count, Error *err) {
    uint32_t *origins = ARENA_ARRAY(x->arena, uint32_t, count, err);
    for (uint32_t i = 0; origins != NULL && i < count; i++)
        origins[i] = i < schema->column_count ? i + 1 : i == schema->column_count ? 0 : i;
    return origins;
}

bool change_run(Execution *x, const Table *table, const QueryPlan *plan, Error *err) {
    bool updates = x->ast->kind == STATEMENT_UPDATE;
    uint32_t *origins = updates ? update_origins(x, table_schema(table), plan->root->outputs.count, err) : NULL;
    Write write;
    if ((updates && origins == NULL) || !write_begin(&write, x, table, updates ? WRITE_UPDATE : WRITE_DELETE, err))
        return false;
    write.origins = origins;
    return write_finish(&write, plan, err);
}

/* Under a retention the table's count of rows is not exact, and within WITH another part may have added some. */
static bool is_truncation(const Execution *x, const Table *table) {
    const AstStatement *ast = x->ast;
    return ast->kind == STATEMENT_DELETE && ast->where == NULL && ast->from.count == 0 && ast->returning_count == 0 &&
           x->mode == MODE_RUN && table_schema(table)->retention == 0 && x->scope->inputs == NULL;
}

bool execute_change(Execution *x, Error *err) {
    const Table *table = lookup_table(x->session, &x->ast->table, err);
    if (table == NULL)
        return false;
    if (is_truncation(x, table)) {
        x->rows = table_rows(table);
        return empty_table(x, &x->ast->table, err);
    }
    Returning returning;
    QueryPlan plan;
    return returning_begin(&returning, x, table_schema(table), err) &&
           change_bind(x, table, &returning.columns, &plan, err) && returning_bind(&returning, x, err) &&
           change_run(x, table, &plan, err) && returning_finish(&returning, x, err);
}
