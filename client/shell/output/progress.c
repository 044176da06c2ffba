#include "client/shell/output/progress.h"
#include "client/shell/output/display.h"
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static const double PATIENCE_SECONDS = 0.4, FRAME_SECONDS = 0.1;
enum { BAR_CELLS = 30, TEXT_CELLS = 16, BLOCK_CELLS = 6 };

static struct {
    pthread_mutex_t lock; /* Guards all of this, and standard error. */
    pthread_cond_t stopped;
    pthread_t thread;
    const counterdb *db; /* NULL while there is no thread. Only the shell's thread changes it. */
    bool drawn;
    size_t preview_lines; /* Just above the bar. */
} bar = {.lock = PTHREAD_MUTEX_INITIALIZER, .stopped = PTHREAD_COND_INITIALIZER};

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* If the end is unknown, a block moves to and fro. */
static void put_cells(String *line, size_t cells, double fraction, double elapsed) {
    size_t begin = 0, end = (size_t)(fraction < 0 ? 0 : fraction * (double)cells);
    if (fraction < 0 && cells > BLOCK_CELLS) {
        size_t travel = cells - BLOCK_CELLS, step = (size_t)(elapsed / FRAME_SECONDS) % (2 * travel);
        begin = lesser(step, 2 * travel - step);
        end = begin + BLOCK_CELLS;
    }
    for (size_t i = 0; i < cells; i++)
        string_put(line, i >= begin && i < end ? "█" : "░");
}

static void draw(double elapsed) {
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    size_t room = size.ws_col > 0 ? size.ws_col - 1U : 79;
    counterdb_progress progress = counterdb_get_progress(bar.db);
    SCOPED String line = {0};
    put_cells(&line, lesser(BAR_CELLS, room - lesser(room, TEXT_CELLS)), progress.fraction, elapsed);
    if (progress.fraction >= 0)
        string_printf(&line, " %3d%%", (int)(100 * progress.fraction));
    string_printf(&line, "  %.1f s  %s", elapsed, progress.phase != NULL ? progress.phase : "");
    fprintf(stderr, "\r%.*s\033[K", (int)display_prefix(line.data, line.size, room), line.data);
    bar.drawn = true;
}

static void erase(void) {
    if (bar.drawn)
        fputs("\r\033[K", stderr);
    bar.drawn = false;
}

static void *animate(void *unused) {
    double started = seconds_now(), next = started + PATIENCE_SECONDS;
    pthread_mutex_lock(&bar.lock);
    while (bar.db != NULL) {
        struct timespec until = {(time_t)next, (long)((next - (double)(time_t)next) * 1e9)};
        if (pthread_cond_clockwait(&bar.stopped, &bar.lock, CLOCK_MONOTONIC, &until) != 0 && bar.db != NULL) {
            if (tcgetpgrp(STDERR_FILENO) == getpgrp()) /* A background job leaves the screen alone. */
                draw(seconds_now() - started);
            next = seconds_now() + FRAME_SECONDS;
        }
    }
    erase();
    if (bar.preview_lines > 0)
        fprintf(stderr, "\r\033[%zuA\033[J", bar.preview_lines);
    bar.preview_lines = 0;
    pthread_mutex_unlock(&bar.lock);
    return NULL;
}

void progress_start(const counterdb *db) {
    static int capable = -1;
    if (capable < 0)
        capable = display_is_capable(STDERR_FILENO);
    if (!capable || bar.db != NULL)
        return;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bar.db = db;
    if (pthread_create(&bar.thread, NULL, animate, NULL) != 0)
        bar.db = NULL;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void progress_stop(void) {
    if (bar.db == NULL)
        return;
    pthread_mutex_lock(&bar.lock);
    bar.db = NULL;
    pthread_cond_signal(&bar.stopped);
    pthread_mutex_unlock(&bar.lock);
    pthread_join(bar.thread, NULL);
}

static void print_above_bar(const char *text, size_t preview_lines) {
    pthread_mutex_lock(&bar.lock);
    erase();
    fputs(text, stderr);
    bar.preview_lines = preview_lines;
    pthread_mutex_unlock(&bar.lock);
}

void progress_print(const char *text) { print_above_bar(text, 0); }

void progress_preview(const char *text) {
    struct winsize size = {0};
    bool fits = bar.db != NULL && ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0;
    size_t lines = 0;
    for (const char *end = NULL, *line = text; (end = strchr(line, '\n')) != NULL; line = end + 1, lines++)
        fits &= display_width(line, (size_t)(end - line)) <= size.ws_col;
    print_above_bar(text, fits && lines < size.ws_row ? lines : 0);
}
