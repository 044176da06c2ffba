#include "storage/base/text.h"
#include "storage/base/text_scan.h"
#include "storage/base/utf8.h"

static char lower(char c) { return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c; }

bool text_is(Text text, const char *word) {
    for (size_t i = 0; i < text.size; i++)
        if (word[i] == '\0' || lower(text.data[i]) != lower(word[i]))
            return false;
    return word[text.size] == '\0';
}

Text text_trim(Text text) {
    while (text.size > 0 && ascii_is_space(text.data[text.size - 1]))
        text.size--;
    while (text.size > 0 && ascii_is_space(text.data[0]))
        text = text_from(text, 1);
    return text;
}

/* The length of the multi-byte character at `bytes`, or 0 if it is cut, overlong, a surrogate or past U+10FFFF. */
static size_t character_size(const uint8_t *bytes, size_t available) {
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t size = 8 - bit_width((uint8_t)~bytes[0]);
    if (size < 2 || size > 4 || size > available)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if (!utf8_continues((char)bytes[i]))
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    return code >= smallest[size] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? size : 0;
}

/* Whether eight bytes are all from 1 to 127. */
static bool is_plain_ascii(const uint8_t *bytes) {
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return ((word | (word - ones)) & ones << 7) == 0;
}

size_t text_valid_prefix(Text text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t at = 0;
    while (at < text.size) {
        if (text.size - at >= 16 && is_plain_ascii(bytes + at) && is_plain_ascii(bytes + at + 8)) {
            at += 16;
            continue;
        }
        size_t size = bytes[at] >= 1 && bytes[at] < 0x80 ? 1 : character_size(bytes + at, text.size - at);
        if (size == 0)
            break;
        at += size;
    }
    return at;
}

size_t text_distance(Text a, Text b) {
    enum { LONGEST = 127 };
    if (a.size > LONGEST || b.size > LONGEST)
        return SIZE_MAX;
    uint8_t rows[3][LONGEST + 1] = {0};
    for (size_t i = 0; i <= a.size; i++) {
        uint8_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b.size; j++) {
            size_t cost = MAX(i, j);
            if (i > 0 && j > 0) {
                cost = (size_t)MIN(above[j], row[j - 1]) + 1;
                cost = MIN(cost, (size_t)above[j - 1] + (lower(a.data[i - 1]) != lower(b.data[j - 1])));
            }
            if (i > 1 && j > 1 && lower(a.data[i - 1]) == lower(b.data[j - 2]) &&
                lower(a.data[i - 2]) == lower(b.data[j - 1]))
                cost = MIN(cost, (size_t)two_above[j - 2] + 1);
            row[j] = (uint8_t)cost;
        }
    }
    return rows[a.size % 3][b.size];
}

void nearest_offer(Nearest *nearest, const char *candidate) {
    size_t distance = text_distance(nearest->wanted, text_of(candidate));
    bool near_enough = distance <= (nearest->wanted.size + 2) / 3 && distance < nearest->wanted.size;
    if (near_enough && (nearest->best == NULL || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
