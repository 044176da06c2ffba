#include "sql/formats/csv/settings.h"

const char *const csv_option_names[] = {"format",   "header",      "delimiter", "quote",      "escape",
                                        "null",     "skip",        "decimal",   "date_order", "epoch",
                                        "encoding", "header_rows", "totals",    "time_zone",  NULL};

static bool read_header(FileOptions options, CsvHeader *out, Error *err) {
    const FileOption *option = option_find(options, "header");
    bool present = false;
    if (option != NULL && option->value != NULL && text_is(text_of(option->value), "match"))
        *out = HEADER_MATCHES;
    else if (option != NULL && option_bool(options, "header", &present, err))
        *out = present ? HEADER_PRESENT : HEADER_ABSENT;
    else
        return option == NULL;
    return true;
}

static bool read_spelling(FileOptions options, Spelling *out, Error *err) {
    static const int64_t units[] = {0, 1000000000, 1000000, 1000, 1};
    int order = -1, unit = -1;
    if (!option_character(options, "decimal", &out->decimal, err) ||
        !option_choice(options, "date_order", "dmy, mdy", &order, err) ||
        !option_choice(options, "epoch", "s, ms, us, ns", &unit, err))
        return false;
    out->order = (DateOrder)(order + 1);
    out->epoch_ns = units[unit + 1];
    return strchr(".,", out->decimal) != NULL ||
           error_set(err, SQLSTATE_INVALID_PARAMETER, "option \"decimal\" must be '.' or ','");
}

bool csv_settings_read(FileOptions options, CsvSettings *out, Error *err) {
    *out = (CsvSettings){.syntax.quote = '"', .skip = -1};
    CsvSyntax *syntax = &out->syntax;
    int format = -1, totals = -1;
    if (!option_choice(options, "format", "csv, tsv, text", &format, err) || !read_header(options, &out->header, err) ||
        !option_character(options, "delimiter", &syntax->delimiter, err) ||
        !option_character(options, "quote", &syntax->quote, err) ||
        !option_character(options, "escape", &syntax->escape, err) || !option_text(options, "null", &out->null, err) ||
        !option_integer(options, "skip", &out->skip, err) || !read_spelling(options, &out->spelling, err) ||
        !option_integer(options, "header_rows", &out->header_rows, err) ||
        !option_choice(options, "totals", "keep, skip", &totals, err) || !option_encoding(options, err) ||
        !option_time_zone(options, &out->zone, err))
        return false;
    out->format = (CsvFormat)(format + 1);
    out->totals = (CsvTotals)(totals + 1);
    if (out->header == HEADER_UNKNOWN && out->header_rows > 0)
        out->header = HEADER_PRESENT;
    if (syntax->escape == syntax->quote || syntax->quote == '\0')
        syntax->escape = '\0';
    if (syntax->delimiter != '\0' && (syntax->delimiter == syntax->quote || syntax->delimiter == syntax->escape ||
                                      syntax->delimiter == '\\' || ascii_is_digit(syntax->delimiter)))
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "the delimiter cannot be '%c'", syntax->delimiter);
    return true;
}
