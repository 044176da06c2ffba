#include "counters/perf_stat/pattern.h"
#include "counters/perf_stat/interpret.h"

/* The start of a line, up to the end of its time. All lines of an interval have the same. */
typedef struct {
    Text text;
    size_t time_size;
    int64_t time_ns; /* Negative if the line has no time. */
} Stamp;

typedef struct {
    const PerfPattern *pattern;
    Text rest;
    const char *line; /* The start of the counter line that was read last, */
    Stamp stamp;      /* and its stamp. */
    uint64_t line_count;
} Cursor;

static Stamp stamp_of(Text line) {
    size_t lead = 0;
    while (lead < line.size && !ascii_is_digit(line.data[lead]))
        lead++;
    Text time = {line.data + lead, perf_line_time_size(text_from(line, lead))};
    PerfLine parsed;
    return (Stamp){{line.data, lead + time.size}, time.size, perf_time(time, &parsed) ? parsed.time_ns : -1};
}

/* Stamps are mostly one or two words long, and those compare faster than a call does. */
static ALWAYS_INLINE bool has_stamp(Text line, Stamp stamp) {
    const char *a = line.data, *b = stamp.text.data;
    size_t size = stamp.text.size;
    if (line.size <= size || ascii_is_digit(a[size]))
        return false;
    if (size < 8 || size > 16)
        return memcmp(a, b, size) == 0;
    return memcmp(a, b, 8) == 0 && memcmp(a + size - 8, b + size - 8, 8) == 0;
}

/* False if no whole line is left. */
static bool take_line(Cursor *self, Text *line) {
    const char *end = memchr(self->rest.data, self->pattern->newline, self->rest.size);
    if (end == NULL)
        return false;
    *line = (Text){self->rest.data, (size_t)(end - self->rest.data)};
    self->rest = text_from(self->rest, line->size + 1);
    line->size -= line->size > 0 && end[-1] == '\r';
    return true;
}

/* Moves to the first line whose time is not `*time_ns`, which follows the lines that it passes if it is negative. */
static bool find_interval(Cursor *self, const char *last_start, int64_t *time_ns) {
    Text line;
    Stamp stamp = {.time_ns = -1};
    for (Text before = self->rest; before.data <= last_start && take_line(self, &line); before = self->rest) {
        if (stamp.time_ns < 0 || !has_stamp(line, stamp))
            stamp = stamp_of(line);
        int64_t time = stamp.time_ns;
        if (time >= 0 && *time_ns >= 0 && time != *time_ns) {
            self->rest = before;
            return true;
        }
        *time_ns = time >= 0 ? time : *time_ns;
    }
    return false;
}

/* ---- Lines, by the parser ---- */

static bool is_plain_counter(const PerfPattern *self, const PerfLine *line) {
    return line->syntax == self->habit.syntax && line->certain && line->exact_time && !line->summary &&
           (line->has_tail || line->syntax != SYNTAX_CSV);
}

/* LINE_OTHER for any line that would make the reader do more than add a reading, or give one its percentage. */
static LineKind parse_line(const PerfPattern *self, Text text, PerfLine *line) {
    Habit habit = self->habit;
    LineKind kind =
        perf_line_is_plain(text) ? perf_any_line(&habit, perf_line_unindent(&habit, text), line) : LINE_OTHER;
    if (kind == LINE_COUNTER ? !is_plain_counter(self, line) : kind != LINE_METRIC || perf_line_is_heading(text))
        return LINE_OTHER;
    bool keeps_habits = strcmp(habit.separator.text, self->habit.separator.text) == 0 &&
                        perf_decimal_after(line, self->decimal) == self->decimal;
    return keeps_habits && !line->overruns && isnan(line->spread_pct) ? kind : LINE_OTHER;
}

/* Passes over lines of metrics, which may finish the reading before them, and parses the counter line after them. */
static bool parse_counter(Cursor *self, Reading *previous, Text *text, PerfLine *line) {
    for (LineKind kind; take_line(self, text) && (kind = parse_line(self->pattern, *text, line)) != LINE_OTHER;) {
        if (kind == LINE_COUNTER) {
            self->line = text->data;
            self->stamp = stamp_of(*text);
            return self->stamp.time_ns == line->time_ns;
        }
        self->line_count++;
        previous = line->continues ? previous : NULL;
        if (previous != NULL && !isnan(line->running_pct))
            previous->running_pct = line->running_pct;
    }
    return false;
}

/* ---- Learning ---- */

/* A line whose count is converted gets no stencil. */
static bool learn_line(PerfPattern *self, const Cursor *cursor, Text text, PerfLine *line, KnownCounters *counters,
                       Arena *arena, PatternLine *out, Error *err) {
    Text unit = line->unit, tidy = perf_line_unindent(&self->habit, text);
    perf_line_complete(line, self->interpret);
    KnownCounter *known = known_counters_find(counters, line);
    *out = (PatternLine){.reading = reading_of(line, known, false)};
    out->reading.value = reading_value(&out->reading, self->decimal);
    StencilModel model = {self->habit,
                          self->decimal,
                          tidy,
                          cursor->stamp.text.size - (text.size - tidy.size),
                          (size_t)(cursor->rest.data - tidy.data),
                          known != NULL && self->interpret && (!known->classified || known->is_cycles)};
    return !text_equal(unit, line->unit) || stencil_make(&model, arena, &out->stencil, err);
}

static bool name_samples(PerfPattern *self, Runs *runs, Arena *arena, Error *err) {
    if ((self->samples = ARENA_ARRAY(arena, PerfSample, self->count, err)) == NULL ||
        (self->totals = ARENA_ARRAY(arena, double, self->count, err)) == NULL)
        return false;
    runs->interval++;
    for (size_t i = 0; i < self->count; i++) {
        KnownCounter *known = self->lines[i].reading.counter;
        self->samples[i] = (PerfSample){&known->counter, .slot = known_counter_next_slot(known, runs->interval)};
        if (self->interpret && !perf_interpret_name(runs->counters, known, &self->samples[i], err))
            return false;
        self->lines[i].is_cycles = known->is_cycles;
    }
    return true;
}

bool perf_pattern_learn(PerfPattern *self, Runs *runs, KnownCounters *counters, Text text, Arena *arena, Error *err) {
    Cursor cursor = {self, text};
    int64_t time_ns = runs->time_ns;
    size_t count = 0;
    PerfLine line;
    if (!find_interval(&cursor, text.data + text.size, &time_ns))
        return true;
    for (const char *start = cursor.rest.data; parse_counter(&cursor, NULL, &text, &line); time_ns = line.time_ns) {
        if (count > 0 && line.time_ns != time_ns) {
            self->count = count;
            self->interval_size = (size_t)(cursor.line - start);
            return name_samples(self, runs, arena, err);
        }
        PatternLine learnt;
        if (!learn_line(self, &cursor, text, &line, counters, arena, &learnt, err) ||
            !ARENA_PUSH(arena, self->lines, count, learnt, err))
            return false;
        if (learnt.reading.counter == NULL)
            break;
    }
    return true;
}

/* ---- Reading ---- */

/* Whether the line starts as the last one did, but perhaps for its time. */
static bool take_stamp(const Cursor *self, Text line, Stamp *stamp) {
    *stamp = self->stamp;
    size_t size = stamp->text.size;
    if (stamp->time_size == 0 || line.size < size)
        return false;
    if (has_stamp(line, *stamp))
        return true;
    *stamp = stamp_of((Text){line.data, size});
    return stamp->time_size == self->stamp.time_size && stamp->time_ns >= 0 && stamp->text.size == size &&
           memcmp(stamp->text.data, self->stamp.text.data, size - stamp->time_size) == 0;
}

/* The line's end is sought first, so that the processor can start on the next line before it is through this one. */
static bool read_by_stencil(Cursor *self, const PatternLine *expected, Reading *out) {
    const Reading *model = &expected->reading;
    double numbers[HOLE_KINDS] = {model->value, model->running_pct, model->run_ns};
    Stamp stamp;
    const char *end = memchr(self->rest.data, self->pattern->newline, self->rest.size);
    Text line = {self->rest.data, end != NULL ? (size_t)(end + 1 - self->rest.data) : 0};
    if (!take_stamp(self, line, &stamp) || !stencil_read(&expected->stencil, text_from(line, stamp.text.size), numbers))
        return false;
    *out = (Reading){model->counter,
                     stamp.time_ns,
                     numbers[HOLE_COUNT],
                     numbers[HOLE_RUNNING_PCT],
                     NAN,
                     numbers[HOLE_RUN_NS],
                     .not_counted = model->not_counted};
    self->line = self->rest.data;
    self->stamp = stamp;
    self->rest = text_from(self->rest, line.size);
    return true;
}

static bool read_by_parser(Cursor *self, const PatternLine *expected, Reading *previous, Reading *out) {
    Text text;
    PerfLine line;
    if (!parse_counter(self, previous, &text, &line))
        return false;
    perf_line_complete(&line, self->pattern->interpret);
    *out = reading_of(&line, expected->reading.counter, false);
    out->value = reading_value(out, self->pattern->decimal);
    return known_counter_is_of(out->counter, &line);
}

static bool read_counter(Cursor *self, size_t index, Reading *previous, Reading *out) {
    const PatternLine *expected = &self->pattern->lines[index];
    return read_by_stencil(self, expected, out) || read_by_parser(self, expected, previous, out);
}

static bool keep_reading(const PerfPattern *self, size_t index, const Reading *reading, PerfInterval *out) {
    out->values[index] = reading->value;
    out->running_pcts[index] = reading->running_pct;
    return !self->interpret || !(reading->not_counted || self->lines[index].is_cycles) ||
           perf_interpret_alone(reading, (double)(out->time_ns - out->previous_ns) / 1e9, &out->values[index]);
}

/* `*first` is its first line, which has been read. Only the first line of the next interval shows that this one is
 * whole, and that then takes its place. */
static bool read_interval(Cursor *self, Reading *first, PerfInterval *out) {
    const PerfPattern *pattern = self->pattern;
    Reading readings[2] = {*first};
    out->text.data = self->line;
    out->time_ns = first->time_ns;
    self->line_count = pattern->count;
    for (size_t i = 0; i < pattern->count; i++) {
        Reading *reading = &readings[i % 2], *next = &readings[(i + 1) % 2];
        bool is_last = i + 1 == pattern->count;
        if (!read_counter(self, is_last ? 0 : i + 1, reading, next) ||
            (is_last ? next->time_ns <= out->time_ns : next->time_ns != out->time_ns) ||
            !keep_reading(pattern, i, reading, out))
            return false;
    }
    *first = readings[pattern->count % 2];
    out->text.size = (size_t)(self->line - out->text.data);
    out->lines = self->line_count;
    return true;
}

/* Reads intervals up to one that does not fit. It leaves the cursor within that one, and `*time_ns` at its time. */
static bool read_stretch(Cursor *self, const char *last_start, int64_t *time_ns, Arena *arena, PerfIntervals *out,
                         Error *err) {
    size_t count = self->pattern->count;
    const char *start = self->rest.data, *end = start + self->rest.size;
    Reading first;
    for (bool fits = read_counter(self, 0, NULL, &first); fits; *time_ns = out->items[out->count - 1].time_ns) {
        if ((start = self->line) > last_start)
            break;
        ArenaMark mark = arena_mark(arena);
        PerfInterval interval = {.previous_ns = *time_ns,
                                 .values = arena_alloc(arena, 2 * count * sizeof(double), err)};
        if (interval.values == NULL)
            return false;
        interval.running_pcts = interval.values + count;
        if (!read_interval(self, &first, &interval)) {
            arena_rewind(arena, mark);
            break;
        }
        if (!ARENA_PUSH(arena, out->items, out->count, interval, err))
            return false;
    }
    self->rest = (Text){start, (size_t)(end - start)};
    *time_ns = -1;
    return true;
}

static const char *line_start_from(const PerfPattern *self, Text text, size_t at) {
    const char *newline = memchr(text.data + at - 1, self->newline, text.size - at + 1);
    return newline != NULL ? newline + 1 : text.data + text.size;
}

/* A part's first line only tells the time before it, so an interval that starts there belongs to the part before. */
bool perf_pattern_read(const PerfPattern *self, Text text, int64_t time_ns, size_t begin, size_t end, Arena *arena,
                       PerfIntervals *out, Error *err) {
    const char *start = begin == 0 ? text.data : line_start_from(self, text, begin);
    const char *last_start = line_start_from(self, text, end);
    Cursor cursor = {self, text_from(text, (size_t)(start - text.data))};
    *out = (PerfIntervals){0};
    for (time_ns = begin == 0 ? time_ns : -1; find_interval(&cursor, last_start, &time_ns);)
        if (!read_stretch(&cursor, last_start, &time_ns, arena, out, err))
            return false;
    return true;
}

void perf_pattern_add_totals(const PerfPattern *self, uint32_t run, const PerfInterval *intervals, size_t count) {
    memset(self->totals, 0, self->count * sizeof *self->totals);
    for (const PerfInterval *interval = intervals; interval < intervals + count; interval++)
        for (size_t i = 0; i < self->count; i++)
            self->totals[i] += isnan(interval->values[i]) ? 0 : interval->values[i];
    for (size_t i = 0; i < self->count; i++)
        if (self->samples[i].slot == 1)
            known_counter_add_to_total(self->lines[i].reading.counter, run, self->totals[i]);
}
