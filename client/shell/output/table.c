#include "client/shell/output/table.h"
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { CHUNK_ROWS = 1000, CHUNK_BYTES = 4 << 20, NARROWEST_TEXT = 12, WIDEST_PADDING = 1000, ROUNDED_SIZE = 32 };

typedef struct {
    const char *bar, *rule, *cross, *wrapped;
} Lines;

static const Lines BOX_LINES = {"│", "─", "┼", "↩"}, ASCII_LINES = {"|", "-", "+", "."};

typedef struct {
    String name;
    bool is_number, is_text;
    size_t whole, fraction; /* The most digits before a number's point, and from it on. */
    size_t widest;          /* Of its values, so far. */
    size_t width;           /* As it is drawn. */
    const char *rest;       /* Of the cell that is being drawn; NULL once that is done. */
} Column;

typedef struct {
    Output *output;
    const Lines *lines;
    Column *columns;
    size_t column_count;
    String cells; /* A chunk's printable values, row by row, each ending in a NUL. */
    size_t chunk_rows, total_rows;
    bool is_digest, rows_only;
} Table;

/* Appends a value as a table shows it. */
typedef void CellWriter(String *cells, const char *text);

static void put_printable(String *cells, const char *text) { string_add_printable(cells, text, strlen(text)); }

static void put_markdown(String *cells, const char *text) {
    SCOPED String printable = {0};
    put_printable(&printable, text);
    for (const char *at = printable.data; *at != '\0'; at++) {
        bool within_word =
            at > printable.data && is_word_byte(at[-1]) && at[-1] != '_' && is_word_byte(at[1]) && at[1] != '_';
        if (strchr("\\|*`[]<>&~$", *at) != NULL || (*at == '_' && !within_word))
            string_put(cells, "\\");
        if (*at == '\n')
            string_put(cells, "<br>");
        else
            string_add(cells, at, 1);
    }
}

static size_t widest_line(const char *text) {
    size_t widest = 0;
    for (const char *end;; text = end + 1) {
        end = strchrnul(text, '\n');
        widest = greater(widest, display_width(text, (size_t)(end - text)));
        if (*end == '\0')
            return widest;
    }
}

static void measure_cell(Column *column, const char *cell) {
    if (column->is_number) {
        size_t whole = strcspn(cell, ".");
        column->whole = greater(column->whole, display_width(cell, whole));
        column->fraction = greater(column->fraction, strlen(cell + whole));
    }
    column->widest = column->is_number ? column->whole + column->fraction : greater(column->widest, widest_line(cell));
}

static Table table_create(Shell *shell, const counterdb_result *result, CellWriter *write) {
    Table table = {.output = &shell->output, .lines = shell->output.terminal ? &BOX_LINES : &ASCII_LINES};
    table.column_count = counterdb_column_count(result);
    table.columns = checked(calloc(table.column_count, sizeof *table.columns));
    for (size_t i = 0; i < table.column_count; i++) {
        SCOPED String name = {0};
        string_put(&name, counterdb_column_name(result, i));
        for (char *newline = name.data; (newline = strchr(newline, '\n')) != NULL;)
            *newline = ' ';
        write(&table.columns[i].name, name.data);
        table.columns[i].is_number = is_number_type(counterdb_column_type(result, i));
        table.columns[i].is_text = counterdb_column_type(result, i) == COUNTERDB_TEXT;
    }
    return table;
}

static void table_free(Table *table) {
    for (size_t i = 0; i < table->column_count; i++)
        string_free(&table->columns[i].name);
    free(table->columns);
    string_free(&table->cells);
}

/* To four digits, or else to a whole number. */
static const char *round_for_reading(const char *number, char buffer[ROUNDED_SIZE]) {
    double value = strtod(number, NULL);
    if (strchr(number, '.') == NULL || fabs(value) > 1e18)
        return number;
    snprintf(buffer, ROUNDED_SIZE, fabs(value) < 1000 ? "%.4g" : "%.0f", value);
    return buffer;
}

static counterdb_step read_chunk(Table *table, counterdb_result *result, const char *null_text, CellWriter *write,
                                 counterdb_error *error) {
    string_clear(&table->cells);
    table->total_rows += table->chunk_rows;
    for (table->chunk_rows = 0; table->chunk_rows < CHUNK_ROWS && table->cells.size < CHUNK_BYTES;
         table->chunk_rows++) {
        counterdb_step step = counterdb_next(result, error);
        if (step != COUNTERDB_MORE)
            return step;
        for (size_t i = 0; i < table->column_count; i++) {
            const char *text = null_text;
            if (!counterdb_is_null(result, i) && !counterdb_get_text(result, i, &text, error))
                return COUNTERDB_FAILED;
            char rounded[ROUNDED_SIZE];
            if (table->is_digest && table->columns[i].is_number && text != null_text)
                text = round_for_reading(text, rounded);
            size_t start = table->cells.size;
            write(&table->cells, text);
            measure_cell(&table->columns[i], string_get(&table->cells) + start);
            string_add(&table->cells, "", 1);
        }
    }
    return COUNTERDB_MORE;
}

static size_t name_width(const Column *column) { return display_width(string_get(&column->name), column->name.size); }

/* Only text and names are ever wrapped. */
static size_t width_under(const Column *column, size_t cap) {
    size_t natural = greater(greater(column->widest, name_width(column)), 1);
    return greater(lesser(natural, cap), column->is_text ? 0 : column->widest);
}

static size_t total_under(const Table *table, size_t cap) {
    size_t total = 0;
    for (size_t i = 0; i < table->column_count; i++)
        total += width_under(&table->columns[i], cap) + 3;
    return total - 1;
}

/* The greatest cap on the columns' widths under which they fit the screen; 0 if there is none. */
static size_t fitting_cap(const Table *table) {
    size_t screen = table->output->columns;
    if (total_under(table, SIZE_MAX) <= screen)
        return SIZE_MAX;
    for (size_t cap = screen; cap >= NARROWEST_TEXT; cap--)
        if (total_under(table, cap) <= screen)
            return cap;
    return 0;
}

/* Whether any width changed. */
static bool set_widths(Table *table, size_t cap) {
    bool changed = false;
    for (size_t i = 0; i < table->column_count; i++) {
        size_t width = width_under(&table->columns[i], cap);
        changed |= width != table->columns[i].width;
        table->columns[i].width = width;
    }
    return changed;
}

/* Takes one screen line from `*rest`, breaking after a space if it can. Says whether that was a wrap. */
static bool take_line(const char **rest, size_t width, size_t *size) {
    const char *text = *rest;
    size_t length = strnlen(text, width < SIZE_MAX / 32 ? 16 * width + 16 : SIZE_MAX / 2);
    const char *newline = memchr(text, '\n', length);
    length = newline != NULL ? (size_t)(newline - text) : length;
    *size = display_prefix(text, length, greater(width, 2));
    bool wraps = text[*size] != '\0' && text[*size] != '\n';
    const char *space = wraps ? memrchr(text, ' ', *size) : NULL;
    if (space != NULL && space > text)
        *size = (size_t)(space + 1 - text);
    *rest = text[*size] == '\0' ? NULL : text + *size + !wraps;
    return wraps;
}

static void end_line(String *out) {
    size_t size = out->size;
    while (size > 0 && out->data[size - 1] == ' ')
        size--;
    string_resize(out, size);
    string_put(out, "\n");
}

/* One line of a cell, with its padding. */
static bool put_cell_line(Table *table, Column *column, bool is_header) {
    String *out = &table->output->pending;
    const char *text = column->rest != NULL ? column->rest : "";
    size_t size = 0;
    bool wraps = column->rest != NULL && take_line(&column->rest, column->width, &size);
    size_t slack = column->width - lesser(column->width, display_width(text, size)), before = 0;
    if (column->is_number)
        before = slack - lesser(slack, is_header ? 0 : column->fraction - strlen(text + strcspn(text, ".")));
    string_repeat(out, " ", before);
    string_put(out, is_header && table->output->colour ? STYLE_BOLD : "");
    string_add(out, text, size);
    string_put(out, is_header && table->output->colour ? STYLE_PLAIN : "");
    string_repeat(out, " ", lesser(slack - before, WIDEST_PADDING));
    return wraps;
}

/* Draws the cells that the columns' `rest` point to. */
static void put_row(Table *table, bool is_header) {
    String *out = &table->output->pending;
    for (bool more = true; more; end_line(out)) {
        more = false;
        for (size_t i = 0; i < table->column_count; i++) {
            if (i > 0)
                output_styled(table->output, STYLE_DIM, table->lines->bar);
            string_put(out, " ");
            if (put_cell_line(table, &table->columns[i], is_header))
                output_styled(table->output, STYLE_DIM, table->lines->wrapped);
            else
                string_put(out, " ");
            more |= table->columns[i].rest != NULL;
        }
    }
}

static void put_rule(Table *table) {
    SCOPED String rule = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        string_put(&rule, i > 0 ? table->lines->cross : "");
        string_repeat(&rule, table->lines->rule, lesser(table->columns[i].width, WIDEST_PADDING) + 2);
    }
    output_styled(table->output, STYLE_DIM, rule.data);
    string_put(&table->output->pending, "\n");
}

static void point_at_names(Table *table) {
    for (size_t i = 0; i < table->column_count; i++)
        table->columns[i].rest = string_get(&table->columns[i].name);
}

/* Returns the next row's cells. */
static const char *point_at_row(Table *table, const char *cells) {
    for (size_t i = 0; i < table->column_count; i++, cells += strlen(cells) + 1)
        table->columns[i].rest = cells;
    return cells;
}

static void put_record(Table *table, size_t number) {
    Output *output = table->output;
    size_t names = 0, values = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        names = greater(names, name_width(&table->columns[i]));
        values = greater(values, table->columns[i].widest);
    }
    names = lesser(names, output->columns / 2);
    values = lesser(values, greater(output->columns, names + 6) - names - 4);
    SCOPED String title = {0};
    string_printf(&title, "%s[ RECORD %zu ]", table->lines->rule, number);
    size_t title_width = display_width(title.data, title.size);
    string_repeat(&title, table->lines->rule, greater(names + 3 + lesser(values, 80), title_width) - title_width);
    output_styled(output, STYLE_DIM, title.data);
    string_put(&output->pending, "\n");
    for (Column *column = table->columns; column < table->columns + table->column_count; column++) {
        for (const char *name = string_get(&column->name); column->rest != NULL; name = "") {
            const char *text = column->rest;
            size_t size;
            bool wraps = take_line(&column->rest, values, &size);
            string_put_fitted(&output->pending, name, names);
            string_put(&output->pending, " ");
            output_styled(output, STYLE_DIM, table->lines->bar);
            string_put(&output->pending, " ");
            string_add(&output->pending, text, size);
            if (wraps)
                output_styled(output, STYLE_DIM, table->lines->wrapped);
            end_line(&output->pending);
        }
    }
}

/* Columns only grow. When a later chunk needs more room, a rule shows the new edges. */
static void put_chunk(Table *table, bool as_records) {
    size_t cap = fitting_cap(table);
    if (!as_records && set_widths(table, cap != 0 ? cap : SIZE_MAX) && !table->rows_only) {
        if (table->total_rows == 0) {
            point_at_names(table);
            put_row(table, true);
        }
        put_rule(table);
    }
    const char *cells = table->cells.data;
    for (size_t row = 0; row < table->chunk_rows && output_drain(table->output); row++) {
        cells = point_at_row(table, cells);
        if (as_records)
            put_record(table, table->total_rows + row + 1);
        else
            put_row(table, false);
    }
}

/* Only when the chunk is the whole result. */
static void drop_empty_columns(Table *table) {
    String cells = {0};
    const char *cell = table->cells.data;
    for (size_t i = 0; i < table->chunk_rows * table->column_count; i++, cell += strlen(cell) + 1)
        if (table->columns[i % table->column_count].widest > 0)
            string_add(&cells, cell, strlen(cell) + 1);
    string_free(&table->cells);
    table->cells = cells;
    size_t kept = 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].widest > 0)
            table->columns[kept++] = table->columns[i];
        else
            string_free(&table->columns[i].name);
    table->column_count = kept;
}

bool table_print(Shell *shell, counterdb_result *result, bool is_digest, counterdb_error *error) {
    Table table = table_create(shell, result, put_printable);
    table.is_digest = is_digest;
    table.rows_only = shell->rows_only;
    counterdb_step step = COUNTERDB_MORE;
    bool as_records = shell->expanded == EXPANDED_ON;
    while (step == COUNTERDB_MORE && output_drain(table.output)) {
        step = read_chunk(&table, result, string_get(&shell->null_text), put_printable, error);
        if (is_digest && step == COUNTERDB_DONE && table.total_rows == 0)
            drop_empty_columns(&table);
        if (shell->expanded == EXPANDED_AUTO && table.total_rows == 0)
            as_records = fitting_cap(&table) == 0;
        if (step != COUNTERDB_FAILED && table.column_count > 0)
            put_chunk(&table, as_records);
    }
    if (is_digest || table.rows_only) {
        string_put(&table.output->pending, table.column_count > 0 ? "\n" : "");
    } else if (step == COUNTERDB_DONE) {
        size_t rows = table.total_rows + table.chunk_rows;
        SCOPED String footer = {0};
        string_printf(&footer, "(%zu row%s)", rows, rows == 1 ? "" : "s");
        output_styled(table.output, STYLE_DIM, footer.data);
        string_put(&table.output->pending, "\n\n");
    }
    table_free(&table);
    return step != COUNTERDB_FAILED;
}

static void put_markdown_row(Table *table) {
    String *out = &table->output->pending;
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
        int slack = (int)lesser(column->width - display_width(column->rest, strlen(column->rest)), WIDEST_PADDING);
        string_printf(out, "| %*s%s%*s ", column->is_number ? slack : 0, "", column->rest,
                      column->is_number ? 0 : slack, "");
    }
    string_put(out, "|\n");
}

static void put_markdown_header(Table *table) {
    point_at_names(table);
    put_markdown_row(table);
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
        string_put(&table->output->pending, "|");
        string_repeat(&table->output->pending, "-", lesser(column->width, WIDEST_PADDING) + 1);
        string_put(&table->output->pending, column->is_number ? ":" : "-");
    }
    string_put(&table->output->pending, "|\n");
}

bool table_print_markdown(Shell *shell, counterdb_result *result, counterdb_error *error) {
    Table table = table_create(shell, result, put_markdown);
    counterdb_step step = COUNTERDB_MORE;
    while (step == COUNTERDB_MORE && output_drain(table.output)) {
        if ((step = read_chunk(&table, result, string_get(&shell->null_text), put_markdown, error)) == COUNTERDB_FAILED)
            break;
        set_widths(&table, SIZE_MAX);
        if (table.total_rows == 0)
            put_markdown_header(&table);
        const char *cells = table.cells.data;
        for (size_t row = 0; row < table.chunk_rows; row++) {
            cells = point_at_row(&table, cells);
            put_markdown_row(&table);
        }
    }
    string_put(&table.output->pending, "\n");
    table_free(&table);
    return step != COUNTERDB_FAILED;
}
