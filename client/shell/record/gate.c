/* `counterdb compare`: \compare with limits, and an exit status for CI. */
#include "client/shell/record/gate.h"
#include "client/shell/commands/commands.h"
#include "client/shell/output/digest.h"
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_OVER_LIMIT = 3 };

static const char USAGE[] =
    "Compares two recordings, and fails if the second is worse.\n"
    "\n"
    "Usage:\n"
    "  counterdb compare DIRECTORY|URL BEFORE AFTER [OPTION]...\n"
    "\n"
    "BEFORE and AFTER are each a name, a number, a tag such as commit=1a2b, or a pattern.\n"
    "\n"
    "Options:\n"
    "      --fail-above=EVENT=PERCENT%   fail if an event or a metric is worse by more than this, and by more\n"
    "                                    than the noise; EVENT@REGION for one region; may be repeated\n"
    "      --markdown                    write a comment for a pull request\n"
    "  -h, --help                        show this help\n"
    "\n"
    "The exit status is 3 if a limit was passed, and 1 after an error or if a limit cannot be judged.\n";

static bool read_limit(Shell *shell, Gate *gate, const char *text) {
    const char *equals = strrchr(text, '=');
    char *end = NULL;
    double percent = equals != NULL ? strtod(equals + 1, &end) : NAN;
    if (!(percent >= 0 && isfinite(percent)) || equals == text || end == equals + 1 || end[*end == '%'] != '\0')
        return shell_fail(shell, "--fail-above takes a limit such as instructions=2%%, not \"%s\"", text);
    char *event = checked(strndup(text, (size_t)(equals - text))), *region = strchrnul(event, '@');
    if (*region == '@')
        *region++ = '\0';
    PUSH(gate->limits, gate->limit_count, (Limit){event, region, percent});
    return true;
}

static bool read_options(Shell *shell, int argc, char **argv, Gate *gate) {
    static const struct option OPTIONS[] = {{"fail-above", required_argument, NULL, 'f'},
                                            {"markdown", no_argument, NULL, 'm'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, ":h", OPTIONS, NULL)) != -1;) {
        gate->markdown |= option == 'm';
        gate->wants_help |= option == 'h';
        if (option == '?' || option == ':')
            return shell_refuse_option(shell, option, argv, "counterdb compare");
        if (option == 'f' && !read_limit(shell, gate, optarg))
            return false;
    }
    if (argc - optind != 3)
        return gate->wants_help ||
               shell_fail(shell, "give a database and two recordings; see counterdb compare --help");
    gate->database = argv[optind];
    gate->before = argv[optind + 1];
    gate->after = argv[optind + 2];
    return true;
}

static void put_comparison(String *sql, const char *columns, const Gate *gate) {
    string_printf(sql, "SELECT %s FROM compare(", columns);
    string_put_literal(sql, gate->before);
    string_put(sql, ", ");
    string_put_literal(sql, gate->after);
    string_put(sql, ")");
}

/* Its notice is also in its rows. */
static bool read_comparison(Shell *shell, Gate *gate) {
    SCOPED String sql = {0}, notices = {0};
    counterdb_error error;
    put_comparison(&sql,
                   "event, event_kind(event), region, command, \"before\", \"after\", change_pct, (high_pct - low_pct) "
                   "/ 2, significant::integer, higher_is_better::integer, verdict, note",
                   gate);
    shell->notices = &notices;
    bool ok = lookup(shell, sql.data, NULL, &gate->rows, &error);
    shell->notices = NULL;
    return ok || shell_report(shell, &error, NULL);
}

/* Any rise from zero is over every limit. */
static Outcome judge(char *const *row, double limit) {
    if (*row[ROW_SIGNIFICANT] == '\0')
        return GATE_NOT_JUDGED;
    double change =
        *row[ROW_CHANGE] != '\0' ? strtod(row[ROW_CHANGE], NULL) : copysign(INFINITY, strtod(row[ROW_AFTER], NULL));
    double worse_by = *row[ROW_HIGHER_IS_BETTER] == '1' ? -change : change;
    return worse_by <= limit ? GATE_WITHIN_LIMIT : *row[ROW_SIGNIFICANT] == '1' ? GATE_FAILED : GATE_WITHIN_NOISE;
}

static bool check_rows(Gate *gate, const Limit *limit, size_t column, const char *name) {
    size_t count = gate->check_count;
    for (size_t i = 0; i < gate->rows.count; i += ROW_COLUMNS) {
        char **row = gate->rows.items + i;
        if (strcasecmp(row[column], name) == 0 && strcmp(row[ROW_REGION], limit->region) == 0)
            PUSH(gate->checks, gate->check_count, (Check){limit, row, judge(row, limit->percent)});
    }
    return gate->check_count > count;
}

/* A name that no row has applies to each of its other spellings, PMUs and modes. */
static bool check_limit(Shell *shell, Gate *gate, const Limit *limit) {
    SCOPED_WORDS Words usual = {0};
    counterdb_error error;
    if (!lookup(shell, "SELECT event_kind($1)", limit->event, &usual, &error))
        return shell_report(shell, &error, NULL);
    if (!check_rows(gate, limit, ROW_EVENT, limit->event) && !check_rows(gate, limit, ROW_USUAL_NAME, usual.items[0]))
        PUSH(gate->checks, gate->check_count, (Check){limit, NULL, GATE_NOT_JUDGED});
    return true;
}

void put_outcome(String *out, const Check *check) {
    double limit = check->limit->percent;
    switch (check->outcome) {
    case GATE_WITHIN_LIMIT: string_printf(out, "within the limit of %g%%", limit); break;
    case GATE_WITHIN_NOISE: string_printf(out, "over the limit of %g%%, but within the noise", limit); break;
    case GATE_FAILED: string_printf(out, "over the limit of %g%%", limit); break;
    case GATE_NOT_JUDGED:
        string_put(out, check->row != NULL ? check->row[ROW_VERDICT] : "cannot judge: neither recording has it");
    }
}

void put_change(String *out, char *const *row) {
    if (*row[ROW_CHANGE] != '\0')
        string_printf(out, "%+.2f%%", strtod(row[ROW_CHANGE], NULL));
    if (*row[ROW_NOISE] != '\0')
        string_printf(out, " ±%.2f", strtod(row[ROW_NOISE], NULL));
}

static void report_check(Shell *shell, const Check *check) {
    SCOPED String line = {0};
    const char *region = check->limit->region, *command = check->row != NULL ? check->row[ROW_COMMAND] : "";
    string_printf(&line, "%s%s%s%s%s: ", check->row != NULL ? check->row[ROW_EVENT] : check->limit->event,
                  *region != '\0' ? " in region " : "", region, *command != '\0' ? " of " : "", command);
    if (check->row != NULL && *check->row[ROW_CHANGE] != '\0') {
        put_change(&line, check->row);
        string_put(&line, ", ");
    }
    put_outcome(&line, check);
    if (check->outcome == GATE_NOT_JUDGED)
        shell_fail(shell, "%s", line.data);
    else
        shell_confirm(shell, "%s %s", check->outcome == GATE_FAILED ? "FAILED" : "passed", line.data);
}

static bool show(Shell *shell, const Gate *gate) {
    SCOPED String sql = {0};
    if (gate->markdown) {
        shell->quiet = true;
        shell_begin_output(shell);
        bool ok = gate_write_markdown(shell, gate, &shell->output.pending);
        return shell_end_output(shell) && ok;
    }
    put_comparison(&sql, COMPARISON_COLUMNS, gate);
    return shell_present(shell, sql.data, NULL, present_sections, NULL);
}

static bool run_gate(Shell *shell, Gate *gate) {
    if (strstr(gate->database, "://") == NULL && access(gate->database, F_OK) != 0)
        return shell_fail(shell, "database \"%s\" does not exist", gate->database);
    bool ok = shell_connect(shell, gate->database) && read_comparison(shell, gate);
    for (size_t i = 0; ok && i < gate->limit_count; i++)
        ok = check_limit(shell, gate, &gate->limits[i]);
    for (size_t i = 0; i < gate->check_count; i++)
        gate->outcome = gate->checks[i].outcome > gate->outcome ? gate->checks[i].outcome : gate->outcome;
    ok = ok && show(shell, gate);
    for (size_t i = 0; ok && i < gate->check_count; i++)
        report_check(shell, &gate->checks[i]);
    return ok;
}

int compare_main(Shell *shell, int argc, char **argv) {
    Gate gate = {0};
    shell->no_pager = true;
    bool ok = read_options(shell, argc, argv, &gate) &&
              (gate.wants_help ? fputs(USAGE, stdout) >= 0 : run_gate(shell, &gate));
    while (gate.limit_count > 0)
        free(gate.limits[--gate.limit_count].event);
    free(gate.limits);
    free(gate.checks);
    words_free(&gate.rows);
    int status = shell_finish(shell);
    return !ok ? EXIT_FAILURE : gate.outcome == GATE_FAILED ? EXIT_OVER_LIMIT : status;
}
