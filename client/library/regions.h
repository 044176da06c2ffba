/* Counters for regions of the host program's own code, on their way to the table `regions`. */
#pragma once
#include "client/library/library.h"

/* Writes the regions that have ended, unless a transaction is open, whose rollback would take them. Without `may_wait`,
 * they are also kept for later if another connection is writing. */
MUST_USE bool regions_flush(counterdb *db, bool may_wait, Error *err);
/* Whether a statement might read their table, and so should wait for them. */
bool sql_names_regions(const char *sql);
/* Writes what is left, as far as it can, and frees the rest. */
void regions_close(counterdb *db);
