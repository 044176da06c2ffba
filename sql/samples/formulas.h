/* Metrics. A formula is an SQL expression over events, `duration` and other metrics. A metric has one formula or
 * several, and is the first of them whose events were all counted. The built-in ones come from counters/tables, and
 * users' from the catalog; from here on they are alike.
 *
 * The events that formulas name are *inputs*: interval_counts gives a column for each. A formula is evaluated by
 * writing it into a query with its terms replaced, by those columns for one interval or by their sums for many. */
#pragma once
#include "counters/formulas.h"
#include "counters/perf_stat/event_names.h"
#include "sql/samples/sql_writer.h"

typedef struct {
    const char *column;
    NamedCount count; /* If it has no name, the input is the event `kind`. */
    Text kind;
    Text pmu; /* These two are empty unless the formula spelt them out. */
    EventMode mode;
    Text cpus; /* The only ones that it is for; or empty. */
} FormulaInput;

typedef struct {
    enum { TERM_INPUT, TERM_DURATION, TERM_METRIC } kind;
    uint32_t index;      /* Of the input, or of the metric's first formula. */
    uint32_t begin, end; /* In the expression. */
} Term;

typedef struct {
    const char *name;
    Text cpus, expression, note;
    bool higher_is_better, built_in;
    uint32_t alternatives; /* In a metric's first formula: how many it has, one after the other. */
    Term *terms;           /* In the order of the text. */
    size_t term_count;
    bool computable; /* Set by `roles_find`: some recording has its events. */
} Formula;

typedef struct {
    Formula *items;
    size_t count;
    FormulaInput *inputs;
    size_t input_count, named_count; /* The named counts come first, and are columns of `metrics`. */
} Formulas;

/* `added`, unless NULL, is a user's formula that takes the place of any of its name. */
MUST_USE bool formulas_load(const Session *session, const Formula *added, Arena *arena, Formulas *out, Error *err);
/* A copy for `roles_find` to mark. It borrows the text and the terms. */
MUST_USE bool formulas_copy(const Formulas *self, Arena *arena, Formulas *out, Error *err);
/* A metric's first formula, or NULL. */
const Formula *formulas_find(const Formulas *self, const char *name);

#define FOR_EACH_METRIC(metric, formulas)                                                               \
    for (const Formula *(metric) = (formulas)->items; (metric) < (formulas)->items + (formulas)->count; \
         (metric) += (metric)->alternatives)

/* A query over several intervals has three levels: sums for each scope, those for each run, and the metrics from the
 * means over the runs. These are the columns of the first two, each after a comma. */
typedef struct {
    SqlWriter of_scope, of_run;
    uint32_t count;
} FormulaSums;

/* With `sums` for the third level, and without for one row of interval_counts. */
void metric_write(const Formulas *self, const Formula *metric, FormulaSums *sums, SqlWriter *sql);
