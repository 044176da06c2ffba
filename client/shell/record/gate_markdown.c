/* `counterdb compare --markdown`: a comment for a pull request. All of the user's text goes in code spans. Backslashes
 * would not do: GitHub makes links of @name, #12 and addresses after it has read them. */
#include "client/shell/commands/commands.h"
#include "client/shell/output/display.h"
#include "client/shell/record/gate.h"
#include <math.h>
#include <stdlib.h>

enum { WIDEST_NAME = 120, WIDEST_NOTE = 1000 };

static size_t longest_backticks(const char *text) {
    size_t longest = 0;
    for (; (text = strchr(text, '`')) != NULL; text += strspn(text, "`"))
        longest = greater(longest, strspn(text, "`"));
    return longest;
}

/* A bar ends a table's cell even within a code span. */
static void put_span(String *out, const char *text, size_t width, bool in_table) {
    SCOPED String line = {0};
    string_put_one_line(&line, *text != '\0' ? text : " ");
    size_t size = display_prefix(line.data, line.size, width), backticks = longest_backticks(line.data);
    string_repeat(out, "`", backticks + 1);
    string_put(out, backticks > 0 ? " " : "");
    for (size_t i = 0; i < size; i++)
        string_printf(out, "%s%c", in_table && line.data[i] == '|' ? "\\" : "", line.data[i]);
    string_printf(out, "%s%s", size < line.size ? "…" : "", backticks > 0 ? " " : "");
    string_repeat(out, "`", backticks + 1);
}

static void put_name(String *out, const char *before, const char *name) {
    if (*name == '\0')
        return;
    string_put(out, before);
    put_span(out, name, WIDEST_NAME, true);
}

/* Large numbers are whole, with commas between the thousands. */
static void put_number_cell(String *out, const char *text, bool with_sign) {
    SCOPED String digits = {0};
    double number = strtod(text, NULL);
    string_put(out, number < 0 ? " | -" : with_sign ? " | +" : " | ");
    if (*text != '\0')
        string_printf(&digits, fabs(number) < 999.5 ? "%.4g" : "%.0f", fabs(number));
    for (size_t i = 0; i < digits.size; i++)
        string_printf(out, "%s%c", fabs(number) >= 999.5 && i > 0 && (digits.size - i) % 3 == 0 ? "," : "",
                      digits.data[i]);
}

static void put_title(String *out, const Gate *gate) {
    string_printf(out, "### %s: ",
                  gate->limit_count == 0             ? "Comparison"
                  : gate->outcome == GATE_FAILED     ? "Over a limit"
                  : gate->outcome == GATE_NOT_JUDGED ? "A limit cannot be judged"
                                                     : "Within the limits");
    put_span(out, gate->after, WIDEST_NAME, false);
    string_put(out, " against ");
    put_span(out, gate->before, WIDEST_NAME, false);
    string_put(out, "\n\n");
    if (gate->rows.count > 0 && *gate->rows.items[ROW_NOTE] != '\0') {
        string_put(out, "Note: ");
        put_span(out, gate->rows.items[ROW_NOTE], WIDEST_NOTE, false);
        string_put(out, "\n\n");
    }
}

/* What the strictest of the row's limits found, or else the comparison's own verdict. */
static void put_verdict_cell(String *out, const Gate *gate, char *const *row) {
    const Check *worst = NULL;
    for (const Check *check = gate->checks; check < gate->checks + gate->check_count; check++)
        worst = check->row == row && (worst == NULL || check->outcome > worst->outcome) ? check : worst;
    const char *emphasis = worst != NULL && worst->outcome >= GATE_NOT_JUDGED ? "**" : "";
    string_printf(out, " | %s", emphasis);
    if (worst != NULL)
        put_outcome(out, worst);
    string_printf(out, "%s |\n", worst != NULL ? emphasis : row[ROW_VERDICT]);
}

static void put_events(String *out, const Gate *gate) {
    string_put(out, "| Event or metric | Before | After | Change | Verdict |\n|---|--:|--:|--:|---|\n");
    for (size_t i = 0; i < gate->rows.count; i += ROW_COLUMNS) {
        char **row = gate->rows.items + i;
        put_name(out, "| ", row[ROW_EVENT]);
        put_name(out, " in ", row[ROW_REGION]);
        put_name(out, " of ", row[ROW_COMMAND]);
        put_number_cell(out, row[ROW_BEFORE], false);
        put_number_cell(out, row[ROW_AFTER], false);
        string_put(out, " | ");
        put_change(out, row);
        put_verdict_cell(out, gate, row);
    }
    for (size_t i = 0; i < gate->check_count; i++)
        if (gate->checks[i].row == NULL) {
            put_name(out, "| ", gate->checks[i].limit->event);
            put_name(out, " in ", gate->checks[i].limit->region);
            string_put(out, " | | | | **");
            put_outcome(out, &gate->checks[i]);
            string_put(out, "** |\n");
        }
}

/* A few misses come and go with the layout of memory, so misses are listed only where their total changed. */
static bool is_worth_listing(const Gate *gate, const char *event) {
    for (size_t i = 0; i < gate->rows.count; i += ROW_COLUMNS) {
        char **row = gate->rows.items + i;
        if (strcmp(row[ROW_EVENT], event) == 0 &&
            (*row[ROW_SIGNIFICANT] == '1' || (*row[ROW_SIGNIFICANT] == '0' && strcmp(event, "instructions") == 0)))
            return true;
    }
    return false;
}

static bool put_functions(Shell *shell, String *out, const Gate *gate) {
    enum { EVENT, FUNCTION, BEFORE, AFTER, CHANGE, CHANGE_PCT, COLUMNS };
    SCOPED String sql = {0};
    SCOPED_WORDS Words rows = {0};
    counterdb_error error;
    put_hotspot_changes(&sql, gate->before, gate->after, true);
    if (!lookup(shell, sql.data, NULL, &rows, &error)) /* Only simulated recordings have hotspots. */
        return strcmp(error.sqlstate, "42704") == 0 || shell_report(shell, &error, NULL);
    const char *heading = "\n#### Functions that changed most\n\n"
                          "| Function | Event | Before | After | Change |\n|---|---|--:|--:|--:|\n";
    for (size_t i = 0; i < rows.count; i += COLUMNS) {
        char **row = rows.items + i;
        if (!is_worth_listing(gate, row[EVENT]))
            continue;
        string_put(out, heading);
        heading = "";
        put_name(out, "| ", row[FUNCTION]);
        put_name(out, " | ", row[EVENT]);
        for (size_t column = BEFORE; column <= CHANGE; column++)
            put_number_cell(out, row[column], column == CHANGE);
        string_put(out, " |\n");
    }
    return true;
}

bool gate_write_markdown(Shell *shell, const Gate *gate, String *out) {
    put_title(out, gate);
    put_events(out, gate);
    return put_functions(shell, out, gate);
}
