/* A write to a closed pipe, or past the limit on a file's size, raises a signal that would kill the host program. Our
 * coroutines and threads have both blocked, and whoever sees a write fail discards what it raised. */
#pragma once
#include <errno.h>
#include <signal.h>

static inline void signals_add_own(sigset_t *set) {
    sigaddset(set, SIGPIPE);
    sigaddset(set, SIGXFSZ);
}

/* Call it straight after the failure. It keeps errno. */
static inline void signals_discard_own(void) {
    int number = errno;
    sigset_t raised;
    sigemptyset(&raised);
    sigaddset(&raised, number == EPIPE ? SIGPIPE : SIGXFSZ);
    if (number == EPIPE || number == EFBIG)
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    errno = number;
}
