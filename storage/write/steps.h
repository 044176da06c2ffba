/* The log gives each number of an appended row as a step from the row before it in its series, because most counters
 * stand still or move a little. Steps are taken between bits, wrapping, so they are exact for doubles too. A NULL
 * counts as 0, and so does the row before the first. Only fields of 8 bytes have steps. */
#pragma once
#include "storage/write/fragment_cache.h"

/* In all three, `previous` has an item for each field. */

static inline void steps_start_from(int64_t *previous, const ColumnBuffer *buffer, size_t row) {
    for (size_t field = 0; field < buffer->definition->field_count; field++) {
        const BufferedColumn *column = &buffer->columns[field + 1];
        previous[field] = column->width == 8 ? ((const int64_t *)column->values)[row] : 0;
    }
}

/* Turns values into steps, in place. Their NULLs must be zeros, as they are when decoded. */
static inline void steps_take(int64_t *previous, ColumnBuffer *buffer, Span span) {
    for (size_t field = 0; field < buffer->definition->field_count; field++) {
        const BufferedColumn *column = &buffer->columns[field + 1];
        int64_t *values = (int64_t *)column->values;
        for (size_t row = span.begin; column->width == 8 && row < span.end; row++) {
            int64_t value = values[row];
            values[row] = column->has_nulls && column->nulls[row] ? 0 : minus(value, previous[field]);
            previous[field] = value;
        }
    }
}

/* The reverse. */
static inline void steps_add_up(int64_t *previous, ColumnBuffer *buffer, Span span) {
    for (size_t field = 0; field < buffer->definition->field_count; field++) {
        const BufferedColumn *column = &buffer->columns[field + 1];
        int64_t *values = (int64_t *)column->values;
        for (size_t row = span.begin; column->width == 8 && row < span.end; row++) {
            bool is_null = column->has_nulls && column->nulls[row];
            values[row] = previous[field] = is_null ? 0 : (int64_t)((uint64_t)previous[field] + (uint64_t)values[row]);
        }
    }
}
