#include "sql/io/foreign.h"
#include "sql/io/options.h"
#include "sql/io/paths.h"

static const char AS_UTF8[] = "Save it as UTF-8, or convert it with iconv.",
                  UNPACK[] = "Only gzip and LZ4 are read directly. Unpack it, or pipe it in as '-'.",
                  AS_CSV[] = "Convert it to CSV first.";
/* docs/python.md has the same two lines. */
static const char READ_PARQUET[] = "In Python: db.append(\"t\", pyarrow.parquet.read_table(\"t.parquet\"))",
                  WRITE_PARQUET[] =
                      "In Python: pyarrow.parquet.write_table(db.sql(\"TABLE t\").arrow(), \"t.parquet\")";

typedef struct {
    const char *name, *extensions;
    const char *signature;
    const char *hint;
    size_t offset; /* Of the signature. */
} BinaryFormat;

static const BinaryFormat binary_formats[] = {
    {"UTF-16 text", "", "\xff\xfe", AS_UTF8},
    {"UTF-16 text", "", "\xfe\xff", AS_UTF8},
    {"Parquet", "parquet, parq, pq", "PAR1", READ_PARQUET},
    {"Arrow", "arrow, feather", "ARROW1", AS_CSV},
    {"Arrow", "arrows", "\xff\xff\xff\xff", AS_CSV},
    {"Feather", "", "FEA1", AS_CSV},
    {"ORC", "orc", "ORC", AS_CSV},
    {"Avro", "avro", "Obj\x01", AS_CSV},
    {"HDF5", "h5, hdf5", "\x89HDF", AS_CSV},
    {"a NumPy array", "npy, npz", "\x93NUMPY", AS_CSV},
    {"a Python pickle", "pkl, pickle", "\x80\x04\x95", AS_CSV},
    {"a Python pickle", "", "\x80\x05\x95", AS_CSV},
    {"an SQLite database", "sqlite, sqlite3", "SQLite format 3", AS_CSV},
    {"a DuckDB database", "duckdb", "DUCK", AS_CSV, 8},
    {"PostgreSQL's binary COPY format", "", "PGCOPY\n\xff", "Read it with COPY FROM and (FORMAT binary)."},
    {"a pg_dump archive", "", "PGDMP", AS_CSV},
    {"an Excel workbook", "xls, xlsx", "\xd0\xcf\x11\xe0", "Save the sheet as CSV."},
    {"a zip archive or a workbook", "zip, ods", "PK\x03\x04", "Unpack it, or save the sheet as CSV."},
    {"a tar archive", "tar, tgz", "ustar", "Unpack it.", 257},
    {"a 7-Zip archive", "7z", "7z\xbc\xaf", "Unpack it."},
    {"compressed with zstd", "zst, zstd", "\x28\xb5\x2f\xfd", UNPACK},
    {"compressed with xz", "xz", "\3757zXZ", UNPACK},
    {"compressed with bzip2", "bz2", "1AY&SY", UNPACK, 4},
    {"compressed with Snappy", "snappy, sz", "sNaPpY", UNPACK, 4},
    {"in LZ4's legacy format", "", "\x02\x21\x4c\x18", "Unpack it with lz4 -d."},
    {"a PDF document", "pdf", "%PDF-", ""},
    {"a PNG image", "png", "\x89PNG", ""},
    {"a JPEG image", "jpg, jpeg", "\xff\xd8\xff", ""},
    {"a program", "", "\177ELF", "To count its events, use counterdb record."},
    {"a binary sysstat file", "", "\x96\xd5", "Print it as text with: sadf -d FILE -- -A"},
    {"a binary perf.data file", "", "PERFILE2", "If perf stat record made it, perf stat report prints it as text."},
};

static bool refuse(const char *file, const char *format, const char *hint, Error *err) {
    error_set(err, SQLSTATE_BAD_FILE_FORMAT, "\"%s\" is %s", file, format);
    return error_hint(err, "%s", hint);
}

/* A column may be called PAR1 or ORCID, so a signature counts only beside bytes that text does not have. */
static bool is_binary(Text head) {
    enum { ENOUGH = 1024 };
    for (size_t i = 0; i < MIN(head.size, (size_t)ENOUGH); i++)
        if ((uint8_t)head.data[i] < ' ' && head.data[i] != '\t' && head.data[i] != '\n' && head.data[i] != '\r')
            return true;
    return text_valid_prefix(head) < MIN(head.size, (size_t)ENOUGH);
}

bool refuse_binary_data(Text head, const char *file, Error *err) {
    for (const BinaryFormat *format = binary_formats; format < binary_formats + COUNT_OF(binary_formats); format++)
        if (head.size > format->offset && text_starts(text_from(head, format->offset), format->signature) &&
            is_binary(head))
            return refuse(file, format->name, format->hint, err);
    return true;
}

const char *binary_format_of_path(const char *path) {
    for (size_t i = 0; i < COUNT_OF(binary_formats); i++)
        if (list_has(binary_formats[i].extensions, file_extension(path)))
            return binary_formats[i].name;
    return NULL;
}

bool refuse_binary_name(const char *path, Error *err) {
    const char *format = binary_format_of_path(path);
    if (format == NULL)
        return true;
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "the name \"%s\" says that the file is %s, but COPY writes text",
              path, format);
    return error_hint(err, "%s",
                      strcmp(format, "Parquet") == 0
                          ? WRITE_PARQUET
                          : "End the name in .csv, .tsv or .jsonl, and perhaps .gz or .lz4.");
}

static bool is_json(Text head, Text line) {
    bool is_object = text_take(&head, "{"), is_array = !is_object && text_take(&head, "[");
    head = text_trim(head);
    return ((is_object || is_array) && text_starts(head, "\"")) ||
           (is_array && (text_starts(head, "{") || text_starts(head, "[") || line.size == 1 ||
                         (text_search(line, "]") == line.size - 1 && text_count_digits(head) > 0)));
}

/* measurement[,tag=value...] field=value[,field=value...] [time] */
static bool is_line_protocol(Text line) {
    Text series = text_take_until(&line, ' ');
    while (text_ends(series, "\\") && line.size > 0)
        series = text_take_until(&line, ' ');
    Text field = text_take_until(&line, '=');
    return (!text_holds(series, ",") || text_holds(series, "=")) && field.size > 0 && !text_holds(field, " ") &&
           !text_holds(field, ",") && line.size > 0 && strchr("0123456789-\"tTfF", line.data[0]) != NULL;
}

/* The line below the names in a Markdown table, or in one of psql's. */
static bool is_rule(Text line) {
    for (size_t i = 0; i < line.size; i++)
        if (strchr("-|+: ", line.data[i]) == NULL)
            return false;
    return text_holds(line, "--");
}

static bool starts_with_any(Text text, const char *prefixes) {
    for (Text list = text_of(prefixes), prefix; list_next(&list, &prefix);)
        if (text.size >= prefix.size && strncasecmp(text.data, prefix.data, prefix.size) == 0)
            return true;
    return false;
}

static const char *name_structured_text(Text head) {
    while (head = text_trim(head), text_starts(head, "#"))
        text_take_until(&head, '\n');
    Text rest = head, line = text_trim(text_take_until(&rest, '\n'));
    if (is_json(head, line))
        return "JSON";
    if (starts_with_any(line, "<!doctype html, <html, <table"))
        return "HTML";
    if (starts_with_any(line, "<?xml, <!doctype") ||
        (text_starts(line, "<") && text_ends(line, ">") && text_holds(head, "</")))
        return "XML";
    if (starts_with_any(line, "create table, insert into, begin transaction, pragma foreign_keys, -- mysql dump") ||
        text_starts(rest, "-- PostgreSQL database dump"))
        return "SQL";
    if (is_line_protocol(line))
        return text_search(line, "=") < MIN(text_search(line, ","), text_search(line, " "))
                   ? "key=value text"
                   : "InfluxDB's line protocol";
    return text_holds(line, "|") && is_rule(text_trim(text_take_until(&rest, '\n'))) ? "a table drawn with lines"
                                                                                     : NULL;
}

bool refuse_structured_text(Text head, const char *file, Error *err) {
    const char *format = name_structured_text(head);
    return format == NULL ||
           refuse(file, format, "Convert it to CSV first. If it is CSV after all, set the option format to 'csv'.",
                  err);
}
