/* Tables and views that are built in, and read like any other. */
#pragma once
#include "sql/exec/operators/source.h"
#include "sql/session/session.h"
#include "storage/base/make_value.h"

/* Has either `list` with its fields, or `sql`. */
typedef struct {
    const char *name;
    const char *summary;
    const Field *fields;
    uint32_t field_count;
    RowLister *list;
    const char *sql;  /* A view's query. */
    bool open_to_all; /* An INSERT ONLY user may read it. */
} SystemTable;

#define SYSTEM_FIELDS(array) .fields = (array), .field_count = COUNT_OF(array)

/* Several entries may have one name. What is in "public" or "pg_catalog" is found without its schema too. */
typedef struct SystemSchema {
    const char *name;
    const SystemTable *tables; /* Ends with {0}; or NULL. */
    const Function *functions; /* Likewise. Only for those that the registry cannot list. */
} SystemSchema;

/* The library's own schemas, then the host program's, then NULL. sys/system.c has the list. */
const SystemSchema *system_schema_at(const Database *database, size_t index);
/* NULL if there is none. `schema` may be NULL. The binder looks among the user's tables and views first. */
const SystemTable *system_table_find(const Database *database, const char *schema, const char *name);
/* For a table that has a `list`. */
MUST_USE Source *system_table_source(const SystemTable *table, const char *schema, Arena *arena, Error *err);
