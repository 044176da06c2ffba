#include "tests/sql/transcript.h"
#include "storage/base/value_text.h"
#include <stdlib.h>

static Transcript *transcript_of(void *receiver) {
    return (Transcript *)((char *)receiver - offsetof(Transcript, receiver));
}

static bool print_fields(Receiver *self, const Field *fields, uint32_t count, Error *err) {
    Transcript *transcript = transcript_of(self);
    for (uint32_t i = 0; transcript->header && i < count; i++)
        fprintf(transcript->out, "%s%s", fields[i].name, i + 1 < count ? " | " : "\n");
    for (uint32_t i = 0; transcript->types && i < count; i++)
        fprintf(transcript->out, "%s%s", type_name(fields[i].type), i + 1 < count ? " | " : "\n");
    return true;
}

static void print_value(FILE *out, Type type, Value value) {
    static Budget unlimited;
    Arena arena = {.budget = &unlimited};
    Text text = text_of("NULL");
    if (!value.null && !datum_to_text(type, value.as, &arena, &text, &(Error){0}))
        abort();
    if (text.size == 0)
        fputs("''", out);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '\n')
            fputs("\\n", out);
        else
            fputc(text.data[i], out);
    arena_reset(&arena);
}

static bool print_rows(Sink *self, Worker *worker, Batch *batch, Error *err) {
    FILE *out = transcript_of(self)->out;
    for (uint32_t row = 0; row < batch->rows; row++) {
        for (uint32_t i = 0; i < batch->column_count; i++) {
            const Vector *column = vector_load(&batch->columns[i]);
            print_value(out, column->type, vector_value(column, vector_index(column, row)));
            fputs(i + 1 < batch->column_count ? " | " : "\n", out);
        }
    }
    return true;
}

static bool read_input(Client *self, void *buffer, size_t capacity, size_t *size, Error *err) {
    Text *input = &((Transcript *)self)->input;
    *size = MIN(capacity, input->size);
    memcpy(buffer, input->data, *size);
    *input = text_from(*input, *size);
    return true;
}

static bool write_output(Client *self, const void *data, size_t size, Error *err) {
    fwrite(data, 1, size, ((Transcript *)self)->out);
    return true;
}

static void print_notice(Client *self, const char *message) {
    Transcript *transcript = (Transcript *)self;
    if (transcript->tags)
        fprintf(transcript->out, "NOTICE: %s\n", message);
}

void transcript_init(Transcript *transcript) {
    *transcript = (Transcript){.client = {.read = read_input, .write = write_output, .notice = print_notice},
                               .receiver = {{.name = "Result", .ordered = true, .take = print_rows}, print_fields},
                               .input = text_of("")};
}

static bool run_statement(Transcript *transcript, Connection *connection, Text sql, size_t *offset, Error *err) {
    Statement *statement = statement_prepare(connection, sql, offset, err);
    Outcome outcome;
    bool ok = statement != NULL && statement_execute(statement, NULL, 0, &transcript->receiver, &outcome, err);
    statement_free(statement);
    if (ok && transcript->tags && outcome.tag[0] != '\0')
        fprintf(transcript->out, "%s\n", outcome.tag);
    return ok;
}

/* One statement, to be tried again and again. */
typedef struct {
    Transcript *transcript;
    Connection *connection;
    Text sql, input;
    size_t start, end;
    long output_start;
    bool struck; /* Whether the latest attempt got as far as its fault. */
} Attempts;

/* Every allocation up to the 200th, and a sample of the rest. */
static size_t next_fault(size_t nth) { return nth + 1 + nth / 200 * (nth / 16); }

/* With its `nth` allocation failing; none for 0. */
static bool attempt(Attempts *a, size_t nth, Error *err) {
    Transcript *transcript = a->transcript;
    transcript->input = a->input;
    fseek(transcript->out, a->output_start, SEEK_SET);
    a->end = a->start;
    *err = (Error){0};
    atomic_store(&transcript->faults->fail_in, nth);
    bool ok = run_statement(transcript, a->connection, a->sql, &a->end, err);
    a->struck = atomic_exchange(&transcript->faults->fail_in, 0) == 0 && nth > 0;
    transcript->faults_struck += a->struck;
    return ok;
}

static bool is_out_of_memory(const Error *err) { return strcmp(err->sqlstate, SQLSTATE_OUT_OF_MEMORY) == 0; }

static StatementKind kind_at(Connection *connection, Text sql, size_t offset) {
    Error err;
    Statement *statement = statement_prepare(connection, sql, &offset, &err);
    StatementKind kind = statement != NULL ? statement_kind(statement) : STATEMENT_EMPTY;
    statement_free(statement);
    return kind;
}

/* A statement may get over a fault, as the planner does by not folding a constant. To reach the allocations after that
 * one, it first meets them all in transactions that are rolled back. */
static bool rehearse(Attempts *a, Error *err) {
    Error last = {0}, unexplained = {0};
    a->struck = true;
    for (size_t nth = 1; a->struck; nth = next_fault(nth)) {
        if (!connection_run(a->connection, "BEGIN", NULL, err))
            return false;
        if (!attempt(a, nth, &last) && a->struck && !is_out_of_memory(&last) && !error_is_set(&unexplained))
            unexplained = error_is_set(&last) ? last : (Error){"XX000", .message = "failed without an error"};
        if (!connection_run(a->connection, "ROLLBACK", NULL, err))
            return false;
    }
    *err = unexplained;
    return !error_is_set(err) || strcmp(err->sqlstate, last.sqlstate) == 0 || error_prefix(err, "after a fault");
}

/* Within a transaction a failure would end it, so statements there run undisturbed. */
static bool run_through_faults(Transcript *transcript, Connection *connection, Text sql, size_t *offset, Error *err) {
    if (transcript->faults == NULL || connection_state(connection) != TRANSACTION_IDLE)
        return run_statement(transcript, connection, sql, offset, err);
    Attempts a = {transcript, connection, sql, transcript->input, *offset, *offset, ftell(transcript->out)};
    StatementKind kind = kind_at(connection, sql, *offset);
    bool can_be_undone = (kind >= STATEMENT_QUERY && kind <= STATEMENT_DROP_INDEX) || kind == STATEMENT_EXPLAIN;
    if (can_be_undone && !rehearse(&a, err))
        return false;
    bool ok = false;
    for (size_t nth = kind == STATEMENT_EXPLAIN ? 0 : 1;
         !(ok = attempt(&a, nth, err)) && a.struck && is_out_of_memory(err);)
        nth = next_fault(nth);
    *offset = a.end;
    return ok;
}

static void print_error(FILE *out, const Error *err, Text sql) {
    fprintf(out, "%s: %s\n", err->sqlstate, err->message);
    if (err->hint[0] != '\0')
        fprintf(out, "HINT: %s\n", err->hint);
    if (err->position > 0 && err->position <= sql.size + 1)
        fprintf(out, "AT: %.*s\n", TEXT_ARGS(text_trim(text_from(sql, err->position - 1))));
}

bool transcript_run(Transcript *transcript, Connection *connection, Text sql, char **output) {
    size_t size = 0;
    transcript->out = open_memstream(output, &size);
    Error err = {0};
    bool ok = true;
    for (size_t offset = 0; ok && offset < sql.size;)
        ok = run_through_faults(transcript, connection, sql, &offset, &err);
    if (!ok) {
        rewind(transcript->out);
        print_error(transcript->out, &err, sql);
    }
    fflush(transcript->out);
    if (size > 0 && (*output)[size - 1] != '\n')
        fputc('\n', transcript->out);
    fputc('\0', transcript->out);
    fclose(transcript->out);
    return ok;
}
