/* From the names that users give events to what perf_event_open is asked for. */
#pragma once
#include "counters/counters.h"
#include "storage/base/error.h"
#include <linux/perf_event.h>

enum { EVENT_NAME_MAX = 128, MAX_EVENTS = 32 };

/* A kind of event, beside the kernel's PERF_TYPE_*: the name is known, but this CPU has nothing that counts it. */
#define EVENT_TYPE_ABSENT UINT32_MAX

/* What the kernel or the CPU counts by the same name everywhere, as perf spells it. */
typedef struct {
    char name[28];
    uint8_t type;
    Metric metric;
    uint32_t config;
} GenericEvent;

typedef struct {
    char name[EVENT_NAME_MAX]; /* As it was given. */
    uint32_t type;
    uint64_t config, config1;
    uint32_t counters;           /* A bit for each counter that it fits; 0 for any. */
    Metric metric;               /* What it measures, if that is one of them. */
    bool is_portable;            /* It was named by its metric, so each PMU may choose its own code. */
    bool user_only, kernel_only; /* It ends in :u or :k. */
} Event;

typedef struct {
    Event events[MAX_EVENTS];
    size_t count;
} EventList;

/* Each in turn, then NULL. */
const GenericEvent *generic_event_at(size_t index);

/* Tries a portable metric, a generic name, a native name or alias, a raw code, and last libpfm4. `cpu` is NULL for
 * one that is not in the table. */
MUST_USE bool event_resolve(const Cpu *cpu, Text name, Event *out, Error *err);
/* The same without libpfm4, a modifier or an error. */
bool event_resolve_built_in(const Cpu *cpu, Text name, Event *out);
/* Takes a counter mask off the end of a name, as Intel writes it (:c2) or as perf does (,cmask=2). */
Text event_without_mask(Text name, unsigned *mask);
/* Adds the events that commas or spaces separate, but none whose name is there already. `topdown` stands for those of
 * top-down analysis, and `topdown-l1` for those of its first level. */
MUST_USE bool event_list_add(const Cpu *cpu, Text names, EventList *list, Error *err);
/* Has the event count the kernel's generic one for the metric. It is absent if none means that on this CPU. */
void event_use_generic(const Cpu *cpu, Metric metric, Event *out);
/* Reads a raw code, such as r01c2. */
bool event_parse_raw(Text name, uint64_t *config);

static inline bool event_is_hardware(const Event *event) {
    return event->type != PERF_TYPE_SOFTWARE && event->type != PERF_TYPE_TRACEPOINT;
}
/* From Ice Lake on, one register says how `slots` were used. The kernel offers its fields as events, but only in a
 * group that `slots` leads. */
static inline bool event_is_slots(const Cpu *cpu, const Event *event) {
    return cpu != NULL && cpu->style == STYLE_FIXED && event->type == PERF_TYPE_RAW && event->config == 0x400;
}
static inline bool event_is_part_of_slots(const Cpu *cpu, const Event *event) {
    return cpu != NULL && cpu->style == STYLE_FIXED && event->type == PERF_TYPE_RAW &&
           (event->config | 0x700) == 0x8700;
}
static inline bool event_is_software(const Event *event, enum perf_sw_ids id) {
    return event->type == PERF_TYPE_SOFTWARE && event->config == id;
}
