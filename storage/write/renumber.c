#include "storage/write/renumber.h"
#include "storage/read/key_vector.h"
#include "storage/write/layering.h"

typedef struct {
    Edit *edit;
    const Table *old;
    Table *fresh;
    uint32_t *series; /* The old ids, in their new order. */
    uint32_t count;
} Renumbering;

static void list_series(Renumbering *job) {
    for (uint32_t series = 0; series < job->old->series_count; series++)
        if (page_fragment_count(table_page(job->old, series / PAGE_SERIES), series % PAGE_SERIES) > 0)
            job->series[job->count++] = series;
}

/* A stable counting sort by one key's codes. Only equal values need meet, so their own order does not matter. */
static bool sort_by_key(Renumbering *job, size_t key, Error *err) {
    const Keys *keys = job->old->keys;
    uint32_t codes = keys->columns[key].count;
    uint32_t *starts = memory_zeroed(keys->budget, codes + 1, sizeof *starts, err);
    uint32_t *sorted = starts != NULL ? memory_alloc(keys->budget, job->count * sizeof *sorted, err) : NULL;
    if (sorted != NULL) {
        for (size_t i = 0; i < job->count; i++)
            starts[*keys_code(keys, key, job->series[i]) + 1]++;
        for (size_t code = 1; code < codes; code++)
            starts[code] += starts[code - 1];
        for (size_t i = 0; i < job->count; i++)
            sorted[starts[*keys_code(keys, key, job->series[i])]++] = job->series[i];
        memory_free(job->series);
        job->series = sorted;
    }
    memory_free(starts);
    return sorted != NULL && cancel_check(job->edit->cancel, err);
}

static bool changes_nothing(const Renumbering *job) {
    uint32_t same = 0;
    while (same < job->count && job->series[same] == same)
        same++;
    return same == job->old->series_count;
}

static bool copy_key_batch(Keys *copy, const Keys *keys, const uint32_t *series, uint32_t first, uint32_t count,
                           Arena *arena, Error *err) {
    uint32_t ids[BATCH_ROWS];
    arena_rewind(arena, (ArenaMark){0});
    Vector *columns = ARENA_ARRAY(arena, Vector, keys->column_count, err);
    uint32_t *codes = columns != NULL ? ARENA_ARRAY(arena, uint32_t, (size_t)keys->column_count * count, err) : NULL;
    for (uint32_t key = 0; codes != NULL && key < keys->column_count; key++) {
        KeyVector *room = arena_alloc(arena, sizeof *room, err);
        if (room == NULL)
            return false;
        columns[key] = series != NULL ? key_vector_of_list(room, keys, key, series + first, count, NULL)
                                      : key_vector_of_range(room, keys, key, first, count);
        vector_load(&columns[key]);
    }
    return codes != NULL && keys_add(copy, columns, count, codes, ids, err);
}

Keys *keys_copy(const Table *table, const uint32_t *series, uint32_t count, const Cancel *cancel, Error *err) {
    Arena arena = {table->budget};
    Keys *copy = keys_create(table_schema(table), table->budget, err);
    bool ok = copy != NULL;
    for (uint32_t first = 0; ok && first < count; first += BATCH_ROWS)
        ok = cancel_check(cancel, err) &&
             copy_key_batch(copy, table->keys, series, first, MIN(count - first, BATCH_ROWS), &arena, err);
    arena_reset(&arena);
    if (!ok)
        keys_release(copy);
    return ok ? copy : NULL;
}

/* The old packs that one new page draws on, and where each lies in the merger's `incoming`. */
typedef struct {
    const Chunk *packs[PAGE_SERIES];
    size_t starts[PAGE_SERIES], count;
} Sources;

static bool copy_head(Merger *merger, Sources *sources, Fragment head, Error *err) {
    size_t i = 0;
    while (i < sources->count && sources->packs[i] != head.chunk)
        i++;
    if (i == sources->count) {
        sources->packs[sources->count++] = head.chunk;
        sources->starts[i] = merger->incoming.rows;
        if (!column_buffer_decode(&merger->incoming, head.chunk, 0, &merger->builder.text, err))
            return false;
    }
    Span rows = {sources->starts[i] + head.begin, sources->starts[i] + head.end};
    return column_buffer_copy(&merger->merged, &merger->incoming, rows, err);
}

static bool copy_page(void *context, size_t index, size_t worker, Error *err) {
    const Renumbering *job = context;
    Merger *merger = edit_merger(job->edit, worker, err);
    ChunkMaker *maker = merger != NULL ? merger_maker(merger, worker, err) : NULL;
    if (maker == NULL || !cancel_check(job->edit->cancel, err) ||
        !page_builder_begin(&merger->builder, &EMPTY_PAGE, err))
        return false;
    Sources sources = {0};
    merger->incoming.rows = 0;
    for (size_t slot = 0; slot < MIN(job->count - index * PAGE_SERIES, PAGE_SERIES); slot++) {
        uint32_t series = job->series[index * PAGE_SERIES + slot], old_slot = series % PAGE_SERIES;
        const TablePage *old = table_page(job->old, series / PAGE_SERIES);
        merger->merged.rows = 0;
        page_share_chunks(merger->builder.page, slot, old, old_slot);
        if ((old->head_rows[old_slot] > 0 &&
             !copy_head(merger, &sources, page_fragment(old, old_slot, page_chunk_count(old, old_slot)), err)) ||
            !page_builder_set(&merger->builder, slot, &merger->merged, true, err))
            return false;
    }
    const TablePage *page = NULL;
    if (!page_builder_finish(&merger->builder, maker, &page, err))
        return false;
    table_set_page(job->fresh, index, page);
    return true;
}

static bool copy_table(Renumbering *job, Error *err) {
    Edit *edit = job->edit;
    Table *fresh = job->fresh = table_draft(job->old, err);
    size_t pages = divide_up(job->count, PAGE_SERIES);
    Keys *keys = fresh != NULL ? keys_copy(job->old, job->series, job->count, edit->cancel, err) : NULL;
    if (keys == NULL)
        return false;
    table_drop_rows(fresh);
    table_drop_filter(fresh);
    keys_release(fresh->keys);
    fresh->keys = keys;
    bool ok = true;
    for (size_t index = 0; ok && index < pages; index += DIRECTORY_PAGES)
        ok = table_claim_page(fresh, index, err);
    if (!ok || !pool_run(edit->pool, pages, copy_page, job, err))
        return false;
    fresh->series_count = job->count;
    fresh->horizon = job->old->horizon;
    table_add_up(fresh);
    job->fresh = edit->draft; /* The caller releases whichever is left over. */
    edit->draft = fresh;
    return true;
}

bool renumber_series(Edit *edit, bool by_key, Error *err) {
    const Table *old = edit->draft;
    Renumbering job = {edit, old, .series = memory_alloc(old->budget, old->totals.series * sizeof(uint32_t), err)};
    bool ok = job.series != NULL;
    if (ok)
        list_series(&job);
    for (size_t key = old->keys->column_count; ok && by_key && key-- > 0;)
        ok = sort_by_key(&job, key, err);
    ok = ok && (changes_nothing(&job) || (table_pack_series(old, job.series, job.count, err) && copy_table(&job, err)));
    memory_free(job.series);
    table_release(job.fresh);
    return ok;
}
