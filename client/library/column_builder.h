/* One column of the batch that an appender is filling. Text is dictionary-coded as it comes, so that a series key is
 * checked, copied and looked up once for each batch, not for each row. */
#pragma once
#include "client/counterdb.h"
#include "storage/base/hash.h"
#include "storage/base/vector.h"

enum { DICTIONARY_SLOTS = 2 * BATCH_ROWS, SHORT_TEXT = 16 };

/* A text's first and last bytes. With its size, they are all of a short text. */
typedef struct {
    uint64_t head, tail;
} Ends;

typedef struct {
    const char *name;
    Type type;
    int64_t least, greatest; /* Of the values that a LAYOUT_INT type holds. */
    Arena *arena;            /* For text, and for sealed vectors. */
    size_t text_bytes;       /* Put there so far. The owner may reset it. */
    uint64_t nulls[MASK_WORDS];
    Datum values[BATCH_ROWS]; /* By row, packed at the type's width; or a dictionary's entries. */

    uint32_t entries;
    uint16_t null_slot, slots[DICTIONARY_SLOTS]; /* One more than an entry's index; the second by hash. */
    uint16_t map[BATCH_ROWS];
    Ends ends[BATCH_ROWS];
} ColumnBuilder;

/* `column` starts zeroed, and borrows the rest. */
void column_builder_init(ColumnBuilder *column, const char *name, Type type, Arena *arena);
/* Copies the first `rows` to the arena. */
MUST_USE bool column_builder_seal(ColumnBuilder *column, uint32_t rows, Vector *out, Error *err);
void column_builder_clear(ColumnBuilder *column);

/* These convert to the column's type. A row may be stored again, but at most BATCH_ROWS values between clears. */
MUST_USE bool column_builder_store(ColumnBuilder *column, uint32_t row, Type type, Value value, Error *err);
MUST_USE bool column_builder_store_array(ColumnBuilder *column, uint32_t row, const counterdb_array *given, Error *err);
/* Stores `count` of the given rows, from `first` on, at `row` and after. An error calls the given
 * row 0 `base`. */
MUST_USE bool column_builder_store_many(ColumnBuilder *column, uint32_t row, const counterdb_column *given,
                                        size_t first, uint32_t count, size_t base, Error *err);

/* The rest are short cuts for the usual values. Each is false if it takes `column_builder_store`. */

/* Whether a value of `type` needs only a check of its range. */
static ALWAYS_INLINE bool column_builder_takes_integers(const ColumnBuilder *column, Type type) {
    if (type >= TYPE_SMALLINT && type <= TYPE_BIGINT)
        return column->type >= TYPE_SMALLINT && column->type <= TYPE_BIGINT;
    return type == column->type && type_layout(type) == LAYOUT_INT;
}

static ALWAYS_INLINE bool column_builder_try_number(ColumnBuilder *column, uint32_t row, Type type, Datum value) {
    bool fits = column_builder_takes_integers(column, type) ? value.i >= column->least && value.i <= column->greatest
                                                            : type == column->type;
    if (fits) {
        mask_unset(column->nulls, row);
        memcpy((char *)column->values + row * sizeof value.i, &value, sizeof value.i);
    }
    return fits;
}

static ALWAYS_INLINE Ends ends_of(Text text) {
    Ends ends = {0};
    if (text.size >= 8) {
        memcpy(&ends.head, text.data, 8);
        memcpy(&ends.tail, text.data + text.size - 8, 8);
    } else if (text.size >= 4) {
        uint32_t head, tail;
        memcpy(&head, text.data, 4);
        memcpy(&tail, text.data + text.size - 4, 4);
        ends = (Ends){head, tail};
    } else if (text.size > 0) {
        const uint8_t *bytes = (const uint8_t *)text.data;
        ends = (Ends){bytes[0], (uint64_t)bytes[text.size / 2] << 8 | bytes[text.size - 1]};
    }
    return ends;
}

/* The slot that holds the text, or the empty one that should. */
static ALWAYS_INLINE uint16_t *column_builder_find(ColumnBuilder *column, Text text) {
    Ends ends = ends_of(text);
    size_t slot = text.size <= SHORT_TEXT ? hash_word(ends.head * 31 + text.size, ends.tail) : hash_text(text);
    for (;; slot++) {
        uint16_t *place = &column->slots[slot % DICTIONARY_SLOTS];
        if (*place == 0)
            return place;
        const Ends *held = &column->ends[*place - 1];
        const Text *entry = &column->values[*place - 1].text;
        if (held->head == ends.head && held->tail == ends.tail && entry->size == text.size &&
            (text.size <= SHORT_TEXT || text_equal(*entry, text)))
            return place;
    }
}

static ALWAYS_INLINE bool column_builder_try_text(ColumnBuilder *column, uint32_t row, Text text) {
    uint16_t found = *column_builder_find(column, text);
    column->map[row] = (uint16_t)(found - 1);
    return found != 0 && column->type == TYPE_TEXT;
}
