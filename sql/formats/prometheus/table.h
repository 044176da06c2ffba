/* The table that imported scrapes and remote writes share. */
#pragma once
#include "sql/formats/format.h"

#define PROMETHEUS_TABLE "prometheus"
#define PROMETHEUS_TABLE_SQL                                                           \
    "(recording BIGINT, source TEXT, name TEXT, labels TEXT, type TEXT, ts TIMESTAMP," \
    " counter DOUBLE PRECISION CUMULATIVE, gauge DOUBLE PRECISION,"                    \
    " value DOUBLE PRECISION CUMULATIVE) WITH (series = 'source, name, labels', time = 'ts')"

enum {
    PROMETHEUS_RECORDING,
    PROMETHEUS_SOURCE,
    PROMETHEUS_NAME,
    PROMETHEUS_LABELS,
    PROMETHEUS_TYPE,
    PROMETHEUS_TS,
    PROMETHEUS_COUNTER,
    PROMETHEUS_GAUGE,
    PROMETHEUS_VALUE,
    PROMETHEUS_COLUMNS
};

extern const Field prometheus_fields[PROMETHEUS_COLUMNS];
/* A table that 0.1.0 stored lacks it. */
extern const AddedColumn prometheus_value_column;
