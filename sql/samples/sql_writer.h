/* SQL that is written in many steps and checked once, at the end. */
#pragma once
#include "sql/session/session.h"
#include "storage/base/arena.h"
#include "storage/base/buffer.h"

typedef struct {
    Buffer text;
    Error *err;
    bool failed;
} SqlWriter;

static inline SqlWriter sql_writer(const Session *session, Error *err) {
    return (SqlWriter){{.budget = session->budget}, err};
}

#define SQL_WRITE(writer, ...) \
    ((void)((writer)->failed = (writer)->failed || !buffer_printf(&(writer)->text, (writer)->err, __VA_ARGS__)))

/* As a 'literal' or a "name". Pieces in quotes of their own meet in the doubled quote that SQL wants. */
static inline void sql_write_quoted(SqlWriter *writer, const char *text, char quote) {
    const char *end;
    do {
        end = strchrnul(text, quote);
        SQL_WRITE(writer, "%c%.*s%c", quote, (int)(end - text), text, quote);
        text = end + 1;
    } while (*end != '\0');
}

/* Moves the text to the arena. NULL if any step failed. */
MUST_USE static inline const char *sql_finish(SqlWriter *writer, Arena *arena) {
    const char *sql =
        writer->failed
            ? NULL
            : arena_string(arena, writer->text.size > 0 ? buffer_text(&writer->text) : text_of(""), writer->err);
    buffer_reset(&writer->text);
    return sql;
}
