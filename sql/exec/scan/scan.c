/* Reads a table morsel by morsel, with what is left of its filter and the runtime filters of the operators above. */
#include "sql/exec/scan/scan.h"
#include "sql/exec/driver.h"
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/scan/morsels.h"
#include "sql/session/optimizations.h"

typedef struct {
    Operator base;
    ScanTarget target;
    ScanMorsels morsels;
    const ZoneFilter **runtime_filters;
    uint32_t runtime_filter_count;
    Reader **readers;
} Scan;

static bool emit_batch(Scan *scan, Worker *worker, const Batch *batch, Rows *rows, Error *err) {
    Operator *self = &scan->base;
    ColumnList ids = self->plan->scan.ids;
    rows->count = batch->rows;
    for (uint32_t i = 0; i < ids.count; i++)
        rows->columns[ids.ids[i]] = &batch->columns[i];
    self->counts[worker->index].rows_in += batch->rows;
    if (scan->target.rest == NULL)
        return operator_emit(self, worker, rows, err);
    uint64_t mask[MASK_WORDS];
    mask_fill(mask, batch->rows);
    if (!evaluate_condition(scan->target.rest, worker, rows, mask, err))
        return false;
    if (mask_any(mask, batch->rows))
        return operator_emit_masked(self, worker, rows, mask, err);
    bool decoded = false, deferred = false;
    for (uint32_t i = 0; i < ids.count; i++) {
        deferred |= batch->columns[i].deferred != NULL;
        decoded |= batch->columns[i].deferred == NULL && batch->columns[i].shape != SHAPE_CONSTANT;
    }
    if (deferred && !decoded) { /* Its bounds ruled it out. */
        self->counts[worker->index].blocks_skipped++;
        self->counts[worker->index].blocks_read--;
    }
    return cancel_check(self->query->cancel, err);
}

static bool open_reader(Scan *scan, Reader **reader, Error *err) {
    const ScanPlan *plan = &scan->base.plan->scan;
    if ((*reader = scan_reader(plan, &scan->target, &scan->base.budget, err)) == NULL)
        return false;
    if (scan_groups_by_time(scan->base.plan))
        reader_prefer_blocks(*reader);
    if (optimization_enabled(scan->base.query->session, OPTIMIZE_DECIMAL_DIGITS))
        reader_offer_decimals(*reader);
    for (uint32_t i = 0; i < scan->runtime_filter_count; i++)
        if (!scan_add_zone_filters(plan, *reader, scan->runtime_filters[i], 1, err))
            return false;
    return true;
}

static bool scan_morsel(Operator *self, Worker *worker, size_t index, Error *err) {
    Scan *scan = (Scan *)self;
    Reader **reader = &scan->readers[worker->index];
    Rows rows;
    if ((*reader == NULL && !open_reader(scan, reader, err)) || !rows_create(worker, 0, &rows, err))
        return false;
    const Tile *tile = &scan->morsels.tiles[index];
    reader_seek(*reader, tile->series, tile->count, tile->begin, tile->end);
    ArenaMark mark = arena_mark(&worker->scratch);
    for (Batch batch; self->plan->request.any_order || operator_is_wanted(self); arena_rewind(&worker->scratch, mark)) {
        if (!reader_next(*reader, &batch, err) || (batch.rows > 0 && !emit_batch(scan, worker, &batch, &rows, err)))
            return false;
        if (batch.rows == 0)
            break;
    }
    BlockCounts blocks = reader_take_counts(*reader);
    self->counts[worker->index].blocks_read += blocks.read;
    self->counts[worker->index].blocks_skipped += blocks.skipped;
    progress_advance(self->query->session->progress, 1);
    return true;
}

static bool scan_prepare(Operator *self, Error *err) {
    Scan *scan = (Scan *)self;
    return scan_target(self, &self->plan->scan, &scan->target, err) &&
           (self->plan->request.partition_keys == 0 || scan_cut_by_keys(self, &scan->target, &scan->morsels, err));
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

bool scan_try_partitioning(Operator *input, bool *partitioned, Error *err) {
    Scan *scan = scan_beneath(input);
    bool done = operator_prepare(&scan->base, err);
    *partitioned = scan->morsels.count > 0;
    return done;
}

const ScanTarget *scan_lend_target(Operator *scan, Error *err) {
    return operator_prepare(scan, err) ? &((Scan *)scan)->target : NULL;
}
