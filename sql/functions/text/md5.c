/* MD5, as RFC 1321 defines it. It serves to compare and to sample, and protects nothing. */
#include "sql/functions/call.h"
#include "sql/functions/tables.h"
#include <math.h>
#include <pthread.h>

enum { BLOCK = 64, STEPS = 64 };

static uint32_t sines[STEPS];

static void compute_sines(void) {
    for (int i = 0; i < STEPS; i++)
        sines[i] = (uint32_t)(fabs(sin(i + 1)) * 0x1p32);
}

static void digest_block(uint32_t state[4], const char *block) {
    static const uint8_t rotations[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const uint8_t first_word[4] = {0, 1, 5, 0}, word_stride[4] = {1, 5, 3, 7};
    uint32_t words[BLOCK / 4], a = state[0], b = state[1], c = state[2], d = state[3];
    memcpy(words, block, BLOCK);
#pragma GCC unroll 64
    for (unsigned step = 0; step < STEPS; step++) {
        unsigned pass = step / 16, rotation = rotations[pass][step % 4];
        uint32_t mixes[] = {d ^ (b & (c ^ d)), c ^ (d & (b ^ c)), b ^ c ^ d, c ^ (b | ~d)};
        uint32_t sum = a + sines[step] + words[(first_word[pass] + word_stride[pass] * step) % 16] + mixes[pass];
        a = d;
        d = c;
        c = b;
        b += sum << rotation | sum >> (32 - rotation);
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
}

static bool md5(Call *call, const Value *args, Value *out, Error *err) {
    static pthread_once_t computed = PTHREAD_ONCE_INIT;
    pthread_once(&computed, compute_sines);
    uint32_t state[4] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
    Text rest = args[0].as.text;
    uint64_t bits = rest.size * 8;
    for (; rest.size >= BLOCK; rest = text_from(rest, BLOCK))
        digest_block(state, rest.data);
    char tail[2 * BLOCK] = {0};
    size_t tail_size = round_up(rest.size + 1 + sizeof bits, BLOCK);
    if (rest.size > 0)
        memcpy(tail, rest.data, rest.size);
    tail[rest.size] = (char)0x80;
    memcpy(tail + tail_size - sizeof bits, &bits, sizeof bits);
    for (size_t at = 0; at < tail_size; at += BLOCK)
        digest_block(state, tail + at);
    char *digits = result_room(call, 2 * sizeof state, out, err);
    for (size_t i = 0; digits != NULL && i < 2 * sizeof state; i++)
        digits[i] = "0123456789abcdef"[state[i / 8] >> (i % 8 ^ 1) * 4 & 15];
    return digits != NULL;
}

const Function digest_functions[] = {
    {"md5", {TYPE_TEXT}, TYPE_TEXT, .row = md5, .summary = "The MD5 digest, in hexadecimal.", .example = "md5('abc')"},
    {0},
};
