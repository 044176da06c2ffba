/* Writes one of the race's synthetic tables to standard output, in constant memory for each series.
 *
 *     generate TABLE HOSTS UNITS STEPS [csv|inserts] [LATE_PERCENT]
 *
 * UNITS are a host's CPUs or devices. The last two arguments are for pmu, net and wide: `inserts` writes a statement
 * for each host and step, with one row for each series. */
#include "bench/race/generate.h"
#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *table, *about;
    Generator *write;
} TABLES[] = {
    {"samples", "one host's `perf stat -x, -I 100 -A`, with multiplexed events", write_perf_stat},
    {"pmu", "noisy counts for each second, CPU and event, on clocks that drift", write_fleet},
    {"net", "running totals of each device, scraped every 10 s, with reboots and missed scrapes", write_fleet},
    {"wide", "like pmu, with 40 counters and 10 gauges side by side in each row", write_fleet},
    {"hosts", "a row for each host", write_hosts},
    {"cpu", "ten percentages for each host every 10 s", write_cpu},
    {"readings", "decimals from trucks, with gaps and empty fields; HOSTS counts the trucks", write_readings},
    {"trucks", "a row for each truck", write_trucks}};

int main(int count, char **words) {
    for (size_t i = 0; count >= 5 && i < COUNT_OF(TABLES); i++) {
        if (strcmp(words[1], TABLES[i].table) != 0)
            continue;
        Order order = {words[1],
                       strtoul(words[2], NULL, 10),
                       strtoul(words[3], NULL, 10),
                       strtoul(words[4], NULL, 10),
                       count > 5 && strcmp(words[5], "inserts") == 0,
                       count > 6 ? strtod(words[6], NULL) / 100 : 0};
        return !TABLES[i].write(&order) || fflush(stdout) != 0;
    }
    fputs("usage: generate TABLE HOSTS UNITS STEPS [csv|inserts] [LATE_PERCENT]\n", stderr);
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        fprintf(stderr, "  %-9s %s\n", TABLES[i].table, TABLES[i].about);
    return 2;
}
