#include "counters/perf_stat/known_counters.h"
#include "storage/base/hash.h"

bool known_counter_is_of(const KnownCounter *known, const PerfLine *line) {
    const PerfCounter *printed = &known->printed;
    return text_equal(printed->event, line->event) && text_equal(printed->scope, line->scope) &&
           text_equal(printed->cgroup, line->cgroup) && text_equal(printed->unit, line->unit);
}

static bool grow(KnownCounters *self, Error *err) {
    uint32_t slot_count = MAX(self->slot_count * 2, 64);
    KnownCounter **slots = (KnownCounter **)memory_zeroed(self->arena.budget, slot_count, sizeof(KnownCounter *), err);
    if (slots == NULL)
        return false;
    for (uint32_t i = 0; i < self->slot_count; i++) {
        if (self->slots[i] == NULL)
            continue;
        size_t slot = self->slots[i]->hash;
        while (slots[slot & (slot_count - 1)] != NULL)
            slot++;
        slots[slot & (slot_count - 1)] = self->slots[i];
    }
    memory_free((void *)self->slots);
    self->slots = slots;
    self->slot_count = slot_count;
    return true;
}

/* The kernel cuts a thread's name at 15 bytes, even within a character. */
static bool copy_text(Arena *arena, Text text, Text *printed, Text *valid, Error *err) {
    *printed = *valid = (Text){arena_string(arena, text, err), text.size};
    if (printed->data == NULL || text_valid_prefix(text) == text.size)
        return printed->data != NULL;
    return (*valid = text_copy_repaired(arena, text, err)).data != NULL;
}

static KnownCounter *create(KnownCounters *self, const PerfLine *line, uint64_t hash, Error *err) {
    Arena *arena = &self->arena;
    KnownCounter *known = ARENA_NEW(arena, KnownCounter, err);
    if (known == NULL || !copy_text(arena, line->scope, &known->printed.scope, &known->counter.scope, err) ||
        !copy_text(arena, line->cgroup, &known->printed.cgroup, &known->counter.cgroup, err) ||
        !copy_text(arena, line->event, &known->printed.event, &known->counter.event, err) ||
        !copy_text(arena, line->unit, &known->printed.unit, &known->counter.unit, err))
        return NULL;
    PerfNumber cpu;
    bool has_cpu = perf_scope_kind(line->scope) == SCOPE_CPU && perf_decimal(text_from(line->scope, 3), &cpu) &&
                   cpu.value <= INT32_MAX;
    known->counter.cpu = has_cpu ? (int32_t)cpu.value : -1;
    known->counter.id = self->count++;
    known->hash = hash;
    return known;
}

static uint64_t hash_names(const PerfLine *line) {
    return hash_word(hash_word(hash_word(hash_text(line->event), hash_text(line->scope) >> 1), hash_text(line->cgroup)),
                     hash_text(line->unit));
}

static KnownCounter **find_slot(const KnownCounters *self, const PerfLine *line, uint64_t hash) {
    for (size_t slot = hash;; slot++) {
        KnownCounter **known = &self->slots[slot & (self->slot_count - 1)];
        if (*known == NULL || ((*known)->hash == hash && known_counter_is_of(*known, line)))
            return known;
    }
}

KnownCounter *known_counters_find(const KnownCounters *self, const PerfLine *line) {
    return self->count > 0 ? *find_slot(self, line, hash_names(line)) : NULL;
}

static KnownCounter *find_or_create(KnownCounters *self, const PerfLine *line, Error *err) {
    if (self->count >= self->slot_count / 2 && !grow(self, err))
        return NULL;
    uint64_t hash = hash_names(line);
    KnownCounter **known = find_slot(self, line, hash);
    return *known != NULL ? *known : (*known = create(self, line, hash, err));
}

KnownCounter *known_counters_add(KnownCounters *self, const PerfLine *line, Error *err) {
    KnownCounter *known = self->last != NULL ? self->last->follower : NULL;
    if (known == NULL || !known_counter_is_of(known, line))
        known = find_or_create(self, line, err);
    if (self->last != NULL)
        self->last->follower = known;
    return self->last = known;
}

KnownCounter *known_counters_vary(KnownCounters *self, const KnownCounter *known, Text event, bool same_unit,
                                  Error *err) {
    const PerfCounter *printed = &known->printed;
    PerfLine line = {.scope = printed->scope,
                     .cgroup = printed->cgroup,
                     .event = event,
                     .unit = same_unit ? printed->unit : text_of("")};
    return find_or_create(self, &line, err);
}

void known_counters_reset(KnownCounters *self) {
    memory_free((void *)self->slots);
    arena_reset(&self->arena);
    *self = (KnownCounters){.arena = self->arena};
}
