/* Bytes on their way to a file or the client's stream. Only on the statement's thread. */
#pragma once
#include "sql/io/compression.h"
#include "sql/io/paths.h"

typedef struct {
    const Session *session;
    const char *name;
    const char *path, *draft; /* A regular file is written apart, and renamed from `draft` when it is whole. */
    bool unnamed;             /* It is not yet `draft` either, so a process that is killed leaves nothing. */
    int descriptor;           /* Negative for the client's stream. */
    Compressor *compressor;
    Buffer packed;
} Destination;

/* NULL and "-" are the client's stream. A name that ends in .gz or .lz4 is compressed. Close it even if this fails. */
MUST_USE bool destination_open(Destination *self, const Session *session, const char *name, uint32_t columns,
                               Arena *arena, Error *err);
MUST_USE bool destination_write(Destination *self, Text bytes, Error *err);
MUST_USE bool destination_finish(Destination *self, Error *err);
/* Discards a file that was not finished. */
void destination_close(Destination *self);
