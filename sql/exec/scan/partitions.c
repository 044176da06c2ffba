/* Brings together the series that agree in some key columns, by a stable counting sort into partitions. A scan then
 * either gives whole partitions as morsels, so that no two share a group, or only reads the series in that order.
 * Where the time is among the groups' keys too, partitions of long series are cut further, into ranges of time. */
#include "sql/exec/scan/morsels.h"
#include "sql/session/optimizations.h"

enum { PACKED_ROWS = BATCH_ROWS / 16, MORSEL_ROWS = 32 * BATCH_ROWS, MORSELS_PER_WORKER = 3 };

typedef struct {
    uint64_t rows;
    uint32_t series;
    uint32_t next;    /* The place of its next series in the sorted list. */
    uint32_t sort_as; /* The partition among whose series its own are listed. */
} Partition;

typedef struct {
    Operator *scan;
    const ScanTarget *target;
    Partitioning by;
    uint16_t (*partition_of)[BATCH_ROWS]; /* For each page's series. */
    Partition *partitions;
    size_t count;
    uint32_t *sorted;
} Partitioner;

static bool partition_page(void *context, Worker *worker, size_t index, Error *err) {
    const Partitioner *self = context;
    const SeriesPage *page = &self->target->pages[index];
    table_partition(self->scan->plan->scan.table, &self->by, page->series, page->count, self->partition_of[index]);
    return true;
}

/* Counts each partition's series and rows. Where series are short, their mean length is near enough. */
static bool measure_partitions(Partitioner *self, Error *err) {
    Arena *arena = &self->scan->arena;
    const ScanTarget *target = self->target;
    self->count = MIN(self->by.combinations, MAX_PARTITIONS);
    if ((self->partitions = ARENA_ARRAY(arena, Partition, self->count, err)) == NULL ||
        (self->sorted = arena_alloc(arena, target->series_count * sizeof *self->sorted, err)) == NULL ||
        (self->partition_of = arena_alloc(arena, target->page_count * sizeof *self->partition_of, err)) == NULL ||
        !operator_tasks(self->scan, target->page_count, partition_page, self, err))
        return false;
    for (size_t index = 0; index < target->page_count; index++) {
        const SeriesPage *page = &target->pages[index];
        uint64_t mean = page->rows / MAX(page->count, 1);
        for (size_t i = 0; i < page->count; i++) {
            Partition *partition = &self->partitions[self->partition_of[index][i]];
            partition->series++;
            partition->rows +=
                mean <= BATCH_ROWS / 2 ? mean : table_series_info(self->scan->plan->scan.table, page->series[i]).rows;
        }
    }
    for (uint32_t i = 0, placed = 0; i < self->count; placed += self->partitions[i++].series) {
        self->partitions[i].next = placed;
        self->partitions[i].sort_as = i;
    }
    return true;
}

static void sort_series(const Partitioner *self) {
    for (size_t index = 0; index < self->target->page_count; index++) {
        for (size_t i = 0; i < self->target->pages[index].count; i++) {
            Partition *partition = &self->partitions[self->partitions[self->partition_of[index][i]].sort_as];
            self->sorted[partition->next++] = self->target->pages[index].series[i];
        }
    }
}

/* Series that are short enough to share a pack are sorted only by morsel, since a pack should be read once. */
static bool make_morsels(Partitioner *self, ScanMorsels *out, Error *err) {
    bool packed = self->target->rows <= (uint64_t)self->target->series_count * PACKED_ROWS;
    uint64_t rows = 0, enough = threshold(self->scan->query->session, MORSEL_ROWS, 8);
    for (uint32_t i = 0, first = 0; i < self->count; i++) {
        Partition *partition = &self->partitions[i];
        partition->sort_as = packed ? first : i;
        rows += partition->rows;
        if (rows < enough && i + 1 < self->count)
            continue;
        uint32_t begin = self->partitions[first].next;
        Tile tile = {self->sorted + begin, partition->next + partition->series - begin, 0, ALL_FRAGMENTS};
        if (!ARENA_PUSH(&self->scan->arena, out->tiles, out->count, tile, err))
            return false;
        first = i + 1;
        rows = 0;
    }
    sort_series(self);
    return true;
}

/* Ends a tile before every few blocks of its first series, whose times `reader` gives. */
static bool cut_by_time(const Partitioner *self, Reader *reader, Tile tile, ScanMorsels *out, Error *err) {
    Arena *arena = &self->scan->arena;
    uint64_t depth = threshold(self->scan->query->session, MORSEL_ROWS / BATCH_ROWS / tile.count, 1);
    depth = MIN(MAX(depth, 1), TILE_BLOCKS);
    TimeRange rest = self->target->range;
    reader_seek(reader, tile.series, 1, 0, ALL_FRAGMENTS);
    Batch batch = {.rows = 1};
    for (uint64_t block = 0; batch.rows > 0; block++) {
        if (!reader_next(reader, &batch, err))
            return false;
        if (batch.rows > 0 && (block == 0 || block % depth != 0))
            continue;
        TimeRange times = {rest.min, batch.rows > 0 ? batch.columns->min - 1 : rest.max};
        if ((tile.times = arena_copy(arena, &times, sizeof times, err)) == NULL ||
            !ARENA_PUSH(arena, out->tiles, out->count, tile, err))
            return false;
        rest.min = batch.rows > 0 ? batch.columns->min : rest.min;
    }
    return true;
}

/* The first series' blocks are a fair measure of the others' only if they began together. */
static bool partitions_line_up(const Partitioner *self) {
    const Table *table = self->scan->plan->scan.table;
    for (const Partition *partition = self->partitions; partition < self->partitions + self->count; partition++)
        for (uint32_t i = partition->next - partition->series; i + 1 < partition->next; i++)
            if (table_series_info(table, self->sorted[i]).time_block !=
                table_series_info(table, self->sorted[i + 1]).time_block)
                return false;
    return true;
}

static bool make_morsels_by_time(Partitioner *self, ScanMorsels *out, Error *err) {
    const Table *table = self->scan->plan->scan.table;
    sort_series(self);
    if (!partitions_line_up(self) || !use_optimization(self->scan->query->session, OPTIMIZE_TIME_PARTITIONS))
        return true;
    ScanColumn time = {(uint32_t)table_schema(table)->time};
    Reader *reader = reader_create(table, &time, 1, self->target->range, &self->scan->budget, err);
    bool done = reader != NULL;
    for (const Partition *part = self->partitions; done && part < self->partitions + self->count; part++) {
        Tile tile = {self->sorted + part->next - part->series, part->series, 0, ALL_FRAGMENTS};
        done = tile.count == 0 || cut_by_time(self, reader, tile, out, err);
    }
    reader_destroy(reader);
    if (out->count < MORSELS_PER_WORKER * self->scan->query->worker_count)
        *out = (ScanMorsels){0};
    return done;
}

bool scan_cut_partitions(Operator *scan, const ScanTarget *target, ScanMorsels *out, Error *err) {
    const Session *session = scan->query->session;
    Request request = scan->plan->request;
    /* Longer series gain more from tiles, which keep one range of time in the cache. */
    if (target->rows < threshold(session, MIN_PARTITIONED_ROWS, 1) ||
        (!request.partition_times && target->rows > (uint64_t)target->series_count * LONGEST_PARTITIONED_SERIES))
        return true;
    Partitioner self = {scan, target, table_partitioning(scan->plan->scan.table, request.partition_keys)};
    if (!measure_partitions(&self, err))
        return false;
    if (request.partition_times)
        return make_morsels_by_time(&self, out, err);
    for (size_t i = 0; i < self.count; i++)
        if (self.partitions[i].rows > target->rows / (MORSELS_PER_WORKER * scan->query->worker_count))
            return true;
    return !use_optimization(session, OPTIMIZE_PARTITIONWISE_AGGREGATION) || make_morsels(&self, out, err);
}

bool scan_cluster_series(Operator *scan, ScanTarget *target, Error *err) {
    const Plan *plan = scan->plan;
    uint64_t keys = 0;
    for (uint32_t i = 0; i < plan->outputs.count; i++)
        keys |= plan_key_bit(plan, plan->outputs.ids[i]);
    Partitioner self = {scan, target, table_partitioning(plan->scan.table, keys)};
    if (self.by.combinations <= 1 || self.by.combinations >= target->series_count ||
        target->rows <= target->series_count * threshold(scan->query->session, PACKED_ROWS, 1) ||
        !use_optimization(scan->query->session, OPTIMIZE_SERIES_CLUSTERING))
        return true;
    if (!measure_partitions(&self, err))
        return false;
    sort_series(&self);
    target->page_count = divide_up(target->series_count, BATCH_ROWS);
    for (uint32_t i = 0, first = 0; i < target->page_count; i++, first += BATCH_ROWS) {
        uint32_t count = MIN(target->series_count - first, BATCH_ROWS);
        target->pages[i] = (SeriesPage){self.sorted + first, count, target->rows / target->series_count * count};
    }
    return true;
}
