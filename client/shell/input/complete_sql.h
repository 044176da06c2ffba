/* What may come next in SQL that is being typed. */
#pragma once
#include "client/shell/lookup.h"

typedef struct {
    Shell *shell;
    const char *word; /* What is typed of the word so far. */
    char quote;       /* That it is inside; or 0. */
    Words matches;    /* Each begins with `word`. */
    bool wants_files;
} Completion;

/* `before` is the statement up to the word and its quote, and `whole` is all of it. */
void complete_sql(Completion *completion, const char *before, const char *whole);

/* Each of these adds what matches. A word is matched in any case, and completed in the case that was typed. */
void offer_word(Completion *completion, const char *word);
/* From a list with `separator` after each. */
void offer_words(Completion *completion, const char *words, char separator);
void offer_tables(Completion *completion);
void offer_functions(Completion *completion, const char *kinds, const char *suffix);
void offer_events(Completion *completion);
void offer_recordings(Completion *completion);
