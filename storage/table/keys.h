/* A table's series keys. Each key column has a dictionary of its values, and a series is a tuple of their codes.
 *
 * All versions of a table share one Keys, which only grows and never moves what it holds. So any thread may read the
 * series that its version knows while the one writer adds more. */
#pragma once
#include "storage/base/vector.h"
#include "storage/table/references.h"
#include "storage/table/schema.h"

/* Items in segments that double in size. Each segment but the first starts at a power of two, and is as long. */
enum { FIRST_SEGMENT_SHIFT = 5, MAX_SEGMENTS = 24 };

typedef struct {
    char *segments[MAX_SEGMENTS];
    size_t item_size;
} StableArray;

/* Open addressing over item numbers plus one. Only the writer uses it. */
typedef struct {
    uint32_t *slots;
    size_t capacity;
} KeyIndex;

enum { NULL_CODE = 0, MILESTONE_SERIES = 1024 };

typedef struct {
    Type type;
    StableArray values;     /* Of Datum, by code. */
    StableArray codes;      /* By series. */
    StableArray milestones; /* `count` as it was at every MILESTONE_SERIES series: those before have lower codes. */
    KeyIndex index;
    atomic_uint count;            /* With NULL_CODE. */
    atomic_uint series_at_growth; /* How many series there were when a value was last added. It is set first. */
    atomic_size_t text_bytes;
    uint32_t marked_count;
    size_t marked_text_bytes;
} KeyDictionary;

typedef struct {
    References references;
    Budget *budget;
    uint64_t numbering;           /* Never 0, and no other in the process has it. */
    uint32_t count, marked_count; /* Of series; the writer's alone. */
    KeyIndex index;
    Arena text;
    ArenaMark marked_text;
    uint32_t column_count;
    KeyDictionary columns[];
} Keys;

MUST_USE Keys *keys_create(const Schema *schema, Budget *budget, Error *err);
Keys *keys_retain(Keys *keys);
/* Accepts NULL. */
void keys_release(Keys *keys);

static inline size_t stable_segment(size_t index) { return bit_width(index >> FIRST_SEGMENT_SHIFT); }
static inline size_t stable_segment_start(size_t segment) { return (size_t)1 << segment >> 1 << FIRST_SEGMENT_SHIFT; }
static inline void *stable_at(const StableArray *array, size_t index) {
    size_t segment = stable_segment(index);
    return array->segments[segment] + (index - stable_segment_start(segment)) * array->item_size;
}

static inline const uint32_t *keys_code(const Keys *keys, size_t key, uint32_t series) {
    const StableArray *codes = &keys->columns[key].codes;
    size_t segment = stable_segment(series);
    return (const uint32_t *)codes->segments[segment] + (series - stable_segment_start(segment));
}
/* All zero for NULL_CODE. */
static inline const Datum *keys_datum(const Keys *keys, size_t key, uint32_t code) {
    return stable_at(&keys->columns[key].values, code);
}
static inline Value keys_value(const Keys *keys, size_t key, uint32_t series) {
    uint32_t code = *keys_code(keys, key, series);
    return (Value){*keys_datum(keys, key, code), code == NULL_CODE};
}

/* Both give each row's series. `columns` holds a loaded vector for each key, and `codes` is scratch space for a code
 * for each key of each row. */

/* False if any row is of a new series. Many threads may call it at once, while none adds. */
bool keys_find(const Keys *keys, const Vector *columns, uint32_t rows, uint32_t *codes, uint32_t *series);
MUST_USE bool keys_add(Keys *keys, const Vector *columns, uint32_t rows, uint32_t *codes, uint32_t *series, Error *err);

/* For table_verify: whether the series' own key, looked up, gives that series. */
bool keys_lead_to(const Keys *keys, uint32_t series);

/* `keys_undo` forgets all that was added since `keys_mark`. No version of the table may know those series. */
void keys_mark(Keys *keys);
void keys_undo(Keys *keys);

/* A load is often the last write, so this frees the index of series if they are many, and at least twice `old_count`.
 * Until `keys_add` has built it again, `keys_find` may take any series for new. No `keys_undo` may follow. */
void keys_shed_index(Keys *keys, uint32_t old_count);

/* The memory that one key takes for so many series. */
size_t keys_bytes(const Keys *keys, size_t key, uint32_t series_count);
