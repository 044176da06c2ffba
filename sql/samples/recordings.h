/* Recordings and their runs. A table holds recordings if it has the columns that tell runs apart: recording, host,
 * name, file, run, ts and elapsed. Its rows say which runs there are. What else is known of them, such as the command,
 * is in the run log. That is only ever added to: a run's later rows fill in what its earlier ones left NULL. */
#pragma once
#include "sql/bind/sql_text.h"
#include "sql/formats/samples_table.h"
#include "sql/samples/sql_writer.h"
#include "storage/table/table.h"

#define RUN_LOG "recorded_runs"
enum { RUN_LOG_COLUMNS = 11 };
extern const Field run_log_fields[RUN_LOG_COLUMNS];
/* What follows the name in its CREATE TABLE. */
extern const char run_log_sql[];

/* A row of the run log. Text may be NULL. */
typedef struct {
    const char *table;
    int64_t recording;
    const char *file;
    int64_t run, logged;
    const char *command;
    int exit_status; /* Negative if it is unknown. */
    const char *source, *tags, *cpu_model, *cpu_type;
} RunLogEntry;

void run_log_values(const RunLogEntry *entry, Value out[RUN_LOG_COLUMNS]);

/* Whether the table of this name exists, and is the run log or the log of imports. */
bool recordings_have_log(const Catalog *catalog, const char *name);
/* The table whose name is this one's with a suffix; or NULL. */
const Table *recordings_side_table(const Catalog *catalog, const Table *table, const char *suffix);
/* A FROM item with the run log's rows for one table, which may be none. */
void run_log_write(const Session *session, const Table *table, SqlWriter *sql);

/* The columns of sys.recordings. */
typedef enum {
    RUN_RECORDING,
    RUN_NAME,
    RUN_NUMBER,
    RUN_STARTED,
    RUN_COMMAND,
    RUN_EXIT_STATUS,
    RUN_HOST,
    RUN_SOURCE,
    RUN_TAGS,
    RUN_CPU_MODEL,
    RUN_CPU_TYPE,
    RUN_FILE,
    RUN_TABLE,
    RUN_COLUMNS
} RunColumn;

extern const Field run_fields[RUN_COLUMNS];

/* Rows of sys.recordings, in the order of recording, file and run. */
typedef struct {
    Value **rows;
    size_t count;
} RunList;

static inline const char *run_text(const Value *run, RunColumn column) {
    return run[column].null ? "" : run[column].as.text.data;
}
/* It ended with a status other than 0, or the recorder did not see it end. */
bool run_failed(const Value *run);
size_t runs_count_failed(RunList runs);
void runs_drop_failed(RunList *runs);
bool run_is_simulated(const Value *run);
/* Whether they all agree in a column of text. */
bool runs_agree(RunList runs, RunColumn column);

/* Inclusive. */
typedef struct {
    int64_t first, last;
    const char *condition; /* If not NULL: SQL over recording, name and file, by which `runs_list` narrows it. */
} RecordingRange;
#define ALL_RECORDINGS ((RecordingRange){-INT64_MAX, INT64_MAX})
/* As a condition on the column `recording`. */
void recording_range_write(RecordingRange range, SqlWriter *sql);
/* The highest number that the logs have for the table, or 0. */
MUST_USE bool recordings_last_logged(Operator *op, const Table *table, int64_t *out, Error *err);

MUST_USE bool runs_list(Operator *op, const Table *table, RecordingRange range, bool with_start, RunList *out,
                        Error *err);
/* The runs that a name, a number, a file, KEY=VALUE or a pattern picks; for NULL, those of the latest recording. */
MUST_USE bool runs_choose(Operator *op, const Table *table, const char *wanted, bool is_number, bool with_start,
                          RunList *out, Error *err);

/* "KEY=VALUE" each, spelt as Prometheus spells labels. Empty for none. */
MUST_USE const char *tags_spell(const Text *pairs, size_t count, Arena *arena, Error *err);

/* Finishes the SQL and runs it, from the `run` of `op`, whose arena holds the rows. */
MUST_USE bool query_rows(Operator *op, SqlWriter *sql, Collector *out);

Source *all_recordings_source(const SourceCall *call, Error *err);
Source *next_recording_source(const SourceCall *call, Error *err);
