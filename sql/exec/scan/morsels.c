#include "sql/exec/scan/morsels.h"
#include "sql/session/optimizations.h"
#include "storage/read/lining_up.h"
#include <math.h>

enum { MIN_MORSEL_ROWS = 8 * BATCH_ROWS, MAX_MORSEL_ROWS = 128 * BATCH_ROWS, MORSELS_PER_WORKER = 16 };
enum {
    PACKED_ROWS = BATCH_ROWS / 16, /* Series of up to so many rows lie in packs. */
    UNTILED_ROWS = BATCH_ROWS / 2  /* Up to this mean length, a page is cut between series without a look at each. */
};

typedef struct {
    Operator *scan;
    ScanMorsels *out;
    uint64_t morsel_rows;
    uint32_t tile_blocks;
    Request request;
} Cutter;

static bool add_morsel(Cutter *cutter, Tile tile, Error *err) {
    return tile.count == 0 || ARENA_PUSH(&cutter->scan->arena, cutter->out->tiles, cutter->out->count, tile, err);
}

/* Cuts series of up to `blocks` blocks into tiles, so that blocks of the same time are read close together. */
static bool add_tiles(Cutter *cutter, const uint32_t *series, uint32_t count, uint32_t blocks, Error *err) {
    uint32_t morsel_blocks = (uint32_t)(cutter->morsel_rows / BATCH_ROWS);
    uint32_t depth = count > 1 ? cutter->tile_blocks : morsel_blocks, width = MAX(morsel_blocks / depth, 1);
    for (uint32_t begin = 0; begin < blocks; begin += depth)
        for (uint32_t first = 0; first < count; first += width)
            if (!add_morsel(cutter, (Tile){series + first, MIN(width, count - first), begin, begin + depth}, err))
                return false;
    return true;
}

/* How many series from the first on line up with it. Raises `info->fragments` to the most that any has. */
static uint32_t count_lined_up(const Table *table, const uint32_t *series, uint32_t available, SeriesInfo *info) {
    uint32_t count = 1;
    for (; count < available && info->time_block != NULL; count++) {
        SeriesInfo next = table_series_info(table, series[count]);
        if (next.time_block != info->time_block)
            break;
        info->fragments = MAX(info->fragments, next.fragments);
    }
    return count;
}

/* For series so short that a look at each would cost much of the time to read them. */
static bool cut_evenly(Cutter *cutter, const SeriesPage *page, Error *err) {
    enum { KEPT_TOGETHER = 64 }; /* They may share a pack. */
    uint32_t width = round_up(divide_up(page->count, page->rows / cutter->morsel_rows + 1), KEPT_TOGETHER);
    for (uint32_t first = 0; first < page->count; first += width)
        if (!add_morsel(cutter, (Tile){page->series + first, MIN(width, page->count - first), 0, ALL_FRAGMENTS}, err))
            return false;
    return true;
}

static bool cut_page(Cutter *cutter, const SeriesPage *page, Error *err) {
    const Table *table = cutter->scan->plan->scan.table;
    if (page->rows <= MAX(cutter->morsel_rows, (uint64_t)page->count * UNTILED_ROWS))
        return cut_evenly(cutter, page, err);
    Tile open = {page->series, 0, 0, ALL_FRAGMENTS};
    uint64_t open_rows = 0;
    const void *time_block = NULL;
    for (uint32_t i = 0; i < page->count;) {
        SeriesInfo info = table_series_info(table, page->series[i]);
        uint32_t tiled = 0;
        if (cutter->request.any_order && info.fragments > cutter->tile_blocks &&
            use_optimization(cutter->scan->query->session, OPTIMIZE_SCAN_TILES))
            tiled = count_lined_up(table, page->series + i, page->count - i, &info);
        else if (!cutter->request.whole_series && info.rows > cutter->morsel_rows)
            tiled = 1;
        /* Series that line up are worth keeping on one thread. */
        bool continues = cutter->request.any_order && time_block != NULL && info.time_block == time_block;
        time_block = info.time_block;
        if (tiled > 0 || open_rows >= cutter->morsel_rows * (continues ? 3 : 1)) {
            if (!add_morsel(cutter, open, err) || !add_tiles(cutter, page->series + i, tiled, info.fragments, err))
                return false;
            i += tiled;
            open = (Tile){page->series + i, 0, 0, ALL_FRAGMENTS};
            open_rows = 0;
        } else {
            open.count++;
            open_rows += info.rows;
            i++;
        }
    }
    return add_morsel(cutter, open, err);
}

/* Where only a little of each series is read, its length does not matter. */
static bool cut_by_count(Cutter *cutter, const ScanTarget *target, Error *err) {
    enum { FEWEST_ENDS = 256 };
    const ScanPlan *plan = &cutter->scan->plan->scan;
    uint32_t fewest = target->rest == NULL && plan->ends.value_count == 0 ? FEWEST_ENDS : 1;
    uint32_t width = (uint32_t)MAX(target->series_count / (4 * cutter->scan->query->worker_count), fewest);
    for (const SeriesPage *page = target->pages; page < target->pages + target->page_count; page++)
        for (uint32_t first = 0; first < page->count; first += width)
            if (!add_morsel(cutter, (Tile){page->series + first, MIN(width, page->count - first), 0, ALL_FRAGMENTS},
                            err))
                return false;
    return true;
}

static bool gives_shared_field(const ScanPlan *scan, ColumnId id) {
    int32_t column = scan_stored_column(scan, id);
    return column != NO_COLUMN && table_column_is_shared(scan->table, (uint32_t)column);
}

bool scan_groups_by_time(const Plan *plan) {
    for (uint32_t i = 0; plan->request.any_order && i < plan->outputs.count; i++)
        if (scan_gives_time(&plan->scan, plan->outputs.ids[i]) || gives_shared_field(&plan->scan, plan->outputs.ids[i]))
            return true;
    return false;
}

bool scan_measure_range(Operator *op, ScanTarget *target, Error *err) {
    const Table *table = op->plan->scan.table;
    const Session *session = op->query->session;
    bool is_cut = target->range.min > INT64_MIN || target->range.max < INT64_MAX;
    if (!is_cut || target->series_count < 2 ||
        target->rows <= target->series_count * threshold(session, PACKED_ROWS, 0) ||
        !optimization_enabled(session, OPTIMIZE_SHORT_RANGES))
        return true;
    uint64_t *rows = arena_alloc(&op->arena, target->page_count * sizeof *rows, err);
    if (rows == NULL)
        return false;
    for (size_t i = 0; i < target->page_count; i++) {
        const SeriesPage *page = &target->pages[i];
        double share = table_share_in_range(table, page->series, page->count, target->range);
        rows[i] = (uint64_t)ceil(share * (double)page->rows);
        if (rows[i] > (uint64_t)page->count * UNTILED_ROWS)
            return true;
    }
    target->is_short = use_optimization(session, OPTIMIZE_SHORT_RANGES);
    target->rows = 0;
    for (size_t i = 0; i < target->page_count; i++)
        target->rows += target->pages[i].rows = rows[i];
    return true;
}

bool scan_cut_morsels(Operator *scan, ScanTarget *target, ScanMorsels *out, Error *err) {
    const Session *session = scan->query->session;
    Cutter cutter = {scan, out, .request = scan->plan->request,
                     .tile_blocks = (uint32_t)threshold(session, TILE_BLOCKS, 1)};
    if (scan->plan->method == METHOD_SERIES_ENDS || target->one_instant)
        return cut_by_count(&cutter, target, err);
    bool in_order = cutter.request.serial || cutter.request.in_waves;
    uint64_t share = target->rows / (MORSELS_PER_WORKER * scan->query->worker_count);
    cutter.morsel_rows = MAX(MIN(share, in_order ? MAX_MORSEL_ROWS / 4 : MAX_MORSEL_ROWS),
                             threshold(session, MIN_MORSEL_ROWS, BATCH_ROWS));
    if (scan_groups_by_time(scan->plan) && !scan_cluster_series(scan, target, err))
        return false;
    for (size_t i = 0; i < target->page_count; i++)
        if (!cut_page(&cutter, &target->pages[i], err))
            return false;
    return true;
}
