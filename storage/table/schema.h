/* What a table's columns are. To store a new field, list it in storage/disk/schema_format.c. */
#pragma once
#include "storage/base/types.h"

enum { MAX_COLUMNS = 1600, NO_COLUMN = -1 };

typedef enum __attribute__((packed)) { COUNTER_NONE, COUNTER_DELTA, COUNTER_CUMULATIVE } CounterKind;

typedef struct {
    const char *name;
    Type type;
    bool not_null;
    bool in_key; /* Part of the series key. */
    CounterKind counter;
    int32_t over;            /* DELTA OVER: the column that gives the seconds covered, or NO_COLUMN. */
    UInt128 wraps_at;        /* CUMULATIVE WRAPS AT, up to 2^64; 0 for none. */
    uint32_t max_length;     /* VARCHAR(n), in characters; 0 for none. */
    const char *default_sql; /* Or NULL. Storage only keeps it. */
    /* NUMERIC(p, s), TIMESTAMP(s) and INTERVAL(s); 0 for none. Storage only keeps them. */
    uint32_t digits;
    uint16_t scale_plus_one;
} ColumnSchema;

/* What an integer time column counts. Stored files hold these numbers. */
typedef enum __attribute__((packed)) {
    TICK_UNSET,
    TICK_SECOND,
    TICK_MILLISECOND,
    TICK_MICROSECOND,
    TICK_NANOSECOND
} TickUnit;

/* As the option time_unit spells it; NULL for TICK_UNSET. */
static inline const char *tick_unit_name(TickUnit unit) { return (const char *[]){NULL, "s", "ms", "us", "ns"}[unit]; }

/* PRIMARY KEY or UNIQUE. Storage only keeps it. */
typedef struct {
    const char *name;
    const uint32_t *columns;
    uint32_t column_count;
    bool primary;
} UniqueSchema;

typedef struct {
    const char *name;
    const ColumnSchema *columns;
    uint32_t column_count;
    const uint32_t *keys; /* The series key's columns, in their declared order. */
    uint32_t key_count;
    int32_t time;      /* NO_COLUMN keeps each series in arrival order. */
    int64_t retention; /* Microseconds; 0 keeps everything. */
    const UniqueSchema *uniques;
    uint32_t unique_count;
    TickUnit time_unit;
} Schema;

/* NO_COLUMN if there is none of that name. */
static inline int32_t schema_find_column(const Schema *schema, const char *name) {
    for (uint32_t i = 0; i < schema->column_count; i++)
        if (strcmp(schema->columns[i].name, name) == 0)
            return (int32_t)i;
    return NO_COLUMN;
}

/* How many nanoseconds one step of the table's time column is. */
static inline int64_t schema_time_unit(const Schema *schema) {
    static const int64_t nanos[] = {[TICK_UNSET] = 1000000000,
                                    [TICK_SECOND] = 1000000000,
                                    [TICK_MILLISECOND] = 1000000,
                                    [TICK_MICROSECOND] = 1000,
                                    [TICK_NANOSECOND] = 1};
    Type type = schema->columns[schema->time].type;
    return type == TYPE_TIMESTAMP ? 1000 : type == TYPE_DATE ? 1000 * MICROS_PER_DAY : nanos[schema->time_unit];
}

/* What a scan can read. All but the first come from the order of the stored series, so filters cannot change them. */
typedef enum __attribute__((packed)) {
    VIRTUAL_NONE,
    VIRTUAL_INCREMENT, /* Of a counter column: BIGINT for signed integers, else the column's type. */
    VIRTUAL_COVERED,   /* DOUBLE: the microseconds that the increment covers, above 0; NULL if either is unknown. */
    VIRTUAL_CONTINUES, /* BOOLEAN: whether the series is still being measured after this row. */
    VIRTUAL_RESET,     /* BIGINT: 1 where a CUMULATIVE column went down, else 0. */
    VIRTUAL_SERIES,    /* BIGINT: the series' id. It needs no column. */
    VIRTUAL_ROW        /* BIGINT: names the row within its snapshot, for UPDATE and DELETE. It needs no column. */
} VirtualKind;

typedef struct {
    uint32_t column;
    VirtualKind virtual_kind;
} ScanColumn;
