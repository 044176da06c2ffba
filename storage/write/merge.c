/* The series is walked fragment by fragment. A fragment that is touched is decoded and merged into `merged`, from whose
 * front full chunks are cut; before a chunk that is kept, what remains there is encoded.
 *
 * A late row makes its chunk overflow. Splitting that chunk would be cheapest, but the series would then no longer be
 * cut where its neighbours are, and could not share their time blocks. So unless much follows, the overflow is carried
 * through to the end, which leaves the chunks as if the row had come on time. */
#include "storage/write/merge.h"
#include "storage/base/value_text.h"
#include <stdio.h>

enum { CARRY_CHUNKS = 16, PARALLEL_CHUNKS = 4 };

typedef struct {
    Merger *merger;
    const TablePage *page;
    uint32_t series, slot;
    Span rows;           /* Of `incoming`: sorted, and not yet merged. */
    RowSet deleted;      /* In the fragments to come. */
    size_t doomed_count; /* Rows to delete in the current fragment. */
    uint64_t *doomed;    /* A mask of those rows; valid only if there are any. */
} Merge;

Merger merger_make(const Table *table, ChunkMaker **makers, size_t worker, const Cancel *cancel) {
    ColumnBuffer empty = {table->definition, table->budget, cancel};
    return (Merger){table,  cancel, NULL,
                    makers, worker, page_builder(table->definition, table->budget),
                    empty,  empty,  fragment_cache_make(table->definition, table->budget)};
}

void merger_free(Merger *merger) {
    memory_free(merger->picks);
    column_buffer_free(&merger->incoming);
    column_buffer_free(&merger->merged);
    fragment_cache_free(&merger->old_fragments);
    page_builder_free(&merger->builder);
}

ChunkMaker *merger_maker(Merger *merger, size_t worker, Error *err) {
    if (merger->makers[worker] == NULL)
        merger->makers[worker] = chunk_maker_create(merger->table->shared, merger->table->budget, err);
    return merger->makers[worker];
}

static bool has_time(const Merge *merge) { return definition_has_time(merge->merger->table->definition); }

static Text describe(Type type, Value value, char buffer[DATUM_TEXT_MAX]) {
    return value.null ? text_of("NULL") : datum_format(type, value.as, buffer);
}

static void describe_series(const Table *table, uint32_t series, char *out, size_t capacity) {
    const Schema *schema = table_schema(table);
    char buffer[DATUM_TEXT_MAX];
    size_t size = 0;
    out[0] = '\0';
    for (size_t key = 0; key < schema->key_count && size < capacity; key++) {
        const ColumnSchema *column = &schema->columns[schema->keys[key]];
        Text value = describe(column->type, keys_value(table->keys, key, series), buffer);
        size += (size_t)snprintf(out + size, capacity - size, "%s%s=%.*s%s", key == 0 ? "series (" : ", ", column->name,
                                 TEXT_ARGS(value), key + 1 == schema->key_count ? ") of " : "");
    }
}

/* Two rows of `incoming` have the same order: the later is skipped if it repeats the earlier. */
static bool skip_repeat(Merge *merge, size_t earlier, size_t later, Error *err) {
    const Table *table = merge->merger->table;
    const ColumnBuffer *buffer = &merge->merger->incoming;
    int32_t field = has_time(merge) ? column_buffer_compare(buffer, earlier, later) : NO_COLUMN;
    if (field == NO_COLUMN || merge->merger->on_conflict == CONFLICT_SKIP) {
        merge->merger->repeats++;
        merge->merger->conflicts += field != NO_COLUMN;
        return true;
    }
    const Schema *schema = table_schema(table);
    const ColumnSchema *column = &schema->columns[table->definition->fields[field]];
    char series[300], buffers[3][DATUM_TEXT_MAX];
    describe_series(table, merge->series, series, sizeof series);
    Text time =
        datum_format(schema->columns[schema->time].type, (Datum){.i = column_buffer_order(buffer)[later]}, buffers[0]);
    if (merge->merger->on_conflict == CONFLICT_FAIL_WITHOUT_VALUES)
        return error_set(err, SQLSTATE_UNIQUE_VIOLATION, "%stable \"%s\" has two different rows at %.*s", series,
                         schema->name, TEXT_ARGS(time));
    Text one = describe(column->type, column_buffer_field_value(buffer, (size_t)field, earlier), buffers[1]);
    Text other = describe(column->type, column_buffer_field_value(buffer, (size_t)field, later), buffers[2]);
    error_set(err, SQLSTATE_UNIQUE_VIOLATION, "%stable \"%s\" has two different rows at %.*s: \"%s\" is %.*s and %.*s",
              series, schema->name, TEXT_ARGS(time), column->name, TEXT_ARGS(one), TEXT_ARGS(other));
    return error_hint(err, "A series has one row at a time. Does the table's series option lack a column that tells "
                           "these rows apart?");
}

/* A stable merge sort that moves only what overlaps, so rows that are nearly in order cost little. */
static bool sort_rows(const int64_t *order, uint32_t *rows, size_t count, uint32_t *spare, const Cancel *cancel,
                      Error *err) {
    for (size_t run = 1; run < count; run *= 2) {
        for (size_t middle = run; middle < count; middle += 2 * run) {
            if (UNLIKELY((middle - run) % ROWS_PER_CHECK == 0) && count > BATCH_ROWS && !cancel_check(cancel, err))
                return false;
            size_t out = middle, right = middle, end = MIN(middle + run, count), moved = 0;
            while (out > middle - run && order[rows[out - 1]] > order[rows[middle]])
                out--;
            for (; out + moved < middle; moved++)
                spare[moved] = rows[out + moved];
            for (size_t left = 0; left < moved; out++) {
                if (UNLIKELY((out + 1) % ROWS_PER_CHECK == 0) && !cancel_check(cancel, err))
                    return false;
                rows[out] = right < end && order[rows[right]] < order[spare[left]] ? rows[right++] : spare[left++];
            }
        }
    }
    return true;
}

static bool is_sorted(const Merge *merge) {
    const int64_t *order = column_buffer_order(&merge->merger->incoming);
    bool may_tie = !has_time(merge);
    for (size_t row = merge->rows.begin + 1; row < merge->rows.end; row++)
        if (UNLIKELY(order[row] <= order[row - 1]) && !(may_tie && order[row] == ORDER_LAST))
            return false;
    return true;
}

static uint32_t *reserve_picks(Merger *merger, size_t count, Error *err) {
    return ARRAY_RESERVE(merger->table->budget, merger->picks, merger->pick_capacity, count, err) ? merger->picks
                                                                                                  : NULL;
}

/* Leaves a sorted copy without repeats at the end of `incoming`. */
static bool sort_incoming(Merge *merge, Error *err) {
    ColumnBuffer *buffer = &merge->merger->incoming;
    const int64_t *order = column_buffer_order(buffer);
    size_t count = span_rows(merge->rows), kept = 1;
    uint32_t *picks = reserve_picks(merge->merger, 2 * count, err);
    if (picks == NULL)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(i % ROWS_PER_CHECK == 0) && !cancel_check(merge->merger->cancel, err))
            return false;
        picks[i] = (uint32_t)(merge->rows.begin + i);
    }
    if (!sort_rows(order, picks, count, picks + count, merge->merger->cancel, err))
        return false;
    for (size_t i = 1; i < count; i++) {
        if (UNLIKELY(i % ROWS_PER_CHECK == 0) && !cancel_check(merge->merger->cancel, err))
            return false;
        if (order[picks[i]] != order[picks[kept - 1]] || (!has_time(merge) && order[picks[i]] == ORDER_LAST))
            picks[kept++] = picks[i];
        else if (!skip_repeat(merge, picks[kept - 1], picks[i], err))
            return false;
    }
    merge->rows = (Span){buffer->rows, buffer->rows + kept};
    bool ok = column_buffer_reserve(buffer, kept, err);
    for (size_t done = 0; ok && done < kept; done += ROWS_PER_CHECK)
        ok = cancel_check(merge->merger->cancel, err) &&
             column_buffer_gather(buffer, buffer, picks + done, MIN(kept - done, ROWS_PER_CHECK), err);
    return ok;
}

/* The first new row that comes after `order`. */
static size_t first_row_after(const Merge *merge, int64_t order) {
    size_t low = merge->rows.begin, high = merge->rows.end;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (column_buffer_order(&merge->merger->incoming)[middle] <= order)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t chunk_last_order(const Merge *merge, uint32_t index) {
    const Chunk *chunk = page_chunks(merge->page, merge->slot).items[index];
    return has_time(merge) ? chunk_last_time(chunk) : row_id(merge->series, index, chunk->rows - 1U);
}

/* Sets `merge->doomed` to a fragment's deleted rows, and returns their number. Fragments must be asked for in order. */
static size_t find_deleted(Merge *merge, uint32_t index) {
    size_t count = 0;
    const int64_t first = row_id(merge->series, index, 0);
    for (RowSet *set = &merge->deleted; set->begin < set->end && set->begin->first < first + BATCH_ROWS; set->begin++) {
        if (count == 0)
            memset(merge->doomed, 0, MASK_WORDS * sizeof *merge->doomed);
        merge->doomed[(set->begin->first - first) / 64] = set->begin->bits;
        count += (size_t)__builtin_popcountll(set->begin->bits);
    }
    return merge->doomed_count = count;
}

static bool read_fragment(Merge *merge, uint32_t index, ColumnBuffer *buffer, Error *err) {
    PageBuilder *builder = &merge->merger->builder;
    int64_t first_id = row_id(merge->series, index, 0);
    if (index == page_chunk_count(merge->page, merge->slot))
        return page_builder_read_head(builder, merge->slot, first_id, buffer, err);
    return column_buffer_decode(buffer, page_chunks(merge->page, merge->slot).items[index], first_id, &builder->text,
                                err);
}

/* Moves a fragment's surviving rows to `merged`, and with them the new rows that come before its last. */
static bool interleave_fragment(Merge *merge, uint32_t index, Error *err) {
    Merger *merger = merge->merger;
    ColumnBuffer *buffer = &merger->incoming;
    size_t start = buffer->rows, count = 0;
    merger->only_appended = false;
    if (!read_fragment(merge, index, buffer, err))
        return false;
    const int64_t *order = column_buffer_order(buffer);
    size_t among = first_row_after(merge, order[buffer->rows - 1]), *next = &merge->rows.begin;
    uint32_t *picks = reserve_picks(merger, buffer->rows - start + among - *next, err);
    if (picks == NULL)
        return false;
    for (size_t old = start; old < buffer->rows; old++) {
        while (*next < among && order[*next] < order[old])
            picks[count++] = (uint32_t)(*next)++;
        if (merge->doomed_count > 0 && mask_get(merge->doomed, old - start))
            continue;
        picks[count++] = (uint32_t)old;
        if (*next < among && order[*next] == order[old] && !skip_repeat(merge, old, (*next)++, err))
            return false;
    }
    while (*next < among)
        picks[count++] = (uint32_t)(*next)++;
    bool ok = column_buffer_gather(&merger->merged, buffer, picks, count, err);
    buffer->rows = start;
    return ok;
}

static bool has_row_up_to(const Merge *merge, int64_t order) {
    return span_rows(merge->rows) > 0 && column_buffer_order(&merge->merger->incoming)[merge->rows.begin] <= order;
}

static bool merge_fragment(Merge *merge, uint32_t index, Error *err) {
    ColumnBuffer *merged = &merge->merger->merged;
    size_t start = merged->rows;
    if (!read_fragment(merge, index, merged, err))
        return false;
    merge->merger->reopened += merged->rows - start;
    if (merge->doomed_count == 0 && !has_row_up_to(merge, column_buffer_order(merged)[merged->rows - 1]))
        return true;
    merged->rows = start;
    return interleave_fragment(merge, index, err);
}

typedef struct {
    Merger *merger;
    const ColumnBuffer *buffer;
    Span span;
    size_t chunk_rows;
    const Chunk **chunks;
    bool parallel;
} Encoding;

static bool encode_chunk(void *context, size_t index, size_t worker, Error *err) {
    Encoding *job = context;
    size_t begin = job->span.begin + index * job->chunk_rows;
    ChunkMaker *maker = merger_maker(job->merger, job->parallel ? worker : job->merger->worker, err);
    if (maker == NULL || !cancel_check(job->merger->cancel, err))
        return false;
    job->chunks[index] =
        chunk_make(maker, job->buffer, (Span){begin, MIN(begin + job->chunk_rows, job->span.end)}, NULL, err);
    return job->chunks[index] != NULL;
}

static bool encode_span(Merger *merger, const ColumnBuffer *buffer, Span span, size_t chunk_rows, Error *err) {
    if (span_rows(span) == 0)
        return true;
    size_t count = divide_up(span_rows(span), chunk_rows);
    bool parallel = merger->pool != NULL && count >= PARALLEL_CHUNKS;
    Encoding job = {merger, buffer, span, chunk_rows, page_builder_add_chunks(&merger->builder, count, err), parallel};
    return job.chunks != NULL && pool_run(parallel ? merger->pool : NULL, count, encode_chunk, &job, err);
}

static bool encode_merged(Merger *merger, size_t rows, size_t chunk_rows, Error *err) {
    if (!encode_span(merger, &merger->merged, (Span){0, rows}, chunk_rows, err))
        return false;
    column_buffer_drop_front(&merger->merged, rows);
    return true;
}

static bool encode_all_but_one(Merger *merger, Error *err) {
    size_t full = merger->merged.rows / BATCH_ROWS;
    return full <= 1 || encode_merged(merger, (full - 1) * BATCH_ROWS, BATCH_ROWS, err);
}

/* Encodes full chunks from the front of `merged`, but for the last, whose rows may yet be cut evenly with those after
 * it. With a pool, it waits until there are enough chunks for the threads to share. */
static bool encode_surplus(Merger *merger, Error *err) {
    return (merger->pool != NULL && merger->merged.rows < (size_t)4 * PARALLEL_CHUNKS * BATCH_ROWS) ||
           encode_all_but_one(merger, err);
}

/* Adds an old chunk unchanged. The merged rows before it are first cut into chunks of equal size, so that each has room
 * for more late rows. */
static bool keep_chunk(Merger *merger, const Chunk *chunk, Error *err) {
    if (!encode_all_but_one(merger, err))
        return false;
    size_t rows = merger->merged.rows;
    if (rows > 0 && !encode_merged(merger, rows, divide_up(rows, divide_up(rows, BATCH_ROWS)), err))
        return false;
    const Chunk **place = page_builder_add_chunks(&merger->builder, 1, err);
    if (place != NULL)
        *place = chunk_retain(chunk);
    return place != NULL;
}

static bool has_room(const Merger *merger, const Chunk *chunk) {
    enum { LARGE_CHUNK_BYTES = 1024 }; /* Another chunk's headers add about a tenth to that. */
    return chunk->rows < BATCH_ROWS && !(merger->saves_memory && chunk_size(chunk) >= LARGE_CHUNK_BYTES);
}

/* The first of the last chunks that the head's rows join, or their count if they start a new one. When very many
 * series each gain a few rows, encoding their last chunks again is most of the work. So their rows gather in a small
 * chunk first, which joins the one before it once it has grown. */
static uint32_t first_to_extend(const Merge *merge) {
    enum { SMALL_CHUNK_ROWS = BATCH_ROWS / 4, FEW_ROWS = 16 };
    const Merger *merger = merge->merger;
    Chunks list = page_chunks(merge->page, merge->slot);
    const Chunk *last = list.items[list.count - 1], *before = list.count > 1 ? list.items[list.count - 2] : NULL;
    if (!has_room(merger, last))
        return list.count;
    if (!has_many_series(merger->table))
        return list.count - 1;
    size_t rows = last->rows + merge->page->head_rows[merge->slot] + span_rows(merge->rows);
    bool trickles = span_rows(merge->rows) <= FEW_ROWS;
    if (last->rows >= SMALL_CHUNK_ROWS)
        return trickles && rows < BATCH_ROWS ? list.count : list.count - 1;
    if (before == NULL || !has_room(merger, before))
        return list.count - 1;
    return trickles && rows < SMALL_CHUNK_ROWS && before->rows + rows < BATCH_ROWS ? list.count - 1 : list.count - 2;
}

/* `outgrown` says that the head will go into chunks. */
static bool merge_chunks(Merge *merge, bool outgrown, Error *err) {
    Merger *merger = merge->merger;
    Chunks list = page_chunks(merge->page, merge->slot);
    size_t carry = span_rows(merge->rows) > 0 ? CARRY_CHUNKS + span_rows(merge->rows) : 0;
    uint32_t extended = outgrown ? first_to_extend(merge) : list.count;
    for (uint32_t index = 0; index < list.count; index++) {
        const Chunk *chunk = list.items[index];
        if (find_deleted(merge, index) == chunk->rows)
            continue;
        bool gains = span_rows(merge->rows) > 0 && has_row_up_to(merge, chunk_last_order(merge, index));
        bool opened = gains || merge->doomed_count > 0 ||
                      (merger->merged.rows % BATCH_ROWS != 0 && list.count - index <= carry) || index >= extended;
        if (!(opened ? cancel_check(merger->cancel, err) && merge_fragment(merge, index, err)
                     : keep_chunk(merger, chunk, err)) ||
            !encode_surplus(merger, err))
            return false;
    }
    return true;
}

static bool changes_chunks(const Merge *merge, uint32_t chunk_count) {
    return has_row_up_to(merge, chunk_last_order(merge, chunk_count - 1)) ||
           (merge->deleted.begin < merge->deleted.end &&
            merge->deleted.begin->first < row_id(merge->series, chunk_count, 0));
}

/* The new rows that come after all the old ones are encoded where they lie, once `merged` has been topped up. What
 * does not fill a chunk is left there. */
static bool append_rest(Merge *merge, Error *err) {
    Merger *merger = merge->merger;
    ColumnBuffer *merged = &merger->merged;
    Span rows = merge->rows;
    size_t begin = MIN(rows.begin + round_up(merged->rows, BATCH_ROWS) - merged->rows, rows.end);
    size_t end = rows.end - (rows.end - begin) % BATCH_ROWS;
    return column_buffer_copy(merged, &merger->incoming, (Span){rows.begin, begin}, err) &&
           encode_merged(merger, merged->rows / BATCH_ROWS * BATCH_ROWS, BATCH_ROWS, err) &&
           encode_span(merger, &merger->incoming, (Span){begin, end}, BATCH_ROWS, err) &&
           column_buffer_copy(merged, &merger->incoming, (Span){end, rows.end}, err);
}

static bool merge_sorted(Merge *merge, Error *err) {
    Merger *merger = merge->merger;
    uint32_t chunk_count = page_chunk_count(merge->page, merge->slot), head_rows = merge->page->head_rows[merge->slot];
    size_t recent =
        chunk_count > 0 ? first_row_after(merge, chunk_last_order(merge, chunk_count - 1)) : merge->rows.begin;
    bool outgrown = head_rows + (merge->rows.end - recent) > HEAD_ROWS ||
                    (merger->folds_heads && chunk_count > 0 && recent < merge->rows.end);
    bool same_chunks = !outgrown && (chunk_count == 0 || !changes_chunks(merge, chunk_count));
    if (!same_chunks && chunk_count > 0 && !merge_chunks(merge, outgrown, err))
        return false;
    bool as_head = !outgrown && merger->merged.rows == 0 && merge->rows.begin == recent;
    find_deleted(merge, chunk_count);
    if (head_rows > 0 && !merge_fragment(merge, chunk_count, err))
        return false;
    if (!append_rest(merge, err))
        return false;
    PageBuilder *builder = &merger->builder;
    as_head |= builder->chunk_count == builder->listed_count && merger->merged.rows <= HEAD_ROWS;
    size_t rows = merger->merged.rows;
    if (!as_head && rows * column_buffer_column_count(&merger->merged) > MOST_TAIL_VALUES &&
        !encode_merged(merger, rows, BATCH_ROWS, err))
        return false;
    if (same_chunks)
        page_share_chunks(builder->page, merge->slot, merge->page, merge->slot);
    return page_builder_set(builder, merge->slot, &merger->merged, as_head, err);
}

/* An update of an ordinary table keeps every chunk at its size, so row ids stay valid from one round to the next. */
static bool replace_rows(Merge *merge, Error *err) {
    Merger *merger = merge->merger;
    uint32_t count = page_chunk_count(merge->page, merge->slot);
    for (uint32_t index = 0; index < count; index++) {
        const Chunk *chunk = page_chunks(merge->page, merge->slot).items[index];
        size_t replaced = find_deleted(merge, index), begin = merge->rows.begin;
        merge->rows.begin += replaced == chunk->rows ? replaced : 0;
        bool ok = replaced == 0 ? keep_chunk(merger, chunk, err)
                  : replaced == chunk->rows
                      ? column_buffer_copy(&merger->merged, &merger->incoming, (Span){begin, merge->rows.begin}, err)
                      : merge_fragment(merge, index, err);
        bool must_cut = chunk->rows < BATCH_ROWS || index + 1 == count;
        if (!ok ||
            !(must_cut ? encode_merged(merger, merger->merged.rows, BATCH_ROWS, err) : encode_surplus(merger, err)))
            return false;
    }
    find_deleted(merge, count);
    return (merge->page->head_rows[merge->slot] == 0 || merge_fragment(merge, count, err)) &&
           page_builder_set(&merger->builder, merge->slot, &merger->merged, true, err);
}

bool merge_series(Merger *merger, uint32_t series, Span rows, RowSet deleted, Error *err) {
    uint64_t doomed[MASK_WORDS];
    Merge merge = {merger, merger->builder.old, series, series % PAGE_SERIES, rows, deleted, 0, doomed};
    size_t incoming_rows = merger->incoming.rows;
    bool replacing =
        definition_is_ordinary(merger->table->definition) && span_rows(rows) > 0 && deleted.begin < deleted.end;
    merger->merged.rows = 0;
    bool ok = (span_rows(rows) < 2 || is_sorted(&merge) || sort_incoming(&merge, err)) &&
              (replacing ? replace_rows : merge_sorted)(&merge, err);
    merger->incoming.rows = incoming_rows;
    return ok;
}
