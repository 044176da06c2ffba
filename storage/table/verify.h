/* Checks every promise about a table that an answer may rest on. storage/README.md lists them. */
#pragma once
#include "storage/table/table.h"

/* The first promise that is broken, or NULL. What the table shares with `verified`, an earlier version or NULL, is
 * passed over. It is for tests and the sanitizer build, and charges no budget. */
const char *table_verify(const Table *table, const Table *verified);
