/* Numbers and times as people and spreadsheets write them. One value often cannot say how it is meant (1,234 or
 * 01/02/2024), so values give clues, and the clues of a whole column settle its type and its spelling. */
#pragma once
#include "storage/base/error.h"
#include "storage/base/text_scan.h"
#include "storage/base/types.h"

typedef enum { ORDER_UNKNOWN, ORDER_DMY, ORDER_MDY } DateOrder;

typedef struct {
    char decimal;        /* The decimal mark; NUL while it is not settled. */
    bool point_is_safe;  /* While it is not: whether 1.234 can be taken to have a fraction. */
    bool keeps_integers; /* Refuses one that a double would round. */
    DateOrder order;
    int64_t epoch_ns; /* The unit of a number that stands for a time; 0 to tell it from the number's size. */
} Spelling;

#define MAX_EXACT_DOUBLE (INT64_C(1) << 53)

typedef uint32_t Clues;
enum {
    CLUE_TEXT = 1 << 0,
    CLUE_BOOLEAN = 1 << 1,
    CLUE_NUMBER = 1 << 2,
    CLUE_TIME = 1 << 3, /* A date, with or without the time of day. */

    CLUE_NEGATIVE = 1 << 4,
    CLUE_BEYOND_BIGINT = 1 << 5,
    CLUE_BEYOND_UBIGINT = 1 << 6,
    CLUE_NO_EPOCH = 1 << 7,
    CLUE_NEEDS_POINT = 1 << 8,
    CLUE_NEEDS_COMMA = 1 << 9,
    CLUE_FRACTION_IF_POINT = 1 << 10,
    CLUE_FRACTION_IF_COMMA = 1 << 11,
    CLUE_ADDRESS = 1 << 12, /* 192.168.100.200, unless the column has other grouped numbers. */

    CLUE_TIME_OF_DAY = 1 << 13,
    CLUE_NEEDS_DMY = 1 << 14,
    CLUE_NEEDS_MDY = 1 << 15,
    CLUE_EITHER_ORDER = 1 << 16,

    CLUE_MISSING = 1 << 17,       /* A word such as NA. */
    CLUE_NOT_WHOLE = 1 << 18,     /* Unlike 12.0 and 4e5. */
    CLUE_BEYOND_DOUBLE = 1 << 19, /* A whole number, spelt in full, that a double may not hold exactly. */
    CLUE_KINDS = CLUE_TEXT | CLUE_BOOLEAN | CLUE_NUMBER | CLUE_TIME
};

/* Blank text gives none. */
Clues spelling_clues(Text text);
/* The clues that numbers from `min` to `max` give. */
Clues integer_clues(int64_t min, int64_t max);
/* Whether it is one of the words that programs write for a missing number. */
bool spelling_is_missing(Text text);
/* For any type but TEXT. An ambiguous value is an error that names the option that settles it. */
MUST_USE bool spelling_parse(Type type, Text text, const Spelling *spelling, Datum *out, Error *err);
/* For text that was read as a TIMESTAMP: whether it neither names a zone nor counts from 1970. */
bool spelling_is_wall_clock(Text text, const Spelling *spelling);
