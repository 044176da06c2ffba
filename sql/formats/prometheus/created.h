/* A counter's first sample has no increment, since nothing says where it started. But a sample `X_created` gives the
 * time at which the series of the family X were zero. If that was lately, they get a row of zero there. */
#pragma once
#include "sql/formats/text_trie.h"

typedef struct CountedSeries {
    Text name, labels, type;
    struct CountedSeries *next; /* With the same family and labels, but for a bucket's bound. */
} CountedSeries;

/* The running totals seen so far. Start from `(CountedSet){arena}`. */
typedef struct {
    Arena *arena;
    TrieNode *root;
} CountedSet;

/* Whether the sample says that its family was created in the hour before it. `*zero_time` is then just before the
 * creation, where no scraped sample lies. */
bool is_recent_creation(Text name, int64_t time, double value, int64_t *zero_time);
/* Its two conditions. */
bool tells_creation(Text name);
bool was_created_lately(int64_t time, double created);

/* Copies the series, if it is new and is named like a running total. Its type is borrowed. */
MUST_USE bool counted_set_add(CountedSet *set, CountedSeries series, Error *err);
/* The list of series that an `X_created` speaks of, or NULL. */
const CountedSeries *counted_set_find(CountedSet *set, Text created_name, Text labels);
