#include "counters/kernel_file.h"
#include "counters/perf/counter_set.h"
#include <stdio.h>

static Refusal explain_denial(Target target) {
    Refusal refusal = {"the kernel denies it", "Run as root, or with CAP_PERFMON."};
    int level = (int)kernel_file_number(0, "/proc/sys/kernel/perf_event_paranoid");
    int needed = target.pid == -1 ? 0 : level > 2 ? 2 : 1;
    if (level > needed) {
        snprintf(refusal.reason, sizeof refusal.reason, "kernel.perf_event_paranoid is %d", level);
        snprintf(refusal.remedy, sizeof refusal.remedy, "To allow it: sudo sysctl kernel.perf_event_paranoid=%d",
                 needed);
    }
    return refusal;
}

Refusal refusal_explain(int error_number, Target target) {
    Refusal refusal = {0};
    switch (error_number) {
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
    case EINVAL:
        if (has_pmu())
            return (Refusal){"this CPU has no such event", "\\events lists those that it has."};
        return (Refusal){"this machine has no PMU", "Use bare metal, or a VM that exposes one."};
    case EACCES: return explain_denial(target);
    case EPERM:
    case ENOSYS:
        return (Refusal){"perf_event_open is blocked, as by a seccomp filter",
                         "In Docker, run with --cap-add PERFMON."};
    case REFUSAL_FILTERED:
        return (Refusal){"the event opens but never counts", "A hypervisor may be filtering it. Use bare metal."};
    case EMFILE: return (Refusal){"there are too many open files", "Raise ulimit -Hn, or count fewer events."};
    default: snprintf(refusal.reason, sizeof refusal.reason, "%s", strerror(error_number)); return refusal;
    }
}
