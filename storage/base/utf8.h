/* Characters within text that is known to be valid UTF-8. */
#pragma once
#include "storage/base/arena.h"

static inline bool utf8_continues(char byte) { return (byte & 0xc0) == 0x80; }

#define HIGH_BITS UINT64_C(0x8080808080808080)

static inline uint64_t text_word(Text text, size_t at) {
    uint64_t word;
    memcpy(&word, text.data + at, sizeof word);
    return word;
}

static inline bool text_is_ascii(Text text) {
    uint64_t seen = text.size >= 8 ? text_word(text, text.size - 8) : 0;
    for (size_t at = 0; at + 8 < text.size; at += 8)
        seen |= text_word(text, at);
    for (size_t at = 0; text.size < 8 && at < text.size; at++)
        seen |= (uint8_t)text.data[at];
    return (seen & HIGH_BITS) == 0;
}

/* The bytes that the first `count` characters take; all of them if there are fewer. */
static inline size_t utf8_offset(Text text, uint64_t count) {
    if (count >= text.size || text_is_ascii((Text){text.data, count < 8 && text.size >= 8 ? 8 : count}))
        return MIN(count, text.size);
    size_t at = 0;
    for (; at < text.size && count > 0; count--)
        for (at++; at < text.size && utf8_continues(text.data[at]);)
            at++;
    return at;
}
static inline Text utf8_prefix(Text text, uint64_t count) { return (Text){text.data, utf8_offset(text, count)}; }
static inline Text utf8_skip(Text text, uint64_t count) { return text_from(text, utf8_offset(text, count)); }

static inline int64_t utf8_length(Text text) {
    if (text_is_ascii(text))
        return (int64_t)text.size;
    int64_t length = 0;
    for (size_t i = 0; i < text.size; i++)
        length += !utf8_continues(text.data[i]);
    return length;
}

/* The offset of the first `needle`, or SIZE_MAX. */
size_t text_find(Text text, Text needle);
static inline bool text_starts_with(Text text, Text prefix) {
    return text.size >= prefix.size && text_equal((Text){text.data, prefix.size}, prefix);
}
static inline bool text_ends_with(Text text, Text suffix) {
    return text.size >= suffix.size && text_equal(text_from(text, text.size - suffix.size), suffix);
}

/* Of a single character. */
uint32_t utf8_decode(Text character);
/* Writes up to four bytes, and tells how many. */
size_t utf8_encode(uint32_t code, char *out);

typedef enum { CASE_LOWER, CASE_UPPER, CASE_TITLE } LetterCase;
/* By Unicode's simple mappings, whatever the program's locale. */
MUST_USE bool utf8_change_case(Text text, LetterCase wanted, Arena *arena, Text *out, Error *err);
