/* A stencil knows no syntax. To learn what a number in its model means, it changes a digit and parses it again. */
#include "counters/perf_stat/stencil.h"
#include "storage/base/digit_words.h"

enum { LONGEST_MODEL = 512, MAX_PIECES = 12, EXACT_DIGITS = 15, WIDEST_GAP = 2 };

static const uint64_t POWERS_OF_TEN[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};

/* ---- Reading ---- */

static ALWAYS_INLINE uint64_t word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static ALWAYS_INLINE bool has_text(const char *at, const StencilPiece *piece) {
    uint64_t differences = 0;
    size_t done = 0;
    for (; done + 8 <= piece->size; done += 8)
        differences |= word_at(at + done) ^ word_at(piece->text + done);
    return (differences | ((word_at(at + done) ^ word_at(piece->text + done)) &
                           ((UINT64_C(1) << (piece->size - done) * 8) - 1))) == 0;
}

/* Appends up to eight digits to `*value`, and tells how many there were. */
static ALWAYS_INLINE size_t take_digits(const char **at, uint64_t *value) {
    uint64_t digits = digit_word_of(word_at(*at)), faults = digit_word_faults(digits);
    size_t count = (size_t)(__builtin_ctzll(faults >> 7 | UINT64_C(1) << 63) + 1) / 8, half_shift = (8 - count) * 4;
    *value = *value * POWERS_OF_TEN[count] + digit_word_value(digits << half_shift << half_shift);
    *at += count;
    return count;
}

/* Takes from 1 to 8 digits, if there are just so many. What follows need then not wait for them to be counted. */
static ALWAYS_INLINE bool take_exactly(const char **at, size_t count, uint64_t *value) {
    uint64_t digits = digit_word_of(word_at(*at)) << (8 - count) * 8;
    if (digit_word_faults(digits) != 0 || ascii_is_digit((*at)[count]))
        return false;
    *value = digit_word_value(digits);
    *at += count;
    return true;
}

/* Gives the number of digits, or 0 if they are not grouped as they should be. */
static ALWAYS_INLINE size_t take_whole_part(const Stencil *self, const char **at, uint64_t *value) {
    bool may_group = **at != '0' && self->grouping_mark != '\0';
    size_t count = take_digits(at, value);
    if (count == 8)
        return count + take_digits(at, value);
    for (may_group &= count - 1 < 3; may_group && **at == self->grouping_mark; count += 3) {
        ++*at;
        uint64_t group;
        if (!take_exactly(at, 3, &group))
            return 0;
        *value = *value * 1000 + group;
    }
    return count;
}

/* Where `out` is NULL, the compiler leaves out the arithmetic. */
static ALWAYS_INLINE bool take_number(const Stencil *self, const StencilPiece *piece, const char **at, double *out) {
    uint64_t whole = 0, fraction = 0;
    while (self->is_padded && **at == ' ')
        ++*at;
    size_t digits = piece->usual_digits;
    if (digits == 0 || !take_exactly(at, digits, &whole))
        digits = take_whole_part(self, at, &whole);
    if (piece->decimals > 0 && (*(*at)++ != piece->decimal_mark || !take_exactly(at, piece->decimals, &fraction)))
        return false;
    if (out == NULL)
        return digits > 0;
    *out = (double)(int64_t)whole;
    if (fraction != 0) {
        uint64_t scale = POWERS_OF_TEN[piece->decimals];
        *out = (double)(int64_t)(whole * scale + fraction) / (double)(int64_t)scale;
        digits += digits > 0 ? piece->decimals : 0;
    }
    return digits > 0 && digits <= EXACT_DIGITS;
}

/* Not zero in the bytes that are out of their range. */
static ALWAYS_INLINE StencilBytes find_misfits(const char *text, size_t size, const ByteRanges **ranges) {
    StencilBytes misfits = {0};
    for (size_t at = 0; at < size; at += sizeof misfits, ++*ranges)
        misfits |= (StencilBytes)(*(const StencilBytes *)(text + at) - (*ranges)->low > (*ranges)->span);
    return misfits;
}

/* Of up to eight digits. Sets bits of `*faults` if they are not all digits. */
static ALWAYS_INLINE uint64_t value_of_digits(const char *text, size_t count, uint64_t *faults) {
    uint64_t digits = digit_word_of(word_at(text)) << (8 - count) * 4 << (8 - count) * 4;
    *faults |= digit_word_faults(digits);
    return digit_word_value(digits);
}

/* `end` is where its whole part ends. */
static ALWAYS_INLINE double number_at(const char *end, size_t digits, size_t decimals, uint64_t *faults) {
    size_t low = MIN(digits, 8);
    uint64_t whole = value_of_digits(end - low, low, faults), scale = POWERS_OF_TEN[decimals];
    if (digits > 3) /* That tells counts from percentages, and is easier to predict than whether it is above 8. */
        whole += value_of_digits(end - digits, digits - low, faults) * POWERS_OF_TEN[8];
    if (decimals == 0)
        return (double)(int64_t)whole;
    return (double)(int64_t)(whole * scale + value_of_digits(end + 1, decimals, faults)) / (double)(int64_t)scale;
}

static bool read_by_outline(const StencilOutline *self, Text text, double numbers[HOLE_KINDS]) {
    const ByteRanges *ranges = self->ranges;
    const char *end = text.data + text.size;
    size_t digits = text.size - self->before - self->after, decimals = self->numbers[HOLE_COUNT].decimals;
    if (ranges == NULL || digits - 1 >= EXACT_DIGITS - decimals)
        return false;
        /* These come first, so that a division runs while the bytes are checked. */
#pragma GCC unroll 2
    for (HoleKind hole = HOLE_RUNNING_PCT; hole < HOLE_UNUSED; hole++)
        if (self->numbers[hole].digits > 0)
            numbers[hole] = number_at(end - self->numbers[hole].from_end, self->numbers[hole].digits,
                                      self->numbers[hole].decimals, &(uint64_t){0});
    StencilBytes misfits = find_misfits(text.data, self->before, &ranges);
    misfits |= find_misfits(end - self->after, self->after, &ranges);
    uint64_t faults = word_at((const char *)&misfits) | word_at((const char *)&misfits + 8);
    numbers[HOLE_COUNT] = number_at(end - self->after, digits, decimals, &faults);
    return faults == 0 && !(numbers[HOLE_RUNNING_PCT] > 100);
}

static bool read_by_pieces(const Stencil *shared, Text text, double numbers[HOLE_KINDS]) {
    const Stencil self = *shared;
    const char *at = text.data, *end = at + text.size;
    for (const StencilPiece *piece = self.pieces; piece != NULL; piece++) {
        if (end - at < piece->size || !has_text(at, piece))
            return false;
        at += piece->size;
        if (piece->is_last)
            return at == end && !(numbers[HOLE_RUNNING_PCT] > 100);
        if (piece->hole == HOLE_UNUSED ? !take_number(&self, piece, &at, NULL)
                                       : !take_number(&self, piece, &at, &numbers[piece->hole]))
            return false;
    }
    return false;
}

bool stencil_read(const Stencil *self, Text text, double numbers[HOLE_KINDS]) {
    return read_by_outline(&self->outline, text, numbers) || read_by_pieces(self, text, numbers);
}

/* ---- Making ---- */

typedef struct {
    const StencilModel *model;
    PerfLine line;
    char copy[LONGEST_MODEL];
    StencilPiece pieces[MAX_PIECES];
    size_t count;
    bool has_hole[HOLE_KINDS];
} Cutter;

static bool parse(const StencilModel *model, const char *text, PerfLine *line) {
    Habit habit = model->habit;
    return perf_any_line(&habit, (Text){text, model->text.size}, line) == LINE_COUNTER;
}

static bool differ(double a, double b) { return a != b && !(isnan(a) && isnan(b)); }

/* What the number that starts at `at` is. HOLE_KINDS for a part of a name, or anything else that must stay as it is. */
static HoleKind probe(Cutter *self, size_t at) {
    const PerfLine *model = &self->line;
    PerfLine line;
    self->copy[at] ^= 1;
    bool is_alike = parse(self->model, self->copy, &line) && text_equal(line.scope, model->scope) &&
                    text_equal(line.cgroup, model->cgroup) && text_equal(line.event, model->event) &&
                    text_equal(line.unit, model->unit) && !differ(line.spread_pct, model->spread_pct);
    self->copy[at] ^= 1;
    return !is_alike                                                         ? HOLE_KINDS
           : differ(line.count.value, model->count.value)                    ? HOLE_COUNT
           : differ(line.running_pct, model->running_pct)                    ? HOLE_RUNNING_PCT
           : differ(line.run_ns, model->run_ns) && self->model->needs_run_ns ? HOLE_RUN_NS
                                                                             : HOLE_UNUSED;
}

/* Finds the end of the number at `at`, and its decimals. */
static size_t measure_number(const Cutter *self, const Stencil *stencil, size_t at, StencilPiece *piece) {
    Text text = self->model->text;
    char separator = (char)(self->line.syntax == SYNTAX_CSV ? self->model->habit.separator.text[0] : '\0');
    for (at += text_count_digits(text_from(text, at)); at < text.size && piece->decimals == 0;) {
        char mark = text.data[at];
        size_t digits = text_count_digits(text_from(text, at + 1));
        if ((mark != '.' && mark != ',') || mark == separator || digits == 0 || digits >= 8)
            break;
        piece->decimal_mark = mark;
        piece->decimals = (uint8_t)(mark == stencil->grouping_mark ? 0 : digits);
        at += 1 + digits;
    }
    return at;
}

static bool add_piece(Cutter *self, StencilPiece piece, size_t begin, size_t end) {
    if (self->count == MAX_PIECES || (piece.hole != HOLE_UNUSED && self->has_hole[piece.hole]))
        return false;
    self->has_hole[piece.hole] = true;
    piece.text = self->model->text.data + begin;
    piece.size = (uint16_t)(end - begin);
    self->pieces[self->count++] = piece;
    return true;
}

/* Text tells a gap of one blank from a wider one, and nothing more. */
static size_t start_of_padding(const char *text, size_t begin, size_t end) {
    size_t gap = end;
    while (gap > begin && text[gap - 1] == ' ')
        gap--;
    return MIN(gap + WIDEST_GAP, end);
}

static bool cut_pieces(Cutter *self, const Stencil *stencil) {
    Text text = self->model->text;
    size_t begin = self->model->begin;
    for (size_t at = begin, end; at < text.size; at = end) {
        StencilPiece piece = {0};
        end = ascii_is_digit(text.data[at]) ? measure_number(self, stencil, at, &piece) : at + 1;
        if (!ascii_is_digit(text.data[at]) || ascii_is_letter(text.data[at - 1]) ||
            (piece.hole = probe(self, at)) == HOLE_KINDS)
            continue;
        size_t digits = text_count_digits(text_from(text, at));
        bool is_grouped = stencil->grouping_mark != '\0' && text.data[at + digits] == stencil->grouping_mark;
        piece.usual_digits = (uint8_t)(piece.hole != HOLE_COUNT && digits <= 8 && !is_grouped ? digits : 0);
        if (!add_piece(self, piece, begin, stencil->is_padded ? start_of_padding(text.data, begin, at) : at))
            return false;
        begin = end;
    }
    return add_piece(self, (StencilPiece){.hole = HOLE_UNUSED, .is_last = true}, begin, self->model->end);
}

static bool reads_its_model(const Cutter *self, const Stencil *stencil) {
    const StencilModel *model = self->model;
    const PerfLine *line = &self->line;
    double numbers[HOLE_KINDS] = {line->count.value, line->running_pct, line->run_ns};
    Text text = {model->text.data + model->begin, model->end - model->begin};
    return stencil_read(stencil, text, numbers) && !differ(numbers[HOLE_COUNT], line->count.value) &&
           !differ(numbers[HOLE_RUNNING_PCT], line->running_pct) && !differ(numbers[HOLE_RUN_NS], line->run_ns);
}

static bool keep_pieces(Cutter *self, Arena *arena, Stencil *out, Error *err) {
    const StencilModel *model = self->model;
    StencilPiece *pieces = arena_copy(arena, self->pieces, self->count * sizeof *pieces, err);
    char *text = pieces != NULL ? ARENA_ARRAY(arena, char, model->end - model->begin + STENCIL_SLACK, err) : NULL;
    for (StencilPiece *piece = pieces; text != NULL && piece < pieces + self->count; text += piece++->size)
        piece->text = memcpy(text, piece->text, piece->size);
    out->pieces = pieces;
    return text != NULL;
}

/* Appends ranges for `size` bytes of the model, and for any after those. `holes` tells the digits that may vary. */
static void add_ranges(const char *text, const bool *holes, size_t size, ByteRanges **next) {
    for (size_t at = 0; at < round_up(size, sizeof(StencilBytes)); at++) {
        ByteRanges *ranges = *next + at / sizeof(StencilBytes);
        ranges->low[at % sizeof(StencilBytes)] = (uint8_t)(at >= size || holes[at] ? '0' : text[at]);
        ranges->span[at % sizeof(StencilBytes)] = at >= size ? UINT8_MAX : holes[at] ? 9 : 0;
    }
    *next += divide_up(size, sizeof(StencilBytes));
}

/* For a model without padding or grouping, whose first number is its count. Its pieces still lie in the model. */
static bool draw_outline(const Cutter *self, Arena *arena, StencilOutline *out, Error *err) {
    const char *text = self->pieces[0].text;
    size_t size = self->model->end - self->model->begin;
    bool holes[LONGEST_MODEL + 2] = {0};
    if (self->pieces[0].hole != HOLE_COUNT)
        return true;
    for (const StencilPiece *piece = self->pieces; !piece->is_last; piece++) {
        size_t begin = (size_t)(piece->text + piece->size - text), end = (size_t)(piece[1].text - text);
        size_t digits = text_count_digits((Text){text + begin, end - begin});
        if (piece->hole != HOLE_UNUSED && digits + piece->decimals > EXACT_DIGITS)
            return true;
        for (size_t at = begin; at < end; at++)
            holes[at] = ascii_is_digit(text[at]);
        if (piece->hole != HOLE_UNUSED) {
            out->numbers[piece->hole].from_end = (uint16_t)(size - begin - digits);
            out->numbers[piece->hole].digits = (uint8_t)digits;
            out->numbers[piece->hole].decimals = piece->decimals;
        }
    }
    out->before = self->pieces[0].size;
    out->after = out->numbers[HOLE_COUNT].from_end;
    size_t count = divide_up(out->before, sizeof(StencilBytes)) + divide_up(out->after, sizeof(StencilBytes));
    ByteRanges *next = arena_alloc(arena, count * sizeof *next, err);
    if ((out->ranges = next) == NULL)
        return false;
    add_ranges(text, holes, out->before, &next);
    add_ranges(text + size - out->after, holes + size - out->after, out->after, &next);
    return true;
}

bool stencil_make(const StencilModel *model, Arena *arena, Stencil *out, Error *err) {
    Cutter cutter = {model};
    *out = (Stencil){0};
    if (model->text.size > LONGEST_MODEL || !parse(model, model->text.data, &cutter.line))
        return true;
    memcpy(cutter.copy, model->text.data, model->text.size);
    Stencil stencil = {.pieces = cutter.pieces, .is_padded = cutter.line.syntax == SYNTAX_TEXT};
    if (stencil.is_padded)
        stencil.grouping_mark = perf_other_mark(model->decimal);
    if (!cut_pieces(&cutter, &stencil) || !reads_its_model(&cutter, &stencil))
        return true;
    *out = stencil;
    return (stencil.is_padded || draw_outline(&cutter, arena, &out->outline, err)) &&
           keep_pieces(&cutter, arena, out, err);
}
