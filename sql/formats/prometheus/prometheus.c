/* Prometheus and OpenMetrics text as a source of rows. */
#include "sql/formats/prometheus/created.h"
#include "sql/formats/prometheus/line.h"
#include "sql/formats/prometheus/table.h"
#include "storage/base/calendar.h"
#include "storage/base/value_text.h"
#include <math.h>

enum { USUAL_LINE_SIZE = 80 };

static const Field read_fields[] = {{"file", TYPE_TEXT},         {"ts", TYPE_TIMESTAMP}, {"name", TYPE_TEXT},
                                    {"labels", TYPE_TEXT},       {"type", TYPE_TEXT},    {"value", TYPE_DOUBLE},
                                    {"cumulative", TYPE_BOOLEAN}};

typedef struct {
    TrieNode node; /* By name. */
    const char *type;
} Family;

typedef enum { DIALECT_UNKNOWN, DIALECT_PROMETHEUS, DIALECT_OPENMETRICS } Dialect;

typedef struct {
    const ReadRequest *request;
    const File *file;
    RowList *rows;
    Arena arena;
    const char *sender; /* For the first column. */
    Dialect dialect;
    TrieNode *families;
    CountedSet counted;
} Scrape;

static const Family *find_family(const Scrape *scrape, Text name) {
    return trie_find(scrape->families, name, text_of(""));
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
    Family *family = trie_find_or_add(&scrape->families, name, text_of(""), sizeof *family, &scrape->arena, err);
    if (family != NULL)
        family->type = types[type];
    return family != NULL;
}

/* A histogram's buckets, and the sum and count of a histogram or a summary, are running totals too. */
static const char *type_of(Scrape *scrape, Text name, bool *cumulative) {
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
    Input *input = input_open(scrape->request->session, scrape->file, err);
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

/* These rows belong to no recording, so that the next scrape repeats them exactly. */
static bool add_zeroes(Scrape *scrape, const PrometheusSample *created, int64_t time, Error *err) {
    for (const CountedSeries *series = counted_set_find(&scrape->counted, created->name, created->labels);
         series != NULL; series = series->next) {
        Value row[PROMETHEUS_COLUMNS] = {{.null = true},
                                         {.as.text = text_of(scrape->sender)},
                                         {.as.text = series->name},
                                         {.as.text = series->labels},
                                         {.as.text = series->type},
                                         {.as.i = time},
                                         {.null = true},
                                         {.null = true},
                                         {.as.f = 0}};
        if (!row_list_add(scrape->rows, row, err))
            return false;
    }
    return true;
}

static bool import_sample(Scrape *scrape, const PrometheusSample *sample, int64_t time, Text type, bool cumulative,
                          Error *err) {
    Value row[PROMETHEUS_COLUMNS] = {{.as.i = scrape->request->recording->number},
                                     {.as.text = text_of(scrape->sender)},
                                     {.as.text = sample->name},
                                     {.as.text = sample->labels},
                                     {.as.text = type},
                                     {.as.i = time},
                                     {.as.f = sample->value, .null = !cumulative || isnan(sample->value)},
                                     {.as.f = sample->value, .null = cumulative},
                                     {.as.f = sample->value}};
    int64_t zero_time;
    return row_list_add(scrape->rows, row, err) &&
           (!cumulative ||
            counted_set_add(&scrape->counted, (CountedSeries){sample->name, sample->labels, type}, err)) &&
           (!is_recent_creation(sample->name, time, sample->value, &zero_time) ||
            add_zeroes(scrape, sample, zero_time, err));
}

static bool read_sample(Scrape *scrape, Text line, Error *err) {
    PrometheusSample sample;
    bool cumulative;
    int64_t time = scrape->file->modified;
    if (!prometheus_read_sample(line, &scrape->rows->arena, &sample, err) ||
        (sample.time.size > 0 && !read_time(scrape, sample.time, &time, err)))
        return false;
    Text type = text_of(type_of(scrape, sample.name, &cumulative));
    cumulative &= !(sample.value < 0 || isinf(sample.value)); /* No running total is either, whatever its type says. */
    if (scrape->request->recording != NULL)
        return import_sample(scrape, &sample, time, type, cumulative, err);
    Value row[] = {{.as.text = text_of(scrape->sender)},
                   {.as.i = time, .null = sample.time.size == 0},
                   {.as.text = sample.name},
                   {.as.text = sample.labels},
                   {.as.text = type},
                   {.as.f = sample.value},
                   {.as.i = cumulative}};
    return row_list_add(scrape->rows, row, err);
}

static bool read_lines(Scrape *scrape, Input *input, Error *err) {
    uint64_t samples = 0;
    for (Text line = text_of(""); line.data != NULL && operator_is_wanted(scrape->rows->op);) {
        if (!input_line(input, &line, err))
            return false;
        Text text = text_trim(line);
        bool is_comment = text.size == 0 || text_take(&text, "#");
        if (!(is_comment ? read_comment(scrape, text, err) : read_sample(scrape, text, err)))
            return input_blame_line(input, err);
        if (!is_comment && ++samples % BATCH_ROWS == 0 && !row_list_flush(scrape->rows, err))
            return false;
    }
    return samples > 0 || !operator_is_wanted(scrape->rows->op)
               ? row_list_flush(scrape->rows, err)
               : error_set(err, SQLSTATE_BAD_FILE_FORMAT, "%s: no samples were found", scrape->file->name);
}

static bool read_file(FileSource *source, const File *file, Input *input, Operator *op, Error *err) {
    const Recording *recording = source->request.recording;
    RowList rows = {op, {.budget = &op->budget}};
    Scrape scrape = {&source->request, file, &rows, {.budget = &op->budget}};
    scrape.counted.arena = &scrape.arena;
    scrape.sender = recording == NULL ? file->name
                    : recording->host != NULL
                        ? recording->host
                        : arena_printf(&scrape.arena, err, "%s#%lld", file->name, (long long)recording->number);
    bool ok = scrape.sender != NULL && read_lines(&scrape, input, err);
    arena_reset(&scrape.arena);
    arena_reset(&rows.arena);
    return ok;
}

static Source *open_source(const ReadRequest *request, Error *err) {
    Source source = request->recording != NULL ? (Source){"read_prometheus", prometheus_fields, PROMETHEUS_COLUMNS}
                                               : (Source){"read_prometheus", read_fields, COUNT_OF(read_fields)};
    return file_source_create((FileSource){source, *request, read_file}, USUAL_LINE_SIZE, err);
}

static bool recognise(const ReadRequest *request, Input *input, Fit *fit, Error *err) {
    enum { ENOUGH_SAMPLES = 20 };
    Text line = text_of("");
    for (int samples = 0; line.data != NULL && samples < ENOUGH_SAMPLES && *fit != FIT_CERTAIN;) {
        if (!input_line(input, &line, err))
            return false;
        Text text = text_trim(line);
        if (text_starts(text, "# TYPE ") || text_starts(text, "# HELP "))
            *fit = FIT_CERTAIN;
        if (text.size == 0 || text.data[0] == '#')
            continue;
        *fit = prometheus_read_sample(text, request->arena, &(PrometheusSample){0}, err) ? FIT_LIKELY : FIT_NONE;
        if (*fit == FIT_NONE)
            return false;
        samples++;
    }
    return true;
}

static const char *remark_sql(const Recording *recording) {
    return recording->host != NULL ? NULL
                                   : "SELECT 'To join later scrapes to the same series, give each the option host.'";
}

static const char *const import_options[] = {IMPORT_OPTIONS, "host", NULL};

const FileReader prometheus_reader = {FILE_READER("read_prometheus", "Prometheus sample", recognise, open_source,
                                                  "A row for each sample in Prometheus or OpenMetrics text.",
                                                  "SELECT name, labels, value FROM read_prometheus('node.prom')"),
                                      .table = PROMETHEUS_TABLE,
                                      .table_sql = PROMETHEUS_TABLE_SQL,
                                      .upgrade = prometheus_table_upgrade,
                                      .import_options = import_options,
                                      .continues_series = true,
                                      .remark_sql = remark_sql};
