/* The parts of arithmetic that other functions build on. */
#pragma once
#include "sql/functions/call.h"

/* The operator that the call's function names, on any two types that are held as integers. */
VectorFunction integer_arithmetic;
/* Gives the first argument as it is, under the result's type. */
VectorFunction pass_argument;

/* Makes a NUMERIC result of 8-byte integers. */
MUST_USE bool result_widened(Call *call, Type from, const int64_t *integers, Vector *out, Error *err);
/* The first `count` values of a flat vector of any kind of number; in `room` if they have to be converted. */
const double *argument_as_floats(const Vector *arg, size_t count, double *room);
/* To the nearest, or else towards zero. */
double round_to_places(double value, int64_t places, bool nearest);

/* The entry of a function from one DOUBLE to another. */
#define OF_DOUBLE(name, function, about, use) \
    { name, {TYPE_DOUBLE}, TYPE_DOUBLE, .vector = (function), .summary = (about), .example = (use) }

static inline double integer_to_float(Int128 value) {
    return value == (int64_t)value ? (double)(int64_t)value : (double)value;
}
