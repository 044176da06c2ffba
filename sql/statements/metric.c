/* CREATE METRIC and DROP METRIC. */
#include "sql/samples/formulas.h"
#include "sql/samples/samples.h"
#include "sql/statements/execution.h"

static bool is_stored(const Execution *x) {
    return catalog_find_object(x->session->catalog, OBJECT_METRIC, x->ast->name.text) != NULL;
}

/* Binding it in WHERE refuses aggregates and windows too. */
static bool check_expression(const Execution *x, const Formulas *formulas, const Formula *metric, Error *err) {
    bool has_event = false;
    for (size_t i = 0; i < metric->term_count; i++)
        has_event |= metric->terms[i].kind != TERM_DURATION;
    if (!has_event)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "metric \"%s\" names no event", metric->name);
    SqlWriter sql = sql_writer(x->session, err);
    SQL_WRITE(&sql, "SELECT 1 FROM (SELECT 1::double precision AS duration");
    for (size_t i = 0; i < formulas->input_count; i++)
        SQL_WRITE(&sql, ", 1::double precision AS %s", formulas->inputs[i].column);
    SQL_WRITE(&sql, ") AS inputs WHERE ");
    metric_write(formulas, metric, NULL, &sql);
    SQL_WRITE(&sql, " > 0");
    const char *text = sql_finish(&sql, x->arena);
    if (text == NULL || sql_bind(x->session, text, x->arena, &(QueryPlan){0}, err))
        return text != NULL;
    if (strcmp(err->sqlstate, SQLSTATE_GROUPING_ERROR) == 0 || strcmp(err->sqlstate, SQLSTATE_WINDOWING_ERROR) == 0) {
        error_set(err, SQLSTATE_GROUPING_ERROR, "aggregate and window functions are not allowed in a metric");
        error_hint(err, "Name the events alone, as in cycles / instructions. A summary adds up each of them first.");
    }
    return error_prefix(err, "metric \"%s\"", metric->name);
}

/* `task-clock` without quotes is `task` less `clock`: two events that nobody counts, so the metric is always NULL. */
static bool check_hyphens(const Formula *metric, Error *err) {
    const char *text = metric->expression.data;
    for (const Term *term = metric->terms, *end = term + metric->term_count; term < end; term++) {
        uint32_t begin = term->begin;
        while (term + 1 < end && text[term->end] == '-' && term[1].begin == term->end + 1)
            term++;
        Text name = {text + begin, term->end - begin};
        if (begin == term->begin || text_holds(name, "\"") ||
            !(event_is_well_known(name) || text_starts(name, "topdown-")))
            continue;
        error_set(err, SQLSTATE_SYNTAX_ERROR, "%.*s is read as a subtraction", TEXT_ARGS(name));
        return error_hint(err, "Write \"%.*s\" for the event, or put spaces around the minus.", TEXT_ARGS(name));
    }
    return true;
}

bool execute_create_metric(Execution *x, Error *err) {
    const AstStatement *ast = x->ast;
    const char *name = ast->name.text;
    if (metrics_reserve_name(name))
        return error_set(err, SQLSTATE_DUPLICATE_COLUMN, "the view metrics already has a column \"%s\"", name);
    if (is_stored(x) && ast->conditional) {
        session_notice(x->session, "metric \"%s\" already exists, skipping", name);
        return true;
    }
    if (is_stored(x) && !ast->or_replace) {
        error_set(err, SQLSTATE_DUPLICATE_OBJECT, "metric \"%s\" already exists", name);
        return error_hint(err, "Use CREATE OR REPLACE METRIC to change it.");
    }
    Formulas formulas;
    if (!formulas_load(x->session, &(Formula){name, .expression = ast->query_sql}, x->arena, &formulas, err))
        return false;
    const Formula *metric = formulas_find(&formulas, name);
    const char *text = arena_string(x->arena, ast->sql, err);
    return text != NULL && check_hyphens(metric, err) && check_expression(x, &formulas, metric, err) &&
           transaction_set_object(execution_writes(x), (CatalogObject){OBJECT_METRIC, name, text}, err);
}

static bool check_unused(const Formulas *formulas, const Formula *metric, Error *err) {
    for (const Formula *user = formulas->items; user < formulas->items + formulas->count; user++)
        for (const Term *term = user->terms; term < user->terms + user->term_count; term++)
            if (term->kind == TERM_METRIC && &formulas->items[term->index] == metric && !user->built_in)
                return error_set(err, SQLSTATE_DEPENDENT_OBJECTS,
                                 "cannot drop metric \"%s\", because metric \"%s\" uses it", metric->name, user->name);
    return true;
}

bool execute_drop_metric(Execution *x, Error *err) {
    const char *name = x->ast->name.text;
    Formulas formulas;
    if (!formulas_load(x->session, NULL, x->arena, &formulas, err))
        return false;
    const Formula *metric = formulas_find(&formulas, name);
    if (metric == NULL && x->ast->conditional) {
        session_notice(x->session, "metric \"%s\" does not exist, skipping", name);
        return true;
    }
    if (metric == NULL)
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "metric \"%s\" does not exist", name);
    if (metric->built_in)
        return error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "metric \"%s\" is built in, and cannot be dropped", name);
    return check_unused(&formulas, metric, err) &&
           transaction_set_object(execution_writes(x), (CatalogObject){OBJECT_METRIC, name}, err);
}
