#include "sql/functions/counter/rate_state.h"
#include "storage/base/hash.h"

/* In place of a series' id, for an entry that has all that the group will get of its series. */
enum { WHOLE = -1 };

typedef struct {
    int64_t series;
    union {
        SeriesTally part;
        Extent whole;
    };
} Entry;

typedef struct Page {
    struct Page *next;
    uint32_t count, capacity;
    Entry entries[];
} Page;

/* A log, since series mostly come one after another, and a hash table in each of many groups would miss the cache at
 * every series. */
typedef struct RateLog {
    Page *first, *last;  /* Pages after the last are empty. */
    size_t count, limit; /* It is condensed at the limit. */
    int64_t unit;        /* Once there is a part. */
    Bounds bounds;
    Settled settled;
    struct RateLog *merged; /* The logs of other states, whose pages are borrowed. */
} Log;

enum { LARGEST_PAGE = 32, GROWTH = 4, SHORTEST_TO_CONDENSE = 7 };

static Log *log_of(RateState *state, Arena *arena, Error *err) {
    if (state->log == NULL && (state->log = arena_alloc(arena, sizeof(Log), err)) != NULL)
        *state->log = (Log){.limit = SHORTEST_TO_CONDENSE, .bounds = NO_BOUNDS};
    return state->log;
}

static bool turn_page(Log *log, Arena *arena, Error *err) {
    Page **link = log->last == NULL ? &log->first : &log->last->next;
    if (*link == NULL) {
        size_t capacity = MIN(log->count + 1, LARGEST_PAGE);
        if ((*link = arena_alloc(arena, sizeof(Page) + capacity * sizeof(Entry), err)) == NULL)
            return false;
        **link = (Page){.capacity = (uint32_t)capacity};
    }
    log->last = *link;
    return true;
}

/* The rule cannot tell such series from one that counts what both do. */
static ALWAYS_INLINE bool line_up(const Extent *a, const Extent *b) {
    return a->end == b->end && a->start == b->start && a->first == b->first && a->reach == b->reach &&
           a->continues == b->continues;
}

static ALWAYS_INLINE bool belong_together(const Entry *a, const Entry *b) {
    return a->series == b->series && (a->series != WHOLE || line_up(&a->whole, &b->whole));
}

static uint64_t hash_entry(const Entry *entry) {
    if (entry->series != WHOLE)
        return hash_word(0, (uint64_t)entry->series);
    return hash_word(hash_word((uint64_t)entry->whole.start, (uint64_t)entry->whole.first) ^ (uint64_t)entry->whole.end,
                     (uint64_t)entry->whole.reach);
}

static ALWAYS_INLINE void entry_add(Entry *into, const Entry *from) {
    if (into->series == WHOLE)
        into->whole.rate += from->whole.rate;
    else
        series_tally_add(&into->part, &from->part);
}

/* NULL if the log is empty. */
static Entry *last_entry(const Log *log) { return log->count > 0 ? &log->last->entries[log->last->count - 1] : NULL; }

static ALWAYS_INLINE Entry *new_entry(Log *log, int64_t series, Arena *arena, Error *err) {
    if ((log->last == NULL || log->last->count == log->last->capacity) && !turn_page(log, arena, err))
        return NULL;
    Entry *entry = &log->last->entries[log->last->count++];
    entry->series = series;
    log->count++;
    return entry;
}

/* Entries, of which no two belong together. */
typedef struct {
    Entry **entries;
    uint32_t *slots; /* From 1. */
    size_t count, mask;
} EntrySet;

static bool entry_set_init(EntrySet *set, size_t capacity, Arena *arena, Error *err) {
    *set = (EntrySet){.mask = ((size_t)2 << bit_width(capacity)) - 1};
    return (set->entries = arena_alloc(arena, capacity * sizeof(Entry *), err)) != NULL &&
           (set->slots = ARENA_ARRAY(arena, uint32_t, set->mask + 1, err)) != NULL;
}

/* Adds `entry` to the one that it belongs with; or else copies it to `room`, keeps that, and gives true. */
static ALWAYS_INLINE bool entry_set_add(EntrySet *set, const Entry *entry, Entry *room) {
    size_t slot = hash_entry(entry) & set->mask;
    for (; set->slots[slot] != 0; slot = (slot + 1) & set->mask) {
        if (belong_together(set->entries[set->slots[slot] - 1], entry)) {
            entry_add(set->entries[set->slots[slot] - 1], entry);
            return false;
        }
    }
    *room = *entry;
    set->entries[set->count++] = room;
    set->slots[slot] = (uint32_t)set->count;
    return true;
}

/* Closes up the entries in place. Whole ones get another chance to settle, as more is known of the group by now. */
static bool condense(RateState *state, Arena *arena, Error *err) {
    Log *log = state->log;
    ArenaMark mark = arena_mark(arena);
    EntrySet set;
    if (!entry_set_init(&set, log->count, arena, err))
        return false;
    log->last = log->first;
    for (Page *page = log->first; page != NULL; page = page->next) {
        const Entry *end = page->entries + page->count;
        page->count = 0;
        for (const Entry *entry = page->entries; entry < end; entry++) {
            if (entry->series == WHOLE && settle(&entry->whole, log->bounds, &state->lasting, &log->settled))
                continue;
            Page *target = log->last->count < log->last->capacity ? log->last : log->last->next;
            if (entry_set_add(&set, entry, &target->entries[target->count]))
                (log->last = target)->count++;
        }
    }
    bool in_vain = set.count == log->count && set.count > LARGEST_PAGE;
    log->count = set.count;
    log->limit = MAX(set.count * (in_vain ? GROWTH * GROWTH : GROWTH), SHORTEST_TO_CONDENSE);
    arena_rewind(arena, mark);
    return true;
}

bool rate_condense(RateState *state, Arena *arena, Error *err) {
    const Log *log = state->log;
    return log->count < log->limit || condense(state, arena, err);
}

bool rate_add_part(RateState *state, int64_t series, const SeriesTally *tally, int64_t unit, Arena *arena, Error *err) {
    Log *log = log_of(state, arena, err);
    if (log == NULL)
        return false;
    log->unit = unit;
    Entry *entry = last_entry(log);
    if (entry != NULL && entry->series == series)
        series_tally_add(&entry->part, tally);
    else if ((entry = new_entry(log, series, arena, err)) != NULL)
        entry->part = *tally;
    return entry != NULL;
}

bool rate_add_whole(RateState *state, const Extent *extent, int64_t earliest, int64_t latest, Arena *arena,
                    Error *err) {
    Log *log = log_of(state, arena, err);
    if (log == NULL)
        return false;
    Bounds known = log->bounds;
    log->bounds = (Bounds){MAX(known.earliest, earliest), MIN(known.latest, latest), MIN(known.first, extent->first),
                           MAX(known.last, extent->end)};
    if (state->lasting.any) {
        log->bounds.first = MIN(log->bounds.first, state->lasting.first);
        log->bounds.last = MAX(log->bounds.last, state->lasting.end);
    }
    if (settle(extent, log->bounds, &state->lasting, &log->settled))
        return true;
    Entry *entry = last_entry(log);
    if (entry != NULL && entry->series == WHOLE && line_up(&entry->whole, extent))
        entry->whole.rate += extent->rate;
    else if ((entry = new_entry(log, WHOLE, arena, err)) != NULL)
        entry->whole = *extent;
    return entry != NULL && rate_condense(state, arena, err);
}

bool rate_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    const RateState *other = from;
    if (other->lasting.any)
        lasting_add(&((RateState *)into)->lasting, &other->lasting);
    for (const Log *log = other->log; log != NULL; log = log->merged) {
        Log *own = log_of(into, call->arena, err);
        Log *copy = own != NULL ? arena_copy(call->arena, log, sizeof *log, err) : NULL;
        if (copy == NULL)
            return false;
        copy->merged = own->merged;
        own->merged = copy;
    }
    return true;
}

static ALWAYS_INLINE void add_extent(GroupSeries *series, Extent extent) {
    Extent *next = &series->extents[series->extent_count];
    if (series->extent_count > 0 && line_up(next - 1, &extent)) {
        next[-1].rate += extent.rate;
    } else {
        *next = extent;
        series->extent_count++;
    }
}

/* Fills in all but `out->lasting`, from `arena`. */
static bool gather_series(const Log *logs, Arena *arena, GroupSeries *out, Error *err) {
    size_t log_count = 0, entry_count = 0;
    int64_t unit = 0;
    for (const Log *log = logs; log != NULL; log = log->merged, log_count++) {
        entry_count += log->count;
        unit = MAX(unit, log->unit);
    }
    EntrySet set;
    size_t part_count = unit != 0 ? entry_count : 0;
    Entry *parts = arena_alloc(arena, part_count * sizeof *parts, err);
    if (parts == NULL || !entry_set_init(&set, part_count, arena, err) ||
        (out->settled = arena_alloc(arena, log_count * sizeof(Settled), err)) == NULL ||
        (out->extents = arena_alloc(arena, (entry_count + log_count + LASTING_EXTENTS) * sizeof(Extent), err)) == NULL)
        return false;
    for (const Log *log = logs; log != NULL; log = log->merged) {
        if (log->settled.any)
            out->settled[out->settled_count++] = log->settled;
        for (const Page *page = log->first; page != NULL; page = page->next) {
            for (const Entry *entry = page->entries; entry < page->entries + page->count; entry++) {
                if (page->next != NULL) /* The pages of many groups lie between the two. */
                    __builtin_prefetch((const char *)page->next + ((const char *)entry - (const char *)page));
                if (entry->series == WHOLE)
                    add_extent(out, entry->whole);
                else
                    entry_set_add(&set, entry, &parts[set.count]);
            }
        }
    }
    for (size_t i = 0; i < set.count; i++)
        add_extent(out, extent_of(&parts[i].part, ticks_of_unit(unit)));
    return true;
}

bool rate_finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    const RateState *group = state;
    GroupSeries series = {group->lasting};
    ArenaMark mark = arena_mark(call->arena);
    bool ok = group->log == NULL || gather_series(group->log, call->arena, &series, err);
    if (ok)
        *out = rate_of_series(&series);
    arena_rewind(call->arena, mark);
    return ok;
}
