#include "client/library/lines.h"

enum { WAVE_BATCHES = 32, WAVE_BYTES = 1 << 20, PROMPT_NS = 10000000 };

/* Neighbouring batches that one thread turns into text. */
typedef struct {
    _Alignas(CACHE_LINE) Arena scratch;
    Buffer text;
} Share;

struct Lines {
    Budget wave_budget;
    KeptRows wave;
    size_t wanted; /* Batches for the next wave. */
    int64_t last_ns;
    RowFormat format;
    const Field *fields;
    Share *shares; /* The others' text is appended to the first one's. */
    size_t share_count;
};

static Lines *lines_create(counterdb_result *result, Error *err) {
    const Link *link = result->handle.db->link;
    size_t count = MIN(pool_size(link->pool), (size_t)WAVE_BATCHES);
    Lines *self = ARENA_NEW(&result->arena, Lines, err);
    Share *shares = self != NULL ? arena_lines(&result->arena, count, sizeof *shares, err) : NULL;
    if (shares == NULL)
        return NULL;
    *self = (Lines){{link->budget}, {.arena.budget = &self->wave_budget}, .wanted = 1, .fields = result->fields, shares,
                    count};
    for (size_t i = 0; i < count; i++)
        shares[i].scratch.budget = shares[i].text.budget = link->budget;
    return self;
}

void lines_free(Lines *lines) {
    if (lines == NULL)
        return;
    kept_rows_reset(&lines->wave);
    for (size_t i = 0; i < lines->share_count; i++) {
        arena_reset(&lines->shares[i].scratch);
        buffer_reset(&lines->shares[i].text);
    }
}

/* A failure of the statement stays in the result, to be reported after these rows. */
static bool gather_wave(Lines *self, counterdb_result *result, Batch *batch, Error *err) {
    bool ok = kept_rows_add(&self->wave, batch, err);
    while (ok && self->wave.count < self->wanted && self->wave_budget.used < WAVE_BYTES &&
           result_pull(result, &batch, NULL) == COUNTERDB_MORE)
        ok = kept_rows_add(&self->wave, batch, err);
    return ok;
}

static bool spell_share(void *context, size_t index, size_t worker, Error *err) {
    Lines *self = context;
    Share *share = &self->shares[index];
    size_t first = index * self->wave.count / self->share_count,
           end = (index + 1) * self->wave.count / self->share_count;
    for (size_t i = first; i < end; i++)
        if (!format_rows(&self->format, self->fields, &self->wave.batches[i], &share->scratch, &share->text, err))
            return false;
    return true;
}

static bool spell_wave(Lines *self, Pool *pool, Error *err) {
    bool ok = pool_run(pool, self->share_count, spell_share, self, err);
    for (Share *share = self->shares + 1; ok && share < self->shares + self->share_count; share++) {
        ok = buffer_append(&self->shares[0].text, share->text.data, share->text.size, err);
        share->text.size = 0;
    }
    kept_rows_reset(&self->wave);
    return ok;
}

bool lines_write(counterdb_result *result, RowSyntax syntax, Batch *first, Text *out, Error *err) {
    bool wants_header = result->lines == NULL && result->field_count > 0;
    if (result->lines == NULL && (result->lines = lines_create(result, err)) == NULL)
        return false;
    Lines *self = result->lines;
    Share *own = &self->shares[0];
    self->format = row_format(syntax);
    own->text.size = 0;
    bool ok = !wants_header || format_header(&self->format, result->fields, result->field_count, &own->text, err);
    if (ok && first != NULL)
        ok = self->wanted == 1
                 ? format_rows(&self->format, result->fields, first, &own->scratch, &own->text, err)
                 : gather_wave(self, result, first, err) && spell_wave(self, result->handle.db->link->pool, err);
    int64_t now = clock_ns();
    bool is_prompt = now - self->last_ns < PROMPT_NS && own->text.size < 4 * WAVE_BYTES;
    self->wanted = is_prompt && self->share_count > 1 ? MIN(2 * self->wanted, (size_t)WAVE_BATCHES) : 1;
    self->last_ns = now;
    *out = buffer_text(&own->text);
    return ok;
}
