/* What the files that read a record share. None of them trusts what it reads: a checksum guards against accidents, but
 * not against a file that was made up. */
#pragma once
#include "storage/disk/replay.h"

typedef struct {
    const SharedBlock *shared;
    Type type; /* That it was verified as. */
} KnownBlock;

typedef struct {
    StreamIn *in;
    Store *store;
    ReadMode mode;
    Replay *replay;   /* Or NULL. */
    bool needs_merge; /* Reading has stopped, without an error, at a change that builds on the replay's backlog. */
    const Catalog *old;
    Catalog *catalog;
    /* The table whose rows follow. It is in `catalog`, which nobody else sees yet. */
    Table *table;
    const Table *renumbered; /* Its old version, if that numbers its series otherwise. */
    bool lacks_pages;        /* A salvage has skipped some. */
    Backlog *backlog;        /* The replay's, or else `own_backlog`. */
    Backlog own_backlog;
    /* The page in hand. */
    KnownBlock *known;    /* The shared blocks of this section. */
    const Chunk **chunks; /* Of the list in hand. */
    size_t known_count, known_capacity, chunk_count, chunk_capacity;
    bool page_is_lost; /* It builds on rows that a salvage could not save. */
    ChunkMaker *maker; /* Made when first needed. */
    Buffer parts;
    Arena arena;
    Encoder encoder;
} ChangeReader;

static inline bool invalid(const ChangeReader *reader, const char *reason, Error *err) {
    return error_damaged(err, reader->in->file, reader->in->offset, reason);
}

/* Puts the file and offset on a complaint about the contents. Returns false. */
bool blame_file(const StreamIn *in, Error *err);

/* Call it before anything that depends on the table's rows. If false, stop reading. */
static inline bool rows_are_merged(ChangeReader *reader) {
    reader->needs_merge = backlog_has_earlier_records(reader->backlog);
    return !reader->needs_merge;
}

/* `changes_read`, which may leave rows in the backlogs of `replay`. */
MUST_USE const Catalog *record_read(StreamIn *in, Store *store, const Catalog *old, ReadMode mode, Replay *replay,
                                    bool *needs_merge, Error *damage, Error *err);

/* pages_read.c */

/* It lies in the segment. */
MUST_USE const Block *read_block(ChangeReader *reader, Type type, uint32_t rows, Error *err);
MUST_USE bool read_page(ChangeReader *reader, ChangeKind kind, Error *err);
/* Puts an empty page that is marked as lost in the table. */
MUST_USE bool lose_page(Table *draft, size_t index, Error *err);
void release_chunks(ChangeReader *reader);
void release_known_blocks(ChangeReader *reader);

/* rows_read.c */

MUST_USE bool read_ranges(ChangeReader *reader, ChangeKind kind, Error *err);
MUST_USE bool read_rows(ChangeReader *reader, ChangeKind kind, Error *err);
