#include "storage/read/virtual_columns.h"
#include "storage/base/value_range.h"
#include "storage/read/continues.h"
#include "storage/read/counter_kernels.h"
#include <math.h>

/* The sample that a row's increment is measured from. */
typedef struct {
    bool known;
    Datum value;
    int64_t time;
} Previous;

Type scan_column_type(const Schema *schema, ScanColumn column) {
    if (column.virtual_kind == VIRTUAL_COVERED || column.virtual_kind == VIRTUAL_CONTINUES)
        return column.virtual_kind == VIRTUAL_COVERED ? TYPE_DOUBLE : TYPE_BOOLEAN;
    if (column.virtual_kind != VIRTUAL_NONE && column.virtual_kind != VIRTUAL_INCREMENT)
        return TYPE_BIGINT;
    Type type = schema->columns[column.column].type;
    return column.virtual_kind == VIRTUAL_INCREMENT ? increment_type(type) : type;
}

VirtualReader *virtual_reader_create(Slicer *slicer, ScanColumn column, Arena *arena, Error *err) {
    const Table *table = slicer->table;
    const Schema *schema = table_schema(table);
    VirtualReader *reader = ARENA_NEW(arena, VirtualReader, err);
    if (reader == NULL)
        return NULL;
    reader->slicer = slicer;
    reader->table = table;
    reader->column = &schema->columns[column.column];
    reader->field = table->definition->places[column.column];
    reader->virtual_kind = column.virtual_kind;
    reader->times = &slicer->times;
    reader->out = arena_alloc(arena, BATCH_ROWS * type_width(scan_column_type(schema, column)), err);
    reader->unit = schema->time != NO_COLUMN ? schema_time_unit(schema) : 0;
    bool over = reader->column->over != NO_COLUMN &&
                (column.virtual_kind == VIRTUAL_COVERED || column.virtual_kind == VIRTUAL_CONTINUES);
    bool ok = reader->out != NULL && block_cache_init(&reader->values, reader->column->type, arena, err) &&
              (!over || block_cache_init(&reader->over, schema->columns[reader->column->over].type, arena, err));
    return ok ? reader : NULL;
}

static bool is_cumulative(const VirtualReader *reader) { return reader->column->counter == COUNTER_CUMULATIVE; }

/* A block that holds a NaN has a sum of NaN. */
static bool may_hold_nan(const Block *block) { return isnan((Datum){.u = (uint64_t)block_sum(block)}.f); }

bool slices_may_hold_nan(const Slice *slices, size_t count, uint32_t field) {
    for (size_t i = 0; i < count; i++)
        if (may_hold_nan(chunk_field(slices[i].fragment.chunk, field)))
            return true;
    return false;
}

static bool may_miss_by_nan(const VirtualReader *reader, const Block *block) {
    return type_layout(reader->column->type) == LAYOUT_FLOAT && may_hold_nan(block);
}

/* Whether the block is known to have a reading in every row. */
static bool is_complete(const VirtualReader *reader, const Block *block) {
    return block->present == block->rows && !may_miss_by_nan(reader, block);
}

/* Whether the reading is NULL or NaN. */
static bool is_missed(VirtualReader *reader, Fragment fragment, size_t row) {
    const Block *block = chunk_field(fragment.chunk, reader->field);
    return (block->present < block->rows && block_is_null(block, row)) ||
           (may_miss_by_nan(reader, block) &&
            isnan(((const double *)cached_field(&reader->values, fragment, reader->field)->values)[row]));
}

static Previous sample_at(VirtualReader *reader, Fragment fragment, uint32_t row, bool is_last) {
    const Chunk *chunk = fragment.chunk;
    const Block *block = chunk_field(chunk, reader->field);
    /* An increment needs the time only to tell whether the sample has expired. */
    bool needs_time = chunk->time != NULL &&
                      (reader->virtual_kind == VIRTUAL_COVERED || chunk_first_time(chunk) < reader->table->horizon);
    int64_t time = !needs_time              ? 0
                   : row + 1 == chunk->rows ? chunk_last_time(chunk)
                                            : cached_times(reader->times, fragment)[row];
    bool known = !needs_time || time >= reader->table->horizon;
    if (!is_cumulative(reader) || reader->virtual_kind == VIRTUAL_COVERED)
        return (Previous){known, .time = time};
    if (is_last && type_width(reader->column->type) == 8 && !may_miss_by_nan(reader, block))
        return (Previous){known, {.wide = (uint64_t)block_last(block)}, time};
    return (Previous){known, vector_value(cached_field(&reader->values, fragment, reader->field), row).as, time};
}

/* For a CUMULATIVE column, the last reading before the slice that was not missed; for DELTA, the last of any kind. */
static Previous find_previous(VirtualReader *reader, const Slice *slice) {
    Fragment fragment = slice->fragment;
    fragment.end = (uint16_t)slice->begin;
    for (uint32_t index = slice->index;; fragment = page_fragment(slice->page, slice->series % PAGE_SERIES, --index)) {
        const Block *block = chunk_field(fragment.chunk, reader->field);
        for (uint32_t row = fragment.end; row-- > fragment.begin && (block->present > 0 || !is_cumulative(reader));)
            if (!is_cumulative(reader) || !is_missed(reader, fragment, row))
                return sample_at(reader, fragment, row, index < slice->index);
        if (index == 0)
            return (Previous){0};
    }
}

static ALWAYS_INLINE bool went_down(Layout layout, Datum value, Datum previous) {
    switch (layout) {
    case LAYOUT_INT: return value.i < previous.i;
    case LAYOUT_UINT: return value.u < previous.u;
    case LAYOUT_FLOAT: return value.f < previous.f;
    default: return value.wide < previous.wide;
    }
}

/* False if it overflows. */
static ALWAYS_INLINE bool increment(const ColumnSchema *column, Layout layout, Datum value, Datum previous,
                                    Datum *out) {
    bool down = went_down(layout, value, previous);
    *out = value;
    if (down && column->wraps_at == 0)
        return true;
    Int128 wrap = down ? (Int128)column->wraps_at : 0;
    switch (layout) {
    case LAYOUT_INT: return !__builtin_sub_overflow(value.i + wrap, previous.i, &out->i);
    case LAYOUT_UINT: return !__builtin_sub_overflow(value.u + wrap, previous.u, &out->u);
    case LAYOUT_FLOAT:
        out->f = down ? value.f + ((double)column->wraps_at - previous.f) : value.f - previous.f;
        out->f = column->type == TYPE_REAL ? (float)out->f : out->f;
        return true;
    default: return !__builtin_sub_overflow(value.wide + wrap, previous.wide, &out->wide);
    }
}

static ALWAYS_INLINE bool fill_cumulative(VirtualReader *reader, const Slice *slice, size_t at, Type type) {
    Previous previous = find_previous(reader, slice);
    Vector values = *cached_field(&reader->values, slice->fragment, reader->field);
    values.type = type; /* Of the same layout, and known to the compiler. */
    for (size_t row = slice->begin; row < slice->end; row++, at++) {
        Value value = vector_value(&values, row);
        value.null |= type == TYPE_DOUBLE && isnan(value.as.f);
        Value result = {.null = value.null || !previous.known};
        if (reader->virtual_kind == VIRTUAL_RESET) {
            ((int64_t *)reader->out)[at] = !result.null && went_down(type_layout(type), value.as, previous.value);
        } else {
            if (!result.null && !increment(reader->column, type_layout(type), value.as, previous.value, &result.as))
                return false;
            values_store(type, reader->out, reader->nulls, at, result);
        }
        if (!value.null)
            previous = (Previous){true, value.as};
    }
    return true;
}

/* The increments of all rows but the first, if they are integers that only rise. */
static bool fill_rises(VirtualReader *reader, const Slice *slice, size_t at) {
    const Block *block = chunk_field(slice->fragment.chunk, reader->field);
    if (reader->virtual_kind != VIRTUAL_INCREMENT || type_layout(reader->column->type) > LAYOUT_UINT ||
        block->present < block->rows || minus(block_max(block), block_min(block)) < 0)
        return false;
    const int64_t *values = cached_field(&reader->values, slice->fragment, reader->field)->values;
    int64_t *out = (int64_t *)reader->out + at, signs = 0;
    for (size_t row = slice->begin + 1; row < slice->end; row++)
        signs |= *++out = minus(values[row], values[row - 1]);
    return signs >= 0;
}

static bool fill_changes(VirtualReader *reader, const Slice *slice, size_t at) {
    Slice rest = *slice;
    rest.end = fill_rises(reader, slice, at) ? rest.begin + 1 : rest.end;
    switch (type_layout(reader->column->type)) {
    case LAYOUT_INT: return fill_cumulative(reader, &rest, at, TYPE_BIGINT);
    case LAYOUT_UINT: return fill_cumulative(reader, &rest, at, TYPE_UBIGINT);
    case LAYOUT_FLOAT: return fill_cumulative(reader, &rest, at, TYPE_DOUBLE);
    default: return fill_cumulative(reader, &rest, at, TYPE_NUMERIC);
    }
}

/* Only doubles come here. */
static void fill_deltas(VirtualReader *reader, const Slice *slice, size_t at) {
    const Vector *values = cached_field(&reader->values, slice->fragment, reader->field);
    for (size_t row = slice->begin; row < slice->end; row++, at++) {
        Value value = vector_value(values, row);
        value.null |= isnan(value.as.f);
        values_store(TYPE_DOUBLE, reader->out, reader->nulls, at, value);
    }
}

static void fill_unknown(VirtualReader *reader, const Slice *slice, size_t at) {
    size_t width = reader->virtual_kind == VIRTUAL_INCREMENT ? type_width(reader->column->type) : 8;
    memset((char *)reader->out + at * width, 0, slice_rows(slice) * width);
    if (reader->virtual_kind != VIRTUAL_RESET)
        mask_set_range(reader->nulls, at, at + slice_rows(slice));
}

/* Skipping such a chunk also spares it a search back through the others. */
static bool is_all_null(const VirtualReader *reader, const Slice *slice) {
    return chunk_field(slice->fragment.chunk, reader->field)->present == 0;
}

/* Increments or resets. False if one overflows. */
static bool fill(VirtualReader *reader, const Slice *slice, size_t at) {
    if (is_all_null(reader, slice) || (!is_cumulative(reader) && reader->virtual_kind == VIRTUAL_RESET))
        fill_unknown(reader, slice, at);
    else if (!is_cumulative(reader))
        fill_deltas(reader, slice, at);
    else
        return fill_changes(reader, slice, at);
    return true;
}

static void load_differences(Deferred *self, Vector *vector) {
    VirtualReader *reader = (VirtualReader *)self;
    const Block *source = reader->source;
    if (!reader->holds_result) {
        block_decode_steps(source, reader->next, reader->out);
        *(int64_t *)reader->out = reader->first.as.i;
        memset(reader->nulls, 0, sizeof reader->nulls);
        reader->nulls[0] = reader->first.null;
        reader->holds_result = true;
    }
    vector->shape = SHAPE_FLAT;
    vector->size = source->rows;
    vector->values = reader->out;
    vector->nulls = reader->first.null ? reader->nulls : NULL;
}

/* The differences of a block that never falls add up to its last value less its first. */
static bool defer_differences(VirtualReader *reader, const Block *source, Value first, Vector *out) {
    int64_t rise = minus(block_last(source), block_first(source));
    if (rise < 0 || first.as.i < 0)
        return false;
    reader->holds_result &=
        reader->source == source && reader->first.as.i == first.as.i && reader->first.null == first.null;
    reader->source = source;
    reader->first = first;
    reader->deferred = (Deferred){load_differences, .summed = true, .present = source->rows - first.null,
                                  .sum.wide = (Int128)rise + first.as.i};
    *out = (Vector){out->type, .bounded = out->type == TYPE_BIGINT, .max = MAX(rise, first.as.i),
                    .deferred = &reader->deferred};
    return true;
}

/* A whole chunk without NULLs or resets needs no look at each row. False if it is not so simple. */
static bool read_simple_chunk(VirtualReader *reader, const Slice *slice, const Chunk *next, Vector *out) {
    static const Value zero;
    const Chunk *chunk = slice->fragment.chunk;
    const Block *block = chunk_field(chunk, reader->field);
    Layout layout = type_layout(reader->column->type);
    if (!is_cumulative(reader) || !is_complete(reader, block) || layout == LAYOUT_WIDE)
        return false;
    Previous previous = find_previous(reader, slice);
    Value first = {.null = !previous.known};
    Datum value = {.i = block_first(block)};
    if (!block->ascending || (previous.known && went_down(layout, value, previous.value)))
        return false;
    if (layout == LAYOUT_FLOAT && reader->virtual_kind == VIRTUAL_INCREMENT)
        return false;
    if (previous.known && !increment(reader->column, layout, value, previous.value, &first.as))
        return false;
    if (reader->virtual_kind == VIRTUAL_RESET ||
        (block_first(block) == block_last(block) && !first.null && first.as.i == 0)) {
        *out = vector_constant(out->type, &zero);
        return true;
    }
    reader->next = next != NULL ? chunk_field(next, reader->field) : NULL;
    return defer_differences(reader, block, first, out);
}

/* The time covered */

static void store_covered(VirtualReader *reader, size_t at, double micros, bool known) {
    values_store(TYPE_DOUBLE, reader->out, reader->nulls, at, (Value){{.f = micros}, !known});
}

static void fill_gaps(VirtualReader *reader, const Slice *slice, size_t at) {
    Previous previous = find_previous(reader, slice);
    const int64_t *times = cached_times(reader->times, slice->fragment);
    int64_t unit = reader->unit;
    if (is_complete(reader, chunk_field(slice->fragment.chunk, reader->field))) {
        store_covered(reader, at, micros_between(previous.time, times[slice->begin], unit), previous.known);
        const Chunk *chunk = slice->fragment.chunk;
        uint64_t span = (uint64_t)chunk_last_time(chunk) - (uint64_t)chunk_first_time(chunk);
        counter_kernels()->gaps(times + slice->begin, slice_rows(slice) - 1, span, unit,
                                (double *)reader->out + at + 1);
        return;
    }
    for (size_t row = slice->begin; row < slice->end; row++, at++) {
        bool missed = is_missed(reader, slice->fragment, row);
        store_covered(reader, at, micros_between(previous.time, times[row], unit), !missed && previous.known);
        if (!missed || !is_cumulative(reader))
            previous = (Previous){true, .time = times[row]};
    }
}

static void fill_durations(VirtualReader *reader, const Slice *slice, size_t at) {
    const Table *table = reader->table;
    const ColumnSchema *over = &table_schema(table)->columns[reader->column->over];
    bool complete = is_complete(reader, chunk_field(slice->fragment.chunk, reader->field));
    uint32_t place = table->definition->places[reader->column->over];
    const Vector *seconds = over->in_key ? NULL : cached_field(&reader->over, slice->fragment, place);
    if (complete && seconds != NULL && over->type == TYPE_DOUBLE &&
        counter_kernels()->durations((const double *)seconds->values + slice->begin, slice_rows(slice),
                                     (double *)reader->out + at))
        return;
    for (size_t row = slice->begin; row < slice->end; row++, at++) {
        Value value = seconds != NULL ? vector_value(seconds, row) : keys_value(table->keys, place, slice->series);
        double micros = value.null ? 0 : duration_micros(over->type, value.as);
        store_covered(reader, at, micros,
                      is_duration(micros) && (complete || !is_missed(reader, slice->fragment, row)));
    }
}

static void fill_covered(VirtualReader *reader, const Slice *slice, size_t at) {
    bool over = reader->column->over != NO_COLUMN;
    if (is_all_null(reader, slice) || (!over && slice->fragment.chunk->time == NULL))
        fill_unknown(reader, slice, at);
    else
        (over ? fill_durations : fill_gaps)(reader, slice, at);
}

/* A whole pack that has every reading is filled as if it were one series. */
static void fill_pack(VirtualReader *reader) {
    const Slicer *slicer = reader->slicer;
    Slice all = *slicer->slices;
    all.end = slicer->rows;
    fill_covered(reader, &all, 0);
    for (size_t i = 1; reader->column->over == NO_COLUMN && i < slicer->slice_count; i++)
        store_covered(reader, slicer->slices[i].begin, 0, false);
}

static void load_covered(Deferred *self, Vector *vector) {
    VirtualReader *reader = (VirtualReader *)self;
    const Slice *slice = reader->slicer->slices;
    uint32_t rows = reader->slicer->rows;
    memset(reader->nulls, 0, sizeof reader->nulls);
    if (self->summed && reader->slicer->slice_count > 1)
        fill_pack(reader);
    else
        for (uint32_t at = 0; at < rows; at += slice_rows(slice++))
            fill_covered(reader, slice, at);
    *vector = vector_flat(TYPE_DOUBLE, reader->out, mask_any(reader->nulls, rows) ? reader->nulls : NULL, rows);
}

/* The gaps add up to the time from the previous sample to the last. */
static void sum_up_gaps(VirtualReader *reader, const Slice *slice, Deferred *out) {
    const Block *block = chunk_times(slice->fragment.chunk);
    Previous previous = find_previous(reader, slice);
    const int64_t *times = slice_is_chunk(slice) ? NULL : cached_times(reader->times, slice->fragment);
    int64_t first = times == NULL ? block_first(block) : times[slice->begin];
    int64_t last = times == NULL ? block_last(block) : times[slice->end - 1];
    int64_t start = previous.known ? previous.time : first, unit = reader->unit;
    out->summed = true;
    out->present = slice_rows(slice) - !previous.known;
    out->first.f = micros_between(start, first, unit);
    out->sum.f = micros_between(start, last, unit);
}

/* For a whole pack, whose series have no rows before it. */
static void sum_up_heads(VirtualReader *reader, Deferred *out) {
    const Slicer *slicer = reader->slicer;
    const int64_t *times = cached_times(reader->times, slicer->slices->fragment);
    double sum = 0;
    for (const Slice *slice = slicer->slices; slice < slicer->slices + slicer->slice_count; slice++)
        sum += micros_between(times[slice->begin], times[slice->end - 1], reader->unit);
    out->summed = true;
    out->present = slicer->rows - slicer->slice_count;
    out->sum.f = sum;
}

/* For a whole chunk or pack. */
static void sum_up_durations(const VirtualReader *reader, const Chunk *chunk, Deferred *out) {
    const ColumnSchema *over = &table_schema(reader->table)->columns[reader->column->over];
    if (over->in_key || type_width(over->type) != 8)
        return;
    Deferred seconds;
    block_describe(chunk_field(chunk, reader->table->definition->places[reader->column->over]), &seconds);
    out->min.f = duration_micros(over->type, seconds.min);
    out->max.f = duration_micros(over->type, seconds.max);
    out->summed = seconds.present == chunk->rows && is_duration(out->min.f) && is_duration(out->max.f);
    out->present = seconds.present;
    out->first.f = duration_micros(over->type, seconds.first);
    out->sum.f =
        MICROS_PER_SECOND * (type_layout(over->type) == LAYOUT_FLOAT ? seconds.sum.f : (double)seconds.sum.wide);
}

/* For a whole chunk that has every reading. It must differ from the identity of the durations themselves. */
static uint64_t identify_durations(const VirtualReader *reader, const Slice *slice) {
    uint32_t place = reader->table->definition->places[reader->column->over];
    const SharedBlock *durations = chunk_shared_field(slice->fragment.chunk, place);
    return durations != NULL ? identity_of(&durations->next, 0) : 0;
}

/* It is `summed` only if no row is NULL but each series' first in the batch. It then has its `first`, and with OVER its
 * `min` and `max`. */
static void defer_covered(VirtualReader *reader, Vector *out) {
    const Slicer *slicer = reader->slicer;
    const Chunk *chunk = slicer->slices->fragment.chunk;
    Deferred *summary = &reader->deferred;
    summary->load = load_covered;
    summary->summed = false;
    summary->first.f = 0;
    *out = (Vector){TYPE_DOUBLE, .deferred = summary};
    if ((slicer->slice_count > 1 && !slicer->is_chunk) || !is_complete(reader, chunk_field(chunk, reader->field)))
        return;
    if (reader->column->over != NO_COLUMN) {
        if (slicer->is_chunk)
            sum_up_durations(reader, chunk, summary);
        out->identity = summary->summed ? identify_durations(reader, slicer->slices) : 0;
    } else if (chunk->time != NULL && slicer->slice_count == 1) {
        sum_up_gaps(reader, slicer->slices, summary);
    } else if (chunk->time != NULL) {
        sum_up_heads(reader, summary);
    }
}

bool virtual_read(VirtualReader *reader, Vector *out, Error *err) {
    if (reader->virtual_kind == VIRTUAL_COVERED || reader->virtual_kind == VIRTUAL_CONTINUES) {
        (reader->virtual_kind == VIRTUAL_COVERED ? defer_covered : defer_continues)(reader, out);
        return true;
    }
    const Slice *slices = reader->slicer->slices;
    size_t count = reader->slicer->slice_count;
    if (count == 1 && slice_is_chunk(slices) && read_simple_chunk(reader, slices, reader->slicer->next, out))
        return true;
    reader->holds_result = false;
    memset(reader->nulls, 0, sizeof reader->nulls);
    uint32_t rows = 0;
    for (size_t i = 0; i < count; rows += slice_rows(&slices[i++]))
        if (!fill(reader, &slices[i], rows))
            return error_set(err, SQLSTATE_OUT_OF_RANGE, "an increment of column \"%s\" is out of range",
                             reader->column->name);
    *out = vector_flat(out->type, reader->out, mask_any(reader->nulls, rows) ? reader->nulls : NULL, rows);
    return true;
}
