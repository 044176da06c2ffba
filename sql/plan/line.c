#include "sql/plan/line.h"
#include "sql/functions/registry.h"
#include "storage/base/value_text.h"
#include <ctype.h>

static void put_text(PlanLine *line, Text text) {
    size_t size = MIN(text.size, LONGEST_DETAIL - line->size);
    for (size_t i = 0; i < size; i++)
        line->text[line->size++] = (unsigned char)text.data[i] < ' ' ? ' ' : text.data[i];
    line->cut |= size < text.size;
}

void line_text(PlanLine *line, const char *text) { put_text(line, text_of(text)); }
void line_column(PlanLine *line, ColumnId id) { line_text(line, line->columns[id].name); }
void line_item(PlanLine *line, uint32_t index, const char *heading) {
    line_text(line, index > 0 ? ", " : line->size > 0 && *heading != '\0' ? " " : "");
    line_text(line, index > 0 ? "" : heading);
}

void line_value(PlanLine *line, Type type, Value value) {
    char buffer[DATUM_TEXT_MAX];
    if (value.null || type == TYPE_BOOLEAN) {
        line_text(line, value.null ? "NULL" : value.as.i != 0 ? "true" : "false");
        return;
    }
    const char *quote = type_is_number(type) ? "" : "'";
    Text text = datum_format(type, value.as, buffer);
    line_text(line, quote);
    for (size_t i = 0; i < text.size && !line->cut; i++)
        put_text(line, text.data[i] == '\'' ? text_of("''") : (Text){text.data + i, 1});
    line_text(line, quote);
}

void line_count(PlanLine *line, uint64_t count) { line_value(line, TYPE_UBIGINT, (Value){.as.u = count}); }

static const char *comparison_symbol(Comparison comparison) {
    static const char *const symbols[] = {" = ", " <> ", " < ", " <= ", " > ", " >= ", " IS NOT DISTINCT FROM "};
    return symbols[comparison];
}

void line_comparison(PlanLine *line, Comparison comparison) { line_text(line, comparison_symbol(comparison)); }

static bool is_operator(const Expr *expr) {
    return expr->kind == EXPR_CALL && !isalpha((unsigned char)expr->function->name[0]);
}

/* How tightly it holds together when written out. */
static int binding_power(const Expr *expr) {
    switch (expr->kind) {
    case EXPR_OR: return 1;
    case EXPR_AND: return 2;
    case EXPR_NOT: return 3;
    case EXPR_COMPARE:
    case EXPR_IS_NULL:
    case EXPR_ROW_IN:
    case EXPR_IN: return 4;
    default: return is_operator(expr) ? 5 : 6;
    }
}

static void put_operand(PlanLine *line, const Expr *operand, int power) {
    bool wrapped = binding_power(operand) <= MIN(power, 5);
    line_text(line, wrapped ? "(" : "");
    line_expr(line, operand);
    line_text(line, wrapped ? ")" : "");
}

static void put_infix(PlanLine *line, const Expr *expr, const char *symbol) {
    const char *space = is_operator(expr) ? " " : "";
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        if (i > 0) {
            line_text(line, space);
            line_text(line, symbol);
            line_text(line, space);
        }
        put_operand(line, expr->args[i], binding_power(expr));
    }
}

void line_list(PlanLine *line, Expr *const *exprs, uint32_t count, const char *heading) {
    for (uint32_t i = 0; i < count; i++) {
        line_item(line, i, heading);
        line_expr(line, exprs[i]);
    }
}

void line_call(PlanLine *line, const char *name, Expr *const *args, uint32_t count) {
    line_text(line, name);
    line_text(line, "(");
    line_list(line, args, count, "");
    line_text(line, ")");
}

static void put_function(PlanLine *line, const Expr *expr) {
    if (function_is_cast(expr->function)) {
        put_operand(line, expr->args[0], binding_power(expr));
        line_text(line, "::");
        line_text(line, type_name(expr->type));
    } else if (is_operator(expr)) {
        line_text(line, expr->arg_count == 1 ? expr->function->name : "");
        put_infix(line, expr, expr->function->name);
    } else {
        line_call(line, expr->function->name, expr->args, expr->arg_count);
    }
}

static void put_case(PlanLine *line, const Expr *expr) {
    line_text(line, "CASE");
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        line_text(line, i + 1 == expr->arg_count ? " ELSE " : i % 2 == 0 ? " WHEN " : " THEN ");
        line_expr(line, expr->args[i]);
    }
    line_text(line, " END");
}

void line_expr(PlanLine *line, const Expr *expr) {
    if (line->cut)
        return;
    switch (expr->kind) {
    case EXPR_CONSTANT: line_value(line, expr->type, expr->constant); break;
    case EXPR_OUTER: line_text(line, "$"); /* fall through */
    case EXPR_COLUMN: line_column(line, expr->column); break;
    case EXPR_CALL: put_function(line, expr); break;
    case EXPR_COMPARE: put_infix(line, expr, comparison_symbol(expr->comparison)); break;
    case EXPR_AND: put_infix(line, expr, " AND "); break;
    case EXPR_OR: put_infix(line, expr, " OR "); break;
    case EXPR_NOT:
        line_text(line, "NOT ");
        put_operand(line, expr->args[0], 5);
        break;
    case EXPR_IS_NULL:
        put_infix(line, expr, "");
        line_text(line, " IS NULL");
        break;
    case EXPR_IN:
        put_operand(line, expr->args[0], binding_power(expr));
        line_call(line, " IN ", expr->args + 1, expr->arg_count - 1);
        break;
    case EXPR_ROW_IN:
        for (uint32_t at = 0; at < expr->arg_count && !line->cut; at += expr->width)
            line_call(line, at == 0 ? "" : at == expr->width ? " IN (" : ", ", expr->args + at, expr->width);
        line_text(line, ")");
        break;
    case EXPR_CASE: put_case(line, expr); break;
    case EXPR_COALESCE: line_call(line, "coalesce", expr->args, expr->arg_count); break;
    case EXPR_SUBQUERY: line_call(line, "subquery", expr->args, expr->arg_count); break;
    }
}

void line_condition(PlanLine *line, Expr *condition, const char *heading) {
    line_list(line, &condition, condition != NULL, heading);
}

void line_columns(PlanLine *line, ColumnList columns, const char *heading) {
    for (uint32_t i = 0; i < columns.count; i++) {
        line_item(line, i, heading);
        line_column(line, columns.ids[i]);
    }
}

void line_order(PlanLine *line, const SortKey *keys, uint32_t count, const char *heading) {
    for (uint32_t i = 0; i < count; i++) {
        line_item(line, i, heading);
        line_column(line, keys[i].column);
        line_text(line, keys[i].descending ? " DESC" : "");
        if (keys[i].nulls_first != keys[i].descending)
            line_text(line, keys[i].nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
}
