/* compare(before, after): Welch's test on each event's total per run, and on each metric. Intervals of one run share
 * its luck, so only whole runs are replicates. Bonferroni's correction widens the intervals too, so they always agree
 * with the verdict. Simulated counts repeat, so one run a side is enough for them. */
#include "counters/simulate/model.h"
#include "sql/samples/analysis.h"
#include "sql/samples/samples.h"
#include "sql/samples/student.h"
#include "sql/samples/tools.h"
#include <math.h>

static const double SIGNIFICANCE = 0.05;
/* The share by which simulated counts may move with the environment, the addresses of memory and the threads' turns. */
static const double SIMULATED_INSTRUCTION_NOISE = 0.001, SIMULATED_MISS_NOISE = 0.02;

static const Field fields[] = {{"event", TYPE_TEXT},
                               {"before", TYPE_DOUBLE},
                               {"after", TYPE_DOUBLE},
                               {"change_pct", TYPE_DOUBLE},
                               {"low_pct", TYPE_DOUBLE},
                               {"high_pct", TYPE_DOUBLE},
                               {"p_value", TYPE_DOUBLE},
                               {"significant", TYPE_BOOLEAN},
                               {"verdict", TYPE_TEXT},
                               {"runs_before", TYPE_BIGINT},
                               {"runs_after", TYPE_BIGINT},
                               {"kind", TYPE_TEXT},
                               {"higher_is_better", TYPE_BOOLEAN},
                               {"command", TYPE_TEXT},
                               {"note", TYPE_TEXT},
                               {"region", TYPE_TEXT}};

/* The columns of the query. The figures are each side's runs, and the mean and variance of their values. */
enum { ROW_NAME, ROW_IS_WHOLE, ROW_IS_METRIC, ROW_HIGHER_IS_BETTER, ROW_COMMAND, ROW_REGION, ROW_FIGURES };

typedef struct {
    const char *refusal; /* The verdict for every row, if the sides cannot be compared; else NULL. */
    const char *note;    /* Empty for none. */
    bool is_simulated, spans_cpus;
    double tests;
} Comparing;

typedef struct {
    double runs, mean;
    double uncertainty; /* The variance of the mean. */
} Side;

static Side side_of(const Value *row, int side) {
    const Value *figures = row + ROW_FIGURES + 3 * (size_t)side;
    double runs = (double)figures[0].as.i;
    /* Two runs of 0 and two of 1 prove nothing: a whole number is never surer than its rounding. */
    double variance = MAX(figures[2].as.f, row[ROW_IS_WHOLE].as.i != 0 ? 1 / 12.0 : 0);
    return (Side){runs, figures[1].null ? NAN : figures[1].as.f, runs > 0 ? variance / runs : 0};
}

static bool can_judge(const Value *row) { return side_of(row, 0).runs > 1 && side_of(row, 1).runs > 1; }

static Value rounded(double number, double steps) {
    return isfinite(number) ? (Value){.as.f = round(number * steps) / steps + 0.0} : (Value){.null = true};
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

typedef struct {
    double difference, margin, p; /* NaN where unknown. Without a margin there is no telling a change from noise. */
    bool is_significant;
    const char *verdict;
} Judgement;

static Judgement judge(const Comparing *comparing, const Value *row) {
    Side before = side_of(row, 0), after = side_of(row, 1);
    Judgement found = {NAN, NAN, NAN, .verdict = comparing->refusal};
    if (found.verdict == NULL && comparing->is_simulated && comparing->spans_cpus &&
        simulation_depends_on_cpu(row[ROW_NAME].as.text))
        found.verdict = "cannot judge: other caches";
    if (found.verdict != NULL)
        return found;
    found.difference = after.mean - before.mean;
    if (can_judge(row) && isfinite(found.difference))
        found.p = welch_test(before, after, comparing->tests, &found.margin);
    found.is_significant = found.p < SIGNIFICANCE;
    bool is_instructions = text_is(row[ROW_NAME].as.text, metric_name(METRIC_INSTRUCTIONS));
    double least_margin = (is_instructions ? SIMULATED_INSTRUCTION_NOISE : SIMULATED_MISS_NOISE) * fabs(before.mean);
    if (comparing->is_simulated && isfinite(found.difference) && !(found.margin > least_margin))
        found = (Judgement){found.difference, least_margin, NAN, fabs(found.difference) > least_margin};
    found.verdict = isnan(found.difference) ? "not counted on both sides"
                    : isnan(found.margin)   ? "cannot judge: needs 2 runs a side"
                    : found.is_significant  ? "significant"
                                            : "not significant";
    return found;
}

static bool add_row(Analysis *self, const Comparing *comparing, const Value *row, Error *err) {
    Side before = side_of(row, 0), after = side_of(row, 1);
    Judgement found = judge(comparing, row);
    double difference = found.difference, margin = found.margin, steps = row[ROW_IS_METRIC].as.i != 0 ? 1e9 : 1000;
    Value values[] = {row[ROW_NAME],
                      rounded(before.mean, steps),
                      rounded(after.mean, steps),
                      percent(difference, before.mean),
                      percent(difference - margin, before.mean),
                      percent(difference + margin, before.mean),
                      rounded(found.p, 1e6),
                      {.as.i = found.is_significant, .null = isnan(margin)},
                      {.as.text = text_of(found.verdict)},
                      {.as.i = (int64_t)before.runs},
                      {.as.i = (int64_t)after.runs},
                      {.as.text = text_of(row[ROW_IS_METRIC].as.i != 0 ? "metric" : "event")},
                      row[ROW_HIGHER_IS_BETTER],
                      row[ROW_COMMAND],
                      string_or_null(comparing->note),
                      row[ROW_REGION]};
    return analysis_add_row(self, values, err);
}

#define SIDE_FIGURES(side)                                                                 \
    ", count(value) FILTER (WHERE side = " side "), avg(value) FILTER (WHERE side = " side \
    "), var_samp(value) FILTER (WHERE side = " side ")"
#define BOTH_SIDES SIDE_FIGURES("0") SIDE_FIGURES("1")

/* A gauge is compared by its mean in each run, as a metric is. A name has its section and scope in brackets where it
 * needs them. */
static bool query_tool_figures(Analysis *self, Error *err) {
    SqlWriter sql = analysis_begin_query(self, err);
    SQL_WRITE(&sql,
              " SELECT CASE WHEN count(*) OVER (PARTITION BY metric) = 1 THEN metric"
              "  ELSE metric || ' (' || concat_ws(', ', section, scope) || ')' END,"
              " is_count AND unit IS NULL, NOT is_count, higher_is_better, NULL, NULL" BOTH_SIDES
              " FROM (SELECT side, section, scope, metric, unit, is_count, false AS higher_is_better, value FROM ");
    tools_write_runs(self, &sql);
    SQL_WRITE(&sql, " UNION ALL SELECT side, section, scope, metric, NULL, false, higher_is_better, value FROM ");
    tools_write_metrics(self, "run_id, side, section, scope", &sql);
    SQL_WRITE(&sql, ") AS figures GROUP BY section, scope, metric, unit, is_count, higher_is_better ORDER BY 3, 1");
    return analysis_add_query(self, &sql);
}

/* Aliases of one event are matched across the sides, and never added up within one. A metric that has several PMUs or
 * modes is spelt as an event would be. */
static bool query_figures(Analysis *self, Error *err) {
    const char *region = self->of_regions ? "scope" : "NULL::text", *key = self->of_regions ? ", scope" : "";
    SqlWriter sql = analysis_begin_query(self, err);
    SQL_WRITE(&sql,
              " SELECT * FROM (SELECT min(event), min(unit) IS NULL, false, false, command, %s" BOTH_SIDES
              " FROM (SELECT side, command, event_kind(event) AS kind, event_pmu(event) AS pmu,"
              "  event_mode(event) AS mode%s, min(event) AS event, min(unit) AS unit,"
              "  coalesce(avg(total) FILTER (WHERE slot = 1), avg(total)) AS value FROM ",
              region, key);
    analysis_write_groups(self,
                          &(Grouping){self->of_regions ? "event, slot, scope" : "event, slot",
                                      ", min(unit) AS unit, sum(value) AS total"},
                          &sql);
    SQL_WRITE(&sql,
              " GROUP BY run_id, side, command, 3, 4, 5%s) AS each_run GROUP BY command, kind, pmu, mode%s"
              " UNION ALL SELECT CASE WHEN count(*) OVER (PARTITION BY command, metric%s) = 1 THEN metric"
              "   ELSE coalesce(pmu || '/' || metric || '/', metric) || coalesce(':' || mode, '') END,"
              "  false, true, higher_is_better, command, %s" BOTH_SIDES " FROM ",
              key, key, key, region);
    analysis_write_metrics(
        self, self->of_regions ? "run_id, side, command, pmu, mode, scope" : "run_id, side, command, pmu, mode", &sql);
    SQL_WRITE(&sql, " GROUP BY command, metric, higher_is_better, pmu, mode%s) AS figures ORDER BY 5, 6, 3, 1", key);
    return analysis_add_query(self, &sql);
}

/* A run that failed did other work than one that did not. Two sides that both always fail in the same way can be
 * compared, as with a grep that finds nothing. */
static const char *settle_failures(Analysis *self, SqlWriter *note) {
    bool all_failed[2];
    for (size_t i = 0; i < 2; i++) {
        RunList *runs = &self->sides[i];
        size_t failed = runs_count_failed(*runs);
        all_failed[i] = failed == runs->count;
        if (failed > 0)
            SQL_WRITE(note, "%s%zu of %zu runs of %s failed%s.", note->text.size > 0 ? " " : "", failed, runs->count,
                      self->wanted[i], all_failed[i] ? "" : ", and are left out");
        if (!all_failed[i])
            runs_drop_failed(runs);
    }
    if (all_failed[0] != all_failed[1])
        return all_failed[0] ? "cannot judge: before failed" : "cannot judge: after failed";
    const Value *status = &self->sides[0].rows[0][RUN_EXIT_STATUS];
    for (size_t side = 0; all_failed[0] && side < 2; side++)
        for (size_t i = 0; i < self->sides[side].count; i++)
            if (status->null || self->sides[side].rows[i][RUN_EXIT_STATUS].as.i != status->as.i)
                return "cannot judge: both failed";
    return NULL;
}

static bool share_a_command(RunList before, RunList after) {
    for (size_t i = 0; i < before.count; i++)
        for (size_t j = 0; j < after.count; j++)
            if (strcmp(run_text(before.rows[i], RUN_COMMAND), run_text(after.rows[j], RUN_COMMAND)) == 0)
                return true;
    return false;
}

/* One command may be compared with another. Where a side has several, each is compared with itself. */
static bool settle_commands(Analysis *self, Error *err) {
    self->mixes_commands = runs_agree(self->sides[0], RUN_COMMAND) && runs_agree(self->sides[1], RUN_COMMAND);
    if (self->mixes_commands || share_a_command(self->sides[0], self->sides[1]))
        return true;
    error_set(err, SQLSTATE_INVALID_PARAMETER,
              "\"%s\" has runs of different commands, and the other side has none of them",
              self->wanted[runs_agree(self->sides[0], RUN_COMMAND)]);
    return error_hint(err, "Pick one with 'command=TEXT'. \\recordings lists them.");
}

/* A second value of a column among the runs of both sides, or NULL. `first` gets the first. */
static const char *find_other(const Analysis *self, RunColumn column, const char **first) {
    *first = "";
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < self->sides[side].count; i++) {
            const char *value = run_text(self->sides[side].rows[i], column);
            *first = **first == '\0' ? value : *first;
            if (*value != '\0' && strcmp(value, *first) != 0)
                return value;
        }
    return NULL;
}

static bool note_difference(const Analysis *self, RunColumn column, const char *what, SqlWriter *note) {
    const char *first, *other = find_other(self, column, &first);
    if (other != NULL)
        SQL_WRITE(note, "%sThe runs are from different %s: %s and %s.", note->text.size > 0 ? " " : "", what, first,
                  other);
    return other != NULL;
}

static bool check_sources(const Analysis *self, Error *err) {
    const Value *first = self->sides[0].rows[0];
    for (size_t side = 0; side < 2; side++)
        for (Value **run = self->sides[side].rows; run < self->sides[side].rows + self->sides[side].count; run++)
            if (run_is_simulated(*run) != run_is_simulated(first)) {
                error_set(err, SQLSTATE_INVALID_PARAMETER,
                          "cannot compare recording %lld, which is simulated, with recording %lld, which is not",
                          (long long)(run_is_simulated(first) ? first : *run)[RUN_RECORDING].as.i,
                          (long long)(run_is_simulated(first) ? *run : first)[RUN_RECORDING].as.i);
                return error_hint(err, "A simulation has no kernel, prefetcher or L2. Record both in the same way.");
            }
    return true;
}

static bool compare_sides(Analysis *self, Error *err) {
    if (!check_sources(self, err))
        return false;
    const Query *query = self->op->query;
    SqlWriter note = sql_writer(query->session, err);
    Comparing comparing = {settle_failures(self, &note), .is_simulated = run_is_simulated(self->sides[0].rows[0])};
    comparing.spans_cpus = note_difference(self, RUN_CPU_MODEL, "CPUs", &note);
    note_difference(self, RUN_SOURCE, "sources", &note);
    if ((comparing.note = sql_finish(&note, &self->op->arena)) == NULL || !settle_commands(self, err) ||
        !(holds_tool_samples(self->table) ? query_tool_figures(self, err)
                                          : analysis_with_regions(self, query_figures, err)))
        return false;
    if (*comparing.note != '\0' && query->pool == query->session->pool) /* Only the statement's thread may. */
        session_notice(query->session, "%s", comparing.note);
    RunList figures = self->result;
    self->result = (RunList){0};
    for (size_t i = 0; i < figures.count; i++)
        comparing.tests += can_judge(figures.rows[i]);
    for (size_t i = 0; i < figures.count; i++)
        if (!add_row(self, &comparing, figures.rows[i], err))
            return false;
    return true;
}

Source *compare_source(const SourceCall *call, Error *err) {
    static const AnalysisClass class = {fields, COUNT_OF(fields), compare_sides};
    return analysis_source(call, &class, err);
}
