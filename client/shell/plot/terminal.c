/* Charts in characters. Lines are drawn in Braille, whose characters have two by four dots. Without colour, several
 * series are told apart by a mark each instead. */
#include "client/shell/plot/axis.h"
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { DOTS_ACROSS = 2, DOTS_DOWN = 4, USUAL_COLUMNS = 100, MOST_COLUMNS = 240, MOST_ROWS = 24, VALUE_WIDTH = 10 };

static const char *const COLOURS[MAX_DRAWN_SERIES] = {
    "\033[38;5;33m",  "\033[38;5;208m", "\033[38;5;34m",  "\033[38;5;197m", "\033[38;5;135m", "\033[38;5;37m",
    "\033[38;5;178m", "\033[38;5;130m", "\033[38;5;212m", "\033[38;5;244m", "\033[38;5;106m", "\033[38;5;61m"};
static const char *const MARKS[MAX_DRAWN_SERIES] = {"•", "×", "+", "o", "*", "#", "=", "^", "~", "%", "@", "&"};
static const char *const SHADES[MAX_DRAWN_SERIES] = {"█", "░", "▓", "▒", "#", "=", "+", "*", "~", "%", "@", "&"};
static const char *const EIGHTHS_ACROSS[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
static const char *const EIGHTHS_UP[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
/* From cold to hot. */
static const uint8_t HEAT_COLOURS[] = {53, 54, 61, 25, 31, 30, 36, 35, 71, 77, 113, 149, 185, 226};
static const char *const HEAT_SHADES[] = {"·", "░", "▒", "▓", "█"};

typedef struct {
    uint8_t dots, series;
    bool is_marked;
} CanvasCell;

typedef struct {
    CanvasCell *cells;
    size_t columns, rows;
    bool uses_marks;
} Canvas;

static size_t screen_width(const Output *output) {
    return output->terminal ? lesser(greater(output->columns, 24), MOST_COLUMNS) : USUAL_COLUMNS;
}

static void set_dot(Canvas *canvas, size_t x, size_t y, size_t series) {
    static const uint8_t BITS[DOTS_DOWN][DOTS_ACROSS] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    CanvasCell *cell = &canvas->cells[y / DOTS_DOWN * canvas->columns + x / DOTS_ACROSS];
    cell->dots |= BITS[y % DOTS_DOWN][x % DOTS_ACROSS];
    cell->series = (uint8_t)series;
}

static size_t nearest(double place, size_t last) { return (size_t)lround(fmin(fmax(place, 0), 1) * (double)last); }

/* Both ends are from 0 to 1. The middles of the first and last rows are the axis' ends, so that ticks line up. */
static void draw_segment(Canvas *canvas, Point from, Point to, size_t series) {
    size_t last_x = canvas->columns * DOTS_ACROSS - 1, last_y = (canvas->rows - 1) * DOTS_DOWN;
    size_t steps = (size_t)ceil(fmax(fabs(to.x - from.x) * (double)last_x, fabs(to.y - from.y) * (double)last_y)) + 1;
    for (size_t i = 0; i <= steps; i++) {
        double along = (double)i / (double)steps;
        set_dot(canvas, nearest(from.x + along * (to.x - from.x), last_x),
                nearest(1 - from.y - along * (to.y - from.y), last_y) + DOTS_DOWN / 2, series);
    }
}

static void draw_series(Canvas *canvas, const Series *series, size_t number, const Axis *x, const Axis *y) {
    Point previous = {0, NAN};
    for (const Point *point = series->points; point < series->points + series->count; point++) {
        Point place = {axis_place(x, point->x), axis_place(y, point->y)};
        if (!isnan(place.y))
            draw_segment(canvas, isnan(previous.y) ? place : previous, place, number);
        previous = place;
    }
}

static void put_canvas_row(const Canvas *canvas, size_t row, Output *output) {
    const CanvasCell *cells = canvas->cells + row * canvas->columns, *end = cells + canvas->columns;
    while (end > cells && end[-1].dots == 0 && !end[-1].is_marked)
        end--;
    while (cells < end) {
        if (cells->dots == 0 && cells->is_marked) {
            output_styled(output, STYLE_DIM, "┊");
            cells++;
            continue;
        }
        SCOPED String run = {0};
        size_t series = cells->series;
        for (; cells < end && (cells->dots == 0 ? !cells->is_marked : cells->series == series); cells++) {
            const char braille[] = {(char)0xE2, (char)(0xA0 | cells->dots >> 6), (char)(0x80 | (cells->dots & 0x3F)),
                                    '\0'};
            string_put(&run, cells->dots == 0 ? " " : canvas->uses_marks ? MARKS[series] : braille);
        }
        output_styled(output, COLOURS[series], run.data);
    }
    string_put(&output->pending, "\n");
}

/* A line that is cut to the screen. */
static void put_caption(Output *output, size_t indent, const char *style, const char *text) {
    SCOPED String line = {0};
    string_repeat(&line, " ", indent);
    string_put_fitted(&line, text, lesser(display_width(text, strlen(text)), screen_width(output) - 1 - indent));
    output_styled(output, style, line.data);
    string_put(&output->pending, "\n");
}

static void put_x_axis(Output *output, const Chart *chart, const Axis *axis, size_t margin, size_t columns) {
    SCOPED String rule = {0}, labels = {0}, caption = {0};
    string_repeat(&rule, " ", margin);
    string_put(&rule, "└");
    size_t drawn = 0;
    for (const Tick *tick = axis->ticks; tick < axis->ticks + axis->tick_count; tick++) {
        size_t column = nearest(axis_place(axis, tick->value), columns * DOTS_ACROSS - 1) / DOTS_ACROSS;
        size_t size = strlen(tick->label), end = margin + 1 + columns;
        size_t start = lesser(greater(margin + 1 + column, size / 2) - size / 2, end - lesser(size, end));
        if (column < drawn || (labels.size > 0 && start <= labels.size))
            continue;
        string_repeat(&rule, "─", column - drawn);
        string_put(&rule, "┬");
        drawn = column + 1;
        string_printf(&labels, "%*s%s", (int)(start - labels.size), "", tick->label);
    }
    string_repeat(&rule, "─", columns - drawn);
    output_styled(output, STYLE_DIM, rule.data);
    string_printf(&output->pending, "\n%s\n", string_get(&labels));
    string_printf(&caption, axis->context[0] != '\0' ? "%s (%s)" : "%s%s", string_get(&chart->x.name), axis->context);
    put_caption(output, margin + 1 + (columns - lesser(columns, display_width(caption.data, caption.size))) / 2,
                STYLE_DIM, caption.data);
}

/* `keys` stand for the series where colour does not. */
static void put_legend(Output *output, const Panel *panel, const char *const *keys, const char *coloured_key) {
    size_t room = screen_width(output) - 1, used = 0;
    if (!panel_needs_legend(panel))
        return;
    for (size_t i = 0; i < panel->series_count; i++) {
        const char *name = panel->series[i]->name, *key = output->colour || keys == NULL ? coloured_key : keys[i];
        size_t key_width = display_width(key, strlen(key)) + 3;
        size_t width = lesser(display_width(name, strlen(name)), room - key_width);
        if (used + key_width + width > room) {
            string_put(&output->pending, "\n");
            used = 0;
        }
        string_put(&output->pending, "  ");
        output_styled(output, COLOURS[i], key);
        string_put(&output->pending, " ");
        string_put_fitted(&output->pending, name, width);
        used += key_width + width;
    }
    string_put(&output->pending, "\n");
}

/* What the panels of one chart have in common, so that they line up. */
typedef struct {
    const Chart *chart;
    Output *output;
    size_t margin, columns, rows; /* The last is the most for one panel. */
    Axis x;
} Layout;

static Axis y_axis(const Layout *layout, const Extent *extent) {
    return axis_make(extent, (layout->rows - 1) / 2, true);
}

static size_t margin_for(const Layout *layout, const Panel *panel) {
    size_t width = 0;
    for (size_t i = 0; layout->chart->style == CHART_HEAT_MAP && i < panel->series_count; i++)
        width = greater(width, 1 + display_width(panel->series[i]->name, strlen(panel->series[i]->name)));
    if (layout->chart->style == CHART_HEAT_MAP || isnan(panel->y.least))
        return lesser(width, screen_width(layout->output) / 3);
    /* How high a stack is depends on the room that its labels leave. */
    return layout->chart->style == CHART_STACKED ? strlen("100min") : y_axis(layout, &panel->y).label_width;
}

static Layout lay_out(const Chart *chart, Output *output) {
    /* Beside the canvas there are the title, the axis, the legend, the prompt and \watch's heading. */
    size_t spare = 10 + lesser(chart->series_count, MAX_DRAWN_SERIES) / 4 + (chart->title.size > 0);
    size_t room = lesser(output->terminal ? greater(output->rows, spare + 5) - spare : 16, MOST_ROWS);
    Layout layout = {chart, output, .rows = greater(room / chart->panel_count, 5)};
    for (size_t i = 0; i < chart->panel_count; i++)
        layout.margin =
            greater(layout.margin, lesser(margin_for(&layout, &chart->panels[i]), screen_width(output) / 2) + 1);
    layout.columns = screen_width(output) - layout.margin - 2;
    layout.x = axis_fit(&chart->x, layout.columns, false);
    return layout;
}

static void put_margin(const Layout *layout, const char *label) {
    size_t width = lesser(display_width(label, strlen(label)), layout->margin - 1);
    string_repeat(&layout->output->pending, " ", layout->margin - 1 - width);
    string_put_fitted(&layout->output->pending, label, width);
    string_put(&layout->output->pending, " ");
    output_styled(layout->output, STYLE_DIM, *label != '\0' ? "┤" : "│");
}

static void draw_lines(const Layout *layout, const Panel *panel) {
    Output *output = layout->output;
    Axis y = y_axis(layout, &panel->y);
    size_t rows_per_tick = (layout->rows - 1) / (y.tick_count - 1);
    Canvas canvas = {.columns = layout->columns,
                     .rows = rows_per_tick * (y.tick_count - 1) + 1,
                     .uses_marks = !output->colour && panel->series_count > 1};
    canvas.cells = checked(calloc(canvas.columns * canvas.rows, sizeof *canvas.cells));
    for (size_t i = panel->series_count; i-- > 0;)
        draw_series(&canvas, panel->series[i], i, &layout->x, &y);
    for (size_t row = 0; row < canvas.rows; row++) {
        for (size_t i = 0; i < layout->chart->mark_count; i++) {
            size_t dot = nearest(axis_place(&layout->x, layout->chart->marks[i]), canvas.columns * DOTS_ACROSS - 1);
            canvas.cells[row * canvas.columns + dot / DOTS_ACROSS].is_marked = true;
        }
        put_margin(layout, row % rows_per_tick == 0 ? y.ticks[y.tick_count - 1 - row / rows_per_tick].label : "");
        put_canvas_row(&canvas, row, output);
    }
    free(canvas.cells);
}

/* The layer at a height, or the number of layers above them all. */
static size_t layer_at(const Grid *grid, size_t layers, size_t place, double height) {
    size_t layer = 0;
    while (layer < layers && grid_at(grid, layer, place) <= height)
        layer++;
    return layer;
}

/* With colour, a character shows two layers: the lower as a block of some eighths, and the upper behind it. */
static void put_stack_cell(Output *output, const Grid *grid, size_t layers, size_t place, double bottom,
                           double height) {
    size_t lower = layer_at(grid, layers, place, bottom + height / (output->colour ? 16 : 2));
    size_t upper = layer_at(grid, layers, place, bottom + height * 15 / 16);
    if (lower == layers || !output->colour) {
        string_put(&output->pending, lower == layers ? " " : SHADES[lower]);
        return;
    }
    if (upper < layers)
        string_printf(&output->pending, "\033[4%s", COLOURS[upper] + strlen("\033[3"));
    output_styled(output, COLOURS[lower], EIGHTHS_UP[nearest((grid_at(grid, lower, place) - bottom) / height, 8)]);
}

static void draw_areas(const Layout *layout, const Panel *panel) {
    Grid grid = grid_make(layout->chart, panel, layout->columns);
    Axis y = y_axis(layout, &grid.y);
    size_t rows_per_tick = layout->rows / (y.tick_count - 1), rows = rows_per_tick * (y.tick_count - 1);
    double height = y.greatest / (double)rows;
    for (size_t row = rows; row > 0; row--) {
        put_margin(layout, row % rows_per_tick == 0 ? y.ticks[row / rows_per_tick].label : "");
        for (size_t place = 0; place < grid.width; place++)
            put_stack_cell(layout->output, &grid, panel->series_count, place, (double)(row - 1) * height, height);
        string_put(&layout->output->pending, "\n");
    }
    free(grid.values);
}

/* `heat` is from 0 to 1. */
static void put_heat(Output *output, double heat) {
    if (isnan(heat))
        string_put(&output->pending, " ");
    else if (output->colour)
        string_printf(&output->pending, "\033[38;5;%dm█" STYLE_PLAIN,
                      HEAT_COLOURS[nearest(heat, COUNT_OF(HEAT_COLOURS) - 1)]);
    else
        string_put(&output->pending, HEAT_SHADES[nearest(heat, COUNT_OF(HEAT_SHADES) - 1)]);
}

/* Gives the axis of its shades. */
static Axis draw_heat_map(const Layout *layout, const Panel *panel) {
    Grid grid = grid_make(layout->chart, panel, layout->columns);
    Axis shades = axis_make(&grid.y, 8, true);
    for (size_t row = 0; row < panel->series_count; row++) {
        put_margin(layout, panel->series[row]->name);
        for (size_t place = 0; place < grid.width; place++)
            put_heat(layout->output, axis_place(&shades, grid_at(&grid, row, place)));
        string_put(&layout->output->pending, "\n");
    }
    free(grid.values);
    return shades;
}

static void put_heat_key(Output *output, const Panel *panel, const Axis *shades) {
    size_t steps = output->colour ? COUNT_OF(HEAT_COLOURS) : COUNT_OF(HEAT_SHADES);
    string_printf(&output->pending, "  %s%s ", panel->y.least < shades->least ? "≤ " : "", shades->ticks[0].label);
    for (size_t i = 0; i < steps; i++)
        put_heat(output, (double)i / (double)(steps - 1));
    string_printf(&output->pending, " %s%s\n", panel->y.greatest > shades->greatest ? "≥ " : "",
                  shades->ticks[shades->tick_count - 1].label);
}

/* Only the last panel has the axis. */
static void draw_over_time(const Layout *layout, const Panel *panel) {
    const Chart *chart = layout->chart;
    Output *output = layout->output;
    Axis shades;
    if (chart->style == CHART_HEAT_MAP)
        shades = draw_heat_map(layout, panel);
    else
        (chart->style == CHART_STACKED ? draw_areas : draw_lines)(layout, panel);
    if (panel == &chart->panels[chart->panel_count - 1])
        put_x_axis(output, chart, &layout->x, layout->margin, layout->columns);
    if (chart->style == CHART_HEAT_MAP)
        put_heat_key(output, panel, &shades);
    else if (chart->style == CHART_STACKED)
        put_legend(output, panel, SHADES, SHADES[0]);
    else
        put_legend(output, panel, panel->series_count > 1 ? MARKS : NULL, "──");
}

/* `zero` and `length` are in characters. Eighths of one exist only towards the right. */
static void put_bar(Output *output, size_t series, bool is_solid, size_t zero, double length) {
    bool fine = is_solid && length > 0;
    size_t eighths = fine ? greater((size_t)lround(length * 8), 1) : (size_t)lround(fabs(length)) * 8;
    size_t leftward = length < 0 ? lesser(eighths / 8, zero) : 0;
    SCOPED String bar = {0};
    string_repeat(&bar, is_solid ? SHADES[0] : SHADES[series], length < 0 ? leftward : eighths / 8);
    string_put(&bar, EIGHTHS_ACROSS[eighths % 8]);
    string_repeat(&output->pending, " ", zero - leftward);
    if (length < 0)
        output_styled(output, COLOURS[series], bar.data);
    output_styled(output, STYLE_DIM, "│");
    if (length >= 0)
        output_styled(output, COLOURS[series], bar.data);
}

static void put_value(Output *output, double value, Scale scale) {
    char label[LABEL_SIZE] = "NULL";
    if (!isnan(value))
        format_magnitude(value, scale, label);
    string_printf(&output->pending, " %s\n", label);
}

static void put_bar_name(Output *output, const char *name, size_t width) {
    string_put(&output->pending, " ");
    string_put_fitted(&output->pending, name, width);
    string_put(&output->pending, " ");
}

/* `scale` is in characters for each unit. */
static void put_stacked_bar(Output *output, const Grid *grid, size_t layers, size_t bar, double scale) {
    output_styled(output, STYLE_DIM, "│");
    for (size_t layer = 0, drawn = 0; layer < layers; layer++) {
        SCOPED String part = {0};
        size_t end = (size_t)lround(grid_at(grid, layer, bar) * scale);
        string_repeat(&part, SHADES[output->colour ? 0 : layer], end - drawn);
        output_styled(output, COLOURS[layer], string_get(&part));
        drawn = end;
    }
    put_value(output, grid_at(grid, layers - 1, bar), grid->y.scale);
}

static void draw_bars(const Chart *chart, const Panel *panel, Output *output) {
    size_t names = 0, width = screen_width(output);
    for (size_t i = 0; i < chart->category_count; i++)
        names = greater(names, display_width(chart->categories[i], strlen(chart->categories[i])));
    names = lesser(names, width * 2 / 5);
    Grid stack = chart->style == CHART_STACKED ? grid_make(chart, panel, chart->category_count) : (Grid){.y = panel->y};
    double span = stack.y.greatest - stack.y.least,
           room = (double)(greater(width, names + VALUE_WIDTH + 8) - names - VALUE_WIDTH - 4);
    double scale = span > 1e-290 ? room / span : 0;
    for (size_t i = 0; i < chart->category_count; i++)
        for (size_t series = 0; series < (stack.values != NULL ? 1 : panel->series_count) && panel_has_bar(panel, i);
             series++) {
            double value = panel->series[series]->points[i].y;
            put_bar_name(output, series == 0 ? chart->categories[i] : "", names);
            if (stack.values != NULL) {
                put_stacked_bar(output, &stack, panel->series_count, i, scale);
                continue;
            }
            put_bar(output, series, output->colour || series == 0, (size_t)lround(-panel->y.least * scale),
                    isnan(value) ? 0 : value * scale);
            put_value(output, value, panel->y.scale);
        }
    free(stack.values);
    put_legend(output, panel, SHADES, SHADES[0]);
}

void chart_draw(const Chart *chart, Output *output) {
    if (chart->title.size > 0)
        put_caption(output, 1, STYLE_BOLD, chart->title.data);
    if (chart->panel_count == 0) {
        put_caption(output, 1, STYLE_BOLD, string_get(&chart->values));
        put_caption(output, 1, STYLE_DIM, "(no values)");
    }
    Layout layout = chart->panel_count > 0 && chart->x.scale != SCALE_CATEGORY ? lay_out(chart, output) : (Layout){0};
    for (const Panel *panel = chart->panels; panel < chart->panels + chart->panel_count; panel++) {
        put_caption(output, 1, chart->title.size > 0 ? STYLE_PLAIN : STYLE_BOLD, panel->y.name.data);
        if (isnan(panel->y.least))
            put_caption(output, 1, STYLE_DIM, "(no values)");
        else if (layout.chart == NULL)
            draw_bars(chart, panel, output);
        else
            draw_over_time(&layout, panel);
    }
    if (chart->note.size > 0)
        put_caption(output, 1, STYLE_DIM, chart->note.data);
    string_put(&output->pending, "\n");
}
