#include "sql/functions/holistic/bag.h"
#include "sql/functions/holistic/holistic_kernels.h"
#include "storage/base/narrow_kernels.h"
#include "storage/base/vector_kernels.h"
#include "storage/read/reader.h"

enum { FIRST_CAPACITY = 6, WORTH_PACKING = 32 };
enum { LOOKAHEAD = 8, PREFETCHED_LINES = 6 }; /* Prefetching: short pieces are scattered in memory. */
enum { AT_MIN, AT_MAX, AT_CONTENTS };

const int64_t *vector_ordinals(const Vector *vector, int64_t buffer[BATCH_ROWS]) {
    if (type_layout(vector->type) == LAYOUT_INT)
        return vector->values;
    holistic_kernels()->to_ordinals(type_layout(vector->type), vector->values, vector->size, buffer);
    return buffer;
}

/* Values are added to the first piece, so a piece that is already full goes last. */
static void add_full_piece(Bag *bag, Piece *piece) { bag_splice(bag, &(Bag){piece, piece}); }

static bool start_piece(Bag *bag, size_t wanted, Piece **spare, Arena *arena, Error *err) {
    Piece *piece = spare != NULL ? *spare : NULL;
    if (piece != NULL) {
        *spare = piece->next;
    } else {
        size_t usual = bag->first != NULL ? 2 * (size_t)bag->first->capacity + 2 : FIRST_CAPACITY;
        size_t capacity = MIN(MAX(usual, wanted), BATCH_ROWS);
        if ((piece = arena_alloc(arena, sizeof *piece + capacity * sizeof(int64_t), err)) == NULL)
            return false;
        piece->capacity = (uint16_t)capacity;
    }
    *piece = (Piece){.next = bag->first, .capacity = piece->capacity};
    *bag = (Bag){piece, bag->last != NULL ? bag->last : piece};
    return true;
}

bool bag_add_plain(Bag *bag, const int64_t *ordinals, size_t count, Piece **spare, Arena *arena, Error *err) {
    while (count > 0) {
        bool full = bag->first == NULL || bag->first->count == bag->first->capacity;
        if (full && !start_piece(bag, count, spare, arena, err))
            return false;
        Piece *piece = bag->first;
        size_t taken = MIN(count, (size_t)(piece->capacity - piece->count));
        memcpy(piece->values + piece->count, ordinals, taken * sizeof *ordinals);
        piece->count += (uint16_t)taken;
        ordinals += taken;
        count -= taken;
    }
    return true;
}

static Piece *bounded_piece(PieceKind kind, size_t count, int64_t min, int64_t max, size_t size, Arena *arena,
                            Error *err) {
    Piece *piece = arena_alloc(arena, sizeof *piece + AT_CONTENTS * sizeof(int64_t) + size, err);
    if (piece != NULL) {
        *piece = (Piece){.count = (uint16_t)count, .capacity = (uint16_t)count, .kind = kind};
        piece->values[AT_MIN] = min;
        piece->values[AT_MAX] = max;
    }
    return piece;
}

static Narrow piece_offsets(const Piece *piece) {
    uint64_t min = (uint64_t)piece->values[AT_MIN];
    return (Narrow){(void *)(piece->values + AT_CONTENTS), min, narrow_width((uint64_t)piece->values[AT_MAX] - min)};
}

bool bag_add(Bag *bag, const int64_t *ordinals, size_t count, Arena *arena, Error *err) {
    if (count < WORTH_PACKING)
        return bag_add_plain(bag, ordinals, count, NULL, arena, err);
    int64_t min = 0, max = 0;
    vector_kernels()->bounds(ordinals, count, &min, &max);
    size_t size = count * narrow_width((uint64_t)max - (uint64_t)min);
    Piece *piece = bounded_piece(PIECE_NARROW, count, min, max, size, arena, err);
    if (piece == NULL)
        return false;
    narrow_kernels()->write(piece_offsets(piece), 0, (const uint64_t *)ordinals, count);
    add_full_piece(bag, piece);
    return true;
}

bool bag_add_block(Bag *bag, const Vector *vector, Arena *arena) {
    const Deferred *deferred = vector->deferred;
    if (deferred == NULL || deferred->block == NULL || !deferred->summarised || deferred->present < WORTH_PACKING)
        return false;
    Error ignored;
    Layout layout = type_layout(vector->type);
    Piece *piece = bounded_piece(PIECE_BLOCK, deferred->present, rank_of(layout, deferred->min),
                                 rank_of(layout, deferred->max), sizeof(void *), arena, &ignored);
    if (piece == NULL)
        return false;
    memcpy(piece->values + AT_CONTENTS, &deferred->block, sizeof(void *));
    add_full_piece(bag, piece);
    return true;
}

void bag_splice(Bag *into, const Bag *from) {
    if (from->first == NULL)
        return;
    *(into->first == NULL ? &into->first : &into->last->next) = from->first;
    into->last = from->last;
}

static Piece *piece_after(const Bag *bag, const Piece *piece) { return piece == bag->last ? NULL : piece->next; }

void bag_recycle(Bag *bag, Piece **spare) {
    for (Piece *piece = bag->first, *next = NULL; piece != NULL; piece = next) {
        next = piece_after(bag, piece);
        if (piece->kind == PIECE_PLAIN) {
            piece->next = *spare;
            *spare = piece;
        }
    }
    *bag = (Bag){0};
}

bool bag_list(const Bag *bag, Layout layout, Arena *arena, Pieces *out, Error *err) {
    *out = (Pieces){.layout = layout};
    for (const Piece *piece = bag->first; piece != NULL; piece = piece_after(bag, piece)) {
        if (!ARENA_PUSH(arena, out->items, out->count, piece, err)) /* NOLINT(bugprone-sizeof-expression) */
            return false;
        out->values += piece->count;
    }
    return true;
}

const int64_t *pieces_read(const Pieces *pieces, size_t index, int64_t buffer[BATCH_ROWS]) {
    const Piece *piece = pieces->items[index];
    for (size_t line = 0; index + LOOKAHEAD < pieces->count && line < PREFETCHED_LINES; line++)
        __builtin_prefetch((const char *)pieces->items[index + LOOKAHEAD] + line * CACHE_LINE);
    if (piece->kind == PIECE_PLAIN)
        return piece->values;
    if (piece->kind == PIECE_NARROW) {
        narrow_kernels()->read(piece_offsets(piece), 0, piece->count, (uint64_t *)buffer);
        return buffer;
    }
    const struct Block *block = NULL;
    memcpy(&block, piece->values + AT_CONTENTS, sizeof(void *));
    block_present_values(block, buffer);
    if (pieces->layout != LAYOUT_INT)
        holistic_kernels()->to_ordinals(pieces->layout, buffer, piece->count, buffer);
    return buffer;
}

void piece_bounds(const Piece *piece, int64_t *min, int64_t *max) {
    if (piece->kind == PIECE_PLAIN) {
        vector_kernels()->bounds(piece->values, piece->count, min, max);
    } else {
        *min = piece->values[AT_MIN];
        *max = piece->values[AT_MAX];
    }
}
