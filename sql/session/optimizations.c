#include "sql/session/optimizations.h"

#define OPTIMIZATION_ENTRY(id, name, summary) [id] = {name, summary},
static const struct { const char *name, *summary; } optimizations[] = {OPTIMIZATIONS(OPTIMIZATION_ENTRY)};

const char *optimization_name(Optimization which) { return optimizations[which].name; }
const char *optimization_summary(Optimization which) { return optimizations[which].summary; }

static bool add_named(Text name, uint64_t *set, Error *err) {
    bool known = name.size == 0;
    for (size_t i = 0; i < OPTIMIZATION_COUNT; i++) {
        if (text_is(name, optimizations[i].name) || text_is(name, "all")) {
            mask_set(set, i);
            known = true;
        }
    }
    if (known)
        return true;
    error_set(err, SQLSTATE_INVALID_PARAMETER, "unknown optimization \"%.*s\"", TEXT_ARGS(name));
    return error_hint(err, "Write 'all', or names from sys.optimizations with commas between them.");
}

bool optimizations_parse(Text list, uint64_t *set, Error *err) {
    uint64_t named[MAX_OPTIMIZATIONS / 64] = {0};
    for (size_t begin = 0, end = 0; end <= list.size; end++) {
        if (end < list.size && list.data[end] != ',')
            continue;
        if (!add_named(text_trim((Text){list.data + begin, end - begin}), named, err))
            return false;
        begin = end + 1;
    }
    memcpy(set, named, sizeof named);
    return true;
}

const char *optimizations_format(const uint64_t *set, Arena *arena, Error *err) {
    if (mask_count(set, OPTIMIZATION_COUNT) == OPTIMIZATION_COUNT)
        return "all";
    const char *list = "";
    for (size_t i = 0; list != NULL && i < OPTIMIZATION_COUNT; i++)
        if (mask_get(set, i))
            list = arena_printf(arena, err, "%s%s%s", list, *list != '\0' ? ", " : "", optimizations[i].name);
    return list;
}
