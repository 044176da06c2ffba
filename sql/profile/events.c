#include "sql/profile/events.h"

bool profile_choose_events(Text names, EventList *out, Error *err) {
    const Cpu *cpu = machine_here()->cpu;
    out->count = 0;
    if (!event_list_add(cpu, names, out, err))
        return false;
    bool is_default = out->count == 0;
    for (Metric metric = 0; is_default && metric < (Metric)MAIN_METRICS; metric++)
        if (!event_list_add(cpu, text_of(metric_name(metric)), out, err))
            return false;
    return true;
}
