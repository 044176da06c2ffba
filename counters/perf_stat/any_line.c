#include "counters/perf_stat/any_line.h"
#include "storage/base/calendar.h"

enum { LONGEST_LINE = 16 << 10 };

static bool make_plain(Text *text, Buffer *buffer, Error *err) {
    char *plain = buffer_room(buffer, text->size, err);
    if (plain == NULL)
        return false;
    size_t size = 0;
    for (Text rest = *text; rest.size > 0;) {
        if (text_take(&rest, "\xc2\xa0")) {
            plain[size++] = ' ';
            continue;
        }
        if (!text_take(&rest, "\033["))
            plain[size++] = rest.data[0];
        else
            while (rest.size > 0 && !ascii_is_letter(rest.data[0]))
                rest = text_from(rest, 1);
        rest = text_from(rest, MIN(rest.size, 1));
    }
    *text = (Text){plain, size};
    return true;
}

bool perf_line_is_plain(Text text) {
    return text.size == 0 ||
           (memchr(text.data, '\033', text.size) == NULL && memchr(text.data, '\xa0', text.size) == NULL);
}

Text perf_line_unindent(const Habit *habit, Text text) {
    while (text.size > 0 && (text.data[0] == ' ' || (text.data[0] == '\t' && habit->separator.text[0] != '\t')))
        text = text_from(text, 1);
    return text;
}

bool perf_line_tidy(const Habit *habit, Text *text, Buffer *buffer, Error *err) {
    if (!perf_line_is_plain(*text) && !make_plain(text, buffer, err))
        return false;
    text_take(text, "\xef\xbb\xbf");
    text_take(text, "^C");
    *text = perf_line_unindent(habit, *text);
    return true;
}

bool perf_line_is_heading(Text text) {
    return text_holds(text, "# started on ") || text_holds(text, "Performance counter stats");
}

static LineKind try_separator(Habit *habit, Text text, Separator separator, PerfLine *line, LineKind *worst) {
    LineKind kind = perf_csv_line(text, &separator, line);
    if (kind == LINE_COUNTER && (line->certain || !habit->certain))
        habit->separator = separator;
    *worst = kind == LINE_BROKEN ? kind : *worst;
    return kind;
}

static LineKind read_as_csv(Habit *habit, Text text, PerfLine *line) {
    enum { MAX_CANDIDATES = 6 };
    const Separator usual[] = {{","}, {";"}, {"\t"}, {"|"}, habit->separator};
    LineKind worst = LINE_OTHER;
    Separator separator;
    for (size_t at = 0, tried = 0; tried < MAX_CANDIDATES && perf_csv_next_separator(text, &at, &separator); tried++)
        if (try_separator(habit, text, separator, line, &worst) == LINE_COUNTER && line->has_tail)
            return LINE_COUNTER;
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (usual[i].text[0] != '\0' && usual[i].text[0] != ' ' && text_holds(text, usual[i].text) &&
            try_separator(habit, text, usual[i], line, &worst) == LINE_COUNTER &&
            (line->has_tail || !text_holds(line->event, " ") || event_is_well_known(line->event)))
            return LINE_COUNTER;
    return worst;
}

LineKind perf_any_line(Habit *habit, Text text, PerfLine *line) {
    LineKind kind;
    if (text.size == 0 || text.size > LONGEST_LINE)
        return LINE_OTHER;
    if ((text.data[0] == '{' || text.data[0] == '[' || text.data[0] == '"') &&
        (kind = perf_json_line(text, line)) != LINE_OTHER)
        return kind;
    if (habit->syntax == SYNTAX_CSV) {
        kind = perf_csv_line(text, &habit->separator, line);
        if (kind == LINE_COUNTER ? line->has_tail : kind == LINE_METRIC && habit->separator.text[0] != ' ')
            return kind;
    }
    if ((kind = perf_text_line(text, line)) != LINE_OTHER)
        return kind;
    return text.data[0] == '#' ? LINE_OTHER : read_as_csv(habit, text, line);
}

size_t perf_line_time_size(Text text) {
    size_t whole = text_count_digits(text);
    Text fraction = text_from(text, whole);
    return whole > 0 && text_take(&fraction, ".") && text_count_digits(fraction) == TIME_DECIMALS
               ? whole + 1 + TIME_DECIMALS
               : 0;
}

LineKind perf_line_within(Habit *habit, Text text, PerfLine *line) {
    enum { MAX_TRIES = 4 };
    if (text_holds(text, "\"counter-value\""))
        return perf_json_line(text_from(text, text_search(text, "{\"")), line) == LINE_COUNTER ? LINE_COUNTER
                                                                                               : LINE_BROKEN;
    for (size_t at = 1, tries = 0; at < text.size && tries < MAX_TRIES; at++) {
        if (ascii_is_digit(text.data[at - 1]) || perf_line_time_size(text_from(text, at)) == 0)
            continue;
        if (perf_any_line(habit, text_from(text, at), line) == LINE_COUNTER && line->timed && line->certain)
            return ascii_is_letter(text.data[at - 1]) ? LINE_BROKEN : LINE_COUNTER;
        tries++;
    }
    return LINE_OTHER;
}

bool perf_line_names_event(Text text, size_t first, size_t end) {
    for (size_t at = 0, start = 0, word = 0; at <= text.size && word < end; at++) {
        if (at < text.size && text.data[at] != '\0' && strchr(" \t,;", text.data[at]) == NULL)
            continue;
        if (word >= first && event_is_well_known((Text){text.data + start, at - start}))
            return true;
        word += at > start;
        start = at + 1;
    }
    return false;
}

/* As ctime prints it: "Fri Nov  5 14:44:30 2021". */
bool perf_start_time(Text text, int64_t *out) {
    enum { MONTH = 4, DAY = 7 };
    int64_t numbers[5] = {0};
    if (text.size < DAY)
        return false;
    int month = month_from_name((Text){text.data + MONTH, 3});
    text = text_from(text, DAY);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        while (text_take(&text, " ") || text_take(&text, ":"))
            continue;
        size_t digits = text_count_digits(text);
        if (digits == 0 || digits > (i + 1 == COUNT_OF(numbers) ? 4 : 2))
            return false;
        for (; digits > 0; digits--, text = text_from(text, 1))
            numbers[i] = numbers[i] * 10 + (text.data[0] - '0');
    }
    CivilDate date = {(int32_t)numbers[4], month, (int32_t)numbers[0]};
    if (month == 0 || !civil_is_valid(date))
        return false;
    *out = days_from_civil(date) * MICROS_PER_DAY + numbers[1] * MICROS_PER_HOUR + numbers[2] * MICROS_PER_MINUTE +
           numbers[3] * MICROS_PER_SECOND;
    return true;
}
