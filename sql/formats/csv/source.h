/* CSV files as a source of rows. */
#pragma once
#include "sql/formats/csv/file.h"

typedef struct CsvSource CsvSource;

struct CsvSource {
    Source source; /* Its fields are the target's, then perhaps the file's name and the recording's number. */
    const Session *session;
    Files files;
    CsvSettings settings;
    CsvTarget target;
    const CsvColumn *columns; /* For each field of the target. */
    int64_t recording;
    atomic_uint_fast64_t *rows_read; /* Or NULL. */
    bool by_name;                    /* A header must name the fields. */
    bool guessed; /* The columns came from the files; else from a table, and each file has its spelling. */
    bool sampled; /* They came from only part of the files. */
};

MUST_USE bool csv_source_run(const Source *source, Operator *op, Error *err);

/* Works out the columns from the files, which `files_keep` has seen. `sample_mb` is the default for that option.
 * A column that is named in `known` has the type given there. The fields have room for two more. */
MUST_USE CsvSource *csv_source_guess(const Session *session, const Files *files, FileOptions options, int64_t sample_mb,
                                     CsvTarget known, Arena *arena, Error *err);
