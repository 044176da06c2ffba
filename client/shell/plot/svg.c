/* Charts as SVG. Each part is drawn from the frame's top down, and leaves the frame's bottom where it ends. */
#include "client/shell/plot/axis.h"
#include <math.h>
#include <stdlib.h>

enum { WIDTH = 960, MARGIN = 24, CHARACTER = 8, LINE = 20, BAR = 18, LONGEST_NAME = 40, DOTTED_UP_TO = 40 };
enum { TALL_PANEL = 380, SHORT_PANEL = 110, HEAT_SHADES = 24, MOST_HEAT_COLUMNS = 300 };

static const char *const COLOURS[MAX_DRAWN_SERIES] = {"#2271c3", "#e8801a", "#2e9e4f", "#d63b52", "#8a5cc7", "#17a2a8",
                                                      "#c9a400", "#94573a", "#e579bb", "#75797e", "#7f9c1e", "#3d4b8c"};
/* From cold to hot, and ever darker, so that it also reads in grey. */
static const double HEAT[][3] = {{255, 248, 214}, {253, 200, 92}, {237, 112, 58}, {168, 40, 84}, {54, 18, 84}};

#define MIDDLE " text-anchor=\"middle\""
#define END " text-anchor=\"end\""
#define HEADING " font-weight=\"600\" fill=\"#1c2024\""

typedef struct {
    String *svg;
    const Chart *chart;
    double width, height;            /* Of the picture, and of a panel's data. */
    double left, right, top, bottom; /* The area that holds the data. */
} Frame;

static size_t name_width(const char *name) { return lesser(display_width(name, strlen(name)), LONGEST_NAME); }

/* XML also forbids two code points that are printable. */
void string_put_markup(String *out, const char *text) {
    for (const char *at = text; *at != '\0'; at++) {
        if (starts_with(at, "\xEF\xBF\xBE") || starts_with(at, "\xEF\xBF\xBF"))
            string_put(out, "?"), at += 2;
        else if (strchr("<>&\"'", *at) != NULL)
            string_printf(out, "&#%d;", *at);
        else
            string_add(out, at, 1);
    }
}

static void put_text(String *svg, double x, double y, const char *attributes, const char *text, size_t most) {
    SCOPED String fitted = {0};
    string_put_fitted(&fitted, text, lesser(display_width(text, strlen(text)), most));
    string_printf(svg, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, attributes);
    string_put_markup(svg, string_get(&fitted));
    string_put(svg, "</text>\n");
}

static void put_rule(String *svg, double x1, double y1, double x2, double y2, bool strong) {
    string_printf(svg, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"/>\n", x1, y1, x2, y2,
                  strong ? "#80868c" : "#e4e7ea");
}

static void put_box(String *svg, double x, double y, double width, double height, const char *colour) {
    string_printf(svg, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>\n", x, y, width,
                  height, colour);
}

static double across(const Frame *frame, const Axis *axis, double value) {
    return frame->left + axis_place(axis, value) * (frame->right - frame->left);
}

static double down(const Frame *frame, const Axis *axis, double value) {
    return frame->bottom - fmin(axis_place(axis, value), 1) * (frame->bottom - frame->top);
}

static void put_line_of_text(Frame *frame, double height, const char *attributes, const char *text) {
    frame->bottom += height;
    put_text(frame->svg, MARGIN, frame->bottom - 6, attributes, text,
             (size_t)((frame->width - 2 * MARGIN) / height * 3));
}

static void put_legend(Frame *frame, const Panel *panel) {
    double x = frame->width;
    for (size_t i = 0; i < panel->series_count; i++) {
        double width = (double)(name_width(panel->series[i]->name) * (CHARACTER - 1) + 32);
        if (x + width > frame->width - MARGIN)
            x = MARGIN, frame->bottom += LINE;
        put_box(frame->svg, x, frame->bottom - 15, 11, 11, COLOURS[i]);
        put_text(frame->svg, x + 16, frame->bottom - 5, "", panel->series[i]->name, LONGEST_NAME);
        x += width;
    }
}

/* Starts the area for a panel's data. */
static void open_area(Frame *frame, double height) {
    frame->top = frame->bottom + LINE / 2.0;
    frame->bottom = frame->top + height;
}

static void put_x_ticks(const Frame *frame, const Axis *axis, bool with_grid) {
    for (const Tick *tick = axis->ticks; tick < axis->ticks + axis->tick_count; tick++) {
        double x = across(frame, axis, tick->value);
        put_rule(frame->svg, x, with_grid ? frame->top : frame->bottom, x, frame->bottom + 4, !with_grid);
        put_text(frame->svg, x, frame->bottom + LINE - 2, MIDDLE, tick->label, LABEL_SIZE);
    }
}

static Axis y_axis(const Frame *frame, const Extent *extent) {
    return axis_make(extent, (size_t)fmax(frame->height / 45, 3), true);
}

static void put_y_ticks(const Frame *frame, const Axis *axis) {
    for (const Tick *tick = axis->ticks; tick < axis->ticks + axis->tick_count; tick++) {
        double level = down(frame, axis, tick->value);
        put_rule(frame->svg, frame->left, level, frame->right, level, tick == axis->ticks);
        put_text(frame->svg, frame->left - CHARACTER, level + 4, END, tick->label, LABEL_SIZE);
    }
}

/* ---- Over time ---- */

static void put_series(const Frame *frame, Series *series, size_t number, const Axis *x, const Axis *y) {
    series_thin(series, (size_t)frame->width / (frame->width < WIDTH ? 2 : 1));
    string_printf(frame->svg, "<path fill=\"none\" stroke=\"%s\" stroke-width=\"%s\" stroke-linejoin=\"round\" d=\"",
                  COLOURS[number], (double)series->count > frame->width / 3 ? "0.9" : "1.6");
    const Point *points = series->points;
    for (size_t i = 0; i < series->count; i++)
        if (!isnan(points[i].y))
            string_printf(frame->svg, "%c%.1f %.1f", i > 0 && !isnan(points[i - 1].y) ? 'L' : 'M',
                          across(frame, x, points[i].x), down(frame, y, points[i].y));
    string_put(frame->svg, "\"/>\n");
    for (size_t i = 0; i < series->count; i++) {
        bool alone = (i == 0 || isnan(points[i - 1].y)) && (i + 1 == series->count || isnan(points[i + 1].y));
        if (!isnan(points[i].y) && (alone || series->count <= DOTTED_UP_TO))
            string_printf(frame->svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.4\" fill=\"%s\"/>\n",
                          across(frame, x, points[i].x), down(frame, y, points[i].y), COLOURS[number]);
    }
}

static void put_lines(Frame *frame, const Panel *panel, const Axis *x) {
    Axis y = y_axis(frame, &panel->y);
    open_area(frame, frame->height);
    put_x_ticks(frame, x, true);
    put_y_ticks(frame, &y);
    for (size_t i = panel->series_count; i-- > 0;)
        put_series(frame, panel->series[i], i, x, &y);
}

static size_t most_points(const Panel *panel) {
    size_t most = 0;
    for (size_t i = 0; i < panel->series_count; i++)
        most = greater(most, panel->series[i]->count);
    return most;
}

/* Each layer reaches down to the axis, behind the lower ones, so that no seam shows between two. */
static void put_areas(Frame *frame, const Panel *panel, const Axis *x) {
    Grid grid = grid_make(frame->chart, panel, WIDTH / 2);
    Axis y = y_axis(frame, &grid.y);
    open_area(frame, frame->height);
    put_x_ticks(frame, x, false);
    put_y_ticks(frame, &y);
    for (size_t layer = panel->series_count; layer-- > 0;) {
        string_printf(frame->svg, "<path fill=\"%s\" d=\"M%.1f %.1f", COLOURS[layer], frame->left, frame->bottom);
        for (size_t i = 0; i < grid.width; i++)
            string_printf(frame->svg, "L%.1f %.1f",
                          frame->left + (frame->right - frame->left) * (double)i / (double)(grid.width - 1),
                          down(frame, &y, grid_at(&grid, layer, i)));
        string_printf(frame->svg, "V%.1fZ\"/>\n", frame->bottom);
    }
    free(grid.values);
}

/* -1 for a gap. */
static int shade_of(const Axis *shades, double value) {
    return isnan(value) ? -1 : (int)fmin(fmax(axis_place(shades, value) * HEAT_SHADES, 0), HEAT_SHADES - 1);
}

typedef struct {
    char text[8];
} Colour;

static Colour colour_of(int shade) {
    size_t last = COUNT_OF(HEAT) - 1;
    double place = (shade + 0.5) / HEAT_SHADES * (double)last, part = place - floor(place);
    const double *from = HEAT[(size_t)place], *to = HEAT[(size_t)place + 1];
    Colour colour = {"#"};
    for (size_t i = 0; i < 3; i++)
        snprintf(colour.text + 1 + 2 * i, 3, "%02x", (unsigned char)(from[i] + part * (to[i] - from[i])));
    return colour;
}

static void put_heat_key(Frame *frame, const Panel *panel, const Axis *shades) {
    SCOPED String least = {0}, greatest = {0};
    string_printf(&least, "%s%s", panel->y.least < shades->least ? "≤ " : "", shades->ticks[0].label);
    string_printf(&greatest, "%s%s", panel->y.greatest > shades->greatest ? "≥ " : "",
                  shades->ticks[shades->tick_count - 1].label);
    double x = MARGIN + (double)(name_width(least.data) + 1) * CHARACTER, y = frame->bottom += LINE;
    put_text(frame->svg, MARGIN, y - 5, "", least.data, LABEL_SIZE);
    for (int shade = 0; shade < HEAT_SHADES; shade++)
        put_box(frame->svg, x + shade * CHARACTER, y - 15, CHARACTER, 11, colour_of(shade).text);
    put_text(frame->svg, x + (HEAT_SHADES + 1) * CHARACTER, y - 5, "", greatest.data, LABEL_SIZE);
}

/* One path, in units of cells, with a rectangle for each stretch of a row. */
static void put_cells_of_shade(String *svg, const Grid *grid, size_t rows, const Axis *shades, int shade) {
    string_printf(svg, "<path fill=\"%s\" d=\"", colour_of(shade).text);
    for (size_t row = 0; row < rows; row++)
        for (size_t begin = 0, end = 0; begin < grid->width; begin = ++end) {
            while (end < grid->width && shade_of(shades, grid_at(grid, row, end)) == shade)
                end++;
            if (end > begin)
                string_printf(svg, "M%zu %zuH%zuv1H%zu", begin, row, end, begin);
        }
    string_put(svg, "\"/>\n");
}

static void put_heat_map(Frame *frame, const Panel *panel, const Axis *x) {
    size_t rows = panel->series_count;
    Grid grid = grid_make(frame->chart, panel, most_points(panel) < MOST_HEAT_COLUMNS / 2 ? WIDTH : MOST_HEAT_COLUMNS);
    Axis shades = axis_make(&grid.y, 8, true);
    double pitch = fmin(fmax(floor(frame->height / (double)rows), 2), 26);
    put_heat_key(frame, panel, &shades);
    open_area(frame, pitch * (double)rows);
    put_x_ticks(frame, x, false);
    for (size_t row = 0, every = (size_t)exp2(ceil(log2(fmax(14 / pitch, 1)))); row < rows; row += every)
        put_text(frame->svg, frame->left - CHARACTER, frame->top + pitch * ((double)row + 0.5) + 4, END,
                 panel->series[row]->name, LONGEST_NAME);
    string_printf(frame->svg,
                  "<g shape-rendering=\"crispEdges\" transform=\"translate(%.1f %.1f) scale(%.5f %.0f)\">\n",
                  frame->left, frame->top, (frame->right - frame->left) / (double)grid.width, pitch);
    for (int shade = 0; shade < HEAT_SHADES; shade++)
        put_cells_of_shade(frame->svg, &grid, rows, &shades, shade);
    string_put(frame->svg, "</g>\n");
    free(grid.values);
}

static void put_over_time(Frame *frame, const Panel *panel, bool has_caption) {
    const Chart *chart = frame->chart;
    Axis x = axis_fit(&chart->x, (size_t)(frame->right - frame->left) / CHARACTER, false);
    (chart->style == CHART_HEAT_MAP  ? put_heat_map
     : chart->style == CHART_STACKED ? put_areas
                                     : put_lines)(frame, panel, &x);
    for (size_t i = 0; i < chart->mark_count; i++)
        string_printf(frame->svg, "<path d=\"M%.1f %.1fV%.1f\" stroke=\"#1c2024\" stroke-dasharray=\"3 3\"/>\n",
                      across(frame, &x, chart->marks[i]), frame->top, frame->bottom);
    frame->bottom += LINE + 4;
    if (!has_caption)
        return;
    SCOPED String caption = {0};
    string_printf(&caption, x.context[0] != '\0' ? "%s (%s)" : "%s%s", string_get(&chart->x.name), x.context);
    put_text(frame->svg, (frame->left + frame->right) / 2, frame->bottom + 14, MIDDLE, caption.data, WIDTH / CHARACTER);
    frame->bottom += LINE;
}

/* ---- Bars ---- */

static void put_value(const Frame *frame, double x, double y, double value, Scale scale) {
    char label[LABEL_SIZE] = "NULL";
    if (!isnan(value))
        format_magnitude(value, scale, label);
    put_text(frame->svg, x + 5, y + 13, " font-size=\"12\"", label, LABEL_SIZE);
}

/* Side by side, or end to end if `stack` has values. */
static void put_bar(const Frame *frame, const Panel *panel, const Grid *stack, const Axis *axis, size_t bar, double y) {
    bool is_stacked = stack->values != NULL;
    double start = across(frame, axis, 0);
    for (size_t i = 0; i < panel->series_count; i++) {
        double value = is_stacked ? grid_at(stack, i, bar) : panel->series[i]->points[bar].y;
        double end = isnan(value) ? start : across(frame, axis, value);
        put_box(frame->svg, fmin(start, end), y, fabs(end - start), BAR - 1, COLOURS[i]);
        if (!is_stacked || i + 1 == panel->series_count)
            put_value(frame, fmax(start, end), y, value, panel->y.scale);
        start = is_stacked ? end : start;
        y += is_stacked ? 0 : BAR;
    }
}

static void put_bars(Frame *frame, const Panel *panel) {
    const Chart *chart = frame->chart;
    Grid stack = chart->style == CHART_STACKED ? grid_make(chart, panel, chart->category_count) : (Grid){.y = panel->y};
    double pitch = (double)(stack.values != NULL ? 1 : panel->series_count) * BAR + 8, count = 0;
    for (size_t i = 0; i < chart->category_count; i++)
        count += panel_has_bar(panel, i);
    open_area(frame, pitch * count);
    Axis axis = axis_fit(&stack.y, (size_t)(frame->right - frame->left) / CHARACTER, true);
    put_x_ticks(frame, &axis, true);
    double y = frame->top;
    for (size_t i = 0; i < chart->category_count; i++)
        if (panel_has_bar(panel, i)) {
            put_text(frame->svg, frame->left - CHARACTER, y + pitch / 2 + 4, END, chart->categories[i], LONGEST_NAME);
            put_bar(frame, panel, &stack, &axis, i, y + 4);
            y += pitch;
        }
    put_rule(frame->svg, across(frame, &axis, 0), frame->top, across(frame, &axis, 0), frame->bottom, true);
    frame->bottom += LINE + 4;
    free(stack.values);
}

/* ---- The whole ---- */

/* In characters, for all panels, so that they line up. */
static size_t widest_label(const Frame *frame) {
    const Chart *chart = frame->chart;
    size_t widest = chart->style == CHART_STACKED ? strlen("100M") : 0;
    for (size_t i = 0; i < chart->category_count; i++)
        widest = greater(widest, name_width(chart->categories[i]));
    for (const Panel *panel = chart->panels; panel < chart->panels + chart->panel_count; panel++) {
        for (size_t i = 0; chart->style == CHART_HEAT_MAP && i < panel->series_count; i++)
            widest = greater(widest, name_width(panel->series[i]->name));
        if (!isnan(panel->y.least))
            widest = greater(widest, y_axis(frame, &panel->y).label_width);
    }
    return widest;
}

static Frame open_frame(const Chart *chart, String *body, double width, double height) {
    Frame frame = {body, chart, width, height, .right = width - (chart->x.scale == SCALE_CATEGORY ? 3 : 1) * MARGIN};
    frame.left = (double)(MARGIN + (widest_label(&frame) + 1) * CHARACTER);
    return frame;
}

static void put_panel(Frame *frame, const Panel *panel, bool has_name, bool has_caption) {
    if (has_name)
        put_line_of_text(frame, LINE + 6, HEADING, panel->y.name.data);
    if (frame->chart->style != CHART_HEAT_MAP && panel_needs_legend(panel))
        put_legend(frame, panel);
    if (isnan(panel->y.least))
        put_line_of_text(frame, LINE + 6, "", "(no values)");
    else if (frame->chart->x.scale == SCALE_CATEGORY)
        put_bars(frame, panel);
    else
        put_over_time(frame, panel, has_caption);
}

static void close_frame(const Frame *frame, String *svg) {
    string_printf(svg,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" "
                  "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"13\" fill=\"#454b52\">\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s</svg>\n",
                  frame->width, frame->bottom, frame->width, frame->bottom, frame->svg->data);
}

void chart_write_svg(const Chart *chart, String *svg) {
    SCOPED String body = {0}, title = {0};
    size_t count = chart->panel_count;
    Frame frame = open_frame(chart, &body, WIDTH, fmax(TALL_PANEL / (double)greater(count, 1), SHORT_PANEL));
    string_printf(&title, "%s by %s", string_get(count == 1 ? &chart->panels->y.name : &chart->values),
                  string_get(&chart->x.name));
    frame.bottom = MARGIN / 2.0;
    put_line_of_text(&frame, LINE + 10, " font-size=\"17\"" HEADING,
                     chart->title.size > 0 ? chart->title.data : title.data);
    for (size_t i = 0; i < count; i++)
        put_panel(&frame, &chart->panels[i], count > 1 || (chart->title.size > 0 && !panel_needs_legend(chart->panels)),
                  i + 1 == count);
    if (count == 0 || chart->note.size > 0)
        put_line_of_text(&frame, LINE + 4, " font-size=\"12\"", count == 0 ? "(no values)" : chart->note.data);
    frame.bottom += MARGIN / 2.0;
    close_frame(&frame, svg);
}

void panel_write_svg(const Chart *chart, const Panel *panel, String *svg) {
    SCOPED String body = {0};
    Frame frame = open_frame(chart, &body, WIDTH / 2.0, SHORT_PANEL);
    put_panel(&frame, panel, true, false);
    close_frame(&frame, svg);
}
