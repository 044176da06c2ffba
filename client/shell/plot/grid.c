/* Samples a panel's series evenly, for stacks and heat maps. */
#include "client/shell/plot/chart.h"
#include <math.h>
#include <stdlib.h>

/* The value at a place that has no point of its own, given the first point after it. A stack joins its points with
 * lines. A heat map takes the nearer, unless the series has a gap there. */
static double fill_in(const Chart *chart, const Series *series, const Point *after, double x) {
    const Point *end = series->points + series->count, *before = after - (after > series->points);
    after -= after == end;
    if (chart->style == CHART_STACKED)
        return after == before ? NAN : before->y + (after->y - before->y) * (x - before->x) / (after->x - before->x);
    const Point *nearer = fabs(x - before->x) < fabs(after->x - x) ? before : after;
    double spacing = series->count > 1 ? (end[-1].x - series->points->x) / (double)(series->count - 1) : 0;
    return fabs(nearer->x - x) <= spacing * (after == before ? 0.5 : 2) ? nearer->y : NAN;
}

static void resample(const Chart *chart, const Series *series, size_t width, double *out) {
    double step = (chart->x.greatest - chart->x.least) / (double)greater(width - 1, 1);
    const Point *point = series->points, *end = point + series->count;
    for (size_t i = 0; i < width; i++) {
        double x = chart->x.least + (double)i * step, sum = 0, known = 0;
        const Point *first = point;
        for (; point < end && (point->x < x + step / 2 || i + 1 == width); point++)
            if (!isnan(point->y))
                sum += point->y, known++;
        out[i] = point > first ? sum / known : fill_in(chart, series, point, x);
    }
}

static void stack_up(Grid *grid, const Panel *panel) {
    size_t layers = panel->series_count + panel->hidden_count;
    grid->y.least = grid->y.greatest = 0;
    for (size_t place = 0; place < grid->width; place++) {
        double total = 0;
        for (size_t i = 0; i < layers; i++) {
            total += fmax(grid_at(grid, i, place), 0);
            grid->values[lesser(i, panel->series_count - 1) * grid->width + place] = total;
        }
        extent_include(&grid->y, total > 1 && total < 1.05 ? 1 : total); /* Measured shares seldom add up exactly. */
    }
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void trim_extent(Grid *grid, size_t count) {
    double *sorted = checked(malloc(count * sizeof *sorted));
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(grid->values[i]))
            sorted[known++] = grid->values[i];
    qsort(sorted, known, sizeof *sorted, compare_numbers);
    if (known > 0 && sorted[known / 200] < sorted[known - 1 - known / 200])
        grid->y.least = sorted[known / 200], grid->y.greatest = sorted[known - 1 - known / 200];
    free(sorted);
}

Grid grid_make(const Chart *chart, const Panel *panel, size_t width) {
    size_t rows = panel->series_count + (chart->style == CHART_STACKED ? panel->hidden_count : 0);
    Grid grid = {checked(calloc(rows * width, sizeof *grid.values)), width, panel->y};
    for (size_t i = 0; i < rows; i++) {
        for (size_t bar = 0; bar < chart->category_count; bar++)
            grid.values[i * width + bar] = panel->series[i]->points[bar].y;
        if (chart->x.scale != SCALE_CATEGORY)
            resample(chart, panel->series[i], width, grid.values + i * width);
    }
    if (chart->style == CHART_STACKED)
        stack_up(&grid, panel);
    else
        trim_extent(&grid, rows * width);
    return grid;
}
