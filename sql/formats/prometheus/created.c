#include "sql/formats/prometheus/created.h"
#include "sql/formats/prometheus/line.h"
#include "storage/base/calendar.h"
#include "storage/base/hash.h"
#include "storage/base/text_scan.h"
#include <math.h>

#define CREATED "_created"

/* An older counter's first value would be one huge increment, at the moment when it was first scraped. */
enum { RECENT_SECONDS = 3600 };

/* A node of a hash trie: two more bits of the hash choose the child at each level. */
typedef struct CountedGroup {
    Text family, labels;
    CountedSeries *series;
    struct CountedGroup *children[4];
} CountedGroup;

bool is_recent_creation(Text name, int64_t time, double value, int64_t *zero_time) {
    double age = (double)time / MICROS_PER_SECOND - value;
    if (!(age > 0 && age < RECENT_SECONDS) || !text_ends(name, CREATED))
        return false;
    *zero_time = (int64_t)floor(value * 1000) * 1000 - 1;
    return true;
}

/* Where the group is, or would be. */
static CountedGroup **find_group(CountedSet *set, Text family, Text labels) {
    CountedGroup **place = &set->root;
    for (uint64_t hash = hash_word(hash_text(family), hash_text(labels));
         *place != NULL && !(text_equal((*place)->family, family) && text_equal((*place)->labels, labels)); hash >>= 2)
        place = &(*place)->children[hash & 3];
    return place;
}

static bool find_family(Text name, Text *family) {
    static const char *const parts[] = {"_total", "_bucket", "_sum", "_count"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (text_ends(name, parts[i])) {
            *family = (Text){name.data, name.size - strlen(parts[i])};
            return true;
        }
    }
    return false;
}

static bool keep(Text *text, Arena *arena, Error *err) {
    return (text->data = arena_string(arena, *text, err)) != NULL;
}

bool counted_set_add(CountedSet *set, CountedSeries series, Error *err) {
    Arena *arena = set->arena;
    ArenaMark mark = arena_mark(arena);
    CountedGroup group = {.labels = series.labels};
    if (!find_family(series.name, &group.family))
        return true;
    if (text_ends(series.name, "_bucket") && !labels_without(series.labels, "le", arena, &group.labels, err))
        return false;
    CountedGroup **place = find_group(set, group.family, group.labels);
    for (const CountedSeries *known = *place != NULL ? (*place)->series : NULL; known != NULL; known = known->next) {
        if (text_equal(known->labels, series.labels) && text_equal(known->name, series.name)) {
            arena_rewind(arena, mark);
            return true;
        }
    }
    if (*place == NULL && !(keep(&group.family, arena, err) && keep(&group.labels, arena, err) &&
                            (*place = arena_copy(arena, &group, sizeof group, err)) != NULL))
        return false;
    series.next = (*place)->series;
    return keep(&series.name, arena, err) && keep(&series.labels, arena, err) &&
           ((*place)->series = arena_copy(arena, &series, sizeof series, err)) != NULL;
}

const CountedSeries *counted_set_find(CountedSet *set, Text created_name, Text labels) {
    const CountedGroup *group =
        *find_group(set, (Text){created_name.data, created_name.size - strlen(CREATED)}, labels);
    return group != NULL ? group->series : NULL;
}
