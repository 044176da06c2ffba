/* Stores a request's samples in the table `prometheus`. */
#pragma once
#include "server/remote_write/request.h"
#include "sql/engine/connection.h"

/* What became of some samples. */
typedef struct {
    uint64_t stored, repeated, expired, conflicting, invalid;
} SampleCounts;

/* Decodes the message into `request`, which must be empty. Then it creates the table if need be, and commits what is
 * neither expired nor at odds with a stored sample. The connection must have been opened with `skips_conflicts`.
 * A NULL `cache` turns off the fast path for known series. */
MUST_USE bool ingest_message(Database *database, Connection *connection, SeriesCache *cache, Text message,
                             WriteRequest *request, SampleCounts *counts, Error *err);
