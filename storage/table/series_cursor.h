/* Walks a series by position: the number of rows that come before a row. Unlike a row id, a position does not depend
 * on where the series is cut into chunks, so it means the same in every process that holds the table. */
#pragma once
#include "storage/table/page.h"

typedef struct {
    const TablePage *page;
    uint32_t slot, index;
    uint32_t row;      /* Within the chunk of `fragment`. */
    uint64_t position; /* It equals `rows` at the end, where `fragment` is empty. */
    uint64_t rows;
    Fragment fragment;
} SeriesCursor;

static inline uint64_t series_cursor_left(const SeriesCursor *cursor) { return cursor->rows - cursor->position; }
static inline uint32_t series_cursor_left_in_fragment(const SeriesCursor *cursor) {
    return cursor->fragment.end - cursor->row;
}
static inline bool series_cursor_starts_chunk(const SeriesCursor *cursor) {
    return !cursor->fragment.is_head && cursor->row == 0;
}

static inline void series_cursor_enter(SeriesCursor *cursor, uint32_t index) {
    cursor->index = index;
    cursor->fragment =
        series_cursor_left(cursor) > 0 ? page_fragment(cursor->page, cursor->slot, index) : (Fragment){.is_head = true};
    cursor->row = cursor->fragment.begin;
}

static inline SeriesCursor series_cursor_first(const TablePage *page, uint32_t slot) {
    SeriesCursor cursor = {page, slot, .rows = page_series_rows(page, slot)};
    series_cursor_enter(&cursor, 0);
    return cursor;
}

/* With so many rows left, from 1 to all. It costs only the fragments that they lie in. */
static inline SeriesCursor series_cursor_last(const TablePage *page, uint32_t slot, uint64_t left) {
    SeriesCursor cursor = {page, slot, page_fragment_count(page, slot), .rows = page_series_rows(page, slot)};
    cursor.position = cursor.rows - left;
    for (;; left -= series_cursor_left_in_fragment(&cursor)) {
        series_cursor_enter(&cursor, cursor.index - 1);
        if (left <= series_cursor_left_in_fragment(&cursor))
            break;
    }
    cursor.row = cursor.fragment.end - (uint32_t)left;
    return cursor;
}

/* By no more than are left. */
static inline void series_cursor_advance(SeriesCursor *cursor, uint64_t rows) {
    while (rows > 0) {
        uint32_t step = (uint32_t)MIN(rows, series_cursor_left_in_fragment(cursor));
        rows -= step;
        cursor->position += step;
        if ((cursor->row += step) == cursor->fragment.end)
            series_cursor_enter(cursor, cursor->index + 1);
    }
}
