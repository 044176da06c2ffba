/* What the machine says of itself. */
#include "tests/pmu/stand_in/stand_in.h"
#include "tests/pmu/stand_in/wrap.h"
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEVICES "/sys/bus/event_source/devices/"

enum { LONGEST = 128 };

WRAP(CpuId, cpu_identify, (void)) { return model()->id; }

WRAP(long, sysconf, (int name)) { return name == _SC_NPROCESSORS_CONF ? POSSIBLE_CPUS : REAL(sysconf)(name); }

static bool is_file_of(const char *path, const ModelPmu *pmu, const char *folder, const char *name) {
    char own[LONGEST];
    return name != NULL && snprintf(own, sizeof own, DEVICES "%s/%s%s", pmu->name, folder, name) > 0 &&
           strcmp(path, own) == 0;
}

static bool describe_pmu(const char *path, const ModelPmu *pmu, char *text) {
    if (is_file_of(path, pmu, "", "type"))
        return snprintf(text, LONGEST, "%u", pmu->type) > 0;
    if (pmu->cpus != NULL && is_file_of(path, pmu, "", "cpus"))
        return snprintf(text, LONGEST, "%s", pmu->cpus) >= 0;
    for (const Code *code = pmu->codes; code->quantity != 0; code++)
        if (is_file_of(path, pmu, "events/", code->listed))
            return snprintf(text, LONGEST, "event=0x%04" PRIx64, code->config) > 0;
    return false;
}

/* False if the file is not one of the model's. */
static bool describe(const char *path, char *text) {
    for (const ModelPmu *pmu = model()->pmus; pmu < model()->pmus + COUNT_OF(model()->pmus); pmu++)
        if (pmu->name != NULL && describe_pmu(path, pmu, text))
            return true;
    if (strcmp(path, "/proc/sys/kernel/nmi_watchdog") == 0)
        return snprintf(text, LONGEST, "%d", has_option("watchdog")) > 0;
    if (strcmp(path, "/sys/devices/system/cpu/smt/active") == 0)
        return snprintf(text, LONGEST, "%d", has_option("smt")) > 0;
    if (strcmp(path, "/sys/devices/system/cpu/online") == 0)
        return snprintf(text, LONGEST, ONLINE_CPUS) > 0;
    if (has_option("setuid") && fnmatch("/proc/*/task/*/status", path, 0) == 0)
        return snprintf(text, LONGEST, "\nUid:\t%u\t%u", getuid(), getuid() + 1) > 0;
    return false;
}

WRAP(int, open, (const char *path, int flags, mode_t mode)) {
    char text[LONGEST];
    if (describe(path, text)) {
        int file = memfd_create("stand-in", MFD_CLOEXEC);
        dprintf(file, "%s\n", text);
        lseek(file, 0, SEEK_SET);
        return file;
    }
    if (fnmatch(DEVICES "*", path, 0) != 0 && fnmatch("/sys/devices/system/cpu/cpu*/online", path, 0) != 0)
        return REAL(open)(path, flags, mode);
    errno = ENOENT;
    return -1;
}

WRAP(int, glob, (const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)) {
    if (strcmp(pattern, DEVICES "*/cpus") != 0)
        return REAL(glob)(pattern, flags, on_error, found);
    if (model()->pmus[0].cpus == NULL)
        return GLOB_NOMATCH;
    *found = (glob_t){.gl_pathv = calloc(COUNT_OF(model()->pmus) + 1, sizeof(char *))};
    for (size_t i = COUNT_OF(model()->pmus); i-- > 0;) /* cpu_atom sorts before cpu_core. */
        if (model()->pmus[i].name != NULL &&
            asprintf(&found->gl_pathv[found->gl_pathc++], DEVICES "%s/cpus", model()->pmus[i].name) < 0)
            abort();
    return 0;
}
