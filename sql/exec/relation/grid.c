/* A grid is guessed from a sample of the rows, and then tried on all. */
#include "sql/exec/relation/grid.h"
#include "sql/session/optimizations.h"
#include "storage/base/divisors.h"

enum { SAMPLE_ROWS = 256, TASK_ROWS = 32 * BATCH_ROWS, MOST_PLACES = 9, DIGIT_BITS = 50 };

/* Some of the values that are not NULL. */
typedef struct {
    uint64_t values[SAMPLE_ROWS + 1];
    uint32_t count;
} Sample;

static bool take_sample(const Relation *relation, uint32_t column, Arena *scratch, Sample *out, Error *err) {
    uint32_t size = relation_size(relation), count = MIN(size, SAMPLE_ROWS), rows[SAMPLE_ROWS];
    for (uint32_t i = 0; i < count; i++) /* Pairs of neighbours, since even strides could fall in with a pattern. */
        rows[i] = (uint32_t)((uint64_t)(i - i % 2) * size / count) + i % 2;
    Vector vector;
    if (!relation_read_codes(relation, column, picks_of(rows, count), scratch, &vector, err))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!vector_is_null(&vector, i))
            out->values[out->count++] = ((const uint64_t *)vector.values)[i];
    return true;
}

/* Widens the bounds by the values' positions. */
static void place_values(const Grid *grid, const uint64_t *values, size_t count, uint64_t *least, uint64_t *most) {
    uint64_t positions[BATCH_ROWS];
    int64_t min, max;
    grid_kernels()->place(grid, values, count, positions);
    vector_kernels()->bounds((const int64_t *)positions, count, &min, &max);
    *least = MIN(*least, (uint64_t)min);
    *most = min < 0 ? UINT64_MAX : MAX(*most, (uint64_t)max);
}

static bool guess_step(const Sample *sample, Grid *grid) {
    uint64_t step = common_divisor((const int64_t *)sample->values, sample->count);
    if (step < 2)
        return false;
    grid->twos = (unsigned)__builtin_ctzll(step);
    grid->inverse = inverse_of(step >> grid->twos);
    grid->last /= step;
    return true;
}

static bool guess_places(const Sample *sample, Grid *grid) {
    *grid = (Grid){1, -(UINT64_C(1) << DIGIT_BITS), UINT64_C(2) << DIGIT_BITS};
    for (int places = 0; places <= MOST_PLACES; places++, grid->power *= 10) {
        uint64_t least = UINT64_MAX, most = 0;
        place_values(grid, sample->values, sample->count, &least, &most);
        if (most <= grid->last)
            return true;
    }
    return false;
}

typedef struct {
    const Relation *relation;
    uint32_t column;
    Grid grid;
    uint64_t stand_in; /* For NULLs. */
    struct Bounds {
        uint64_t least, most;
    } * found; /* By each task. */
} Trial;

static bool try_rows(void *context, Worker *worker, size_t task, Error *err) {
    const Trial *trial = context;
    struct Bounds found = {UINT64_MAX, 0};
    size_t end = MIN((task + 1) * TASK_ROWS, relation_size(trial->relation));
    ArenaMark mark = arena_mark(&worker->scratch);
    for (size_t first = task * TASK_ROWS; first < end && found.most <= trial->grid.last; first += BATCH_ROWS) {
        Vector vector;
        Picks picks = picks_from((uint32_t)first, (uint32_t)MIN(end - first, BATCH_ROWS));
        if (!relation_read_codes(trial->relation, trial->column, picks, &worker->scratch, &vector, err))
            return false;
        uint64_t *values = (uint64_t *)vector.values; /* It is a fresh copy. */
        if (vector.nulls != NULL) {
            FOR_MASK (row, vector.nulls, picks.count)
                values[row] = trial->stand_in;
        }
        place_values(&trial->grid, values, picks.count, &found.least, &found.most);
        arena_rewind(&worker->scratch, mark);
    }
    trial->found[task] = found;
    return true;
}

/* Sets `out` only if the grid holds every row. */
static bool try_grid(Trial *trial, Operator *op, Grid *out, Error *err) {
    size_t tasks = divide_up(relation_size(trial->relation), TASK_ROWS);
    if ((trial->found = arena_alloc(&op->arena, tasks * sizeof *trial->found, err)) == NULL ||
        !operator_tasks(op, tasks, try_rows, trial, err))
        return false;
    struct Bounds all = {UINT64_MAX, 0};
    for (size_t i = 0; i < tasks; i++)
        all = (struct Bounds){MIN(all.least, trial->found[i].least), MAX(all.most, trial->found[i].most)};
    if (all.most > trial->grid.last || !use_optimization(op->query->session, OPTIMIZE_VALUE_GRIDS))
        return true;
    *out = trial->grid;
    uint64_t unused = out->power != 0 ? all.least : 0; /* Integers keep their lower bound, which need not be a row's. */
    out->min += unused;
    out->last = all.most - unused;
    return true;
}

bool relation_find_grid(const Relation *relation, uint32_t column, Operator *op, Grid *out, Error *err) {
    const ColumnFacts *facts = relation_facts(relation, column);
    Layout layout = type_layout(facts->type);
    *out = (Grid){0, (uint64_t)facts->min,
                  layout == LAYOUT_INT ? (uint64_t)facts->max - (uint64_t)facts->min : UINT64_MAX, 1};
    if ((layout != LAYOUT_INT && layout != LAYOUT_FLOAT) || relation_size(relation) == 0 ||
        !optimization_enabled(op->query->session, OPTIMIZE_VALUE_GRIDS))
        return true;
    Sample sample = {{(uint64_t)facts->min}, 1};
    Arena *scratch = &op->query->workers->scratch;
    ArenaMark mark = arena_mark(scratch);
    if (!take_sample(relation, column, scratch, &sample, err))
        return false;
    arena_rewind(scratch, mark);
    Trial trial = {relation, column, *out, sample.values[0]};
    return !(layout == LAYOUT_INT ? guess_step : guess_places)(&sample, &trial.grid) || try_grid(&trial, op, out, err);
}
