/* Increments, the time that they cover, and resets: what a counter's rows mean, given the rows before them. */
#pragma once
#include "storage/read/reader.h"
#include "storage/read/slice.h"

typedef struct {
    Deferred deferred;
    const Table *table;
    const ColumnSchema *column;
    uint32_t field;
    VirtualKind virtual_kind;
    BlockCache values, over, *times;
    void *out;
    uint64_t nulls[MASK_WORDS];
    uint16_t run_ends[BATCH_ROWS];
    /* For deferred increments: the block to take differences of, and the value for its first row. */
    const Block *source, *next;
    Value first;
    bool holds_result; /* Whether `out` has that already. */
    /* For the time covered, which is always deferred. */
    const Slice *slices;
    size_t slice_count;
} VirtualReader;

MUST_USE VirtualReader *virtual_reader_create(const Table *table, ScanColumn column, BlockCache *times, Arena *arena,
                                              Error *err);
/* NaN is a missed reading. A DELTA column's increments are its values, except in blocks that have one. */
bool slices_may_hold_nan(const Slice *slices, size_t count, uint32_t field);
/* A vector of the slices' rows, valid until the next call. It borrows `slices`. `next` is a chunk to prefetch, or NULL.
 */
MUST_USE bool virtual_read(VirtualReader *reader, const Slice *slices, size_t count, const Chunk *next, Vector *out,
                           Error *err);
