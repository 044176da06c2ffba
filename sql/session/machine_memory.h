/* How much memory this process can count on. */
#pragma once
#include <stddef.h>

/* In bytes: the machine's, or the tightest limit among the process's cgroups. */
size_t machine_memory(void);
/* The same, with cgroups listed in the file `membership` and mounted at `mount`. */
size_t machine_memory_within(const char *membership, const char *mount);
