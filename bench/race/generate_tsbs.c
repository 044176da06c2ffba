/* Gauges shaped like those of the public Time Series Benchmark Suite (timescale/tsbs): its cases cpu-only and iot.
 * Each is a random walk between 0 and a limit. */
#include "bench/race/generate.h"
#include <stdio.h>
#include <stdlib.h>

enum { CPU_GAUGES = 10, ROW_MAX = 512 };

typedef struct {
    double limit, largest_step, scale; /* The last is ten to the number of its decimals. */
} Gauge;

static const Gauge TRUCK_GAUGES[] = {{90, 0.005, 1e5}, {180, 0.005, 1e5}, {5000, 10, 1}, {100, 10, 1},
                                     {50, 5, 10},      {1, 0.01, 1e3},    {5000, 20, 1}};

static double walk(double *level, double step, double limit) { return *level = fmin(fmax(*level + step, 0), limit); }

static char *start_row(char *row, size_t step) {
    return add_value(row, TYPE_TIMESTAMP, (Datum){.i = START + (int64_t)step * 10 * MICROS_PER_SECOND});
}

/* Leaves out the comma before the first field. */
static void end_row(const char *row, char *at) {
    *at++ = '\n';
    fwrite_unlocked(row + 1, 1, (size_t)(at - row - 1), stdout);
}

bool write_cpu(const Order *order) {
    Draws draws = {1};
    double *levels = calloc(order->hosts * CPU_GAUGES, sizeof *levels);
    for (size_t step = 0; levels != NULL && step < order->steps; step++) {
        char row[ROW_MAX], *after_time = start_row(row, step);
        for (size_t host = 0; host < order->hosts; host++) {
            char *at = after_time + sprintf(after_time, ",host_%zu", host);
            for (double *level = &levels[host * CPU_GAUGES]; level < &levels[(host + 1) * CPU_GAUGES]; level++)
                at = add_integer(at, (int64_t)walk(level, step == 0 ? 100 * uniform(&draws) : normal(&draws), 100));
            end_row(row, at);
        }
    }
    bool ok = levels != NULL;
    free(levels);
    return ok;
}

static char *add_readings(char *at, double *levels, bool is_first, Draws *draws) {
    for (const Gauge *gauge = TRUCK_GAUGES; gauge < TRUCK_GAUGES + COUNT_OF(TRUCK_GAUGES); gauge++, levels++) {
        double draw = uniform(draws), step = is_first ? draw * gauge->limit : (2 * draw - 1) * gauge->largest_step;
        Datum reading = {.f = round(walk(levels, step, gauge->limit) * gauge->scale) / gauge->scale};
        at = uniform(draws) < 0.01 ? stpcpy(at, ",") : add_value(at, TYPE_DOUBLE, reading);
    }
    return at;
}

bool write_readings(const Order *order) {
    Draws draws = {2};
    double *levels = calloc(order->hosts * COUNT_OF(TRUCK_GAUGES), sizeof *levels);
    for (size_t step = 0; levels != NULL && step < order->steps; step++) {
        char row[ROW_MAX], *after_time = start_row(row, step);
        for (size_t truck = 0; truck < order->hosts; truck++) {
            char *at = add_readings(add_integer(after_time, (int64_t)truck), &levels[truck * COUNT_OF(TRUCK_GAUGES)],
                                    step == 0, &draws);
            if (uniform(&draws) > 0.1)
                end_row(row, at);
        }
    }
    bool ok = levels != NULL;
    free(levels);
    return ok;
}

bool write_trucks(const Order *order) {
    static const char *const fleets[] = {"East", "West", "North", "South"};
    static const char *const models[] = {"F-150,2000", "G-2000,5000", "H-2,1500"};
    for (size_t i = 0; i < order->hosts; i++)
        printf("%zu,truck_%zu,%s,%s\n", i, i, fleets[i % COUNT_OF(fleets)], models[i % COUNT_OF(models)]);
    return true;
}
