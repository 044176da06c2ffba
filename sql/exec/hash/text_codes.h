/* Copies of text, each with a number. Text that was seen before gets its old number and is not copied again, as long
 * as looking for it pays: so equal codes mean equal text, but not the other way round. One thread at a time. */
#pragma once
#include "storage/base/arena.h"

/* Start from `(TextCodes){.arena = a}`. */
typedef struct {
    Arena *arena; /* Holds the characters. */
    Text *texts;  /* By code. */
    size_t count, capacity;
    struct CodeSlot *slots;
    size_t slot_count, slots_used;
    size_t lookups; /* How many texts were asked for. */
} TextCodes;

MUST_USE bool text_codes_add(TextCodes *codes, const Text *texts, size_t count, uint64_t *out, Error *err);
/* Frees all but the characters. */
void text_codes_reset(TextCodes *codes);
