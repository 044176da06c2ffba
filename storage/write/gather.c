/* Turns a page's staged rows, which are in order of arrival, into columns by series. It works on a tile of runs at a
 * time: where each row goes is worked out once, and serves all the columns. */
#include "storage/write/staged_runs.h"

enum { TILE_ROWS = 2 * BATCH_ROWS, PREFETCH_RUNS = 8 };

typedef struct {
    const StagedRun *runs;
    size_t count;
    ColumnBuffer *buffer;
    const uint32_t *starts;
    const Cancel *cancel;
    size_t tasks; /* Task i takes the columns i, i + tasks, and so on. */
} GatherJob;

typedef struct {
    const StagedRun *begin, *end;
    uint32_t places[TILE_ROWS];
} Tile;

static size_t run_rows(const StagedRun *run) { return (size_t)run->end - run->begin; }

/* Runs lie far apart, where the processor cannot guess. */
static ALWAYS_INLINE void prefetch(const void *values, size_t width, const StagedRun *run) {
    size_t end = MIN(run->end, run->begin + (size_t)PAGE_SERIES) * width;
    for (size_t offset = run->begin * width; offset < end + CACHE_LINE - width && width > 0; offset += CACHE_LINE)
        __builtin_prefetch((const char *)values + MIN(offset, end - 1));
}

/* Gives each row the `next` place of its series, and moves that on. Of one series, only the first needs it. */
static void place_rows(const StagedRun *run, uint32_t *restrict next, uint32_t *restrict places) {
    uint32_t *first = &next[run->slot], rows = (uint32_t)run_rows(run);
    if (run->order == RUN_IN_TURN) {
        for (uint32_t i = 0; i < rows; i++)
            places[i] = first[i]++;
    } else if (run->order == RUN_ONE_SERIES) {
        *places = *first;
        *first += rows;
    } else {
        for (uint32_t i = 0; i < rows; i++)
            places[i] = next[run->batch->series[run->begin + i] % PAGE_SERIES]++;
    }
}

static ALWAYS_INLINE void prefetch_column(const StagedRun *run, size_t index) {
    const StagedColumn *column = &run->batch->columns[index];
    prefetch(column->array.data, column->array.width, run);
    if (column->nulls != NULL)
        __builtin_prefetch(&column->nulls[run->begin / 64]);
    __builtin_prefetch(column + 2);
}

/* Takes the runs that follow the tile's last, and moves each series' `next` place past their rows. */
static void next_tile(Tile *tile, const StagedRun *end, size_t first_column, uint32_t *next) {
    const StagedRun *run = tile->begin = tile->end;
    for (size_t rows = 0; run < end && rows + run_rows(run) <= TILE_ROWS; rows += run_rows(run++)) {
        const StagedRun *ahead = &run[MIN(PREFETCH_RUNS, end - run - 1)];
        __builtin_prefetch(&ahead->batch->columns[first_column]);
        __builtin_prefetch(&ahead->batch->columns[first_column] + 1);
        if (ahead->order == RUN_IRREGULAR)
            prefetch(ahead->batch->series, sizeof(uint32_t), ahead);
        prefetch_column(run, first_column);
        place_rows(run, next, tile->places + rows);
    }
    tile->end = run;
}

/* Whether the run's rows stay next to one another. */
static bool stays_together(const StagedRun *run, const uint32_t *places) {
    return run->order == RUN_ONE_SERIES ||
           (run->order == RUN_IN_TURN && places[run_rows(run) - 1] - places[0] == run_rows(run) - 1);
}

static ALWAYS_INLINE void scatter(char *to, const char *from, size_t width, const uint32_t *places, size_t count) {
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(to + places[i] * width + 2 * (size_t)CACHE_LINE, 1);
        memcpy(to + places[i] * width, from + i * width, width);
    }
}

static void move_values(const StagedRun *run, const uint32_t *places, const StagedColumn *from, BufferedColumn *to) {
    Datum room[BATCH_ROWS];
    size_t count = run_rows(run), width = to->width;
    char *target = stays_together(run, places) ? to->values + places[0] * width : NULL;
    const char *values = staged_column_read(from, run->begin, count, width, target != NULL ? target : (char *)room);
    if (target == NULL && width == 8)
        scatter(to->values, values, 8, places, count);
    else if (target == NULL)
        scatter(to->values, values, 16, places, count);
    else if (values != target)
        memcpy(target, values, count * width);
}

static void move_nulls(const StagedRun *run, const uint32_t *places, const uint64_t *nulls, BufferedColumn *to) {
    for (size_t row = run->begin; (row = nulls != NULL ? mask_next(nulls, row, run->end) : row) < run->end; row++)
        to->nulls[run->order == RUN_ONE_SERIES ? places[0] + row - run->begin : places[row - run->begin]] = true;
}

/* It prefetches the column `later` meanwhile. */
static void move_column(const Tile *tile, size_t index, size_t later, ColumnBuffer *buffer) {
    const uint32_t *places = tile->places;
    for (const StagedRun *run = tile->begin; run < tile->end; places += run_rows(run++)) {
        const StagedColumn *from = &run->batch->columns[index];
        prefetch_column(run, later);
        move_values(run, places, from, &buffer->columns[index]);
        if (from->nulls != NULL || from->form == STAGED_NULL) {
            column_buffer_allow_nulls(&buffer->columns[index], buffer->rows);
            move_nulls(run, places, from->nulls, &buffer->columns[index]);
        }
    }
}

static bool is_all_null(const GatherJob *job, size_t index) {
    size_t i = 0;
    while (i < job->count && job->runs[i].batch->columns[index].form == STAGED_NULL)
        i++;
    return i == job->count;
}

static bool gather_columns(void *context, size_t task, size_t worker, Error *err) {
    const GatherJob *job = context;
    ColumnBuffer *buffer = job->buffer;
    uint16_t columns[MAX_COLUMNS + 1];
    size_t count = 0;
    for (size_t index = task; index < column_buffer_column_count(buffer); index += job->tasks) {
        buffer->columns[index].has_nulls = false;
        if (job->count > 0 && is_all_null(job, index))
            column_fill(&buffer->columns[index], (Span){0, buffer->rows}, (Value){.null = true});
        else
            columns[count++] = (uint16_t)index;
    }
    uint32_t next[PAGE_SERIES];
    Tile tile;
    memcpy(next, job->starts, sizeof next);
    tile.end = job->runs;
    for (size_t taken = 0; count > 0 && taken < job->count; taken = (size_t)(tile.end - job->runs)) {
        if (taken > 0 && !cancel_check(job->cancel, err))
            return false;
        next_tile(&tile, job->runs + job->count, columns[0], next);
        for (size_t i = 0; i < count; i++)
            move_column(&tile, columns[i], columns[MIN(i + 1, count - 1)], buffer);
    }
    return true;
}

/* Leaves the rows of each slot in the place after its own. */
static void count_rows(const StagedRun *runs, size_t count, uint32_t starts[PAGE_SERIES + 1]) {
    uint32_t *counts = starts + 1;
    int32_t turns[PAGE_SERIES + 1] = {0}; /* For each slot: the runs in turn that start there, less those that end. */
    int32_t depth = 0;
    for (const StagedRun *run = runs; run < runs + count; run++) {
        const StagedRun *ahead = &runs[MIN((size_t)(run - runs) + PREFETCH_RUNS, count - 1)];
        if (ahead->order == RUN_IRREGULAR)
            prefetch(ahead->batch->series, sizeof(uint32_t), ahead);
        if (run->order == RUN_IN_TURN) {
            turns[run->slot]++;
            turns[run->slot + run_rows(run)]--;
        } else if (run->order == RUN_ONE_SERIES) {
            counts[run->slot] += (uint32_t)run_rows(run);
        } else {
            for (size_t row = run->begin, end = run->end; row < end; row++)
                counts[run->batch->series[row] % PAGE_SERIES]++;
        }
    }
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        counts[slot] += (uint32_t)(depth += turns[slot]);
}

bool staged_runs_gather(const StagedRun *runs, size_t count, Pool *pool, const Cancel *cancel, ColumnBuffer *buffer,
                        uint32_t starts[PAGE_SERIES + 1], Error *err) {
    memset(starts, 0, (PAGE_SERIES + 1) * sizeof *starts);
    count_rows(runs, count, starts);
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        starts[slot + 1] += starts[slot];
    size_t rows = starts[PAGE_SERIES];
    buffer->rows = 0;
    if (!column_buffer_reserve(buffer, rows, err))
        return false;
    buffer->rows = rows;
    GatherJob job = {runs, count, buffer, starts, cancel, MIN(pool_size(pool), column_buffer_column_count(buffer))};
    return pool_run(pool, job.tasks, gather_columns, &job, err);
}
