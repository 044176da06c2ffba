/* A write to a closed pipe, or past the limit on a file's size, raises a signal that would kill the host program.
 * Between `signals_before_write` and `signals_after_write` it only fails. */
#pragma once
#include <errno.h>
#include <signal.h>
#include <stdbool.h>

static inline sigset_t signals_of_writes(void) {
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, SIGPIPE);
    sigaddset(&ours, SIGXFSZ);
    return ours;
}

/* Gives the thread's signal mask as it was. */
static inline sigset_t signals_before_write(void) {
    sigset_t ours = signals_of_writes(), usual;
    pthread_sigmask(SIG_BLOCK, &ours, &usual);
    return usual;
}

/* It keeps errno. */
static inline void signals_after_write(const sigset_t *usual, bool was_short) {
    int number = errno;
    sigset_t ours = signals_of_writes();
    if (was_short)
        sigtimedwait(&ours, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, usual, NULL);
    errno = number;
}
