/* What a program that runs under callgrind can ask of it. Without callgrind, it all still works. */
#pragma once
#include "storage/base/compiler.h"

/* A start empties the simulated caches. */
void guest_start_counting(void);
void guest_stop_counting(void);
/* These write to valgrind's log. The status has each thread's counts since the last dump. */
PRINTF_LIKE(1, 2) void guest_log(const char *format, ...);
void guest_log_status(void);
/* The number by which that knows the calling thread; 0 without valgrind. */
unsigned guest_thread(void);

/* Runs `work` on the real CPU, at full speed and unseen: the simulated caches and branch predictor stay as they are.
 * Meanwhile no other thread runs, so it must not wait for one. Valgrind does not learn of the memory that it maps, and
 * would refuse to execute or `mremap` that. */
bool guest_run_natively(bool (*work)(void *context), void *context);
