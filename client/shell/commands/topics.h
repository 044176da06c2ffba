/* What \h says about statements and other subjects. Functions describe themselves, in sys.functions. */
#pragma once
#include <stddef.h>

typedef struct {
    const char *name; /* In upper case. */
    const char *summary, *syntax, *example;
} Topic;

/* Each in turn, then NULL. The examples run in this order on an empty database; those about users need a server. */
const Topic *topic_at(size_t index);
