/* Builds Arrow schemas and arrays from a result's columns. */
#pragma once
#include "client/counterdb.h"
#include "client/library/arrow_abi.h"
#include "storage/base/error.h"
#include "storage/base/types.h"

MUST_USE bool arrow_describe(const Field *fields, uint32_t count, ArrowSchema *out, Error *err);
/* An empty struct array, with room for `rows`. If it has a `release`, even after a failure, the caller must call it. */
MUST_USE bool arrow_start(const Field *fields, uint32_t count, size_t rows, ArrowArray *out, Error *err);
/* An error counts the rows from `first_row`. */
MUST_USE bool arrow_add(ArrowArray *array, const Field *fields, const counterdb_column *columns, size_t rows,
                        uint64_t first_row, Error *err);
/* Whether it is time for another array, well before an offset outgrows its 32 bits. */
bool arrow_is_full(const ArrowArray *array);
