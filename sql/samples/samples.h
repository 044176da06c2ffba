/* The samples table, which imports and the recorder fill, and the SQL that makes sense of it. */
#pragma once
#include "sql/exec/operators/source.h"
#include "sql/session/session.h"
#include "sql/session/sql_text.h"

/* clang-format off */
/* The column for each event that a ratio uses. */
#define SAMPLE_COUNTS(X)                          \
    X("cycles", "cycles")                         \
    X("instructions", "instructions")             \
    X("branches", "branches")                     \
    X("branch_misses", "branch-misses")           \
    X("cache_references", "cache-references")     \
    X("cache_misses", "cache-misses")             \
    X("l1d_loads", "L1-dcache-loads")             \
    X("l1d_misses", "L1-dcache-load-misses")      \
    X("l1i_misses", "L1-icache-load-misses")      \
    X("llc_loads", "LLC-loads")                   \
    X("llc_misses", "LLC-load-misses")            \
    X("dtlb_loads", "dTLB-loads")                 \
    X("dtlb_misses", "dTLB-load-misses")          \
    X("itlb_misses", "iTLB-load-misses")
/* clang-format on */

/* What follows the table's name in its CREATE TABLE. */
extern const char samples_table_sql[];
/* The built-in view `metrics`. */
extern const char metrics_view_sql[];
/* After a CTE `listed` of recordings and their events: for each of those events that is in SAMPLE_COUNTS, its place
 * there, its PMU and its mode. In the order of recording and event. */
extern const char event_roles_sql[];
/* Over `intervals`, which has the columns of interval_counts: a row for each ratio, computed from sums. */
extern const char metric_totals_sql[];
/* Over `samples`: a row for each event. */
extern const char event_totals_sql[];
/* Over `sides`, which is samples with a `side` of 0 or 1: for each event, whether it is a plain count, and then each
 * side's runs and the mean and variance of their totals. */
extern const char comparison_sql[];

/* The samples that one of a table function's arguments names, by a name, a file, a pattern or a number. */
typedef struct {
    const Table *table;
    const char *quoted_table;
    const char *condition; /* On `recording`, `name` and `file`. */
} SampleChoice;

/* With `latest`, only those of the last recording that has any; with no argument, the last recording's. */
MUST_USE bool samples_choose(const SourceCall *call, uint32_t argument, bool latest, SampleChoice *out, Error *err);

/* A source whose rows are made from those of `sql`, which reads `table`, and at first has its fields. NULL for `sql`
 * passes an error on. */
typedef bool RowMaker(const Collector *result, RowList *rows, Error *err);
MUST_USE Source *samples_query_source(const SourceCall *call, const Table *table, const char *sql, RowMaker *make_rows,
                                      Error *err);

Source *interval_counts_source(const SourceCall *call, Error *err);
Source *summary_source(const SourceCall *call, Error *err);
Source *summary_metrics_source(const SourceCall *call, Error *err);
Source *compare_source(const SourceCall *call, Error *err);
