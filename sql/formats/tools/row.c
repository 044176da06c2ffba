/* Reads the cells of a row by the roles of their columns. */
#include "sql/formats/tools/tool.h"
#include <math.h>

/* What a row says besides its values. */
typedef struct {
    Text host, date, time;
    int32_t cpu;
    bool omits_places; /* A total has no cells for its core and its socket. */
} Labels;

/* With -h, sysstat prints 22.2G in a column of kB or MB. */
static double take_size_suffix(const ToolColumn *column, Text *cell) {
    static const char suffixes[] = "BkMGTP";
    const char *suffix = cell->size > 1 ? memchr(suffixes, cell->data[cell->size - 1], sizeof suffixes - 1) : NULL;
    if (suffix == NULL || !ascii_is_digit(cell->data[cell->size - 2]))
        return 1;
    cell->size--;
    return ldexp(1, 10 * (int)(suffix - suffixes - (text_holds(column->metric, "MB") ? 2 : 1)));
}

bool row_read_value(ToolReader *reader, const ToolColumn *column, Text cell, double *out, Error *err) {
    Text number = cell, unit = column->unit.size > 0 && !text_ends(cell, "%") ? column->unit : text_of("%");
    if (number.size > unit.size && text_equal(text_from(number, number.size - unit.size), unit))
        number = text_trim((Text){number.data, number.size - unit.size});
    double scale = reader->tool->has_sections ? take_size_suffix(column, &number) : 1;
    if (!cell_parse(number, &reader->decimal, out))
        return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "\"%.*s\" in column \"%.*s\" is not a number%s",
                         TEXT_ARGS(cell), TEXT_ARGS(column->metric),
                         cell_parse(number, &(char){0}, out) ? " with the file's decimal mark" : "");
    *out *= scale;
    return true;
}

static ALWAYS_INLINE bool take_plain_value(Text *line, char separator, char decimal, double *out) {
    const char *at = line->data, *end = at + line->size;
    while (*at == ' ' && at < end)
        at++;
    at = at < end ? number_scan(at, decimal, out) : NULL;
    if (at == NULL || (at < end && *at != separator && (separator != ' ' || *at != '\t')))
        return false;
    at = MIN(at + 1, end);
    *line = (Text){at, (size_t)(end - at)};
    return true;
}

static bool take_other_value(ToolReader *reader, ToolColumn *column, Text *line, size_t *count, Error *err) {
    Text cell = cell_take(line, reader->separator);
    ToolValue *value = &reader->row_values[*count];
    if (cell.size == 0)
        return true;
    if (row_read_value(reader, column, cell, &value->number, err)) {
        value->column = column;
        ++*count;
        return true;
    }
    bool is_word = reader->tool->has_words && column->unit.size == 0 && ascii_is_letter(cell.data[0]) &&
                   !text_starts(column->metric, "temperature.");
    if (is_word)
        error_clear(err);
    return is_word;
}

static bool add_to_scope(ToolReader *reader, Text cell, Error *err) {
    return (reader->scope.size == 0 || buffer_append(&reader->scope, " ", 1, err)) &&
           buffer_append(&reader->scope, cell.data, cell.size, err);
}

static int32_t read_cpu(Text cell) {
    int32_t cpu = 0;
    if (cell.size == 0 || cell.size > 6 || text_count_digits(cell) < cell.size)
        return -1;
    for (size_t i = 0; i < cell.size; i++)
        cpu = cpu * 10 + cell.data[i] - '0';
    return cpu;
}

/* The last cell of a line takes all that is left, since a command or a date has spaces in it. */
static bool take_label(ToolReader *reader, Role role, bool is_last, Text *line, Labels *labels, Error *err) {
    Text before = *line, cell = cell_take(line, reader->separator);
    labels->omits_places |= reader->tool->has_short_rows && role != ROLE_TIME && text_holds(cell, ".");
    if (labels->omits_places && role != ROLE_TIME) {
        *line = before;
        return true;
    }
    if (is_last && reader->separator == ' ') {
        cell = text_trim(before);
        line->size = 0;
    }
    switch (role) {
    case ROLE_CPU:
        labels->cpu = read_cpu(cell);
        labels->omits_places = labels->cpu < 0 && reader->separator == ' ' && text_is(cell, "all");
        if (labels->cpu < 0 && !name_matches("all|-|-1", cell))
            return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "\"%.*s\" is not a CPU", TEXT_ARGS(cell));
        return add_to_scope(reader, cell, err);
    case ROLE_SCOPE: return (text_is(cell, "-") && !reader->tool->has_short_rows) || add_to_scope(reader, cell, err);
    case ROLE_HOST: labels->host = cell; return true;
    case ROLE_DATE: labels->date = cell; return true;
    case ROLE_TIME: labels->time = name_matches("#.#|#", labels->time) ? labels->time : cell; return true;
    default: return true;
    }
}

static bool refuse_width(const ToolReader *reader, const char *fewer_or_more, Error *err) {
    return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "the row has %s cells than the %u of its heading", fewer_or_more,
                     reader->heading->count);
}

/* Gives a heading that repeats its last column room for the rest of the line. */
static bool widen_heading(ToolReader *reader, Text line, Error *err) {
    Heading *heading = reader->heading;
    for (uint32_t cells = 1; heading->repeats_last && line.size > 0; cells++) {
        cell_take(&line, reader->separator);
        if (cells > heading->count && !heading_repeat_last(reader, heading, err))
            return false;
    }
    return ARRAY_RESERVE(reader->arena.budget, reader->row_values, reader->row_room, heading->count + 1, err);
}

static bool take_cells(ToolReader *reader, Text line, Labels *labels, size_t *count, Error *err) {
    const Heading *heading = reader->heading;
    const HeadingCell *cell = heading->cells, *end = cell + heading->count;
    char separator = reader->separator;
    bool ends_in_empty_cell = separator != ' ' && line.data[line.size - 1] == separator;
    cell += reader->scope.size > 0; /* It was on the line before. */
    for (; cell < end && line.size > 0; cell++) {
        ToolValue *value = &reader->row_values[*count];
        if (cell->role == ROLE_VALUE && take_plain_value(&line, separator, reader->decimal, &value->number)) {
            value->column = cell->column;
            ++*count;
        } else if (cell->role == ROLE_VALUE ? !take_other_value(reader, cell->column, &line, count, err)
                                            : !take_label(reader, cell->role, cell + 1 == end, &line, labels, err)) {
            return false;
        }
    }
    for (cell += ends_in_empty_cell; cell < end && !reader->tool->has_short_rows && !heading->repeats_last; cell++)
        if (cell->role != ROLE_IGNORED)
            return refuse_width(reader, "fewer", err);
    while (line.size > 0)
        if (cell_take(&line, separator).size > 0)
            return refuse_width(reader, "more", err);
    return true;
}

/* Either from the row's own cells, or else from the start of this line or of one above. */
static bool place_in_time(ToolReader *reader, const Labels *labels, ToolRow *row, Error *err) {
    Heading *heading = reader->heading;
    Text date = labels->date, rest = labels->time;
    PrintedTime time = reader->time;
    row->ts.null = row->elapsed.null = rest.size == 0 && date.size == 0 && !reader->has_time;
    if (row->ts.null)
        return true;
    if ((rest.size > 0 || date.size > 0) && (!time_take(&rest, &time) || rest.size > 0 ||
                                             (date.size > 0 && !(time.has_date = date_parse(date, &time.date)))))
        return error_set(err, SQLSTATE_INVALID_DATETIME, "\"%.*s%s%.*s\" is not a time", TEXT_ARGS(labels->date),
                         labels->date.size > 0 ? " " : "", TEXT_ARGS(labels->time));
    if (!reader->time_is_placed && !clock_advance(&reader->clock, &time, &heading->moment, err))
        return false;
    reader->time_is_placed = labels->time.size == 0;
    row->ts = (Value){.as.i = heading->moment.instant, .null = !reader->clock.is_dated};
    row->elapsed.as.f = (double)(heading->moment.instant - reader->clock.start.instant) / MICROS_PER_SECOND;
    return true;
}

static bool covers_boot(const ToolReader *reader) {
    const Heading *heading = reader->heading;
    switch (reader->boot) {
    case BOOT_FIRST_ROW: return heading->rows == 0 || heading->is_since_boot;
    case BOOT_FIRST_REPORT: return heading->reports == 1;
    case BOOT_AT_HEADINGS_TIME:
        return heading->reports == 1 && reader->heading_has_time &&
               reader->time.micros == reader->heading_time.micros &&
               heading->moment.instant - reader->clock.start.instant < MICROS_PER_MINUTE;
    default: return false;
    }
}

/* pidstat prints -1 for the I/O of a process that it may not look at. */
static void drop_denied(ToolValue *values, size_t count) {
    for (ToolValue *value = values; value < values + count; value++)
        if (value->number == -1 && text_starts(value->column->metric, "kB_"))
            value->number = NAN;
}

bool row_read(ToolReader *reader, Text line, Error *err) {
    Labels labels = {text_of(reader->host), .cpu = -1};
    ToolRow row = {.line = reader->line, .run = reader->run};
    size_t count = 0;
    if (!widen_heading(reader, line, err) || !take_cells(reader, line, &labels, &count, err))
        return false;
    if (count == 0 && !any_cell_is_number(line, reader->separator) && labels.time.size == 0)
        return tool_refuse_line(reader, line, err);
    if (!place_in_time(reader, &labels, &row, err))
        return false;
    if (reader->tool->starts_with_time)
        drop_denied(reader->row_values, count);
    row.host = labels.host;
    row.report = reader->heading->reports;
    row.scope = (ToolScope){buffer_text(&reader->scope), labels.cpu};
    row.since_boot = covers_boot(reader);
    if (reader->starts_with_total && reader->rows_below_heading == 0)
        row.scope.scope = text_of("-");
    reader->heading->rows++;
    reader->rows_below_heading++;
    return tool_values_add(&reader->values, row, reader->row_values, count, err);
}
