/* Summaries of tool_samples. perf's samples are all counts, but most of what the other tools print is gauges, which
 * are averaged. So each analysis has a second query, with the same columns, for a table of that layout. */
#pragma once
#include "sql/samples/analysis.h"

#define TOOL_SAMPLES "tool_samples"

bool holds_tool_samples(const Table *table);

/* Each of these follows `analysis_begin_query`. */
void tools_write_summary(const Analysis *self, SqlWriter *sql);
/* As `analysis_write_metrics`, with the keys `section` and `scope` too. */
void tools_write_metrics(const Analysis *self, const char *keys, SqlWriter *sql);
/* A FROM item with a row for each run and thing measured: `run_id`, `side`, `section`, `scope`, `metric`, `unit`,
 * `is_count`, and `value`, which is a count's total or a gauge's mean. */
void tools_write_runs(const Analysis *self, SqlWriter *sql);

/* A query with the columns of interval_counts. */
void tools_write_intervals(const char *table, const Formulas *formulas, size_t input_count, SqlWriter *sql);
