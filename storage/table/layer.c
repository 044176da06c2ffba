/* Any thread may pack a page, and so drop its layers. The lock of the store's shared blocks guards that moment. */
#include "storage/table/layer.h"

const Layer *page_top_layer(const TablePage *page, SharedBlocks *shared) {
    if (page_is_packed(page))
        return NULL;
    pthread_mutex_lock(&shared->lock);
    const Layer *top = page->layers;
    if (top != NULL)
        references_add(&top->references);
    pthread_mutex_unlock(&shared->lock);
    return top;
}

void layer_release(const Layer *layer) {
    while (layer != NULL && references_drop(&layer->references)) {
        const Layer *under = layer->under;
        if (under == NULL)
            page_release(layer->base);
        memory_free(layer);
        layer = under;
    }
}

void page_adopt_packs(const TablePage *page, const TablePage *equal, SharedBlocks *shared) {
    ASSERT(memcmp(page->head_rows, equal->head_rows, sizeof page->head_rows) == 0 &&
           page->totals.min_time == equal->totals.min_time && page->totals.max_time == equal->totals.max_time);
    TablePage *changed = (TablePage *)page;
    pthread_mutex_lock(&shared->lock);
    const Layer *top = page->layers;
    for (size_t pack = 0; top != NULL && pack < MAX_PACKS; pack++)
        changed->packs[pack] = chunk_retain(equal->packs[pack]);
    atomic_store_explicit(&changed->layers, NULL, memory_order_release);
    pthread_mutex_unlock(&shared->lock);
    layer_release(top);
}
