/* Comparisons of values and of rows: the operators, BETWEEN, IN lists and IS NULL. */
#include "sql/bind/binder.h"
#include "sql/bind/pg_columns.h"
#include "sql/functions/registry.h"
#include "sql/plan/optimize.h"
#include "sql/session/optimizations.h"

/* An ordered comparison nests two levels for each field. */
enum { MAX_ROW_FIELDS = 250 };

static bool check_comparable(Planner *p, Comparison comparison, Type a, Type b, uint32_t position) {
    static const char *const symbols[] = {"=", "<>", "<", "<=", ">", ">=", "="};
    Type common = TYPE_NULL;
    if (a == b || common_type(a, b, &common))
        return true;
    fail_at(p, position, SQLSTATE_UNDEFINED_FUNCTION, "operator does not exist: %s %s %s", type_name(a),
            symbols[comparison], type_name(b));
    return hint_conversion(a, b, "Cast one side to the type of the other.", p->err);
}

Expr *compare_values(Planner *p, Comparison comparison, Expr *a, Expr *b, uint32_t position) {
    Expr *sides[] = {a, b};
    if (a == NULL || b == NULL || !check_comparable(p, comparison, a->type, b->type, position) ||
        !unify_types(p, sides, 2, "comparison"))
        return NULL;
    return make_compare(p, comparison, sides[0], sides[1]);
}

/* The first pair of fields that are not equal decides. */
static Expr *order_rows(Scope *scope, Comparison comparison, ExprList a, ExprList b, uint32_t position) {
    Planner *p = scope->planner;
    Comparison strict = comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL ? COMPARE_LESS : COMPARE_GREATER;
    uint32_t i = a.count - 1;
    Expr *rest = compare_values(p, comparison, a.items[i], b.items[i], position);
    while (rest != NULL && i-- > 0) {
        if (!reuse(scope, a.items[i], 2) || !reuse(scope, b.items[i], 2))
            return NULL;
        Expr *tied = make_and(p, compare_values(p, COMPARE_EQUAL, a.items[i], b.items[i], position), rest);
        rest = make_or(p, compare_values(p, strict, a.items[i], b.items[i], position), tied);
    }
    return rest;
}

Expr *compare_rows(Scope *scope, Comparison comparison, ExprList a, ExprList b, uint32_t position) {
    Planner *p = scope->planner;
    if (a.count != b.count)
        return fail_at(p, position, SQLSTATE_SYNTAX_ERROR, "unequal number of entries in row expressions");
    if (comparison != COMPARE_EQUAL && comparison != COMPARE_NOT_EQUAL && comparison != COMPARE_NOT_DISTINCT)
        return order_rows(scope, comparison, a, b, position);
    ExprList terms = {0};
    for (uint32_t i = 0; i < a.count; i++)
        if (!push_expr(p, &terms, compare_values(p, comparison, a.items[i], b.items[i], position)))
            return NULL;
    return make_junction(p, comparison == COMPARE_NOT_EQUAL ? EXPR_OR : EXPR_AND, terms);
}

bool bind_row(Scope *scope, const Ast *ast, ExprList *row) {
    *row = (ExprList){0};
    AstList fields = ast->kind == AST_ROW ? ast->args : (AstList){(Ast **)&ast, 1};
    for (uint32_t i = 0; i < fields.count && row->count <= MAX_ROW_FIELDS; i++)
        if (!(fields.items[i]->kind == AST_STAR ? bind_whole_row(scope, fields.items[i], row)
                                                : push_expr(scope->planner, row, bind_expr(scope, fields.items[i]))))
            return false;
    return (row->count > 0 && row->count <= MAX_ROW_FIELDS) ||
           fail_at(scope->planner, ast->position, SQLSTATE_LIMIT_EXCEEDED, "a row must have 1 to %d fields",
                   MAX_ROW_FIELDS);
}

/* A row that is to be compared with one of `width` fields, and may be a query. */
static bool bind_row_of(Scope *scope, const Ast *ast, uint32_t width, ExprList *row) {
    if (ast->kind != AST_SUBQUERY || width <= 1)
        return bind_row(scope, ast, row);
    *row = (ExprList){0};
    scope->binder->repeating++;
    for (uint32_t i = 0; i < width; i++)
        if (!push_expr(scope->planner, row, bind_scalar_subquery(scope, ast->query, i, width)))
            return false;
    scope->binder->repeating--;
    return true;
}

static Expr *compare_with(Scope *scope, Comparison comparison, ExprList row, const Ast *other, uint32_t position) {
    ExprList others = {0};
    return bind_row_of(scope, other, row.count, &others) ? compare_rows(scope, comparison, row, others, position)
                                                         : NULL;
}

Expr *bind_comparison(Scope *scope, const Ast *ast) {
    const Ast *left = ast->args.items[0], *right = ast->args.items[1];
    ExprList row = {0};
    if (!bind_row_of(scope, left, right->kind == AST_ROW ? right->args.count : 1, &row))
        return NULL;
    /* PostgreSQL's other operators treat the NULLs of a whole row unlike those of (a, b). */
    if ((left->kind == AST_STAR || right->kind == AST_STAR) && ast->comparison != COMPARE_NOT_DISTINCT) {
        fail_at(scope->planner, ast->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "whole rows take only IS [NOT] DISTINCT FROM");
        error_hint(scope->planner->err, "Or compare their fields, as in ROW(a.*) = ROW(b.*).");
        return NULL;
    }
    right = row.count == 1 ? regproc_comparand(left, row.items[0], right) : right;
    return compare_with(scope, ast->comparison, row, right, ast->position);
}

static bool bind_reused_row(Scope *scope, const Ast *ast, uint32_t width, size_t times, ExprList *row) {
    bool bound = bind_row_of(scope, ast, width, row);
    for (uint32_t i = 0; i < row->count && bound; i++)
        bound = reuse(scope, row->items[i], times);
    return bound;
}

static Expr *is_between(Scope *scope, ExprList row, ExprList low, ExprList high, uint32_t position) {
    Expr *above = compare_rows(scope, COMPARE_GREATER_EQUAL, row, low, position);
    return above != NULL ? make_and(scope->planner, above, compare_rows(scope, COMPARE_LESS_EQUAL, row, high, position))
                         : NULL;
}

Expr *bind_between(Scope *scope, const Ast *ast) {
    size_t orders = ast->kind == AST_BETWEEN_SYMMETRIC ? 2 : 1;
    ExprList row = {0}, low = {0}, high = {0};
    if (!bind_reused_row(scope, ast->args.items[0], 1, 2 * orders, &row) ||
        !bind_reused_row(scope, ast->args.items[1], row.count, orders, &low) ||
        !bind_reused_row(scope, ast->args.items[2], row.count, orders, &high))
        return NULL;
    Expr *test = is_between(scope, row, low, high, ast->position);
    if (test == NULL || orders == 1)
        return test;
    return make_or(scope->planner, test, is_between(scope, row, high, low, ast->position));
}

/* Gives a constant if the item is one in effect. */
static Expr *fold_item(Planner *p, Expr *item) {
    return expr_has_kind(item, EXPR_COLUMN) || expr_has_kind(item, EXPR_SUBQUERY) ? item : simplify(p, item);
}

/* The first of `all` against the rest: one lookup among the constants, or else a comparison with each of the others. */
static Expr *make_in(Scope *scope, ExprList all, uint32_t position) {
    Planner *p = scope->planner;
    for (uint32_t i = 1; i < all.count; i++)
        if (!check_comparable(p, COMPARE_EQUAL, all.items[0]->type, all.items[i]->type, position))
            return NULL;
    ExprList constants = {0}, terms = {0};
    if (!unify_types(p, all.items, all.count, "IN") || !push_expr(p, &constants, all.items[0]))
        return NULL;
    for (uint32_t i = 1; i < all.count; i++) {
        Expr *item = all.items[i];
        if ((item = fold_item(p, item)) == NULL)
            return NULL;
        if (!(item->kind == EXPR_CONSTANT ? push_expr(p, &constants, item)
                                          : push_expr(p, &terms, make_compare(p, COMPARE_EQUAL, all.items[0], item))))
            return NULL;
    }
    if (constants.count > 1 &&
        !push_expr(p, &terms, make_expr(p, EXPR_IN, TYPE_BOOLEAN, constants.items, constants.count)))
        return NULL;
    return reuse(scope, all.items[0], terms.count) ? make_junction(p, EXPR_OR, terms) : NULL;
}

/* Adds to an EXPR_ROW_IN's arguments the constants that `test`, an AND of equalities, compares the row with.
 * `*added` is false if one is no constant, or needs another type of its field than the rows before did. */
static bool add_constant_row(Planner *p, const Expr *test, ExprList *list, bool *added) {
    Expr *items[MAX_IN_WIDTH];
    uint32_t width = test->arg_count;
    *added = false;
    for (uint32_t i = 0; i < width; i++) {
        if ((items[i] = fold_item(p, test->args[i]->args[1])) == NULL)
            return false;
        if (items[i]->kind != EXPR_CONSTANT || (list->count > 0 && list->items[i]->type != items[i]->type))
            return true;
    }
    for (uint32_t i = list->count; i < width; i++)
        if (!push_expr(p, list, test->args[i]->args[0]))
            return false;
    for (uint32_t i = 0; i < width; i++)
        if (!push_expr(p, list, items[i]))
            return false;
    return *added = true;
}

/* Of the tests of a row against others, replaces those of constants by a lookup for each mix of types. */
static Expr *look_up_rows(Planner *p, ExprList tests, uint32_t width) {
    ExprList terms = {0};
    for (ExprList list = {0}; tests.count > 0; list = (ExprList){0}) {
        uint32_t others = 0;
        for (uint32_t i = 0; i < tests.count; i++) {
            bool added = false;
            if (!add_constant_row(p, tests.items[i], &list, &added) ||
                (list.count == 0 && !push_expr(p, &terms, tests.items[i])))
                return NULL;
            if (!added && list.count > 0)
                tests.items[others++] = tests.items[i];
        }
        tests.count = others;
        if (list.count == 0)
            break;
        if (!push_expr(p, &terms, make_expr(p, EXPR_ROW_IN, TYPE_BOOLEAN, list.items, list.count)))
            return NULL;
        terms.items[terms.count - 1]->width = width;
    }
    return make_junction(p, EXPR_OR, terms);
}

Expr *bind_in_list(Scope *scope, const Ast *ast) {
    enum { MOST_ROWS_COMPARED = 8 };
    Planner *p = scope->planner;
    ExprList row = {0}, tests = {0};
    if (ast->args.items[0]->kind != AST_ROW)
        return bind_arguments(scope, ast->args, &row) ? make_in(scope, row, ast->position) : NULL;
    if (!bind_reused_row(scope, ast->args.items[0], 1, ast->args.count - 1, &row))
        return NULL;
    for (uint32_t i = 1; i < ast->args.count; i++)
        if (!push_expr(p, &tests, compare_with(scope, COMPARE_EQUAL, row, ast->args.items[i], ast->position)))
            return NULL;
    bool hashes = row.count > 1 && row.count <= MAX_IN_WIDTH &&
                  tests.count > threshold(p->session, MOST_ROWS_COMPARED, 1) &&
                  use_optimization(p->session, OPTIMIZE_IN_LIST_HASHING);
    return hashes ? look_up_rows(p, tests, row.count) : make_junction(p, EXPR_OR, tests);
}

/* Adds the elements of an array that is written out or constant. Any other goes to `*array`. */
static bool bind_elements(Scope *scope, const Ast *ast, ExprList *all, Expr **array) {
    Planner *p = scope->planner;
    if (ast->kind == AST_ARRAY && ast->query == NULL)
        return bind_arguments(scope, ast->args, all);
    Expr *given = bind_expr(scope, ast);
    if (given == NULL)
        return false;
    /* Clients send lists of strings for times too, so those adapt as a string does. */
    bool untyped = given->type == TYPE_NULL || (ast->kind == AST_PARAMETER && given->type == (TYPE_ARRAY | TYPE_TEXT));
    if (given->type == TYPE_NULL) {
        Type element = given->constant.null && all->items[0]->type != TYPE_NULL ? all->items[0]->type : TYPE_TEXT;
        given = make_cast(p, given, TYPE_ARRAY | element);
    } else if (!type_is_array(given->type)) {
        return fail_at(p, ast->position, SQLSTATE_WRONG_OBJECT_TYPE, "ANY and ALL take a subquery or an array");
    } else {
        given = fold_item(p, given);
    }
    return given != NULL &&
           (given->kind == EXPR_CONSTANT ? list_elements(p, given, untyped, all) : (*array = given) != NULL);
}

static Expr *test_varying_array(Planner *p, const Ast *ast, Expr *value, Expr *array) {
    if (ast->args.count > 2)
        return fail_at(p, ast->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                       "with this operator, ANY and ALL need a constant array; use EXISTS over unnest()");
    Expr *args[] = {value, array, make_bigint(p, ast->comparison), make_boolean(p, ast->kind == AST_ANY)};
    return check_comparable(p, ast->comparison, value->type, type_element(array->type), ast->position)
               ? make_call(p, "quantified", args, COUNT_OF(args))
               : NULL;
}

Expr *bind_array_test(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    ExprList all = {0}, terms = {0};
    bool any = ast->kind == AST_ANY;
    Expr *array = NULL;
    if (!push_expr(p, &all, bind_expr(scope, ast->args.items[0])) ||
        !bind_elements(scope, ast->args.items[1], &all, &array))
        return NULL;
    if (array != NULL)
        return test_varying_array(p, ast, all.items[0], array);
    const Ast *written = ast->args.count > 2 ? ast->args.items[2] : NULL;
    const Function *function = written != NULL ? find_function(scope, written->call->name) : NULL;
    if (written != NULL && function == NULL)
        return fail_unknown_function(p, written);
    if (function == NULL && ast->comparison == (any ? COMPARE_EQUAL : COMPARE_NOT_EQUAL))
        return any ? make_in(scope, all, ast->position) : make_not(p, make_in(scope, all, ast->position));
    for (uint32_t i = 1; i < all.count; i++) {
        Expr *pair[] = {all.items[0], all.items[i]};
        Expr *test = function != NULL ? call_function(p, function, (ExprList){pair, 2})
                                      : compare_values(p, ast->comparison, pair[0], pair[1], ast->position);
        if (!push_expr(p, &terms, require_type(p, test, TYPE_BOOLEAN, any ? "ANY" : "ALL")))
            return NULL;
    }
    return reuse(scope, all.items[0], terms.count) ? make_junction(p, any ? EXPR_OR : EXPR_AND, terms) : NULL;
}

Expr *bind_null_test(Scope *scope, const Ast *operand, bool negated) {
    Planner *p = scope->planner;
    ExprList row = {0};
    if (!(is_whole_row(scope, operand) ? bind_whole_row(scope, operand, &row) : bind_row(scope, operand, &row)))
        return NULL;
    for (uint32_t i = 0; i < row.count; i++) {
        Expr *field = row.items[i];
        /* Not `settle_type`, so that `$1 IS NULL OR cpu = $1` leaves the parameter's type to the comparison. */
        Expr *test = field->type == TYPE_NULL ? make_boolean(p, field->constant.null) : make_is_null(p, field);
        if ((row.items[i] = negated ? make_not(p, test) : test) == NULL)
            return NULL;
    }
    return make_junction(p, EXPR_AND, row);
}
