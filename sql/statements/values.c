/* INSERT ... VALUES of literals and parameters, straight into vectors. */
#include "sql/functions/registry.h"
#include "sql/statements/write.h"
#include "storage/base/scanner.h"
#include "storage/base/value_text.h"

/* A cell's value, before it is converted. TYPE_NULL is a string that has no type yet, or a NULL. */
typedef struct {
    Type type;
    Value value;
} Cell;

/* False unless the node is a literal or a parameter, perhaps with a cast to the column's own type. */
static inline bool read_cell(const Execution *x, const Ast *node, Type column, Cell *cell) {
    if (node->kind == AST_CAST && node->cast->type == column && node->cast->length == 0 && node->cast->scale < 0 &&
        type_element(column) != TYPE_NUMERIC)
        node = node->args.items[0];
    if (node->kind == AST_LITERAL)
        *cell = (Cell){node->type != TYPE_TEXT ? node->type : TYPE_NULL, {node->literal, node->type == TYPE_NULL}};
    else if (node->kind == AST_PARAMETER)
        *cell = (Cell){x->parameters.types[node->parameter], x->parameters.values[node->parameter]};
    return node->kind == AST_LITERAL || node->kind == AST_PARAMETER;
}

static inline bool needs_no_cast(Type from, Type to) {
    return from == to || (from >= TYPE_SMALLINT && from < to && to <= TYPE_BIGINT);
}

/* Such as 'now' or 'yesterday', which only the binder can read. */
static inline bool is_time_in_words(const Cell *cell, Type column) {
    if (cell->type != TYPE_NULL || cell->value.null || (column != TYPE_TIMESTAMP && column != TYPE_DATE))
        return false;
    return !scan_at_digit(cell->value.as.text);
}

bool values_are_plain(const Execution *x, const AstQuery *query, const BindTarget *targets, uint32_t target_count) {
    if (x->mode != MODE_RUN || query == NULL || query->kind != QUERY_VALUES || query->cte_count > 0 ||
        query->order.count > 0 || query->limit != NULL || query->offset != NULL || query->values.width > target_count)
        return false;
    const AstValues *values = &query->values;
    for (uint32_t i = values->width; i < target_count; i++)
        if (targets[i].default_value != NULL)
            return false;
    Ast *const *node = values->cells;
    for (size_t row = 0; row < values->row_count; row++) {
        for (uint32_t i = 0; i < values->width; i++) {
            Cell cell = {0};
            if (!read_cell(x, *node++, targets[i].type, &cell) || is_time_in_words(&cell, targets[i].type))
                return false;
            if (cell.type != TYPE_NULL && !needs_no_cast(cell.type, targets[i].type) &&
                cast_kind(cell.type, targets[i].type) < CAST_ASSIGNMENT)
                return false;
        }
    }
    return true;
}

static bool convert(Cell *cell, Type type, Arena *arena, Error *err) {
    if (cell->value.null || needs_no_cast(cell->type, type) || (cell->type == TYPE_NULL && type == TYPE_TEXT))
        return true;
    return cell->type == TYPE_NULL ? datum_from_text(type, cell->value.as.text, arena, &cell->value.as, err)
                                   : cast_datum(cell->type, type, cell->value.as, arena, &cell->value.as, err);
}

/* The column's cells are `stride` apart. */
static bool fill_column(const Execution *x, Ast *const *nodes, uint32_t stride, uint32_t rows, Type type, Arena *arena,
                        Vector *out, Error *err) {
    void *values = arena_alloc(arena, rows * type_width(type), err);
    uint64_t *nulls = values != NULL ? ARENA_ARRAY(arena, uint64_t, mask_words(rows), err) : NULL;
    if (nulls == NULL)
        return false;
    for (size_t row = 0; row < rows; row++) {
        Cell cell = {0};
        read_cell(x, nodes[row * stride], type, &cell);
        if (!convert(&cell, type, arena, err))
            return error_at(err, nodes[row * stride]->position);
        values_store(type, values, nulls, row, cell.value);
    }
    *out = vector_flat(type, values, mask_any(nulls, rows) ? nulls : NULL, rows);
    return true;
}

bool write_values(Write *write, const AstValues *values, const BindTarget *targets, const uint32_t *columns,
                  Error *err) {
    static const Value null = {.null = true};
    const Execution *x = write->x;
    Batch batch = {.column_count = write->schema->column_count};
    batch.columns = ARENA_ARRAY(x->arena, Vector, batch.column_count, err);
    Arena scratch = {.budget = x->session->budget};
    bool ok = batch.columns != NULL;
    for (size_t first = 0; ok && first < values->row_count; first += BATCH_ROWS) {
        batch.rows = (uint32_t)MIN(values->row_count - first, BATCH_ROWS);
        for (uint32_t i = 0; ok && i < batch.column_count; i++) {
            Vector *column = &batch.columns[columns[i]];
            if (i < values->width)
                ok = fill_column(x, &values->cells[first * values->width + i], values->width, batch.rows,
                                 targets[i].type, &scratch, column, err);
            else
                *column = vector_constant(targets[i].type, &null);
        }
        ok = ok && write_batch(write, &batch, err);
        arena_rewind(&scratch, (ArenaMark){0});
    }
    arena_reset(&scratch);
    return ok;
}
