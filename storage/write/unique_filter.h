/* Tells that a PRIMARY KEY or UNIQUE value is new, and so spares a small write the search for its duplicate. Block
 * bounds do that for numbers that rise; this is for the ordinary tables whose keys do not. */
#pragma once
#include "storage/base/cancel.h"
#include "storage/base/vector.h"
#include "storage/table/table.h"

typedef struct UniqueFilter UniqueFilter;

/* Before each write that brings rows. Gives the draft a filter once it has earned one, and takes a full one away. */
MUST_USE bool unique_filter_prepare(Table *draft, const Cancel *cancel, Error *err);
/* Notes the keys of rows that have the table's columns. True only if none was there before. Any thread may call it. */
bool unique_filter_add(UniqueFilter *filter, const Schema *schema, Batch *batch);

/* Both accept NULL. */
UniqueFilter *unique_filter_retain(UniqueFilter *filter);
void unique_filter_release(UniqueFilter *filter);
