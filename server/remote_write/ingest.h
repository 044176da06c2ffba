/* Stores a request's samples in the table `prometheus`. */
#pragma once
#include "server/remote_write/request.h"
#include "sql/engine/connection.h"

/* What became of some samples. */
typedef struct {
    uint64_t stored, repeated, expired, conflicting, invalid;
} SampleCounts;

/* Creates the table if need be, and commits what is neither expired nor at odds with a stored sample. The connection
 * must have been opened with `skips_conflicts`. */
MUST_USE bool ingest_request(Database *database, Connection *connection, WriteRequest *request, SampleCounts *counts,
                             Error *err);
