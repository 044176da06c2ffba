#include "sql/exec/scan/ends.h"
#include "sql/exec/expr/evaluate.h"

/* After an error it is not known, so the search goes on. The aggregate will meet that too, if it counts. */
static bool has_value(const Expr *expr, Worker *worker, const Rows *rows, const uint64_t *mask) {
    uint64_t present[MASK_WORDS] = {0};
    Error ignored = {0};
    Vector *values = evaluate_some(expr, worker, rows, mask, &ignored);
    if (values == NULL)
        return false;
    (void)vector_null_rows(values, rows->count, present);
    for (size_t word = 0; word < mask_words(rows->count); word++)
        present[word] = mask[word] & ~present[word];
    return mask_any(present, rows->count);
}

static void keep_end(uint64_t *mask, uint32_t rows, uint32_t wanted, bool backward) {
    uint16_t picks[BATCH_ROWS];
    uint32_t count = vector_kernels()->positions(mask, rows, picks);
    memset(mask, 0, mask_words(rows) * sizeof *mask);
    for (uint32_t i = 0; i < wanted; i++)
        mask_set(mask, picks[backward ? count - 1 - i : i]);
}

bool end_search_take(EndSearch *search, Worker *worker, uint32_t series, const Rows *rows, uint64_t *mask) {
    const SeriesEnds *ends = search->ends;
    if (series != search->series)
        *search = (EndSearch){ends, search->backward, series, search->backward ? ends->last : ends->first,
                              (UINT64_C(1) << ends->value_count) - 1};
    uint32_t count = mask_count(mask, rows->count);
    for (uint32_t i = 0; count > 0 && i < ends->value_count; i++)
        if (search->values >> i & 1 && has_value(ends->values[i], worker, rows, mask))
            search->values ^= UINT64_C(1) << i;
    /* Taking rows out decodes every column, which pays only if few are left. */
    if (count > search->rows && ends->value_count == 0 && MAX(ends->first, ends->last) <= MAX_END_ROWS)
        keep_end(mask, rows->count, (uint32_t)search->rows, search->backward);
    search->rows -= MIN(count, search->rows);
    return search->rows == 0 && search->values == 0;
}

/* Counts a series' buckets from one end. */
typedef struct {
    bool backward;
    uint64_t left;
    int64_t bucket; /* The last that was counted. */
    bool any;
} BucketCount;

static bool count_in_batch(const ScanPlan *scan, const Expr *filter, Worker *worker, Batch *batch, BucketCount *count,
                           Error *err) {
    Rows rows;
    uint64_t mask[MASK_WORDS];
    if (!scan_batch_rows(scan, filter, worker, batch, &rows, mask, err))
        return false;
    if (!mask_any(mask, rows.count))
        return true;
    Vector *buckets = evaluate_some(scan->ends.bucket, worker, &rows, mask, err), flat;
    if (buckets == NULL || !vector_flatten(buckets, rows.count, &worker->scratch, &flat, err))
        return false;
    for (uint32_t i = 0; i < rows.count && count->left > 0; i++) {
        uint32_t row = count->backward ? rows.count - 1 - i : i;
        Value bucket = vector_value(&flat, row);
        if (mask_get(mask, row) && !bucket.null && (!count->any || bucket.as.i != count->bucket))
            *count = (BucketCount){count->backward, count->left - 1, bucket.as.i, true};
    }
    return true;
}

/* If one series has rows in the buckets that are wanted, then no bucket beyond those is. */
static bool narrow_by_series(Operator *scan, Reader *reader, const uint32_t *series, ScanTarget *target, Error *err) {
    const SeriesEnds *ends = &scan->plan->scan.ends;
    Worker *worker = scan->query->workers;
    BucketCount count = {ends->last > 0, ends->last > 0 ? ends->last : ends->first + UINT64_C(1)};
    reader_set_range(reader, target->range);
    reader_set_end(reader, count.backward, 0);
    reader_seek(reader, series, 1, 0, ALL_FRAGMENTS);
    ArenaMark mark = arena_mark(&worker->scratch);
    for (Batch batch = {.rows = 1}; batch.rows > 0 && count.left > 0; arena_rewind(&worker->scratch, mark))
        if (!reader_next(reader, &batch, err) || !cancel_check(scan->query->cancel, err) ||
            (batch.rows > 0 && !count_in_batch(&scan->plan->scan, target->rest, worker, &batch, &count, err)))
            return false;
    if (count.left == 0 && count.backward)
        target->range.min = MAX(target->range.min, count.bucket);
    else if (count.left == 0)
        target->range.max = MIN(target->range.max, count.bucket - 1);
    return true;
}

/* It tries a few series, since any one of them may have ended early or begun late. */
bool scan_narrow_to_buckets(Operator *scan, ScanTarget *target, Error *err) {
    enum { TRIES = 4, SERIES_PER_TRY = 16 };
    Reader *reader = scan_reader(&scan->plan->scan, target, &scan->budget, err);
    uint32_t stride = MAX(target->series_count / TRIES, SERIES_PER_TRY), next = 0;
    bool done = reader != NULL;
    for (const SeriesPage *page = target->pages; done && page < target->pages + target->page_count; page++) {
        for (; done && next < page->count; next += stride)
            done = narrow_by_series(scan, reader, &page->series[next], target, err);
        next -= page->count;
    }
    reader_destroy(reader);
    return done;
}
