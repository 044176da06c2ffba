/* Choices that SQL spells out, and that a syntax tree and a plan both hold. */
#pragma once

typedef enum {
    COMPARE_EQUAL,
    COMPARE_NOT_EQUAL,
    COMPARE_LESS,
    COMPARE_LESS_EQUAL,
    COMPARE_GREATER,
    COMPARE_GREATER_EQUAL,
    COMPARE_NOT_DISTINCT /* Equal, or both NULL. */
} Comparison;

typedef enum { FRAME_ROWS, FRAME_RANGE, FRAME_GROUPS } FrameUnit;
typedef enum { BOUND_UNBOUNDED, BOUND_PRECEDING, BOUND_CURRENT, BOUND_FOLLOWING } BoundKind;
typedef enum { EXCLUDE_NONE, EXCLUDE_CURRENT_ROW, EXCLUDE_GROUP, EXCLUDE_TIES } FrameExclusion;

typedef enum {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_SEMI,       /* Left rows that have a match. */
    JOIN_ANTI,       /* Left rows that have none. */
    JOIN_EXISTS,     /* Every left row, with `mark` telling whether it has one. */
    JOIN_IN,         /* The same, but by the rules of IN for the last keys: NULL where NULLs leave the answer open. */
    JOIN_SINGLE,     /* A left join that fails on a second match. */
    JOIN_RIGHT_SEMI, /* Right rows that have a match. */
    JOIN_RIGHT_ANTI  /* Right rows that have none. */
} JoinKind;
