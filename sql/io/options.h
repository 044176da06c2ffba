/* The options of COPY, IMPORT and the table functions that read files. */
#pragma once
#include "sql/exec/operators/source.h"
#include "storage/base/time_zone.h"

/* One option as it was written. */
typedef struct {
    const char *name;  /* In lower case. */
    const char *value; /* Without its quotes; NULL for a bare name, which means true. A list is joined by commas. */
    uint32_t position; /* For errors; may be 0. */
} FileOption;

typedef struct {
    const FileOption *items;
    uint32_t count;
} FileOptions;

/* A table function's `name => value` arguments. */
MUST_USE bool options_from_call(const SourceCall *call, FileOptions *out, Error *err);
/* Refuses an option that is repeated, or in neither list. The lists end with NULL; `more` may be NULL. */
MUST_USE bool options_check(FileOptions options, const char *const *known, const char *const *more, Error *err);
/* NULL if it was not given. */
const FileOption *option_find(FileOptions options, const char *name);

/* Each of these leaves `out` alone if the option was not given. */
MUST_USE bool option_text(FileOptions options, const char *name, const char **out, Error *err);
MUST_USE bool option_bool(FileOptions options, const char *name, bool *out, Error *err);
MUST_USE bool option_integer(FileOptions options, const char *name, int64_t *out, Error *err);
/* One ASCII character, "\t" for a tab, or '' for none, which gives NUL. */
MUST_USE bool option_character(FileOptions options, const char *name, char *out, Error *err);
/* The place of its value among `choices`, which are written as in "csv, text, json". */
MUST_USE bool option_choice(FileOptions options, const char *name, const char *choices, int *out, Error *err);
MUST_USE bool option_time_zone(FileOptions options, TimeZone *out, Error *err);
/* `encoding` may only say UTF-8. */
MUST_USE bool option_encoding(FileOptions options, Error *err);

/* Takes the first item from a comma-separated list, and trims it. False when none is left. */
bool list_next(Text *list, Text *item);
/* Whatever the case of its letters. `list` may be NULL. */
bool list_has(const char *list, Text item);
