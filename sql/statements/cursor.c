/* DECLARE, FETCH and CLOSE. A cursor runs its query at once, and holds the rows until they are fetched. */
#include "sql/engine/kept_rows.h"
#include "sql/statements/execution.h"

struct Cursor {
    Receiver receiver;
    Reader reader; /* Its budget pays for the rows. It is listed while the cursor is. */
    Readers *readers;
    KeptRows rows;
    Arena arena; /* For the name and the fields, which outlast an eviction. */
    const char *name;
    bool with_hold, outlives_transaction;
    uint64_t savepoint; /* The latest when it was declared. */
    uint32_t users;     /* The list, and each FETCH under way. The last frees it. */
    const Field *fields;
    uint32_t field_count;
    size_t batch, row; /* The next to fetch. */
    Cursor *next;
};

static void drop_rows(Reader *reader) {
    kept_rows_reset(&((Cursor *)((char *)reader - offsetof(Cursor, reader)))->rows);
}

static void let_go(Cursor *cursor) {
    if (--cursor->users == 0) {
        kept_rows_reset(&cursor->rows);
        arena_reset(&cursor->arena);
        memory_free(cursor);
    }
}

static void unlink_cursor(Cursor **link) {
    Cursor *cursor = *link;
    *link = cursor->next;
    readers_remove(cursor->readers, &cursor->reader);
    let_go(cursor);
}

void cursors_keep_held(Connection *connection) {
    for (Cursor *cursor = connection->cursors; cursor != NULL; cursor = cursor->next)
        cursor->outlives_transaction = cursor->with_hold;
}

void cursors_close_since(Connection *connection, uint64_t savepoint) {
    for (Cursor **link = &connection->cursors; *link != NULL;) {
        if ((*link)->outlives_transaction || (*link)->savepoint < savepoint)
            link = &(*link)->next;
        else
            unlink_cursor(link);
    }
}

void cursors_close_all(Connection *connection) {
    while (connection->cursors != NULL)
        unlink_cursor(&connection->cursors);
}

static Cursor **find_link(Connection *connection, const char *name) {
    Cursor **link = &connection->cursors;
    while (*link != NULL && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    return link;
}

bool connection_has_cursor(Connection *connection, const char *name) { return *find_link(connection, name) != NULL; }

bool connection_drop_cursor(Connection *connection, const char *name) {
    Cursor **link = find_link(connection, name);
    if (*link == NULL)
        return false;
    unlink_cursor(link);
    return true;
}

static bool no_such_cursor(AstName name, Error *err) {
    error_set(err, SQLSTATE_UNDEFINED_CURSOR, "cursor \"%s\" does not exist", name.text);
    return error_at(err, name.position);
}

static bool keep_fields(Receiver *self, const Field *fields, uint32_t count, Error *err) {
    Cursor *cursor = (Cursor *)self;
    cursor->field_count = count;
    return (cursor->fields = fields_copy(fields, count, &cursor->arena, err)) != NULL;
}

static bool keep_batch(Sink *self, Worker *worker, Batch *batch, Error *err) {
    return kept_rows_add(&((Cursor *)self)->rows, batch, err);
}

bool execute_declare(Execution *x, Error *err) {
    x->receiver = NULL;
    if (x->mode != MODE_RUN)
        return execute_query(x, err);
    if (!x->ast->with_hold && !x->connection->block.explicit)
        return error_set(err, SQLSTATE_NO_TRANSACTION, "DECLARE CURSOR can only be used in transaction blocks");
    Cursor **link = find_link(x->connection, x->ast->name.text);
    if (*link != NULL)
        return error_set(err, SQLSTATE_DUPLICATE_CURSOR, "cursor \"%s\" already exists", x->ast->name.text);
    Readers *readers = &x->connection->database->readers;
    Budget *budget = &readers->budget;
    Cursor *cursor = memory_alloc(budget, sizeof *cursor, err);
    if (cursor == NULL)
        return false;
    *cursor = (Cursor){{{.name = "Cursor", .ordered = true, .take = keep_batch}, keep_fields},
                       {{budget},
                        .eviction = "the cursor's rows were dropped, because a write needed their memory",
                        .let_go = drop_rows},
                       readers,
                       {.arena.budget = &cursor->reader.budget},
                       {.budget = budget},
                       .with_hold = x->ast->with_hold,
                       .savepoint = connection_savepoint(x->connection),
                       .users = 1};
    x->receiver = &cursor->receiver;
    cursor->name = arena_string(&cursor->arena, text_of(x->ast->name.text), err);
    if (cursor->name == NULL || !execute_query(x, err)) {
        let_go(cursor);
        return false;
    }
    *link = cursor;
    readers_add(readers, &cursor->reader);
    return true;
}

typedef struct {
    Source source;
    Cursor *cursor;
    uint64_t wanted;
} Fetch;

/* The next piece of a batch. */
static bool fetch_piece(Operator *op, Worker *worker, size_t index, Error *err) {
    Fetch *fetch = source_state(op);
    Cursor *cursor = fetch->cursor;
    const Batch *batch = &cursor->rows.batches[cursor->batch];
    uint32_t begin = (uint32_t)cursor->row, rows = (uint32_t)MIN(fetch->wanted, batch->rows - begin);
    Batch piece = {rows, batch->column_count, ARENA_ARRAY(&worker->scratch, Vector, batch->column_count, err)};
    if (piece.columns == NULL)
        return false;
    for (uint32_t i = 0; i < piece.column_count; i++)
        if (!vector_slice(&batch->columns[i], begin, rows, &worker->scratch, &piece.columns[i], err))
            return false;
    fetch->wanted -= rows;
    cursor->row = (begin + rows) % batch->rows;
    cursor->batch += cursor->row == 0;
    return source_emit(op, worker, &piece, err);
}

static bool run_fetch(const Source *self, Operator *op, Error *err) {
    Fetch fetch = *(const Fetch *)self;
    source_set_state(op, &fetch);
    while (fetch.wanted > 0 && fetch.cursor->batch < fetch.cursor->rows.count && operator_is_wanted(op))
        if (!cancel_check(&fetch.cursor->reader.cancel, err) || !operator_produce(op, 1, fetch_piece, err))
            return false;
    return true;
}

static void end_fetch(void *data) {
    Cursor *cursor = data;
    readers_end_use(cursor->readers, &cursor->reader);
    let_go(cursor);
}

bool execute_fetch(Execution *x, Error *err) {
    Cursor *cursor = *find_link(x->connection, x->ast->name.text);
    if (cursor == NULL)
        return no_such_cursor(x->ast->name, err);
    if (!readers_use(cursor->readers, &cursor->reader, err))
        return false;
    cursor->users++;
    Fetch fetch = {
        {.name = cursor->name, .fields = cursor->fields, .field_count = cursor->field_count, .run = run_fetch},
        cursor,
        x->ast->fetch_count};
    return session_defer(x->session, end_fetch, cursor, err) && return_source(x, &fetch.source, err);
}

bool execute_close(Execution *x, Error *err) {
    if (x->ast->name.text == NULL) {
        cursors_close_all(x->connection);
        return true;
    }
    return connection_drop_cursor(x->connection, x->ast->name.text) || no_such_cursor(x->ast->name, err);
}
