/* compare(before, after): Welch's test on each event's total per run. Intervals of one run share its luck, so only
 * whole runs are replicates. Bonferroni's correction widens the intervals too, so they always agree with the verdict.
 */
#include "sql/samples/samples.h"
#include "sql/samples/student.h"
#include <math.h>

static const double SIGNIFICANCE = 0.05;

static const Field fields[] = {{"event", TYPE_TEXT},         {"before", TYPE_DOUBLE},       {"after", TYPE_DOUBLE},
                               {"change_pct", TYPE_DOUBLE},  {"low_pct", TYPE_DOUBLE},      {"high_pct", TYPE_DOUBLE},
                               {"p_value", TYPE_DOUBLE},     {"significant", TYPE_BOOLEAN}, {"verdict", TYPE_TEXT},
                               {"runs_before", TYPE_BIGINT}, {"runs_after", TYPE_BIGINT}};

typedef struct {
    double runs, mean;
    double uncertainty; /* The variance of the mean. */
} Side;

static Side side_of(const Value *row, int side) {
    const Value *figures = row + 2 + 3 * (size_t)side;
    double runs = (double)figures[0].as.i;
    /* Two runs of 0 and two of 1 prove nothing: a whole number is never surer than its rounding. */
    double variance = MAX(figures[2].as.f, row[1].as.i != 0 ? 1 / 12.0 : 0);
    return (Side){runs, figures[1].null ? NAN : figures[1].as.f, runs > 0 ? variance / runs : 0};
}

static bool can_judge(const Value *row) { return side_of(row, 0).runs > 1 && side_of(row, 1).runs > 1; }

static Value rounded(double number, double steps) {
    return (Value){.as.f = round(number * steps) / steps + 0.0, .null = !isfinite(number)};
}

static Value percent(double part, double whole) {
    return rounded(part == 0 && whole == 0 ? 0 : 100 * part / fabs(whole), 100);
}

/* Gives the corrected p-value, and half the width of the difference's interval. */
static double welch_test(Side before, Side after, double tests, double *margin) {
    double variance = before.uncertainty + after.uncertainty, difference = after.mean - before.mean;
    *margin = 0;
    if (!(variance > 0))
        return difference == 0 ? 1 : 0;
    double share = before.uncertainty / variance;
    double freedom = 1 / (share * share / (before.runs - 1) + (1 - share) * (1 - share) / (after.runs - 1));
    *margin = student_critical(SIGNIFICANCE / tests, freedom) * sqrt(variance);
    return fmin(1, tests * student_tails(difference / sqrt(variance), freedom));
}

static bool add_event(const Value *row, double tests, RowList *rows, Error *err) {
    Side before = side_of(row, 0), after = side_of(row, 1);
    double margin = NAN, difference = after.mean - before.mean;
    double p = can_judge(row) && isfinite(difference) ? welch_test(before, after, tests, &margin) : NAN;
    const char *verdict = isnan(difference)  ? "not counted on both sides"
                          : isnan(p)         ? "cannot judge: needs 2 runs a side"
                          : p < SIGNIFICANCE ? "significant"
                                             : "not significant";
    Value values[] = {row[0],
                      rounded(before.mean, 1000),
                      rounded(after.mean, 1000),
                      percent(difference, before.mean),
                      percent(difference - margin, before.mean),
                      percent(difference + margin, before.mean),
                      rounded(p, 1e6),
                      {.as.i = p < SIGNIFICANCE, .null = isnan(p)},
                      {.as.text = text_of(verdict)},
                      {.as.i = (int64_t)before.runs},
                      {.as.i = (int64_t)after.runs}};
    return row_list_add(rows, values, err);
}

static bool add_events(const Collector *events, RowList *rows, Error *err) {
    double tests = 0;
    for (size_t i = 0; i < events->count; i++)
        tests += can_judge(events->rows[i]);
    for (size_t i = 0; i < events->count; i++)
        if (!add_event(events->rows[i], tests, rows, err))
            return false;
    return true;
}

Source *compare_source(const SourceCall *call, Error *err) {
    SampleChoice before, after;
    if (!samples_choose(call, 0, false, &before, err) || !samples_choose(call, 1, false, &after, err))
        return NULL;
    const char *sql =
        arena_printf(call->arena, err,
                     "WITH sides AS (SELECT 0 AS side, * FROM %s WHERE %s"
                     " UNION ALL SELECT 1, * FROM %s WHERE %s) %s",
                     before.quoted_table, before.condition, after.quoted_table, after.condition, comparison_sql);
    Source *source = samples_query_source(call, before.table, sql, add_events, err);
    if (source != NULL) {
        source->fields = fields;
        source->field_count = COUNT_OF(fields);
    }
    return source;
}
