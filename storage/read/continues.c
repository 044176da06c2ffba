#include "storage/read/continues.h"
#include "storage/read/counter_kernels.h"

/* A duration and the times around it come from different clocks, or are rounded differently. */
#define LEAST_COVERAGE 0.95

/* One row of a series. */
typedef struct {
    Fragment fragment;
    uint32_t row;
} Place;

static bool has_over(const VirtualReader *reader) { return reader->column->over != NO_COLUMN; }

static Fragment fragment_at(const Slice *slice, uint32_t index) {
    return page_fragment(slice->page, slice->series % PAGE_SERIES, index);
}

static bool ends_series(const Slice *slice) {
    return slice->end == slice->fragment.end &&
           slice->index + 1 == page_fragment_count(slice->page, slice->series % PAGE_SERIES);
}

static Place last_of(const Slice *slice) { return (Place){slice->fragment, slice->end - 1}; }

static Place after_last_of(const Slice *slice) {
    if (slice->end < slice->fragment.end)
        return (Place){slice->fragment, slice->end};
    Fragment next = fragment_at(slice, slice->index + 1);
    return (Place){next, next.begin};
}

static Place before_last_of(const Slice *slice) {
    if (slice->end - 1 > slice->fragment.begin)
        return (Place){slice->fragment, slice->end - 2};
    Fragment previous = fragment_at(slice, slice->index - 1);
    return (Place){previous, previous.end - 1U};
}

/* The ends of a block are in its summary. Decoding a neighbour would also overwrite the batch's own times. */
static int64_t time_at(VirtualReader *reader, Place place) {
    const Block *block = chunk_times(place.fragment.chunk);
    return place.row == 0                 ? block_first(block)
           : place.row + 1 == block->rows ? block_last(block)
                                          : cached_times(reader->times, place.fragment)[place.row];
}

static const ColumnSchema *over_column(const VirtualReader *reader) {
    return &table_schema(reader->table)->columns[reader->column->over];
}

/* In microseconds; 0 for NULL. */
static double duration_at(VirtualReader *reader, uint32_t series, Place place) {
    const ColumnSchema *over = over_column(reader);
    uint32_t field = reader->table->definition->places[reader->column->over];
    if (over->in_key)
        return duration_micros(over->type, keys_value(reader->table->keys, field, series).as);
    const Block *block = chunk_field(place.fragment.chunk, field);
    if (type_width(over->type) == 8 && block->present == block->rows &&
        (place.row == 0 || place.row + 1 == block->rows))
        return duration_micros(over->type, (Datum){.i = place.row == 0 ? block_first(block) : block_last(block)});
    return duration_micros(over->type, vector_value(cached_field(&reader->over, place.fragment, field), place.row).as);
}

/* Whether the increment at `place` begins at the row before it, whose time is `before`. */
static bool adjoins(VirtualReader *reader, uint32_t series, int64_t before, Place place) {
    return !has_over(reader) || duration_at(reader, series, place) >=
                                    LEAST_COVERAGE * micros_between(before, time_at(reader, place), reader->unit);
}

/* For a slice that ends its series. */
static bool awaits_sample(VirtualReader *reader, const Slice *slice) {
    int64_t last = time_at(reader, last_of(slice)), now = reader->table->totals.max_time;
    if (last == now || page_series_rows(slice->page, slice->series % PAGE_SERIES) < (has_over(reader) ? 2 : 3))
        return false;
    int64_t before = time_at(reader, before_last_of(slice));
    return (uint64_t)now - (uint64_t)last < (uint64_t)last - (uint64_t)before &&
           adjoins(reader, slice->series, before, last_of(slice));
}

static bool continues_after(VirtualReader *reader, const Slice *slice) {
    if (ends_series(slice))
        return awaits_sample(reader, slice);
    return !has_over(reader) || adjoins(reader, slice->series, time_at(reader, last_of(slice)), after_last_of(slice));
}

/* Whether even the block's shortest duration covers the longest gap between the slice's rows, as is usual. */
static bool has_no_breaks(VirtualReader *reader, const Slice *slice, const int64_t *times) {
    const ColumnSchema *over = over_column(reader);
    if (over->in_key || type_width(over->type) != 8)
        return false;
    const Block *block = chunk_field(slice->fragment.chunk, reader->table->definition->places[reader->column->over]);
    int64_t longest = (int64_t)counter_kernels()->longest_gap(times + slice->begin, slice_rows(slice) - 1);
    return block->present == block->rows && duration_micros(over->type, (Datum){.i = block_min(block)}) >=
                                                LEAST_COVERAGE * micros_between(0, longest, reader->unit);
}

/* Marks the slice's rows after which its series stops, from bit `at` on. */
static void find_stops(VirtualReader *reader, const Slice *slice, uint64_t *stops, size_t at) {
    if (!continues_after(reader, slice))
        mask_set(stops, at + slice_rows(slice) - 1);
    if (!has_over(reader))
        return;
    const int64_t *times = cached_times(reader->times, slice->fragment);
    if (has_no_breaks(reader, slice, times))
        return;
    for (uint32_t row = slice->begin + 1; row < slice->end; row++, at++)
        if (!adjoins(reader, slice->series, times[row - 1], (Place){slice->fragment, row}))
            mask_set(stops, at);
}

static const int64_t YES = true;
static const Vector ALWAYS = {TYPE_BOOLEAN, SHAPE_CONSTANT, .size = 1, .values = &YES};

static void load_continues(Deferred *self, Vector *vector) {
    VirtualReader *reader = (VirtualReader *)self;
    uint64_t stops[MASK_WORDS] = {0};
    uint32_t rows = 0;
    for (const Slice *slice = reader->slicer->slices; rows < reader->slicer->rows; rows += slice_rows(slice++))
        find_stops(reader, slice, stops, rows);
    if (!mask_any(stops, rows)) {
        *vector = ALWAYS;
        return;
    }
    int64_t *values = reader->out;
    for (size_t row = 0; row < rows; row++)
        values[row] = true;
    FOR_MASK (row, stops, rows)
        values[row] = false;
    *vector = vector_flat(TYPE_BOOLEAN, values, NULL, rows);
}

void defer_continues(VirtualReader *reader, Vector *out) {
    bool last = reader->slicer->slice_count == 1 && continues_after(reader, reader->slicer->slices);
    reader->deferred.load = load_continues;
    reader->deferred.complete = true;
    reader->deferred.last.i = last;
    if (last && !has_over(reader))
        *out = ALWAYS;
    else
        *out = (Vector){TYPE_BOOLEAN, .deferred = &reader->deferred};
}
