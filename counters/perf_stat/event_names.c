#include "counters/perf_stat/event_names.h"

static bool is_modifiers(Text text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '\0' || strchr("ukhIGHpPSDWebRX", text.data[i]) == NULL)
            return false;
    return text.size > 0 && text.size <= 16;
}

EventName event_name_split(Text event) {
    const char *hash = event.size == 0 ? NULL : memrchr(event.data, '#', event.size);
    Text repeat = hash != NULL ? text_from(event, (size_t)(hash + 1 - event.data)) : text_of("");
    if (repeat.size > 0 && text_count_digits(repeat) == repeat.size)
        event.size -= repeat.size + 1;
    EventName name = {.base = event};
    size_t bracket = text_search(event, " [");
    if (bracket < event.size && text_ends(event, "]")) {
        name.pmu = (Text){event.data + bracket + 2, event.size - bracket - 3};
        name.base.size = bracket;
    }
    size_t open = text_search(name.base, "/");
    Text inner = text_from(name.base, MIN(open + 1, name.base.size));
    size_t close = text_search(inner, "/");
    if (close < inner.size) {
        name = (EventName){{event.data, open}, {inner.data, close}, text_from(inner, close + 1)};
        text_take(&name.modifiers, ":");
    }
    const char *colon = name.base.size == 0 ? NULL : memrchr(name.base.data, ':', name.base.size);
    if (colon != NULL && is_modifiers(text_from(name.base, (size_t)(colon + 1 - name.base.data)))) {
        name.modifiers = text_from(name.base, (size_t)(colon + 1 - name.base.data));
        name.base.size = (size_t)(colon - name.base.data);
    }
    return name;
}

/* NULL if it is not a common one. */
static const char *event_usual_name(Text base) {
    enum { MAX_SPELLINGS = 12 };
    static const char *const names[][MAX_SPELLINGS] = {
        {"cycles", "cpu-cycles", "cpu_cycles", "cpu_clk_unhalted.thread", "cpu_clk_unhalted.thread_p",
         "cpu_clk_unhalted.core", "ls_not_halted_cyc", "unhalted_core_cycles", "unhalted-core-cycles",
         "cpu_clk_unhalted", "cycles_processor_is_running", "global_power_events"},
        {"instructions", "inst_retired.any", "inst_retired.any_p", "inst_retired", "ex_ret_instr",
         "retired_instructions", "instr_retired", "instruction-retired"},
        {"branches", "branch-instructions", "br_inst_retired.all_branches", "ex_ret_brn", "br_retired",
         "retired_branches", "br_inst_retired", "branch_retired", "branch-instruction-retired"},
        {"branch-misses", "branch_misses", "br_misp_retired.all_branches", "ex_ret_brn_misp", "br_mis_pred_retired",
         "retired_branches_mispredicted", "br_miss_pred_retired", "mispred_branch_retired", "branch-misses-retired"},
        {"cache-references", "longest_lat_cache.reference"},
        {"cache-misses", "longest_lat_cache.miss"},
        {"llc_references"},
        {"llc_misses"},
        {"L1-dcache-loads"},
        {"L1-dcache-load-misses", "l1d_misses"},
        {"L1-icache-loads"},
        {"L1-icache-load-misses", "l1i_misses"},
        {"LLC-loads", "ll_cache_rd"},
        {"LLC-load-misses", "ll_cache_miss_rd"},
        {"dTLB-loads"},
        {"dTLB-load-misses", "dtlb_misses"},
        {"iTLB-loads"},
        {"iTLB-load-misses", "itlb_misses"},
        {"task-clock", "task-clock-msecs"},
        {"cpu-clock", "cpu-clock-msecs"},
        {"context-switches", "cs"},
        {"cpu-migrations", "migrations"},
        {"page-faults", "faults"},
        {"stalled-cycles-frontend", "idle-cycles-frontend"},
        {"stalled-cycles-backend", "idle-cycles-backend"},
        {"duration_time"}};
    for (size_t i = 0; base.size > 0 && i < COUNT_OF(names); i++)
        for (size_t j = 0; j < MAX_SPELLINGS && names[i][j] != NULL; j++)
            if (base.data[0] == names[i][j][0] && text_is(base, names[i][j]))
                return names[i][0];
    return NULL;
}

Text event_kind_of(Text base) {
    const char *usual = event_usual_name(base);
    return usual != NULL ? text_of(usual) : base;
}

/* The other modifiers say how an event is counted, not what. */
EventMode event_mode_of(Text modifiers) {
    EventMode mode = {0};
    size_t size = 0;
    for (const char *letter = "ukhG"; *letter != '\0' && modifiers.size > 0; letter++)
        if (memchr(modifiers.data, *letter, modifiers.size) != NULL)
            mode.letters[size++] = *letter;
    return strcmp(mode.letters, "uk") == 0 || strcmp(mode.letters, "ukh") == 0 ? (EventMode){""} : mode;
}

bool pmu_is_side(Text pmu) {
    return text_starts(pmu, "cpu_") || text_starts(pmu, "armv") || text_starts(pmu, "apple_");
}

static bool is_raw_code(Text base) {
    if (!text_take(&base, "raw 0x") && !(base.size >= 4 && text_take(&base, "r")))
        return false;
    bool digit = false;
    for (size_t i = 0; i < base.size; i++) {
        digit |= ascii_is_digit(base.data[i]);
        if (!ascii_is_digit(base.data[i]) && ((base.data[i] | ' ') < 'a' || (base.data[i] | ' ') > 'f'))
            return false;
    }
    return digit;
}

bool event_is_well_known(Text event) {
    static const char *const endings[] = {"-misses", "-loads", "-stores", "-faults", "-cycles", "-prefetches"};
    if (!event_is_possible(event))
        return false;
    EventName name = event_name_split(event);
    bool known = event_usual_name(name.base) != NULL || is_raw_code(name.base) || text_holds(name.base, "_retired.") ||
                 (name.pmu.size > 0 && (text_holds(name.base, "event=") || text_starts(name.pmu, "cpu_") ||
                                        text_starts(name.pmu, "uncore_") || text_starts(name.base, "energy-")));
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        known |= text_ends(name.base, endings[i]);
    return known;
}

bool event_is_possible(Text event) {
    if (event.size == 0 || !(ascii_is_letter(event.data[0]) || event.data[0] == '_' || ascii_is_digit(event.data[0])))
        return false;
    for (size_t i = 0; i < event.size; i++) /* A tracepoint may start with a digit, as 9p's do. */
        if (ascii_is_letter(event.data[i]))
            return i == 0 || event.data[0] == '_' || text_holds(text_from(event, i), ":");
    return false;
}

bool event_is_clock(Text event) {
    if (!text_holds(event, "-clock"))
        return false;
    Text base = event_name_split(event).base;
    return text_starts(base, "task-clock") || text_starts(base, "cpu-clock");
}

bool unit_is_well_known(Text unit) {
    static const char *const units[] = {"msec",  "ns",  "Joules", "MiB",    "us", "ms",
                                        "Bytes", "KiB", "MB",     "mWatts", "MHz"};
    return text_is_among(unit, units, COUNT_OF(units));
}

bool event_is_off_core(EventName name, Text kind) {
    return (name.pmu.size > 0 && !pmu_is_side(name.pmu) && !text_is(name.pmu, "cpu")) || text_holds(kind, ":") ||
           text_ends(kind, "-faults") || text_ends(kind, "-clock") || text_ends(kind, "_time") ||
           text_starts(kind, "unc_") || text_is(kind, "context-switches") || text_is(kind, "cpu-migrations");
}
