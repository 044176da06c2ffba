/* Each rule knows one cause. It speaks only if the plan has the cause's shape and the measurements show its effect, and
 * it is asked only about an operator that took much of a query's time. */
#include "sql/profile/advice.h"
#include "counters/simulate/geometry.h"
#include "sql/functions/aggregate.h"
#include "sql/plan/expr_tools.h"
#include "sql/plan/properties.h"
#include "sql/profile/page.h"
#include "storage/table/table.h"

enum {
    LEAST_NS = 1000000, /* An operator matters if it took this long, and this much of the query's time. */
    LEAST_PERCENT = 25,
    MANY_ROWS = 100000,
    MANY_TIMES = 8,
    SLOW_ROW_NS = 5, /* Arithmetic and comparisons take under 2. */
};

typedef struct {
    const Query *query;
    const Profile *profile;
    const Operator *op;
    const Plan *plan;
    const ProfiledOperator *measured;
    ExprList conjuncts; /* Of a scan's filter. */
    const char *finding, *remedy;
    Arena *scratch;
    Error *err;
} Case;

/* A rule that applies calls both. After a failure, the text stays NULL. */
#define FIND(self, ...) ((self)->finding = arena_printf((self)->scratch, (self)->err, __VA_ARGS__))
#define PRESCRIBE(self, ...) ((self)->remedy = arena_printf((self)->scratch, (self)->err, __VA_ARGS__), true)

static Label rows(uint64_t count) { return label_count((double)count); }
static Label memory(const Case *self) { return label_bytes((double)self->measured->peak_bytes); }

static const ProfiledOperator *input(const Case *self, uint32_t side) {
    return &self->profile->operators[self->op->children[side]->id];
}

static double cache_size(void) { return (double)geometry_of_caches().last.size; }
static bool exceeds_cache(const Case *self) { return (double)self->measured->peak_bytes > cache_size(); }

static double ns_per_row(const Case *self) {
    return (double)self->measured->cpu_ns / (double)MAX(self->measured->rows_in, 1);
}

/* Expressions */

typedef struct {
    bool (*is_sought)(const Expr *expr, const Plan *plan);
    const Plan *plan;
    const Expr *found;
} Search;

static bool look_at(const Expr *expr, void *context) {
    Search *search = context;
    search->found = search->is_sought(expr, search->plan) ? expr : NULL;
    return search->found == NULL;
}

static bool look_within(Expr **slot, void *search) { return expr_walk(*slot, look_at, search); }

/* The first such part of the operator's expressions, or NULL. */
static const Expr *find_expr(const Case *self, bool (*is_sought)(const Expr *expr, const Plan *plan)) {
    Search search = {is_sought, self->plan};
    node_each_expr((Plan *)self->plan, look_within, &search);
    return search.found;
}

static bool is_correlated(const Expr *expr, const Plan *plan) {
    return expr->kind == EXPR_SUBQUERY && expr->arg_count > 0;
}

static bool subquery_for_each_row(Case *self) {
    if (find_expr(self, is_correlated) == NULL || ns_per_row(self) < 30 * SLOW_ROW_NS)
        return false;
    FIND(self, "spent %s on each of %s rows, running a subquery again for each new value.",
         label_duration(ns_per_row(self)).text, rows(self->measured->rows_in).text);
    return PRESCRIBE(self, "Rewrite it as a join or a window function; for the latest earlier row, use ASOF JOIN.");
}

static bool is_same_in_series(const Expr *expr, void *plan) {
    return expr->kind != EXPR_COLUMN || plan_key_bit(plan, expr->column) != 0;
}

static bool is_text_call(const Expr *expr, const Plan *plan) {
    if (expr->kind != EXPR_CALL || expr->arg_count == 0 ||
        (expr->type != TYPE_TEXT && expr->args[0]->type != TYPE_TEXT))
        return false;
    return !expr_walk(expr, is_same_in_series, plan->child_count > 0 ? plan->children[0] : (Plan *)plan);
}

/* Joins, sorts and large aggregations take as long for a row without any text. */
static bool text_for_each_row(Case *self) {
    PlanKind kind = self->plan->kind;
    bool is_small_aggregate =
        kind == PLAN_AGGREGATE && self->measured->peak_bytes < 8 << 20 && ns_per_row(self) > 2 * SLOW_ROW_NS;
    bool only_evaluates = kind == PLAN_SCAN || kind == PLAN_FILTER || kind == PLAN_PROJECT || is_small_aggregate;
    if (!only_evaluates || self->measured->rows_in < BATCH_ROWS || ns_per_row(self) < SLOW_ROW_NS ||
        find_expr(self, is_text_call) == NULL)
        return false;
    FIND(self, "spent %s on each of %s rows, making or searching text.", label_duration(ns_per_row(self)).text,
         rows(self->measured->rows_in).text);
    return PRESCRIBE(self, "Work on numbers and times as they are, or store the result in a column of its own.");
}

/* Scans */

static bool is_wasteful_scan(const Case *self) {
    const ProfiledOperator *scan = self->measured;
    return self->plan->kind == PLAN_SCAN && scan->rows_in >= MANY_ROWS && scan->rows_in > MANY_TIMES * scan->rows_out &&
           scan->blocks_skipped < scan->blocks_read;
}

static bool is_call_on_time(const Expr *expr, const Plan *plan) {
    for (uint32_t i = 0; expr->kind == EXPR_CALL && i < expr->arg_count; i++)
        if (expr->args[i]->kind == EXPR_COLUMN && scan_gives_time(&plan->scan, expr->args[i]->column))
            return true;
    return false;
}

static bool time_inside_call(Case *self) {
    if (!is_wasteful_scan(self) || find_expr(self, is_call_on_time) == NULL)
        return false;
    const Schema *schema = table_schema(self->plan->scan.table);
    FIND(self, "read %s rows to keep %s: this filter cannot skip blocks.", rows(self->measured->rows_in).text,
         rows(self->measured->rows_out).text);
    return PRESCRIBE(self, "Compare %s itself with a range.", schema->columns[schema->time].name);
}

/* The column that a conjunct tests against constants, if the scan finds that neither by key nor by time. */
static const Expr *tested_field(const ScanPlan *scan, const Expr *test) {
    bool is_plain = test->kind == EXPR_IN || (test->kind == EXPR_COMPARE && test->comparison != COMPARE_NOT_EQUAL &&
                                              test->args[1]->kind == EXPR_CONSTANT);
    const Expr *column = is_plain && test->args[0]->kind == EXPR_COLUMN ? test->args[0] : NULL;
    return column != NULL && !scan_gives_key(scan, column->column) && !scan_gives_time(scan, column->column) ? column
                                                                                                             : NULL;
}

/* A test of a series' values gets no advice: they are scattered by nature, and no layout would help. */
static bool filter_outside_key(Case *self) {
    const ScanPlan *scan = &self->plan->scan;
    for (uint32_t i = 0; is_wasteful_scan(self) && i < self->conjuncts.count; i++) {
        const Expr *test = self->conjuncts.items[i], *column = tested_field(scan, test);
        if (column == NULL)
            continue;
        bool is_label = column->type == TYPE_TEXT && (test->kind == EXPR_IN || expr_is_equality(test));
        if (!is_label && (column->type == TYPE_TEXT || table_schema(scan->table)->time != NO_COLUMN))
            continue;
        const char *name = self->query->plan->columns[column->column].name;
        FIND(self, "read %s rows to keep %s: nearly every block had to be searched for %s.",
             rows(self->measured->rows_in).text, rows(self->measured->rows_out).text, name);
        return is_label ? PRESCRIBE(self, "If %s has few values, put it in the table's series key.", name)
                        : PRESCRIBE(self, "Store the rows in order of %s, so that blocks can be skipped.", name);
    }
    return false;
}

static bool file_is_parsed(Case *self) {
    const Source *source = self->plan->kind == PLAN_SOURCE ? self->plan->source.source : NULL;
    if (source == NULL || strncmp(source->name, "read_", strlen("read_")) != 0 || self->measured->rows_out < MANY_ROWS)
        return false;
    FIND(self, "parsed %s rows from text, as it will each time.", rows(self->measured->rows_out).text);
    return PRESCRIBE(self, "Load them once, with IMPORT or CREATE TABLE AS, and query the table.");
}

/* Joins */

/* A join of series in step holds nothing. */
static bool is_holding_join(const Case *self) {
    return self->plan->kind == PLAN_JOIN && strcmp(self->op->method, method_name(METHOD_SERIES_JOIN)) != 0;
}

static bool join_without_keys(Case *self) {
    if (!is_holding_join(self) || self->plan->join.key_count > 0 || self->plan->join.condition == NULL ||
        self->plan->join.asof != NULL)
        return false;
    uint64_t left = input(self, 0)->rows_out, right = input(self, 1)->rows_out;
    /* A band join has no keys either, but spends far less than this for each pair. */
    double pairs = (double)left * (double)right;
    if (MIN(left, right) < MANY_TIMES || pairs < MANY_TIMES * (double)self->measured->rows_out ||
        (double)self->measured->cpu_ns < pairs / 50)
        return false;
    FIND(self, "tried each of %s rows with each of %s to keep %s pairs: its condition has no equality.",
         rows(left).text, rows(right).text, rows(self->measured->rows_out).text);
    return PRESCRIBE(self, "Equate something of one side with something of the other, such as a key or a time_bucket.");
}

static bool larger_side_is_held(Case *self) {
    if (!is_holding_join(self) || self->plan->join.asof != NULL)
        return false;
    const ProfiledOperator *streamed = input(self, 0), *held = input(self, 1);
    double held_error = (double)held->rows_out / MAX(self->plan->children[1]->estimated_rows, 1),
           streamed_error = self->plan->children[0]->estimated_rows / (double)MAX(streamed->rows_out, 1);
    /* The held keys may have filtered the other side's scan, so it is that scan's estimate that seems wrong. */
    bool was_filtered = held_error < streamed_error && streamed->blocks_skipped > 0;
    if (held->rows_out < MANY_ROWS || held->rows_out < 2 * streamed->rows_out || was_filtered ||
        held_error * streamed_error < MANY_TIMES || self->measured->build_ns < self->measured->cpu_ns / 2)
        return false;
    FIND(self, "held %s rows to match %s: an estimate was %s times too %s, so the larger side was held.",
         rows(held->rows_out).text, rows(streamed->rows_out).text, label_count(MAX(held_error, streamed_error)).text,
         held_error > streamed_error ? "low" : "high");
    return PRESCRIBE(self, "Store the rows of the %s side in a table first, so that their number is known.",
                     held_error > streamed_error ? "larger" : "smaller");
}

static bool join_exceeds_cache(Case *self) {
    if (!is_holding_join(self) || !exceeds_cache(self))
        return false;
    FIND(self, "held %s rows: the %s hash table exceeds the %s cache.", rows(input(self, 1)->rows_out).text,
         memory(self).text, label_bytes(cache_size()).text);
    return PRESCRIBE(self, "Filter or aggregate that side first. Two tables of series hold nothing if they are joined "
                           "on the series key and the time.");
}

/* The cost of the extra rows may fall on the join, or on any operator that they pass through. */
static bool join_multiplies_rows(Case *self) {
    const Operator *op = self->op;
    while (op->plan != NULL && op->plan->kind != PLAN_JOIN && op->child_count > 0)
        op = op->children[0];
    const ProfiledOperator *join = &self->profile->operators[op->id];
    if (op->plan == NULL || op->plan->kind != PLAN_JOIN || op->plan->join.key_count == 0 ||
        join->rows_out < MAX(MANY_TIMES * join->rows_in, MANY_ROWS) ||
        (op != self->op && self->measured->rows_in < join->rows_out / 2))
        return false;
    FIND(self, "%s %s rows out of %s, since keys repeat on both sides%s.", op == self->op ? "made" : "got",
         rows(join->rows_out).text, rows(join->rows_in).text, op == self->op ? "" : " of the join beneath");
    return PRESCRIBE(self, "Add the missing key to the join, or aggregate each side before it.");
}

/* Aggregates, windows and sorts */

static bool aggregate_holds_values(Case *self) {
    const AggregatePlan *plan = &self->plan->aggregate;
    if (self->plan->kind != PLAN_AGGREGATE || !exceeds_cache(self) ||
        self->measured->rows_in < MANY_TIMES * self->measured->rows_out)
        return false;
    for (const Aggregate *call = plan->aggregates; call < plan->aggregates + plan->aggregate_count; call++)
        if (aggregate_class_of(call)->holistic) {
            FIND(self, "held %s for %s rows, since %s%s needs the values themselves.", memory(self).text,
                 rows(self->measured->rows_in).text, call->function->name, call->distinct ? "(DISTINCT)" : "");
            return PRESCRIBE(self, "That is the price of an exact answer; only fewer rows would lower it.");
        }
    return false;
}

static bool groups_exceed_cache(Case *self) {
    if (self->plan->kind != PLAN_AGGREGATE || !exceeds_cache(self) || self->measured->rows_out < MANY_ROWS)
        return false;
    FIND(self, "made %s groups: the %s hash table exceeds the %s cache.", rows(self->measured->rows_out).text,
         memory(self).text, label_bytes(cache_size()).text);
    return PRESCRIBE(self, "Group by fewer or coarser keys, or filter first.");
}

static bool window_sorts(Case *self) {
    if (self->plan->kind != PLAN_WINDOW || self->plan->method != METHOD_SORTED || self->measured->rows_in < MANY_ROWS ||
        self->plan->window.partition.count + self->plan->window.order_count == 0)
        return false;
    FIND(self, "held and sorted %s rows, in %s.", rows(self->measured->rows_in).text, memory(self).text);
    return PRESCRIBE(self, "A window over a table's own rows needs no sort if it is partitioned by the whole series "
                           "key and ordered by the time.");
}

static bool sort_without_limit(Case *self) {
    if (self->plan->kind != PLAN_SORT || self->measured->rows_in < MANY_ROWS || self->plan->sort.limit < MANY_ROWS)
        return false;
    FIND(self, "held and sorted %s rows, in %s.", rows(self->measured->rows_in).text, memory(self).text);
    if (self->plan->sort.limit != UINT64_MAX)
        return PRESCRIBE(self, "Lower the LIMIT, or replace an OFFSET by a filter on the sort key.");
    const Plan *above = self->op->parent->plan;
    return above == NULL ? PRESCRIBE(self, "If the first few will do, add a LIMIT; if any order will, drop ORDER BY.")
                         : PRESCRIBE(self, "Filter or aggregate before ordering.");
}

/* The first that applies is taken, so a cause goes before its symptoms. */
static bool (*const rules[])(Case *self) = {
    subquery_for_each_row, time_inside_call,    text_for_each_row,    filter_outside_key, file_is_parsed,
    join_without_keys,     larger_side_is_held, join_multiplies_rows, join_exceeds_cache, aggregate_holds_values,
    groups_exceed_cache,   window_sorts,        sort_without_limit,
};

static bool advise_operator(Case *self, Profile *profile, Error *err) {
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i](self)) {
            if (self->finding == NULL || self->remedy == NULL)
                return false;
            const char *advice =
                arena_printf(&profile->arena, err, "%s %s %s", self->measured->name, self->finding, self->remedy);
            return (profile->operators[self->op->id].advice = advice) != NULL;
        }
    return true;
}

bool advise(const Query *query, Profile *profile, Arena *scratch, Error *err) {
    int64_t least_ns = MAX(LEAST_NS, profile_sum(profile).cpu_ns * LEAST_PERCENT / 100);
    for (uint32_t id = 0; id < query->operator_count; id++) {
        const Operator *op = query->operators[id];
        if (op->plan == NULL || profile->operators[id].cpu_ns < least_ns)
            continue;
        Case self = {query, profile, op, op->plan, &profile->operators[id], .scratch = scratch, .err = err};
        if ((op->plan->kind == PLAN_SCAN &&
             !expr_split_conjuncts(scratch, op->plan->scan.filter, &self.conjuncts, err)) ||
            !advise_operator(&self, profile, err))
            return false;
    }
    return true;
}
