/* Sorts the series of a samples table into lineups: those that counted different events in the same place and run,
 * and so belong side by side in a row. */
#pragma once
#include "sql/exec/hash/key_table.h"
#include "sql/exec/scan/target.h"
#include "sql/session/sql_text.h"

/* A series' key is its place (recording, host, name, file, run, scope, cpu and cgroup), its event and its slot.
 * A lineup's is the place, and the PMU and mode of its events. */
enum { KEY_RECORDING, PLACE_KEYS = 8, KEY_EVENT = PLACE_KEYS, KEY_SLOT, SERIES_KEYS };
enum { LINEUP_PMU = PLACE_KEYS, LINEUP_MODE, LINEUP_KEYS };

/* The columns of `event_roles_sql`. */
enum { ROLE_RECORDING, ROLE_EVENT, ROLE_COUNT, ROLE_PMU, ROLE_MODE };

typedef struct {
    uint32_t morsel, slot, role, series, lineup;
} Member;

/* One long lineup, or up to BATCH_ROWS short ones with numbers that follow each other. */
typedef struct {
    uint32_t first_lineup, lineup_count;
    const Member *members; /* An event's first listing comes first. */
    size_t member_count;
} LineupMorsel;

typedef struct {
    KeyTable keys; /* Numbers the lineups. */
    Member *members;
    size_t member_count, member_room;
    LineupMorsel *morsels;
    size_t morsel_count;
} Lineups;

/* `types` are those of a lineup's key. */
Lineups lineups_make(const Type *types, Budget *budget);
void lineups_reset(Lineups *self);
/* From the `run` of `op`: of the series that `target` chose, those whose event has one of the `roles`.
 * `columns` are the table's for a series' key. */
MUST_USE bool lineups_find(Lineups *self, Operator *op, const Table *table, const ScanColumn *columns,
                           const ScanTarget *target, const Collector *roles, Error *err);
