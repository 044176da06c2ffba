#include "storage/base/decimals.h"
#include "storage/base/code_kernels.h"

void decimals_load(const Decimals *decimals, void *room, Vector *out) {
    vector_kernels()->from_digits(decimals->digits.values, decimals->digits.size, decimals->power, room);
    *out = vector_flat(TYPE_DOUBLE, room, decimals->digits.nulls, decimals->digits.size);
}

static int64_t rank_of_digits(const Decimals *decimals, int64_t digits) {
    return double_rank((double)digits / decimals->power);
}

int64_t decimals_lower_bound(const Decimals *decimals, int64_t rank) {
    if (rank <= rank_of_digits(decimals, decimals->digits.min))
        return decimals->digits.min;
    if (rank > rank_of_digits(decimals, decimals->digits.max))
        return decimals->digits.max + 1;
    int64_t digits = (int64_t)(double_of_rank(rank) * decimals->power) - 2; /* Too low, however that was rounded. */
    while (rank_of_digits(decimals, digits) < rank)
        digits++;
    return digits;
}

typedef struct {
    Deferred deferred;
    Decimals decimals;
    double *room;
} Filtered;

static Decimals *filtered_decimals(Deferred *self) { return &((Filtered *)self)->decimals; }

static void load_filtered(Deferred *self, Vector *vector) {
    decimals_load(filtered_decimals(self), ((Filtered *)self)->room, vector);
}

bool decimals_filter(Decimals *in, const uint64_t *mask, uint32_t kept, Arena *arena, Vector *out, Error *err) {
    Filtered *self = arena_alloc(arena, sizeof *self, err);
    if (self == NULL || (self->room = arena_alloc(arena, (kept + KERNEL_SLACK) * sizeof *self->room, err)) == NULL ||
        !vector_filter(&in->digits, in->digits.size, mask, kept, arena, &self->decimals.digits, err))
        return false;
    self->decimals.power = in->power;
    self->deferred = (Deferred){load_filtered, filtered_decimals, .complete = self->decimals.digits.nulls == NULL};
    *out = (Vector){TYPE_DOUBLE, .deferred = &self->deferred};
    return true;
}

bool decimals_to_dictionary(const Decimals *in, Arena *arena, Vector *out, Error *err) {
    const Vector *digits = &in->digits;
    uint32_t size = (uint32_t)(digits->max - digits->min) + 1;
    double *values = arena_alloc(arena, (size + KERNEL_SLACK) * sizeof *values, err);
    uint16_t *map = arena_alloc(arena, (digits->size + KERNEL_SLACK) * sizeof *map, err);
    uint64_t *nulls = ARENA_ARRAY(arena, uint64_t, MASK_WORDS, err);
    if (values == NULL || map == NULL || nulls == NULL)
        return false;
    for (uint32_t code = 0; code < size; code++)
        values[code] = (double)(digits->min + code) / in->power;
    code_kernels()->narrow(digits->values, digits->size, digits->min, map);
    *out = (Vector){TYPE_DOUBLE, SHAPE_DICTIONARY, .size = size, .values = values, .map = map};
    if (digits->nulls != NULL) { /* NULL becomes the last entry. */
        FOR_MASK (row, digits->nulls, digits->size)
            map[row] = (uint16_t)size;
        values_store(TYPE_DOUBLE, values, nulls, out->size++, (Value){.null = true});
        out->nulls = nulls;
    }
    return true;
}
