/* The counter functions. Their argument is traced down to the scan that reads it, which knows each series' stored
 * order, and what they need of it is carried up as hidden columns. So no filter or join can change an increment. */
#include "sql/bind/binder.h"
#include "sql/bind/withheld.h"
#include "sql/functions/counter/rate_rule.h"
#include "sql/functions/registry.h"
#include "sql/parse/parser.h"
#include "sql/plan/node.h"
#include "storage/base/value_text.h"
#include "storage/read/reader.h"

/* The time of the counter's row, which is traced like a virtual column. */
#define VIRTUAL_TIME VIRTUAL_NONE

typedef struct {
    const Table *table;
    uint32_t column;
} Counter;

typedef struct {
    Planner *planner;
    const char *function;
    VirtualKind virtual_kind;
    bool united;       /* Whether it has passed a UNION ALL, whose branches need one unit of time. */
    int64_t time_unit; /* Of the time that was traced, in nanoseconds. */
    struct {
        Counter *items;
        uint32_t count;
    } counters;
} Trace;

bool is_counter_function(const char *name) {
    return strcmp(name, "rate") == 0 || strcmp(name, "increase") == 0 || strcmp(name, "resets") == 0 ||
           strcmp(name, "histogram_quantile") == 0;
}

static Expr *new_scan_column(Planner *p, const Schema *schema, ScanColumn column) {
    static const char *const names[] = {
        [VIRTUAL_INCREMENT] = "increment", [VIRTUAL_COVERED] = "covered", [VIRTUAL_CONTINUES] = "continues",
        [VIRTUAL_RESET] = "reset",         [VIRTUAL_SERIES] = "series",   [VIRTUAL_ROW] = "row"};
    if (column.virtual_kind == VIRTUAL_SERIES || column.virtual_kind == VIRTUAL_ROW)
        return new_column(p, names[column.virtual_kind], TYPE_BIGINT);
    const ColumnSchema *stored = &schema->columns[column.column];
    if (column.virtual_kind == VIRTUAL_NONE)
        return new_column(p, stored->name, stored->type);
    const char *name = arena_printf(p->arena, p->err, "%s(%s)", names[column.virtual_kind], stored->name);
    return name != NULL ? new_column(p, name, scan_column_type(schema, column)) : NULL;
}

Expr *scan_column(Planner *p, Plan *step, ScanColumn column) {
    ScanPlan *scan = &step->scan;
    /* The table's own columns come first, in order. */
    for (uint32_t i = column.column; i < scan->ids.count; i++)
        if (scan->columns[i].column == column.column && scan->columns[i].virtual_kind == column.virtual_kind)
            return make_column(p, scan->ids.ids[i]);
    Expr *added = new_scan_column(p, table_schema(scan->table), column);
    ScanColumn *columns = (ScanColumn *)scan->columns;
    uint32_t count = scan->ids.count;
    if (added == NULL || !ARENA_PUSH(p->arena, columns, count, column, p->err) ||
        !push_column(p, &scan->ids, added->column))
        return NULL;
    scan->columns = columns;
    p->facts[added->column].scan = step;
    return added;
}

static void *fail_not_counter(Trace *trace, const char *column) {
    Planner *p = trace->planner;
    fail_at(p, 0, SQLSTATE_WRONG_OBJECT_TYPE, "%s() needs a counter column, and %s%s%s is not one", trace->function,
            column != NULL ? "\"" : "", column != NULL ? column : "its argument", column != NULL ? "\"" : "");
    error_hint(p->err, "Declare the column as DELTA (the count since the previous sample) or CUMULATIVE (a running "
                       "total), as in CREATE TABLE t (ts TIMESTAMP, value BIGINT DELTA) WITH (time = 'ts'), and pass "
                       "it on unchanged.");
    return NULL;
}

/* Whole seconds since 1970 stay below this until the year 5138, and milliseconds passed it in 1973. */
#define MOST_PLAUSIBLE_SECONDS INT64_C(100000000000)

static bool check_time_unit(Planner *p, const Table *table) {
    const Schema *schema = table_schema(table);
    ColumnStats times = table_column_stats(table, (uint32_t)schema->time);
    int64_t most = schema->time_unit == TICK_UNSET ? MOST_PLAUSIBLE_SECONDS
                                                   : INT64_MAX / ticks_of_unit(schema_time_unit(schema)).per_unit;
    if (times.max <= most && times.min >= -most - 1)
        return true;
    int64_t time = times.max > most ? times.max : times.min;
    const char *likely = time / 1000 <= MOST_PLAUSIBLE_SECONDS      ? "ms"
                         : time / 1000000 <= MOST_PLAUSIBLE_SECONDS ? "us"
                                                                    : "ns";
    const char *name = sql_quote_name(schema->name, p->arena, p->err);
    if (name == NULL)
        return false;
    fail_at(p, 0, SQLSTATE_OUT_OF_RANGE, "rate() needs the time_unit of table \"%s\": time %lld is too large for %s",
            schema->name, (long long)time, schema->time_unit == TICK_MILLISECOND ? "milliseconds" : "seconds");
    return error_hint(p->err, "Say what it counts ('s', 'ms', 'us' or 'ns'): ALTER TABLE %s SET (time_unit = '%s').",
                      name, likely);
}

/* A timestamp, or an integer that counts `trace->time_unit`. */
static Expr *time_of(Trace *trace, Plan *step) {
    Planner *p = trace->planner;
    const Schema *schema = table_schema(step->scan.table);
    if (schema->time == NO_COLUMN) {
        fail_at(p, 0, SQLSTATE_WRONG_OBJECT_TYPE, "rate() needs to know when each sample of \"%s\" was taken",
                schema->name);
        error_hint(p->err, "Create the table WITH (time = '...'), naming a TIMESTAMP column.");
        return NULL;
    }
    Expr *time = scan_column(p, step, (ScanColumn){(uint32_t)schema->time, VIRTUAL_NONE});
    trace->time_unit = 1000;
    if (!type_is_integer(schema->columns[schema->time].type))
        return make_cast(p, time, TYPE_TIMESTAMP);
    int64_t unit = schema_time_unit(schema);
    if (!check_time_unit(p, step->scan.table))
        return NULL;
    if (!trace->united) {
        trace->time_unit = unit;
        return time;
    }
    Expr *args[] = {make_cast(p, time, TYPE_BIGINT), make_bigint(p, unit)};
    return args[0] != NULL && args[1] != NULL ? make_call(p, "timestamp_of_count", args, 2) : NULL;
}

/* Under UNION ALL, the series of different counters must not share ids. */
static Expr *series_of(Trace *trace, Plan *step, uint32_t column) {
    Planner *p = trace->planner;
    Counter counter = {step->scan.table, column};
    const Counter *known = trace->counters.items;
    Expr *series = scan_column(p, step, (ScanColumn){0, VIRTUAL_SERIES});
    uint32_t index = 0;
    while (index < trace->counters.count && (known[index].table != counter.table || known[index].column != column))
        index++;
    if (series == NULL || (index == trace->counters.count && !LIST_PUSH(p, trace->counters, counter)))
        return NULL;
    if (index == 0)
        return series;
    return make_operator(p, "+", series, make_bigint(p, (int64_t)index * MAX_SERIES));
}

static Expr *trace_scan(Trace *trace, Plan *step, int index) {
    ScanColumn read = step->scan.columns[index];
    const ColumnSchema *stored = &table_schema(step->scan.table)->columns[read.column];
    if (read.virtual_kind != VIRTUAL_NONE || stored->counter == COUNTER_NONE)
        return fail_not_counter(trace, read.virtual_kind == VIRTUAL_NONE ? stored->name : NULL);
    if (trace->virtual_kind == VIRTUAL_TIME)
        return time_of(trace, step);
    if (trace->virtual_kind == VIRTUAL_SERIES)
        return series_of(trace, step, read.column);
    return scan_column(trace->planner, step, (ScanColumn){read.column, trace->virtual_kind});
}

static Expr *trace_column(Trace *trace, Plan *step, ColumnId column);

/* The same, as a column of `*plan`. */
static Expr *trace_to_column(Trace *trace, Plan **plan, ColumnId column) {
    return project_one(trace->planner, plan, trace_column(trace, *plan, column), "hidden");
}

static bool takes_columns(const Plan *step, uint32_t index, ColumnList inputs) {
    for (uint32_t i = 0; i < inputs.count; i++)
        if (step->append.inputs[i].ids[index] != inputs.ids[i])
            return false;
    return true;
}

/* NULL if the projection only passes the column on. */
static const Expr *definition_of(const ProjectPlan *project, ColumnId column) {
    int index = column_list_find(project->ids, column);
    return index >= 0 ? project->exprs[index] : NULL;
}

/* A branch's counter may have been widened to the union's type, and its increments then are too. */
static Expr *trace_branch(Trace *trace, Plan **branch, ColumnId column) {
    Planner *p = trace->planner;
    const Expr *cast = NULL;
    for (const Plan *step = *branch; cast == NULL && step->kind == PLAN_PROJECT; step = step->children[0])
        cast = definition_of(&step->project, column);
    bool widened = cast != NULL && cast->kind == EXPR_CALL && function_is_cast(cast->function) &&
                   cast->args[0]->kind == EXPR_COLUMN && cast_kind(cast->args[0]->type, cast->type) == CAST_IMPLICIT;
    Expr *found = trace_column(trace, *branch, widened ? cast->args[0]->column : column);
    if (widened && trace->virtual_kind == VIRTUAL_INCREMENT)
        found = make_cast(p, found, increment_type(cast->type));
    return project_one(p, branch, found, "hidden");
}

static Expr *trace_append(Trace *trace, Plan *step, int index) {
    Planner *p = trace->planner;
    AppendPlan *append = &step->append;
    ColumnList inputs = {0};
    Field field = {0};
    trace->united = true;
    for (uint32_t i = 0; i < step->child_count; i++) {
        const Expr *found = trace_branch(trace, &step->children[i], append->inputs[i].ids[index]);
        if (found == NULL || !push_column(p, &inputs, found->column))
            return NULL;
        field = p->columns[found->column];
    }
    for (uint32_t i = 0; i < append->ids.count; i++)
        if (takes_columns(step, i, inputs))
            return make_column(p, append->ids.ids[i]);
    for (uint32_t i = 0; i < inputs.count; i++)
        if (!push_column(p, &append->inputs[i], inputs.ids[i]))
            return NULL;
    Expr *united = new_column(p, field.name, field.type);
    return united != NULL && push_column(p, &append->ids, united->column) ? united : NULL;
}

static Expr *trace_shared(Trace *trace, SharedPlan *shared, int index) {
    Planner *p = trace->planner;
    bool first_reader = shared->inputs.ids[index] == shared->ids.ids[index];
    Expr *found = trace_to_column(trace, &shared->plan->children[0], shared->inputs.ids[index]);
    if (found == NULL)
        return NULL;
    int known = column_list_find(shared->inputs, found->column);
    if (known >= 0)
        return make_column(p, shared->ids.ids[known]);
    Expr *own = first_reader ? found : new_column(p, p->columns[found->column].name, found->type);
    return own != NULL && push_column(p, &shared->inputs, found->column) && push_column(p, &shared->ids, own->column)
               ? own
               : NULL;
}

static Expr *trace_lateral(Trace *trace, Plan *top, ColumnId column) {
    Expr *found = trace_to_column(trace, &top->children[0], column);
    bool given = found != NULL && (column_list_find(top->outputs, found->column) >= 0 ||
                                   push_column(trace->planner, &top->outputs, found->column));
    return given ? found : NULL;
}

static ColumnId copied_column(const ProjectPlan *project, ColumnId column) {
    const Expr *definition = definition_of(project, column);
    return definition != NULL && definition->kind == EXPR_COLUMN ? definition->column : column;
}

/* An expression over the columns of `step`, one of which is `column`. */
static Expr *trace_column(Trace *trace, Plan *step, ColumnId column) {
    Planner *p = trace->planner;
    for (;;) {
        int index = -1;
        switch (step->kind) {
        case PLAN_SCAN: index = column_list_find(step->scan.ids, column); break;
        case PLAN_APPEND: index = column_list_find(step->append.ids, column); break;
        case PLAN_SHARED: index = column_list_find(step->shared.ids, column); break;
        case PLAN_JOIN: {
            uint32_t right = label_plan(p, step->children[1]);
            step = step->children[p->facts[column].label == right];
            continue;
        }
        case PLAN_PROJECT:
            column = copied_column(&step->project, column);
            step = step->children[0];
            continue;
        case PLAN_LATERAL:
            if (column_list_find(step->lateral.query->subquery.plan->outputs, column) >= 0)
                return trace_lateral(trace, step->lateral.query->subquery.plan, column);
            step = step->children[0];
            continue;
        default:
            if (node_class(step)->passage == PASSES_NOTHING || step->kind == PLAN_GAPFILL)
                break;
            step = step->children[0];
            continue;
        }
        if (step->kind == PLAN_SOURCE && !check_not_withheld(p->session, step->source.source, p->err))
            return NULL;
        if (index < 0)
            return fail_not_counter(trace, p->columns[column].name);
        return step->kind == PLAN_SCAN     ? trace_scan(trace, step, index)
               : step->kind == PLAN_APPEND ? trace_append(trace, step, index)
                                           : trace_shared(trace, &step->shared, index);
    }
}

/* The query around this one that has the column in its FROM. */
static Scope *find_owner(Scope *scope, ColumnId column) {
    for (;; scope = scope->parent)
        for (uint32_t i = 0; i < scope->input.names.count; i++)
            if (scope->input.names.items[i].id == column)
                return scope;
}

static Expr *as_outer(Planner *p, Expr *expr, void *owner) {
    if (expr->kind != EXPR_COLUMN)
        return map_arguments(p, expr, as_outer, owner);
    return refer_to(&(Scope){.planner = p, .depth = UINT32_MAX}, owner, expr->column);
}

static const Expr *without_casts(const Expr *expr) {
    while (expr->kind == EXPR_CALL && function_is_cast(expr->function))
        expr = expr->args[0];
    return expr;
}

/* An expression has no increments, but a rate can be scaled or added afterwards. */
static void *fail_on_expression(Trace *trace, const Expr *argument) {
    Planner *p = trace->planner;
    const char *function = trace->function, *operator= argument->kind == EXPR_CALL ? argument->function->name : "";
    fail_not_counter(trace, NULL);
    if (strlen(operator) != 1 || strchr("*/+-", *operator) == NULL || argument->arg_count != 2)
        return NULL;
    const Expr *left = without_casts(argument->args[0]), *right = without_casts(argument->args[1]);
    bool swapped = *operator== '*' && left->kind == EXPR_CONSTANT;
    const Expr *counter = swapped ? right : left, *other = swapped ? left : right;
    char buffer[DATUM_TEXT_MAX];
    if (counter->kind != EXPR_COLUMN || strcmp(function, "resets") == 0 || strcmp(function, "histogram_quantile") == 0)
        return NULL;
    const char *name = p->columns[counter->column].name;
    if (other->kind == EXPR_COLUMN && *operator!= '*') {
        error_hint(p->err, "Combine the results instead: %s(%s) %s %s(%s).", function, name, operator, function,
                   p->columns[other->column].name);
    } else if (other->kind == EXPR_CONSTANT && !other->constant.null && strchr("*/", *operator) != NULL) {
        Text factor = datum_format(other->type, other->constant.as, buffer);
        error_hint(p->err, "Scale the result instead: %s(%s) %s %.*s.", function, name, operator,(int) factor.size,
                   factor.data);
    } else {
        error_hint(p->err, "Give it the column alone, and compute with the result, as in %s(%s) * 8.", function, name);
    }
    return NULL;
}

static Expr *trace_argument(Trace *trace, Scope *scope, const Expr *counter) {
    if (counter->kind != EXPR_COLUMN && counter->kind != EXPR_OUTER)
        return fail_on_expression(trace, counter);
    Scope *owner = counter->kind == EXPR_OUTER ? find_owner(scope, counter->column) : scope;
    Expr *found = trace_column(trace, owner->input.plan, counter->column);
    return found == NULL || owner == scope ? found : as_outer(trace->planner, found, owner);
}

/* A bucket's bound is a label, and so comes as text. */
static bool bind_histogram_arguments(Scope *scope, const Ast *call, ExprList *args) {
    Planner *p = scope->planner;
    Trace trace = {p, call->call->name, VIRTUAL_INCREMENT};
    if (call->args.count != 3 || call->call->distinct)
        return fail_at(p, call->position, SQLSTATE_UNDEFINED_FUNCTION,
                       "histogram_quantile() takes a quantile, a bucket's bound and a counter column");
    Expr *bound =
        push_expr(p, args, bind_expr(scope, call->args.items[0])) ? bind_expr(scope, call->args.items[1]) : NULL;
    if (bound == NULL || !push_expr(p, args, bound->type == TYPE_TEXT ? make_cast(p, bound, TYPE_DOUBLE) : bound))
        return false;
    const Expr *counter = bind_expr(scope, call->args.items[2]);
    return counter != NULL &&
           (push_expr(p, args, trace_argument(&trace, scope, counter)) || place_error(p, counter->position));
}

bool bind_counter_arguments(Scope *scope, const Ast *call, ExprList *args, const char **aggregate) {
    static const VirtualKind for_rate[] = {VIRTUAL_INCREMENT, VIRTUAL_COVERED, VIRTUAL_TIME, VIRTUAL_SERIES,
                                           VIRTUAL_CONTINUES};
    Planner *p = scope->planner;
    Trace trace = {p, call->call->name};
    if (strcmp(trace.function, "histogram_quantile") == 0)
        return bind_histogram_arguments(scope, call, args);
    if (call->args.count != 1 || call->call->distinct)
        return fail_at(p, call->position, SQLSTATE_UNDEFINED_FUNCTION, "%s() takes one counter column", trace.function);
    const Expr *counter = bind_expr(scope, call->args.items[0]);
    if (counter == NULL)
        return false;
    bool is_rate = strcmp(trace.function, "rate") == 0;
    *aggregate = is_rate ? "rate_of" : "sum";
    for (size_t i = 0; i < (is_rate ? COUNT_OF(for_rate) : 1); i++) {
        trace.virtual_kind = strcmp(trace.function, "resets") == 0 ? VIRTUAL_RESET : for_rate[i];
        if (!push_expr(p, args, trace_argument(&trace, scope, counter)))
            return place_error(p, counter->position);
    }
    return !is_rate || push_expr(p, args, make_bigint(p, trace.time_unit));
}
