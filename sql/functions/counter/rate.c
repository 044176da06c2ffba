/* The counter functions. The scan gives each row's increment and the time that it covers, and the planner turns
 * `increment`, `increase` and `resets` into those and plain sums. `rate` becomes the aggregate here, which tallies
 * each series apart, in whatever order its rows come; or a faster one from rate_scan.c. */
#include "sql/functions/call.h"
#include "sql/functions/counter/rate_state.h"
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/registry.h"
#include "sql/functions/tables.h"

static ALWAYS_INLINE SeriesTally tally_row(const Vector *args, size_t row, double increment, Ticks ticks) {
    double micros = ((const double *)args[RATE_COVERED].values)[row];
    int64_t time = ((const int64_t *)args[RATE_TIME].values)[row] * ticks.per_unit;
    bool continues = ((const int64_t *)args[RATE_CONTINUES].values)[row] != 0;
    return (SeriesTally){1, increment, micros, increment_start(time, micros, ticks), time, time, continues};
}

double rate_increment(const Vector *args, size_t row) {
    const Vector *increments = &args[RATE_INCREMENT];
    return type_layout(increments->type) == LAYOUT_FLOAT ? argument_float(increments, row)
                                                         : integer_to_float(argument_integer(increments, row));
}

SeriesTally series_tally_of_row(const Vector *args, size_t row) {
    return tally_row(args, row, rate_increment(args, row), rate_ticks(args));
}

/* A row that covers no known time has zero for that. */
bool rate_update_in_any_order(const Slices *in, int64_t unit, Error *err) {
    double scratch[BATCH_ROWS];
    const double *increments = argument_as_floats(&in->args[RATE_INCREMENT], in->rows, scratch);
    const double *micros = in->args[RATE_COVERED].values;
    const int64_t *series = in->args[RATE_SERIES].values;
    Ticks ticks = ticks_of_unit(unit);
    for (uint32_t slice = 0; slice < in->slices; slice++) {
        RateState *state = slice_state(in, slice);
        for (uint32_t row = slice_begin(in, slice), end = slice_end(in, slice); row < end; row++) {
            if (micros[row] == 0)
                continue;
            SeriesTally tally = tally_row(in->args, row, increments[row], ticks);
            for (; row + 1 < end && series[row + 1] == series[row] && micros[row + 1] != 0; row++) {
                SeriesTally next = tally_row(in->args, row + 1, increments[row + 1], ticks);
                series_tally_add(&tally, &next);
            }
            if (!rate_add_part(state, series[row], &tally, unit, in->arena, err) ||
                !rate_condense(state, in->arena, err))
                return false;
        }
    }
    return true;
}

static bool update(const Slices *in, Error *err) {
    return rate_update_in_any_order(in, argument_word(&in->args[RATE_UNIT], 0), err);
}

static const AggregateClass rate_class = {sizeof(RateState), .holistic = true, .update = update, .merge = rate_merge,
                                          .finish = rate_finish};

/* Of a time and its unit in nanoseconds. The binder has checked that it fits. */
static bool timestamp_of_count(Call *call, const Value *args, Value *out, Error *err) {
    out->as.i = (int64_t)((Int128)args[0].as.i * args[1].as.i / 1000);
    return true;
}

/* The entries for users' names serve help and suggestions. The planner replaces every call that it can answer. */
static bool not_a_counter(Error *err) {
    return error_set(err, SQLSTATE_DATATYPE_MISMATCH, "counter functions need a DELTA or CUMULATIVE column");
}
static bool refuse_row(Call *call, const Value *args, Value *out, Error *err) { return not_a_counter(err); }
static bool refuse_rows(const Slices *in, Error *err) { return not_a_counter(err); }
static const AggregateClass planned = {sizeof(RateState), .update = refuse_rows, .merge = rate_merge,
                                       .finish = rate_finish};

#define RATE_OF(time) \
    {TYPE_ANY_NUMBER, TYPE_DOUBLE, time, TYPE_BIGINT, TYPE_BOOLEAN, TYPE_BIGINT}, TYPE_DOUBLE, .hidden = true
#define FAST_RATE {TYPE_ANY_NUMBER, TYPE_DOUBLE, TYPE_ANY, TYPE_BIGINT, TYPE_BOOLEAN}, TYPE_DOUBLE, .hidden = true

const Function counter_functions[] = {
    {"rate_of", RATE_OF(TYPE_TIMESTAMP), .computes = COMPUTES_RATE, .aggregate = &rate_class},
    {"rate_of", RATE_OF(TYPE_INTEGER), .computes = COMPUTES_RATE, .aggregate = &rate_class},
    {"rate_of", RATE_OF(TYPE_BIGINT), .computes = COMPUTES_RATE, .aggregate = &rate_class},
    {"rate_of_scan", FAST_RATE, .sees_nulls = true, .aggregate = &rate_of_scan},
    {"rate_of_visits", FAST_RATE, .sees_nulls = true, .aggregate = &rate_of_visits},
    {"rate_of_one_series",
     {TYPE_ANY_NUMBER, TYPE_DOUBLE},
     TYPE_DOUBLE,
     .hidden = true,
     .sees_nulls = true,
     .aggregate = &rate_of_one_series},
    {"timestamp_of_count", {TYPE_BIGINT, TYPE_BIGINT}, TYPE_TIMESTAMP, .hidden = true, .row = timestamp_of_count},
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
