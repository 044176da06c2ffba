/* The codes and constraints are from Linux's drivers and event lists, not from the product's table. */
#include "tests/pmu/stand_in/stand_in.h"
#include "tests/pmu/stand_in/topdown_codes.h"
#include <stdlib.h>

#define HARDWARE(name, code) \
    { PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name, code }
#define READ_MISS(cache, code) \
    { PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, code }
#define ONLY_PMU(general, ...)                                           \
    {                                                                    \
        { "cpu", PERF_TYPE_RAW, NULL, UINT64_MAX, general, __VA_ARGS__ } \
    }
#define AMD(family, model) \
    { "AuthenticAMD", family, model }
#define INTEL(family, model) \
    { "GenuineIntel", family, model }

static const Code k7_codes[] = {{CYCLES, 0x76},       {INSTRUCTIONS, 0xc0}, {L1D_MISSES, 0x41},    {LLC_MISSES, 0x1f43},
                                {LLC_MISSES, 0x077e}, {TLB_WALKS, 0x46},    {BRANCH_MISSES, 0xc3}, {0}};
static const GenericCode k7_generics[] = {HARDWARE(CPU_CYCLES, 0x76),
                                          HARDWARE(INSTRUCTIONS, 0xc0),
                                          HARDWARE(CACHE_MISSES, 0x077e),
                                          HARDWARE(BRANCH_MISSES, 0xc3),
                                          {0}};

static const Code zen_codes[] = {{CYCLES, 0x76},       {INSTRUCTIONS, 0xc0},  {L1D_MISSES, 0xe860},
                                 {L1D_MISSES, 0xc860}, {LLC_MISSES, 0x4843},  {L2_MISSES, 0x0964},
                                 {TLB_WALKS, 0xf045},  {BRANCH_MISSES, 0xc3}, {0}};
static const GenericCode zen_generics[] = {HARDWARE(CPU_CYCLES, 0x76),
                                           HARDWARE(INSTRUCTIONS, 0xc0),
                                           HARDWARE(CACHE_MISSES, 0x0964),
                                           HARDWARE(BRANCH_MISSES, 0xc3),
                                           READ_MISS(L1D, 0xc860),
                                           READ_MISS(DTLB, 0xf045),
                                           {0}};

/* As the first of two hyperthreads sees them. Events that share a selection register share a counter here. */
static const Code p4_codes[] = {{CYCLES, 0x3000020000000000, 1 << 0 | 1 << 13},
                                {INSTRUCTIONS, 0x4c00060000000000, 1 << 12},
                                {L1D_MISSES, 0x4a00020000000001, 1 << 13},
                                {LLC_MISSES, 0x120a000000000000, 1 << 0},
                                {TLB_WALKS, 0x1000020000000000, 1 << 0},
                                {BRANCH_MISSES, 0x5400020000000000, 1 << 12},
                                {0}};
static const GenericCode p4_generics[] = {
    HARDWARE(CPU_CYCLES, 0x3000020000000000), HARDWARE(INSTRUCTIONS, 0x4c00060000000000), {0}};

static const Code skylake_codes[] = {{CYCLES, 0x3c, 0xf | FIXED(1)},
                                     {INSTRUCTIONS, 0xc0, 0xf | FIXED(0)},
                                     {L1D_MISSES, 0x151},
                                     {LLC_MISSES, 0x412e},
                                     {TLB_WALKS, 0xe08},
                                     {BRANCH_MISSES, 0xc5},
                                     {SOMETHING_ELSE, 0x300, FIXED(2)},
                                     {0}};
#define INTEL_GENERICS                                                                        \
    HARDWARE(CPU_CYCLES, 0x3c), HARDWARE(INSTRUCTIONS, 0xc0), HARDWARE(CACHE_MISSES, 0x412e), \
        HARDWARE(BRANCH_MISSES, 0xc5), HARDWARE(REF_CPU_CYCLES, 0x300)
static const GenericCode skylake_generics[] = {INTEL_GENERICS, READ_MISS(L1D, 0x151), READ_MISS(DTLB, 0xe08), {0}};

static const Code icelake_codes[] = {{CYCLES, 0x3c, 0xff | FIXED(1)},
                                     {INSTRUCTIONS, 0xc0, 0xff | FIXED(0)},
                                     {L1D_MISSES, 0x151, 0xf},
                                     {LLC_MISSES, 0x412e},
                                     {TLB_WALKS, 0xe08, 0xf},
                                     {BRANCH_MISSES, 0xc5},
                                     {0}};

static const Code golden_cove_codes[] = {{CYCLES, 0x3c, 0xff | FIXED(1)},   {INSTRUCTIONS, 0xc0, 0xff | FIXED(0)},
                                         {L1D_MISSES, 0x151, 0xf},          {LLC_MISSES, 0x412e},
                                         {TLB_WALKS, 0xe12, 0xf},           {BRANCH_MISSES, 0xc5},
                                         {SOMETHING_ELSE, 0x300, FIXED(2)}, {0}};
static const GenericCode golden_cove_generics[] = {INTEL_GENERICS, READ_MISS(DTLB, 0xe12), {0}};
static const Code gracemont_codes[] = {{CYCLES, 0x3c, 0x3f | FIXED(1)},
                                       {INSTRUCTIONS, 0xc0, 0x3f | FIXED(0)},
                                       {LLC_MISSES, 0x412e},
                                       {TLB_WALKS, 0xe08},
                                       {BRANCH_MISSES, 0xc5},
                                       {SOMETHING_ELSE, 0x300, FIXED(2)},
                                       {0}};
static const GenericCode gracemont_generics[] = {INTEL_GENERICS, READ_MISS(DTLB, 0xe08), {0}};
#define P_CORES(cpus, mask) \
    { "cpu_core", PERF_TYPE_RAW, cpus, mask, 0xff, golden_cove_codes, golden_cove_generics, golden_cove_topdown }
#define E_CORES(cpus, mask) \
    { "cpu_atom", 10, cpus, mask, 0x3f, gracemont_codes, gracemont_generics }

#define ARMV8_CODES                                                                            \
    {CYCLES, 0x11, 0x3f | FIXED(0), "cpu_cycles"}, {INSTRUCTIONS, 0x08, 0, "inst_retired"},    \
        {L1D_MISSES, 0x03, 0, "l1d_cache_refill"}, {L1_TLB_MISSES, 0x05, 0, "l1d_tlb_refill"}, \
        {L2_MISSES, 0x17, 0, "l2d_cache_refill"}, {                                            \
        BRANCH_MISSES, 0x10, 0, "br_mis_pred"                                                  \
    }
static const Code cortex_a72_codes[] = {ARMV8_CODES, {0}};
static const Code cortex_a76_codes[] = {
    ARMV8_CODES, {LLC_MISSES, 0x37, 0, "ll_cache_miss_rd"}, {TLB_WALKS, 0x34, 0, "dtlb_walk"}, {0}};
static const GenericCode armv8_generics[] = {HARDWARE(CPU_CYCLES, 0x11),
                                             HARDWARE(INSTRUCTIONS, 0x08),
                                             HARDWARE(CACHE_MISSES, 0x03),
                                             HARDWARE(BRANCH_MISSES, 0x10),
                                             READ_MISS(L1D, 0x03),
                                             READ_MISS(DTLB, 0x05),
                                             {0}};
#define ARM_PMU(name, type, cpus, mask) \
    { "armv8_" #name, type, cpus, mask, 0x3f, name##_codes, armv8_generics }

#define NEOVERSE(name, part)                                                                                           \
    {                                                                                                                  \
        "neoverse_" #name, {"ARM", 0x41, part}, 32, false, NOTHING, {                                                  \
            { "armv8_pmuv3_0", 8, ONLINE_CPUS, ONLINE_MASK, 0x3f, cortex_a76_codes, armv8_generics, neoverse_topdown } \
        }                                                                                                              \
    }

static const Model models[] = {
    {"k7", AMD(6, 8), 48, true, SOMETHING_ELSE, ONLY_PMU(0xf, k7_codes, k7_generics)},
    {"k8", AMD(15, 5), 48, true, SOMETHING_ELSE, ONLY_PMU(0xf, k7_codes, k7_generics)},
    {"zen1", AMD(23, 1), 48, true, SOMETHING_ELSE, ONLY_PMU(0x3f, zen_codes, zen_generics)},
    {"zen3", AMD(25, 1), 48, true, SOMETHING_ELSE, ONLY_PMU(0x3f, zen_codes, zen_generics)},
    {"p4", INTEL(15, 2), 40, true, SOMETHING_ELSE, ONLY_PMU(0x3ffff, p4_codes, p4_generics)},
    {"skylake", INTEL(6, 94), 48, true, SOMETHING_ELSE,
     ONLY_PMU(0xf, skylake_codes, skylake_generics, skylake_topdown)},
    {"icelake", INTEL(6, 106), 48, true, SOMETHING_ELSE,
     ONLY_PMU(0xff, icelake_codes, skylake_generics, icelake_topdown)},
    {"sandybridge", INTEL(6, 42), 48, true, SOMETHING_ELSE,
     ONLY_PMU(0xf, skylake_codes, skylake_generics, sandybridge_topdown)},
    {"sandybridge_ep", INTEL(6, 45), 48, true, SOMETHING_ELSE,
     ONLY_PMU(0xf, skylake_codes, skylake_generics, sandybridge_topdown)},
    {"ivybridge", INTEL(6, 58), 48, true, SOMETHING_ELSE,
     ONLY_PMU(0xf, skylake_codes, skylake_generics, ivybridge_topdown)},
    {"ivybridge_ep", INTEL(6, 62), 48, true, SOMETHING_ELSE,
     ONLY_PMU(0xf, skylake_codes, skylake_generics, ivybridge_topdown)},
    {"haswell", INTEL(6, 60), 48, true, SOMETHING_ELSE,
     ONLY_PMU(0xf, skylake_codes, skylake_generics, haswell_topdown)},
    {"broadwell", INTEL(6, 61), 48, true, SOMETHING_ELSE,
     ONLY_PMU(0xf, skylake_codes, skylake_generics, ivybridge_topdown)},
    {"sapphirerapids", INTEL(6, 143), 48, true, SOMETHING_ELSE,
     ONLY_PMU(0xff, golden_cove_codes, golden_cove_generics, golden_cove_topdown)},
    {"graniterapids", INTEL(6, 173), 48, true, SOMETHING_ELSE,
     ONLY_PMU(0xff, golden_cove_codes, golden_cove_generics, golden_cove_topdown)},
    {"zen4", AMD(25, 17), 48, true, SOMETHING_ELSE, ONLY_PMU(0x3f, zen_codes, zen_generics, zen4_topdown)},
    {"zen5", AMD(26, 2), 48, true, SOMETHING_ELSE, ONLY_PMU(0x3f, zen_codes, zen_generics, zen5_topdown)},
    NEOVERSE(v1, 0xd4011),
    NEOVERSE(n2, 0xd4903),
    NEOVERSE(n2_old, 0xd4900),
    NEOVERSE(v2, 0xd4f01),
    NEOVERSE(n3, 0xd8e00),
    NEOVERSE(v3, 0xd8400),
    {"future_intel", INTEL(6, 250), 48, true, SOMETHING_ELSE, ONLY_PMU(0xf, skylake_codes, skylake_generics)},
    {"alderlake", INTEL(6, 151), 48, true, SOMETHING_ELSE, {P_CORES("0-1", 0x3), E_CORES("3", 0x8)}},
    {"alderlake_p_only", INTEL(6, 151), 48, true, SOMETHING_ELSE, {P_CORES(ONLINE_CPUS, ONLINE_MASK), E_CORES("", 0)}},
    {"cortex_a72", {""}, 32, false, NOTHING, {ARM_PMU(cortex_a72, 8, ONLINE_CPUS, ONLINE_MASK)}},
    {"cortex_a76", {""}, 32, false, NOTHING, {ARM_PMU(cortex_a76, 8, ONLINE_CPUS, ONLINE_MASK)}},
    {"two_arms", {""}, 32, false, NOTHING, {ARM_PMU(cortex_a76, 8, "0-1", 0x3), ARM_PMU(cortex_a72, 9, "3", 0x8)}},
};

bool has_option(const char *word) {
    const char *at = getenv("STAND_IN");
    for (size_t size = 0; at != NULL && *at != '\0'; at += size + (at[size] == ' ')) {
        size = strcspn(at, " ");
        if (text_is((Text){at, size}, word))
            return true;
    }
    return false;
}

const Model *model(void) {
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (has_option(models[i].name))
            return &models[i];
    abort();
}
