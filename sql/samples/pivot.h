/* Turns a pivot group's series into rows, with one for each time that any of them has. */
#pragma once
#include "sql/samples/pivot_groups.h"

/* The columns of the readers, and the fields of the rows. */
enum { READ_TS, READ_ELAPSED, READ_DURATION, READ_VALUE, READ_RUNNING, READ_SPREAD, READ_COLUMNS };
enum { FIELD_TS = PIVOT_GROUP_KEYS, FIELD_ELAPSED, FIELD_DURATION, FIELD_FIRST_INPUT };

typedef struct {
    Reader *times, *values; /* The first has only READ_TS. */
} PivotReaders;

typedef struct {
    PivotGroups groups;
    PivotReaders *readers; /* For each worker. */
} Pivot;

/* For a source whose state is a Pivot: gives the rows of one of its pivot groups' morsels. */
Morsel pivot_morsel;
