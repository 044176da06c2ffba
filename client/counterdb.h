/* counterdb: an in-memory analytical database for counter data. This header is its whole interface.
 *
 * Errors. A function that can fail takes a `counterdb_error *` last, which may be NULL, and returns false or NULL once
 * it has filled it in. The library never prints, exits or aborts.
 *
 * Ownership. You own each handle that you are given, and end it with the function named beside its type. All of those
 * accept NULL. Handles may be ended in any order: one whose connection is closed only gives errors. The library copies
 * whatever you pass to it. Pointers that it returns are borrowed, for as long as each function says,
 * and at most until the connection closes.
 *
 * Threads. A connection, with its statements, results and appenders, is for one thread at a time. Different
 * connections may be used at once. `counterdb_cancel` and `counterdb_get_progress` may be called from any thread while
 * the connection is open. Statements run on a stack of the library's own, so the caller's may be small.
 *
 * Processes. Several may open one directory. In a forked child, calls on the parent's connections fail, and closing
 * them does nothing. */
#ifndef COUNTERDB_H
#define COUNTERDB_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define COUNTERDB_VERSION "0.2.0"

typedef struct counterdb counterdb;                     /* A connection. counterdb_close */
typedef struct counterdb_statement counterdb_statement; /* counterdb_statement_free */
typedef struct counterdb_result counterdb_result;       /* counterdb_result_free */
typedef struct counterdb_appender counterdb_appender;   /* counterdb_appender_close */

typedef struct {
    char sqlstate[6];  /* PostgreSQL's five-character code, such as "42601" for a syntax error. */
    uint32_t position; /* The byte of the SQL text at fault, counted from 1; 0 if there is no such place. */
    char message[640];
    char hint[384]; /* May be empty. */
} counterdb_error;

/* The version of the library that is loaded. */
const char *counterdb_version(void);

/* ---- Connections ---- */

/* Zero in a field gives its default. */
typedef struct {
    size_t threads;           /* One for each CPU. */
    const char *memory_limit; /* Such as "4GB". A share of the machine's or the cgroup's memory. */
} counterdb_options;

/* Opens a database and connects to it. `location` is NULL for one that lives only in memory, a directory for a durable
 * one, or a postgresql:// URL for a server. `options` may be NULL. */
counterdb *counterdb_open(const char *location, const counterdb_options *options, counterdb_error *error);
/* Another connection to the same database, which stays open until its last connection closes. */
counterdb *counterdb_connect(counterdb *db, counterdb_error *error);
/* Rolls back any open transaction. Outside one, it flushes open appenders; closing those then tells if that failed. */
void counterdb_close(counterdb *db);
/* Makes the running statement fail soon, with SQLSTATE 57014. Safe in any thread and in a signal handler. */
void counterdb_cancel(counterdb *db);
/* Whether statements run, and paths in them are opened, on a server. */
bool counterdb_is_remote(const counterdb *db);

typedef enum { COUNTERDB_IDLE, COUNTERDB_IN_TRANSACTION, COUNTERDB_IN_FAILED_TRANSACTION } counterdb_state;
counterdb_state counterdb_get_state(const counterdb *db);

typedef struct {
    double fraction;   /* From 0 to 1; negative if the end is unknown. */
    const char *phase; /* A static word or two, such as "simulating"; or NULL. */
} counterdb_progress;
/* How far the running statement has come. */
counterdb_progress counterdb_get_progress(const counterdb *db);

/* Any of these may be NULL. They are called on the calling thread but on the library's stack, so they must return
 * normally, and may not use the connection. A failure sets errno. */
typedef struct {
    void *context;
    /* For COPY FROM STDIN and the path '-'. Gives the bytes read, 0 at the end, or -1. EINTR cancels the statement. */
    ptrdiff_t (*read)(void *context, void *buffer, size_t capacity);
    /* For COPY TO STDOUT. */
    bool (*write)(void *context, const void *data, size_t size);
    /* Something that the user should know, though nothing failed. */
    void (*notice)(void *context, const char *message);
} counterdb_handlers;
void counterdb_set_handlers(counterdb *db, const counterdb_handlers *handlers);

/* ---- Running SQL ---- */

/* Runs statements, separated by semicolons, up to the first that fails, and drops their rows. */
bool counterdb_execute(counterdb *db, const char *sql, counterdb_error *error);
/* The same, but gives the result of the last statement. Its rows are computed as you read them. If you start another
 * statement on the connection first, the rest of them are kept in memory. */
counterdb_result *counterdb_query(counterdb *db, const char *sql, counterdb_error *error);

/* ---- Values ---- */

/* Beside each type is how a column batch holds its values. */
typedef enum {
    COUNTERDB_NULL,      /* int64_t: a NULL that nothing has given a type */
    COUNTERDB_BOOLEAN,   /* int64_t: 0 or 1 */
    COUNTERDB_SMALLINT,  /* int64_t */
    COUNTERDB_INTEGER,   /* int64_t */
    COUNTERDB_BIGINT,    /* int64_t */
    COUNTERDB_UBIGINT,   /* uint64_t */
    COUNTERDB_NUMERIC,   /* counterdb_int128 */
    COUNTERDB_REAL,      /* double */
    COUNTERDB_DOUBLE,    /* double */
    COUNTERDB_TEXT,      /* counterdb_text */
    COUNTERDB_DATE,      /* int64_t: days since 1970-01-01 */
    COUNTERDB_TIMESTAMP, /* int64_t: microseconds since then, in UTC */
    COUNTERDB_INTERVAL,  /* counterdb_interval */
    /* Added to the type of its elements, as in COUNTERDB_ARRAY | COUNTERDB_TEXT. */
    COUNTERDB_ARRAY = 0x40 /* counterdb_array */
} counterdb_type;

/* UTF-8 that need not end in a NUL. */
typedef struct {
    const char *data;
    size_t size;
} counterdb_text;

typedef struct {
    uint64_t low;
    int64_t high;
} counterdb_int128;

typedef struct {
    int64_t microseconds;
    int32_t days, months;
} counterdb_interval;

/* Some rows of one column. In a result, the value of a NULL row is all zero. */
typedef struct {
    counterdb_type type;
    const void *values;
    const uint64_t *nulls; /* Row i is NULL if bit i % 64 of nulls[i / 64] is set. NULL if no row is. */
} counterdb_column;

/* One array: its elements are the `count` rows of a column. */
typedef struct {
    counterdb_column elements;
    size_t count;
} counterdb_array;

/* In lower case, as SQL spells it. */
const char *counterdb_type_name(counterdb_type type);

/* ---- Results. Columns are counted from 0. ---- */

typedef enum { COUNTERDB_FAILED = -1, COUNTERDB_DONE = 0, COUNTERDB_MORE = 1 } counterdb_step;

/* 0 for a statement that gives no rows. */
size_t counterdb_column_count(const counterdb_result *result);
/* Lasts as long as the result. NULL if there is no such column. */
const char *counterdb_column_name(const counterdb_result *result, size_t column);
counterdb_type counterdb_column_type(const counterdb_result *result, size_t column);
/* Once the result is done: what the statement did, such as "INSERT 0 3", and how many rows it gave or changed. */
const char *counterdb_result_tag(const counterdb_result *result);
uint64_t counterdb_result_rows(const counterdb_result *result);
/* Stops the statement if it has rows left. A transaction carries on unharmed. */
void counterdb_result_free(counterdb_result *result);

/* Computes the rows that are still unread, and keeps them in memory, so that they can be read more than once. */
bool counterdb_result_keep(counterdb_result *result, counterdb_error *error);
/* Goes to just before a batch of the kept rows. The first is 0. */
void counterdb_result_seek(counterdb_result *result, size_t batch);

/* Moves to the next row; at first, to the first. */
counterdb_step counterdb_next(counterdb_result *result, counterdb_error *error);
bool counterdb_is_null(const counterdb_result *result, size_t column);
/* Each fails on a NULL, and on a value that its C type cannot hold exactly: 2.5 or 2^63 as an int64_t, or 2^53 + 1 as
 * a double. */
bool counterdb_get_bool(counterdb_result *result, size_t column, bool *value, counterdb_error *error);
bool counterdb_get_int64(counterdb_result *result, size_t column, int64_t *value, counterdb_error *error);
bool counterdb_get_uint64(counterdb_result *result, size_t column, uint64_t *value, counterdb_error *error);
bool counterdb_get_double(counterdb_result *result, size_t column, double *value, counterdb_error *error);
/* Of a timestamp or a date. */
bool counterdb_get_timestamp(counterdb_result *result, size_t column, int64_t *microseconds, counterdb_error *error);
bool counterdb_get_interval(counterdb_result *result, size_t column, counterdb_interval *value, counterdb_error *error);
/* Its elements last until the result moves. */
bool counterdb_get_array(counterdb_result *result, size_t column, counterdb_array *value, counterdb_error *error);
/* A value of any type, as SQL spells it. It ends in a NUL, and lasts until the result moves. */
bool counterdb_get_text(counterdb_result *result, size_t column, const char **value, counterdb_error *error);

/* Moves to the next batch of rows, and gives each of its columns. They last until the result moves. */
counterdb_step counterdb_next_batch(counterdb_result *result, size_t *rows, const counterdb_column **columns,
                                    counterdb_error *error);

typedef enum { COUNTERDB_CSV, COUNTERDB_JSON_LINES } counterdb_format;
/* Moves past some rows, and gives them as whole lines, which last until the result moves. CSV begins with its
 * header, even if there are no rows. */
counterdb_step counterdb_next_lines(counterdb_result *result, counterdb_format format, counterdb_text *lines,
                                    counterdb_error *error);

/* The Arrow C stream interface. Whatever defines that struct for you may be included before or after this header. */
struct ArrowArrayStream;
/* Hands the rest of the rows, and the result itself, to `stream`. Releasing the stream frees the result; so does a
 * failure here. The stream counts as the connection for the rule on threads, but the arrays that it gives are free of
 * both. NUMERIC becomes decimal128(38, 0), TIMESTAMP is in microseconds and UTC, INTERVAL is month-day-nano, and an
 * array is a list. */
bool counterdb_export_arrow(counterdb_result *result, struct ArrowArrayStream *stream, counterdb_error *error);
/* Keeps the result, and copies all its kept rows at once, on every thread. The stream is free of the connection. */
bool counterdb_copy_arrow(counterdb_result *result, struct ArrowArrayStream *stream, counterdb_error *error);

/* ---- Prepared statements. Parameters are $1, $2 and so on, and are counted from 1. ---- */

counterdb_statement *counterdb_prepare(counterdb *db, const char *sql, counterdb_error *error);
size_t counterdb_parameter_count(const counterdb_statement *statement);
/* A parameter keeps its value until it is bound again. Text is read as the type that its place calls for. */
bool counterdb_bind_null(counterdb_statement *statement, size_t parameter, counterdb_error *error);
bool counterdb_bind_bool(counterdb_statement *statement, size_t parameter, bool value, counterdb_error *error);
bool counterdb_bind_int64(counterdb_statement *statement, size_t parameter, int64_t value, counterdb_error *error);
bool counterdb_bind_uint64(counterdb_statement *statement, size_t parameter, uint64_t value, counterdb_error *error);
bool counterdb_bind_double(counterdb_statement *statement, size_t parameter, double value, counterdb_error *error);
bool counterdb_bind_timestamp(counterdb_statement *statement, size_t parameter, int64_t microseconds,
                              counterdb_error *error);
bool counterdb_bind_text(counterdb_statement *statement, size_t parameter, const char *value, counterdb_error *error);
bool counterdb_bind_array(counterdb_statement *statement, size_t parameter, const counterdb_array *value,
                          counterdb_error *error);
/* A value of any type, laid out as one row of a column. */
bool counterdb_bind_value(counterdb_statement *statement, size_t parameter, counterdb_type type, const void *value,
                          counterdb_error *error);
/* Runs it, as often as you like. Every parameter must be bound. */
counterdb_result *counterdb_run(counterdb_statement *statement, counterdb_error *error);
void counterdb_statement_free(counterdb_statement *statement);

/* ---- Appenders: the fast way to add rows. ---- */

/* An appender gathers rows for all the columns of a table, whose name is given exactly and without quotes. It flushes
 * by itself every million rows or so: use a transaction to add more than that as one. A value that its column cannot
 * hold is refused, with the rest of its row. */
counterdb_appender *counterdb_appender_open(counterdb *db, const char *table, counterdb_error *error);
/* By row: one call for each column in turn. The last completes the row. */
bool counterdb_append_null(counterdb_appender *appender, counterdb_error *error);
bool counterdb_append_bool(counterdb_appender *appender, bool value, counterdb_error *error);
bool counterdb_append_int64(counterdb_appender *appender, int64_t value, counterdb_error *error);
bool counterdb_append_uint64(counterdb_appender *appender, uint64_t value, counterdb_error *error);
bool counterdb_append_double(counterdb_appender *appender, double value, counterdb_error *error);
bool counterdb_append_timestamp(counterdb_appender *appender, int64_t microseconds, counterdb_error *error);
bool counterdb_append_array(counterdb_appender *appender, const counterdb_array *value, counterdb_error *error);
/* Text for a column of another type is read as SQL would read it. */
bool counterdb_append_text(counterdb_appender *appender, const char *value, counterdb_error *error);
/* By column: `rows` rows of each of the table's `count` columns. If a value is refused, none of them is taken. */
bool counterdb_append_columns(counterdb_appender *appender, const counterdb_column *columns, size_t count, size_t rows,
                              counterdb_error *error);
/* Commits the gathered rows, or adds them to the open transaction: all, or on failure none. It is then empty. */
bool counterdb_appender_flush(counterdb_appender *appender, counterdb_error *error);
/* Flushes, and frees the appender even if that fails. */
bool counterdb_appender_close(counterdb_appender *appender, counterdb_error *error);

/* Adds all the rows of an Arrow stream to a table, or on failure none, and releases the stream. The table is created if
 * there is none. Columns are matched by name, and those that the stream lacks get their defaults. `rows` may be NULL.
 */
bool counterdb_append_arrow(counterdb *db, const char *table, struct ArrowArrayStream *stream, uint64_t *rows,
                            counterdb_error *error);

/* ---- Regions: counters for your own code. ---- */

/* Count the calling thread between the two calls. Regions may nest, and each includes those within it. Each gives a
 * row for each event, in a table that is created when first needed:
 *
 *     regions (ts TIMESTAMP, region TEXT, thread INTEGER, depth INTEGER, duration DOUBLE PRECISION,
 *              event TEXT, value BIGINT, running_pct DOUBLE PRECISION, note TEXT)
 *
 * `duration` is in seconds, `task-clock` is in nanoseconds, and `note` says why a value is NULL.
 * The rows are written before the connection's next statement outside a transaction, and when it closes.
 * Under `counterdb record`, each region's totals also go to the recording. */
bool counterdb_region_begin(counterdb *db, const char *name, counterdb_error *error);
bool counterdb_region_end(counterdb *db, counterdb_error *error);
/* Chooses the events, with commas between, while no region is open. At first they are task-clock, page-faults,
 * context-switches, cycles, instructions, l1d_misses, llc_misses, dtlb_misses and branch_misses. */
bool counterdb_region_events(counterdb *db, const char *events, counterdb_error *error);

/* ---- Recorders: counters for a command, a process or every CPU, as `counterdb record` takes them. ---- */

/* A recorder needs no database, and is for one thread at a time. End it with counterdb_recorder_close. */
typedef struct counterdb_recorder counterdb_recorder;

/* With a `command` and also a `pid` or `all_cpus`, those are recorded for as long as the command runs. */
typedef struct {
    const char *events;         /* With commas between. NULL for the usual ones that this machine can count. */
    int64_t interval_us;        /* From 1,000; 0 for 100,000. */
    const char *const *command; /* A program and its arguments, then NULL. It is recorded with its children. */
    int pid;
    bool all_cpus;
    bool system; /* Adds the kernel's figures from /proc, and a first tick at the start with only those. */
} counterdb_recorder_options;

typedef enum {
    COUNTERDB_DELTA,      /* An event: the count since the tick before. */
    COUNTERDB_CUMULATIVE, /* One of the kernel's running totals. */
    COUNTERDB_GAUGE       /* One of its figures that go up and down. */
} counterdb_sample_kind;

typedef struct {
    counterdb_sample_kind kind;
    int cpu;                          /* -1 unless the scope is one CPU. */
    const char *scope, *event, *unit; /* The first and last may be NULL. */
    double value;                     /* NaN if it was not counted. */
    double running_pct;               /* Below 100, the value is an estimate. */
} counterdb_sample;

typedef struct {
    int64_t timestamp;        /* In microseconds. */
    double elapsed, duration; /* Seconds since the start, and since the tick before. */
    const counterdb_sample *samples;
    size_t sample_count;
} counterdb_tick;

/* A part of a run's count: that of one of the command's regions, or else of a source line in a simulation. */
typedef struct {
    const char *region, *function, *file; /* Each may be NULL. */
    int line;                             /* Or 0. */
    const char *event, *unit;
    double value, seconds; /* The second is the time within a region, or NaN. */
} counterdb_part;

counterdb_recorder *counterdb_recorder_open(const counterdb_recorder_options *options, counterdb_error *error);
/* Runs a command under callgrind, and needs no PMU. There is one tick, whose `elapsed` and `duration` are NaN. Counts
 * that are not whole are NaN too, and the next call then fails with the reason. `with_tlb` runs the command twice. */
counterdb_recorder *counterdb_recorder_simulate(const char *const *command, bool with_tlb, counterdb_error *error);
/* Lines that say what is recorded, what is not, and how to get more. They last as long as the recorder. */
const char *counterdb_recorder_note(const counterdb_recorder *recorder);
/* A line for each event and reason for which a sample has been NaN so far. They last until the next tick. */
const char *counterdb_recorder_warning(const counterdb_recorder *recorder);
/* Waits for the next tick, which lasts until the next call. A command starts with the first call; without
 * one, the recording started when the recorder was opened. */
counterdb_step counterdb_recorder_next(counterdb_recorder *recorder, counterdb_tick *tick, counterdb_error *error);
/* After the last tick. They last as long as the recorder. */
const counterdb_part *counterdb_recorder_parts(const counterdb_recorder *recorder, size_t *count);
/* Ends the recording with one last tick. A command is first sent `signal_number`, unless that is 0; SIGTERM if it is
 * still there after 2 s; and SIGKILL by a second call. Safe in any thread and in a signal handler. */
void counterdb_recorder_stop(counterdb_recorder *recorder, int signal_number);
/* The command's, as a shell gives it; -1 if it has not ended, or the program has reaped it itself. */
int counterdb_recorder_exit_status(const counterdb_recorder *recorder);
/* Kills the command if it still runs. */
void counterdb_recorder_close(counterdb_recorder *recorder);

typedef struct {
    bool sound;      /* Every count that was checked was as expected. */
    char text[4096]; /* Lines of at most 80 columns. */
} counterdb_doctor_report;

/* Says what this machine can count and how to get more, and checks its counters, or else the simulation, against loops
 * whose counts are known. It takes a second or two. */
bool counterdb_doctor(counterdb_doctor_report *report, counterdb_error *error);

/* ---- Files ---- */

typedef struct {
    const char *name;            /* Such as "csv" or "Parquet". NULL if the extension is not known. */
    bool is_binary;              /* So text must not be written under this name. */
    bool copies_from, copies_to; /* Whether COPY takes `name` as its FORMAT. */
} counterdb_file_format;

/* What a file's extension says about its format. The file need not exist. */
counterdb_file_format counterdb_format_of_path(const char *path);

/* ---- Recordings: ticks on their way into a database, as `counterdb record` stores them. ---- */

/* It has a connection and a thread of its own, and commits once a second. What cannot be written waits and is tried
 * again. It is for one thread at a time. End it with counterdb_recording_finish. */
typedef struct counterdb_recording counterdb_recording;

/* Any of these may be NULL or false. */
typedef struct {
    const char *table; /* By default, samples. */
    const char *name;
    const char *const *command; /* A program and its arguments, then NULL. */
    const char *const *tags;    /* "KEY=VALUE" each, then NULL. */
    const char *source;         /* By default, "record". A simulation's is "simulated". */
    bool system;                /* Keeps the samples that are not events too, in system_samples. */
    /* Called on the recording's thread when writing starts to fail, and when it works again. */
    void (*notice)(void *context, const char *message);
    void *context;
} counterdb_recording_options;

typedef struct {
    int64_t recording; /* Its number; 0 if nothing was written. */
    uint64_t samples;
} counterdb_recording_totals;

/* Creates the tables, so that a fault there shows before anything is recorded. */
counterdb_recording *counterdb_recording_start(counterdb *db, const counterdb_recording_options *options,
                                               counterdb_error *error);
/* Copies a tick of the present run, and never waits for the database. The first run is number 1. */
bool counterdb_recording_add(counterdb_recording *recording, const counterdb_tick *tick, counterdb_error *error);
/* Copies the present run's parts, after its last tick. */
bool counterdb_recording_add_parts(counterdb_recording *recording, const counterdb_part *parts, size_t count,
                                   counterdb_error *error);
/* Later ticks belong to the next run. `exit_status` is the command's, or -1. A run of a command that never gets a
 * status counts as failed. */
bool counterdb_recording_end_run(counterdb_recording *recording, int exit_status, counterdb_error *error);
/* Writes the rest, and frees the recording. Fails if any tick was lost. `totals` may be NULL. */
bool counterdb_recording_finish(counterdb_recording *recording, counterdb_recording_totals *totals,
                                counterdb_error *error);

/* ---- Stored databases ---- */

typedef struct {
    uint64_t tables, rows; /* That are whole. */
    bool damaged;
    counterdb_error damage; /* The first that was found, with its file and offset. */
    char lost[512];         /* What a salvage leaves out, as a sentence. */
} counterdb_check_report;

/* Verifies a directory that nobody has open, and changes nothing in it. Unless `salvage_to` is NULL, what is whole is
 * copied to that new directory. Damage goes in the report: false means that the check itself could not be done. */
bool counterdb_check(const char *directory, const char *salvage_to, counterdb_check_report *report,
                     counterdb_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
