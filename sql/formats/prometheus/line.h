/* A sample in Prometheus' or OpenMetrics' text format: name{label="value",...} value [time] [# exemplar] */
#pragma once
#include "storage/base/arena.h"

typedef struct {
    Text name;
    Text labels; /* Sorted by name and without braces, as in `cpu="0",mode="idle"`. */
    double value;
    Text time; /* Empty if there is none. */
} PrometheusSample;

/* The name and the labels are copied to `arena`. */
MUST_USE bool prometheus_read_sample(Text line, Arena *arena, PrometheusSample *out, Error *err);
/* Takes a metric's or a label's name, without its quotes if it has any. Empty if there is none. */
Text prometheus_take_name(Text *text);

/* A label as it is, without quotes or escapes. */
typedef struct {
    Text name, value;
} PlainLabel;

enum { MAX_PLAIN_LABELS = 128 };

/* Spells up to so many labels as a sample's are. */
MUST_USE bool labels_spell(const PlainLabel *plain, size_t count, Arena *arena, Text *out, Error *err);
/* A sample's labels, less the one of that name. */
MUST_USE bool labels_without(Text labels, const char *name, Arena *arena, Text *out, Error *err);
