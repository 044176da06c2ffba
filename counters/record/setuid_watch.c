#include "counters/record/setuid_watch.h"

enum { SLACK_NS = 100000 };

/* Any process spends some time unseen, in exec and exit. So a share is allowed for, and a change of user must show. */
void setuid_watch_look(SetuidWatch *watch, const ProcessTree *tree, int64_t counted_ns) {
    int64_t unseen_ns = tree->total.cpu_ns - counted_ns, newly_counted = counted_ns - watch->counted_ns;
    bool has_missed_time = tree->has_changed_user && unseen_ns > watch->unseen_ns + newly_counted / 4 + SLACK_NS;
    /* A running process's clock moves only at the kernel's ticks, which may be further apart than ours. */
    watch->is_blind = has_missed_time || (watch->is_blind && newly_counted == 0);
    watch->counted_ns = counted_ns;
    watch->unseen_ns = MAX(watch->unseen_ns, unseen_ns);
}
