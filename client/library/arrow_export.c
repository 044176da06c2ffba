/* A result as an Arrow stream: computed as the consumer reads it, or copied whole beforehand. */
#include "client/library/arrow_write.h"
#include "client/library/convert.h"
#include "client/library/result.h"
#include <errno.h>

/* Consumers pay for each array, so several batches go into one. A part's columns are large enough for huge pages. */
enum { ARRAY_ROWS = 64 * BATCH_ROWS, PART_ROWS = 510 * BATCH_ROWS };

/* The kept batches that one thread copies. It needs more than one array only if its values are long. */
typedef struct {
    Batch *batches, *end;
    size_t first_row, rows;
    ArrowArray *arrays;
    size_t count, capacity, taken;
} Part;

typedef struct {
    Arena arena;
    const Field *fields;
    uint32_t field_count;
    Error err;

    counterdb_result *result; /* To read on from; or NULL, and the arrays are in the parts. */
    uint64_t rows_read;
    Part *parts;
    size_t part_count, parts_taken;
} Stream;

static void release_array(ArrowArray *array) {
    if (array->release != NULL)
        array->release(array);
}

static bool fill_array(Stream *self, ArrowArray *array) {
    while (!arrow_is_full(array) && array->length + BATCH_ROWS <= ARRAY_ROWS) {
        size_t rows;
        const counterdb_column *columns;
        counterdb_error error;
        counterdb_step step = counterdb_next_batch(self->result, &rows, &columns, &error);
        if (step != COUNTERDB_MORE)
            return step == COUNTERDB_DONE || error_adopt(&self->err, &error);
        if (!arrow_add(array, self->fields, columns, rows, self->rows_read, &self->err))
            return false;
        self->rows_read += rows;
    }
    return true;
}

/* A released array marks the end. After a failure rows are missing, so every later call fails too. */
static int compute_next(ArrowArrayStream *stream, ArrowArray *out) {
    Stream *self = stream->private_data;
    *out = (ArrowArray){0};
    bool succeeded = !error_is_set(&self->err) && arrow_start(self->fields, self->field_count, 0, out, &self->err) &&
                     fill_array(self, out);
    if (!succeeded || out->length == 0)
        release_array(out);
    return succeeded ? 0 : strcmp(self->err.sqlstate, SQLSTATE_OUT_OF_MEMORY) == 0 ? ENOMEM : EIO;
}

static int take_next(ArrowArrayStream *stream, ArrowArray *out) {
    Stream *self = stream->private_data;
    *out = (ArrowArray){0};
    if (self->parts_taken < self->part_count) {
        Part *part = &self->parts[self->parts_taken];
        *out = part->arrays[part->taken++];
        self->parts_taken += part->taken == part->count;
    }
    return 0;
}

static int get_schema(ArrowArrayStream *stream, ArrowSchema *out) {
    Stream *self = stream->private_data;
    return arrow_describe(self->fields, self->field_count, out, &self->err) ? 0 : ENOMEM;
}

static const char *get_last_error(ArrowArrayStream *stream) {
    const Stream *self = stream->private_data;
    return error_is_set(&self->err) ? self->err.message : NULL;
}

static void release_stream(ArrowArrayStream *stream) {
    Stream *self = stream->private_data;
    for (size_t i = 0; i < self->part_count; i++) {
        for (Part *part = &self->parts[i]; part->taken < part->count; part->taken++)
            release_array(&part->arrays[part->taken]);
        memory_free(self->parts[i].arrays);
    }
    counterdb_result_free(self->result);
    arena_reset(&self->arena);
    memory_free(self);
    stream->release = NULL;
}

static Stream *open_stream(const counterdb_result *result, ArrowArrayStream *stream, Error *err) {
    Stream *self = memory_zeroed(&library_budget, 1, sizeof *self, err);
    if (self == NULL)
        return NULL;
    *stream = (ArrowArrayStream){get_schema, take_next, get_last_error, release_stream, self};
    self->arena.budget = &library_budget;
    self->field_count = result->field_count;
    if ((self->fields = fields_copy(result->fields, result->field_count, &self->arena, err)) != NULL)
        return self;
    release_stream(stream);
    return NULL;
}

bool counterdb_export_arrow(counterdb_result *result, ArrowArrayStream *stream, counterdb_error *error) {
    Error err;
    Stream *self = open_stream(result, stream, &err);
    if (self == NULL) {
        counterdb_result_free(result);
        return report(&err, error);
    }
    self->result = result;
    stream->get_next = compute_next;
    return true;
}

typedef struct {
    const counterdb *db;
    Stream *stream;
} Copying;

static bool cut_into_parts(Stream *self, const KeptRows *kept, Error *err) {
    for (size_t i = 0, row = 0; i < kept->count;) {
        Part part = {&kept->batches[i], .first_row = row};
        while (i < kept->count && part.rows < PART_ROWS)
            part.rows += kept->batches[i++].rows;
        part.end = &kept->batches[i];
        row += part.rows;
        if (!ARENA_PUSH(&self->arena, self->parts, self->part_count, part, err))
            return false;
    }
    return true;
}

static bool copy_batch(const Stream *self, Part *part, Batch *batch, Arena *scratch, Error *err) {
    if ((part->count == 0 || arrow_is_full(&part->arrays[part->count - 1])) &&
        !(ARRAY_RESERVE(&library_budget, part->arrays, part->capacity, part->count + 1, err) &&
          arrow_start(self->fields, self->field_count, part->rows, &part->arrays[part->count++], err)))
        return false;
    counterdb_column *columns = ARENA_ARRAY(scratch, counterdb_column, batch->column_count, err);
    for (uint32_t i = 0; columns != NULL && i < batch->column_count; i++) {
        Vector flat;
        if (!vector_flatten(&batch->columns[i], batch->rows, scratch, &flat, err) ||
            !column_of_vector(&flat, scratch, &columns[i], err))
            return false;
    }
    return columns != NULL &&
           arrow_add(&part->arrays[part->count - 1], self->fields, columns, batch->rows, part->first_row, err);
}

static bool copy_part(void *context, size_t task, size_t worker, Error *err) {
    const Copying *copying = context;
    Part *part = &copying->stream->parts[task];
    Arena scratch = {.budget = &library_budget};
    bool ok = library_check_cancel(copying->db, err);
    for (Batch *batch = part->batches; ok && batch < part->end; batch++) {
        ok = copy_batch(copying->stream, part, batch, &scratch, err);
        part->first_row += batch->rows;
        part->rows -= batch->rows;
        arena_rewind(&scratch, (ArenaMark){0});
    }
    arena_reset(&scratch);
    return ok;
}

bool counterdb_copy_arrow(counterdb_result *result, ArrowArrayStream *stream, counterdb_error *error) {
    if (!counterdb_result_keep(result, error))
        return false;
    Error err;
    counterdb *db = result->handle.db;
    Stream *self = open_stream(result, stream, &err);
    if (self == NULL)
        return report(&err, error);
    db->cancelled = false;
    if (cut_into_parts(self, &result->kept, &err) &&
        pool_run(db->link->pool, self->part_count, copy_part, &(Copying){db, self}, &err))
        return true;
    release_stream(stream);
    return report(&err, error);
}
