/* The events, aliases and metrics are the text files in tables/, linked in as they are and searched where they lie.
 * A search takes a microsecond or so, and the table costs nothing until it is used. Each row starts with a name and the
 * tags of the CPUs that it holds for; the first line of each file lists the other fields.
 *
 * The codes come from MonetDB's counter tables, Intel's perfmon lists and Linux, and are tested against libpfm4. */
#include "counters/counters.h"
#include "counters/kernel_file.h"
#include "counters/table_file.h"
#include <stdlib.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#define AMD "AuthenticAMD"
#define INTEL "GenuineIntel"
#define ARM "ARM", 0x41

static const Cpu cpus[] = {
    {"k7", "k7", AMD, 6, "", 4, STYLE_PLAIN, "AMD Athlon"},
    {"k8", "k8", AMD, 15, "", 4, STYLE_PLAIN, "AMD Athlon 64 and Opteron"},
    {"p6", "p6", INTEL, 6, "1,3,5-8,10,11", 2, STYLE_PLAIN, "Intel Pentium Pro, II and III"},
    {"p4", "p4", INTEL, 15, "", 18, STYLE_NETBURST, "Intel Pentium 4"},
    {"core2", "core", INTEL, 6, "15,22,23,29", 2, STYLE_FIXED, "Intel Core 2"},
    {"atom", "atom", INTEL, 6, "28,38,39,53,54", 2, STYLE_FIXED, "Intel Atom (Bonnell, Saltwell)"},
    {"nehalem", "nhm", INTEL, 6, "26,30,31", 4, STYLE_FIXED, "Intel Nehalem"},
    {"nehalem_ex", "nhx", INTEL, 6, "46", 4, STYLE_FIXED, "Intel Nehalem EX"},
    {"westmere", "wsm", INTEL, 6, "37,44", 4, STYLE_FIXED, "Intel Westmere"},
    {"westmere_ex", "wsx", INTEL, 6, "47", 4, STYLE_FIXED, "Intel Westmere EX"},
    {"sandybridge", "snb", INTEL, 6, "42", 4, STYLE_FIXED, "Intel Sandy Bridge"},
    {"sandybridge_ep", "snp", INTEL, 6, "45", 4, STYLE_FIXED, "Intel Sandy Bridge EP"},
    {"ivybridge", "ivb", INTEL, 6, "58", 4, STYLE_FIXED, "Intel Ivy Bridge"},
    {"ivybridge_ep", "ivp", INTEL, 6, "62", 4, STYLE_FIXED, "Intel Ivy Bridge EP"},
    {"haswell", "hsw", INTEL, 6, "60,63,69,70", 4, STYLE_FIXED, "Intel Haswell"},
    {"broadwell", "bdw", INTEL, 6, "61,71,79,86", 4, STYLE_FIXED, "Intel Broadwell"},
    {"skylake", "skl", INTEL, 6, "78,85,94,142,158,165,166", 4, STYLE_FIXED, "Intel Skylake to Comet and Cascade Lake"},
    {"itanium2", "ia2", INTEL, 31, "", 4, STYLE_REFERENCE, "Intel Itanium 2, for reference"},
    {"icelake", "icl", INTEL, 6, "106,108,125,126,140,141,167", 8, STYLE_FIXED, "Intel Ice, Tiger and Rocket Lake"},
    {"sapphirerapids", "spr", INTEL, 6, "143,207", 8, STYLE_FIXED, "Intel Sapphire and Emerald Rapids"},
    {"graniterapids", "gnr", INTEL, 6, "173,174", 8, STYLE_FIXED, "Intel Granite Rapids"},
    {"alderlake", "adl", INTEL, 6, "151,154,183,186,191", 8, STYLE_FIXED, "Intel Alder and Raptor Lake, P cores"},
    {"zen2", "zn2", AMD, 23, "48-79,96-127,144,145,160-175", 6, STYLE_PLAIN, "AMD Zen 2"},
    {"zen3", "zn3", AMD, 25, "0-15,32-95", 6, STYLE_PLAIN, "AMD Zen 3"},
    {"zen4", "zn4", AMD, 25, "16-31,96-175", 6, STYLE_PLAIN, "AMD Zen 4"},
    {"zen5", "zn5", AMD, 26, "0-47,64-79,96-127,208-215", 6, STYLE_PLAIN, "AMD Zen 5"},
    {"neoverse_v1", "v1", ARM, "0xd4000-0xd40ff", 6, STYLE_PLAIN, "Arm Neoverse V1"},
    {"neoverse_n2", "n2", ARM, "0xd4903-0xd49ff", 6, STYLE_PLAIN, "Arm Neoverse N2"},
    {"neoverse_n2_old", "n2e", ARM, "0xd4900-0xd4902", 6, STYLE_PLAIN, "Arm Neoverse N2 before r0p3"},
    {"neoverse_v2", "v2", ARM, "0xd4f00-0xd4fff", 6, STYLE_PLAIN, "Arm Neoverse V2"},
    {"neoverse_n3", "n3", ARM, "0xd8e00-0xd8eff", 6, STYLE_PLAIN, "Arm Neoverse N3"},
    {"neoverse_v3", "v3", ARM, "0xd8400-0xd84ff", 6, STYLE_PLAIN, "Arm Neoverse V3"},
};

static const char metric_names[METRIC_NONE][20] = {
    "cycles",        "instructions", "l1d_misses",     "llc_misses",          "dtlb_misses",
    "branch_misses", "branches",     "taken_branches", "taken_branch_misses", "l1i_misses",
    "l2_misses",     "l2i_misses",   "llc_references", "itlb_misses",         "stall_cycles",
};

LINK_IN(events_tsv, "counters/tables/events.tsv");
LINK_IN(aliases_tsv, "counters/tables/aliases.tsv");
LINK_IN(metrics_tsv, "counters/tables/metrics.tsv");

enum { UMASK_SHIFT = 8, CMASK_SHIFT = 24 };

CpuId cpu_identify(void) {
    CpuId id = {0};
#ifdef __x86_64__
    unsigned signature = 0, vendor[3] = {0}, unused[3];
    __cpuid(0, signature, vendor[0], vendor[2], vendor[1]);
    memcpy(id.vendor, vendor, sizeof vendor);
    __cpuid(1, signature, unused[0], unused[1], unused[2]);
    unsigned family = signature >> 8 & 15;
    id.family = family + (family == 15 ? signature >> 20 & 255 : 0);
    id.model = (signature >> 4 & 15) | (family >= 6 ? signature >> 12 & 0xf0 : 0);
#else
    char text[32];
    if (kernel_file_read(text, sizeof text, "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1")) {
        unsigned midr = (unsigned)strtoull(text, NULL, 16);
        id = (CpuId){"ARM", midr >> 24, (midr >> 4 & 0xfff) << 8 | (midr >> 20 & 15) << 4 | (midr & 15)};
    }
#endif
    return id;
}

const Cpu *cpu_at(size_t index) { return index < COUNT_OF(cpus) ? &cpus[index] : NULL; }

static bool has_model(const Cpu *cpu, unsigned model) {
    char *end = NULL;
    for (const char *at = cpu->models; *at != '\0'; at = end + (*end == ',')) {
        unsigned long first = strtoul(at, &end, 0), last = *end == '-' ? strtoul(end + 1, &end, 0) : first;
        if (model >= first && model <= last)
            return true;
    }
    return cpu->models[0] == '\0';
}

const Cpu *cpu_for_id(CpuId id) {
    for (const Cpu *cpu = cpus; cpu < cpus + COUNT_OF(cpus); cpu++)
        if (cpu->style != STYLE_REFERENCE && strcmp(cpu->vendor, id.vendor) == 0 && cpu->family == id.family &&
            has_model(cpu, id.model))
            return cpu;
    return NULL;
}

const Cpu *cpu_named(Text name) {
    for (const Cpu *cpu = cpus; cpu < cpus + COUNT_OF(cpus); cpu++)
        if (text_is(name, cpu->name))
            return cpu;
    return NULL;
}

const char *metric_name(Metric metric) { return metric_names[metric]; }

Metric metric_named(Text name) {
    Metric metric = 0;
    while (metric < METRIC_NONE && !text_is(name, metric_names[metric]))
        metric++;
    return metric;
}

static uint64_t hexadecimal(Text field) { return field.size > 0 ? strtoull(field.data, NULL, 16) : 0; }

static bool has_tag(Text tags, const Cpu *cpu) {
    while (tags.size > 0)
        if (text_is(text_take_until(&tags, ' '), cpu->tag))
            return true;
    return false;
}

/* The CPU's next row, or its next with the `wanted` name: that name, and the fields after the tags. */
static bool next_row(const char *table, const Cpu *cpu, const Text *wanted, size_t *cursor, Text *name, Text *rest) {
    for (const char *line = table + *cursor; *line != '\0'; line = table + *cursor) {
        *rest = (Text){line, (size_t)(strchr(line, '\n') - line)};
        *cursor += rest->size + 1;
        *name = text_take_until(rest, '\t');
        if (wanted != NULL && (wanted->size != name->size || strncasecmp(line, wanted->data, name->size) != 0))
            continue;
        if (*line != '#' && has_tag(text_take_until(rest, '\t'), cpu))
            return true;
    }
    return false;
}

/* The events are sorted by name, so bisection finds a place shortly before the first of that name. */
static size_t seek_event(Text name) {
    enum { NEAR = 512 }; /* More than twice the longest row. */
    size_t low = 0, high = (uintptr_t)events_tsv_end - (uintptr_t)events_tsv;
    while (high - low > NEAR && name.size > 0) {
        const char *row = strchr(events_tsv + (low + high) / 2, '\n') + 1;
        *(strncasecmp(row, name.data, name.size) < 0 ? &low : &high) = (size_t)(row - events_tsv);
    }
    return low;
}

static bool next_event(const Cpu *cpu, const Text *wanted, size_t *cursor, NativeEvent *out) {
    Text name, rest;
    if (!next_row(events_tsv, cpu, wanted, cursor, &name, &rest))
        return false;
    Text code = text_take_until(&rest, '\t');
    *out = (NativeEvent){.name = name, .countable = code.size > 0, .config = hexadecimal(code)};
    out->counters = (uint32_t)hexadecimal(text_take_until(&rest, '\t'));
    Text parts = text_take_until(&rest, '\t');
    out->note = rest;
    if (parts.size > 0) {
        out->select = (uint32_t)hexadecimal(text_take_until(&parts, ' '));
        out->umask = (uint32_t)hexadecimal(parts);
    } else if (cpu_is_arm(cpu)) {
        out->select = (uint32_t)out->config;
    } else { /* AMD keeps the top of a 12-bit select in bits 32 to 35. */
        out->select = (uint32_t)((out->config & 0xff) | (out->config >> 24 & 0xf00));
        out->umask = out->config >> UMASK_SHIFT & 0xff;
        out->cmask = out->config >> CMASK_SHIFT & 0xff;
    }
    return true;
}

static bool next_alias(const Cpu *cpu, const Text *wanted, size_t *cursor, Text *alias, NativeEvent *out) {
    Text rest;
    if (!next_row(aliases_tsv, cpu, wanted, cursor, alias, &rest))
        return false;
    Text name = text_take_until(&rest, '\t');
    if (!next_event(cpu, &name, &(size_t){seek_event(name)}, out))
        return false;
    if (rest.size > 0) {
        out->umask = (uint32_t)hexadecimal(rest);
        out->config = (out->config & ~((uint64_t)0xff << UMASK_SHIFT)) | out->umask << UMASK_SHIFT;
    }
    return true;
}

bool native_event_next(const Cpu *cpu, size_t *cursor, NativeEvent *out) { return next_event(cpu, NULL, cursor, out); }

bool native_alias_next(const Cpu *cpu, size_t *cursor, Text *alias, NativeEvent *out) {
    return next_alias(cpu, NULL, cursor, alias, out);
}

bool native_event_named(const Cpu *cpu, Text name, NativeEvent *out) {
    Text alias;
    return next_event(cpu, &name, &(size_t){seek_event(name)}, out) ||
           next_alias(cpu, &name, &(size_t){0}, &alias, out);
}

bool native_event_for_metric(const Cpu *cpu, Metric metric, NativeEvent *out) {
    Text wanted = text_of(metric_name(metric)), name, rest;
    if (!next_row(metrics_tsv, cpu, &wanted, &(size_t){0}, &name, &rest))
        return false;
    name = text_take_until(&rest, '\t');
    bool found = next_event(cpu, &name, &(size_t){seek_event(name)}, out);
    out->note = rest;
    return found;
}

bool native_event_with_config(const Cpu *cpu, uint64_t config, NativeEvent *out) {
    NativeEvent event, standing_for_metric;
    size_t matches = 0;
    for (size_t cursor = 0; native_event_next(cpu, &cursor, &event);)
        if (event.countable && event.config == config && (matches++ == 0 || event.name.size < out->name.size))
            *out = event;
    for (Metric metric = 0; matches > 1 && metric < METRIC_NONE; metric++)
        if (native_event_for_metric(cpu, metric, &standing_for_metric) && standing_for_metric.config == config)
            return native_event_named(cpu, standing_for_metric.name, out);
    return matches > 0;
}
