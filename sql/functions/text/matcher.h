/* Searches text for PostgreSQL's regular expressions, through PCRE2. */
#pragma once
#include "sql/functions/call.h"

enum { MAX_GROUPS = 10 }; /* Counting the whole match. */

/* One thread's state for one place in a query. */
typedef struct Matcher Matcher;

typedef struct {
    Text subject;
    size_t next;   /* Where to look on from. */
    size_t groups; /* In the latest match, counting the whole; 0 once there are no more. */
    const size_t *offsets;
} Search;

/* As `result_by_rows`, for a function that calls `matcher_prepare`. */
MUST_USE bool match_rows(Call *call, RowFunction *function, Vector *out, Error *err);
/* Readies the call's matcher for a row's pattern. */
MUST_USE Matcher *matcher_prepare(Call *call, Text source, Text flags, Error *err);
/* In the pattern, not counting the whole. */
uint32_t matcher_group_count(const Matcher *matcher);
/* Whether the flags have a "g". */
bool matcher_is_global(const Matcher *matcher);

MUST_USE bool search_next(Matcher *matcher, Search *search, Error *err);
/* Of the latest match. NULL if the group took no part. */
Value search_group(const Search *search, uint64_t group);
