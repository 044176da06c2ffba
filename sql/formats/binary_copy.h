/* PostgreSQL's binary COPY format, in which numbers are big-endian:
 *
 *     header:  an 11-byte signature, 32 bits of flags, and the 32-bit size of an extension that follows
 *     row:     a 16-bit count of values; for each, a 32-bit size, or -1 for NULL, and its bytes as in the protocol
 *     trailer: a count of -1 */
#pragma once
#include "sql/io/copy.h"
#include "storage/base/buffer.h"

#define BINARY_COPY_NAME "binary"
#define BINARY_COPY_HEADER ((Text){"PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19})
#define BINARY_COPY_TRAILER ((Text){"\377\377", 2})

bool is_binary_copy(const Copy *copy);
/* Refuses the options of text formats. */
MUST_USE bool binary_copy_check(const Copy *copy, Error *err);
/* As `copy_from`. */
MUST_USE Source *binary_copy_from(const Copy *copy, Error *err);

/* Appends whole rows to `out`. */
MUST_USE bool binary_copy_rows(Batch *batch, Arena *scratch, Buffer *out, Error *err);
/* Of the row or trailer that `bytes` starts with. If that is cut short, it is a lower bound beyond `bytes.size`. */
size_t binary_copy_row_size(Text bytes);
