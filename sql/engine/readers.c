#include "sql/engine/readers.h"

/* Readers that hold less than this share of the limit are not why it was reached, if there are old versions. */
enum { NOTABLE_SHARE = 16 };

static void let_go_if_due(Reader *reader) {
    if (reader_is_evicted(reader) && reader->uses == 0 && reader->let_go != NULL) {
        reader->let_go(reader);
        reader->version = 0;
    }
}

typedef struct {
    Reader *largest, *oldest; /* Of those that are not evicted. */
    size_t held, leaving;     /* The bytes of those, and of the others. */
    bool versions_leaving;
} Survey;

static Survey survey(const Readers *readers, uint64_t current) {
    Survey found = {0};
    for (Reader *reader = readers->first; reader != NULL; reader = reader->next) {
        size_t used = reader->budget.used;
        uint64_t version = reader->version;
        bool is_old = version != 0 && version < current;
        if (reader_is_evicted(reader)) {
            found.leaving += used;
            found.versions_leaving |= is_old;
            continue;
        }
        if (is_old && (found.oldest == NULL || version < found.oldest->version))
            found.oldest = reader;
        if (used <= reader->budget.reserve)
            continue;
        found.held += used;
        if (found.largest == NULL || used > found.largest->budget.used)
            found.largest = reader;
    }
    return found;
}

/* NULL if no more need go, or none would help. */
static Reader *choose_victim(const Budget *budget, const Survey *found) {
    if (budget->firm > budget->limit)
        return found->oldest;
    if (budget->used <= budget->limit + found->leaving)
        return NULL;
    return found->held < budget->limit / NOTABLE_SHARE && found->oldest != NULL ? found->oldest : found->largest;
}

/* The write does not wait for a running query to notice. It overdraws meanwhile. */
static bool make_room(Budget *budget, void *context) {
    Readers *readers = context;
    uint64_t current = store_version(readers->store);
    pthread_mutex_lock(&readers->lock);
    Survey found = survey(readers, current);
    for (Reader *victim = NULL; (victim = choose_victim(budget, &found)) != NULL; found = survey(readers, current)) {
        victim->cancel.eviction = victim->eviction;
        let_go_if_due(victim);
    }
    pthread_mutex_unlock(&readers->lock);
    return budget->firm <= (found.versions_leaving ? memory_ceiling(budget) : budget->limit);
}

void readers_init(Readers *readers, Budget *database_budget, Store *store) {
    *readers = (Readers){{database_budget, .yields = true}, store, PTHREAD_MUTEX_INITIALIZER};
    database_budget->make_room = make_room;
    database_budget->context = readers;
}

void readers_add(Readers *readers, Reader *reader) {
    pthread_mutex_lock(&readers->lock);
    if ((reader->next = readers->first) != NULL)
        reader->next->link = &reader->next;
    *(reader->link = &readers->first) = reader;
    pthread_mutex_unlock(&readers->lock);
}

void readers_remove(Readers *readers, Reader *reader) {
    pthread_mutex_lock(&readers->lock);
    if ((*reader->link = reader->next) != NULL)
        reader->next->link = reader->link;
    pthread_mutex_unlock(&readers->lock);
}

bool readers_use(Readers *readers, Reader *reader, Error *err) {
    pthread_mutex_lock(&readers->lock);
    bool ok = cancel_check(&reader->cancel, err);
    reader->uses += ok;
    pthread_mutex_unlock(&readers->lock);
    return ok;
}

void readers_end_use(Readers *readers, Reader *reader) {
    pthread_mutex_lock(&readers->lock);
    reader->uses--;
    let_go_if_due(reader);
    pthread_mutex_unlock(&readers->lock);
}
