/* `rate` over a frame that moves. Where each partition is one series, it folds like any aggregate of a fixed size.
 * Otherwise it slides, with the series as keys. */
#include "sql/functions/counter/rate.h"
#include "sql/exec/window/slider.h"

static bool mixes_series(const SpanCall *call) {
    const int64_t *series = call->args[RATE_SERIES].values;
    for (size_t i = 0; i < call->span->partition_count; i++) {
        RowRange rows = counted_partition(call, i);
        for (size_t row = rows.begin; row < rows.end; row++)
            if (series[row] != series[rows.begin])
                return true;
    }
    return false;
}

/* A binary tree like the slider's own, whose leaves are the sorted rows. It gives the tally of any range of them. */
static SeriesTally *tally_sorted_rows(const Slider *slider, Error *err) {
    const SpanCall *call = slider->call;
    size_t rows = call->rows;
    SeriesTally *tree = arena_alloc(call->span->arena, 2 * rows * sizeof *tree, err);
    for (size_t node = 2 * rows; tree != NULL && node-- > 1;) {
        if (node >= rows) {
            tree[node] = series_tally_of_row(call->args, slider->sorted.rows[node - rows]);
        } else {
            tree[node] = tree[2 * node];
            series_tally_add(&tree[node], &tree[2 * node + 1]);
        }
        if (node % STRIPE_ROWS == 0 && !cancel_check(slider->aggregate_call.cancel, err))
            return NULL;
    }
    return tree;
}

static bool tally_series(const Slider *slider, uint32_t begin, uint32_t end, void *leaf, Error *err) {
    const SeriesTally *tree = slider->context;
    size_t rows = slider->call->rows;
    SeriesTally tally = tree[rows + begin];
    for (size_t low = rows + begin + 1, high = rows + end; low < high; low /= 2, high /= 2) {
        if (low % 2 != 0)
            series_tally_add(&tally, &tree[low++]);
        if (high % 2 != 0)
            series_tally_add(&tally, &tree[--high]);
    }
    *(SeriesSet *)leaf = series_set_of(&tally);
    return true;
}

static bool unite_series(void *into, const void *from, const AggregateCall *call, Error *err) {
    series_set_add(into, from);
    return true;
}

static bool finish_rate(const Slider *slider, Value *out, Error *err) {
    *out = rate_of_tree(slider_node(slider, 0));
    return true;
}

static bool prepare_rates(SpanCall *call, Error *err) {
    static const SliderClass class = {tally_series, unite_series, finish_rate};
    if (mixes_series(call)) {
        Slider slider = {&class, call, sizeof(SeriesSet)};
        return slider_start(&slider, &call->args[RATE_SERIES], err) &&
               (slider.context = tally_sorted_rows(&slider, err)) != NULL && slider_run(&slider, err);
    }
    CallPlan *plan = arena_copy(call->span->arena, call->plan, sizeof *plan, err);
    if (plan == NULL)
        return false;
    plan->class = &merging_window;
    plan->aggregate = &rate_of_one_series;
    call->plan = plan;
    return merging_window.prepare(call, err);
}

const WindowClass rate_window = {.uses_frames = true, .prepare = prepare_rates, .compute = slider_results};
