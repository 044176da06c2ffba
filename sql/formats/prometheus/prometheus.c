#include "sql/formats/prometheus/prometheus.h"
#include "sql/formats/prometheus/line.h"
#include "sql/io/input.h"
#include "storage/base/calendar.h"
#include "storage/base/hash.h"
#include "storage/base/value_text.h"
#include <math.h>

enum { FIELD_COUNT = 8, USUAL_LINE_SIZE = 80 };

static const Field read_fields[] = {{"file", TYPE_TEXT},         {"ts", TYPE_TIMESTAMP}, {"name", TYPE_TEXT},
                                    {"labels", TYPE_TEXT},       {"type", TYPE_TEXT},    {"value", TYPE_DOUBLE},
                                    {"cumulative", TYPE_BOOLEAN}};
static const Field import_fields[FIELD_COUNT] = {
    {"source", TYPE_TEXT}, {"ts", TYPE_TIMESTAMP},   {"name", TYPE_TEXT},    {"labels", TYPE_TEXT},
    {"type", TYPE_TEXT},   {"counter", TYPE_DOUBLE}, {"gauge", TYPE_DOUBLE}, {"recording", TYPE_BIGINT}};
const char prometheus_table_sql[] = "(recording BIGINT, source TEXT, name TEXT, labels TEXT, type TEXT, ts TIMESTAMP,"
                                    " counter DOUBLE PRECISION CUMULATIVE, gauge DOUBLE PRECISION) WITH (series = "
                                    "'source, name, labels, type', time = 'ts')";

typedef struct {
    Source source;
    const Session *session;
    Files files;
    Recording recording;
} PrometheusSource;

typedef struct Family {
    Text name;
    const char *type;
    struct Family *next; /* In its bucket. */
} Family;

typedef enum { DIALECT_UNKNOWN, DIALECT_PROMETHEUS, DIALECT_OPENMETRICS } Dialect;

typedef struct {
    const PrometheusSource *source;
    const File *file;
    Text origin;
    Dialect dialect;
    Family **families;
    size_t family_count, bucket_count;
    Arena lasting, passing; /* For the file; for the batch. */
    Batch batch;
} Scrape;

static Family **bucket_of(const Scrape *scrape, Text name) {
    return &scrape->families[hash_text(name) & (scrape->bucket_count - 1)];
}

static bool grow_buckets(Scrape *scrape, Error *err) {
    Family **old = scrape->families;
    size_t old_count = scrape->bucket_count;
    scrape->bucket_count = MAX(4 * old_count, 256);
    if ((scrape->families = (Family **)ARENA_ARRAY(&scrape->lasting, Family *, scrape->bucket_count, err)) == NULL)
        return false;
    for (size_t i = 0; i < old_count; i++) {
        for (Family *family = old[i], *next = NULL; family != NULL; family = next) {
            next = family->next;
            family->next = *bucket_of(scrape, family->name);
            *bucket_of(scrape, family->name) = family;
        }
    }
    return true;
}

static Family *find_family(const Scrape *scrape, Text name) {
    Family *family = *bucket_of(scrape, name);
    while (family != NULL && !text_equal(family->name, name))
        family = family->next;
    return family;
}

static bool read_comment(Scrape *scrape, Text text, Error *err) {
    static const char *const types[] = {"counter", "gauge",          "histogram", "summary", "untyped",
                                        "unknown", "gaugehistogram", "stateset",  "info"};
    text = text_trim(text);
    if (!text_take(&text, "TYPE ") && !text_take(&text, "TYPE\t"))
        return true;
    Text name = prometheus_take_name(&text);
    size_t type = 0;
    while (type < COUNT_OF(types) && !text_is(text_trim(text), types[type]))
        type++;
    if (type == COUNT_OF(types))
        return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "unknown metric type \"%.*s\"", TEXT_ARGS(text_trim(text)));
    Family *family = find_family(scrape, name);
    if (family == NULL) {
        if ((++scrape->family_count > scrape->bucket_count && !grow_buckets(scrape, err)) ||
            (family = ARENA_NEW(&scrape->lasting, Family, err)) == NULL ||
            (name.data = arena_string(&scrape->lasting, name, err)) == NULL)
            return false;
        *family = (Family){name, .next = *bucket_of(scrape, name)};
        *bucket_of(scrape, name) = family;
    }
    family->type = types[type];
    return true;
}

/* A histogram's buckets, and the sum and count of a histogram or a summary, are running totals too. */
static const char *type_of(const Scrape *scrape, Text name, bool *cumulative) {
    static const char *const parts[] = {"_total", "_bucket", "_sum", "_count", "_created", "_gsum", "_gcount", "_info"};
    enum { CUMULATIVE_PARTS = 4 };
    const Family *family = find_family(scrape, name);
    *cumulative = family != NULL && strcmp(family->type, "counter") == 0;
    for (size_t i = 0; family == NULL && i < COUNT_OF(parts); i++) {
        if (!text_ends(name, parts[i]) ||
            (family = find_family(scrape, (Text){name.data, name.size - strlen(parts[i])})) == NULL)
            continue;
        bool distribution = strcmp(family->type, "histogram") == 0 || strcmp(family->type, "summary") == 0;
        *cumulative = i == 0 ? strcmp(family->type, "counter") == 0 : i < CUMULATIVE_PARTS && distribution;
    }
    return family != NULL ? family->type : "untyped";
}

/* Only OpenMetrics ends in "# EOF". */
static bool find_dialect(Scrape *scrape, Error *err) {
    Input *input = input_open(scrape->source->session, scrape->file, err);
    Text line = text_of("");
    bool ok = input != NULL;
    while (ok && line.data != NULL && !text_is(line, "# EOF"))
        ok = input_line(input, &line, err);
    scrape->dialect = line.data != NULL ? DIALECT_OPENMETRICS : DIALECT_PROMETHEUS;
    input_close(input);
    return ok;
}

/* Prometheus counts whole milliseconds, and OpenMetrics seconds. For times since 1973 the size tells which. */
static bool read_time(Scrape *scrape, Text text, int64_t *out, Error *err) {
    Datum number;
    if (!datum_parse(TYPE_DOUBLE, text, &number, err) || !(fabs(number.f) < 1e15))
        return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "\"%.*s\" is not a timestamp", TEXT_ARGS(text));
    bool small = fabs(number.f) < 1e11, recent_seconds = number.f >= 1e9 || text_holds(text, ".");
    if (small && !recent_seconds && scrape->dialect == DIALECT_UNKNOWN && !find_dialect(scrape, err))
        return false;
    bool seconds = small && (recent_seconds || scrape->dialect == DIALECT_OPENMETRICS);
    return timestamp_check((Int128)round(number.f * (seconds ? MICROS_PER_SECOND : 1000)), out, err);
}

static bool start_batch(Scrape *scrape, Error *err) {
    const Source *source = &scrape->source->source;
    arena_reset(&scrape->passing);
    scrape->batch = (Batch){0, source->field_count, ARENA_ARRAY(&scrape->passing, Vector, source->field_count, err)};
    for (uint32_t i = 0; scrape->batch.columns != NULL && i < source->field_count; i++) {
        Type type = source->fields[i].type;
        Vector *column = &scrape->batch.columns[i];
        *column = vector_flat(type, arena_alloc(&scrape->passing, BATCH_ROWS * type_width(type), err),
                              ARENA_ARRAY(&scrape->passing, uint64_t, MASK_WORDS, err), 0);
        if (column->values == NULL || column->nulls == NULL)
            return false;
    }
    return scrape->batch.columns != NULL;
}

static bool read_sample(Scrape *scrape, Text line, Error *err) {
    PrometheusSample sample;
    bool cumulative, importing = scrape->batch.column_count == FIELD_COUNT;
    Value ts = {.as.i = scrape->file->modified};
    if (!prometheus_read_sample(line, &scrape->passing, &sample, err) ||
        (sample.time.size > 0 && !read_time(scrape, sample.time, &ts.as.i, err)))
        return false;
    ts.null = sample.time.size == 0 && !importing;
    Text type = text_of(type_of(scrape, sample.name, &cumulative));
    Value row[FIELD_COUNT] = {{.as.text = scrape->origin}, ts,
                              {.as.text = sample.name},    {.as.text = sample.labels},
                              {.as.text = type},           {.as.f = sample.value},
                              {.as.i = cumulative}};
    if (importing) {
        row[5].null = !cumulative || isnan(sample.value); /* Not measured; as a number it would spoil every increase. */
        row[6] = (Value){.as.f = sample.value, .null = cumulative};
        row[7].as.i = scrape->source->recording.number;
    }
    for (Vector *column = scrape->batch.columns; column < scrape->batch.columns + scrape->batch.column_count; column++)
        values_store(column->type, (void *)column->values, (uint64_t *)column->nulls, column->size++,
                     row[column - scrape->batch.columns]);
    scrape->batch.rows++;
    return true;
}

static bool emit_batch(Operator *op, Worker *worker, size_t index, Error *err) {
    Batch *batch = &((Scrape *)source_state(op))->batch;
    for (Vector *column = batch->columns; column < batch->columns + batch->column_count; column++)
        column->nulls = mask_any(column->nulls, batch->rows) ? column->nulls : NULL;
    return source_emit(op, worker, batch, err);
}

static bool read_lines(Scrape *scrape, Input *input, Operator *op, Error *err) {
    bool any = false;
    for (Text line = text_of(""); line.data != NULL && operator_is_wanted(op);) {
        if (!start_batch(scrape, err))
            return false;
        while (scrape->batch.rows < BATCH_ROWS && line.data != NULL) {
            if (!input_line(input, &line, err))
                return false;
            Text text = text_trim(line);
            if (text.size > 0 &&
                !(text_take(&text, "#") ? read_comment(scrape, text, err) : read_sample(scrape, text, err)))
                return input_blame_line(input, err);
        }
        any |= scrape->batch.rows > 0;
        if (!operator_produce(op, 1, emit_batch, err))
            return false;
    }
    return any || !operator_is_wanted(op) ||
           error_set(err, SQLSTATE_BAD_FILE_FORMAT, "%s: no samples were found", scrape->file->name);
}

static bool read_file(Scrape *scrape, Operator *op, Error *err) {
    const Recording *recording = &scrape->source->recording;
    const char *origin = recording->number == 0    ? scrape->file->name
                         : recording->host != NULL ? recording->host
                                                   : arena_printf(&scrape->lasting, err, "%s#%lld", scrape->file->name,
                                                                  (long long)recording->number);
    if (origin == NULL || !grow_buckets(scrape, err))
        return false;
    scrape->origin = text_of(origin);
    Input *input = input_open(scrape->source->session, scrape->file, err);
    bool ok = input != NULL && read_lines(scrape, input, op, err);
    input_close(input);
    return ok;
}

static bool run_source(const Source *source, Operator *op, Error *err) {
    const PrometheusSource *self = (const PrometheusSource *)source;
    progress_expect(self->session->progress, self->files.size);
    bool ok = true;
    for (uint32_t i = 0; ok && i < self->files.count; i++) {
        Scrape scrape = {self, &self->files.items[i], .lasting.budget = &op->budget, .passing.budget = &op->budget};
        source_set_state(op, &scrape);
        ok = read_file(&scrape, op, err);
        arena_reset(&scrape.lasting);
        arena_reset(&scrape.passing);
    }
    return ok;
}

Source *prometheus_source(const Session *session, const Files *files, const Recording *recording, Arena *arena,
                          Error *err) {
    PrometheusSource *self = ARENA_NEW(arena, PrometheusSource, err);
    if (self == NULL)
        return NULL;
    *self = (PrometheusSource){.session = session, .files = *files};
    if (recording != NULL)
        self->recording = *recording;
    self->source = (Source){.name = "read_prometheus",
                            .fields = recording != NULL ? import_fields : read_fields,
                            .field_count = recording != NULL ? COUNT_OF(import_fields) : COUNT_OF(read_fields),
                            .estimated_rows = (double)files->size / USUAL_LINE_SIZE + 1,
                            .repeatable = files->repeatable,
                            .run = run_source};
    return &self->source;
}
