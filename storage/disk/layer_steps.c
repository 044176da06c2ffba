/* The row before a layer's mostly lies in the layer under it, so nothing is decoded. */
#include "storage/disk/layer_steps.h"

/* Finds the last values of `slots` in a layer and those under it. Returns the slots that have no rows there. */
static uint64_t find_in_layers(const Layer *layer, size_t field, uint64_t slots, int64_t *last) {
    static const int64_t zero = 0;
    for (; layer != NULL && slots != 0; slots &= ~layer->slots, layer = layer->under) {
        LayerColumn column = layer->columns[field + 1];
        const int64_t *values = column.kind == LAYER_NULL ? &zero : layer_values(layer, field + 1);
        size_t stride = column.kind >= LAYER_NUMBERS, rows = (layer->slots & slots) != 0 ? layer->rows : 0;
        const uint8_t *row_slots = layer_slots(layer);
        for (size_t row = 0; row < rows; row++)
            if (slots >> row_slots[row] & 1)
                last[row_slots[row]] = values[row * stride];
    }
    return slots;
}

static bool find_in_page(const TablePage *page, size_t field, uint64_t slots, FragmentCache *cache, int64_t *last,
                         Error *err) {
    const Chunk *decoded = NULL;
    const BufferedColumn *column = NULL;
    FOR_MASK (slot, &slots, PAGE_SERIES) {
        uint32_t count = page_fragment_count(page, slot);
        Fragment fragment = count > 0 ? page_fragment(page, slot, count - 1) : (Fragment){0};
        if (!fragment.is_head) {
            last[slot] = count > 0 ? block_last_number(chunk_field(fragment.chunk, field)) : 0;
            continue;
        }
        if (fragment.chunk != decoded &&
            (column = fragment_cache_load_column(cache, decoded = fragment.chunk, field + 1, err)) == NULL)
            return false;
        last[slot] = ((const int64_t *)column->values)[fragment.end - 1];
    }
    return true;
}

/* Whether the layer under it has the previous number of each row in the same place, as after a whole scrape. */
static bool lines_up(const Layer *layer, size_t field) {
    const Layer *under = layer->under;
    return under != NULL && under->slots == layer->slots && under->rows == layer->rows &&
           layer->rows == __builtin_popcountll(layer->slots) && under->columns[field + 1].kind >= LAYER_NUMBERS;
}

static bool subtract_previous(const Layer *layer, size_t field, int64_t *values, FragmentCache *cache, Error *err) {
    size_t count = layer->rows;
    if (lines_up(layer, field)) {
        const int64_t *previous = layer_values(layer->under, field + 1);
        for (size_t row = 0; row < count; row++)
            values[row] = minus(values[row], previous[row]);
        return true;
    }
    const uint8_t *slots = layer_slots(layer);
    int64_t last[PAGE_SERIES];
    if (!find_in_page(layer->base, field, find_in_layers(layer->under, field, layer->slots, last), cache, last, err))
        return false;
    for (size_t row = 0; row < count; row++) {
        int64_t value = values[row];
        values[row] = minus(value, last[slots[row]]);
        last[slots[row]] = value;
    }
    return true;
}

bool layer_take_steps(const Layer *layer, ColumnBuffer *rows, FragmentCache *cache, Error *err) {
    size_t first = rows->rows - layer->rows;
    for (size_t field = 0; field < rows->definition->field_count; field++) {
        const BufferedColumn *column = &rows->columns[field + 1];
        if (layer->columns[field + 1].kind < LAYER_NUMBER)
            continue;
        int64_t *values = (int64_t *)column->values + first;
        if (!subtract_previous(layer, field, values, cache, err))
            return false;
        for (size_t row = 0; layer->columns[field + 1].kind == LAYER_NUMBERS_AND_NULLS && row < layer->rows; row++)
            values[row] = column->nulls[first + row] ? 0 : values[row];
    }
    return true;
}
