#include "storage/write/page_builder.h"

_Static_assert(PAGE_SERIES == 64, "a word has a bit for each slot");

PageBuilder page_builder(const Definition *definition, Budget *budget) {
    return (PageBuilder){.rows = {definition, budget}, .pack = {definition, budget}, .text = {budget}};
}

void page_builder_free(PageBuilder *builder) {
    for (size_t i = 0; i < builder->chunk_count; i++)
        chunk_release(builder->chunks[i]);
    memory_free(builder->chunks);
    page_release(builder->page);
    column_buffer_free(&builder->rows);
    column_buffer_free(&builder->pack);
    arena_reset(&builder->text);
}

bool page_builder_begin(PageBuilder *builder, const TablePage *old, Error *err) {
    page_release(builder->page);
    builder->page = page_create(builder->rows.budget, err);
    builder->old = old;
    builder->changed = 0;
    builder->rows.rows = 0;
    memset(builder->packs, 0, sizeof builder->packs);
    arena_rewind(&builder->text, (ArenaMark){0});
    return builder->page != NULL;
}

static bool is_changed(const PageBuilder *builder, size_t slot) { return builder->changed >> slot & 1; }

static bool find_old_head(PageBuilder *builder, size_t slot, Span *head, Error *err) {
    const TablePage *old = builder->old;
    size_t index = slot >> old->pack_shift;
    Span *pack = &builder->packs[index];
    if (old->head_rows[slot] > 0 && span_rows(*pack) == 0) {
        pack->begin = builder->rows.rows;
        if (!column_buffer_decode(&builder->rows, old->packs[index], 0, &builder->text, err))
            return false;
        pack->end = builder->rows.rows;
    }
    head->begin = pack->begin + old->head_starts[slot];
    head->end = head->begin + old->head_rows[slot];
    return true;
}

bool page_builder_read_head(PageBuilder *builder, size_t slot, int64_t first_id, ColumnBuffer *buffer, Error *err) {
    Span head;
    if (!find_old_head(builder, slot, &head, err) || !column_buffer_copy(buffer, &builder->rows, head, err))
        return false;
    if (!definition_has_time(buffer->definition) && span_rows(head) > 0)
        codec_kernels()->stride(column_buffer_order(buffer) + buffer->rows - span_rows(head), span_rows(head), 1,
                                first_id);
    return true;
}

const Chunk **page_builder_add_chunks(PageBuilder *builder, size_t count, Error *err) {
    if (!ARRAY_RESERVE(builder->rows.budget, builder->chunks, builder->chunk_capacity, builder->chunk_count + count,
                       err))
        return NULL;
    builder->chunk_count += count;
    return memset(builder->chunks + builder->chunk_count - count, 0, count * sizeof(Chunk *));
}

bool page_builder_set(PageBuilder *builder, size_t slot, const ColumnBuffer *tail, bool as_head, Error *err) {
    ASSERT(tail->rows <= (as_head ? HEAD_ROWS : BATCH_ROWS) && !is_changed(builder, slot));
    if (!as_head && tail->rows > 0 && page_builder_add_chunks(builder, 1, err) == NULL)
        return false;
    builder->changed |= UINT64_C(1) << slot;
    builder->page->head_rows[slot] = as_head ? (uint8_t)tail->rows : 0;
    builder->new_lists[slot] = (Span){builder->listed_count, builder->chunk_count};
    builder->listed_count = builder->chunk_count;
    builder->tails[slot] = (Span){builder->rows.rows, builder->rows.rows + tail->rows};
    return column_buffer_copy(&builder->rows, tail, (Span){0, tail->rows}, err);
}

/* Lists and last chunks are what the next write replaces. Made together, after all the full chunks, they leave one
 * large hole in the heap when they go, and not a small one for each series. */
static bool build_list(PageBuilder *builder, size_t slot, ChunkMaker *maker, Error *err) {
    Span list = builder->new_lists[slot], *tail = &builder->tails[slot];
    if (span_rows(list) == 0)
        return true;
    const Chunk **last = &builder->chunks[list.end - 1];
    if (*last == NULL) {
        bool extends =
            page_chunk_count(builder->old, slot) == span_rows(list) && builder->page->lineage == builder->old->lineage;
        const Chunk *earlier = extends ? page_chunks(builder->old, slot).items[span_rows(list) - 1] : NULL;
        if ((*last = chunk_make(maker, &builder->rows, *tail, earlier, err)) == NULL)
            return false;
        tail->end = tail->begin;
    }
    if (!page_set_chunks(builder->page, slot, builder->chunks + list.begin, span_rows(list), builder->rows.budget, err))
        return false;
    memset(builder->chunks + list.begin, 0, span_rows(list) * sizeof(Chunk *));
    return true;
}

static const Chunk *build_pack(PageBuilder *builder, size_t index, ChunkMaker *maker, Error *err) {
    unsigned shift = builder->page->pack_shift;
    size_t first = index << shift, slots = (size_t)1 << shift;
    if (shift == builder->old->pack_shift && (builder->changed >> first & low_bits((unsigned)slots)) == 0)
        return chunk_retain(builder->old->packs[index]);
    builder->pack.rows = 0;
    Span run = {0}; /* Heads that already lie end to end are copied together. */
    for (size_t slot = first; slot < first + slots; slot++) {
        Span head = builder->tails[slot];
        if (!is_changed(builder, slot) && !find_old_head(builder, slot, &head, err))
            return NULL;
        if (head.begin != run.end && !column_buffer_copy(&builder->pack, &builder->rows, run, err))
            return NULL;
        run = (Span){head.begin == run.end ? run.begin : head.begin, head.end};
    }
    if (!column_buffer_copy(&builder->pack, &builder->rows, run, err))
        return NULL;
    return chunk_make(maker, &builder->pack, (Span){0, builder->pack.rows}, NULL, err);
}

bool page_builder_finish(PageBuilder *builder, ChunkMaker *maker, const TablePage **out, Error *err) {
    TablePage *page = builder->page;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++) {
        if (!is_changed(builder, slot)) {
            page_share_chunks(page, slot, builder->old, slot);
            page->head_rows[slot] = builder->old->head_rows[slot];
        } else if (!build_list(builder, slot, maker, err)) {
            return false;
        }
    }
    builder->chunk_count = builder->listed_count = 0;
    page_lay_out(page);
    for (size_t index = 0; index < MAX_PACKS; index++)
        if (page_pack_rows(page, index) > 0 && (page->packs[index] = build_pack(builder, index, maker, err)) == NULL)
            return false;
    if (!page_gather_chunks(page, builder->rows.budget, err))
        return false;
    page_add_up(page);
    *out = page->totals.rows > 0 ? page : NULL;
    builder->page = page->totals.rows > 0 ? NULL : page;
    return true;
}
