#include "sql/exec/hash/keys.h"
#include "storage/base/hash.h"

/* The second word of text: for short text its size in the top byte; for long, | 1 | hash: 31 | size: 32 |. */
enum { SHORT_TEXT = 15 };
static const uint64_t LONG_TEXT = UINT64_C(1) << 63;

static uint32_t header_words(uint32_t columns) { return (uint32_t)mask_words(32 + columns); }
static uint32_t type_words(Type type) { return (uint32_t)type_width(type) / 8; }

KeyLayout key_layout(const Type *types, uint32_t count) {
    KeyLayout layout = {types, count, header_words(count)};
    for (uint32_t i = 0; i < count; i++) {
        layout.words += type_words(types[i]);
        layout.needs_second_look |= type_is_varlen(types[i]) || types[i] == TYPE_INTERVAL;
    }
    return layout;
}

static uint64_t load_bytes(const char *data, size_t size) {
    uint64_t word = 0;
    memcpy(&word, data, size);
    return word;
}

/* Loads of a fixed size that overlap are much faster than a copy of varying size. */
static ALWAYS_INLINE void pack_text(Text text, uint64_t *words) {
    const char *data = text.data;
    size_t size = text.size;
    words[0] = 0;
    words[1] = (uint64_t)size << 56;
    if (size > SHORT_TEXT) {
        memcpy(words, &text.data, sizeof text.data);
        words[1] = LONG_TEXT | hash_text(text) << 32 | size;
    } else if (size >= 8) {
        words[0] = load_bytes(data, 8);
        words[1] |= load_bytes(data + size - 8, 8) >> 8 >> (8 * (SHORT_TEXT - size));
    } else if (size >= 4) {
        words[0] = load_bytes(data, 4) | load_bytes(data + size - 4, 4) << (8 * (size - 4));
    } else {
        for (size_t i = 0; i < size; i++)
            words[0] |= (uint64_t)(uint8_t)data[i] << (8 * i);
    }
}

static Text unpack_text(const uint64_t *words) {
    Text text = {(const char *)words, words[1] >> 56};
    if (words[1] & LONG_TEXT) {
        memcpy(&text.data, words, sizeof text.data);
        text.size = (uint32_t)words[1];
    }
    return text;
}

static Datum unpack_wide(Type type, const uint64_t *words) {
    Datum datum;
    if (type_is_varlen(type))
        datum.text = unpack_text(words);
    else
        memcpy(&datum, words, sizeof datum);
    return datum;
}

/* Writes one value's words, and returns what stands for it in the hash. */
static ALWAYS_INLINE uint64_t pack(Layout layout, const void *values, size_t index, uint64_t *words) {
    if (layout == LAYOUT_INT)
        return words[0] = ((const uint64_t *)values)[index];
    if (layout == LAYOUT_FLOAT) {
        double value = ((const double *)values)[index];
        return words[0] = (Datum){.f = value == value ? value + 0.0 : __builtin_nan("")}.u;
    }
    if (layout == LAYOUT_TEXT) {
        pack_text(((const Text *)values)[index], words);
        return words[1] & LONG_TEXT ? words[1] : hash_word(0, words[0]) ^ words[1];
    }
    memcpy(words, (const char *)values + index * 16, 16);
    Type type = layout == LAYOUT_WIDE ? TYPE_NUMERIC : TYPE_INTERVAL;
    return hash_datum(type, unpack_wide(type, words));
}

static ALWAYS_INLINE void encode_as(Layout layout, const Vector *column, uint32_t rows, uint64_t *restrict out,
                                    size_t stride, uint64_t *restrict hashes) {
    if (column->shape == SHAPE_CONSTANT) {
        uint64_t words[2], digest = pack(layout, column->values, 0, words);
        for (size_t row = 0; row < rows; row++) {
            memcpy(out + row * stride, words, layout >= LAYOUT_WIDE ? 16 : 8);
            hashes[row] = hash_word(hashes[row], digest);
        }
    } else if (column->shape == SHAPE_DICTIONARY) {
        uint64_t words[BATCH_ROWS][2], digests[BATCH_ROWS];
        for (size_t i = 0; i < column->size; i++)
            digests[i] = pack(layout, column->values, i, words[i]);
        for (size_t row = 0; row < rows; row++) {
            memcpy(out + row * stride, words[column->map[row]], layout >= LAYOUT_WIDE ? 16 : 8);
            hashes[row] = hash_word(hashes[row], digests[column->map[row]]);
        }
    } else {
        for (size_t row = 0; row < rows; row++)
            hashes[row] = hash_word(hashes[row], pack(layout, column->values, row, out + row * stride));
    }
}

static void encode_column(const Vector *column, uint32_t rows, uint64_t *out, size_t stride, uint64_t *hashes) {
    switch (type_layout(column->type)) {
    case LAYOUT_FLOAT: encode_as(LAYOUT_FLOAT, column, rows, out, stride, hashes); break;
    case LAYOUT_TEXT: encode_as(LAYOUT_TEXT, column, rows, out, stride, hashes); break;
    case LAYOUT_WIDE: encode_as(LAYOUT_WIDE, column, rows, out, stride, hashes); break;
    case LAYOUT_INTERVAL: encode_as(LAYOUT_INTERVAL, column, rows, out, stride, hashes); break;
    default: encode_as(LAYOUT_INT, column, rows, out, stride, hashes); break;
    }
}

bool keys_encode(const KeyLayout *layout, Vector *const *columns, uint32_t rows, Arena *scratch, uint64_t *out,
                 Error *err) {
    uint64_t hashes[BATCH_ROWS], nulls[MASK_WORDS];
    size_t stride = layout->words, offset = header_words(layout->count);
    memset(hashes, 0, rows * sizeof *hashes);
    for (uint32_t i = 0; i < layout->count; offset += type_words(layout->types[i++])) {
        Vector column = *vector_load(columns[i]);
        uint16_t indexes[BATCH_ROWS];
        if (column.shape == SHAPE_RUNS) {
            vector_index_rows(&column, rows, indexes);
            column.shape = SHAPE_DICTIONARY;
            column.map = indexes;
        }
        if (column.shape == SHAPE_DICTIONARY && column.size > rows &&
            !vector_flatten(&column, rows, scratch, &column, err))
            return false;
        encode_column(&column, rows, out + offset, stride, hashes);
    }
    for (size_t word = 0; word < header_words(layout->count); word++)
        for (size_t row = 0; row < rows; row++)
            out[row * stride + word] = word == 0 ? (uint32_t)hashes[row] : 0;
    for (uint32_t i = 0; i < layout->count; i++) {
        if (columns[i]->nulls == NULL || !vector_null_rows(columns[i], rows, nulls))
            continue;
        FOR_MASK (row, nulls, rows) {
            uint64_t *key = out + row * stride;
            key[0] ^= (uint32_t)hash_word(0, i); /* Or many columns of NULLs and zeros would all collide. */
            mask_set(key, 32 + i);
        }
    }
    return true;
}

bool keys_decode(const KeyLayout *layout, uint32_t column, const uint64_t *keys, size_t stride, uint32_t rows,
                 Arena *arena, Vector *out, Error *err) {
    Type type = layout->types[column];
    size_t offset = header_words(layout->count);
    for (uint32_t i = 0; i < column; i++)
        offset += type_words(layout->types[i]);
    void *values = arena_alloc(arena, rows * type_width(type), err);
    uint64_t *nulls = ARENA_ARRAY(arena, uint64_t, mask_words(rows), err);
    if (values == NULL || nulls == NULL)
        return false;
    size_t words = type_words(type);
    for (size_t row = 0; row < rows; row++, keys += stride) {
        if (UNLIKELY(key_is_null(keys, column)))
            values_store(type, values, nulls, row, (Value){.null = true});
        else if (type_is_varlen(type))
            ((Text *)values)[row] = unpack_text(keys + offset);
        else
            words_copy((uint64_t *)values + row * words, keys + offset, words);
    }
    *out = vector_flat(type, values, mask_any(nulls, rows) ? nulls : NULL, rows);
    return true;
}

bool keys_keep(const KeyLayout *layout, uint64_t *keys, size_t stride, size_t count, Arena *arena, Error *err) {
    for (size_t i = 0, at = header_words(layout->count); i < layout->count; at += type_words(layout->types[i++])) {
        Text last = {0}; /* Neighbours often borrow the same text, and can share a copy. */
        const char *copy = NULL;
        for (size_t key = 0; type_is_varlen(layout->types[i]) && key < count; key++) {
            uint64_t *words = keys + key * stride + at;
            Text text = unpack_text(words);
            if (text.size <= SHORT_TEXT)
                continue;
            if ((text.data != last.data || text.size != last.size) &&
                (copy = arena_copy(arena, text.data, text.size, err)) == NULL)
                return false;
            last = text;
            memcpy(words, &copy, sizeof copy);
        }
    }
    return true;
}

bool key_equal_on_second_look(const KeyLayout *layout, const uint64_t *a, const uint64_t *b) {
    size_t at = 0;
    for (; at < header_words(layout->count); at++)
        if (a[at] != b[at])
            return false;
    for (const Type *type = layout->types; type < layout->types + layout->count; at += type_words(*type++)) {
        if (a[at] == b[at] && (type_words(*type) == 1 || a[at + 1] == b[at + 1]))
            continue;
        bool equal = type_is_varlen(*type)
                         ? a[at + 1] == b[at + 1] && text_equal(unpack_text(a + at), unpack_text(b + at))
                         : *type == TYPE_INTERVAL &&
                               datum_compare(*type, unpack_wide(*type, a + at), unpack_wide(*type, b + at)) == 0;
        if (!equal)
            return false;
    }
    return true;
}
