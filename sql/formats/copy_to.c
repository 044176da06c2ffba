/* COPY TO. Workers format rows into buffers of their own; between waves those are written out in the rows' order. */
#include "sql/formats/binary_copy.h"
#include "sql/formats/format.h"
#include "sql/io/copy.h"
#include "sql/io/destination.h"
#include "sql/io/foreign.h"

typedef struct {
    uint64_t morsel;
    size_t end; /* In the worker's text. */
} MorselText;

typedef struct {
    _Alignas(CACHE_LINE) Buffer text;
    MorselText *morsels;
    size_t count, capacity, written;
    uint64_t rows;
} Formatted;

typedef struct {
    Sink sink;
    Copy copy;
    RowFormat format;
    bool header, is_binary;
    Destination destination;
    Formatted *workers;
    size_t worker_count;
} CopySink;

static bool take(Sink *sink, Worker *worker, Batch *batch, Error *err) {
    CopySink *self = (CopySink *)sink;
    Formatted *own = &self->workers[worker->index];
    if (!(self->is_binary ? binary_copy_rows(batch, &worker->scratch, &own->text, err)
                          : format_rows(&self->format, self->copy.fields, batch, &worker->scratch, &own->text, err)) ||
        !ARRAY_RESERVE(own->text.budget, own->morsels, own->capacity, own->count + 1, err))
        return false;
    own->count += own->count == 0 || own->morsels[own->count - 1].morsel != worker->morsel;
    own->morsels[own->count - 1] = (MorselText){worker->morsel, own->text.size};
    own->rows += batch->rows;
    return true;
}

static Formatted *next_to_write(CopySink *self) {
    Formatted *next = NULL;
    for (Formatted *own = self->workers; own < self->workers + self->worker_count; own++)
        if (own->written < own->count &&
            (next == NULL || own->morsels[own->written].morsel < next->morsels[next->written].morsel))
            next = own;
    return next;
}

static bool flush(Sink *sink, Error *err) {
    CopySink *self = (CopySink *)sink;
    for (Formatted *next; (next = next_to_write(self)) != NULL; next->written++) {
        size_t begin = next->written == 0 ? 0 : next->morsels[next->written - 1].end;
        if (!destination_write(&self->destination,
                               (Text){next->text.data + begin, next->morsels[next->written].end - begin}, err))
            return false;
    }
    for (Formatted *own = self->workers; own < self->workers + self->worker_count; own++)
        own->text.size = own->count = own->written = 0;
    return true;
}

static bool finish(Sink *sink, Error *err) {
    CopySink *self = (CopySink *)sink;
    return flush(sink, err) && (!self->is_binary || destination_write(&self->destination, BINARY_COPY_TRAILER, err)) &&
           destination_finish(&self->destination, err);
}

/* By the option, else by the file's extension, else PostgreSQL's text. */
static const FileWriter *choose_writer(CopySink *self, Error *err) {
    const char *path = self->copy.path != NULL ? self->copy.path : "-";
    const FileFormat *format;
    char delimiter = '\t';
    if (!refuse_binary_name(path, err) || !file_format_option(self->copy.options, true, &format, err) ||
        !option_character(self->copy.options, "delimiter", &delimiter, err))
        return NULL;
    if (format != NULL)
        return format->writer;
    format = file_format_of_path(path);
    self->header = format != NULL && format->writer != NULL;
    /* COPY FROM takes a file with any delimiter but a tab for CSV, unless it is told the format. */
    return self->header ? format->writer : strcmp(path, "-") != 0 && delimiter != '\t' ? &csv_writer : &text_writer;
}

static bool read_options(CopySink *self, Error *err) {
    static const char *const always[] = {"format", "header", "encoding", NULL};
    const FileWriter *writer = choose_writer(self, err);
    if (writer == NULL)
        return false;
    self->format = row_format(writer->syntax);
    self->format.delimiter = writer->delimiter;
    const Client *client = self->copy.session->client;
    self->format.with_zone = client != NULL && client->wants_zones;
    FileOptions options = self->copy.options;
    RowFormat *format = &self->format;
    const char *null = NULL;
    int all = -1;
    if (!options_check(options, always, writer->options, err) || !option_encoding(options, err) ||
        !option_bool(options, "header", &self->header, err) ||
        !option_character(options, "delimiter", &format->delimiter, err) ||
        !option_character(options, "quote", &format->quote, err) || !option_text(options, "null", &null, err) ||
        !option_choice(options, "force_quote", "*", &all, err) ||
        !option_bool(options, "spreadsheet", &format->spreadsheet_safe, err))
        return false;
    format->quote_all = all == 0;
    format->null = null != NULL ? text_of(null) : format->null;
    format->marks_null_rows = format->syntax == ROWS_CSV && null == NULL && self->copy.field_count > 1;
    const char reserved[] = {'\n', '\r', format->delimiter, format->quote, '\0'};
    if (format->delimiter == '\0' || format->delimiter == format->quote || format->delimiter == '\\' ||
        ascii_is_letter(format->delimiter) || ascii_is_digit(format->delimiter))
        return error_set(err, SQLSTATE_INVALID_PARAMETER,
                         "the delimiter cannot be empty, the quote, a backslash, a letter or a digit");
    if (format->syntax == ROWS_CSV && format->quote == '\0')
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "CSV cannot be written without a quote character");
    return null == NULL || strpbrk(null, reserved) == NULL ||
           error_set(err, SQLSTATE_INVALID_PARAMETER,
                     "option \"null\" cannot hold the delimiter, the quote or a line break");
}

static bool begin(CopySink *self, Error *err) {
    const Copy *copy = &self->copy;
    Buffer *text = &self->workers[0].text;
    bool ok = destination_open(&self->destination, copy->session, copy->path, copy->field_count, copy->arena, err) &&
              (!self->header || format_header(&self->format, copy->fields, copy->field_count, text, err)) &&
              destination_write(&self->destination, self->is_binary ? BINARY_COPY_HEADER : buffer_text(text), err);
    text->size = 0;
    return ok;
}

Sink *copy_to(const Copy *copy, Error *err) {
    CopySink *self = ARENA_NEW(copy->arena, CopySink, err);
    if (self == NULL)
        return NULL;
    *self = (CopySink){{"Copy", .take = take, .flush = flush, .finish = finish}, *copy};
    self->worker_count = pool_size(copy->session->pool);
    self->is_binary = is_binary_copy(copy);
    if (!(self->is_binary ? binary_copy_check(copy, err) : read_options(self, err)) ||
        (self->workers = arena_lines(copy->arena, self->worker_count, sizeof(Formatted), err)) == NULL)
        return NULL;
    for (size_t i = 0; i < self->worker_count; i++)
        self->workers[i].text.budget = copy->session->budget;
    if (begin(self, err))
        return &self->sink;
    copy_to_close(&self->sink);
    return NULL;
}

uint64_t copy_to_close(Sink *sink) {
    CopySink *self = (CopySink *)sink;
    uint64_t rows = 0;
    if (self == NULL)
        return 0;
    destination_close(&self->destination);
    for (Formatted *own = self->workers; own < self->workers + self->worker_count; own++) {
        rows += own->rows;
        buffer_reset(&own->text);
        memory_free(own->morsels);
    }
    self->worker_count = 0;
    return rows;
}
