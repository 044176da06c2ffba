/* Writes the parts of a plan as SQL, on one line of EXPLAIN. */
#pragma once
#include "sql/plan/expr_tools.h"

enum { LONGEST_DETAIL = 1000 };

/* A line that is cut short when it is full. */
typedef struct PlanLine {
    const Field *columns;
    char text[LONGEST_DETAIL];
    size_t size;
    bool cut;
} PlanLine;

void line_text(PlanLine *line, const char *text);
void line_value(PlanLine *line, Type type, Value value);
void line_count(PlanLine *line, uint64_t count);
void line_column(PlanLine *line, ColumnId id);
void line_expr(PlanLine *line, const Expr *expr);
void line_call(PlanLine *line, const char *name, Expr *const *args, uint32_t count);
void line_comparison(PlanLine *line, Comparison comparison);
/* Starts item `index` of a list, after `heading` if it is the first. */
void line_item(PlanLine *line, uint32_t index, const char *heading);
/* These write nothing, not even the heading, for an empty list or a NULL condition. */
void line_list(PlanLine *line, Expr *const *exprs, uint32_t count, const char *heading);
void line_condition(PlanLine *line, Expr *condition, const char *heading);
void line_columns(PlanLine *line, ColumnList columns, const char *heading);
void line_order(PlanLine *line, const SortKey *keys, uint32_t count, const char *heading);
