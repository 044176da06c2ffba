/* `perf stat -x`. Nothing is quoted, and the separator also turns up in thread names, in events and as the decimal
 * mark. So fields are told by their shape, from the front and from the run time and percentage near the end. */
#include "counters/perf_stat/line.h"

enum { MAX_FIELDS = 48, LOOKAHEAD = 6 };

typedef struct {
    Text fields[MAX_FIELDS + LOOKAHEAD]; /* Those just past `count` are empty. */
    size_t count, at;
    char separator; /* Its first character that is no space, if it has one. */
} Fields;

static Text tidy(Text field) {
    if (field.size == 0 || (field.data[0] > '"' && field.data[field.size - 1] > '"'))
        return field;
    field = text_trim(field);
    bool quoted = field.size >= 2 && field.data[0] == '"' && field.data[field.size - 1] == '"';
    return quoted ? text_trim((Text){field.data + 1, field.size - 2}) : field;
}

static void split(Text text, const Separator *separator, Fields *out) {
    size_t size = strlen(separator->text), start = 0, count = 0;
    char first = separator->text[0];
    for (size_t at = 0; at < text.size && count + 1 < MAX_FIELDS; at++) {
        if (LIKELY(text.data[at] != first) || (size > 1 && !text_starts(text_from(text, at), separator->text)) ||
            (first == ' ' && at == start + 4 && text_starts(text_from(text, start), "<not")))
            continue;
        out->fields[count++] = tidy((Text){text.data + start, at - start});
        start = at + size;
        at = start - 1;
    }
    out->fields[count++] = tidy(text_from(text, start));
    for (size_t i = 0; i < LOOKAHEAD; i++)
        out->fields[count + i] = text_from(text, text.size);
    out->count = count;
    out->at = 0;
    out->separator = (char)(size == 1 ? first : '\0');
}

static bool is_digits(Text text) { return text.size > 0 && text_count_digits(text) == text.size; }
static bool starts_value(Text text) { return text.size > 0 && (ascii_is_digit(text.data[0]) || text.data[0] == '<'); }

/* Fields `first` to `last` as one, with the separators between them. */
static Text joined(const Fields *in, size_t first, size_t last) {
    const Text *fields = in->fields;
    return tidy((Text){fields[first].data, (size_t)(fields[last].data + fields[last].size - fields[first].data)});
}

static bool splits_decimals(const Fields *in) { return in->separator == ',' || in->separator == '.'; }

static void take_time(Fields *in, PerfLine *line) {
    Text first = in->fields[0], second = in->fields[1];
    PerfNumber count;
    if (text_is(first, "summary")) {
        line->summary = true;
        in->at = 1;
    } else if (perf_time(first, line)) {
        bool is_fraction =
            splits_decimals(in) && is_digits(first) && is_digits(second) && (second.size == 2 || second.size == 6);
        line->timed =
            line->exact_time || (!is_fraction && (perf_value(second, &count) || perf_scope_kind(second) != SCOPE_NONE));
        in->at = line->timed;
    }
}

/* As on the lines of further metrics and their groups, whose padding varies. */
static bool is_without_count(const Text *field) {
    return field[0].size == 0 && !event_is_possible(field[1]) &&
           (!event_is_possible(field[2]) || text_starts(field[2], "Topdown"));
}

static void take_scope(Fields *in, PerfLine *line) {
    size_t first = in->at;
    const Text *field = &in->fields[first];
    PerfNumber count;
    if (perf_value(*field, &count) && (field[1].size == 0 || starts_value(field[1]) || in->separator != ' '))
        return;
    for (size_t last = first; last + 1 < in->count && in->fields[last].size > 0; last++) {
        Text scope = joined(in, first, last);
        ScopeKind kind = perf_scope_kind(scope);
        const Text *next = &in->fields[last + 1];
        if (kind == SCOPE_NONE || (kind == SCOPE_THREAD && next->size > 0 && !starts_value(*next)))
            continue;
        bool counted =
            kind == SCOPE_GROUP && is_digits(next[0]) && (starts_value(next[1]) || is_without_count(next + 1));
        line->scope = scope;
        in->at = last + 1 + counted;
        return;
    }
}

static bool take_value(Fields *in, PerfNumber *out) {
    size_t last = in->at + (splits_decimals(in) && is_digits(in->fields[in->at]) && is_digits(in->fields[in->at + 1]));
    Text text = joined(in, in->at, last);
    in->at = last + 1;
    return perf_value(text, out);
}

static size_t count_slashes(Text text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '/';
    return count;
}

/* The last field of the event that starts at `first`, which ends before `limit`. */
static size_t event_end(const Fields *in, size_t first, size_t limit) {
    if (first + 1 == limit)
        return first;
    if (in->separator != '\0' && strchr(":-._", in->separator) != NULL) {
        bool cgroup = limit > first + 1 && count_slashes(in->fields[limit - 1]) > 0 &&
                      count_slashes(joined(in, first, limit - 2)) % 2 == 0 && !text_is(in->fields[first], "mem");
        return limit - 1 - cgroup;
    }
    if (in->separator == ' ')
        return first + (text_is(in->fields[first], "raw") || text_starts(in->fields[first + 1], "["));
    if (count_slashes(in->fields[first]) == 1 && !text_starts(in->fields[first], "mem:"))
        for (size_t last = first + 1; last < limit; last++)
            if (count_slashes(in->fields[last]) > 0)
                return last;
    return first;
}

/* Gives the fields that a percentage at `at` takes, or 0. */
static size_t read_percentage(const Fields *in, size_t at, bool exact, double *out) {
    const Text *field = &in->fields[at];
    size_t size = splits_decimals(in) && is_digits(field[0]) && is_digits(field[1]) && field[1].size == 2 ? 2 : 1;
    Text text = joined(in, at, at + size - 1);
    PerfNumber count;
    if ((exact && (text.size < 4 || ascii_is_digit(text.data[text.size - 3]))) || !perf_decimal(text, &count) ||
        count.value > (exact ? 999 : 100))
        return 0;
    *out = count.value;
    return size;
}

/* Finds the run time, after `first`; gives the number of fields if there is none. */
static size_t find_tail(const Fields *in, size_t first, bool exact, PerfLine *line, size_t *end) {
    for (size_t at = first; at + 1 < in->count; at++) {
        PerfNumber run;
        size_t size = is_digits(in->fields[at]) ? read_percentage(in, at + 1, exact, &line->running_pct) : 0;
        if (size > 0 && perf_decimal(in->fields[at], &run)) {
            line->run_ns = run.value;
            line->has_tail = true;
            *end = at + 1 + size;
            return at;
        }
    }
    return *end = in->count;
}

static bool has_exact_tail(const Fields *in, size_t first) {
    PerfLine ignored;
    size_t end;
    return find_tail(in, first, true, &ignored, &end) < in->count;
}

/* Reads a spread that ends at field `last`, and gives the fields that it takes. */
static size_t read_spread(const Fields *in, size_t last, PerfLine *line) {
    Text text = in->fields[last];
    if (!text_ends(text, "%"))
        return 0;
    size_t size =
        splits_decimals(in) && text_count_digits(text) + 1 == text.size && is_digits(in->fields[last - 1]) ? 2 : 1;
    text = joined(in, last + 1 - size, last);
    text.size--;
    PerfNumber count;
    if (!perf_decimal(text, &count))
        return text_ends(text, "nan") || text_ends(text, "inf");
    line->spread_pct = count.value;
    return size;
}

static bool has_event_before_tail(const Fields *in, const PerfLine *line, size_t tail) {
    for (size_t i = 1; line->has_tail && i < tail; i++)
        if (event_is_well_known(in->fields[i]) || (in->fields[i - 1].size == 0 && i >= 2 && i + 1 == tail &&
                                                   in->fields[i].size > 0 && !starts_value(in->fields[i])))
            return true;
    return false;
}

/* As in "1234,,cycles", whatever a spreadsheet has done to the fields around them. */
static bool has_count_and_event(const Fields *in) {
    for (const Text *field = in->fields; in->separator != ' ' && field + 2 < in->fields + in->count; field++)
        if (starts_value(field[0]) && (field[1].size == 0 || unit_is_well_known(field[1])) &&
            event_is_well_known(field[2]))
            return true;
    return false;
}

static LineKind judge_unread(const Fields *in, PerfLine *line) {
    size_t end, tail = find_tail(in, 1, true, line, &end);
    return has_event_before_tail(in, line, tail) || has_count_and_event(in) ? LINE_BROKEN : LINE_OTHER;
}

/* A line without a count has a run time only if it names a group of metrics, which takes more fields. */
static bool is_metric(const Fields *in) {
    PerfLine ignored;
    size_t end;
    return find_tail(in, in->at, true, &ignored, &end) == in->count || in->count > end + 2;
}

static bool take_event(Fields *in, PerfLine *line, size_t *end) {
    size_t first = in->at, limit = find_tail(in, first + 1, true, line, end);
    bool exact = line->has_tail;
    if (!exact)
        limit = find_tail(in, first + 1, false, line, end);
    while (!line->has_tail && limit > first + 1 && in->fields[limit - 1].size == 0)
        limit--;
    limit -= limit > first + 1 ? read_spread(in, limit - 1, line) : 0;
    if (line->has_tail && isnan(line->spread_pct))
        read_spread(in, *end, line);
    if (limit <= first)
        return false;
    size_t last = event_end(in, first, limit);
    line->event = joined(in, first, last);
    if (last + 1 < limit)
        line->cgroup = in->fields[last + 1];
    line->certain = exact;
    return event_is_possible(line->event) && last + 2 >= limit && (exact || !starts_value(line->cgroup));
}

LineKind perf_csv_line(Text text, const Separator *separator, PerfLine *line) {
    Fields in;
    split(text, separator, &in);
    perf_line_start(line, SYNTAX_CSV);
    if (in.count < 2)
        return LINE_OTHER;
    take_time(&in, line);
    take_scope(&in, line);
    const Text *field = &in.fields[in.at];
    if (is_without_count(field) && in.at + 2 < in.count)
        return has_count_and_event(&in) ? LINE_BROKEN : is_metric(&in) ? LINE_METRIC : LINE_OTHER;
    if (!take_value(&in, &line->count) || in.at >= in.count)
        return judge_unread(&in, line);
    field = &in.fields[in.at];
    line->has_unit_field = in.at + 1 < in.count && (field[0].size == 0 || unit_is_well_known(field[0]) ||
                                                    (event_is_possible(field[1]) && !event_is_well_known(field[0])));
    if (line->has_unit_field)
        line->unit = in.fields[in.at++];
    size_t end;
    bool odd_unit = starts_value(line->unit) && !ascii_is_letter(line->unit.data[line->unit.size - 1]);
    if (odd_unit || !take_event(&in, line, &end) || (line->has_tail && !line->has_unit_field))
        return judge_unread(&in, line);
    line->overruns = in.count > end + 4 && has_exact_tail(&in, end);
    bool usual_unit = line->unit.size == 0 || unit_is_well_known(line->unit);
    line->certain = (line->exact_time && (line->has_unit_field || event_is_well_known(line->event))) ||
                    (isnan(line->count.value) && (line->has_tail || line->timed)) ||
                    (line->certain && (usual_unit || end + 2 == in.count)) ||
                    (line->has_tail && event_is_well_known(line->event));
    return LINE_COUNTER;
}

bool perf_csv_holds_piece(Text text, const Separator *separator) {
    Fields in;
    split(text, separator, &in);
    for (const Text *field = in.fields; in.separator != ' ' && field + 2 < in.fields + in.count; field++)
        if (perf_value(field[0], &(PerfNumber){0}) && (field[1].size == 0 || text_is(field[1], "msec")) &&
            event_is_possible(field[2]))
            return true;
    return (in.fields[0].size == 0 || event_is_well_known(in.fields[0])) && has_exact_tail(&in, 1);
}

bool perf_csv_is_line_end(Text text, const Separator *separator) {
    Fields in;
    PerfLine line;
    size_t end;
    split(text, separator, &in);
    size_t tail = find_tail(&in, 0, true, &line, &end);
    bool has_metric_fields = end + 2 <= in.count; /* Further from the start, they might be any table's columns. */
    return in.separator != ' ' && tail < in.count &&
           (line.running_pct == 100 || (has_metric_fields && (tail <= 1 || in.fields[end].size == 0)));
}

static bool is_in_separator(char c) { return !ascii_is_digit(c) && c != '\0' && c != '"'; }

/* Several spaces are a separator only if all the gaps before are made of it. Otherwise they pad a table's columns. */
static bool is_padding(Text gap, Text before) {
    size_t spaces = 0;
    before = text_trim(before);
    for (size_t i = 0; text_starts(gap, "  ") && i < before.size; i++) {
        if (before.data[i] != ' ' && spaces % gap.size != 0)
            return true;
        spaces = before.data[i] == ' ' ? spaces + 1 : 0;
    }
    return false;
}

bool perf_csv_next_separator(Text text, size_t *at, Separator *out) {
    for (; *at + 1 < text.size; ++*at) {
        if (!ascii_is_digit(text.data[*at]) || !is_in_separator(text.data[*at + 1]))
            continue;
        Text gap = {text.data + *at + 1, 0}, rest = text_from(text, *at + 1);
        while (gap.size < rest.size && is_in_separator(gap.data[gap.size]))
            gap.size++;
        rest = text_from(rest, gap.size);
        size_t whole = text_count_digits(rest);
        gap = text_trim(gap).size > 0 ? text_trim(gap) : text_holds(gap, "\t") ? text_of("\t") : gap;
        if (gap.size > MAX_SEPARATOR || (gap.size == 1 && ascii_is_letter(gap.data[0])) || whole == 0 || whole > 3 ||
            whole == rest.size || (rest.data[whole] != '.' && rest.data[whole] != ',') ||
            text_count_digits(text_from(rest, whole + 1)) != 2 || is_padding(gap, (Text){text.data, *at + 1}))
            continue;
        *out = (Separator){0};
        memcpy(out->text, gap.data, gap.size);
        ++*at;
        return true;
    }
    return false;
}
