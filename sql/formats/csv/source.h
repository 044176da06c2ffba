/* CSV files as a source of rows. */
#pragma once
#include "sql/formats/csv/file.h"

typedef struct CsvSource CsvSource;

struct CsvSource {
    Source source; /* Its fields are the target's, then perhaps the file's name, the recording's number, and the sum of
                      a date and a clock. */
    const Session *session;
    Files files;
    CsvSettings settings;
    CsvTarget target;
    const CsvColumn *columns; /* For each field of the target. */
    const CsvTraits *traits;  /* Likewise, if they were guessed. */
    uint32_t date_field, clock_field;
    int64_t recording;
    atomic_uint_fast64_t *rows_read; /* Or NULL. */
    bool by_name;                    /* A header must name the fields. */
    bool guessed; /* The columns came from the files; else from a table, and each file has its spelling. */
    bool sampled; /* They came from only part of the files. */
};

MUST_USE bool csv_source_run(const Source *source, Operator *op, Error *err);

/* Works out the columns from the files, which `files_keep` has seen. `sample_mb` is the default for that option.
 * A column that is named in `known` has the type given there. The fields have room for three more. */
MUST_USE CsvSource *csv_source_guess(const Session *session, const Files *files, FileOptions options, int64_t sample_mb,
                                     CsvTarget known, Arena *arena, Error *err);
