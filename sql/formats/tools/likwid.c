/* likwid-perfctr's tables, drawn or as CSV. They are turned the other way: a row for each metric, and a column for
 * each CPU. The program's own output lies between them.
 *
 *   Region solve, Group 1: L2                  TABLE,Region solve,Group 1 Raw,L2,1
 *   |       Event       | Counter | Core 0 |   Event,Counter,Core 0
 *   | INSTR_RETIRED_ANY |  FIXC0  |  64462 |   INSTR_RETIRED_ANY,FIXC0,64462 */
#include "sql/formats/tools/tool.h"

/* Whatever the file has, a drawn table has bars. */
static char take_separator(const ToolReader *reader, Text *line) {
    return (char)(text_take(line, "|") ? '|' : reader->separator == '|' ? ',' : reader->separator);
}

bool likwid_is_heading(const ToolReader *reader, Text line) {
    char separator = take_separator(reader, &line);
    return name_matches("Event|Metric|Region Info", cell_take(&line, separator)) &&
           any_cell_matches("Core #|core #|HWThread #|GPU #|*:#:#|Sum", line, separator);
}

/* Each group counts the fixed events again, so later ones are kept apart. */
static bool number_section(ToolReader *reader, Text group, Error *err) {
    text_take(&group, "Group ");
    group.size = text_count_digits(group);
    return group.size == 0 || text_is(group, "1") || buffer_printf(&reader->section, err, "#%.*s", TEXT_ARGS(group));
}

/* The region, or else the group. */
static bool set_section(ToolReader *reader, Text region, Text group, Text group_name, Error *err) {
    reader->section.size = 0;
    reader->heading = NULL;
    reader->has_new_title = true;
    return buffer_printf(&reader->section, err, "%.*s", TEXT_ARGS(region.size > 0 ? region : group_name)) &&
           number_section(reader, group, err);
}

static bool read_csv_title(ToolReader *reader, Text line, char separator, Error *err) {
    Text region = {0}, group = cell_take(&line, separator);
    if (text_take(&group, "Region ")) {
        region = group;
        group = cell_take(&line, separator);
    }
    Text name = cell_take(&line, separator);
    double rows;
    reader->rows_due = cell_parse(cell_take(&line, separator), &(char){'.'}, &rows) && rows < INT32_MAX && rows > 0
                           ? (int64_t)rows
                           : 0;
    bool ok = set_section(reader, region, group, name, err);
    reader->has_new_title = text_ends(group, "Raw"); /* The group's other tables repeat its title. */
    return ok;
}

static bool read_drawn_title(ToolReader *reader, Text line, Error *err) {
    Text region = {0};
    if (text_take(&line, "Region: "))
        return set_section(reader, line, (Text){0}, (Text){0}, err);
    if (text_take(&line, "Group: ")) { /* likwid-mpirun has it below the region, if there is one. */
        reader->section.size = reader->has_new_title ? reader->section.size : 0;
        reader->has_new_title = true;
        return number_section(reader, line, err);
    }
    if (text_take(&line, "Region ")) {
        region = (Text){line.data, text_search(line, ", Group ")};
        line = text_from(line, region.size);
        text_take(&line, ", ");
    }
    Text group = cell_take(&line, ':');
    if (text_take(&line, " Region ")) /* Version 4.0 has "Group 1 L3: Region solve". */
        region = line;
    return set_section(reader, region, group, text_trim(line), err);
}

/* The registers of temperatures, voltages and top-down shares hold no counts. */
ToolColumn likwid_column(Text section, Text name, Text counter) {
    ToolColumn column = {section, name};
    column.unit = name_take_unit(&column.metric, "[");
    column.is_count = text_is(name, "call count") || (counter.size > 0 && column.unit.size == 0 &&
                                                      !name_matches("TMP#|VTG#|TMA#|TEMP_*|VOLTAGE_*", counter));
    return column;
}

static bool read_values(ToolReader *reader, Text line, char separator, size_t *count, Error *err) {
    Text names = reader->heading->node.first;
    take_separator(reader, &names);
    bool is_event = text_is(cell_take(&names, separator), "Event");
    Text section = text_copy_repaired(&reader->values.arena, buffer_text(&reader->section), err),
         metric = text_copy_repaired(&reader->values.arena, cell_take(&line, separator), err), rest = line;
    if (section.data == NULL || metric.data == NULL)
        return false;
    Text counter = !is_event ? (Text){0} : text_holds(names, "Counter") ? cell_take(&rest, separator) : metric;
    ToolColumn column = likwid_column(section, metric, counter);
    while (names.size > 0) {
        Text name = cell_take(&names, separator), cell = cell_take(&line, separator);
        if (name.size == 0 || text_is(name, "Counter"))
            continue;
        column.scope = (ToolScope){text_copy_repaired(&reader->values.arena, name, err), cpu_in_name(name)};
        if (column.scope.scope.data == NULL ||
            !ARRAY_RESERVE(reader->arena.budget, reader->row_values, reader->row_room, *count + 1, err))
            return false;
        ToolValue *value = &reader->row_values[(*count)++];
        if ((value->column = arena_copy(&reader->values.arena, &column, sizeof column, err)) == NULL ||
            !row_read_value(reader, &(ToolColumn){.metric = name}, cell, &value->number, err))
            return false;
    }
    return true;
}

static bool read_row(ToolReader *reader, Text line, char separator, Error *err) {
    size_t count = 0;
    bool is_due = separator == '|' || reader->rows_due > 0;
    if (separator == '|' && !text_ends(line, "|"))
        return tool_refuse_line(reader, line, err);
    if (read_values(reader, line, separator, &count, err)) {
        reader->rows_due -= !text_holds(reader->heading->node.first, "Region Info");
        ToolRow row = {.ts.null = true, .elapsed.null = true, .line = reader->line, .run = reader->run};
        return tool_values_add(&reader->values, row, reader->row_values, count, err);
    }
    if (is_due || !error_is_about_data(err))
        return false;
    reader->heading = NULL;
    error_clear(err);
    return true;
}

/* A run has each region and group once. The table of headings keeps their titles too, with the run of each. */
static bool enter_section(ToolReader *reader, Error *err) {
    Text title = buffer_text(&reader->section);
    Heading *seen = heading_find(reader, title);
    if (seen == NULL && (seen = heading_create(reader, title, err)) == NULL)
        return false;
    if (seen->run == reader->run)
        tool_begin_run(reader, NULL);
    seen->run = reader->run;
    reader->has_new_title = false;
    return true;
}

/* Tables of the sums, the least, the most and the means over all CPUs are left out. */
static bool read_heading(ToolReader *reader, Text line, Error *err) {
    Text names = line;
    char separator = take_separator(reader, &names);
    reader->heading = NULL;
    if (any_cell_matches("Sum", names, separator))
        return true;
    if (reader->has_new_title && !enter_section(reader, err))
        return false;
    reader->heading = heading_find(reader, line);
    return reader->heading != NULL || (reader->heading = heading_create(reader, line, err)) != NULL;
}

bool likwid_read_line(ToolReader *reader, Text line, Error *err) {
    Text cells = line = text_trim(line), rest;
    if (likwid_timeline_has(reader, line))
        return likwid_timeline_read(reader, line, err);
    char separator = take_separator(reader, &cells);
    rest = cells;
    Text first = cell_take(&rest, separator);
    if (first.size == 0 || text_starts(line, "+-"))
        return true;
    if (text_is(first, "TABLE"))
        return read_csv_title(reader, rest, separator, err);
    if (name_matches("Group #: *|Group #:|Group # *: Region *|Region *, Group #:*|Region: *|Group: #", line))
        return read_drawn_title(reader, line, err);
    if (likwid_is_heading(reader, line))
        return read_heading(reader, line, err);
    reader->has_new_title |= text_starts(line, "CPU type:"); /* Old versions print no other. */
    if (reader->heading != NULL && !text_is(first, "STRUCT") &&
        (separator == '|') == text_starts(reader->heading->node.first, "|"))
        return read_row(reader, cells, separator, err);
    reader->heading = NULL;
    return true;
}
