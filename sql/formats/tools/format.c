/* The other counter tools' output as a file format: which tool wrote a file, and the loop over its lines. */
#include "sql/formats/tools/tool.h"

enum { USUAL_VALUE_SIZE = 8, LONGEST_TITLE = 2000 /* lines */, SQUEEZED_SIZE = 400 };

static const char *const options[] = {"time_zone", "date_order", NULL};
static const char *const import_options[] = {IMPORT_OPTIONS, "host", "name", "tags", "cpu_model", NULL};

/* The start of the line, with one space for each run of separators, quotes and white space. */
static Text squeeze(Text line, char buffer[SQUEEZED_SIZE]) {
    size_t size = 0;
    for (size_t i = 0; i < line.size && size < SQUEEZED_SIZE; i++) {
        bool is_gap = strchr(" \t,;|\"", line.data[i]) != NULL;
        if (!is_gap || (size > 0 && buffer[size - 1] != ' '))
            buffer[size++] = (char)(is_gap ? ' ' : line.data[i]);
    }
    return text_trim((Text){buffer, size});
}

/* Sets the reader's separator if it is. */
static bool is_first_heading(ToolReader *reader, Text line) {
    const Tool *tool = reader->tool;
    PrintedTime time;
    if (tool->separators == NULL && !time_take(&line, &time) && tool->starts_with_time && !text_take(&line, "#"))
        return false;
    for (const char *separator = tool->separators != NULL ? tool->separators : " "; *separator != '\0'; separator++) {
        reader->separator = *separator;
        if (memchr(line.data, *separator, line.size) != NULL && tool->is_heading(reader, line))
            return true;
    }
    reader->separator = (char)(tool->separators != NULL ? tool->separators[0] : ' ');
    return tool->is_heading(reader, line);
}

/* By the first heading in `head`; or, if there is none, by a banner. Leaves `out->tool` NULL if there is neither. */
static void find_tool(Text head, char newline, ToolReader *out) {
    const Tool *by_banner = NULL;
    ToolReader trial = {0};
    for (int lines = 0; head.size > 0 && lines < LONGEST_TITLE; lines++) {
        char buffer[SQUEEZED_SIZE];
        Text whole = text_take_until(&head, newline);
        Text line = text_trim(whole), squeezed = squeeze(line, buffer);
        for (trial.tool = tools; squeezed.size > 0 && trial.tool->name != NULL; trial.tool++) {
            by_banner = by_banner == NULL && name_matches(trial.tool->banner, squeezed) ? trial.tool : by_banner;
            if (name_matches(trial.tool->marks, squeezed) && is_first_heading(&trial, line)) {
                out->tool = trial.tool;
                out->separator = trial.separator;
                return;
            }
        }
        if (squeezed.size > 0)
            trial.upper = (Buffer){.data = (char *)line.data, .size = line.size};
        /* The rows of a table are no title, and what they hold says nothing about the file. */
        lines +=
            by_banner == NULL && any_cell_is_number(squeezed, ' ') && !text_holds(line, ": ") ? LONGEST_TITLE / 50 : 0;
    }
    out->tool = by_banner;
    out->separator = (char)(by_banner != NULL ? by_banner->separators[0] : ' ');
}

bool starts_with_perf_metrics(Text text, char newline) {
    enum { HEAD_SIZE = 8192 };
    ToolReader reader = {0};
    find_tool((Text){text.data, MIN(text.size, (size_t)HEAD_SIZE)}, newline, &reader);
    return reader.tool != NULL && reader.tool->read_line == perf_metrics_read_line;
}

/* sysstat prints dates as the locale does. The C locale has a short year and 24 hours, and the United States a long
 * one with AM and PM. The others that write slashes put the day first, but Britain's looks just like C's. */
static void judge_locale(Text head, Clock *clock) {
    head.size = MIN(head.size, 4096);
    bool has_half_days = any_cell_matches("AM|PM|AM\n*|PM\n*|AM\r*|PM\r*", head, ' ');
    bool has_commas = any_cell_matches("#,#", head, ' ');
    clock->likely_order[false] = has_half_days && !has_commas ? ORDER_MDY : ORDER_DMY;
    clock->likely_order[true] = has_half_days || has_commas ? ORDER_DMY : ORDER_MDY;
}

static bool read_options(FileOptions given, ToolReader *reader, Error *err) {
    int order = -1;
    if (!option_time_zone(given, &reader->clock.zone, err) ||
        !option_choice(given, "date_order", "dmy, mdy", &order, err))
        return false;
    reader->clock.order = (DateOrder)(order + 1);
    reader->has_zone_option = option_find(given, "time_zone") != NULL;
    return true;
}

static bool blame_line(const ToolReader *reader, Error *err) {
    text_repair(err->message, strlen(err->message));
    if (err->hint[0] == '\0' && reader->separator != ' ' && error_is_about_data(err))
        error_hint(err, "To read the file as plain CSV, use read_csv, or IMPORT with format = 'csv'.");
    return error_prefix(err, "%s, line %lld", reader->values.file->name, (long long)reader->line);
}

static bool look_ahead(ToolReader *reader, Input *input, Error *err) {
    reader->has_looked_ahead = true;
    reader->boot = reader->tool->boot;
    if (reader->tool->look_ahead == NULL)
        return true;
    if (input_window(input).size < INPUT_HEAD / 2 && !input_fill(input, INPUT_HEAD, err))
        return false;
    reader->tool->look_ahead(reader, input_window(input), input_newline(input));
    return true;
}

/* A tool that is killed leaves half a line, and that should not cost the user the rest. */
static bool read_lines(ToolReader *reader, Input *input, bool *dropped_last, Error *err) {
    bool (*read_line)(ToolReader *, Text, Error *) = reader->tool->read_line ?: tool_read_line;
    bool ok = true;
    for (Text line; ok && operator_is_wanted(reader->values.op);) {
        if ((!reader->has_looked_ahead && !look_ahead(reader, input, err)) || !input_line(input, &line, err))
            return false;
        if (line.data == NULL) {
            ok = tool_finish(reader, err);
            break;
        }
        reader->line++;
        reader->is_cut = input_was_cut(input) && input_window(input).size == 0;
        if ((ok = read_line(reader, line, err)) && !tool_values_emit(&reader->values, false, err))
            return false;
    }
    if (!ok && !(*dropped_last = reader->is_cut && error_is_about_data(err) && reader->values.total > 0))
        return blame_line(reader, err);
    error_clear(err);
    if (reader->values.total == 0 && operator_is_wanted(reader->values.op))
        return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "%s: it looks like the output of %s, but has no rows of values",
                         reader->values.file->name, reader->tool->name);
    return tool_values_emit(&reader->values, true, err);
}

static void report(const ToolReader *reader, const Session *session, bool dropped_last) {
    const char *name = reader->values.file->name;
    CivilDate guess = reader->clock.guess;
    if (dropped_last)
        session_notice(session, "Line %lld of %s, its last, was cut short, and is left out.", (long long)reader->line,
                       name);
    else if (reader->is_cut && reader->heading != NULL)
        session_notice(session, "The last line of %s has no line break, so it may have been cut short.", name);
    if (reader->clock.has_guessed)
        session_notice(session,
                       "The date in %s is ambiguous, and was read as %d %s %d. If that is wrong, set the option "
                       "date_order to '%s'.",
                       name, guess.day, month_name(guess.month), guess.year,
                       reader->clock.order == ORDER_MDY ? "dmy" : "mdy");
}

static bool note_runs(const ToolReader *reader, const ReadRequest *request, Error *err) {
    FileRuns *runs = request->recording->runs;
    runs->source = reader->tool->name;
    for (uint32_t run = 1; run <= reader->run; run++)
        if (!ARENA_PUSH(request->arena, runs->items, runs->count,
                        ((FileRun){reader->values.file->name, run, .exit_status = -1}), err))
            return false;
    return true;
}

static bool read_file(FileSource *source, const File *file, Input *input, Operator *op, Error *err) {
    Budget *budget = &op->budget;
    ToolReader reader = {
        .run = 1, .arena.budget = budget, .upper.budget = budget, .scope.budget = budget, .section.budget = budget};
    find_tool(input_window(input), input_newline(input), &reader);
    if (reader.tool == NULL) {
        error_set(err, SQLSTATE_BAD_FILE_FORMAT, "\"%s\" has no heading of a tool that read_tool knows", file->name);
        return error_hint(err, "Those are sar, sadf -d, mpstat, pidstat, iostat, vmstat, turbostat, likwid-perfctr, "
                               "perf stat --metric-only, and the CSV of dstat, PCM and nvidia-smi.");
    }
    if (reader.separator == ' ')
        judge_locale(input_window(input), &reader.clock);
    reader.decimal = (char)(reader.separator == ',' ? '.' : '\0');
    reader.values =
        (ToolValues){source, file, op, reader.tool->name, reader.tool->upper == UPPER_SCOPES, {.budget = budget}};
    bool dropped_last = false;
    bool ok = read_options(source->request.options, &reader, err) && read_lines(&reader, input, &dropped_last, err) &&
              (source->request.recording == NULL || note_runs(&reader, &source->request, err));
    if (ok && op->query->pool == source->request.session->pool) /* Not once for each row of an outer query. */
        report(&reader, source->request.session, dropped_last);
    tool_values_reset(&reader.values);
    memory_free(reader.row_values);
    buffer_reset(&reader.upper);
    buffer_reset(&reader.scope);
    buffer_reset(&reader.section);
    arena_reset(&reader.arena);
    return ok;
}

static Source *open_source(const ReadRequest *request, Error *err) {
    Source source = {"read_tool", tool_fields, request->recording != NULL ? TOOL_IMPORT_FIELDS : TOOL_FUNCTION_FIELDS};
    return file_source_create((FileSource){source, *request, read_file}, USUAL_VALUE_SIZE, err);
}

/* With an option such as `delta`, the user wants the file's own columns. */
static bool recognise(const ReadRequest *request, Input *input, Fit *fit, Error *err) {
    ToolReader reader = {0};
    if (options_check(request->options, import_options, options, &(Error){0}))
        find_tool(input_window(input), input_newline(input), &reader);
    *fit = reader.tool != NULL ? FIT_CERTAIN : FIT_NONE;
    return true;
}

static const char *remark_sql(const Recording *recording) {
    return "SELECT 'It has ' || count(DISTINCT metric) || CASE count(DISTINCT metric) WHEN 1 THEN ' metric' ELSE"
           " ' metrics' END || ' from ' || string_agg(DISTINCT format, ' and ') || '.'"
           " FROM (SELECT DISTINCT format, metric FROM loaded)";
}

/* Rows may lack a time, or share one, so the order within a series is that of the lines. */
static const char table_sql[] =
    "(file TEXT, format TEXT, host TEXT, ts TIMESTAMP, elapsed DOUBLE PRECISION, since_boot BOOLEAN, section TEXT,"
    " scope TEXT, cpu INTEGER, metric TEXT, unit TEXT, value DOUBLE PRECISION, is_count BOOLEAN, recording BIGINT,"
    " name TEXT, run INTEGER, line BIGINT, report BIGINT)"
    " WITH (series = 'recording, name, file, format, host, section, metric, unit, is_count, scope, cpu', time = "
    "'line')";

const FileReader tool_reader = {
    FILE_READER("read_tool", "value", recognise, open_source,
                "A row for each value in the output of sysstat, vmstat, dstat, turbostat, PCM, likwid or nvidia-smi.",
                "SELECT scope, avg(value) FROM read_tool('mpstat.txt') WHERE metric = '%usr' GROUP BY scope"),
    .table = "tool_samples",
    .table_sql = table_sql,
    .options = options,
    .import_options = import_options,
    .reads_once = true,
    .remark_sql = remark_sql};
