#include "storage/codec/block.h"
#include "tests/unit/storage_support.h"
#include <criterion/criterion.h>
#include <math.h>

static Budget budget;
static Encoder encoder;

typedef struct {
    Type type;
    uint32_t rows;
    Datum values[BATCH_ROWS]; /* At the type's own width. */
    uint8_t nulls[BATCH_ROWS];
} Column;

static uint64_t random_bits(Dice *dice, unsigned width) { return dice_roll(dice) & low_bits(width); }

static void fill_integers(Dice *dice, uint64_t *out, size_t count) {
    static const uint64_t extremes[] = {0, 1, UINT64_MAX, INT64_MAX, (uint64_t)INT64_MIN};
    unsigned kind = (unsigned)dice_below(dice, 9), width = (unsigned)dice_below(dice, 65);
    uint64_t level = random_bits(dice, (unsigned)dice_below(dice, 65)), step = random_bits(dice, width);
    uint64_t spikes = dice_below(dice, 3) == 0 ? 2 + dice_below(dice, 200) : UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        switch (kind) {
        case 0: out[i] = level; break;
        case 1: out[i] = level + i * step; break;
        case 2: out[i] = level + random_bits(dice, width); break;
        case 3: out[i] = level += random_bits(dice, width); break;
        case 4: out[i] = level + step * random_bits(dice, 5); break;
        case 5: out[i] = extremes[dice_below(dice, COUNT_OF(extremes))]; break;
        case 6: out[i] = dice_roll(&(Dice){dice_below(dice, width * 4 + 1)}); break;
        case 7: out[i] = level += step % 2200 - 1100 + random_bits(dice, width % 12); break; /* Sums near 16 bits. */
        default: out[i] = random_bits(dice, (unsigned)(i / 20 + width) % 65);
        }
        out[i] = dice_below(dice, spikes) == 0 ? dice_roll(dice) : out[i];
    }
}

static void fill_doubles(Dice *dice, double *out, size_t count) {
    static const double odd[] = {NAN,    -NAN,   INFINITY, -INFINITY, -0.0, 0.0, 5e-324, 1.7976931348623157e308,
                                 0x1p51, -0x1p51};
    uint64_t bits[BATCH_ROWS], kind = dice_below(dice, 4),
                               odds = dice_below(dice, 2) ? 1 + dice_below(dice, 99) : UINT64_MAX;
    double power = pow(10, (double)dice_below(dice, 12));
    fill_integers(dice, bits, count);
    memcpy(out, bits, count * sizeof *out);
    for (size_t i = 0; kind > 0 && i < count; i++) {
        double decimal = (double)((int64_t)bits[i] % 100000000000) / power;
        out[i] = dice_below(dice, odds) == 0 ? odd[dice_below(dice, COUNT_OF(odd))]
                 : kind == 1                 ? (float)decimal
                                             : decimal;
    }
}

static void fill_texts(Dice *dice, Text *out, size_t count) {
    static char letters[4096];
    uint64_t alphabet = 1 + dice_below(dice, 90), variety = 1 + random_bits(dice, (unsigned)dice_below(dice, 12));
    uint64_t longest = 1 + dice_below(dice, 60);
    for (size_t i = 0; i < sizeof letters; i++)
        letters[i] = (char)(' ' + dice_below(dice, alphabet));
    for (size_t i = 0; i < count; i++) {
        size_t start = dice_below(dice, variety);
        out[i] = (Text){start % longest > 0 ? letters + start : NULL, start % longest};
    }
}

static void fill_column(Dice *dice, Column *column) {
    static const Type types[] = {TYPE_BIGINT, TYPE_BIGINT, TYPE_UBIGINT, TYPE_DOUBLE,
                                 TYPE_DOUBLE, TYPE_TEXT,   TYPE_NUMERIC, TYPE_INTERVAL};
    column->type = types[dice_below(dice, COUNT_OF(types))];
    column->rows =
        dice_below(dice, 3) == 0 ? BATCH_ROWS : 1 + (uint32_t)random_bits(dice, (unsigned)dice_below(dice, 11));
    size_t width = type_width(column->type), null_percent = dice_below(dice, 2) ? 0 : dice_below(dice, 120);
    if (column->type == TYPE_TEXT)
        fill_texts(dice, (Text *)column->values, column->rows);
    else if (column->type == TYPE_DOUBLE)
        fill_doubles(dice, (double *)column->values, column->rows);
    else
        fill_integers(dice, (uint64_t *)column->values, column->rows * width / 8);
    for (size_t row = 0; row < column->rows; row++)
        if ((column->nulls[row] = dice_below(dice, 100) < null_percent))
            memset((char *)column->values + row * width, 0, width);
}

/* In an allocation of just the size that is promised, so that a sanitizer sees any read beyond it. */
static Block *encode(const Column *column) {
    Buffer buffer = {&budget};
    Error err;
    cr_assert(block_encode(&encoder, column->type, column->values, column->nulls, column->rows, &buffer, &err));
    Block *block = memory_zeroed(&budget, 1, buffer.size + CODEC_SLACK, &err);
    memcpy(block, buffer.data, buffer.size);
    buffer_reset(&buffer);
    return block;
}

static Value value_at(const Column *column, size_t row) {
    Vector vector = vector_flat(column->type, column->values, NULL, column->rows);
    return (Value){vector_value(&vector, row).as, column->nulls[row]};
}

static bool decodes_to(const Block *block, const Column *column, bool flat) {
    static Datum values[BATCH_ROWS];
    static char characters[64 * BATCH_ROWS];
    uint64_t nulls[MASK_WORDS];
    uint16_t map[BATCH_ROWS];
    Vector vector = {column->type};
    bool same = (flat ? block_decode_flat : block_decode)(block, &(BlockRoom){values, nulls, map, characters}, &vector);
    for (size_t row = 0; same && row < column->rows; row++) {
        Value got = vector_value(&vector, flat ? row : vector_index(&vector, row)), wanted = value_at(column, row);
        same = got.null == wanted.null && block_is_null(block, row) == wanted.null &&
               (column->type == TYPE_TEXT ? text_equal(got.as.text, wanted.as.text) : got.as.wide == wanted.as.wide);
    }
    return same;
}

static bool summary_is_right(const Block *block, const Column *column) {
    Deferred got = {0}, wanted = {0};
    Type type = column->type;
    block_describe(block, &got);
    for (size_t row = 0; row < column->rows; row++) {
        if (column->nulls[row])
            continue;
        Datum datum = wanted.last = value_at(column, row).as;
        if (wanted.present++ == 0)
            wanted.first = wanted.min = wanted.max = datum;
        wanted.min = datum_compare(type, datum, wanted.min) < 0 ? datum : wanted.min;
        wanted.max = datum_compare(type, datum, wanted.max) > 0 ? datum : wanted.max;
        wanted.sum.wide += type == TYPE_UBIGINT ? (Int128)datum.u : datum.i;
    }
    return got.present == wanted.present && got.first.u == wanted.first.u && got.last.u == wanted.last.u &&
           datum_compare(type, got.min, wanted.min) == 0 && datum_compare(type, got.max, wanted.max) == 0 &&
           (type == TYPE_DOUBLE || got.sum.wide == wanted.sum.wide);
}

Test(codec, round_trips_to_the_same_bytes_on_every_instruction_set) {
    static Column column;
    unsigned codecs_seen = 0;
    Error err;
    for (uint64_t seed = 0; seed < test_rounds(6000); seed++) {
        fill_column(&(Dice){seed << 32}, &column);
        isa_use(ISA_BASELINE);
        Block *expected = encode(&column);
        codecs_seen |= 1U << expected->codec;
        cr_assert(type_width(column.type) == 16 || summary_is_right(expected, &column), "seed %lu", seed);
        for (Isa isa = ISA_BASELINE; isa <= isa_detect(); isa++) {
            isa_use(isa);
            Block *block = encode(&column);
            cr_assert(block->size == expected->size && memcmp(block, expected, block->size) == 0 &&
                          decodes_to(block, &column, false) && decodes_to(block, &column, true) &&
                          block_verify(block, column.type, &encoder, &budget, &err),
                      "seed %lu on %s", seed, isa_name(isa));
            memory_free(block);
        }
        memory_free(expected);
    }
    cr_assert_eq(codecs_seen, (1U << CODEC_COUNT) - 1);
}

Test(codec, a_narrowed_header_tells_what_the_full_one_does) {
    static Column column;
    unsigned forms_seen = 0;
    Error err;
    for (uint64_t seed = 0; seed < test_rounds(3000); seed++) {
        fill_column(&(Dice){seed << 32}, &column);
        Block *full = encode(&column), *block = encode(&column);
        char *end = block_copy_narrowed(full, (char *)block);
        Block restored = block_full_header(block);
        forms_seen |= 1U << (block->ends_at_max * 8 + block->spared);
        cr_assert(end == (char *)block + block->size && block->size <= full->size, "seed %lu", seed);
        cr_assert(decodes_to(block, &column, false) && block_verify(block, column.type, &encoder, &budget, &err));
        cr_assert(memcmp(&restored, full, offsetof(Block, figures[FIGURE_SPREAD])) == 0, "seed %lu", seed);
        cr_assert(block_spread(block) == block_spread(full) || (block->ends_at_max && block_spread(block) < 0));
        memory_free(block);
        memory_free(full);
    }
    cr_assert_eq(forms_seen, 0xffff);
}

Test(codec, a_damaged_block_is_refused_or_still_safe_to_read) {
    static Column column;
    size_t refused = 0;
    Error err;
    for (uint64_t seed = 0; seed < test_rounds(6000); seed++) {
        Dice dice = {seed << 32};
        fill_column(&dice, &column);
        Block *block = encode(&column);
        size_t reach = MIN(block->size, sizeof *block + 40) - sizeof block->size;
        ((uint8_t *)block)[sizeof block->size + dice_below(&dice, reach)] ^= 1 << dice_below(&dice, 8);
        if (!block_verify(block, column.type, &encoder, &budget, &err))
            refused++;
        else if (block->rows == column.rows)
            decodes_to(block, &column, true);
        memory_free(block);
    }
    cr_assert_gt(refused, 5000);
}

Test(codec, a_stored_block_may_have_been_added_up_in_any_order) {
    static Column column = {.type = TYPE_DOUBLE, .rows = 100};
    Error err;
    for (size_t row = 0; row < column.rows; row++)
        memcpy((char *)column.values + 8 * row, &(double){1.0 / (double)(row + 1)}, 8);
    Block *expected = encode(&column), *block = encode(&column);
    block->figures[FIGURE_SUM_LOW]++;
    block->figures[FIGURE_SPREAD] += 4;
    cr_assert_not(block_verify(block, TYPE_DOUBLE, &encoder, &budget, &err));
    cr_assert(block_adopt(block, TYPE_DOUBLE, &encoder, &budget, &err) && memcmp(block, expected, block->size) == 0);
    block->figures[FIGURE_MAX]++;
    cr_assert_not(block_adopt(block, TYPE_DOUBLE, &encoder, &budget, &err));
    memory_free(block);
    memory_free(expected);
}

static double bits_per_value(Type type, const void *values) {
    static Column column = {.rows = BATCH_ROWS};
    column.type = type;
    memcpy(column.values, values, (size_t)BATCH_ROWS * 8);
    Block *block = encode(&column);
    double bits = 8.0 * (double)(block->size - sizeof *block) / BATCH_ROWS;
    memory_free(block);
    return bits;
}

Test(codec, finds_the_structure_in_counter_data) {
    int64_t clock[BATCH_ROWS], total[BATCH_ROWS], levels[BATCH_ROWS];
    double percent[BATCH_ROWS];
    Dice dice = {1};
    for (int64_t i = 0, sum = INT64_C(1) << 50; i < BATCH_ROWS; i++) {
        clock[i] = 1767225600000000 + (i * 10000 + (int64_t)dice_below(&dice, 4)) * 1000;
        total[i] = sum = i % 300 == 299 ? 0 : sum + 5000000 + (int64_t)dice_below(&dice, 256);
        levels[i] = (i / 256 % 2 << 40) + (int64_t)dice_below(&dice, 16);
        percent[i] = i == 500 ? NAN : (double)dice_below(&dice, 10000) / 100;
    }
    cr_expect_lt(bits_per_value(TYPE_BIGINT, clock), 4);
    cr_expect_lt(bits_per_value(TYPE_BIGINT, total), 9.5);
    cr_expect_lt(bits_per_value(TYPE_BIGINT, levels), 6);
    cr_expect_lt(bits_per_value(TYPE_DOUBLE, percent), 15);
}

Test(codec, spread_is_accurate_near_1e18) {
    static Column column = {TYPE_BIGINT, 1000};
    for (int64_t i = 0; i < 1000; i++)
        ((int64_t *)column.values)[i] = 1000000000000000000 + i % 2 * 3;
    Block *block = encode(&column);
    cr_assert_eq(block_spread(block), 1000 * 1.5 * 1.5);
    memory_free(block);
}
