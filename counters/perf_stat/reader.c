/* Decides which lines are perf's. Most have a shape that no other program prints, or stand within perf's own heading
 * and footer. The rest, such as "1234 cycles", are held in doubt: a stretch of them counts if perf's footer
 * follows it, if a well-known event has its metric, or if it has such an event and the file has nothing better. */
#include "counters/perf_stat/any_line.h"
#include "counters/perf_stat/commands.h"
#include "counters/perf_stat/interpret.h"
#include "counters/perf_stat/pattern.h"

enum { MAX_DOUBTS = 1 << 18 };

/* The latest line that may be what is left of a counter's. The next counter line decides: it was if they share their
 * time, or the line is `adjacent`. */
typedef struct {
    Error error;
    int64_t time_ns; /* Negative for none. */
    bool adjacent;
    char separator; /* If not NUL, only a whole line of CSV with this one can decide so. */
} Suspicion;

struct PerfReader {
    PerfOptions options;
    KnownCounters counters;
    Runs runs;
    Commands commands;
    uint64_t line;
    int64_t last_start; /* Of a dated run; INT64_MIN before the first. */

    Buffer tidied;
    Habit habit;
    size_t margin; /* What a log or a comment put before the block's heading, and so before its lines. */
    bool any_heading;
    bool in_block, after_gap;
    bool indented;                       /* The block's last counter line was. */
    bool csv_has_tails, csv_lacks_tails; /* In the current run. */
    Reading *last;                       /* The text line that a metric may continue; or NULL. */

    Reading *doubts;
    size_t doubt_count, doubt_room, stretch; /* The current stretch starts at that one. */
    bool stretch_known, stretch_sure;        /* It has a well-known event; and one with perf's metric after it. */

    Suspicion suspicion;
};

PerfReader *perf_reader_create(PerfOptions options, Budget *budget, Error *err) {
    PerfReader *self = memory_alloc(budget, sizeof *self, err);
    if (self != NULL)
        *self = (PerfReader){options,
                             .counters.arena.budget = budget,
                             .runs = {budget, options.undated_start, options.interpret ? &self->counters : NULL},
                             .commands.arena.budget = budget,
                             .last_start = INT64_MIN,
                             .tidied.budget = budget,
                             .suspicion.time_ns = -1};
    return self;
}

void perf_reader_destroy(PerfReader *self) {
    if (self == NULL)
        return;
    known_counters_reset(&self->counters);
    runs_reset(&self->runs);
    arena_reset(&self->commands.arena);
    memory_free(self->doubts);
    buffer_reset(&self->tidied);
    memory_free(self);
}

bool perf_reader_recognises(const PerfReader *self) { return self->habit.certain || self->any_heading; }

const PerfSample *perf_reader_ready(const PerfReader *self, size_t *count) {
    *count = self->runs.ready_count;
    return self->runs.ready;
}

void perf_reader_drop_ready(PerfReader *self) { self->runs.ready_count = 0; }

uint32_t perf_reader_runs(const PerfReader *self, const PerfCommand **commands, size_t *command_count) {
    *commands = self->commands.items;
    *command_count = self->commands.count;
    return self->runs.run;
}

static bool refuse(const PerfReader *self, Text text, Error *err) {
    error_set(err, SQLSTATE_BAD_FILE_FORMAT, "line %llu: this counter line cannot be read: %.*s",
              (unsigned long long)self->line, TEXT_ARGS(text_trim(text)));
    return error_hint(err, "It may be cut short, or mixed with other output. Mend or delete it; perf stat -o FILE "
                           "keeps the counters apart.");
}

static void suspect(PerfReader *self, Text text, int64_t time_ns, bool adjacent, char separator) {
    self->suspicion = (Suspicion){.time_ns = time_ns, .adjacent = adjacent, .separator = separator};
    refuse(self, text, &self->suspicion.error);
}

static void drop_suspicion(PerfReader *self) {
    self->suspicion.time_ns = -1;
    self->suspicion.adjacent = false;
}

static bool confirms_suspicion(const PerfReader *self, const PerfLine *line) {
    const Suspicion *suspicion = &self->suspicion;
    bool is_alike = suspicion->separator == '\0' || (line->syntax == SYNTAX_CSV && line->has_tail &&
                                                     self->habit.separator.text[0] == suspicion->separator);
    return is_alike && (suspicion->adjacent || (line->timed && line->time_ns == suspicion->time_ns));
}

static bool believe_doubts(PerfReader *self, size_t first, Error *err) {
    for (size_t i = first; i < self->doubt_count; i++)
        if (!runs_add(&self->runs, self->doubts[i], err))
            return false;
    self->doubt_count = self->stretch = 0;
    self->stretch_known = self->stretch_sure = false;
    return true;
}

static bool end_stretch(PerfReader *self, Error *err) {
    if (self->stretch_sure)
        return believe_doubts(self, 0, err);
    if (!self->stretch_known || self->habit.certain)
        self->doubt_count = self->stretch;
    self->stretch = self->doubt_count;
    self->stretch_known = false;
    /* A program's own "12 apples" must not pile up as counters. Nothing refers to any yet. */
    if (self->counters.count > 0 && self->doubt_count == 0 && self->runs.run == 0 && self->runs.waiting_count == 0)
        known_counters_reset(&self->counters);
    return self->doubt_count < MAX_DOUBTS || believe_doubts(self, 0, err);
}

static bool close_block(PerfReader *self, double seconds, Error *err) {
    bool has_counters = self->runs.waiting_count > 0;
    return runs_end_block(&self->runs, seconds, err) &&
           commands_end_block(&self->commands, has_counters ? self->runs.run : 0, err);
}

static bool end_run(PerfReader *self, Error *err) {
    bool ok = end_stretch(self, err) && (self->in_block ? close_block(self, NAN, err) : runs_end(&self->runs, err));
    self->in_block = self->indented = self->csv_has_tails = self->csv_lacks_tails = false;
    self->runs.decimal = '\0';
    return ok;
}

static void note_decimal(PerfReader *self, const PerfLine *line) {
    self->runs.decimal = perf_decimal_after(line, self->runs.decimal);
}

static bool add_doubt(PerfReader *self, const PerfLine *line, Reading reading, Error *err) {
    if (!ARRAY_RESERVE(self->runs.budget, self->doubts, self->doubt_room, self->doubt_count + 1, err))
        return false;
    self->stretch_known |=
        event_is_well_known(line->event) || isnan(line->count.value) || (line->has_unit_field && line->unit.size == 0);
    self->stretch_sure |= line->has_metric && self->runs.run_intervals == 0 && event_is_well_known(line->event);
    if (!self->habit.certain || self->stretch_sure)
        note_decimal(self, line);
    self->doubts[self->doubt_count++] = reading;
    self->last = &self->doubts[self->doubt_count - 1];
    if (self->doubt_count < MAX_DOUBTS)
        return true;
    self->last = NULL;
    return end_stretch(self, err);
}

static bool add_certain(PerfReader *self, const PerfLine *line, Reading reading, Error *err) {
    if (confirms_suspicion(self, line)) {
        *err = self->suspicion.error;
        return false;
    }
    if (!self->csv_lacks_tails) /* Or else it is about this very line. */
        drop_suspicion(self);
    self->habit.certain = true;
    size_t first = self->doubt_count; /* Of the doubtful lines that share this one's time, or were not counted. */
    while (line->timed ? first > 0 && self->doubts[first - 1].time_ns == line->time_ns
                       : first > self->stretch && isnan(self->doubts[first - 1].value))
        first--;
    if (!believe_doubts(self, first, err) || !runs_add(&self->runs, reading, err))
        return false;
    note_decimal(self, line);
    self->last = &self->runs.waiting[self->runs.waiting_count - 1];
    return true;
}

/* One run's CSV has one layout, so a line that looks older than its neighbours has lost its end. */
static bool lost_its_tail(PerfReader *self, const PerfLine *line, Text text) {
    bool lacks = !line->has_tail && !isnan(line->count.value) &&
                 (line->certain || (line->has_unit_field && event_is_well_known(line->event)));
    if (lacks && self->csv_lacks_tails && line->certain)
        drop_suspicion(self);
    else if (lacks && !self->csv_lacks_tails)
        suspect(self, text, line->timed ? line->time_ns : -1, true, self->habit.separator.text[0]);
    self->csv_has_tails |= line->has_tail && line->certain;
    self->csv_lacks_tails = lacks;
    return lacks && self->csv_has_tails;
}

/* No other program would hit on the current interval's time, to the nanosecond. */
static bool shares_time(const PerfReader *self, int64_t time_ns) {
    return self->runs.run_intervals > 0 && time_ns == self->runs.time_ns;
}

/* Whether a line that could be anyone's carries on from perf's. */
static bool continues_run(const PerfReader *self, const PerfLine *line, bool is_new) {
    bool in_intervals = self->runs.run_intervals > 0;
    if (line->syntax != self->habit.syntax || line->timed != in_intervals)
        return false;
    if (shares_time(self, line->time_ns) || (line->exact_time && !is_new))
        return true;
    if (line->syntax == SYNTAX_TEXT)
        return self->in_block;
    return self->csv_has_tails && (isnan(line->count.value) || (line->has_tail && (!is_new || line->unit.size == 0)));
}

/* A last line that is cut within its event's name still reads, but as an event that no line before it had. */
static bool is_cut_short(const PerfReader *self, const PerfLine *line) {
    return !line->has_tail &&
           ((line->timed && self->runs.run_intervals >= 2) || (self->csv_has_tails && line->has_unit_field));
}

static bool add_counter(PerfReader *self, PerfLine *line, Text text, bool cut, Error *err) {
    if (self->in_block && line->certain && !end_run(self, err))
        return false;
    if (line->syntax == SYNTAX_CSV && lost_its_tail(self, line, text))
        return refuse(self, text, err);
    if (line->summary)
        return true;
    perf_line_complete(line, self->options.interpret);
    uint32_t known = self->counters.count;
    Reading reading = reading_of(line, known_counters_add(&self->counters, line, err), self->after_gap);
    if (reading.counter == NULL)
        return false;
    bool is_new = reading.counter->counter.id == known, certain = line->certain || continues_run(self, line, is_new);
    bool is_damaged = certain ? line->overruns : line->exact_time && shares_time(self, line->time_ns);
    if (is_damaged || (cut && is_new && is_cut_short(self, line)))
        return refuse(self, text, err);
    self->after_gap = false;
    if (certain || !self->habit.certain)
        self->habit.syntax = line->syntax;
    return certain ? add_certain(self, line, reading, err) : add_doubt(self, line, reading, err);
}

/* Negative if the line does not start with a time that has perf's nine decimals. */
static int64_t leading_time(Text text) {
    PerfLine line;
    return perf_time((Text){text.data, perf_line_time_size(text)}, &line) ? line.time_ns : -1;
}

/* Whether a line that could not be read is like the counter lines around it. */
static bool is_broken(const PerfReader *self, Text text, bool cut) {
    bool numeric = text_count_digits(text) > 0 || text_starts(text, "<not") || text_starts(text, "CPU");
    if (self->in_block)
        return perf_line_names_event(text, 0, 6) || perf_text_holds_piece(text) || (cut && numeric);
    bool names_event = perf_line_names_event(text, 1, numeric ? 6 : 3);
    size_t first_field = text_search(text, self->habit.syntax == SYNTAX_CSV ? self->habit.separator.text : "  ");
    bool like_a_line = numeric && names_event && first_field < text.size &&
                       (text.data[0] == '<' || !text_holds((Text){text.data, first_field}, " "));
    if (self->runs.run_intervals == 0)
        return self->csv_has_tails && (like_a_line || perf_csv_holds_piece(text, &self->habit.separator));
    size_t time = perf_line_time_size(text);
    if (time == 0)
        return like_a_line && first_field > TIME_DECIMALS;
    return cut || first_field == time || names_event || shares_time(self, leading_time(text));
}

static bool pass_over(PerfReader *self, Text text, Error *err) {
    int64_t time_ns = leading_time(text);
    Separator separator;
    if (time_ns >= 0)
        suspect(self, text, time_ns, perf_line_names_event(text, 1, 8), '\0');
    else if (self->runs.run_intervals == 0 && perf_csv_next_separator(text, &(size_t){0}, &separator) &&
             (perf_csv_holds_piece(text, &separator) || (self->line == 1 && perf_csv_is_line_end(text, &separator))))
        suspect(self, text, -1, true, separator.text[0]);
    else
        self->suspicion.adjacent = false;
    commands_note_output(&self->commands, text);
    return end_stretch(self, err);
}

static bool start_run(PerfReader *self, Text date, Error *err) {
    int64_t start;
    if (!end_stretch(self, err) || !believe_doubts(self, self->runs.dated ? 0 : self->doubt_count, err) ||
        !end_run(self, err))
        return false;
    if (perf_start_time(date, &start)) {
        self->last_start = time_zone_to_instant_after(self->options.zone, start, self->last_start);
        runs_start_at(&self->runs, self->last_start);
        self->any_heading = true;
    }
    return true;
}

static bool start_block(PerfReader *self, Text text, size_t heading, Error *err) {
    if (!end_run(self, err))
        return false;
    self->doubt_count = self->stretch = 0;
    self->habit.syntax = SYNTAX_TEXT;
    self->in_block = self->any_heading = true;
    self->margin = text_trim((Text){text.data, heading}).size;
    return commands_start_block(&self->commands, text_from(text, heading), err);
}

static bool end_block(PerfReader *self, PerfNumber seconds, Error *err) {
    if (!self->in_block && self->doubt_count == self->stretch)
        return true;
    if (!self->in_block && (!runs_end(&self->runs, err) || !believe_doubts(self, self->stretch, err)))
        return false;
    if (self->runs.decimal == '\0')
        self->runs.decimal = seconds.decimal;
    self->any_heading = true;
    self->in_block = false;
    return close_block(self, seconds.value, err) && end_run(self, err);
}

static void continue_counter(PerfReader *self, const PerfLine *line) {
    if (!line->continues || self->last == NULL) {
        self->last = NULL;
        return;
    }
    note_decimal(self, line);
    self->last->running_pct = isnan(line->running_pct) ? self->last->running_pct : line->running_pct;
    self->last->spread_pct = isnan(line->spread_pct) ? self->last->spread_pct : line->spread_pct;
}

static bool add_other(PerfReader *self, Text text, LineKind kind, bool cut, Error *err) {
    size_t heading = text_search(text, "Performance counter stats for");
    PerfLine line;
    PerfNumber seconds;
    self->last = NULL;
    self->after_gap = true;
    if (text_trim(text).size == 0)
        return true;
    if (text_take(&text, "# started on "))
        return start_run(self, text, err);
    if (heading < text.size)
        return start_block(self, text, heading, err);
    if (perf_text_footer(text, &seconds))
        return end_block(self, seconds, err);
    if (self->commands.unfinished)
        return commands_continue(&self->commands, text, err);
    if (kind == LINE_OTHER && leading_time(text) < 0 &&
        (kind = perf_line_within(&self->habit, text, &line)) == LINE_COUNTER)
        return add_counter(self, &line, text, cut, err);
    return kind == LINE_BROKEN || is_broken(self, text, cut) ? refuse(self, text, err) : pass_over(self, text, err);
}

static bool has_margin(const PerfReader *self, Text text) {
    return self->in_block && self->margin > 0 && text.size > self->margin && text.data[self->margin] == ' ' &&
           !text_holds(text, "Performance counter stats for");
}

/* "42 threads", at the margin among perf's indented lines, is from a program that was still running. */
static bool is_intruder(const PerfLine *line, Text text) {
    return !line->certain && !line->has_tail && line->scope.size == 0 && !isnan(line->count.value) &&
           !text_holds(text, "  ") && !event_is_well_known(line->event);
}

bool perf_reader_add(PerfReader *self, Text text, bool cut, Error *err) {
    PerfLine line;
    bool indented = text_starts(text, " ");
    self->line++;
    if (!perf_line_tidy(&self->habit, &text, &self->tidied, err))
        return false;
    LineKind kind = perf_any_line(&self->habit, text, &line);
    if (kind != LINE_COUNTER && has_margin(self, text))
        kind = perf_any_line(&self->habit, text = text_trim(text_from(text, self->margin)), &line);
    if (kind == LINE_COUNTER && self->in_block && self->indented && !indented && is_intruder(&line, text))
        return true;
    if (kind == LINE_COUNTER) {
        self->indented = indented;
        self->commands.unfinished = false;
        return add_counter(self, &line, text, cut, err);
    }
    if (kind != LINE_METRIC || perf_line_is_heading(text))
        return add_other(self, text, kind, cut, err);
    continue_counter(self, &line);
    bool is_cut_counter = cut && line.syntax == SYNTAX_TEXT && !line.has_tail && line.timed;
    bool hides_counter = line.overruns && (self->in_block || line.exact_time);
    return !(is_cut_counter || hides_counter) || refuse(self, text, err);
}

bool perf_reader_is_steady(const PerfReader *self) {
    return runs_are_steady(&self->runs) && self->habit.certain && !self->in_block && !self->csv_lacks_tails &&
           !self->commands.unfinished && self->doubt_count == 0 && self->suspicion.time_ns < 0 &&
           !self->suspicion.adjacent;
}

int64_t perf_reader_time(const PerfReader *self) { return self->runs.time_ns; }

bool perf_reader_learn(PerfReader *self, Text text, char newline, Arena *arena, PerfPattern *out, Error *err) {
    *out = (PerfPattern){self->habit, self->runs.decimal, newline, self->options.interpret};
    return perf_pattern_learn(out, &self->runs, &self->counters, text, arena, err);
}

static bool can_take(const PerfReader *self, const PerfPattern *pattern, const PerfInterval *interval) {
    return perf_reader_is_steady(self) && self->runs.decimal == pattern->decimal &&
           self->habit.syntax == pattern->habit.syntax &&
           strcmp(self->habit.separator.text, pattern->habit.separator.text) == 0 &&
           interval->previous_ns == self->runs.time_ns && interval->time_ns > interval->previous_ns;
}

bool perf_reader_take(PerfReader *self, const PerfPattern *pattern, PerfInterval *intervals, size_t count,
                      size_t *taken, Error *err) {
    const char *next = intervals->text.data;
    *taken = 0;
    for (PerfInterval *interval = intervals;
         *taken < count && interval->text.data == next && can_take(self, pattern, interval); interval++, ++*taken) {
        if (!runs_pass_interval(&self->runs, interval->time_ns, &interval->sample, err))
            return false;
        self->line += interval->lines;
        self->last = NULL;
        self->after_gap = false;
        next += interval->text.size;
    }
    if (*taken > 0)
        perf_pattern_add_totals(pattern, self->runs.run, intervals, *taken);
    return true;
}

bool perf_reader_finish(PerfReader *self, Error *err) {
    if (!end_stretch(self, err) || !believe_doubts(self, 0, err) || !end_run(self, err))
        return false;
    if (self->runs.run > 0)
        return true;
    if (self->suspicion.adjacent && self->suspicion.separator == '\0') {
        *err = self->suspicion.error;
        return false;
    }
    error_set(err, SQLSTATE_BAD_FILE_FORMAT, "no counters were found");
    return error_hint(err, "perf stat prints them on standard error, so use 2>&1 or -o FILE. read_tool reads the "
                           "output of --metric-only.");
}
