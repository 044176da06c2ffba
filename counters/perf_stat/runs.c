#include "counters/perf_stat/runs.h"
#include "counters/perf_stat/interpret.h"
#include "storage/base/types.h"

enum { NANOS_PER_MICRO = 1000, USUAL_WAITING = 1 << 16 };
static const double NANOS_PER_SECOND = 1e9;

static void begin_run(Runs *self) {
    self->run++;
    self->headed = false;
    self->start = self->dated ? self->dated_start : *self->undated_start;
}

/* A run that follows this one with no start time of its own starts where this one ends. */
static void close_run(Runs *self, int64_t micros) {
    int64_t *next = self->dated ? &self->dated_start : self->undated_start;
    *next = MIN(self->start + micros, INT64_MAX / 4);
}

static double value_of(const Runs *self, const Reading *reading) { return reading_value(reading, self->decimal); }

/* Makes one interval's readings ready. `sample` has what they share. */
static bool settle(Runs *self, const Reading *readings, size_t count, PerfSample sample, Error *err) {
    if (!ARRAY_RESERVE(self->budget, self->ready, self->ready_room, self->ready_count + count, err))
        return false;
    self->interval++;
    for (const Reading *reading = readings; reading < readings + count; reading++) {
        sample.counter = &reading->counter->counter;
        sample.slot = known_counter_next_slot(reading->counter, self->interval);
        sample.value = value_of(self, reading);
        sample.running_pct = reading->running_pct;
        sample.spread_pct = reading->spread_pct;
        if (sample.slot == 1)
            known_counter_add_to_total(reading->counter, self->run, sample.value);
        self->ready[self->ready_count++] = sample;
    }
    return self->counters == NULL || perf_interpret(self->counters, self->interval, readings,
                                                    self->ready + self->ready_count - count, count, err);
}

static int64_t to_micros(int64_t nanos) { return (nanos + NANOS_PER_MICRO / 2) / NANOS_PER_MICRO; }

static PerfSample interval_times(const Runs *self, int64_t time_ns, int64_t covered_ns) {
    return (PerfSample){.run = self->run,
                        .ts = self->start + to_micros(time_ns),
                        .elapsed = (double)time_ns / NANOS_PER_SECOND,
                        .duration = (double)covered_ns / NANOS_PER_SECOND};
}

/* `first_ns`, unless 0, is what the first of them covers. */
static bool settle_intervals(Runs *self, int64_t first_ns, Error *err) {
    for (size_t begin = 0, end; begin < self->waiting_count; begin = end) {
        int64_t time = self->waiting[begin].time_ns,
                covered = begin == 0 && first_ns != 0 ? first_ns : time - self->settled_ns;
        for (end = begin; end < self->waiting_count && self->waiting[end].time_ns == time;)
            end++;
        if (!settle(self, self->waiting + begin, end - begin, interval_times(self, time, covered), err))
            return false;
        self->settled_ns = time;
    }
    self->waiting_count = 0;
    return true;
}

/* After a start delay, or in a file that lost its head, the first time is far more than was counted. The second
 * interval is then the best measure of the first; only a third shows that it was not cut short. */
static int64_t first_interval(const Runs *self, int64_t third_time) {
    int64_t first = self->waiting[0].time_ns, second = self->time_ns - first,
            usual = MAX(second, third_time - self->time_ns);
    return first - usual > MAX(usual / 4, (int64_t)(NANOS_PER_SECOND / 10)) ? second : 0;
}

static bool end_intervals(Runs *self, Error *err) {
    if (self->run_intervals == 0)
        return true;
    if (!settle_intervals(self, 0, err))
        return false;
    close_run(self, to_micros(self->time_ns));
    self->run_intervals = 0;
    self->after_intervals = true;
    return true;
}

/* How far a summary may be from the sum of its intervals: scaling moves it, and so does the rounding of a unit. */
static double summary_tolerance(const Reading *reading) {
    const KnownCounter *known = reading->counter;
    return known->total / (!(reading->running_pct >= 100) ? 5 : known->counter.unit.size > 0 ? 100 : 2000);
}

/* --summary repeats the totals, and not every syntax marks them. Another run of the same program comes close too, so
 * they must agree as well as a summary's would; or end with the intervals and exceed them, if some were cut out. */
static bool is_summary(const Runs *self, const Reading *readings, size_t count, double seconds) {
    size_t agreeing = 0, differing = 0;
    bool falls_short = false;
    for (const Reading *reading = readings; reading < readings + count; reading++) {
        double value = value_of(self, reading), excess = value - reading->counter->total;
        if (reading->counter->run != self->run)
            return false;
        bool differs = fabs(excess) > summary_tolerance(reading);
        differing += differs;
        agreeing += !differs && value > 0;
        falls_short |= differs && excess < 0 && reading->running_pct >= 100;
    }
    double last = (double)self->time_ns / NANOS_PER_SECOND;
    return agreeing >= differing || (!falls_short && fabs(seconds - last) <= last / 50);
}

static double duration_event(const Runs *self, const Reading *readings, size_t count) {
    for (const Reading *reading = readings; reading < readings + count; reading++)
        if (text_starts(reading->counter->counter.event, "duration_time"))
            return value_of(self, reading) / NANOS_PER_SECOND;
    return NAN;
}

static bool settle_whole_run(Runs *self, const Reading *readings, size_t count, double seconds, Error *err) {
    bool summary = self->after_intervals && is_summary(self, readings, count, seconds);
    self->after_intervals = false;
    if (summary)
        return true;
    seconds = isnan(seconds) ? duration_event(self, readings, count) : seconds;
    seconds = seconds < INT32_MAX ? seconds : NAN;
    int64_t micros = isnan(seconds) ? 0 : llround(seconds * MICROS_PER_SECOND);
    begin_run(self);
    close_run(self, micros == 0 ? MICROS_PER_SECOND : micros);
    PerfSample times = {.run = self->run, .ts = self->start + micros, .elapsed = seconds, .duration = seconds};
    return settle(self, readings, count, times, err);
}

static size_t common_length(const Reading *a, const Reading *b, size_t limit) {
    size_t length = 0;
    while (length < limit && a[length].counter == b[length].counter)
        length++;
    return length;
}

/* Appended runs have nothing between them, and one run may list an event twice. So a run ends where all of it repeats,
 * or where its first event comes again after a gap. A lone event, on however many CPUs, must come a third time; or be
 * all that there is, and have no heading, which perf would have given each run. Gives `count` if no run ends. */
static size_t first_run_length(const Reading *readings, size_t count, bool headed) {
    bool one_event = true;
    for (size_t length = 1; length < count; length++) {
        const Reading *next = &readings[length];
        if (next->counter == readings[0].counter) {
            size_t needed = !one_event || (count == 2 * length && !headed) ? length : 2 * length;
            if (next->after_gap || common_length(readings, next, MIN(needed, count - length)) == needed)
                return length;
        }
        one_event = one_event && text_equal(next->counter->counter.event, readings[0].counter->counter.event);
    }
    return count;
}

/* Unless this is the `end`, the last run may not be whole, and goes on waiting. */
static bool settle_whole_runs(Runs *self, bool end, Error *err) {
    size_t begin = 0, previous = 0;
    for (size_t length; begin < self->waiting_count; begin += previous = length) {
        const Reading *readings = self->waiting + begin;
        size_t left = self->waiting_count - begin;
        bool repeats = previous > 0 && common_length(readings - previous, readings, MIN(previous, left)) == previous &&
                       (left == previous || readings[previous].counter == readings[0].counter);
        length = repeats ? previous : first_run_length(readings, left, self->headed);
        if (!end && 2 * length >= left)
            break;
        if (!settle_whole_run(self, readings, length, NAN, err))
            return false;
    }
    self->waiting_count -= begin;
    if (self->waiting_count > 0)
        memmove(self->waiting, self->waiting + begin, self->waiting_count * sizeof *self->waiting);
    self->split_at = self->waiting_count * 2;
    return true;
}

bool runs_end(Runs *self, Error *err) { return end_intervals(self, err) && settle_whole_runs(self, true, err); }

bool runs_end_block(Runs *self, double seconds, Error *err) {
    if (!end_intervals(self, err))
        return false;
    size_t count = self->waiting_count;
    self->waiting_count = 0;
    return count == 0 || settle_whole_run(self, self->waiting, count, seconds, err);
}

static bool enter_interval(Runs *self, int64_t time_ns, Error *err) {
    if (self->run_intervals == 0 || time_ns < self->time_ns) {
        if (!runs_end(self, err))
            return false;
        begin_run(self);
        self->settled_ns = 0;
    } else if (time_ns == self->time_ns) {
        return true;
    } else if (self->run_intervals >= 2 &&
               !settle_intervals(self, self->run_intervals == 2 ? first_interval(self, time_ns) : 0, err)) {
        return false;
    }
    self->run_intervals++;
    self->time_ns = time_ns;
    return true;
}

bool runs_are_steady(const Runs *self) { return self->run_intervals > 2; }

bool runs_pass_interval(Runs *self, int64_t time_ns, PerfSample *times, Error *err) {
    if (!enter_interval(self, time_ns, err))
        return false;
    *times = interval_times(self, time_ns, time_ns - self->settled_ns);
    self->settled_ns = time_ns;
    return true;
}

bool runs_add(Runs *self, Reading reading, Error *err) {
    if (reading.time_ns >= 0 ? !enter_interval(self, reading.time_ns, err) : !end_intervals(self, err))
        return false;
    if (reading.time_ns < 0 && self->waiting_count > self->split_at + USUAL_WAITING &&
        !settle_whole_runs(self, false, err))
        return false;
    if (!ARRAY_RESERVE(self->budget, self->waiting, self->waiting_room, self->waiting_count + 1, err))
        return false;
    self->waiting[self->waiting_count++] = reading;
    return true;
}

/* perf gives the time in whole seconds, so short runs that followed one another would seem to overlap. */
void runs_start_at(Runs *self, int64_t timestamp) {
    if (!self->dated || self->dated_start < timestamp || self->dated_start >= timestamp + MICROS_PER_SECOND)
        self->dated_start = timestamp;
    self->dated = self->headed = true;
    self->after_intervals = false;
}

void runs_reset(Runs *self) {
    memory_free(self->waiting);
    memory_free(self->ready);
    *self = (Runs){0};
}
