/* Counters for regions of the host program's own code, on their way to the table `regions`. */
#pragma once
#include "client/library/library.h"

/* Writes the rows of the regions that have ended, unless a transaction is open, whose rollback would take them. */
MUST_USE bool regions_flush(counterdb *db, Error *err);
/* Writes what is left, as far as it can, and frees the rest. */
void regions_close(counterdb *db);
