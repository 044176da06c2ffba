#include "sql/bind/system_tables.h"

static bool answers_to(const SystemSchema *schema, const char *name) {
    if (name != NULL)
        return strcmp(schema->name, name) == 0;
    return strcmp(schema->name, "public") == 0 || strcmp(schema->name, "pg_catalog") == 0;
}

const SystemTable *system_table_find(const Database *database, const char *schema, const char *name) {
    const SystemSchema *candidate = NULL;
    for (size_t i = 0; (candidate = system_schema_at(database, i)) != NULL; i++)
        for (const SystemTable *table = candidate->tables; table != NULL && table->name != NULL; table++)
            if (strcmp(table->name, name) == 0 && answers_to(candidate, schema))
                return table;
    return NULL;
}

typedef struct {
    Source source;
    RowLister *list;
} ListedSource;

static bool run_listed(const Source *self, Operator *op, Error *err) {
    return source_list_rows(op, ((const ListedSource *)self)->list, err);
}

Source *system_table_source(const SystemTable *table, const char *schema, Arena *arena, Error *err) {
    enum { TYPICAL_ROWS = 100 };
    const char *name = schema != NULL ? arena_printf(arena, err, "%s.%s", schema, table->name) : table->name;
    ListedSource listed = {{.name = name,
                            .fields = table->fields,
                            .field_count = table->field_count,
                            .estimated_rows = TYPICAL_ROWS,
                            .run = run_listed},
                           table->list};
    return name != NULL ? arena_copy(arena, &listed, sizeof listed, err) : NULL;
}
