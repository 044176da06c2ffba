/* The range of each type that is held as an integer, and the way to and from the 128 bits that hold them all. */
#pragma once
#include "storage/base/calendar.h"

#define NUMERIC_MAX ((Int128)(~(UInt128)0 >> 1))
#define NUMERIC_MIN (-NUMERIC_MAX - 1)

static inline IntegerRange type_range(Type type) { return type_info(type)->range; }

static inline bool type_holds(Type type, IntegerRange range) {
    return range.min >= type_range(type).min && range.max <= type_range(type).max;
}

static inline Int128 datum_to_integer(Type type, Datum datum) {
    return type == TYPE_NUMERIC ? datum.wide : type == TYPE_UBIGINT ? (Int128)datum.u : (Int128)datum.i;
}

/* False if the type cannot hold the value. */
static inline bool datum_from_integer(Type type, Int128 value, Datum *out) {
    out->wide = 0;
    if (type == TYPE_NUMERIC)
        out->wide = value;
    else
        out->u = (uint64_t)value;
    return type_holds(type, (IntegerRange){value, value});
}

static inline bool error_out_of_range(Type type, Error *err) {
    return error_set(err, type_is_temporal(type) ? SQLSTATE_DATETIME_OVERFLOW : SQLSTATE_OUT_OF_RANGE,
                     "%s out of range", type_name(type));
}
