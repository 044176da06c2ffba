/* Sorts the series of a samples table into pivot groups: those that counted different events in the same place and run,
 * and so belong side by side in a row. */
#pragma once
#include "sql/exec/hash/key_table.h"
#include "sql/exec/scan/target.h"
#include "sql/samples/roles.h"

/* A series' key is its place (recording, host, name, file, run, scope, cpu and cgroup), its event and its slot.
 * A pivot group's is the place, and the PMU and mode of its events. */
enum { KEY_RECORDING, PLACE_KEYS = 8, KEY_EVENT = PLACE_KEYS, KEY_SLOT, SERIES_KEYS };
enum { PIVOT_GROUP_PMU = PLACE_KEYS, PIVOT_GROUP_MODE, PIVOT_GROUP_KEYS };

/* A series in one of its roles. */
typedef struct {
    uint32_t input, slot, rank, series, group;
    bool is_guest;
} Member;

/* One long pivot group, or up to BATCH_ROWS short ones with numbers that follow each other. */
typedef struct {
    uint32_t first_group, group_count;
    Member *members; /* Of those for one input, the best comes last. */
    size_t member_count;
} PivotGroupMorsel;

typedef struct {
    const Table *table;
    const ScanColumn *columns; /* The table's for a series' key. */
    KeyTable keys;             /* Numbers the pivot groups. */
    const Lane *lanes;
    Member *members;
    size_t member_count, member_room;
    PivotGroupMorsel *morsels;
    size_t morsel_count;
} PivotGroups;

PivotGroups pivot_groups_make(const Table *table, const ScanColumn *columns, Budget *budget);
void pivot_groups_reset(PivotGroups *self);
/* From the `run` of `op`: of the series that `target` chose, those whose event has a role. */
MUST_USE bool pivot_groups_find(PivotGroups *self, Operator *op, const ScanTarget *target, const Roles *roles,
                                Error *err);
/* One of the PIVOT_GROUP_KEYS. */
Value pivot_group_key(const PivotGroups *self, uint32_t group, uint32_t key);
