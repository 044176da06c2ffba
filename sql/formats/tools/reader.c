/* Tells whether each line is a row, a heading or a note. Rows are by far the most, so that is tried first. */
#include "sql/formats/tools/tool.h"
#include <math.h>
#include <stdio.h>

void tool_begin_run(ToolReader *reader, const PrintedDate *day) {
    reader->run += reader->headings != NULL;
    reader->heading = NULL;
    reader->has_time = reader->has_looked_ahead = false;
    clock_begin_run(&reader->clock, day);
}

bool tool_end_run(ToolReader *reader, Error *err) {
    if (!reader->tool->omits_idle || reader->heading == NULL || reader->rows_below_heading > 0 ||
        reader->values.total == 0 || reader->values.source->request.recording == NULL)
        return true;
    ToolRow row = {.scope.cpu = -1, .ts.null = true, .elapsed.null = true, .line = reader->line, .run = reader->run};
    row.host = text_of(reader->host);
    row.report = reader->heading->reports;
    ToolValue none = {ARENA_NEW(&reader->values.arena, ToolColumn, err), NAN};
    return none.column != NULL && tool_values_add(&reader->values, row, &none, 1, err);
}

void tool_set_host(ToolReader *reader, Text host) {
    snprintf(reader->host, sizeof reader->host, "%.*s", TEXT_ARGS(host));
}

void tool_set_zone(ToolReader *reader, Text name) {
    TimeZone zone;
    if ((!reader->has_zone_option || zone_is_utc(name)) && name.size <= 5 && time_zone_find(name, &zone, &(Error){0}))
        reader->clock.zone = zone;
}

bool tool_refuse_line(const ToolReader *reader, Text line, Error *err) {
    return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "this is neither a heading nor a row of %s: %.*s",
                     reader->tool->name, (int)MIN(line.size, 60), line.data);
}

/* Gives the rest of the line. Many rows in turn have the same time, so its text is compared before it is read. */
static Text take_leading_time(ToolReader *reader, Text line) {
    size_t size = reader->time_size;
    if (reader->has_time && line.size > size && line.data[size] == ' ' &&
        memcmp(line.data, reader->time_text, size) == 0)
        return text_trim(text_from(line, size));
    Text rest = line;
    PrintedTime time;
    text_take(&rest, "Time: ");
    bool found = time_take(&rest, &time) && line.size - rest.size <= sizeof reader->time_text;
    if (!found || (time.has_offset && !time.has_date && reader->tool->times != NULL)) {
        reader->has_time &= !reader->tool->starts_with_time;
        return line;
    }
    memcpy(reader->time_text, line.data, reader->time_size = line.size - rest.size);
    reader->time = time;
    reader->has_time = true;
    reader->time_is_placed = false;
    return text_trim(rest);
}

static bool enter_heading(ToolReader *reader, Heading *heading, Error *err) {
    if (heading == NULL)
        return false;
    if (heading->run != reader->run) {
        heading->run = reader->run;
        heading->reports = heading->rows = 0;
        heading->moment = (Moment){0};
    }
    heading->reports++;
    reader->heading = heading;
    reader->rows_below_heading = 0;
    reader->heading_has_time = reader->has_time;
    reader->heading_time = reader->time;
    reader->time_is_placed = false;
    return !reader->has_time || reader->clock.start.known ||
           clock_advance(&reader->clock, &reader->time, &(Moment){0}, err);
}

/* Sets `*understood` if it is a heading or a note. */
static bool read_other(ToolReader *reader, Text line, bool *understood, Error *err) {
    const Tool *tool = reader->tool;
    bool may_head = !tool->starts_with_time || reader->has_time;
    if (tool->starts_with_time && name_matches("*Time *Command", line) && text_take(&line, "#")) {
        line = text_trim(text_from(line, text_search(line, "Time") + strlen("Time")));
        may_head = true; /* pidstat -h */
    }
    Heading *known = may_head ? heading_find(reader, line) : NULL;
    if (known == NULL && tool->read_note != NULL && !tool->read_note(reader, line, understood, err))
        return false;
    if (*understood || (known == NULL && (*understood = name_matches(tool->noise, line))))
        return true;
    *understood = known != NULL || (may_head && tool->is_heading(reader, line));
    if (*understood)
        return enter_heading(reader, known != NULL ? known : heading_create(reader, line, err), err);
    *understood =
        text_starts(line, "#") && !any_cell_matches("*hostname|Time", line, reader->separator); /* A comment. */
    return true;
}

static bool is_blank(Text line, char separator) {
    while (line.size > 0 && (*line.data == separator || *line.data == ' ' || *line.data == '"'))
        line = text_from(line, 1);
    return line.size == 0;
}

/* Columns are aligned to the right, so a row that was cut within its last value is shorter than the one above. */
static bool is_cut_within_value(const ToolReader *reader, Text line) {
    const Heading *heading = reader->heading;
    return reader->is_cut && reader->tool->starts_with_time && reader->rows_below_heading > 0 &&
           heading->cells[heading->count - 1].role == ROLE_VALUE && line.size < reader->row_size;
}

static bool try_row(ToolReader *reader, Text line, Text rest, Error *err) {
    if (reader->heading == NULL || (reader->tool->starts_with_time && !reader->has_time) ||
        is_cut_within_value(reader, line))
        return tool_refuse_line(reader, line, err);
    bool ok = row_read(reader, rest, err);
    reader->row_size = line.size;
    reader->scope.size = 0;
    return ok;
}

/* Older versions of iostat give a long device name a line of its own. */
static bool is_lone_device(const ToolReader *reader, Text line) {
    enum { NAME_WIDTH = 10 };
    return reader->tool->boot == BOOT_FIRST_REPORT && reader->heading != NULL &&
           reader->heading->cells->role == ROLE_SCOPE && line.size > NAME_WIDTH && !text_holds(line, " ") &&
           !reader->is_cut;
}

/* Above the first heading anything is. After a later banner, only what could not be a row. */
static bool is_title(const ToolReader *reader, Text line) {
    return reader->heading == NULL && (reader->headings == NULL || reader->tool->upper != UPPER_NOTHING ||
                                       !any_cell_is_number(line, reader->separator));
}

/* `err` says why the line is no row. If it may be an upper heading, the next line decides. */
static bool read_unknown(ToolReader *reader, Text line, Error *err) {
    if (is_lone_device(reader, line)) {
        error_clear(err);
        return buffer_append(&reader->scope, line.data, line.size, err);
    }
    if (!is_title(reader, line) && reader->tool->upper == UPPER_NOTHING)
        return false;
    if (!is_title(reader, line)) {
        reader->fault = *err;
        reader->fault_line = reader->line;
    }
    error_clear(err);
    return buffer_append(&reader->upper, line.data, line.size, err);
}

bool tool_finish(ToolReader *reader, Error *err) {
    if (!error_is_set(&reader->fault))
        return tool_end_run(reader, err);
    *err = reader->fault;
    reader->is_cut &= reader->line == reader->fault_line;
    reader->line = reader->fault_line;
    return false;
}

bool tool_read_line(ToolReader *reader, Text line, Error *err) {
    text_take(&line, "^C");
    line = reader->separator == '\t' ? line : text_trim(line);
    Text rest = reader->separator == ' ' && line.size > 0 ? take_leading_time(reader, line) : line;
    if (is_blank(rest, reader->separator))
        return !reader->tool->starts_with_time || line.size == 0 || reader->heading == NULL ||
               tool_refuse_line(reader, line, err);
    bool expects_heading = error_is_set(&reader->fault), understood = false;
    if (!expects_heading && try_row(reader, line, rest, err))
        return true;
    if (!expects_heading && !error_is_about_data(err))
        return false;
    if (!read_other(reader, rest, &understood, err))
        return false;
    reader->upper.size = 0;
    if (expects_heading && (!understood || reader->rows_below_heading > 0))
        return tool_finish(reader, err);
    if (!understood)
        return read_unknown(reader, rest, err);
    error_clear(&reader->fault);
    error_clear(err);
    return true;
}
