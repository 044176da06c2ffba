/* A statement's rows, pulled a batch at a time from a back end that pushes them. */
#pragma once
#include "client/library/library.h"
#include "sql/engine/kept_rows.h"

typedef struct Lines Lines;

/* What becomes of the next batch that the statement gives. */
typedef enum {
    FLOW_STREAM, /* The statement is set aside until the program has read it. */
    FLOW_KEEP,   /* It is copied, and the statement goes on. */
    FLOW_STOP
} Flow;

struct counterdb_result {
    Handle handle;
    Receiver receiver;
    Flow flow;
    bool discards_rows;

    Text sql;           /* Statements to run, valid until the last is prepared; or else: */
    Prepared *prepared; /* The one to run. */
    bool owns_prepared;
    Parameter *parameters;

    Arena arena; /* Lasts as long as the result. */
    Field *fields;
    uint32_t field_count;
    Outcome outcome;
    Error failure; /* Reported after the rows that came before it. */

    Batch *offered; /* By the statement that is set aside, and not yet read. */
    KeptRows kept;
    size_t kept_read;

    /* Where the program is. All of it is the result's own copy, so that the statement may move on. */
    Arena scratch;
    ArenaMark row_mark; /* What follows it is the text that was read of this row. */
    Vector *vectors;    /* Flat. */
    uint32_t rows, row;
    Lines *lines; /* NULL until the first are read. */
};

/* A result that has not started. It claims the connection, and writes the regions that have ended. */
MUST_USE counterdb_result *result_create(counterdb *db, bool names_regions, Error *err);
/* Runs up to the first rows of a query, or the end of anything else. Frees the result if that fails. */
MUST_USE counterdb_result *result_start(counterdb_result *result, counterdb_error *error);
/* The next batch, of any shape, valid until the connection is next used. Without one, the step says why. */
MUST_USE counterdb_step result_pull(counterdb_result *result, Batch **batch, counterdb_error *error);
/* Both end the statement that is set aside: the first after copying the rest of its rows. */
void result_keep_rest(counterdb_result *result);
void result_stop(counterdb_result *result);
