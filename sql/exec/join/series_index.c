/* Indexes the right series by their keys. */
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/join/series_join.h"
#include "sql/session/optimizations.h"

/* Beyond this, reading series by series costs more than a hash table of rows. */
enum { MAX_SERIES_PER_KEY = 8 };

static bool encode_page(Join *join, const SeriesPage *page, uint64_t *keys, Error *err) {
    const SeriesJoin *series = join->series;
    const KeyLayout *layout = &join->index.layout;
    Worker *worker = join->base.query->workers;
    Vector **columns = arena_alloc(&worker->scratch, layout->count * sizeof(Vector *), err);
    Rows rows;
    if (columns == NULL || !scan_page_keys(series->scan, series->scan->ids, page, worker, &rows, err))
        return false;
    for (uint32_t i = 0; i < layout->count; i++)
        if ((columns[i] = evaluate(series->keys[i].right, worker, &rows, err)) == NULL)
            return false;
    return keys_encode(layout, columns, rows.count, &worker->scratch, keys, err) &&
           keys_keep(layout, keys, layout->words, rows.count, &join->base.arena, err);
}

static bool index_series(Join *join, Error *err) {
    Operator *self = &join->base;
    SeriesJoin *series = join->series;
    uint32_t key_count = join->plan->key_count - 1, total = series->target->series_count, count = 0;
    Type *types = ARENA_ARRAY(&self->arena, Type, key_count, err);
    if (types == NULL || (series->keys = ARENA_ARRAY(&self->arena, JoinKey, key_count, err)) == NULL)
        return false;
    for (uint32_t i = 0; i < key_count; i++) {
        series->keys[i] = join->plan->keys[i + (i >= join->plan->time_key)];
        types[i] = series->keys[i].right->type;
    }
    join->index.layout = key_layout(types, key_count);
    uint64_t *keys = arena_alloc(&self->arena, (size_t)total * join->index.layout.words * sizeof *keys, err);
    uint32_t *ids = arena_alloc(&self->arena, total * sizeof *ids, err);
    Arena *scratch = &self->query->workers->scratch;
    ArenaMark mark = arena_mark(scratch);
    for (size_t i = 0; keys != NULL && ids != NULL && i < series->target->page_count; i++) {
        const SeriesPage *page = &series->target->pages[i];
        if (page->count > 0 && !encode_page(join, page, keys + (size_t)count * join->index.layout.words, err))
            return false;
        memcpy(ids + count, page->series, page->count * sizeof *ids);
        count += page->count;
        arena_rewind(scratch, mark);
    }
    return keys != NULL && ids != NULL &&
           join_index_build(&join->index, self, (IndexInput){keys, NULL, count, series->keys, ids}, err);
}

bool series_join_prepare(Join *join, Error *err) {
    Operator *self = &join->base;
    if (self->plan->method != METHOD_SERIES_JOIN)
        return true;
    SeriesJoin *series = join->series = ARENA_NEW(&self->arena, SeriesJoin, err);
    if (series == NULL)
        return false;
    *series = (SeriesJoin){&self->plan->children[1]->scan, .readers = operator_locals(self, sizeof(Reader *), err)};
    if (series->readers == NULL || (series->target = scan_lend_target(self->children[1], err)) == NULL)
        return false;
    /* A key that cannot be worked out may be that of a series without rows, which a hash join would never meet. */
    bool indexed = index_series(join, err);
    if (!indexed && !error_is_about_data(err))
        return false;
    error_clear(err);

    if (!indexed || join->index.longest > MAX_SERIES_PER_KEY ||
        !use_optimization(self->query->session, OPTIMIZE_SERIES_JOIN)) {
        join_index_reset(&join->index);
        join->series = NULL;
    }
    return true;
}

void series_join_close(Join *join) {
    for (size_t i = 0; join->series != NULL && join->series->readers != NULL && i < join->base.query->worker_count; i++)
        reader_destroy(join->series->readers[i]);
}
