/* A table's own copy of its schema, and where each column is kept. */
#pragma once
#include "storage/base/memory.h"
#include "storage/table/references.h"
#include "storage/table/schema.h"

typedef struct {
    References references;
    Schema schema;
    uint32_t field_count;   /* Fields are the columns that are neither key nor time. */
    const uint32_t *fields; /* Their columns. */
    const uint32_t *places; /* For each column, its index among the keys or among the fields. */
} Definition;

/* Refuses a schema that contradicts itself. */
MUST_USE const Definition *definition_create(const Schema *schema, Budget *budget, Error *err);
const Definition *definition_retain(const Definition *definition);
/* Accepts NULL. */
void definition_release(const Definition *definition);

static inline Type definition_field_type(const Definition *definition, size_t field) {
    return definition->schema.columns[definition->fields[field]].type;
}
static inline bool definition_has_time(const Definition *definition) { return definition->schema.time != NO_COLUMN; }
static inline bool definition_is_ordinary(const Definition *definition) {
    return !definition_has_time(definition) && definition->schema.key_count == 0;
}
