#include "sql/io/destination.h"
#include "storage/disk/file.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool open_draft(Destination *self, const struct stat *existing, Arena *arena, Error *err) {
    if (existing != NULL) {
        /* Replace what a link leads to, not the link; and only if writing it in place would be allowed. */
        char *real = realpath(self->path, NULL);
        self->path = real == NULL ? self->path : arena_string(arena, text_of(real), err);
        free(real);
        if (self->path == NULL)
            return false;
        if (access(self->path, W_OK) != 0)
            return error_set_errno(err, "could not write \"%s\"", self->name);
    }
    int folder = (int)(file_base_name(self->path) - self->path);
    const char *draft = arena_printf(arena, err, "%.*s.counterdb-%d-%llx", folder, self->path, (int)gettid(),
                                     (unsigned long long)clock_ns());
    const char *parent = draft == NULL ? NULL : arena_printf(arena, err, "%.*s.", folder, self->path);
    if (parent == NULL)
        return false;
    /* Not every file system has unnamed files, and it takes /proc to name one. */
    self->unnamed = access("/proc/self/fd", X_OK) == 0 &&
                    (self->descriptor = file_open(self->session, parent, O_WRONLY | O_TMPFILE)) >= 0;
    if (!self->unnamed && (self->descriptor = file_open(self->session, draft, O_WRONLY | O_CREAT | O_EXCL)) < 0)
        return error_set_errno(err, "could not create \"%s\"", self->name);
    self->draft = draft;
    return existing == NULL || fchmod(self->descriptor, existing->st_mode & ACCESSPERMS) == 0 ||
           error_set_errno(err, "could not keep the permissions of \"%s\"", self->name);
}

bool destination_open(Destination *self, const Session *session, const char *name, uint32_t columns, Arena *arena,
                      Error *err) {
    *self = (Destination){session, name, .descriptor = -1, .packed.budget = session->budget};
    if (name == NULL || strcmp(name, "-") == 0)
        return session_begin_stream(session, CLIENT_OUTPUT, columns, err);
    Compression compression = compression_of_name(name);
    if ((self->path = file_resolve(session, name, arena, err)) == NULL ||
        (compression != COMPRESSION_NONE &&
         (self->compressor = compressor_create(compression, session->budget, err)) == NULL))
        return false;
    struct stat status;
    bool exists = stat(self->path, &status) == 0;
    bool is_descriptor = text_starts(text_of(name), "/dev/std") || text_starts(text_of(name), "/dev/fd/");
    if (!exists || (S_ISREG(status.st_mode) && !is_descriptor))
        return open_draft(self, exists ? &status : NULL, arena, err);
    if ((self->descriptor = file_open(session, self->path, O_WRONLY | O_APPEND)) >= 0)
        return true;
    bool unread = errno == ENXIO;
    error_set_errno(err, "could not open \"%s\"", name);
    return unread && error_hint(err, "Start the pipe's reader first.");
}

static bool send_bytes(Destination *self, Text bytes, bool last, Error *err) {
    if (self->compressor != NULL) {
        self->packed.size = 0;
        if (!compressor_add(self->compressor, bytes, last, &self->packed, err))
            return false;
        bytes = buffer_text(&self->packed);
    }
    if (self->descriptor >= 0)
        return file_write(self->session, self->descriptor, bytes, self->name, err);
    return bytes.size == 0 || session_write(self->session, bytes.data, bytes.size, err);
}

bool destination_write(Destination *self, Text bytes, Error *err) { return send_bytes(self, bytes, false, err); }

static bool name_draft(const Destination *self, Error *err) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", self->descriptor);
    return linkat(AT_FDCWD, link, AT_FDCWD, self->draft, AT_SYMLINK_FOLLOW) == 0 ||
           error_set_errno(err, "could not write \"%s\"", self->name);
}

/* So that the new name outlasts a crash. A folder that may be written need not be one that may be read or synced. */
static void sync_folder(const Destination *self) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(file_base_name(self->path) - self->path), self->path);
    int descriptor = file_open(self->session, folder, O_RDONLY | O_DIRECTORY);
    if (descriptor >= 0) {
        file_calls.sync(descriptor);
        close(descriptor);
    }
}

bool destination_finish(Destination *self, Error *err) {
    if (!send_bytes(self, (Text){0}, true, err))
        return false;
    /* Otherwise a crash could leave an empty file in place of the old one. */
    if (self->draft != NULL && file_calls.sync(self->descriptor) != 0)
        return error_set_errno(err, "could not write \"%s\"", self->name);
    if (self->unnamed && !name_draft(self, err))
        return false;
    int descriptor = self->descriptor;
    self->descriptor = -1;
    if ((descriptor >= 0 && close(descriptor) != 0) || (self->draft != NULL && rename(self->draft, self->path) != 0))
        return error_set_errno(err, "could not write \"%s\"", self->name);
    if (self->draft != NULL)
        sync_folder(self);
    self->draft = NULL;
    return true;
}

void destination_close(Destination *self) {
    if (self->descriptor >= 0)
        close(self->descriptor);
    if (self->draft != NULL)
        unlink(self->draft);
    compressor_destroy(self->compressor);
    buffer_reset(&self->packed);
    *self = (Destination){.descriptor = -1};
}
