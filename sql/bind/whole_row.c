/* A table's whole row is no value here, but it can be counted and tested for NULL. */
#include "sql/bind/select.h"

bool set_from_item(Planner *p, Input *input) {
    FromItem *from_item = PLANNER_ARRAY(p, FromItem, 1);
    if (from_item == NULL)
        return false;
    from_item->plan = input->plan;
    for (uint32_t i = 0; i < input->names.count; i++)
        input->names.items[i].from_item = from_item;
    return true;
}

static const char *table_of(const Ast *ast) { return ast->kind == AST_STAR ? ast->column.table : ast->column.name; }

static const Visible *first_column(const Scope *scope, const char *table) {
    Namespace names = scope->input.names;
    for (uint32_t i = 0; i < names.count; i++)
        if (names.items[i].table != NULL && strcmp(names.items[i].table, table) == 0)
            return &names.items[i];
    return NULL;
}

bool is_whole_row(const Scope *scope, const Ast *ast) {
    if (ast->kind != AST_COLUMN || ast->column.table != NULL)
        return ast->kind == AST_STAR;
    for (const Scope *level = scope; level != NULL; level = level->parent)
        if (scope_has_column(level, ast->column.name))
            return false;
    return first_column(scope, ast->column.name) != NULL &&
           !(scope->allows_aliases && is_alias(scope->select, ast->column.name));
}

bool bind_whole_row(Scope *scope, const Ast *ast, ExprList *fields) {
    Result all = {0};
    bool bound = expand_star(scope, &(Ast){AST_STAR, .position = ast->position, .column = {table_of(ast)}}, &all);
    for (uint32_t i = 0; i < all.count && bound; i++)
        bound = push_expr(scope->planner, fields, all.items[i].expr);
    return bound;
}

/* Where `wanted` hangs beneath `step`; or NULL. */
static Plan **find_link(Plan *step, const Plan *wanted) {
    Plan **link = NULL;
    for (uint32_t i = 0; i < step->child_count && link == NULL; i++)
        link = step->children[i] == wanted ? &step->children[i] : find_link(step->children[i], wanted);
    return link;
}

/* No column can tell a row of NULLs from an outer join's missing row, so this adds a constant one beneath the joins. */
Expr *bind_row_presence(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    const Visible *column = first_column(scope, table_of(ast));
    FromItem *from_item = column != NULL ? column->from_item : NULL;
    if (from_item == NULL) {
        if (bind_whole_row(scope, ast, &(ExprList){0})) {
            fail_at(p, ast->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                    "the rows of an outer query or of a LATERAL one cannot be counted by name");
            error_hint(p->err, "Count one of their columns that is never NULL.");
        }
        return NULL;
    }
    if (from_item->present == NULL) {
        Plan **link = find_link(scope->input.plan, from_item->plan);
        Expr *truth = make_boolean(p, true);
        from_item->present = link != NULL && truth != NULL ? project_one(p, link, truth, "present") : truth;
    }
    return from_item->present;
}
