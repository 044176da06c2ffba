/* Pairs a left batch with the right series' rows at the same times. */
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/join/series_join.h"
#include "sql/functions/aggregates/reduce_kernels.h"
#include "storage/base/compare_kernels.h"
#include "storage/read/lining_up.h"

/* Left rows of one key, whose times do not go down, and the right series that they are to meet. */
typedef struct {
    uint32_t begin, end;
    const Bucket *bucket;
} Segment;

/* One read of the right table: series `series[i]` is for `segments[i]`. */
typedef struct {
    Probe *probe;
    Vector *time; /* The left one. */
    Segment *segments;
    const uint32_t *series;
    uint32_t count, next;
} Pass;

typedef struct {
    uint16_t left[BATCH_ROWS + 1], right[BATCH_ROWS + 1];
    uint32_t count;
} RowPairs;

/* A flat vector of integers that are ordered as `time` is. It keeps the identity. */
static bool flatten_times(Vector *time, uint32_t rows, Arena *scratch, Vector *out, Error *err) {
    if (!vector_flatten(time, rows, scratch, out, err))
        return false;
    if (type_layout(out->type) != LAYOUT_FLOAT)
        return true;
    int64_t *ranks = arena_alloc(scratch, (rows + KERNEL_SLACK) * sizeof *ranks, err);
    if (ranks == NULL)
        return false;
    reduce_kernels()->rank_doubles(out->values, rows, ranks);
    *out = (Vector){TYPE_BIGINT, .size = rows, .values = ranks, .nulls = out->nulls, .identity = time->identity};
    return true;
}

/* Pairs equal times, and moves the segment's start past those that no later right batch can have. */
static void merge_times(Segment *segment, const int64_t *left, const int64_t *right, uint32_t other, uint32_t end,
                        RowPairs *pairs) {
    uint32_t count = pairs->count, at = segment->begin;
    if (segment->end - at == end - other && memcmp(left + at, right + other, (end - other) * sizeof *left) == 0) {
        while (other < end) {
            pairs->left[count] = (uint16_t)at++;
            pairs->right[count++] = (uint16_t)other++;
        }
    }
    while (at < segment->end && other < end) {
        int64_t mine = left[at], theirs = right[other];
        pairs->left[count] = (uint16_t)at;
        pairs->right[count] = (uint16_t)other;
        count += mine == theirs;
        at += mine <= theirs;
        other += mine > theirs;
    }
    segment->begin = at;
    pairs->count = count;
}

/* A series without rows has no run. A long one is alone in its pass, and has a run in many batches. */
static Segment *segment_for(Pass *pass, uint32_t series) {
    while (pass->count > 1 && pass->series[pass->next++] != series)
        continue;
    return &pass->segments[pass->count > 1 ? pass->next - 1 : 0];
}

static bool pair_by_merging(Pass *pass, SeriesRuns runs, Vector *time, Rows *right, uint64_t *mask, Error *err) {
    Probe *probe = pass->probe;
    ColumnList ids = probe->join->right_ids;
    Arena *scratch = &probe->worker->scratch;
    Vector left_time, right_time, *vectors = arena_alloc(scratch, ids.count * sizeof *vectors, err);
    RowPairs *pairs = vectors != NULL ? arena_alloc(scratch, sizeof *pairs, err) : NULL;
    if (pairs == NULL || !vector_flatten(pass->time, probe->left->count, scratch, &left_time, err) ||
        !flatten_times(time, right->count, scratch, &right_time, err))
        return false;
    pairs->count = 0;
    for (uint32_t run = 0, begin = 0; run < runs.count; begin = runs.ends[run++])
        merge_times(segment_for(pass, runs.series[run]), left_time.values, right_time.values, begin, runs.ends[run],
                    pairs);
    uint32_t count = pairs->count;
    if (count == probe->left->count && count == right->count &&
        memcmp(pairs->left, pairs->right, count * sizeof *pairs->left) == 0)
        return probe_offer(probe, NULL, right, mask, err);
    if (mask_count(mask, right->count) < right->count) {
        count = 0;
        for (size_t i = 0; i < pairs->count; count += mask_get(mask, pairs->right[i++])) {
            pairs->left[count] = pairs->left[i];
            pairs->right[count] = pairs->right[i];
        }
    }
    if (count == 0)
        return true;
    for (uint32_t i = 0; i < ids.count; i++) {
        Vector **column = &right->columns[ids.ids[i]];
        if (!vector_gather(*column, right->count, pairs->right, count, scratch, &vectors[i], err))
            return false;
        *column = &vectors[i];
    }
    right->count = count;
    mask_fill(mask, count);
    return probe_offer(probe, pairs->left, right, mask, err);
}

static bool pair_batch(Pass *pass, Batch *batch, SeriesRuns runs, Error *err) {
    Probe *probe = pass->probe;
    Join *join = probe->join;
    const SeriesJoin *series = join->series;
    Worker *worker = probe->worker;
    Rows right;
    uint64_t mask[MASK_WORDS];
    mask_fill(mask, batch->rows);
    if (!rows_create(worker, batch->rows, &right, err))
        return false;
    for (uint32_t i = 0; i < batch->column_count; i++)
        right.columns[series->scan->ids.ids[i]] = &batch->columns[i];
    if (series->target->rest != NULL && !evaluate_condition(series->target->rest, worker, &right, mask, err))
        return false;
    uint32_t eligible = mask_count(mask, batch->rows);
    scan_count_lent(join->base.children[1], worker, batch->rows, eligible);
    Vector *time = right.columns[join->plan->keys[join->plan->time_key].right->column];
    if (pass->count > 1)
        return pair_by_merging(pass, runs, time, &right, mask, err);
    bool lined_up = time->identity != 0 && time->identity == pass->time->identity &&
                    batch->rows == probe->left->count && pass->segments->end - pass->segments->begin == batch->rows;
    return eligible == 0 || (lined_up ? probe_offer(probe, NULL, &right, mask, err)
                                      : pair_by_merging(pass, runs, time, &right, mask, err));
}

static bool run_pass(Pass pass, TimeRange range, Error *err) {
    Join *join = pass.probe->join;
    const SeriesJoin *series = join->series;
    Worker *worker = pass.probe->worker;
    Reader **reader = &series->readers[worker->index];
    range = (TimeRange){MAX(range.min, series->target->range.min), MIN(range.max, series->target->range.max)};
    if (pass.count == 0 || range.min > range.max)
        return true;
    if (*reader == NULL && (*reader = scan_reader(series->scan, series->target, &join->base.budget, err)) == NULL)
        return false;
    reader_set_range(*reader, range);
    reader_seek(*reader, pass.series, pass.count, 0, ALL_FRAGMENTS);
    ArenaMark mark = arena_mark(&worker->scratch);
    for (Batch batch = {.rows = 1}; batch.rows > 0; arena_rewind(&worker->scratch, mark))
        if (!reader_next(*reader, &batch, err) ||
            (batch.rows > 0 && !pair_batch(&pass, &batch, reader_runs(*reader), err)))
            return false;
    /* Blocks outside the range are not skipped: they belong to other segments. */
    join->base.children[1]->counts[worker->index].blocks_read += reader_take_counts(*reader).read;
    return true;
}

/* The times that must be read of a pass's only series. */
static TimeRange range_of(const Pass *pass) {
    const Join *join = pass->probe->join;
    const ScanPlan *scan = join->series->scan;
    const Vector *time = pass->time;
    TimeRange range = {time->min, time->max};
    if (time->deferred == NULL && time->shape == SHAPE_FLAT)
        range = (TimeRange){((const int64_t *)time->values)[pass->segments->begin],
                            ((const int64_t *)time->values)[pass->segments->end - 1]};
    int32_t column = scan_stored_column(scan, join->plan->keys[join->plan->time_key].right->column);
    return column == table_schema(scan->table)->time
               ? range
               : table_times_around(scan->table, *pass->series, (uint32_t)column, range.min, range.max);
}

/* Pairs each segment with its first match, then each with its second, and so on. */
static bool pair_segments(Probe *probe, Vector *time, const Segment *all, uint32_t count, Error *err) {
    const Table *table = probe->join->series->scan->table;
    Segment *segments = arena_alloc(&probe->worker->scratch, count * (sizeof *segments + sizeof(uint32_t)), err);
    if (segments == NULL)
        return false;
    uint32_t *series = (uint32_t *)(segments + count);
    for (uint32_t match = 0; match < probe->join->index.longest; match++) {
        Pass together = {probe, time, segments, series};
        for (const Segment *segment = all; segment < all + count; segment++) {
            if (match >= segment->bucket->count)
                continue;
            Pass alone = {probe, time, &segments[together.count], &series[together.count], 1};
            *alone.segments = *segment;
            series[together.count] = matches_in(&probe->join->index, segment->bucket).rows[match];
            if (count > 1 && table_series_is_short(table, *alone.series))
                together.count++;
            else if (!run_pass(alone, range_of(&alone), err))
                return false;
        }
        if (!run_pass(together, ALL_TIME, err))
            return false;
    }
    return true;
}

/* A segment ends where the key changes or the time falls. A row with no time is in none. */
static uint32_t find_segments(const Vector *time, const BatchKeys *keys, const Bucket *buckets, Segment *segments) {
    uint32_t rows = time->size, count = 0, begin = 0, run = 0;
    uint64_t last_rows[MASK_WORDS] = {0};
    if (rows > 1)
        compare_kernels()->less(LAYOUT_INT, (const int64_t *)time->values + 1, time->values, rows - 1, last_rows);
    for (size_t i = 0; keys->shape == SHAPE_RUNS && i < keys->count; i++)
        mask_set(last_rows, keys->map[i] - 1U);
    for (size_t row = 0; keys->shape == SHAPE_DICTIONARY && row + 1 < rows; row++)
        last_rows[row / 64] |= (uint64_t)(keys->map[row] != keys->map[row + 1]) << row % 64;
    if (keys->shape == SHAPE_FLAT || time->nulls != NULL)
        mask_fill(last_rows, rows);
    mask_set(last_rows, rows - 1);
    FOR_MASK (last, last_rows, rows) {
        run += keys->shape == SHAPE_RUNS && keys->map[run] == begin;
        size_t key = keys->shape == SHAPE_DICTIONARY ? keys->map[last] : keys->shape == SHAPE_FLAT ? last : run;
        segments[count] = (Segment){begin, (uint32_t)last + 1, &buckets[key]};
        count += !vector_is_null(time, last) && buckets[key].count > 0;
        begin = (uint32_t)last + 1;
    }
    return count;
}

static bool pair_rows(Probe *probe, Vector *time, const BatchKeys *keys, const Bucket *buckets, Error *err) {
    uint32_t rows = probe->left->count;
    if (keys->count == 1 && time->ascending && time->bounded && time->identity != 0)
        return pair_segments(probe, time, &(Segment){0, rows, buckets}, 1, err);
    Vector flat;
    Segment *segments = arena_alloc(&probe->worker->scratch, rows * sizeof *segments, err);
    return segments != NULL && flatten_times(time, rows, &probe->worker->scratch, &flat, err) &&
           pair_segments(probe, &flat, segments, find_segments(&flat, keys, buckets, segments), err);
}

bool series_join_probe(Probe *probe, Error *err) {
    const Join *join = probe->join;
    uint32_t time_key = join->plan->time_key, count = probe->left->count;
    Vector *time = probe->keys[time_key];
    memmove(probe->keys + time_key, probe->keys + time_key + 1,
            (join->plan->key_count - time_key - 1) * sizeof(Vector *));
    BatchKeys keys;
    const Bucket *buckets = join_index_find(&join->index, probe->worker, probe->keys, count, &keys, err);
    return buckets != NULL && pair_rows(probe, time, &keys, buckets, err) && probe_finish(probe, NULL, err);
}
