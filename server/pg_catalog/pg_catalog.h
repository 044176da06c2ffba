/* pg_catalog and information_schema, as far as PostgreSQL's clients read them: views over the sys tables, and the
 * functions that go with them. */
#pragma once
#include "sql/bind/system_tables.h"
#include "sql/functions/call.h"

/* The type of one. */
#define OID TYPE_BIGINT

extern const SystemTable pg_catalog_tables[], information_schema_tables[];
extern const Function pg_catalog_functions[], pg_relation_functions[], pg_array_functions[];

/* The rows of pg_base_types, pg_base_functions and pg_base_keys, on which views are built. */
RowLister pg_list_types, pg_list_functions, pg_list_keys;
/* NULL unless the OID is a function's. */
const char *pg_function_summary(int64_t oid);
/* The parts, at least one, of a name with dots in it, as SQL spells it. `*names` and `*count` start at zero. */
MUST_USE bool pg_split_name(Text text, Arena *arena, Text **names, size_t *count, Error *err);
