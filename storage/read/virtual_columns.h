/* Increments, the time that they cover, and resets: what a counter's rows mean, given the rows before them. */
#pragma once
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
    /* For a deferred chunk: the block to take differences of, and the value for its first row. */
    const Block *source, *next;
    Value first;
    bool holds_result; /* Whether `out` has that already. */
} VirtualReader;

Type scan_column_type(const Schema *schema, ScanColumn column);
MUST_USE VirtualReader *virtual_reader_create(const Table *table, ScanColumn column, BlockCache *times, Arena *arena,
                                              Error *err);
/* A vector of the slices' rows, valid until the next call. `next` is a chunk to prefetch, or NULL. */
MUST_USE bool virtual_read(VirtualReader *reader, const Slice *slices, size_t count, const Chunk *next, Vector *out,
                           Error *err);
