#include "sql/statements/write.h"
#include "sql/parse/parser.h"
#include "sql/session/optimizations.h"
#include "sql/statements/spool.h"

enum { FEWEST_LAYERED_SERIES = 2048 };

/* RETURNING gets all but the row's id. */
static bool keep_returned(const Write *write, const Batch *batch, Arena *arena, Error *err) {
    Spool *spool = write->x->returned;
    uint32_t count = spool->source.field_count;
    uint32_t id = write->mode == WRITE_DELETE ? 0 : write->mode == WRITE_UPDATE ? write->schema->column_count : count;
    Batch kept = {batch->rows, count, ARENA_ARRAY(arena, Vector, count, err)};
    for (uint32_t i = 0; kept.columns != NULL && i < count; i++)
        kept.columns[i] = batch->columns[i + (i >= id)];
    return kept.columns != NULL && spool_add(spool, &kept, err);
}

static bool stage(Write *write, size_t worker, uint64_t morsel, Batch *batch, Error *err) {
    Arena arena = {.budget = write->x->session->budget};
    Batch fitted = *batch;
    bool ok = (write->mode == WRITE_DELETE || batch_fit_scales(write->schema, &fitted, &arena, err)) &&
              (write->ranges == NULL || ranges_widen(write->ranges, write->schema, &fitted, write->x->arena, err)) &&
              (write->x->returned == NULL || keep_returned(write, &fitted, &arena, err)) &&
              writer_stage(write->writer, worker, morsel, &fitted, err);
    arena_reset(&arena);
    return ok;
}

bool write_batch(Write *write, Batch *batch, Error *err) {
    return cancel_check(write->x->session->cancel, err) && stage(write, 0, 0, batch, err) &&
           writer_settle(write->writer, err);
}

static bool take_rows(Sink *self, Worker *worker, Batch *batch, Error *err) {
    Write *write = (Write *)self;
    Batch arranged = *batch;
    if (write->origins != NULL) {
        arranged.columns = arena_alloc(&worker->scratch, batch->column_count * sizeof(Vector), err);
        if (arranged.columns == NULL)
            return false;
        for (uint32_t i = 0; i < batch->column_count; i++)
            arranged.columns[i] = batch->columns[write->origins[i]];
    }
    return self->ordered ? write_batch(write, &arranged, err)
                         : stage(write, worker->index, worker->morsel, &arranged, err);
}

static bool settle(Sink *self, Error *err) { return writer_settle(((Write *)self)->writer, err); }

static bool finish(Sink *self, Error *err) {
    Write *write = (Write *)self;
    return writer_finish(write->writer, &write->rows, err);
}

/* An UPDATE that assigns to none of a key's columns cannot make it repeat. */
static bool may_break(const Write *write, const UniqueSchema *unique) {
    const AstStatement *ast = write->x->ast;
    bool is_written = ast->kind != STATEMENT_UPDATE;
    for (uint32_t i = 0; i < unique->column_count; i++)
        for (uint32_t j = 0; j < ast->assignment_count; j++)
            is_written |= strcmp(write->schema->columns[unique->columns[i]].name, ast->assignments[j].column.text) == 0;
    return is_written && !unique_is_implied(write->schema, unique);
}

static bool watch_uniques(Write *write, Error *err) {
    const Schema *schema = write->schema;
    for (const UniqueSchema *unique = schema->uniques;
         unique != NULL && unique < schema->uniques + schema->unique_count; unique++) {
        if (!may_break(write, unique))
            continue;
        if (write->ranges == NULL &&
            (write->ranges = ARENA_ARRAY(write->x->arena, WrittenRange, schema->column_count, err)) == NULL)
            return false;
        for (uint32_t i = 0; i < unique->column_count; i++)
            write->ranges[unique->columns[i]].wanted = true;
        write->sink.ordered = true; /* So that one thread keeps the ranges. */
    }
    return true;
}

/* Row ids hold for one version of a table, which an earlier write within WITH may have replaced. */
static bool check_row_ids(const Write *write, const Table *table, Error *err) {
    if (write->mode == WRITE_INSERT ||
        catalog_find_table(transaction_catalog(execution_writes(write->x)), write->schema->name) == table)
        return true;
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
              "cannot update or delete rows of \"%s\" after another part of the statement has changed it",
              write->schema->name);
    return error_hint(err, "Use two statements in one transaction.");
}

static ConflictAction conflict_action(const ConnectionOptions *options) {
    return options->skips_conflicts                ? CONFLICT_SKIP
           : options->access == ACCESS_INSERT_ONLY ? CONFLICT_FAIL_WITHOUT_VALUES
                                                   : CONFLICT_FAIL;
}

bool write_begin(Write *write, Execution *x, const Table *table, WriteMode mode, Error *err) {
    static const char *const names[] = {
        [WRITE_INSERT] = "Insert", [WRITE_DELETE] = "Delete", [WRITE_UPDATE] = "Update"};
    *write = (Write){{.name = names[mode], .take = take_rows, .flush = settle, .finish = finish}, x};
    if (!execution_runs(x))
        return true;
    write->schema = table_schema(table);
    write->mode = mode;
    write->sink.ordered = x->returned != NULL;
    x->temporary = store_has_table(x->connection->temporary, table);
    if ((x->temporary && !temporary_start_writing(x->connection, err)) || !check_row_ids(write, table, err))
        return false;
    if (mode != WRITE_DELETE && !watch_uniques(write, err))
        return false;
    write->writer = writer_create(execution_writes(x), write->schema->name, mode, x->session->cancel, err);
    if (write->writer == NULL)
        return false;
    if (!use_optimization(x->session, OPTIMIZE_HEAD_APPEND))
        writer_always_merge(write->writer);
    else if (mode == WRITE_INSERT && write->schema->time != NO_COLUMN &&
             table_series_count(table) > threshold(x->session, FEWEST_LAYERED_SERIES, 0) &&
             use_optimization(x->session, OPTIMIZE_HEAD_LAYERS))
        writer_allow_layers(write->writer);
    if (mode == WRITE_INSERT)
        writer_on_conflict(write->writer, conflict_action(&x->connection->options));
    return true;
}

void write_abandon(Write *write) {
    writer_destroy(write->writer);
    write->writer = NULL;
}

bool write_finish(Write *write, const QueryPlan *plan, Error *err) {
    enum { ROWS_WORTH_TRIMMING = 512 * BATCH_ROWS };
    bool ok =
        plan != NULL ? execute_plan(write->x, plan, &write->sink, &write->offered, err) : finish(&write->sink, err);
    bool may_repeat = ok && write->ranges != NULL && !writer_keys_are_new(write->writer);
    write->x->conflicts = write->writer != NULL ? writer_conflicts(write->writer) : 0;
    write_abandon(write);
    if (write->rows >= ROWS_WORTH_TRIMMING)
        pool_trim(write->x->session->pool);
    write->x->rows = write->rows;
    if (!write->x->temporary)
        write->x->connection->block.rows_written += (int64_t)write->rows;
    for (uint32_t i = 0; ok && may_repeat && i < write->schema->unique_count; i++)
        ok = !may_break(write, &write->schema->uniques[i]) ||
             unique_check(write->x, write->schema, &write->schema->uniques[i], write->ranges, err);
    return ok;
}

bool column_target(const ColumnSchema *column, Arena *arena, BindTarget *out, Error *err) {
    *out = (BindTarget){column->name, column->type};
    return column->default_sql == NULL ||
           (out->default_value = parse_expression_text(text_of(column->default_sql), arena, err)) != NULL;
}
