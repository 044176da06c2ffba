/* Series that line up often bring the same keys, such as their host and times. So each worker keeps what it found for
 * its latest batches. */
#include "sql/exec/hash/fingerprint.h"
#include "sql/exec/join/join.h"
#include "sql/session/optimizations.h"

enum { CACHED_BATCHES = 32 };

typedef struct {
    Fingerprint print;
    BatchKeys keys;
    const Bucket *buckets;
    Arena arena;
} Found;

typedef struct ProbeCache {
    Found found[CACHED_BATCHES];
    size_t last_hit, next_victim;
} ProbeCache;

static bool keep(Found *found, const Probe *probe, uint64_t identity, const BatchKeys *keys, const Bucket *buckets,
                 Error *err) {
    uint32_t rows = probe->left->count, mapped = keys->shape == SHAPE_RUNS ? keys->count : rows;
    *found = (Found){.keys = {keys->shape, keys->count}, .arena = found->arena};
    Arena *arena = &found->arena;
    arena->budget = &probe->join->base.budget;
    arena_rewind(arena, (ArenaMark){0});
    return (found->buckets = arena_copy(arena, buckets, keys->count * sizeof *buckets, err)) != NULL &&
           (keys->map == NULL ||
            (found->keys.map = arena_copy(arena, keys->map, mapped * sizeof *keys->map, err)) != NULL) &&
           fingerprint_take(&found->print, probe->keys, probe->join->plan->key_count, rows, identity, arena, err);
}

/* Each series goes through the same blocks in the same order, so the likeliest is the one after the last. */
static const Found *recall(ProbeCache *cache, const Probe *probe, uint64_t identity) {
    for (size_t tried = 0; tried < CACHED_BATCHES; tried++) {
        const Found *found = &cache->found[++cache->last_hit % CACHED_BATCHES];
        if (found->print.identity == identity &&
            fingerprint_matches(&found->print, probe->keys, probe->join->plan->key_count, probe->left->count, identity))
            return found;
    }
    return NULL;
}

const Bucket *probe_find(const Probe *probe, BatchKeys *keys, Error *err) {
    Join *join = probe->join;
    const Session *session = probe->worker->query->session;
    uint64_t identity = 0;
    if (!fingerprint_identity(probe->keys, join->plan->key_count, &identity) || identity == 0 ||
        !optimization_enabled(session, OPTIMIZE_PROBE_CACHE))
        return join_index_find(&join->index, probe->worker, probe->keys, probe->left->count, keys, err);
    ProbeCache **cache = &join->caches[probe->worker->index];
    if (*cache == NULL && (*cache = memory_zeroed(&join->base.budget, 1, sizeof **cache, err)) == NULL)
        return NULL;
    const Found *found = recall(*cache, probe, identity);
    if (found != NULL && use_optimization(session, OPTIMIZE_PROBE_CACHE)) {
        *keys = found->keys;
        return found->buckets;
    }
    const Bucket *buckets = join_index_find(&join->index, probe->worker, probe->keys, probe->left->count, keys, err);
    (*cache)->last_hit = (*cache)->next_victim++;
    Found *place = &(*cache)->found[(*cache)->last_hit % CACHED_BATCHES];
    return buckets != NULL && keep(place, probe, identity, keys, buckets, err) ? buckets : NULL;
}

void probe_caches_free(Join *join) {
    for (size_t worker = 0; join->caches != NULL && worker < join->base.query->worker_count; worker++) {
        for (size_t i = 0; join->caches[worker] != NULL && i < CACHED_BATCHES; i++)
            arena_reset(&join->caches[worker]->found[i].arena);
        memory_free(join->caches[worker]);
    }
}
