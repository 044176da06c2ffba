#include "sql/profile/events.h"
#include <math.h>

bool profile_choose_events(Text names, EventList *out, Error *err) {
    const Cpu *cpu = machine_here()->cpu;
    out->count = 0;
    if (!event_list_add(cpu, text_is(text_trim(names), "topdown") ? text_of("topdown-l1") : names, out, err))
        return false;
    bool is_default = out->count == 0;
    for (Metric metric = 0; is_default && metric < (Metric)MAIN_METRICS; metric++)
        if (!event_list_add(cpu, text_of(metric_name(metric)), out, err))
            return false;
    return true;
}

bool profile_events_are_usual(Text names) { return text_trim(names).size == 0 || text_is(text_trim(names), "topdown"); }

bool profile_topdown(const Profile *profile, const ProfiledOperator *op, Topdown *out) {
    TopdownModel model;
    double counts[MOST_MODEL_EVENTS];
    uint32_t used = 0;
    if (profile->origin != ORIGIN_HARDWARE || op->figures == NULL || !topdown_model(machine_here()->cpu, false, &model))
        return false;
    for (size_t i = 0; i < MOST_MODEL_EVENTS; i++)
        counts[i] = NAN;
    for (size_t i = 0; i < MIN(profile->event_count, (size_t)MAX_EVENTS); i++) {
        int event = topdown_find_event(&model, text_of(profile->events[i].name));
        if (event >= 0 && op->figures[i].known)
            counts[event] = op->figures[i].value;
        used |= (uint32_t)(event >= 0) << i;
    }
    *out = topdown_compute(&model, counts);
    out->used = used;
    return topdown_bottleneck(out) != TOPDOWN_NODES;
}
