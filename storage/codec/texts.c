/* After the codec's byte: the size of all the distinct strings, their stored size and bytes (with LZ4, compressed),
 * their number, a list of their sizes, and a list of each row's string. */
#include "storage/codec/texts.h"
#include "storage/base/hash.h"
#include <lz4.h>

enum { WORTH_COMPRESSING = 256, LZ4_BEST_RATIO = 255 };

static size_t find_distinct(const Text *texts, size_t count, Text *distinct, int64_t *codes) {
    uint16_t slots[4 * BATCH_ROWS] = {0};
    /* Rows often point at the very same bytes, which are then hashed only once. */
    struct {
        Text text;
        int64_t code;
    } recent[64];
    for (size_t i = 0; i < COUNT_OF(recent); i++)
        recent[i].text = (Text){NULL, SIZE_MAX};
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        Text text = texts[i];
        size_t line = hash_word(0, (uintptr_t)text.data) % COUNT_OF(recent);
        if (recent[line].text.data != text.data || recent[line].text.size != text.size) {
            size_t slot = hash_text(text) % COUNT_OF(slots);
            while (slots[slot] != 0 && !text_equal(distinct[slots[slot] - 1], text))
                slot = (slot + 1) % COUNT_OF(slots);
            if (slots[slot] == 0) {
                distinct[size++] = text;
                slots[slot] = (uint16_t)size;
            }
            recent[line].text = text;
            recent[line].code = slots[slot] - 1;
        }
        codes[i] = recent[line].code;
    }
    return size;
}

/* `out` has room for twice `total`, and headers. The second half holds the strings until they are stored. */
static uint8_t *write_characters(const Text *distinct, size_t count, size_t total, uint8_t *out) {
    enum { HEADER_MAX = 1 + 2 * NUMBER_BYTES_MAX };
    char *compressed = (char *)out + HEADER_MAX, *joined = compressed + total, *next = joined;
    for (size_t i = 0; i < count; i++)
        if (distinct[i].size > 0)
            next = mempcpy(next, distinct[i].data, distinct[i].size);
    int worthwhile = (int)(total / 4 * 3);
    int size = total >= WORTH_COMPRESSING ? LZ4_compress_default(joined, compressed, (int)total, worthwhile) : 0;
    size_t stored = size > 0 ? (size_t)size : total;
    *out = size > 0 ? CODEC_LZ4 : CODEC_TEXT;
    out = put_number(put_number(out + 1, (int64_t)total), (int64_t)stored);
    memmove(out, size > 0 ? compressed : joined, stored);
    return out + stored;
}

static bool are_all_equal(const Text *texts, size_t count) {
    if (memcmp(texts, texts + 1, (count - 1) * sizeof *texts) == 0)
        return true;
    for (size_t i = 1; i < count; i++)
        if ((texts[i].data != texts[i - 1].data || texts[i].size != texts->size) && !text_equal(texts[i], *texts))
            return false;
    return true;
}

bool texts_write(Encoder *encoder, const Text *texts, size_t count, Buffer *out, Error *err) {
    Text *distinct = (Text *)encoder->present;
    int64_t *codes = encoder->halves[0], *sizes = encoder->halves[1];
    size_t distinct_count = 1, total = 0;
    if (are_all_equal(texts, count)) {
        distinct[0] = texts[0];
        codes[0] = 0;
        count = 1; /* A constant list is the same at any length. */
    } else {
        distinct_count = find_distinct(texts, count, distinct, codes);
    }
    for (size_t i = 0; i < distinct_count; i++) {
        sizes[i] = (int64_t)distinct[i].size;
        total += distinct[i].size;
    }
    if (total > MAX_BLOCK_TEXT)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a column has more than 1 GB of text within %d rows",
                         BATCH_ROWS);
    uint8_t *start = (uint8_t *)buffer_room(out, 2 * (total + NUMBERS_BYTES_MAX), err);
    if (start == NULL)
        return false;
    uint8_t *end = put_number(write_characters(distinct, distinct_count, total, start), (int64_t)distinct_count);
    end = integers_write(&encoder->numbers, sizes, distinct_count, CODEC_UNKNOWN, end);
    end = integers_write(&encoder->numbers, codes, count, CODEC_UNKNOWN, end);
    out->size += (size_t)(end - start);
    return true;
}

size_t texts_characters(Cursor in) {
    uint64_t most = MIN((uint64_t)(in.end - in.at) * LZ4_BEST_RATIO, MAX_BLOCK_TEXT);
    return cursor_byte(&in) == CODEC_LZ4 ? cursor_count(&in, most) : 0;
}

static const char *read_characters(Cursor *in, char *characters, size_t *total) {
    size_t room = texts_characters(*in);
    Codec codec = cursor_byte(in);
    *total = cursor_count(in, MAX_BLOCK_TEXT);
    size_t stored = cursor_count(in, *total);
    const char *bytes = (const char *)cursor_take(in, stored);
    if (bytes == NULL || codec != CODEC_LZ4)
        return codec == CODEC_TEXT && stored == *total ? bytes : NULL;
    bool whole = room > 0 && LZ4_decompress_safe(bytes, characters, (int)stored, (int)room) == (int)*total;
    return whole ? characters : NULL;
}

bool texts_read_only_one(Cursor in, Text *out) {
    if (texts_characters(in) > 0)
        return false;
    out->data = read_characters(&in, NULL, &out->size);
    return out->data != NULL && cursor_number(&in) == 1;
}

size_t texts_read(Cursor *in, size_t count, char *characters, Text *distinct, uint16_t *map) {
    int64_t numbers[BATCH_ROWS];
    size_t left = 0;
    const char *next = read_characters(in, characters, &left);
    size_t distinct_count = cursor_count(in, count);
    if (next == NULL || distinct_count == 0 || !numbers_read(in, distinct_count, numbers))
        return 0;
    for (size_t i = 0; i < distinct_count; i++) {
        size_t size = (size_t)numbers[i];
        if (size > left)
            return 0;
        distinct[i] = (Text){next, size};
        next += size;
        left -= size;
    }
    if (!numbers_read(in, count, numbers))
        return 0;
    codec_kernels()->narrow(numbers, count, (uint16_t)(distinct_count - 1), map);
    return distinct_count;
}
