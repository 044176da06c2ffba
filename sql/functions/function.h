/* Every SQL function and operator is one `Function`, listed in the file that implements it. The binder, the
 * evaluator, the help and `sys.functions` all work from that entry. Overloads are entries with the same name. */
#pragma once
#include "storage/base/cancel.h"
#include "storage/base/vector.h"

typedef struct Function Function;
typedef struct AggregateClass AggregateClass; /* aggregate.h */
typedef struct WindowClass WindowClass;       /* exec/window/ */
typedef struct Session Session;               /* session.h: the statement's snapshot, settings and start time. */
typedef struct Source Source;                 /* exec/source.h */
typedef struct SourceCall SourceCall;

/* Stands, among a function's arguments, for any one type that they share; as its result, for that type. */
#define TYPE_ANY TYPE_COUNT
/* Likewise, for an array of that type. */
#define TYPE_ANY_ARRAY (TYPE_ARRAY | TYPE_ANY)

enum { MAX_DECLARED_ARGS = 7 };

/* One call of a scalar function on `count` values. */
typedef struct {
    const Function *function;
    Vector *args; /* Loaded, and each either flat with `count` values or constant. */
    uint32_t arg_count, count;
    Type result_type;
    /* A bit for each result, set beforehand wherever an argument is NULL unless the function `sees_nulls`.
     * The function may set more, and must not fail for these. The evaluator zeroes their values afterwards. */
    uint64_t *nulls;
    Arena *arena;   /* For results; it is rewound after each batch. */
    void **memo;    /* This thread's slot for this place in the query, such as a compiled pattern; at first NULL. */
    Arena *lasting; /* For what `memo` points to; lives as long as the query. */
    const Session *session; /* NULL while the planner folds constants. */
    const Cancel *cancel;
} Call;

/* The simple kind: one value at a time. `out` starts as a zero that is not NULL. */
typedef bool RowFunction(Call *call, const Value *args, Value *out, Error *err);
/* The fast kind. `out` starts as a flat vector of `count` values of the result type, with `values` unset. The function
 * sets those, and the bounds and order if it knows them. It may answer in runs or with a constant if no bit of
 * `call->nulls` is set. */
typedef bool VectorFunction(Call *call, Vector *out, Error *err);
/* Checks a table function's arguments and works out its columns. */
typedef Source *TableFunction(const SourceCall *call, Error *err);

/* What a function computes, where the planner or a window has a method of its own for that. */
typedef enum __attribute__((packed)) {
    COMPUTES_OTHER,
    COMPUTES_COUNT,
    COMPUTES_SUM,
    COMPUTES_MEAN,
    COMPUTES_VARIANCE, /* Or a standard deviation. */
    COMPUTES_MIN,
    COMPUTES_MAX,
    COMPUTES_FIRST,
    COMPUTES_LAST,
    COMPUTES_MODE,
    COMPUTES_JOINED_TEXT,
    COMPUTES_ARRAY,
    COMPUTES_RATE,
    COMPUTES_ROW_NUMBER,
    COMPUTES_RANK,
    COMPUTES_DENSE_RANK,
    COMPUTES_BUCKET /* Rounds its second argument down. */
} Computation;

struct Function {
    const char *name;             /* Lower case, or an operator's symbol. */
    Type args[MAX_DECLARED_ARGS]; /* Ends at the first TYPE_NULL. */
    Type result;
    bool variadic;   /* The last argument may repeat. */
    bool sees_nulls; /* Otherwise a NULL argument gives NULL, and an aggregate skips the row. */
    bool per_query;  /* Depends on the session or the time, so the planner must not fold it. */
    bool per_row;    /* Gives another value at each call. */
    /* Gives a row for each element of its first argument. The binder supplies its last: the element's place. */
    bool per_element;
    bool unnested;    /* It computes an array, and the binder gives a row for each element. */
    bool hidden;      /* Only the planner calls it. */
    bool open_to_all; /* An INSERT ONLY user may call it. On the first overload; see sql/bind/withheld.c. */
    Computation computes;
    /* Exactly one of these is set. An aggregate serves as a window function too. */
    RowFunction *row;
    VectorFunction *vector;
    const AggregateClass *aggregate;
    const WindowClass *window;
    TableFunction *table;
    /* Optional: answers from the arguments' bounds and identities alone, before they are loaded. False if it cannot. */
    bool (*shortcut)(Call *call, Value *out);
    const char *summary, *example; /* On the first overload of a name. */
};

static inline uint32_t declared_arg_count(const Function *function) {
    uint32_t count = 0;
    while (count < MAX_DECLARED_ARGS && function->args[count] != TYPE_NULL)
        count++;
    return count;
}
