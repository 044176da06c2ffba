/* From the names in a heading to the role of each column. */
#include "sql/formats/tools/tool.h"

enum { MAX_HEADING_CELLS = 1 << 17 };

static Text upper_of(const ToolReader *reader) {
    return reader->tool->upper != UPPER_NOTHING ? buffer_text(&reader->upper) : (Text){0};
}

Heading *heading_find(ToolReader *reader, Text line) { return trie_find(reader->headings, line, upper_of(reader)); }

int32_t cpu_in_name(Text name) {
    if (!name_matches("Core#*|Core #|core #|HWThread #|cpu# usage", name))
        return -1;
    int64_t cpu = 0;
    for (size_t i = 0; i < name.size && name.data[i] != '(' && cpu <= INT16_MAX; i++)
        cpu = ascii_is_digit(name.data[i]) ? cpu * 10 + name.data[i] - '0' : cpu;
    return (int32_t)cpu;
}

static Role role_of(const Tool *tool, Text name, Text above, bool has_key) {
    if (name_matches("*hostname", name))
        return ROLE_HOST;
    if (name_matches(tool->times, name))
        return text_is(name, "Date") ? ROLE_DATE : ROLE_TIME;
    if (name_matches(tool->key, name))
        return text_is(name, "CPU") ? ROLE_CPU : ROLE_SCOPE;
    if (name_matches(tool->scopes, name))
        return has_key ? ROLE_IGNORED : ROLE_SCOPE;
    return name.size == 0 || name_matches(tool->ignored, name) || name_matches(tool->ignored, above) ? ROLE_IGNORED
                                                                                                     : ROLE_VALUE;
}

/* The word of vmstat's upper heading, such as ---swap--, that is `behind` bytes from the end of the line. Lines are
 * compared from their ends, since their starts may have lost white space. */
static Text section_above(Text upper, size_t behind) {
    Text section = cell_take(&upper, ' ');
    while (text_trim(upper).size > behind)
        section = cell_take(&upper, ' ');
    while (text_take(&section, "-")) {
    }
    return (Text){section.data, text_search(section, "-")};
}

static bool add_cell(ToolReader *reader, Heading *heading, Role role, ToolColumn column, Error *err) {
    if (heading->count == MAX_HEADING_CELLS)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "the heading has more than %d columns", MAX_HEADING_CELLS);
    HeadingCell cell = {role, arena_copy(&reader->arena, &column, sizeof column, err)};
    return cell.column != NULL && ARENA_PUSH(&reader->arena, heading->cells, heading->count, cell, err);
}

static ToolColumn describe_column(const Tool *tool, Text name, Text above) {
    ToolColumn column = {.metric = name, .scope.cpu = -1};
    if (tool->upper == UPPER_SECTIONS)
        column.section = above;
    if (tool->upper == UPPER_SCOPES) {
        bool is_turned = name_matches("SKT#", name); /* PCM has its energies so, with the metric above. */
        column.metric = is_turned ? above : name;
        column.scope = (ToolScope){is_turned ? name : above, cpu_in_name(above)};
    }
    column.unit = name_take_unit(&column.metric, tool->brackets);
    column.is_count = name_matches(tool->counts, column.metric);
    return column;
}

static bool add_cells(ToolReader *reader, Heading *heading, Text line, Text upper, Error *err) {
    const Tool *tool = reader->tool;
    bool has_key = any_cell_matches(tool->key, line, reader->separator);
    for (Text above = {0}; line.size > 0;) {
        Text name = cell_take(&line, reader->separator);
        Text group = tool->upper == UPPER_SECTIONS ? section_above(upper, line.size + (line.size > 0))
                                                   : cell_take(&upper, reader->separator);
        above = group.size > 0 ? group : above;
        Role role = role_of(tool, name, above, has_key);
        if (tool->upper == UPPER_SECTIONS && line.size == 0 && name_matches("UTC|*T|MSK|WIB|+#|-#", name)) {
            role = ROLE_TIME; /* vmstat -t calls the column by its zone. */
            tool_set_zone(reader, name);
        }
        if (!add_cell(reader, heading, role, describe_column(tool, name, above), err))
            return false;
    }
    while (heading->count > 0 && heading->cells[heading->count - 1].column->metric.size == 0)
        heading->count--;
    return true;
}

/* sysstat has no names for its sections. Their first column tells them apart: CPU, DEV, IFACE, kbmemfree. */
static Text name_section(const Heading *heading) {
    Text section = {0};
    for (const HeadingCell *cell = heading->cells; cell < heading->cells + heading->count; cell++) {
        Text name = cell->column->metric;
        if (cell->role == ROLE_SCOPE || cell->role == ROLE_CPU)
            return (Text){name.data, name.size - text_ends(name, ":")};
        section = section.size == 0 && cell->role == ROLE_VALUE ? name : section;
    }
    return section;
}

/* The second column with the same name in a heading is in the section "NAME#2", and so on. */
static bool number_repeat(ToolReader *reader, const Heading *heading, uint32_t index, Error *err) {
    enum { FURTHEST = 4096 };
    ToolColumn *column = heading->cells[index].column;
    unsigned repeats = 0;
    for (uint32_t i = index - MIN(index, (uint32_t)FURTHEST); i < index; i++) {
        const ToolColumn *other = heading->cells[i].column;
        repeats += text_equal(other->metric, column->metric) && text_equal(other->scope.scope, column->scope.scope) &&
                   text_equal(other->unit, column->unit) &&
                   (reader->tool->upper != UPPER_SECTIONS || other->section.data == column->section.data);
    }
    if (repeats == 0)
        return true;
    const char *section = arena_printf(&reader->arena, err, "%.*s#%u", (int)text_search(column->section, "#"),
                                       column->section.size > 0 ? column->section.data : "", repeats + 1);
    column->section = text_of(section != NULL ? section : "");
    return section != NULL;
}

bool heading_repeat_last(ToolReader *reader, Heading *heading, Error *err) {
    ToolColumn column = *heading->cells[heading->count - 1].column;
    column.batch = 0;
    return add_cell(reader, heading, ROLE_VALUE, column, err) &&
           number_repeat(reader, heading, heading->count - 1, err);
}

static bool read_names(ToolReader *reader, Heading *heading, Error *err) {
    const Tool *tool = reader->tool;
    Text line = text_copy_repaired(&reader->arena, heading->node.first, err),
         upper = text_copy_repaired(&reader->arena, heading->node.second, err);
    if (line.data == NULL || upper.data == NULL)
        return false;
    if (text_holds(line, "[...]")) {
        error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "the heading does not name all its columns");
        return error_hint(err, "Run sadf -d without -h.");
    }
    /* iostat's first word stands over no column, and vmstat -d has none over its disks. */
    bool is_cpu_total = text_take(&line, "avg-cpu:");
    heading->is_since_boot = tool->upper == UPPER_SECTIONS && text_holds(line, " cur ");
    if ((heading->is_since_boot &&
         !add_cell(reader, heading, ROLE_SCOPE, (ToolColumn){.metric = text_of("disk")}, err)) ||
        !add_cells(reader, heading, line, upper, err))
        return false;
    Text section = is_cpu_total ? text_of("avg-cpu") : name_section(heading);
    for (uint32_t i = 0; i < heading->count; i++) {
        heading->cells[i].column->section = tool->has_sections ? section : heading->cells[i].column->section;
        if (heading->cells[i].role == ROLE_VALUE && !number_repeat(reader, heading, i, err))
            return false;
    }
    heading->repeats_last = text_ends(line, "CPU*");
    return true;
}

Heading *heading_create(ToolReader *reader, Text line, Error *err) {
    Heading *heading =
        trie_find_or_add(&reader->headings, line, upper_of(reader), sizeof *heading, &reader->arena, err);
    return heading != NULL && read_names(reader, heading, err) ? heading : NULL;
}
