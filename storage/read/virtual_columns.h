/* Increments, the time that they cover, and resets: what a counter's rows mean, given the rows before them. */
#pragma once
#include "storage/base/value_range.h"
#include "storage/read/slicer.h"

typedef struct {
    Deferred deferred;
    const Slicer *slicer;
    const Table *table;
    const ColumnSchema *column;
    uint32_t field;
    VirtualKind virtual_kind;
    int64_t unit; /* Of the table's time, in nanoseconds. */
    BlockCache values, over, *times;
    void *out;
    uint64_t nulls[MASK_WORDS];
    /* For deferred increments: the block to take differences of, and the value for its first row. */
    const Block *source, *next;
    Value first;
    bool holds_result; /* Whether `out` has that already. */
} VirtualReader;

static inline double micros_between(int64_t from, int64_t to, int64_t unit) {
    double steps = (double)((uint64_t)to - (uint64_t)from);
    int64_t micros_per_step = unit / 1000;
    return unit == 1 ? steps / 1000 : steps * (double)micros_per_step;
}

/* Of a value in the column that OVER names. */
static inline double duration_micros(Type type, Datum seconds) {
    return MICROS_PER_SECOND *
           (type_layout(type) == LAYOUT_FLOAT ? seconds.f : (double)datum_to_integer(type, seconds));
}

static inline bool is_duration(double micros) { return micros > 0 && micros < 0x1p62; }

MUST_USE VirtualReader *virtual_reader_create(Slicer *slicer, ScanColumn column, Arena *arena, Error *err);
/* NaN is a missed reading. A DELTA column's increments are its values, except in blocks that have one. */
bool slices_may_hold_nan(const Slice *slices, size_t count, uint32_t field);
/* A vector of the slicer's batch, valid until the next one. */
MUST_USE bool virtual_read(VirtualReader *reader, Vector *out, Error *err);
