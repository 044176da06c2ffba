#include "storage/write/layering.h"
#include "storage/write/append.h"

/* Rows that would fill much of a pile are better encoded at once. */
enum { MOST_PILE_BYTES = 12 << 10, MOST_LAYER_BYTES = MOST_PILE_BYTES / 3 };

/* Making a layer */

/* False for values of 16 bytes that differ. */
static bool describe_column(const BufferedColumn *column, bool is_text, size_t rows, LayerColumn *out) {
    Span all = {0, rows};
    bool has_nulls = column->has_nulls && memchr(column->nulls, true, rows) != NULL;
    if (has_nulls && column_is_uniform(column, all, (Value){.null = true})) {
        *out = (LayerColumn){LAYER_NULL};
    } else if (column->width != 8) {
        Text text = *(const Text *)column->values;
        *out = (LayerColumn){LAYER_TEXT, .size = (uint16_t)MIN(text.size, MOST_LAYER_BYTES)};
        return is_text && column_is_uniform(column, all, (Value){.as.text = text});
    } else if (has_nulls) {
        *out = (LayerColumn){LAYER_NUMBERS_AND_NULLS, .size = (uint16_t)(rows * 9)};
    } else if (memcmp(column->values, column->values + 8, (rows - 1) * 8) == 0) {
        *out = (LayerColumn){LAYER_NUMBER, .size = 8};
    } else {
        *out = (LayerColumn){LAYER_NUMBERS, .size = (uint16_t)(rows * 8)};
    }
    return true;
}

/* Returns the size of the layer, in which the slots come last; or SIZE_MAX if the rows do not suit one. */
static size_t lay_out_columns(const ColumnBuffer *rows, LayerColumn *columns) {
    size_t count = column_buffer_column_count(rows), size = sizeof(Layer) + count * sizeof *columns;
    for (size_t i = 0; i < count; i++) {
        bool is_text = i > 0 && type_is_varlen(definition_field_type(rows->definition, i - 1));
        if (i > 0 && column_buffer_repeats_field(rows, i - 1, (Span){0, rows->rows})) {
            columns[i] = columns[i - 1];
        } else if (size < MOST_LAYER_BYTES && describe_column(&rows->columns[i], is_text, rows->rows, &columns[i])) {
            columns[i].offset = (uint16_t)round_up(size, 8);
            size = columns[i].offset + columns[i].size;
        } else {
            return SIZE_MAX;
        }
    }
    return size + rows->rows;
}

static void fill_column(Layer *layer, size_t index, const BufferedColumn *from) {
    LayerColumn column = layer->columns[index];
    char *to = (char *)layer + column.offset;
    if (column.kind == LAYER_NUMBERS_AND_NULLS) {
        for (size_t row = 0; row < layer->rows; row++)
            ((int64_t *)to)[row] = from->nulls[row] ? 0 : ((const int64_t *)from->values)[row];
        memcpy(to + layer->rows * sizeof(int64_t), from->nulls, layer->rows);
    } else if (column.size > 0) {
        memcpy(to, column.kind == LAYER_TEXT ? ((const Text *)from->values)->data : from->values, column.size);
    }
}

/* A layer that lies on nothing yet. */
static Layer *layer_create(const ColumnBuffer *rows, const uint32_t *starts, const LayerColumn *columns, size_t size,
                           Error *err) {
    Layer *layer = memory_alloc(rows->budget, size, err);
    if (layer == NULL)
        return NULL;
    *layer = (Layer){{1}, (uint16_t)rows->rows, (uint16_t)(size - rows->rows), (uint32_t)rows->rows, (uint32_t)size};
    for (size_t i = 0; i < column_buffer_column_count(rows); i++) {
        layer->columns[i] = columns[i];
        if (i == 0 || columns[i].offset != columns[i - 1].offset || columns[i - 1].size == 0)
            fill_column(layer, i, &rows->columns[i]);
    }
    uint8_t *slots = (uint8_t *)layer + layer->slots_offset;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        for (size_t row = starts[slot]; row < starts[slot + 1]; row++)
            slots[row] = (uint8_t)slot;
    return layer;
}

static Totals time_bounds(const ColumnBuffer *rows) {
    const int64_t *times = column_buffer_order(rows);
    Totals bounds = NO_TOTALS;
    for (size_t row = 0; row < rows->rows; row++) {
        bounds.min_time = MIN(bounds.min_time, times[row]);
        bounds.max_time = MAX(bounds.max_time, times[row]);
    }
    return bounds;
}

static uint64_t slots_with_rows(const uint32_t *starts) {
    uint64_t slots = 0;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        slots |= (uint64_t)(starts[slot + 1] > starts[slot]) << slot;
    return slots;
}

/* Whether the layers that have rows of `*slots` all end before `time`. It takes those slots out. */
static bool layers_end_before(const Layer *layer, int64_t time, uint64_t *slots) {
    for (; layer != NULL && *slots != 0; layer = layer->under) {
        if ((layer->slots & *slots) != 0 && layer->max_time >= time)
            return false;
        *slots &= ~layer->slots;
    }
    return true;
}

/* Takes over the reference to `*top`, and leaves NULL there, if it makes a page. */
static bool add_layer(Merger *merger, const TablePage *old, const Layer **top, const uint32_t *starts,
                      const TablePage **out, Error *err) {
    const ColumnBuffer *rows = &merger->incoming;
    const Layer *under = *top;
    const TablePage *base = under != NULL ? under->base : old;
    LayerColumn columns[MAX_COLUMNS + 1];
    size_t size = lay_out_columns(rows, columns);
    if (size > MOST_LAYER_BYTES || (under != NULL && under->pile_bytes + size > MOST_PILE_BYTES))
        return true;
    Totals bounds = time_bounds(rows);
    uint64_t slots = slots_with_rows(starts), unsure = bounds.min_time <= old->totals.max_time ? slots : 0;
    bool follow = layers_end_before(under, bounds.min_time, &unsure);
    if (follow && unsure != 0 && !rows_follow_page(merger, base, starts, unsure, &follow, err))
        return false;
    Layer *layer = follow ? layer_create(rows, starts, columns, size, err) : NULL;
    TablePage *page = layer != NULL ? page_extend(old, starts, rows->budget, err) : NULL;
    if (page == NULL) {
        memory_free(layer);
        return !follow;
    }
    layer->slots = slots;
    layer->max_time = bounds.max_time;
    layer->under = under;
    layer->base = under != NULL ? base : page_retain(base);
    layer->pile_rows += under != NULL ? under->pile_rows : 0;
    layer->pile_bytes += under != NULL ? under->pile_bytes : 0;
    page->layers = layer;
    page->totals.layered = 1;
    totals_add(&page->totals, bounds);
    page_add_heads(page, layer->rows);
    *top = NULL;
    *out = page;
    return true;
}

bool append_layer(Merger *merger, const TablePage *old, const uint32_t *starts, const TablePage **page, Error *err) {
    if (merger->incoming.rows > MOST_LAYER_BYTES / sizeof(int64_t) || !rows_fit_heads(merger, old, starts))
        return true;
    const Layer *top = page_top_layer(old, merger->table->shared);
    bool ok = add_layer(merger, old, &top, starts, page, err);
    layer_release(top);
    return ok;
}

/* Reading layers */

static void read_column(const Layer *layer, size_t index, BufferedColumn *to, size_t at) {
    LayerColumn column = layer->columns[index];
    char *values = (char *)layer_values(layer, index);
    if (column.kind == LAYER_NULL || column.kind == LAYER_TEXT) {
        column_fill(to, (Span){at, at + layer->rows},
                    (Value){.as.text = {values, column.size}, .null = column.kind == LAYER_NULL});
    } else if (column.kind == LAYER_NUMBER) {
        codec_kernels()->stride((int64_t *)to->values + at, layer->rows, 0, (int64_t)load_word(values));
        if (to->has_nulls)
            memset(to->nulls + at, 0, layer->rows);
    } else {
        BufferedColumn from = {values, (uint8_t *)values + layer->rows * sizeof(int64_t),
                               column.kind == LAYER_NUMBERS_AND_NULLS};
        column_copy(to, at, &from, (Span){0, layer->rows});
    }
}

bool layer_read(const Layer *layer, ColumnBuffer *buffer, Error *err) {
    if (!column_buffer_reserve(buffer, layer->rows, err))
        return false;
    for (size_t i = 0; i < column_buffer_column_count(buffer); i++)
        read_column(layer, i, &buffer->columns[i], buffer->rows);
    buffer->rows += layer->rows;
    return true;
}

static void empty_buffer(ColumnBuffer *buffer) {
    buffer->rows = 0;
    for (size_t i = 0; buffer->columns != NULL && i < column_buffer_column_count(buffer); i++)
        buffer->columns[i].has_nulls = false;
}

/* A counting sort, from the last row back. */
bool layers_gather(Merger *merger, const Layer *top, uint32_t starts[PAGE_SERIES + 1], Error *err) {
    ColumnBuffer *unsorted = &merger->merged;
    uint32_t picks[PAGE_SERIES * HEAD_ROWS];
    memset(starts, 0, (PAGE_SERIES + 1) * sizeof *starts);
    for (const Layer *layer = top; layer != NULL; layer = layer->under) {
        layer_prefetch(layer->under);
        const uint8_t *slots = layer_slots(layer);
        for (size_t row = 0, rows = layer->rows; row < rows; row++)
            starts[slots[row]]++;
    }
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        starts[slot + 1] += starts[slot];
    empty_buffer(unsorted);
    empty_buffer(&merger->incoming);
    if (!column_buffer_reserve(unsorted, top->pile_rows, err))
        return false;
    for (const Layer *layer = top; layer != NULL; layer = layer->under) {
        for (size_t row = layer->rows; row-- > 0;)
            picks[--starts[layer_slots(layer)[row]]] = (uint32_t)(unsorted->rows + row);
        if (!layer_read(layer, unsorted, err))
            return false;
    }
    return column_buffer_gather(&merger->incoming, unsorted, picks, top->pile_rows, err);
}

/* Packing */

bool merger_pack_page(Merger *merger, const TablePage *page, Error *err) {
    const Layer *top = page_top_layer(page, merger->table->shared);
    const TablePage *packed = NULL;
    uint32_t starts[PAGE_SERIES + 1];
    bool ok = top == NULL ||
              (layers_gather(merger, top, starts, err) && append_to_heads(merger, top->base, starts, &packed, err));
    ASSERT(!ok || top == NULL || packed != NULL);
    if (packed != NULL)
        page_adopt_packs(page, packed, merger->table->shared);
    page_release(packed);
    layer_release(top);
    return ok;
}

/* A table at the memory limit must stay readable, so this borrows. Packs are mostly smaller than their layers. */
static bool pack_from(const Table *table, const uint32_t *series, const uint32_t *end, Error *err) {
    ChunkMaker *maker = NULL;
    Merger merger = merger_make(table, &maker, 0, NULL);
    bool ok = true;
    memory_set_borrowing(true);
    for (; ok && series < end; series++)
        if (!page_is_packed(table_page(table, *series / PAGE_SERIES)))
            ok = merger_pack_page(&merger, table_page(table, *series / PAGE_SERIES), err);
    merger_free(&merger);
    chunk_maker_destroy(maker);
    memory_set_borrowing(false);
    return ok;
}

bool table_pack_series(const Table *table, const uint32_t *series, size_t count, Error *err) {
    for (size_t i = 0; table->totals.layered > 0 && i < count; i++)
        if ((i == 0 || series[i] / PAGE_SERIES != series[i - 1] / PAGE_SERIES) &&
            !page_is_packed(table_page(table, series[i] / PAGE_SERIES)))
            return pack_from(table, series + i, series + count, err);
    return true;
}

bool table_pack_page(const Table *table, size_t index, Error *err) {
    uint32_t series = (uint32_t)index * PAGE_SERIES;
    return page_is_packed(table_page(table, index)) || pack_from(table, &series, &series + 1, err);
}
