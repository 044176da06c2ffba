/* What can be told from an event's name alone. */
#pragma once
#include "storage/base/text_scan.h"

/* The parts of `cpu_core/cycles/u` or `cycles:u [cpu_core]`. The `#2` of a repeat is none of them. */
typedef struct {
    Text pmu, base, modifiers;
} EventName;

EventName event_name_split(Text event);
/* The name that perf lists first for the same thing, such as "cycles" for "cpu-cycles"; or else `base`. */
Text event_kind_of(Text base);

/* The privilege levels to which an event is limited, such as "u"; empty for all. */
typedef struct {
    char letters[5];
} EventMode;

EventMode event_mode_of(Text modifiers);
/* Whether it is one kind of core, of which a hybrid CPU has several. */
bool pmu_is_side(Text pmu);
/* Whether the text could hardly be anything but an event: a common one, a raw code, or one with a PMU's terms. */
bool event_is_well_known(Text event);
/* Whether it has the characters of a name at all. */
bool event_is_possible(Text event);
bool event_is_clock(Text event);
bool unit_is_well_known(Text unit);
/* Whether no core's PMU counts it: a software event, a tracepoint, or an event of the uncore. */
bool event_is_off_core(EventName name, Text kind);
