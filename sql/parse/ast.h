/* The tree of an expression or a query, as it was written. It lives in an arena, borrows nothing from the statement's
 * text, and never changes once parsed, so it can be bound many times. Names without quotes are in lower case.
 * Positions are as in `Error`. No tree is deeper than MAX_DEPTH, so walking one may recurse.
 *
 * Special syntax arrives as plain calls:
 *
 *     a + b, -a, a || b, a ~ b, a OPERATOR(s.~) b    the symbol, with one or two arguments; != is a comparison
 *     a [NOT] LIKE | ILIKE b [ESCAPE c]              ~~, ~~* on (a, b) or (a, like_escape(b, c)), under an AST_NOT
 *     a !~ b, a !~* b, a !~~ b, a !~~* b             the same without the !, under an AST_NOT
 *     a SIMILAR TO b [ESCAPE c]                      a ~ similar_to_escape(b [, c])
 *     extract(f FROM a)                              extract('f', a)
 *     substring(a FROM b FOR c)                      substring(a, b [, c])
 *     overlay(a PLACING b FROM c FOR d)              overlay(a, b, c [, d])
 *     position(a IN b)                               strpos(b, a)
 *     trim(BOTH | LEADING | TRAILING b FROM a)       btrim, ltrim, rtrim on (a [, b])
 *     a AT TIME ZONE b                               timezone(b, a)
 *     CURRENT_TIMESTAMP, LOCALTIMESTAMP              now()
 *     CURRENT_DATE                                   now()::date
 *     CURRENT_USER, SESSION_USER                     current_user()
 *     CURRENT_SCHEMA, CURRENT_CATALOG                current_schema(), current_database()
 *     GROUPING SETS (a, ())                          a call of that name; () is an empty AST_ROW
 *     a LIKE | ILIKE | ~ ANY | ALL (b)               AST_ANY or AST_ALL on (a, b, the call with no arguments)
 *     a[b], a[b:c]                                   array_element(a, b), array_slice(a, b, c)
 *     TYPE 'a', INTERVAL '1' DAY                     a cast of a string
 *     INTERVAL '1 2' DAY TO HOUR                     date_trunc('hour', a cast of a string), under a cast that names it
 *     INTERVAL 5 DAY, INTERVAL (a) DAY               a * INTERVAL '1 day', under a cast that names it
 *     a IS [NOT] TRUE | FALSE | UNKNOWN              IS [NOT] DISTINCT FROM, IS [NOT] NULL
 *     a COLLATE b, +a                                a
 *
 * coalesce, nullif, greatest and least are calls too. Every negated form (NOT IN, NOT BETWEEN, IS NOT NULL,
 * IS DISTINCT FROM) is an AST_NOT over the positive one. */
#pragma once
#include "sql/parse/clauses.h"
#include "storage/base/vector.h"
#include "storage/table/schema.h"

enum { MAX_DEPTH = 1000, MAX_PARAMETERS = 65535 };

typedef struct Ast Ast;
typedef struct AstQuery AstQuery;
typedef struct AstFrom AstFrom;

typedef struct {
    Ast **items;
    uint32_t count;
} AstList;

typedef struct {
    const char *text; /* NULL where an optional name is absent. */
    uint32_t position;
} AstName;

typedef struct {
    AstName *items;
    uint32_t count;
} AstNames;

/* The name of a table or a view. */
typedef struct {
    const char *schema; /* Or NULL. */
    const char *name;
    uint32_t position;
} AstRelation;

typedef struct {
    /* TYPE_NULL for a name that is none of ours, such as regclass. NUMERIC(p, s) with s above 0 is TYPE_DOUBLE. */
    Type type;
    bool with_zone;  /* TIMESTAMPTZ. */
    uint32_t length; /* The n of VARCHAR(n) or CHAR(n); else 0. */
    uint32_t digits; /* The p of NUMERIC(p, s); else 0. */
    int32_t scale;   /* The s of NUMERIC(p, s), TIMESTAMP(s) or INTERVAL(s), and 0 for NUMERIC(p); else -1. */
    AstName name;    /* Without its schema. */
} AstType;

typedef struct {
    Ast *expr;
    bool descending, nulls_first; /* With the default for NULLs filled in. */
} AstSortKey;

typedef struct {
    AstSortKey *keys;
    uint32_t count;
} AstOrder;

typedef struct {
    BoundKind kind;
    Ast *offset; /* For PRECEDING and FOLLOWING. */
} AstBound;

typedef struct {
    AstName name; /* In a WINDOW clause, the name that it defines. */
    AstName base; /* `OVER base` or `OVER (base ...)`. */
    AstList partition;
    AstOrder order;
    bool has_frame; /* If not, the fields below hold the default frame. */
    FrameUnit unit;
    AstBound start, end;
    FrameExclusion exclusion;
} AstWindow;

typedef struct {
    const char *schema; /* Or NULL. */
    const char *name;
    bool is_operator;
    bool star, distinct;
    bool ignores_nulls; /* Only for the window functions that fetch another row's value. */
    bool within_group;  /* `order` came from WITHIN GROUP, not from inside the parentheses. */
    AstOrder order;
    Ast *filter;     /* Or NULL. */
    AstWindow *over; /* Or NULL. */
} AstCall;

typedef enum __attribute__((packed)) {
    /* TYPE_NULL, BOOLEAN, TEXT for a string that has no type yet, DOUBLE, or the first of INTEGER, BIGINT and NUMERIC
     * that holds it. A minus sign is part of it. */
    AST_LITERAL,
    AST_PARAMETER, /* `parameter` counts from 0. */
    AST_COLUMN,
    AST_STAR,    /* `*` or `t.*`: a `column` with no name. */
    AST_DEFAULT, /* The keyword, in a row of VALUES or an assignment. */
    AST_CALL,
    AST_NAMED, /* `name => args[0]`, among a call's arguments. */
    AST_CAST,  /* args[0] to `cast`. */
    AST_COMPARE,
    AST_AND, /* Two or more arguments. */
    AST_OR,
    AST_NOT,
    AST_IS_NULL,
    AST_BETWEEN,           /* Value, low, high. */
    AST_BETWEEN_SYMMETRIC, /* Value, and the two bounds in either order. */
    AST_IN,                /* args[0] against the rest, of which there may be none. */
    AST_CASE,              /* WHEN, THEN, ..., ELSE; the ELSE is always there. */
    AST_CASE_OF,           /* The same after args[0], with which each WHEN is compared. */
    AST_ROW,               /* `(a, b)` or `ROW(a, b)`. */
    AST_ARRAY,             /* `ARRAY[args]`, or `ARRAY(query)` if that is not NULL. */
    AST_SUBQUERY,          /* `(query)` as a value. */
    AST_EXISTS,            /* Of `query`. */
    AST_ANY, /* `args[0] comparison ANY (query)`; IN too. If `query` is NULL, args[1] is an array instead. */
    AST_ALL  /* Likewise. */
} AstKind;

struct Ast {
    AstKind kind;
    Type type;             /* AST_LITERAL */
    Comparison comparison; /* AST_COMPARE, AST_ANY, AST_ALL */
    uint32_t position;     /* Of an operator's symbol; else of the start. */
    uint32_t height;       /* Levels beneath it. */
    AstList args;
    union {
        Datum literal;
        uint32_t parameter;
        struct {
            const char *table; /* Or NULL. A schema before it is dropped. */
            const char *name;
        } column;
        const char *name;
        const AstCall *call;
        const AstType *cast;
        AstQuery *query;
    };
};

typedef enum { FROM_TABLE, FROM_FUNCTION, FROM_QUERY, FROM_JOIN } AstFromKind;

typedef struct {
    JoinKind kind; /* INNER, LEFT, RIGHT or FULL. A CROSS JOIN is INNER with no condition. */
    bool natural, asof;
    AstFrom *left, *right;
    Ast *on; /* Or NULL. */
    AstNames using;
} AstJoin;

struct AstFrom {
    AstFromKind kind;
    uint32_t position;
    bool lateral, with_ordinality;
    AstName alias; /* Optional, also for a subquery. */
    AstNames column_aliases;
    union {
        AstRelation table;
        Ast *function; /* An AST_CALL. */
        AstQuery *query;
        AstJoin join;
    };
};

typedef struct {
    AstFrom **items;
    uint32_t count;
} AstFromList;

typedef struct {
    Ast *expr;
    const char *alias; /* Or NULL. */
} AstTarget;

typedef struct {
    bool distinct;
    AstList distinct_on; /* If there are any, `distinct` is false. */
    AstTarget *targets;
    uint32_t target_count;
    AstFromList from;
    Ast *where, *having, *qualify; /* Or NULL. */
    AstList group_by;
    bool group_by_all;
    AstWindow *windows;
    uint32_t window_count;
} AstSelect;

/* `cells` go row by row. All rows have the same width. */
typedef struct {
    Ast **cells;
    size_t row_count;
    uint32_t width;
} AstValues;

typedef enum { SET_UNION, SET_INTERSECT, SET_EXCEPT } SetOperation;

/* Two or more inputs, combined from left to right. */
typedef struct {
    SetOperation operation;
    bool all;
    AstQuery **inputs;
    uint32_t input_count;
} AstSetOperation;

typedef struct {
    AstName name;
    AstNames columns;
    AstQuery *query;
} AstCte;

typedef enum {
    QUERY_SELECT, /* `TABLE t` too. */
    QUERY_VALUES,
    QUERY_SET_OPERATION
} AstQueryKind;

struct AstQuery {
    AstQueryKind kind;
    uint32_t position;
    AstCte *ctes;
    uint32_t cte_count;
    bool recursive;
    union {
        AstSelect select;
        AstValues values;
        AstSetOperation set;
    };
    AstOrder order;
    Ast *limit, *offset; /* Or NULL. */
    bool with_ties;
};
