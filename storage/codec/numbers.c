/* After its codec's byte, a list holds:
 *
 *     constant    the value
 *     stride      the first value, the step
 *     frames      frames of the values
 *     delta       the value before the first, frames of the steps
 *     dictionary  the number of entries, a list of them, a list of each row's entry
 *     divisor     an offset, the divisor, a list of the quotients
 *     decimal     the number of decimal places, a list of the values without their point, patches
 *
 * A list within another has a lower codec than its parent, which bounds the nesting. */
#include "storage/codec/numbers.h"
#include "storage/base/divisors.h"
#include "storage/base/hash.h"

enum {
    DICTIONARY_WORTH_TRYING = 10, /* Bits a value. */
    DECIMAL_SAMPLES = 32,
    PATCH_BITS = 80
};

static const double POWERS_OF_TEN[] = {1,   1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,
                                       1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17};

static uint8_t *put_codec(uint8_t *out, Codec codec, int64_t number) {
    *out = codec;
    return put_number(out + 1, number);
}

/* NULL unless the steps are all equal. Leaves them in the delta plan, from its second value on. */
static uint8_t *write_regular(NumberEncoder *encoder, const int64_t *values, size_t count, uint8_t *out) {
    int64_t *steps = encoder->delta.values;
    if (!codec_kernels()->steps(values, count - 1, steps + 1))
        return NULL;
    if (count == 1 || steps[1] == 0)
        return put_codec(out, CODEC_CONSTANT, values[0]);
    return put_number(put_codec(out, CODEC_STRIDE, values[0]), steps[1]);
}

static uint8_t *write_simple(NumberEncoder *encoder, const int64_t *values, size_t count, Codec known, uint8_t *out) {
    uint8_t *end = write_regular(encoder, values, count, out);
    if (end != NULL)
        return end;
    int64_t first_step = encoder->delta.values[0] = encoder->delta.values[1];
    size_t plain_size = SIZE_MAX, delta_size = known != CODEC_FRAMES ? frames_plan(&encoder->delta, count) : 0;
    /* Spikes widen the steps too, so where those are far narrower, patches will not make up for it. */
    if (known == CODEC_FRAMES || (known != CODEC_DELTA && delta_size + delta_size / 8 + NUMBER_BYTES_MAX >=
                                                              frames_unpatched_size(values, count))) {
        memcpy(encoder->plain.values, values, count * sizeof *values);
        plain_size = frames_plan(&encoder->plain, count);
    }
    /* Delta must pay for its slower decoding. */
    if (known != CODEC_FRAMES && delta_size + delta_size / 32 + NUMBER_BYTES_MAX < plain_size)
        return frames_write(&encoder->delta, put_codec(out, CODEC_DELTA, minus(values[0], first_step)));
    *out = CODEC_FRAMES;
    return frames_write(&encoder->plain, out + 1);
}

/* The number of distinct values, or 0 as soon as there seem to be too many. */
static size_t build_dictionary(NumberEncoder *encoder, const int64_t *values, size_t count) {
    uint16_t slots[4 * MAX_DICTIONARY] = {0};
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t slot = hash_word(0, (uint64_t)values[i]) % COUNT_OF(slots);
        while (slots[slot] != 0 && encoder->dictionary[slots[slot] - 1] != values[i])
            slot = (slot + 1) % COUNT_OF(slots);
        if (slots[slot] == 0) {
            if (size >= count / 4 || (size == i && i == MAX_DICTIONARY / 4))
                return 0;
            encoder->dictionary[size++] = values[i];
            slots[slot] = (uint16_t)size;
        }
        encoder->codes[i] = slots[slot] - 1;
    }
    return size;
}

static uint8_t *write_undivided(NumberEncoder *encoder, const int64_t *values, size_t count, Codec known,
                                uint8_t *out) {
    uint8_t *end = write_simple(encoder, values, count, known, out);
    if (known != CODEC_UNKNOWN)
        return end;
    size_t size = (size_t)(end - out);
    size_t entries = size * 8 > count * DICTIONARY_WORTH_TRYING ? build_dictionary(encoder, values, count) : 0;
    if (entries == 0)
        return end;
    uint8_t *trial = put_codec(encoder->trial, CODEC_DICTIONARY, (int64_t)entries);
    trial = write_simple(encoder, encoder->dictionary, entries, CODEC_UNKNOWN, trial);
    trial = write_simple(encoder, encoder->codes, count, CODEC_UNKNOWN, trial);
    size_t trial_size = (size_t)(trial - encoder->trial);
    return trial_size + trial_size / 4 < size ? mempcpy(out, encoder->trial, trial_size) : end;
}

uint8_t *integers_write(NumberEncoder *encoder, const int64_t *values, size_t count, Codec known, uint8_t *out) {
    uint8_t *end = write_regular(encoder, values, count, out);
    if (end != NULL)
        return end;
    uint64_t divisor = common_divisor(values, count);
    if (divisor < 2)
        return write_undivided(encoder, values, count, known, out);
    int twos = __builtin_ctzll(divisor);
    uint64_t inverse = inverse_of(divisor >> twos);
    for (size_t i = 0; i < count; i++)
        encoder->quotients[i] = (int64_t)((uint64_t)(minus(values[i], values[0]) >> twos) * inverse);
    out = put_number(put_codec(out, CODEC_DIVISOR, values[0]), (int64_t)divisor);
    return write_undivided(encoder, encoder->quotients, count, known, out);
}

/* The number of decimal places that stores a sample of the values in the fewest bits; negative if none will do. */
static int choose_places(const double *values, size_t count) {
    double sample[DECIMAL_SAMPLES];
    int64_t decimals[DECIMAL_SAMPLES];
    uint8_t inexact[DECIMAL_SAMPLES];
    size_t samples = MIN(count, DECIMAL_SAMPLES), least = SIZE_MAX;
    for (size_t i = 0; i < samples; i++)
        sample[i] = values[i * count / samples];
    int best = -1;
    for (size_t places = 0; places < COUNT_OF(POWERS_OF_TEN) && samples * places * 10 / 3 < least; places++) {
        codec_kernels()->to_decimal(sample, samples, POWERS_OF_TEN[places], decimals, inexact);
        size_t misses = 0;
        for (size_t i = 0; i < samples; i++)
            misses += inexact[i];
        size_t bits = samples * places * 10 / 3 + misses * PATCH_BITS;
        if (misses <= samples / 8 && bits < least) {
            least = bits;
            best = (int)places;
        }
    }
    return best;
}

static bool make_decimals(NumberEncoder *encoder, const double *values, size_t count, double power) {
    uint8_t inexact[BATCH_ROWS];
    Patches *patches = &encoder->inexact;
    codec_kernels()->to_decimal(values, count, power, encoder->decimals, inexact);
    const uint8_t *first_exact = memchr(inexact, 0, count), *flag = inexact;
    for (patches->count = 0; (flag = memchr(flag, 1, (size_t)(inexact + count - flag))) != NULL; flag++) {
        size_t row = (size_t)(flag - inexact);
        if (patches->count == MAX_PATCHES || first_exact == NULL)
            return false;
        patches->positions[patches->count] = (int64_t)row;
        patches->values[patches->count++] = (int64_t)load_word(&values[row]);
        encoder->decimals[row] = encoder->decimals[row > 0 ? row - 1 : (size_t)(first_exact - inexact)];
    }
    return true;
}

uint8_t *doubles_write(NumberEncoder *encoder, const double *values, size_t count, Codec known, uint8_t *out) {
    bool constant = memcmp(values, values + 1, (count - 1) * sizeof *values) == 0;
    int places = constant ? -1 : choose_places(values, count);
    if (places < 0 || !make_decimals(encoder, values, count, POWERS_OF_TEN[places]))
        return integers_write(encoder, memcpy(encoder->decimals, values, count * sizeof *values), count, known, out);
    out = integers_write(encoder, encoder->decimals, count, known, put_codec(out, CODEC_DECIMAL, places));
    return patches_write(&encoder->inexact, out);
}

Codec numbers_packing(Cursor in) {
    Codec codec = cursor_byte(&in);
    for (; codec == CODEC_DECIMAL || codec == CODEC_DIVISOR; codec = cursor_byte(&in))
        for (size_t numbers = codec == CODEC_DIVISOR ? 2 : 1; numbers > 0; numbers--)
            cursor_number(&in);
    return codec == CODEC_FRAMES || codec == CODEC_DELTA ? codec : CODEC_UNKNOWN;
}

static bool read_list(Cursor *in, Codec parent, size_t count, int64_t *out);

static bool read_dictionary(Cursor *in, size_t count, int64_t *out) {
    int64_t dictionary[MAX_DICTIONARY];
    size_t entries = cursor_count(in, MAX_DICTIONARY);
    if (entries == 0 || !read_list(in, CODEC_DICTIONARY, entries, dictionary) ||
        !read_list(in, CODEC_DICTIONARY, count, out))
        return cursor_fail(in);
    for (size_t i = 0; i < count; i++)
        out[i] = dictionary[MIN((uint64_t)out[i], entries - 1)];
    return true;
}

/* With a `power` to set, it leaves the digits as they are unless patches follow. */
static bool read_decimal(Cursor *in, size_t count, int64_t *out, double *power) {
    size_t places = cursor_count(in, COUNT_OF(POWERS_OF_TEN) - 1);
    if (!read_list(in, CODEC_DECIMAL, count, out))
        return false;
    Cursor patches = *in;
    if (power != NULL && cursor_number(&patches) == 0)
        *power = POWERS_OF_TEN[places];
    else
        vector_kernels()->from_digits(out, count, POWERS_OF_TEN[places], out);
    return patches_apply(in, count, out);
}

static bool read_list(Cursor *in, Codec parent, size_t count, int64_t *out) {
    Codec codec = cursor_byte(in);
    if (codec >= parent)
        return cursor_fail(in);
    if (codec == CODEC_FRAMES)
        return frames_read(in, count, out);
    if (codec == CODEC_DICTIONARY)
        return read_dictionary(in, count, out);
    if (codec == CODEC_DECIMAL)
        return read_decimal(in, count, out, NULL);
    int64_t start = cursor_number(in), step = codec == CODEC_STRIDE || codec == CODEC_DIVISOR ? cursor_number(in) : 0;
    if (codec == CODEC_DELTA)
        return frames_read_sums(in, count, start, out);
    if (codec == CODEC_DIVISOR) {
        if (read_list(in, CODEC_DIVISOR, count, out))
            codec_kernels()->scale(out, count, step, start);
    } else {
        codec_kernels()->stride(out, count, step, start);
    }
    return !in->failed;
}

bool numbers_read(Cursor *in, size_t count, int64_t *out) { return read_list(in, CODEC_TEXT, count, out); }

bool numbers_read_digits(Cursor *in, size_t count, int64_t *out, double *power) {
    *power = 0;
    return cursor_byte(in) == CODEC_DECIMAL && read_decimal(in, count, out, power);
}

bool numbers_read_steps(Cursor *in, size_t count, int64_t *out) {
    Cursor delta = *in;
    if (cursor_byte(&delta) == CODEC_DELTA) {
        cursor_number(&delta);
        return frames_read(&delta, count, out);
    }
    if (!numbers_read(in, count, out))
        return false;
    codec_kernels()->differences(out, count, 0);
    return true;
}
