/* Checks profiles and recordings against a real PMU: this machine's, or as the first process of an emulated one.
 * It prints what it measured, and then its verdict. */
#include "client/counterdb.h"
#include "counters/known_loops.h"
#include "counters/perf/counter_set.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_NO_PMU = 77, SPINS = 20000000, NOBODY = 65534 };

static counterdb *db;
static Counting instructions;
static int failures;

static void expect(bool holds, const char *what) {
    printf("%s: %s\n", holds ? "ok" : "FAILED", what);
    failures += !holds;
}

static void expect_success(bool succeeded, const counterdb_error *error) {
    if (!succeeded)
        expect(false, error->message);
}

static void execute(const char *sql) {
    counterdb_error error;
    expect_success(counterdb_execute(db, sql, &error), &error);
}

/* NaN for NULL. */
static double number(const char *sql) {
    counterdb_error error;
    double value = NAN;
    counterdb_result *result = counterdb_query(db, sql, &error);
    expect_success(result != NULL, &error);
    if (result != NULL && counterdb_next(result, NULL) == COUNTERDB_MORE)
        counterdb_get_double(result, 0, &value, NULL);
    counterdb_result_free(result);
    return value;
}

static void show(const char *sql) {
    counterdb_result *result = counterdb_query(db, sql, NULL);
    const char *line = NULL;
    while (result != NULL && counterdb_next(result, NULL) == COUNTERDB_MORE &&
           counterdb_get_text(result, 0, &line, NULL))
        puts(line);
    counterdb_result_free(result);
}

/* By a counter of our own, around the whole statement. */
static double instructions_of(const char *sql) {
    CounterSet set;
    Count before = {0}, after = {0};
    double value = NAN;
    if (!counter_set_open(&set, &instructions, THIS_THREAD, &(Error){0}))
        return NAN;
    counter_set_read(&set, &before);
    execute(sql);
    counter_set_read(&set, &after);
    counter_set_close(&set);
    count_estimate(&instructions, 0, count_since(before, after), &value);
    return value;
}

#define GROUPING(table) "SELECT k, sum(v * v % 7) FROM " table " GROUP BY k"
#define SUM_OF(operators) "SELECT sum(instructions) FROM sys.last_profile WHERE source = 'hardware' AND " operators

static void expect_ratio(const char *what, double found, double reference, double low, double high) {
    char line[160];
    snprintf(line, sizeof line, "%s: %.0f / %.0f = %.4f", what, found, reference, found / reference);
    expect(found / reference >= low && found / reference <= high, line);
}

static void check_operators(void) {
    execute("SET threads = 1; SET profile_events = 'cycles, instructions'; EXPLAIN ANALYZE " GROUPING("small"));
    double scan = number(SUM_OF("operator = 'Scan'")), aggregate = number(SUM_OF("operator = 'Aggregate'"));
    double whole = instructions_of("EXPLAIN ANALYZE " GROUPING("large")), sum = number(SUM_OF("true"));
    expect_ratio("the scan, with 4 times the rows", number(SUM_OF("operator = 'Scan'")), scan, 3, 5.5);
    expect_ratio("the aggregate, with 4 times the rows", number(SUM_OF("operator = 'Aggregate'")), aggregate, 3.3, 4.5);
    expect_ratio("the operators against the profiled statement", sum, whole, 0.95, 1.05);
    expect_ratio("the operators against the plain statement", sum, instructions_of(GROUPING("large")), 0.95, 1.05);
    execute("RESET threads; RESET profile_events");
    show("EXPLAIN ANALYZE " GROUPING("large"));
    expect_ratio("two threads against one", number(SUM_OF("true")), sum, 0.9, 1.2);
}

/* More events than any PMU has counters: the same one, spelt with ever more zeros. */
static void check_multiplexing(void) {
    char sql[1024] = "SET threads = 1; SET profile_events = 'instructions";
    const Event *event = &instructions.list.events[0];
    unsigned code = event->type == PERF_TYPE_RAW ? (unsigned)event->config : cpu_identify().family == 0 ? 0x08 : 0xc0;
    for (int digits = 2; digits <= 13; digits++)
        sprintf(sql + strlen(sql), ",r%0*x%s", digits, code, digits == 13 ? "'" : "");
    execute(sql);
    execute("EXPLAIN ANALYZE SELECT sum(length(i::TEXT)) FROM generate_series(1000000, 3000000) g(i)");
    execute("CREATE TABLE hottest AS SELECT e.* FROM sys.profile_events e JOIN "
            "(SELECT * FROM sys.last_profile ORDER BY cpu_ns DESC LIMIT 1) p USING (query_id, op_id) WHERE e.source = "
            "'hardware'");
    expect(number("SELECT count(value) FROM hottest WHERE running_pct < 90") >= 4, "events that take turns are marked");
    expect_ratio("the highest scaled count against the lowest", number("SELECT max(value) FROM hottest"),
                 number("SELECT min(value) FROM hottest"), 1, 1.1);
}

static void spin(void) {
    for (volatile int i = 0; i < SPINS; i++) {
    }
}

static void check_recorder(const char *self) {
    counterdb_error error;
    const char *const command[] = {self, "spin", NULL};
    counterdb_recorder *recorder =
        counterdb_recorder_open(&(counterdb_recorder_options){"instructions:u", 10000, command}, &error);
    expect_success(recorder != NULL, &error);
    double recorded = 0;
    for (counterdb_tick tick; recorder != NULL && counterdb_recorder_next(recorder, &tick, NULL) == COUNTERDB_MORE;)
        recorded += tick.samples[0].value;
    counterdb_recorder_close(recorder);
    CounterSet set;
    Count count = {0};
    if (counter_set_open(&set, &instructions, THIS_THREAD, &(Error){0})) {
        spin();
        counter_set_read(&set, &count);
        counter_set_close(&set);
    }
    expect_ratio("a recorded command against the same loop here", recorded, (double)count.value, 0.98, 1.05);
}

static void check_known_loops(void) {
    counterdb_doctor_report report = {0};
    counterdb_error error;
    expect_success(counterdb_doctor(&report, &error), &error);
    fputs(report.text, stdout);
    /* The misses are only shown: they depend on what else the machine does. */
    const char *row = strstr(report.text, known_loops[0].name);
    expect(row != NULL && strncmp(strchr(row, '\n') - 2, "ok", 2) == 0, "a known loop has its instructions");
}

/* Debian's kernel forbids perf_event to ordinary users. */
static void check_forbidden(void) {
    expect(setuid(NOBODY) == 0, "giving up root");
    db = counterdb_open(NULL, NULL, NULL); /* The parent's cannot be used after the fork. */
    show("EXPLAIN ANALYZE SELECT sum(i % 7) FROM generate_series(1, 100000) g(i)");
    expect(number("SELECT sum(cpu_ns) FROM sys.last_profile WHERE source = 'software' AND cycles IS NULL") > 0,
           "time is still measured");
    expect(number("SELECT count(*) FROM sys.profile_events WHERE note = 'kernel.perf_event_paranoid is 3'") > 0,
           "the reason is given");
}

static bool counts_instructions(void) {
    if (!event_list_add(machine_here()->cpu, text_of("instructions"), &instructions.list, &(Error){0}))
        return false;
    counting_prepare(&instructions, THIS_THREAD, MODE_USER);
    return instructions.refusals[0] == 0;
}

static int check_all(const char *self, bool is_emulated) {
    if (!counts_instructions()) {
        printf("no hardware counters: %s\n", refusal_explain(instructions.refusals[0], THIS_THREAD).reason);
        return EXIT_NO_PMU;
    }
    db = counterdb_open(NULL, &(counterdb_options){.threads = 2}, NULL);
    execute("CREATE TABLE large AS SELECT i % 1000 AS k, i * 7919 % 100003 AS v FROM generate_series(1, 2000000) g(i);"
            "CREATE TABLE small AS SELECT * FROM large LIMIT 500000");
    check_operators();
    check_multiplexing();
    check_recorder(self);
    check_known_loops();
    if (is_emulated && fork() == 0) {
        check_forbidden();
        exit(failures > 0);
    }
    int status = 0;
    failures += is_emulated && (wait(&status) < 0 || status != 0);
    counterdb_close(db);
    puts(failures == 0 ? "ALL PASSED" : "SOME FAILED");
    return failures > 0;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "spin") == 0) {
        spin();
        return 0;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc < 2 || strcmp(argv[1], "as-init") != 0)
        return check_all(argv[0], false);
    mkdir("/proc", 0555);
    mkdir("/sys", 0555);
    mount("proc", "/proc", "proc", 0, NULL);
    mount("sysfs", "/sys", "sysfs", 0, NULL);
    check_all(argv[0], true);
    return reboot(RB_POWER_OFF);
}
