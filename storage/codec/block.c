#include "storage/codec/block.h"
#include "storage/codec/texts.h"
#include <math.h>

static size_t null_bytes(const Block *block) {
    return block->present > 0 && block->present < block->rows ? divide_up(block->rows, 8) : 0;
}

static int64_t bits_of(double value) { return (Datum){.f = value}.i; }

static void summarise_integers(Block *header, const int64_t *values, bool is_unsigned) {
    int64_t flip = is_unsigned ? INT64_MIN : 0;
    IntegerSummary summary = codec_kernels()->summarise_integers(values, header->present, flip);
    Int128 sum = summary.sum - (Int128)flip * header->present;
    header->ascending = summary.ascending;
    header->figures[FIGURE_MIN] = summary.min ^ flip;
    header->figures[FIGURE_MAX] = summary.max ^ flip;
    header->figures[FIGURE_SUM_LOW] = (int64_t)sum;
    header->sum_high = (int16_t)(sum >> 64);
    if (minus(summary.max, summary.min) >= 0) /* Else a deviation could overflow. */
        header->figures[FIGURE_SPREAD] =
            bits_of(codec_kernels()->integer_spread(values, header->present, (int64_t)(sum / header->present)));
}

static void summarise_doubles(Block *header, const double *values) {
    DoubleSummary summary = codec_kernels()->summarise_doubles(values, header->present);
    double sum = isnan(summary.sum) ? NAN : summary.sum; /* Processors differ in which NaN they make. */
    double spread = codec_kernels()->double_spread(values, header->present, sum / header->present);
    header->ascending = summary.ascending;
    header->figures[FIGURE_MIN] = bits_of(summary.min);
    header->figures[FIGURE_MAX] = bits_of(summary.max);
    header->figures[FIGURE_SUM_LOW] = bits_of(sum);
    header->figures[FIGURE_SPREAD] = bits_of(isfinite(spread) ? spread : -1);
}

/* The header, but for its size and codec. */
static Block summarise(Type type, const void *values, uint32_t present, uint32_t rows) {
    Block header = {.rows = (uint16_t)rows, .present = (uint16_t)present, .figures[FIGURE_SPREAD] = bits_of(-1)};
    if (present == 0 || type_width(type) != 8)
        return header;
    header.figures[FIGURE_FIRST] = (int64_t)load_word(values);
    header.figures[FIGURE_LAST] = (int64_t)load_word((const int64_t *)values + present - 1);
    if (type_layout(type) == LAYOUT_FLOAT)
        summarise_doubles(&header, values);
    else
        summarise_integers(&header, values, type_layout(type) == LAYOUT_UINT);
    return header;
}

Block block_full_header(const Block *block) {
    Int128 sum = block_sum(block);
    return (Block){(uint32_t)(block->size - block_header_size(block) + sizeof *block),
                   block->rows,
                   block->present,
                   block->codec,
                   block->ascending,
                   .sum_high = (int16_t)(sum >> 64),
                   {(int64_t)sum, block_min(block), block_max(block), block_first(block), block_last(block),
                    bits_of(block_spread(block))}};
}

/* Its bits that differ from its sign. */
static uint64_t magnitude(int64_t value) { return (uint64_t)(value ^ value >> 63); }

char *block_copy_narrowed(const Block *block, char *out) {
    Block header = block_full_header(block);
    Int128 sum = block_sum(block);
    uint64_t used = magnitude((int64_t)(sum >> 16));
    for (Figure figure = FIGURE_MIN; figure <= FIGURE_LAST; figure++)
        used |= magnitude(header.figures[figure]);
    size_t size = bit_width(used) / 8 + 1, data_size = header.size - sizeof header;
    header.spared = (uint8_t)(sizeof(int64_t) - size);
    header.ends_at_max = block_first(block) == block_min(block) && block_last(block) == block_max(block);
    header.is_level = header.ends_at_max && header.figures[FIGURE_SPREAD] == 0;
    header.sum_high = (int16_t)(sum >> 8 * size);
    header.size = (uint32_t)(block_header_size(&header) + data_size);
    char *figures = (char *)&header + offsetof(Block, figures);
    for (Figure figure = FIGURE_MIN; figure < FIGURE_COUNT; figure++) /* Each ends before the next one's old place. */
        memmove(figures + figure * size, figures + figure * sizeof(int64_t), sizeof(int64_t));
    return mempcpy(mempcpy(out, &header, block_header_size(&header)), block_data(block), data_size);
}

/* Packs the other values into `out`, which has room for KERNEL_SLACK more of 8 bytes. */
static uint32_t drop_nulls(const void *values, size_t width, const uint8_t *nulls, uint32_t rows, Datum *out,
                           uint64_t *mask) {
    uint64_t present[MASK_WORDS];
    size_t row = 0;
    for (; row + 8 <= rows; row += 8) /* The product has each byte's bit in its top byte. */
        ((uint8_t *)mask)[row / 8] = (uint8_t)(load_word(nulls + row) * UINT64_C(0x0102040810204080) >> 56);
    for (; row < rows; row++)
        mask[row / 64] |= (uint64_t)nulls[row] << row % 64;
    memcpy(present, mask, sizeof present);
    mask_invert(present, rows);
    if (width == 8)
        vector_kernels()->compact(values, present, rows, (uint64_t *)out);
    else
        FOR_MASK (kept, present, rows)
            memcpy(out++, (const char *)values + kept * width, sizeof *out);
    return mask_count(present, rows);
}

/* A value of 16 bytes is stored as two lists, of its first halves and of its second. */
static uint8_t *write_halves(Encoder *encoder, const int64_t *values, size_t count, uint8_t *out) {
    for (size_t half = 0; half < 2; half++) {
        for (size_t i = 0; i < count; i++)
            encoder->halves[0][i] = (int64_t)load_word(&values[2 * i + half]);
        out = integers_write(&encoder->numbers, encoder->halves[0], count, CODEC_UNKNOWN, out);
    }
    return out;
}

static bool write_values(Encoder *encoder, Type type, const void *values, size_t count, Codec known, Buffer *out,
                         Error *err) {
    if (type_is_varlen(type))
        return texts_write(encoder, values, count, out, err);
    uint8_t *start = (uint8_t *)buffer_room(out, 2 * (size_t)NUMBERS_BYTES_MAX, err), *end = NULL;
    if (start == NULL)
        return false;
    if (type_width(type) == 16)
        end = write_halves(encoder, values, count, start);
    else if (type_layout(type) == LAYOUT_FLOAT)
        end = doubles_write(&encoder->numbers, values, count, known, start);
    else
        end = integers_write(&encoder->numbers, values, count, known, start);
    out->size += (size_t)(end - start);
    return true;
}

bool block_encode_as(Encoder *encoder, Type type, const void *values, const uint8_t *nulls, uint32_t rows, Codec known,
                     Buffer *out, Error *err) {
    ASSERT(rows > 0 && rows <= BATCH_ROWS);
    uint64_t mask[MASK_WORDS] = {0};
    uint32_t present = rows;
    if (nulls != NULL && memchr(nulls, 0, rows) == NULL) {
        present = 0;
    } else if (nulls != NULL && memchr(nulls, 1, rows) != NULL) {
        present = drop_nulls(values, type_width(type), nulls, rows, encoder->present, mask);
        values = encoder->present;
    }
    Block header = summarise(type, values, present, rows);
    size_t start = out->size;
    if (!buffer_append(out, &header, sizeof header, err) || !buffer_append(out, mask, null_bytes(&header), err) ||
        (present > 0 && !write_values(encoder, type, values, present, known, out, err))) {
        out->size = start;
        return false;
    }
    Block *block = (Block *)(out->data + start);
    block->size = (uint32_t)(out->size - start);
    block->codec = present > 0 ? block_data(block)[null_bytes(block)] : CODEC_CONSTANT;
    return true;
}

bool block_encode_uniform(Encoder *encoder, Type type, Value value, uint32_t rows, Buffer *out, Error *err) {
    ASSERT(value.null || type_is_varlen(type));
    size_t start = out->size;
    if (!block_encode(encoder, type, &value.as, &(uint8_t){value.null}, 1, out, err))
        return false;
    Block *block = (Block *)(out->data + start);
    block->rows = (uint16_t)rows;
    block->present = value.null ? 0 : block->rows;
    return true;
}

/* At the values. */
static Cursor open_block(const Block *block, const Block *next) {
    Cursor in = {block_data(block), (const uint8_t *)block + block->size};
    in.ahead = next != NULL ? (ptrdiff_t)((uintptr_t)next - (uintptr_t)block) : 0;
    cursor_take(&in, null_bytes(block));
    return in;
}

Codec block_packing(const Block *block) { return numbers_packing(open_block(block, NULL)); }

bool block_is_uniform(const Block *block, Value *value) {
    *value = (Value){.null = block->present == 0};
    return value->null || (block->codec == CODEC_TEXT && block->present == block->rows &&
                           texts_read_only_one(open_block(block, NULL), &value->as.text));
}

size_t block_characters(const Block *block) {
    return block->codec == CODEC_LZ4 ? texts_characters(open_block(block, NULL)) : 0;
}

bool block_is_null(const Block *block, size_t row) {
    return null_bytes(block) > 0 ? block_data(block)[row / 8] >> row % 8 & 1 : block->present == 0;
}

uint32_t block_present_values(const Block *block, void *out) {
    Cursor in = open_block(block, NULL);
    return block->present > 0 && numbers_read(&in, block->present, out) ? block->present : 0;
}

void block_decode_steps(const Block *block, const Block *next, int64_t *out) {
    Cursor in = open_block(block, next);
    numbers_read_steps(&in, block->rows, out);
}

static const uint64_t *read_nulls(const Block *block, uint64_t *mask) {
    if (block->present == block->rows)
        return NULL;
    if (block->present == 0)
        mask_fill(mask, block->rows);
    else
        mask_extract(mask, block_data(block), 0, block->rows);
    return mask;
}

/* Moves the values that are present out to their rows, from the last, and puts `null` in the others. */
static ALWAYS_INLINE void make_way_for_nulls(const Block *block, const uint64_t *mask, char *values, size_t width,
                                             const void *null) {
    for (size_t row = block->rows, present = block->present; row > present;) {
        bool is_null = mask_get(mask, --row);
        present -= !is_null;
        memmove(values + row * width, is_null ? null : values + present * width, width);
    }
}

static bool decode_texts(const Block *block, Cursor *in, const BlockRoom *room, Vector *out) {
    Text *texts = room->values;
    size_t distinct = texts_read(in, block->present, room->characters, texts, room->map);
    out->size = (uint32_t)distinct;
    if (out->nulls != NULL) { /* NULL becomes the dictionary's last entry. */
        uint16_t null_code = (uint16_t)distinct;
        make_way_for_nulls(block, room->nulls, (char *)room->map, sizeof null_code, &null_code);
        memset(room->nulls, 0, mask_words(++out->size) * sizeof *room->nulls);
        values_store(TYPE_TEXT, texts, room->nulls, null_code, (Value){.null = true});
    } else if (distinct == 1 || distinct == block->rows) {
        out->shape = distinct == 1 ? SHAPE_CONSTANT : SHAPE_FLAT;
        return true;
    }
    out->shape = SHAPE_DICTIONARY;
    out->map = room->map;
    return distinct > 0;
}

static bool read_halves(Cursor *in, size_t count, int64_t *out) {
    int64_t halves[BATCH_ROWS];
    for (size_t half = 0; half < 2; half++) {
        if (!numbers_read(in, count, halves))
            return false;
        for (size_t i = 0; i < count; i++)
            out[2 * i + half] = halves[i];
    }
    return true;
}

bool block_decode(const Block *block, const BlockRoom *room, Vector *out) {
    static const Datum zero;
    bool narrow = type_width(out->type) == 8;
    out->values = room->values;
    out->map = NULL;
    if (block->present == 0 || (narrow && block->codec == CODEC_CONSTANT && block->present == block->rows)) {
        memcpy(room->values, &(Datum){.wide = (uint64_t)block_first(block)}, sizeof(Datum));
        room->nulls[0] = 1;
        out->nulls = block->present == 0 ? room->nulls : NULL;
        out->shape = SHAPE_CONSTANT;
        out->size = 1;
        return true;
    }
    Cursor in = open_block(block, room->next);
    out->nulls = read_nulls(block, room->nulls);
    if (type_is_varlen(out->type))
        return decode_texts(block, &in, room, out);
    out->shape = SHAPE_FLAT;
    out->size = block->rows;
    if (!(narrow ? numbers_read : read_halves)(&in, block->present, room->values))
        return false;
    if (out->nulls != NULL && narrow)
        vector_kernels()->spread(room->values, room->nulls, block->rows, block->present);
    else if (out->nulls != NULL)
        make_way_for_nulls(block, room->nulls, room->values, 16, &zero);
    return true;
}

bool block_decode_flat(const Block *block, const BlockRoom *room, Vector *out) {
    if (!block_decode(block, room, out))
        return false;
    if (out->shape == SHAPE_FLAT)
        return true;
    Datum *datums = room->values;
    if (type_width(out->type) == 8) {
        codec_kernels()->stride(room->values, block->rows, 0, block_first(block));
    } else {
        /* Strings are numbered as they first appear, so none lies beyond a row that has it. */
        for (size_t row = block->rows; row-- > 0;)
            datums[row] = block_is_null(block, row) ? (Datum){0} : datums[out->map != NULL ? out->map[row] : 0];
    }
    out->nulls = read_nulls(block, room->nulls);
    out->shape = SHAPE_FLAT;
    out->size = block->rows;
    out->map = NULL;
    return true;
}

Decimals block_decode_digits(const Block *block, const BlockRoom *room) {
    Cursor in = open_block(block, room->next);
    Decimals out = {vector_flat(TYPE_DOUBLE, room->values, read_nulls(block, room->nulls), block->rows)};
    if (numbers_read_digits(&in, block->present, room->values, &out.power) && out.digits.nulls != NULL)
        vector_kernels()->spread(room->values, room->nulls, block->rows, block->present);
    if (out.power != 0) {
        out.digits.type = TYPE_BIGINT;
        out.digits.bounded = true;
        out.digits.min = llrint((Datum){.i = block_min(block)}.f * out.power);
        out.digits.max = llrint((Datum){.i = block_max(block)}.f * out.power);
    }
    return out;
}

void block_describe(const Block *block, Deferred *out) {
    out->summed = out->summarised = true;
    out->block = block;
    out->null_rows = null_bytes(block) > 0 ? block_data(block) : NULL;
    out->present = block->present;
    out->min.i = block_min(block);
    out->max.i = block_max(block);
    out->first.i = block_first(block);
    out->last.i = block_last(block);
    out->sum.wide = block_sum(block);
    out->spread = block_spread(block);
    out->has_spread = out->spread >= 0;
}

static bool has_valid_nulls(const Block *block) {
    if (block->rows == 0 || block->rows > BATCH_ROWS || block->present > block->rows ||
        null_bytes(block) > block->size - block_header_size(block))
        return false;
    size_t nulls = 0, bytes = null_bytes(block);
    for (size_t i = 0; i < bytes; i++)
        nulls += (size_t)__builtin_popcount(block_data(block)[i]);
    return bytes == 0 ||
           (nulls + block->present == block->rows && block_data(block)[bytes - 1] >> (block->rows - 1) % 8 < 2);
}

static bool has_valid_texts(const Block *block, Cursor *in, Encoder *encoder, char *characters) {
    Text *texts = (Text *)encoder->present;
    uint16_t map[BATCH_ROWS];
    size_t distinct = texts_read(in, block->present, characters, texts, map), seen = 0;
    for (size_t row = 0; distinct > 0 && row < block->present; row++) {
        if (map[row] > seen)
            return false;
        seen += map[row] == seen;
    }
    return distinct > 0 && seen == distinct;
}

/* `rounded` is NULL, or the block itself if the figures that depend on the order of additions are to be replaced. */
static bool has_valid_values(const Block *block, Type type, Encoder *encoder, char *characters, Block *rounded) {
    Cursor in = open_block(block, NULL);
    int64_t *values = (int64_t *)encoder->present;
    Codec codec = in.at < in.end ? *in.at : CODEC_CONSTANT;
    bool decodes =
        block->present == 0 ||
        (type_is_varlen(type) ? has_valid_texts(block, &in, encoder, characters)
                              : (type_width(type) == 8 ? numbers_read : read_halves)(&in, block->present, values));
    if (!decodes || in.at != in.end)
        return false;
    Block expected = summarise(type, values, block->present, block->rows), full = block_full_header(block);
    expected.size = full.size;
    expected.codec = codec;
    if (rounded != NULL) {
        rounded->figures[FIGURE_SPREAD] = expected.figures[FIGURE_SPREAD];
        if (type_layout(type) == LAYOUT_FLOAT)
            rounded->figures[FIGURE_SUM_LOW] = expected.figures[FIGURE_SUM_LOW];
    } else if (block_spread(block) == -1) { /* It may have been lost in narrowing. */
        expected.figures[FIGURE_SPREAD] = bits_of(-1);
    }
    const Block *found = rounded != NULL || block_header_size(block) == sizeof *block ? block : &full;
    return text_equal((Text){(const char *)&expected, sizeof expected}, (Text){(const char *)found, sizeof expected});
}

static bool verify(const Block *block, Type type, Encoder *encoder, Block *rounded, Budget *budget, Error *err) {
    bool valid = has_valid_nulls(block);
    size_t size = valid ? block_characters(block) : 0;
    char *characters = size > 0 ? memory_alloc(budget, size, err) : NULL;
    if (size > 0 && characters == NULL)
        return false;
    bool readable = block->codec == CODEC_LZ4 || texts_characters(open_block(block, NULL)) == 0;
    valid = valid && readable && has_valid_values(block, type, encoder, characters, rounded);
    memory_free(characters);
    return valid || error_set(err, SQLSTATE_DATA_CORRUPTED, "a block of type %s is not valid", type_name(type));
}

bool block_verify(const Block *block, Type type, Encoder *encoder, Budget *budget, Error *err) {
    return verify(block, type, encoder, NULL, budget, err);
}

bool block_adopt(Block *block, Type type, Encoder *encoder, Budget *budget, Error *err) {
    return verify(block, type, encoder, block, budget, err);
}

const char *codec_name(Codec codec) {
    static const char *const names[CODEC_COUNT] = {"constant", "stride",  "bit-packed", "delta", "dictionary",
                                                   "divisor",  "decimal", "dictionary", "lz4"};
    return names[codec];
}
