/* The table `imports` remembers each file's digest. An entry counts only while its rows are still in their table. */
#include "sql/import/importer.h"

/* Spares the entries of the import that is under way. */
static bool forget_deleted(Importer *self, const char *table, Error *err) {
    long long number = self->recording.number;
    if (!importer_has_column(self, "recording"))
        return importer_run(self, NULL, err,
                            "DELETE FROM imports WHERE table_name = %s AND recording <> %lld"
                            " AND NOT EXISTS (SELECT 1 FROM %s)",
                            table, number, self->quoted_table);
    /* The recorder may have used a deleted recording's number again; its rows name no file. */
    bool by_file = self->reader->table != NULL && importer_has_column(self, "file");
    return importer_run(self, NULL, err,
                        "DELETE FROM imports WHERE table_name = %s AND recording <> %lld AND NOT EXISTS"
                        " (SELECT 1 FROM (SELECT DISTINCT recording%s FROM %s) AS kept"
                        " WHERE kept.recording = imports.recording%s)",
                        table, number, by_file ? ", file" : "", self->quoted_table,
                        by_file ? " AND kept.file = imports.file" : "");
}

enum { NEW_FILE, FIRST_NEW_FILE, OLD_FILE, OLD_RECORDING };

/* The files are in the log by now, under the highest number. `*row` is NULL if none has another's digest. */
static bool find_repeat(Importer *self, const char *table, const Value **row, Error *err) {
    Buffer digests = {.budget = self->import->session->budget};
    bool ok = true;
    for (uint32_t i = 0; ok && i < self->files.count; i++)
        ok = buffer_printf(&digests, err, "%s'%s'", i > 0 ? ", " : "", self->prints[i].digest);
    ok = ok && importer_run(self, row, err,
                            "SELECT max(file) FILTER (WHERE is_new), min(file) FILTER (WHERE is_new),"
                            "  first(file, recording) FILTER (WHERE NOT is_new), min(recording)"
                            " FROM (SELECT *, recording = %lld AS is_new FROM imports"
                            "  WHERE digest IN (%.*s) AND table_name = %s) AS logged"
                            " GROUP BY digest HAVING count(*) > 1 AND bool_or(is_new) ORDER BY 1 LIMIT 1",
                            (long long)self->recording.number, (int)digests.size, digests.data, table);
    buffer_reset(&digests);
    return ok;
}

/* Finding out which recordings were deleted takes a pass over the table, so it waits until it matters. */
static bool refuse_repeats(Importer *self, const char *table, Error *err) {
    long long number = self->recording.number;
    const Value *row;
    if (!find_repeat(self, table, &row, err) ||
        (row != NULL && !self->created && !(forget_deleted(self, table, err) && find_repeat(self, table, &row, err))))
        return false;
    if (row == NULL)
        return true;
    if (row[OLD_RECORDING].as.i != number)
        error_set(err, SQLSTATE_UNIQUE_VIOLATION,
                  "the content of \"%.*s\" was already imported into \"%s\", from \"%.*s\" as recording %lld",
                  TEXT_ARGS(row[NEW_FILE].as.text), self->table, TEXT_ARGS(row[OLD_FILE].as.text),
                  (long long)row[OLD_RECORDING].as.i);
    else
        error_set(err, SQLSTATE_UNIQUE_VIOLATION, "\"%.*s\" has the same content as \"%.*s\"",
                  TEXT_ARGS(row[NEW_FILE].as.text), TEXT_ARGS(row[FIRST_NEW_FILE].as.text));
    return error_hint(err, "To load it all the same, use IMPORT with the option force.");
}

static bool number_recording(Importer *self, const char *table, Error *err) {
    const Value *next;
    if (!importer_run(self, &next, err, "SELECT * FROM next_recording(%s)", table))
        return false;
    self->recording.number = next[0].as.i;
    self->recording.runs = &self->runs;
    return true;
}

static bool create_log(Importer *self, Error *err) {
    enum { DIGEST_COLUMN = 4 };
    const Schema *log = self->import->find_table(self->import, "imports");
    if (strcmp(self->table, "imports") == 0 ||
        (log != NULL &&
         (log->column_count <= DIGEST_COLUMN || strcmp(log->columns[DIGEST_COLUMN].name, "digest") != 0)))
        return error_set(err, SQLSTATE_DUPLICATE_TABLE, "the table name \"imports\" is needed for the log of imports");
    return log != NULL ||
           importer_run(
               self, NULL, err,
               "CREATE TABLE imports (table_name TEXT, recording BIGINT, file TEXT, imported TIMESTAMP, digest TEXT)");
}

typedef struct {
    Source source;
    const Importer *importer;
} Entries;

static bool list_entries(const Source *source, const Session *session, RowList *rows, Error *err) {
    const Importer *self = ((const Entries *)source)->importer;
    for (uint32_t i = 0; i < self->files.count; i++) {
        Value values[] = {{.as.text = text_of(self->table)},
                          {.as.i = self->recording.number},
                          {.as.text = text_of(self->files.items[i].name)},
                          {.as.i = session->transaction_start},
                          {.as.text = text_of(self->prints[i].digest)}};
        if (!row_list_add(rows, values, err))
            return false;
    }
    return true;
}

static bool run_entries(const Source *self, Operator *op, Error *err) {
    return source_list_rows(op, list_entries, err);
}

static bool add_entries(const Importer *self, Error *err) {
    static const Field fields[] = {{"table_name", TYPE_TEXT},
                                   {"recording", TYPE_BIGINT},
                                   {"file", TYPE_TEXT},
                                   {"imported", TYPE_TIMESTAMP},
                                   {"digest", TYPE_TEXT}};
    Entries entries = {{"import", fields, COUNT_OF(fields), self->files.count, .run = run_entries}, self};
    return self->import->insert(self->import, "imports", &entries.source, &(uint64_t){0}, err);
}

/* A new table counts from 1 again. Without numbers in its rows, a table shows only while it is empty that they were
 * deleted, so that cannot wait. */
bool import_log(Importer *self, bool force, Error *err) {
    const char *table = sql_literal(self->table, self->arena, err);
    return table != NULL && create_log(self, err) &&
           (!self->created || importer_run(self, NULL, err, "DELETE FROM imports WHERE table_name = %s", table)) &&
           number_recording(self, table, err) &&
           (self->created || importer_has_column(self, "recording") || forget_deleted(self, table, err)) &&
           add_entries(self, err) && (force || refuse_repeats(self, table, err));
}
