/* \import and \copy: files on this machine. An embedded database opens them itself; a server is sent their bytes. */
#include "client/shell/commands/commands.h"
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static bool run_from_file(Shell *shell, const char *sql, const char *path, Presenter *presenter) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return shell_fail(shell, "could not open \"%s\": %m", path);
    shell->copy_fd = fd;
    bool succeeded = shell_present(shell, sql, NULL, presenter, NULL);
    close(fd);
    return succeeded;
}

/* Adds a file to the list that IMPORT's option `parts` takes. */
static void put_part(String *parts, const char *path, const struct stat *status, int64_t size) {
    int64_t modified = status->st_mtim.tv_sec * INT64_C(1000000) + status->st_mtim.tv_nsec / 1000;
    string_printf(parts, "%" PRId64 ",%" PRId64 ",%zu,%s", size, modified, strlen(path), path);
}

static bool join_file(Shell *shell, int joined, const char *path, String *parts) {
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 || fstat(fd, &status) != 0 ? -1 : !S_ISDIR(status.st_mode);
    int64_t size = 0;
    while (count > 0 && (count = sendfile(joined, fd, NULL, 1 << 30)) > 0)
        size += count;
    bool succeeded = count == 0 || shell_fail(shell, "could not send \"%s\": %m", path);
    if (count == 0 && !S_ISDIR(status.st_mode))
        put_part(parts, path, &status, size);
    if (fd >= 0)
        close(fd);
    return succeeded;
}

static void put_sent_options(String *sql, const char *pattern, const String *parts, const char *options) {
    string_put(sql, " WITH (file = ");
    string_put_literal(sql, pattern);
    string_put(sql, ", parts = ");
    string_put_literal(sql, parts->data);
    string_printf(sql, "%s%s", options != NULL ? ", " : ")", options != NULL ? options : "");
}

static int compare_paths(const void *a, const void *b) { return strverscmp(*(char *const *)a, *(char *const *)b); }

/* One statement takes them all, so that they make one recording, with types that suit every file. */
static bool send_matches(Shell *shell, String *sql, const char *pattern, const char *options) {
    FILE *joined = tmpfile();
    if (joined == NULL)
        return shell_fail(shell, "could not create a temporary file: %m");
    SCOPED String parts = {0};
    glob_t found = {0};
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0)
        qsort((void *)found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_paths);
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < found.gl_pathc; i++)
        succeeded = join_file(shell, fileno(joined), found.gl_pathv[i], &parts);
    globfree(&found);
    if (succeeded && parts.data == NULL)
        succeeded = shell_fail(shell, "no file matches \"%s\"", pattern);
    if (succeeded) {
        put_sent_options(sql, pattern, &parts, options);
        shell->copy_fd = fileno(joined);
        lseek(shell->copy_fd, 0, SEEK_SET);
        succeeded = shell_present(shell, sql->data, NULL, present_result, NULL);
    }
    fclose(joined);
    return succeeded;
}

bool shell_import(Shell *shell, const char *path, const char *table, const char *options) {
    bool sends = counterdb_is_remote(shell->db) && strcmp(path, "-") != 0;
    SCOPED String sql = {0}, parts = {0};
    string_put(&sql, "IMPORT ");
    string_put_literal(&sql, sends ? "-" : path);
    if (table != NULL)
        string_printf(&sql, " INTO %s", table);
    if (!sends && options != NULL)
        string_printf(&sql, " WITH (%s", options);
    if (!sends)
        return shell_run_generated(shell, sql.data);
    struct stat status;
    if (stat(path, &status) != 0)
        return strpbrk(path, "*?[") != NULL ? send_matches(shell, &sql, path, options)
                                            : shell_fail(shell, "could not open \"%s\": %m", path);
    if (S_ISDIR(status.st_mode))
        return shell_fail(shell, "\"%s\" is a directory; to read all the files in it, end the path with /*", path);
    put_part(&parts, path, &status, S_ISREG(status.st_mode) ? status.st_size : 0);
    put_sent_options(&sql, path, &parts, options);
    return run_from_file(shell, sql.data, path, present_result);
}

bool command_import(Shell *shell, const char *arguments) {
    SCOPED String path = {0}, table = {0};
    if (!next_path(&arguments, &path))
        return shell_fail(shell, "\\import needs a file, a glob, or - for standard input");
    size_t count, named = 0;
    Token *tokens = scan_tokens(arguments, &count);
    while (named < count && !(named + 1 < count && token_is(tokens[named], "with") && token_is(tokens[named + 1], "(")))
        named++;
    const char *options = named < count ? tokens[named + 1].text + 1 : NULL;
    if (named == 1 && (tokens[0].kind == TOKEN_WORD || tokens[0].kind == TOKEN_NAME))
        string_add(&table, tokens[0].text, tokens[0].size);
    free(tokens);
    if (named > 0 && table.data == NULL)
        return shell_fail(shell,
                          "\\import takes FILE [TABLE] [WITH (option = value, ...)]; put a path with spaces in quotes");
    return shell_import(shell, path.data, table.data, options);
}

/* Just past the FROM or TO that is not inside parentheses; or NULL. */
static const char *find_direction(const char *arguments, bool *loads) {
    size_t count, depth = 0;
    Token *tokens = scan_tokens(arguments, &count);
    const char *found = NULL;
    for (size_t i = 0; i < count && found == NULL; i++) {
        depth += (size_t)(token_is(tokens[i], "(") - token_is(tokens[i], ")"));
        *loads = token_is(tokens[i], "from");
        if (depth == 0 && (*loads || token_is(tokens[i], "to")))
            found = tokens[i].text + tokens[i].size;
    }
    free(tokens);
    return found;
}

static bool run_into(Shell *shell, const char *sql, const char *path) {
    Output usual = shell->output;
    if (!output_open(&shell->output, path))
        return shell_fail(shell, "could not open \"%s\": %m", path);
    bool succeeded = shell_run_generated(shell, sql);
    return shell_replace_output(shell, usual) && succeeded;
}

/* As when embedded, a file appears or is replaced only once all of it is written. */
static bool run_to_file(Shell *shell, const char *sql, const char *path) {
    if (ends_with(path, ".gz") || ends_with(path, ".lz4"))
        return shell_fail(shell, "\\copy cannot compress what a server sends; write a plain file, and compress that");
    if (!shell_check_text_path(shell, path))
        return false;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && (!S_ISREG(status.st_mode) || starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/")))
        return run_into(shell, sql, path);
    char real[PATH_MAX];
    const char *target = exists ? realpath(path, real) : path;
    if (target == NULL || (exists && access(target, W_OK) != 0))
        return shell_fail(shell, "could not write \"%s\": %m", path);
    SCOPED String draft = {0};
    string_printf(&draft, "%s%s.counterdb-%d", target[0] == '|' ? "./" : "", target, (int)getpid());
    mode_t mode = exists ? status.st_mode & ACCESSPERMS : 0666;
    int fd = open(draft.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return shell_fail(shell, "could not create \"%s\": %m", path);
    bool succeeded =
        run_into(shell, sql, draft.data) &&
        (((!exists || chmod(draft.data, mode) == 0) && fsync(fd) == 0 && rename(draft.data, target) == 0) ||
         shell_fail(shell, "could not write \"%s\": %m", path));
    close(fd);
    if (!succeeded)
        unlink(draft.data);
    return succeeded;
}

/* A server never sees the file's name, so it is told what the extension would have told it. */
static void put_relayed_options(String *sql, const char *path, const char *options, bool loads) {
    counterdb_file_format named = counterdb_format_of_path(path);
    const char *format = (loads ? named.copies_from : named.copies_to) ? named.name : NULL, *inside = NULL;
    size_t count;
    Token *tokens = scan_tokens(options, &count);
    bool has_header = false;
    for (size_t i = 0; i < count; i++) {
        format = token_is(tokens[i], "format") || token_is(tokens[i], "csv") ? NULL : format;
        has_header |= token_is(tokens[i], "header");
        inside = inside == NULL && token_is(tokens[i], "(") ? tokens[i].text + 1 : inside;
    }
    free(tokens);
    if (format == NULL || (count > 0 && inside == NULL))
        string_printf(sql, " %s", options);
    else
        string_printf(sql, " (FORMAT %s%s%s%s", format, loads || has_header ? "" : ", HEADER", count > 0 ? ", " : ")",
                      count > 0 ? inside : "");
}

bool command_copy(Shell *shell, const char *arguments) {
    bool loads = false;
    const char *direction_end = find_direction(arguments, &loads), *options = direction_end;
    SCOPED String path = {0}, sql = {0};
    if (direction_end == NULL || !next_path(&options, &path))
        return shell_fail(shell, "\\copy takes TABLE FROM FILE, or TABLE or (QUERY) TO FILE, and then COPY's options");
    bool is_standard = strcasecmp(path.data, loads ? "pstdin" : "pstdout") == 0;
    bool is_stream = is_standard || strcasecmp(path.data, loads ? "stdin" : "stdout") == 0;
    bool relays = !is_stream && counterdb_is_remote(shell->db);
    string_printf(&sql, "COPY %.*s ", (int)(direction_end - arguments), arguments);
    if (is_stream || relays)
        string_put(&sql, loads ? "STDIN" : "STDOUT");
    else
        string_put_literal(&sql, path.data);
    if (relays) {
        put_relayed_options(&sql, path.data, options, loads);
        return loads ? run_from_file(shell, sql.data, path.data, present_result)
                     : run_to_file(shell, sql.data, path.data);
    }
    string_printf(&sql, " %s", options);
    if (is_standard && loads)
        shell->copy_fd = STDIN_FILENO;
    return shell_run(shell, sql.data);
}
