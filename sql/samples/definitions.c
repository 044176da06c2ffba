/* The samples table, and the queries over it. */
#include "sql/samples/samples.h"

const char samples_table_sql[] =
    "(recording BIGINT, host TEXT, name TEXT, file TEXT, run INTEGER, ts TIMESTAMP, elapsed DOUBLE PRECISION,"
    " duration DOUBLE PRECISION, scope TEXT, cpu INTEGER, cgroup TEXT, event TEXT,"
    " value DOUBLE PRECISION DELTA OVER duration, unit TEXT, slot INTEGER, running_pct DOUBLE PRECISION,"
    " spread_pct DOUBLE PRECISION)"
    " WITH (series = 'recording, host, name, file, run, scope, cpu, cgroup, event, unit, slot', time = 'ts')";

/* clang-format off */

/* Each ratio: its place, its name, and scale * numerator / denominator. */
#define RATIOS(X)                                                       \
    X("1", "ipc", "1", "instructions", "cycles")                        \
    X("2", "cache_mpki", "1000", "cache_misses", "instructions")        \
    X("3", "l1d_mpki", "1000", "l1d_misses", "instructions")            \
    X("4", "l1i_mpki", "1000", "l1i_misses", "instructions")            \
    X("5", "llc_mpki", "1000", "llc_misses", "instructions")            \
    X("6", "dtlb_mpki", "1000", "dtlb_misses", "instructions")          \
    X("7", "itlb_mpki", "1000", "itlb_misses", "instructions")          \
    X("8", "branch_mpki", "1000", "branch_misses", "instructions")      \
    X("9", "cache_miss_rate", "1", "cache_misses", "cache_references")  \
    X("10", "l1d_miss_rate", "1", "l1d_misses", "l1d_loads")            \
    X("11", "llc_miss_rate", "1", "llc_misses", "llc_loads")            \
    X("12", "dtlb_miss_rate", "1", "dtlb_misses", "dtlb_loads")         \
    X("13", "branch_miss_rate", "1", "branch_misses", "branches")

#define COUNT_EVENT(column, event) ", ('" event "')"
#define COUNT_NAME(column, event) ", " column
#define RATIO_COLUMN(place, name, scale, top, bottom) ", " scale " * " top " / " bottom " AS " name

const char metrics_view_sql[] =
    "SELECT recording, host, name, file, run, scope, cpu, cgroup, pmu, mode, ts, elapsed, duration"
    RATIOS(RATIO_COLUMN) SAMPLE_COUNTS(COUNT_NAME) " FROM interval_counts('samples')";

/* Events of different modes (user, kernel) stay apart. But perf adds ":u" to some names only, so a recording that has
 * each event once, either bare or with ":u", has one mode. */
const char event_roles_sql[] =
    "kinds AS ("
    "  SELECT kind, row_number() OVER () - 2 AS place FROM (VALUES ('')" SAMPLE_COUNTS(COUNT_EVENT) ") AS k (kind)),"
    " events AS ("
    "  SELECT recording, event, kind, place, coalesce(event_mode(event), '') AS mode"
    "  FROM listed JOIN kinds ON kind = event_kind(event) AND place >= 0),"
    " modes AS ("
    "  SELECT recording, CASE WHEN count(DISTINCT kind) = count(DISTINCT kind || ':' || mode)"
    "    AND count(*) FILTER (WHERE mode NOT IN ('', 'u')) = 0 THEN max(mode) END AS only_mode"
    "  FROM events GROUP BY recording)"
    " SELECT recording, event, place, event_pmu(event), nullif(coalesce(only_mode, mode), '')"
    " FROM events JOIN modes USING (recording) ORDER BY recording, event";

#define RATIO_OF_SUMS(place, name, scale, top, bottom)                          \
    ", " scale " * sum(" top ") FILTER (WHERE " bottom " IS NOT NULL)"          \
    " / sum(" bottom ") FILTER (WHERE " top " IS NOT NULL) AS " name
#define RATIO_ROW(place, name, scale, top, bottom) ", (" place ", '" name "')"
#define RATIO_CASE(place, name, scale, top, bottom) " WHEN " place " THEN " name

const char metric_totals_sql[] =
    "SELECT metric, value, pmu, mode, cgroup FROM ("
    "  SELECT place, metric, CASE place" RATIOS(RATIO_CASE) " END AS value, pmu, mode, cgroup"
    "  FROM (SELECT pmu, mode, cgroup" RATIOS(RATIO_OF_SUMS) " FROM intervals GROUP BY pmu, mode, cgroup) AS totals,"
    "    (VALUES (0, '')" RATIOS(RATIO_ROW) ") AS ratios (place, metric)) AS listed"
    " WHERE value IS NOT NULL ORDER BY cgroup, pmu, mode NULLS FIRST, place";

/* Of an event that was listed twice, it shows the first listing that was counted. */
const char event_totals_sql[] =
    "SELECT DISTINCT ON (cgroup, event) event, round(sum(total), 3) AS total, min(unit) AS unit,"
    "  count(total) AS runs, round(avg(total), 3) AS per_run,"
    "  round(sum(total) FILTER (WHERE seconds > 0) / sum(seconds) FILTER (WHERE total IS NOT NULL), 3) AS per_second,"
    "  round(avg(running_pct) FILTER (WHERE total IS NOT NULL), 2) AS running_pct, cgroup"
    " FROM ("
    "  SELECT event, cgroup, slot, min(unit) AS unit, sum(value) AS total, avg(running_pct) AS running_pct,"
    "    max(elapsed) - min(elapsed - duration) AS seconds"
    "  FROM samples GROUP BY event, cgroup, slot, file, run) AS each_run"
    " GROUP BY event, cgroup, slot ORDER BY cgroup, event, runs DESC, slot";

#define SIDE_FIGURES(side)                                                  \
    ", count(total) FILTER (WHERE side = " side ")"                         \
    ", avg(total) FILTER (WHERE side = " side ")"                           \
    ", var_samp(total) FILTER (WHERE side = " side ")"

/* Aliases of one event are matched across the sides, and never added up within one. */
const char comparison_sql[] =
    "SELECT min(event), min(unit) IS NULL" SIDE_FIGURES("0") SIDE_FIGURES("1")
    " FROM ("
    "  SELECT side, event_kind(event) AS kind, event_pmu(event) AS pmu, event_mode(event) AS mode,"
    "    min(event) AS event, min(unit) AS unit, coalesce(avg(total) FILTER (WHERE slot = 1), avg(total)) AS total"
    "  FROM ("
    "    SELECT side, recording, file, run, event, slot, min(unit) AS unit, sum(value) AS total"
    "    FROM sides GROUP BY side, recording, file, run, event, slot) AS listed"
    "  GROUP BY side, recording, file, run, 2, 3, 4) AS each_run"
    " GROUP BY kind, pmu, mode ORDER BY 1";

/* clang-format on */
