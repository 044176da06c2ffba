/* likwid-perfctr -t. Comments name the CPUs and each group's metrics. A row then has its group, the numbers of metrics
 * and CPUs, the elapsed time, and each metric's value on each CPU.
 *
 *   # HWThreads: 0|1
 *   # GID|MetricsCount|CpuCount|Total runtime [s]|Clock [MHz]|CPI
 *   1 2 2 1.000073 2668.01 2700.5 0.44 0.51
 *
 * In a file of its own (-o), the comments are separated as the rows are. With spaces, the names cannot be told apart.
 */
#include "sql/formats/tools/tool.h"

enum { FIXED_CELLS = 4, MOST_COLUMNS = 1 << 17 };

typedef struct {
    ToolColumn *columns;
    size_t count;
} Group;

typedef struct LikwidTimeline {
    ToolScope *cpus;
    Group *groups;
    size_t cpu_count, group_count;
} Timeline;

static char separator_of(Text line) { return (char)(text_holds(line, "|") ? '|' : text_holds(line, ",") ? ',' : ' '); }

/* The program's own output may lie between the rows, and start with a number too. */
bool likwid_timeline_has(const ToolReader *reader, Text line) {
    line.size = MIN(line.size, 80);
    if (text_take(&line, "# "))
        return name_matches("HWThreads: #*|HWThreads #*|HWThreads,#*|Cores: #*|Cores #*|Cores,#*|GID*CpuCount*", line);
    return reader->timeline != NULL && name_matches("# # # #.# *|#,#,#,#.#,*", line);
}

static bool read_cpus(ToolReader *reader, Text line, Error *err) {
    Arena *arena = &reader->arena;
    reader->run += reader->timeline != NULL;
    Timeline *self = reader->timeline = ARENA_NEW(arena, Timeline, err);
    const char *kind = text_starts(line, "Cores") ? "Core" : "HWThread";
    line = text_from(line, strlen(kind) + strlen("s:"));
    for (char separator = separator_of(line); self != NULL && line.size > 0;) {
        Text number = cell_take(&line, separator);
        const char *name = arena_printf(arena, err, "%s %.*s", kind, (int)text_count_digits(number), number.data);
        if (name == NULL || !ARENA_PUSH(arena, self->cpus, self->cpu_count,
                                        ((ToolScope){text_of(name), cpu_in_name(text_of(name))}), err))
            return false;
    }
    return self != NULL;
}

static bool add_metric(ToolReader *reader, Group *group, ToolColumn column, Error *err) {
    const Timeline *self = reader->timeline;
    if (group->count + self->cpu_count > MOST_COLUMNS)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "the heading has more than %d columns", MOST_COLUMNS);
    for (size_t i = 0; i < self->cpu_count; i++) {
        column.scope = self->cpus[i];
        if (!ARENA_PUSH(&reader->arena, group->columns, group->count, column, err))
            return false;
    }
    return true;
}

static bool read_group(ToolReader *reader, Text line, Error *err) {
    Timeline *self = reader->timeline;
    char separator = separator_of(line);
    bool has_events = text_holds(line, "EventCount");
    if (self == NULL)
        return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "the comment that names the timeline's CPUs is missing");
    if (separator == ' ' && !has_events)
        return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "the names of the timeline's metrics run into each other") ||
               error_hint(err, "Give likwid-perfctr -O as well.");
    line = text_from(line, MIN(text_search(line, "[s]") + strlen("[s] "), line.size));
    const char *section = self->group_count > 0 ? arena_printf(&reader->arena, err, "#%zu", self->group_count + 1) : "";
    if (section == NULL || (line = text_copy_repaired(&reader->arena, line, err)).data == NULL)
        return false;
    Group group = {0};
    while (line.size > 0) {
        Text name = cell_take(&line, separator);
        if (!add_metric(reader, &group, likwid_column(text_of(section), name, has_events ? name : (Text){0}), err))
            return false;
    }
    return ARENA_PUSH(&reader->arena, self->groups, self->group_count, group, err);
}

static bool read_row(ToolReader *reader, Text line, Error *err) {
    const Timeline *self = reader->timeline;
    char separator = separator_of(line);
    double fixed[FIXED_CELLS] = {0};
    for (size_t i = 0; i < FIXED_CELLS; i++)
        cell_parse(cell_take(&line, separator), &(char){'.'}, &fixed[i]);
    const Group *group =
        fixed[0] >= 1 && fixed[0] <= (double)self->group_count ? &self->groups[(size_t)fixed[0] - 1] : NULL;
    if (group == NULL || fixed[1] * fixed[2] != (double)group->count)
        return true;
    if (!ARRAY_RESERVE(reader->arena.budget, reader->row_values, reader->row_room, group->count + 1, err))
        return false;
    for (size_t i = 0; i < group->count; i++) {
        ToolValue *value = &reader->row_values[i];
        value->column = &group->columns[i];
        if (!row_read_value(reader, value->column, cell_take(&line, separator), &value->number, err))
            return false;
    }
    ToolRow row = {.ts.null = true, .elapsed.as.f = fixed[3], .line = reader->line, .run = reader->run};
    return tool_values_add(&reader->values, row, reader->row_values, group->count, err);
}

bool likwid_timeline_read(ToolReader *reader, Text line, Error *err) {
    if (!text_take(&line, "# "))
        return read_row(reader, line, err);
    return text_starts(line, "GID") ? read_group(reader, line, err) : read_cpus(reader, line, err);
}
