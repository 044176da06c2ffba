/* What an import adds to a file's rows. */
#pragma once
#include "sql/exec/operators/source.h"
#include "sql/io/paths.h"

typedef struct {
    int64_t number;
    const char *host;      /* Or NULL. */
    const char *name;      /* NULL for each file's own. */
    int64_t undated_start; /* For the first run that has no start time. */
} Recording;
