#include "sql/wire/types.h"

/* PostgreSQL's types that are read as one of ours. */
static const PgType aliases[] = {
    {TYPE_TIMESTAMP, "timestamp", "timestamp without time zone", 1114, 1115, 8},
    {TYPE_TEXT, "varchar", "character varying", OID_VARCHAR, 1015, -1},
    {TYPE_TEXT, "bpchar", "character", 1042, 1014, -1},
    {TYPE_TEXT, "name", "name", 19, 1003, -1},
    {TYPE_BIGINT, "oid", "oid", OID_OID, 1028, 4},
};

const PgType *pg_type_at(size_t index) {
    enum { OURS = TYPE_COUNT - 1 }; /* All but TYPE_NULL. */
    return index < OURS ? &type_table[index + 1].pg : index - OURS < COUNT_OF(aliases) ? &aliases[index - OURS] : NULL;
}

const PgType *pg_type_by_oid(uint32_t oid) {
    size_t i = 0;
    while (pg_type_at(i) != NULL && pg_type_at(i)->oid != oid)
        i++;
    return pg_type_at(i);
}

const PgType *pg_element_by_oid(uint32_t array_oid) {
    size_t i = 0;
    while (pg_type_at(i) != NULL && pg_type_at(i)->array_oid != array_oid)
        i++;
    return pg_type_at(i);
}

uint32_t pg_oid_of(Type type) {
    return type_is_array(type) ? pg_type_of(type_element(type))->array_oid : pg_type_of(type)->oid;
}

const PgType *pg_type_of(Type type) {
    return &type_info(type == TYPE_NULL ? TYPE_TEXT : type == TYPE_UBIGINT ? TYPE_NUMERIC : type)->pg;
}

const char *pg_type_category(Type type) {
    switch (type_class(type)) {
    case CLASS_BOOLEAN: return "B";
    case CLASS_INTEGER:
    case CLASS_FLOAT: return "N";
    case CLASS_TEXT: return "S";
    case CLASS_DATETIME: return "D";
    case CLASS_INTERVAL: return "T";
    case CLASS_ARRAY: return "A";
    case CLASS_UNKNOWN: break;
    }
    return "X";
}

int32_t pg_type_modifier(Type type, uint32_t max_length) {
    enum { HEADER = 4, UBIGINT_DIGITS = 20, NUMERIC_DIGITS = 38 };
    type = type_element(type);
    if (type == TYPE_UBIGINT || type == TYPE_NUMERIC)
        return ((type == TYPE_UBIGINT ? UBIGINT_DIGITS : NUMERIC_DIGITS) << 16) + HEADER;
    return max_length > 0 && max_length <= INT32_MAX - HEADER ? (int32_t)max_length + HEADER : -1;
}
