/* The binder's entry points: a query, and the rows that INSERT, UPDATE and DELETE work on. */
#include "sql/bind/from.h"
#include "sql/bind/lookup.h"
#include "sql/exec/expr/evaluate.h"
#include "sql/plan/optimize.h"
#include "sql/plan/subqueries.h"
#include "storage/table/table.h"

Scope binder_begin(const BindContext *context, Binder *binder, const char *clause, Error *err) {
    Parameters parameters = context->parameters;
    *binder = (Binder){.planner = {context->session, context->arena, err, evaluate_constant}, .parameters = parameters};
    binder->withholds = context->session->access == ACCESS_INSERT_ONLY && !context->trusted;
    if (parameters.values == NULL && parameters.count > 0)
        binder->planner.parameter_types = parameters.types;
    return (Scope){.binder = binder, .planner = &binder->planner, .clause = clause};
}

bool binder_finish(Binder *binder, Result *result, QueryPlan *out) {
    Planner *p = &binder->planner;
    Field *fields = PLANNER_ARRAY(p, Field, result->count);
    ColumnList outputs = {0};
    if (fields == NULL || !materialize(p, result) || !column_ids(p, result, &outputs))
        return false;
    for (uint32_t i = 0; i < result->count; i++)
        fields[i] = (Field){result->items[i].name, result->items[i].expr->type};
    Plan *root = make_top(p, result->plan, outputs);
    PlanList tops = {0};
    if (root == NULL || (p->parameter_types == NULL && !optimize(p, root, &tops)))
        return false;
    *out = (QueryPlan){root, fields, p->columns, p->column_count, tops.items, tops.count};
    return true;
}

bool bind_query(const BindContext *context, const AstQuery *query, QueryPlan *out, Error *err) {
    Binder binder;
    Result result = {0};
    return bind_any_query(binder_begin(context, &binder, "this place", err), query, &result) &&
           binder_finish(&binder, &result, out);
}

bool bind_view_query(const BindContext *context, const AstQuery *query, QueryPlan *out, bool *reads_temporary,
                     Error *err) {
    Binder binder;
    Result result = {0};
    bool ok = bind_any_query(binder_begin(context, &binder, "this place", err), query, &result);
    *reads_temporary = binder.reads_temporary;
    return ok && binder_finish(&binder, &result, out);
}

static bool check_width(Planner *p, const AstQuery *query, uint32_t width, uint32_t target_count, uint32_t named) {
    if (width > (named > 0 ? named : target_count))
        return fail_at(p, query->position, SQLSTATE_SYNTAX_ERROR, "INSERT has more expressions than target columns");
    return width >= named ||
           fail_at(p, query->position, SQLSTATE_SYNTAX_ERROR, "INSERT has more target columns than expressions");
}

static bool bind_inserted(Scope *scope, const AstQuery *query, const BindTarget *targets, uint32_t target_count,
                          uint32_t named, Result *result) {
    Planner *p = scope->planner;
    if (query == NULL)
        return (result->plan = make_single_row(p)) != NULL;
    if (query->kind == QUERY_VALUES && query->order.count == 0 && query->limit == NULL && query->offset == NULL)
        return check_width(p, query, query->values.width, target_count, named) && define_ctes(scope, query) &&
               bind_values(scope, &query->values, targets, result);
    return bind_any_query(*scope, query, result) && check_width(p, query, result->count, target_count, named);
}

bool bind_insert(const BindContext *context, const AstQuery *query, const BindTarget *targets, uint32_t target_count,
                 uint32_t named, QueryPlan *out, Error *err) {
    Binder binder;
    Scope scope = binder_begin(context, &binder, "INSERT", err);
    Planner *p = scope.planner;
    Result given = {0};
    if (!bind_inserted(&scope, query, targets, target_count, named, &given))
        return false;
    Result rows = {.plan = given.plan};
    for (uint32_t i = 0; i < target_count; i++) {
        Expr *value =
            i < given.count ? assign_to(p, given.items[i].expr, &targets[i]) : bind_default(&scope, &targets[i]);
        if (!plan_subqueries(p, NULL, value) || !LIST_PUSH(p, rows, ((Output){targets[i].name, value})))
            return false;
    }
    return binder_finish(&binder, &rows, out);
}

/* `row` has the row's id, then its columns. */
static bool bind_assignment(Scope *scope, AstAssignment assignment, const BindTarget *targets, bool *assigned,
                            Result *row) {
    Planner *p = scope->planner;
    AstName name = assignment.column;
    Nearest nearest = {.wanted = text_of(name.text)};
    for (uint32_t i = 0; i + 1 < row->count; i++) {
        if (strcmp(targets[i].name, name.text) != 0)
            continue;
        if (assigned[i])
            return fail_at(p, name.position, SQLSTATE_SYNTAX_ERROR, "multiple assignments to same column \"%s\"",
                           name.text);
        assigned[i] = true;
        return (row->items[i + 1].expr = bind_assigned(scope, assignment.value, &targets[i])) != NULL;
    }
    for (uint32_t i = 0; i + 1 < row->count; i++)
        nearest_offer(&nearest, targets[i].name);
    fail_at(p, name.position, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" does not exist", name.text);
    return suggest(p, &nearest);
}

static bool bind_changed_table(Scope *scope, const AstStatement *statement, Result *row) {
    Planner *p = scope->planner;
    const Table *table = lookup_table(p->session, &statement->table, p->err);
    const char *alias = statement->alias.text != NULL ? statement->alias.text : statement->table.name;
    if (table == NULL || !bind_table(scope, table, alias, &scope->input))
        return false;
    Output id = {"row", scan_column(p, scope->input.plan, (ScanColumn){0, VIRTUAL_ROW})};
    if (id.expr == NULL || !LIST_PUSH(p, *row, id))
        return false;
    return (statement->kind == STATEMENT_DELETE && statement->returning_count == 0) ||
           expand_star(scope, &(Ast){AST_STAR}, row);
}

/* Adds the columns of the other tables, which RETURNING may name too. */
static bool add_joined_columns(Scope *scope, Result *row, ReturnedColumns *returned) {
    Planner *p = scope->planner;
    uint32_t own = row->count - 1;
    for (uint32_t i = own; i < scope->input.names.count; i++) {
        const Visible *name = &scope->input.names.items[i];
        Output output = {name->name, make_column(p, name->id)};
        if (output.expr == NULL || !LIST_PUSH(p, *row, output) ||
            !LIST_PUSH(p, *returned, ((ReturnedColumn){name->table, {name->name, output.expr->type}, name->merged})))
            return false;
    }
    return true;
}

bool bind_change(const BindContext *context, const AstStatement *statement, const BindTarget *targets,
                 ReturnedColumns *returned, QueryPlan *out, Error *err) {
    Binder binder;
    Scope scope = binder_begin(context, &binder, "UPDATE", err);
    Planner *p = scope.planner;
    Result row = {0};
    if ((statement->with != NULL && !define_ctes(&scope, statement->with)) ||
        !bind_changed_table(&scope, statement, &row) || !bind_from(&scope, statement->from))
        return false;
    bool *assigned = PLANNER_ARRAY(p, bool, row.count);
    for (uint32_t i = 0; i < statement->assignment_count; i++)
        if (assigned == NULL || !bind_assignment(&scope, statement->assignments[i], targets, assigned, &row))
            return false;
    if (statement->returning_count > 0 && !add_joined_columns(&scope, &row, returned))
        return false;
    row.plan = scope.input.plan;
    scope.clause = "WHERE";
    if (statement->where != NULL)
        row.plan = filter_with_subqueries(p, row.plan, bind_condition(&scope, statement->where, "WHERE"));
    WindowPlan by_row = {0};
    if (statement->from.count > 0)
        row.plan = push_column(p, &by_row.partition, row.items[0].expr->column)
                       ? limit_partitions(p, row.plan, by_row, 0, 1)
                       : NULL;
    for (uint32_t i = 0; i < row.count; i++)
        if (row.plan == NULL || !plan_subqueries(p, &row.plan, row.items[i].expr))
            return false;
    return binder_finish(&binder, &row, out);
}

static bool bind_returned(Scope *scope, AstTarget target, Result *result) {
    if (target.expr->kind == AST_STAR)
        return expand_star(scope, target.expr, result);
    Output output = {target.alias != NULL ? target.alias : default_name(target.expr), bind_expr(scope, target.expr)};
    return output.expr != NULL && LIST_PUSH(scope->planner, *result, output);
}

bool bind_returning(const BindContext *context, const AstStatement *statement, Source *rows, ReturnedColumns columns,
                    QueryPlan *out, Error *err) {
    Binder binder;
    Scope scope = binder_begin(context, &binder, "RETURNING", err);
    Planner *p = scope.planner;
    Result given = {0};
    if ((statement->with != NULL && !define_ctes(&scope, statement->with)) || !bind_source(p, rows, &given))
        return false;
    scope.input.plan = given.plan;
    for (uint32_t i = 0; i < columns.count; i++) {
        Visible name = {columns.items[i].table, given.items[i].name, given.items[i].expr->column,
                        .merged = columns.items[i].merged};
        if (!LIST_PUSH(p, scope.input.names, name))
            return false;
    }
    Result result = {.plan = given.plan};
    for (uint32_t i = 0; i < statement->returning_count; i++)
        if (!bind_returned(&scope, statement->returning[i], &result))
            return false;
    for (uint32_t i = 0; i < result.count; i++)
        if (!plan_subqueries(p, &result.plan, result.items[i].expr))
            return false;
    return binder_finish(&binder, &result, out);
}

bool bind_constant(const BindContext *context, const Ast *ast, Type *type, Value *out, Error *err) {
    Binder binder;
    Scope scope = binder_begin(context, &binder, "a constant", err);
    Expr *expr = *type == TYPE_NULL ? bind_typed(&scope, ast)
                                    : assign_to(scope.planner, bind_expr(&scope, ast), &(BindTarget){"value", *type});
    if (!constant_value(scope.planner, expr, "this value", out))
        return false;
    *type = expr->type;
    return true;
}
