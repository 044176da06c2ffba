/* The counter functions. The scan gives each row's increment and the time that it covers, and the planner turns
 * `increment`, `increase` and `resets` into those and plain sums. `rate` becomes the aggregate here, which tallies
 * each series apart, in whatever order its rows come. */
#include "sql/functions/counter/rate.h"
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/registry.h"
#include "sql/functions/tables.h"
#include "storage/base/hash.h"

typedef struct Page {
    struct Page *next;
    uint32_t count, capacity;
    SeriesTally tallies[];
} Page;

/* A log, since series mostly come one after another, and a hash table in each of many groups would miss the cache at
 * every series. A series may be in it many times, so it is condensed whenever it has grown fourfold. */
typedef struct {
    Page *first, *last; /* Pages after the last are empty. */
    size_t count, condensed_count;
} Log;

enum { LARGEST_PAGE = 32, GROWTH = 4, SHORTEST_TO_CONDENSE = 16 };

/* One tally for each series, in `arena`. */
static const SeriesTally *tallies_by_series(const Log *log, Arena *arena, size_t *count, Error *err) {
    size_t mask = ((size_t)2 << bit_width(log->count)) - 1;
    SeriesTally *tallies = arena_alloc(arena, log->count * sizeof(SeriesTally), err);
    SeriesTally **slots = tallies == NULL ? NULL : ARENA_ARRAY(arena, SeriesTally *, mask + 1, err);
    if (slots == NULL)
        return NULL;
    *count = 0;
    for (const Page *page = log->first; page != NULL; page = page->next) {
        for (const SeriesTally *tally = page->tallies; tally < page->tallies + page->count; tally++) {
            size_t slot = hash_word(0, (uint64_t)tally->series) & mask;
            while (slots[slot] != NULL && slots[slot]->series != tally->series)
                slot = (slot + 1) & mask;
            if (slots[slot] != NULL)
                series_tally_add(slots[slot], tally);
            else
                *(slots[slot] = &tallies[(*count)++]) = *tally;
        }
    }
    return tallies;
}

static bool condense(Log *log, Arena *arena, Error *err) {
    ArenaMark mark = arena_mark(arena);
    size_t left;
    const SeriesTally *tallies = tallies_by_series(log, arena, &left, err);
    if (tallies == NULL)
        return false;
    log->count = log->condensed_count = left;
    for (Page *page = log->first; page != NULL; page = page->next) {
        page->count = (uint32_t)MIN(page->capacity, left);
        memcpy(page->tallies, tallies, page->count * sizeof(SeriesTally));
        log->last = left > 0 ? page : log->last;
        tallies += page->count;
        left -= page->count;
    }
    arena_rewind(arena, mark);
    return true;
}

static bool turn_page(Log *log, Arena *arena, Error *err) {
    Page **link = log->last == NULL ? &log->first : &log->last->next;
    if (*link == NULL) {
        size_t capacity = MIN(log->count + 1, LARGEST_PAGE);
        if ((*link = arena_alloc(arena, sizeof(Page) + capacity * sizeof(SeriesTally), err)) == NULL)
            return false;
        **link = (Page){.capacity = (uint32_t)capacity};
    }
    log->last = *link;
    return true;
}

static ALWAYS_INLINE bool append(Log *log, const SeriesTally *tally, Arena *arena, Error *err) {
    if (log->last != NULL && log->last->tallies[log->last->count - 1].series == tally->series) {
        series_tally_add(&log->last->tallies[log->last->count - 1], tally);
        return true;
    }
    if ((log->last == NULL || log->last->count == log->last->capacity) && !turn_page(log, arena, err))
        return false;
    log->last->tallies[log->last->count++] = *tally;
    return ++log->count < MAX(log->condensed_count * GROWTH, SHORTEST_TO_CONDENSE) || condense(log, arena, err);
}

static ALWAYS_INLINE SeriesTally tally_rows(const Slices *in, const double *increments, uint32_t begin, uint32_t end) {
    const int64_t *covered = in->args[RATE_COVERED].values, *times = in->args[RATE_TIME].values,
                  *series = in->args[RATE_SERIES].values;
    const StatisticsKernels *kernels = statistics_kernels();
    return (SeriesTally){series[begin], end - begin, kernels->sum(increments + begin, end - begin),
                         kernels->cover(covered + begin, times + begin, end - begin)};
}

SeriesTally series_tally_of_row(const Vector *args, size_t row) {
    const Vector *increments = &args[RATE_INCREMENT];
    double increment = type_layout(increments->type) == LAYOUT_FLOAT
                           ? argument_float(increments, row)
                           : integer_to_float(argument_integer(increments, row));
    int64_t covered = argument_word(&args[RATE_COVERED], row), time = argument_word(&args[RATE_TIME], row);
    return (SeriesTally){argument_word(&args[RATE_SERIES], row), 1, increment,
                         statistics_kernels()->cover(&covered, &time, 1)};
}

static bool update(const Slices *in, Error *err) {
    double scratch[BATCH_ROWS];
    const double *increments = argument_as_floats(&in->args[RATE_INCREMENT], in->rows, scratch);
    const int64_t *series = in->args[RATE_SERIES].values;
    IntegerRange ids;
    bool one_series = argument_bounds(&in->args[RATE_SERIES], &ids) && ids.min == ids.max;
    for (uint32_t slice = 0; slice < in->slices; slice++) {
        for (uint32_t begin = slice_begin(in, slice), last = slice_end(in, slice), end; begin < last; begin = end) {
            for (end = one_series ? last : begin + 1; end < last && series[end] == series[begin];)
                end++;
            SeriesTally tally = tally_rows(in, increments, begin, end);
            if (!append(slice_state(in, slice), &tally, in->arena, err))
                return false;
        }
    }
    return true;
}

static bool merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    for (const Page *page = ((const Log *)from)->first; page != NULL; page = page->next)
        for (size_t i = 0; i < page->count; i++)
            if (!append(into, &page->tallies[i], call->arena, err))
                return false;
    return true;
}

static bool finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    const Log *log = state;
    if (log->count <= 1) {
        *out = rate_of_tallies(log->count == 0 ? NULL : log->first->tallies, log->count);
        return true;
    }
    ArenaMark mark = arena_mark(call->arena);
    size_t count;
    const SeriesTally *tallies = tallies_by_series(log, call->arena, &count, err);
    if (tallies != NULL)
        *out = rate_of_tallies(tallies, count);
    arena_rewind(call->arena, mark);
    return tallies != NULL;
}

static const AggregateClass rate_class = {sizeof(Log), .holistic = true, .update = update, .merge = merge,
                                          .finish = finish};

static bool merge_one(void *into, const void *from, const AggregateCall *call, Error *err) {
    if (((const SeriesTally *)into)->samples == 0)
        *(SeriesTally *)into = *(const SeriesTally *)from;
    else if (((const SeriesTally *)from)->samples > 0)
        series_tally_add(into, from);
    return true;
}

static bool update_one(const Slices *in, Error *err) {
    double scratch[BATCH_ROWS];
    const double *increments = argument_as_floats(&in->args[RATE_INCREMENT], in->rows, scratch);
    for (uint32_t slice = 0; slice < in->slices; slice++) {
        SeriesTally tally = tally_rows(in, increments, slice_begin(in, slice), slice_end(in, slice));
        merge_one(slice_state(in, slice), &tally, in->call, err);
    }
    return true;
}

static bool finish_one(const void *state, const AggregateCall *call, Value *out, Error *err) {
    *out = rate_of_tallies(state, ((const SeriesTally *)state)->samples > 0);
    return true;
}

const AggregateClass rate_of_one_series = {sizeof(SeriesTally), .update = update_one, .merge = merge_one,
                                           .finish = finish_one};

/* The entries for users' names serve help and suggestions. The planner replaces every call that it can answer. */
static bool not_a_counter(Error *err) {
    return error_set(err, SQLSTATE_DATATYPE_MISMATCH, "counter functions need a DELTA or CUMULATIVE column");
}
static bool refuse_row(Call *call, const Value *args, Value *out, Error *err) { return not_a_counter(err); }
static bool refuse_rows(const Slices *in, Error *err) { return not_a_counter(err); }
static const AggregateClass planned = {sizeof(Log), .update = refuse_rows, .merge = merge, .finish = finish};

const Function counter_functions[] = {
    {"rate_of",
     {TYPE_ANY_NUMBER, TYPE_BIGINT, TYPE_TIMESTAMP, TYPE_BIGINT},
     TYPE_DOUBLE,
     .hidden = true,
     .aggregate = &rate_class},
    {"increment",
     {TYPE_ANY},
     TYPE_ANY,
     .row = refuse_row,
     .summary = "What a counter column gained since its series' previous sample.",
     .example = "SELECT max(increment(bytes)) FROM net"},
    {"increase",
     {TYPE_ANY_NUMBER},
     TYPE_NUMERIC,
     .aggregate = &planned,
     .summary = "The sum of a counter's increments.",
     .example = "SELECT increase(bytes) FROM net"},
    {"rate",
     {TYPE_ANY_NUMBER},
     TYPE_DOUBLE,
     .aggregate = &planned,
     .summary = "A counter's increase per second, summed over the series.",
     .example = "SELECT rate(bytes) FROM net"},
    {"resets",
     {TYPE_ANY_NUMBER},
     TYPE_NUMERIC,
     .aggregate = &planned,
     .summary = "How often a CUMULATIVE column went down.",
     .example = "SELECT resets(bytes) FROM net"},
    {0},
};
