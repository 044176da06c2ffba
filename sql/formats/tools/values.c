#include "sql/formats/tools/values.h"
#include "storage/base/make_value.h"
#include <math.h>

enum { BATCHES_PER_WAVE = 32 };

typedef enum {
    FIELD_FILE,
    FIELD_FORMAT,
    FIELD_HOST,
    FIELD_TS,
    FIELD_ELAPSED,
    FIELD_SINCE_BOOT,
    FIELD_SECTION,
    FIELD_SCOPE,
    FIELD_CPU,
    FIELD_METRIC,
    FIELD_UNIT,
    FIELD_VALUE,
    FIELD_IS_COUNT,
    FIELD_RECORDING,
    FIELD_NAME,
    FIELD_RUN,
    FIELD_LINE,
    FIELD_REPORT
} ToolField;

const Field tool_fields[TOOL_IMPORT_FIELDS] = {
    {"file", TYPE_TEXT},        {"format", TYPE_TEXT},        {"host", TYPE_TEXT},    {"ts", TYPE_TIMESTAMP},
    {"elapsed", TYPE_DOUBLE},   {"since_boot", TYPE_BOOLEAN}, {"section", TYPE_TEXT}, {"scope", TYPE_TEXT},
    {"cpu", TYPE_INTEGER},      {"metric", TYPE_TEXT},        {"unit", TYPE_TEXT},    {"value", TYPE_DOUBLE},
    {"is_count", TYPE_BOOLEAN}, {"recording", TYPE_BIGINT},   {"name", TYPE_TEXT},    {"run", TYPE_INTEGER},
    {"line", TYPE_BIGINT},      {"report", TYPE_BIGINT}};

typedef struct ToolBatch {
    uint32_t size, row_count, column_count;
    double numbers[BATCH_ROWS];
    uint16_t row_ends[BATCH_ROWS], codes[BATCH_ROWS];
    const ToolRow *rows[BATCH_ROWS];
    const ToolColumn *columns[BATCH_ROWS];
} ToolBatch;

static ToolBatch *batch_with_room(ToolValues *self, Error *err) {
    if (self->batch_count > 0 && self->batches[self->batch_count - 1].size < BATCH_ROWS)
        return &self->batches[self->batch_count - 1];
    if (!ARRAY_RESERVE(self->arena.budget, self->batches, self->batch_room, self->batch_count + 1, err))
        return NULL;
    ToolBatch *batch = &self->batches[self->batch_count++];
    batch->size = batch->row_count = batch->column_count = 0;
    self->serial++;
    return batch;
}

bool tool_values_add(ToolValues *self, ToolRow row, const ToolValue *values, size_t count, Error *err) {
    const ToolRow *kept;
    if ((row.host = text_copy_repaired(&self->arena, row.host, err)).data == NULL ||
        (row.scope.scope = text_copy_repaired(&self->arena, row.scope.scope, err)).data == NULL ||
        (kept = arena_copy(&self->arena, &row, sizeof row, err)) == NULL)
        return false;
    self->total += count;
    for (const ToolValue *value = values; value < values + count;) {
        ToolBatch *batch = batch_with_room(self, err);
        if (batch == NULL)
            return false;
        uint32_t size = batch->size;
        for (; value < values + count && size < BATCH_ROWS; value++, size++) {
            ToolColumn *column = value->column;
            if (column->batch != self->serial) {
                column->batch = self->serial;
                column->code = (uint16_t)batch->column_count;
                batch->columns[batch->column_count++] = column;
            }
            batch->numbers[size] = value->number;
            batch->codes[size] = column->code;
        }
        batch->rows[batch->row_count] = kept;
        batch->row_ends[batch->row_count++] = (uint16_t)(batch->size = size);
    }
    return true;
}

static ALWAYS_INLINE Value field_value(const ToolValues *self, ToolField field, const ToolRow *row,
                                       const ToolColumn *column) {
    const Recording *recording = self->source->request.recording;
    const ToolScope *scope = self->has_scope_columns ? &column->scope : &row->scope;
    switch (field) {
    case FIELD_FILE: return string_or_null(self->file->name);
    case FIELD_FORMAT: return string_or_null(self->format);
    case FIELD_HOST:
        return text_or_null(recording != NULL && recording->host != NULL ? text_of(recording->host) : row->host);
    case FIELD_TS: return row->ts;
    case FIELD_ELAPSED: return row->elapsed;
    case FIELD_SINCE_BOOT: return (Value){.as.i = row->since_boot};
    case FIELD_SECTION: return text_or_null(column->section);
    case FIELD_SCOPE: return text_or_null(scope->scope);
    case FIELD_CPU: return (Value){.as.i = scope->cpu, .null = scope->cpu < 0};
    case FIELD_METRIC: return text_or_null(column->metric);
    case FIELD_UNIT: return text_or_null(column->unit);
    case FIELD_IS_COUNT: return (Value){.as.i = column->is_count};
    case FIELD_RECORDING: return (Value){.as.i = recording->number};
    case FIELD_NAME:
        return string_or_null(recording->name != NULL ? recording->name : file_base_name(self->file->name));
    case FIELD_RUN: return (Value){.as.i = row->run};
    case FIELD_LINE: return (Value){.as.i = row->line};
    default: return (Value){.as.i = row->report, .null = row->report == 0};
    }
}

static Shape shape_of(const ToolValues *self, ToolField field) {
    switch (field) {
    case FIELD_FILE:
    case FIELD_FORMAT:
    case FIELD_RECORDING:
    case FIELD_NAME: return SHAPE_CONSTANT;
    case FIELD_SECTION:
    case FIELD_METRIC:
    case FIELD_UNIT:
    case FIELD_IS_COUNT: return SHAPE_DICTIONARY;
    case FIELD_SCOPE:
    case FIELD_CPU: return self->has_scope_columns ? SHAPE_DICTIONARY : SHAPE_RUNS;
    default: return SHAPE_RUNS;
    }
}

static Vector number_vector(ToolBatch *batch, uint64_t *nulls) {
    for (uint32_t i = 0; i < batch->size; i++)
        if (UNLIKELY(isnan(batch->numbers[i])))
            values_store(TYPE_DOUBLE, batch->numbers, nulls, i, (Value){.null = true});
    return vector_flat(TYPE_DOUBLE, batch->numbers, mask_any(nulls, batch->size) ? nulls : NULL, batch->size);
}

static ALWAYS_INLINE bool make_vector(const ToolValues *self, ToolBatch *batch, ToolField field, Arena *arena,
                                      Vector *out, Error *err) {
    Type type = tool_fields[field].type;
    Shape shape = shape_of(self, field);
    uint32_t size = shape == SHAPE_RUNS ? batch->row_count : shape == SHAPE_DICTIONARY ? batch->column_count : 1;
    void *values = arena_alloc(arena, size * type_width(type), err);
    uint64_t *nulls = values == NULL ? NULL : ARENA_ARRAY(arena, uint64_t, MASK_WORDS, err);
    if (nulls == NULL)
        return false;
    if (field == FIELD_VALUE) {
        *out = number_vector(batch, nulls);
        return true;
    }
    for (uint32_t i = 0; i < size; i++) {
        Value value = field_value(self, field, batch->rows[shape == SHAPE_RUNS ? i : 0],
                                  batch->columns[shape == SHAPE_DICTIONARY ? i : 0]);
        if (value.null)
            mask_set(nulls, i);
        if (type == TYPE_TEXT)
            ((Text *)values)[i] = value.null ? (Text){0} : value.as.text;
        else
            ((int64_t *)values)[i] = value.null ? 0 : value.as.i;
    }
    *out = vector_flat(type, values, mask_any(nulls, size) ? nulls : NULL, size);
    out->shape = shape;
    out->map = shape == SHAPE_RUNS ? batch->row_ends : shape == SHAPE_DICTIONARY ? batch->codes : NULL;
    return true;
}

static bool emit_batch(Operator *op, Worker *worker, size_t index, Error *err) {
    const ToolValues *self = source_state(op);
    Vector columns[TOOL_IMPORT_FIELDS] = {0};
    Batch batch = {self->batches[index].size, self->source->source.field_count, columns};
    /* Unrolled, each field has a loop of its own with no switch in it. That matters for a file of many columns. */
#pragma GCC unroll 32
    for (uint32_t field = 0; field < TOOL_IMPORT_FIELDS; field++)
        if (field < batch.column_count && source_needs(op, field) &&
            !make_vector(self, &self->batches[index], field, &worker->scratch, &columns[field], err))
            return false;
    return source_emit(op, worker, &batch, err);
}

bool tool_values_emit(ToolValues *self, bool last, Error *err) {
    if (self->batch_count < (last ? 1 : BATCHES_PER_WAVE))
        return true;
    source_set_state(self->op, self);
    bool ok = operator_produce(self->op, self->batch_count, emit_batch, err);
    self->batch_count = 0;
    arena_rewind(&self->arena, (ArenaMark){0});
    return ok;
}

void tool_values_reset(ToolValues *self) {
    arena_reset(&self->arena);
    memory_free(self->batches);
}
