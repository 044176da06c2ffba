/* The table that imported scrapes and remote writes share. */
#pragma once
#include "sql/formats/format.h"

#define PROMETHEUS_TABLE "prometheus"
#define PROMETHEUS_SERIES "source, name, labels"
#define PROMETHEUS_TABLE_SQL                                                           \
    "(recording BIGINT, source TEXT, name TEXT, labels TEXT, type TEXT, ts TIMESTAMP," \
    " counter DOUBLE PRECISION CUMULATIVE, gauge DOUBLE PRECISION,"                    \
    " value DOUBLE PRECISION CUMULATIVE) WITH (series = '" PROMETHEUS_SERIES "', time = 'ts')"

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

/* A table that 0.1.0 stored lacks `value`, and has `type` in its series key. It keeps that key only if some series has
 * rows of two types at one time, since one of them would be lost. */
bool prometheus_table_is_outdated(const Schema *schema);
MUST_USE bool prometheus_table_upgrade(const Upgrade *upgrade, const Schema *schema, Error *err);
