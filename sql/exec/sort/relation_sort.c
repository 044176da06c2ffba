/* Each key becomes fields of as few bits as its bounds allow, which compare as unsigned numbers do: a bit for NULL if
 * there is one, then the position on a grid or the distance from the least value, or for text the rank of its
 * dictionary entry. The fields, end to end, are the key that the radix sort sees. */
#include "sql/exec/sort/relation_sort.h"
#include "sql/exec/relation/grid.h"
#include "sql/exec/sort/sort_kernels.h"
#include "sql/session/optimizations.h"

typedef enum { FIELD_NULL, FIELD_INTEGER, FIELD_GRID, FIELD_FLOAT, FIELD_TEXT, FIELD_HIGH, FIELD_LOW } FieldKind;

typedef struct {
    FieldKind kind;
    uint32_t column;
    bool inverted;
    unsigned bits;
    size_t offset; /* Of its highest bit within the key. */
    Int128 least;
    const uint32_t *ranks;
    Grid grid;
} KeyField;

typedef struct {
    RadixKeys radix;
    const Relation *relation;
    Operator *op;
    Arena arena;
    KeyField *fields;
    size_t field_count, bits;
} RowKeys;

/* Ranking text */

static bool rank_dictionary(RowKeys *keys, const ColumnFacts *facts, KeyField *field, Error *err) {
    uint32_t count = (uint32_t)facts->dictionary_size, rank = 0;
    Sorted sorted;
    uint32_t *ranks = arena_alloc(&keys->arena, count * sizeof *ranks, err);
    if (ranks == NULL ||
        !radix_sort_texts((TaskRunner){keys->op}, facts->type, facts->dictionary, count, &keys->arena, &sorted, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (i % (1 << 20) == 0 && !cancel_check(keys->op->query->cancel, err))
            return false;
        rank += i > 0 && sorted.changes[i] != CHANGE_NONE;
        ranks[sorted.rows[i]] = rank;
    }
    field->ranks = ranks;
    field->bits = bit_width(rank);
    return true;
}

/* Laying out the fields */

static Int128 wide_at(const Vector *vector, size_t row) {
    Datum datum = vector_value(vector, row).as;
    return vector->type == TYPE_INTERVAL ? interval_span(datum.interval) : datum.wide;
}

static bool find_wide_range(RowKeys *keys, KeyField *field, UInt128 *range, Error *err) {
    Int128 least = 0, greatest = 0;
    ArenaMark mark = arena_mark(&keys->arena);
    for (size_t begin = 0, size = keys->radix.count; begin < size; begin += BATCH_ROWS) {
        Vector vector;
        Picks picks = picks_from((uint32_t)begin, (uint32_t)MIN(size - begin, BATCH_ROWS));
        if (!cancel_check(keys->op->query->cancel, err) ||
            !relation_read_flat(keys->relation, field->column, picks, &keys->arena, &vector, err))
            return false;
        for (size_t i = 0; i < picks.count; i++) {
            Int128 value = wide_at(&vector, i);
            least = MIN(least, value);
            greatest = MAX(greatest, value);
        }
        arena_rewind(&keys->arena, mark);
    }
    field->least = least;
    *range = (UInt128)greatest - (UInt128)least;
    return true;
}

static void add_field(RowKeys *keys, KeyField field, FieldKind kind, unsigned bits) {
    field.kind = kind;
    field.bits = bits;
    field.offset = keys->bits;
    keys->bits += bits;
    if (bits > 0)
        keys->fields[keys->field_count++] = field;
}

/* It takes a pass over the column, and later keys only settle ties. */
static bool grid_may_pay(const RowKeys *keys) {
    return keys->bits < keys->radix.word_bits &&
           keys->radix.count >= threshold(keys->op->query->session, 4 * BATCH_ROWS, 2);
}

static bool add_key(RowKeys *keys, SortKey key, Error *err) {
    const ColumnFacts *facts = relation_facts(keys->relation, key.column);
    KeyField field = {.column = key.column, .inverted = key.descending};
    Layout layout = type_layout(facts->type);
    add_field(keys, (KeyField){.column = key.column, .inverted = key.nulls_first}, FIELD_NULL, facts->has_nulls);
    bool seeks_grid = grid_may_pay(keys);
    if (seeks_grid && !relation_find_grid(keys->relation, key.column, keys->op, &field.grid, err))
        return false;
    if (seeks_grid && !grid_is_plain(&field.grid)) {
        add_field(keys, field, FIELD_GRID, bit_width(field.grid.last));
    } else if (layout == LAYOUT_TEXT) {
        if (!rank_dictionary(keys, facts, &field, err))
            return false;
        add_field(keys, field, FIELD_TEXT, field.bits);
    } else if (layout == LAYOUT_INT) {
        field.least = facts->min;
        add_field(keys, field, FIELD_INTEGER, bit_width((uint64_t)facts->max - (uint64_t)facts->min));
    } else if (layout == LAYOUT_UINT || layout == LAYOUT_FLOAT) {
        add_field(keys, field, layout == LAYOUT_UINT ? FIELD_INTEGER : FIELD_FLOAT, 64);
    } else {
        UInt128 range = 0;
        if (!find_wide_range(keys, &field, &range, err))
            return false;
        add_field(keys, field, FIELD_HIGH, bit_width((uint64_t)(range >> 64)));
        add_field(keys, field, FIELD_LOW, range >> 64 != 0 ? 64 : bit_width((uint64_t)range));
    }
    return true;
}

/* Fetching */

/* Replaces the values that were read with the field's, of which NULLs all get the same. */
static void normalise(const KeyField *field, const Vector *vector, uint64_t *values) {
    size_t count = vector->size;
    switch (field->kind) {
    case FIELD_NULL:
        for (size_t i = 0; i < count; i++)
            values[i] = vector_is_null(vector, i);
        break;
    case FIELD_INTEGER: break;
    case FIELD_GRID: grid_kernels()->place(&field->grid, values, count, values); break;
    case FIELD_FLOAT: sort_kernels()->order_floats(values, count); break;
    case FIELD_TEXT:
        for (size_t i = 0; i < count; i++)
            values[i] = field->ranks[values[i]];
        break;
    default:
        for (size_t i = 0; i < count; i++)
            values[i] = (uint64_t)(((UInt128)wide_at(vector, i) - (UInt128)field->least) >>
                                   (field->kind == FIELD_HIGH ? 64 : 0));
    }
}

static bool fetch_fields(const RadixKeys *self, size_t word, Picks picks, Arena *scratch, uint64_t *out, Error *err) {
    const RowKeys *keys = (const RowKeys *)self;
    size_t word_begin = word * self->word_bits, word_end = word_begin + self->word_bits;
    memset(out, 0, picks.count * sizeof *out);
    for (const KeyField *field = keys->fields; field < keys->fields + keys->field_count; field++) {
        size_t field_end = field->offset + field->bits;
        size_t begin = MAX(field->offset, word_begin), end = MIN(field_end, word_end);
        if (begin >= end)
            continue;
        Vector vector;
        if (!relation_read_codes(keys->relation, field->column, picks, scratch, &vector, err))
            return false;
        uint64_t *values = (uint64_t *)vector.values; /* It is a fresh copy. */
        normalise(field, &vector, values);
        BitMove move = {.base = field->kind == FIELD_INTEGER ? (uint64_t)field->least : 0,
                        .flip = field->inverted ? UINT64_MAX : 0,
                        .from = (unsigned)(field_end - end),
                        .to = (unsigned)(word_end - end),
                        .bits = (unsigned)(end - begin)};
        sort_kernels()->move_bits(values, picks.count, move, out);
    }
    return true;
}

bool relation_sort(const Relation *relation, Operator *op, Ordering ordering, Sorted *out, Error *err) {
    uint32_t count = relation_size(relation);
    RowKeys keys = {
        .radix = {count, (uint32_t)MIN(ordering.limit, count), radix_word_bits(count), .fetch = fetch_fields},
        .relation = relation,
        .op = op,
        .arena = {.budget = &op->budget}};
    keys.fields = ARENA_ARRAY(&keys.arena, KeyField, (size_t)3 * ordering.key_count, err);
    bool ok = keys.fields != NULL;
    for (uint32_t i = 0; ok && i < ordering.key_count; i++) {
        ok = add_key(&keys, ordering.keys[i], err);
        if (i < ordering.prefix_keys)
            keys.radix.prefix_bits = keys.bits;
    }
    keys.radix.words = divide_up(MAX(keys.bits, 1), keys.radix.word_bits);
    ok = ok && radix_sort((TaskRunner){op}, &keys.radix, &op->arena, out, err);
    arena_reset(&keys.arena);
    return ok;
}
