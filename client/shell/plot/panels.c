/* Shares a chart's series out among panels. */
#include "client/shell/plot/chart.h"
#include <math.h>
#include <stdlib.h>

typedef enum { ALL_TOGETHER, BY_UNIT, BY_COLUMN, BY_SERIES } Split;

/* Nothing says that two columns have different units, but one that is a hundred times the other would flatten it. */
static Split choose_split(const Chart *chart) {
    bool has_units = false, has_columns = false, differ = false;
    double first_peak = 0;
    for (size_t i = 0; i < chart->series_count; i++) {
        const Series *series = chart->series[i];
        double peak = 0;
        for (size_t j = 0; j < chart->series_count; j++)
            peak = strcmp(chart->series[j]->column, series->column) == 0 ? fmax(peak, chart->series[j]->peak) : peak;
        first_peak = first_peak > 0 ? first_peak : peak;
        has_units |= *series->unit != '\0';
        has_columns |= strcmp(series->column, chart->series[0]->column) != 0;
        differ |= series->scale != chart->series[0]->scale || (peak > 0 && fabs(log10(peak / first_peak)) > 2);
    }
    if (chart->style == CHART_PANELS)
        return has_columns ? BY_COLUMN : BY_SERIES;
    return has_units ? BY_UNIT : differ && chart->style == CHART_PLAIN ? BY_COLUMN : ALL_TOGETHER;
}

/* NULL if there are too many. */
static Panel *find_panel(Chart *chart, const Series *series, Split split) {
    SCOPED String name = {0};
    string_put(&name, split == BY_COLUMN                          ? series->column
                      : split == BY_SERIES                        ? series->name
                      : split == BY_UNIT && *series->unit != '\0' ? series->unit
                                                                  : chart->values.data);
    if (split != BY_UNIT && *series->unit != '\0')
        string_printf(&name, " (%s)", series->unit);
    for (Panel *panel = chart->panels; panel < chart->panels + chart->panel_count; panel++)
        if (strcmp(panel->y.name.data, name.data) == 0)
            return panel;
    if (chart->panel_count == MAX_PANELS)
        return NULL;
    PUSH(chart->panels, chart->panel_count, (Panel){{name, series->scale, NAN, NAN}});
    name = (String){0};
    return &chart->panels[chart->panel_count - 1];
}

/* Leaves those with the highest peaks, in their order. */
static void hide_lesser_series(Panel *panel, size_t most) {
    for (; panel->series_count > most; panel->hidden_count++) {
        size_t lowest = 0;
        for (size_t i = 1; i < panel->series_count; i++)
            lowest = panel->series[i]->peak <= panel->series[lowest]->peak ? i : lowest;
        Series *hidden = panel->series[lowest];
        memmove(panel->series + lowest, panel->series + lowest + 1,
                (--panel->series_count - lowest) * sizeof(Series *));
        panel->series[panel->series_count] = hidden;
    }
}

static int compare_numbered_names(const void *a, const void *b) {
    return strverscmp((*(Series *const *)a)->name, (*(Series *const *)b)->name);
}

/* Gives the number of series that cannot be seen at all. */
static size_t limit_series(Panel *panel, ChartStyle style) {
    bool has_others = style == CHART_STACKED && panel->series_count > MAX_DRAWN_SERIES;
    hide_lesser_series(panel, style == CHART_HEAT_MAP ? MAX_HEAT_ROWS : MAX_DRAWN_SERIES - has_others);
    if (style == CHART_HEAT_MAP)
        qsort(panel->series, panel->series_count, sizeof(Series *), compare_numbered_names);
    if (!has_others)
        return panel->hidden_count;
    String name = {0};
    string_printf(&name, "%zu others", panel->hidden_count--);
    Series *top = panel->series[panel->series_count++];
    free(top->name);
    top->name = name.data;
    return 0;
}

void extent_include(Extent *extent, double value) {
    extent->least = fmin(extent->least, value);
    extent->greatest = fmax(extent->greatest, value);
}

static void measure(Chart *chart, Panel *panel) {
    for (size_t i = 0; i < panel->series_count + (chart->style == CHART_STACKED ? panel->hidden_count : 0); i++) {
        const Series *series = panel->series[i];
        panel->y.scale = series->scale == panel->y.scale ? series->scale : SCALE_NUMBER;
        for (const Point *point = series->points; point < series->points + series->count; point++) {
            extent_include(&chart->x, point->x);
            extent_include(&panel->y, point->y);
        }
    }
    if (chart->x.scale == SCALE_CATEGORY && !isnan(panel->y.least))
        extent_include(&panel->y, 0);
}

void chart_arrange(Chart *chart) {
    Split split = choose_split(chart);
    size_t without_panel = 0, hidden = 0;
    for (size_t i = 0; i < chart->series_count; i++) {
        Panel *panel = find_panel(chart, chart->series[i], split);
        if (panel != NULL)
            PUSH(panel->series, panel->series_count, chart->series[i]);
        without_panel += panel == NULL;
    }
    chart->x.least = chart->x.greatest = NAN;
    for (Panel *panel = chart->panels; panel < chart->panels + chart->panel_count; panel++) {
        hidden += limit_series(panel, chart->style);
        measure(chart, panel);
    }
    if (without_panel > 0)
        string_printf(&chart->note, "The first %d panels; %zu more series are left out. ", MAX_PANELS, without_panel);
    if (hidden > 0)
        string_printf(&chart->note, "The %zu series with the highest peaks, of %zu. ",
                      chart->series_count - without_panel - hidden, chart->series_count - without_panel);
}

bool panel_needs_legend(const Panel *panel) {
    return panel->series_count > 1 || (strcmp(panel->series[0]->name, panel->series[0]->column) != 0 &&
                                       !starts_with(panel->y.name.data, panel->series[0]->name));
}

bool panel_has_bar(const Panel *panel, size_t bar) {
    for (size_t i = 0; i < panel->series_count + panel->hidden_count; i++)
        if (!isnan(panel->series[i]->points[bar].x))
            return true;
    return false;
}
