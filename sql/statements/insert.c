/* INSERT, and the loads that work as it does. */
#include "sql/bind/lookup.h"
#include "sql/statements/write.h"

/* The table's columns, with those that the statement names first. */
typedef struct {
    BindTarget *targets;
    uint32_t *columns; /* For each target. */
    uint32_t *origins; /* For each column, its target. */
} Targets;

static bool find_targets(const Execution *x, const Schema *schema, AstNames named, Targets *out, Error *err) {
    uint32_t count = schema->column_count, placed = 0;
    out->targets = ARENA_ARRAY(x->arena, BindTarget, count, err);
    out->columns = out->targets != NULL ? ARENA_ARRAY(x->arena, uint32_t, 2 * (size_t)count, err) : NULL;
    if (out->columns == NULL)
        return false;
    out->origins = memset(out->columns + count, 0xff, count * sizeof *out->origins);
    for (; placed < named.count; placed++) {
        int32_t column = lookup_column(schema, named.items[placed], err);
        if (column == NO_COLUMN)
            return false;
        if (out->origins[column] != UINT32_MAX) {
            error_set(err, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" specified more than once",
                      named.items[placed].text);
            return error_at(err, named.items[placed].position);
        }
        out->origins[column] = placed;
    }
    for (uint32_t column = 0; column < count; column++) {
        if (out->origins[column] == UINT32_MAX)
            out->origins[column] = placed++;
        out->columns[out->origins[column]] = column;
        if (!column_target(&schema->columns[column], x->arena, &out->targets[out->origins[column]], err))
            return false;
    }
    return true;
}

BindTarget *table_targets(const Execution *x, const Schema *schema, Error *err) {
    Targets all;
    return find_targets(x, schema, (AstNames){0}, &all, err) ? all.targets : NULL;
}

static bool insert_values(Execution *x, const Table *table, const AstValues *values, const Targets *targets,
                          Error *err) {
    Write write;
    if (!write_begin(&write, x, table, WRITE_INSERT, err))
        return false;
    if (write_values(&write, values, targets->targets, targets->columns, err))
        return write_finish(&write, NULL, err);
    write_abandon(&write);
    return false;
}

/* `columns` may be empty, for all. `query` may be NULL, for a row of defaults. */
static bool insert_query(Execution *x, const Table *table, AstNames columns, const AstQuery *query, Error *err) {
    const Schema *schema = table_schema(table);
    Targets targets;
    if (!find_targets(x, schema, columns, &targets, err))
        return false;
    if (x->ast->conflict == NULL && values_are_plain(x, query, targets.targets, schema->column_count) &&
        (columns.count == 0 || columns.count == query->values.width))
        return insert_values(x, table, &query->values, &targets, err);
    BindContext context = bind_context(x);
    QueryPlan plan;
    Write write;
    if (!bind_insert(&context, query, targets.targets, schema->column_count, columns.count, &plan, err))
        return false;
    if (x->ast->conflict != NULL)
        return insert_on_conflict(x, table, &plan, targets.origins, err);
    if (!write_begin(&write, x, table, WRITE_INSERT, err))
        return false;
    write.origins = columns.count > 0 ? targets.origins : NULL;
    return write_finish(&write, &plan, err);
}

bool insert_source(Execution *x, const Table *table, const Source *source, Error *err) {
    AstNames columns = {ARENA_ARRAY(x->arena, AstName, source->field_count, err), source->field_count};
    const AstQuery *query = columns.items != NULL ? query_of_source(x, source, err) : NULL;
    if (query == NULL)
        return false;
    for (uint32_t i = 0; i < columns.count; i++)
        columns.items[i].text = source->fields[i].name;
    return insert_query(x, table, columns, query, err);
}

static bool check_batch(const Schema *schema, const Batch *batch, Error *err) {
    bool fits = batch->column_count == schema->column_count;
    for (uint32_t i = 0; fits && i < batch->column_count; i++)
        fits = batch->columns[i].type == schema->columns[i].type;
    return fits || error_set(err, SQLSTATE_DATATYPE_MISMATCH,
                             "the rows do not have the columns that table \"%s\" now has", schema->name);
}

bool insert_batches(Execution *x, const Table *table, Batch *batches, size_t batch_count, SeriesIds *ids, Error *err) {
    Write write;
    if (!write_begin(&write, x, table, WRITE_INSERT, err))
        return false;
    bool ok = ids == NULL || writer_use_ids(write.writer, ids, err);
    for (size_t i = 0; ok && i < batch_count; i++)
        ok = check_batch(write.schema, &batches[i], err) &&
             (batches[i].rows == 0 || write_batch(&write, &batches[i], err));
    if (!ok)
        write_abandon(&write);
    return ok && write_finish(&write, NULL, err);
}

bool execute_insert(Execution *x, Error *err) {
    const Table *table = lookup_table(x->session, &x->ast->table, err);
    Returning returning;
    return table != NULL && returning_begin(&returning, x, table_schema(table), err) &&
           returning_bind(&returning, x, err) && insert_query(x, table, x->ast->columns, x->ast->query, err) &&
           returning_finish(&returning, x, err);
}
