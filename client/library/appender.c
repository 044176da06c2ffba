/* The appender: gathers a program's values into batches of the table's own types, and hands them over in bulk. */
#include "client/library/column_builder.h"
#include "client/library/library.h"
#include "sql/parse/parser.h"

enum { FLUSH_ROWS = 1 << 20, FLUSH_BYTES = 64 << 20 };

struct counterdb_appender {
    Handle handle;
    Arena lasting;
    const char *table;
    uint32_t column_count;
    ColumnBuilder *columns;
    uint32_t row, column; /* Where the next value goes. */
    uint32_t refused_rows;

    Arena gathered;
    Batch *batches;
    size_t batch_count, gathered_rows;
    bool has_lost; /* Rows, when its connection closed. */
    Error lost;
};

static void clear_batch(counterdb_appender *self) {
    for (uint32_t i = 0; i < self->column_count; i++)
        column_builder_clear(&self->columns[i]);
    self->row = self->column = self->refused_rows = 0;
}

static void drop_rows(counterdb_appender *self) {
    clear_batch(self);
    arena_rewind(&self->gathered, (ArenaMark){0});
    self->batch_count = self->gathered_rows = 0;
    for (uint32_t i = 0; i < self->column_count; i++)
        self->columns[i].text_bytes = 0;
}

static void detach_appender(Handle *handle);

static bool take_columns(counterdb_appender *self, const counterdb_result *result, Error *err) {
    size_t count = counterdb_column_count(result);
    if ((self->columns = ARENA_ARRAY(&self->lasting, ColumnBuilder, count, err)) == NULL)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *name = arena_string(&self->lasting, text_of(counterdb_column_name(result, i)), err);
        if (name == NULL)
            return false;
        column_builder_init(&self->columns[i], name, (Type)counterdb_column_type(result, i), &self->gathered);
    }
    self->column_count = (uint32_t)count;
    return true;
}

static bool describe_table(counterdb_appender *self, const char *table, Error *err) {
    const char *quoted = sql_quote_name(table, &self->lasting, err);
    const char *sql = quoted != NULL ? arena_printf(&self->lasting, err, "SELECT * FROM %s LIMIT 0", quoted) : NULL;
    if (sql == NULL || (self->table = arena_string(&self->lasting, text_of(table), err)) == NULL)
        return false;
    counterdb_error error;
    counterdb_result *result = counterdb_query(self->handle.db, sql, &error);
    if (result == NULL)
        return error_adopt(err, &error);
    bool succeeded = take_columns(self, result, err);
    counterdb_result_free(result);
    return succeeded;
}

counterdb_appender *counterdb_appender_open(counterdb *db, const char *table, counterdb_error *error) {
    Error err;
    counterdb_appender *self = memory_zeroed(&library_budget, 1, sizeof *self, &err);
    if (self != NULL) {
        handle_attach(&self->handle, db, detach_appender);
        self->lasting.budget = self->gathered.budget = db->link->budget;
        if (describe_table(self, table, &err))
            return self;
        handle_detach(&self->handle);
        memory_free(self);
    }
    report(&err, error);
    return NULL;
}

static bool seal_batch(counterdb_appender *self, Error *err) {
    if (self->row > 0) {
        Batch batch = {self->row, self->column_count, ARENA_ARRAY(&self->gathered, Vector, self->column_count, err)};
        if (batch.columns == NULL)
            return false;
        for (uint32_t i = 0; i < self->column_count; i++)
            if (!column_builder_seal(&self->columns[i], batch.rows, &batch.columns[i], err))
                return false;
        if (!ARENA_PUSH(&self->gathered, self->batches, self->batch_count, batch, err))
            return false;
        self->gathered_rows += batch.rows;
    }
    clear_batch(self);
    return true;
}

static bool send_batches(Link *link, void *context, Error *err) {
    counterdb_appender *self = context;
    return link->backend->append(link, self->table, self->batches, self->batch_count, err);
}

static bool flush(counterdb_appender *self, Error *err) {
    size_t rows = self->gathered_rows + self->row;
    bool succeeded = seal_batch(self, err) && (rows == 0 || library_call(self->handle.db, send_batches, self, err));
    drop_rows(self);
    return succeeded || error_prefix(err, "%zu appended row%s lost", rows, rows == 1 ? " was" : "s were");
}

/* A connection that closes first takes its appenders' whole rows, unless it is about to roll them back. */
static void detach_appender(Handle *handle) {
    counterdb_appender *self = (counterdb_appender *)handle;
    if (self->gathered_rows + self->row > 0 && counterdb_get_state(handle->db) == COUNTERDB_IDLE &&
        !flush(self, &self->lost)) {
        self->has_lost = true;
        handle->db->client.notice(&handle->db->client, self->lost.message);
    }
    arena_reset(&self->gathered);
    arena_reset(&self->lasting);
    self->column_count = 0;
}

static bool flush_if_full(counterdb_appender *self, Error *err) {
    size_t bytes = 0;
    for (const ColumnBuilder *column = self->columns; column < self->columns + self->column_count; column++)
        bytes += self->gathered_rows * sizeof(int64_t) + column->text_bytes;
    return (self->gathered_rows < FLUSH_ROWS && bytes < FLUSH_BYTES) || flush(self, err);
}

static bool check_open(const counterdb_appender *self, Error *err) {
    return self->handle.db != NULL || error_set(err, SQLSTATE_CONNECTION_CLOSED, "the connection is closed");
}

static bool check_between_rows(counterdb_appender *self, Error *err) {
    uint32_t given = self->column;
    self->column = 0;
    self->refused_rows += given > 0;
    return given == 0 || error_set(err, SQLSTATE_WRONG_STATE, "a row was left with %u of its %u values, and is dropped",
                                   given, self->column_count);
}

/* Refused rows leave their text in the dictionaries, so one can be full before the batch is. */
static bool is_batch_full(const counterdb_appender *self) { return self->row + self->refused_rows >= BATCH_ROWS; }

static bool advance(counterdb_appender *self) {
    if (++self->column == self->column_count) {
        self->column = 0;
        self->row++;
    }
    return true;
}

static bool make_room(counterdb_appender *self, Error *err) {
    return check_open(self, err) &&
           (self->column > 0 || !is_batch_full(self) || (seal_batch(self, err) && flush_if_full(self, err)));
}

static bool refuse_row(counterdb_appender *self, const Error *err, counterdb_error *error) {
    self->column = 0;
    self->refused_rows++;
    return report(err, error);
}

static bool append_slowly(counterdb_appender *self, Type type, Value value, counterdb_error *error) {
    Error err;
    if (!make_room(self, &err))
        return report(&err, error);
    return column_builder_store(&self->columns[self->column], self->row, type, value, &err)
               ? advance(self)
               : refuse_row(self, &err, error);
}

static bool has_room(const counterdb_appender *self) { return self->handle.db != NULL && !is_batch_full(self); }

static ALWAYS_INLINE bool append_number(counterdb_appender *self, Type type, Datum value, counterdb_error *error) {
    if (LIKELY(has_room(self) && column_builder_try_number(&self->columns[self->column], self->row, type, value)))
        return advance(self);
    return append_slowly(self, type, (Value){value}, error);
}

bool counterdb_append_null(counterdb_appender *self, counterdb_error *error) {
    return append_slowly(self, TYPE_NULL, (Value){.null = true}, error);
}

bool counterdb_append_bool(counterdb_appender *self, bool value, counterdb_error *error) {
    return append_number(self, TYPE_BOOLEAN, (Datum){.i = value}, error);
}

bool counterdb_append_int64(counterdb_appender *self, int64_t value, counterdb_error *error) {
    return append_number(self, TYPE_BIGINT, (Datum){.i = value}, error);
}

bool counterdb_append_uint64(counterdb_appender *self, uint64_t value, counterdb_error *error) {
    return value <= INT64_MAX && has_room(self) && self->columns[self->column].type != TYPE_UBIGINT
               ? counterdb_append_int64(self, (int64_t)value, error)
               : append_number(self, TYPE_UBIGINT, (Datum){.u = value}, error);
}

bool counterdb_append_double(counterdb_appender *self, double value, counterdb_error *error) {
    return append_number(self, TYPE_DOUBLE, (Datum){.f = value}, error);
}

bool counterdb_append_timestamp(counterdb_appender *self, int64_t microseconds, counterdb_error *error) {
    return append_number(self, TYPE_TIMESTAMP, (Datum){.i = microseconds}, error);
}

bool counterdb_append_array(counterdb_appender *self, const counterdb_array *value, counterdb_error *error) {
    Error err;
    if (value == NULL)
        return counterdb_append_null(self, error);
    if (!make_room(self, &err))
        return report(&err, error);
    return column_builder_store_array(&self->columns[self->column], self->row, value, &err)
               ? advance(self)
               : refuse_row(self, &err, error);
}

bool counterdb_append_text(counterdb_appender *self, const char *value, counterdb_error *error) {
    if (value == NULL)
        return counterdb_append_null(self, error);
    Text text = text_of(value);
    if (LIKELY(has_room(self) && column_builder_try_text(&self->columns[self->column], self->row, text)))
        return advance(self);
    return append_slowly(self, TYPE_TEXT, (Value){.as.text = text}, error);
}

static bool check_columns(const counterdb_appender *self, const counterdb_column *columns, size_t count, Error *err) {
    if (count != self->column_count)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "table \"%s\" has %u columns, not %zu", self->table,
                         self->column_count, count);
    for (size_t i = 0; i < count; i++)
        if (!type_is_valid((unsigned)columns[i].type) ||
            (columns[i].values == NULL && columns[i].type != COUNTERDB_NULL))
            return error_set(err, SQLSTATE_INVALID_PARAMETER, "column \"%s\" was given no type or no values",
                             self->columns[i].name);
    return true;
}

static bool copy_columns(counterdb_appender *self, const counterdb_column *columns, size_t rows, Error *err) {
    for (size_t first = 0; first < rows;) {
        if (is_batch_full(self) && !seal_batch(self, err))
            return false;
        uint32_t count = (uint32_t)MIN(rows - first, BATCH_ROWS - self->row - self->refused_rows);
        for (uint32_t i = 0; i < self->column_count; i++) {
            if (!column_builder_store_many(&self->columns[i], self->row, &columns[i], first, count, 0, err)) {
                self->refused_rows += count;
                return false;
            }
        }
        self->row += count;
        first += count;
    }
    return true;
}

/* Takes back all rows after the first `rows`, which ended at row `row` of batch `batch`. */
static void take_back(counterdb_appender *self, size_t batch, uint32_t row, size_t rows) {
    if (self->batch_count == batch) {
        self->refused_rows += self->row - row;
        self->row = row;
        return;
    }
    clear_batch(self);
    self->batch_count = batch + (row > 0);
    self->gathered_rows = rows;
    Batch *last = &self->batches[batch];
    last->rows = row;
    for (Vector *vector = last->columns; vector < last->columns + last->column_count; vector++) {
        if (vector->shape != SHAPE_FLAT)
            continue;
        for (uint32_t i = row; vector->nulls != NULL && i < vector->size; i++)
            mask_unset((uint64_t *)vector->nulls, i);
        vector->size = row;
    }
}

bool counterdb_append_columns(counterdb_appender *self, const counterdb_column *columns, size_t count, size_t rows,
                              counterdb_error *error) {
    Error err;
    if (!check_open(self, &err) || !check_between_rows(self, &err) ||
        (rows > 0 && !check_columns(self, columns, count, &err)))
        return report(&err, error);
    size_t batch = self->batch_count, rows_before = self->gathered_rows + self->row;
    uint32_t row = self->row;
    if (copy_columns(self, columns, rows, &err))
        return flush_if_full(self, &err) || report(&err, error);
    take_back(self, batch, row, rows_before);
    return report(&err, error);
}

bool counterdb_appender_flush(counterdb_appender *self, counterdb_error *error) {
    Error err, incomplete;
    bool whole = check_between_rows(self, &incomplete);
    if (!check_open(self, &err) || !flush(self, &err))
        return report(&err, error);
    return whole || report(&incomplete, error);
}

bool counterdb_appender_close(counterdb_appender *self, counterdb_error *error) {
    if (self == NULL)
        return true;
    bool is_settled = self->handle.db == NULL && self->gathered_rows + self->row == 0;
    bool succeeded = self->has_lost ? report(&self->lost, error) : is_settled || counterdb_appender_flush(self, error);
    handle_detach(&self->handle);
    memory_free(self);
    return succeeded;
}
