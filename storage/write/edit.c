#include "storage/write/edit.h"
#include "storage/write/append.h"
#include "storage/write/layering.h"
#include "storage/write/steps.h"

typedef struct {
    size_t index;
    const StagedRun *runs;
    size_t run_count;
    uint32_t rows;
    RowSet deleted;
    const Chunk *packs[MAX_PACKS]; /* This and the next are only to prefetch. */
    const Layer *top;
} PageJob;

typedef struct {
    Edit *edit;
    Table *target;
    PageJob *pages;
    size_t count, capacity;
    bool makes_layers;
    Pool *inner_pool; /* For work within a page, when there is only one. */
} Round;

static bool is_short_of_memory(const Budget *budget) {
    for (; budget != NULL; budget = budget->parent)
        if (budget->limit != 0 && budget->used > budget->limit / 4 * 3)
            return true;
    return false;
}

bool edit_begin(Edit *edit, const Table *table, Pool *pool, const Cancel *cancel, Error *err) {
    *edit = (Edit){0};
    Table *draft = table_draft(table, err);
    bool ok = draft != NULL && edit_begin_in_place(edit, draft, pool, cancel, err);
    table_release(draft);
    return ok;
}

bool edit_begin_in_place(Edit *edit, Table *draft, Pool *pool, const Cancel *cancel, Error *err) {
    size_t count = pool_size(pool);
    references_add(&draft->references);
    *edit = (Edit){.draft = draft, .pool = pool, .cancel = cancel, .old_series_count = draft->series_count};
    edit->memory_is_short = is_short_of_memory(draft->budget);
    edit->stages = memory_zeroed(draft->budget, count, sizeof(Stage) + sizeof(Merger *) + sizeof(ChunkMaker *), err);
    if (edit->stages == NULL)
        return false;
    edit->mergers = (Merger **)(edit->stages + count);
    edit->makers = (ChunkMaker **)(edit->mergers + count);
    for (; edit->worker_count < count; edit->worker_count++)
        edit->stages[edit->worker_count] = stage_make(draft->budget);
    return true;
}

void edit_end(Edit *edit) {
    for (size_t i = 0; i < edit->worker_count; i++) {
        stage_free(&edit->stages[i]);
        if (edit->mergers[i] != NULL)
            merger_free(edit->mergers[i]);
        memory_free(edit->mergers[i]);
        chunk_maker_destroy(edit->makers[i]);
    }
    memory_free(edit->stages);
    table_release(edit->draft);
    *edit = (Edit){0};
}

Merger *edit_merger(Edit *edit, size_t worker, Error *err) {
    Merger **merger = &edit->mergers[worker];
    if (*merger == NULL && (*merger = memory_alloc(edit->draft->budget, sizeof **merger, err)) != NULL)
        **merger = merger_make(edit->draft, edit->makers, worker, edit->cancel);
    return *merger;
}

/* Takes the rows of series below `end` off the front. */
static RowSet take_series(RowSet *set, size_t end) {
    RowSet taken = {set->begin, set->begin};
    while (taken.end < set->end && row_id_series(taken.end->first) < end)
        taken.end++;
    set->begin = taken.end;
    return taken;
}

static bool add_up_steps(Merger *merger, const TablePage *old, const uint32_t *starts, Error *err) {
    const Definition *definition = merger->table->definition;
    int64_t previous[MAX_COLUMNS];
    fragment_cache_forget(&merger->old_fragments);
    for (uint32_t slot = 0; slot < PAGE_SERIES; slot++) {
        Span span = {starts[slot], starts[slot + 1]};
        memset(previous, 0, definition->field_count * sizeof *previous);
        if (span_rows(span) > 0 && page_fragment_count(old, slot) > 0) {
            Fragment last = page_fragment(old, slot, page_fragment_count(old, slot) - 1);
            const ColumnBuffer *rows = fragment_cache_load(&merger->old_fragments, last, err);
            if (rows == NULL)
                return false;
            steps_start_from(previous, rows, last.end - 1U);
        }
        steps_add_up(previous, &merger->incoming, span);
    }
    return true;
}

static bool merge_page(Merger *merger, PageJob job, const TablePage *old, const uint32_t *starts,
                       const TablePage **page, Error *err) {
    ChunkMaker *maker = merger_maker(merger, merger->worker, err);
    if (maker == NULL || !page_builder_begin(&merger->builder, old, err))
        return false;
    merger->only_appended = old != &EMPTY_PAGE && job.deleted.begin == job.deleted.end;
    for (uint32_t slot = 0; slot < PAGE_SERIES; slot++) {
        uint32_t series = (uint32_t)job.index * PAGE_SERIES + slot;
        Span rows = {starts[slot], starts[slot + 1]};
        RowSet deleted = take_series(&job.deleted, series + 1);
        if ((span_rows(rows) > 0 || deleted.begin < deleted.end) && !merge_series(merger, series, rows, deleted, err))
            return false;
    }
    merger->builder.page->arrivals = old->arrivals + starts[PAGE_SERIES];
    if (merger->only_appended)
        merger->builder.page->lineage = old->lineage;
    return page_builder_finish(&merger->builder, maker, page, err);
}

/* Series that are written together would all outgrow their heads in the same commit, which would take long and need
 * memory for a second copy of every last chunk. So in a large table, groups of pages take turns to fold theirs, once
 * their series have gained so many rows. They pack their layers in turns too. */
enum { FOLD_ROWS = 32 };

/* The result divides FOLD_ROWS, so a page that is due to fold is also due to pack. A row takes some 12 bytes in a
 * layer, so a table of more series packs sooner. */
static size_t rows_between_packing(const Table *table) {
    enum { MOST_ROWS = 16, FEWEST_ROWS = 4, ROWS_OF_ALL_SERIES = 4 << 20 };
    size_t rows = MOST_ROWS;
    while (rows > FEWEST_ROWS && rows * table->series_count > ROWS_OF_ALL_SERIES)
        rows /= 2;
    return rows;
}

static bool has_turn(const Table *table, const PageJob *job, size_t period) {
    const TablePage *page = table_page(table, job->index);
    size_t series = MAX(page->totals.series, 1), turn = job->index * FOLD_ROWS / table_page_count(table);
    return (page->arrivals + turn * series) % (period * series) + job->rows >= period * series;
}

static bool fold_is_due(const Table *table, const PageJob *job) {
    return table_page(table, job->index)->listed != 0 && has_many_series(table) && has_turn(table, job, FOLD_ROWS);
}

static bool packing_is_due(const Table *table, const PageJob *job) {
    return has_turn(table, job, rows_between_packing(table));
}

static bool may_layer(const Round *round, const PageJob *job) {
    return round->makes_layers && job->deleted.begin == job->deleted.end &&
           table_page(round->target, job->index) != &EMPTY_PAGE;
}

/* Folds a page's layers, and its heads with them, before it takes the new rows. Those can then be a layer again, and
 * the log need not decode the chunks to find them. It does nothing to a page that has been packed meanwhile. */
static bool fold_layers(Merger *merger, Table *draft, size_t index, Error *err) {
    const Layer *top = page_top_layer(table_page(draft, index), draft->shared);
    const TablePage *page = NULL;
    uint32_t starts[PAGE_SERIES + 1];
    bool ok = top == NULL || (layers_gather(merger, top, starts, err) &&
                              merge_page(merger, (PageJob){index}, top->base, starts, &page, err));
    if (page != NULL) {
        table_set_page(draft, index, page);
        merger->folds_heads = false;
    }
    layer_release(top);
    return ok;
}

static bool gather_rows(Merger *merger, const PageJob *job, uint32_t *starts, Error *err) {
    return staged_runs_gather(job->runs, job->run_count, merger->pool, merger->cancel, &merger->incoming, starts, err);
}

/* Tries a layer, then the heads, and then merges. */
static bool add_rows(const Round *round, Merger *merger, const PageJob *job, const TablePage **page, Error *err) {
    const TablePage *old = table_page(round->target, job->index);
    bool tries_layer = may_layer(round, job) && !merger->folds_heads;
    uint32_t starts[PAGE_SERIES + 1];
    if (tries_layer && !(gather_rows(merger, job, starts, err) && append_layer(merger, old, starts, page, err)))
        return false;
    if (*page != NULL)
        return true;
    if (!(tries_layer && page_is_packed(old)) &&
        !(merger_pack_page(merger, old, err) && gather_rows(merger, job, starts, err)))
        return false;
    if (round->edit->has_steps && !add_up_steps(merger, old, starts, err))
        return false;
    bool may_append = !round->edit->only_merges && !merger->folds_heads && job->deleted.begin == job->deleted.end;
    return (!may_append || append_to_heads(merger, old, starts, page, err)) &&
           (*page != NULL || merge_page(merger, *job, old, starts, page, err));
}

static bool rebuild_page(void *context, size_t task, size_t worker, Error *err) {
    const Round *round = context;
    const PageJob *job = &round->pages[task];
    Table *draft = round->target;
    const TablePage *page = NULL;
    Merger *merger = edit_merger(round->edit, worker, err);
    if (merger == NULL || !cancel_check(round->edit->cancel, err))
        return false;
    if (table_page(draft, job->index)->is_lost)
        return true;
    for (size_t pack = 0; pack < MAX_PACKS && task + 1 < round->count; pack++)
        pack_prefetch(job[1].packs[pack]);
    if (task + 1 < round->count)
        layer_prefetch(job[1].top);
    merger->pool = round->inner_pool;
    merger->on_conflict = round->edit->on_conflict;
    merger->saves_memory = round->edit->memory_is_short;
    merger->folds_heads = fold_is_due(draft, job);
    if (may_layer(round, job) && packing_is_due(draft, job) &&
        !(merger->folds_heads ? fold_layers(merger, draft, job->index, err)
                              : merger_pack_page(merger, table_page(draft, job->index), err)))
        return false;
    if (!add_rows(round, merger, job, &page, err))
        return false;
    table_set_page(draft, job->index, page); /* At once, so that the next page can reuse what this one frees. */
    return true;
}

static bool list_pages(Round *round, const StagedRun *runs, size_t count, RowSet deleted, Error *err) {
    Table *draft = round->target;
    for (size_t next = 0; next < count || deleted.begin < deleted.end;) {
        size_t with_rows = next < count ? runs[next].page : SIZE_MAX;
        size_t with_deletions =
            deleted.begin < deleted.end ? row_id_series(deleted.begin->first) / PAGE_SERIES : SIZE_MAX;
        PageJob job = {MIN(with_rows, with_deletions), next < count ? &runs[next] : NULL};
        for (; next < count && runs[next].page == job.index; next++, job.run_count++)
            job.rows += runs[next].end - runs[next].begin;
        for (size_t pack = 0; pack < MAX_PACKS; pack++)
            job.packs[pack] = page_pack_if_ready(table_page(draft, job.index), pack);
        job.top = table_page(draft, job.index)->layers;
        job.deleted = take_series(&deleted, (job.index + 1) * PAGE_SERIES);
        if (!table_claim_page(draft, job.index, err) ||
            !ARRAY_RESERVE(draft->budget, round->pages, round->capacity, round->count + 1, err))
            return false;
        round->pages[round->count++] = job;
    }
    return true;
}

/* Returns roughly how many rows will be encoded. */
static size_t count_changes(Edit *edit, RowSet deleted) {
    size_t rows = 0, words = 0;
    for (size_t i = 0; i < edit->worker_count; i++)
        rows += edit->stages[i].rows;
    for (const RowWord *word = deleted.begin; word < deleted.end; word++, words++)
        edit->deleted += (uint64_t)__builtin_popcountll(word->bits);
    edit->inserted += rows;
    return rows + 64 * words;
}

static size_t count_pages_to_encode(const Round *round) {
    size_t count = 0;
    for (const PageJob *job = round->pages; job < round->pages + round->count; job++)
        count += !may_layer(round, job) || packing_is_due(round->target, job);
    return count;
}

static bool apply(Edit *edit, Table *target, RowSet deleted, Error *err) {
    enum { PAGES_WORTH_THREADS = 8, ROWS_WORTH_THREADS = 8 * BATCH_ROWS, MOST_LAYERED_ROWS = 256 * BATCH_ROWS };
    Round round = {edit, target};
    StagedRun *runs = NULL;
    size_t count = 0;
    bool ok = stages_list_runs(edit->stages, edit->worker_count, edit->draft, &runs, &count, err) &&
              list_pages(&round, runs, count, deleted, err);
    size_t rows = count_changes(edit, deleted);
    round.makes_layers = edit->allows_layers && !edit->memory_is_short && edit->inserted <= MOST_LAYERED_ROWS;
    bool large = rows >= ROWS_WORTH_THREADS || count_pages_to_encode(&round) >= PAGES_WORTH_THREADS;
    round.inner_pool = large && round.count == 1 ? edit->pool : NULL;
    ok = ok && pool_run(large ? edit->pool : NULL, round.count, rebuild_page, &round, err);
    table_add_up(target);
    for (size_t i = 0; i < edit->worker_count; i++) {
        stage_clear(&edit->stages[i]);
        if (edit->mergers[i] != NULL) {
            edit->inserted -= edit->mergers[i]->repeats;
            edit->reopened += edit->mergers[i]->reopened;
            edit->conflicts += edit->mergers[i]->conflicts;
            edit->mergers[i]->conflicts = edit->mergers[i]->repeats = edit->mergers[i]->reopened = 0;
        }
    }
    memory_free(runs);
    memory_free(round.pages);
    return ok;
}

bool edit_apply(Edit *edit, Error *err) {
    RowSet deleted;
    return stages_take_deletions(edit->stages, edit->worker_count, &deleted, err) &&
           apply(edit, edit->draft, deleted, err);
}

bool edit_apply_aside(Edit *edit, Table *aside, Error *err) {
    aside->series_count = edit->draft->series_count;
    return apply(edit, aside, (RowSet){0}, err);
}
