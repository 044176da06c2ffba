/* The backslash commands. One table drives running them, \? and completion. */
#pragma once
#include "client/shell/shell.h"

/* `arguments` is the rest of the line, without space at either end. */
typedef bool CommandFunction(Shell *shell, const char *arguments);

/* What its arguments are, for completion. */
typedef enum { TAKES_WORDS, TAKES_SQL, TAKES_FILE, TAKES_TABLE, TAKES_FUNCTION, TAKES_TOPIC, TAKES_RECORDING } Takes;

typedef struct {
    const char *name, *usage, *summary; /* An entry without a name is a heading; one without a summary, an alias. */
    CommandFunction *run;
    Takes takes;
    const char *choices; /* Words that it takes, with a space after each. */
} Command;

/* Each in turn, then NULL. */
const Command *command_at(size_t index);
const Command *command_find(const char *name, size_t size);
/* `line` starts with the backslash. */
bool command_run(Shell *shell, const char *line);

/* Moves the next argument into `word`: up to a space, or in single quotes. False if there is none. */
bool next_word(const char **arguments, String *word);
/* The same for a path, which may start with ~/ or be in double quotes too. */
bool next_path(const char **arguments, String *path);
/* Fails if anything is left. */
bool expect_end(Shell *shell, const char *arguments);
/* A command's SQL: its arguments, else the query typed so far, else the last. It becomes the last. NULL if none. */
const char *command_sql(Shell *shell, const char *arguments);

/* settings.c */
CommandFunction command_expanded, command_format, command_output, command_pset, command_rows_only, command_timing;
/* An empty word toggles. */
bool read_switch(Shell *shell, const char *word, bool *value);
bool shell_set_format(Shell *shell, const char *name);
/* Refuses a name that stands for a binary format. */
bool shell_check_text_path(Shell *shell, const char *path);
/* A path, or | and a command. */
bool shell_open_target(Shell *shell, const char *target, Output *output);
/* The same from what \o takes. */
bool shell_open_output(Shell *shell, const char *arguments, Output *output);
/* Closes the present one. */
bool shell_replace_output(Shell *shell, Output output);
/* session.c */
CommandFunction command_cd, command_connect, command_echo, command_go, command_go_expanded, command_include,
    command_print, command_quit, command_reset, command_system, command_warn;
/* counters.c */
CommandFunction command_events, command_profile;
size_t count_words(const char *arguments);
/* Runs `select` FROM function('word', ...) with up to `most` of the arguments. */
bool present_call(Shell *shell, const char *select, const char *function, const char *arguments, size_t most,
                  Presenter *presenter);
/* recordings.c */
CommandFunction command_compare, command_phases, command_recordings, command_summary;
/* What \summary, \phases and \compare select, in the layout of a Digest. */
extern const char EVENT_COLUMNS[], METRIC_COLUMNS[], PHASE_COLUMNS[], COMPARISON_COLUMNS[];
/* As `present_call`, for a recording and then the value of an option. */
bool present_analysis(Shell *shell, const char *select, const char *function, const char *arguments, const char *option,
                      Presenter *presenter);
/* topdown.c */
CommandFunction command_topdown;
/* `explains` says whether to tell of missing events. */
bool show_topdown(Shell *shell, const char *arguments, bool explains);
/* What it selects. */
extern const char TOPDOWN_COLUMNS[];
enum { TREE_TITLE, TREE_LEVEL, TREE_NODE, TREE_SHARE, TREE_BOTTLENECK, TREE_MEANING, TREE_COLUMNS };
/* A sentence on the deepest bottleneck among a tree's rows; empty if there is none. */
void explain_bottleneck(const String *first, const String *end, String *out);
/* hotspots.c and history.c */
CommandFunction command_history, command_hotspots;
/* A query for the functions that changed most: event, function, before, after, change and change_pct. */
void put_hotspot_changes(String *sql, const char *before, const char *after, bool for_reading);
/* record.c */
CommandFunction command_record;
/* `counterdb record`, whose name is the first argument. Finishes the shell, and gives the exit status. */
int record_main(Shell *shell, int argc, char **argv);
/* gate.c: the same for `counterdb compare`. */
int compare_main(Shell *shell, int argc, char **argv);
/* transfer.c */
CommandFunction command_copy, command_import;
/* `options` is what follows `WITH (`, with its closing parenthesis. It and `table` may be NULL. */
bool shell_import(Shell *shell, const char *path, const char *table, const char *options);
/* describe.c */
CommandFunction command_describe, command_describe_storage, command_functions, command_tables, command_table_sizes,
    command_views;
/* variables.c */
CommandFunction command_set;
/* help.c */
CommandFunction command_help, command_sql_help;
/* crosstab.c, editor.c, plot/, report/ and watch.c */
CommandFunction command_crosstab, command_edit, command_plot, command_report, command_watch;
