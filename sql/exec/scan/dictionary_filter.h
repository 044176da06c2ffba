/* A first, quick choice among a table's series. Where many share each value of a key, as a fleet's share the names of
 * metrics, the conditions on that key alone are tested once a value. The series are then picked by their codes. */
#pragma once
#include "sql/exec/scan/target.h"

/* Takes the conjuncts that it has tested out of `on_keys`, and lists the series of `span` that meet them, in ascending
 * order, in the operator's arena. If it tests none, `*series` is NULL and `*count` stays. */
MUST_USE bool filter_dictionary(Operator *op, const ScanPlan *scan, ExprList *on_keys, SeriesSpan span,
                                uint32_t **series, uint32_t *count, Error *err);
