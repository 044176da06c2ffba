/* A group's 8-byte values, in no order: a list of pieces, of which those that come straight from a table are only
 * references to its blocks. Values are held as ordinals: the integers that `rank_of` gives. */
#pragma once
#include "sql/functions/aggregate.h"
#include "storage/base/compare_kernels.h"

typedef enum __attribute__((packed)) { PIECE_PLAIN, PIECE_NARROW, PIECE_BLOCK } PieceKind;

/* Up to BATCH_ROWS values. */
typedef struct Piece {
    struct Piece *next;
    uint16_t count, capacity;
    PieceKind kind;
    int64_t values[]; /* Unless it is plain: the least and the greatest, then the offsets or the block. */
} Piece;

/* All zero is empty. The list ends at `last`, whose `next` may be stale. */
typedef struct {
    Piece *first, *last;
} Bag;

/* The ordinals of a loaded vector's values: those themselves, or a copy in `buffer`. */
const int64_t *vector_ordinals(const Vector *vector, int64_t buffer[BATCH_ROWS]);

/* Plain pieces come from the list `spare` while it has any. It may be NULL. */
MUST_USE bool bag_add_plain(Bag *bag, const int64_t *ordinals, size_t count, Piece **spare, Arena *arena, Error *err);
/* Packs up to BATCH_ROWS values, if there are enough of them to pay. */
MUST_USE bool bag_add(Bag *bag, const int64_t *ordinals, size_t count, Arena *arena, Error *err);
/* Takes a vector without loading it. False if it is not a table's block, or for lack of memory. */
bool bag_add_block(Bag *bag, const Vector *vector, Arena *arena);
void bag_splice(Bag *into, const Bag *from);
/* Empties the bag, and puts its plain pieces on the list `spare`. */
void bag_recycle(Bag *bag, Piece **spare);

static inline bool bag_add_one(Bag *bag, int64_t ordinal, Piece **spare, Arena *arena, Error *err) {
    Piece *piece = bag->first;
    if (UNLIKELY(piece == NULL || piece->count == piece->capacity))
        return bag_add_plain(bag, &ordinal, 1, spare, arena, err);
    piece->values[piece->count++] = ordinal;
    return true;
}

/* A bag as an array, for reading. */
typedef struct {
    Layout layout;
    const Piece **items;
    size_t count;
    uint64_t values;
} Pieces;

MUST_USE bool bag_list(const Bag *bag, Layout layout, Arena *arena, Pieces *out, Error *err);
/* The piece's own memory, or `buffer`. */
const int64_t *pieces_read(const Pieces *pieces, size_t index, int64_t buffer[BATCH_ROWS]);
/* Only a plain piece must be read to find them. */
void piece_bounds(const Piece *piece, int64_t *min, int64_t *max);
