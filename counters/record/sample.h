/* What a recorder gives at each tick. */
#pragma once
#include "storage/base/arena.h"

/* As in `counterdb_sample_kind`. */
typedef enum { SAMPLE_DELTA, SAMPLE_CUMULATIVE, SAMPLE_GAUGE } SampleKind;

/* Laid out as `counterdb_sample` is. */
typedef struct {
    SampleKind kind;
    int cpu;                          /* -1 unless the scope is one CPU. */
    const char *scope, *event, *unit; /* The first and last may be NULL. */
    double value;                     /* NaN if it was not counted. */
    double running_pct;
} Sample;

/* The items and their text are in the arena. */
typedef struct {
    Arena arena;
    Sample *items;
    size_t count;
} Samples;

MUST_USE static inline bool samples_add(Samples *samples, Sample sample, Error *err) {
    return ARENA_PUSH(&samples->arena, samples->items, samples->count, sample, err);
}

/* A part of a run's count: that of a region, or else of a source line. Laid out as `counterdb_part` is. */
typedef struct {
    const char *region, *function, *file;
    int line;
    const char *event, *unit;
    double value, seconds;
} Part;

typedef struct {
    Arena arena;
    Part *items;
    size_t count;
} Parts;

MUST_USE static inline bool parts_add(Parts *parts, Part part, Error *err) {
    return ARENA_PUSH(&parts->arena, parts->items, parts->count, part, err);
}
