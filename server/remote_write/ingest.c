#include "server/remote_write/ingest.h"
#include "sql/formats/prometheus/table.h"
#include "storage/write/writer.h"

#define SOURCE "remote_write"

typedef struct {
    Store *store;
    Connection *connection;
    SeriesCache *cache;
    WriteRequest *request;
    SampleCounts *counts;
} Ingest;

/* Drops the samples that the table's retention would refuse, even if the turn to write takes a moment. */
static void drop_expired(const Ingest *ingest, const Table *table) {
    WriteRequest *request = ingest->request;
    const Schema *schema = table_schema(table);
    if (schema->retention == 0)
        return;
    ColumnStats times = table_column_stats(table, (uint32_t)schema->time);
    int64_t latest = times.bounded ? times.max : INT64_MIN;
    for (size_t i = 0; i < request->sample_count; i++)
        latest = MAX(latest, request->samples[i].time);
    Int128 horizon = (Int128)MIN(latest, clock_timestamp() + MICROS_PER_SECOND / 10) - schema->retention;
    size_t kept = 0;
    for (const RemoteSample *sample = request->samples; sample < request->samples + request->sample_count; sample++) {
        if (sample->time >= horizon)
            request->samples[kept++] = *sample;
        else
            ingest->counts->expired += sample->kind != SAMPLE_ZERO;
    }
    request->sample_count = kept;
}

/* What the vectors of a batch's keys point to. They come in runs, so that a series is looked up only once. */
typedef struct {
    Text names[BATCH_ROWS], labels[BATCH_ROWS];
    uint16_t run_ends[BATCH_ROWS];
} KeyRoom;

static Vector key_vector(const Text *texts, const KeyRoom *room, uint32_t runs, uint32_t rows) {
    return runs == rows ? vector_flat(TYPE_TEXT, texts, NULL, rows)
                        : (Vector){TYPE_TEXT, SHAPE_RUNS, .size = runs, .values = texts, .map = room->run_ends};
}

static bool fill_keys(WriteRequest *request, const RemoteSample *samples, const int32_t *places, Batch *batch,
                      Error *err) {
    KeyRoom *room = arena_alloc(&request->arena, sizeof *room, err);
    if (room == NULL)
        return false;
    uint32_t runs = 0;
    for (uint32_t row = 0; row < batch->rows; row++) {
        if (row == 0 || samples[row].series != samples[row - 1].series) {
            room->names[runs] = request->series[samples[row].series].name;
            room->labels[runs++] = request->series[samples[row].series].labels;
        }
        room->run_ends[runs - 1] = (uint16_t)(row + 1);
    }
    batch->columns[places[PROMETHEUS_NAME]] = key_vector(room->names, room, runs, batch->rows);
    batch->columns[places[PROMETHEUS_LABELS]] = key_vector(room->labels, room, runs, batch->rows);
    return true;
}

typedef struct {
    int64_t times[BATCH_ROWS];
    double values[BATCH_ROWS];
    uint64_t no_value[MASK_WORDS], no_gauge[MASK_WORDS];
} SampleRoom;

static Vector double_vector(const double *values, const uint64_t *nulls, uint32_t rows) {
    return vector_flat(TYPE_DOUBLE, values, mask_any(nulls, rows) ? nulls : NULL, rows);
}

static bool fill_samples(Arena *arena, const RemoteSample *samples, const int32_t *places, Batch *batch, Error *err) {
    SampleRoom *room = arena_alloc(arena, sizeof *room, err);
    if (room == NULL)
        return false;
    memset(room->no_value, 0, sizeof room->no_value);
    memset(room->no_gauge, 0, sizeof room->no_gauge);
    for (uint32_t row = 0; row < batch->rows; row++) {
        RemoteSample sample = samples[row];
        room->times[row] = sample.time;
        room->values[row] = sample.kind == SAMPLE_SCRAPED ? sample.value : 0;
        if (sample.kind != SAMPLE_SCRAPED)
            mask_set(room->no_gauge, row);
        if (sample.kind == SAMPLE_STALE)
            mask_set(room->no_value, row);
    }
    batch->columns[places[PROMETHEUS_TS]] = vector_flat(TYPE_TIMESTAMP, room->times, NULL, batch->rows);
    batch->columns[places[PROMETHEUS_GAUGE]] = double_vector(room->values, room->no_gauge, batch->rows);
    batch->columns[places[PROMETHEUS_VALUE]] = double_vector(room->values, room->no_value, batch->rows);
    return true;
}

/* The protocol sends no type with a sample. Columns that a user has added are left NULL. */
static bool make_batch(WriteRequest *request, size_t first, const Schema *schema, const int32_t *places, Batch *out,
                       Error *err) {
    static const Value null = {.null = true}, source = {.as.text = {SOURCE, sizeof SOURCE - 1}};
    static const Value untyped = {.as.text = {"untyped", sizeof "untyped" - 1}};
    Vector *columns = ARENA_ARRAY(&request->arena, Vector, schema->column_count, err);
    if (columns == NULL)
        return false;
    for (uint32_t i = 0; i < schema->column_count; i++)
        columns[i] = vector_constant(schema->columns[i].type, &null);
    columns[places[PROMETHEUS_SOURCE]] = vector_constant(TYPE_TEXT, &source);
    columns[places[PROMETHEUS_TYPE]] = vector_constant(TYPE_TEXT, &untyped);
    *out = (Batch){(uint32_t)MIN(request->sample_count - first, BATCH_ROWS), schema->column_count, columns};
    return fill_samples(&request->arena, request->samples + first, places, out, err) &&
           (request->numbering != 0 || fill_keys(request, request->samples + first, places, out, err));
}

static bool find_columns(const Schema *schema, int32_t *places, Error *err) {
    for (size_t i = 0; i < PROMETHEUS_COLUMNS; i++) {
        const Field *field = &prometheus_fields[i];
        places[i] = schema_find_column(schema, field->name);
        bool is_filled = i != PROMETHEUS_RECORDING && i != PROMETHEUS_COUNTER;
        if (is_filled && (places[i] == NO_COLUMN || schema->columns[places[i]].type != field->type))
            return error_set(err, SQLSTATE_UNDEFINED_COLUMN, "table \"%s\" has no column \"%s\" of type %s",
                             schema->name, field->name, type_name(field->type));
    }
    return schema->time == places[PROMETHEUS_TS] ||
           error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION, "the time of table \"%s\" is not \"ts\"", schema->name);
}

/* Whether a name and labels always give one series, and serve for nothing else. A user may have made the table. */
static bool has_usual_key(const Schema *schema, const int32_t *places) {
    bool usual = schema->unique_count == 0 && schema->key_count > PROMETHEUS_LABELS - PROMETHEUS_SOURCE &&
                 schema->key_count <= PROMETHEUS_TS - PROMETHEUS_SOURCE;
    for (size_t key = 0; usual && key < schema->key_count; key++)
        usual = (int32_t)schema->keys[key] == places[PROMETHEUS_SOURCE + key];
    return usual;
}

static void remember_series(SeriesCache *cache, const WriteRequest *request, SeriesIds ids) {
    bool has_room = true;
    pthread_rwlock_wrlock(&cache->lock);
    for (size_t i = 0; has_room && i < request->sample_count; i++) {
        const RemoteSeries *series = &request->series[request->samples[i].series];
        if (series->sent.size > 0 && (i == 0 || ids.series[i] != ids.series[i - 1]))
            has_room = series_cache_add(cache, ids.numbering, series->sent, series->name, ids.series[i]);
    }
    pthread_rwlock_unlock(&cache->lock);
}

/* `ids` is as for `connection_append_series`. */
static bool append_samples(const Ingest *ingest, const Schema *schema, const int32_t *places, SeriesIds *ids,
                           Error *err) {
    WriteRequest *request = ingest->request;
    size_t count = divide_up(request->sample_count, BATCH_ROWS);
    Batch *batches = ARENA_ARRAY(&request->arena, Batch, count, err);
    for (size_t i = 0; batches != NULL && i < count; i++)
        if (!make_batch(request, i * BATCH_ROWS, schema, places, &batches[i], err))
            return false;
    Outcome outcome;
    if (batches == NULL ||
        !connection_append_series(ingest->connection, PROMETHEUS_TABLE, batches, count, ids, &outcome, err))
        return false;
    ingest->counts->stored = outcome.rows;
    ingest->counts->conflicting = outcome.conflicts;
    ingest->counts->repeated = request->sample_count - outcome.rows - outcome.conflicts;
    return true;
}

static bool append(const Ingest *ingest, const Table *table, Error *err) {
    WriteRequest *request = ingest->request;
    const Schema *schema = table_schema(table);
    int32_t places[PROMETHEUS_COLUMNS];
    if (!find_columns(schema, places, err))
        return false;
    drop_expired(ingest, table);
    if (ingest->cache == NULL || !has_usual_key(schema, places))
        return request->numbering == 0 ? append_samples(ingest, schema, places, NULL, err)
                                       : error_set(err, SQLSTATE_SERIALIZATION_FAILURE, "the table's key has changed");
    SeriesIds ids = {request->numbering, arena_alloc(&request->arena, request->sample_count * sizeof(uint32_t), err)};
    for (size_t i = 0; ids.series != NULL && i < request->sample_count; i++)
        ids.series[i] = request->samples[i].series;
    if (ids.series == NULL || !append_samples(ingest, schema, places, &ids, err))
        return false;
    if (request->numbering == 0)
        remember_series(ingest->cache, request, ids);
    return true;
}

static bool is_ready(const Table *table) { return table != NULL && !prometheus_table_is_outdated(table_schema(table)); }

typedef struct {
    Receiver receiver;
    bool *has_rows;
} RowNoter;

static bool note_rows(Sink *self, Worker *worker, Batch *batch, Error *err) {
    return *((RowNoter *)self)->has_rows = true;
}

static bool run_for_upgrade(void *connection, const char *sql, bool *has_rows, Error *err) {
    RowNoter noter = {{{.name = "Check", .ordered = true, .take = note_rows}}, has_rows};
    return connection_run(connection, sql, has_rows != NULL ? &noter.receiver : NULL, err);
}

/* The first statement takes the turn to write, so that the table is looked at by one sender at a time. */
static bool prepare_table(const Ingest *ingest, Error *err) {
    Connection *connection = ingest->connection;
    Upgrade upgrade = {PROMETHEUS_TABLE, &ingest->request->arena, run_for_upgrade, connection};
    connection_begin_group(connection);
    bool ok =
        connection_run(connection, "CREATE TABLE IF NOT EXISTS " PROMETHEUS_TABLE PROMETHEUS_TABLE_SQL, NULL, err);
    const Catalog *catalog = store_snapshot(ingest->store);
    const Table *table = catalog_find_table(catalog, PROMETHEUS_TABLE);
    ok = ok && (table == NULL || prometheus_table_upgrade(&upgrade, table_schema(table), err));
    catalog_release(catalog);
    if (!ok)
        connection_fail(connection);
    return connection_end_group(connection, ok ? err : &(Error){0}) && ok;
}

static bool store_request(const Ingest *ingest, Error *err) {
    *ingest->counts = (SampleCounts){.invalid = ingest->request->invalid};
    for (bool done = ingest->request->sample_count == 0; !done;) {
        const Catalog *catalog = store_snapshot(ingest->store);
        const Table *table = catalog_find_table(catalog, PROMETHEUS_TABLE);
        done = is_ready(table);
        bool ok = done ? append(ingest, table, err) : prepare_table(ingest, err);
        catalog_release(catalog);
        if (!ok)
            return false;
    }
    return true;
}

bool ingest_message(Database *database, Connection *connection, SeriesCache *cache, Text message, WriteRequest *request,
                    SampleCounts *counts, Error *err) {
    Ingest ingest = {database_store(database), connection, cache, request, counts};
    if (cache != NULL && write_request_recognise(request, message, cache)) {
        if (store_request(&ingest, err))
            return true;
        series_cache_clear(cache); /* Its ids may be out of date, or its memory needed. */
        if (strcmp(err->sqlstate, SQLSTATE_SERIALIZATION_FAILURE) != 0)
            return false;
        error_clear(err);
    }
    return write_request_decode(request, message, err) && store_request(&ingest, err);
}
