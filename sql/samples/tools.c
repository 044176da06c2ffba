#include "sql/samples/tools.h"
#include "storage/base/text_scan.h"

/* What likwid calls the time that its counts cover. */
#define RUNTIME "max(value) FILTER (WHERE metric IN ('Runtime (RDTSC)', 'RDTSC Runtime'))"

bool holds_tool_samples(const Table *table) {
    return schema_find_column(table_schema(table), "since_boot") != NO_COLUMN;
}

/* pidstat, and iostat and sar with -z, leave out a task or a device while it is idle, so its rates are zero in those
 * reports. Gives `gaps`, the number of such reports.
 * `is_share` marks likwid's rates and amounts, which add up over CPUs: a socket's are all given to one of them. */
static void write_series(const Analysis *self, SqlWriter *sql) {
    SQL_WRITE(sql,
              "(SELECT *, bool_and(since_boot) OVER (PARTITION BY side, section, metric) AS only_since_boot,"
              "  bool_or(cpu IS NULL) OVER (PARTITION BY run_id, section, metric) AS has_total,"
              "  CASE WHEN (format IN ('pidstat', 'iostat') OR format = 'sar' AND section IN ('DEV', 'IFACE', 'INTR'))"
              "   AND NOT since_boot AND readings > 0"
              "   AND (metric LIKE '%%/s' OR metric ~ '^(tps|%%(usr|system|guest|wait|CPU|util|ifutil))$')"
              "  THEN greatest(max(last_report) OVER same_run - max(since_boot::integer) OVER same_run - readings, 0)"
              "  ELSE 0 END AS gaps,"
              "  format = 'likwid' AND coalesce(unit, metric) ~ '/s$|^([MG]Bytes?|J|W)$' AS is_share FROM ");
    analysis_write_groups(self,
                          &(Grouping){"format, section, scope, cpu, metric, unit, is_count, since_boot",
                                      ", sum(value) AS total, count(value) AS readings, min(value) AS minimum,"
                                      " max(value) AS maximum, min(line) AS line, max(report) AS last_report"},
                          sql);
    SQL_WRITE(sql, " WINDOW same_run AS (PARTITION BY run_id)) AS each_scope");
}

/* Reports since boot count only where there is nothing else, and they are never added up. Single CPUs count only where
 * the tool gave no total, and are then taken together. */
void tools_write_runs(const Analysis *self, SqlWriter *sql) {
    SQL_WRITE(
        sql,
        "(SELECT run_id, side, section, "
        "  CASE WHEN scope IN ('-', '-1') THEN 'all' WHEN cpu IS NULL THEN scope END AS scope, metric, unit, is_count,"
        "  CASE WHEN is_count THEN sum(CASE WHEN since_boot THEN maximum ELSE total END)"
        "   WHEN is_share THEN sum(total / nullif(readings, 0)) ELSE sum(total) / sum(readings + gaps) END AS value,"
        "  sum(readings + gaps) AS readings,"
        "  CASE WHEN is_share THEN sum(minimum) WHEN sum(gaps) > 0 THEN least(min(minimum), 0) ELSE min(minimum) END"
        "   AS minimum, CASE WHEN is_share THEN sum(maximum) ELSE max(maximum) END AS maximum,"
        "  min(line) AS line FROM ");
    write_series(self, sql);
    SQL_WRITE(sql, " WHERE metric IS NOT NULL AND since_boot = only_since_boot AND (cpu IS NULL OR NOT has_total)"
                   " GROUP BY 1, 2, 3, 4, 5, 6, 7, is_share) AS each_run");
}

void tools_write_summary(const Analysis *self, SqlWriter *sql) {
    SQL_WRITE(sql,
              " SELECT metric, round(sum(value) FILTER (WHERE is_count), 3), unit, count(value),"
              " round(avg(value) FILTER (WHERE is_count), 3),"
              " round(sum(value) FILTER (WHERE is_count AND seconds > 0) / sum(seconds), 3),"
              " NULL::double precision, NULL::text, NULL::text,"
              " (sum(value * readings) / sum(readings))::double precision * CASE WHEN NOT is_count THEN 1 END,"
              " min(minimum) FILTER (WHERE NOT is_count), max(maximum) FILTER (WHERE NOT is_count), section, scope,"
              " NULL::text FROM (SELECT *, " RUNTIME " OVER (PARTITION BY run_id, section) AS seconds,"
              "  min(line) OVER (PARTITION BY section, scope) AS first_line FROM ");
    tools_write_runs(self, sql);
    SQL_WRITE(sql, ") AS timed GROUP BY section, scope, metric, unit, is_count"
                   " ORDER BY min(first_line), section, scope, min(line), metric");
}

static void write_value_of(Text event, SqlWriter *sql) {
    SQL_WRITE(sql, ", max(value) FILTER (WHERE kind = lower('");
    for (size_t i = 0; i < event.size; i++)
        SQL_WRITE(sql, event.data[i] == '\'' ? "'%c" : "%c", event.data[i]);
    SQL_WRITE(sql, "'))");
}

/* Aggregates over rows with a `kind` and a `value`, each after a comma. The files do not say which CPU made them. */
static void write_inputs(const Formulas *formulas, size_t count, SqlWriter *sql) {
    for (const FormulaInput *input = formulas->inputs; input < formulas->inputs + count; input++) {
        SQL_WRITE(sql, ", coalesce(NULL::double precision");
        for (Text events = input->count.events; input->cpus.size == 0 && events.size > 0;)
            write_value_of(text_take_until(&events, ' '), sql);
        if (input->cpus.size == 0 && input->kind.size > 0)
            write_value_of(input->kind, sql);
        SQL_WRITE(sql, ") AS %s", input->column);
    }
}

/* A formula takes each count's mean total in a run, and each gauge's mean. */
static void write_metrics(const Analysis *self, const Formulas *formulas, const char *keys, SqlWriter *sql) {
    SQL_WRITE(sql, "(SELECT %s, place, metric, higher_is_better, CASE place", keys);
    FOR_EACH_METRIC (metric, formulas) {
        SQL_WRITE(sql, " WHEN %td THEN ", metric - formulas->items);
        metric_write(formulas, metric, NULL, sql);
    }
    SQL_WRITE(sql, " END AS value FROM (SELECT %s, " RUNTIME " AS duration", keys);
    write_inputs(formulas, formulas->input_count, sql);
    SQL_WRITE(sql, " FROM (SELECT %s, metric, lower(event_kind(metric)) AS kind, avg(value) AS value FROM ", keys);
    tools_write_runs(self, sql);
    SQL_WRITE(sql, " GROUP BY %s, metric) AS means GROUP BY %s) AS inputs", keys, keys);
    analysis_end_metrics(formulas, sql);
}

void tools_write_metrics(const Analysis *self, const char *keys, SqlWriter *sql) {
    Formulas formulas;
    sql->failed = sql->failed || !formulas_load(self->op->query->session, NULL, &self->op->arena, &formulas, sql->err);
    if (sql->failed)
        return;
    for (size_t i = 0; i < formulas.count; i++)
        formulas.items[i].computable = true; /* One that lacks an input gives NULL. */
    write_metrics(self, &formulas, keys, sql);
}

/* Rows of one time make an interval. Without times each line is one, but for likwid, where each region is. */
void tools_write_intervals(const char *table, const Formulas *formulas, size_t input_count, SqlWriter *sql) {
    static const char keys[] = "recording, host, name, file, run, scope, cpu, cgroup, ts, elapsed, undated";
    SQL_WRITE(sql, "SELECT recording, host, name, file, run, scope, cpu, cgroup, NULL::text AS pmu, NULL::text AS mode,"
                   " ts, elapsed, " RUNTIME " AS duration");
    write_inputs(formulas, input_count, sql);
    SQL_WRITE(sql,
              " FROM (SELECT %s, metric, lower(event_kind(metric)) AS kind,"
              "  CASE WHEN is_count THEN sum(value) ELSE avg(value) END AS value"
              " FROM (SELECT *, CASE WHEN format = 'likwid' THEN section END AS cgroup,"
              "  CASE WHEN format <> 'likwid' AND elapsed IS NULL THEN line END AS undated FROM ",
              keys);
    sql_write_quoted(sql, table, '"');
    SQL_WRITE(sql,
              " WHERE metric IS NOT NULL AND NOT since_boot) AS tools GROUP BY %s, metric, is_count) AS each_metric "
              "GROUP BY %s",
              keys, keys);
}
