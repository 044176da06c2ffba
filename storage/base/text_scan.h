/* The small steps of which readers of text are made. None depends on the locale. */
#pragma once
#include "storage/base/utf8.h"

static inline bool ascii_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool ascii_is_blank(char c) { return c == ' ' || c == '\t'; }
static inline bool ascii_is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static inline bool ascii_is_letter(char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; }

static inline bool text_starts(Text text, const char *prefix) { return text_starts_with(text, text_of(prefix)); }
static inline bool text_ends(Text text, const char *suffix) { return text_ends_with(text, text_of(suffix)); }
/* Moves past `prefix`, if the text starts with it. */
static inline bool text_take(Text *text, const char *prefix) {
    bool found = text_starts(*text, prefix);
    *text = text_from(*text, found ? strlen(prefix) : 0);
    return found;
}

/* Gives what comes before the next `end`, or all if there is none, and moves past both. */
static inline Text text_take_until(Text *text, char end) {
    const char *found = text->size > 0 ? memchr(text->data, end, text->size) : NULL;
    Text taken = {text->data, found != NULL ? (size_t)(found - text->data) : text->size};
    *text = found != NULL ? (Text){found + 1, text->size - taken.size - 1} : text_from(*text, text->size);
    return taken;
}

/* Where `part` first comes, or the text's size. */
static inline size_t text_search(Text text, const char *part) {
    size_t found = text_find(text, text_of(part));
    return MIN(found, text.size);
}
static inline bool text_holds(Text text, const char *part) { return text_search(text, part) < text.size; }

static inline size_t text_count_digits(Text text) {
    size_t count = 0;
    while (count < text.size && ascii_is_digit(text.data[count]))
        count++;
    return count;
}

/* Whatever the case of ASCII letters. */
static inline bool text_is_among(Text text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (text_is(text, words[i]))
            return true;
    return false;
}

/* Replaces each byte that keeps it from being valid text with a question mark. */
static inline void text_repair(char *data, size_t size) {
    for (size_t at = 0; (at += text_valid_prefix((Text){data + at, size - at})) < size;)
        data[at] = '?';
}

/* A copy that is repaired so, and ends in a NUL. Its `data` is NULL after a failure. */
static inline Text text_copy_repaired(Arena *arena, Text text, Error *err) {
    char *copy = arena_string(arena, text, err);
    if (copy != NULL)
        text_repair(copy, text.size);
    return (Text){copy, text.size};
}
