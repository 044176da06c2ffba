#include "counters/simulate/cost_file.h"
#include "storage/base/text_scan.h"
#include <limits.h>

enum { MOST_NAMES = 1 << 24 };
/* Two of these add up without overflow. */
#define LARGEST_COUNT (INT64_C(1) << 60)

#define MALFORMED(err, ...) error_set(err, SQLSTATE_BAD_FILE_FORMAT, __VA_ARGS__)

/* Empty at the end. */
static Text next_word(Text *text) {
    size_t start = 0, end;
    while (start < text->size && ascii_is_blank(text->data[start]))
        start++;
    for (end = start; end < text->size && !ascii_is_blank(text->data[end]);)
        end++;
    Text word = {text->data + start, end - start};
    *text = text_from(*text, end);
    return word;
}

static bool read_number(Text word, int64_t *out, Error *err) {
    bool is_valid = word.size > 0 && word.size <= 18;
    *out = 0;
    for (size_t i = 0; is_valid && i < word.size; i++) {
        is_valid = ascii_is_digit(word.data[i]);
        *out = *out * 10 + (word.data[i] - '0');
    }
    return is_valid || MALFORMED(err, "expected a count, not \"%.*s\"", TEXT_ARGS(word));
}

static bool keep(CostFile *self, Text text, const char **out, Error *err) {
    return (*out = text_copy_repaired(&self->arena, text, err).data) != NULL;
}

/* Code without a symbol is named by its address. A function within itself has its depth, as in walk'2. */
static bool keep_name(CostFile *self, NameKind kind, Text name, const char **out, Error *err) {
    const char *quote = kind == NAME_FUNCTION ? memrchr(name.data, '\'', name.size) : NULL;
    Text depth = quote != NULL ? text_from(name, (size_t)(quote + 1 - name.data)) : (Text){0};
    name.size -= depth.size > 0 && text_count_digits(depth) == depth.size ? depth.size + 1 : 0;
    *out = NULL;
    return name.size == 0 || text_is(name, "???") || (kind == NAME_FUNCTION && text_starts(name, "0x")) ||
           keep(self, name, out, err);
}

/* "NAME", "(7) NAME" or "(7)". */
static bool read_name(CostFile *self, NameKind kind, Text text, const char **out, Error *err) {
    size_t digits = text_starts(text, "(") ? text_count_digits(text_from(text, 1)) : 0;
    int64_t number;
    if (digits == 0 || !text_starts(text_from(text, digits + 1), ")"))
        return keep_name(self, kind, text, out, err);
    if (!read_number((Text){text.data + 1, digits}, &number, err))
        return false;
    Text name = text_trim(text_from(text, digits + 2));
    if (number >= MOST_NAMES || (name.size == 0 && (size_t)number >= self->numbered_count[kind]))
        return MALFORMED(err, "there is no name with the number %lld", (long long)number);
    while (self->numbered_count[kind] <= (size_t)number)
        if (!ARENA_PUSH(&self->arena, self->numbered[kind], self->numbered_count[kind], NULL, err))
            return false;
    if (name.size > 0 && !keep_name(self, kind, name, &self->numbered[kind][number], err))
        return false;
    *out = self->numbered[kind][number];
    return true;
}

static bool read_events(CostFile *self, Text events, Error *err) {
    self->event_count = 0;
    for (Text event; (event = next_word(&events)).size > 0;) {
        int64_t *field = simulated_field(&self->present, event);
        if (self->event_count == COST_FILE_EVENTS)
            return MALFORMED(err, "there are more than %d events", COST_FILE_EVENTS);
        self->offsets[self->event_count++] = field != NULL ? (int)((char *)field - (char *)&self->present) : -1;
        if (field != NULL)
            *field = 1;
    }
    return self->present.instructions != 0 || MALFORMED(err, "the events do not include Ir, the instructions");
}

static void read_positions(CostFile *self, Text positions) {
    self->addresses = 0;
    self->lacks_lines = !text_holds(positions, "line");
    for (Text word; (word = next_word(&positions)).size > 0;)
        self->addresses += !text_is(word, "line");
}

/* Zeros at the end may be left out. */
static bool read_counts(const CostFile *self, Text counts, SimulatedCost *out, Error *err) {
    *out = (SimulatedCost){0};
    Text word;
    for (size_t i = 0; (word = next_word(&counts)).size > 0; i++) {
        int64_t count = 0;
        if (i == self->event_count)
            return MALFORMED(err, "there are more counts than events");
        if (!(word.size == 1 && word.data[0] == '.') && !read_number(word, &count, err))
            return false;
        if (self->offsets[i] < 0)
            continue;
        int64_t *field = (int64_t *)((char *)out + self->offsets[i]);
        if ((*field += count) + *(const int64_t *)((const char *)&self->total + self->offsets[i]) > LARGEST_COUNT)
            return MALFORMED(err, "the counts are too large");
    }
    return true;
}

static bool read_line_number(CostFile *self, Text word, Error *err) {
    if (text_starts(word, "*"))
        return true;
    int sign = text_take(&word, "+") ? 1 : text_take(&word, "-") ? -1 : 0;
    int64_t number;
    if (!read_number(word, &number, err))
        return false;
    self->line = sign == 0 ? number : self->line + sign * number;
    return (self->line >= 0 && self->line <= INT_MAX) || MALFORMED(err, "the line's number is out of range");
}

static bool read_cost(CostFile *self, Text line, CostLine *out, Error *err) {
    for (size_t i = 0; i < self->addresses; i++)
        next_word(&line);
    if (!self->lacks_lines && !read_line_number(self, next_word(&line), err))
        return false;
    const char *const *names = self->names;
    *out = (CostLine){true,         self->is_call,  names[NAME_OBJECT], names[NAME_FILE], names[NAME_FUNCTION],
                      self->callee, (int)self->line};
    self->is_call = self->is_complete = false;
    if (!read_counts(self, line, &out->cost, err))
        return false;
    if (!out->is_call) {
        simulated_add(&self->total, 1, &out->cost);
        simulated_add(&self->unchecked, 1, &out->cost);
    }
    return true;
}

static bool check_totals(CostFile *self, Text counts, Error *err) {
    SimulatedCost stated;
    if (!read_counts(self, counts, &stated, err))
        return false;
    self->is_complete = memcmp(&stated, &self->unchecked, sizeof stated) == 0;
    self->unchecked = (SimulatedCost){0};
    return self->is_complete || MALFORMED(err, "the counts do not add up to these totals, so some are missing");
}

static bool read_heading(CostFile *self, Text line, Error *err) {
    if (text_take(&line, "events:"))
        return read_events(self, line, err);
    if (text_take(&line, "cmd:"))
        return keep(self, text_trim(line), &self->command, err);
    /* Callgrind has a summary too, but before the counts. */
    if (text_take(&line, "totals:") || (self->unchecked.instructions > 0 && text_take(&line, "summary:")))
        return check_totals(self, line, err);
    if (text_take(&line, "desc: Trigger: ")) {
        self->is_part = self->starts_late || !text_is(line, "Program termination");
        return keep(self, line, &self->trigger, err);
    }
    if (text_take(&line, "positions:")) {
        read_positions(self, line);
    } else if (text_take(&line, "part:")) {
        self->starts_late |= self->trigger == NULL && !text_is(text_trim(line), "1");
        self->is_complete = false;
    }
    return true;
}

/* Calls and jumps name their targets, which later lines may then refer to by number. */
static bool read_setting(CostFile *self, Text line, Error *err) {
    static const struct {
        char key[5];
        NameKind kind;
        bool is_target;
    } settings[] = {{"fn=", NAME_FUNCTION},
                    {"fl=", NAME_FILE},
                    {"fi=", NAME_FILE},
                    {"fe=", NAME_FILE},
                    {"ob=", NAME_OBJECT},
                    {"cfn=", NAME_FUNCTION, true},
                    {"jfn=", NAME_FUNCTION, true},
                    {"cfi=", NAME_FILE, true},
                    {"cfl=", NAME_FILE, true},
                    {"jfi=", NAME_FILE, true},
                    {"cob=", NAME_OBJECT, true}};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (text_take(&line, settings[i].key)) {
            NameKind kind = settings[i].kind;
            const char *other, **target = kind == NAME_FUNCTION ? &self->callee : &other;
            return read_name(self, kind, line, settings[i].is_target ? target : &self->names[kind], err);
        }
    self->is_call |= text_starts(line, "calls=");
    return read_heading(self, line, err);
}

bool cost_file_read(CostFile *self, Text line, CostLine *out, Error *err) {
    out->is_set = false;
    if (line.size == 0)
        return true;
    char first = line.data[0];
    bool has_counts = self->event_count > 0 && (ascii_is_digit(first) || first == '+' || first == '-' || first == '*');
    return has_counts ? read_cost(self, line, out, err) : read_setting(self, line, err);
}

bool cost_file_next(CostFile *self, Text *text, CostLine *out, Error *err) {
    return cost_file_read(self, text_take_until(text, '\n'), out, err);
}

bool cost_file_finish(const CostFile *self, Error *err) {
    return (self->is_complete && self->event_count > 0) ||
           MALFORMED(err, "it ends before its totals, so it was cut short");
}
