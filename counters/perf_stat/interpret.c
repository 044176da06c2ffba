#include "counters/perf_stat/interpret.h"
#include "storage/base/buffer.h"

static const double MOST_CYCLES_PER_NS = 10;
static const double SHORTEST_JUDGED_NS = 1e6; /* Below this, perf's own overhead can exceed the run time. */

/* Without a unit, old versions print milliseconds with six decimals, and new ones whole nanoseconds. */
static void convert_clock(PerfLine *line) {
    bool looks_like_ns = line->run_ns > 0 ? line->count.value > line->run_ns / 1000 : line->count.whole;
    if (text_is(line->unit, "ns") || (line->unit.size == 0 && !text_holds(line->event, "msecs") && looks_like_ns)) {
        line->count.value /= 1e6;
        line->count.doubtful_mark = '\0';
    }
    line->unit = text_of("msec");
}

void perf_line_complete(PerfLine *line, bool interpret) {
    if (line->syntax == SYNTAX_TEXT && isnan(line->running_pct))
        line->running_pct = 100;
    if (interpret && event_is_clock(line->event))
        convert_clock(line);
}

static bool classify(KnownCounters *counters, KnownCounter *known, Error *err) {
    EventName name = event_name_split(known->printed.event);
    bool on_a_side = pmu_is_side(name.pmu);
    known->classified = true;
    known->side = name.pmu;
    known->is_cycles =
        text_is(event_kind_of(name.base), "cycles") && (on_a_side || name.pmu.size == 0 || text_is(name.pmu, "cpu"));
    if (known->is_cycles && (known->place = known_counters_vary(counters, known, text_of(""), false, err)) == NULL)
        return false;
    if (!on_a_side)
        return true;
    /* No event's name starts with a slash. */
    const char *shared = arena_printf(&counters->arena, err, "/%.*s/%.*s", TEXT_ARGS(event_kind_of(name.base)),
                                      TEXT_ARGS(name.modifiers));
    known->both_sides = shared != NULL ? known_counters_vary(counters, known, text_of(shared), false, err) : NULL;
    return known->both_sides != NULL;
}

/* The run time is summed over the CPUs of a scope or cgroup. Text has none, and then only one CPU can be judged. */
static bool is_too_fast(const Reading *reading, double value, double duration) {
    if (isnan(reading->run_ns))
        return reading->counter->counter.cpu >= 0 && duration * 1e9 >= SHORTEST_JUDGED_NS &&
               value > MOST_CYCLES_PER_NS * duration * 1e9;
    double unscaled = value * reading->running_pct / 100;
    return reading->run_ns >= SHORTEST_JUDGED_NS && unscaled > MOST_CYCLES_PER_NS * reading->run_ns;
}

static bool name_repeat(KnownCounters *counters, KnownCounter *known, PerfSample *sample, Error *err) {
    if (known->repeat_slot != sample->slot) {
        Buffer name = {.budget = counters->arena.budget};
        known->repeat = buffer_printf(&name, err, "%.*s#%u", TEXT_ARGS(known->printed.event), sample->slot)
                            ? known_counters_vary(counters, known, buffer_text(&name), true, err)
                            : NULL;
        buffer_reset(&name);
        if (known->repeat == NULL)
            return false;
        known->repeat_slot = sample->slot;
    }
    sample->counter = &known->repeat->counter;
    return true;
}

static bool mark_if_impossible(KnownCounters *counters, KnownCounter *known, uint64_t interval, PerfSample *sample,
                               Error *err) {
    if (known->place == NULL && (known->place = known_counters_vary(counters, known, text_of(""), false, err)) == NULL)
        return false;
    if (known->place->marked == interval && !isnan(sample->value))
        sample->spread_pct = INFINITY;
    return true;
}

static bool is_true_zero(const Reading *reading, uint64_t interval) {
    const KnownCounter *both_sides = reading->counter->both_sides;
    bool ran_elsewhere =
        both_sides != NULL && both_sides->marked == interval && !text_equal(both_sides->side, reading->counter->side);
    return !(reading->running_pct < 100) || ran_elsewhere;
}

bool perf_interpret(KnownCounters *counters, uint64_t interval, const Reading *readings, PerfSample *samples,
                    size_t count, Error *err) {
    bool any_impossible = false;
    for (size_t i = 0; i < count; i++) {
        KnownCounter *known = readings[i].counter;
        if (!known->classified && !classify(counters, known, err))
            return false;
        if (known->both_sides != NULL && !isnan(samples[i].value)) {
            known->both_sides->marked = interval;
            known->both_sides->side = known->side;
        }
        if (known->is_cycles && is_too_fast(&readings[i], samples[i].value, samples[i].duration)) {
            known->place->marked = interval;
            any_impossible = true;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (readings[i].not_counted && is_true_zero(&readings[i], interval))
            samples[i].value = 0;
        if ((any_impossible && !mark_if_impossible(counters, readings[i].counter, interval, &samples[i], err)) ||
            (samples[i].slot > 1 && !name_repeat(counters, readings[i].counter, &samples[i], err)))
            return false;
    }
    return true;
}

bool perf_interpret_name(KnownCounters *counters, KnownCounter *known, PerfSample *sample, Error *err) {
    return (known->classified || classify(counters, known, err)) &&
           (sample->slot == 1 || name_repeat(counters, known, sample, err));
}

bool perf_interpret_alone(const Reading *reading, double duration, double *value) {
    if (!reading->not_counted)
        return !reading->counter->is_cycles || !is_too_fast(reading, *value, duration);
    bool was_enabled = reading->running_pct < 100;
    *value = was_enabled ? NAN : 0;
    return !was_enabled || reading->counter->both_sides == NULL;
}
