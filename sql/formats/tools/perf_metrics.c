/* The output of perf stat --metric-only, and so of --topdown. It has ratios and no counts, so it is read as the other
 * tools' gauges are.
 *
 *     text   #  time core  cpus       GHz   insn per cycle   %  tma_retiring
 *     CSV    time,core,cpus,GHz,insn per cycle,%  tma_retiring,
 *     JSON   {"interval" : 1.001, "core" : "S0-D0-C0", "GHz" : "2.9"}; or in perf 6.1, names first and then values */
#include "counters/perf_stat/any_line.h"
#include "sql/formats/tools/tool.h"

#define BLOCK_TITLE "Performance counter stats for"
#define SCOPE_NAMES "cpu|CPU|core|socket|die|node|cache|cluster|thread|comm-pid"

enum { MOST_METRICS = 512 };

typedef struct {
    Text text, unit;
    size_t end; /* In its line. */
} Cell;

struct PerfMetrics {
    Cell names[MOST_METRICS], cells[MOST_METRICS];
    size_t name_count, cell_count;
    Text heading; /* The names lie in it. */
    char separator;
    Text first_command, section;
    bool has_start, is_timed;
    int64_t start; /* Of the run. */
    double latest;
};

/* What a row has before its values. */
typedef struct {
    double elapsed;
    Text scope, cgroup;
} Place;

static bool is_json_row(Text line) {
    return text_starts(line, "{") && !text_holds(line, "\"event\"") && !text_holds(line, "\"counter-value\"");
}

static bool has_usual_name(Text line) {
    return name_matches(
        "*insn per cycle*|*insn_per_cycle*|*of all branches*|*bad speculation*|*%  *_*|*,GHz,*|*\"GHz\"*", line);
}

static bool has_figures(Text line, char separator) { return any_cell_matches("#*|-#*|<*", line, separator); }

/* A heading in CSV ends in its separator, as other programs' do not. NUL if the line is no heading. */
static char separator_of_heading(Text line, bool follows_title) {
    Text words = line;
    char last = (char)(line.size > 0 ? line.data[line.size - 1] : '\0');
    if (last == ',' || last == ';' || last == '|')
        return (char)(has_usual_name(line) && !has_figures(line, last) ? last : '\0');
    bool is_timed = text_take(&words, "#") && name_matches("time", cell_take(&words, ' ')) && text_starts(line, "#   ");
    bool is_of_metrics =
        is_timed ? words.size > 0 && !text_ends(line, " events") : follows_title && !text_holds(line, "#");
    return (char)(is_of_metrics && !has_figures(words, ' ') ? ' ' : '\0');
}

bool perf_metrics_is_heading(const ToolReader *reader, Text line) {
    bool follows_title = text_holds(buffer_text(&reader->upper), BLOCK_TITLE) && line.data[-1] == ' ';
    return is_json_row(line) ? has_usual_name(line) : separator_of_heading(line, follows_title) != '\0';
}

static bool add_cell(Cell *cells, size_t *count, Cell cell, Error *err) {
    if (*count == MOST_METRICS)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "the line has more than %d metrics", MOST_METRICS);
    cells[(*count)++] = cell;
    return true;
}

/* ---- Headings ---- */

/* Two spaces part a unit from its name. */
static Cell split_name(Text name, size_t end) {
    size_t gap = text_search(name, "  ");
    return gap < name.size ? (Cell){text_from(name, gap + 2), {name.data, gap}, end} : (Cell){name, .end = end};
}

/* Only one space need lie between two names, so those of several words have to be known. */
static Text take_name(Text *line) {
    enum { MOST_WORDS = 6, COLUMN_WIDTH = 20 };
    static const char phrases[] =
        "insn per cycle|stalled cycles per insn|frontend cycles idle|backend cycles idle|CPUs utilized|bad speculation|"
        "frontend bound|backend bound|heavy operations|light operations|branch mispredict|machine clears|"
        "fetch latency|fetch bandwidth|memory bound|Core bound|transactional cycles|aborted cycles|SMI cycles%|"
        "cycles / transaction|cycles / elision";
    Text first = cell_take(line, ' '), rest = *line;
    bool is_ratio = text_starts(rest, "of all "), has_gap = text_starts(rest, " ") && !text_starts(rest, "  ");
    for (int words = 2; words <= MOST_WORDS && rest.size > 0; words++) {
        Text last = cell_take(&rest, ' '), phrase = {first.data, (size_t)(last.data + last.size - first.data)};
        if ((words == 2 && has_gap && (text_is(first, "%") || last.size != COLUMN_WIDTH - 1)) ||
            (is_ratio ? name_matches("branches|refs|accesses|hits", last) : name_matches(phrases, phrase))) {
            *line = rest;
            return phrase;
        }
    }
    return first;
}

/* perf repeats its heading every 25 intervals. */
static bool keep_heading(ToolReader *reader, Text line, Error *err) {
    PerfMetrics *self = reader->perf_metrics;
    self->name_count = 0;
    return text_equal(self->heading, line) ||
           (self->heading = text_copy_repaired(&reader->arena, line, err)).data != NULL;
}

static bool read_heading(ToolReader *reader, Text line, char separator, Error *err) {
    PerfMetrics *self = reader->perf_metrics;
    self->separator = separator;
    self->is_timed = name_matches("time,*|time;*", text_trim(line)) || text_starts(text_trim(line), "#");
    if (!keep_heading(reader, line, err))
        return false;
    for (Text rest = self->heading; text_trim(rest).size > 0;) {
        Text after = rest, word = cell_take(&after, separator);
        if (self->name_count == 0 && (text_is(word, "#") || name_matches("time|cpus|" SCOPE_NAMES, word))) {
            rest = after;
            continue;
        }
        Text name = separator == ' ' ? take_name(&rest) : cell_take(&rest, separator);
        if (self->name_count == 0 &&
            name_matches("cpusGHz|cpusGhz|cpusinsn *", name)) /* Before 6.2, a comma is missing. */
            text_take(&name, "cpus");
        if (!add_cell(self->names, &self->name_count,
                      split_name(name, (size_t)(name.data + name.size - self->heading.data)), err))
            return false;
    }
    return true;
}

/* ---- Rows ---- */

static void begin_run(ToolReader *reader) {
    reader->run += reader->values.total > reader->values_before_run;
    reader->values_before_run = reader->values.total;
    reader->perf_metrics->latest = 0;
}

/* The second column of one name is the other side of a hybrid CPU. */
static bool add_value(ToolReader *reader, const Place *place, const Cell *name, Text cell, size_t *count, Error *err) {
    PerfMetrics *self = reader->perf_metrics;
    Arena *arena = &reader->values.arena;
    size_t listing = 1;
    for (const Cell *other = self->names; other < name; other++)
        listing += text_equal(other->text, name->text);
    Text unit = text_ends(cell, "%") ? text_of("%") : name->unit,
         within = place->cgroup.size > 0 ? place->cgroup : self->section;
    const char *section = arena_printf(arena, err, listing > 1 ? "%.*s#%zu" : "%.*s", TEXT_ARGS(within), listing);
    cell.size -= text_ends(cell, "%");
    if (section == NULL || !ARRAY_RESERVE(reader->arena.budget, reader->row_values, reader->row_room, *count + 1, err))
        return false;
    ToolColumn column = {text_copy_repaired(arena, text_of(section), err), text_copy_repaired(arena, name->text, err),
                         text_copy_repaired(arena, unit, err)};
    ToolValue *value = &reader->row_values[(*count)++];
    return column.section.data != NULL && column.metric.data != NULL && column.unit.data != NULL &&
           (value->column = arena_copy(arena, &column, sizeof column, err)) != NULL &&
           row_read_value(reader, &column, cell, &value->number, err);
}

static size_t count_filled(const Cell *cells, size_t count) {
    size_t filled = 0;
    for (size_t i = 0; i < count; i++)
        filled += cells[i].text.size > 0;
    return filled;
}

/* perf leaves out a metric that it cannot compute. Then only its place on the line tells a value's name. */
static const Cell *name_for(const PerfMetrics *self, size_t index) {
    enum { SLACK = 6 };
    size_t before = count_filled(self->cells, index);
    bool is_whole = count_filled(self->cells, self->cell_count) == count_filled(self->names, self->name_count);
    for (size_t i = 0; i < self->name_count; i++) {
        const Cell *name = &self->names[i];
        size_t end = self->cells[index].end;
        if (name->text.size > 0 && (is_whole                 ? before-- == 0
                                    : self->separator == ' ' ? end + SLACK > name->end && end < name->end + SLACK
                                                             : self->cell_count == self->name_count && i == index))
            return name;
    }
    return NULL;
}

static bool add_row(ToolReader *reader, const Place *place, Error *err) {
    PerfMetrics *self = reader->perf_metrics;
    size_t count = 0;
    for (size_t i = 0; i < self->cell_count; i++) {
        const Cell *name = self->cells[i].text.size > 0 ? name_for(self, i) : NULL;
        if (name == NULL && self->cells[i].text.size > 0)
            return error_set(err, SQLSTATE_BAD_FILE_FORMAT,
                             "the values do not line up with the %zu names of the heading", self->name_count) ||
                   error_hint(err, "Without --metric-only, perf prints the counts, from which the metrics follow.");
        if (name != NULL && !add_value(reader, place, name, self->cells[i].text, &count, err))
            return false;
    }
    if (place->elapsed < self->latest)
        begin_run(reader);
    bool is_timed = !isnan(place->elapsed);
    self->latest = is_timed ? place->elapsed : 0;
    ToolRow row = {.scope = {place->scope, -1},
                   {.as.i = self->start, .null = !self->has_start},
                   {.as.f = place->elapsed, .null = !is_timed},
                   reader->line,
                   reader->run};
    row.ts.as.i += is_timed ? llround(fmin(place->elapsed, 1e9) * 1e6) : 0;
    Text number = place->scope;
    double cpu;
    text_take(&number, "CPU");
    if (name_matches("#", number) && cell_parse(number, &(char){'.'}, &cpu) && cpu <= INT32_MAX)
        row.scope.cpu = (int32_t)cpu;
    return count == 0 || tool_values_add(&reader->values, row, reader->row_values, count, err);
}

static bool is_value(Text cell) { return name_matches("#|#.#|#,#|-#.#|-#,#|#.#%|#,#%|-#.#%|-#,#%|nan|-nan|inf", cell); }

/* Takes the next cell if it is `wanted`. */
static Text take_if(Text *line, char separator, bool (*is_wanted)(Text)) {
    Text rest = *line, cell = cell_take(&rest, separator);
    *line = is_wanted(cell) ? rest : *line;
    return is_wanted(cell) ? cell : (Text){0};
}

static bool is_time(Text cell) { return cell.size > 0 && perf_line_time_size(cell) == cell.size; }
static bool is_scope(Text cell) { return perf_scope_kind(cell) != SCOPE_NONE; }
static bool is_cgroup(Text cell) { return cell.size > 0 && !is_value(cell); }

/* A line without perf's time, or with words among its values, is the program's own. */
static bool read_row(ToolReader *reader, Text line, Error *err) {
    PerfMetrics *self = reader->perf_metrics;
    Text rest = line, time = take_if(&rest, self->separator, is_time);
    Place place = {NAN, take_if(&rest, self->separator, is_scope)};
    if (perf_scope_kind(place.scope) == SCOPE_GROUP)
        cell_take(&rest, self->separator);
    place.cgroup = take_if(&rest, self->separator, is_cgroup);
    if (time.size > 0 ? !cell_parse(time, &(char){'.'}, &place.elapsed) : self->is_timed)
        return true;
    for (self->cell_count = 0; text_trim(rest).size > 0;) {
        Text cell = cell_take(&rest, self->separator);
        if (cell.size > 0 && !is_value(cell))
            return time.size == 0 || tool_refuse_line(reader, text_trim(line), err);
        if (!add_cell(self->cells, &self->cell_count, (Cell){cell, .end = (size_t)(cell.data + cell.size - line.data)},
                      err))
            return false;
    }
    return (time.size == 0 && self->separator != ' ' && !text_ends(line, (char[]){self->separator, '\0'})) ||
           add_row(reader, &place, err);
}

/* The next "key" : value. The braces between them mean nothing. */
static bool take_member(Text *line, Text *key, Text *value) {
    *line = text_from(*line, text_search(*line, "\""));
    *key = cell_take(line, ':');
    *line = text_trim(*line);
    bool is_quoted = text_take(line, "\"");
    *value = (Text){line->data,
                    is_quoted ? text_search(*line, "\"") : MIN(text_search(*line, ","), text_search(*line, "}"))};
    *line = text_from(*line, MIN(value->size + 1, line->size));
    return key->size > 0;
}

static bool read_json(ToolReader *reader, Text line, Error *err) {
    PerfMetrics *self = reader->perf_metrics;
    Place place = {NAN};
    bool is_heading = text_holds(line, "\"unit\"");
    if (is_heading && !keep_heading(reader, line, err))
        return false;
    self->separator = ',';
    self->cell_count = 0;
    self->name_count = self->heading.size == 0 ? 0 : self->name_count;
    bool ok = true;
    for (Text rest = is_heading ? self->heading : line, key, value; ok && take_member(&rest, &key, &value);) {
        if (text_is(key, "interval"))
            cell_parse(text_trim(value), &(char){'.'}, &place.elapsed);
        else if (name_matches(SCOPE_NAMES "|cgroup", key))
            *(text_is(key, "cgroup") ? &place.cgroup : &place.scope) = value;
        else if (text_is(key, "unit"))
            ok = add_cell(self->names, &self->name_count, split_name(value, 0), err);
        else if (!name_matches("aggregate-number|counters", key) && !text_is(value, "none"))
            ok = (self->heading.size > 0 || add_cell(self->names, &self->name_count, split_name(key, 0), err)) &&
                 add_cell(self->cells, &self->cell_count, (Cell){value}, err);
    }
    return ok && add_row(reader, &place, err);
}

/* Blocks of another command than the first are sections of their own, so that no mean mixes them. */
static bool read_title(ToolReader *reader, Text title, Error *err) {
    PerfMetrics *self = reader->perf_metrics;
    Text command = text_trim(text_from(title, text_search(title, BLOCK_TITLE) + strlen(BLOCK_TITLE)));
    command.size -= text_ends(command, ":");
    begin_run(reader);
    self->name_count = 0;
    self->section =
        text_equal(command, self->first_command) ? text_of("") : text_copy_repaired(&reader->arena, command, err);
    if (self->first_command.size == 0)
        self->first_command = self->section, self->section.size = 0;
    return self->section.data != NULL && buffer_append(&reader->upper, title.data, title.size, err);
}

bool perf_metrics_read_line(ToolReader *reader, Text line, Error *err) {
    PerfMetrics *self = reader->perf_metrics;
    if (self == NULL && (self = reader->perf_metrics = ARENA_NEW(&reader->arena, PerfMetrics, err)) == NULL)
        return false;
    Text trimmed = text_trim(line);
    if (trimmed.size == 0)
        return true;
    char separator = separator_of_heading(trimmed, reader->upper.size > 0);
    reader->upper.size = 0;
    if (text_take(&trimmed, "# started on ")) {
        begin_run(reader);
        self->has_start = perf_start_time(trimmed, &self->start);
        return true;
    }
    if (text_holds(line, BLOCK_TITLE))
        return read_title(reader, line, err);
    if (is_json_row(trimmed))
        return read_json(reader, trimmed, err);
    if (text_holds(line, " seconds time elapsed"))
        self->name_count = 0;
    if (separator != '\0' && self->name_count > 0 && !text_starts(trimmed, "#"))
        begin_run(reader);
    return separator != '\0' ? read_heading(reader, line, separator, err)
                             : self->name_count == 0 || read_row(reader, line, err);
}
