/* The built-in metrics, such as IPC, and the counts of which they are made: tables/formulas.tsv and counts.tsv. */
#pragma once
#include "storage/base/text.h"

typedef struct {
    Text name, cpus, expression, note;
    bool higher_is_better;
} BuiltInFormula;

/* A count has one name, whichever of several events stands for it. */
typedef struct {
    Text name, events;
    Text natives;         /* The CPUs' table, from its first row on. */
    uint64_t native_bits; /* A Bloom filter of the events in its rows. */
} NamedCount;

/* Start `*cursor` at 0. */
bool built_in_formula_next(size_t *cursor, BuiltInFormula *out);
bool named_count_next(size_t *cursor, NamedCount *out);
/* Sets `natives`, which the next function needs. */
void named_count_find_natives(NamedCount *count);
/* 1 for the event that stands for the count best, 2 for the next, and 0 for one that does not. `base` is an event's
 * name without PMU and modifiers, and `kind` is its usual name. */
uint32_t named_count_rank(NamedCount count, Text base, Text kind);
/* Whether `word` is in a list that spaces part, in any letter case; if so its place, from 1. */
uint32_t word_place(Text list, Text word);
