#include "storage/read/column_reader.h"
#include "storage/read/digit_reader.h"
#include "storage/read/key_vector.h"
#include "storage/read/virtual_columns.h"

typedef enum { FROM_KEY, FROM_SERIES_ID, FROM_ROW_ID, FROM_TIME, FROM_FIELD, FROM_VIRTUAL } ColumnRole;

typedef struct {
    int64_t values[BATCH_ROWS / 3];
    uint16_t map[BATCH_ROWS + CACHE_LINE];
} SharedTimes;

struct ColumnReader {
    Deferred deferred;
    Slicer *slicer;
    ColumnRole role;
    Type type;
    uint32_t place; /* Among the keys or the fields. */
    BlockCache own, *cache;
    VirtualReader *virtual; /* Also for a field of DELTA increments that may be NaN. */
    KeyVector *key;
    SharedTimes *shared;
    Value constant;
    uint32_t constant_series; /* One more than the series that it is of; or 0. */
    char *values;             /* Where several slices are joined. */
    uint64_t nulls[MASK_WORDS];
    uint64_t null_rows[MASK_WORDS + 2]; /* The same without decoding, and with slack for `mask_extract`. */
    DigitReader *digits;                /* For a field of doubles. */
    struct {
        uint32_t rows;
        uint64_t identity;
        int64_t times[HEAD_ROWS];
    } head; /* The times of the last short series that was read. */
};

bool decoded_init(Decoded *decoded, Type type, Arena *arena, Error *err) {
    /* Short slices are copied in whole cache lines, which may run on into `nulls`. That has slack for `mask_extract`.
     */
    size_t values = BATCH_ROWS * type_width(type), nulls = (MASK_WORDS + 2) * sizeof(uint64_t);
    char *memory = arena_alloc(arena, values + nulls + (type_is_varlen(type) ? BATCH_ROWS * sizeof(uint16_t) : 0), err);
    if (memory != NULL)
        *decoded =
            (Decoded){NULL, {type}, {memory, (uint64_t *)(memory + values), (uint16_t *)(memory + values + nulls)}};
    return memory != NULL;
}

static ColumnRole role_of(const Schema *schema, ScanColumn scan) {
    if (scan.virtual_kind == VIRTUAL_SERIES || scan.virtual_kind == VIRTUAL_ROW)
        return scan.virtual_kind == VIRTUAL_ROW ? FROM_ROW_ID : FROM_SERIES_ID;
    const ColumnSchema *column = &schema->columns[scan.column];
    if (scan.virtual_kind != VIRTUAL_NONE &&
        (scan.virtual_kind != VIRTUAL_INCREMENT || column->counter != COUNTER_DELTA))
        return FROM_VIRTUAL;
    return column->in_key ? FROM_KEY : (int32_t)scan.column == schema->time ? FROM_TIME : FROM_FIELD;
}

static bool open_column(ColumnReader *column, ScanColumn scan, Slicer *slicer, Arena *arena, Error *err) {
    const Schema *schema = table_schema(slicer->table);
    column->slicer = slicer;
    column->role = role_of(schema, scan);
    column->type = scan_column_type(schema, scan);
    column->cache = column->role == FROM_TIME ? &slicer->times : &column->own;
    slicer->keeps_apart |= column->role == FROM_VIRTUAL || column->role == FROM_ROW_ID;
    slicer->reads_blocks |= column->role != FROM_KEY;
    if (column->role == FROM_KEY || column->role == FROM_FIELD)
        column->place = slicer->table->definition->places[scan.column];
    if (column->role == FROM_FIELD && slicer->field_count < FETCHED_FIELDS)
        slicer->fields[slicer->field_count++] = column->place;
    bool may_be_nan = scan.virtual_kind == VIRTUAL_INCREMENT && type_layout(column->type) == LAYOUT_FLOAT;
    if ((column->role == FROM_VIRTUAL || may_be_nan) &&
        (column->virtual = virtual_reader_create(slicer, scan, arena, err)) == NULL)
        return false;
    if (column->role == FROM_VIRTUAL)
        return true;
    if (column->role == FROM_KEY)
        return (column->key = arena_alloc(arena, sizeof *column->key, err)) != NULL;
    if (column->role == FROM_TIME && (column->shared = arena_alloc(arena, sizeof(SharedTimes), err)) == NULL)
        return false;
    if (column->role == FROM_FIELD && column->type == TYPE_DOUBLE &&
        (column->digits = digit_reader_create(slicer, column->place, arena, err)) == NULL)
        return false;
    column->values = arena_alloc(arena, BATCH_ROWS * type_width(column->type) + CACHE_LINE, err);
    return column->values != NULL &&
           (column->role != FROM_FIELD || block_cache_init(&column->own, column->type, arena, err));
}

ColumnReader *columns_open(const ScanColumn *scanned, uint32_t count, Slicer *slicer, Arena *arena, Error *err) {
    ColumnReader *columns = ARENA_ARRAY(arena, ColumnReader, count, err);
    for (size_t i = 0; columns != NULL && i < count; i++)
        if (!open_column(&columns[i], scanned[i], slicer, arena, err))
            return NULL;
    return columns;
}

bool columns_add_zone_filter(const ColumnReader *columns, uint32_t index, const ZoneFilter *zone_filter, Arena *arena,
                             Error *err) {
    const ColumnReader *column = &columns[index];
    ColumnZoneFilter added = {zone_filter, type_layout(column->type), column->role == FROM_TIME, column->place};
    bool of_key = column->role == FROM_KEY, of_blocks = added.of_time || column->role == FROM_FIELD;
    ZoneFilterList *list = of_key ? &column->slicer->key_zone_filters : &column->slicer->block_zone_filters;
    return !(of_key ? zone_filter_suits(added.layout) : of_blocks && added.layout < LAYOUT_WIDE) ||
           ARENA_PUSH(arena, list->items, list->count, added, err);
}

static const Block *block_of(const ColumnReader *column, const Chunk *chunk) {
    return column->role == FROM_TIME ? chunk_times(chunk) : chunk_field(chunk, column->place);
}

static void load_field(Deferred *self, Vector *vector) {
    ColumnReader *column = (ColumnReader *)self;
    const Slicer *slicer = column->slicer;
    Decoded *decoded = cache_for(&column->own, slicer->slices->fragment);
    decoded->room.next = slicer->next != NULL ? chunk_field(slicer->next, column->place) : NULL;
    decoded->block = NULL;
    block_decode(chunk_field(slicer->slices->fragment.chunk, column->place), &decoded->room, vector);
}

static Decimals *decode_decimals(Deferred *self) {
    Decimals *decimals = digit_reader_read(((ColumnReader *)self)->digits);
    return decimals->power != 0 ? decimals : NULL;
}

static void load_slices(Deferred *self, Vector *vector);

static void load_decimals(Deferred *self, Vector *vector) {
    ColumnReader *column = (ColumnReader *)self;
    const Decimals *decimals = digit_reader_read(column->digits);
    if (decimals->power != 0)
        decimals_load(decimals, column->values, vector);
    else if (decimals->digits.size > 0)
        *vector = decimals->digits;
    else
        load_slices(self, vector);
}

static void offer_decimals(ColumnReader *column) {
    bool offers = column->digits != NULL && column->slicer->offers_decimals && digit_reader_start(column->digits);
    column->deferred.decimals = offers ? decode_decimals : NULL;
    column->deferred.load = offers ? load_decimals : column->deferred.load;
}

/* Short series that were read together have the same times, and those make a small dictionary. */
static void share_times(ColumnReader *column, Vector *vector) {
    enum { STEP = 16 };
    const Slicer *slicer = column->slicer;
    const int64_t *times = vector->values;
    SharedTimes *shared = column->shared;
    uint32_t size = 0, length = 0;
    for (uint32_t run = 0, begin = 0; run < slicer->run_count; begin = slicer->run_ends[run++]) {
        if (slicer->run_ends[run] - begin != length ||
            memcmp(times + begin, times + begin - length, length * sizeof *times) != 0) {
            length = slicer->run_ends[run] - begin;
            if (size + length > slicer->rows / 3)
                return;
            memcpy(shared->values + size, times + begin, length * sizeof *times);
            size += length;
        }
        for (size_t row = 0; row < length; row += STEP)
            for (size_t lane = 0; lane < STEP; lane++)
                shared->map[begin + row + lane] = (uint16_t)(size - length + row + lane);
    }
    vector->shape = SHAPE_DICTIONARY;
    vector->size = size;
    vector->values = shared->values;
    vector->map = shared->map;
}

static void load_time(Deferred *self, Vector *vector) {
    ColumnReader *column = (ColumnReader *)self;
    vector->shape = SHAPE_FLAT;
    vector->size = column->slicer->rows;
    vector->values = cached_times(column->cache, column->slicer->slices->fragment);
    share_times(column, vector);
}

/* Compressed text is decoded into memory that lasts for this batch. */
static bool make_room_for_text(ColumnReader *column, Fragment fragment, Arena *arena, Error *err) {
    if (!type_is_varlen(column->type) || block_of(column, fragment.chunk)->codec != CODEC_LZ4)
        return true;
    Decoded *decoded = cache_for(column->cache, fragment);
    decoded->block = NULL;
    decoded->room.characters = arena_alloc(arena, block_characters(block_of(column, fragment.chunk)), err);
    return decoded->room.characters != NULL;
}

static bool defer_chunk(ColumnReader *column, Arena *arena, Vector *out, Error *err) {
    const Block *block = block_of(column, column->slicer->slices->fragment.chunk);
    bool is_time = column->role == FROM_TIME, integer = type_layout(column->type) == LAYOUT_INT;
    bool one_series = column->slicer->run_count == 1;
    column->deferred.load = is_time ? load_time : load_field;
    column->deferred.complete = block->present == block->rows;
    bool ascending = integer && block->ascending && block->present == block->rows && one_series;
    /* Only a time both ascends and has an identity, which shows that it has no ties. */
    bool is_shared =
        is_time || (!ascending && chunk_shared_field(column->slicer->slices->fragment.chunk, column->place));
    *out = (Vector){.type = column->type,
                    .bounded = integer,
                    .ascending = ascending,
                    .min = block_min(block),
                    .max = block_max(block),
                    .identity = is_shared ? identity_of(block, 0) : 0,
                    .deferred = &column->deferred};
    if (type_width(column->type) == 8)
        block_describe(block, &column->deferred);
    offer_decimals(column);
    return make_room_for_text(column, column->slicer->slices->fragment, arena, err);
}

/* Appends a slice that is only its block's first or last row, from the summary. False if it is any other. */
static bool copy_end(ColumnReader *column, size_t at, const Slice *slice) {
    if (slice_rows(slice) > 1 || type_width(column->type) != 8 ||
        (slice->begin > 0 && slice->end < slice->fragment.chunk->rows))
        return false;
    const Block *block = block_of(column, slice->fragment.chunk);
    Value value = {{.i = slice->begin == 0 ? block_first(block) : block_last(block)},
                   block_is_null(block, slice->begin)};
    values_store(column->type, column->values, column->nulls, at, value);
    return true;
}

/* Appends slices of one chunk to the `at` rows that there are, and returns the new count. */
static size_t copy_slices(ColumnReader *column, size_t at, const Slice *slice, const Slice *end) {
    const Slicer *slicer = column->slicer;
    if (end == slice + 1 && copy_end(column, at, slice))
        return at + 1;
    const Chunk *next = end < slicer->slices + slicer->slice_count ? end->fragment.chunk : slicer->next;
    Decoded *decoded = cache_for(column->cache, slice->fragment);
    decoded->room.next = next != NULL && column->role == FROM_FIELD ? block_of(column, next) : NULL;
    const Vector *from = decoded_get(decoded, block_of(column, slice->fragment.chunk));
    return slices_copy(slice, end, from, column->values, column->nulls, at);
}

/* `arena` is needed only for text. */
static bool join_slices(ColumnReader *column, Arena *arena, Vector *out, Error *err) {
    const Slicer *slicer = column->slicer;
    size_t rows = 0;
    memset(column->nulls, 0, sizeof column->nulls);
    for (const Slice *slice = slicer->slices, *end = NULL; rows < slicer->rows; slice = end) {
        if (!make_room_for_text(column, slice->fragment, arena, err))
            return false;
        rows = copy_slices(column, rows, slice, end = slicer_end_of_chunk(slicer, slice));
    }
    out->shape = SHAPE_FLAT;
    out->size = slicer->rows;
    out->values = column->values;
    out->nulls = mask_any(column->nulls, rows) ? column->nulls : NULL;
    return true;
}

static void load_slices(Deferred *self, Vector *vector) {
    ColumnReader *column = (ColumnReader *)self;
    join_slices(column, NULL, vector, NULL);
    if (column->role == FROM_TIME)
        share_times(column, vector);
}

/* Neighbouring series often have the same times at different rows of a pack, so times that equal the last ones get
 * the same identity. */
static uint64_t identify_times(ColumnReader *column, const int64_t *times) {
    const Slice *slice = column->slicer->slices;
    uint64_t identity = identity_of(chunk_times(slice->fragment.chunk), slice->begin);
    uint32_t rows = slice_rows(slice);
    if (rows > HEAD_ROWS)
        return identity;
    if (rows != column->head.rows || memcmp(times, column->head.times, rows * sizeof *times) != 0) {
        memcpy(column->head.times, times, rows * sizeof *times);
        column->head.rows = rows;
        column->head.identity = identity;
    }
    return column->head.identity;
}

/* For the times of one series. */
static void describe_times(ColumnReader *column, Vector *out) {
    const int64_t *times = vector_load(out)->values;
    out->ascending = true;
    out->min = times[0];
    out->max = times[out->size - 1];
    out->identity = column->slicer->slice_count == 1 ? identify_times(column, times) : 0;
}

/* Widens the summary of some blocks of integers or doubles by one more, which has values. */
static ALWAYS_INLINE void add_summary(Layout layout, const Block *block, Deferred *all) {
    Datum min = {.i = block_min(block)}, max = {.i = block_max(block)}, sum = {.wide = block_sum(block)};
    all->min = all->present == 0 || rank_of(layout, min) < rank_of(layout, all->min) ? min : all->min;
    all->max = all->present == 0 || rank_of(layout, max) > rank_of(layout, all->max) ? max : all->max;
    if (layout == LAYOUT_FLOAT)
        all->sum.f += sum.f;
    else
        all->sum.wide += sum.wide;
    all->present += block->present;
}

static const uint64_t *find_null_rows(ColumnReader *column) {
    const Slicer *slicer = column->slicer;
    size_t at = 0;
    memset(column->null_rows, 0, sizeof column->null_rows);
    for (const Slice *slice = slicer->slices; at < slicer->rows; at += slice_rows(slice++)) {
        const Block *block = block_of(column, slice->fragment.chunk);
        if (block->present == 0)
            mask_set_range(column->null_rows, at, at + slice_rows(slice));
        else if (block->present < block->rows)
            slice_copy_nulls(slice, block_data(block), column->null_rows, at);
    }
    return column->null_rows;
}

static void defer_slices(ColumnReader *column, Vector *out) {
    const Slicer *slicer = column->slicer;
    Layout layout = type_layout(column->type);
    bool integer = layout == LAYOUT_INT, whole = integer || layout == LAYOUT_FLOAT;
    Deferred all = {load_slices, .complete = true};
    for (const Slice *slice = slicer->slices, *end = NULL; slice < slicer->slices + slicer->slice_count; slice = end) {
        const Block *block = block_of(column, slice->fragment.chunk);
        end = slicer_end_of_chunk(slicer, slice);
        whole &= slice_is_chunk(slice) && end == slice + 1;
        all.complete &= block->present == block->rows;
        if (block->present > 0 && integer)
            add_summary(LAYOUT_INT, block, &all);
        else if (block->present > 0 && whole)
            add_summary(LAYOUT_FLOAT, block, &all);
    }
    all.summed = all.summarised = whole && (all.present > 0 || !integer);
    all.null_rows = !all.complete && slicer->end_rows == 0 ? find_null_rows(column) : NULL;
    column->deferred = all;
    offer_decimals(column);
    *out = (Vector){column->type, .bounded = integer && all.present > 0, .min = all.min.i, .max = all.max.i,
                    .deferred = &column->deferred};
    if (column->role != FROM_TIME)
        return;
    out->min = MAX(out->min, slicer->range.min);
    out->max = MIN(out->max, slicer->range.max);
    if (slicer->run_count == 1)
        describe_times(column, out);
}

static Vector read_row_ids(ColumnReader *column) {
    const Slicer *slicer = column->slicer;
    int64_t *next = (int64_t *)column->values;
    for (const Slice *slice = slicer->slices; slice < slicer->slices + slicer->slice_count; next += slice_rows(slice++))
        codec_kernels()->stride(next, slice_rows(slice), 1,
                                row_id(slice->series, slice->index, slice->begin - slice->fragment.begin));
    return vector_flat(TYPE_BIGINT, column->values, NULL, slicer->rows);
}

static Vector read_runs(ColumnReader *column) {
    const Slicer *slicer = column->slicer;
    const Keys *keys = slicer->table->keys;
    if (slicer->run_count == 1) {
        uint32_t series = slicer->run_series[0];
        column->constant = column->role == FROM_KEY ? keys_value(keys, column->place, series) : (Value){.as.i = series};
        return vector_constant(column->type, &column->constant);
    }
    if (column->role == FROM_KEY) {
        Vector key = key_vector_of_list(column->key, keys, column->place, slicer->run_series, slicer->run_count,
                                        slicer->slice_count > 0 ? slicer->run_ends : NULL);
        /* Only loading shows that it is constant, and then the pack may be grouped as an earlier one was. */
        return slicer->is_chunk ? *vector_load(&key) : key;
    }
    for (size_t run = 0; run < slicer->run_count; run++)
        ((int64_t *)column->values)[run] = slicer->run_series[run];
    return (Vector){TYPE_BIGINT, SHAPE_RUNS, .size = slicer->run_count, .values = column->values,
                    .map = slicer->run_ends};
}

/* `out` is the column's vector in the batch before, which a long series' next fragment can keep. */
static void read_runs_anew(ColumnReader *column, Vector *out) {
    const Slicer *slicer = column->slicer;
    uint32_t before = column->constant_series;
    column->constant_series = slicer->run_count == 1 ? slicer->run_series[0] + 1 : 0;
    if (before == 0 || before != column->constant_series)
        *out = read_runs(column);
}

static bool read_column(ColumnReader *column, Arena *arena, Vector *out, Error *err) {
    const Slicer *slicer = column->slicer;
    switch (column->role) {
    case FROM_KEY:
    case FROM_SERIES_ID: read_runs_anew(column, out); return true;
    case FROM_ROW_ID: *out = read_row_ids(column); return true;
    default: break;
    }
    if (column->role == FROM_VIRTUAL ||
        (column->virtual != NULL && slices_may_hold_nan(slicer->slices, slicer->slice_count, column->place))) {
        out->type = column->type;
        return virtual_read(column->virtual, out, err);
    }
    if (slicer->next != NULL && slicer->run_count == 1) /* Its summary, its NULLs and the widths of its frames. */
        prefetch_lines(block_of(column, slicer->next), 4 * (size_t)CACHE_LINE);
    if (slicer->is_chunk)
        return defer_chunk(column, arena, out, err);
    if (type_is_varlen(column->type)) { /* It may need memory, and loading cannot fail. */
        *out = (Vector){column->type};
        return join_slices(column, arena, out, err);
    }
    defer_slices(column, out);
    return true;
}

bool columns_read(ColumnReader *columns, Arena *arena, Batch *batch, Error *err) {
    for (size_t i = 0; i < batch->column_count; i++)
        if (!read_column(&columns[i], arena, &batch->columns[i], err))
            return false;
    return true;
}
