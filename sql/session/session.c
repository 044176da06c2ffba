#include "sql/session/session.h"
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

bool session_refuse(const Session *session, Error *err, const char *format, ...) {
    char action[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                     "permission denied: user \"%s\" is insert-only, and cannot %s", session->user, action);
}

static const char *refuse_path(const Session *session, const char *path, Error *err) {
    error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for file \"%s\"", path);
    if (session->access == ACCESS_INSERT_ONLY)
        error_hint(err, "An insert-only user cannot use the server's files. Use \\copy or \\import for your own.");
    else if (session->file_access == FILES_NONE)
        error_hint(err, "The server was started without --file-root. Use \\copy or \\import for your own files.");
    else
        error_hint(err, "Only files under the server's --file-root can be used.");
    return NULL;
}

bool path_is_under(const char *root, const char *path) {
    size_t size = strcmp(root, "/") == 0 ? 0 : strlen(root);
    return strncmp(path, root, size) == 0 && (path[size] == '/' || path[size] == '\0');
}

static bool climbs(const char *path) {
    for (const char *dots = strstr(path, "/.."); dots != NULL; dots = strstr(dots + 1, "/.."))
        if (dots[3] == '/' || dots[3] == '\0')
            return true;
    return false;
}

/* Follows the links in as much of an absolute path as exists, and gives the rest of it. NULL if a link leads nowhere:
 * creating its target could then write anywhere. */
static const char *resolve_existing(const char *path, char resolved[PATH_MAX]) {
    char head[PATH_MAX];
    if (strlen(path) >= sizeof head)
        return NULL;
    char *end = stpcpy(head, path);
    for (struct stat status; realpath(end > head ? head : "/", resolved) == NULL; *end = '\0') {
        if (end == head || errno != ENOENT || lstat(head, &status) == 0)
            return NULL;
        end = strrchr(head, '/');
    }
    return path + (end - head);
}

const char *session_file_path(const Session *session, const char *path, Arena *arena, Error *err) {
    if (session->file_access != FILES_UNDER_ROOT)
        return session->file_access == FILES_ANY ? path : refuse_path(session, path, err);
    const char *absolute = path[0] == '/' ? path : arena_printf(arena, err, "%s/%s", session->file_root, path);
    if (absolute == NULL)
        return NULL;
    char resolved[PATH_MAX];
    const char *rest = resolve_existing(absolute, resolved);
    if (rest == NULL || climbs(rest) || !path_is_under(session->file_root, resolved))
        return refuse_path(session, path, err);
    return arena_printf(arena, err, "%s%s", resolved, rest);
}

bool session_begin_stream(const Session *session, ClientStream stream, uint32_t column_count, Error *err) {
    Client *client = session->client;
    if (client == NULL || (stream == CLIENT_INPUT ? client->read == NULL : client->write == NULL))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "there is no standard %s here",
                         stream == CLIENT_INPUT ? "input" : "output");
    return client->begin == NULL || client->begin(client, stream, column_count, err);
}

bool session_read(const Session *session, void *buffer, size_t capacity, size_t *size, Error *err) {
    return cancel_check(session->cancel, err) && session->client->read(session->client, buffer, capacity, size, err);
}

bool session_write(const Session *session, const void *data, size_t size, Error *err) {
    return session->client->write(session->client, data, size, err);
}

void session_notice(const Session *session, const char *format, ...) {
    if (session->client == NULL || session->client->notice == NULL || session->settings->client_min_messages > 0)
        return;
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    message[text_valid_prefix(text_of(message))] = '\0';
    session->client->notice(session->client, message);
}
