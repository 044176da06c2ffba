#include "counters/perf_stat/line.h"
#include "storage/base/value_text.h"

enum { MAX_DIGITS = 64, EXACT_DIGITS = 15 };

static bool is_mark(char c) { return c == '.' || c == ','; }

static double number_of(Text whole, Text fraction) {
    while (fraction.size > 0 && fraction.data[fraction.size - 1] == '0')
        fraction.size--;
    if (whole.size + fraction.size <= EXACT_DIGITS) {
        int64_t digits = 0, scale = 1;
        for (size_t i = 0; i < whole.size; i++)
            digits = digits * 10 + (whole.data[i] - '0');
        for (size_t i = 0; i < fraction.size; i++, scale *= 10)
            digits = digits * 10 + (fraction.data[i] - '0');
        return scale == 1 ? (double)digits : (double)digits / (double)scale;
    }
    char buffer[2 * MAX_DIGITS + 1], *end = mempcpy(buffer, whole.data, whole.size);
    *end++ = '.';
    end = mempcpy(end, fraction.data, fraction.size);
    Datum datum;
    Error ignored;
    return datum_parse(TYPE_DOUBLE, (Text){buffer, (size_t)(end - buffer)}, &datum, &ignored) ? datum.f : NAN;
}

bool perf_decimal(Text text, PerfNumber *out) {
    Text whole = {text.data, text_count_digits(text)}, fraction = text_from(text, whole.size);
    if (whole.size == 0 || text.size > MAX_DIGITS)
        return false;
    *out = (PerfNumber){.whole = fraction.size == 0};
    if (!out->whole) {
        out->decimal = fraction.data[0];
        fraction = text_from(fraction, 1);
        if (!is_mark(out->decimal) || fraction.size == 0 || text_count_digits(fraction) != fraction.size)
            return false;
    }
    out->value = number_of(whole, fraction);
    return true;
}

bool perf_value(Text text, PerfNumber *out) {
    if (text.size == 0 || text.data[0] != '<')
        return perf_decimal(text, out);
    *out = (PerfNumber){.value = NAN, .not_counted = text_is(text, "<not counted>")};
    return out->not_counted || text_is(text, "<not supported>");
}

static char take_mark(Text *text) {
    static const char *const spaces[] = {"\xe2\x80\xaf", "\xc2\xa0", "\xe2\x80\x99", "\xe2\x80\x89", "'", " "};
    char mark = text->data[0];
    if (is_mark(mark)) {
        *text = text_from(*text, 1);
        return mark;
    }
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (text_take(text, spaces[i]))
            return ' ';
    return '\0';
}

bool perf_grouped_value(Text text, PerfNumber *out) {
    size_t size = text_count_digits(text), first = size, groups = 1;
    if (size == 0 || size == text.size || text.size > MAX_DIGITS)
        return perf_value(text, out);
    char digits[MAX_DIGITS], grouping = '\0', decimal = '\0';
    Text fraction = {text.data, 0};
    memcpy(digits, text.data, size);
    size_t group = 3;
    for (text = text_from(text, size); text.size > 0; groups++) {
        char mark = take_mark(&text);
        size_t next = text_count_digits(text);
        bool may_group = first <= 3 && digits[0] != '0' && (grouping == '\0' || mark == grouping);
        if (mark == '\0' || next == 0)
            return false;
        if (next == text.size && is_mark(mark) && mark != grouping && (!may_group || next != 3)) {
            decimal = mark;
            fraction = text;
            break;
        }
        if (!may_group || (next != 3 && next != 2))
            return false;
        grouping = mark;
        memcpy(digits + size, text.data, group = next);
        size += next;
        text = text_from(text, next);
    }
    *out = (PerfNumber){number_of((Text){digits, size}, fraction), .decimal = decimal, .whole = decimal == '\0'};
    if (decimal == '\0' && groups == 2 && is_mark(grouping))
        out->doubtful_mark = grouping;
    else if (decimal == '\0')
        out->decimal = perf_other_mark(grouping);
    return group == 3;
}

bool perf_time(Text text, PerfLine *line) {
    size_t whole = text_count_digits(text), places = text.size - MIN(whole + 1, text.size);
    if (whole == 0 || whole > TIME_DECIMALS || places > TIME_DECIMALS ||
        (whole < text.size && (!is_mark(text.data[whole]) || text_count_digits(text_from(text, whole + 1)) != places)))
        return false;
    line->time_ns = 0;
    for (size_t i = 0; i < whole; i++)
        line->time_ns = line->time_ns * 10 + (text.data[i] - '0');
    for (size_t i = 0; i < TIME_DECIMALS; i++)
        line->time_ns = line->time_ns * 10 + (i < places ? text.data[whole + 1 + i] - '0' : 0);
    line->exact_time = places == TIME_DECIMALS;
    return line->timed = true;
}

static bool take_numbered(Text *text, const char *prefix) {
    Text rest = *text;
    if (!text_take(&rest, prefix))
        return false;
    text_take(&rest, "-"); /* An id that perf could not find is -1. */
    size_t digits = text_count_digits(rest);
    *text = digits > 0 ? text_from(rest, digits) : *text;
    return digits > 0;
}

ScopeKind perf_scope_kind(Text text) {
    static const char *const levels[] = {"-D", "-CLS", "-C", "-L", "-ID"};
    Text rest = text;
    if (text.size == 0 || !ascii_is_digit(text.data[text.size - 1]))
        return SCOPE_NONE;
    if (take_numbered(&rest, "CPU") && rest.size == 0)
        return SCOPE_CPU;
    rest = text;
    if (take_numbered(&rest, "S") || take_numbered(&rest, "N")) {
        for (size_t i = 0; i < COUNT_OF(levels); i++)
            take_numbered(&rest, levels[i]);
        if (rest.size == 0)
            return SCOPE_GROUP;
    }
    while (text.size > 0 && ascii_is_digit(text.data[text.size - 1]))
        text.size--;
    return text_ends(text, "-") ? SCOPE_THREAD : SCOPE_NONE;
}
