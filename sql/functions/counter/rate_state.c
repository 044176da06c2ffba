#include "sql/functions/counter/rate_state.h"
#include "storage/base/hash.h"

typedef struct {
    int64_t series;
    SeriesTally tally;
} Entry;

typedef struct TallyPage {
    struct TallyPage *next;
    uint32_t count, capacity;
    Entry entries[];
} Page;

enum { LARGEST_PAGE = 32, GROWTH = 4, SHORTEST_TO_CONDENSE = 16 };

static bool turn_page(RateState *state, Arena *arena, Error *err) {
    Page **link = state->last == NULL ? &state->first : &state->last->next;
    if (*link == NULL) {
        size_t capacity = MIN(state->count + 1, LARGEST_PAGE);
        if ((*link = arena_alloc(arena, sizeof(Page) + capacity * sizeof(Entry), err)) == NULL)
            return false;
        **link = (Page){.capacity = (uint32_t)capacity};
    }
    state->last = *link;
    return true;
}

/* The rule cannot tell such series from one that counts what both do. */
static bool line_up(const SeriesTally *a, const SeriesTally *b) {
    return a->end == b->end && a->start == b->start && a->first == b->first && a->samples == b->samples &&
           a->micros == b->micros && a->continues == b->continues;
}

bool rate_log(RateState *state, int64_t series, const SeriesTally *tally, int64_t unit, Arena *arena, Error *err) {
    Entry *last = state->last != NULL ? &state->last->entries[state->last->count - 1] : NULL;
    if (last != NULL && last->series == series && series != WHOLE_SERIES) {
        series_tally_add(&last->tally, tally);
    } else if (last != NULL && last->series == series && line_up(&last->tally, tally)) {
        last->tally.increase += tally->increase;
    } else {
        if ((last == NULL || state->last->count == state->last->capacity) && !turn_page(state, arena, err))
            return false;
        state->last->entries[state->last->count++] = (Entry){series, *tally};
        state->count++;
        state->unit = unit;
    }
    return true;
}

/* One entry for each series, in `arena`. */
static const Entry *entries_by_series(const RateState *state, Arena *arena, size_t *count, Error *err) {
    size_t mask = ((size_t)2 << bit_width(state->count)) - 1;
    Entry *entries = arena_alloc(arena, state->count * sizeof(Entry), err);
    uint32_t *slots = entries == NULL ? NULL : ARENA_ARRAY(arena, uint32_t, mask + 1, err); /* From 1. */
    if (slots == NULL)
        return NULL;
    uint32_t known = 0;
    for (const Page *page = state->first; page != NULL; page = page->next) {
        for (const Entry *entry = page->entries; entry < page->entries + page->count; entry++) {
            if (entry->series != WHOLE_SERIES) {
                size_t slot = hash_word(0, (uint64_t)entry->series) & mask;
                while (slots[slot] != 0 && entries[slots[slot] - 1].series != entry->series)
                    slot = (slot + 1) & mask;
                if (slots[slot] != 0) {
                    series_tally_add(&entries[slots[slot] - 1].tally, &entry->tally);
                    continue;
                }
                slots[slot] = known + 1;
            }
            entries[known++] = *entry;
        }
    }
    *count = known;
    return entries;
}

bool rate_condense(RateState *state, Arena *arena, Error *err) {
    if (state->count < MAX(state->condensed_count * GROWTH, SHORTEST_TO_CONDENSE))
        return true;
    ArenaMark mark = arena_mark(arena);
    size_t left;
    const Entry *entries = entries_by_series(state, arena, &left, err);
    if (entries == NULL)
        return false;
    state->count = state->condensed_count = left;
    for (Page *page = state->first; page != NULL; page = page->next) {
        page->count = (uint32_t)MIN(page->capacity, left);
        memcpy(page->entries, entries, page->count * sizeof(Entry));
        state->last = left > 0 ? page : state->last;
        entries += page->count;
        left -= page->count;
    }
    arena_rewind(arena, mark);
    return true;
}

bool rate_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    const RateState *other = from;
    if (other->lasting.any)
        lasting_add(&((RateState *)into)->lasting, &other->lasting);
    for (const Page *page = other->first; page != NULL; page = page->next)
        for (const Entry *entry = page->entries; entry < page->entries + page->count; entry++)
            if (!rate_log(into, entry->series, &entry->tally, other->unit, call->arena, err))
                return false;
    return true;
}

bool rate_finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    const RateState *group = state;
    if (group->count == 0) {
        *out = rate_of_series(&group->lasting, NULL, 0);
        return true;
    }
    ArenaMark mark = arena_mark(call->arena);
    size_t count = 1;
    const Entry *entries =
        group->count == 1 ? group->first->entries : entries_by_series(group, call->arena, &count, err);
    Extent *extents =
        entries == NULL ? NULL : arena_alloc(call->arena, (count + LASTING_EXTENTS) * sizeof(Extent), err);
    if (extents != NULL) {
        Ticks ticks = ticks_of_unit(group->unit);
        for (size_t i = 0; i < count; i++)
            extents[i] = extent_of(&entries[i].tally, ticks);
        *out = rate_of_series(&group->lasting, extents, count);
    }
    arena_rewind(call->arena, mark);
    return extents != NULL;
}
