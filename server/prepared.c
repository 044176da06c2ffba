#include "server/prepared.h"
#include "server/rows.h"
#include "sql/engine/kept_rows.h"
#include "sql/io/pg_values.h"
#include "sql/parse/lexer.h"
#include "sql/wire/types.h"
#include <stdlib.h>

enum { MAX_STATEMENTS = 10000 };

void parsed_release(Parsed *parsed) {
    if (--parsed->users > 0)
        return;
    statement_free(parsed->statement);
    arena_reset(&parsed->arena);
    memory_free(parsed);
}

bool statements_close(Peer *peer, const char *name) {
    bool was_prepared = name != NULL && connection_drop_statement(peer->connection, name), found = false;
    for (Parsed **link = &peer->statements; *link != NULL && !(found && name != NULL);) {
        Parsed *parsed = *link;
        if (name != NULL ? strcmp(parsed->name, name) == 0 : parsed->name[0] != '\0') {
            *link = parsed->next;
            parsed_release(parsed);
            found = true;
        } else {
            link = &parsed->next;
        }
    }
    return found || was_prepared;
}

/* `passed` counts those before it, which for a new name is all. */
static Parsed *search(const Peer *peer, const char *name, size_t *passed) {
    Parsed *parsed = peer->statements;
    for (*passed = 0; parsed != NULL && strcmp(parsed->name, name) != 0; ++*passed)
        parsed = parsed->next;
    return parsed;
}

/* Only what PREPARE could have named, so not an EXECUTE, which might run itself. */
bool statements_find(Client *client, const char *name, NamedStatement *out) {
    const Parsed *parsed = search((Peer *)client, name, &(size_t){0});
    if (parsed == NULL || statement_kind(parsed->statement) > STATEMENT_CREATE_TABLE_AS)
        return false;
    *out = (NamedStatement){parsed->sql, parsed->description.parameter_types, parsed->parameter_count};
    return true;
}

bool fail_message(Peer *peer, const Error *err, const Parsed *parsed) {
    peer_fail(peer, err, parsed != NULL ? parsed->sql : (Text){0});
    return false;
}

bool parsed_describe(Parsed *parsed, const Parameter *parameters, Arena *arena, Description *out, Error *err) {
    Type *types = ARENA_ARRAY(arena, Type, parsed->parameter_count, err);
    if (types == NULL)
        return false;
    for (uint32_t i = 0; i < parsed->parameter_count; i++)
        types[i] = parameters != NULL ? parameters[i].type : parameter_type(parsed->oids[i]);
    Description fresh = {0};
    const AstStatement *ast = statement_syntax(parsed->statement);
    if (ast->kind == STATEMENT_FETCH && portal_exists(parsed->peer, ast->name.text))
        return portal_describe(parsed->peer, ast->name.text, arena, out, err);
    if (!is_append(ast) && !statement_describe(parsed->statement, types, parsed->parameter_count, &fresh, err))
        return false;
    for (uint32_t i = 0; i < fresh.parameter_count; i++)
        types[i] = fresh.parameter_types[i];
    fresh.parameter_types = types;
    if (fresh.field_count > 0 && (fresh.fields = fields_copy(fresh.fields, fresh.field_count, arena, err)) == NULL)
        return false;
    *out = fresh;
    return true;
}

static bool describe_once(Parsed *parsed, Error *err) {
    return parsed->described ||
           (parsed->described = parsed_describe(parsed, NULL, &parsed->arena, &parsed->description, err));
}

static bool is_undeclared(uint32_t oid) { return oid == 0 || oid == OID_UNKNOWN; }

static uint32_t described_oid(const Parsed *parsed, uint32_t index) {
    uint32_t oid = parsed->oids[index];
    return is_undeclared(oid) ? pg_oid_of(parsed->description.parameter_types[index]) : oid;
}

bool parsed_parameter_oid(Parsed *parsed, uint32_t index, uint32_t *oid, Error *err) {
    if (is_undeclared(parsed->oids[index]) && !describe_once(parsed, err))
        return false;
    *oid = described_oid(parsed, index);
    return true;
}

static bool parse_single(Peer *peer, Parsed *parsed, Error *err) {
    size_t offset = 0;
    if ((parsed->statement = statement_prepare(peer->connection, parsed->sql, &offset, err)) == NULL)
        return false;
    while (text_trim(text_from(parsed->sql, offset)).size > 0) {
        Statement *more = statement_prepare(peer->connection, parsed->sql, &offset, err);
        bool is_empty = more != NULL && statement_kind(more) == STATEMENT_EMPTY;
        statement_free(more);
        if (!is_empty)
            return error_set(err, SQLSTATE_SYNTAX_ERROR, "cannot insert multiple commands into a prepared statement");
    }
    return true;
}

static bool claim_statement_name(Peer *peer, const char *name, Error *err) {
    size_t count = 0;
    if (name[0] == '\0')
        statements_close(peer, name);
    else if (search(peer, name, &count) != NULL ||
             connection_find_statement(peer->connection, name, &(NamedStatement){0}))
        return error_set(err, SQLSTATE_DUPLICATE_PREPARED, "prepared statement \"%s\" already exists", name);
    return count < MAX_STATEMENTS ||
           error_set(err, SQLSTATE_LIMIT_EXCEEDED, "too many prepared statements: the limit is %d", MAX_STATEMENTS);
}

static bool fill_parsed(Parsed *parsed, const char *name, Text sql, uint32_t declared, Error *err) {
    if ((parsed->name = arena_string(&parsed->arena, text_of(name), err)) == NULL ||
        (sql.data = arena_string(&parsed->arena, sql, err)) == NULL)
        return false;
    parsed->sql = sql;
    if (!parse_single(parsed->peer, parsed, err))
        return false;
    parsed->parameter_count = MAX(declared, statement_parameter_count(parsed->statement));
    return (parsed->oids = ARENA_ARRAY(&parsed->arena, uint32_t, parsed->parameter_count, err)) != NULL;
}

static Parsed *create_parsed(Peer *peer, Error *err) {
    Parsed *parsed = memory_alloc(peer->budget, sizeof *parsed, err);
    if (parsed != NULL)
        *parsed = (Parsed){{.budget = peer->budget}, peer, .users = 1};
    return parsed;
}

static Parsed *list_parsed(Parsed *parsed) {
    parsed->next = parsed->peer->statements;
    return parsed->peer->statements = parsed;
}

/* One that PREPARE named is parsed again, the first time that a message asks for it. */
Parsed *parsed_find(Peer *peer, const char *name, Error *err) {
    Parsed *parsed = search(peer, name, &(size_t){0});
    NamedStatement named;
    if (parsed != NULL)
        return parsed;
    if (!connection_find_statement(peer->connection, name, &named)) {
        error_set(err, SQLSTATE_UNDEFINED_PREPARED, "prepared statement \"%s\" does not exist", name);
        return NULL;
    }
    if ((parsed = create_parsed(peer, err)) == NULL)
        return NULL;
    if (!fill_parsed(parsed, name, named.sql, named.parameter_count, err)) {
        parsed_release(parsed);
        return NULL;
    }
    for (uint32_t i = 0; i < named.parameter_count; i++)
        parsed->oids[i] = pg_oid_of(named.parameter_types[i]);
    return list_parsed(parsed);
}

/* An oid is a BIGINT here. But asyncpg looks up bigint[] with a parameter of oid[], so that must keep its name. */
static void declare_oid_arrays(Parsed *parsed) {
    static const char *const cast[] = {"::", "oid", "["};
    const char *end = parsed->sql.data + parsed->sql.size;
    uint32_t number = 0, matched = 0;
    Token token = {.text = {parsed->sql.data}};
    while (lex(token_end(&token), end, &token), token.kind != TOKEN_END) {
        if (token.kind == TOKEN_PARAMETER)
            number = (uint32_t)strtoul(token.text.data + 1, NULL, 10), matched = 0;
        else if (matched == COUNT_OF(cast) || strcmp(token.spelling, cast[matched++]) != 0)
            number = 0;
        if (matched == COUNT_OF(cast) && number > 0 && number <= parsed->parameter_count &&
            is_undeclared(parsed->oids[number - 1]))
            parsed->oids[number - 1] = OID_OID_ARRAY;
    }
}

static bool read_parse(Peer *peer, Message *message, Parsed *parsed, Error *err) {
    const char *name = get_string(message);
    Text sql = text_of(get_string(message));
    uint32_t declared = get_16(message);
    Message oids = {.rest = get_bytes(message, (size_t)declared * 4)};
    if (!message_check_end(message, err) || !claim_statement_name(peer, name, err) ||
        !fill_parsed(parsed, name, sql, declared, err))
        return false;
    for (uint32_t i = 0; i < declared; i++)
        parsed->oids[i] = get_32(&oids);
    if (strcasestr(parsed->sql.data, "::oid[") != NULL)
        declare_oid_arrays(parsed);
    /* One without a name is about to run, which will show its faults as well. */
    return name[0] == '\0' || describe_once(parsed, err);
}

bool handle_parse(Peer *peer, Message *message) {
    Error err = {0};
    Parsed *parsed = create_parsed(peer, &err);
    if (parsed == NULL)
        return fail_message(peer, &err, NULL);
    if (!read_parse(peer, message, parsed, &err)) {
        fail_message(peer, &err, parsed);
        parsed_release(parsed);
        return false;
    }
    list_parsed(parsed);
    message_send(&peer->channel, '1', (Text){0});
    return true;
}

bool describe_statement(Peer *peer, const char *name) {
    Error err = {0};
    Parsed *parsed = parsed_find(peer, name, &err);
    if (parsed == NULL || !describe_once(parsed, &err))
        return fail_message(peer, &err, parsed);
    parsed->told = parsed->description;
    message_begin(&peer->channel, 't');
    put_16(&peer->channel, parsed->parameter_count);
    for (uint32_t i = 0; i < parsed->parameter_count; i++)
        put_32(&peer->channel, described_oid(parsed, i));
    message_end(&peer->channel);
    return send_description(peer, &parsed->description, (Formats){0}, &err) || fail_message(peer, &err, NULL);
}
