/* One column of a batch that waits to be merged. A load writes all its values here and reads them again, so they are
 * held in few bytes where that costs little: then a round stays in the processor's caches, and needs few fresh pages.
 */
#pragma once
#include "storage/base/narrow_kernels.h"
#include "storage/base/vector.h"

typedef enum __attribute__((packed)) {
    STAGED_PLAIN,      /* The array's values are as wide as their type. */
    STAGED_INTEGERS,   /* They are narrowed. */
    STAGED_WHOLE,      /* The same, of doubles that are whole numbers. */
    STAGED_DICTIONARY, /* They are places in a dictionary, which lies `base` bytes after them. */
    STAGED_NULL        /* There are none, and no mask: every row is NULL. */
} StagedForm;

typedef struct {
    Narrow array;
    const uint64_t *nulls; /* A mask, or NULL. */
    StagedForm form;
} StagedColumn;

/* Copies a loaded vector to `arena`, but for the characters of its text. */
MUST_USE bool staged_column_copy(Vector *vector, uint32_t rows, bool may_narrow, Arena *arena, Arena *scratch,
                                 StagedColumn *out, Error *err);
/* Some rows' values, of `width` bytes each. They lie in `room`, unless they are plain. */
const void *staged_column_read(const StagedColumn *column, size_t begin, size_t count, size_t width, void *room);
