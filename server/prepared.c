#include "server/prepared.h"
#include "server/rows.h"
#include "server/values.h"
#include "sql/engine/kept_rows.h"
#include "sql/wire/types.h"

enum { MAX_STATEMENTS = 10000 };

void parsed_release(Parsed *parsed) {
    if (--parsed->users > 0)
        return;
    statement_free(parsed->statement);
    arena_reset(&parsed->arena);
    memory_free(parsed);
}

bool statements_close(Peer *peer, const char *name) {
    bool found = false;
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
    return found;
}

/* `passed` counts those before it, which for a new name is all. */
static Parsed *search(const Peer *peer, const char *name, size_t *passed) {
    Parsed *parsed = peer->statements;
    for (*passed = 0; parsed != NULL && strcmp(parsed->name, name) != 0; ++*passed)
        parsed = parsed->next;
    return parsed;
}

Parsed *parsed_find(const Peer *peer, const char *name, Error *err) {
    Parsed *parsed = search(peer, name, &(size_t){0});
    if (parsed == NULL)
        error_set(err, SQLSTATE_UNDEFINED_PREPARED, "prepared statement \"%s\" does not exist", name);
    return parsed;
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
    if (!is_append(statement_syntax(parsed->statement)) &&
        !statement_describe(parsed->statement, types, parsed->parameter_count, &fresh, err))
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
    else if (search(peer, name, &count) != NULL)
        return error_set(err, SQLSTATE_DUPLICATE_PREPARED, "prepared statement \"%s\" already exists", name);
    return count < MAX_STATEMENTS ||
           error_set(err, SQLSTATE_LIMIT_EXCEEDED, "too many prepared statements: the limit is %d", MAX_STATEMENTS);
}

static bool read_parse(Peer *peer, Message *message, Parsed *parsed, Error *err) {
    const char *name = get_string(message);
    Text sql = text_of(get_string(message));
    uint32_t declared = get_16(message);
    Message oids = {.rest = get_bytes(message, (size_t)declared * 4)};
    if (!message_check_end(message, err) || !claim_statement_name(peer, name, err) ||
        (parsed->name = arena_string(&parsed->arena, text_of(name), err)) == NULL ||
        (sql.data = arena_string(&parsed->arena, sql, err)) == NULL)
        return false;
    parsed->sql = sql;
    if (!parse_single(peer, parsed, err))
        return false;
    parsed->parameter_count = MAX(declared, statement_parameter_count(parsed->statement));
    if ((parsed->oids = ARENA_ARRAY(&parsed->arena, uint32_t, parsed->parameter_count, err)) == NULL)
        return false;
    for (uint32_t i = 0; i < declared; i++)
        parsed->oids[i] = get_32(&oids);
    /* One without a name is about to run, which will show its faults as well. */
    return name[0] == '\0' || describe_once(parsed, err);
}

bool handle_parse(Peer *peer, Message *message) {
    Error err = {0};
    Parsed *parsed = memory_alloc(peer->budget, sizeof *parsed, &err);
    if (parsed == NULL)
        return fail_message(peer, &err, NULL);
    *parsed = (Parsed){{.budget = peer->budget}, .users = 1};
    if (!read_parse(peer, message, parsed, &err)) {
        fail_message(peer, &err, parsed);
        parsed_release(parsed);
        return false;
    }
    parsed->next = peer->statements;
    peer->statements = parsed;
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
