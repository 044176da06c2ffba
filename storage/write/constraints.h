/* What a column's values must satisfy before they are stored. */
#pragma once
#include "storage/base/vector.h"
#include "storage/table/schema.h"

/* NOT NULL, which the time always is; VARCHAR(n); and the range of WRAPS AT. Loads the vector. */
MUST_USE bool constraints_check(const Schema *schema, uint32_t column, Vector *values, uint32_t rows, Error *err);
