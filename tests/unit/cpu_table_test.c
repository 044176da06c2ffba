/* The CPU table, and the names that events go by. */
#include "counters/event.h"
#include "counters/formulas.h"
#include <criterion/criterion.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>

static const Cpu *cpu(const char *name) { return cpu_named(text_of(name)); }

static Event resolve(const char *cpu_name, const char *name) {
    Event event;
    Error err = {0};
    cr_assert(event_resolve(cpu(cpu_name), text_of(name), &event, &err), "%s", err.message);
    return event;
}

static void expect_event(const char *cpu_name, const char *name, uint32_t type, uint64_t config) {
    Event event = resolve(cpu_name, name);
    cr_expect(event.type == type && event.config == config, "%s on %s: %u %lx", name, cpu_name, event.type,
              event.config);
}

Test(cpu_table, holds_every_event_alias_and_metric) {
    size_t events = 0, uncountable = 0, aliases = 0, metrics = 0;
    for (size_t i = 0; cpu_at(i) != NULL; i++) {
        NativeEvent event, found;
        Text alias;
        for (size_t cursor = 0; native_event_next(cpu_at(i), &cursor, &event); events++) {
            uncountable += !event.countable;
            cr_expect(native_event_named(cpu_at(i), event.name, &found), "%.*s is out of order", TEXT_ARGS(event.name));
        }
        for (size_t cursor = 0; native_alias_next(cpu_at(i), &cursor, &alias, &event); aliases++)
            cr_expect(native_event_named(cpu_at(i), alias, &found) && found.config == event.config, "%.*s",
                      TEXT_ARGS(alias));
        for (Metric metric = 0; metric < METRIC_NONE; metric++)
            metrics += native_event_for_metric(cpu_at(i), metric, &event);
    }
    cr_expect(events == 3885 && uncountable == 92 && aliases == 302 && metrics == 367, "%zu %zu %zu %zu", events,
              uncountable, aliases, metrics);
}

Test(cpu_table, cpuid_picks_the_cpu_or_none) {
    static const struct {
        CpuId id;
        const char *name;
    } cases[] = {
        {{"AuthenticAMD", 6, 8}, "k7"},     {{"GenuineIntel", 6, 8}, "p6"},     {{"AuthenticAMD", 15, 2}, "k8"},
        {{"GenuineIntel", 15, 2}, "p4"},    {{"GenuineIntel", 6, 9}, ""},       {{"GenuineIntel", 6, 85}, "skylake"},
        {{"GenuineIntel", 6, 190}, ""},     {{"AuthenticAMD", 25, 15}, "zen3"}, {{"AuthenticAMD", 25, 16}, "zen4"},
        {{"AuthenticAMD", 25, 32}, "zen3"}, {{"AuthenticAMD", 23, 1}, ""},      {{"AuthenticAMD", 26, 80}, ""},
        {{"HygonGenuine", 24, 0}, ""},      {{"GenuineIntel", 31, 0}, ""},      {{"", 0, 0}, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect(cpu_for_id(cases[i].id) == cpu(cases[i].name), "case %zu", i);
}

Test(cpu_table, an_event_has_five_kinds_of_name_in_any_case) {
    expect_event("skylake", "DTLB_misses", PERF_TYPE_RAW, 0xe08);
    expect_event("skylake", "Branch-Misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
    expect_event("skylake", "l1-dcache-store-misses", PERF_TYPE_HW_CACHE, 0x10100);
    expect_event("skylake", "CYCLE_ACTIVITY.STALLS_TOTAL", PERF_TYPE_RAW, 0x40004a3);
    expect_event("k7", "K7-DC-misses", PERF_TYPE_RAW, 0x41);
    expect_event("k7", "k7-dc-refills-from-l2,unitmask=+m", PERF_TYPE_RAW, 0x1042);
    expect_event("k8", "k8_cpu_clk_unhalted", PERF_TYPE_RAW, 0x76);
    expect_event("k8", "R01C2", PERF_TYPE_RAW, 0x1c2);
    expect_event("k8", "page_faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
    cr_expect(resolve("k8", "cycles:u").user_only && resolve("k8", "r76:k").kernel_only);
    cr_expect(resolve("k8", "r76").metric == METRIC_CYCLES);
}

Test(cpu_table, a_metric_that_a_cpu_lacks_is_left_to_the_kernel) {
    expect_event("p6", "dtlb_misses", PERF_TYPE_HW_CACHE, 0x10003);
    expect_event("unknown", "branch_misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
    expect_event("unknown", "l2i_misses", EVENT_TYPE_ABSENT, 0);
    expect_event("p4", "snoop", EVENT_TYPE_ABSENT, 0);
}

Test(cpu_table, the_kernels_cache_misses_are_the_last_levels_only_on_intel) {
    cr_expect(resolve("skylake", "cache-misses").metric == METRIC_LLC_MISSES);
    cr_expect(resolve("zen3", "cache-misses").metric == METRIC_NONE);
    expect_event("zen3", "llc_references", EVENT_TYPE_ABSENT, 0);
}

Test(cpu_table, where_libpfm4_has_an_older_code_intels_list_holds) {
    static const char *const cpus[] = {"haswell", "broadwell"};
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        expect_event(cpus[i], "l2_rqsts.demand_data_rd_hit", PERF_TYPE_RAW, 0xc124);
        expect_event(cpus[i], "l2_rqsts.rfo_hit", PERF_TYPE_RAW, 0xc224);
        expect_event(cpus[i], "l2_rqsts.code_rd_hit", PERF_TYPE_RAW, 0xc424);
    }
    expect_event("broadwell", "uops_retired.total_cycles", PERF_TYPE_RAW, 0x108001c2);
    expect_event("skylake", "uops_retired.total_cycles", PERF_TYPE_RAW, 0x108002c2);
    expect_event("skylake", "uops_retired.stall_cycles", PERF_TYPE_RAW, 0x18002c2);
    expect_event("ivybridge_ep", "mem_load_uops_llc_miss_retired.local_dram", PERF_TYPE_RAW, 0x3d3);
}

Test(cpu_table, an_unknown_name_gets_the_nearest_and_never_another_cpus_code) {
    Event event;
    Error err = {0};
    cr_assert(!event_resolve(cpu("k8"), text_of("dtlb_mises"), &event, &err));
    cr_expect(strstr(err.hint, "Did you mean \"dtlb_misses\"") != NULL, "%s", err.hint);
    cr_assert(!event_resolve(cpu("p6"), text_of("k7-dc-misses"), &event, &err));
    cr_expect(strstr(err.hint, "an event of k7") != NULL, "%s", err.hint);
    cr_expect(!event_resolve(cpu_for_id(cpu_identify()), text_of("amd64_k7::data_cache_misses"), &event, &err));
}

Test(cpu_table, a_list_splits_at_commas_but_not_within_an_alias) {
    static EventList list;
    Error err = {0};
    cr_assert(
        event_list_add(cpu("k7"), text_of(" cycles, k7-dc-refills-from-l2,unitmask=+oes,,CYCLES r1"), &list, &err));
    cr_expect(list.count == 3 && list.events[1].config == 0xe42 && list.events[2].config == 1);
    bool added = true;
    for (int code = 2; added; code++) {
        char name[16];
        snprintf(name, sizeof name, "r%x", code);
        added = event_list_add(cpu("k7"), text_of(name), &list, &err);
    }
    cr_expect(list.count == MAX_EVENTS && strcmp(err.sqlstate, SQLSTATE_LIMIT_EXCEEDED) == 0);
}

#ifdef __x86_64__
/* perfmon/pfmlib_perf_event.h has this too, but with its own copy of the kernel's header. */
typedef struct {
    struct perf_event_attr *attr;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
} PerfEncoding;

/* `entry` is NAME or NAME=THEIRS. */
static void expect_libpfm_agrees(const Cpu *ours, const char *pmu, const char *entry) {
    const char *equals = strchr(entry, '=');
    Text name = {entry, equals != NULL ? (size_t)(equals - entry) : strlen(entry)};
    char theirs[512];
    snprintf(theirs, sizeof theirs, "%s::%s", pmu, equals != NULL ? equals + 1 : entry);
    for (char *dot = theirs; equals == NULL && (dot = strchr(dot, '.')) != NULL;)
        *dot = ':';
    struct perf_event_attr attr = {.size = sizeof attr};
    PerfEncoding encoding = {.attr = &attr, .size = sizeof encoding};
    NativeEvent event;
    cr_assert(pfm_get_os_event_encoding(theirs, PFM_PLM3, PFM_OS_PERF_EVENT, &encoding) == PFM_SUCCESS, "%s", theirs);
    cr_assert(native_event_named(ours, name, &event), "%s", entry);
    /* libpfm4 also sets bits that the kernel sets itself: privilege, interrupt and enable. */
    uint64_t mask = ours->style == STYLE_NETBURST ? UINT64_C(0x7ffffff001fc0fff) : ~UINT64_C(0x530000);
    uint64_t code = event.countable ? event.config : event.umask << 8 | event.select;
    cr_expect(code == (attr.config & mask), "%s: %lx, not %llx", theirs, code, attr.config);
}

Test(cpu_table, codes_agree_with_libpfm4) {
    setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
    cr_assert(pfm_initialize() == PFM_SUCCESS);
    if (pfm_find_event("amd64_fam19h_zen4::RETIRED_INSTRUCTIONS") < 0)
        cr_skip_test("needs libpfm4 4.13");
    FILE *file = fopen("tests/data/libpfm4_names.txt", "r");
    cr_assert(file != NULL);
    char line[1024], cpu_name[32] = "", pmu[32] = "", *rest = NULL;
    size_t checked = 0;
    while (fgets(line, sizeof line, file) != NULL) {
        if (line[0] == '#' || sscanf(line, "[%31s %31[^]]]", cpu_name, pmu) == 2)
            continue;
        for (char *entry = strtok_r(line, " \n", &rest); entry != NULL; entry = strtok_r(NULL, " \n", &rest), checked++)
            expect_libpfm_agrees(cpu(cpu_name), pmu, entry);
    }
    fclose(file);
    pfm_terminate();
    cr_expect(checked == 3320);
}
#endif

Test(cpu_table, other_names_go_to_libpfm4) {
    Event event;
    Error err = {0};
    cr_assert(event_resolve(cpu_for_id(cpu_identify()), text_of("PERF_COUNT_HW_CACHE_BPU:READ:MISS"), &event, &err),
              "%s", err.message);
    cr_expect(event.type == PERF_TYPE_HW_CACHE && event.config == 0x10005);
}

Test(cpu_table, every_native_event_of_a_count_stands_for_it) {
    size_t found = 0;
    NamedCount count;
    for (size_t cursor = 0; named_count_next(&cursor, &count);) {
        named_count_find_natives(&count);
        Metric metric = metric_named(count.name);
        NativeEvent event;
        for (size_t i = 0; metric < METRIC_NONE && cpu_at(i) != NULL; i++) {
            if (!native_event_for_metric(cpu_at(i), metric, &event))
                continue;
            cr_expect(named_count_rank(count, event.name, event.name) > 0, "%.*s", TEXT_ARGS(event.name));
            found++;
        }
    }
    cr_expect(found > 100);
}
