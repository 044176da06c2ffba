/* A small result laid out for reading: a heading for each group of rows, numbers such as 503.5 G, and nothing wider
 * than the terminal. */
#pragma once
#include "client/shell/shell.h"

enum { MOST_DIGEST_COLUMNS = 12 };

/* A result as text. Its first column is a heading for the rows that share it, and its second a name. */
typedef struct {
    String *cells;                                      /* Row after row; the first row has the columns' names. */
    size_t count, columns, widths[MOST_DIGEST_COLUMNS]; /* A width of 0 hides a column that has no values. */
    bool is_number[MOST_DIGEST_COLUMNS];
} Digest;

/* `digest` starts as {0}, and is freed also after a failure. */
bool digest_read(counterdb_result *result, Digest *digest, counterdb_error *error);
void digest_free(Digest *digest);
/* The first row after `row` that has another heading, or the end. */
const String *digest_group_end(const Digest *digest, const String *row);
Presenter present_sections;
/* Breaks text into lines at spaces, and within a word that is longer than a line. All but the first get the indent. */
void put_wrapped(Shell *shell, const char *text, const char *indent);
