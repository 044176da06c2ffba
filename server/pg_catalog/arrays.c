/* The functions of pg_catalog that make or expand arrays. */
#include "server/pg_catalog/pg_catalog.h"
#include "sql/parse/lexer.h"

static bool result_texts(Call *call, const Text *texts, size_t count, Value *out, Error *err) {
    ArrayBuilder builder = array_builder(call->result_type, call->arena);
    for (size_t i = 0; i < count; i++)
        if (!array_add(&builder, (Value){.as.text = texts[i]}, err))
            return false;
    return array_finish(&builder, &out->as, err);
}

static bool search_path(Call *call, const Value *args, Value *out, Error *err) {
    const Text schemas[] = {text_of("pg_catalog"), text_of("public")};
    return args[0].as.i != 0 ? result_texts(call, schemas, 2, out, err) : result_texts(call, schemas + 1, 1, out, err);
}

bool pg_split_name(Text text, Arena *arena, Text **names, size_t *count, Error *err) {
    for (Token token = {.text = {text.data}, .spelling = "."}; text.size > 0 && strcmp(token.spelling, ".") == 0;) {
        Text name;
        lex(token_end(&token), text.data + text.size, &token);
        if (token.kind != TOKEN_WORD && token.kind != TOKEN_QUOTED_NAME)
            break;
        if (!token_decode(&token, arena, &name, err) || !ARENA_PUSH(arena, *names, *count, name, err))
            return false;
        lex(token_end(&token), text.data + text.size, &token);
        if (token.kind == TOKEN_END)
            return true;
    }
    return error_set(err, SQLSTATE_INVALID_PARAMETER, "\"%.*s\" is not a valid name", TEXT_ARGS(text));
}

static bool parse_ident(Call *call, const Value *args, Value *out, Error *err) {
    Text *names = NULL;
    size_t count = 0;
    return pg_split_name(args[0].as.text, call->arena, &names, &count, err) &&
           result_texts(call, names, count, out, err);
}

static Value element_at(const Call *call, Datum datum, int64_t place) {
    Array array = array_open(call->args[0].type, datum);
    Value value = {.null = true};
    array_skip(&array, (size_t)place - 1);
    array_next(&array, &value);
    return value;
}

/* PostgreSQL gives a record (x, n) of an element and its place. Clients expand only integers, so an array will do. */
static bool expand_array(Call *call, const Value *args, Value *out, Error *err) {
    ArrayBuilder builder = array_builder(call->result_type, call->arena);
    return array_add(&builder, element_at(call, args[0].as, args[1].as.i), err) && array_add(&builder, args[1], err) &&
           array_finish(&builder, &out->as, err);
}

static bool expanded_field(Call *call, const Value *args, Value *out, Error *err) {
    *out = element_at(call, args[0].as, strcmp(call->function->name, "x") == 0 ? 1 : 2);
    return true;
}

#define INTEGERS (TYPE_ARRAY | TYPE_INTEGER)

const Function pg_array_functions[] = {
    {"current_schemas", {TYPE_BOOLEAN}, TYPE_ARRAY | TYPE_TEXT, .row = search_path},
    {"parse_ident", {TYPE_TEXT}, TYPE_ARRAY | TYPE_TEXT, .row = parse_ident},
    {"_pg_expandarray", {INTEGERS, TYPE_BIGINT}, INTEGERS, .per_element = true, .row = expand_array},
    /* `(record).x` is the call x(record). */
    {"x", {INTEGERS}, TYPE_INTEGER, .row = expanded_field},
    {"n", {INTEGERS}, TYPE_INTEGER, .row = expanded_field},
    {0}};
