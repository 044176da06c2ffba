/* The loops behind arithmetic and casts. None checks integers for overflow: callers prove it away from the bounds. */
#pragma once
#include "storage/base/isa.h"

typedef enum {
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_MODULO,
    OPERATION_MULTIPLY_NARROW, /* Both operands fit 32 bits without a sign. */
    OPERATION_GREATEST,
    OPERATION_LEAST,
    OPERATION_AND,
    OPERATION_OR,
    OPERATION_XOR,
    OPERATION_SHIFT_RIGHT, /* Shifts are by 0 to 63. */
    OPERATION_SHIFT_RIGHT_UNSIGNED
} Operation;

typedef enum { ROUND_DOWN, ROUND_UP, ROUND_INWARDS, ROUND_NEAREST /* Halves go away from zero. */ } Rounding;

/* Two lists of `count` 8-byte values, either of which may be one value that stands for all. */
typedef struct {
    const void *left, *right;
    bool left_constant, right_constant;
    size_t count;
} Operands;

/* A decimal place, and how to round to it. */
typedef struct {
    double scale;     /* A power of ten. */
    bool is_fraction; /* Whether the unit is the scale's inverse. */
    bool nearest;     /* Or else towards zero. */
} Unit;

/* Integers nearer to zero than this pass through doubles with room to spare. */
#define SMALL_INTEGER_LIMIT (INT64_C(1) << 50)

typedef struct {
    /* Any operation but the two divisions. */
    void (*integers)(Operation operation, const Operands *in, void *out);
    /* The first four operations, greatest and least. False if some result is infinite or NaN. */
    bool (*floats)(Operation operation, const Operands *in, double *out);
    /* Either division, by a `divisor` other than 0, 1 and -1. `small` if it and all values are. */
    void (*divide)(Operation operation, const int64_t *values, size_t count, int64_t divisor, bool small, int64_t *out);
    /* Either division of small integers, with no zero among the divisors. */
    void (*divide_lists)(Operation operation, const int64_t *values, const int64_t *divisors, size_t count,
                         int64_t *out);
    void (*to_floats)(const int64_t *values, size_t count, bool small, double *out);
    /* To 128 bits, as pairs of words. `signs` is -1 for signed values and 0 for others. */
    void (*widen)(const int64_t *values, size_t count, int64_t signs, int64_t *out);
    /* And back. False if some value does not fit. */
    bool (*narrow)(const int64_t *pairs, size_t count, int64_t *out);
    void (*count_up)(uint64_t start, uint64_t step, size_t count, int64_t *out);
    /* Never gives -0. */
    void (*round)(Rounding rounding, const double *values, size_t count, double *out);
    void (*round_to_unit)(Unit unit, const double *values, size_t count, double *out);
    /* False if some value is negative. */
    bool (*square_roots)(const double *values, size_t count, double *out);
} ArithmeticKernels;

DECLARE_KERNELS(ArithmeticKernels, arithmetic_kernels)
