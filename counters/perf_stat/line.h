/* One line of `perf stat` output, in any of its three syntaxes, read without regard to the lines around it.
 *
 *     CSV    [time] [where [n]] value unit event [cgroup] [spread%] run_ns running% [metric metric_unit]
 *     text   [time] [where [n]] value [unit] event [cgroup] [# metric] [( +- spread% )] [(running%)]
 *     JSON   one object, which need not be valid
 */
#pragma once
#include "counters/perf_stat/event_names.h"
#include <math.h>

typedef enum {
    LINE_OTHER,
    LINE_COUNTER,
    LINE_METRIC, /* No sample. In text it may carry the percentages of the counter above it. */
    LINE_BROKEN  /* Surely a counter line, but it cannot be read. */
} LineKind;

typedef enum { SYNTAX_UNKNOWN, SYNTAX_TEXT, SYNTAX_CSV, SYNTAX_JSON } Syntax;
enum { TIME_DECIMALS = 9 };

/* A number that is absent is NaN, throughout the reader. */
typedef struct {
    double value;
    /* A single mark before three digits groups them, unless it proves to be the run's decimal mark. */
    char doubtful_mark;
    char decimal; /* The decimal mark, if the number shows it. */
    bool whole;
    bool not_counted; /* `<not counted>`, as against `<not supported>`. */
} PerfNumber;

typedef struct {
    Syntax syntax;
    bool timed, summary;
    bool exact_time; /* With perf's nine decimals. */
    bool has_tail;   /* CSV: run time and percentage. Text: a metric or a percentage. */
    bool has_metric; /* Text: a number with a fraction follows the #. */
    bool certain;    /* Other programs print nothing like it. */
    bool has_unit_field;
    bool continues; /* A metric that belongs to the line above. */
    bool overruns;  /* Another counter follows it, with no line break between. */
    char decimal;   /* The decimal mark, if a metric or a percentage shows it. */
    int64_t time_ns;
    Text scope, cgroup, event, unit;
    PerfNumber count;
    double run_ns, running_pct, spread_pct;
    char scope_buffer[24];
} PerfLine;

enum { MAX_SEPARATOR = 7 };
typedef struct {
    char text[MAX_SEPARATOR + 1];
} Separator;

/* Each takes a line without white space at its start. */
LineKind perf_csv_line(Text text, const Separator *separator, PerfLine *line);
LineKind perf_text_line(Text text, PerfLine *line);
LineKind perf_json_line(Text text, PerfLine *line);

/* Finds a CSV line's separator by its run time and percentage, from `*at` on; ask again for the next candidate. */
bool perf_csv_next_separator(Text text, size_t *at, Separator *out);
/* For a line that could not be read: whether it holds a piece of a counter line, such as other output leaves of one. */
bool perf_csv_holds_piece(Text text, const Separator *separator);
bool perf_text_holds_piece(Text text);
/* Whether it is what a cut within an event's name or its run time leaves of a line. */
bool perf_csv_is_line_end(Text text, const Separator *separator);
/* The seconds of the line that closes a block of text. */
bool perf_text_footer(Text text, PerfNumber *seconds);

/* A run's decimal mark after this line, given the one before it, which may be NUL. */
static inline char perf_decimal_after(const PerfLine *line, char before) {
    return (char)(line->count.decimal != '\0' ? line->count.decimal : before != '\0' ? before : line->decimal);
}

/* The parts that the syntaxes share. Each reads the whole of `text`. */

static inline void perf_line_start(PerfLine *line, Syntax syntax) {
    *line = (PerfLine){syntax, .count.value = NAN, .run_ns = NAN, .running_pct = NAN, .spread_pct = NAN};
}
/* The mark that groups digits where this one is the decimal mark, and the reverse. */
static inline char perf_other_mark(char mark) { return (char)(mark == '.' ? ',' : mark == ',' ? '.' : '\0'); }
/* Digits, perhaps with a fraction after a point or a comma. */
bool perf_decimal(Text text, PerfNumber *out);
/* The same, or `<not counted>` or `<not supported>`. */
bool perf_value(Text text, PerfNumber *out);
/* The same, perhaps with its digits grouped as in some locale. */
bool perf_grouped_value(Text text, PerfNumber *out);
bool perf_time(Text text, PerfLine *line);

typedef enum { SCOPE_NONE, SCOPE_CPU, SCOPE_GROUP, SCOPE_THREAD } ScopeKind;
/* The number of its CPUs may follow a group, such as S0-D0-C1. */
ScopeKind perf_scope_kind(Text text);
