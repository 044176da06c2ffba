/*  frames:   low (number), base shift, base width, a width for each frame, the bases' bits, each frame's bits
 *  patches:  their count (number); then, unless it is 0, frames of positions and frames of values
 *
 * A list is frames followed by patches. */
#include "storage/codec/frames.h"

enum {
    BASE_PRECISION = 4, /* Bases are rounded down to a sixteenth of the narrowest frame's range. */
    HEADER_BYTES = 8,
    POSITION_BITS = 10
};

static size_t frame_count(size_t count) { return divide_up(count, FRAME_ROWS); }
static size_t frame_rows(size_t count, size_t frame) { return MIN(count - frame * FRAME_ROWS, FRAME_ROWS); }
static uint64_t above(int64_t value, int64_t low) { return (uint64_t)value - (uint64_t)low; }

static int64_t frame_base(int64_t low, int64_t base, unsigned shift) {
    return (int64_t)((uint64_t)low + ((uint64_t)base << shift));
}

static void lay_out(FrameLayout *layout, size_t count, const int64_t *mins, const int64_t *maxes) {
    size_t frames = frame_count(count), bits = 0;
    int64_t low = INT64_MAX;
    uint64_t narrowest = UINT64_MAX, any_base = 0;
    for (size_t frame = 0; frame < frames; frame++) {
        low = MIN(low, mins[frame]);
        narrowest = MIN(narrowest, above(maxes[frame], mins[frame]));
    }
    unsigned shift = bit_width(narrowest >> BASE_PRECISION >> 1);
    for (size_t frame = 0; frame < frames; frame++) {
        uint64_t base = above(mins[frame], low) >> shift;
        layout->bases[frame] = (int64_t)base;
        layout->widths[frame] = (uint8_t)bit_width(above(maxes[frame], low) - (base << shift));
        bits += layout->widths[frame] * frame_rows(count, frame);
        any_base |= base;
    }
    layout->count = count;
    layout->low = low;
    layout->base_shift = (uint8_t)shift;
    layout->base_width = (uint8_t)bit_width(any_base);
    layout->size = HEADER_BYTES + frames + (frames * layout->base_width + bits) / 8;
}

/* Patches the frame's spikes if that narrows it by more than they cost. Returns the bits that the patches take. */
static size_t patch_frame(FramePlan *plan, size_t begin, size_t rows, const uint8_t *flags, int64_t *min,
                          int64_t *max) {
    Patches *patches = &plan->patches;
    size_t added = 0;
    int64_t *positions = patches->positions + patches->count, *values = patches->values + patches->count;
    for (size_t word = begin; word < begin + rows; word += 8) {
        for (uint64_t bits = load_word(flags + word); bits != 0; bits &= bits - 1) {
            size_t row = word + (size_t)__builtin_ctzll(bits) / 8;
            positions[added] = (int64_t)row;
            values[added++] = plan->values[row];
            plan->values[row] = plan->values[row - 1];
        }
    }
    if (added == 0)
        return 0;
    int64_t low = 0, high = 0;
    codec_kernels()->frame_bounds(plan->values + begin, rows, &low, &high);
    size_t width = bit_width(above(*max, *min)), cost = added * (POSITION_BITS + width);
    if (bit_width(above(high, low)) * rows + 2 * cost < width * rows) {
        patches->count += added;
        *min = low;
        *max = high;
        return cost;
    }
    while (added-- > 0)
        plan->values[positions[added]] = values[added];
    return 0;
}

size_t frames_plan(FramePlan *plan, size_t count) {
    int64_t mins[MAX_FRAMES], maxes[MAX_FRAMES];
    uint8_t flags[BATCH_ROWS + 8];
    codec_kernels()->frame_bounds(plan->values, count, mins, maxes);
    codec_kernels()->find_spikes(plan->values, count, flags);
    memset(flags + count, 0, 8);
    size_t patch_bits = 0;
    plan->patches.count = 0;
    for (size_t frame = 0; frame < frame_count(count) && plan->patches.count + FRAME_ROWS <= MAX_PATCHES; frame++)
        patch_bits +=
            patch_frame(plan, frame * FRAME_ROWS, frame_rows(count, frame), flags, &mins[frame], &maxes[frame]);
    lay_out(&plan->layout, count, mins, maxes);
    return plan->layout.size + (patch_bits > 0 ? 2 * (size_t)HEADER_BYTES + patch_bits / 8 : 0);
}

size_t frames_unpatched_size(const int64_t *values, size_t count) {
    int64_t mins[MAX_FRAMES], maxes[MAX_FRAMES];
    size_t bits = 0;
    codec_kernels()->frame_bounds(values, count, mins, maxes);
    for (size_t frame = 0; frame < frame_count(count); frame++)
        bits += bit_width(above(maxes[frame], mins[frame])) * frame_rows(count, frame);
    return HEADER_BYTES + frame_count(count) + bits / 8;
}

static uint8_t *write_frames(const FrameLayout *layout, const int64_t *values, uint8_t *out) {
    const CodecKernels *kernels = codec_kernels();
    size_t frames = frame_count(layout->count);
    out = put_number(out, layout->low);
    *out++ = layout->base_shift;
    *out++ = layout->base_width;
    memcpy(out, layout->widths, frames);
    out = kernels->pack(layout->bases, frames, 0, layout->base_width, out + frames);
    for (size_t frame = 0; frame < frames; frame++)
        out = kernels->pack(values + frame * FRAME_ROWS, frame_rows(layout->count, frame),
                            frame_base(layout->low, layout->bases[frame], layout->base_shift), layout->widths[frame],
                            out);
    return out;
}

static uint8_t *write_unpatched(const int64_t *values, size_t count, uint8_t *out) {
    int64_t mins[MAX_FRAMES], maxes[MAX_FRAMES];
    FrameLayout layout;
    codec_kernels()->frame_bounds(values, count, mins, maxes);
    lay_out(&layout, count, mins, maxes);
    return write_frames(&layout, values, out);
}

uint8_t *patches_write(const Patches *patches, uint8_t *out) {
    out = put_number(out, (int64_t)patches->count);
    if (patches->count == 0)
        return out;
    return write_unpatched(patches->values, patches->count, write_unpatched(patches->positions, patches->count, out));
}

uint8_t *frames_write(const FramePlan *plan, uint8_t *out) {
    return patches_write(&plan->patches, write_frames(&plan->layout, plan->values, out));
}

/* Reads up to the frames' bits, and gives their widths; or NULL. */
static const uint8_t *read_layout(Cursor *in, size_t count, int64_t *bases) {
    _Static_assert(MAX_FRAMES <= (int)FRAME_ROWS, "the bases are unpacked as one frame");
    static const int64_t no_base = 0;
    const CodecKernels *kernels = codec_kernels();
    size_t frames = frame_count(count);
    int64_t low = cursor_number(in);
    const uint8_t *header = cursor_take(in, 2 + frames);
    if (header == NULL || !kernels->unpack(in, &header[1], &no_base, frames, bases))
        return NULL;
    kernels->scale(bases, frames, frame_base(0, 1, header[0] % 64), low);
    return header + 2;
}

static bool read_unpatched(Cursor *in, size_t count, int64_t *out) {
    int64_t bases[MAX_FRAMES];
    const uint8_t *widths = read_layout(in, count, bases);
    return widths != NULL && codec_kernels()->unpack(in, widths, bases, count, out);
}

bool patches_apply(Cursor *in, size_t count, int64_t *values) {
    Patches patches;
    patches.count = cursor_count(in, MAX_PATCHES);
    if (patches.count == 0)
        return !in->failed;
    if (!read_unpatched(in, patches.count, patches.positions) || !read_unpatched(in, patches.count, patches.values))
        return false;
    for (size_t i = 0; i < patches.count; i++) {
        if ((uint64_t)patches.positions[i] >= count)
            return cursor_fail(in);
        values[patches.positions[i]] = patches.values[i];
    }
    return true;
}

bool frames_read(Cursor *in, size_t count, int64_t *out) {
    return read_unpatched(in, count, out) && patches_apply(in, count, out);
}

bool frames_read_sums(Cursor *in, size_t count, int64_t start, int64_t *out) {
    const CodecKernels *kernels = codec_kernels();
    int64_t bases[MAX_FRAMES];
    const uint8_t *widths = read_layout(in, count, bases);
    if (widths == NULL || kernels->unpack_sums(in, widths, bases, count, start, out))
        return widths != NULL;
    if (!kernels->unpack(in, widths, bases, count, out) || !patches_apply(in, count, out))
        return false;
    kernels->running_sum(out, count, start);
    return true;
}
