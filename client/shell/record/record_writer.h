/* Writes a recording's ticks to the database from a thread of its own, so that neither a slow disk nor a lost server
 * delays a tick. What cannot be written waits, within a bound, and is tried again each second. */
#pragma once
#include "client/shell/shell.h"

#define SYSTEM_TABLE "system_samples"

typedef struct RecordWriter RecordWriter;

typedef struct {
    int64_t recording; /* 0 if nothing was written. */
    uint64_t samples;
} Written;

/* Connects to the shell's database and creates the tables, so that a fault there shows before the command runs. */
RecordWriter *record_writer_start(Shell *shell, const char *table, const char *name, bool with_system);
/* Copies the tick. */
void record_writer_add(RecordWriter *writer, int run, const counterdb_tick *tick);
/* Writes the rest, and frees the writer. False if any tick was lost. */
bool record_writer_finish(RecordWriter *writer, Written *out);
