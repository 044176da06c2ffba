/* The list of built-in schemas. */
#include "sql/bind/system_tables.h"
#include "sql/profile/profile.h"
#include "sql/statements/state.h"
#include "sql/sys/catalog_tables.h"
#include "sql/sys/recording_tables.h"
#include "sql/sys/server_table.h"

static const SystemTable public_views[] = {
    {"metrics", "IPC, miss ratios and other metrics for each recording, scope and interval.",
     .sql = "SELECT * FROM interval_metrics('samples', 'tool_samples')"},
    {0}};

static const SystemSchema own_schemas[] = {{"sys", catalog_tables}, {"sys", query_log_tables}, {"sys", profile_tables},
                                           {"sys", cpu_tables},     {"sys", recording_tables}, {"sys", server_tables},
                                           {"public", public_views}};

const SystemSchema *system_schema_at(const Database *database, size_t index) {
    if (index < COUNT_OF(own_schemas))
        return &own_schemas[index];
    const SystemSchema *schema = database->schemas;
    for (index -= COUNT_OF(own_schemas); schema != NULL && schema->name != NULL; schema++)
        if (index-- == 0)
            return schema;
    return NULL;
}
