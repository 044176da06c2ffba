/* The race's tables. Each function writes one to standard output in time order, and fails only for want of memory. */
#pragma once
#include "bench/race/draws.h"
#include "storage/base/value_text.h"

#define START (INT64_C(1767225600) * MICROS_PER_SECOND) /* 2026-01-01 */

typedef struct {
    const char *table;
    size_t hosts, units, steps;
    bool inserts;
    double late_share;
} Order;

typedef bool Generator(const Order *order);
Generator write_fleet, write_hosts, write_perf_stat, write_cpu, write_readings, write_trucks;

/* After a comma. */
static inline char *add_value(char *at, Type type, Datum value) {
    char buffer[DATUM_TEXT_MAX];
    Text text = datum_format(type, value, buffer);
    *at++ = ',';
    return mempcpy(at, text.data, text.size);
}
static inline char *add_integer(char *at, int64_t value) { return add_value(at, TYPE_BIGINT, (Datum){.i = value}); }
