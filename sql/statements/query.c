/* The statements that give rows to the client: queries and EXPLAIN. */
#include "sql/statements/execution.h"
#include "storage/base/text_scan.h"
#include "storage/base/value_text.h"

/* Decodes the rows all the same, or a profile would leave that work out. */
static bool discard_rows(Sink *self, Worker *worker, Batch *batch, Error *err) {
    for (uint32_t i = 0; i < batch->column_count; i++)
        vector_load(&batch->columns[i]);
    return true;
}

bool return_plan(Execution *x, const QueryPlan *plan, Error *err) {
    Receiver discarder = {{.name = "Result", .take = discard_rows}};
    Receiver *receiver = x->receiver != NULL ? x->receiver : &discarder;
    if ((receiver->begin == NULL || receiver->begin(receiver, plan->fields, plan->root->outputs.count, err)) &&
        execute_plan(x, plan, &receiver->sink, &x->rows, err))
        return true;
    if (strcmp(err->sqlstate, SQLSTATE_NO_DATA) != 0)
        return false;
    error_clear(err);
    return true;
}

bool return_query(Execution *x, const AstQuery *query, Error *err) {
    BindContext context = bind_context(x);
    QueryPlan plan;
    return bind_query(&context, query, &plan, err) && return_plan(x, &plan, err);
}

bool return_source(Execution *x, const Source *source, Error *err) {
    const AstQuery *query = query_of_source(x, source, err);
    return query != NULL && return_query(x, query, err);
}

typedef struct {
    Source source;
    const Text *texts;
    size_t count;
} TextSource;

static bool list_texts(const Source *source, const Session *session, RowList *rows, Error *err) {
    const TextSource *self = (const TextSource *)source;
    for (size_t i = 0; i < self->count; i++)
        if (!row_list_add(rows, &(Value){.as.text = self->texts[i]}, err))
            return false;
    return true;
}

static bool run_texts(const Source *self, Operator *op, Error *err) { return source_list_rows(op, list_texts, err); }

bool return_texts(Execution *x, const char *heading, const Text *texts, size_t count, Error *err) {
    TextSource source = {
        {.name = heading, .fields = &(Field){heading, TYPE_TEXT}, .field_count = 1, .run = run_texts}, texts, count};
    return return_source(x, &source.source, err);
}

bool execute_query(Execution *x, Error *err) { return return_query(x, x->ast->query, err); }

static bool read_explain_option(const AstOption *option, bool *analyze, int64_t *width, Error *err) {
    static const char *const without_effect[] = {"verbose", "costs", "buffers", "timing", "summary"};
    Text name = text_of(option->name.text), value = text_of(string_or(option->value, "true"));
    if (text_is(name, "format"))
        return text_is(value, "text") ||
               error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "EXPLAIN has only the text format");
    bool is_width = text_is(name, "width"), known = is_width || text_is(name, "analyze");
    for (size_t i = 0; i < COUNT_OF(without_effect); i++)
        known |= text_is(name, without_effect[i]);
    Datum datum = {0};
    if (!known)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "unrecognized EXPLAIN option \"%s\"", option->name.text);
    if (!datum_parse(is_width ? TYPE_INTEGER : TYPE_BOOLEAN, value, &datum, err))
        return false;
    *width = is_width ? datum.i : *width;
    *analyze |= text_is(name, "analyze") && datum.i != 0;
    return true;
}

static bool return_lines(Execution *x, Text text, Error *err) {
    Text *lines = NULL;
    size_t count = 0;
    while (text.size > 0)
        if (!ARENA_PUSH(x->arena, lines, count, text_take_until(&text, '\n'), err))
            return false;
    return return_texts(x, "QUERY PLAN", lines, count, err);
}

bool execute_explain(Execution *x, Error *err) {
    bool analyze = x->ast->analyze;
    for (uint32_t i = 0; i < x->ast->options.count; i++)
        if (!read_explain_option(&x->ast->options.items[i], &analyze, &x->width, err))
            return error_at(err, x->ast->options.items[i].name.position);
    Buffer explanation = {.budget = x->session->budget};
    Execution inner = *x;
    inner.ast = x->ast->inner;
    inner.receiver = NULL;
    inner.explanation = &explanation;
    inner.mode = x->mode == MODE_DESCRIBE ? MODE_DESCRIBE : analyze ? MODE_PROFILE : MODE_EXPLAIN;
    bool ok = execute(&inner, err) && return_lines(x, buffer_text(&explanation), err);
    buffer_reset(&explanation);
    return ok;
}
