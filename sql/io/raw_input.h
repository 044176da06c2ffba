/* The bytes of a file, a pipe or the client's stream, as they come. */
#pragma once
#include "sql/io/paths.h"

enum { READ_SIZE = 64 << 10 };

typedef struct {
    const Session *session;
    const File *file;
    int descriptor; /* Negative for the client's stream. */
    bool seekable;
    uint64_t offset; /* Of the next byte. */
} RawInput;

/* Close it afterwards, even if this fails. */
MUST_USE bool raw_open(RawInput *input, const Session *session, const File *file, Error *err);
void raw_close(RawInput *input);
/* Takes the next bytes, and reports the progress. A `*size` of 0 is the end. */
MUST_USE bool raw_read(RawInput *input, char *out, size_t room, size_t *size, Error *err);
/* Those at `offset`, if it is seekable; then any thread may call it. It leaves `input->offset` alone. */
MUST_USE bool raw_read_at(const RawInput *input, uint64_t offset, char *out, size_t room, size_t *size, Error *err);
