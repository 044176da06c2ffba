#include "sql/exec/window/column.h"
#include "storage/base/compare_kernels.h"
#include "storage/base/narrow_kernels.h"

bool column_create(Type type, uint32_t count, bool with_nulls, Arena *arena, Vector *out, Error *err) {
    *out = vector_flat(type, arena_alloc(arena, count * type_width(type), err), NULL, count);
    return out->values != NULL &&
           (!with_nulls || (out->nulls = ARENA_ARRAY(arena, uint64_t, mask_words(count), err)) != NULL);
}

bool column_gather(const Vector *column, const uint32_t *rows, uint32_t count, Arena *arena, Vector *out, Error *err) {
    if (!column_create(column->type, count, true, arena, out, err))
        return false;
    bool plain = column->size > 0 && type_width(column->type) == 8;
    bool missing = !plain || narrow_kernels()->gather((Narrow){(void *)column->values, 0, 8}, rows, count,
                                                      (uint64_t *)out->values);
    for (size_t i = 0; (missing || column->nulls != NULL) && i < count; i++) {
        if (rows[i] == NO_ROW || vector_is_null(column, rows[i]))
            column_store(out, i, (Value){.null = true});
        else if (!plain)
            column_store(out, i, vector_value(column, rows[i]));
    }
    out->bounded = column->bounded;
    out->min = column->min;
    out->max = column->max;
    return column_finish(out);
}

typedef struct {
    RadixKeys radix;
    const Vector *column;
} ColumnKeys;

/* A key is 128 bits, of which an 8-byte value fills the upper half. */
static bool fetch_value(const RadixKeys *self, size_t word, Picks picks, Arena *scratch, uint64_t *out, Error *err) {
    const Vector *column = ((const ColumnKeys *)self)->column;
    Layout layout = type_layout(column->type);
    for (size_t i = 0; i < picks.count; i++) {
        Datum datum = vector_value(column, picks.rows != NULL ? picks.rows[i] : picks.begin + i).as;
        UInt128 key = layout == LAYOUT_WIDE       ? (UInt128)datum.wide
                      : layout == LAYOUT_INTERVAL ? (UInt128)interval_span(datum.interval)
                                                  : (UInt128)rank_of(layout, datum) << 64;
        out[i] = (uint64_t)((key ^ (UInt128)1 << 127) << word * self->word_bits >> (128 - self->word_bits));
    }
    return true;
}

bool column_sort(const Span *span, const Vector *column, Sorted *out, Error *err) {
    if (type_is_varlen(column->type))
        return radix_sort_texts(span->runner, column->type, column->values, column->size, span->arena, out, err);
    unsigned bits = radix_word_bits(column->size);
    ColumnKeys keys = {
        {column->size, column->size, bits, divide_up(8 * type_width(column->type), bits), .fetch = fetch_value},
        column};
    return radix_sort(span->runner, &keys.radix, span->arena, out, err);
}
