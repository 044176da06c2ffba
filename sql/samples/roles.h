/* Which of a recording's events feeds which input of the formulas, and in which of an interval's rows.
 *
 * An interval has a row for each *lane*: a PMU and a mode. So the sides of a hybrid CPU never mix, nor user and kernel
 * counts. An event that belongs to no side or mode, such as task-clock, is also a guest in the lanes that need it. */
#pragma once
#include "sql/samples/formulas.h"
#include "sql/samples/recordings.h"

typedef struct {
    Text pmu;
    EventMode mode;
} Lane;

typedef struct {
    uint32_t input, rank; /* Of several events for one input, the lowest rank that was counted wins. */
    Lane lane;
    bool is_guest;        /* It fills in rows, but makes none. */
    uint32_t lane_number; /* Among the `lanes` of all roles. */
} Role;

typedef struct {
    Role *items;
    size_t count;
} RoleList;

typedef struct {
    Collector events; /* In the order of recording and event. */
    RoleList *lists;  /* For each of those. */
    Lane *lanes;
    size_t lane_count;
} Roles;

/* For the samples of `table` that meet the SQL `condition`. Also marks the formulas that are computable. */
MUST_USE bool roles_find(Operator *op, const Table *table, const char *condition, Formulas *formulas, Roles *out,
                         Error *err);
/* Empty if the event has none. */
RoleList roles_of(const Roles *self, Value recording, Value event);
