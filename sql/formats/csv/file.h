/* One open CSV file, with its columns matched to the fields that they fill. */
#pragma once
#include "sql/formats/csv/chunks.h"
#include "sql/formats/csv/columns.h"
#include "sql/formats/csv/layout.h"

typedef struct {
    const Session *session;
    const File *file;
    Arena arena;
    Input *input;
    CsvLayout layout;
    CsvChunks chunks;
    uint32_t *field_of;      /* For each of the file's columns. */
    const CsvTraits *traits; /* For each field, or NULL. For a survey, as is the next. */
    bool refuses_headers;    /* Of a second table below the first. */
} CsvFile;

/* Close it afterwards, even if this fails. */
MUST_USE bool csv_file_open(CsvFile *self, const Session *session, const File *file, const CsvSettings *settings,
                            CsvTarget target, Error *err);
void csv_file_close(CsvFile *self);
/* Goes by the header if that names all the fields, in any order; else by position, unless `must_be_named`. */
MUST_USE bool csv_file_match(CsvFile *self, CsvTarget target, bool must_be_named, Error *err);

/* Adds the clues of the current chunks to those of each field, on all threads. Fields with CLUE_TEXT are skipped. */
MUST_USE bool csv_file_survey_chunks(const CsvFile *self, const Text *chunks, size_t count, Clues *clues, Error *err);
/* The same for the rest of the file, until `*allowance` bytes are spent. */
MUST_USE bool csv_file_survey(CsvFile *self, uint64_t *allowance, Clues *clues, Error *err);
/* Whether the file is of a kind in which 1.234 has a fraction, unless its column shows otherwise. */
static inline bool csv_point_is_safe(const CsvDialect *dialect) { return dialect->syntax.delimiter != ';'; }
/* A field's spelling: as the user said, or else as its own clues show, or else as those of the other fields do. */
Spelling csv_settle_spelling(Spelling said, char delimiter, const Clues *clues, uint32_t count, uint32_t field);
