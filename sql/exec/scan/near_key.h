/* Tells the user when a filter that matches no series may have misspelt a key, as 'cycles' for 'cycles:u'. */
#pragma once
#include "sql/exec/scan/target.h"

/* `on_keys` is the part of the scan's filter that chose no series. Only on the statement's own thread. */
MUST_USE bool scan_suggest_keys(Operator *op, const ScanPlan *scan, const Expr *on_keys, Error *err);
