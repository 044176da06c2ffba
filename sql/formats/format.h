/* What a file format provides. IMPORT, the read_ functions, COPY TO and the shell go by the table in formats.c. */
#pragma once
#include "sql/functions/function.h"
#include "sql/io/input.h"
#include "sql/io/options.h"
#include "sql/io/row_text.h"
#include "storage/table/schema.h"

/* What a file says of one of its runs. */
typedef struct {
    const char *file;
    uint32_t run;
    const char *command; /* Or NULL. */
    int exit_status;     /* Negative if it is unknown. */
} FileRun;

/* For sys.recordings. A reader of recordings adds each run, in the statement's arena. */
typedef struct {
    const char *source;
    FileRun *items;
    size_t count;
} FileRuns;

/* What an import adds to a file's rows. */
typedef struct {
    int64_t number;
    const char *host;      /* Or NULL. */
    const char *name;      /* NULL for each file's own. */
    int64_t undated_start; /* For the first run that has no start time. */
    FileRuns *runs;
} Recording;

typedef struct {
    const Session *session;
    Files files;
    FileOptions options;
    const Recording *recording; /* NULL for a table function. */
    Arena *arena;               /* The statement's. */
} ReadRequest;

/* A source that reads its files one after another. Each run of it works on a copy. */
typedef struct FileSource {
    Source source; /* Only its name and its fields need be set. */
    ReadRequest request;
    bool (*read_file)(struct FileSource *self, const File *file, Input *input, Operator *op, Error *err);
    int64_t undated_start; /* A reader moves it past each run that has no date. */
} FileSource;
MUST_USE Source *file_source_create(FileSource source, double bytes_per_row, Error *err);

/* How well a file fits a format. IMPORT takes the best fit, and of equals the first in the table. */
typedef enum { FIT_NONE, FIT_LAST_RESORT, FIT_WEAK, FIT_POSSIBLE, FIT_LIKELY, FIT_CERTAIN } Fit;

/* The means to change a table that an earlier release made, within the transaction of its next write. */
typedef struct {
    const char *quoted_table;
    Arena *arena;
    /* `has_rows` is NULL unless the statement is a query. */
    bool (*run)(void *context, const char *sql, bool *has_rows, Error *err);
    void *context;
} Upgrade;

typedef struct {
    Function function; /* Its table function. Start a reader with FILE_READER, which sets these four. */
    const char *noun;  /* For a row, as in "Loaded 3 CSV rows". */
    /* Looks at the start of the first file. An error about the data counts as the `fit` that was set by then. */
    bool (*recognise)(const ReadRequest *request, Input *input, Fit *fit, Error *err);
    /* The function's columns; or, given a recording, those of `table_sql`. */
    Source *(*open)(const ReadRequest *request, Error *err);

    /* IMPORT's default table, and what follows the name in its CREATE TABLE. NULL to make both from a CSV file. */
    const char *table, *table_sql;
    /* Optional: makes an older table like a new one. */
    bool (*upgrade)(const Upgrade *upgrade, const Schema *schema, Error *err);
    /* Lists that end with NULL: options about the file's syntax; and the others of IMPORT and of the function. */
    const char *const *options, *const *import_options, *const *function_options;
    bool reads_once;       /* So a pipe need not be copied first. */
    bool continues_series; /* Imports from one host share their series, so they may overlap. */
    /* Optional: whether a part of the file, however far down, proves the format. */
    bool (*is_proven_by)(Text part, bool is_last, char newline);
    /* Optional: a query for a sentence that ends IMPORT's message, or NULL. It finds the new rows in `loaded`. */
    const char *(*remark_sql)(const Recording *recording);
    /* Optional: rows for the table of source lines that goes with IMPORT's table. */
    Source *(*open_lines)(const ReadRequest *request, Error *err);
} FileReader;

#define IMPORT_OPTIONS "format", "file", "parts", "force"
#define FILE_READER(function_name, row_noun, recogniser, opener, function_summary, function_example) \
    {function_name,                                                                                  \
     {TYPE_TEXT},                                                                                    \
     .open_to_all = true,                                                                            \
     .table = read_files,                                                                            \
     .summary = (function_summary),                                                                  \
     .example = (function_example)},                                                                 \
        row_noun, recogniser, opener
TableFunction read_files;

typedef struct {
    RowSyntax syntax;
    char delimiter;
    const char *const *options; /* Besides format, header and encoding. */
} FileWriter;
extern const FileWriter csv_writer, text_writer;

typedef struct {
    const char *name;         /* For the option `format`. */
    const char *extensions;   /* As in "json, jsonl". The option `format` takes these too, for writing. */
    const FileReader *reader; /* Either may be NULL. */
    const FileWriter *writer;
} FileFormat;

/* Each in turn, then NULL. */
const FileReader *file_reader_at(size_t index);
/* By the path's extension; NULL if no format has it. */
const FileFormat *file_format_of_path(const char *path);
/* The format that the option `format` names, among those that can be written, or else read. NULL if it is not given. */
MUST_USE bool file_format_option(FileOptions options, bool writes, const FileFormat **out, Error *err);
