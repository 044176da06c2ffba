#include "client/shell/plot/chart.h"
#include "client/shell/output/table.h"
#include <math.h>
#include <search.h>
#include <stdlib.h>

enum { THIN_AT = 16384, THIN_TO_PARTS = 2048, MAX_SERIES = 2000, SAMPLE_ROWS = 4096 };

typedef enum { ROLE_VALUE, ROLE_LABEL, ROLE_UNDECIDED } Role;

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
    String name;
    size_t rows;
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
    *cell = (Cell){NAN, "NULL"};
    if (counterdb_is_null(result, column))
        return true;
    if (reader->roles[column] != ROLE_VALUE && !counterdb_get_text(result, column, &cell->text, error))
        return false;
    if (reader->roles[column] == ROLE_LABEL)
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

void series_thin(Series *series, size_t parts) {
    if (series->count <= 3 * parts)
        return;
    sort_points(series);
    Point *points = series->points;
    double start = points[0].x, width = (points[series->count - 1].x - start) / (double)parts;
    size_t kept = 0;
    for (size_t begin = 0, end; begin < series->count; begin = end) {
        double limit = width > 0 ? start + (floor((points[begin].x - start) / width) + 1) * width : INFINITY;
        size_t low = begin, high = begin;
        for (end = begin + 1; end < series->count && points[end].x < limit; end++) {
            low = points[end].y < points[low].y || isnan(points[low].y) ? end : low;
            high = points[end].y > points[high].y || isnan(points[high].y) ? end : high;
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

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Series *)a)->name, ((const Series *)b)->name);
}

/* The one with `reader->name`; NULL if that would be too many. */
static Series *find_series(Reader *reader) {
    Chart *chart = reader->chart;
    Series **found = tfind(&(Series){.name = reader->name.data}, &reader->by_name, compare_names);
    if (found != NULL || chart->series_count == MAX_SERIES)
        return found != NULL ? *found : NULL;
    Series *series = checked(calloc(1, sizeof *series));
    series->name = checked(strdup(reader->name.data));
    PUSH(chart->series, chart->series_count, series);
    checked(tsearch(series, &reader->by_name, compare_names));
    return series;
}

static void put_name_part(String *name, const char *text) {
    string_put(name, name->size > 0 ? " " : "");
    string_put_one_line(name, text);
}

static void put_labels(const Reader *reader, const Cell *row, String *name) {
    string_set(name, "");
    for (size_t i = 0; i < reader->column_count; i++) {
        if (reader->roles[i] != ROLE_LABEL)
            continue;
        if (i > 0 && counterdb_column_type(reader->result, i) != COUNTERDB_TEXT)
            put_name_part(name, counterdb_column_name(reader->result, i));
        put_name_part(name, row[i].text);
    }
}

static bool add_row(Reader *reader, const Cell *row, counterdb_error *error) {
    Chart *chart = reader->chart;
    String *name = &reader->name;
    double x = row[0].number;
    put_labels(reader, row, name);
    if (chart->x.scale == SCALE_CATEGORY) {
        if ((x = (double)reader->rows++) >= MAX_BARS)
            return true;
        PUSH(chart->categories, chart->category_count, checked(strdup(name->data)));
        string_clear(name);
    }
    for (size_t i = 1, labels = name->size; i < reader->column_count && !isnan(x); i++) {
        if (reader->roles[i] != ROLE_VALUE)
            continue;
        string_resize(name, labels);
        if (labels == 0 || reader->value_count > 1)
            put_name_part(name, counterdb_column_name(reader->result, i));
        for (size_t j = 1; j < i; j++) /* Two columns may have one name. */
            if (strcmp(counterdb_column_name(reader->result, j), counterdb_column_name(reader->result, i)) == 0)
                string_put(name, "'");
        Series *series = find_series(reader);
        if (series == NULL)
            return refuse(error, "a plot cannot have more than %d series", MAX_SERIES);
        PUSH(series->points, series->count, (Point){x, row[i].number});
        if (series->count == THIN_AT)
            series_thin(series, THIN_TO_PARTS);
    }
    return true;
}

static bool assign_roles(Reader *reader, counterdb_error *error) {
    Chart *chart = reader->chart;
    chart->x.scale = scale_of(counterdb_column_type(reader->result, 0));
    reader->roles[0] = chart->x.scale == SCALE_CATEGORY ? ROLE_LABEL : ROLE_VALUE;
    for (size_t i = reader->column_count; i-- > 1;) {
        counterdb_type type = counterdb_column_type(reader->result, i);
        bool is_value = scale_of(type) == SCALE_NUMBER || scale_of(type) == SCALE_DURATION;
        bool may_label = reader->value_count > 0 && (type == COUNTERDB_SMALLINT || type == COUNTERDB_INTEGER);
        reader->roles[i] = may_label ? ROLE_UNDECIDED : is_value ? ROLE_VALUE : ROLE_LABEL;
        if (reader->roles[i] == ROLE_VALUE)
            chart->y.scale =
                reader->value_count++ == 0 || chart->y.scale == scale_of(type) ? scale_of(type) : SCALE_NUMBER;
    }
    return reader->value_count > 0 ||
           refuse(error, "a plot needs a column of numbers after the first, as in SELECT ts, value");
}

static bool is_same_place(const Reader *reader, const Cell *a, const Cell *b) {
    bool same = reader->roles[0] == ROLE_LABEL || a[0].number == b[0].number;
    for (size_t i = 0; i < reader->column_count; i++)
        same &= reader->roles[i] != ROLE_LABEL || strcmp(a[i].text, b[i].text) == 0;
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
            string_put(&reader->chart->y.name, reader->chart->y.name.size > 0 ? ", " : "");
            string_put_one_line(&reader->chart->y.name, counterdb_column_name(reader->result, i));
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

static void series_free(Series *series) {
    free(series->name);
    free(series->points);
    free(series);
}

/* Keeps those with the highest peaks, in their order. */
static void drop_lesser_series(Chart *chart) {
    for (size_t i = 0; i < chart->series_count; i++)
        for (size_t j = 0; j < chart->series[i]->count; j++)
            chart->series[i]->peak = fmax(chart->series[i]->peak, fabs(chart->series[i]->points[j].y));
    if (chart->series_count > MAX_DRAWN_SERIES)
        string_printf(&chart->note, "The %d series with the highest peaks, of %zu. ", MAX_DRAWN_SERIES,
                      chart->series_count);
    while (chart->series_count > MAX_DRAWN_SERIES) {
        size_t lowest = 0;
        for (size_t i = 1; i < chart->series_count; i++)
            lowest = chart->series[i]->peak <= chart->series[lowest]->peak ? i : lowest;
        series_free(chart->series[lowest]);
        memmove(chart->series + lowest, chart->series + lowest + 1,
                (--chart->series_count - lowest) * sizeof(Series *));
    }
}

static void extend(Extent *extent, double value) {
    extent->least = fmin(extent->least, value);
    extent->greatest = fmax(extent->greatest, value);
}

static void measure(Chart *chart) {
    chart->x.least = chart->x.greatest = chart->y.least = chart->y.greatest = NAN;
    for (size_t i = 0; i < chart->series_count; i++) {
        sort_points(chart->series[i]);
        for (size_t j = 0; j < chart->series[i]->count; j++) {
            extend(&chart->x, chart->series[i]->points[j].x);
            extend(&chart->y, chart->series[i]->points[j].y);
        }
    }
    if (chart->x.scale == SCALE_CATEGORY && !isnan(chart->y.least))
        extend(&chart->y, 0);
}

static void leave_series(void *series) {}

bool chart_read(Chart *chart, counterdb_result *result, counterdb_error *error) {
    Reader reader = {.chart = chart, .result = result, .column_count = counterdb_column_count(result)};
    reader.roles = checked(calloc(reader.column_count + 1, sizeof *reader.roles));
    bool succeeded = assign_roles(&reader, error) && read_rows(&reader, error);
    tdestroy(reader.by_name, leave_series);
    string_free(&reader.name);
    free(reader.roles);
    if (!succeeded)
        return false;
    string_put_one_line(&chart->x.name, counterdb_column_name(result, 0));
    if (reader.rows > MAX_BARS)
        string_printf(&chart->note, "The first %d rows, of %zu. ", MAX_BARS, reader.rows);
    drop_lesser_series(chart);
    string_resize(&chart->note, chart->note.size - (chart->note.size > 0));
    measure(chart);
    return true;
}

void chart_free(Chart *chart) {
    for (size_t i = 0; i < chart->series_count; i++)
        series_free(chart->series[i]);
    for (size_t i = 0; i < chart->category_count; i++)
        free(chart->categories[i]);
    free(chart->series);
    free(chart->categories);
    string_free(&chart->x.name);
    string_free(&chart->y.name);
    string_free(&chart->note);
}
