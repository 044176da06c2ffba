/* With --show, turbostat may print no column that names a row. Each heading is then followed by the total and by every
 * CPU, or with --Summary by the totals of successive intervals. Only the numbers tell the two apart. */
#include "sql/formats/tools/tool.h"
#include <math.h>

bool turbostat_is_heading(const ToolReader *reader, Text line) {
    return !any_cell_matches("*,*|*;*|*turbostat*", line, ' ') && !any_cell_is_number(line, ' ') &&
           any_cell_matches("*_MHz|Busy%|%Busy|PkgWatt|CorWatt|Pkg_J|PkgTmp|CoreTmp|CPU%c#|%c0|Time_Of_Day_Seconds",
                            line, ' ');
}

/* 0 in a row that is too short for it. */
static double value_at(Text line, size_t column) {
    double value;
    while (column-- > 0)
        cell_take(&line, ' ');
    return cell_parse(cell_take(&line, ' '), &(char){0}, &value) && !isnan(value) ? value : 0;
}

/* Of the rows up to the next heading. Watts and joules are printed to a hundredth. */
static bool first_is_sum_of_others(const ToolReader *reader, Text rows, char newline, size_t column) {
    double rest = value_at(line_take(&rows, newline), column);
    size_t others = 0;
    for (Text row; rows.size > 0 && !turbostat_is_heading(reader, row = line_take(&rows, newline));) {
        rest -= value_at(row, column);
        others += row.size > 0;
    }
    bool heading_repeats = rows.size > 0; /* Without that, two intervals could just be equal. */
    return others >= (heading_repeats ? 1 : 2) && fabs(rest) <= 0.005 * (double)(others + 1);
}

void turbostat_look_ahead(ToolReader *reader, Text head, char newline) {
    enum { MOST_COLUMNS = 256 };
    const Tool *tool = reader->tool;
    Text names = {0};
    while (head.size > 0 && !turbostat_is_heading(reader, names))
        names = line_take(&head, newline);
    if (any_cell_matches(tool->key, names, ' ') || any_cell_matches(tool->scopes, names, ' '))
        return;
    Text rest = head, first = line_take(&rest, newline);
    bool any_sum = false;
    for (size_t column = 0; names.size > 0 && column < MOST_COLUMNS; column++) {
        Text name = cell_take(&names, ' ');
        if (!name_matches(tool->counts, name) && !text_ends(name, "Watt"))
            continue;
        if (!first_is_sum_of_others(reader, head, newline, column))
            return;
        any_sum |= value_at(first, column) > 0;
    }
    reader->starts_with_total = any_sum;
}
