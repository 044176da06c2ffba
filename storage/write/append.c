#include "storage/write/append.h"

typedef struct {
    Merger *merger;
    const TablePage *old;
    const uint32_t *starts;
} Append;

static uint32_t new_rows(const Append *job, size_t slot) { return job->starts[slot + 1] - job->starts[slot]; }

bool rows_fit_heads(Merger *merger, const TablePage *old, const uint32_t *starts) {
    const int64_t *order = column_buffer_order(&merger->incoming);
    uint32_t longest = 0, most_added = 0;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++) {
        longest = MAX(longest, old->head_rows[slot] + starts[slot + 1] - starts[slot]);
        most_added = MAX(most_added, starts[slot + 1] - starts[slot]);
    }
    bool fit = longest <= HEAD_ROWS, has_order = most_added > 1 && definition_has_time(merger->table->definition);
    for (size_t slot = 0; fit && has_order && slot < PAGE_SERIES; slot++)
        for (size_t row = starts[slot] + 1; row < starts[slot + 1]; row++)
            fit &= order[row - 1] < order[row];
    return fit;
}

/* Mostly they come after all of the page's. */
bool rows_follow_page(Merger *merger, const TablePage *old, const uint32_t *starts, uint64_t slots, bool *follow,
                      Error *err) {
    const int64_t *order = column_buffer_order(&merger->incoming);
    const BufferedColumn *times = NULL;
    const Chunk *decoded = NULL;
    *follow = true;
    for (size_t slot = 0; slot < PAGE_SERIES && *follow; slot++) {
        if ((slots >> slot & 1) == 0 || starts[slot] == starts[slot + 1] ||
            order[starts[slot]] > old->totals.max_time || page_fragment_count(old, slot) == 0)
            continue;
        Fragment last = page_fragment(old, slot, page_fragment_count(old, slot) - 1);
        if (last.is_head && last.chunk != decoded &&
            (times = fragment_cache_load_column(&merger->old_fragments, decoded = last.chunk, 0, err)) == NULL)
            return false;
        *follow = order[starts[slot]] >
                  (last.is_head ? ((const int64_t *)times->values)[last.end - 1] : chunk_last_time(last.chunk));
    }
    return true;
}

/* Heads are short, so whole lines are copied, past their end: that beats a call which must get the size right. */
static ALWAYS_INLINE char *copy_lines(char *to, const char *from, size_t size) {
    for (size_t done = 0; done < size; done += CACHE_LINE)
        memcpy(to + done, from + done, CACHE_LINE);
    return to + size;
}

/* Each slot's old head and then its new rows. */
static ALWAYS_INLINE void interleave(const Append *job, Span slots, char *to, const char *heads, const char *incoming,
                                     size_t width) {
    for (size_t slot = slots.begin; slot < slots.end; slot++) {
        to = copy_lines(to, heads + job->old->head_starts[slot] * width, job->old->head_rows[slot] * width);
        to = copy_lines(to, incoming + job->starts[slot] * width, new_rows(job, slot) * width);
    }
}

/* Packs only narrow as heads grow, so the slots of a new pack all lie in one old pack. It is NULL if they are empty. */
static const Chunk *old_pack(const Append *job, Span slots) {
    return job->old->packs[slots.begin >> job->old->pack_shift];
}

static const BufferedColumn *fill_column(const Append *job, Span slots, size_t index, Error *err) {
    static const char no_nulls[PAGE_SERIES * HEAD_ROWS + OVERRUN_ROWS];
    const Chunk *old = old_pack(job, slots);
    const BufferedColumn *added = &job->merger->incoming.columns[index];
    const BufferedColumn *head =
        old != NULL ? fragment_cache_load_column(&job->merger->old_fragments, old, index, err) : added;
    BufferedColumn *to = &job->merger->merged.columns[index];
    if (head == NULL)
        return NULL;
    if (to->width == 8)
        interleave(job, slots, to->values, head->values, added->values, 8);
    else
        interleave(job, slots, to->values, head->values, added->values, 16);
    if ((to->has_nulls = head->has_nulls || added->has_nulls))
        interleave(job, slots, (char *)to->nulls, head->has_nulls ? (const char *)head->nulls : no_nulls,
                   added->has_nulls ? (const char *)added->nulls : no_nulls, 1);
    return to;
}

/* A field that stays uniform, or goes on repeating the one before it, is not decoded. */
static bool extend_field(const Append *job, Span slots, size_t field, const Chunk *earlier, ChunkMaker *maker,
                         Error *err) {
    const ColumnBuffer *incoming = &job->merger->incoming;
    const Chunk *old = old_pack(job, slots);
    Type type = definition_field_type(incoming->definition, field);
    Span added = {job->starts[slots.begin], job->starts[slots.end]};
    Value value;
    if (old != NULL && block_is_uniform(chunk_field(old, field), &value) &&
        column_is_uniform(&incoming->columns[field + 1], added, value))
        return chunk_add_uniform(maker, type, value, err);
    if ((old == NULL || chunk_repeats_field(old, incoming->definition, field)) &&
        column_buffer_repeats_field(incoming, field, added))
        return chunk_add_repeat(maker, err);
    const BufferedColumn *column = fill_column(job, slots, field + 1, err);
    return column != NULL && chunk_add_column(maker, type, column, 0, earlier, err);
}

static const Chunk *build_pack(const Append *job, const TablePage *page, size_t index, Error *err) {
    const TablePage *old = job->old;
    const Definition *definition = job->merger->table->definition;
    Span slots = {index << page->pack_shift, (index + 1) << page->pack_shift};
    const Chunk *earlier = page->pack_shift == old->pack_shift ? old->packs[index] : NULL;
    if (earlier != NULL && job->starts[slots.begin] == job->starts[slots.end])
        return chunk_retain(earlier);
    ColumnBuffer *pack = &job->merger->merged;
    ChunkMaker *maker = merger_maker(job->merger, job->merger->worker, err);
    uint32_t rows = page_pack_rows(page, index);
    bool has_time = definition_has_time(definition);
    pack->rows = 0;
    bool ok = maker != NULL && column_buffer_reserve(pack, rows + OVERRUN_ROWS, err) &&
              (!has_time || fill_column(job, slots, 0, err) != NULL) &&
              chunk_begin(maker, has_time ? column_buffer_order(pack) : NULL, rows, err);
    for (size_t field = 0; ok && field < definition->field_count; field++)
        ok = extend_field(job, slots, field, earlier, maker, err);
    return ok ? chunk_finish(maker, err) : NULL;
}

bool append_to_heads(Merger *merger, const TablePage *old, const uint32_t *starts, const TablePage **out, Error *err) {
    Append job = {merger, old, starts};
    bool follow = true;
    if (!rows_fit_heads(merger, old, starts))
        return true;
    if (!column_buffer_reserve(&merger->incoming, OVERRUN_ROWS, err) ||
        (definition_has_time(merger->table->definition) &&
         !rows_follow_page(merger, old, starts, UINT64_MAX, &follow, err)))
        return false;
    TablePage *page = follow ? page_extend(old, starts, merger->table->budget, err) : NULL;
    if (page == NULL)
        return !follow;
    for (size_t index = 0; index < MAX_PACKS; index++) {
        if (page_pack_rows(page, index) > 0 && (page->packs[index] = build_pack(&job, page, index, err)) == NULL) {
            page_release(page);
            return false;
        }
    }
    page_add_heads(page, starts[PAGE_SERIES]);
    *out = page;
    return true;
}
