/* \e [FILE] */
#include "client/shell/commands/commands.h"
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_file(const char *path, String *text) {
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return false;
    for (size_t count; (count = fread(string_room(text, BUFSIZ), 1, BUFSIZ, file)) > 0;)
        string_resize(text, text->size + count);
    string_resize(text, text->size);
    bool complete = !ferror(file);
    return fclose(file) == 0 && complete;
}

/* What was saved is taken as if it had been typed. Leaving the editor without saving runs nothing. */
static bool edit_file(Shell *shell, const char *path) {
    struct stat before = {0}, after = {0};
    stat(path, &before);
    setenv("COUNTERDB_EDITED", path, true); /* So that the path needs no quoting. */
    if (system("exec ${VISUAL:-${EDITOR:-vi}} \"$COUNTERDB_EDITED\"") != 0)
        return shell_fail(shell, "the editor failed; set EDITOR to choose another");
    stat(path, &after);
    if (after.st_size == before.st_size && memcmp(&after.st_mtim, &before.st_mtim, sizeof after.st_mtim) == 0)
        return true;
    SCOPED String text = {0};
    if (!read_file(path, &text))
        return shell_fail(shell, "could not read \"%s\": %m", path);
    string_put(&text, ends_with(text.data, "\n") ? "" : "\n");
    shell_reset_query(shell);
    prompt_remember(shell, text.data);
    return shell_feed(shell, text.data);
}

bool command_edit(Shell *shell, const char *arguments) {
    SCOPED String path = {0};
    if (next_path(&arguments, &path))
        return expect_end(shell, arguments) && edit_file(shell, path.data);
    const char *folder = getenv("TMPDIR");
    string_printf(&path, "%s/counterdb-XXXXXX.sql", folder != NULL ? folder : "/tmp");
    int fd = mkstemps(path.data, (int)strlen(".sql"));
    if (fd < 0)
        return shell_fail(shell, "could not create \"%s\": %m", path.data);
    const char *text = string_get(shell->query.size > 0 ? &shell->query : &shell->last_query);
    bool written = dprintf(fd, "%s%s", text, *text == '\0' || ends_with(text, "\n") ? "" : "\n") >= 0;
    futimens(fd, (struct timespec[2]){{.tv_sec = 1}, {.tv_sec = 1}}); /* So that even the quickest save shows. */
    written &= close(fd) == 0;
    bool succeeded = written ? edit_file(shell, path.data) : shell_fail(shell, "could not write \"%s\": %m", path.data);
    unlink(path.data);
    return succeeded;
}
