#include "storage/write/append.h"

typedef struct {
    Merger *merger;
    const TablePage *old;
    const uint32_t *starts;
} Append;

static uint32_t new_rows(const Append *job, size_t slot) { return job->starts[slot + 1] - job->starts[slot]; }

static bool rows_fit(const Append *job) {
    const int64_t *order = column_buffer_order(&job->merger->incoming);
    bool has_time = definition_has_time(job->merger->table->definition), fit = true;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        fit &= job->old->head_rows[slot] + new_rows(job, slot) <= HEAD_ROWS;
    for (size_t slot = 0; fit && has_time && slot < PAGE_SERIES; slot++)
        for (size_t row = job->starts[slot] + 1; row < job->starts[slot + 1]; row++)
            fit &= order[row - 1] < order[row];
    return fit;
}

/* `*follow` says whether each series' new rows come after its old ones. Mostly they come after all of the page's. */
static bool rows_follow(const Append *job, bool *follow, Error *err) {
    const TablePage *old = job->old;
    const int64_t *order = column_buffer_order(&job->merger->incoming);
    *follow = true;
    for (size_t slot = 0; slot < PAGE_SERIES && *follow; slot++) {
        if (new_rows(job, slot) == 0 || order[job->starts[slot]] > old->totals.max_time ||
            page_fragment_count(old, slot) == 0)
            continue;
        Fragment last = page_fragment(old, slot, page_fragment_count(old, slot) - 1);
        const ColumnBuffer *heads = last.is_head ? fragment_cache_load(&job->merger->old_fragments, last, err) : NULL;
        if (last.is_head && heads == NULL)
            return false;
        *follow = order[job->starts[slot]] >
                  (last.is_head ? column_buffer_order(heads)[last.end - 1] : chunk_times(last.chunk)->max);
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

/* Packs only narrow as heads grow, so the slots of a new pack all lie in one old pack. */
static bool fill_pack(const Append *job, Span slots, ColumnBuffer *pack, Error *err) {
    static const char no_nulls[PAGE_SERIES * HEAD_ROWS + OVERRUN_ROWS];
    const ColumnBuffer *incoming = &job->merger->incoming, *heads = incoming;
    Fragment old = {job->old->packs[slots.begin >> job->old->pack_shift], .is_head = true};
    if (old.chunk != NULL && (heads = fragment_cache_load(&job->merger->old_fragments, old, err)) == NULL)
        return false;
    for (size_t i = 0; i < column_buffer_column_count(pack); i++) {
        BufferedColumn *to = &pack->columns[i];
        const BufferedColumn *head = &heads->columns[i], *added = &incoming->columns[i];
        if (to->width == 8)
            interleave(job, slots, to->values, head->values, added->values, 8);
        else
            interleave(job, slots, to->values, head->values, added->values, 16);
        if ((to->has_nulls = head->has_nulls || added->has_nulls))
            interleave(job, slots, (char *)to->nulls, head->has_nulls ? (const char *)head->nulls : no_nulls,
                       added->has_nulls ? (const char *)added->nulls : no_nulls, 1);
    }
    return true;
}

static const Chunk *build_pack(const Append *job, const TablePage *page, size_t index, Error *err) {
    const TablePage *old = job->old;
    size_t first = index << page->pack_shift, end = (index + 1) << page->pack_shift;
    if (page->pack_shift == old->pack_shift && job->starts[first] == job->starts[end])
        return chunk_retain(old->packs[index]);
    ColumnBuffer *pack = &job->merger->merged;
    ChunkMaker *maker = merger_maker(job->merger, job->merger->worker, err);
    pack->rows = 0;
    if (maker == NULL || !column_buffer_reserve(pack, page_pack_rows(page, index) + OVERRUN_ROWS, err) ||
        !fill_pack(job, (Span){first, end}, pack, err))
        return NULL;
    const Chunk *earlier = page->pack_shift == old->pack_shift ? old->packs[index] : NULL;
    return chunk_make(maker, pack, (Span){0, page_pack_rows(page, index)}, earlier, err);
}

bool append_to_heads(Merger *merger, const TablePage *old, const uint32_t *starts, const TablePage **out, Error *err) {
    Append job = {merger, old, starts};
    bool follow = true;
    if (!rows_fit(&job))
        return true;
    fragment_cache_forget(&merger->old_fragments);
    if (!column_buffer_reserve(&merger->incoming, OVERRUN_ROWS, err) ||
        (definition_has_time(merger->table->definition) && !rows_follow(&job, &follow, err)))
        return false;
    TablePage *page = follow ? page_extend(old, merger->table->budget, err) : NULL;
    if (page == NULL)
        return !follow;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        page->head_rows[slot] = (uint8_t)(old->head_rows[slot] + new_rows(&job, slot));
    page_lay_out(page);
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
