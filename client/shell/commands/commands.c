#include "client/shell/commands/commands.h"
#include <ctype.h>
#include <stdlib.h>

static const Command COMMANDS[] = {
    {.summary = "Counters"},
    {"import", "FILE [TABLE]", "load perf stat, sar, PCM, CSV and other files", command_import, TAKES_FILE},
    {"import", "... WITH (NAME = VALUE)", "the same with options; \\h import has some", command_import, TAKES_FILE},
    {"record", "[OPTION]... COMMAND", "record counters; \\record --help has the options", command_record},
    {"recordings", "[NAME]", "list recordings, with commands and exit statuses", command_recordings, TAKES_RECORDING},
    {"summary", "[NAME]", "a recording's totals and ratios", command_summary, TAKES_RECORDING},
    {"topdown", "[NAME [CPU]]", "where its pipeline slots went, and the bottleneck", command_topdown, TAKES_RECORDING},
    {"phases", "[NAME [RUN]]", "where a run's behaviour changed, and how", command_phases, TAKES_RECORDING},
    {"compare", "BEFORE AFTER", "what changed between two recordings", command_compare, TAKES_RECORDING},
    {"report", "[NAME [NAME]] > FILE", "all that as one HTML page, with charts", command_report, TAKES_RECORDING},
    {"hotspots", "[NAME [AFTER]]", "simulated counts by line, or what changed", command_hotspots, TAKES_RECORDING},
    {"history", "NAME [EVENT]", "plot an event over the recordings of a name", command_history, TAKES_RECORDING},
    {"events", "[PATTERN|CPU]", "the events that can be counted", command_events},
    {"profile", "[SQL]", "run a query; show what each operator cost", command_profile, TAKES_SQL},
    {"profile", "diff [A B]", "compare two profiles, by default the latest", command_profile, TAKES_SQL},

    {.summary = "Looking around"},
    {"d", "[PATTERN]", "list tables and views, or describe some", command_describe, TAKES_TABLE},
    {"d+", "PATTERN", "with each column's bytes and codecs", command_describe_storage, TAKES_TABLE},
    {"dt", "[PATTERN]", "list tables; sys.* lists the built-in ones", command_tables, TAKES_TABLE},
    {"dt+", "[PATTERN]", "with their bytes per sample", command_table_sizes, TAKES_TABLE},
    {"dv", "[PATTERN]", "list views", command_views, TAKES_TABLE},
    {"df", "[PATTERN]", "list functions", command_functions, TAKES_FUNCTION},
    {"h", "[TOPIC]", "explain a statement or a function", command_sql_help, TAKES_TOPIC},
    {"?", "", "show this list", command_help},

    {.summary = "Results"},
    {"plot", "[> FILE.svg] [SQL]", "draw lines over time, or bars over text", command_plot, TAKES_SQL},
    {"plot", "STYLE [title TEXT] ...", "STYLE is stacked, heatmap or panels", command_plot, TAKES_SQL},
    {"crosstabview", "[COLUMN]...", "pivot the query: down, across, cells", command_crosstab},
    {"watch", "[SECONDS] [c=COUNT]", "repeat the query or the plot until Ctrl-C", command_watch},
    {"x", "[on|off|auto]", "show a record for each row", command_expanded, .choices = "on off auto "},
    {"format", "[FORMAT]", "table, csv, json, markdown or unaligned", command_format,
     .choices = "table csv json markdown unaligned "},
    {"pset", "null TEXT | pager on|off", "how NULL is shown; whether to page", command_pset,
     .choices = "null pager format expanded on off "},
    {"t", "[on|off]", "leave out headers and row counts", command_rows_only, .choices = "on off "},
    {"timing", "[on|off]", "show how long each statement takes", command_timing, .choices = "on off "},
    {"o", "[FILE | |COMMAND]", "send results there, or back to the screen", command_output, TAKES_FILE},
    {"copy", "...", "COPY, with a file on this machine", command_copy, TAKES_SQL},

    {.summary = "The query typed so far, or else the last"},
    {"g", "[FILE | |COMMAND]", "run it", command_go, TAKES_FILE},
    {"gx", "[FILE | |COMMAND]", "run it, with a record for each row", command_go_expanded, TAKES_FILE},
    {"e", "[FILE]", "edit it, or a file, in $EDITOR", command_edit, TAKES_FILE},
    {"p", "", "print it", command_print},
    {"r", "", "discard what is typed", command_reset},

    {.summary = "General"},
    {"i", "FILE", "run a script", command_include, TAKES_FILE},
    {"set", "[NAME [VALUE]]", "set a variable, for :NAME or :'NAME' in SQL", command_set},
    {"echo", "[-n] TEXT", "print text", command_echo},
    {"warn", "[-n] TEXT", "print text to standard error", command_warn},
    {"c", "DIRECTORY|URL", "open another database", command_connect, TAKES_FILE},
    {"cd", "[DIRECTORY]", "change the working directory", command_cd, TAKES_FILE},
    {"!", "[COMMAND]", "run a system command", command_system, TAKES_FILE},
    {"q", "", "quit", command_quit},

    {"connect", .run = command_connect, .takes = TAKES_FILE},
    {"edit", .run = command_edit, .takes = TAKES_FILE},
    {"help", .run = command_sql_help, .takes = TAKES_TOPIC},
    {"include", .run = command_include, .takes = TAKES_FILE},
    {"quit", .run = command_quit},
};

const Command *command_at(size_t index) { return index < COUNT_OF(COMMANDS) ? &COMMANDS[index] : NULL; }

const Command *command_find(const char *name, size_t size) {
    for (const Command *command = COMMANDS; command < COMMANDS + COUNT_OF(COMMANDS); command++)
        if (command->name != NULL && strncmp(command->name, name, size) == 0 && command->name[size] == '\0')
            return command;
    return NULL;
}

static bool unknown_command(Shell *shell, const char *name, size_t size) {
    counterdb_error error = {.hint = "Type \\? for the list."};
    snprintf(error.message, sizeof error.message, "invalid command \\%.*s", (int)lesser(size, 60), name);
    for (size_t i = 0; i < COUNT_OF(COMMANDS) && size >= 3; i++)
        if (COMMANDS[i].name != NULL && strncasecmp(COMMANDS[i].name, name, 3) == 0)
            snprintf(error.hint, sizeof error.hint, "Did you mean \\%s? Type \\? for the list.", COMMANDS[i].name);
    return shell_report(shell, &error, NULL);
}

bool command_run(Shell *shell, const char *line) {
    const char *name = line + 1;
    size_t size = *name == '!' ? 1 : strcspn(name, " \t\r\n;>|");
    const Command *command = command_find(name, size);
    if (command == NULL)
        return unknown_command(shell, name, size);
    SCOPED String arguments = {0};
    string_put(&arguments, skip_space(name + size));
    bool keeps_semicolons = command->run == command_echo || command->run == command_warn || *name == '!';
    const char *trimmed = keeps_semicolons ? " \t\r\n" : " \t\r\n;";
    while (arguments.size > 0 && strchr(trimmed, arguments.data[arguments.size - 1]) != NULL)
        string_resize(&arguments, arguments.size - 1);
    if (command->takes != TAKES_SQL && *name != '!')
        shell_expand_arguments(shell, &arguments);
    return command->run(shell, arguments.data);
}

static bool read_word(const char **arguments, String *word, const char *quotes) {
    const char *at = skip_space(*arguments);
    bool found = *at != '\0';
    string_set(word, "");
    for (char quote = '\0'; *at != '\0' && (quote != '\0' || !isspace((unsigned char)*at)); at++) {
        if (quote == '\0' && strchr(quotes, *at) != NULL && strchr(at + 1, *at) != NULL)
            quote = *at;
        else if (*at == quote && at[1] != quote)
            quote = '\0';
        else
            string_add(word, at += *at == quote, 1);
    }
    *arguments = skip_space(at);
    return found;
}

bool next_word(const char **arguments, String *word) { return read_word(arguments, word, "'"); }

bool next_path(const char **arguments, String *path) {
    SCOPED String word = {0};
    bool found = read_word(arguments, &word, "'\"");
    const char *home = starts_with(word.data, "~/") || strcmp(word.data, "~") == 0 ? getenv("HOME") : NULL;
    string_set(path, home != NULL ? home : "");
    string_put(path, word.data + (home != NULL));
    return found;
}

bool expect_end(Shell *shell, const char *arguments) {
    return *arguments == '\0' || shell_fail(shell, "unexpected argument \"%s\"", arguments);
}

static bool is_one_statement(const char *sql) {
    size_t count;
    Token *tokens = scan_tokens(sql, &count);
    bool is_one = true;
    for (size_t i = 1; i < count; i++)
        is_one &= !token_is(tokens[i - 1], ";") || token_is(tokens[i], ";");
    free(tokens);
    return is_one;
}

const char *command_sql(Shell *shell, const char *arguments) {
    if (!is_one_statement(arguments)) {
        shell_fail(shell, "this command takes the rest of its line, which must be one statement");
        return NULL;
    }
    if (*arguments != '\0') {
        shell_reset_query(shell);
        string_put(&shell->query, arguments);
    }
    if (shell_take_query(shell))
        return shell->last_query.data;
    shell_fail(shell, "there is no query yet");
    return NULL;
}
