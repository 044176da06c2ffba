/* Appends an Arrow stream. Its arrays are cut into batches, a wave of which is converted on every thread and then
 * written. One transaction, or one savepoint, holds all the waves. */
#include "client/library/arrow_target.h"
#include "client/library/column_builder.h"
#include "client/library/library.h"
#include "storage/write/constraints.h"

enum { WAVE_VALUES = 4 << 20, TASK_BATCHES = 16 };

/* The rows of an array that make one batch. */
typedef struct {
    size_t array; /* Among the wave's. */
    int64_t first;
    size_t first_row; /* In the stream. */
} Slice;

typedef struct {
    Arena sealed, scratch;
    ColumnBuilder builder;
    int64_t positions[BATCH_ROWS];
} Converter;

typedef struct {
    counterdb *db;
    ArrowArrayStream *stream;
    ArrowTarget target;
    Arena lasting;
    Converter *converters; /* One for each thread. */
    size_t converter_count;
    size_t rows;

    /* The wave. Its last array may have rows left for the next. */
    ArrowArray *arrays;
    size_t array_count, array_capacity;
    int64_t cut; /* Rows of the last array. */
    Slice *slices;
    Batch *batches;
    size_t batch_count, batch_capacity;
} Appending;

static bool stream_failed(ArrowArrayStream *stream, int code, Error *err) {
    const char *message = stream->get_last_error(stream);
    return error_set(err, SQLSTATE_DATA_EXCEPTION, "could not read the Arrow stream: %s",
                     message != NULL ? message : strerror(code));
}

/* Storage checks the same, but does not know which row of the stream it has. */
static bool check_constraints(const Schema *schema, uint32_t column, Vector *values, uint32_t rows, size_t first_row,
                              Error *err) {
    if (constraints_check(schema, column, values, rows, err))
        return true;
    for (uint32_t row = 0; row < rows; row++) {
        Value value = vector_row(values, row);
        Vector one = vector_constant(values->type, &value);
        if (!constraints_check(schema, column, &one, 1, err))
            return error_prefix(err, "row %zu", first_row + row);
    }
    return false;
}

static bool convert_column(const Appending *self, Converter *converter, const Slice *slice, uint32_t index,
                           uint32_t rows, Vector *out, Error *err) {
    const ColumnSchema *column = &self->target.schema.columns[index];
    const ColumnSource *source = &self->target.sources[index];
    if (source->arrow == NULL) {
        *out = vector_constant(column->type, &source->fallback);
        return true;
    }
    const ArrowArray *array = &self->arrays[slice->array];
    for (uint32_t i = 0; i < rows; i++)
        converter->positions[i] = slice->first + i;
    if (array->offset != 0 || array->null_count != 0)
        arrow_locate(array, converter->positions, rows);
    arena_rewind(&converter->scratch, (ArenaMark){0});
    counterdb_column given;
    size_t failed = 0;
    if (!arrow_read(source->arrow, array->children[source->child], converter->positions, rows, &converter->scratch,
                    &given, &failed, err))
        return error_prefix(err, "row %zu: column \"%s\"", slice->first_row + failed, column->name);
    ColumnBuilder *builder = &converter->builder;
    column_builder_clear(builder);
    column_builder_init(builder, column->name, column->type, &converter->sealed);
    return column_builder_store_many(builder, 0, &given, 0, rows, slice->first_row, err) &&
           column_builder_seal(builder, rows, out, err);
}

static bool convert_batches(void *context, size_t task, size_t worker, Error *err) {
    const Appending *self = context;
    const Schema *schema = &self->target.schema;
    Converter *converter = &self->converters[worker];
    bool ok = library_check_cancel(self->db, err);
    for (size_t b = task * TASK_BATCHES; ok && b < MIN((task + 1) * TASK_BATCHES, self->batch_count); b++) {
        Batch *batch = &self->batches[b];
        ok = (batch->columns = ARENA_ARRAY(&converter->sealed, Vector, batch->column_count, err)) != NULL;
        for (uint32_t i = 0; ok && i < batch->column_count; i++)
            ok = convert_column(self, converter, &self->slices[b], i, batch->rows, &batch->columns[i], err) &&
                 check_constraints(schema, i, &batch->columns[i], batch->rows, self->slices[b].first_row, err);
    }
    return ok;
}

static bool has_rows_left(const Appending *self) {
    return self->array_count > 0 && self->cut < self->arrays[self->array_count - 1].length;
}

/* Takes arrays until one has rows, or the stream ends. */
static bool pull_rows(Appending *self, bool *ended, Error *err) {
    while (!has_rows_left(self) && !*ended) {
        if (!library_check_cancel(self->db, err) ||
            !ARRAY_RESERVE(self->lasting.budget, self->arrays, self->array_capacity, self->array_count + 1, err))
            return false;
        ArrowArray *array = &self->arrays[self->array_count];
        int code = self->stream->get_next(self->stream, array);
        if (code != 0)
            return stream_failed(self->stream, code, err);
        *ended = array->release == NULL;
        self->array_count += !*ended;
        self->cut = *ended ? self->cut : 0;
    }
    return true;
}

static bool gather_wave(Appending *self, bool *ended, Error *err) {
    for (self->batch_count = 0; self->batch_count < self->batch_capacity; self->batch_count++) {
        if (!pull_rows(self, ended, err))
            return false;
        if (*ended)
            break;
        size_t last = self->array_count - 1;
        uint32_t rows = (uint32_t)MIN(self->arrays[last].length - self->cut, (int64_t)BATCH_ROWS);
        self->slices[self->batch_count] = (Slice){last, self->cut, self->rows};
        self->batches[self->batch_count] = (Batch){rows, self->target.schema.column_count};
        self->cut += rows;
        self->rows += rows;
    }
    return true;
}

static void release_arrays(Appending *self, bool keeps_last) {
    for (size_t i = 0; i + keeps_last < self->array_count; i++)
        self->arrays[i].release(&self->arrays[i]);
    if (keeps_last)
        self->arrays[0] = self->arrays[self->array_count - 1];
    self->array_count = keeps_last;
}

static bool write_wave(Link *link, void *context, Error *err) {
    Appending *self = context;
    for (size_t i = 0; i < self->converter_count; i++)
        arena_rewind(&self->converters[i].sealed, (ArenaMark){0});
    return pool_run(link->pool, (self->batch_count + TASK_BATCHES - 1) / TASK_BATCHES, convert_batches, self, err) &&
           link->backend->append(link, self->target.schema.name, self->batches, self->batch_count, err);
}

static bool prepare_waves(Appending *self, Error *err) {
    Arena *arena = &self->lasting;
    size_t threads = pool_size(self->db->link->pool);
    self->batch_capacity = MAX(WAVE_VALUES / BATCH_ROWS / self->target.schema.column_count, (uint32_t)TASK_BATCHES);
    if ((self->slices = arena_alloc(arena, self->batch_capacity * sizeof(Slice), err)) == NULL ||
        (self->batches = arena_alloc(arena, self->batch_capacity * sizeof(Batch), err)) == NULL ||
        (self->converters = ARENA_ARRAY(arena, Converter, threads, err)) == NULL)
        return false;
    for (self->converter_count = 0; self->converter_count < threads; self->converter_count++) {
        Converter *converter = &self->converters[self->converter_count];
        converter->sealed.budget = converter->scratch.budget = arena->budget;
    }
    return true;
}

static bool append_waves(Appending *self, const char *table, Error *err) {
    ArrowSchema schema;
    int code = self->stream->get_schema(self->stream, &schema);
    if (code != 0)
        return stream_failed(self->stream, code, err);
    bool ok =
        arrow_target_open(self->db, table, &schema, &self->lasting, &self->target, err) && prepare_waves(self, err);
    schema.release(&schema);
    for (bool ended = false; ok && !ended; release_arrays(self, ok && has_rows_left(self)))
        ok = gather_wave(self, &ended, err) && library_call(self->db, write_wave, self, err) &&
             library_check_cancel(self->db, err);
    for (size_t i = 0; i < self->converter_count; i++) {
        arena_reset(&self->converters[i].sealed);
        arena_reset(&self->converters[i].scratch);
    }
    memory_free(self->arrays);
    arena_reset(&self->lasting);
    return ok;
}

static bool append_as_one(Appending *self, const char *table, counterdb_error *error) {
    counterdb *db = self->db;
    bool is_nested = counterdb_get_state(db) != COUNTERDB_IDLE;
    if (!counterdb_execute(db, is_nested ? "SAVEPOINT append_arrow" : "BEGIN", error))
        return false;
    Error err;
    if (append_waves(self, table, &err))
        return counterdb_execute(db, is_nested ? "RELEASE append_arrow" : "COMMIT", error);
    counterdb_execute(db, is_nested ? "ROLLBACK TO append_arrow; RELEASE append_arrow" : "ROLLBACK", NULL);
    return report(&err, error);
}

bool counterdb_append_arrow(counterdb *db, const char *table, ArrowArrayStream *stream, uint64_t *rows,
                            counterdb_error *error) {
    Error err;
    Appending self = {db, stream};
    bool ok = library_claim(db, &err) || report(&err, error);
    if (ok) {
        db->cancelled = false;
        self.lasting.budget = db->link->budget;
        ok = append_as_one(&self, table, error);
    }
    stream->release(stream);
    if (rows != NULL)
        *rows = ok ? self.rows : 0;
    return ok;
}
