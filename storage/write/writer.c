/* Rows are merged into a draft of the table in rounds, so a statement of any size stages only so much at a time.
 *
 * Deletions must wait for the end, because merging changes row ids; only an update of an ordinary table keeps them. So
 * a large update of a table with times gathers its new rows in a table on the side, and inserts them at the end. */
#include "storage/write/writer.h"
#include "storage/catalog/store.h"
#include "storage/read/reader.h"
#include "storage/write/maintenance.h"

enum { ROUND_BYTES = 64 << 20, SMALLEST_ROUND_ROWS = 256 * BATCH_ROWS };

struct Writer {
    Transaction *transaction;
    WriteMode mode;
    Budget *budget;
    Edit edit;
    Table *aside;
    Keys *unfinished;                /* Where it adds its new series, which are taken out again unless it finishes. */
    uint32_t *known_ids, *found_ids; /* Those of the next rows, to read or to fill in. At most one is set. */
    atomic_bool may_repeat;          /* The Bloom filter could not rule out a duplicate of some staged unique key. */
};

Writer *writer_create(Transaction *transaction, const char *name, WriteMode mode, const Cancel *cancel, Error *err) {
    transaction_expect(transaction, mode == WRITE_DELETE);
    const Table *table = transaction_find_table(transaction, name, err);
    Writer *writer = table != NULL ? memory_alloc(table->budget, sizeof *writer, err) : NULL;
    if (writer == NULL)
        return NULL;
    *writer = (Writer){transaction, mode, table->budget};
    /* An empty table gets keys of its own, so that a first load that fails leaves no memory behind. */
    if (!edit_begin(&writer->edit, table, transaction->store->pool, cancel, err) ||
        (table->series_count == 0 && !table_clear(writer->edit.draft, err)) ||
        (mode != WRITE_DELETE && !unique_filter_prepare(writer->edit.draft, cancel, err))) {
        writer_destroy(writer);
        return NULL;
    }
    writer->unfinished = keys_retain(writer->edit.draft->keys);
    keys_mark(writer->unfinished);
    return writer;
}

static void forget_new_series(Writer *writer) {
    if (writer->unfinished != NULL && references_count(&writer->unfinished->references) > 1)
        keys_undo(writer->unfinished);
    keys_release(writer->unfinished);
    writer->unfinished = NULL;
}

void writer_destroy(Writer *writer) {
    if (writer == NULL)
        return;
    const Budget *budget = writer->budget;
    size_t used = budget->used;
    edit_end(&writer->edit);
    table_release(writer->aside);
    forget_new_series(writer);
    memory_free(writer);
    give_memory_back(budget, used);
}

bool writer_use_ids(Writer *writer, SeriesIds *ids, Error *err) {
    const Table *draft = writer->edit.draft;
    bool is_known = ids->numbering != 0;
    if (is_known && (ids->numbering != draft->keys->numbering || table_schema(draft)->unique_count > 0))
        return error_set(err, SQLSTATE_SERIALIZATION_FAILURE, "the series of table \"%s\" have changed",
                         table_schema(draft)->name);
    ids->numbering = draft->keys->numbering;
    *(is_known ? &writer->known_ids : &writer->found_ids) = ids->series;
    return true;
}

static bool settle(Edit *edit, Error *err) {
    return stages_settle(edit->stages, edit->worker_count, edit->draft, edit->cancel, err);
}

/* Moves past the ids of the batch that was just staged. */
static bool pass_ids(Writer *writer, const Stage *stage, Error *err) {
    const StagedBatch *batch = stage->batches[stage->batch_count - 1];
    if (writer->known_ids != NULL)
        writer->known_ids += batch->rows;
    if (writer->found_ids == NULL)
        return true;
    if (!settle(&writer->edit, err))
        return false;
    writer->found_ids = mempcpy(writer->found_ids, stage->last_series, batch->rows * sizeof(uint32_t));
    return true;
}

bool writer_stage(Writer *writer, size_t worker, uint64_t morsel, Batch *batch, Error *err) {
    const Table *draft = writer->edit.draft;
    const Schema *schema = table_schema(draft);
    Stage *stage = &writer->edit.stages[worker];
    if (batch->rows == 0)
        return true;
    if (writer->mode == WRITE_DELETE)
        return stage_deletions(stage, batch->columns, batch->rows, err);
    if (draft->filter == NULL || !unique_filter_add(draft->filter, schema, batch))
        atomic_store_explicit(&writer->may_repeat, true, memory_order_relaxed);
    Vector *ids = writer->mode == WRITE_UPDATE ? &batch->columns[schema->column_count] : NULL;
    Vector *order = schema->time != NO_COLUMN ? &batch->columns[schema->time] : ids;
    return (ids == NULL || stage_deletions(stage, ids, batch->rows, err)) &&
           stage_rows(stage, draft, morsel, batch->columns, order, writer->known_ids, batch->rows, err) &&
           pass_ids(writer, stage, err);
}

void writer_always_merge(Writer *writer) { writer->edit.only_merges = true; }
void writer_allow_layers(Writer *writer) { writer->edit.allows_layers = true; }

void writer_on_conflict(Writer *writer, ConflictAction action) { writer->edit.on_conflict = action; }
uint64_t writer_conflicts(const Writer *writer) { return writer->edit.conflicts; }

bool writer_keys_are_new(const Writer *writer) { return !writer->may_repeat; }

/* Each round re-encodes the last chunk of every series and copies its list, so it should bring a chunk for each, and
 * grow with the table. But a small round stays in the processor's caches. New series mostly grow in step, so it ends
 * when they are just past the end of a chunk, and leave little to encode again. */
static size_t rows_for_round(const Edit *edit) {
    enum { MARGIN = BATCH_ROWS / 16 };
    const Table *draft = edit->draft;
    size_t new_series = draft->series_count - edit->old_series_count, layer = new_series * BATCH_ROWS;
    size_t least = SMALLEST_ROUND_ROWS + draft->totals.rows / 128 + 2 * (size_t)BATCH_ROWS * edit->old_series_count;
    if (new_series == 0)
        return least;
    return round_up(edit->inserted + least + layer / 4, layer) + new_series * MARGIN - edit->inserted;
}

/* Rows in no order reopen everything each time, and then rounds are as large as memory allows. */
static bool round_is_due(const Edit *edit) {
    const Table *draft = edit->draft;
    size_t rows = 0, bytes = 0, most_bytes = stage_most_bytes(draft->budget, MAX(ROUND_BYTES, draft->totals.rows / 2));
    for (size_t i = 0; i < edit->worker_count; i++) {
        rows += edit->stages[i].rows;
        bytes += edit->stages[i].bytes;
    }
    most_bytes /= edit->memory_is_short ? 8 : 1;
    return bytes >= most_bytes || (rows >= rows_for_round(edit) && edit->reopened <= edit->inserted);
}

bool writer_settle(Writer *writer, Error *err) {
    Edit *edit = &writer->edit;
    const Definition *definition = edit->draft->definition;
    if (!settle(edit, err))
        return false;
    if (writer->mode == WRITE_DELETE || !round_is_due(edit))
        return true;
    if (writer->mode == WRITE_INSERT || definition_is_ordinary(definition))
        return edit_apply(edit, err);
    if (!definition_has_time(definition))
        return true;
    if (writer->aside == NULL) {
        if ((writer->aside = table_draft(edit->draft, err)) == NULL)
            return false;
        table_drop_rows(writer->aside);
    }
    return edit_apply_aside(edit, writer->aside, err);
}

static bool insert_page(Writer *writer, Reader *reader, uint32_t first, Error *err) {
    uint32_t series[PAGE_SERIES];
    for (uint32_t slot = 0; slot < PAGE_SERIES; slot++)
        series[slot] = first + slot;
    reader_seek(reader, series, PAGE_SERIES, 0, ALL_FRAGMENTS);
    for (Batch batch;
         reader_next(reader, &batch, err) && writer_stage(writer, 0, 0, &batch, err) && writer_settle(writer, err);)
        if (batch.rows == 0)
            return true;
    return false;
}

static bool insert_aside(Writer *writer, Error *err) {
    const Table *aside = writer->aside;
    Reader *reader = reader_of_values(aside, err);
    bool ok = reader != NULL;
    writer->mode = WRITE_INSERT;
    for (uint32_t first = 0; ok && first < aside->series_count; first += PAGE_SERIES)
        ok = insert_page(writer, reader, first, err);
    writer->mode = WRITE_UPDATE;
    reader_destroy(reader);
    return ok && edit_apply(&writer->edit, err);
}

bool writer_finish(Writer *writer, uint64_t *rows, Error *err) {
    Edit *edit = &writer->edit;
    if (!settle(edit, err) || (writer->aside != NULL && !edit_apply_aside(edit, writer->aside, err)) ||
        !edit_apply(edit, err) || (writer->aside != NULL && !insert_aside(writer, err)))
        return false;
    uint64_t changed = writer->mode == WRITE_INSERT ? edit->inserted : edit->deleted;
    if (rows != NULL)
        *rows = changed;
    if (changed == 0) {
        forget_new_series(writer);
        return true;
    }
    if (!maintenance_run(edit, err) || !transaction_put_table(writer->transaction, edit->draft, err))
        return false;
    keys_shed_index(edit->draft->keys, edit->old_series_count);
    keys_release(writer->unfinished);
    writer->unfinished = NULL;
    return true;
}
