#include "storage/write/staging.h"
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

static bool copy_column(Stage *stage, Vector *original, uint32_t rows, BufferedColumn *out, Error *err) {
    Vector vector = *vector_load(original);
    size_t width = type_width(vector.type);
    if ((type_is_varlen(vector.type) && !keep_text(stage, &vector, rows, err)) ||
        !vector_flatten(&vector, rows, &stage->scratch, &vector, err))
        return false;
    *out = (BufferedColumn){.values = arena_copy(&stage->arena, vector.values, rows * width, err),
                            .width = (uint8_t)width};
    stage->bytes += rows * width;
    if (out->values == NULL || vector.nulls == NULL || !mask_any(vector.nulls, rows))
        return out->values != NULL;
    out->has_nulls = true;
    if ((out->nulls = arena_zeroed(&stage->arena, rows, 1, err)) == NULL)
        return false;
    FOR_MASK (row, vector.nulls, rows)
        out->nulls[row] = true;
    return true;
}

/* A field that is all NULL needs no copy, but counts as one: the merge will need the room. */
static bool copy_field(Stage *stage, Vector *vector, uint32_t rows, BufferedColumn *out, Error *err) {
    static const Datum zeros[BATCH_ROWS];
    static const uint8_t all_null[BATCH_ROWS] = {[0 ... BATCH_ROWS - 1] = 1};
    if (!vector_is_constant(vector) || !vector_is_null(vector, 0))
        return copy_column(stage, vector, rows, out, err);
    *out = (BufferedColumn){(char *)zeros, (uint8_t *)all_null, .has_nulls = true, (uint8_t)type_width(vector->type)};
    stage->bytes += (size_t)rows * out->width;
    return true;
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

static StagedBatch *alloc_batch(Stage *stage, const Definition *definition, uint64_t morsel, uint32_t rows,
                                Error *err) {
    StagedBatch *batch =
        stage_alloc(stage, sizeof *batch + (definition->field_count + 1) * sizeof(BufferedColumn), err);
    if (batch == NULL)
        return NULL;
    *batch = (StagedBatch){morsel, rows, stage_alloc(stage, rows * sizeof(uint32_t), err)};
    return batch->series != NULL ? batch : NULL;
}

StagedBatch *stage_blank_batch(Stage *stage, const Definition *definition, uint32_t rows, Error *err) {
    StagedBatch *batch = alloc_batch(stage, definition, 0, rows, err);
    for (size_t i = 0; batch != NULL && i <= definition->field_count; i++) {
        size_t width = i > 0 ? type_width(definition_field_type(definition, i - 1)) : sizeof(int64_t);
        /* Decoders write eight values at a time. */
        batch->columns[i] =
            (BufferedColumn){stage_alloc(stage, round_up(rows, 8) * width, err), .width = (uint8_t)width};
        if (batch->columns[i].values == NULL)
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

bool stage_rows(Stage *stage, const Table *table, uint64_t morsel, Vector *columns, Vector *order,
                const uint32_t *series, uint32_t rows, Error *err) {
    static const Value last = {.as.i = ORDER_LAST};
    const Definition *definition = table->definition;
    const Schema *schema = &definition->schema;
    for (uint32_t column = 0; column < schema->column_count; column++)
        if (!(series != NULL && schema->columns[column].in_key) &&
            !constraints_check(schema, column, &columns[column], rows, err))
            return false;
    arena_rewind(&stage->scratch, (ArenaMark){0});
    StagedBatch *batch = alloc_batch(stage, definition, morsel, rows, err);
    if (batch == NULL)
        return false;
    Vector at_end = vector_constant(TYPE_BIGINT, &last);
    if (series != NULL)
        memcpy(batch->series, series, rows * sizeof *series);
    if ((series == NULL && !find_series(stage, table, columns, batch, err)) ||
        !copy_column(stage, order != NULL ? order : &at_end, rows, &batch->columns[0], err))
        return false;
    for (size_t field = 0; field < definition->field_count; field++) {
        Vector values = typed(&columns[definition->fields[field]], definition_field_type(definition, field));
        if (!copy_field(stage, &values, rows, &batch->columns[field + 1], err))
            return false;
    }
    for (size_t row = 0; schema->retention > 0 && row < rows; row++)
        stage->min_time = MIN(stage->min_time, ((const int64_t *)batch->columns[0].values)[row]);
    return stage_add_batch(stage, batch, err);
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
    int64_t *order = (int64_t *)batch->columns[0].values;
    if (order[0] == ORDER_LAST) /* Then it is an insert. */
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

/* A stable radix sort, which leaves its result in `*runs`. */
static bool sort_by_page(StagedRun **runs, size_t count, size_t page_count, Budget *budget, Error *err) {
    enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
    StagedRun *from = *runs, *to = memory_alloc(budget, count * sizeof *to, err);
    if (to == NULL)
        return false;
    for (unsigned shift = 0; (page_count - 1) >> shift != 0; shift += DIGIT_BITS) {
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].page >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[(from[i].page >> shift) % DIGITS]++] = from[i];
        *runs = to;
        to = from;
        from = *runs;
    }
    memory_free(to);
    return true;
}

static StagedRun run_from(const StagedBatch *batch, uint32_t begin) {
    enum { STEP = 16 };
    const uint32_t *series = batch->series;
    uint32_t end = begin + 1, differences = 0;
    for (; end + STEP <= batch->rows && (series[end] ^ series[begin]) < PAGE_SERIES; end += STEP) {
        uint32_t more = 0;
        for (size_t i = 0; i < STEP; i++)
            more |= series[end + i] ^ series[begin];
        if (more >= PAGE_SERIES)
            break;
        differences |= more;
    }
    for (; end < batch->rows && (series[end] ^ series[begin]) < PAGE_SERIES; end++)
        differences |= series[end] ^ series[begin];
    return (StagedRun){batch, series[begin] / PAGE_SERIES, differences == 0 && end - begin > STEP, (uint16_t)begin,
                       (uint16_t)end};
}

bool stages_list_runs(Stage *stages, size_t count, const Table *table, StagedRun **out, size_t *out_count, Error *err) {
    size_t next[POOL_MAX_THREADS], capacity = 0;
    memset(next, 0, count * sizeof *next);
    *out = NULL;
    *out_count = 0;
    for (const StagedBatch *batch = NULL; (batch = next_arrival(stages, count, next)) != NULL;) {
        if (!ARRAY_RESERVE(table->budget, *out, capacity, *out_count + batch->rows, err))
            return false;
        for (uint32_t begin = 0; begin < batch->rows; begin = (*out)[(*out_count)++].end)
            (*out)[*out_count] = run_from(batch, begin);
    }
    return *out_count < 2 || sort_by_page(out, *out_count, table_page_count(table), table->budget, err);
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

typedef struct {
    const StagedRun *runs;
    size_t count;
    ColumnBuffer *buffer;
    const uint32_t *starts;
    const Cancel *cancel;
} Gathering;

/* If `from` has NULLs, then `to` has room for them, which starts out clear. */
static ALWAYS_INLINE void scatter(BufferedColumn to, BufferedColumn from, size_t width, bool has_nulls,
                                  const StagedRun *run, uint32_t *next) {
    const uint32_t *series = run->batch->series;
    size_t begin = run->begin, end = run->end;
    if (run->one_series) {
        uint32_t *place = &next[series[begin] % PAGE_SERIES];
        memcpy(to.values + *place * width, from.values + begin * width, (end - begin) * width);
        if (has_nulls)
            memcpy(to.nulls + *place, from.nulls + begin, end - begin);
        *place += (uint32_t)(end - begin);
        return;
    }
    for (size_t row = begin; row < end; row++) {
        size_t place = next[series[row] % PAGE_SERIES]++;
        __builtin_prefetch(to.values + place * width + 2 * (size_t)CACHE_LINE, 1);
        memcpy(to.values + place * width, from.values + row * width, width);
        if (has_nulls && UNLIKELY(from.nulls[row]))
            to.nulls[place] = true;
    }
}

/* Runs lie far apart, where the processor cannot guess. */
static ALWAYS_INLINE void prefetch(const void *values, size_t width, const StagedRun *run) {
    size_t end = MIN(run->end, run->begin + (size_t)PAGE_SERIES) * width;
    for (size_t offset = run->begin * width; offset < end + CACHE_LINE - width; offset += CACHE_LINE)
        __builtin_prefetch((const char *)values + MIN(offset, end - 1));
}

enum { PREFETCH_RUNS = 8, RUNS_PER_CHECK = 128 };

static bool gather_column(void *context, size_t index, size_t worker, Error *err) {
    const Gathering *job = context;
    BufferedColumn *to = &job->buffer->columns[index];
    uint32_t next[PAGE_SERIES];
    memcpy(next, job->starts, sizeof next);
    to->has_nulls = false;
    for (size_t i = 0; i < job->count; i++) {
        const StagedRun *run = &job->runs[i], *ahead = &job->runs[MIN(i + PREFETCH_RUNS, job->count - 1)];
        const BufferedColumn *from = &run->batch->columns[index], *later = &ahead->batch->columns[index];
        if ((i + 1) % RUNS_PER_CHECK == 0 && !cancel_check(job->cancel, err))
            return false;
        __builtin_prefetch(&job->runs[MIN(i + 2 * (size_t)PREFETCH_RUNS, job->count - 1)].batch->columns[index]);
        prefetch(later->values, to->width, ahead);
        if (later->has_nulls)
            prefetch(later->nulls, 1, ahead);
        if (from->has_nulls)
            column_buffer_allow_nulls(to, job->buffer->rows);
        if (to->width != 8)
            scatter(*to, *from, 16, from->has_nulls, run, next);
        else if (from->has_nulls)
            scatter(*to, *from, 8, true, run, next);
        else
            scatter(*to, *from, 8, false, run, next);
    }
    return true;
}

bool staged_runs_gather(const StagedRun *runs, size_t count, Pool *pool, const Cancel *cancel, ColumnBuffer *buffer,
                        uint32_t starts[PAGE_SERIES + 1], Error *err) {
    memset(starts, 0, (PAGE_SERIES + 1) * sizeof *starts);
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        const StagedRun *run = &runs[i], *ahead = &runs[MIN(i + PREFETCH_RUNS, count - 1)];
        const uint32_t *series = run->batch->series;
        prefetch(ahead->batch->series, sizeof *series, ahead);
        rows += run->end - run->begin;
        if (run->one_series)
            starts[series[run->begin] % PAGE_SERIES + 1] += run->end - run->begin;
        for (size_t row = run->begin; !run->one_series && row < run->end; row++)
            starts[series[row] % PAGE_SERIES + 1]++;
    }
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        starts[slot + 1] += starts[slot];
    buffer->rows = 0;
    if (!column_buffer_reserve(buffer, rows, err))
        return false;
    buffer->rows = rows;
    Gathering job = {runs, count, buffer, starts, cancel};
    return pool_run(pool, column_buffer_column_count(buffer), gather_column, &job, err);
}
