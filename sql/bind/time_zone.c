/* Time zones. Every TIMESTAMP is held alike, but AT TIME ZONE must know which way to convert. So the binder marks the
 * expressions that are wall-clock times: those that PostgreSQL would type as `timestamp without time zone`, if every
 * stored column were a `timestamptz`. */
#include "storage/base/time_zone.h"
#include "sql/bind/binder.h"
#include "storage/base/text_scan.h"

bool are_wall_clock(Expr *const *exprs, size_t count, size_t stride) {
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        const Expr *expr = exprs[i * stride];
        if (type_element(expr->type) == TYPE_TIMESTAMP && !expr->wall_clock)
            return false;
        any |= expr->wall_clock;
    }
    return any;
}

bool gives_wall_clock(const char *function, ExprList args) {
    if (strcmp(function, "date_trunc") == 0 && args.count == 3)
        return false;
    bool shifts_date = (strcmp(function, "+") == 0 || strcmp(function, "-") == 0) && args.count == 2 &&
                       (args.items[0]->type == TYPE_DATE || args.items[1]->type == TYPE_DATE);
    return shifts_date || strcmp(function, "make_timestamp") == 0 || are_wall_clock(args.items, args.count, 1);
}

Expr *mark_wall_clock(Planner *p, Expr *expr, bool wall_clock) {
    if (expr == NULL || expr->wall_clock == (wall_clock && type_element(expr->type) == TYPE_TIMESTAMP))
        return expr;
    Expr *marked = expr_clone(p->arena, expr, p->err);
    if (marked != NULL)
        marked->wall_clock = wall_clock;
    return marked;
}

Expr *bind_at_time_zone(Scope *scope, const Ast *ast) {
    ExprList args = {0};
    if (!bind_arguments(scope, ast->args, &args))
        return NULL;
    bool from_wall_clock = args.count == 2 && args.items[1]->wall_clock;
    Expr *call = make_call(scope->planner, from_wall_clock ? "to_instant" : "timezone", args.items, args.count);
    return mark_wall_clock(scope->planner, call, !from_wall_clock);
}

static bool names_a_zone(const Expr *expr) {
    if (expr->type != TYPE_NULL || expr->constant.null)
        return expr->type == TYPE_TEXT;
    Text text = expr->constant.as.text;
    return text.size > 0 && ascii_is_letter(text.data[0]) &&
           (text_holds(text, "/") ? !text_holds(text, " ") : time_zone_find(text, &(TimeZone){0}, &(Error){0}));
}

bool bind_optional_arguments(Scope *scope, const Ast *ast, const char *const names[3], Expr *out[3]) {
    Planner *p = scope->planner;
    for (uint32_t i = 2, next = 0; i < ast->args.count; i++) {
        const Ast *arg = ast->args.items[i];
        Expr *value = bind_expr(scope, arg->kind == AST_NAMED ? arg->args.items[0] : arg);
        if (value == NULL)
            return false;
        uint32_t place = arg->kind == AST_NAMED ? 0 : next == 0 && !names_a_zone(value) ? 1 : next;
        while (arg->kind == AST_NAMED && place < 3 && strcmp(names[place], arg->name) != 0)
            place++;
        if (place == 3 || out[place] != NULL)
            return fail_at(p, arg->position, SQLSTATE_UNDEFINED_FUNCTION,
                           "%s takes a width, a time, and then %s, %s and %s, each once", ast->call->name, names[0],
                           names[1], names[2]);
        if ((out[place] = place == 0 ? require_type(p, value, TYPE_TEXT, names[0]) : value) == NULL)
            return false;
        next = place + 1;
    }
    return true;
}

Expr *bind_time_bucket(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    ExprList args = {0};
    Expr *optional[3] = {0};
    if (!bind_arguments(scope, (AstList){ast->args.items, MIN(ast->args.count, 2)}, &args) ||
        !bind_optional_arguments(scope, ast, (const char *[]){"timezone", "origin", "offset"}, optional))
        return NULL;
    bool wall_clock = optional[0] == NULL && are_wall_clock(args.items, args.count, 1);
    /* A string would otherwise be taken for a zone. */
    if (args.count == 2 && !type_is_number(args.items[1]->type))
        for (size_t i = 1; i < 3; i++)
            if (optional[i] != NULL && optional[i]->type == TYPE_NULL &&
                (optional[i] = make_cast(p, optional[i], i == 1 ? TYPE_TIMESTAMP : TYPE_INTERVAL)) == NULL)
                return NULL;
    for (size_t i = 0; i < 3; i++)
        if (optional[i] != NULL && !push_expr(p, &args, optional[i]))
            return NULL;
    return mark_wall_clock(p, make_call(p, "time_bucket", args.items, args.count), wall_clock);
}
