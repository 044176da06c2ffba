/* The table functions that sum up one recording. */
#include "sql/samples/analysis.h"
#include "sql/samples/samples.h"
#include "sql/samples/tools.h"

static bool list_runs(Analysis *self, Error *err) {
    self->result = self->sides[0];
    return true;
}

Source *chosen_recordings_source(const SourceCall *call, Error *err) {
    static const AnalysisClass class = {run_fields, RUN_COLUMNS, list_runs, .needs_start = true};
    return analysis_source(call, &class, err);
}

static const Field event_fields[] = {
    {"event", TYPE_TEXT},     {"total", TYPE_DOUBLE},      {"unit", TYPE_TEXT},          {"runs", TYPE_BIGINT},
    {"per_run", TYPE_DOUBLE}, {"per_second", TYPE_DOUBLE}, {"running_pct", TYPE_DOUBLE}, {"cgroup", TYPE_TEXT},
    {"command", TYPE_TEXT},   {"mean", TYPE_DOUBLE},       {"minimum", TYPE_DOUBLE},     {"maximum", TYPE_DOUBLE},
    {"section", TYPE_TEXT},   {"scope", TYPE_TEXT},        {"region", TYPE_TEXT}};
enum { FIRST_TOOL_FIELD = 9, REGION_FIELD = 14 }; /* Those between are NULL for perf's samples. */

/* A run's measured time is rate()'s. Only a plain copy of the samples, which rate() refuses, has to do without. */
static const char *seconds_sql(const Table *table) {
#define SPAN "max(elapsed) - min(elapsed) + first(duration, ts)"
    const Schema *schema = table_schema(table);
    int32_t value = schema_find_column(schema, "value");
    if (value != NO_COLUMN && schema->columns[value].counter != COUNTER_NONE)
        return "CASE WHEN sum(value) = 0 THEN " SPAN " ELSE sum(value) / rate(value) END";
    return SPAN;
#undef SPAN
}

/* Of an event that was listed twice, it shows the listing that was counted in most runs, and of equals the first. */
static bool sum_events(Analysis *self, Error *err) {
    const char *columns =
        arena_printf(&self->op->arena, err,
                     ", min(unit) AS unit, sum(value) AS total, avg(running_pct) AS running_pct, %s AS seconds",
                     seconds_sql(self->table));
    if (columns == NULL)
        return false;
    SqlWriter sql = analysis_begin_query(self, err);
    for (uint32_t i = 0; i < COUNT_OF(event_fields); i++) /* So that the planner drops what nobody asked for. */
        SQL_WRITE(&sql, "%s %s", i == 0 ? " SELECT" : ",",
                  (i < FIRST_TOOL_FIELD || i == REGION_FIELD) && source_needs(self->op, i) ? event_fields[i].name
                                                                                           : "NULL");
    SQL_WRITE(&sql,
              " FROM (SELECT DISTINCT ON (command, region, cgroup, 1) CASE WHEN slot > 1 THEN regexp_replace(event, "
              "'#[0-9]+$', '') ELSE event END AS event,"
              "  round(sum(total), 3) AS total, min(unit) AS unit,"
              "  count(total) AS runs, round(avg(total), 3) AS per_run,"
              "  round(sum(total) FILTER (WHERE seconds > 0) / sum(seconds) FILTER (WHERE total IS NOT NULL), 3) AS "
              "per_second,"
              "  round(avg(running_pct) FILTER (WHERE total IS NOT NULL), 2) AS running_pct, cgroup, command, %s AS "
              "region FROM ",
              self->of_regions ? "scope" : "NULL::text");
    analysis_write_groups(
        self, &(Grouping){self->of_regions ? "event, cgroup, slot, scope" : "event, cgroup, slot", columns}, &sql);
    SQL_WRITE(&sql,
              " GROUP BY command, cgroup, grouped.event, slot%s ORDER BY command, region, cgroup, 1, runs DESC, slot)"
              " AS totals ORDER BY totals.command, totals.region, totals.cgroup, totals.event",
              self->of_regions ? ", scope" : "");
    return analysis_add_query(self, &sql);
}

static bool sum_recording(Analysis *self, Error *err) {
    if (!holds_tool_samples(self->table))
        return analysis_with_regions(self, sum_events, err);
    SqlWriter sql = analysis_begin_query(self, err);
    tools_write_summary(self, &sql);
    return analysis_add_query(self, &sql);
}

Source *summary_source(const SourceCall *call, Error *err) {
    static const AnalysisClass class = {event_fields, COUNT_OF(event_fields), sum_recording};
    return analysis_source(call, &class, err);
}

static bool sum_event_metrics(Analysis *self, Error *err) {
    SqlWriter sql = analysis_begin_query(self, err);
    SQL_WRITE(&sql, " SELECT metric, value, pmu, mode, cgroup, command, NULL, NULL, %s AS region FROM ",
              self->of_regions ? "scope" : "NULL::text");
    analysis_write_metrics(self, self->of_regions ? "command, cgroup, pmu, mode, scope" : "command, cgroup, pmu, mode",
                           &sql);
    SQL_WRITE(&sql, " ORDER BY command, region, cgroup, pmu, mode NULLS FIRST, place");
    return analysis_add_query(self, &sql);
}

static bool sum_metrics(Analysis *self, Error *err) {
    if (!holds_tool_samples(self->table))
        return analysis_with_regions(self, sum_event_metrics, err);
    SqlWriter sql = analysis_begin_query(self, err);
    SQL_WRITE(&sql, " SELECT metric, value, NULL, NULL, NULL, NULL, section, scope, NULL FROM ");
    tools_write_metrics(self, "section, scope", &sql);
    SQL_WRITE(&sql, " ORDER BY section, scope, place");
    return analysis_add_query(self, &sql);
}

Source *summary_metrics_source(const SourceCall *call, Error *err) {
    static const Field fields[] = {{"metric", TYPE_TEXT},  {"value", TYPE_DOUBLE}, {"pmu", TYPE_TEXT},
                                   {"mode", TYPE_TEXT},    {"cgroup", TYPE_TEXT},  {"command", TYPE_TEXT},
                                   {"section", TYPE_TEXT}, {"scope", TYPE_TEXT},   {"region", TYPE_TEXT}};
    static const AnalysisClass class = {fields, COUNT_OF(fields), sum_metrics};
    return analysis_source(call, &class, err);
}
