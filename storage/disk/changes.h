/* A record's contents: how one version of a catalog differs from an earlier one. Versions share what they have in
 * common, so the difference is found by comparing pointers. A page that changed a little is written as the rows that
 * came and went, and one that changed much as its blocks. A snapshot is the difference from nothing.
 *
 * A record names rows by their series and position, and never by their chunk. So a reader need not cut or encode
 * series as the writer did, and may merge many records at once. */
#pragma once
#include "storage/catalog/store.h"
#include "storage/disk/stream.h"

/* Stored files hold these numbers. */
typedef enum {
    CHANGE_END,
    CHANGE_REMOVE_TABLE,
    CHANGE_OBJECT,
    CHANGE_TABLE,
    /* The rest change the table that was given last. A series' changes come in this order. */
    CHANGE_FORMAT_1_PAGE, /* It names old chunks by their index. */
    CHANGE_PAGE,
    CHANGE_DELETE, /* Ranges of the old version. */
    CHANGE_INSERT, /* Rows among old ones. In a table without time, each replaces the row at its position. */
    CHANGE_TRIM,   /* The first rows of series that keep some and have neither of those, so it may follow the next. */
    CHANGE_APPEND, /* Rows after all old ones, as steps. */
    CHANGE_KIND_COUNT
} ChangeKind;
typedef enum { TABLE_NEW, TABLE_REDEFINED, TABLE_SAME, TABLE_RENUMBERED } TableChange;
/* Added to a TableChange whose schema ends in attributes. Format 1 has none. */
enum { WITH_ATTRIBUTES = 8 };
/* How a chunk's block is given: it follows, and is its own or shared; or it is a shared one from earlier in the
 * section. */
enum { BLOCK_OWN, BLOCK_SHARED, BLOCK_FIRST_REFERENCE };

/* What comes next in a series' chunks, unless it is a number of old rows. */
enum { RUN_END = 0, RUN_NEW_CHUNK = -1 };

/* Rows of a series, by position. */
typedef struct {
    uint32_t series;
    uint64_t first, count;
} RowRange;

/* NULL `old` stands for an empty catalog. Ends the record. */
MUST_USE bool changes_write(StreamOut *out, const Catalog *old, const Catalog *catalog);

typedef enum {
    READ_VERIFYING,
    READ_TRUSTING,           /* Blocks that this very program has just written need no checks. */
    READ_SALVAGING_SNAPSHOT, /* Damaged sections are left out. */
    READ_SALVAGING_LOG       /* The record must be sound, but what builds on the lost parts of `old` is left out. */
} ReadMode;

/* Reads the record that `in` is about to start. A salvage puts the first error that it skips in `damage`. The caller
 * releases the result. */
MUST_USE const Catalog *changes_read(StreamIn *in, Store *store, const Catalog *old, ReadMode mode, Error *damage,
                                     Error *err);

/* Whether one version's chunks and keys can serve the other. */
bool definitions_store_alike(const Definition *a, const Definition *b);

void schema_write(StreamOut *out, const Schema *schema);
/* Its strings lie in the segment. Fails only for lack of memory: see the cursor for the rest. */
MUST_USE bool schema_read(StreamIn *in, bool with_attributes, Arena *arena, Schema *schema, Error *err);
