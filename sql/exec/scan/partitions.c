/* Morsels that each hold whole classes of series: all those that agree in the keys that an aggregate groups by. */
#include "sql/exec/scan/morsels.h"
#include "sql/session/optimizations.h"

enum { MORSEL_ROWS = 32 * BATCH_ROWS, MORSELS_PER_WORKER = 3, LONGEST_SERIES = 16 * BATCH_ROWS };

typedef struct {
    uint64_t rows;
    uint32_t series;
    uint32_t next; /* The place of its next series in the sorted list. */
} Class;

typedef struct {
    Operator *scan;
    const ScanTarget *target;
    Classes by;
    uint32_t series_count;
    uint16_t (*class_of)[BATCH_ROWS]; /* For each page's series. */
    Class *classes;
    size_t class_count;
} Partitioner;

static bool classify_page(void *context, Worker *worker, size_t index, Error *err) {
    const Partitioner *partitioner = context;
    const SeriesPage *page = &partitioner->target->pages[index];
    table_classify(partitioner->scan->plan->scan.table, &partitioner->by, page->series, page->count,
                   partitioner->class_of[index]);
    return true;
}

/* Where series are short, their mean length is near enough. */
static void weigh_classes(const Partitioner *partitioner) {
    for (size_t index = 0; index < partitioner->target->page_count; index++) {
        const SeriesPage *page = &partitioner->target->pages[index];
        uint64_t mean = page->rows / MAX(page->count, 1);
        for (size_t i = 0; i < page->count; i++) {
            Class *class = &partitioner->classes[partitioner->class_of[index][i]];
            class->series++;
            class->rows += mean <= BATCH_ROWS / 2
                               ? mean
                               : table_series_info(partitioner->scan->plan->scan.table, page->series[i]).rows;
        }
    }
}

static bool is_balanced(const Partitioner *partitioner) {
    uint64_t most = partitioner->target->rows / (MORSELS_PER_WORKER * partitioner->scan->query->worker_count);
    for (size_t i = 0; i < partitioner->class_count; i++)
        if (partitioner->classes[i].rows > most)
            return false;
    return true;
}

/* Series are sorted by class, so that those which line up are neighbours. But those that share packs are sorted only
 * by morsel, since a pack should be read once. */
static bool deal(Partitioner *partitioner, ScanMorsels *out, Error *err) {
    Arena *arena = &partitioner->scan->arena;
    uint32_t *series = arena_alloc(arena, partitioner->series_count * sizeof *series, err), placed = 0;
    uint16_t *leaders = series != NULL ? arena_alloc(arena, partitioner->class_count * sizeof *leaders, err) : NULL;
    if (leaders == NULL)
        return false;
    bool packed = partitioner->target->rows <= (uint64_t)partitioner->series_count * (BATCH_ROWS / 16);
    for (size_t i = 0, first = 0, rows = 0; i < partitioner->class_count; i++) {
        Class *class = &partitioner->classes[i];
        leaders[i] = (uint16_t)(packed ? first : i);
        class->next = placed;
        placed += class->series;
        rows += class->rows;
        if (rows < threshold(partitioner->scan->query->session, MORSEL_ROWS, 8) && i + 1 < partitioner->class_count)
            continue;
        uint32_t begin = partitioner->classes[first].next;
        if (!ARENA_PUSH(arena, out->tiles, out->count, ((Tile){series + begin, placed - begin, 0, ALL_BLOCKS}), err))
            return false;
        first = i + 1;
        rows = 0;
    }
    for (size_t index = 0; index < partitioner->target->page_count; index++)
        for (size_t i = 0; i < partitioner->target->pages[index].count; i++)
            series[partitioner->classes[leaders[partitioner->class_of[index][i]]].next++] =
                partitioner->target->pages[index].series[i];
    return true;
}

bool scan_cut_by_keys(Operator *scan, const ScanTarget *target, ScanMorsels *out, Error *err) {
    Partitioner partitioner = {scan, target, table_classes(scan->plan->scan.table, scan->plan->request.partition_keys)};
    for (size_t i = 0; i < target->page_count; i++)
        partitioner.series_count += target->pages[i].count;
    /* Very long series are better cut across. */
    if (target->rows < threshold(scan->query->session, MIN_PARTITIONED_ROWS, 1) ||
        target->rows > (uint64_t)partitioner.series_count * LONGEST_SERIES)
        return true;
    partitioner.class_count = MIN(partitioner.by.combinations, MAX_CLASSES);
    if ((partitioner.classes = ARENA_ARRAY(&scan->arena, Class, partitioner.class_count, err)) == NULL ||
        (partitioner.class_of = arena_alloc(&scan->arena, target->page_count * sizeof *partitioner.class_of, err)) ==
            NULL ||
        !operator_tasks(scan, target->page_count, classify_page, &partitioner, err))
        return false;
    weigh_classes(&partitioner);
    return !is_balanced(&partitioner) || !use_optimization(scan->query->session, OPTIMIZE_PARTITIONWISE_AGGREGATION) ||
           deal(&partitioner, out, err);
}
