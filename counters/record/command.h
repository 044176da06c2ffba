/* A command that is started in two steps, so that counters can be attached to it before its first instruction. */
#pragma once
#include "storage/base/memory.h"
#include <sys/resource.h>
#include <sys/types.h>

typedef struct {
    pid_t pid; /* 0 before it is started. */
    int line;  /* A socket to the child until it runs the program, then -1. */
    bool ended;
    int status; /* Then: as a shell gives it, or -1 if the host program took it first. */
    struct rusage usage;
} Command;

/* Makes the process, which waits. It has the caller's streams and environment, with `variable` (NAME=VALUE) set. */
MUST_USE bool command_hold(Command *command, const char *const *arguments, const char *variable, Budget *budget,
                           Error *err);
/* Has it run the program. If it cannot, the status is 127 or 126, as from a shell. */
MUST_USE bool command_release(Command *command, const char *program, Error *err);
/* Sets `ended` if it has, without waiting. */
void command_check(Command *command);
/* Kills it if it has not ended. */
void command_end(Command *command);
