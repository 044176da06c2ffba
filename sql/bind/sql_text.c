#include "sql/bind/sql_text.h"
#include "sql/bind/bind.h"
#include "sql/parse/parser.h"
#include "sql/session/session.h"

const char *sql_literal(const char *text, Arena *arena, Error *err) {
    char *literal = arena_alloc(arena, 2 * strlen(text) + 3, err), *out = literal;
    if (literal == NULL)
        return NULL;
    for (*out++ = '\''; *text != '\0'; *out++ = *text++)
        if (*text == '\'')
            *out++ = '\'';
    memcpy(out, "'", 2);
    return literal;
}

static bool collect(Sink *sink, Worker *worker, Batch *batch, Error *err) {
    Collector *self = (Collector *)sink;
    for (uint32_t row = 0; row < batch->rows; row++) {
        Value *values = ARENA_ARRAY(self->arena, Value, batch->column_count, err);
        if (values == NULL || !arena_make_room(self->arena, (void *)&self->rows, self->count, sizeof(Value *), err))
            return false;
        self->rows[self->count++] = values;
        for (uint32_t i = 0; i < batch->column_count; i++) {
            values[i] = vector_row(&batch->columns[i], row);
            if (type_is_varlen(batch->columns[i].type) && !values[i].null &&
                (values[i].as.text.data = arena_string(self->arena, values[i].as.text, err)) == NULL)
                return false;
        }
    }
    return true;
}

Collector collector(Arena *arena) { return (Collector){{"Result", .ordered = true, .take = collect}, arena}; }

bool sql_bind(const Session *session, const char *sql, Arena *arena, QueryPlan *out, Error *err) {
    static const Value no_parameters[1];
    const AstQuery *query = parse_query_text(text_of(sql), arena, err);
    if (query != NULL && bind_query(&(BindContext){session, arena, {.values = no_parameters}}, query, out, err))
        return true;
    err->position = 0; /* It is not in the user's text. */
    return false;
}

bool sql_collect(const Session *session, Pool *pool, const QueryPlan *plan, Collector *out, Error *err) {
    Query *query = query_create(plan, &out->sink, (QuerySetting){session, session->cancel, pool, session->budget}, err);
    bool ok = query != NULL && query_run(query, err);
    query_destroy(query);
    err->position = 0;
    return ok;
}
