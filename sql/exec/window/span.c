#include "sql/exec/window/span.h"
#include "sql/exec/window/window_kernels.h"

typedef struct {
    Span *span;
    const Change *changes;
    uint32_t *firsts; /* For each stripe: how many groups begin in it, and then the number of the first. */
} Grouping;

static bool count_groups(void *context, Worker *worker, size_t stripe, Error *err) {
    const Grouping *grouping = context;
    size_t begin = stripe * STRIPE_ROWS, end = stripe_end(stripe, grouping->span->count);
    grouping->firsts[stripe] = window_kernels()->count_changes((const uint8_t *)grouping->changes + begin, end - begin);
    return true;
}

static bool list_groups(void *context, Worker *worker, size_t stripe, Error *err) {
    const Grouping *grouping = context;
    uint32_t *groups = grouping->span->groups;
    for (size_t row = stripe * STRIPE_ROWS, at = grouping->firsts[stripe]; at < grouping->firsts[stripe + 1]; row++) {
        groups[at] = (uint32_t)row;
        at += grouping->changes[row] != CHANGE_NONE;
    }
    return true;
}

uint32_t counts_to_places(uint32_t *counts, size_t size) {
    uint32_t total = 0;
    for (size_t i = 0; i < size; i++) {
        uint32_t count = counts[i];
        counts[i] = total;
        total += count;
    }
    return counts[size] = total;
}

static bool find_groups(Span *span, const Change *changes, Error *err) {
    size_t stripes = divide_up(span->count, STRIPE_ROWS);
    Grouping grouping = {span, changes, ARENA_ARRAY(span->arena, uint32_t, stripes + 1, err)};
    if (grouping.firsts == NULL || !run_tasks(span->runner, stripes, count_groups, &grouping, err))
        return false;
    span->group_count = counts_to_places(grouping.firsts, stripes);
    if ((span->groups = arena_alloc(span->arena, ((size_t)span->group_count + 1) * sizeof(uint32_t), err)) == NULL ||
        (span->first_groups = ARENA_ARRAY(span->arena, uint32_t, (size_t)span->partition_count + 1, err)) == NULL ||
        !run_tasks(span->runner, stripes, list_groups, &grouping, err))
        return false;
    span->groups[span->group_count] = span->count;
    for (uint32_t partition = 1, group = 0; partition < span->partition_count; partition++) {
        while (span->groups[group] < span->partitions[partition])
            group++;
        span->first_groups[partition] = group;
    }
    span->first_groups[span->partition_count] = span->group_count;
    return true;
}

bool span_divide(Span *span, const Change *changes, bool with_groups, Error *err) {
    uint32_t count = 0;
    for (const Change *at = changes; at != NULL;
         at = memchr(at + 1, CHANGE_PREFIX, span->count - (size_t)(at + 1 - changes)))
        if (!ARENA_PUSH(span->arena, span->partitions, count, (uint32_t)(at - changes), err))
            return false;
    span->partition_count = count;
    return ARENA_PUSH(span->arena, span->partitions, count, span->count, err) &&
           (!with_groups || find_groups(span, changes, err));
}

/* The last of `count` starts that is not after `row`. */
static uint32_t find_start(const uint32_t *starts, uint32_t count, uint32_t row) {
    uint32_t low = 0;
    for (; count > 1; count -= count / 2)
        low += starts[low + count / 2] <= row ? count / 2 : 0;
    return low;
}

void span_locate(const Span *span, uint32_t begin, uint32_t count, Places *out) {
    const WindowKernels *kernels = window_kernels();
    uint32_t first = find_start(span->partitions, span->partition_count, begin);
    out->begin = begin;
    out->count = count;
    out->first_partition = first;
    kernels->spread(span->partitions + first, span->partitions + first, begin, count, out->partition_begin);
    kernels->spread(span->partitions + first, span->partitions + first + 1, begin, count, out->partition_end);
    if (span->groups == NULL)
        return;
    kernels->spread(span->partitions + first, span->first_groups + first, begin, count, out->group_begin);
    kernels->spread(span->partitions + first, span->first_groups + first + 1, begin, count, out->group_end);
    uint32_t group = find_start(span->groups, span->group_count, begin);
    memset(out->group, 0, count * sizeof *out->group);
    for (const uint32_t *start = span->groups + group + 1; *start < begin + count; start++)
        out->group[*start - begin] = 1;
    for (size_t i = 0; i < count; i++)
        out->group[i] = group += out->group[i];
}
