/* RETURNING. The written rows are kept, and a query over them runs once the write has succeeded. It is bound before, so
 * that its subqueries see the tables as they were. */
#include "sql/statements/spool.h"
#include "sql/statements/write.h"

bool returning_begin(Returning *returning, const Execution *x, const Schema *schema, Error *err) {
    const char *table = string_or(x->ast->alias.text, x->ast->table.name);
    ReturnedColumns *columns = &returning->columns;
    *columns = (ReturnedColumns){0};
    for (uint32_t i = 0; x->ast->returning_count > 0 && i < schema->column_count; i++) {
        ReturnedColumn column = {table, {schema->columns[i].name, schema->columns[i].type}};
        if (!ARENA_PUSH(x->arena, columns->items, columns->count, column, err))
            return false;
    }
    return true;
}

bool returning_bind(Returning *returning, Execution *x, Error *err) {
    if (x->ast->returning_count == 0)
        return true;
    if (execution_only_inserts(x))
        return session_refuse(x->session, err, "use RETURNING");
    ReturnedColumns columns = returning->columns;
    Field *fields = ARENA_ARRAY(x->arena, Field, columns.count, err);
    if (fields == NULL || (x->returned = spool_create(x, "written rows", err)) == NULL)
        return false;
    for (uint32_t i = 0; i < columns.count; i++)
        fields[i] = columns.items[i].field;
    Source *rows = &x->returned->source;
    rows->fields = fields;
    rows->field_count = columns.count;
    BindContext context = bind_context(x);
    return bind_returning(&context, x->ast, rows, columns, &returning->plan, err);
}

bool returning_finish(const Returning *returning, const Execution *x, Error *err) {
    Execution query = *x; /* The statement's count of rows, its plan and its profile are those of the write. */
    query.mode = execution_runs(x) ? MODE_RUN : MODE_DESCRIBE;
    return x->ast->returning_count == 0 || return_plan(&query, &returning->plan, err);
}
