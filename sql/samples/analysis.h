/* A table function about one recording or two, such as summary() or compare(). Binding only notes its arguments. When
 * it runs, it finds the runs that they name, and makes its few rows from queries over those. */
#pragma once
#include "sql/samples/formulas.h"
#include "sql/samples/recordings.h"

typedef struct {
    Operator *op;
    const Table *table;
    const char *wanted[2]; /* The arguments; NULL where there is none. */
    RunList sides[2];      /* The runs that each names. */
    bool mixes_commands;   /* Makes `command` NULL in the relation `runs`. */
    bool of_regions;       /* The table is the one of their regions. */
    const char *cpu_type;  /* The option of that name; or NULL. */
    int64_t run;           /* Likewise; or 0. */
    RunList result;        /* The rows so far. */
} Analysis;

typedef struct {
    const Field *fields;
    uint32_t field_count;
    bool (*make_rows)(Analysis *self, Error *err);
    bool needs_start;       /* RUN_STARTED */
    bool chooses_its_runs;  /* Its arguments are not each a recording. */
    const char *options[2]; /* Those of cpu_type and run that it takes. */
} AnalysisClass;

MUST_USE Source *analysis_source(const SourceCall *call, const AnalysisClass *class, Error *err);
/* Copies the values, but not their text. */
MUST_USE bool analysis_add_row(Analysis *self, const Value *values, Error *err);
/* Finishes and runs a query, and adds its rows. */
MUST_USE bool analysis_add_query(Analysis *self, SqlWriter *sql);

/* The table whose name is that of the samples' with a suffix; or NULL. */
const Table *analysis_side_table(const Analysis *self, const char *suffix);
/* Calls `add_rows` for the samples, and again for their regions if there are any. */
MUST_USE bool analysis_with_regions(Analysis *self, bool (*add_rows)(Analysis *self, Error *err), Error *err);

/* Starts a query with the relation `runs`, whose columns include `run_id`, `side` (0 or 1) and `command`. More CTEs may
 * follow a comma. */
SqlWriter analysis_begin_query(const Analysis *self, Error *err);

/* The samples that metrics use: not those that perf scaled up from an impossible count, or from almost no time. */
#define IS_TRUSTED_SQL                                                                                        \
    "(coalesce(running_pct, 100) >= 100 OR (spread_pct IS DISTINCT FROM 'Infinity' AND (running_pct >= 1 OR " \
    "running_pct * coalesce(duration, 1) >= 0.1)))"

typedef struct {
    const char *keys;      /* Besides those of the run. */
    const char *columns;   /* Aggregates, each after a comma. */
    const char *condition; /* Or NULL. */
    const char *step;      /* An expression that is one more key, named `step`; or NULL. */
    bool of_intervals;     /* Reads interval_counts, with all its inputs, in place of the samples. */
} Grouping;

/* A FROM item: the chosen runs' samples in groups, joined to `runs`. */
void analysis_write_groups(const Analysis *self, const Grouping *grouping, SqlWriter *sql);
/* A FROM item and its WHERE, with `keys`, `place`, `metric`, `higher_is_better` and `value`: a row for each metric that
 * can be computed in each group. The keys are among `runs`' columns, pmu, mode and cgroup. */
void analysis_write_metrics(const Analysis *self, const char *keys, SqlWriter *sql);
/* The same for each value of `step`, which is an expression over ts and elapsed, and must be among the keys. */
void analysis_write_metrics_by(const Analysis *self, const char *keys, const char *step, SqlWriter *sql);
/* The end of such an item: a join to the list of the metrics that are computable, by their `place`. */
void analysis_end_metrics(const Formulas *formulas, SqlWriter *sql);
