/* The counters of a fleet of hosts. */
#include "bench/race/generate.h"
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    double per_second, noise;
} Counter;

static const Counter EVENTS[] = {
    {"cycles", 2.6e9, 0.02},          {"instructions", 3.4e9, 0.06},     {"branches", 6.1e8, 0.06},
    {"branch-misses", 7.5e6, 0.12},   {"cache-references", 4.2e7, 0.15}, {"cache-misses", 6.3e6, 0.25},
    {"dTLB-load-misses", 8.0e5, 0.3}, {"iTLB-load-misses", 4.0e4, 0.3},  {"page-faults", 9.0e2, 0.6},
    {"context-switches", 3.0e2, 0.3},
};
static const Counter METRICS[] = {
    {"rx_bytes", 2e6},    {"tx_bytes", 1e6},     {"rx_packets", 2e3},   {"tx_packets", 1e3},
    {"rx_dropped", 0.02}, {"tx_dropped", 0.001}, {"rx_errors", 0.0005}, {"tx_errors", 0},
};

enum { WIDE_COUNTERS = 40, WIDE_GAUGES = 10, LONGEST_DELAY = 256, ROW_MAX = 1024 };

typedef enum { TABLE_PMU, TABLE_NET, TABLE_WIDE } TableKind;

typedef struct {
    char *text;
    size_t size;
    FILE *file;
} Delayed;

typedef struct {
    TableKind kind;
    Order order;
    Draws draws, late_draws; /* Apart, so that lateness changes only the order of the rows. */
    int64_t *clocks;         /* For each host. */
    double *loads;           /* For each unit: from idle to busy. */
    int64_t *totals;         /* For each series of `net`. */
    bool statement_open;
    Delayed delayed[LONGEST_DELAY];
} Fleet;

static int64_t poisson(Fleet *fleet, double mean) {
    if (mean > 20)
        return (int64_t)(mean + sqrt(mean) * normal(&fleet->draws));
    int64_t count = 0;
    for (double product = uniform(&fleet->draws), limit = exp(-mean); product > limit; count++)
        product *= uniform(&fleet->draws);
    return count;
}

static int64_t event_count(Fleet *fleet, size_t host, size_t event, double load) {
    double mix = 0.7 + 0.6 * (double)(hash_word(host, event) % 1000) / 1000;
    return (int64_t)(load * EVENTS[event].per_second * mix * exp(EVENTS[event].noise * normal(&fleet->draws)));
}

static void write_row(Fleet *fleet, const char *row, size_t size) {
    if (fleet->order.inserts)
        printf(fleet->statement_open ? ",(" : "INSERT INTO %s VALUES (", fleet->order.table);
    fleet->statement_open = true;
    fwrite_unlocked(row, 1, size, stdout);
    putchar_unlocked(fleet->order.inserts ? ')' : '\n');
}

static void end_statement(Fleet *fleet) {
    if (fleet->order.inserts && fleet->statement_open)
        puts(";");
    fleet->statement_open = false;
}

static void add_row(Fleet *fleet, size_t step, const char *row, const char *end) {
    if (fleet->order.late_share == 0 || uniform(&fleet->late_draws) >= fleet->order.late_share) {
        write_row(fleet, row, (size_t)(end - row));
        return;
    }
    size_t delay = 1 + (size_t)(uniform(&fleet->late_draws) * (LONGEST_DELAY - 1));
    Delayed *delayed = &fleet->delayed[(step + delay) % LONGEST_DELAY];
    if (delayed->file == NULL && (delayed->file = open_memstream(&delayed->text, &delayed->size)) == NULL)
        exit(1);
    fprintf(delayed->file, "%.*s\n", (int)(end - row), row);
}

static void write_delayed(Fleet *fleet, size_t step) {
    Delayed *delayed = &fleet->delayed[step % LONGEST_DELAY];
    if (delayed->file == NULL)
        return;
    fclose(delayed->file);
    for (char *row = delayed->text, *end = NULL; (end = strchr(row, '\n')) != NULL; row = end + 1)
        write_row(fleet, row, (size_t)(end - row));
    end_statement(fleet);
    free(delayed->text);
    *delayed = (Delayed){0};
}

static char *add_name(const Fleet *fleet, char *at, const char *name) {
    const char *quote = fleet->order.inserts ? "'" : "";
    return stpcpy(stpcpy(stpcpy(stpcpy(at, ","), quote), name), quote);
}

static void write_unit(Fleet *fleet, size_t step, size_t host, size_t unit, const char *row, char *at) {
    double load = step_load(&fleet->draws, &fleet->loads[host * fleet->order.units + unit]);
    if (fleet->kind == TABLE_NET) {
        char device[32];
        snprintf(device, sizeof device, "eth%zu", unit);
        at = add_name(fleet, at, device);
        int64_t *totals = &fleet->totals[(host * fleet->order.units + unit) * COUNT_OF(METRICS)];
        for (size_t i = 0; i < COUNT_OF(METRICS); i++) {
            totals[i] += poisson(fleet, load * METRICS[i].per_second * (step == 0 ? 200000 : 10));
            add_row(fleet, step, row, add_integer(add_name(fleet, at, METRICS[i].name), totals[i]));
        }
        return;
    }
    at = add_integer(at, (int64_t)unit);
    for (size_t i = 0; fleet->kind == TABLE_PMU && i < COUNT_OF(EVENTS); i++)
        add_row(fleet, step, row, add_integer(add_name(fleet, at, EVENTS[i].name), event_count(fleet, host, i, load)));
    if (fleet->kind == TABLE_WIDE) {
        for (size_t i = 0; i < WIDE_COUNTERS; i++)
            at = add_integer(at, event_count(fleet, host, i % COUNT_OF(EVENTS), load));
        for (size_t i = 0; i < WIDE_GAUGES; i++) {
            double gauge = 35 + 50 * load + 2 * normal(&fleet->draws);
            at = add_value(at, TYPE_DOUBLE, (Datum){.f = i % 2 == 0 ? round(gauge * 100) / 100 : gauge});
        }
        add_row(fleet, step, row, at);
    }
}

static void write_host(Fleet *fleet, size_t step, size_t host) {
    bool scraped = fleet->kind == TABLE_NET;
    int64_t *clock = &fleet->clocks[host];
    if (step == 0)
        *clock = START + (int64_t)(uniform(&fleet->draws) * 1000) * 1000;
    *clock += scraped ? 10 * MICROS_PER_SECOND
                      : 1001000 + (int64_t)(-60 * log(1e-9 + uniform(&fleet->draws) * uniform(&fleet->draws)));
    int64_t time =
        *clock + (scraped && uniform(&fleet->draws) < 0.1 ? (int64_t)(uniform(&fleet->draws) * 8) * 1000 : 0);
    if (scraped && uniform(&fleet->draws) < 0.002)
        return;
    size_t series = fleet->order.units * COUNT_OF(METRICS);
    if (scraped && uniform(&fleet->draws) < 0.3 / (double)fleet->order.steps)
        memset(fleet->totals + host * series, 0, series * sizeof *fleet->totals);

    char row[ROW_MAX], buffer[DATUM_TEXT_MAX], stamp[DATUM_TEXT_MAX], name[32];
    snprintf(stamp, sizeof stamp, "%.*s", TEXT_ARGS(datum_format(TYPE_TIMESTAMP, (Datum){.i = time}, buffer)));
    snprintf(name, sizeof name, "node-%03zu", host);
    char *at = add_name(fleet, add_name(fleet, row, stamp), name);
    for (size_t unit = 0; unit < fleet->order.units; unit++)
        write_unit(fleet, step, host, unit, row + 1, at);
    end_statement(fleet);
}

bool write_fleet(const Order *order) {
    Fleet fleet = {strcmp(order->table, "net") == 0    ? TABLE_NET
                   : strcmp(order->table, "wide") == 0 ? TABLE_WIDE
                                                       : TABLE_PMU,
                   *order,
                   .draws.seed = 1,
                   .late_draws.seed = 2,
                   .clocks = calloc(order->hosts, sizeof *fleet.clocks),
                   .loads = calloc(order->hosts * order->units, sizeof *fleet.loads),
                   .totals = calloc(order->hosts * order->units * COUNT_OF(METRICS), sizeof *fleet.totals)};
    bool ok = fleet.clocks != NULL && fleet.loads != NULL && fleet.totals != NULL;
    for (size_t step = 0; ok && step < order->steps + LONGEST_DELAY; step++) {
        for (size_t host = 0; step < order->steps && host < order->hosts; host++)
            write_host(&fleet, step, host);
        write_delayed(&fleet, step);
    }
    free(fleet.clocks);
    free(fleet.loads);
    free(fleet.totals);
    return ok;
}

bool write_hosts(const Order *order) {
    static const char *const models[] = {"skylake", "icelake", "zen3"};
    for (size_t i = 0; i < order->hosts; i++)
        printf("node-%03zu,rack-%zu,%s\n", i, i % 7, models[i % COUNT_OF(models)]);
    return true;
}
