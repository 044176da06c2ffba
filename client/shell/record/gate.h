/* `counterdb compare`: what gate.c finds, for gate_markdown.c to write up. */
#pragma once
#include "client/shell/lookup.h"

/* The columns of a row of the comparison, as text. NULL is empty. */
enum {
    ROW_EVENT,
    ROW_USUAL_NAME,
    ROW_REGION,
    ROW_COMMAND,
    ROW_BEFORE,
    ROW_AFTER,
    ROW_CHANGE,
    ROW_NOISE,
    ROW_SIGNIFICANT,
    ROW_HIGHER_IS_BETTER,
    ROW_VERDICT,
    ROW_NOTE,
    ROW_COLUMNS
};

/* The worst decides the exit status. */
typedef enum { GATE_WITHIN_LIMIT, GATE_WITHIN_NOISE, GATE_NOT_JUDGED, GATE_FAILED } Outcome;

typedef struct {
    char *event;
    const char *region; /* In the same allocation. Empty for the whole command. */
    double percent;
} Limit;

/* A limit against a row that it applies to. */
typedef struct {
    const Limit *limit;
    char **row; /* NULL if there is none. */
    Outcome outcome;
} Check;

typedef struct {
    const char *database, *before, *after;
    bool markdown, wants_help;
    Limit *limits;
    Check *checks;
    size_t limit_count, check_count;
    Words rows;
    Outcome outcome;
} Gate;

/* Such as "over the limit of 2%". It has none of the user's text. */
void put_outcome(String *out, const Check *check);
/* Such as "+3.1% ±0.1". */
void put_change(String *out, char *const *row);
bool gate_write_markdown(Shell *shell, const Gate *gate, String *out);
