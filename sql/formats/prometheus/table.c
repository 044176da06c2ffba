#include "sql/formats/prometheus/table.h"

const Field prometheus_fields[PROMETHEUS_COLUMNS] = {
    {"recording", TYPE_BIGINT}, {"source", TYPE_TEXT},  {"name", TYPE_TEXT},
    {"labels", TYPE_TEXT},      {"type", TYPE_TEXT},    {"ts", TYPE_TIMESTAMP},
    {"counter", TYPE_DOUBLE},   {"gauge", TYPE_DOUBLE}, {"value", TYPE_DOUBLE}};

bool prometheus_table_is_outdated(const Schema *schema) {
    return schema_find_column(schema, "value") == NO_COLUMN && schema_find_column(schema, "gauge") != NO_COLUMN;
}

/* Any other key is the user's own choice. */
static bool has_first_key(const Schema *schema) {
    static const char *const names[] = {"source", "name", "labels", "type"};
    bool same = schema->key_count == COUNT_OF(names) && schema->time == schema_find_column(schema, "ts");
    for (size_t i = 0; same && i < COUNT_OF(names); i++)
        same = strcmp(schema->columns[schema->keys[i]].name, names[i]) == 0;
    return same;
}

static bool run(const Upgrade *upgrade, const char *before, const char *after, bool *has_rows, Error *err) {
    const char *sql = arena_printf(upgrade->arena, err, "%s %s %s", before, upgrade->quoted_table, after);
    return sql != NULL && upgrade->run(upgrade->context, sql, has_rows, err);
}

bool prometheus_table_upgrade(const Upgrade *upgrade, const Schema *schema, Error *err) {
    if (!prometheus_table_is_outdated(schema))
        return true;
    bool changes_key = has_first_key(schema), would_lose_rows = false;
    if (!run(upgrade, "ALTER TABLE", "ADD COLUMN IF NOT EXISTS value DOUBLE PRECISION CUMULATIVE", NULL, err) ||
        !run(upgrade, "UPDATE", "SET value = coalesce(counter, gauge) WHERE value IS NULL", NULL, err) ||
        (changes_key && !run(upgrade, "SELECT 1 FROM", "GROUP BY source, name, labels, ts HAVING count(*) > 1 LIMIT 1",
                             &would_lose_rows, err)))
        return false;
    return !changes_key || would_lose_rows ||
           run(upgrade, "ALTER TABLE", "SET (series = '" PROMETHEUS_SERIES "')", NULL, err);
}
