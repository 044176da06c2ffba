/* Integers as bits. */
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/tables.h"
#include <inttypes.h>

static unsigned bits_in(Type type) { return type == TYPE_INTEGER ? 32 : 64; }

static bool apply(Operation operation, const Operands *in, Call *call, Vector *out, Error *err) {
    void *values = result_values(call, out, err);
    if (values != NULL)
        arithmetic_kernels()->integers(operation, in, values);
    return values != NULL;
}

static bool combine(Call *call, Vector *out, Error *err) {
    char symbol = call->function->name[0];
    Operands in = call_operands(call);
    Datum mask;
    if (symbol == '&' && argument_is_constant(&call->args[1], &mask) && mask.i >= 0)
        result_bound(call, out, (IntegerRange){0, mask.i}, false);
    return apply(symbol == '&' ? OPERATION_AND : symbol == '|' ? OPERATION_OR : OPERATION_XOR, &in, call, out, err);
}

static bool invert(Call *call, Vector *out, Error *err) {
    return apply(OPERATION_XOR, &(Operands){call->args[0].values, &(int64_t){-1}, false, true, call->count}, call, out,
                 err);
}

static bool check_distance(int64_t distance, Error *err) {
    return (distance >= 0 && distance < 64) ||
           error_set(err, SQLSTATE_OUT_OF_RANGE, "cannot shift by %" PRId64 " bits, only by 0 to 63", distance);
}

static bool shift_left(Call *call, const Value *args, Value *out, Error *err) {
    return check_distance(args[1].as.i, err) &&
           result_integer(call, datum_to_integer(call->result_type, args[0].as) * ((Int128)1 << args[1].as.i), out,
                          err);
}

static bool shift_right(Call *call, Vector *out, Error *err) {
    Operands in = call_operands(call);
    int64_t distances[BATCH_ROWS];
    for (size_t i = 0; i < (in.right_constant ? 1 : in.count); i++) {
        bool unused = in.right_constant ? mask_count(call->nulls, in.count) == in.count : mask_get(call->nulls, i);
        if (!check_distance(distances[i] = unused ? 0 : argument_word(&call->args[1], i), err))
            return false;
    }
    in.right = distances;
    const Vector *value = &call->args[0];
    if (in.right_constant && value->bounded)
        result_bound(call, out, (IntegerRange){value->min >> distances[0], value->max >> distances[0]},
                     value->ascending);
    return apply(out->type == TYPE_UBIGINT ? OPERATION_SHIFT_RIGHT_UNSIGNED : OPERATION_SHIFT_RIGHT, &in, call, out,
                 err);
}

static uint64_t own_bits(const Call *call, const Value *args) {
    return args[0].as.u & UINT64_MAX >> (64 - bits_in(call->args[0].type));
}

static bool bit_count(Call *call, const Value *args, Value *out, Error *err) {
    return result_is(out, (Datum){.i = __builtin_popcountll(own_bits(call, args))});
}

static bool spell(Call *call, uint64_t value, unsigned bits_per_digit, Value *out, Error *err) {
    size_t size = divide_up(bit_width(value | 1), bits_per_digit);
    char *digits = result_room(call, size, out, err);
    for (; digits != NULL && size > 0; value >>= bits_per_digit)
        digits[--size] = "0123456789abcdef"[value & ((1U << bits_per_digit) - 1)];
    return digits != NULL;
}
static bool to_hex(Call *call, const Value *args, Value *out, Error *err) {
    return spell(call, own_bits(call, args), 4, out, err);
}
static bool to_oct(Call *call, const Value *args, Value *out, Error *err) {
    return spell(call, own_bits(call, args), 3, out, err);
}
static bool to_bin(Call *call, const Value *args, Value *out, Error *err) {
    return spell(call, own_bits(call, args), 1, out, err);
}

/* Overloads after the first, which is for BIGINT. Beside a UBIGINT, a signed operand stands for its 64 bits. */
#define MORE_COMBINATIONS(symbol)                                                 \
    {symbol, {TYPE_INTEGER, TYPE_INTEGER}, TYPE_INTEGER, .vector = combine},      \
        {symbol, {TYPE_UBIGINT, TYPE_UBIGINT}, TYPE_UBIGINT, .vector = combine},  \
        {symbol, {TYPE_UBIGINT, TYPE_BIGINT}, TYPE_UBIGINT, .vector = combine}, { \
        symbol, {TYPE_BIGINT, TYPE_UBIGINT}, TYPE_UBIGINT, .vector = combine      \
    }
#define MORE_READINGS(name, result, function) \
    {name, {TYPE_INTEGER}, result, .row = (function)}, { name, {TYPE_UBIGINT}, result, .row = (function) }

const Function bit_functions[] = {
    {"&", {TYPE_BIGINT, TYPE_BIGINT}, TYPE_BIGINT, .vector = combine, .summary = "Bitwise and.", .example = "91 & 15"},
    MORE_COMBINATIONS("&"),
    {"|", {TYPE_BIGINT, TYPE_BIGINT}, TYPE_BIGINT, .vector = combine, .summary = "Bitwise or.", .example = "32 | 3"},
    MORE_COMBINATIONS("|"),
    {"#",
     {TYPE_BIGINT, TYPE_BIGINT},
     TYPE_BIGINT,
     .vector = combine,
     .summary = "Bitwise exclusive or.",
     .example = "17 # 5"},
    MORE_COMBINATIONS("#"),
    {"~",
     {TYPE_BIGINT},
     TYPE_BIGINT,
     .vector = invert,
     .summary = "Before an integer, bitwise not. Between texts, whether a regular expression matches.",
     .example = "'cache-misses' ~ '^(cache|branch)-'"},
    {"~", {TYPE_INTEGER}, TYPE_INTEGER, .vector = invert},
    {"~", {TYPE_UBIGINT}, TYPE_UBIGINT, .vector = invert},
    {"<<",
     {TYPE_BIGINT, TYPE_BIGINT},
     TYPE_BIGINT,
     .row = shift_left,
     .summary = "Shifts left, in 64 bits. Overflow is an error.",
     .example = "1 << 40"},
    {"<<", {TYPE_UBIGINT, TYPE_BIGINT}, TYPE_UBIGINT, .row = shift_left},
    {">>",
     {TYPE_BIGINT, TYPE_BIGINT},
     TYPE_BIGINT,
     .vector = shift_right,
     .summary = "Shifts right, keeping the sign.",
     .example = "4096 >> 4"},
    {">>", {TYPE_INTEGER, TYPE_BIGINT}, TYPE_INTEGER, .vector = shift_right},
    {">>", {TYPE_UBIGINT, TYPE_BIGINT}, TYPE_UBIGINT, .vector = shift_right},
    {"bit_count",
     {TYPE_BIGINT},
     TYPE_BIGINT,
     .row = bit_count,
     .summary = "How many bits are set.",
     .example = "bit_count(255)"},
    MORE_READINGS("bit_count", TYPE_BIGINT, bit_count),
    {"to_hex",
     {TYPE_BIGINT},
     TYPE_TEXT,
     .row = to_hex,
     .summary = "In hexadecimal. A cast reads it back: '0x1c2'::bigint.",
     .example = "to_hex(450)"},
    MORE_READINGS("to_hex", TYPE_TEXT, to_hex),
    {"to_oct", {TYPE_BIGINT}, TYPE_TEXT, .row = to_oct, .summary = "In octal.", .example = "to_oct(493)"},
    MORE_READINGS("to_oct", TYPE_TEXT, to_oct),
    {"to_bin", {TYPE_BIGINT}, TYPE_TEXT, .row = to_bin, .summary = "In binary.", .example = "to_bin(10)"},
    MORE_READINGS("to_bin", TYPE_TEXT, to_bin),
    {0},
};
