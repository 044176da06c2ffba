/* Storage skips a row that repeats another exactly. One that an earlier import loaded differs in its `recording`, so it
 * is a conflict. Only then are the rows loaded into a scratch table, and compared without that column. */
#include "sql/import/importer.h"

#define SCRATCH "rows being imported"

static const char *list_columns(const Importer *self, const Source *source, Error *err) {
    const char *list = "";
    for (uint32_t i = 0; list != NULL && i < source->field_count; i++)
        if (strcmp(source->fields[i].name, "recording") != 0)
            list =
                arena_printf(self->arena, err, "%s%s\"%s\"", list, *list != '\0' ? ", " : "", source->fields[i].name);
    return list;
}

bool import_new_rows(Importer *self, const Source *source, Error *err) {
    error_clear(err);
    const char *columns = list_columns(self, source, err), *table = self->quoted_table;
    long long number = self->recording.number;
    const Value *loaded;
    uint64_t read;
    if (columns == NULL || !importer_run(self, NULL, err, "CREATE TABLE \"" SCRATCH "\" %s", self->reader->table_sql) ||
        !self->import->insert(self->import, SCRATCH, source, &read, err))
        return false;
    const char *overlap = "ts >= (SELECT min(ts) FROM \"" SCRATCH "\") AND ts <= (SELECT max(ts) FROM \"" SCRATCH "\")";
    if (!importer_run(self, NULL, err,
                      "INSERT INTO %s (recording, %s) SELECT %lld, * FROM"
                      " (SELECT %s FROM \"" SCRATCH "\" EXCEPT SELECT %s FROM %s WHERE %s)",
                      table, columns, number, columns, columns, table, overlap) ||
        !importer_run(self, &loaded, err, "SELECT count(*) FROM %s WHERE recording = %lld AND %s", table, number,
                      overlap))
        return false;
    self->rows = loaded[0].as.u;
    self->repeats = read - self->rows;
    return importer_run(self, NULL, err, "DROP TABLE \"" SCRATCH "\"");
}
