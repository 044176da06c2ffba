#include "sql/io/raw_input.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

bool raw_open(RawInput *input, const Session *session, const File *file, Error *err) {
    *input = (RawInput){session, file, .descriptor = -1, .seekable = file->regular || file->copy >= 0};
    if (file->copy < 0 && file->path == NULL)
        return session_begin_stream(session, CLIENT_INPUT, file->stream_columns, err);
    input->descriptor =
        file->copy >= 0 ? fcntl(file->copy, F_DUPFD_CLOEXEC, 0) : file_open(session, file->path, O_RDONLY);
    if (input->descriptor < 0)
        return error_set_errno(err, "could not open \"%s\"", file->name);
    if (!input->seekable) /* With more room, a pipe's writer waits less often. It may be refused. */
        fcntl(input->descriptor, F_SETPIPE_SZ, 1 << 20);
    return true;
}

void raw_close(RawInput *input) {
    if (input->descriptor >= 0)
        close(input->descriptor);
}

bool raw_read_at(const RawInput *input, uint64_t offset, char *out, size_t room, size_t *size, Error *err) {
    for (;;) {
        if (!input->seekable && !file_wait(input->session, input->descriptor, POLLIN, err))
            return false;
        ssize_t got =
            input->seekable ? pread(input->descriptor, out, room, (off_t)offset) : read(input->descriptor, out, room);
        *size = (size_t)MAX(got, 0);
        if (got >= 0)
            return true;
        if (errno != EINTR && errno != EAGAIN)
            return error_set_errno(err, "could not read \"%s\"", input->file->name);
    }
}

bool raw_read(RawInput *input, char *out, size_t room, size_t *size, Error *err) {
    if (!cancel_check(input->session->cancel, err) ||
        !(input->descriptor < 0 ? session_read(input->session, out, room, size, err)
                                : raw_read_at(input, input->offset, out, room, size, err)))
        return false;
    input->offset += *size;
    progress_advance(input->session->progress, *size);
    return true;
}
