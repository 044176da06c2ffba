#include "client/library/result.h"
#include "client/library/lines.h"
#include "client/library/regions.h"
#include "sql/parse/lexer.h"

static counterdb_result *result_of(void *receiver) {
    return (counterdb_result *)((char *)receiver - offsetof(counterdb_result, receiver));
}

static bool keep_fields(Receiver *receiver, const Field *fields, uint32_t count, Error *err) {
    counterdb_result *result = result_of(receiver);
    result->fields = fields_copy(fields, count, &result->arena, err);
    result->field_count = result->fields != NULL ? count : 0;
    return result->fields != NULL;
}

static bool take_batch(Sink *sink, Worker *worker, Batch *batch, Error *err) {
    counterdb_result *result = result_of(sink);
    if (batch->rows == 0)
        return true;
    result->offered = batch;
    if (result->flow == FLOW_STREAM)
        coroutine_yield(result->handle.db->coroutine);
    bool unread = result->offered != NULL;
    result->offered = NULL;
    if (result->flow == FLOW_STOP)
        return error_set(err, SQLSTATE_NO_DATA, "the rest of the result is not wanted");
    return !unread || kept_rows_add(&result->kept, batch, err);
}

bool sql_is_blank(Text sql) {
    Token token;
    while (lex(sql.data, sql.data + sql.size, &token), text_is(token.text, ";"))
        sql = text_from(sql, (size_t)(token_end(&token) - sql.data));
    return token.kind == TOKEN_END;
}

/* Runs all but the last statement of the text, and prepares that one. */
static bool reach_last_statement(counterdb_result *result, Link *link, Error *err) {
    for (size_t offset = 0;;) {
        Prepared *prepared = link->backend->prepare(link, result->sql, &offset, err);
        if (prepared == NULL)
            return false;
        if (sql_is_blank(text_from(result->sql, offset))) {
            result->prepared = prepared;
            result->owns_prepared = true;
            return true;
        }
        bool succeeded = link->backend->execute(link, prepared, NULL, NULL, &(Outcome){0}, err);
        link->backend->release(link, prepared);
        if (!succeeded)
            return false;
    }
}

static void run_statement(void *context) {
    counterdb_result *result = context;
    counterdb *db = result->handle.db;
    Link *link = db->link;
    Error *err = &result->failure;
    if (result->prepared != NULL || reach_last_statement(result, link, err)) {
        /* Whatever writes has committed, or failed, by the time that the program gets its result. */
        result->flow = result->prepared->is_query ? FLOW_STREAM : FLOW_KEEP;
        Receiver *receiver = result->discards_rows ? NULL : &result->receiver;
        if (link->backend->execute(link, result->prepared, result->parameters, receiver, &result->outcome, err))
            error_clear(err);
        if (result->owns_prepared)
            link->backend->release(link, result->prepared);
    }
    result->prepared = NULL;
    db->streaming = NULL;
}

static bool is_streaming(const counterdb_result *result) {
    return result->handle.db != NULL && result->handle.db->streaming == result;
}

static void finish_with(counterdb_result *result, Flow flow) {
    result->flow = flow;
    coroutine_resume(result->handle.db->coroutine);
    ASSERT(!is_streaming(result));
}

void result_keep_rest(counterdb_result *result) { finish_with(result, FLOW_KEEP); }

void result_stop(counterdb_result *result) { finish_with(result, FLOW_STOP); }

static void detach_result(Handle *handle) {
    counterdb_result *result = (counterdb_result *)handle;
    if (is_streaming(result))
        result_stop(result);
    kept_rows_reset(&result->kept);
    arena_reset(&result->scratch);
    lines_free(result->lines);
    result->kept_read = 0;
    result->rows = result->row = 0;
}

counterdb_result *result_create(counterdb *db, bool names_regions, Error *err) {
    if (!library_claim(db, err) || !regions_flush(db, names_regions, err))
        return NULL;
    counterdb_result *result = memory_zeroed(&library_budget, 1, sizeof *result, err);
    if (result == NULL)
        return NULL;
    handle_attach(&result->handle, db, detach_result);
    result->receiver = (Receiver){{.name = "Result", .ordered = true, .take = take_batch}, keep_fields};
    result->arena.budget = &library_budget;
    result->kept.arena.budget = result->scratch.budget =
        db->link->result_budget != NULL ? db->link->result_budget : db->link->budget;
    return result;
}

counterdb_result *result_start(counterdb_result *result, counterdb_error *error) {
    counterdb *db = result->handle.db;
    db->streaming = result;
    coroutine_start(db->coroutine, run_statement, result);
    if (is_streaming(result) || !error_is_set(&result->failure))
        return result;
    report(&result->failure, error);
    counterdb_result_free(result);
    return NULL;
}

counterdb_step result_pull(counterdb_result *result, Batch **batch, counterdb_error *error) {
    result->rows = result->row = 0;
    if (!library_check(result->handle.db, &result->failure)) {
        report(&result->failure, error);
        return COUNTERDB_FAILED;
    }
    arena_rewind(&result->scratch, (ArenaMark){0});
    if (is_streaming(result) && result->offered == NULL)
        coroutine_resume(result->handle.db->coroutine);
    if (result->offered != NULL) {
        *batch = result->offered;
        result->offered = NULL;
        return COUNTERDB_MORE;
    }
    if (result->kept_read < result->kept.count) {
        *batch = &result->kept.batches[result->kept_read++];
        return COUNTERDB_MORE;
    }
    if (!error_is_set(&result->failure))
        return COUNTERDB_DONE;
    report(&result->failure, error);
    return COUNTERDB_FAILED;
}

bool counterdb_result_keep(counterdb_result *result, counterdb_error *error) {
    if (library_check(result->handle.db, &result->failure) && is_streaming(result))
        result_keep_rest(result);
    return !error_is_set(&result->failure) || report(&result->failure, error);
}

void counterdb_result_seek(counterdb_result *result, size_t batch) {
    result->kept_read = MIN(batch, result->kept.count);
    result->rows = result->row = 0;
}

void counterdb_result_free(counterdb_result *result) {
    if (result == NULL)
        return;
    handle_detach(&result->handle);
    arena_reset(&result->arena);
    memory_free(result);
}

static counterdb_result *run_text(counterdb *db, const char *sql, bool discards_rows, counterdb_error *error) {
    Error err;
    counterdb_result *result = result_create(db, db != NULL && db->regions != NULL && sql_names_regions(sql), &err);
    if (result == NULL) {
        report(&err, error);
        return NULL;
    }
    result->sql = text_of(sql);
    result->discards_rows = discards_rows;
    return result_start(result, error);
}

counterdb_result *counterdb_query(counterdb *db, const char *sql, counterdb_error *error) {
    return run_text(db, sql, false, error);
}

bool counterdb_execute(counterdb *db, const char *sql, counterdb_error *error) {
    counterdb_result *result = run_text(db, sql, true, error);
    bool succeeded = result != NULL;
    counterdb_result_free(result);
    return succeeded;
}
