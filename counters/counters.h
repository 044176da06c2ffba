/* The built-in CPU table: which CPUs there are, their native events, and what stands for each portable metric. */
#pragma once
#include "storage/base/text.h"

/* How a CPU's counters are laid out, beyond their number. */
typedef enum __attribute__((packed)) {
    STYLE_PLAIN,
    STYLE_FIXED,    /* Cycles and instructions also have a counter of their own. */
    STYLE_NETBURST, /* Four blocks of counters, each wired to its own events. */
    STYLE_REFERENCE /* Listed, but never programmed. */
} CounterStyle;

/* Holds no pointers, so loading the library relocates nothing. */
typedef struct {
    char name[16];
    char tag[5]; /* Stands for it in tables/. */
    char vendor[13];
    uint8_t family;
    char models[36]; /* Numbers and ranges with commas between; empty for all. */
    uint8_t counters;
    CounterStyle style;
    char title[48];
} Cpu;

static inline bool cpu_is_arm(const Cpu *cpu) { return strcmp(cpu->vendor, "ARM") == 0; }

/* What CPUID says, with the extended family and model folded in. On Arm the family is the implementer, and the model is
 * the part number, then a hexadecimal digit each for the variant and the revision. */
typedef struct {
    char vendor[13];
    unsigned family, model;
} CpuId;

CpuId cpu_identify(void);
/* These three give NULL if there is none. */
const Cpu *cpu_at(size_t index);
const Cpu *cpu_for_id(CpuId id);
const Cpu *cpu_named(Text name);

/* The first six are the columns of a profile. */
typedef enum {
    METRIC_CYCLES,
    METRIC_INSTRUCTIONS,
    METRIC_L1D_MISSES,
    METRIC_LLC_MISSES,
    METRIC_DTLB_MISSES,
    METRIC_BRANCH_MISSES,
    METRIC_BRANCHES,
    METRIC_TAKEN_BRANCHES,
    METRIC_TAKEN_BRANCH_MISSES,
    METRIC_L1I_MISSES,
    METRIC_L2_MISSES,
    METRIC_L2I_MISSES,
    METRIC_LLC_REFERENCES,
    METRIC_ITLB_MISSES,
    METRIC_STALL_CYCLES,
    METRIC_NONE
} Metric;

enum { MAIN_METRICS = METRIC_BRANCH_MISSES + 1 };

const char *metric_name(Metric metric);
/* In any letter case, like every name below. */
Metric metric_named(Text name);

typedef struct {
    Text name, note;
    bool countable; /* Whether Linux can count it. If not, it has no `config`. */
    uint64_t config;
    uint32_t select, umask, cmask;
    uint32_t counters; /* A bit for each counter that it fits; 0 for any. */
} NativeEvent;

/* The next of a CPU's events, in the order of their names. Start `*cursor` at 0. */
bool native_event_next(const Cpu *cpu, size_t *cursor, NativeEvent *out);
/* The same for its aliases. `out` gets the event that the alias stands for. */
bool native_alias_next(const Cpu *cpu, size_t *cursor, Text *alias, NativeEvent *out);
/* By name or alias. */
bool native_event_named(const Cpu *cpu, Text name, NativeEvent *out);
/* Where several events share the code, prefers one that stands for a metric. */
bool native_event_with_config(const Cpu *cpu, uint64_t config, NativeEvent *out);
/* The note then says how well the event fits the metric. */
bool native_event_for_metric(const Cpu *cpu, Metric metric, NativeEvent *out);
