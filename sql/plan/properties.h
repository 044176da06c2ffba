/* What a plan's `Properties`, and a scan's columns, say about series. */
#pragma once
#include "sql/plan/planner.h"

/* Sets a node's properties from its first child's, and from its own method. */
MUST_USE bool derive_properties(Planner *p, Plan *node);

/* The table's column that the scan gives unchanged under this id; or NO_COLUMN. */
int32_t scan_stored_column(const ScanPlan *scan, ColumnId id);
/* Whether a column of the scan is its table's time, or a part of its series key. False for any other column. */
bool scan_gives_time(const ScanPlan *scan, ColumnId id);
bool scan_gives_key(const ScanPlan *scan, ColumnId id);
/* Whether an expression has one value for each series. */
bool scan_fixes_by_series(const ScanPlan *scan, const Expr *expr);

/* Whether one of a node's columns is the time of its series, and ascends in long runs. */
bool plan_gives_time(const Plan *node, ColumnId id);
/* The same, or it is a field that rises with the time. Finding that out takes a look at the table's blocks. */
bool plan_follows_time(Planner *p, const Plan *node, ColumnId id);
/* If one of a node's columns is one of the first 64 of its series key, that one's bit; else 0. */
uint64_t plan_key_bit(const Plan *node, ColumnId id);
/* Whether rows of `input`, which has a scan, are of one series exactly if they agree in these columns. */
bool partitions_are_series(const Plan *input, ColumnList partition);
/* How the order in which `input` comes serves a window. */
SeriesOrder window_series_order(Planner *p, const Plan *input, const WindowPlan *window);
