/* A record's contents: how one version of a catalog differs from an earlier one. Versions share what they have in
 * common, so the difference is found by comparing pointers, and is written as the blocks themselves. A snapshot is the
 * difference from nothing. */
#pragma once
#include "storage/catalog/store.h"
#include "storage/disk/stream.h"

/* Stored files hold these numbers. */
typedef enum { CHANGE_END, CHANGE_REMOVE_TABLE, CHANGE_OBJECT, CHANGE_TABLE, CHANGE_PAGE } ChangeKind;
typedef enum { TABLE_NEW, TABLE_REDEFINED, TABLE_SAME } TableChange;
/* Added to a TableChange whose schema ends in attributes. Format 1 has none. */
enum { WITH_ATTRIBUTES = 8 };
/* How a chunk's block is given: it follows, and is its own or shared; or it is a shared one from earlier in the
 * section. */
enum { BLOCK_OWN, BLOCK_SHARED, BLOCK_FIRST_REFERENCE };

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
