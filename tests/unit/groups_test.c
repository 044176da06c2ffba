/* What perf_event_open would be asked for on CPUs that are not here, and what is made of its answers. */
#include "counters/perf/rdpmc.h"
#include <criterion/criterion.h>
#include <stdio.h>

#define MAIN "cycles instructions l1d_misses llc_misses dtlb_misses branch_misses"

static Machine machine_with(CpuId id, bool watchdog) {
    return (Machine){cpu_for_id(id), watchdog, .pmus = {{PERF_TYPE_RAW}}, .pmu_count = 1};
}
static Machine amd(unsigned family, unsigned model, bool watchdog) {
    return machine_with((CpuId){"AuthenticAMD", family, model}, watchdog);
}
static Machine intel(unsigned family, unsigned model, bool watchdog) {
    return machine_with((CpuId){"GenuineIntel", family, model}, watchdog);
}

/* `expected` has TYPE:CONFIG for each event, and each group in braces. Every other byte of each attr is checked too. */
static void expect_groups(Machine machine, const char *events, const char *expected) {
    static EventList list;
    static GroupPlan plan;
    Error err = {0};
    list.count = 0;
    cr_assert(event_list_add(machine.cpu, text_of(events), &list, &err), "%s", err.message);
    groups_plan(&machine, &list, (GroupRequest){UINT32_MAX, 0, MAX_EVENTS}, &plan);
    char found[1024] = "", *end = found;
    for (size_t first = 0, size = 0; first < plan.count; first += size) {
        size = plan.counters[first].group_size;
        for (size_t i = 0; i < size; i++) {
            const struct perf_event_attr *attr = &plan.counters[first + i].attr;
            struct perf_event_attr wanted = {.type = attr->type,
                                             .size = sizeof wanted,
                                             .config = attr->config,
                                             .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                            PERF_FORMAT_TOTAL_TIME_RUNNING |
                                                            (size > 1 ? PERF_FORMAT_GROUP : 0),
                                             .disabled = i == 0,
                                             .pinned = plan.counters[first].event == TIMEKEEPER,
                                             .exclude_kernel = true,
                                             .exclude_hv = true};
            cr_expect_arr_eq(attr, &wanted, sizeof wanted);
            end += sprintf(end, "%s%u:%llx%s", i == 0 ? "{" : " ", attr->type, attr->config, i + 1 == size ? "}" : "");
        }
    }
    cr_expect_str_eq(found, expected, "%s", found);
}

Test(groups, k7_and_k8_have_four_counters_less_the_watchdogs) {
    expect_groups(amd(6, 8, false), MAIN, "{4:76 4:c0 4:41 4:1f43}{4:46 4:c3}");
    expect_groups(amd(15, 5, false), MAIN, "{4:76 4:c0 4:41 4:77e}{4:46 4:c3}");
    expect_groups(amd(15, 5, true), MAIN, "{4:76 4:c0 4:41}{4:77e 4:46 4:c3}");
}

Test(groups, p6_has_two_counters_and_no_dtlb_event) {
    expect_groups(intel(6, 8, false), MAIN, "{4:79 4:c0}{4:45 4:12e}{3:10003 4:c5}");
    /* The first two fit only counter 0, and the last only counter 1. */
    expect_groups(intel(6, 8, false), "flops cycles_div_busy mul", "{4:c1 4:12}{4:14}");
    /* Cycles moves over to make room. */
    expect_groups(intel(6, 8, false), "cycles flops", "{4:79 4:c1}");
}

Test(groups, p4_takes_one_event_from_each_block) {
    expect_groups(intel(15, 2, false), MAIN,
                  "{4:3000020000000000 4:4c00060000000000}{4:4a00020000000001 4:120a000000000000}"
                  "{4:1000020000000000 4:5400020000000000}");
    expect_groups(intel(15, 2, false), "cycles tc_misc x87_fp_uop instructions",
                  "{4:3000020000000000 4:2e00200000000000 4:2d00000000000000 4:4c00060000000000}");
}

Test(groups, core2_has_fixed_counters_beside_its_two) {
    expect_groups(intel(6, 15, false), MAIN, "{4:3c 4:c0 4:f45 4:412e}{4:108 4:c5}");
    expect_groups(intel(6, 15, true), MAIN, "{4:3c 4:c0 4:f45}{4:412e 4:108}{4:c5}");
}

Test(groups, skylake_fits_all_six_unless_the_watchdog_has_the_fixed_counter) {
    expect_groups(intel(6, 94, false), MAIN, "{4:3c 4:c0 4:151 4:412e 4:e08 4:c5}");
    expect_groups(intel(6, 94, true), MAIN, "{4:3c 4:c0 4:151 4:412e 4:e08}{4:c5}");
}

Test(groups, icelake_keeps_cache_events_to_its_first_four_counters) {
    expect_groups(intel(6, 106, true), MAIN, "{4:3c 4:c0 4:151 4:412e 4:e08 4:c5}");
    expect_groups(intel(6, 106, false), "branches l1d_misses l1i_misses l2_misses l2i_misses dtlb_misses branch_misses",
                  "{4:c4 4:151 4:283 4:3f24 4:2424 4:c5}{4:e08}");
}

Test(groups, zen3_has_six_counters_and_software_events_take_none) {
    expect_groups(amd(25, 1, false), "alignment-faults " MAIN, "{4:76 4:c0 4:e860 4:4843 4:f045 4:c3}{1:7}");
    expect_groups(amd(25, 1, true), MAIN, "{4:76 4:c0 4:e860 4:4843 4:f045}{4:c3}");
}

Test(groups, an_unknown_cpu_gets_only_generic_events) {
    expect_groups(intel(6, 250, false), "cycles instructions l1d_misses branch_misses l2_misses",
                  "{0:0 0:1 3:10000 0:5}");
}

Test(groups, a_hybrid_gets_a_group_for_each_kind_of_core_and_raw_codes_on_one) {
    Machine alder_lake = {cpu_named(text_of("alderlake")), false, true, {{4}, {10}}, 2};
    expect_groups(alder_lake, "cycles dtlb_misses branch-misses l2_misses r1234",
                  "{4:3c 4:e12 0:400000005 4:3f24 4:1234}{0:a00000000 3:a00010003 0:a00000005}{0:a00000009}");
}

Test(groups, the_kernels_lists_of_cpus_have_ranges_and_holes) {
    static const int next[] = {0, 1, 4, 4, 4, 6, 6, 7, -1};
    for (int cpu = 0; cpu < (int)COUNT_OF(next); cpu++)
        cr_expect(cpu_list_next("0-1,4,6-7\n", cpu) == next[cpu]);
    cr_expect(cpu_list_next("\n", 0) == -1);
}

static const Counting *counting_of(const char *events, bool is_own) {
    static Counting counting;
    counting = (Counting){.is_own = is_own};
    cr_assert(event_list_add(NULL, text_of(events), &counting.list, &(Error){0}));
    return &counting;
}

/* -1 if there is no figure. */
static double estimate(const Counting *counting, Count count) {
    double value = 0;
    return count_estimate(counting, 0, count, &value) == NULL ? value : -1;
}

Test(groups, counts_are_scaled_for_waiting_but_not_for_time_on_another_kind_of_core) {
    const Counting *cycles = counting_of("cycles", true);
    cr_expect(estimate(cycles, (Count){100, 40, 10}) == 400);
    cr_expect(estimate(cycles, (Count){100, 40, 10, .elsewhere = 30}) == 100);
    cr_expect(estimate(cycles, (Count){100, 40, 10, .elsewhere = 20}) == 200);
    cr_expect(estimate(cycles, (Count){0, 0, 0}) == 0);
    cr_expect(estimate(cycles, (Count){0, 40, 0}) == -1);
    cr_expect(count_running_pct((Count){100, 40, 10}) == 25);
}

Test(groups, a_count_that_cannot_be_true_is_no_figure) {
    enum { SECOND = 1000000000 };
    cr_expect(estimate(counting_of("cycles", true), (Count){UINT64_C(6) * SECOND, SECOND, SECOND}) == 6e9);
    cr_expect(estimate(counting_of("cycles", true), (Count){UINT64_C(20) * SECOND, SECOND, SECOND}) == -1);
    cr_expect(estimate(counting_of("r1234", true), (Count){UINT64_C(1) << 48, SECOND, SECOND}) == -1);
    cr_expect(estimate(counting_of("page-faults", true), (Count){(uint64_t)-5, SECOND, SECOND}) == -1);
    cr_expect(estimate(counting_of("instructions", true), (Count){0, SECOND, SECOND}) == -1);
    /* Another process may have been in one system call all along, and nothing has to miss. */
    cr_expect(estimate(counting_of("instructions", false), (Count){0, SECOND, SECOND}) == 0);
    cr_expect(estimate(counting_of("branch_misses", true), (Count){0, SECOND, SECOND}) == 0);
}

Test(groups, rdpmc_extends_the_counters_sign_and_brings_the_times_forward) {
    struct perf_event_mmap_page page = {.offset = 5000,
                                        .pmc_width = 48,
                                        .time_enabled = 900,
                                        .time_running = 400,
                                        .time_mult = 512,
                                        .time_shift = 10,
                                        .time_offset = (uint64_t)-950};
    Count count = rdpmc_count(&page, (UINT64_C(1) << 48) - 1000, 2000);
    cr_expect(count.value == 4000 && count.enabled == 950 && count.running == 450);
}
