/* Makes vectors of the rows that a slicer has chosen, and decodes them as late as it can. */
#pragma once
#include "storage/read/slicer.h"

typedef struct ColumnReader ColumnReader;

/* Gives an array. */
MUST_USE ColumnReader *columns_open(const ScanColumn *scanned, uint32_t count, Slicer *slicer, Arena *arena,
                                    Error *err);
/* Tells the slicer where to find the column's bounds. */
MUST_USE bool columns_add_zone_filter(const ColumnReader *columns, uint32_t index, const ZoneFilter *zone_filter,
                                      Arena *arena, Error *err);
/* Fills in the vectors of a batch that has rows. `arena` need last only for that batch. */
MUST_USE bool columns_read(ColumnReader *columns, Arena *arena, Batch *batch, Error *err);
