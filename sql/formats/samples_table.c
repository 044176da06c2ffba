#include "sql/formats/samples_table.h"

const Field samples_fields[SAMPLES_COLUMNS] = {
    {"recording", TYPE_BIGINT}, {"host", TYPE_TEXT},    {"name", TYPE_TEXT},      {"file", TYPE_TEXT},
    {"run", TYPE_INTEGER},      {"ts", TYPE_TIMESTAMP}, {"elapsed", TYPE_DOUBLE}, {"duration", TYPE_DOUBLE},
    {"scope", TYPE_TEXT},       {"cpu", TYPE_INTEGER},  {"cgroup", TYPE_TEXT},    {"event", TYPE_TEXT},
    {"value", TYPE_DOUBLE},     {"unit", TYPE_TEXT},    {"slot", TYPE_INTEGER},   {"running_pct", TYPE_DOUBLE},
    {"spread_pct", TYPE_DOUBLE}};

const char samples_table_sql[] =
    "(recording BIGINT, host TEXT, name TEXT, file TEXT, run INTEGER, ts TIMESTAMP, elapsed DOUBLE PRECISION,"
    " duration DOUBLE PRECISION, scope TEXT, cpu INTEGER, cgroup TEXT, event TEXT,"
    " value DOUBLE PRECISION DELTA OVER duration, unit TEXT, slot INTEGER, running_pct DOUBLE PRECISION,"
    " spread_pct DOUBLE PRECISION)"
    " WITH (series = 'recording, host, name, file, run, scope, cpu, cgroup, event, unit, slot', time = 'ts')";

const Field lines_fields[LINES_COLUMNS] = {{"input", TYPE_TEXT},       {"function", TYPE_TEXT}, {"file", TYPE_TEXT},
                                           {"line", TYPE_INTEGER},     {"event", TYPE_TEXT},    {"value", TYPE_DOUBLE},
                                           {"recording", TYPE_BIGINT}, {"run", TYPE_INTEGER}};

const char lines_table_sql[] = "(input TEXT, function TEXT, file TEXT, line INTEGER, event TEXT,"
                               " value DOUBLE PRECISION, recording BIGINT, run INTEGER)";

const char system_table_sql[] =
    "(recording BIGINT, host TEXT, name TEXT, run INTEGER, ts TIMESTAMP, elapsed DOUBLE PRECISION, scope TEXT,"
    " cpu INTEGER, metric TEXT, unit TEXT, counter BIGINT CUMULATIVE, gauge BIGINT)"
    " WITH (series = 'recording, host, name, run, metric, scope, cpu, unit', time = 'ts')";

const char regions_table_sql[] = "(ts TIMESTAMP, region TEXT, thread INTEGER, depth INTEGER, duration DOUBLE PRECISION,"
                                 " event TEXT, value BIGINT, running_pct DOUBLE PRECISION, note TEXT)";
