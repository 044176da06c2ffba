/* Folds constants, and rewrites conditions as `column op constant` wherever that is exact. */
#include "sql/functions/registry.h"
#include "sql/plan/optimize.h"
#include "sql/session/optimizations.h"
#include "storage/base/calendar.h"
#include <math.h>

static bool is_constant(const Expr *expr) { return expr->kind == EXPR_CONSTANT; }
static bool is_null(const Expr *expr) { return is_constant(expr) && expr->constant.null; }
static bool is_boolean(const Expr *expr, bool value) {
    return is_constant(expr) && !expr->constant.null && (expr->constant.as.i != 0) == value;
}
static bool is_cast(const Expr *expr) { return expr->kind == EXPR_CALL && function_is_cast(expr->function); }

static bool is_foldable(const Expr *expr) {
    if (expr->kind == EXPR_SUBQUERY || (expr->kind == EXPR_CALL && expr->function->per_row))
        return false;
    for (uint32_t i = 0; i < expr->arg_count; i++)
        if (!is_constant(expr->args[i]))
            return false;
    return true;
}

static Expr *fold(Planner *p, Expr *expr) {
    Value value = {0};
    Error failure;
    error_clear(&failure);
    bool folded =
        is_cast(expr) && !is_null(expr->args[0])
            ? cast_datum(expr->args[0]->type, expr->type, expr->args[0]->constant.as, p->arena, &value.as, &failure)
            : p->evaluate(expr, p->session, p->arena, &value, &failure);
    if (!folded)
        return expr;
    Expr *constant = expr_constant(p->arena, expr->type, value, p->err);
    if (constant != NULL)
        constant->position = expr->position;
    return constant;
}

/* Whether an OR only lists values of one column. */
static bool lists_values(ExprList terms) {
    for (uint32_t i = 0; i < terms.count; i++) {
        const Expr *term = terms.items[i];
        bool equality = term->kind == EXPR_COMPARE && term->comparison == COMPARE_EQUAL && is_constant(term->args[1]);
        if (!equality || term->args[0]->kind != EXPR_COLUMN || !expr_equal(term->args[0], terms.items[0]->args[0]))
            return false;
    }
    return terms.count > 1;
}

static Expr *make_in_list(Planner *p, ExprList equalities) {
    Expr *in = expr_new(p->arena, EXPR_IN, TYPE_BOOLEAN, equalities.count + 1, p->err);
    if (in == NULL)
        return NULL;
    in->args[0] = equalities.items[0]->args[0];
    for (uint32_t i = 0; i < equalities.count; i++)
        in->args[i + 1] = equalities.items[i]->args[1];
    return in;
}

static Expr *simplify_junction(Planner *p, ExprKind kind, Expr *const *args, uint32_t count) {
    bool decisive = kind == EXPR_OR;
    ExprList terms = {0};
    for (uint32_t i = 0; i < count; i++) {
        Expr *arg = args[i];
        if (arg == NULL || is_boolean(arg, decisive))
            return arg;
        for (uint32_t j = 0; j < arg->arg_count && arg->kind == kind; j++)
            if (!push_expr(p, &terms, arg->args[j]))
                return NULL;
        if (arg->kind != kind && !is_boolean(arg, !decisive) && !push_expr(p, &terms, arg))
            return NULL;
    }
    return kind == EXPR_OR && lists_values(terms) ? make_in_list(p, terms) : make_junction(p, kind, terms);
}

/* The opposite of a simplified condition. */
static Expr *negate(Planner *p, Expr *expr, void *unused) {
    if (is_constant(expr))
        return is_null(expr) ? expr : make_boolean(p, is_boolean(expr, false));
    if (expr->kind == EXPR_NOT)
        return expr->args[0];
    if (expr->kind == EXPR_COMPARE && expr->comparison != COMPARE_NOT_DISTINCT)
        return make_compare(p, comparison_opposite(expr->comparison), expr->args[0], expr->args[1]);
    if (expr->kind != EXPR_AND && expr->kind != EXPR_OR)
        return make_not(p, expr);
    const Expr *negated = map_arguments(p, expr, negate, NULL);
    ExprKind dual = expr->kind == EXPR_AND ? EXPR_OR : EXPR_AND;
    return negated != NULL ? simplify_junction(p, dual, negated->args, negated->arg_count) : NULL;
}

static Expr *simplify_case(Planner *p, Expr *expr) {
    ExprList args = {0};
    Expr *otherwise = expr->args[expr->arg_count - 1];
    for (uint32_t i = 0; i + 1 < expr->arg_count; i += 2) {
        Expr *when = expr->args[i], *then = expr->args[i + 1];
        if (is_boolean(when, true)) {
            otherwise = then;
            break;
        }
        if (!is_constant(when) && (!push_expr(p, &args, when) || !push_expr(p, &args, then)))
            return NULL;
    }
    if (args.count == 0)
        return otherwise;
    return push_expr(p, &args, otherwise) ? make_expr(p, EXPR_CASE, expr->type, args.items, args.count) : NULL;
}

static Expr *simplify_coalesce(Planner *p, Expr *expr) {
    ExprList args = {0};
    for (uint32_t i = 0; i < expr->arg_count && (args.count == 0 || !is_constant(args.items[args.count - 1])); i++)
        if (!is_null(expr->args[i]) && !push_expr(p, &args, expr->args[i]))
            return NULL;
    if (args.count <= 1)
        return args.count == 0 ? expr->args[0] : args.items[0];
    return make_expr(p, EXPR_COALESCE, expr->type, args.items, args.count);
}

typedef enum { NARROWED_NOT, NARROWED_DOWN, NARROWED_EXACTLY } Narrowed;

/* Takes a constant back through a cast that keeps values apart and in order: gives the greatest value of the cast's
 * argument whose result is not above the constant. */
static Narrowed narrow(Planner *p, const Expr *cast, const Expr *constant, Datum *out) {
    Type from = cast->args[0]->type, to = cast->type;
    Datum value = constant->constant.as;
    bool exact = true;
    if (from == TYPE_DATE && to == TYPE_TIMESTAMP) {
        *out = (Datum){.i = floor_divide(value.i, MICROS_PER_DAY)};
        return floor_modulo(value.i, MICROS_PER_DAY) == 0 ? NARROWED_EXACTLY : NARROWED_DOWN;
    }
    if (type_is_integer(from) && to == TYPE_DOUBLE && fabs(value.f) < 0x1p53) {
        exact = floor(value.f) == value.f;
        value.f = floor(value.f);
    } else if (!type_is_integer(from) || !type_is_integer(to) || cast_kind(from, to) != CAST_IMPLICIT) {
        return NARROWED_NOT;
    }
    Error out_of_range;
    if (!cast_datum(to, from, value, p->arena, out, &out_of_range))
        return NARROWED_NOT;
    return exact ? NARROWED_EXACTLY : NARROWED_DOWN;
}

/* `timestamp::date op day`, as a range of the timestamp. */
static Expr *compare_with_day(Planner *p, Expr *expr, Expr *timestamp, int64_t day) {
    Expr *start = make_constant(p, TYPE_TIMESTAMP, (Datum){.i = day * MICROS_PER_DAY});
    Expr *end = make_constant(p, TYPE_TIMESTAMP, (Datum){.i = (day + 1) * MICROS_PER_DAY});
    switch (expr->comparison) {
    case COMPARE_LESS:
    case COMPARE_GREATER_EQUAL: return make_compare(p, expr->comparison, timestamp, start);
    case COMPARE_LESS_EQUAL: return make_compare(p, COMPARE_LESS, timestamp, end);
    case COMPARE_GREATER: return make_compare(p, COMPARE_GREATER_EQUAL, timestamp, end);
    case COMPARE_EQUAL:
        return make_and(p, make_compare(p, COMPARE_GREATER_EQUAL, timestamp, start),
                        make_compare(p, COMPARE_LESS, timestamp, end));
    default: return expr;
    }
}

static Expr *simplify_compare(Planner *p, Expr *expr) {
    if (expr == NULL)
        return NULL;
    Comparison comparison = expr->comparison;
    Expr *left = expr->args[0], *right = expr->args[1];
    if (is_constant(left) && !is_constant(right))
        return simplify_compare(p, make_compare(p, comparison_mirrored(comparison), right, left));
    if (is_null(right))
        return comparison == COMPARE_NOT_DISTINCT ? make_is_null(p, left) : make_null(p, TYPE_BOOLEAN);
    if (!is_constant(right) || !is_cast(left))
        return expr;
    Expr *inner = left->args[0];
    if (inner->kind == EXPR_COLUMN && inner->type == TYPE_TIMESTAMP && left->type == TYPE_DATE)
        return compare_with_day(p, expr, inner, right->constant.as.i);
    Datum bound = {0};
    Narrowed narrowed = narrow(p, left, right, &bound);
    bool below = comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL;
    bool above = comparison == COMPARE_GREATER || comparison == COMPARE_GREATER_EQUAL;
    if (narrowed == NARROWED_NOT || (narrowed == NARROWED_DOWN && !below && !above))
        return expr;
    if (narrowed == NARROWED_DOWN)
        comparison = below ? COMPARE_LESS_EQUAL : COMPARE_GREATER;
    return simplify_compare(p, make_compare(p, comparison, inner, make_constant(p, inner->type, bound)));
}

static Expr *simplify_in(Planner *p, Expr *expr) {
    Expr *value = expr->args[0];
    if (expr->arg_count == 2)
        return simplify_compare(p, make_compare(p, COMPARE_EQUAL, value, expr->args[1]));
    if (!is_cast(value))
        return expr;
    Expr *narrowed = expr_clone(p->arena, expr, p->err);
    if (narrowed == NULL)
        return NULL;
    narrowed->args[0] = value->args[0];
    for (uint32_t i = 1; i < expr->arg_count; i++) {
        Value item = {.null = is_null(expr->args[i])};
        if (!item.null && narrow(p, value, expr->args[i], &item.as) != NARROWED_EXACTLY)
            return expr;
        if ((narrowed->args[i] = expr_constant(p->arena, value->args[0]->type, item, p->err)) == NULL)
            return NULL;
    }
    return narrowed;
}

static Expr *roughen(Planner *p, Expr *expr, void *unused) {
    const Function *rough = expr->kind == EXPR_CALL ? rough_logarithm_for(expr->function) : NULL;
    if (rough == NULL || !use_optimization(p->session, OPTIMIZE_VECTOR_LOGARITHMS))
        return expr;
    Expr *copy = expr_clone(p->arena, expr, p->err);
    if (copy != NULL)
        copy->function = rough;
    return copy;
}

static Expr *simplify_call(Planner *p, Expr *call) {
    for (uint32_t i = 0; i < call->arg_count && !call->function->sees_nulls; i++)
        if (is_null(call->args[i]))
            return make_null(p, call->type);
    /* `x * 1.0` is how many write a cast. */
    for (uint32_t i = 0; i < 2 && call->type == TYPE_DOUBLE && strcmp(call->function->name, "*") == 0; i++)
        if (is_constant(call->args[i]) && call->args[i]->type == TYPE_DOUBLE && call->args[i]->constant.as.f == 1 &&
            call->args[!i]->type == TYPE_DOUBLE)
            return call->args[!i];
    bool rounds = function_rounds_to_whole(call->function) || (is_cast(call) && type_is_signed_word(call->type));
    return rounds ? map_arguments(p, call, roughen, NULL) : call;
}

static Expr *simplify_node(Planner *p, Expr *expr, void *unused) {
    if (expr->arg_count == 0 && expr->kind != EXPR_CALL)
        return expr;
    if ((expr = map_arguments(p, expr, simplify_node, NULL)) == NULL)
        return NULL;
    switch (expr->kind) {
    case EXPR_AND:
    case EXPR_OR: return simplify_junction(p, expr->kind, expr->args, expr->arg_count);
    case EXPR_NOT: return negate(p, expr->args[0], NULL);
    case EXPR_CASE: return simplify_case(p, expr);
    case EXPR_COALESCE: return simplify_coalesce(p, expr);
    default: break;
    }
    if (is_foldable(expr))
        return fold(p, expr);
    switch (expr->kind) {
    case EXPR_COMPARE: return simplify_compare(p, expr);
    case EXPR_IN: return simplify_in(p, expr);
    case EXPR_CALL: return simplify_call(p, expr);
    default: return expr;
    }
}

Expr *simplify(Planner *p, Expr *expr) { return expr != NULL ? simplify_node(p, expr, NULL) : NULL; }

static ExprList conjuncts_of(Expr **slot) {
    return (*slot)->kind == EXPR_AND ? (ExprList){(*slot)->args, (*slot)->arg_count} : (ExprList){slot, 1};
}

static bool list_has(ExprList list, const Expr *expr) {
    for (uint32_t i = 0; i < list.count; i++)
        if (expr_equal(list.items[i], expr))
            return true;
    return false;
}

static bool find_common_factors(Planner *p, Expr *either, ExprList *common) {
    enum { MOST_FACTORS = 64 };
    ExprList first = conjuncts_of(&either->args[0]);
    for (uint32_t f = 0; f < MIN(first.count, MOST_FACTORS); f++) {
        uint32_t arm = 1;
        while (arm < either->arg_count && list_has(conjuncts_of(&either->args[arm]), first.items[f]))
            arm++;
        if (arm == either->arg_count && !push_expr(p, common, first.items[f]))
            return false;
    }
    return true;
}

static Expr *without_factors(Planner *p, Expr *arm, void *common) {
    ExprList factors = conjuncts_of(&arm), rest = {0};
    for (uint32_t i = 0; i < factors.count; i++)
        if (!list_has(*(ExprList *)common, factors.items[i]) && !push_expr(p, &rest, factors.items[i]))
            return NULL;
    return make_junction(p, EXPR_AND, rest);
}

static bool push_disjunction(Planner *p, ExprList *conjuncts, Expr *either) {
    ExprList common = {0};
    if (!find_common_factors(p, either, &common))
        return false;
    if (common.count == 0)
        return push_expr(p, conjuncts, either);
    for (uint32_t i = 0; i < common.count; i++)
        if (!push_expr(p, conjuncts, common.items[i]))
            return false;
    Expr *rest = simplify(p, map_arguments(p, either, without_factors, &common));
    return rest != NULL && push_condition(p, conjuncts, rest);
}

bool push_condition(Planner *p, ExprList *conjuncts, Expr *condition) {
    if (condition == NULL || is_boolean(condition, true))
        return true;
    if (condition->kind == EXPR_OR)
        return push_disjunction(p, conjuncts, condition);
    if (condition->kind != EXPR_AND)
        return push_expr(p, conjuncts, condition);
    for (uint32_t i = 0; i < condition->arg_count; i++)
        if (!push_condition(p, conjuncts, condition->args[i]))
            return false;
    return true;
}
