/* \watch [SECONDS] [c=COUNT] */
#include "client/shell/commands/commands.h"
#include "client/shell/output/progress.h"
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static bool read_watch_options(Shell *shell, const char *arguments, double *seconds, double *count) {
    SCOPED String word = {0};
    while (next_word(&arguments, &word)) {
        const char *equals = strchr(word.data, '='), *number = equals != NULL ? equals + 1 : word.data;
        double *option = equals != NULL && word.data[0] == 'c' ? count : seconds;
        char *end;
        *option = strtod(number, &end);
        if (end == number || *end != '\0' || !(*option >= 0 && *option < 1e9))
            return shell_fail(shell, "\\watch takes a number of seconds and c=COUNT, not \"%s\"", word.data);
    }
    return true;
}

static void put_watch_title(Shell *shell, double seconds) {
    char now[32];
    strftime(now, sizeof now, "%F %T", localtime(&(time_t){time(NULL)}));
    /* It stays pending, so that the screen is cleared and redrawn in one write. */
    if (display_is_capable(shell->output.fd))
        string_put(&shell->output.pending, "\033[H\033[J");
    if (shell->format == FORMAT_TABLE)
        string_printf(&shell->output.pending, "%s (every %g s; Ctrl-C stops)\n\n", now, seconds);
}

bool command_watch(Shell *shell, const char *arguments) {
    double seconds = 2, count = 0;
    const char *sql = read_watch_options(shell, arguments, &seconds, &count) ? command_sql(shell, "") : NULL;
    bool succeeded = sql != NULL, no_pager = shell->no_pager;
    shell->no_pager = true;
    for (size_t round = 1; succeeded && !interrupted && !shell->finished; round++) {
        double due = seconds_now() + seconds;
        put_watch_title(shell, seconds);
        succeeded = shell->last_runner(shell, sql);
        if (count > 0 && (double)round >= count)
            break;
        for (double left; succeeded && !interrupted && (left = due - seconds_now()) > 0;)
            usleep((useconds_t)(1e6 * (left < 0.1 ? left : 0.1)));
    }
    shell->no_pager = no_pager;
    return succeeded;
}
