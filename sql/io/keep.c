#include "sql/io/keep.h"
#include "sql/io/raw_input.h"
#include "storage/base/value_range.h"
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void close_copy(void *file) { close(((File *)file)->copy); }

static bool create_copy(const Session *session, File *file, Arena *arena, Error *err) {
    const char *folder = getenv("TMPDIR") != NULL ? getenv("TMPDIR") : P_tmpdir;
    char *path = arena_printf(arena, err, "%s/counterdb-XXXXXX", folder);
    if (path == NULL)
        return false;
    if ((file->copy = mkostemp(path, O_CLOEXEC)) < 0)
        return error_set_errno(err, "could not create a temporary copy of \"%s\" in \"%s\"", file->name, folder);
    unlink(path);
    return session_defer(session, close_copy, file, err);
}

/* A client may send a row at a time, and a write for each would be slow. Less than `room` is the end. */
static bool read_fully(RawInput *input, char *buffer, size_t room, size_t *size, Error *err) {
    *size = 0;
    for (size_t got = 1; got > 0 && *size < room; *size += got)
        if (!raw_read(input, buffer + *size, room - *size, &got, err))
            return false;
    return true;
}

/* Copies the input's next bytes, up to `limit` of them. */
static bool keep_part(RawInput *input, File *file, uint64_t limit, Arena *arena, Error *err) {
    enum { WRITE_SIZE = 256 << 10 };
    const Session *session = input->session;
    char *buffer = NULL;
    bool ok =
        create_copy(session, file, arena, err) && (buffer = memory_alloc(session->budget, WRITE_SIZE, err)) != NULL;
    uint64_t start = input->offset;
    for (size_t size = WRITE_SIZE; ok && size == WRITE_SIZE;)
        ok = read_fully(input, buffer, MIN(limit - (input->offset - start), (uint64_t)WRITE_SIZE), &size, err) &&
             file_write(session, file->copy, (Text){buffer, size}, "a temporary file", err);
    memory_free(buffer);
    file->size = input->offset - start;
    progress_expect(session->progress, file->size);
    return ok;
}

static bool keep(const Session *session, File *file, Arena *arena, Error *err) {
    RawInput input;
    bool ok = raw_open(&input, session, file, err) && keep_part(&input, file, UINT64_MAX, arena, err);
    raw_close(&input);
    return ok;
}

static bool list_parts(const char *parts, Files *files, Arena *arena, Error *err) {
    do {
        File file = {.copy = -1};
        size_t length = 0;
        int head = 0;
        /* NOLINTNEXTLINE(cert-err34-c): a number that overflows only names other bytes of the client's own. */
        if (sscanf(parts, "%" SCNu64 ",%" SCNd64 ",%zu,%n", &file.size, &file.modified, &length, &head) != 3 ||
            head == 0 || strnlen(parts + head, length) < length ||
            text_valid_prefix((Text){parts + head, length}) < length ||
            !datum_from_integer(TYPE_TIMESTAMP, file.modified, &(Datum){0}))
            return error_set(err, SQLSTATE_INVALID_PARAMETER, "option \"parts\" is malformed");
        if ((file.name = arena_string(arena, (Text){parts + head, length}, err)) == NULL ||
            !ARENA_PUSH(arena, files->items, files->count, file, err))
            return false;
        parts += (size_t)head + length;
    } while (*parts != '\0');
    return true;
}

bool files_receive(const Session *session, const char *parts, Arena *arena, Files *out, Error *err) {
    *out = (Files){0};
    RawInput input;
    if (!list_parts(parts, out, arena, err) || !raw_open(&input, session, out->items, err))
        return false;
    for (File *file = out->items, *last = file + out->count - 1; file <= last; file++) {
        uint64_t stated = file->size;
        if (!keep_part(&input, file, file < last ? stated : UINT64_MAX, arena, err))
            return false;
        if (file->size < stated)
            return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "%s: the data is cut short", file->name);
        out->size += file->size;
    }
    return true;
}

bool files_keep(const Session *session, Files *files, Arena *arena, Error *err) {
    for (File *file = files->items; file < files->items + files->count; file++) {
        if (file->regular || file->copy >= 0)
            continue;
        if (!keep(session, file, arena, err))
            return false;
        files->size += file->size;
    }
    return true;
}
