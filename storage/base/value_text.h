/* Values to and from text, spelt as PostgreSQL spells them, whatever the locale. */
#pragma once
#include "storage/base/array.h"

/* The result lies in `buffer`, except that TEXT is returned as it is. Doubles get the fewest digits that read back.
 * An array is cut short, which suits only messages. */
static inline Text datum_format(Type type, Datum datum, char buffer[DATUM_TEXT_MAX]) {
    return type_info(type)->format(type, datum, buffer);
}
/* Allows white space around the value, and checks the type's range. A TEXT result borrows from `text`.
 * Arrays are refused. */
MUST_USE bool datum_parse(Type type, Text text, Datum *out, Error *err);

/* The same two for any type, arrays too. The result lies in `arena`, unless it is the TEXT that was given. */
MUST_USE bool datum_to_text(Type type, Datum datum, Arena *arena, Text *out, Error *err);
MUST_USE static inline bool datum_from_text(Type type, Text text, Arena *arena, Datum *out, Error *err) {
    return type_is_array(type) ? array_parse(type, text, arena, out, err) : datum_parse(type, text, out, err);
}
