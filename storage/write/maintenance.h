/* What follows a change to a table's rows: old rows expire, emptied series are forgotten, and short ones are sorted. */
#pragma once
#include "storage/write/edit.h"

/* Fails if any row that the edit staged has already expired. */
MUST_USE bool maintenance_run(Edit *edit, Error *err);
