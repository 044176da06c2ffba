#include "storage/base/utf8.h"
#include <locale.h>
#include <pthread.h>
#include <wctype.h>

#define LOW_BITS (HIGH_BITS >> 7)

/* Has the high bit of each byte of `word` that equals `byte`, and perhaps of some after those. */
static uint64_t bytes_equal(uint64_t word, char byte) {
    word ^= (uint8_t)byte * LOW_BITS;
    return (word - LOW_BITS) & ~word & HIGH_BITS;
}

static bool occurs_at(Text text, size_t at, Text needle) {
    size_t same = 0;
    while (same < needle.size && text.data[at + same] == needle.data[same])
        same++;
    return same == needle.size;
}

/* Moves on from place `at`, sixteen at a time, while none has the needle's first, middle and last bytes. */
static size_t skip_unlikely(Text text, Text needle, size_t at) {
    typedef char Chars __attribute__((vector_size(16), aligned(1), may_alias));
    typedef uint64_t Halves __attribute__((vector_size(16)));
    size_t last = needle.size - 1, middle = last / 2;
    for (; at + last + sizeof(Chars) < text.size; at += sizeof(Chars)) {
        Halves likely = (Halves)((*(const Chars *)(text.data + at) == needle.data[0]) &
                                 (*(const Chars *)(text.data + at + middle) == needle.data[middle]) &
                                 (*(const Chars *)(text.data + at + last) == needle.data[last]));
        if ((likely[0] | likely[1]) != 0)
            return at + (likely[0] == 0) * sizeof(uint64_t);
    }
    return at;
}

/* Tries eight places at once by the needle's first and last bytes. */
static size_t find_in_short(Text text, Text needle) {
    size_t places = text.size - needle.size + 1, last = needle.size - 1;
    for (size_t at = 0; places < 8 && at < places; at++)
        if (occurs_at(text, at, needle))
            return at;
    for (size_t next = 0; places >= 8 && next < places; next += 8) {
        next = skip_unlikely(text, needle, next);
        size_t at = MIN(next, places - 8);
        uint64_t likely = bytes_equal(text_word(text, at), needle.data[0]) &
                          bytes_equal(text_word(text, at + last), needle.data[last]);
        for (; likely != 0; likely &= likely - 1)
            if (occurs_at(text, at + (size_t)__builtin_ctzll(likely) / 8, needle))
                return at + (size_t)__builtin_ctzll(likely) / 8;
    }
    return SIZE_MAX;
}

size_t text_find(Text text, Text needle) {
    /* On a short text memmem spends longer preparing than searching, and with a short needle it cannot skip far. */
    enum { SHORT = 64, SHORT_NEEDLE = 8 };
    if (needle.size == 0 || needle.size > text.size)
        return needle.size == 0 ? 0 : SIZE_MAX;
    if (text.size <= SHORT || needle.size <= SHORT_NEEDLE)
        return find_in_short(text, needle);
    const char *found = memmem(text.data, text.size, needle.data, needle.size);
    return found == NULL ? SIZE_MAX : (size_t)(found - text.data);
}

uint32_t utf8_decode(Text character) {
    uint32_t code = (uint8_t)character.data[0] & (character.size == 1 ? 0x7fU : 0x7fU >> character.size);
    for (size_t i = 1; i < character.size; i++)
        code = code << 6 | ((uint8_t)character.data[i] & 0x3fU);
    return code;
}

size_t utf8_encode(uint32_t code, char *out) {
    size_t size = 1 + (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(size == 1 ? code : 0xff00U >> size | code);
    return size;
}

static locale_t unicode;
static void load_unicode(void) { unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL); }

static bool change_any(Text text, LetterCase wanted, Arena *arena, Text *out, Error *err) {
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    pthread_once(&loaded, load_unicode);
    if (unicode == NULL)
        return error_set(err, SQLSTATE_SYSTEM_ERROR, "cannot change the case of letters without the locale C.UTF-8");
    char *changed = arena_alloc(arena, text.size * 2 + 1, err); /* Some letters are longer in their other case. */
    *out = (Text){changed, 0};
    for (bool in_word = false; changed != NULL && text.size > 0; text = utf8_skip(text, 1)) {
        wint_t code = utf8_decode(utf8_prefix(text, 1));
        bool upper = wanted == CASE_UPPER || (wanted == CASE_TITLE && !in_word);
        out->size += utf8_encode(upper ? towupper_l(code, unicode) : towlower_l(code, unicode), changed + out->size);
        in_word = wanted == CASE_TITLE && iswalnum_l(code, unicode);
    }
    return changed != NULL;
}

/* Flips the case of each ASCII byte among the 26 from `first`. */
static uint64_t flip_letters(uint64_t word, uint64_t first) {
    uint64_t letters = (word + (0x80 - first) * LOW_BITS) & ~(word + (0x80 - first - 26) * LOW_BITS) & HIGH_BITS;
    return word ^ letters >> 2;
}

bool utf8_change_case(Text text, LetterCase wanted, Arena *arena, Text *out, Error *err) {
    if (wanted == CASE_TITLE || !text_is_ascii(text))
        return change_any(text, wanted, arena, out, err);
    char *changed = arena_alloc(arena, text.size + 1, err);
    if (changed == NULL)
        return false;
    uint64_t first = wanted == CASE_UPPER ? 'a' : 'A';
    for (size_t at = 0; text.size < 8 && at < text.size; at++)
        changed[at] = (char)flip_letters((uint8_t)text.data[at], first);
    for (size_t next = 0; text.size >= 8 && next < text.size; next += 8) {
        size_t at = MIN(next, text.size - 8);
        uint64_t word = flip_letters(text_word(text, at), first);
        memcpy(changed + at, &word, sizeof word);
    }
    *out = (Text){changed, text.size};
    return true;
}
