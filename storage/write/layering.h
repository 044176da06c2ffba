/* The fast path `head_layers`, for small writes to a table of many series. Encoding a pack again costs far more than
 * the row that each of its series gains. So the rows are left on the page as a layer, and the packs are encoded only by
 * about every 16th write, or by whoever first needs them. The log reads a layer as it is. */
#pragma once
#include "storage/table/layer.h"
#include "storage/write/merge.h"

/* As `append_to_heads`, but `old` may have layers. It also leaves `*page` NULL if the rows do not suit one. */
MUST_USE bool append_layer(Merger *merger, const TablePage *old, const uint32_t *starts, const TablePage **page,
                           Error *err);

/* Appends the layer's rows to `buffer`. Text is borrowed. */
MUST_USE bool layer_read(const Layer *layer, ColumnBuffer *buffer, Error *err);
/* Fills `merger->incoming` with the rows of a layer and of those under it, as `staged_runs_gather` does. */
MUST_USE bool layers_gather(Merger *merger, const Layer *top, uint32_t starts[PAGE_SERIES + 1], Error *err);

/* These three must come before a look at the packs of a page. They change no row, so any thread may call them on any
 * version of a table. The first uses the merger's buffers. */
MUST_USE bool merger_pack_page(Merger *merger, const TablePage *page, Error *err);
MUST_USE bool table_pack_page(const Table *table, size_t index, Error *err);
MUST_USE bool table_pack_series(const Table *table, const uint32_t *series, size_t count, Error *err);
