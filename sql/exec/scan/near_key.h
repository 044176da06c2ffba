/* Tells the user when a filter that matches no series may have misspelt a key, as 'cycles' for 'cycles:u'. */
#pragma once
#include "sql/exec/scan/target.h"

/* It may read every series key, so call it only if `filter` may match none. Only on the statement's own thread. */
MUST_USE bool scan_suggest_keys(Operator *op, const ScanPlan *scan, const Expr *filter, Error *err);
