/* What a file's first rows show about each column, beyond its type. */
#pragma once
#include "sql/formats/csv/sample.h"

typedef struct {
    bool has_values; /* Numbers or times. */
    bool is_clock;   /* Times of day, without a date. */
    Text unit;       /* That follows each of its numbers, as in "9 %"; or empty. */
} CsvTraits;

/* From the column's first value. `first` is the first row of data. */
CsvTraits csv_traits_find(const Sample *sample, uint32_t first, uint32_t column);
/* Without the unit, if it ends in that after a digit. */
Text csv_without_unit(Text cell, Text unit);
