#include "sql/formats/csv/csv_kernels.h"
#include "storage/base/digit_words.h"
#include "storage/base/hash.h"
#include "storage/base/lanes.h"
#include "storage/base/mask.h"
#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { BLOCK = 64 }; /* Text is classified a block at a time, into masks with a bit for each byte. */
typedef int8_t ByteLanes __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

/* Vector extensions have no way to say "gather the top bits", so this names the instructions. */
static ALWAYS_INLINE uint64_t top_bits(ByteLanes lanes) {
#if VECTOR_BYTES == 64
    return _mm512_movepi8_mask((__m512i)lanes);
#elif VECTOR_BYTES == 32
    return (uint32_t)_mm256_movemask_epi8((__m256i)lanes);
#elif defined(__x86_64__)
    return (uint32_t)_mm_movemask_epi8((__m128i)lanes);
#else
    UintLanes gathered = ((UintLanes)lanes & 0x8080808080808080) * 0x0002040810204081 >> 56;
    return gathered[0] | gathered[1] << 8;
#endif
}

static ALWAYS_INLINE uint64_t bytes_equal(const char *block, char wanted) {
#if VECTOR_BYTES == 64
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(block), _mm512_set1_epi8(wanted));
#else
    uint64_t bits = 0;
    for (size_t i = 0; i < BLOCK; i += VECTOR_BYTES)
        bits |= top_bits(*(const ByteLanes *)(block + i) == (int8_t)wanted) << i;
    return bits;
#endif
}

static ALWAYS_INLINE uint64_t bytes_beyond_ascii(const char *block) {
    uint64_t bits = 0;
    for (size_t i = 0; i < BLOCK; i += VECTOR_BYTES)
        bits |= top_bits(*(const ByteLanes *)(block + i) <= 0) << i;
    return bits;
}

static ALWAYS_INLINE uint64_t bytes_within(Text text, size_t at) {
    return LIKELY(text.size - at >= BLOCK) ? UINT64_MAX : (UINT64_C(1) << (text.size - at)) - 1;
}

typedef struct {
    bool inside;
    size_t after_quote, after_escape; /* Places in the text; 0 until there is one. */
} Quoting;

static ALWAYS_INLINE bool starts_field(const char *text, size_t at, CsvSyntax syntax) {
    while (at > 0 && text[at - 1] == ' ' && syntax.delimiter != ' ')
        at--;
    return at == 0 || text[at - 1] == syntax.delimiter || text[at - 1] == syntax.newline;
}

/* The usual case, at once: every quote opens a field, closes one, or is doubled. Then they take turns. */
static ALWAYS_INLINE bool quotes_alternate(Text text, size_t at, CsvSyntax syntax, uint64_t quotes, Quoting *state,
                                           uint64_t *quoted) {
    uint64_t inside = quotes;
    for (size_t shift = 1; shift < BLOCK; shift *= 2)
        inside ^= inside << shift;
    inside ^= *quoted;
    const char *block = text.data + at;
    uint64_t may_open = (bytes_equal(block, syntax.delimiter) | bytes_equal(block, syntax.newline) | quotes) << 1 |
                        (at == state->after_quote || block[-1] == syntax.delimiter || block[-1] == syntax.newline);
    if (syntax.escape != '\0' || (quotes & inside & ~may_open) != 0)
        return false;
    *quoted = inside;
    state->inside = inside >> (BLOCK - 1);
    state->after_quote = at + BLOCK - (size_t)__builtin_clzll(quotes);
    return true;
}

/* The bytes of the block at `at` that can be separators: those that no quote or escape hides. */
static ALWAYS_INLINE uint64_t bytes_in_the_open(Text text, size_t at, CsvSyntax syntax, Quoting *state) {
    uint64_t within = bytes_within(text, at), quoted = state->inside ? UINT64_MAX : 0;
    uint64_t escaped = at > 0 && state->after_escape == at, marks = 0;
    if (syntax.quote != '\0')
        marks = bytes_equal(text.data + at, syntax.quote);
    if (syntax.escape != '\0')
        marks |= bytes_equal(text.data + at, syntax.escape);
    marks &= within;
    if (LIKELY(marks == 0) || quotes_alternate(text, at, syntax, marks, state, &quoted))
        marks = 0;
    for (; marks != 0; marks &= marks - 1) {
        size_t bit = (size_t)__builtin_ctzll(marks), place = at + bit;
        if (escaped >> bit & 1)
            continue;
        if (text.data[place] != syntax.quote) {
            if (state->inside || syntax.quote == '\0') {
                escaped |= UINT64_C(2) << bit;
                state->after_escape = place + 1;
            }
        } else if (state->inside || place == state->after_quote || starts_field(text.data, place, syntax)) {
            quoted ^= UINT64_MAX << bit;
            state->inside = !state->inside;
            state->after_quote = place + 1;
        }
    }
    return within & ~(quoted | escaped);
}

static size_t whole_records(Text text, CsvSyntax syntax, size_t *line_breaks) {
    Quoting quoting = {0};
    size_t size = 0, breaks = 0;
    for (size_t at = 0; at < text.size; at += BLOCK) {
        uint64_t newlines = bytes_equal(text.data + at, syntax.newline) & bytes_within(text, at);
        breaks += (size_t)__builtin_popcountll(newlines);
        newlines &= bytes_in_the_open(text, at, syntax, &quoting);
        size = newlines != 0 ? at + BLOCK - (size_t)__builtin_clzll(newlines | 1) : size;
    }
    *line_breaks = breaks;
    return size;
}

/* Writes in eights, past the end, so that the loop's length is predictable. */
static ALWAYS_INLINE uint32_t list_bits(uint64_t bits, uint32_t base, uint32_t *out) {
    uint32_t count = (uint32_t)__builtin_popcountll(bits);
#if VECTOR_BYTES == 64
    __m512i places = _mm512_add_epi32(_mm512_set1_epi32((int)base),
                                      _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0));
    for (size_t i = 0; i < BLOCK; i += 16, bits >>= 16, places = _mm512_add_epi32(places, _mm512_set1_epi32(16))) {
        _mm512_storeu_si512(out, _mm512_maskz_compress_epi32((__mmask16)bits, places));
        out += __builtin_popcount((uint16_t)bits);
    }
#else
    for (; bits != 0; out += 8)
        for (size_t i = 0; i < 8; i++, bits &= bits - 1)
            out[i] = base + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
#endif
    return count;
}

static CsvSeparators separators(Text text, CsvSyntax syntax, uint32_t records, uint32_t room, uint32_t *out) {
    Quoting quoting = {0};
    uint32_t count = 0, found = 0;
    uint64_t odd = 0;
    for (size_t at = 0; at < text.size && found < records && count < room; at += BLOCK) {
        uint64_t open = bytes_in_the_open(text, at, syntax, &quoting);
        uint64_t newlines = bytes_equal(text.data + at, syntax.newline) & open;
        odd |= bytes_beyond_ascii(text.data + at) & bytes_within(text, at);
        found += (uint32_t)__builtin_popcountll(newlines);
        count +=
            list_bits((bytes_equal(text.data + at, syntax.delimiter) & open) | newlines, (uint32_t)at, out + count);
    }
    for (; count > 0; count--)
        if (text.data[out[count - 1]] == syntax.newline) {
            if (found <= records)
                break;
            found--;
        }
    return (CsvSeparators){count, found, odd == 0};
}

static ALWAYS_INLINE uint64_t load_word(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* A mask for the last `size` bytes of the word that ends `skip` bytes before a cell's end. `size` is at most 32. */
static ALWAYS_INLINE uint64_t tail_mask(size_t size, size_t skip) {
    static const uint64_t step[8] = {0, 0, 0, 0, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    return load_word((const char *)step + 24 + size - skip);
}

/* The number in eight of the `size` digits before `end`, leaving out the last `skip`. Sets bits of `bad` if they are
 * not digits. */
static ALWAYS_INLINE uint64_t eight_digits(const char *end, size_t size, size_t skip, uint64_t *bad) {
    uint64_t digits = digit_word_of(load_word(end - skip - 8)) & tail_mask(size, skip);
    *bad |= digit_word_faults(digits);
    return digit_word_value(digits);
}

/* Up to 19 digits, which cannot overflow. */
static ALWAYS_INLINE uint64_t read_digits(const char *end, size_t size, uint64_t *bad) {
    *bad |= size - 1 >= 19;
    if (size <= 8)
        return eight_digits(end, size, 0, bad);
    size = MIN(size, 19);
    return eight_digits(end, size, 16, bad) * UINT64_C(10000000000000000) +
           eight_digits(end, size, 8, bad) * 100000000 + eight_digits(end, size, 0, bad);
}

typedef uint16_t ShortLanes __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t HalfLanes __attribute__((vector_size(VECTOR_BYTES)));

/* The last `size` bytes of the word in each lane, with digits as their values. `size` may be out of range. */
static ALWAYS_INLINE UintLanes last_digits(UintLanes words, IntLanes size) {
    UintLanes ignored = (UintLanes)((8 - size) & (size < 8)) * 8 & 63;
    return (words ^ 0x3030303030303030) >> ignored << ignored & (UintLanes)(size > 0);
}

/* As `eight_digits`, for those. */
static ALWAYS_INLINE UintLanes value_of_digits(UintLanes digits, UintLanes *bad) {
    *bad |= (digits | (digits + 0x7676767676767676)) & 0x8080808080808080;
    digits = (UintLanes)((ShortLanes)digits * (10 << 8 | 1) >> 8);
    digits = (UintLanes)((HalfLanes)digits * (100 << 16 | 1) >> 16);
    return (digits & UINT32_MAX) * 10000 + (digits >> 32);
}

static ALWAYS_INLINE UintLanes value_of_words(UintLanes front, UintLanes back, bool has_front, UintLanes *bad) {
    UintLanes value = value_of_digits(back, bad);
    if (has_front)
        value += value_of_digits(front, bad) * 100000000;
    return value;
}

static ALWAYS_INLINE bool read_integer(Text cell, int64_t *out) {
    uint64_t negative = cell.size > 0 && cell.data[0] == '-', size = cell.size - negative;
    uint64_t bad = (cell.data[negative] == '0') & (size > 1),
             magnitude = read_digits(cell.data + cell.size, size, &bad);
    bool valid = (bad | magnitude >> 63) == 0;
    *out = valid ? (int64_t)((magnitude ^ -negative) + negative) : 0;
    return valid;
}

/* The cells' ends are gathered first, so that the arithmetic runs in lanes. Those of over 16 digits go one by one. */
static uint32_t integers(const CsvCells *column, int64_t *values, uint16_t *misses) {
    enum { GROUP = 128 };
    const CsvCells cells = *column;
    uint32_t missed = 0;
    for (size_t first = 0; first < cells.rows; first += GROUP) {
        uint64_t fronts[GROUP], backs[GROUP], starts[GROUP], sizes[GROUP], faults[GROUP];
        size_t count = MIN(cells.rows - first, (size_t)GROUP);
        for (size_t i = 0; i < count; i++) {
            Text cell = csv_cell(&cells, first + i);
            fronts[i] = load_word(cell.data + cell.size - 16);
            backs[i] = load_word(cell.data + cell.size - 8);
            starts[i] = load_word(cell.data);
            sizes[i] = cell.size;
        }
        UintLanes any_fault = {0};
        size_t done = 0;
        for (; done + LANES <= count; done += LANES) {
            UintLanes start = *(UintLanes *)(starts + done), negative = (UintLanes)((start & 0xff) == '-');
            IntLanes size = (IntLanes)(*(UintLanes *)(sizes + done) + negative);
            IntLanes leading_zero = ((start >> (negative & 8) & 0xff) == '0') & (size > 1);
            UintLanes bad = (UintLanes)(leading_zero | (size < 1) | (size > 16));
            UintLanes magnitude = value_of_words(last_digits(*(UintLanes *)(fronts + done), size - 8),
                                                 last_digits(*(UintLanes *)(backs + done), size), true, &bad);
            *(UintLanes *)(values + first + done) = (magnitude ^ negative) - negative;
            any_fault |= *(UintLanes *)(faults + done) = bad;
        }
        for (size_t i = top_bits((ByteLanes)(any_fault != 0)) != 0 ? 0 : done; i < count; i++)
            if ((i >= done || faults[i] != 0) && !read_integer(csv_cell(&cells, first + i), &values[first + i]))
                misses[missed++] = (uint16_t)(first + i);
    }
    return missed;
}

/* Correctly rounded. Where a double cannot hold both exactly, integers divide to 63 bits, and one more for the rest. */
static ALWAYS_INLINE double quotient(uint64_t digits, uint64_t scale) {
    if (digits >> 53 == 0)
        return (double)(int64_t)digits / (double)scale;
    int up = __builtin_clzll(digits), down = __builtin_clzll(scale);
    UInt128 dividend = (UInt128)(digits << up) << 62;
    uint64_t bits = (uint64_t)(dividend / (scale << down));
    Datum power = {.u = (uint64_t)(1023 + down - up - 62) << 52};
    return (double)(int64_t)(bits | (bits * (scale << down) != (uint64_t)dividend)) * power.f;
}

enum { MAX_DIGITS = 19, SMALL_GROUP = 64 };

static ALWAYS_INLINE bool read_double(Text cell, char decimal, const uint64_t *powers, double *out) {
    bool negative = cell.size > 0 && cell.data[0] == '-';
    const char *start = cell.data + negative;
    size_t size = MIN(cell.size - negative, 2 * (size_t)MAX_DIGITS);
    uint64_t marks = decimal == '\0' ? 0 : top_bits(*(const ByteLanes *)start == (int8_t)decimal);
    size_t whole = (size_t)__builtin_ctzll(marks | UINT64_C(1) << size), places = size - whole - (whole < size);
    uint64_t bad = *start == '0' ? (whole > 1) | (places > MAX_DIGITS) : whole + places > MAX_DIGITS;
    uint64_t scale = powers[MIN(places, (size_t)MAX_DIGITS)], digits = read_digits(start + whole, whole, &bad) * scale;
    if (whole < size)
        digits += read_digits(start + size, places, &bad);
    double magnitude = LIKELY(bad == 0) ? quotient(digits, scale) : 0;
    *out = negative && bad == 0 ? -magnitude : magnitude;
    return bad == 0;
}

/* Of some cells: the last word, and if any is longer than that, the word before it and the first. */
typedef struct {
    uint64_t backs[64], fronts[64], starts[64], sizes[64];
} CellWords;

/* Closes the gap at the decimal mark, the 1 in `mark`, by moving the digits before it. `carry` takes their place. */
static ALWAYS_INLINE UintLanes close_gap(UintLanes digits, UintLanes mark, UintLanes carry) {
    UintLanes before = mark - 1, closed = (digits & ~(before | mark * 0xff)) | (digits & before) << 8 | carry;
    return (UintLanes)lanes_select(mark != 0, (IntLanes)closed, (IntLanes)digits);
}

static ALWAYS_INLINE FloatLanes to_doubles(UintLanes integers) {
    return (FloatLanes)(integers + (UintLanes)((FloatLanes){0} + ROUNDER)) - ROUNDER;
}

/* Reads a cell of up to 15 bytes in each lane, or of up to 8 unless `is_long`. Gives a bit for each that it could. */
static ALWAYS_INLINE uint64_t read_doubles(const CellWords *words, size_t at, char decimal, bool is_long, double *out) {
    const uint64_t ones = 0x0101010101010101;
    IntLanes size = lanes_load(words->sizes + at);
    UintLanes back = (UintLanes)lanes_load(words->backs + at), front = {0};
    UintLanes start = is_long ? (UintLanes)lanes_load(words->starts + at) : back >> (UintLanes)((8 - size) * 8 & 63);
    UintLanes negative = (UintLanes)((start & 0xff) == '-');
    start >>= negative & 8;
    size += (IntLanes)negative;
    back = last_digits(back, size);
    front = is_long ? last_digits((UintLanes)lanes_load(words->fronts + at), size - 8) : front;
    ByteLanes mark = (ByteLanes){0} + (int8_t)(decimal ^ '0');
    UintLanes allowed = (UintLanes){0} + (decimal != '\0' ? ones : 0);
    UintLanes in_back = (UintLanes)((ByteLanes)back == mark) & allowed;
    UintLanes in_front = (UintLanes)((ByteLanes)front == mark) & allowed;
    UintLanes first = (start & 0xff) - '0', second = (start >> 8 & 0xff) - '0';
    /* A second mark in one word stays there, and is found to be no digit. */
    UintLanes bad = (UintLanes)((size < 1) | (size > 15) | (first > 9) | ((first == 0) & (second <= 9) & (size > 1))) |
                    in_back >> 56;
    bool has_marks = lanes_equal((IntLanes)(in_back | in_front), lanes_of(0)) != (1U << LANES) - 1;
    UintLanes scale = {0};
    if (has_marks) {
        in_back &= -in_back;
        in_front &= -in_front & (UintLanes)(in_back == 0);
        back = close_gap(back, in_back, front >> 56);
        front = close_gap(front, in_front, (UintLanes){0}) << ((UintLanes)(in_back != 0) & 8);
        scale =
            value_of_words(in_front, in_back, is_long, &bad); /* A mark, read as the digit 1, is the power of ten. */
    }
    FloatLanes magnitude = to_doubles(value_of_words(front, back, is_long, &bad));
    if (has_marks)
        magnitude /= to_doubles(scale - (UintLanes)(scale == 0));
    *(UintLanes *)out = (UintLanes)magnitude | negative << 63;
    return lanes_equal((IntLanes)bad, lanes_of(0));
}

/* Percentages and other small whole numbers need only half a word each, and no look for a sign or a mark. It reads
 * a group of cells, or says that they are not all of one to four digits. */
static ALWAYS_INLINE bool read_small_doubles(const CsvCells *cells, size_t first, double *out) {
    uint32_t words[SMALL_GROUP], sizes[SMALL_GROUP], bad = 0;
    for (size_t i = 0; i < SMALL_GROUP; i++) {
        Text cell = csv_cell(cells, first + i);
        memcpy(&words[i], cell.data + cell.size - 4, sizeof *words);
        sizes[i] = (uint32_t)cell.size;
    }
    for (size_t i = 0; i < SMALL_GROUP; i++) {
        uint32_t ignored = (4 - sizes[i]) * 8 & 31, digits = (words[i] ^ 0x30303030) >> ignored;
        bad |= ((digits | (digits + 0x76767676)) & 0x80808080) | ((sizes[i] - 1) & ~3U) |
               (((digits & 0xff) == 0) & (sizes[i] > 1));
        digits = (digits << ignored) * (10 << 8 | 1) >> 8 & 0x00ff00ff;
        out[i] = (int32_t)(digits * (100 << 16 | 1) >> 16);
    }
    return bad == 0;
}

/* As for integers, the arithmetic runs in lanes, and the cells that it cannot read go one by one. */
static uint32_t doubles(const CsvCells *column, char decimal, double *values, uint16_t *misses) {
    uint64_t powers[MAX_DIGITS + 1] = {1};
    for (size_t i = 1; i <= MAX_DIGITS; i++)
        powers[i] = powers[i - 1] * 10;
    const CsvCells cells = *column;
    uint32_t missed = 0;
    CellWords words;
    size_t first = 0;
    while (first + SMALL_GROUP <= cells.rows && csv_cell(&cells, first).size <= 4 &&
           read_small_doubles(&cells, first, values + first))
        first += SMALL_GROUP;
    for (; first < cells.rows; first += COUNT_OF(words.sizes)) {
        size_t count = MIN(cells.rows - first, COUNT_OF(words.sizes)), longest = 0, shortest = SIZE_MAX;
        for (size_t i = 0; i < count; i++) {
            Text cell = csv_cell(&cells, first + i);
            words.backs[i] = load_word(cell.data + cell.size - 8);
            words.sizes[i] = cell.size;
        }
        for (size_t i = 0; i < count; i++) {
            longest = MAX(longest, words.sizes[i]);
            shortest = MIN(shortest, words.sizes[i]);
        }
        for (size_t i = 0; longest > 8 && shortest < 16 && i < count; i++) {
            Text cell = csv_cell(&cells, first + i);
            words.fronts[i] = load_word(cell.data + cell.size - 16);
            words.starts[i] = load_word(cell.data);
        }
        uint64_t left = UINT64_MAX >> (64 - count);
        for (size_t i = 0; shortest < 16 && i + LANES <= count; i += LANES)
            left ^= (longest > 8 ? read_doubles(&words, i, decimal, true, values + first + i)
                                 : read_doubles(&words, i, decimal, false, values + first + i))
                    << i;
        for (; left != 0; left &= left - 1) {
            size_t row = first + (size_t)__builtin_ctzll(left);
            if (!read_double(csv_cell(&cells, row), decimal, powers, &values[row]))
                misses[missed++] = (uint16_t)row;
        }
    }
    return missed;
}

/* A cell's last 16 bytes, which for most cells is all of it. */
typedef struct {
    uint64_t low, high;
} Ending;

static ALWAYS_INLINE Ending ending_of(Text cell) {
    const char *end = cell.data + cell.size;
    size_t size = MIN(cell.size, 16);
    return (Ending){load_word(end - 16) & tail_mask(size, 8), load_word(end - 8) & tail_mask(size, 0)};
}

static ALWAYS_INLINE bool same_cell(Text a, Ending a_ending, Text b, Ending b_ending) {
    if (((a_ending.low ^ b_ending.low) | (a_ending.high ^ b_ending.high) | (a.size ^ b.size)) != 0)
        return false;
    if (a.size <= 16)
        return true;
    return a.size <= 32 ? memcmp(a.data, b.data, 16) == 0 : memcmp(a.data, b.data, a.size - 16) == 0;
}

static uint32_t runs(const CsvCells *column, uint16_t *ends, uint16_t *firsts) {
    const CsvCells cells = *column;
    Text last = csv_cell(&cells, 0);
    Ending last_ending = ending_of(last);
    uint32_t count = 1;
    firsts[0] = 0;
    for (size_t row = 1; row < cells.rows; row++) {
        Text cell = csv_cell(&cells, row);
        Ending ending = ending_of(cell);
        if (same_cell(cell, ending, last, last_ending))
            continue;
        ends[count - 1] = firsts[count] = (uint16_t)row;
        count++;
        last = cell;
        last_ending = ending;
    }
    ends[count - 1] = (uint16_t)cells.rows;
    return count;
}

static uint32_t dictionary(const CsvCells *column, uint16_t *codes, uint16_t *firsts) {
    enum { SLOT_BITS = 12, SLOTS = 1 << SLOT_BITS };
    const CsvCells cells = *column;
    uint16_t slots[SLOTS] = {0}; /* One more than a value's code. */
    struct {
        Text cell;
        Ending ending;
    } values[BATCH_ROWS];
    size_t count = 0, code = 0;
    for (size_t row = 0; row < cells.rows; row++) {
        Text cell = csv_cell(&cells, row);
        Ending ending = ending_of(cell);
        if (code != 0 && same_cell(cell, ending, values[code - 1].cell, values[code - 1].ending)) {
            codes[row] = (uint16_t)(code - 1);
            continue;
        }
        uint64_t hash = ending.low * 0x9e3779b97f4a7c15 + (ending.high ^ ending.high >> 32) * 0xd6e8feb86659fd93;
        if (cell.size > 16)
            hash += cell.size <= 32 ? hash_word(load_word(cell.data) * 31, load_word(cell.data + 8)) : hash_text(cell);
        size_t slot = hash >> (64 - SLOT_BITS);
        while ((code = slots[slot]) != 0 && !same_cell(cell, ending, values[code - 1].cell, values[code - 1].ending))
            slot = (slot + 1) % SLOTS;
        if (UNLIKELY(code == 0)) {
            values[count].cell = cell;
            values[count].ending = ending;
            firsts[count] = (uint16_t)row;
            code = slots[slot] = (uint16_t)++count;
        }
        codes[row] = (uint16_t)(code - 1);
    }
    return (uint32_t)count;
}

const CsvKernels KERNELS(csv_kernels) = {whole_records, separators, integers, doubles, runs, dictionary};
