#include "client/shell/plot/chart.h"
#include "client/shell/output/table.h"
#include <math.h>
#include <search.h>
#include <stdlib.h>

enum { THIN_AT = 16384, THIN_TO_PARTS = 2048, MAX_SERIES = 2000, SAMPLE_ROWS = 4096 };

typedef enum { ROLE_VALUE, ROLE_LABEL, ROLE_UNIT, ROLE_UNDECIDED } Role;

typedef struct {
    double number; /* NaN for NULL. */
    const char *text;
} Cell;

typedef struct {
    Chart *chart;
    counterdb_result *result;
    size_t column_count, value_count;
    Role *roles;
    void *by_name; /* A tree of the series. */
    String name, unit;
    size_t rows_left_out;
} Reader;

static Scale scale_of(counterdb_type type) {
    if (type == COUNTERDB_TIMESTAMP || type == COUNTERDB_DATE)
        return SCALE_MOMENT;
    return type == COUNTERDB_INTERVAL ? SCALE_DURATION : is_number_type(type) ? SCALE_NUMBER : SCALE_CATEGORY;
}

static bool read_number(counterdb_result *result, size_t column, double *number, counterdb_error *error) {
    int64_t micros;
    counterdb_interval interval;
    const char *text;
    Scale scale = scale_of(counterdb_column_type(result, column));
    if (scale == SCALE_NUMBER && counterdb_get_double(result, column, number, NULL))
        return true;
    if (scale == SCALE_MOMENT && counterdb_get_timestamp(result, column, &micros, NULL))
        *number = (double)micros / 1e6;
    else if (scale == SCALE_DURATION && counterdb_get_interval(result, column, &interval, NULL))
        *number = (interval.months * 30.0 + interval.days) * 86400 + (double)interval.microseconds / 1e6;
    else if (counterdb_get_text(result, column, &text, error))
        *number = strtod(text, NULL); /* A whole number that a double holds only nearly. */
    else
        return false;
    return true;
}

static bool read_cell(const Reader *reader, size_t column, Cell *cell, counterdb_error *error) {
    counterdb_result *result = reader->result;
    *cell = (Cell){NAN, reader->roles[column] == ROLE_UNIT ? "" : "NULL"};
    if (counterdb_is_null(result, column))
        return true;
    if (reader->roles[column] != ROLE_VALUE && !counterdb_get_text(result, column, &cell->text, error))
        return false;
    if (reader->roles[column] == ROLE_LABEL || reader->roles[column] == ROLE_UNIT)
        return true;
    if (!read_number(result, column, &cell->number, error))
        return false;
    cell->number = fabs(cell->number) < 1e300 ? cell->number : NAN;
    return true;
}

static int compare_points(const void *a, const void *b) {
    double left = ((const Point *)a)->x, right = ((const Point *)b)->x;
    return (left > right) - (left < right);
}

static void sort_points(Series *series) {
    size_t sorted = 1;
    while (sorted < series->count && series->points[sorted - 1].x <= series->points[sorted].x)
        sorted++;
    if (sorted < series->count)
        qsort(series->points, series->count, sizeof(Point), compare_points);
}

/* Where the part that begins at a point ends. Parts are `width` wide, from `start` on. */
static size_t part_end(const Series *series, size_t begin, double start, double width) {
    const Point *points = series->points;
    double limit = width > 0 ? start + (floor((points[begin].x - start) / width) + 1) * width : INFINITY;
    size_t end = begin + 1;
    while (end < series->count && points[end].x < limit)
        end++;
    return end;
}

void series_thin(Series *series, size_t parts) {
    if (series->count <= 3 * parts)
        return;
    sort_points(series);
    Point *points = series->points;
    double start = points[0].x, width = (points[series->count - 1].x - start) / (double)parts;
    size_t kept = 0;
    for (size_t begin = 0, end; begin < series->count; begin = end) {
        end = part_end(series, begin, start, width);
        size_t low = begin, high = begin;
        for (size_t i = begin + 1; i < end; i++) {
            low = points[i].y < points[low].y || isnan(points[low].y) ? i : low;
            high = points[i].y > points[high].y || isnan(points[high].y) ? i : high;
        }
        Point first = points[lesser(low, high)], last = points[greater(low, high)];
        bool starts_series = begin == 0 && lesser(low, high) > 0;
        kept += starts_series;
        points[kept++] = first;
        if (low != high)
            points[kept++] = last;
    }
    series->count = kept;
}

/* The same with the mean of each part, for charts in which areas and shades stand for amounts. */
static void series_average(Series *series, size_t parts) {
    sort_points(series);
    Point *points = series->points;
    double start = points[0].x, width = (points[series->count - 1].x - start) / (double)parts;
    size_t kept = 0;
    for (size_t begin = 0, end; begin < series->count; begin = end) {
        end = part_end(series, begin, start, width);
        double sum = 0, known = 0;
        for (size_t i = begin; i < end; i++)
            if (!isnan(points[i].y))
                sum += points[i].y, known++;
        points[kept++] = (Point){points[begin == 0 ? 0 : end - 1].x, sum / known};
    }
    series->count = kept;
}

static int compare_names(const void *a, const void *b) {
    const Series *one = a, *other = b;
    int order = strcmp(one->name, other->name);
    return order != 0 ? order : strcmp(one->unit, other->unit);
}

/* The one with the reader's name and unit; NULL if that would be too many. */
static Series *find_series(Reader *reader, size_t column) {
    Chart *chart = reader->chart;
    Series key = {reader->name.data, .unit = reader->unit.data}, **found = tfind(&key, &reader->by_name, compare_names);
    if (found != NULL || chart->series_count == MAX_SERIES)
        return found != NULL ? *found : NULL;
    String column_name = {0};
    string_set(&column_name, "");
    string_put_one_line(&column_name, counterdb_column_name(reader->result, column));
    Series *series = checked(malloc(sizeof *series));
    *series = (Series){checked(strdup(key.name)), column_name.data, checked(strdup(key.unit)),
                       scale_of(counterdb_column_type(reader->result, column))};
    PUSH(chart->series, chart->series_count, series);
    checked(tsearch(series, &reader->by_name, compare_names));
    return series;
}

static void put_name_part(String *name, const char *text) {
    string_put(name, name->size > 0 ? " " : "");
    string_put_one_line(name, text);
}

/* Sets the reader's name and unit from the labels among some of the columns. */
static void read_labels(Reader *reader, const Cell *row, size_t begin, size_t end) {
    string_set(&reader->name, "");
    string_set(&reader->unit, "");
    for (size_t i = begin; i < end; i++) {
        if (reader->roles[i] == ROLE_UNIT)
            put_name_part(&reader->unit, row[i].text);
        if (reader->roles[i] != ROLE_LABEL)
            continue;
        if (i > 0 && counterdb_column_type(reader->result, i) != COUNTERDB_TEXT)
            put_name_part(&reader->name, counterdb_column_name(reader->result, i));
        put_name_part(&reader->name, row[i].text);
    }
}

/* Each row is a bar, named by all its labels. In a stack only the first names it, and the others name its layers.
 * Gives NaN if there are too many. */
static double place_bar(Reader *reader, const Cell *row) {
    Chart *chart = reader->chart;
    bool is_stacked = chart->style == CHART_STACKED;
    read_labels(reader, row, 0, is_stacked ? 1 : reader->column_count);
    size_t place = is_stacked ? 0 : chart->category_count;
    while (place < chart->category_count && strcmp(chart->categories[place], reader->name.data) != 0)
        place++;
    if (place == chart->category_count && place < MAX_BARS)
        PUSH(chart->categories, chart->category_count, checked(strdup(reader->name.data)));
    reader->rows_left_out += place == MAX_BARS;
    if (is_stacked)
        read_labels(reader, row, 1, reader->column_count);
    else
        string_clear(&reader->name);
    return place < MAX_BARS ? (double)place : NAN;
}

/* A bar's layer is the sum of its rows. */
static void add_point(const Chart *chart, Series *series, Point point) {
    if (chart->x.scale == SCALE_CATEGORY) {
        while ((double)series->count <= point.x)
            PUSH(series->points, series->count, (Point){NAN, NAN});
        Point *bar = &series->points[(size_t)point.x];
        *bar = (Point){point.x, isnan(bar->y) ? point.y : bar->y + (isnan(point.y) ? 0 : point.y)};
        return;
    }
    PUSH(series->points, series->count, point);
    if (series->count == THIN_AT)
        (chart->style == CHART_STACKED || chart->style == CHART_HEAT_MAP ? series_average : series_thin)(series,
                                                                                                         THIN_TO_PARTS);
}

static bool add_row(Reader *reader, const Cell *row, counterdb_error *error) {
    Chart *chart = reader->chart;
    String *name = &reader->name;
    double x = row[0].number;
    if (chart->x.scale == SCALE_CATEGORY)
        x = place_bar(reader, row);
    else
        read_labels(reader, row, 1, reader->column_count);
    for (size_t i = 1, labels = name->size; i < reader->column_count && !isnan(x); i++) {
        if (reader->roles[i] != ROLE_VALUE)
            continue;
        string_resize(name, labels);
        if (labels == 0 || reader->value_count > 1)
            put_name_part(name, counterdb_column_name(reader->result, i));
        for (size_t j = 1; j < i; j++) /* Two columns may have one name. */
            if (strcmp(counterdb_column_name(reader->result, j), counterdb_column_name(reader->result, i)) == 0)
                string_put(name, "'");
        Series *series = find_series(reader, i);
        if (series == NULL)
            return refuse(error, "a plot cannot have more than %d series", MAX_SERIES);
        if (chart->style == CHART_STACKED && row[i].number < -1e-9)
            return refuse(error, "a stacked plot cannot show the negative values of \"%s\"", series->name);
        add_point(chart, series, (Point){x, row[i].number});
    }
    return true;
}

/* In a heat map, whole numbers before the last column of numbers always name the rows. */
static Role role_of(const Reader *reader, size_t column) {
    counterdb_type type = counterdb_column_type(reader->result, column);
    bool is_small = type == COUNTERDB_SMALLINT || type == COUNTERDB_INTEGER;
    if (scale_of(type) != SCALE_NUMBER && scale_of(type) != SCALE_DURATION)
        return strcmp(counterdb_column_name(reader->result, column), "unit") == 0 ? ROLE_UNIT : ROLE_LABEL;
    if (reader->value_count > 0 && reader->chart->style == CHART_HEAT_MAP && (is_small || type == COUNTERDB_BIGINT))
        return ROLE_LABEL;
    return reader->value_count > 0 && is_small ? ROLE_UNDECIDED : ROLE_VALUE;
}

static bool assign_roles(Reader *reader, counterdb_error *error) {
    Chart *chart = reader->chart;
    chart->x.scale = scale_of(counterdb_column_type(reader->result, 0));
    reader->roles[0] = chart->x.scale == SCALE_CATEGORY ? ROLE_LABEL : ROLE_VALUE;
    for (size_t i = reader->column_count; i-- > 1;) {
        reader->roles[i] = role_of(reader, i);
        reader->value_count += reader->roles[i] == ROLE_VALUE;
    }
    if (chart->style == CHART_HEAT_MAP && chart->x.scale == SCALE_CATEGORY)
        return refuse(error, "a heat map needs a time or a number first, as in SELECT elapsed, cpu, ipc");
    return reader->value_count > 0 ||
           refuse(error, "a plot needs a column of numbers after the first, as in SELECT ts, value");
}

static bool is_same_place(const Reader *reader, const Cell *a, const Cell *b) {
    bool same = reader->roles[0] == ROLE_LABEL || a[0].number == b[0].number;
    for (size_t i = 0; i < reader->column_count; i++)
        same &= (reader->roles[i] != ROLE_LABEL && reader->roles[i] != ROLE_UNIT) || strcmp(a[i].text, b[i].text) == 0;
    return same;
}

/* An integer such as a CPU's or a run's number tells series apart if it differs between rows that are otherwise in one
 * place, or if it never changes while the first column moves on. */
static bool splits_rows(const Reader *reader, const Cell *sample, size_t rows, size_t column) {
    size_t width = reader->column_count, steady_steps = 0, changing_steps = 0;
    for (const Cell *row = sample + width; row < sample + rows * width; row += width) {
        const Cell *previous = row - width;
        if (is_same_place(reader, row, sample) && strcmp(row[column].text, sample[column].text) != 0)
            return true;
        if (row[0].number > previous[0].number)
            ++*(strcmp(row[column].text, previous[column].text) == 0 ? &steady_steps : &changing_steps);
    }
    return steady_steps > 0 && changing_steps == 0;
}

static counterdb_step read_row(const Reader *reader, Cell *row, counterdb_error *error) {
    counterdb_step step = counterdb_next(reader->result, error);
    for (size_t i = 0; step == COUNTERDB_MORE && i < reader->column_count; i++)
        if (!read_cell(reader, i, &row[i], error))
            return COUNTERDB_FAILED;
    return step;
}

static void settle_roles(Reader *reader, const Cell *sample, size_t rows) {
    for (size_t i = 1; i < reader->column_count; i++) {
        if (reader->roles[i] == ROLE_UNDECIDED) {
            reader->roles[i] = splits_rows(reader, sample, rows, i) ? ROLE_LABEL : ROLE_VALUE;
            reader->value_count += reader->roles[i] == ROLE_VALUE;
        }
        if (reader->roles[i] == ROLE_VALUE) {
            string_put(&reader->chart->values, reader->chart->values.size > 0 ? ", " : "");
            string_put_one_line(&reader->chart->values, counterdb_column_name(reader->result, i));
        }
    }
}

static bool read_rows(Reader *reader, counterdb_error *error) {
    size_t width = reader->column_count, rows = 0;
    Cell *sample = checked(calloc(SAMPLE_ROWS * width, sizeof *sample));
    counterdb_step step = COUNTERDB_MORE;
    for (; rows < SAMPLE_ROWS && (step = read_row(reader, sample + rows * width, error)) == COUNTERDB_MORE; rows++)
        for (Cell *cell = sample + rows * width; cell < sample + (rows + 1) * width; cell++)
            cell->text = checked(strdup(cell->text));
    settle_roles(reader, sample, rows);
    bool succeeded = step != COUNTERDB_FAILED;
    for (size_t row = 0; row < rows && succeeded; row++)
        succeeded = add_row(reader, sample + row * width, error);
    for (size_t i = 0; i < rows * width; i++)
        free((char *)sample[i].text);
    while (succeeded && step == COUNTERDB_MORE)
        if ((step = read_row(reader, sample, error)) != COUNTERDB_DONE)
            succeeded = step == COUNTERDB_MORE && add_row(reader, sample, error);
    free(sample);
    return succeeded;
}

static void finish_series(const Chart *chart, Series *series) {
    while (series->count < chart->category_count)
        PUSH(series->points, series->count, (Point){NAN, NAN});
    if (chart->x.scale != SCALE_CATEGORY)
        sort_points(series);
    for (size_t i = 0; i < series->count; i++)
        series->peak = fmax(series->peak, fabs(series->points[i].y));
}

static void leave_series(void *series) {}

bool chart_read(Chart *chart, counterdb_result *result, counterdb_error *error) {
    Reader reader = {.chart = chart, .result = result, .column_count = counterdb_column_count(result)};
    reader.roles = checked(calloc(reader.column_count + 1, sizeof *reader.roles));
    bool succeeded = assign_roles(&reader, error) && read_rows(&reader, error);
    tdestroy(reader.by_name, leave_series);
    string_free(&reader.name);
    string_free(&reader.unit);
    free(reader.roles);
    if (!succeeded)
        return false;
    string_put_one_line(&chart->x.name, counterdb_column_name(result, 0));
    if (reader.rows_left_out > 0)
        string_printf(&chart->note, "The first %d bars; %zu more rows are left out. ", MAX_BARS, reader.rows_left_out);
    for (size_t i = 0; i < chart->series_count; i++)
        finish_series(chart, chart->series[i]);
    chart_arrange(chart);
    string_resize(&chart->note, chart->note.size - (chart->note.size > 0));
    return true;
}

static void series_free(Series *series) {
    free(series->name);
    free(series->column);
    free(series->unit);
    free(series->points);
    free(series);
}

void chart_free(Chart *chart) {
    for (size_t i = 0; i < chart->series_count; i++)
        series_free(chart->series[i]);
    for (size_t i = 0; i < chart->category_count; i++)
        free(chart->categories[i]);
    for (size_t i = 0; i < chart->panel_count; i++) {
        free(chart->panels[i].series);
        string_free(&chart->panels[i].y.name);
    }
    free(chart->series);
    free(chart->categories);
    free(chart->panels);
    string_free(&chart->title);
    string_free(&chart->x.name);
    string_free(&chart->values);
    string_free(&chart->note);
}
