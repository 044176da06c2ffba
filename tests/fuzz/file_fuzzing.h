/* What the readers' targets share: any bytes as a file give valid rows or a proper error, and leak nothing. */
#pragma once
#include "sql/engine/connection.h"
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define FUZZED_FILE "'/proc/self/fd/500'"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool check_text(Sink *self, Worker *worker, Batch *batch, Error *err) {
    for (uint32_t i = 0; i < batch->column_count; i++) {
        const Vector *column = vector_load(&batch->columns[i]);
        for (uint32_t row = 0; column->type == TYPE_TEXT && row < batch->rows; row++) {
            Text text = vector_value(column, vector_index(column, row)).as.text;
            assert(text_valid_prefix(text) == text.size);
        }
    }
    return true;
}

/* `statements` ends with NULL. */
static int fuzz_file(const uint8_t *data, size_t size, const char *const *statements) {
    enum { DESCRIPTOR = 500, MEMORY_LIMIT = 256 << 20 };
    int file = memfd_create("fuzzed", 0);
    if (file < 0 || write(file, data, size) != (ssize_t)size || dup2(file, DESCRIPTOR) < 0)
        abort();
    close(file);
    Error err = {0};
    Database *database = database_open(&(DatabaseOptions){.threads = 1, .memory_limit = MEMORY_LIMIT}, &err);
    Connection *connection =
        database != NULL ? connection_open(database, &(ConnectionOptions){.file_access = FILES_ANY}, &err) : NULL;
    if (connection == NULL)
        abort();
    Receiver receiver = {{.name = "Result", .ordered = true, .take = check_text}};
    for (; *statements != NULL; statements++) {
        error_clear(&err);
        bool ok = connection_run(connection, *statements, &receiver, &err);
        assert(ok ||
               (error_is_set(&err) && err.message[0] != '\0' && strcmp(err.sqlstate, SQLSTATE_SYNTAX_ERROR) != 0));
    }
    connection_close(connection);
    if (database_close(database) != 0)
        abort();
    return 0;
}
