/* VIRTUAL_CONTINUES: whether a series is still being measured after a row. It is if its next increment begins at that
 * row. After its last row, it is if its last two increments adjoin, and the table ends later, but before its next
 * sample is due. */
#pragma once
#include "storage/read/virtual_columns.h"

/* For the slicer's batch. Unless the result is constant, it is deferred, and has its `last` if there is one slice. */
void defer_continues(VirtualReader *reader, Vector *out);
