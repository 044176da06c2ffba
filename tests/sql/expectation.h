/* Compares what a case gave with what its file expects. README.md describes the format. */
#pragma once
#include <stdbool.h>

/* Both texts are lines that end in a newline. */
bool rows_match(const char *expected, const char *actual, bool ordered);
/* Whether both have exactly the same lines, as often, in any order. */
bool rows_same(const char *a, const char *b);
bool pieces_match(const char *expected, const char *actual);
