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

/* A node of the slider's tree: some series, each with its rows in the frame. All zero is none. */
typedef struct {
    Lasting lasting; /* What they come to if they all last. */
    int64_t least_start, least_reach, most_reach;
    double area;    /* Own rate times extent, summed. */
    bool connected; /* Whether the extents are known to overlap into one. */
} SeriesSet;

typedef struct {
    SeriesTally *rows; /* From `tally_sorted_rows`. */
    Ticks ticks;
    GroupSeries frame; /* The one in hand. */
} Rates;

static bool tally_series(const Slider *slider, uint32_t begin, uint32_t end, void *leaf, Error *err) {
    const Rates *rates = slider->context;
    size_t rows = slider->call->rows;
    SeriesTally tally = rates->rows[rows + begin];
    for (size_t low = rows + begin + 1, high = rows + end; low < high; low /= 2, high /= 2) {
        if (low % 2 != 0)
            series_tally_add(&tally, &rates->rows[low++]);
        if (high % 2 != 0)
            series_tally_add(&tally, &rates->rows[--high]);
    }
    Extent extent = extent_of(&tally, rates->ticks);
    *(SeriesSet *)leaf = (SeriesSet){lasting_of(extent),
                                     tally.start,
                                     extent.reach,
                                     extent.reach,
                                     extent.rate * ticks_between(tally.start, tally.end),
                                     true};
    return true;
}

static bool unite_series(void *into, const void *from, const AggregateCall *call, Error *err) {
    SeriesSet *a = into;
    const SeriesSet *b = from;
    if (!a->lasting.any) {
        *a = *b;
    } else if (b->lasting.any) {
        a->connected &= b->connected && a->least_start < b->lasting.end && b->least_start < a->lasting.end;
        a->least_start = MIN(a->least_start, b->least_start);
        a->least_reach = MIN(a->least_reach, b->least_reach);
        a->most_reach = MAX(a->most_reach, b->most_reach);
        a->area += b->area;
        lasting_add(&a->lasting, &b->lasting);
    }
    return true;
}

/* It stops at a set whose series all last, and at one that the rule neither cuts nor runs on, which is as good as one
 * series. So it goes far down only near the frame's two ends. */
static void collect_series(const Slider *slider, size_t node, const Lasting *frame) {
    GroupSeries *series = &((Rates *)slider->context)->frame;
    const SeriesSet *set = slider_node(slider, node);
    const Lasting *all = &set->lasting;
    if (!all->any)
        return;
    if (all->start < frame->first && set->least_reach >= frame->end) {
        lasting_add(&series->lasting, all);
    } else if (node >= slider->key_count) {
        series->extents[series->extent_count++] =
            (Extent){all->rate + all->latest_rate, all->start, all->first, all->end, set->most_reach, all->any_runs_on};
    } else if (set->connected && set->least_start >= frame->first && set->most_reach < frame->end) {
        double mean = set->area / ticks_between(set->least_start, all->end);
        series->extents[series->extent_count++] = (Extent){mean, set->least_start, all->first, all->end, all->end};
    } else {
        collect_series(slider, 2 * node, frame);
        collect_series(slider, 2 * node + 1, frame);
    }
}

static bool finish_rate(const Slider *slider, Value *out, Error *err) {
    GroupSeries *series = &((Rates *)slider->context)->frame;
    *series = (GroupSeries){.extents = series->extents};
    collect_series(slider, 1, &((const SeriesSet *)slider_node(slider, 1))->lasting);
    *out = rate_of_series(series);
    return series->extent_count < BATCH_ROWS || cancel_check(slider->aggregate_call.cancel, err);
}

static bool slide(SpanCall *call, Error *err) {
    static const SliderClass class = {tally_series, unite_series, finish_rate};
    Rates rates = {.ticks = rate_ticks(call->args)};
    Slider slider = {&class, call, sizeof(SeriesSet), &rates};
    if (!slider_start(&slider, &call->args[RATE_SERIES], err) || (rates.rows = tally_sorted_rows(&slider, err)) == NULL)
        return false;
    rates.frame.extents = ARENA_ARRAY(call->span->arena, Extent, slider.key_count + LASTING_EXTENTS, err);
    return rates.frame.extents != NULL && slider_run(&slider, err);
}

static bool prepare_rates(SpanCall *call, Error *err) {
    if (mixes_series(call))
        return slide(call, err);
    CallPlan *plan = arena_copy(call->span->arena, call->plan, sizeof *plan, err);
    if (plan == NULL)
        return false;
    plan->class = &merging_window;
    plan->aggregate = &rate_of_one_series;
    call->plan = plan;
    return merging_window.prepare(call, err);
}

const WindowClass rate_window = {.uses_frames = true, .prepare = prepare_rates, .compute = slider_results};
