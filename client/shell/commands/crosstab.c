/* \crosstabview [DOWN [ACROSS [CELLS [ORDER]]]]: turns one column's values into columns.
 * The pivoted rows become a VALUES query, so that every output format can show them. */
#include "client/shell/commands/commands.h"
#include <search.h>
#include <stdlib.h>

enum { DOWN, ACROSS, CELLS, ORDER, ROLE_COUNT, MAX_ACROSS = 1000, MAX_CELLS = 1 << 20 };

/* A row or a column of the pivoted table. */
typedef struct {
    char *literal; /* Its value, in SQL. */
    char *name;
    size_t index;
    double order;
    char **cells; /* A row's literals, by its columns' `index`; NULL where there is none. */
    size_t cell_count;
} Heading;

typedef struct {
    Heading **items; /* In the order of their first appearance. */
    size_t count;
    void *by_literal;
} Headings;

typedef struct {
    String names[ROLE_COUNT]; /* As the user gave them; may be empty. */
    size_t columns[ROLE_COUNT];
    Headings down, across;
    String sql;
} Crosstab;

static bool find_column(const counterdb_result *result, const char *name, size_t *column, counterdb_error *error) {
    size_t count = counterdb_column_count(result);
    for (*column = 0; *column < count; ++*column)
        if (strcasecmp(counterdb_column_name(result, *column), name) == 0)
            return true;
    char *end;
    *column = strtoul(name, &end, 10) - 1;
    return (*end == '\0' && *column < count) || refuse(error, "the query has no column \"%s\"", name);
}

static bool choose_columns(Crosstab *self, const counterdb_result *result, counterdb_error *error) {
    size_t count = counterdb_column_count(result), *columns = self->columns;
    if (count < 3 || (count > 3 && self->names[CELLS].size == 0))
        return refuse(error, "\\crosstabview needs three columns, or their names: down, across and the cells");
    columns[DOWN] = 0, columns[ACROSS] = 1;
    for (size_t role = 0; role < ROLE_COUNT; role++)
        if (self->names[role].size > 0 && !find_column(result, self->names[role].data, &columns[role], error))
            return false;
    if (columns[DOWN] == columns[ACROSS])
        return refuse(error, "\\crosstabview needs different columns for down and across");
    if (self->names[CELLS].size == 0)
        columns[CELLS] = 0 + 1 + 2 - columns[DOWN] - columns[ACROSS];
    return true;
}

/* Appends NULL or the quoted value, and points `text` at it bare. */
static bool put_value(counterdb_result *result, size_t column, String *literal, const char **text,
                      counterdb_error *error) {
    *text = "NULL";
    if (counterdb_is_null(result, column))
        string_put(literal, "NULL");
    else if (counterdb_get_text(result, column, text, error))
        string_put_literal(literal, *text);
    return literal->size > 0;
}

static int compare_literals(const void *a, const void *b) {
    return strcmp(((const Heading *)a)->literal, ((const Heading *)b)->literal);
}

static int compare_orders(const void *a, const void *b) {
    const Heading *left = *(Heading *const *)a, *right = *(Heading *const *)b;
    return left->order != right->order ? (left->order > right->order ? 1 : -1) : left->index > right->index ? 1 : -1;
}

static Heading *find_heading(Headings *headings, counterdb_result *result, size_t column, counterdb_error *error) {
    SCOPED String literal = {0};
    const char *text;
    if (!put_value(result, column, &literal, &text, error))
        return NULL;
    Heading **found = tfind(&(Heading){.literal = literal.data}, &headings->by_literal, compare_literals);
    if (found != NULL)
        return *found;
    Heading *heading = checked(malloc(sizeof *heading));
    *heading = (Heading){checked(strdup(literal.data)), checked(strdup(*text != '\0' ? text : " ")), headings->count};
    PUSH(headings->items, headings->count, heading);
    checked(tsearch(heading, &headings->by_literal, compare_literals));
    return heading;
}

static bool add_row(Crosstab *self, counterdb_result *result, counterdb_error *error) {
    Heading *row = find_heading(&self->down, result, self->columns[DOWN], error);
    Heading *column = row != NULL ? find_heading(&self->across, result, self->columns[ACROSS], error) : NULL;
    if (column == NULL ||
        (self->names[ORDER].size > 0 && !counterdb_get_double(result, self->columns[ORDER], &column->order, error)))
        return false;
    if (self->across.count > MAX_ACROSS || self->across.count * self->down.count > MAX_CELLS)
        return refuse(error, "a crosstab cannot have more than %d columns or %d cells", MAX_ACROSS, MAX_CELLS);
    while (row->cell_count <= column->index)
        PUSH(row->cells, row->cell_count, NULL);
    if (row->cells[column->index] != NULL)
        return refuse(error, "the query has more than one row for \"%s\" and \"%s\"", row->name, column->name);
    String literal = {0};
    bool succeeded = put_value(result, self->columns[CELLS], &literal, &(const char *){NULL}, error);
    row->cells[column->index] = literal.data;
    return succeeded;
}

static void put_output_column(String *sql, const counterdb_result *result, size_t source, size_t place,
                              const char *name) {
    counterdb_type type = counterdb_column_type(result, source);
    string_printf(sql, "%sCAST(column%zu AS %s) AS ", place > 0 ? ", " : "SELECT ", place + 1,
                  counterdb_type_name(type != COUNTERDB_NULL ? type : COUNTERDB_TEXT));
    string_put_name(sql, name);
}

static void write_query(Crosstab *self, const counterdb_result *result) {
    String *sql = &self->sql;
    Heading **across = self->across.items;
    put_output_column(sql, result, self->columns[DOWN], 0, counterdb_column_name(result, self->columns[DOWN]));
    if (self->down.count == 0) {
        string_put(sql, " FROM (VALUES (NULL)) AS crosstab LIMIT 0");
        return;
    }
    qsort(across, self->across.count, sizeof(Heading *), compare_orders);
    for (size_t i = 0; i < self->across.count; i++)
        put_output_column(sql, result, self->columns[CELLS], i + 1, across[i]->name);
    for (size_t row = 0; row < self->down.count; row++) {
        const Heading *down = self->down.items[row];
        string_printf(sql, "%s(%s", row > 0 ? ", " : " FROM (VALUES ", down->literal);
        for (size_t i = 0; i < self->across.count; i++) {
            const char *cell = across[i]->index < down->cell_count ? down->cells[across[i]->index] : NULL;
            string_printf(sql, ", %s", cell != NULL ? cell : "NULL");
        }
        string_put(sql, ")");
    }
    string_put(sql, ") AS crosstab");
}

static bool pivot(Shell *shell, counterdb_result *result, void *context, counterdb_error *error) {
    counterdb_step step = choose_columns(context, result, error) ? COUNTERDB_MORE : COUNTERDB_FAILED;
    while (step == COUNTERDB_MORE && (step = counterdb_next(result, error)) == COUNTERDB_MORE)
        if (!add_row(context, result, error))
            return false;
    if (step == COUNTERDB_DONE)
        write_query(context, result);
    return step == COUNTERDB_DONE;
}

static void heading_free(void *item) {
    Heading *heading = item;
    for (size_t i = 0; i < heading->cell_count; i++)
        free(heading->cells[i]);
    free(heading->cells);
    free(heading->literal);
    free(heading->name);
    free(heading);
}

bool command_crosstab(Shell *shell, const char *arguments) {
    Crosstab self = {0};
    for (size_t role = 0; role < ROLE_COUNT; role++)
        next_path(&arguments, &self.names[role]);
    const char *sql = expect_end(shell, arguments) ? command_sql(shell, "") : NULL;
    bool succeeded =
        sql != NULL && shell_present(shell, sql, sql, pivot, &self) && shell_run_generated(shell, self.sql.data);
    for (size_t role = 0; role < ROLE_COUNT; role++)
        string_free(&self.names[role]);
    tdestroy(self.down.by_literal, heading_free);
    tdestroy(self.across.by_literal, heading_free);
    free(self.down.items);
    free(self.across.items);
    string_free(&self.sql);
    return succeeded;
}
