/* gzip and LZ4 frames, as streams. */
#pragma once
#include "storage/base/buffer.h"

typedef enum { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_LZ4 } Compression;
enum { COMPRESSION_MAGIC_SIZE = 4 };

Compression compression_of_data(Text start);
Compression compression_of_name(const char *name);

typedef struct Decompressor Decompressor;
MUST_USE Decompressor *decompressor_create(Compression compression, Budget *budget, Error *err);
/* Accepts NULL. */
void decompressor_destroy(Decompressor *self);
/* Takes what it can from `in`, which may be empty. Streams that follow one another are read as one. */
MUST_USE bool decompress(Decompressor *self, Text *in, char *out, size_t room, size_t *size, Error *err);
/* Whether the data could end here. */
bool decompressor_is_complete(const Decompressor *self);

typedef struct Compressor Compressor;
MUST_USE Compressor *compressor_create(Compression compression, Budget *budget, Error *err);
/* Accepts NULL. */
void compressor_destroy(Compressor *self);
/* Appends to `out`. The `last` call ends the stream. */
MUST_USE bool compressor_add(Compressor *self, Text in, bool last, Buffer *out, Error *err);
