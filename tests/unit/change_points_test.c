#include "sql/samples/change_points.h"
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

enum { TRIALS = 400, MOST_POINTS = 10000 };

static unsigned short seed[3] = {1, 2, 3};
static double values[MOST_POINTS];
static Budget budget;
static Arena arena = {.budget = &budget};

static double normal(void) { return sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed)); }
static double skewed(void) { return exp(normal()); }
static double rare(void) { return erand48(seed) < 0.1 ? 50 : 0; }
static double drifting(void) {
    static double level;
    return level = 0.8 * level + normal();
}

static void fill(size_t length, double (*noise)(void), size_t place, double step) {
    for (size_t i = 0; i < length; i++)
        values[i] = 100 + noise() + (i >= place ? step : 0);
}

static ChangePoints find(size_t length, ChangeSearch search) {
    ChangePoints found;
    arena_reset(&arena);
    search.series = &(const double *){values};
    search.series_count = 1;
    search.length = length;
    cr_assert(change_points_find(search, &arena, &found, &(Error){0}));
    return found;
}

static double false_alarms(size_t length, double (*noise)(void), ChangeSearch search) {
    double alarms = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        fill(length, noise, length, 0);
        alarms += find(length, search).count > 0;
    }
    cr_log_info("%zu points: %.1f%% false alarms", length, 100 * alarms / TRIALS);
    return alarms / TRIALS;
}

Test(change_points, finds_a_step_of_three_deviations_within_one_point) {
    double hits = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        size_t place = 5 + trial % 91;
        fill(100, normal, place, trial % 2 ? 3 : -3);
        ChangePoints found = find(100, (ChangeSearch){0});
        hits += found.count == 1 && found.places[0] + 1 >= place && found.places[0] <= place + 1;
    }
    cr_log_info("%.1f%% found", 100 * hits / TRIALS);
    cr_expect_geq(hits / TRIALS, 0.9);
}

Test(change_points, seldom_marks_a_stationary_series) {
    cr_expect_leq(false_alarms(12, normal, (ChangeSearch){0}), 0.05);
    cr_expect_leq(false_alarms(100, normal, (ChangeSearch){0}), 0.05);
    cr_expect_leq(false_alarms(100, skewed, (ChangeSearch){0}), 0.05);
    cr_expect_leq(false_alarms(300, rare, (ChangeSearch){0}), 0.05);
    cr_expect_leq(false_alarms(300, drifting, (ChangeSearch){.is_correlated = true}), 0.05);
}

Test(change_points, an_outlier_is_no_change_and_hides_none) {
    for (size_t outlier = 0; outlier < 40; outlier++) {
        fill(40, normal, 40, 0);
        values[outlier] = 1000;
        cr_expect_eq(find(40, (ChangeSearch){.least_change = 0.03}).count, 0);
        fill(40, normal, 20, 20);
        values[outlier] = 1000;
        ChangePoints found = find(40, (ChangeSearch){.least_change = 0.03});
        cr_expect(found.count == 1 && found.places[0] >= 19 && found.places[0] <= 21);
    }
}

Test(change_points, without_noise_only_the_least_change_decides) {
    for (size_t i = 0; i < 30; i++)
        values[i] = 1e12 * (i >= 17 ? 1.03 : 1) + (i >= 8 ? 1e6 : 0);
    values[0] = values[22] = NAN;
    ChangePoints found = find(30, (ChangeSearch){.least_change = 0.001});
    cr_expect(found.count == 1 && found.places[0] == 17);
}

Test(change_points, finds_each_of_many_steps) {
    for (size_t i = 0; i < MOST_POINTS; i++)
        values[i] = 100 + normal() + (double)(i / 50 % 3) * 12;
    ChangePoints found = find(MOST_POINTS, (ChangeSearch){.least_change = 0.05});
    cr_assert_eq(found.count, MOST_POINTS / 50 - 1);
    for (size_t i = 0; i < found.count; i++)
        cr_expect_eq(found.places[i], 50 * (i + 1));
}
