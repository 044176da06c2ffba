/* Reads a table morsel by morsel, with what is left of its filter and the runtime filters of the operators above. */
#include "sql/exec/scan/scan.h"
#include "sql/exec/driver.h"
#include "sql/exec/scan/ends.h"
#include "sql/exec/scan/morsels.h"
#include "sql/session/optimizations.h"

typedef struct {
    Operator base;
    ScanTarget target;
    ScanMorsels morsels;
    const ZoneFilter **runtime_filters;
    uint32_t runtime_filter_count;
    const SeriesChooser *choosers;
    Reader **readers;
} Scan;

/* Whether a batch that gave no row was ruled out by its bounds alone. */
static bool was_not_decoded(const Batch *batch) {
    bool decoded = false, deferred = false;
    for (const Vector *column = batch->columns; column < batch->columns + batch->column_count; column++) {
        deferred |= column->deferred != NULL;
        decoded |= column->deferred == NULL && column->shape != SHAPE_CONSTANT;
    }
    return deferred && !decoded;
}

/* `search` may be NULL. */
static bool emit_batch(Scan *scan, Worker *worker, const Batch *batch, EndSearch *search, Error *err) {
    Operator *self = &scan->base;
    Reader *reader = scan->readers[worker->index];
    OperatorCounts *counts = &self->counts[worker->index];
    Rows rows;
    uint64_t mask[MASK_WORDS];
    counts->rows_in += batch->rows;
    if (!scan_batch_rows(&self->plan->scan, scan->target.rest, worker, batch, &rows, mask, err))
        return false;
    if (search == NULL && scan->target.rest == NULL)
        return operator_emit(self, worker, &rows, err);
    SeriesRuns runs = reader_runs(reader);
    if (search != NULL && runs.count == 1 && end_search_take(search, worker, runs.series[0], &rows, mask))
        reader_skip_series(reader);
    if (mask_any(mask, batch->rows))
        return operator_emit_masked(self, worker, &rows, mask, err);
    if (was_not_decoded(batch)) {
        counts->blocks_skipped++;
        counts->blocks_read--;
    }
    return cancel_check(self->query->cancel, err);
}

static bool open_reader(Scan *scan, Reader **reader, Error *err) {
    const ScanPlan *plan = &scan->base.plan->scan;
    if ((*reader = scan_reader(plan, &scan->target, &scan->base.budget, err)) == NULL)
        return false;
    if (scan->target.one_instant)
        reader_set_end(*reader, false, 1);
    if (scan_groups_by_time(scan->base.plan))
        reader_prefer_blocks(*reader);
    if (scan->target.is_short)
        reader_join_short_ranges(*reader);
    if (optimization_enabled(scan->base.query->session, OPTIMIZE_DECIMAL_DIGITS))
        reader_offer_decimals(*reader);
    for (uint32_t i = 0; i < scan->runtime_filter_count; i++)
        if (!scan_add_zone_filters(plan, *reader, scan->runtime_filters[i], 1, err))
            return false;
    return true;
}

static bool read_tile(Scan *scan, Worker *worker, const Tile *tile, EndSearch *search, Error *err) {
    Reader *reader = scan->readers[worker->index];
    reader_seek(reader, tile->series, tile->count, tile->begin, tile->end);
    ArenaMark mark = arena_mark(&worker->scratch);
    for (Batch batch; scan->base.plan->request.any_order || operator_is_wanted(&scan->base);
         arena_rewind(&worker->scratch, mark)) {
        if (!reader_next(reader, &batch, err) || (batch.rows > 0 && !emit_batch(scan, worker, &batch, search, err)))
            return false;
        if (batch.rows == 0)
            break;
    }
    return true;
}

/* If every row counts, the reader can tell where a series' end stops. Otherwise its blocks are tried one by one. */
static bool read_end(Scan *scan, Worker *worker, const Tile *tile, bool backward, Error *err) {
    const SeriesEnds *ends = &scan->base.plan->scan.ends;
    uint32_t rows = backward ? ends->last : ends->first;
    bool searches = scan->target.rest != NULL || ends->value_count > 0 || rows > MAX_END_ROWS;
    bool in_order = searches && scan->base.plan->request.whole_series; /* A streaming window lies above. */
    reader_set_end(scan->readers[worker->index], backward && !in_order, searches ? 0 : rows);
    EndSearch search = {ends, backward, UINT32_MAX};
    return rows == 0 || read_tile(scan, worker, tile, searches && !(backward && in_order) ? &search : NULL, err);
}

static bool scan_morsel(Operator *self, Worker *worker, size_t index, Error *err) {
    Scan *scan = (Scan *)self;
    Reader **reader = &scan->readers[worker->index];
    const Tile *tile = &scan->morsels.tiles[index];
    if (*reader == NULL && !open_reader(scan, reader, err))
        return false;
    if (tile->times != NULL)
        reader_set_range(*reader, *tile->times);
    if (self->plan->method == METHOD_SERIES_ENDS
            ? !read_end(scan, worker, tile, false, err) || !read_end(scan, worker, tile, true, err)
            : !read_tile(scan, worker, tile, NULL, err))
        return false;
    BlockCounts blocks = reader_take_counts(*reader);
    self->counts[worker->index].blocks_read += blocks.read;
    self->counts[worker->index].blocks_skipped += blocks.skipped;
    progress_advance(self->query->session->progress, 1);
    return true;
}

/* One series' buckets speak for all only if its rows are sure to get through the joins above. */
static bool may_narrow_to_buckets(const Scan *scan) {
    uint32_t exact = 0;
    for (const SeriesChooser *chooser = scan->choosers; chooser != NULL; chooser = chooser->next)
        exact += chooser->is_exact;
    return scan->base.plan->method == METHOD_END_BUCKETS && exact == scan->base.plan->scan.ends.joins;
}

static bool scan_prepare(Operator *self, Error *err) {
    Scan *scan = (Scan *)self;
    return scan_target(self, &self->plan->scan, scan->choosers, &scan->target, err) &&
           (!may_narrow_to_buckets(scan) || scan_narrow_to_buckets(self, &scan->target, err)) &&
           (self->plan->method == METHOD_SERIES_ENDS || scan_measure_range(self, &scan->target, err)) &&
           (!requests_partitions(self->plan->request) || scan_cut_partitions(self, &scan->target, &scan->morsels, err));
}

static bool scan_run(Operator *self, Error *err) {
    Scan *scan = (Scan *)self;
    if ((scan->readers = operator_locals(self, sizeof(Reader *), err)) == NULL ||
        (scan->morsels.count == 0 && !scan_cut_morsels(self, &scan->target, &scan->morsels, err)))
        return false;
    progress_expect(self->query->session->progress, scan->morsels.count);
    return operator_produce(self, scan->morsels.count, scan_morsel, err);
}

static void scan_close(Operator *self) {
    Reader **readers = ((Scan *)self)->readers;
    for (size_t i = 0; readers != NULL && i < self->query->worker_count; i++)
        reader_destroy(readers[i]);
}

const OperatorClass scan_operator = {"Scan", sizeof(Scan), .prepare = scan_prepare, .run = scan_run,
                                     .close = scan_close};

static Scan *scan_beneath(Operator *input) {
    while (input->class != &scan_operator)
        input = input->children[0];
    return (Scan *)input;
}

bool scan_add_runtime_filter(Operator *input, const ZoneFilter *filter, Error *err) {
    if (!input->plan->properties.row_wise || !use_optimization(input->query->session, OPTIMIZE_RUNTIME_FILTERS))
        return true;
    Scan *scan = scan_beneath(input);
    return ARENA_PUSH(&scan->base.arena, scan->runtime_filters, scan->runtime_filter_count, filter, err);
}

void scan_add_chooser(Operator *input, SeriesChooser *chooser) {
    Scan *scan = scan_beneath(input);
    ASSERT(!scan->base.is_prepared);
    chooser->next = scan->choosers;
    scan->choosers = chooser;
}

bool scan_try_partitioning(Operator *input, bool *partitioned, Error *err) {
    Scan *scan = scan_beneath(input);
    bool done = operator_prepare(&scan->base, err);
    *partitioned = scan->morsels.count > 0;
    return done;
}

const ScanTarget *scan_lend_target(Operator *scan, Error *err) {
    return operator_prepare(scan, err) ? &((Scan *)scan)->target : NULL;
}
