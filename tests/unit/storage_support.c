#include "tests/unit/storage_support.h"
#include "storage/base/hash.h"
#include "storage/table/table_parts.h"
#include "storage/table/verify.h"
#include <stdlib.h>

uint64_t dice_roll(Dice *dice) { return hash_word(++dice->state, 7); }

size_t test_rounds(size_t usual) {
    const char *factor = getenv("COUNTERDB_ROUNDS");
    return usual * (factor != NULL ? strtoul(factor, NULL, 10) : 1);
}

Schema sample_schema(const char *name, bool keyed, bool timed) {
    static const ColumnSchema columns[] = {
        {"ts", TYPE_TIMESTAMP}, {"host", TYPE_TEXT},
        {"cpu", TYPE_INTEGER},  {"total", TYPE_BIGINT, .counter = COUNTER_CUMULATIVE},
        {"note", TYPE_TEXT},    {"load", TYPE_DOUBLE, .counter = COUNTER_DELTA, .over = NO_COLUMN}};
    static const uint32_t keys[] = {SAMPLE_HOST, SAMPLE_CPU};
    return (Schema){name, columns, SAMPLE_COLUMNS, keys, keyed ? 2 : 0, timed ? SAMPLE_TIME : NO_COLUMN};
}

Value sample_value(Sample sample, size_t column) {
    static const char words[] = "alpha beta gamma delta alpha beta gamma delta alpha beta gamma delta epsilon zeta";
    uint64_t noise = hash_word(hash_word(sample.series, (uint64_t)sample.time), sample.revision);
    Value null = {.null = true};
    bool has_gaps = sample.series % 3 == 1 && (noise % 7 == 0 || sample.time / 3000 % 4 == 2);
    switch (column) {
    case SAMPLE_TIME: return (Value){.as.i = sample.time};
    case SAMPLE_HOST: return sample.series % 5 == 4 ? null : (Value){.as.text = {words, sample.series % 5}};
    case SAMPLE_CPU: return sample.series / 5 == 1 ? null : (Value){.as.i = sample.series / 5};
    case SAMPLE_TOTAL:
        return has_gaps
                   ? null
                   : (Value){.as.i = sample.series % 4 == 3 ? 9 : sample.time % 5000 * 100 + (int64_t)(noise % 100)};
    case SAMPLE_NOTE: return noise % 11 == 0 ? null : (Value){.as.text = {words + noise % 9, noise / 9 % 60}};
    default:
        return has_gaps ? null
                        : (Value){.as.f = (double)(hash_word(sample.revision, (uint64_t)sample.time) % 1000) / 100};
    }
}

static bool stage_samples(Writer *writer, size_t worker, size_t morsel, const Sample *samples, const int64_t *ids,
                          uint32_t rows, Error *err) {
    static _Thread_local Datum values[SAMPLE_COLUMNS][BATCH_ROWS];
    uint64_t nulls[SAMPLE_COLUMNS][MASK_WORDS] = {0};
    Vector vectors[SAMPLE_COLUMNS + 1];
    Batch batch = {rows, 0, vectors};
    for (size_t column = 0; samples != NULL && column < SAMPLE_COLUMNS; column++) {
        Type type = sample_schema("", false, false).columns[column].type;
        for (size_t row = 0; row < rows; row++)
            values_store(type, values[column], nulls[column], row, sample_value(samples[row], column));
        vectors[batch.column_count++] = vector_flat(type, values[column], nulls[column], rows);
    }
    if (ids != NULL)
        vectors[batch.column_count++] = vector_flat(TYPE_BIGINT, ids, NULL, rows);
    return writer_stage(writer, worker, morsel, &batch, err);
}

bool samples_write(Transaction *transaction, const char *table, const Sample *samples, const int64_t *ids, size_t count,
                   size_t workers, uint64_t *changed, Error *err) {
    enum { MORSEL_ROWS = 1000 };
    WriteMode mode = ids == NULL ? WRITE_INSERT : samples == NULL ? WRITE_DELETE : WRITE_UPDATE;
    Writer *writer = writer_create(transaction, table, mode, NULL, err);
    bool ok = writer != NULL;
    for (size_t morsel = 0, begin = 0; ok && begin < count; morsel++, begin += MORSEL_ROWS)
        ok = stage_samples(writer, morsel * 3 % workers, morsel, samples != NULL ? samples + begin : NULL,
                           ids != NULL ? ids + begin : NULL, (uint32_t)MIN(count - begin, MORSEL_ROWS), err) &&
             (morsel % 5 != 4 || writer_settle(writer, err));
    ok = ok && writer_finish(writer, changed, err);
    writer_destroy(writer);
    return ok;
}

static bool commit_if(Transaction *transaction, bool ok, Error *err) {
    if (!ok)
        transaction_rollback(transaction);
    return ok && transaction_commit(transaction, err);
}

bool samples_commit(Store *store, const char *table, const Sample *samples, size_t count, Error *err) {
    Transaction *transaction = transaction_begin(store, NULL, err);
    return transaction != NULL &&
           commit_if(transaction, samples_write(transaction, table, samples, NULL, count, 1, NULL, err), err);
}

bool sample_table_create(Store *store, Schema schema, Error *err) {
    Transaction *transaction = transaction_begin(store, NULL, err);
    return transaction != NULL && commit_if(transaction, transaction_create_table(transaction, &schema, err), err);
}

/* Aborts if a vector says something about itself that its values belie. */
static void check_claims(Vector *vector, uint32_t rows) {
    Deferred summary = vector->deferred != NULL ? *vector->deferred : (Deferred){0};
    Int128 sum = 0;
    uint32_t present = 0;
    int64_t previous = INT64_MIN;
    vector_load(vector);
    for (size_t row = 0; row < rows; row++) {
        Value value = vector_value(vector, vector_index(vector, row));
        if ((value.null && value.as.wide != 0) || (vector->ascending && (value.null || value.as.i < previous)) ||
            (vector->bounded && !value.null && (value.as.i < vector->min || value.as.i > vector->max)))
            abort();
        previous = value.as.i;
        present += !value.null;
        sum += value.as.i;
    }
    if (summary.summed &&
        (summary.present != present || (type_layout(vector->type) == LAYOUT_INT && summary.sum.wide != sum)))
        abort();
}

bool table_visit(const Table *table, const ScanColumn *columns, uint32_t count, TimeRange range, RowVisitor *visit,
                 void *context, Error *err) {
    Budget budget = {0};
    uint32_t series_count = table_series_count(table), *series = calloc(series_count + 1, sizeof *series);
    for (uint32_t i = 0; i < series_count; i++)
        series[i] = i;
    Reader *reader = reader_create(table, columns, count, range, &budget, err);
    reader_seek(reader, series, series_count, 0, ALL_FRAGMENTS);
    Batch batch;
    bool ok = true;
    while ((ok = reader_next(reader, &batch, err)) && batch.rows > 0) {
        Value values[32];
        for (size_t i = 0; i < count; i++)
            check_claims(&batch.columns[i], batch.rows);
        for (size_t row = 0; row < batch.rows; row++) {
            for (size_t i = 0; i < count; i++)
                values[i] = vector_value(&batch.columns[i], vector_index(&batch.columns[i], row));
            visit(context, values);
        }
    }
    reader_destroy(reader);
    free(series);
    return ok;
}

size_t table_pages_with_layers(const Table *table) {
    size_t count = 0;
    for (size_t index = 0; index < table_page_count(table); index++)
        count += !page_is_packed(table_page(table, index));
    return count;
}

typedef struct {
    uint64_t hash;
    const Schema *schema;
} Digest;

static void digest_text(Digest *digest, const char *text) {
    digest->hash = hash_word(digest->hash, text != NULL ? hash_text(text_of(text)) : 0);
}

static void digest_row(void *context, const Value *values) {
    Digest *digest = context;
    for (size_t i = 0; i < digest->schema->column_count; i++)
        digest->hash =
            hash_word(digest->hash, hash_datum(digest->schema->columns[i].type, values[i].as) + values[i].null);
}

static void digest_table(Digest *digest, const Table *table) {
    const Schema *schema = digest->schema = table_schema(table);
    ScanColumn columns[32];
    if (table_verify(table, NULL) != NULL)
        abort();
    digest_text(digest, schema->name);
    digest->hash = hash_word(digest->hash + schema->unique_count, (uint64_t)(schema->retention + schema->time));
    digest->hash = hash_word(digest->hash, schema->time_unit);
    for (uint32_t i = 0; i < schema->column_count; i++) {
        const ColumnSchema *column = &schema->columns[i];
        columns[i] = (ScanColumn){i};
        digest_text(digest, column->name);
        digest_text(digest, column->default_sql);
        uint64_t facts[] = {column->type,
                            column->not_null,
                            column->in_key,
                            column->counter,
                            (uint64_t)column->over,
                            column->max_length,
                            (uint64_t)(column->wraps_at >> 1)};
        digest->hash = hash_word(digest->hash, hash_text((Text){(const char *)facts, sizeof facts}));
    }
    Error err;
    if (!table_visit(table, columns, schema->column_count, ALL_TIME, digest_row, digest, &err))
        abort();
}

uint64_t catalog_digest(const Catalog *catalog) {
    Digest digest = {0};
    for (size_t i = 0; i < catalog_table_count(catalog); i++)
        digest_table(&digest, catalog_table_at(catalog, i));
    for (size_t i = 0; i < catalog_object_count(catalog); i++) {
        digest.hash += catalog_object_at(catalog, i)->kind;
        digest_text(&digest, catalog_object_at(catalog, i)->name);
        digest_text(&digest, catalog_object_at(catalog, i)->text);
    }
    return digest.hash;
}

uint64_t store_digest(Store *store) {
    const Catalog *catalog = store_snapshot(store);
    uint64_t digest = catalog_digest(catalog);
    catalog_release(catalog);
    return digest;
}
