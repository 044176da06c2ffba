/* How PostgreSQL's protocol and catalog name our types. */
#pragma once
#include "storage/base/types.h"

enum { OID_CHAR = 18, OID_OID = 26, OID_OID_ARRAY = 1028, OID_UNKNOWN = 705, OID_VARCHAR = 1043 };

/* `$n`. With TYPE_NULL the value, unless NULL, is text that takes its type from its place, as a string literal does. */
typedef struct {
    Type type;
    Value value;
} Parameter;

/* Each in turn, then NULL. */
const PgType *pg_type_at(size_t index);
/* NULL for one that we lack. */
const PgType *pg_type_by_oid(uint32_t oid);
const PgType *pg_element_by_oid(uint32_t array_oid);
/* What clients are told that a column is. A UBIGINT passes as numeric(20, 0); its own OID is for parameters. */
const PgType *pg_type_of(Type type);
/* The same, but it tells arrays apart. */
uint32_t pg_oid_of(Type type);
/* Its letter in pg_type.typcategory. */
const char *pg_type_category(Type type);
/* Its precision or greatest length, as PostgreSQL packs them; -1 for none. */
int32_t pg_type_modifier(Type type, uint32_t max_length);
