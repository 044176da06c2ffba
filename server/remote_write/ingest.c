#include "server/remote_write/ingest.h"
#include "sql/formats/prometheus/table.h"
#include "storage/catalog/catalog.h"

#define SOURCE "remote_write"

typedef struct {
    Connection *connection;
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

/* What one batch's vectors point to. Names and labels come in runs, so that a series is looked up only once. */
typedef struct {
    Text names[BATCH_ROWS], labels[BATCH_ROWS];
    int64_t times[BATCH_ROWS];
    double values[BATCH_ROWS];
    uint64_t no_value[MASK_WORDS], no_gauge[MASK_WORDS];
    uint16_t run_ends[BATCH_ROWS];
} BatchRoom;

static uint32_t fill_room(BatchRoom *room, const WriteRequest *request, const RemoteSample *samples, uint32_t rows) {
    uint32_t runs = 0;
    memset(room->no_value, 0, sizeof room->no_value);
    memset(room->no_gauge, 0, sizeof room->no_gauge);
    for (uint32_t row = 0; row < rows; row++) {
        RemoteSample sample = samples[row];
        if (row == 0 || sample.series != samples[row - 1].series) {
            room->names[runs] = request->series[sample.series].name;
            room->labels[runs++] = request->series[sample.series].labels;
        }
        room->run_ends[runs - 1] = (uint16_t)(row + 1);
        room->times[row] = sample.time;
        room->values[row] = sample.kind == SAMPLE_SCRAPED ? sample.value : 0;
        if (sample.kind != SAMPLE_SCRAPED)
            mask_set(room->no_gauge, row);
        if (sample.kind == SAMPLE_STALE)
            mask_set(room->no_value, row);
    }
    return runs;
}

static Vector key_vector(const Text *texts, const BatchRoom *room, uint32_t runs, uint32_t rows) {
    return runs == rows ? vector_flat(TYPE_TEXT, texts, NULL, rows)
                        : (Vector){TYPE_TEXT, SHAPE_RUNS, .size = runs, .values = texts, .map = room->run_ends};
}

static Vector double_vector(const double *values, const uint64_t *nulls, uint32_t rows) {
    return vector_flat(TYPE_DOUBLE, values, mask_any(nulls, rows) ? nulls : NULL, rows);
}

/* The protocol sends no type with a sample. Columns that a user has added are left NULL. */
static bool make_batch(WriteRequest *request, size_t first, const Schema *schema, const int32_t *places, Batch *out,
                       Error *err) {
    static const Value null = {.null = true}, source = {.as.text = {SOURCE, sizeof SOURCE - 1}};
    static const Value untyped = {.as.text = {"untyped", sizeof "untyped" - 1}};
    uint32_t rows = (uint32_t)MIN(request->sample_count - first, BATCH_ROWS);
    BatchRoom *room = arena_alloc(&request->arena, sizeof *room, err);
    Vector *columns = room != NULL ? ARENA_ARRAY(&request->arena, Vector, schema->column_count, err) : NULL;
    if (columns == NULL)
        return false;
    uint32_t runs = fill_room(room, request, request->samples + first, rows);
    for (uint32_t i = 0; i < schema->column_count; i++)
        columns[i] = vector_constant(schema->columns[i].type, &null);
    columns[places[PROMETHEUS_SOURCE]] = vector_constant(TYPE_TEXT, &source);
    columns[places[PROMETHEUS_NAME]] = key_vector(room->names, room, runs, rows);
    columns[places[PROMETHEUS_LABELS]] = key_vector(room->labels, room, runs, rows);
    columns[places[PROMETHEUS_TYPE]] = vector_constant(TYPE_TEXT, &untyped);
    columns[places[PROMETHEUS_TS]] = vector_flat(TYPE_TIMESTAMP, room->times, NULL, rows);
    columns[places[PROMETHEUS_GAUGE]] = double_vector(room->values, room->no_gauge, rows);
    columns[places[PROMETHEUS_VALUE]] = double_vector(room->values, room->no_value, rows);
    *out = (Batch){rows, schema->column_count, columns};
    return true;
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

static bool append(const Ingest *ingest, const Table *table, Error *err) {
    WriteRequest *request = ingest->request;
    int32_t places[PROMETHEUS_COLUMNS];
    if (!find_columns(table_schema(table), places, err))
        return false;
    drop_expired(ingest, table);
    size_t count = divide_up(request->sample_count, BATCH_ROWS);
    Batch *batches = ARENA_ARRAY(&request->arena, Batch, count, err);
    for (size_t i = 0; batches != NULL && i < count; i++)
        if (!make_batch(request, i * BATCH_ROWS, table_schema(table), places, &batches[i], err))
            return false;
    Outcome outcome;
    if (batches == NULL || !connection_append(ingest->connection, PROMETHEUS_TABLE, batches, count, &outcome, err))
        return false;
    ingest->counts->stored = outcome.rows;
    ingest->counts->conflicting = outcome.conflicts;
    ingest->counts->repeated = request->sample_count - outcome.rows - outcome.conflicts;
    return true;
}

static bool is_ready(const Table *table) {
    return table != NULL && !column_is_to_be_added(table_schema(table), &prometheus_value_column);
}

/* The first statement takes the turn to write, so that the table is looked at by one sender at a time. */
static bool prepare_table(const Ingest *ingest, Store *store, Error *err) {
    Connection *connection = ingest->connection;
    Arena *arena = &ingest->request->arena;
    connection_begin_group(connection);
    bool ok =
        connection_run(connection, "CREATE TABLE IF NOT EXISTS " PROMETHEUS_TABLE PROMETHEUS_TABLE_SQL, NULL, err);
    const Catalog *catalog = store_snapshot(store);
    const Table *table = catalog_find_table(catalog, PROMETHEUS_TABLE);
    for (size_t step = 0; ok && table != NULL && !is_ready(table) && step < ADD_COLUMN_STEPS; step++) {
        const char *sql = add_column_sql(&prometheus_value_column, PROMETHEUS_TABLE, step, arena, err);
        ok = sql != NULL && connection_run(connection, sql, NULL, err);
    }
    catalog_release(catalog);
    if (!ok)
        connection_fail(connection);
    return connection_end_group(connection, ok ? err : &(Error){0}) && ok;
}

bool ingest_request(Database *database, Connection *connection, WriteRequest *request, SampleCounts *counts,
                    Error *err) {
    Ingest ingest = {connection, request, counts};
    Store *store = database_store(database);
    *counts = (SampleCounts){.invalid = request->invalid};
    for (bool done = request->sample_count == 0; !done;) {
        const Catalog *catalog = store_snapshot(store);
        const Table *table = catalog_find_table(catalog, PROMETHEUS_TABLE);
        done = is_ready(table);
        bool ok = done ? append(&ingest, table, err) : prepare_table(&ingest, store, err);
        catalog_release(catalog);
        if (!ok)
            return false;
    }
    return true;
}
