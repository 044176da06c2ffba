#include "counters/simulate/line_costs.h"
#include "storage/base/hash.h"

enum { BUCKETS = 1 << 16 };

static Text text_or_empty(const char *name) { return text_of(name != NULL ? name : ""); }
static bool is_same(const char *a, const char *b) { return text_equal(text_or_empty(a), text_or_empty(b)); }

/* A function's lines come together, so they share one copy of its name, which in C++ may be long. */
static bool keep_name(LineCosts *self, const char *name, const char *latest, const char **out, Error *err) {
    *out = name == NULL ? NULL : is_same(name, latest) ? latest : arena_string(&self->arena, text_of(name), err);
    return name == NULL || *out != NULL;
}

static LineCost *add_entry(LineCosts *self, LineCost **bucket, const CostLine *line, Error *err) {
    LineCost entry = {self->first, *bucket, .line = line->line};
    const LineCost *latest = self->first != NULL ? self->first : &entry;
    LineCost *added = keep_name(self, line->function, latest->function, &entry.function, err) &&
                              keep_name(self, line->file, latest->file, &entry.file, err)
                          ? arena_copy(&self->arena, &entry, sizeof entry, err)
                          : NULL;
    if (added != NULL)
        self->first = *bucket = added;
    return added;
}

bool line_costs_add(LineCosts *self, const CostLine *line, Model model, Error *err) {
    if (self->buckets == NULL && (self->buckets = ARENA_ARRAY(&self->arena, LineCost *, BUCKETS, err)) == NULL)
        return false;
    LineCost **bucket =
        &self->buckets[hash_word(hash_text(text_or_empty(line->function)), (uint64_t)line->line) % BUCKETS];
    LineCost *entry = *bucket;
    while (entry != NULL &&
           !(entry->line == line->line && is_same(entry->function, line->function) && is_same(entry->file, line->file)))
        entry = entry->next_in_bucket;
    if (entry == NULL && (entry = add_entry(self, bucket, line, err)) == NULL)
        return false;
    simulated_add(&entry->costs[model], 1, &line->cost);
    return true;
}
