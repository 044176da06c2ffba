/* A group's distinct lists of arguments, each with how often it came, in the order in which they were first seen.
 * This is the general way, for what a bag cannot hold: text and other wide values, and several arguments. */
#pragma once
#include "sql/functions/aggregate.h"

typedef struct TallyEntry {
    struct TallyEntry *next;
    uint64_t count;
    uint32_t hash;
    uint32_t nulls; /* A bit for each argument. */
    Datum values[];
} TallyEntry;

typedef struct {
    uint8_t count;
    Type types[MAX_DECLARED_ARGS];
} TupleType;

/* All zero is empty. */
typedef struct {
    TallyEntry *first, *last;
    char **slots;
    uint32_t size;
    TupleType tuple; /* Known once there is an entry. */
    uint8_t slot_bits;
    bool spliced; /* If so, equal entries may occur twice. */
} Tally;

/* How many arguments an aggregate has, without the direct ones. */
uint8_t aggregated_arg_count(const Function *function);

/* As in an AggregateClass whose state begins with a Tally. `tally_from_summary` is for one argument only. */
MUST_USE bool tally_update(const Slices *in, Error *err);
bool tally_from_summary(void *state, Vector *args, uint32_t rows, Arena *arena);
MUST_USE bool tally_merge(void *into, const void *from, const AggregateCall *call, Error *err);

typedef struct {
    const TallyEntry *entry;
    uint64_t count; /* With those of the entries that equal it. */
} Tallied;

/* Lists each distinct entry once, in the call's arena. */
MUST_USE bool tally_list(const Tally *tally, const AggregateCall *call, Tallied **out, size_t *count, Error *err);
