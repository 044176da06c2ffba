/* What a program that runs under callgrind can ask of it. Without callgrind, it all still works. */
#pragma once
#include "storage/base/compiler.h"

/* A start empties the simulated caches. */
void guest_start_counting(void);
void guest_stop_counting(void);
/* Has it write the counts since the last time to a file of their own. The label is one line. */
void guest_dump_counts(const char *label);

/* Runs `work` on the real CPU, at full speed and unseen: the simulated caches and branch predictor stay as they are.
 * Meanwhile no other thread runs, so it must not wait for one. Valgrind does not learn of the memory that it maps, and
 * would refuse to execute or `mremap` that. */
bool guest_run_natively(bool (*work)(void *context), void *context);
