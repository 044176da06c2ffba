/* Cuts a file into runs of whole records that threads can parse apart, a window at a time.
 *
 * Each piece of the window is scanned on the guess that its first line break ends a record. Then one pass checks each
 * guess against the piece before, and scans again only where the break turned out to be within quotes. */
#pragma once
#include "sql/formats/csv/settings.h"
#include "sql/io/input.h"

/* Start with the first six set, and the rest zero. */
typedef struct {
    const Session *session;
    Input *input;
    CsvSyntax syntax;
    uint64_t line; /* Of the window's start. */
    CsvTotals totals;
    bool has_end_marker;
    bool skipped_totals, ended;

    Text *chunks;
    size_t count;

    struct CsvPiece *pieces;
    size_t piece_count, piece_room, chunk_room;
    size_t size, line_breaks; /* Of all `chunks`. */
} CsvChunks;

/* Replaces the chunks with the next ones. There are none at the end. */
MUST_USE bool csv_chunks_next(CsvChunks *self, Error *err);
void csv_chunks_reset(CsvChunks *self);
/* Puts the file's name, the line of a byte in the window, and `detail` before the error's message. Any thread. */
bool csv_chunks_blame(const CsvChunks *self, const char *place, const char *detail, Error *err);
/* For an end marker that is not at the end. Any thread. */
bool csv_chunks_refuse_end(const CsvChunks *self, const char *place, Error *err);
