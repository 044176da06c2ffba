/* The default output of `perf stat`. Columns move between versions, and people indent them anew, so it is read by
 * words. */
#include "counters/perf_stat/line.h"

typedef struct {
    Text rest;
    size_t gap; /* The white space before the word that was taken last. */
} Words;

static Text take_word(Words *words) {
    const char *at = words->rest.data, *end = at + words->rest.size;
    while (end - at >= 8 && memcmp(at, "        ", 8) == 0)
        at += 8;
    while (at < end && ascii_is_blank(*at))
        at++;
    const char *start = at;
    while (at < end && !ascii_is_blank(*at))
        at++;
    words->gap = (size_t)(start - words->rest.data);
    words->rest = (Text){at, (size_t)(end - at)};
    return (Text){start, (size_t)(at - start)};
}

static Text peek_word(Words words) { return take_word(&words); }
static Text spanning(Text first, Text last) { return (Text){first.data, (size_t)(last.data + last.size - first.data)}; }

/* A copy from a web page or a terminal may have turned the narrow spaces between groups into plain ones. */
static bool take_value(Words *words, PerfNumber *out) {
    Words ahead = *words;
    Text text = take_word(&ahead);
    if (text.size == 4 && text_starts(text, "<not"))
        text = spanning(text, take_word(&ahead));
    for (bool grouped = text.size <= 3;
         grouped && text_starts(ahead.rest, " ") && text_count_digits(text_from(ahead.rest, 1)) == 3;)
        text = spanning(text, take_word(&ahead));
    if (!perf_grouped_value(text, out))
        return false;
    *words = ahead;
    return true;
}

static void take_time(Words *words, PerfLine *line) {
    Words ahead = *words;
    Text word = take_word(&ahead);
    if (memchr(word.data, '.', word.size) == NULL || !perf_time(word, line))
        return;
    PerfNumber count;
    line->timed = line->exact_time ||
                  (peek_word(ahead).data > ahead.rest.data + 1 &&
                   (perf_scope_kind(peek_word(ahead)) == SCOPE_CPU || perf_grouped_value(peek_word(ahead), &count)));
    if (line->timed)
        *words = ahead;
}

static void note_decimal(Text number, PerfLine *line, double *out) {
    PerfNumber count;
    number.size -= text_ends(number, "%");
    if (!perf_decimal(number, &count))
        return;
    line->decimal = (char)(count.decimal != '\0' ? count.decimal : line->decimal);
    if (out != NULL)
        *out = count.value;
}

/* Whether a count and an event follow, set out as in perf's columns. */
static bool starts_columns(Words words) {
    PerfNumber count;
    if (!take_value(&words, &count))
        return false;
    Text word = take_word(&words);
    if (unit_is_well_known(word))
        return event_is_possible(take_word(&words));
    return words.gap > 1 ? event_is_possible(word) : event_is_well_known(word);
}

static bool holds_columns(Words words) {
    Words ahead = words;
    for (Text word; (word = take_word(&ahead)).size > 0; words = ahead)
        if ((ascii_is_digit(word.data[0]) || word.data[0] == '<') && starts_columns(words))
            return true;
    return false;
}

/* Reads the metric and the percentages, which are all that is left of the line. */
static void read_tail(Text tail, PerfLine *line) {
    line->has_tail = true;
    Words words = {tail};
    if (text_take(&words.rest, "#")) {
        note_decimal(take_word(&words), line, NULL);
        line->has_metric = line->decimal != '\0';
    }
    line->overruns = holds_columns(words);
    for (tail = text_trim(tail); text_ends(tail, ")") || text_ends(tail, "]"); tail = text_trim(tail)) {
        const char *open = memrchr(tail.data, text_ends(tail, ")") ? '(' : '[', tail.size);
        if (open == NULL)
            return;
        Text inside = text_trim((Text){open + 1, (size_t)(tail.data + tail.size - open - 2)});
        bool spread = text_take(&inside, "+-");
        text_take(&inside, "scaled from");
        if (text_ends(inside, "%"))
            note_decimal(text_trim(inside), line, spread ? &line->spread_pct : &line->running_pct);
        tail.size = (size_t)(open - tail.data);
    }
}

/* People add notes there too. */
static bool starts_tail(Text word) {
    return word.size > 0 && (word.data[0] == '#' || text_starts(word, "//") || text_starts(word, "<-") ||
                             (word.data[0] == '(' && !text_starts(word, "(msec)")) ||
                             (word.data[0] == '[' && (word.size == 1 || ascii_is_digit(word.data[1]))));
}

static bool is_unit(Text word, size_t gap, Text next) {
    if (gap != 1 && !unit_is_well_known(word))
        return false;
    if (next.size == 0 || starts_tail(next) || !event_is_possible(next) || text_is(word, "raw"))
        return false;
    bool plain = true;
    for (size_t i = 0; i < word.size; i++)
        plain &= strchr("-_:.=", word.data[i]) == NULL;
    return unit_is_well_known(word) || (plain && !event_is_well_known(word));
}

static bool take_event(Words *words, PerfLine *line) {
    Text word = take_word(words), next = peek_word(*words);
    if (is_unit(word, words->gap, next)) {
        line->unit = word;
        word = take_word(words);
        next = peek_word(*words);
    }
    if (text_starts(next, "(msec)")) {
        line->unit = text_of("msec");
        take_word(words);
    } else if ((text_starts(next, "0x") && text_is(word, "raw")) || (text_starts(next, "[") && !starts_tail(next))) {
        word = spanning(word, take_word(words));
    }
    line->event = word;
    word = take_word(words);
    if (word.size > 0 && !starts_tail(word)) {
        if (text_count_digits(word) == word.size || (words->gap == 1 && memchr(word.data, '/', word.size) == NULL &&
                                                     line->event.size < 20 && !event_is_well_known(line->event)))
            return false;
        line->cgroup = word;
        word = take_word(words);
    }
    if (starts_tail(word))
        read_tail(spanning(word, words->rest), line);
    return event_is_possible(line->event) && (word.size == 0 || line->has_tail);
}

static bool take_counter(Words words, PerfLine *line) {
    PerfLine read = *line;
    bool padded = text_starts(words.rest, "  ");
    if (!take_value(&words, &read.count) || !take_event(&words, &read))
        return false;
    *line = read;
    line->certain = line->exact_time && (padded || line->has_tail || event_is_well_known(line->event));
    return true;
}

/* A thread's name may hold spaces, and a part of it may look like a whole scope, as in "pool-1 io-4242". If no counter
 * follows any scope, `words` is left after the first. */
static bool take_scoped_counter(Words *words, PerfLine *line) {
    enum { LONGEST_SCOPE = 48 };
    Words ahead = *words;
    Text first = take_word(&ahead);
    for (Text scope = first; scope.size <= LONGEST_SCOPE; scope = spanning(first, take_word(&ahead))) {
        ScopeKind kind = perf_scope_kind(scope);
        if (kind != SCOPE_NONE) {
            Words rest = ahead;
            Text cpus = take_word(&rest);
            if (kind != SCOPE_GROUP || text_count_digits(cpus) < cpus.size || event_is_possible(peek_word(rest)))
                rest = ahead;
            *words = line->scope.size == 0 ? rest : *words;
            line->scope = scope;
            if (take_counter(rest, line))
                return true;
        }
        if (ahead.rest.size == 0)
            break;
    }
    return false;
}

/* Either a bare metric, or one after the name of its group, such as "TopdownL1 (cpu_core)". */
static LineKind take_metric(Words words, PerfLine *line) {
    Text word = take_word(&words);
    line->continues = starts_tail(word);
    if (line->continues) {
        read_tail(spanning(word, words.rest), line);
        return LINE_METRIC;
    }
    if (word.size == 0 && line->exact_time)
        return LINE_METRIC;
    Text next = peek_word(words);
    bool named = word.size > 0 && word.data[0] >= 'A' && word.data[0] <= 'Z' && !event_is_well_known(word) &&
                 (next.size == 0 || starts_tail(next));
    return named && (text_holds(words.rest, "#") || text_starts(word, "Topdown") || text_starts(word, "Pipeline"))
               ? LINE_METRIC
               : LINE_OTHER;
}

LineKind perf_text_line(Text text, PerfLine *line) {
    Words words = {text};
    perf_line_start(line, SYNTAX_TEXT);
    take_time(&words, line);
    if (take_counter(words, line) || (!text_starts(peek_word(words), "#") && take_scoped_counter(&words, line)))
        return LINE_COUNTER;
    return take_metric(words, line);
}

/* Whether the words are a counter line from its count on, or from its event on. */
static bool is_line_end(Words words) {
    PerfLine line;
    perf_line_start(&line, SYNTAX_TEXT);
    if (starts_columns(words))
        return take_counter(words, &line);
    return take_event(&words, &line) && (line.has_metric || !isnan(line.running_pct) || !isnan(line.spread_pct));
}

bool perf_text_holds_piece(Text text) {
    enum { MAX_WORDS = 32 };
    Words words = {text};
    for (int i = 0; i < MAX_WORDS && words.rest.size > 0; i++, take_word(&words))
        if (is_line_end(words))
            return true;
    return starts_columns((Words){text}) || text_holds(text, "<not");
}

bool perf_text_footer(Text text, PerfNumber *seconds) {
    Words words = {text};
    Text number = take_word(&words);
    return text_holds(words.rest, "seconds time elapsed") && perf_decimal(number, seconds);
}
