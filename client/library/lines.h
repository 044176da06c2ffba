/* A result as lines of text. Spelling rows costs several times more than fetching them, so while they come quickly,
 * waves of batches are spelt on all threads. */
#pragma once
#include "client/library/result.h"
#include "sql/io/row_text.h"

/* The header if it is due, then `first`, which is NULL at the end, and perhaps the batches after it. `out` lasts until
 * the next call. */
MUST_USE bool lines_write(counterdb_result *result, RowSyntax syntax, Batch *first, Text *out, Error *err);
/* Accepts NULL. */
void lines_free(Lines *lines);
