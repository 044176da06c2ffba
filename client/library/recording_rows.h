/* The tables and rows of a recording that is being written. recording.c decides when to write them. */
#pragma once
#include "client/counterdb.h"
#include "sql/samples/recordings.h"

/* A tick, a run's parts, or the end of a run. One allocation, with the text at its end. */
typedef struct Waiting {
    struct Waiting *next;
    size_t bytes;
    int run;
    int exit_status; /* Negative unless it is the end of a run. */
    counterdb_tick tick;
    counterdb_part *parts;
    size_t part_count;
    counterdb_sample samples[];
} Waiting;

/* Start from `(RecordingRows){.arena.budget = b}`, and end by resetting that arena. */
typedef struct {
    Arena arena;
    RunLogEntry entry; /* What all runs share. */
    const char *name, *host, *table_literal, *create_sql;
    bool with_system;
    int64_t tried_number; /* Of a first commit that may or may not have happened; or 0. */
    int logged_run;       /* The last that the run log has. */
    counterdb_recording_totals written;
} RecordingRows;

/* Copies the options, and creates and checks the tables. */
MUST_USE bool recording_rows_prepare(RecordingRows *self, counterdb *db, const counterdb_recording_options *options,
                                     Error *err);
/* Writes a list in one transaction. After a failure it may be given again, and then counts nothing twice. */
MUST_USE bool recording_rows_commit(RecordingRows *self, counterdb *db, const Waiting *first, counterdb_error *error);
