/* Lists of text without NULLs: the distinct strings, compressed if that pays, and which of them each row has. */
#pragma once
#include "storage/codec/block.h"

/* Appends to `out`, beginning with the Codec. `texts` may be the encoder's `present`, which is overwritten. */
MUST_USE bool texts_write(Encoder *encoder, const Text *texts, size_t count, Buffer *out, Error *err);
/* The room that `texts_read` needs for characters. */
size_t texts_characters(Cursor in);
/* Returns the number of distinct strings, or 0 if the bytes are not valid. Each array has room for BATCH_ROWS. */
size_t texts_read(Cursor *in, size_t count, char *characters, Text *distinct, uint16_t *map);
/* Whether all rows have one string, which is not compressed. */
bool texts_read_only_one(Cursor in, Text *out);
