/* Storage alone, on counters like those of `perf stat -I 1000 -A` on 20 hosts and of 150 hosts' network interfaces.
 * Usage: storage_bench [PART [SCALE]], where PART is bulk, durable, trickle, late or shapes. */
#include "storage/disk/disk.h"
#include "storage/read/reader.h"
#include "storage/write/writer.h"
#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TIME, HOST, NUMBER, VALUE, MOST_FIELDS = 50, WAVE_MORSELS = 16, MORSEL_BATCHES = 16, NOISE_SIZE = 1 << 16 };

typedef struct {
    const char *name;
    uint32_t hosts, series_per_host, steps, fields;
    bool cumulative, keyless;
    unsigned late_percent;
} Workload;

typedef struct {
    const Workload *workload;
    Writer *writer;
    uint64_t first_row, end_row;
    bool dry; /* Only makes the rows, to learn what that costs. */
} Wave;

static Budget budget;
static Pool *pool;
static Error failure;
static float noise[NOISE_SIZE];

static void need(bool ok) {
    if (!ok) {
        fprintf(stderr, "%s\n", failure.message);
        exit(1);
    }
}

static uint64_t mix(uint64_t a, uint64_t b) {
    uint64_t mixed = (a * UINT64_C(0x9e3779b97f4a7c15) + b) * UINT64_C(0xd6e8feb86659fd93);
    return (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 16;
}

static uint64_t row_count(const Workload *workload) {
    return (uint64_t)workload->hosts * workload->series_per_host * workload->steps;
}

/* The level changes every 200 steps, with noise around it. */
static int64_t value_at(const Workload *workload, uint64_t series, uint64_t step) {
    static const double rates[] = {2.6e9, 3.4e9, 6.1e8, 7.5e6, 4.2e7, 6.3e6, 8e5, 4e4, 900, 300};
    static const int64_t totals[] = {20000000, 10000000, 20000, 10000, 1, 0, 0, 0};
    double wobble = noise[mix(series, step) % NOISE_SIZE];
    if (workload->cumulative)
        return totals[series % 8] * (int64_t)step +
               (totals[series % 8] > 1 ? (int64_t)(wobble * (double)(totals[series % 8] >> 12 | 64)) : 0) + 1000000;
    double level = (double)(mix(series, (step + series) / 200) % 1000 + 3) / 1000;
    return (int64_t)(rates[series % 10] * level * (1 + wobble * 0.12));
}

/* A late row changes places with its series' row 32 steps later. */
static uint64_t step_at(const Workload *workload, uint64_t series, uint64_t step) {
    bool swaps = workload->late_percent > 0 && (step | 32) < workload->steps &&
                 mix(step | 32, series) % 100 < 2 * workload->late_percent;
    return swaps ? step ^ 32 : step;
}

static bool stage_batch(const Wave *wave, size_t worker, uint64_t first, uint32_t rows, Error *err) {
    static _Thread_local int64_t numbers[2 + MOST_FIELDS][BATCH_ROWS];
    static const char names[] = "node-000node-001node-002node-003node-004node-005node-006node-007node-008node-009";
    const Workload *workload = wave->workload;
    uint64_t count = (uint64_t)workload->hosts * workload->series_per_host, series = first % count,
             step = first / count;
    Text hosts[10];
    uint16_t map[BATCH_ROWS];
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        hosts[i] = (Text){names + 8 * i, 8};
    for (uint32_t row = 0, host = (uint32_t)(series / workload->series_per_host),
                  within = series % workload->series_per_host;
         row < rows; row++) {
        uint64_t at = step_at(workload, series, step);
        numbers[0][row] = (int64_t)(1767225600000000 + at * 1001000 + mix(host, at) % 256);
        numbers[1][row] = within + host / 10 * workload->series_per_host;
        numbers[2][row] = value_at(workload, series++, at);
        map[row] = host % 10;
        if (++within == workload->series_per_host) {
            within = 0;
            host++;
        }
        if (series == count) {
            series = host = 0;
            step++;
        }
    }
    Vector vectors[VALUE + MOST_FIELDS] = {vector_flat(TYPE_TIMESTAMP, numbers[0], NULL, rows),
                                           {TYPE_TEXT, SHAPE_DICTIONARY, .size = 10, .values = hosts, .map = map},
                                           vector_flat(TYPE_INTEGER, numbers[1], NULL, rows)};
    for (size_t i = 0; i < workload->fields; i++) {
        for (size_t row = 0; i > 0 && row < rows; row++)
            numbers[2 + i][row] = numbers[2][row] + (int64_t)i;
        vectors[VALUE + i] = vector_flat(TYPE_BIGINT, numbers[2 + i], NULL, rows);
    }
    Batch batch = {rows, VALUE + workload->fields, vectors};
    return wave->dry || writer_stage(wave->writer, worker, first, &batch, err);
}

static bool stage_morsel(void *context, size_t task, size_t worker, Error *err) {
    const Wave *wave = context;
    uint64_t first = wave->first_row + task * MORSEL_BATCHES * BATCH_ROWS;
    for (size_t i = 0; i < MORSEL_BATCHES && first < wave->end_row; i++, first += BATCH_ROWS)
        if (!stage_batch(wave, worker, first, (uint32_t)MIN(wave->end_row - first, BATCH_ROWS), err))
            return false;
    return true;
}

static void run_waves(Wave wave) {
    const uint64_t morsel_rows = (uint64_t)MORSEL_BATCHES * BATCH_ROWS;
    for (; wave.first_row < wave.end_row; wave.first_row += WAVE_MORSELS * morsel_rows) {
        need(pool_run(pool, MIN(divide_up(wave.end_row - wave.first_row, morsel_rows), WAVE_MORSELS), stage_morsel,
                      &wave, &failure));
        need(wave.dry || writer_settle(wave.writer, &failure));
    }
}

static double seconds_since(int64_t start) { return (double)(clock_ns() - start) / 1e9; }

static void insert(Store *store, const Workload *workload, uint64_t first_row, uint64_t end_row) {
    Transaction *transaction = transaction_begin(store, NULL, &failure);
    Writer *writer = writer_create(transaction, workload->name, WRITE_INSERT, NULL, &failure);
    need(writer != NULL);
    run_waves((Wave){workload, writer, first_row, end_row});
    need(writer_finish(writer, NULL, &failure));
    writer_destroy(writer);
    need(transaction_commit(transaction, &failure));
}

/* Returns the seconds that it took. */
static double load(Store *store, const Workload *workload, uint64_t rows_per_commit) {
    static const uint32_t keys[] = {HOST, NUMBER};
    ColumnSchema columns[VALUE + MOST_FIELDS] = {{"ts", TYPE_TIMESTAMP}, {"host", TYPE_TEXT}, {"number", TYPE_INTEGER}};
    char names[MOST_FIELDS][16];
    for (size_t i = 0; i < MOST_FIELDS; i++) {
        snprintf(names[i], sizeof names[i], "value%zu", i);
        columns[VALUE + i] =
            (ColumnSchema){names[i], TYPE_BIGINT, .counter = workload->cumulative ? COUNTER_CUMULATIVE : COUNTER_NONE};
    }
    Schema schema = {workload->name,
                     columns,
                     VALUE + workload->fields,
                     keys,
                     workload->keyless ? 0 : 2,
                     workload->keyless ? NO_COLUMN : TIME};
    Transaction *transaction = transaction_begin(store, NULL, &failure);
    need(transaction_create_table(transaction, &schema, &failure) && transaction_commit(transaction, &failure));
    int64_t start = clock_ns();
    for (uint64_t rows = row_count(workload), first = 0; first < rows; first += MIN(rows_per_commit, rows))
        insert(store, workload, first, first + MIN(rows - first, rows_per_commit));
    return seconds_since(start);
}

typedef struct {
    const Table *table;
    Reader *readers[POOL_MAX_THREADS];
    uint32_t series_per_task;
} Scan;

static bool scan_some(void *context, size_t task, size_t worker, Error *err) {
    const Scan *scan = context;
    uint32_t series[BATCH_ROWS], count = 0, first = (uint32_t)task * scan->series_per_task;
    for (; count < scan->series_per_task && first + count < table_series_count(scan->table); count++)
        series[count] = first + count;
    reader_seek(scan->readers[worker], series, count, 0, ALL_FRAGMENTS);
    for (Batch batch; reader_next(scan->readers[worker], &batch, err);) {
        if (batch.rows == 0)
            return true;
        vector_load(&batch.columns[1]);
    }
    return false;
}

/* The best of five, in milliseconds. */
static double decode(const Table *table, VirtualKind virtual_kind) {
    Scan scan = {table, .series_per_task = MIN(table_series_count(table) / 64 + 1, BATCH_ROWS)};
    ScanColumn columns[] = {{HOST}, {VALUE, virtual_kind}};
    for (size_t i = 0; i < pool_size(pool); i++)
        need((scan.readers[i] = reader_create(table, columns, 2, ALL_TIME, &budget, &failure)) != NULL);
    double best = INFINITY;
    for (int i = 0; i < 5; i++) {
        int64_t start = clock_ns();
        need(pool_run(pool, divide_up(table_series_count(table), scan.series_per_task), scan_some, &scan, &failure));
        best = fmin(best, seconds_since(start) * 1e3);
    }
    for (size_t i = 0; i < pool_size(pool); i++)
        reader_destroy(scan.readers[i]);
    return best;
}

static void measure(const char *label, Workload workload, uint64_t rows_per_commit) {
    int64_t start = clock_ns();
    run_waves((Wave){&workload, NULL, 0, row_count(&workload), true});
    double making = seconds_since(start), rows = (double)row_count(&workload);
    size_t before = budget.used;
    budget.peak = before;
    Store *store = store_open(NULL, &budget, pool, &failure);
    double seconds = load(store, &workload, rows_per_commit);
    const Catalog *catalog = store_snapshot(store);
    printf("%s, rows: %.0f\n", label, rows);
    printf("%s, writing, less making the rows: %.1f ns a row\n", label, (seconds - making) * 1e9 / rows);
    printf("%s, size: %.3f bytes a row\n", label, (double)(budget.used - before) / rows);
    printf("%s, peak: %.0f MB\n", label, (double)(budget.peak - before) / 1e6);
    printf("%s, decoding: %.2f ms\n", label,
           decode(catalog_table_at(catalog, 0), workload.cumulative ? VIRTUAL_INCREMENT : VIRTUAL_NONE));
    catalog_release(catalog);
    store_close(store);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    return remove(path);
}

static void measure_durable(Workload pmu, Workload net) {
    const char *temporary = getenv("TMPDIR");
    char path[4096];
    snprintf(path, sizeof path, "%s/counterdb-bench-XXXXXX", temporary != NULL ? temporary : "/var/tmp");
    need(mkdtemp(path) != NULL);
    double seconds[2];
    for (size_t durable = 0; durable < 2; durable++) {
        Store *store = store_open(durable ? path : NULL, &budget, pool, &failure);
        need(store != NULL);
        seconds[durable] = load(store, &pmu, UINT64_MAX) + load(store, &net, UINT64_MAX);
        store_close(store);
    }
    printf("bulk load in memory: %.3f s\nbulk load in a directory: %.3f s\n", seconds[0], seconds[1]);
    printf("durable over in-memory load: %.2f times\n", seconds[1] / seconds[0]);
    for (size_t i = 0; i < 2; i++) {
        int64_t start = clock_ns();
        Store *store = store_open(path, &budget, pool, &failure);
        need(store != NULL);
        printf("reopening %lu rows from the %s: %.3f s\n", row_count(&pmu) + row_count(&net),
               i == 0 ? "log" : "snapshot", seconds_since(start));
        need(store_checkpoint(store, NULL, &failure));
        store_close(store);
    }
    nftw(path, remove_entry, 4, FTW_DEPTH);
}

static bool is_wanted(const char *part, int argc, char **argv) { return argc < 2 || strcmp(argv[1], part) == 0; }

int main(int argc, char **argv) {
    uint32_t scale = argc > 2 ? (uint32_t)strtoul(argv[2], NULL, 10) : 1;
    Workload pmu = {"pmu", 20, 160, 7200 * scale, 1}, net = {"net", 150, 32, 2160 * scale, 1, true};
    Workload small = {"pmu", 2, 160, 7200, 1}, late = {"pmu", 2, 160, 7200, 1, .late_percent = 5};
    need((pool = pool_create(&budget, 0, &failure)) != NULL);
    for (uint64_t i = 0; i < NOISE_SIZE; i++)
        noise[i] = (float)((double)(mix(i, 1) % 1000 + mix(i, 2) % 1000 + mix(i, 3) % 1000) / 500 - 3);
    if (is_wanted("bulk", argc, argv)) {
        measure("counts", pmu, UINT64_MAX);
        measure("running totals", net, UINT64_MAX);
    }
    if (is_wanted("durable", argc, argv))
        measure_durable(pmu, net);
    if (is_wanted("trickle", argc, argv)) {
        measure("two hosts at once", small, UINT64_MAX);
        measure("two hosts, a row of each series a commit", small, 320);
        measure("one row a commit", (Workload){"pmu", 2, 160, 300, 1}, 1);
    }
    if (is_wanted("late", argc, argv)) {
        measure("two hosts, 5% late, at once", late, UINT64_MAX);
        measure("two hosts, 5% late, a row of each series a commit", late, 320);
    }
    if (is_wanted("shapes", argc, argv)) {
        measure("a million short series", (Workload){"t", 1000, 1000, 10 * scale, 1}, UINT64_MAX);
        measure("ten long series", (Workload){"t", 1, 10, 2000000 * scale, 1}, UINT64_MAX);
        measure("50 counters a row", (Workload){"t", 10, 10, 10000 * scale, MOST_FIELDS}, UINT64_MAX);
        measure("no series key", (Workload){"t", 20, 160, 3000 * scale, 1, .keyless = true}, UINT64_MAX);
    }
    pool_destroy(pool);
    return 0;
}
