/* The layouts that Apache Arrow's C data and stream interfaces specify. */
#pragma once
#include <stdint.h>

enum { ARROW_NULLABLE = 2 };

/* A month-day-nano interval. */
typedef struct {
    int32_t months, days;
    int64_t nanoseconds;
} ArrowInterval;

typedef struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *self);
    void *private_data;
} ArrowSchema;

typedef struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *self);
    void *private_data;
} ArrowArray;

typedef struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *self, ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *self, ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *self);
    void (*release)(struct ArrowArrayStream *self);
    void *private_data;
} ArrowArrayStream;
