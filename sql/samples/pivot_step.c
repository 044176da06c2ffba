/* Series that line up need no merging: a fragment of each is already a column of the rows. The readers' vectors are
 * then passed on still encoded, so a query decodes only what it looks at, and may get by with the blocks' summaries. */
#include "sql/exec/scan/scan.h"
#include "sql/samples/pivot.h"
#include "sql/session/optimizations.h"
#include "storage/read/lining_up.h"
#include <stdlib.h>

/* A morsel of the source: one of the pivot groups', or some of its fragments. */
typedef struct PivotTile {
    const PivotGroupMorsel *morsel;
    uint32_t begin, end;
    bool in_step;
} PivotTile;

/* ---- Cutting ---- */

static bool needs_input(const Operator *op, const Member *member) {
    uint32_t field = FIELD_FIRST_INPUT + member->input;
    return field < op->plan->source.source->field_count && source_needs(op, field);
}

/* The member that gives the rows their times, as it would in a merge. */
static const Member *leader_of(const PivotGroupMorsel *morsel) {
    const Member *leader = morsel->members;
    while (leader->is_guest)
        leader++;
    return leader;
}

static bool add_tile(Operator *op, Pivot *pivot, PivotTile tile, Error *err) {
    return ARENA_PUSH(&op->arena, pivot->tiles, pivot->tile_count, tile, err);
}

/* The chunks that line up are read in step, and whatever follows them is merged. */
static bool cut_morsel(Operator *op, Pivot *pivot, const PivotGroupMorsel *morsel, Error *err) {
    const Session *session = op->query->session;
    const Table *table = op->plan->source.source->table;
    uint32_t common =
        morsel->group_count == 1 && optimization_enabled(session, OPTIMIZE_PIVOT_IN_STEP) ? UINT32_MAX : 0;
    uint32_t leader = leader_of(morsel)->series, depth = (uint32_t)threshold(session, TILE_BLOCKS, 1), fragments = 0;
    for (const Member *member = morsel->members; common > 0 && member < morsel->members + morsel->member_count;
         member++)
        if (!member->is_guest || needs_input(op, member)) {
            uint32_t own = table_common_chunks(table, leader, member->series);
            common = MIN(common, own);
            fragments = MAX(fragments, table_series_info(table, member->series).fragments);
        }
    for (uint32_t begin = 0; begin < common; begin += depth)
        if (!add_tile(op, pivot, (PivotTile){morsel, begin, MIN(begin + depth, common), .in_step = true}, err))
            return false;
    return (common > 0 && common == fragments) || add_tile(op, pivot, (PivotTile){morsel, common, ALL_FRAGMENTS}, err);
}

/* Tiles of the same time come together, as in a scan, so that an aggregate above can reuse their grouping. */
static int compare_tiles(const void *a, const void *b) {
    const PivotTile *one = a, *other = b;
    return one->begin != other->begin ? THREE_WAY(one->begin, other->begin) : THREE_WAY(one->morsel, other->morsel);
}

bool pivot_cut_tiles(Operator *op, Pivot *pivot, Error *err) {
    for (size_t i = 0; i < pivot->groups.morsel_count; i++)
        if (!cancel_check(op->query->cancel, err) || !cut_morsel(op, pivot, &pivot->groups.morsels[i], err))
            return false;
    if (op->plan->request.any_order && pivot->tile_count > pivot->groups.morsel_count)
        qsort(pivot->tiles, pivot->tile_count, sizeof *pivot->tiles, compare_tiles);
    return true;
}

/* ---- Reading ---- */

/* A member whose values are a field's, with a reader of its own. */
typedef struct {
    const Member *member;
    Reader *reader;
    bool has_stand_in; /* A lesser member fills in for its NULLs. */
} Feed;

typedef struct {
    Operator *op;
    Feed leader, *feeds;
    size_t feed_count;
    Batch batch;
} Step;

static bool add_feed(Step *self, Worker *worker, const Member *member, bool has_stand_in, Error *err) {
    Reader *reader = pivot_reader(self->op, worker, FIELD_FIRST_INPUT + member->input, err);
    self->feeds[self->feed_count++] = (Feed){member, reader, has_stand_in};
    return reader != NULL;
}

static bool start_step(Step *self, Worker *worker, const PivotGroupMorsel *morsel, Error *err) {
    static const Value null = {.null = true};
    uint32_t field_count = self->op->plan->source.source->field_count;
    const Member *members = morsel->members;
    self->batch = (Batch){0, field_count, ARENA_ARRAY(&worker->scratch, Vector, field_count, err)};
    self->leader.member = leader_of(morsel);
    if (self->batch.columns == NULL ||
        (self->feeds = ARENA_ARRAY(&worker->scratch, Feed, morsel->member_count, err)) == NULL ||
        (self->leader.reader = pivot_reader(self->op, worker, READER_OF_LEADER, err)) == NULL ||
        !pivot_key_columns(self->op, morsel, NULL, &worker->scratch, self->batch.columns, err))
        return false;
    for (uint32_t field = FIELD_FIRST_INPUT; field < field_count; field++)
        self->batch.columns[field] = vector_constant(TYPE_DOUBLE, &null);
    for (size_t i = 0; i < morsel->member_count; i++) {
        bool is_best = i + 1 == morsel->member_count || members[i + 1].input != members[i].input;
        if (is_best && needs_input(self->op, &members[i]) &&
            !add_feed(self, worker, &members[i], i > 0 && members[i - 1].input == members[i].input, err))
            return false;
    }
    return true;
}

static bool read_fragment(const Feed *feed, uint32_t fragment, Batch *out, Error *err) {
    reader_seek(feed->reader, &feed->member->series, 1, fragment, fragment + 1);
    return reader_next(feed->reader, out, err);
}

/* Leaves the batch without rows if the time range excludes the chunk. `*fits` is false if some count may be unsound or
 * need a stand-in, which only a merge deals with. */
static bool read_in_step(Step *self, uint32_t chunk, bool *fits, Error *err) {
    Vector *columns = self->batch.columns;
    Batch read;
    if (!read_fragment(&self->leader, chunk, &read, err))
        return false;
    *fits = true;
    self->batch.rows = read.rows;
    for (size_t i = READ_TS; read.rows > 0 && i <= READ_DURATION; i++)
        columns[FIELD_TS + i] = read.columns[i];
    for (const Feed *feed = self->feeds; read.rows > 0 && *fits && feed < self->feeds + self->feed_count; feed++) {
        if (!read_fragment(feed, chunk, &read, err))
            return false;
        Vector *values = &columns[FIELD_FIRST_INPUT + feed->member->input];
        *values = read.columns[READ_VALUE];
        *fits = pivot_is_all_sound(&read) && (!feed->has_stand_in || vector_has_no_nulls(values, read.rows));
    }
    return true;
}

bool pivot_tile(Operator *op, Worker *worker, size_t index, Error *err) {
    const PivotTile *tile = &((const Pivot *)source_state(op))->tiles[index];
    Step step = {op};
    if (!tile->in_step)
        return pivot_merge(op, worker, tile->morsel, tile->begin, tile->end, err);
    if (!start_step(&step, worker, tile->morsel, err))
        return false;
    ArenaMark mark = arena_mark(&worker->scratch);
    for (uint32_t at = tile->begin; at < tile->end && operator_is_wanted(op); at++) {
        bool fits;
        if (!read_in_step(&step, at, &fits, err) ||
            !(fits && use_optimization(op->query->session, OPTIMIZE_PIVOT_IN_STEP)
                  ? source_emit(op, worker, &step.batch, err)
                  : pivot_merge(op, worker, tile->morsel, at, at + 1, err)))
            return false;
        arena_rewind(&worker->scratch, mark);
    }
    return true;
}
