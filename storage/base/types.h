/* SQL types, and the six ways in which their values lie in memory. */
#pragma once
#include "storage/base/text.h"
#include "storage/base/type_table.h"

#define TYPE_CONSTANT(type, ...) type,
typedef enum __attribute__((packed)) {
    TYPES(TYPE_CONSTANT) TYPE_COUNT,
    TYPE_ARRAY = 0x40 /* Added to any type but TYPE_NULL: an array of it. */
} Type;

/* Narrow integers are widened to 64 bits in flight, so each loop is written once; blocks pack them again. */
typedef enum __attribute__((packed)) {
    LAYOUT_INT,
    LAYOUT_UINT,
    LAYOUT_FLOAT,
    LAYOUT_WIDE, /* This and the rest take 16 bytes. */
    LAYOUT_TEXT, /* Points to bytes, which compare and hash as bytes. */
    LAYOUT_INTERVAL
} Layout;

/* Types of one class convert to each other, and share their operators. */
typedef enum __attribute__((packed)) {
    CLASS_UNKNOWN,
    CLASS_BOOLEAN,
    CLASS_INTEGER,
    CLASS_FLOAT,
    CLASS_TEXT,
    CLASS_DATETIME,
    CLASS_INTERVAL,
    CLASS_ARRAY
} TypeClass;

enum { MICROS_PER_SECOND = 1000000 };
#define MICROS_PER_DAY INT64_C(86400000000)

typedef struct {
    int64_t micros;
    int32_t days, months;
} Interval;

/* Its first `type_width` bytes are the value as a vector holds it. */
typedef union {
    Int128 wide;
    int64_t i;
    uint64_t u;
    double f;
    Text text;
    Interval interval;
} Datum;

/* One value, of a type that its user knows. A NULL's datum is all zero. */
typedef struct {
    Datum as;
    bool null;
} Value;

/* A named column of a result or a file. */
typedef struct {
    const char *name;
    Type type;
} Field;

typedef struct {
    Int128 min, max;
} IntegerRange;

typedef enum {
    PARSE_OK,
    PARSE_SYNTAX,
    PARSE_RANGE,
    PARSE_AMBIGUOUS, /* Day and month could be either way round. */
    PARSE_ZONE       /* An unknown time zone. */
} ParseStatus;

enum { DATUM_TEXT_MAX = 96 };

/* Takes text that is not empty and has no white space around it. `out` starts as zero. */
typedef ParseStatus ParseFunction(Type type, Text text, Datum *out);
/* May use all of `buffer`, or give text that lies elsewhere. */
typedef Text FormatFunction(Type type, Datum datum, char buffer[DATUM_TEXT_MAX]);

/* A type as PostgreSQL's protocol and catalog know it. */
typedef struct {
    Type type;
    const char *name, *sql_name;
    uint32_t oid, array_oid;
    int16_t size; /* Of its binary form; -1 if that varies. */
} PgType;

typedef struct {
    const char *name, *array_name; /* In lower case, as messages spell them. */
    ParseFunction *parse;
    FormatFunction *format;
    IntegerRange range; /* If its values are held as integers. */
    const char *arrow;  /* Its format in Arrow's C data interface. */
    PgType pg;
} TypeInfo;

extern const TypeInfo type_table[] __attribute__((visibility("hidden")));

static inline bool type_is_array(Type type) { return (type & TYPE_ARRAY) != 0; }
/* Any other type is its own element. */
static inline Type type_element(Type type) { return type & ~TYPE_ARRAY; }
static inline bool type_is_valid(uint64_t code) {
    return (code & ~(uint64_t)TYPE_ARRAY) < TYPE_COUNT && code != TYPE_ARRAY;
}

/* All arrays share one more row after the table's. */
static inline size_t type_row(Type type) { return MIN(type, TYPE_COUNT); }
static inline const TypeInfo *type_info(Type type) { return &type_table[type_row(type)]; }
static inline const char *type_name(Type type) {
    return type_is_array(type) ? type_info(type_element(type))->array_name : type_info(type)->name;
}

/* These two are in the compiler's sight, so that a loop inlined for one type loses its branches. */
#define TYPE_CLASS(type, class, ...) class,
static inline TypeClass type_class(Type type) {
    static const TypeClass classes[] = {TYPES(TYPE_CLASS) CLASS_ARRAY};
    return classes[type_row(type)];
}
#define TYPE_LAYOUT(type, class, layout, ...) layout,
static inline Layout type_layout(Type type) {
    static const Layout layouts[] = {TYPES(TYPE_LAYOUT) LAYOUT_TEXT};
    return layouts[type_row(type)];
}

static inline size_t type_width(Type type) { return type_layout(type) >= LAYOUT_WIDE ? 16 : 8; }
/* Whether a value points to bytes, which whoever keeps it must copy. */
static inline bool type_is_varlen(Type type) { return type_layout(type) == LAYOUT_TEXT; }
static inline bool type_is_integer(Type type) { return type_class(type) == CLASS_INTEGER; }
static inline bool type_is_number(Type type) { return type_is_integer(type) || type_class(type) == CLASS_FLOAT; }
static inline bool type_is_temporal(Type type) {
    return type_class(type) == CLASS_DATETIME || type_class(type) == CLASS_INTERVAL;
}
/* SMALLINT, INTEGER or BIGINT. */
static inline bool type_is_signed_word(Type type) { return type_is_integer(type) && type_layout(type) == LAYOUT_INT; }

/* For ordering, a month is 30 days. */
static inline Int128 interval_span(Interval interval) {
    return ((Int128)interval.months * 30 + interval.days) * MICROS_PER_DAY + interval.micros;
}

/* An integer that sorts as `value` does in SQL: -0 equals 0, and NaN equals itself and is above all else. */
static inline int64_t double_rank(double value) {
    Datum datum = {.f = value + 0.0};
    return value != value ? INT64_MAX : datum.i ^ (int64_t)((uint64_t)(datum.i >> 63) >> 1);
}

/* The same for any 8-byte value. */
static inline int64_t rank_of(Layout layout, Datum value) {
    return layout == LAYOUT_FLOAT ? double_rank(value.f) : layout == LAYOUT_UINT ? value.i ^ INT64_MIN : value.i;
}

static inline double double_of_rank(int64_t rank) { return (Datum){.i = rank < 0 ? rank ^ INT64_MAX : rank}.f; }

/* Undoes `rank_of`. */
static inline Datum datum_of_rank(Layout layout, int64_t rank) {
    if (layout == LAYOUT_FLOAT)
        return (Datum){.f = double_of_rank(rank)};
    return (Datum){.i = layout == LAYOUT_UINT ? rank ^ INT64_MIN : rank};
}

/* Negative, zero or positive, in SQL's order. */
int datum_compare(Type type, Datum a, Datum b);
