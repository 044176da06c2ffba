/* Works out from a file's first rows how it is written, and where its data starts. */
#pragma once
#include "sql/formats/csv/settings.h"
#include "sql/formats/csv/traits.h"

/* The columns that the rows are for, if they are known. */
typedef struct {
    const Field *fields;
    uint32_t count;
} CsvTarget;

bool csv_target_is_all_text(CsvTarget target);

typedef struct {
    CsvDialect dialect; /* Its width is 0 if the file is empty and there is no target. */
    const char **names; /* From the header: in lower case, and each different. NULL if there is none. */
    bool sure_header;   /* Numbers or times stand below one of the names. */
    CsvTraits *traits;  /* For each column, unless there is a target. */
    uint64_t first_line;
    size_t row_size; /* Roughly. */
} CsvLayout;

/* Consumes all that precedes the data. */
MUST_USE bool csv_layout_find(Input *input, const File *file, const CsvSettings *settings, CsvTarget target,
                              Arena *arena, CsvLayout *out, Error *err);
