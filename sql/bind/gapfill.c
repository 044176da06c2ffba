/* time_bucket_gapfill, which is time_bucket with a step above the grouping that adds the missing buckets, and locf and
 * interpolate, which that step computes. */
#include "sql/bind/select.h"
#include "sql/functions/registry.h"
#include "sql/plan/optimize.h"
#include "storage/base/value_range.h"

static bool take_limit(Planner *p, Expr *limit, Type type, Value *out) {
    *out = (Value){.null = true};
    return limit == NULL ||
           constant_value(p, require_type(p, limit, type, "time_bucket_gapfill"), "the range to fill", out);
}

/* Makes `*zone` a constant. */
static bool take_zone(Planner *p, Expr **zone, TimeZone *out) {
    Value name = {.null = true};
    return constant_value(p, *zone, "the time zone", &name) &&
           (name.null || time_zone_find(name.as.text, out, p->err) || place_error(p, (*zone)->position)) &&
           (*zone = expr_constant(p->arena, TYPE_TEXT, name, p->err)) != NULL;
}

static bool same_limit(Value a, Value b) { return a.null ? b.null : !b.null && a.as.i == b.as.i; }

Expr *bind_gapfill(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    Select *select = scope->select;
    const char *name = ast->call->name;
    if (ast->args.count < 2)
        return fail_at(p, ast->position, SQLSTATE_UNDEFINED_FUNCTION,
                       "%s takes (width, time [, timezone] [, start, finish])", name);
    if (select == NULL || strcmp(scope->clause, "WHERE") == 0)
        return fail_at(p, ast->position, SQLSTATE_GROUPING_ERROR, "%s is not allowed in %s", name, scope->clause);
    Expr *width = bind_expr(scope, ast->args.items[0]);
    Expr *time = width != NULL ? bind_expr(scope, ast->args.items[1]) : NULL;
    Expr *optional[3] = {0};
    if (time == NULL || !bind_optional_arguments(scope, ast, (const char *[]){"timezone", "start", "finish"}, optional))
        return NULL;
    Type type = type_is_integer(time->type) ? TYPE_BIGINT : TYPE_TIMESTAMP;
    GapfillPlan gapfill = {.width_type = type == TYPE_BIGINT ? TYPE_BIGINT : TYPE_INTERVAL};
    if (width->type == TYPE_TEXT) /* As clients send it, and as time_bucket takes it. */
        width = make_cast(p, width, gapfill.width_type);
    if (width == NULL || (time = require_type(p, time, type, name)) == NULL ||
        !constant_value(p, require_type(p, width, gapfill.width_type, name), "the width", &gapfill.width) ||
        (optional[0] != NULL && !take_zone(p, &optional[0], &gapfill.zone)) ||
        !take_limit(p, optional[1], type, &gapfill.start) || !take_limit(p, optional[2], type, &gapfill.finish))
        return NULL;
    if (p->parameter_types == NULL &&
        (gapfill.width.null || datum_compare(gapfill.width_type, gapfill.width.as, (Datum){0}) <= 0))
        return fail_at(p, width->position, SQLSTATE_INVALID_PARAMETER, "the width must be greater than zero");
    Expr *args[] = {expr_constant(p->arena, gapfill.width_type, gapfill.width, p->err), time, optional[0]};
    Expr *bucket = mark_wall_clock(p, make_call(p, "time_bucket", args, optional[0] != NULL ? 3 : 2),
                                   optional[0] == NULL && time->wall_clock);
    if (bucket != NULL && select->bucket != NULL &&
        !(expr_equal(bucket, select->bucket) && same_limit(gapfill.start, select->gapfill.start) &&
          same_limit(gapfill.finish, select->gapfill.finish)))
        return fail_at(p, ast->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "a query can have only one %s", name);
    if (select->bucket == NULL)
        select->gapfill = gapfill;
    return select->bucket = bucket;
}

Expr *bind_fill(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    const char *name = ast->call->name;
    if (!scope->allows_fills)
        return fail_at(p, ast->position, SQLSTATE_WINDOWING_ERROR, "%s is not allowed in %s", name, scope->clause);
    if (ast->args.count != 1)
        return fail_at(p, ast->position, SQLSTATE_UNDEFINED_FUNCTION, "%s takes one argument", name);
    Scope inner = scope_for(scope, "the argument of locf or interpolate");
    inner.allows_aggregates = true;
    FillUse fill = {strcmp(name, "locf") == 0 ? FILL_LOCF : FILL_INTERPOLATE, bind_typed(&inner, ast->args.items[0])};
    if (fill.method == FILL_INTERPOLATE)
        fill.from = require_type(p, fill.from, TYPE_DOUBLE, name);
    Expr *column = fill.from != NULL ? new_column(p, name, fill.from->type) : NULL;
    if (column == NULL)
        return NULL;
    fill.id = column->column;
    scope->select->many_row_calls++;
    return LIST_PUSH(p, scope->select->fills, fill) ? mark_wall_clock(p, column, fill.from->wall_clock) : NULL;
}

static const Expr *without_cast(const Expr *expr) {
    return expr->kind == EXPR_CALL && function_is_cast(expr->function) ? expr->args[0] : expr;
}

/* How many of the time's units one of `compared` has: a date has a day's. 0 if it is not the time, in any type. */
static int64_t units_in(const Expr *compared, const Expr *time) {
    if (!expr_equal(without_cast(compared), without_cast(time)))
        return 0;
    if (time->type == TYPE_BIGINT)
        return type_is_integer(compared->type) ? 1 : 0;
    return compared->type == TYPE_DATE ? MICROS_PER_DAY : compared->type == TYPE_TIMESTAMP;
}

static void narrow_range(const Expr *condition, const Expr *time, Value *start, Value *finish) {
    if (condition->kind != EXPR_COMPARE || condition->args[1]->kind != EXPR_CONSTANT)
        return;
    const Expr *constant = condition->args[1];
    int64_t unit = units_in(condition->args[0], time);
    Int128 bound = unit > 0 ? datum_to_integer(constant->type, constant->constant.as) : 0;
    if (unit == 0 || bound < INT64_MIN || bound >= INT64_MAX)
        return;
    Comparison comparison = condition->comparison;
    int64_t low = ((int64_t)bound + (comparison == COMPARE_GREATER)) * unit,
            high = ((int64_t)bound + (comparison != COMPARE_LESS)) * unit;
    bool equal = comparison == COMPARE_EQUAL;
    if ((equal || comparison == COMPARE_GREATER || comparison == COMPARE_GREATER_EQUAL) &&
        (start->null || low > start->as.i))
        *start = (Value){.as.i = low};
    if ((equal || comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL) &&
        (finish->null || high < finish->as.i))
        *finish = (Value){.as.i = high};
}

/* Filling only up to the last row would pass for the whole range that such a condition gives. */
static bool check_bound_is_constant(Planner *p, const Expr *condition, const Expr *time, const GapfillPlan *gapfill) {
    for (uint32_t side = 0; condition->kind == EXPR_COMPARE && side < 2; side++) {
        const Expr *bound = condition->args[1 - side];
        Comparison comparison = side == 0 ? condition->comparison : comparison_mirrored(condition->comparison);
        bool starts = comparison == COMPARE_GREATER || comparison == COMPARE_GREATER_EQUAL;
        bool finishes = comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL;
        if (bound->kind != EXPR_CONSTANT && units_in(condition->args[side], time) > 0 &&
            ((starts && gapfill->start.null) || (finishes && gapfill->finish.null))) {
            fail_at(p, bound->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "the range to fill must be constant");
            return error_hint(p->err, "Give the %s as a value or a parameter, or join to generate_series instead.",
                              starts ? "start" : "finish");
        }
    }
    return true;
}

static bool take_range_from(Planner *p, Expr *where, const Expr *time, GapfillPlan *gapfill) {
    ExprList conjuncts = {0};
    Value start = {.null = true}, finish = {.null = true};
    if ((where = simplify(p, where)) == NULL || !push_condition(p, &conjuncts, where))
        return false;
    for (uint32_t i = 0; i < conjuncts.count; i++)
        narrow_range(conjuncts.items[i], time, &start, &finish);
    gapfill->start = gapfill->start.null ? start : gapfill->start;
    gapfill->finish = gapfill->finish.null ? finish : gapfill->finish;
    for (uint32_t i = 0; i < conjuncts.count && p->parameter_types == NULL; i++)
        if (!check_bound_is_constant(p, conjuncts.items[i], time, gapfill))
            return false;
    return true;
}

static bool varies_within(const Expr *expr, const Expr *bucket) {
    if (expr_equal(expr, bucket))
        return false;
    bool varies = expr->kind == EXPR_COLUMN || expr->kind == EXPR_SUBQUERY ||
                  (expr->kind == EXPR_CALL && expr->function->per_row);
    for (uint32_t i = 0; i < expr->arg_count && !varies; i++)
        varies = varies_within(expr->args[i], bucket);
    return varies;
}

/* A key such as the bucket's label makes no groups of its own, which would each be filled. Without it, `regroup`
 * computes it from the bucket, in the added rows too. */
static void drop_keys_of_bucket(AggregatePlan *aggregate, const Expr *bucket) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < aggregate->key_ids.count; i++) {
        if (expr_equal(aggregate->keys[i], bucket) || varies_within(aggregate->keys[i], bucket)) {
            aggregate->keys[kept] = aggregate->keys[i];
            aggregate->key_ids.ids[kept++] = aggregate->key_ids.ids[i];
        }
    }
    aggregate->key_ids.count = kept;
}

bool prepare_gapfill(Planner *p, Select *select, Expr *where) {
    if (select->bucket == NULL)
        return select->fills.count == 0 || fail_at(p, select->fills.items[0].from->position, SQLSTATE_GROUPING_ERROR,
                                                   "locf and interpolate need a GROUP BY on time_bucket_gapfill");
    AggregatePlan *aggregate = &select->aggregate;
    GapfillPlan *gapfill = &select->gapfill;
    drop_keys_of_bucket(aggregate, select->bucket);
    for (uint32_t i = 0; i < aggregate->key_ids.count; i++) {
        if (expr_equal(aggregate->keys[i], select->bucket))
            gapfill->bucket = aggregate->key_ids.ids[i];
        else if (!push_column(p, &gapfill->groups, aggregate->key_ids.ids[i]))
            return false;
    }
    if (gapfill->groups.count == aggregate->key_ids.count || select->sets.count > 0)
        return fail_at(p, select->bucket->position, SQLSTATE_GROUPING_ERROR,
                       "time_bucket_gapfill must be a plain key of GROUP BY");
    return where == NULL || take_range_from(p, where, select->bucket->args[1], gapfill);
}

Plan *plan_gapfill(Planner *p, Select *select, Plan *input) {
    if (select->bucket == NULL)
        return input;
    GapfillPlan *gapfill = &select->gapfill;
    ProjectPlan project = {0};
    for (uint32_t i = 0; i < select->fills.count; i++) {
        FillUse use = select->fills.items[i];
        const Expr *from = add_projected(p, &project, use.from, "to_fill");
        if (from == NULL || !ARENA_PUSH(p->arena, gapfill->fills, gapfill->fill_count,
                                        ((Fill){use.method, from->column, use.id}), p->err))
            return NULL;
    }
    Plan *step = make_plan(p, PLAN_GAPFILL, (Plan *[]){make_project(p, input, project)}, 1);
    if (step != NULL)
        step->gapfill = *gapfill;
    return step;
}
