/* Typed expressions. The binder has made every conversion explicit, so the evaluator never guesses at a type. */
#pragma once
#include "sql/functions/function.h"
#include "sql/parse/clauses.h"

/* Names one column of one node of a statement's plan. Ids are dense from 0 and unique within the statement, so
 * nodes can be moved about without renumbering. */
typedef uint32_t ColumnId;

typedef struct Expr Expr;
typedef struct Plan Plan;

typedef enum {
    EXPR_CONSTANT,
    EXPR_COLUMN,
    EXPR_OUTER,   /* `column` of the row for which an enclosing EXPR_SUBQUERY is being run. */
    EXPR_CALL,    /* Functions, arithmetic and casts. */
    EXPR_COMPARE, /* Two arguments of one type. */
    EXPR_AND,     /* Any number of arguments. Each sees only the rows that those before it left open. */
    EXPR_OR,
    EXPR_NOT,
    EXPR_IS_NULL,
    EXPR_IN,     /* The first argument against the rest, which are constants of its type. */
    EXPR_ROW_IN, /* The first `width` arguments, as a row, against the rest, which are rows of constants. */
    EXPR_CASE,   /* WHEN, THEN, ..., ELSE; the ELSE is always there. */
    EXPR_COALESCE,
    EXPR_SUBQUERY
} ExprKind;

/* The binder's forms, which `plan_subqueries` turns into joins or into the first. */
typedef enum __attribute__((packed)) {
    SUBQUERY_READY,
    SUBQUERY_SCALAR,
    SUBQUERY_EXISTS,
    SUBQUERY_RARE_EXISTS, /* So few rows reach it that a join would not pay. */
    SUBQUERY_IN           /* Whether the row of the last `tested` arguments is among those of the plan's outputs. */
} SubqueryForm;

/* A subquery that the planner did not turn into a join. It gives its plan's first output, NULL if there is no row,
 * and an error if there are two; EXISTS, ANY and ALL are plans that give one such row. It runs once for each distinct
 * list of the expression's arguments, and sees argument i as EXPR_OUTER column `outer[i]`. A subquery within it sees
 * only its own arguments. */
typedef struct {
    Plan *plan;
    const ColumnId *outer;
    SubqueryForm form; /* Always SUBQUERY_READY in a finished plan. */
    uint8_t tested;
} Subquery;

enum { MAX_IN_WIDTH = 64 }; /* Of a row that IN finds by hashing. */

struct Expr {
    ExprKind kind;
    Type type;
    bool wall_clock;   /* For the binder: a TIMESTAMP that AT TIME ZONE takes as a wall-clock time. */
    uint32_t position; /* For errors; as in `Error`. */
    uint32_t arg_count;
    Expr **args;
    union {
        Value constant;
        ColumnId column;
        const Function *function;
        Comparison comparison;
        uint32_t width;
        Subquery subquery;
    };
};
