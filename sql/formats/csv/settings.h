/* What the user said about a CSV file. Whatever is left unsaid is worked out from the file. */
#pragma once
#include "sql/formats/csv/records.h"
#include "sql/formats/csv/spelling.h"
#include "sql/io/options.h"

typedef enum { CSV_FORMAT_UNKNOWN, CSV_FORMAT_CSV, CSV_FORMAT_TSV, CSV_FORMAT_TEXT } CsvFormat;
typedef enum { HEADER_UNKNOWN, HEADER_ABSENT, HEADER_PRESENT, HEADER_MATCHES } CsvHeader;
/* What to do with a last row that starts with "Total". */
typedef enum { TOTALS_UNKNOWN, TOTALS_KEEP, TOTALS_SKIP } CsvTotals;

typedef struct {
    CsvFormat format;
    CsvHeader header;
    CsvSyntax syntax; /* Its delimiter is NUL if it is unknown. */
    const char *null;
    int64_t skip;        /* Lines above the header or the data; negative if it is unknown. */
    int64_t header_rows; /* The names' row and those below it; 0 if it is unknown. */
    CsvTotals totals;
    Spelling spelling;
    TimeZone zone; /* Of the times that name none. */
} CsvSettings;

/* The names of the options that the function below reads, then NULL. */
extern const char *const csv_option_names[];
MUST_USE bool csv_settings_read(FileOptions options, CsvSettings *out, Error *err);
