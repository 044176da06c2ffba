/* The shell's state, and what its parts offer one another. They reach the database only through counterdb.h.
 * A function here that returns false has already told the user why. */
#pragma once
#include "client/counterdb.h"
#include "client/shell/input/scanner.h"
#include "client/shell/output/output.h"
#include <signal.h>

typedef enum { FORMAT_TABLE, FORMAT_CSV, FORMAT_JSON, FORMAT_MARKDOWN, FORMAT_UNALIGNED } Format;
typedef enum { EXPANDED_OFF, EXPANDED_ON, EXPANDED_AUTO } Expanded;

/* A file or a pipe that is read by line. */
typedef struct {
    int fd;
    const char *name; /* NULL for standard input. */
    String buffer;
    size_t start; /* Of what is not yet read. */
    size_t line;  /* The number of the last line read. */
    int failure;  /* The errno of a read that failed. */
} Input;

typedef struct {
    String name, value;
} Variable;

typedef struct Shell Shell;
/* Runs SQL, and shows the result in its own way. */
typedef bool Runner(Shell *shell, const char *sql);

struct Shell {
    counterdb *db;
    counterdb_options options;
    Output output;
    Format format;
    Expanded expanded;
    String null_text;
    bool timing, quiet, no_pager, echo_input, rows_only;
    Variable *variables;
    size_t variable_count;

    bool interactive;   /* At the prompt, or in something that was started there. */
    bool stop_on_error; /* Within -c and -f, or by ON_ERROR_STOP. */
    bool failed;        /* Something has. */
    bool finished;      /* \q, or the output's reader has gone. */

    Input *script; /* What is being run, unless that is -c or the prompt. */
    size_t script_depth;
    bool in_group; /* The shell has begun a transaction of its own, for the statements of one -c. */
    Scanner scanner;
    String query;      /* Typed so far. */
    size_t query_line; /* Where in the script it began. */
    String last_query;
    String plot_style;   /* The words before the last plot's SQL. */
    String *notices;     /* If set, it gathers them, each with a newline after it, and they are not shown. */
    Runner *last_runner; /* What \watch repeats it with. */

    int copy_fd;      /* What COPY FROM STDIN and the path '-' read; or -1 for the script's own next lines. */
    String copy_line; /* Of those, what the statement has not yet taken. */
    bool copy_is_import, copy_begun, copy_ended, copy_wrote;
};

enum { EXIT_USAGE = 2 };

/* Set by Ctrl-C. */
extern volatile sig_atomic_t interrupted;

/* shell.c */
void shell_init(Shell *shell);
/* Opens what `counterdb_open` takes, in place of the present connection. */
bool shell_connect(Shell *shell, const char *location);
/* Closes everything, and gives the exit status. */
int shell_finish(Shell *shell);

/* While an IMPORT reads standard input: the first Ctrl-C may then be meant only for the program that writes it. */
void shell_note_import(size_t bytes);
void shell_end_import(void);

/* messages.c: all go to standard error. The first three return false. */
PRINTF_LIKE(2, 3) bool shell_fail(Shell *shell, const char *format, ...);
/* With the line of `sql` at fault, unless that is NULL. */
bool shell_report(Shell *shell, const counterdb_error *error, const char *sql);
/* For what getopt has just failed with. */
bool shell_refuse_option(Shell *shell, int problem, char **argv, const char *program);
/* Fills in an error for a presenter to fail with. Returns false. */
PRINTF_LIKE(2, 3) bool refuse(counterdb_error *error, const char *format, ...);
void shell_notice(void *shell, const char *message);
/* A line on standard output that confirms a command; not under --csv, --json or --quiet. */
PRINTF_LIKE(2, 3) void shell_confirm(Shell *shell, const char *format, ...);

/* script.c */
/* Adds lines to the query, and runs each statement and command that they complete. */
bool shell_feed(Shell *shell, const char *lines);
/* What -c takes. */
bool shell_run_text(Shell *shell, const char *text);
/* NULL for standard input. */
bool shell_run_file(Shell *shell, const char *path);
/* Moves the query typed so far, if any, to `last_query`. False if there is neither. */
bool shell_take_query(Shell *shell);
void shell_reset_query(Shell *shell);

/* variables.c */
bool shell_set_variable(Shell *shell, const char *name, size_t size, const char *value);
void shell_expand_variables(const Shell *shell, String *sql);
/* In a command's words. A value is never taken for more than one word. */
void shell_expand_arguments(const Shell *shell, String *arguments);
void shell_free_variables(Shell *shell);

/* input.c */
enum { MAX_QUERY_SIZE = 256 << 20 };
/* Appends the next line, with its newline if it has one. False at the end, and with `failure`. */
bool input_read_line(Input *input, String *line);
/* Around each statement, which may then read the client's stream. A `copy_fd` that is set beforehand is kept. */
void shell_begin_data(Shell *shell, const char *sql);
ptrdiff_t shell_read_data(void *shell, void *buffer, size_t capacity);
void shell_end_data(Shell *shell);

/* run.c */
/* Shows a result, and fails only with `error`. */
typedef bool Presenter(Shell *shell, counterdb_result *result, void *context, counterdb_error *error);
/* Runs SQL with a progress bar and \timing. An error shows `typed`, which is the end of `sql`, or NULL for none of it.
 */
bool shell_present(Shell *shell, const char *sql, const char *typed, Presenter *presenter, void *context);
/* In the chosen format. */
Presenter present_result;
/* In a table, one column of text is shown as its bare lines. */
Presenter present_report;
/* In a table, rounded and without empty columns. */
Presenter present_digest;
/* What the user typed; and what the shell made up. */
Runner shell_run, shell_run_generated;
/* Between these, append to `shell->output.pending`. */
void shell_begin_output(Shell *shell);
bool shell_end_output(Shell *shell);

/* prompt.c */
void shell_interact(Shell *shell);
/* Adds to the history, if there is a prompt. */
void prompt_remember(const Shell *shell, const char *text);
/* One line from the terminal, which the caller frees. NULL at its end, or after Ctrl-C. */
char *prompt_read_line(const char *prompt);

/* complete.c */
void completion_install(Shell *shell);
