#include "sql/formats/prometheus/created.h"
#include "sql/formats/prometheus/line.h"
#include "storage/base/calendar.h"
#include "storage/base/text_scan.h"
#include <math.h>

#define CREATED "_created"

/* An older counter's first value would be one huge increment, at the moment when it was first scraped. */
enum { RECENT_SECONDS = 3600 };

typedef struct {
    TrieNode node; /* By family and labels. */
    CountedSeries *series;
} CountedGroup;

bool tells_creation(Text name) { return text_ends(name, CREATED); }

bool was_created_lately(int64_t time, double created) {
    double age = (double)time / MICROS_PER_SECOND - created;
    return age > 0 && age < RECENT_SECONDS;
}

bool is_recent_creation(Text name, int64_t time, double value, int64_t *zero_time) {
    if (!was_created_lately(time, value) || !tells_creation(name))
        return false;
    *zero_time = (int64_t)floor(value * 1000) * 1000 - 1;
    return true;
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
    Text family, labels = series.labels;
    if (!find_family(series.name, &family))
        return true;
    if (text_ends(series.name, "_bucket") && !labels_without(series.labels, "le", arena, &labels, err))
        return false;
    CountedGroup *group = trie_find_or_add(&set->root, family, labels, sizeof *group, arena, err);
    if (group == NULL)
        return false;
    for (const CountedSeries *known = group->series; known != NULL; known = known->next) {
        if (text_equal(known->labels, series.labels) && text_equal(known->name, series.name)) {
            arena_rewind(arena, mark);
            return true;
        }
    }
    series.next = group->series;
    return keep(&series.name, arena, err) && keep(&series.labels, arena, err) &&
           (group->series = arena_copy(arena, &series, sizeof series, err)) != NULL;
}

const CountedSeries *counted_set_find(CountedSet *set, Text created_name, Text labels) {
    const CountedGroup *group =
        trie_find(set->root, (Text){created_name.data, created_name.size - strlen(CREATED)}, labels);
    return group != NULL ? group->series : NULL;
}
