/* Text of unknown length, as it is put together in an arena. */
#pragma once
#include "storage/base/arena.h"

enum { MAX_TEXT_RESULT = 1 << 30 };

MUST_USE static inline bool check_text_size(UInt128 size, Error *err) {
    return size <= MAX_TEXT_RESULT ||
           error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a text or an array would be longer than 1 GB");
}

/* Start from `(TextBuilder){.arena = a}`. */
typedef struct {
    Arena *arena;
    char *data;
    size_t size, capacity;
} TextBuilder;

/* Adds `size` bytes, which the caller fills. */
MUST_USE char *builder_extend(TextBuilder *builder, size_t size, Error *err);
MUST_USE bool builder_append(TextBuilder *builder, Text text, Error *err);
MUST_USE bool builder_repeat(TextBuilder *builder, char c, size_t count, Error *err);
