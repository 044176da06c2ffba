/* The output of sar, vmstat, turbostat and their like is one thing: sections of a heading and rows, repeated. A `Tool`
 * says how one of them differs from the rest, and the reader does the same for all:
 *
 *   Linux 6.1.0 (node7)  03/14/26  _x86_64_  (2 CPU)     a note: the host, the date, a restart, averages
 *   23:59:59  CPU   %usr   %sys  %idle                    a heading, which gives each column a role
 *   00:00:00  all   2.50   1.00  96.50                    a row: a time, a scope, and a value for each metric
 *
 * Lines above the first heading are a title. Below it, a line that is none of the three is an error. */
#pragma once
#include "sql/formats/text_trie.h"
#include "sql/formats/tools/cells.h"
#include "sql/formats/tools/clock.h"
#include "sql/formats/tools/values.h"
#include "storage/base/buffer.h"

typedef struct ToolReader ToolReader;
typedef struct PerfMetrics PerfMetrics;

/* Which rows cover the time since boot. */
typedef enum { BOOT_NEVER, BOOT_FIRST_ROW, BOOT_FIRST_REPORT, BOOT_AT_HEADINGS_TIME } BootRule;
/* What the line above a heading names. */
typedef enum { UPPER_NOTHING, UPPER_SCOPES, UPPER_SECTIONS } UpperHeading;

/* Its strings, but for `name`, `advice` and `brackets`, are patterns for `name_matches`, and may be NULL. */
typedef struct {
    const char *name;
    const char *marks;  /* Its first heading, with single spaces between the cells, matches one. */
    const char *banner; /* Or a line above that does. */
    bool (*is_heading)(const ToolReader *reader, Text line);
    /* Optional, for a line that is not a row. It sets `*is_note` if it understood the line. */
    bool (*read_note)(ToolReader *reader, Text line, bool *is_note, Error *err);
    /* Optional: reads every line in place of the common reader. */
    bool (*read_line)(ToolReader *reader, Text line, Error *err);
    /* Optional: learns from the start of the file or of a run, before its lines are read. */
    void (*look_ahead)(ToolReader *reader, Text head, char newline);
    const char *noise;  /* Lines that hold no values. */
    const char *advice; /* For a report that is known only so that it can be refused by name. */

    const char *separators; /* To try in turn; NULL for white space. */
    bool starts_with_time;  /* Each row does. If white space separates the cells, any row may. */
    bool has_sections;      /* With different headings. */
    bool has_short_rows;    /* That lack their last cells. */
    bool omits_idle;        /* Tasks or devices, so that a report may have no rows. */
    bool has_words;         /* In columns without a unit. They are no values. */
    UpperHeading upper;
    BootRule boot; /* Unless `look_ahead` finds otherwise. */

    const char *brackets; /* That open a unit at the end of a name. */
    const char *key;      /* A column that names the scope by itself. If it is called CPU, it holds a CPU's number. */
    const char *scopes;   /* Those that name it together, if there is no key. */
    const char *times, *ignored;
    const char *counts; /* The metrics that are not gauges. */
} Tool;

/* In the order in which they are tried, then one without a name. */
extern const Tool tools[];

typedef enum { ROLE_VALUE, ROLE_SCOPE, ROLE_CPU, ROLE_HOST, ROLE_DATE, ROLE_TIME, ROLE_IGNORED } Role;

typedef struct {
    Role role;
    ToolColumn *column;
} HeadingCell;

/* Made once, however often it is repeated. */
typedef struct {
    TrieNode node; /* By its line, and the upper heading. */
    HeadingCell *cells;
    uint32_t count;
    bool repeats_last;  /* Column, as often as a row has cells. */
    bool is_since_boot; /* In every row. */

    /* In the run in which it was last seen. */
    int64_t run, reports, rows;
    Moment moment;
} Heading;

struct ToolReader {
    const Tool *tool;
    char separator, decimal;
    bool has_zone_option;
    bool has_looked_ahead; /* In this run. */
    BootRule boot;
    bool starts_with_total; /* The first row below each heading is the total, though no cell says so. */
    Clock clock;
    Arena arena; /* For the file. */
    ToolValues values;
    ToolValue *row_values;
    size_t row_room;

    int64_t line, run;
    bool is_cut; /* The line is the last, and has no line break. */
    char host[256];
    TrieNode *headings;
    Heading *heading; /* The present one, or NULL. */
    int64_t rows_below_heading;
    size_t row_size; /* Of the last one. */

    /* The time that the last line began with, if any did; as printed, and as read. The same for the heading. */
    char time_text[64];
    size_t time_size;
    PrintedTime time, heading_time;
    bool has_time, heading_has_time, time_is_placed;

    Buffer upper; /* The line before, if it was none of the three kinds. It may yet turn out to be an upper heading. */
    Error fault;  /* For that line, if it does not. */
    int64_t fault_line;
    Buffer scope; /* The row's, while it is put together. */

    /* likwid's. */
    Buffer section;
    bool has_new_title; /* No table has followed it yet. */
    int64_t rows_due;   /* By the title of a CSV table. */
    struct LikwidTimeline *timeline;

    /* perf's. */
    PerfMetrics *perf_metrics;
    uint64_t values_before_run;
};

/* reader.c */
MUST_USE bool tool_read_line(ToolReader *reader, Text line, Error *err);
/* Fails if the last line was left unexplained. */
MUST_USE bool tool_finish(ToolReader *reader, Error *err);
/* The tool was started again. `day` may be NULL. */
void tool_begin_run(ToolReader *reader, const PrintedDate *day);
/* If the last report was empty, an import gets a row with no metric, or it could not tell how many there were. */
MUST_USE bool tool_end_run(ToolReader *reader, Error *err);
void tool_set_host(ToolReader *reader, Text host);
/* From the abbreviation that the file gives, if that is known and the user named no zone. */
void tool_set_zone(ToolReader *reader, Text name);
MUST_USE bool tool_refuse_line(const ToolReader *reader, Text line, Error *err);

/* heading.c: NULL from the first if the heading is new, and from the second on failure. */
Heading *heading_find(ToolReader *reader, Text line);
MUST_USE Heading *heading_create(ToolReader *reader, Text line, Error *err);
/* For one that `repeats_last`. */
MUST_USE bool heading_repeat_last(ToolReader *reader, Heading *heading, Error *err);
/* Of an upper heading such as "Core3 (Socket 0)"; else -1. */
int32_t cpu_in_name(Text name);

/* row.c: an error about the data means that the line is no row. */
MUST_USE bool row_read(ToolReader *reader, Text line, Error *err);
MUST_USE bool row_read_value(ToolReader *reader, const ToolColumn *column, Text cell, double *out, Error *err);

/* perf_metrics.c */
bool perf_metrics_is_heading(const ToolReader *reader, Text line);
MUST_USE bool perf_metrics_read_line(ToolReader *reader, Text line, Error *err);
/* format.c: whether the text starts with that output. */
bool starts_with_perf_metrics(Text text, char newline);

/* first_report.c */
enum { VMSTAT_PAGE = 21 }; /* The rows below each heading, if it writes to a file. */
void iostat_look_ahead(ToolReader *reader, Text head, char newline);
void vmstat_look_ahead(ToolReader *reader, Text head, char newline);
void pidstat_look_ahead(ToolReader *reader, Text head, char newline);

/* turbostat.c */
bool turbostat_is_heading(const ToolReader *reader, Text line);
void turbostat_look_ahead(ToolReader *reader, Text head, char newline);

/* likwid.c */
bool likwid_is_heading(const ToolReader *reader, Text line);
MUST_USE bool likwid_read_line(ToolReader *reader, Text line, Error *err);
/* What a name such as "Clock [MHz]" stands for. `counter` is empty for a derived metric. */
ToolColumn likwid_column(Text section, Text name, Text counter);

/* likwid_timeline.c: the first says whether the second should read the line. */
bool likwid_timeline_has(const ToolReader *reader, Text line);
MUST_USE bool likwid_timeline_read(ToolReader *reader, Text line, Error *err);
