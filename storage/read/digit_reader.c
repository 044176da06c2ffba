#include "storage/read/digit_reader.h"
#include <math.h>

typedef struct {
    Decoded decoded; /* Its vector is not used. */
    Decimals decimals;
} DecodedDigits;

struct DigitReader {
    const Slicer *slicer;
    uint32_t place;
    bool has_read;
    Decimals batch;
    DecodedDigits chunk, pack; /* As in a BlockCache. */
    uint64_t nulls[MASK_WORDS];
    int64_t joined[2 * BATCH_ROWS]; /* A block may be decoded to any row of the first half. */
};

DigitReader *digit_reader_create(const Slicer *slicer, uint32_t place, Arena *arena, Error *err) {
    DigitReader *self = arena_alloc(arena, sizeof *self, err);
    if (self == NULL || !decoded_init(&self->chunk.decoded, TYPE_DOUBLE, arena, err) ||
        !decoded_init(&self->pack.decoded, TYPE_DOUBLE, arena, err))
        return NULL;
    self->slicer = slicer;
    self->place = place;
    return self;
}

/* The ends of many series come from their summaries, with no decoding. */
bool digit_reader_start(DigitReader *self) {
    const Slicer *slicer = self->slicer;
    self->has_read = false;
    if (slicer->end_rows > 0 && slicer->slice_count > 1)
        return false;
    for (const Slice *slice = slicer->slices; slice < slicer->slices + slicer->slice_count; slice++)
        if (chunk_field(slice->fragment.chunk, self->place)->codec != CODEC_DECIMAL)
            return false;
    return true;
}

/* The one to prefetch while the slices before `end` are decoded; or NULL. */
static const Block *next_block(const DigitReader *self, const Slice *end) {
    const Slicer *slicer = self->slicer;
    const Chunk *next = end < slicer->slices + slicer->slice_count ? end->fragment.chunk : slicer->next;
    return next != NULL ? chunk_field(next, self->place) : NULL;
}

/* `end` is that of the slices in this one's chunk. */
static const Decimals *decode(DigitReader *self, const Slice *slice, const Slice *end) {
    const Block *block = chunk_field(slice->fragment.chunk, self->place);
    DecodedDigits *cache = slice->fragment.is_head ? &self->pack : &self->chunk;
    if (cache->decoded.block != block) {
        cache->decoded.block = block;
        cache->decoded.room.next = next_block(self, end);
        cache->decimals = block_decode_digits(block, &cache->decoded.room);
    }
    return &cache->decimals;
}

static Decimals read_slice(DigitReader *self, const Slice *slice) {
    Decimals out = *decode(self, slice, slice + 1);
    Vector *digits = &out.digits;
    if (slice_rows(slice) == digits->size)
        return out;
    digits->values = (const int64_t *)digits->values + slice->begin;
    digits->size = slice_rows(slice);
    if (digits->nulls != NULL) {
        mask_extract(self->nulls, digits->nulls, slice->begin, digits->size);
        digits->nulls = mask_any(self->nulls, digits->size) ? self->nulls : NULL;
    }
    return out;
}

/* Gives some digits more decimal places. False if they would grow too long to be exact. */
static bool raise_power(Decimals *decimals, double power) {
    Vector *digits = &decimals->digits;
    if (decimals->power == power)
        return true;
    double factor = power / decimals->power;
    if (fmax(1, fmax(fabs((double)digits->min), fabs((double)digits->max))) * factor >= 0x1p51)
        return false;
    int64_t *values = (int64_t *)digits->values, times = llrint(factor);
    for (size_t row = 0, rows = digits->size; row < rows; row++)
        values[row] *= times;
    digits->min *= times;
    digits->max *= times;
    decimals->power = power;
    return true;
}

/* Adds slices of one chunk to the `begin` rows that are joined, and gives those that it added, without their NULLs. */
static Decimals append_slices(DigitReader *self, const Slice *slice, const Slice *end, uint32_t begin) {
    Decimals part;
    bool is_read_once = end == slice + 1 && chunk_shared_field(slice->fragment.chunk, self->place) == NULL;
    if (is_read_once && slice_is_chunk(slice)) {
        uint64_t nulls[MASK_WORDS + 2];
        BlockRoom room = {self->joined + begin, nulls, .next = next_block(self, end)};
        part = block_decode_digits(chunk_field(slice->fragment.chunk, self->place), &room);
        if (part.digits.nulls != NULL)
            slice_copy_nulls(slice, nulls, self->nulls, begin);
    } else {
        part = *decode(self, slice, end);
        part.digits.size =
            (uint32_t)slices_copy(slice, end, &part.digits, (char *)self->joined, self->nulls, begin) - begin;
    }
    part.digits.values = self->joined + begin;
    part.digits.nulls = NULL;
    return part;
}

/* Each block has as many decimal places as its own values need. */
static Decimals join_slices(DigitReader *self) {
    const Slicer *slicer = self->slicer;
    Decimals all = {0};
    memset(self->nulls, 0, sizeof self->nulls);
    for (const Slice *slice = slicer->slices, *end = NULL; all.digits.size < slicer->rows; slice = end) {
        uint32_t begin = all.digits.size;
        Decimals part = append_slices(self, slice, end = slicer_end_of_chunk(slicer, slice), begin);
        if (part.power == 0)
            return (Decimals){0};
        all = begin == 0 ? part : all;
        double power = MAX(all.power, part.power);
        if (!raise_power(&all, power) || !raise_power(&part, power))
            return (Decimals){0};
        all.digits.size = begin + part.digits.size;
        all.digits.min = MIN(all.digits.min, part.digits.min);
        all.digits.max = MAX(all.digits.max, part.digits.max);
    }
    all.digits.nulls = mask_any(self->nulls, slicer->rows) ? self->nulls : NULL;
    return all;
}

Decimals *digit_reader_read(DigitReader *self) {
    const Slicer *slicer = self->slicer;
    if (!self->has_read)
        self->batch = slicer->is_chunk           ? *decode(self, slicer->slices, slicer->slices + slicer->slice_count)
                      : slicer->slice_count == 1 ? read_slice(self, slicer->slices)
                                                 : join_slices(self);
    self->has_read = true;
    return &self->batch;
}
