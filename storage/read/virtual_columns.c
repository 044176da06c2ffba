#include "storage/read/virtual_columns.h"
#include "storage/base/value_range.h"

/* The sample that a row's increment is measured from. */
typedef struct {
    bool known;
    Datum value;
    int64_t time;
} Previous;

Type scan_column_type(const Schema *schema, ScanColumn column) {
    if (column.virtual_kind != VIRTUAL_NONE && column.virtual_kind != VIRTUAL_INCREMENT)
        return TYPE_BIGINT;
    Type type = schema->columns[column.column].type;
    return column.virtual_kind == VIRTUAL_INCREMENT && type_layout(type) == LAYOUT_INT ? TYPE_BIGINT : type;
}

VirtualReader *virtual_reader_create(const Table *table, ScanColumn column, BlockCache *times, Arena *arena,
                                     Error *err) {
    const Schema *schema = table_schema(table);
    VirtualReader *reader = ARENA_NEW(arena, VirtualReader, err);
    if (reader == NULL)
        return NULL;
    reader->table = table;
    reader->column = &schema->columns[column.column];
    reader->field = table->definition->places[column.column];
    reader->virtual_kind = column.virtual_kind;
    reader->times = times;
    reader->out = arena_alloc(arena, BATCH_ROWS * type_width(scan_column_type(schema, column)), err);
    bool over = column.virtual_kind == VIRTUAL_COVERED && reader->column->over != NO_COLUMN;
    bool ok = reader->out != NULL && block_cache_init(&reader->values, reader->column->type, arena, err) &&
              (!over || block_cache_init(&reader->over, schema->columns[reader->column->over].type, arena, err));
    return ok ? reader : NULL;
}

static bool is_cumulative(const VirtualReader *reader) { return reader->column->counter == COUNTER_CUMULATIVE; }

static Previous sample_at(VirtualReader *reader, Piece piece, uint32_t row, bool is_last) {
    const Chunk *chunk = piece.chunk;
    const Block *block = chunk_field(chunk, reader->field);
    Previous previous = {.known = true, .value.i = block->last};
    if (is_cumulative(reader) && !(is_last && type_width(reader->column->type) == 8))
        previous.value = vector_value(cached_field(&reader->values, piece, reader->field), row).as;
    if (chunk->time == NULL)
        return previous;
    previous.time = row + 1 == chunk->rows ? chunk_times(chunk)->last : cached_times(reader->times, piece)[row];
    previous.known = previous.time >= reader->table->horizon;
    return previous;
}

/* For a CUMULATIVE column, the last sample before the slice that is not NULL; for DELTA, the last of any kind. */
static Previous find_previous(VirtualReader *reader, const Slice *slice) {
    Piece piece = slice->piece;
    piece.end = (uint16_t)slice->begin;
    for (uint32_t index = slice->index;; piece = page_piece(slice->page, slice->series % PAGE_SERIES, --index)) {
        const Block *block = chunk_field(piece.chunk, reader->field);
        for (uint32_t row = piece.end; row-- > piece.begin && (block->present > 0 || !is_cumulative(reader));)
            if (!is_cumulative(reader) || !block_is_null(block, row))
                return sample_at(reader, piece, row, index < slice->index);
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
    Vector values = *cached_field(&reader->values, slice->piece, reader->field);
    values.type = type; /* Of the same layout, and known to the compiler. */
    for (size_t row = slice->begin; row < slice->end; row++, at++) {
        Value value = vector_value(&values, row), result = {.null = value.null || !previous.known};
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
    const Block *block = chunk_field(slice->piece.chunk, reader->field);
    if (reader->virtual_kind != VIRTUAL_INCREMENT || type_layout(reader->column->type) > LAYOUT_UINT ||
        block->present < block->rows || minus(block->max, block->min) < 0)
        return false;
    const int64_t *values = cached_field(&reader->values, slice->piece, reader->field)->values;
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

/* Times that are integers count seconds. */
static int64_t time_unit(const Schema *schema) {
    Type type = schema->columns[schema->time].type;
    return type == TYPE_TIMESTAMP ? 1 : type == TYPE_DATE ? MICROS_PER_DAY : MICROS_PER_SECOND;
}

static bool fill_gaps(VirtualReader *reader, const Slice *slice, size_t at) {
    const Block *block = chunk_field(slice->piece.chunk, reader->field);
    Previous previous = find_previous(reader, slice);
    const int64_t *times = cached_times(reader->times, slice->piece);
    int64_t unit = time_unit(table_schema(reader->table));
    for (size_t row = slice->begin; row < slice->end; row++, at++) {
        bool is_null = block->present < block->rows && block_is_null(block, row);
        Value gap = {.null = is_null || !previous.known};
        if (!gap.null && (__builtin_sub_overflow(times[row], previous.time, &gap.as.i) ||
                          __builtin_mul_overflow(gap.as.i, unit, &gap.as.i)))
            return false;
        values_store(TYPE_BIGINT, reader->out, reader->nulls, at, gap);
        if (!is_null || !is_cumulative(reader))
            previous = (Previous){true, .time = times[row]};
    }
    return true;
}

/* A duration that is negative or absurd covers no known time. */
static void fill_durations(VirtualReader *reader, const Slice *slice, size_t at) {
    const Table *table = reader->table;
    const ColumnSchema *over = &table_schema(table)->columns[reader->column->over];
    const Block *block = chunk_field(slice->piece.chunk, reader->field);
    uint32_t place = table->definition->places[reader->column->over];
    const Vector *seconds = over->in_key ? NULL : cached_field(&reader->over, slice->piece, place);
    for (size_t row = slice->begin; row < slice->end; row++, at++) {
        Value value = seconds != NULL ? vector_value(seconds, row) : keys_value(table->keys, place, slice->series);
        double micros =
            MICROS_PER_SECOND *
            (type_layout(over->type) == LAYOUT_FLOAT ? value.as.f : (double)datum_to_integer(over->type, value.as));
        bool known = !value.null && micros >= 0 && micros < 0x1p62 &&
                     (block->present == block->rows || !block_is_null(block, row));
        values_store(TYPE_BIGINT, reader->out, reader->nulls, at,
                     (Value){{.i = known ? (int64_t)(micros + 0.5) : 0}, !known});
    }
}

static bool fill(VirtualReader *reader, const Slice *slice, size_t at) {
    const Chunk *chunk = slice->piece.chunk;
    bool covered = reader->virtual_kind == VIRTUAL_COVERED;
    /* Skipping what is all NULL also spares each such chunk a search back through the others. */
    if (chunk_field(chunk, reader->field)->present == 0 ||
        (covered ? reader->column->over == NO_COLUMN && chunk->time == NULL : !is_cumulative(reader))) {
        size_t width = reader->virtual_kind == VIRTUAL_INCREMENT ? type_width(reader->column->type) : 8;
        memset((char *)reader->out + at * width, 0, slice_rows(slice) * width);
        if (reader->virtual_kind != VIRTUAL_RESET)
            mask_set_range(reader->nulls, at, at + slice_rows(slice));
        return true;
    }
    if (!covered || reader->column->over == NO_COLUMN)
        return (covered ? fill_gaps : fill_changes)(reader, slice, at);
    fill_durations(reader, slice, at);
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
    int64_t rise = minus(source->last, source->first);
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
    const Chunk *chunk = slice->piece.chunk;
    const Block *block = chunk_field(chunk, reader->field);
    Layout layout = type_layout(reader->column->type);
    if (block->present < block->rows || reader->column->over != NO_COLUMN || layout == LAYOUT_WIDE)
        return false;
    Previous previous = find_previous(reader, slice);
    Value first = {.null = !previous.known};
    if (reader->virtual_kind == VIRTUAL_COVERED) {
        if (chunk->time == NULL || time_unit(table_schema(reader->table)) != 1)
            return false;
        first.as.i = previous.known ? minus(chunk_times(chunk)->first, previous.time) : 0;
        return defer_differences(reader, chunk_times(chunk), first, out);
    }
    Datum value = {.i = block->first};
    if (!is_cumulative(reader) || !block->ascending || (previous.known && went_down(layout, value, previous.value)))
        return false;
    if (layout == LAYOUT_FLOAT && reader->virtual_kind == VIRTUAL_INCREMENT)
        return false;
    if (previous.known && !increment(reader->column, layout, value, previous.value, &first.as))
        return false;
    if (reader->virtual_kind == VIRTUAL_RESET || (block->first == block->last && !first.null && first.as.i == 0)) {
        *out = vector_constant(out->type, &zero);
        return true;
    }
    reader->next = next != NULL ? chunk_field(next, reader->field) : NULL;
    return defer_differences(reader, block, first, out);
}

bool virtual_read(VirtualReader *reader, const Slice *slices, size_t count, const Chunk *next, Vector *out,
                  Error *err) {
    if (count == 1 && slice_is_chunk(slices) && read_simple_chunk(reader, slices, next, out))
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
