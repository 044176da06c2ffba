#include "sql/session/machine_memory.h"
#include "storage/base/compiler.h"
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* SIZE_MAX if the file is missing, or says "max". */
static size_t read_limit(const char *path) {
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return SIZE_MAX;
    char text[32];
    size_t limit = fgets(text, sizeof text, file) != NULL ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return limit != 0 ? limit : SIZE_MAX;
}

/* A group is bound by its ancestors' limits too. In a container only the root may be there to read. */
static size_t group_limit(const char *mount, const char *controller, char *group, const char *file) {
    size_t limit = SIZE_MAX;
    for (char *end = group + strcspn(group, "\n"); end != NULL; end = strrchr(group, '/')) {
        char path[PATH_MAX];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s%s/%s", mount, controller, group, file);
        size_t own = read_limit(path);
        limit = MIN(limit, own);
    }
    return limit;
}

size_t machine_memory_within(const char *membership, const char *mount) {
    size_t limit = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    FILE *file = fopen(membership, "re");
    if (file == NULL)
        return limit;
    for (char line[PATH_MAX / 2]; fgets(line, sizeof line, file) != NULL;) {
        char *version_1 = strstr(line, ":memory:");
        size_t own = version_1 != NULL
                         ? group_limit(mount, "/memory", version_1 + strlen(":memory:"), "memory.limit_in_bytes")
                     : strncmp(line, "0::", 3) == 0 ? group_limit(mount, "", line + 3, "memory.max")
                                                    : SIZE_MAX;
        limit = MIN(limit, own);
    }
    fclose(file);
    return limit;
}

size_t machine_memory(void) { return machine_memory_within("/proc/self/cgroup", "/sys/fs/cgroup"); }
