#include "storage/write/staged_runs.h"
#include "storage/table/table.h"

/* How many of `count` rows are of the series from their first on, `step` apart. */
static uint32_t count_regular(const uint32_t *series, uint32_t count, uint32_t step) {
    typedef uint32_t Four __attribute__((vector_size(16), aligned(4), may_alias));
    Four expected = (Four){0, step, 2 * step, 3 * step} + series[0];
    uint32_t same = 0;
    for (; same + 8 <= count; same += 8, expected += 8 * step) {
        const Four *found = (const Four *)(series + same);
        if ((UInt128)((found[0] ^ expected) | (found[1] ^ (expected + 4 * step))) != 0)
            break;
    }
    while (same < count && series[same] == series[0] + same * step)
        same++;
    return same;
}

static StagedRun run_from(const StagedBatch *batch, uint32_t begin) {
    enum { WORTH_A_RUN = 32 };
    _Static_assert(MAX_SERIES / PAGE_SERIES <= 1 << 24, "a run has room for its page");
    const uint32_t *series = batch->series, first = series[begin], left = batch->rows - begin;
    uint32_t step = left > 1 && series[begin + 1] == first + 1;
    uint32_t end =
        begin + count_regular(series + begin, step == 1 ? MIN(PAGE_SERIES - first % PAGE_SERIES, left) : left, step);
    RunOrder order = step == 1 ? RUN_IN_TURN : RUN_ONE_SERIES;
    uint32_t far = end + WORTH_A_RUN - 1, rise = far < batch->rows ? series[far] - series[end] : 1;
    bool long_run_follows = rise == 0 || rise == WORTH_A_RUN - 1;
    if (end - begin < WORTH_A_RUN && !long_run_follows)
        for (; end < batch->rows && (series[end] ^ first) < PAGE_SERIES; end++)
            order = RUN_IRREGULAR;
    return (StagedRun){batch, first / PAGE_SERIES, first % PAGE_SERIES, order, (uint16_t)begin, (uint16_t)end};
}

uint32_t runs_find(const StagedBatch *batch, StagedRun *out) {
    uint32_t count = 0;
    for (uint32_t begin = 0; begin < batch->rows; begin = out[count++].end)
        out[count] = run_from(batch, begin);
    return count;
}

bool rows_order_by_page(const uint32_t *series, uint32_t rows, uint16_t *order) {
    enum { MOST_PAGES = 128, RUNS_PER_PAGE = 3, FEW_RUNS = 32 };
    uint32_t changes = 0, low = UINT32_MAX, high = 0;
    for (size_t row = 1; row < rows; row++)
        changes += (series[row] ^ series[row - 1]) >= PAGE_SERIES;
    for (size_t row = 0; changes > FEW_RUNS && row < rows; row++) {
        low = MIN(low, series[row] / PAGE_SERIES);
        high = MAX(high, series[row] / PAGE_SERIES);
    }
    if (changes <= FEW_RUNS || high - low >= MIN(changes / RUNS_PER_PAGE, MOST_PAGES))
        return false;
    uint16_t starts[MOST_PAGES + 1] = {0};
    for (size_t row = 0; row < rows; row++)
        starts[series[row] / PAGE_SERIES - low + 1]++;
    for (size_t page = 1; page <= high - low; page++)
        starts[page] += starts[page - 1];
    for (size_t row = 0; row < rows; row++)
        order[starts[series[row] / PAGE_SERIES - low]++] = (uint16_t)row;
    return true;
}

bool runs_sort_by_page(StagedRun **runs, size_t count, size_t page_count, Budget *budget, Error *err) {
    enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
    StagedRun *from = *runs, *to = memory_alloc(budget, count * sizeof *to, err);
    if (to == NULL)
        return false;
    for (unsigned shift = 0; (page_count - 1) >> shift != 0; shift += DIGIT_BITS) {
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].page >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[(from[i].page >> shift) % DIGITS]++] = from[i];
        *runs = to;
        to = from;
        from = *runs;
    }
    memory_free(to);
    return true;
}
