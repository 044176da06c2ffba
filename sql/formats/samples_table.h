/* The layout of a table of samples. Imports, the recorder and the queries over samples all take it from here. */
#pragma once
#include "sql/exec/operators/source.h"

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
