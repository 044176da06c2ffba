#include "storage/write/staging.h"
#include "storage/base/vector_kernels.h"
#include "storage/write/constraints.h"
#include <stdlib.h>

/* Copies the strings of a vector that has not been flattened yet, and so copies each only once. */
static bool keep_text(Stage *stage, Vector *vector, uint32_t rows, Error *err) {
    if (vector->size > rows && !vector_flatten(vector, rows, &stage->scratch, vector, err))
        return false;
    Text *texts = arena_copy(&stage->scratch, vector->values, vector->size * sizeof *texts, err);
    size_t total = 0;
    for (size_t i = 0; texts != NULL && i < vector->size; i++)
        total += texts[i].size;
    char *next = texts != NULL ? arena_alloc(&stage->arena, total, err) : NULL;
    if (next == NULL)
        return false;
    for (size_t i = 0; i < vector->size; i++) {
        if (texts[i].size > 0)
            texts[i].data = memcpy(next, texts[i].data, texts[i].size);
        next += texts[i].size;
    }
    vector->values = texts;
    stage->bytes += total;
    return true;
}

/* The merge needs room for the full width of a page's rows, which may be all. So it counts as halfway between. */
static bool copy_column(Stage *stage, Vector *original, uint32_t rows, bool may_narrow, StagedColumn *out, Error *err) {
    Vector vector = *vector_load(original);
    if ((type_is_varlen(vector.type) && !keep_text(stage, &vector, rows, err)) ||
        !staged_column_copy(&vector, rows, may_narrow, &stage->arena, &stage->scratch, out, err))
        return false;
    stage->bytes += rows * (type_width(vector.type) + out->array.width) / 2;
    return true;
}

static void note_earliest(Stage *stage, const StagedBatch *batch) {
    int64_t room[BATCH_ROWS];
    const int64_t *times = staged_column_read(&batch->columns[0], 0, batch->rows, sizeof *times, room);
    for (size_t row = 0; row < batch->rows; row++)
        stage->min_time = MIN(stage->min_time, times[row]);
}

/* A NULL without a type is narrower than some columns' values. */
static Vector typed(Vector *vector, Type type) {
    static const Value null = {.null = true};
    Vector copy = vector->type == TYPE_NULL ? vector_constant(type, &null) : *vector;
    ASSERT(type_layout(copy.type) == type_layout(type));
    return copy;
}

static uint32_t *alloc_codes(Stage *stage, const Table *table, uint32_t rows, Error *err) {
    return arena_alloc(&stage->scratch, (size_t)rows * table->keys->column_count * sizeof(uint32_t), err);
}

static bool find_series(Stage *stage, const Table *table, Vector *columns, StagedBatch *batch, Error *err) {
    const Schema *schema = table_schema(table);
    Vector *keys = ARENA_ARRAY(&stage->scratch, Vector, schema->key_count, err);
    uint32_t *codes = keys != NULL ? alloc_codes(stage, table, batch->rows, err) : NULL;
    if (codes == NULL)
        return false;
    for (size_t key = 0; key < schema->key_count; key++)
        keys[key] = typed(&columns[schema->keys[key]], schema->columns[schema->keys[key]].type);
    if (keys_find(table->keys, keys, batch->rows, codes, batch->series))
        return true;
    batch->keys = ARENA_ARRAY(&stage->unsettled, Vector, schema->key_count, err);
    for (size_t key = 0; batch->keys != NULL && key < schema->key_count; key++)
        if (!vector_copy(&keys[key], batch->rows, &stage->unsettled, &batch->keys[key], err))
            return false;
    return batch->keys != NULL;
}

void *stage_alloc(Stage *stage, size_t size, Error *err) {
    stage->bytes += size;
    return arena_alloc(&stage->arena, size, err);
}

/* `series` is NULL after a failure. */
static StagedBatch *alloc_batch(Stage *stage, const Definition *definition, uint64_t morsel, uint32_t rows,
                                uint32_t *series, Error *err) {
    size_t size = sizeof(StagedBatch) + (definition->field_count + 1) * sizeof(StagedColumn);
    StagedBatch *batch = series != NULL ? stage_alloc(stage, size, err) : NULL;
    if (batch != NULL)
        *batch = (StagedBatch){morsel, rows, .series = series};
    return batch;
}

StagedBatch *stage_blank_batch(Stage *stage, const Definition *definition, uint32_t rows, Error *err) {
    StagedBatch *batch = alloc_batch(stage, definition, 0, rows, stage_alloc(stage, rows * sizeof(uint32_t), err), err);
    for (size_t i = 0; batch != NULL && i <= definition->field_count; i++) {
        size_t width = i > 0 ? type_width(definition_field_type(definition, i - 1)) : sizeof(int64_t);
        /* Decoders write eight values at a time. */
        batch->columns[i] =
            (StagedColumn){.array = {stage_alloc(stage, round_up(rows, 8) * width, err), .width = (uint8_t)width}};
        if (batch->columns[i].array.data == NULL)
            return NULL;
    }
    return batch;
}

bool stage_add_batch(Stage *stage, StagedBatch *batch, Error *err) {
    if (!ARRAY_RESERVE(stage->arena.budget, stage->batches, stage->batch_capacity, stage->batch_count + 1, err))
        return false;
    stage->batches[stage->batch_count++] = batch;
    stage->rows += batch->rows;
    return true;
}

size_t stage_most_bytes(const Budget *budget, size_t wanted) {
    for (; budget != NULL; budget = budget->parent)
        wanted = budget->limit != 0 ? MIN(wanted, budget->limit / 16) : wanted;
    return wanted;
}

static void *stage_copy(Stage *stage, const void *data, size_t size, Error *err) {
    void *copy = stage_alloc(stage, size, err);
    return copy != NULL ? memcpy(copy, data, size) : NULL;
}

/* Takes the batch's series out of the scratch space, as runs if they are known and the runs are long. `order` is NULL,
 * or that in which its rows are staged. */
static bool keep_series(Stage *stage, const Definition *definition, const uint16_t *order, StagedBatch *batch,
                        Error *err) {
    enum { MOST_RUNS = BATCH_ROWS / 8 };
    StagedRun runs[BATCH_ROWS];
    uint32_t ordered[BATCH_ROWS];
    stage->last_series = batch->series;
    for (size_t row = 0; order != NULL && row < batch->rows; row++)
        ordered[row] = batch->series[order[row]];
    const uint32_t *series = batch->series = order != NULL ? ordered : batch->series;
    uint32_t count = batch->keys == NULL ? runs_find(batch, runs) : 0;
    batch->run_count = count <= MOST_RUNS ? count : 0;
    bool needs_series = batch->run_count == 0 || !definition_has_time(definition);
    for (size_t i = 0; i < batch->run_count; i++)
        needs_series |= runs[i].order == RUN_IRREGULAR;
    batch->series = needs_series ? stage_copy(stage, series, batch->rows * sizeof *series, err) : NULL;
    stage->last_series = batch->keys != NULL ? batch->series : stage->last_series;
    return (!needs_series || batch->series != NULL) &&
           (batch->run_count == 0 || (batch->runs = stage_copy(stage, runs, count * sizeof *runs, err)) != NULL);
}

/* `picks` is NULL, or the order in which to stage the rows. */
static bool copy_columns(Stage *stage, const Definition *definition, Vector *columns, Vector *order,
                         const uint16_t *picks, StagedBatch *batch, Error *err) {
    static const Value last = {.as.i = ORDER_LAST};
    for (size_t i = 0; i <= definition->field_count; i++) {
        Vector values = i > 0 ? typed(&columns[definition->fields[i - 1]], definition_field_type(definition, i - 1))
                        : order != NULL ? *vector_load(order)
                                        : vector_constant(TYPE_BIGINT, &last);
        bool is_row_id = i == 0 && order != NULL && !definition_has_time(definition);
        if ((picks != NULL &&
             !vector_gather(&values, batch->rows, picks, batch->rows, &stage->scratch, &values, err)) ||
            !copy_column(stage, &values, batch->rows, !is_row_id, &batch->columns[i], err))
            return false;
    }
    return true;
}

bool stage_rows(Stage *stage, const Table *table, uint64_t morsel, Vector *columns, Vector *order,
                const uint32_t *series, uint32_t rows, Error *err) {
    const Definition *definition = table->definition;
    const Schema *schema = &definition->schema;
    for (uint32_t column = 0; column < schema->column_count; column++)
        if (!(series != NULL && schema->columns[column].in_key) &&
            !constraints_check(schema, column, &columns[column], rows, err))
            return false;
    arena_rewind(&stage->scratch, (ArenaMark){0});
    StagedBatch *batch =
        alloc_batch(stage, definition, morsel, rows, arena_alloc(&stage->scratch, rows * sizeof *series, err), err);
    if (batch == NULL || (series == NULL && !find_series(stage, table, columns, batch, err)))
        return false;
    if (series != NULL)
        memcpy(batch->series, series, rows * sizeof *series);
    uint16_t room[BATCH_ROWS + KERNEL_SLACK];
    const uint16_t *picks = batch->keys == NULL && rows_order_by_page(batch->series, rows, room) ? room : NULL;
    if (!copy_columns(stage, definition, columns, order, picks, batch, err))
        return false;
    if (schema->retention > 0)
        note_earliest(stage, batch);
    return keep_series(stage, definition, picks, batch, err) && stage_add_batch(stage, batch, err);
}

static bool delete_word(Stage *stage, RowWord word, Error *err) {
    if (stage->deleted_count > 0 && stage->deleted[stage->deleted_count - 1].first == word.first) {
        stage->deleted[stage->deleted_count - 1].bits |= word.bits;
        return true;
    }
    if (!ARRAY_RESERVE(stage->arena.budget, stage->deleted, stage->deleted_capacity, stage->deleted_count + 1, err))
        return false;
    stage->deleted[stage->deleted_count++] = word;
    return true;
}

bool stage_delete_range(Stage *stage, int64_t first_id, uint32_t rows, Error *err) {
    for (int64_t id = first_id, end = first_id + rows; id < end; id = (id | 63) + 1)
        if (!delete_word(stage, (RowWord){id & ~63, low_bits((unsigned)(end - id)) << (id & 63)}, err))
            return false;
    return true;
}

bool stage_deletions(Stage *stage, Vector *ids, uint32_t rows, Error *err) {
    Vector flat;
    arena_rewind(&stage->scratch, (ArenaMark){0});
    if (!vector_flatten(ids, rows, &stage->scratch, &flat, err))
        return false;
    const int64_t *values = flat.values;
    for (size_t row = 0; row < rows;) {
        RowWord word = {values[row] & ~63};
        for (; row < rows && (values[row] & ~63) == word.first; row++)
            word.bits |= (uint64_t)!vector_is_null(&flat, row) << (values[row] & 63);
        if (word.bits != 0 && !delete_word(stage, word, err))
            return false;
    }
    return true;
}

Stage stage_make(Budget *budget) {
    return (Stage){.arena = {budget}, .unsettled = {budget}, .scratch = {budget}, .min_time = INT64_MAX};
}

void stage_clear(Stage *stage) {
    arena_rewind(&stage->arena, (ArenaMark){0});
    stage->batch_count = stage->settled_count = stage->rows = stage->bytes = 0;
}

void stage_free(Stage *stage) {
    arena_reset(&stage->arena);
    arena_reset(&stage->unsettled);
    arena_reset(&stage->scratch);
    memory_free(stage->batches);
    memory_free(stage->deleted);
}

/* Each stage's batches are in order already, since a worker takes its morsels in order. `next` is where each stands. */
static StagedBatch *next_arrival(const Stage *stages, size_t count, size_t *next) {
    size_t earliest = count;
    for (size_t i = 0; i < count; i++)
        if (next[i] < stages[i].batch_count &&
            (earliest == count ||
             stages[i].batches[next[i]]->morsel < stages[earliest].batches[next[earliest]]->morsel))
            earliest = i;
    return earliest < count ? stages[earliest].batches[next[earliest]++] : NULL;
}

/* A row that an update has moved to another series goes at that series' end. */
static void place_moved_rows(StagedBatch *batch) {
    int64_t *order = batch->columns[0].array.data;
    if (batch->columns[0].form != STAGED_PLAIN || order[0] == ORDER_LAST) /* Then it is an insert. */
        return;
    for (size_t row = 0; row < batch->rows; row++)
        order[row] = row_id_series(order[row]) == batch->series[row] ? order[row] : ORDER_LAST;
}

bool stages_settle(Stage *stages, size_t count, Table *draft, const Cancel *cancel, Error *err) {
    size_t next[POOL_MAX_THREADS];
    for (size_t i = 0; i < count; i++)
        next[i] = stages[i].settled_count;
    for (StagedBatch *batch = NULL; (batch = next_arrival(stages, count, next)) != NULL; batch->keys = NULL) {
        if (batch->keys != NULL) {
            arena_rewind(&stages->scratch, (ArenaMark){0});
            uint32_t *codes = alloc_codes(stages, draft, batch->rows, err);
            if (codes == NULL || !cancel_check(cancel, err) ||
                !keys_add(draft->keys, batch->keys, batch->rows, codes, batch->series, err))
                return false;
        }
        if (!definition_has_time(draft->definition))
            place_moved_rows(batch);
    }
    for (size_t i = 0; i < count; i++) {
        stages[i].settled_count = stages[i].batch_count;
        arena_rewind(&stages[i].unsettled, (ArenaMark){0});
    }
    draft->series_count = draft->keys->count;
    return true;
}

bool stages_list_runs(Stage *stages, size_t count, const Table *table, StagedRun **out, size_t *out_count, Error *err) {
    size_t next[POOL_MAX_THREADS], capacity = 0;
    memset(next, 0, count * sizeof *next);
    *out = NULL;
    *out_count = 0;
    for (const StagedBatch *batch = NULL; (batch = next_arrival(stages, count, next)) != NULL;) {
        if (!ARRAY_RESERVE(table->budget, *out, capacity, *out_count + batch->rows, err))
            return false;
        if (batch->run_count > 0)
            memcpy(*out + *out_count, batch->runs, batch->run_count * sizeof **out);
        *out_count += batch->run_count > 0 ? batch->run_count : runs_find(batch, *out + *out_count);
    }
    return *out_count < 2 || runs_sort_by_page(out, *out_count, table_page_count(table), table->budget, err);
}

static int compare_words(const void *a, const void *b) {
    return THREE_WAY(((const RowWord *)a)->first, ((const RowWord *)b)->first);
}

bool stages_take_deletions(Stage *stages, size_t count, RowSet *out, Error *err) {
    for (size_t i = 1; i < count; stages[i++].deleted_count = 0)
        for (size_t j = 0; j < stages[i].deleted_count; j++)
            if (!delete_word(stages, stages[i].deleted[j], err))
                return false;
    *out = (RowSet){0};
    if (stages->deleted_count == 0)
        return true;
    RowWord *words = stages->deleted, *last = words;
    qsort(words, stages->deleted_count, sizeof *words, compare_words);
    for (size_t i = 1; i < stages->deleted_count; i++) {
        if (words[i].first == last->first)
            last->bits |= words[i].bits;
        else
            *++last = words[i];
    }
    *out = (RowSet){words, last + 1};
    stages->deleted_count = 0;
    return true;
}
