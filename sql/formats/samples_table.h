/* The layout of a table of samples. Imports, the recorder and the queries over samples all take it from here. */
#pragma once
#include "sql/exec/operators/source.h"
#include "storage/base/make_value.h"

typedef enum {
    SAMPLES_RECORDING,
    SAMPLES_HOST,
    SAMPLES_NAME,
    SAMPLES_FILE,
    SAMPLES_RUN,
    SAMPLES_TS,
    SAMPLES_ELAPSED,
    SAMPLES_DURATION,
    SAMPLES_SCOPE,
    SAMPLES_CPU,
    SAMPLES_CGROUP,
    SAMPLES_EVENT,
    SAMPLES_VALUE,
    SAMPLES_UNIT,
    SAMPLES_SLOT,
    SAMPLES_RUNNING_PCT,
    SAMPLES_SPREAD_PCT,
    SAMPLES_COLUMNS
} SamplesColumn;

extern const Field samples_fields[SAMPLES_COLUMNS];
/* What follows the table's name in its CREATE TABLE. */
extern const char samples_table_sql[];

/* Two more tables, named after a table of samples, break its counts down. Were their rows among the samples, a sum
 * would count them twice. */

/* Its layout is that of the samples, with a row for each run, region and event. The region's name is the scope. */
#define REGIONS_SUFFIX "_regions"

/* Simulated counts by source line. `input` is the samples' `file`. */
#define LINES_SUFFIX "_lines"
typedef enum {
    LINES_INPUT,
    LINES_FUNCTION,
    LINES_FILE,
    LINES_LINE,
    LINES_EVENT,
    LINES_VALUE,
    LINES_RECORDING,
    LINES_RUN,
    LINES_COLUMNS
} LinesColumn;

extern const Field lines_fields[LINES_COLUMNS];
extern const char lines_table_sql[];

/* The table system_samples, for the recorder's figures from /proc; and `regions`, for those that a program marks. */
extern const char system_table_sql[], regions_table_sql[];
/* For a table that 0.1.0 made. */
#define REGIONS_UPGRADE_SQL "ALTER TABLE regions ADD COLUMN IF NOT EXISTS note TEXT"
