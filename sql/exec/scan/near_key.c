#include "sql/exec/scan/near_key.h"
#include "sql/plan/expr_tools.h"
#include "sql/session/session.h"
#include "storage/base/text_scan.h"

/* So that a query which finds nothing among a million series stays quick. */
enum { LONGEST_LIST = 8, MOST_DISTANCES = 2048, LONGEST_KEY = 128 };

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
    return rest.size > name.size && text_equal((Text){rest.data, name.size}, name) &&
           (rest.data[name.size] == ':' || rest.data[name.size] == '/');
}

/* node-7 is another host than node-12, not a misspelling of it. */
static bool differ_only_in_digits(Text a, Text b) {
    for (size_t i = 0, j = 0;; i++, j++) {
        while (i < a.size && ascii_is_digit(a.data[i]))
            i++;
        while (j < b.size && ascii_is_digit(b.data[j]))
            j++;
        if (i == a.size || j == b.size || a.data[i] != b.data[j])
            return i == a.size && j == b.size;
    }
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
    else if (search->distances_taken++ < MOST_DISTANCES && !differ_only_in_digits(key, search->wanted))
        nearest_offer(&nearest, name);
    if (nearest.best != NULL && (search->best[0] == '\0' || nearest.distance < search->distance)) {
        memcpy(search->best, name, key.size + 1);
        search->distance = nearest.distance;
    }
}

static bool search_keys(Worker *worker, const Table *table, uint32_t column, KeySearch *search, Error *err) {
    uint32_t count = table_key_value_count(table, column);
    ArenaMark mark = arena_mark(&worker->scratch);
    for (uint32_t first = 0; first < count && !search->exists; first += BATCH_ROWS) {
        Vector keys;
        if (!table_key_values(table, column, first, MIN(count - first, BATCH_ROWS), &worker->scratch, &keys, err))
            return false;
        for (uint32_t i = 0; i < keys.size; i++)
            if (!vector_is_null(&keys, i))
                offer_key(search, vector_value(&keys, i).as.text);
        arena_rewind(&worker->scratch, mark);
    }
    return true;
}

/* Says nothing if one of the constants exists. */
static bool suggest_keys(Operator *op, const ScanPlan *scan, const Expr *key, Expr *const *constants, uint32_t count,
                         Error *err) {
    if (key->kind != EXPR_COLUMN || key->type != TYPE_TEXT || !scan_gives_key(scan, key->column) ||
        count > LONGEST_LIST)
        return true;
    const Schema *schema = table_schema(scan->table);
    uint32_t column = scan->columns[column_list_find(scan->ids, key->column)].column;
    KeySearch searches[LONGEST_LIST];
    for (uint32_t i = 0; i < count; i++) {
        if (constants[i]->kind != EXPR_CONSTANT || constants[i]->constant.null)
            return true;
        searches[i] = (KeySearch){constants[i]->constant.as.text};
        if (!search_keys(op->query->workers, scan->table, column, &searches[i], err))
            return false;
        if (searches[i].exists)
            return true;
    }
    for (const KeySearch *search = searches; search < searches + count; search++)
        if (search->best[0] != '\0' && search->wanted.size > 0)
            session_notice(op->query->session, "no series of %s has %s = '%.*s', but '%s' exists", schema->name,
                           schema->columns[column].name, TEXT_ARGS(search->wanted), search->best);
    return true;
}

bool scan_suggest_keys(Operator *op, const ScanPlan *scan, const Expr *filter, Error *err) {
    Expr *const *args = filter->args;
    if (expr_is_equality(filter))
        return suggest_keys(op, scan, args[0], args + 1, 1, err) && suggest_keys(op, scan, args[1], args, 1, err);
    if (filter->kind == EXPR_IN)
        return suggest_keys(op, scan, args[0], args + 1, filter->arg_count - 1, err);
    for (uint32_t i = 0; filter->kind == EXPR_AND && i < filter->arg_count; i++)
        if (!scan_suggest_keys(op, scan, args[i], err))
            return false;
    return true;
}
