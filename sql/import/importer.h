/* What the steps of an import share. */
#pragma once
#include "sql/bind/sql_text.h"
#include "sql/formats/format.h"
#include "sql/import/import.h"
#include "storage/base/buffer.h"

enum { DIGEST_SIZE = 33 };

typedef struct {
    char digest[DIGEST_SIZE]; /* Of the text, however it was compressed. */
    const FileReader *proven; /* By something anywhere in the file; or NULL. */
} Fingerprint;

typedef struct {
    const Import *import;
    Arena *arena;
    Files files;
    const char *pattern; /* What the user called them. */
    Fingerprint *prints; /* For each file. */
    const FileReader *reader;
    const char *table, *quoted_table;
    const Schema *schema; /* NULL until the table exists. */
    bool created;
    Recording recording;
    FileRuns runs;
    uint64_t rows, repeats;
} Importer;

/* Runs a statement. A query's first row goes to `row`, unless that is NULL; it becomes NULL if there is none. */
MUST_USE PRINTF_LIKE(4, 5) bool importer_run(Importer *self, const Value **row, Error *err, const char *format, ...);
static inline ReadRequest importer_request(const Importer *self) {
    return (ReadRequest){self->import->session, self->files, self->import->options, &self->recording, self->arena};
}
bool importer_has_column(const Importer *self, const char *name);
/* Refuses a table that lacks one of the fields. */
MUST_USE bool import_check_columns(const Importer *self, const Source *source, Error *err);

/* recognise.c */
MUST_USE bool import_fingerprint(Importer *self, Error *err);
MUST_USE bool import_recognise(Importer *self, Error *err);
void import_add_host_to_digests(Importer *self);

/* overlap.c: inserts those of the rows that the table does not have already, from whichever recording. */
MUST_USE bool import_new_rows(Importer *self, const Source *source, Error *err);

/* log.c: numbers the recording, and enters its files in the table `imports`. Refuses those that are there, unless
 * forced. */
MUST_USE bool import_log(Importer *self, bool force, Error *err);

/* runs.c: enters the runs that the reader found in the run log, with the tags and the CPU that the options give. */
MUST_USE bool import_log_runs(Importer *self, Error *err);

/* csv_table.c */
MUST_USE const char *import_csv_table_name(const Importer *self, Error *err);
MUST_USE bool import_csv(Importer *self, Error *err);
