/* Values to and from text, spelt as PostgreSQL spells them, whatever the locale. */
#pragma once
#include "storage/base/error.h"
#include "storage/base/types.h"

/* The result lies in `buffer`, except that TEXT is returned as it is. Doubles get the fewest digits that read back. */
static inline Text datum_format(Type type, Datum datum, char buffer[DATUM_TEXT_MAX]) {
    return type_info(type)->format(type, datum, buffer);
}
/* Allows white space around the value, and checks the type's range. A TEXT result borrows from `text`. */
MUST_USE bool datum_parse(Type type, Text text, Datum *out, Error *err);
