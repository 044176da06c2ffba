/* A query's rows as something to draw. The first column is across the page: lines if it is a time or a number, bars if
 * it is text. Each later number is a series, and text, or a small integer that repeats, splits that into several.
 * Series in different units go in panels of their own, one above the other.
 *
 * chart.c reads the rows, panels.c arranges them, and terminal.c and svg.c draw them. */
#pragma once
#include "client/shell/shell.h"

enum { MAX_DRAWN_SERIES = 12, MAX_BARS = 200, MAX_PANELS = 24, MAX_HEAT_ROWS = 512 };

/* In a bar chart, `x` is the bar's place, or NaN if the series has no row for it. A `y` of NaN is a gap. */
typedef struct {
    double x, y;
} Point;

/* Moments and durations are in seconds. */
typedef enum { SCALE_NUMBER, SCALE_MOMENT, SCALE_DURATION, SCALE_CATEGORY } Scale;

typedef struct {
    char *name, *column, *unit; /* Printable. The unit is from a column of that name, or else empty. */
    Scale scale;
    Point *points; /* By `x`. */
    size_t count;
    double peak; /* The greatest magnitude. */
} Series;

typedef struct {
    String name;
    Scale scale;
    double least, greatest; /* NaN if there are no values. */
} Extent;

typedef struct {
    Extent y;
    Series **series;
    size_t series_count, hidden_count; /* The hidden ones come last. A stack adds them to its top layer. */
} Panel;

/* CHART_PANELS gives each column of numbers a panel, or each series if there is only one column. */
typedef enum { CHART_PLAIN, CHART_PANELS, CHART_STACKED, CHART_HEAT_MAP } ChartStyle;

typedef struct {
    /* The caller may set these. */
    ChartStyle style;
    String title;        /* Printable. */
    const double *marks; /* Places across the page that get a vertical line. */
    size_t mark_count;

    Extent x;
    String values; /* The names of the columns of numbers. */
    Series **series;
    size_t series_count;
    Panel *panels;
    size_t panel_count;
    char **categories;
    size_t category_count;
    String note; /* What is left out, if anything. */
} Chart;

/* Memory stays bounded however many rows there are. The chart is to be freed also after a failure. */
bool chart_read(Chart *chart, counterdb_result *result, counterdb_error *error);
void chart_free(Chart *chart);
/* Cuts its span into equal parts, and keeps of each only its lowest and highest points, so spikes survive. */
void series_thin(Series *series, size_t parts);

/* panels.c */
void chart_arrange(Chart *chart);
void extent_include(Extent *extent, double value);
bool panel_needs_legend(const Panel *panel);
bool panel_has_bar(const Panel *panel, size_t bar);

/* grid.c */
/* A panel's series at evenly spaced places from one end of the chart to the other, or at each bar. In a stack, each
 * value includes those beneath it. */
typedef struct {
    double *values; /* Series after series. The caller frees them. */
    size_t width;
    Extent y; /* A heat map's leaves out the few most extreme values, which would take all the contrast. */
} Grid;

Grid grid_make(const Chart *chart, const Panel *panel, size_t width);
static inline double grid_at(const Grid *grid, size_t series, size_t place) {
    return grid->values[series * grid->width + place];
}

/* plot.c: reads the result into the Chart that is its context. */
Presenter present_chart;
/* Writes a whole file, and says so. */
bool shell_save(Shell *shell, const char *path, const char *text);
/* terminal.c */
void chart_draw(const Chart *chart, Output *output);
/* svg.c */
void chart_write_svg(const Chart *chart, String *svg);
/* One panel, half as wide, for a page that sets several side by side. */
void panel_write_svg(const Chart *chart, const Panel *panel, String *svg);
/* Printable text, for SVG or HTML. */
void string_put_markup(String *out, const char *text);
