/* Finds each row's frame. */
#include "sql/exec/window/call.h"
#include "storage/base/calendar.h"
#include "storage/base/sorted.h"
#include <math.h>

static bool has_offset(FrameBound bound) { return bound.kind == BOUND_PRECEDING || bound.kind == BOUND_FOLLOWING; }

bool frame_has_range_offset(const WindowCall *call) {
    return call->unit == FRAME_RANGE && (has_offset(call->start) || has_offset(call->end));
}

bool frame_uses_groups(const WindowCall *call) {
    if (call->exclusion == EXCLUDE_GROUP || call->exclusion == EXCLUDE_TIES)
        return true;
    if (call->unit == FRAME_RANGE)
        return call->start.kind == BOUND_CURRENT || call->end.kind == BOUND_CURRENT;
    return call->unit == FRAME_GROUPS;
}

/* One end of a RANGE frame. Values are compared as positions: numbers that rise in the window's order. */
typedef struct {
    const Vector *keys;
    SortKey order;
    FrameBound bound;
    bool is_end;
    bool subtracts;  /* Whether the offset is taken from the key's own value. */
    Int128 distance; /* With its sign. */
} RangeEdge;

static Int128 key_number(Type type, Datum key) {
    switch (type_layout(type)) {
    case LAYOUT_INT: return type == TYPE_DATE ? (Int128)key.i * MICROS_PER_DAY : key.i;
    case LAYOUT_UINT: return key.u;
    case LAYOUT_FLOAT: return double_rank(key.f);
    case LAYOUT_WIDE: return key.wide;
    default: return interval_span(key.interval);
    }
}

static Int128 position_of(const RangeEdge *edge, Int128 number) { return edge->order.descending ? ~number : number; }

static Int128 saturated_sum(Int128 a, Int128 b) {
    const Int128 greatest = (Int128)(~(UInt128)0 >> 1);
    Int128 sum = 0;
    return !__builtin_add_overflow(a, b, &sum) ? sum : b > 0 ? greatest : ~greatest;
}

/* A month has no fixed length, so it is added by the calendar; beyond that, by its usual length. */
static Int128 shifted_number(const RangeEdge *edge, Datum key) {
    Type type = edge->keys->type;
    FrameBound bound = edge->bound;
    if (type_layout(type) == LAYOUT_FLOAT) {
        double offset = bound.type == TYPE_DOUBLE ? bound.offset.f : (double)bound.offset.i;
        double shifted = edge->subtracts ? key.f - offset : key.f + offset;
        /* Infinity less infinity reaches everything. */
        return double_rank(shifted != shifted && key.f == key.f ? -key.f : shifted);
    }
    Int128 number = key_number(type, key);
    if (bound.type == TYPE_INTERVAL && bound.offset.interval.months != 0 && type != TYPE_INTERVAL) {
        Error ignored;
        Interval offset = bound.offset.interval;
        int64_t shifted = 0;
        if ((!edge->subtracts || interval_negate(offset, &offset, &ignored)) &&
            timestamp_add((int64_t)number, offset, &shifted, &ignored))
            return shifted;
    }
    return saturated_sum(number, edge->distance);
}

/* Whether a row comes before the edge. `target` is NULL for the edge of a row whose key is NULL. Keys are `plain` if
 * they are ascending integers with no NULL, and no target can overflow. */
static ALWAYS_INLINE bool is_before(const RangeEdge *edge, bool plain, size_t row, const Int128 *target) {
    if (plain)
        return ((const int64_t *)edge->keys->values)[row] < (int64_t)*target;
    Value key = vector_value(edge->keys, row);
    if (key.null || target == NULL)
        return key.null == (target == NULL) ? edge->is_end : key.null == edge->order.nulls_first;
    Int128 position = position_of(edge, key_number(edge->keys->type, key.as));
    return position < *target || (edge->is_end && position == *target);
}

/* The first row from `low` on that is not before the edge. It is seldom far from the last row's, `near`. */
static ALWAYS_INLINE size_t search(const RangeEdge *edge, bool plain, const Int128 *target, size_t low, size_t near,
                                   size_t high) {
    if (near > low && !is_before(edge, plain, near - 1, target))
        high = near - 1;
    else
        low = near;
    for (size_t reach = 0; low + reach < high; reach = 2 * reach + (low > near)) {
        if (!is_before(edge, plain, low + reach, target)) {
            high = low + reach;
            break;
        }
        low += reach + 1;
    }
    return FIRST_NOT_BEFORE(row, low, high, is_before(edge, plain, row, target));
}

static ALWAYS_INLINE void find_edges_as(const RangeEdge *edge, bool plain, const Places *places, uint32_t *out) {
    size_t near = 0;
    for (size_t i = 0; i < places->count; i++) {
        size_t row = places->begin + i;
        Int128 target = 0;
        bool null = !plain && vector_is_null(edge->keys, row);
        if (plain)
            target = ((const int64_t *)edge->keys->values)[row] + (int64_t)edge->distance + edge->is_end;
        else if (!null)
            target = position_of(edge, shifted_number(edge, vector_value(edge->keys, row).as));
        near = search(edge, plain, null ? NULL : &target, places->partition_begin[i],
                      MAX(near, places->partition_begin[i]), places->partition_end[i]);
        out[i] = (uint32_t)near;
    }
}

/* For keys without a fraction, an offset's own is rounded towards the inside of the frame. */
static Int128 whole_offset(FrameBound bound, bool is_end) {
    if (bound.type != TYPE_DOUBLE)
        return key_number(bound.type, bound.offset);
    double offset = fmin(bound.offset.f, 0x1p126);
    return (Int128)(is_end == (bound.kind == BOUND_FOLLOWING) ? floor(offset) : ceil(offset));
}

static void find_range_edges(const SpanCall *call, FrameBound bound, bool is_end, const Places *places, uint32_t *out) {
    SortKey order = call->plan->range_key;
    const Vector *keys = &call->span->columns[order.column];
    RangeEdge edge = {keys, order, bound, is_end, (bound.kind == BOUND_PRECEDING) != order.descending};
    edge.distance = edge.subtracts ? -whole_offset(bound, is_end) : whole_offset(bound, is_end);
    bool by_calendar = keys->type == TYPE_DATE || (bound.type == TYPE_INTERVAL && bound.offset.interval.months != 0);
    if (keys->bounded && keys->nulls == NULL && !order.descending && !by_calendar &&
        edge.distance == (int64_t)edge.distance && keys->min + edge.distance > INT64_MIN &&
        keys->max + edge.distance < INT64_MAX)
        find_edges_as(&edge, true, places, out);
    else
        find_edges_as(&edge, false, places, out);
}

static void find_edges(const SpanCall *call, FrameBound bound, bool is_end, const Places *places, uint32_t *out) {
    FrameUnit unit = call->plan->call.unit;
    if (bound.kind == BOUND_UNBOUNDED) {
        memcpy(out, is_end ? places->partition_end : places->partition_begin, places->count * sizeof *out);
        return;
    }
    if (unit == FRAME_RANGE && has_offset(bound)) {
        find_range_edges(call, bound, is_end, places, out);
        return;
    }
    int64_t distance = has_offset(bound) ? MIN(bound.offset.i, (int64_t)UINT32_MAX + 1) : 0;
    int64_t offset = (bound.kind == BOUND_PRECEDING ? -distance : distance) + is_end;
    if (unit == FRAME_ROWS) {
        window_kernels()->step(NULL, places->begin, offset, places->partition_begin, places->partition_end,
                               places->count, out);
        return;
    }
    window_kernels()->step(places->group, 0, offset, places->group_begin, places->group_end, places->count, out);
    for (size_t i = 0; i < places->count; i++)
        out[i] = call->span->groups[out[i]];
}

void frames_find(const SpanCall *call, const Places *places, Frames *out) {
    out->count = places->count;
    find_edges(call, call->plan->call.start, false, places, out->begin);
    find_edges(call, call->plan->call.end, true, places, out->end);
    window_kernels()->close_frames(out);
    if (call->counted != NULL) {
        window_kernels()->rank(call->counted, out->begin, out->count);
        window_kernels()->rank(call->counted, out->end, out->count);
    }
}

void frames_split(const SpanCall *call, const Places *places, const Frames *whole, Frames parts[FRAME_PARTS]) {
    FrameExclusion exclusion = call->plan->call.exclusion;
    const uint32_t *groups = call->span->groups;
    for (uint32_t i = 0; i < whole->count; i++) {
        RowRange own = counted_range(call, places->begin + i, places->begin + i + 1);
        RowRange gap = exclusion == EXCLUDE_CURRENT_ROW
                           ? own
                           : counted_range(call, groups[places->group[i]], groups[places->group[i] + 1]);
        RowRange kept[] = {
            {0, gap.begin}, {own.begin, exclusion == EXCLUDE_TIES ? own.end : own.begin}, {gap.end, UINT32_MAX}};
        for (size_t part = 0; part < FRAME_PARTS; part++) {
            parts[part].begin[i] = MIN(MAX(kept[part].begin, whole->begin[i]), whole->end[i]);
            parts[part].end[i] = MIN(MAX(kept[part].end, whole->begin[i]), whole->end[i]);
        }
    }
    for (size_t part = 0; part < FRAME_PARTS; part++)
        parts[part].count = whole->count;
}
