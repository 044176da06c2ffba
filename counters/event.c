#include "counters/event.h"
#include "counters/kernel_file.h"
#include "counters/libpfm.h"
#include "counters/topdown.h"
#include "storage/base/text_scan.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define HARDWARE(name, id, metric) \
    { name, PERF_TYPE_HARDWARE, metric, PERF_COUNT_HW_##id }
#define SOFTWARE(name, id) \
    { name, PERF_TYPE_SOFTWARE, METRIC_NONE, PERF_COUNT_SW_##id }
#define CACHE(name, cache, operation, result, metric)                               \
    {                                                                               \
        name, PERF_TYPE_HW_CACHE, metric,                                           \
            PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
                PERF_COUNT_HW_CACHE_RESULT_##result << 16                           \
    }

/* The first that has a metric stands for it on CPUs that have no native event for it. */
static const GenericEvent generic_events[] = {
    HARDWARE("cycles", CPU_CYCLES, METRIC_CYCLES),
    HARDWARE("cpu-cycles", CPU_CYCLES, METRIC_CYCLES),
    HARDWARE("instructions", INSTRUCTIONS, METRIC_INSTRUCTIONS),
    HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS, METRIC_BRANCHES),
    HARDWARE("branch-misses", BRANCH_MISSES, METRIC_BRANCH_MISSES),
    HARDWARE("bus-cycles", BUS_CYCLES, METRIC_NONE),
    HARDWARE("cache-misses", CACHE_MISSES, METRIC_LLC_MISSES),
    HARDWARE("cache-references", CACHE_REFERENCES, METRIC_LLC_REFERENCES),
    HARDWARE("ref-cycles", REF_CPU_CYCLES, METRIC_NONE),
    HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND, METRIC_STALL_CYCLES),
    HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND, METRIC_NONE),
    CACHE("L1-dcache-loads", L1D, READ, ACCESS, METRIC_NONE),
    CACHE("L1-dcache-load-misses", L1D, READ, MISS, METRIC_L1D_MISSES),
    CACHE("L1-dcache-stores", L1D, WRITE, ACCESS, METRIC_NONE),
    CACHE("L1-dcache-store-misses", L1D, WRITE, MISS, METRIC_NONE),
    CACHE("L1-icache-loads", L1I, READ, ACCESS, METRIC_NONE),
    CACHE("L1-icache-load-misses", L1I, READ, MISS, METRIC_L1I_MISSES),
    CACHE("LLC-loads", LL, READ, ACCESS, METRIC_NONE),
    CACHE("LLC-load-misses", LL, READ, MISS, METRIC_NONE),
    CACHE("LLC-stores", LL, WRITE, ACCESS, METRIC_NONE),
    CACHE("LLC-store-misses", LL, WRITE, MISS, METRIC_NONE),
    CACHE("dTLB-loads", DTLB, READ, ACCESS, METRIC_NONE),
    CACHE("dTLB-load-misses", DTLB, READ, MISS, METRIC_DTLB_MISSES),
    CACHE("dTLB-stores", DTLB, WRITE, ACCESS, METRIC_NONE),
    CACHE("dTLB-store-misses", DTLB, WRITE, MISS, METRIC_NONE),
    CACHE("iTLB-loads", ITLB, READ, ACCESS, METRIC_NONE),
    CACHE("iTLB-load-misses", ITLB, READ, MISS, METRIC_ITLB_MISSES),
    SOFTWARE("task-clock", TASK_CLOCK),
    SOFTWARE("cpu-clock", CPU_CLOCK),
    SOFTWARE("page-faults", PAGE_FAULTS),
    SOFTWARE("faults", PAGE_FAULTS),
    SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
    SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
    SOFTWARE("context-switches", CONTEXT_SWITCHES),
    SOFTWARE("cs", CONTEXT_SWITCHES),
    SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
    SOFTWARE("migrations", CPU_MIGRATIONS),
    SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
    SOFTWARE("emulation-faults", EMULATION_FAULTS),
};

const GenericEvent *generic_event_at(size_t index) {
    return index < COUNT_OF(generic_events) ? &generic_events[index] : NULL;
}

static bool find_native_metric(const Cpu *cpu, Metric metric, NativeEvent *out) {
    return cpu != NULL && metric != METRIC_NONE && native_event_for_metric(cpu, metric, out) && out->countable;
}

static void use_native(const NativeEvent *native, Event *out) {
    out->type = native->countable ? PERF_TYPE_RAW : EVENT_TYPE_ABSENT;
    out->config = native->config;
    out->counters = native->counters;
}

/* Linux gives the same names to different things. `cache-misses` are the last level's only on Intel: on AMD they are
 * L2's, and on Arm L1d's. Arm's TLB events count the first level, where x86's count walks. */
static Metric metric_of_generic(const Cpu *cpu, const GenericEvent *generic) {
    CpuId here = cpu == NULL ? cpu_identify() : (CpuId){0};
    const char *vendor = cpu != NULL ? cpu->vendor : here.vendor;
    switch (generic->metric) {
    case METRIC_LLC_MISSES:
    case METRIC_LLC_REFERENCES: return strcmp(vendor, "GenuineIntel") == 0 ? generic->metric : METRIC_NONE;
    case METRIC_DTLB_MISSES:
    case METRIC_ITLB_MISSES: return vendor[0] != '\0' && strcmp(vendor, "ARM") != 0 ? generic->metric : METRIC_NONE;
    default: return generic->metric;
    }
}

/* The kernel picks the code; the table's event for the same metric tells which counters that is likely to need. */
static void use_generic(const Cpu *cpu, const GenericEvent *generic, Event *out) {
    NativeEvent native;
    out->type = generic->type;
    out->config = generic->config;
    out->metric = metric_of_generic(cpu, generic);
    out->counters = find_native_metric(cpu, out->metric, &native) ? native.counters : 0;
}

void event_use_generic(const Cpu *cpu, Metric metric, Event *out) {
    out->type = EVENT_TYPE_ABSENT;
    for (size_t i = 0; metric != METRIC_NONE && i < COUNT_OF(generic_events) && out->type == EVENT_TYPE_ABSENT; i++)
        if (generic_events[i].metric == metric && metric_of_generic(cpu, &generic_events[i]) == metric)
            use_generic(cpu, &generic_events[i], out);
}

static void use_metric(const Cpu *cpu, Metric metric, Event *out) {
    NativeEvent native;
    out->metric = metric;
    out->is_portable = true;
    if (find_native_metric(cpu, metric, &native))
        use_native(&native, out);
    else
        event_use_generic(cpu, metric, out);
}

static Metric metric_with_config(const Cpu *cpu, uint64_t config) {
    NativeEvent native;
    Metric metric = 0;
    while (metric < METRIC_NONE && !(find_native_metric(cpu, metric, &native) && native.config == config))
        metric++;
    return metric;
}

/* The kernel's events may be written with underscores too, as the columns that hold them are. */
static bool is_spelling_of(Text name, const char *word) {
    for (size_t i = 0; i < name.size; i++)
        if (word[i] == '\0' || (name.data[i] == '_' ? word[i] != '-' : strncasecmp(&name.data[i], &word[i], 1) != 0))
            return false;
    return word[name.size] == '\0';
}

bool event_parse_raw(Text name, uint64_t *config) {
    size_t start = name.size > 3 && text_is((Text){name.data + 1, 2}, "0x") ? 3 : 1;
    if (name.size <= start || name.size - start > 16 || (name.data[0] != 'r' && name.data[0] != 'R'))
        return false;
    *config = 0;
    for (size_t i = start; i < name.size; i++) {
        int digit = (unsigned char)name.data[i];
        if (!isxdigit(digit))
            return false;
        *config = *config << 4 | (uint64_t)(isdigit(digit) ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return true;
}

Text event_without_mask(Text name, unsigned *mask) {
    static const char *const spellings[] = {":c", ",cmask="};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        size_t at = text_search(name, spellings[i]);
        char digits[8] = "", *end = NULL;
        if (at < name.size)
            snprintf(digits, sizeof digits, "%.*s", TEXT_ARGS(text_from(name, at + strlen(spellings[i]))));
        unsigned long number = strtoul(digits, &end, 0);
        if (*end == '\0' && number > 0 && number <= UINT8_MAX) {
            *mask = (unsigned)number;
            return (Text){name.data, at};
        }
    }
    return name;
}

bool event_resolve_built_in(const Cpu *cpu, Text name, Event *out) {
    enum { MASK_SHIFT = 24 };
    if (metric_named(name) != METRIC_NONE) {
        use_metric(cpu, metric_named(name), out);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(generic_events); i++)
        if (is_spelling_of(name, generic_events[i].name)) {
            use_generic(cpu, &generic_events[i], out);
            return true;
        }
    NativeEvent native = {.countable = true};
    unsigned mask = 0;
    if (cpu == NULL || !native_event_named(cpu, cpu_is_arm(cpu) ? name : event_without_mask(name, &mask), &native)) {
        if (!event_parse_raw(name, &native.config))
            return false;
        if (cpu != NULL)
            (void)native_event_with_config(cpu, native.config, &native);
    }
    if (mask != 0)
        native.config = (native.config & ~((uint64_t)UINT8_MAX << MASK_SHIFT)) | (uint64_t)mask << MASK_SHIFT;
    use_native(&native, out);
    out->metric = native.countable ? metric_with_config(cpu, native.config) : METRIC_NONE;
    return true;
}

enum { SUGGESTIONS = 3 };

typedef struct {
    Text wanted, names[SUGGESTIONS];
    size_t distances[SUGGESTIONS], count;
} Suggestions;

/* Unlike a column, an event is often remembered by a part of its name. */
static void suggest(Suggestions *best, Text name) {
    size_t distance = text_distance(best->wanted, name), furthest = (best->wanted.size + 2) / 3;
    for (size_t at = 0; distance > furthest && at + best->wanted.size <= name.size; at++)
        if (strncasecmp(name.data + at, best->wanted.data, best->wanted.size) == 0)
            distance = furthest;
    if (distance > furthest || (best->count == SUGGESTIONS && distance >= best->distances[SUGGESTIONS - 1]))
        return;
    size_t place = best->count < SUGGESTIONS ? best->count++ : SUGGESTIONS - 1;
    for (; place > 0 && best->distances[place - 1] > distance; place--) {
        best->names[place] = best->names[place - 1];
        best->distances[place] = best->distances[place - 1];
    }
    best->names[place] = name;
    best->distances[place] = distance;
}

static Suggestions nearest_names(const Cpu *cpu, Text wanted) {
    Suggestions best = {.wanted = wanted};
    for (Metric metric = 0; metric < METRIC_NONE; metric++)
        suggest(&best, text_of(metric_name(metric)));
    for (size_t i = 0; i < COUNT_OF(generic_events); i++)
        if (metric_named(text_of(generic_events[i].name)) == METRIC_NONE)
            suggest(&best, text_of(generic_events[i].name));
    NativeEvent native;
    Text alias;
    for (size_t cursor = 0; cpu != NULL && native_event_next(cpu, &cursor, &native);)
        suggest(&best, native.name);
    for (size_t cursor = 0; cpu != NULL && native_alias_next(cpu, &cursor, &alias, &native);)
        suggest(&best, alias);
    return best;
}

/* Fills in the error for a name that the CPU does not have, with the nearest that it has. */
static bool event_report_unknown(const Cpu *cpu, Text name, Error *err) {
    error_set(err, SQLSTATE_UNDEFINED_OBJECT, "unknown event \"%.*s\" for %s", TEXT_ARGS(name),
              cpu != NULL ? cpu->name : "this CPU");
    char hint[sizeof err->hint] = "";
    size_t size = 0;
    NativeEvent native;
    for (size_t i = 0; cpu_at(i) != NULL && size == 0; i++)
        if (native_event_named(cpu_at(i), name, &native))
            size = (size_t)snprintf(hint, sizeof hint, "That is an event of %s, whose codes mean something else here. ",
                                    cpu_at(i)->name);
    Suggestions best = nearest_names(cpu, name);
    for (size_t i = 0; i < best.count; i++) {
        const char *before = i == 0 ? "Did you mean " : i + 1 < best.count ? ", " : " or ";
        size += (size_t)snprintf(hint + size, sizeof hint - size, "%s\"%.*s\"%s", before, TEXT_ARGS(best.names[i]),
                                 i + 1 < best.count ? "" : "?");
    }
    return error_hint(err, "%s%s", hint, best.count == 0 ? "\\events lists this CPU's events." : "");
}

static Text without_modifier(Text name, Event *out) {
    const char *colon = memrchr(name.data, ':', name.size);
    if (colon == NULL)
        return name;
    Text bare = {name.data, (size_t)(colon - name.data)}, modifier = text_from(name, bare.size + 1);
    out->user_only = text_is(modifier, "u");
    out->kernel_only = text_is(modifier, "k");
    return out->user_only || out->kernel_only ? bare : name;
}

bool event_resolve(const Cpu *cpu, Text name, Event *out, Error *err) {
    if (name.size == 0 || name.size >= EVENT_NAME_MAX)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "an event's name must have 1 to %d bytes",
                         EVENT_NAME_MAX - 1);
    *out = (Event){.metric = METRIC_NONE};
    memcpy(out->name, name.data, name.size);
    Text bare = without_modifier(name, out);
    return event_resolve_built_in(cpu, bare, out) || libpfm_resolve(cpu, bare, out) ||
           event_report_unknown(cpu, bare, err);
}

static bool is_separator(Text names, size_t at) {
    static const char within_alias[] = ",unitmask=";
    Text rest = text_from(names, at);
    rest.size = MIN(rest.size, sizeof within_alias - 1);
    return isspace((unsigned char)names.data[at]) || (names.data[at] == ',' && !text_is(rest, within_alias));
}

static bool add_event(const Cpu *cpu, Text name, EventList *list, Error *err) {
    for (size_t i = 0; i < list->count; i++)
        if (text_is(name, list->events[i].name))
            return true;
    if (list->count == MAX_EVENTS)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "at most %d events can be counted at once", MAX_EVENTS);
    Event *event = &list->events[list->count];
    if (!event_resolve(cpu, name, event, err))
        return false;
    list->count++;
    return !event_is_part_of_slots(cpu, event) || add_event(cpu, text_of("slots"), list, err);
}

static bool add_topdown(const Cpu *cpu, int level, EventList *list, Error *err) {
    TopdownModel model;
    if (!topdown_model(cpu, kernel_file_number(0, "/sys/devices/system/cpu/smt/active") != 0, &model)) {
        error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "there is no top-down analysis for %s",
                  cpu != NULL ? cpu->name : "this CPU");
        return error_hint(err, "It needs Intel from Sandy Bridge, AMD from Zen 4, or Neoverse from V1 and N2.");
    }
    for (uint32_t left = topdown_events(&model, level); left != 0; left &= left - 1)
        if (!add_event(cpu, model.events[__builtin_ctz(left)], list, err))
            return false;
    return true;
}

static bool add_name(const Cpu *cpu, Text name, EventList *list, Error *err) {
    int level = text_is(name, "topdown") ? 2 : text_is(name, "topdown-l1");
    return level > 0 ? add_topdown(cpu, level, list, err) : add_event(cpu, name, list, err);
}

bool event_list_add(const Cpu *cpu, Text names, EventList *list, Error *err) {
    for (size_t start = 0, end = 0; start < names.size; start = ++end) {
        while (end < names.size && !is_separator(names, end))
            end++;
        if (end > start && !add_name(cpu, (Text){names.data + start, end - start}, list, err))
            return false;
    }
    return true;
}
