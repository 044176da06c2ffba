#include "sql/io/paths.h"
#include "storage/base/signals.h"
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *expand_home(const Session *session, const char *name, Arena *arena, Error *err) {
    const char *home = session->file_access == FILES_ANY && strncmp(name, "~/", 2) == 0 ? getenv("HOME") : NULL;
    return home == NULL ? name : arena_printf(arena, err, "%s%s", home, name + 1);
}

/* A server's backups lie under its root, and hold the users' password verifiers. */
static bool check_not_backup(const Session *session, const char *name, const char *path, Error *err) {
    static const char *const own[] = {"counterdb.snapshot", "counterdb.log.", "counterdb.lock", "counterdb.new-"};
    for (size_t i = 0; !session->is_owner && i < COUNT_OF(own); i++)
        if (text_starts(text_of(file_base_name(path)), own[i]))
            return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                             "permission denied for file \"%s\": only the owner can use a backup's files", name);
    return true;
}

const char *file_resolve(const Session *session, const char *name, Arena *arena, Error *err) {
    name = expand_home(session, name, arena, err);
    const char *path = name == NULL ? NULL : session_file_path(session, name, arena, err);
    return path != NULL && check_not_backup(session, name, path, err) ? path : NULL;
}

int file_open(const Session *session, const char *path, int flags) {
    /* Under a root the path has no links left in it, so one that is there now was put there since the check. */
    int no_links = session->file_access == FILES_UNDER_ROOT ? O_NOFOLLOW : 0;
    return open(path, flags | no_links | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
}

bool file_wait(const Session *session, int descriptor, short events, Error *err) {
    enum { CANCEL_CHECK_MS = 50 };
    struct pollfd watch = {descriptor, events};
    while (cancel_check(session->cancel, err)) {
        int ready = poll(&watch, 1, CANCEL_CHECK_MS);
        if (ready > 0)
            return true;
        if (ready < 0 && errno != EINTR)
            return error_set_errno(err, "could not wait for a pipe");
    }
    return false;
}

bool file_write(const Session *session, int descriptor, Text bytes, const char *name, Error *err) {
    while (bytes.size > 0) {
        sigset_t usual = signals_before_write();
        ssize_t written = write(descriptor, bytes.data, bytes.size);
        signals_after_write(&usual, written != (ssize_t)bytes.size);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return error_set_errno(err, "could not write \"%s\"", name);
        if (written < 0 && !file_wait(session, descriptor, POLLOUT, err))
            return false;
        bytes = text_from(bytes, (size_t)MAX(written, 0));
    }
    return true;
}

static bool add_file(const Session *session, const char *name, const char *path, const struct stat *status,
                     Arena *arena, Files *files, Error *err) {
    const char *shown = text_copy_repaired(arena, text_of(name), err).data;
    if (shown == NULL)
        return false;
    File file = {shown, path, S_ISREG(status->st_mode), -1, 0, session->statement_start};
    if (file.regular) {
        file.size = (uint64_t)status->st_size;
        file.modified = status->st_mtim.tv_sec * MICROS_PER_SECOND + status->st_mtim.tv_nsec / 1000;
    }
    files->size += file.size;
    files->repeatable &= file.regular && strncmp(name, "/dev/", 5) != 0 && strncmp(name, "/proc/", 6) != 0;
    return ARENA_PUSH(arena, files->items, files->count, file, err);
}

static const char *resolve_match(const Session *session, const char *pattern, const char *match, Arena *arena,
                                 Error *err) {
    const char *path = session_file_path(session, match, arena, err);
    /* The match's own name may come from outside the root. */
    if (path == NULL && strcmp(err->sqlstate, SQLSTATE_INSUFFICIENT_PRIVILEGE) == 0)
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "\"%s\" leads outside the file root", pattern);
    return path;
}

/* Each folder is checked before it is listed, or a glob would tell which names exist outside the root. */
static bool check_folders(const Session *session, const char *pattern, const char *full, Arena *arena, Error *err) {
    bool ok = true;
    for (const char *at = full + strlen(session->file_root); ok && (at = strchr(at, '/')) != NULL; at++) {
        const char *folders = arena_string(arena, (Text){full, (size_t)(at + 1 - full)}, err);
        glob_t found = {0};
        ok = folders != NULL && (glob(folders, GLOB_NOSORT, NULL, &found) != GLOB_NOSPACE ||
                                 error_set(err, SQLSTATE_OUT_OF_MEMORY, "out of memory"));
        for (size_t i = 0; ok && i < found.gl_pathc; i++)
            ok = resolve_match(session, pattern, found.gl_pathv[i], arena, err) != NULL;
        globfree(&found);
    }
    return ok;
}

static bool add_match(const Session *session, const char *pattern, const char *match, Arena *arena, Files *files,
                      Error *err) {
    const char *path = resolve_match(session, pattern, match, arena, err);
    if (path == NULL || !check_not_backup(session, pattern, path, err) ||
        (path = arena_string(arena, text_of(path), err)) == NULL)
        return false;
    size_t root = session->file_access == FILES_UNDER_ROOT ? strlen(session->file_root) : 0;
    if (root > 0 && pattern[0] != '/' && strncmp(match, session->file_root, root) == 0)
        match += root + (match[root] == '/');
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set_errno(err, "could not open \"%s\"", match);
    return S_ISDIR(status.st_mode) || add_file(session, match, path, &status, arena, files, err);
}

static int compare_names(const void *a, const void *b) { return strverscmp(*(char *const *)a, *(char *const *)b); }

static bool add_matches(const Session *session, const char *pattern, Arena *arena, Files *files, Error *err) {
    const char *full = expand_home(session, pattern, arena, err);
    if (full == NULL || (full = session_file_path(session, full, arena, err)) == NULL ||
        (session->file_access == FILES_UNDER_ROOT && !check_folders(session, pattern, full, arena, err)))
        return false;
    glob_t found = {0};
    int status = glob(full, GLOB_NOSORT, NULL, &found);
    bool ok = status != GLOB_NOSPACE || error_set(err, SQLSTATE_OUT_OF_MEMORY, "out of memory");
    if (status == 0)
        qsort((void *)found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_names);
    for (size_t i = 0; ok && status == 0 && i < found.gl_pathc; i++)
        ok = add_match(session, pattern, found.gl_pathv[i], arena, files, err);
    globfree(&found);
    return ok && (files->count > 0 || error_set(err, SQLSTATE_UNDEFINED_FILE, "no file matches \"%s\"", pattern));
}

bool files_find(const Session *session, const char *pattern, Arena *arena, Files *out, Error *err) {
    *out = (Files){.repeatable = true};
    struct stat status = {0};
    if (pattern == NULL || strcmp(pattern, "-") == 0)
        return add_file(session, "stdin", NULL, &status, arena, out, err);
    const char *path = file_resolve(session, pattern, arena, err);
    bool exists = path != NULL && stat(path, &status) == 0;
    if (!exists && strpbrk(pattern, "*?[") != NULL) {
        error_clear(err);
        return add_matches(session, pattern, arena, out, err);
    }
    if (!exists)
        return path != NULL && error_set_errno(err, "could not open \"%s\"", pattern);
    if (S_ISDIR(status.st_mode)) {
        error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is a directory", pattern);
        return error_hint(err, "To read all the files in it, end the path with /*.");
    }
    return add_file(session, pattern, path, &status, arena, out, err);
}

const char *file_base_name(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash == NULL ? name : slash + 1;
}

static Text last_extension(Text name) {
    const char *dot = memrchr(name.data, '.', name.size);
    return text_from(name, dot == NULL ? name.size : (size_t)(dot + 1 - name.data));
}

Text file_extension(const char *name) {
    Text base = text_of(file_base_name(name)), last = last_extension(base);
    if (text_is(last, "gz") || text_is(last, "lz4"))
        return last_extension((Text){base.data, base.size - last.size - 1});
    return last;
}
