/* Turns a pivot group's series into rows, with one for each time that any of them has. */
#pragma once
#include "sql/samples/pivot_groups.h"

/* The columns of the readers, and the fields of the rows. */
enum { READ_TS, READ_ELAPSED, READ_DURATION, READ_VALUE, READ_RUNNING, READ_SPREAD, READ_COLUMNS };
enum { FIELD_TS = PIVOT_GROUP_KEYS, FIELD_ELAPSED, FIELD_DURATION, FIELD_FIRST_INPUT };

typedef struct {
    PivotGroups groups;
    const ScanColumn *columns; /* READ_COLUMNS of the table's. */
    TimeRange range;
    Reader **readers; /* For each worker, as many as there are fields. */
    struct PivotTile *tiles;
    size_t tile_count;
} Pivot;

/* All these are for a source whose state is a Pivot. */

/* pivot_step.c: cuts the pivot groups' morsels into tiles, and gives the rows of one. */
MUST_USE bool pivot_cut_tiles(Operator *op, Pivot *pivot, Error *err);
Morsel pivot_tile;

/* pivot.c: gives the rows of a morsel, from these fragments of each of its series, whatever their times. */
MUST_USE bool pivot_merge(Operator *op, Worker *worker, const PivotGroupMorsel *morsel, uint32_t begin, uint32_t end,
                          Error *err);
/* One of the worker's readers, made on first use: one of these, or that for an input's field. The first has only
 * READ_TS. */
enum { READER_OF_TIMES, READER_OF_VALUES, READER_OF_LEADER };
MUST_USE Reader *pivot_reader(Operator *op, const Worker *worker, uint32_t which, Error *err);
/* Sets the needed keys among `columns`. `groups` gives each row's, from the morsel's first, if it has several. */
MUST_USE bool pivot_key_columns(const Operator *op, const PivotGroupMorsel *morsel, const uint16_t *groups,
                                Arena *arena, Vector *columns, Error *err);
/* Whether the summaries of a reader's batch show that all its counts are fit for metrics. */
bool pivot_is_all_sound(const Batch *batch);
