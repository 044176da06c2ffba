#include "sql/exec/scan/near_key.h"
#include "sql/plan/expr_tools.h"
#include "sql/session/session.h"

/* So that a query which finds nothing among a million series stays quick. */
enum { MOST_SUGGESTIONS = 3, MOST_DISTANCES = 2048, LONGEST_KEY = 128 };

typedef struct {
    Text wanted;
    bool exists;
    char best[LONGEST_KEY]; /* Empty while nothing is near. */
    size_t distance, distances_taken;
} KeySearch;

/* As perf qualifies an event: cycles:u, cpu_core/cycles/, cpu_core/cycles:u/. */
static bool qualifies(Text longer, Text name) {
    const char *slash = memchr(longer.data, '/', longer.size);
    bool has_pmu = slash != NULL && memchr(name.data, '/', name.size) == NULL;
    Text rest = has_pmu ? text_from(longer, (size_t)(slash + 1 - longer.data)) : longer;
    return rest.size > name.size && memcmp(rest.data, name.data, name.size) == 0 &&
           (rest.data[name.size] == ':' || rest.data[name.size] == '/');
}

static void offer_key(KeySearch *search, Text key) {
    search->exists |= text_equal(key, search->wanted);
    if (key.size == 0 || key.size >= LONGEST_KEY || (search->best[0] != '\0' && search->distance == 0))
        return;
    char name[LONGEST_KEY];
    *(char *)mempcpy(name, key.data, key.size) = '\0';
    Nearest nearest = {search->wanted};
    if (qualifies(key, search->wanted) || qualifies(search->wanted, key))
        nearest.best = name;
    else if (search->distances_taken++ < MOST_DISTANCES)
        nearest_offer(&nearest, name);
    if (nearest.best != NULL && (search->best[0] == '\0' || nearest.distance < search->distance)) {
        memcpy(search->best, name, key.size + 1);
        search->distance = nearest.distance;
    }
}

static bool search_keys(Worker *worker, const Table *table, uint32_t column, KeySearch *search, Error *err) {
    uint32_t series = table_series_count(table);
    ArenaMark mark = arena_mark(&worker->scratch);
    for (uint32_t first = 0; first < series && !search->exists; first += BATCH_ROWS) {
        Vector keys;
        if (!table_series_keys(table, column, first, MIN(series - first, BATCH_ROWS), &worker->scratch, &keys, err))
            return false;
        vector_load(&keys);
        for (uint32_t i = 0; i < keys.size; i++)
            if (!vector_is_null(&keys, i))
                offer_key(search, vector_value(&keys, i).as.text);
        arena_rewind(&worker->scratch, mark);
    }
    return true;
}

static bool suggest_key(Operator *op, const ScanPlan *scan, const Expr *key, const Expr *constant, Error *err) {
    if (key->kind != EXPR_COLUMN || key->type != TYPE_TEXT || constant->kind != EXPR_CONSTANT ||
        constant->constant.null || constant->constant.as.text.size == 0)
        return true;
    const Schema *schema = table_schema(scan->table);
    uint32_t column = scan->columns[column_list_find(scan->ids, key->column)].column;
    KeySearch search = {constant->constant.as.text};
    if (!search_keys(op->query->workers, scan->table, column, &search, err))
        return false;
    if (!search.exists && search.best[0] != '\0')
        session_notice(op->query->session, "no series of %s has %s = '%.*s', but '%s' exists", schema->name,
                       schema->columns[column].name, TEXT_ARGS(search.wanted), search.best);
    return true;
}

bool scan_suggest_keys(Operator *op, const ScanPlan *scan, const Expr *on_keys, Error *err) {
    bool ok = true;
    if (expr_is_equality(on_keys))
        return suggest_key(op, scan, on_keys->args[0], on_keys->args[1], err) &&
               suggest_key(op, scan, on_keys->args[1], on_keys->args[0], err);
    for (uint32_t i = 1; ok && on_keys->kind == EXPR_IN && i < MIN(on_keys->arg_count, 1 + MOST_SUGGESTIONS); i++)
        ok = suggest_key(op, scan, on_keys->args[0], on_keys->args[i], err);
    for (uint32_t i = 0; ok && on_keys->kind == EXPR_AND && i < on_keys->arg_count; i++)
        ok = scan_suggest_keys(op, scan, on_keys->args[i], err);
    return ok;
}
