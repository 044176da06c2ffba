/* The rows that one write added to the heads of a page, not yet encoded. A page with layers counts those rows in its
 * heads, but has no packs until someone needs them: see write/layering.h. A layer never changes. */
#pragma once
#include "storage/table/page.h"

typedef struct {
    enum __attribute__((packed)) {
        LAYER_NULL,
        LAYER_TEXT,   /* One string for all rows. */
        LAYER_NUMBER, /* One value of 8 bytes. */
        LAYER_NUMBERS,
        LAYER_NUMBERS_AND_NULLS /* A byte for each row follows the values, of which the NULLs are 0. */
    } kind;
    uint16_t offset, size; /* Of its bytes, in the layer. A field that repeats the one before it has the same. */
} LayerColumn;

struct Layer {
    References references;
    uint16_t rows, slots_offset;
    uint32_t pile_rows, pile_bytes; /* With those under it. */
    uint64_t slots;                 /* A bit for each that has rows here. */
    int64_t max_time;
    const Layer *under;
    const TablePage *base; /* As it was before the lowest layer, which retains it. It has no layers. */
    LayerColumn columns[]; /* The time, then the fields. */
};

/* Each row's slot. Rows are in the order of slot and time. */
static inline const uint8_t *layer_slots(const Layer *layer) { return (const uint8_t *)layer + layer->slots_offset; }
static inline const void *layer_values(const Layer *layer, size_t column) {
    return (const char *)layer + layer->columns[column].offset;
}

/* It does not look into the layer, which may be NULL or gone. */
static ALWAYS_INLINE void layer_prefetch(const Layer *layer) {
    enum { USUAL_LAYER_BYTES = 768 };
    for (size_t offset = 0; layer != NULL && offset < USUAL_LAYER_BYTES; offset += CACHE_LINE)
        __builtin_prefetch((const char *)layer + offset);
}

/* The page's top layer, which the caller releases; or NULL if it is packed. `shared` is its table's. */
const Layer *page_top_layer(const TablePage *page, SharedBlocks *shared);
/* Accepts NULL. */
void layer_release(const Layer *layer);
/* Gives the page the packs of an equal one in place of its layers, unless another thread was first. */
void page_adopt_packs(const TablePage *page, const TablePage *equal, SharedBlocks *shared);
