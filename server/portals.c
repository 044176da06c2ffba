/* The portals that Bind makes of prepared statements. One that is run with a row limit runs on a coroutine, which is
 * set aside between one Execute and the next. */
#include "server/prepared.h"
#include "server/rows.h"
#include "sql/io/pg_values.h"
#include <inttypes.h>
#include <stdio.h>

enum { MAX_PORTALS = 100 };

struct Portal {
    RowSender sender;
    Arena arena;
    const char *name;
    Parsed *parsed;
    Parameter *parameters;
    Description promised;
    enum { PORTAL_BOUND, PORTAL_SUSPENDED, PORTAL_DONE } state;
    uint64_t savepoint; /* The latest when it was bound, and then when it began to run. */
    bool succeeded;
    Outcome outcome;
    Error failure;
    Portal *next;
};

static void stop_portal(Portal *portal) {
    portal->sender.stop = true;
    coroutine_resume(portal->sender.coroutine);
}

void portals_fail(Peer *peer, const Error *reason) {
    for (Portal *portal = peer->portals; portal != NULL; portal = portal->next) {
        if (portal->state != PORTAL_SUSPENDED)
            continue;
        stop_portal(portal);
        portal->succeeded = false;
        portal->failure = *reason;
    }
}

static void free_portal(Portal *portal) {
    if (portal->state == PORTAL_SUSPENDED)
        stop_portal(portal);
    coroutine_destroy(portal->sender.coroutine);
    row_sender_reset(&portal->sender);
    parsed_release(portal->parsed);
    arena_reset(&portal->arena);
    memory_free(portal);
}

static void close_portal_at(Portal **link) {
    Portal *portal = *link;
    if (portal != NULL) {
        *link = portal->next;
        free_portal(portal);
    }
}

static void close_portals_since(Peer *peer, uint64_t savepoint) {
    for (Portal **link = &peer->portals; *link != NULL;) {
        if ((*link)->savepoint < savepoint)
            link = &(*link)->next;
        else
            close_portal_at(link);
    }
}

void portals_close(Peer *peer) { close_portals_since(peer, 0); }

void portals_close_after(Peer *peer, StatementKind kind) {
    if (kind == STATEMENT_COMMIT || kind == STATEMENT_ROLLBACK || kind == STATEMENT_ROLLBACK_TO)
        close_portals_since(peer, connection_savepoint(peer->connection));
}

/* `passed` counts those before it, which for a new name is all. */
static Portal **find_portal(Peer *peer, const char *name, size_t *passed) {
    Portal **link = &peer->portals;
    for (*passed = 0; *link != NULL && strcmp((*link)->name, name) != 0; ++*passed)
        link = &(*link)->next;
    return link;
}

static bool read_formats(Message *message, Arena *arena, Formats *out, Error *err) {
    uint32_t count = get_16(message);
    uint16_t *codes = ARENA_ARRAY(arena, uint16_t, count, err);
    *out = (Formats){codes, count};
    for (uint32_t i = 0; codes != NULL && i < count; i++)
        if ((codes[i] = get_16(message)) > 1 && !formats_are_batches(*out))
            return error_set(err, SQLSTATE_INVALID_PARAMETER, "unsupported format code: %u", codes[i]);
    return codes != NULL;
}

static bool read_parameter(Portal *portal, uint32_t index, bool binary, Message *message, Error *err) {
    Parsed *parsed = portal->parsed;
    uint32_t size = get_32(message), oid = parsed->oids[index];
    if (size == UINT32_MAX) {
        portal->parameters[index] = (Parameter){parameter_type(oid), {.null = true}};
        return true;
    }
    if (binary && !parsed_parameter_oid(parsed, index, &oid, err))
        return false;
    Text bytes = get_bytes(message, size);
    if (message->overrun)
        return message_check_end(message, err);
    return parameter_read(oid, bytes, binary, &portal->arena, &portal->parameters[index], err) ||
           error_prefix(err, "parameter $%u", index + 1);
}

static bool read_bind(Portal *portal, const char *name, Message *message, Error *err) {
    Formats formats;
    if ((portal->name = arena_string(&portal->arena, text_of(name), err)) == NULL ||
        !read_formats(message, &portal->arena, &formats, err))
        return false;
    uint32_t count = get_16(message), needed = portal->parsed->parameter_count;
    if (count != needed || (formats.count > 1 && formats.count != count))
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                         "bind message supplies %u parameters in %u formats, but the statement requires %u", count,
                         formats.count, needed);
    if ((portal->parameters = ARENA_ARRAY(&portal->arena, Parameter, count, err)) == NULL)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!read_parameter(portal, i, format_at(formats, i) != 0, message, err))
            return false;
    return read_formats(message, &portal->arena, &portal->sender.formats, err) && message_check_end(message, err);
}

static bool claim_portal_name(Peer *peer, const char *name, Error *err) {
    size_t count = 0;
    Portal **link = find_portal(peer, name, &count);
    if (name[0] != '\0' && (*link != NULL || connection_has_cursor(peer->connection, name)))
        return error_set(err, SQLSTATE_DUPLICATE_CURSOR, "portal \"%s\" already exists", name);
    close_portal_at(link);
    return count < MAX_PORTALS ||
           error_set(err, SQLSTATE_LIMIT_EXCEEDED, "too many open portals: the limit is %d", MAX_PORTALS);
}

bool handle_bind(Peer *peer, Message *message) {
    Error err = {0};
    const char *name = get_string(message);
    Parsed *parsed = parsed_find(peer, get_string(message), &err);
    Portal *portal =
        parsed != NULL && claim_portal_name(peer, name, &err) ? memory_alloc(peer->budget, sizeof *portal, &err) : NULL;
    if (portal == NULL)
        return fail_message(peer, &err, NULL);
    *portal = (Portal){row_sender(peer), {.budget = peer->budget}, .parsed = parsed, .next = peer->portals};
    portal->sender.promised = parsed->told.returns_rows ? &parsed->told : NULL;
    portal->sender.first = parsed->name[0] != '\0' ? &parsed->told : NULL;
    portal->sender.first_arena = &parsed->arena;
    portal->savepoint = connection_savepoint(peer->connection);
    parsed->users++;
    if (!read_bind(portal, name, message, &err)) {
        free_portal(portal);
        return fail_message(peer, &err, parsed);
    }
    peer->portals = portal;
    message_send(&peer->channel, '2', (Text){0});
    return true;
}

/* What DECLARE made is a portal too. A `limit` of 0 fetches all. */
static Statement *prepare_fetch(Peer *peer, const char *name, uint32_t limit, Error *err) {
    Arena arena = {.budget = peer->budget};
    const char *quoted = sql_quote_name(name, &arena, err);
    const char *sql = quoted == NULL ? NULL
                      : limit == 0   ? arena_printf(&arena, err, "FETCH ALL FROM %s", quoted)
                                     : arena_printf(&arena, err, "FETCH %u FROM %s", limit, quoted);
    Statement *fetch = sql != NULL ? statement_prepare(peer->connection, text_of(sql), &(size_t){0}, err) : NULL;
    arena_reset(&arena);
    return fetch;
}

static bool describe_cursor(Peer *peer, const char *name, Error *err) {
    Statement *fetch = prepare_fetch(peer, name, 0, err);
    Description description;
    bool ok = fetch != NULL && statement_describe(fetch, NULL, 0, &description, err) &&
              send_description(peer, &description, (Formats){0}, err);
    statement_free(fetch);
    return ok;
}

static bool execute_cursor(Peer *peer, const char *name, uint32_t limit, Error *err) {
    Statement *fetch = prepare_fetch(peer, name, limit, err);
    RowSender sender = row_sender(peer);
    Outcome outcome;
    bool ok = fetch != NULL && peer_execute(peer, fetch, NULL, 0, &sender.receiver, &outcome, err);
    row_sender_reset(&sender);
    statement_free(fetch);
    if (ok && limit > 0 && outcome.rows == limit)
        message_send(&peer->channel, 's', (Text){0});
    else if (ok)
        send_completion(peer, &outcome);
    return ok;
}

/* Then running it describes it too, and it is bound only once. */
static bool runs_next(const Peer *peer, const Portal *portal) {
    Message next;
    return portal->state == PORTAL_BOUND && statement_kind(portal->parsed->statement) == STATEMENT_QUERY &&
           channel_peek(&peer->channel, &next) && next.type == 'E' && strcmp(get_string(&next), portal->name) == 0;
}

static bool may_return_rows(const Statement *statement) {
    StatementKind kind = statement_kind(statement);
    return statement_syntax(statement)->returning_count > 0 || kind == STATEMENT_WRITING_QUERY ||
           kind == STATEMENT_QUERY || kind == STATEMENT_SHOW || kind == STATEMENT_EXECUTE || kind == STATEMENT_FETCH ||
           kind == STATEMENT_EXPLAIN;
}

static bool no_such_portal(Peer *peer, const char *name) {
    Error err;
    error_set(&err, SQLSTATE_UNDEFINED_CURSOR, "portal \"%s\" does not exist", name);
    return fail_message(peer, &err, NULL);
}

static bool describe_portal(Peer *peer, const char *name) {
    Error err = {0};
    Portal *portal = *find_portal(peer, name, &(size_t){0});
    if (portal == NULL && name[0] == '\0')
        return no_such_portal(peer, name);
    if (portal == NULL)
        return describe_cursor(peer, name, &err) || fail_message(peer, &err, NULL);
    if ((portal->sender.owes_description = runs_next(peer, portal)))
        return true;
    bool needs_binding = portal->sender.promised != &portal->promised && !formats_are_batches(portal->sender.formats) &&
                         may_return_rows(portal->parsed->statement);
    if (needs_binding && !parsed_describe(portal->parsed, portal->parameters, &portal->arena, &portal->promised, &err))
        return fail_message(peer, &err, portal->parsed);
    portal->sender.promised = portal->promised.returns_rows ? &portal->promised : NULL;
    return send_description(peer, &portal->promised, portal->sender.formats, &err) || fail_message(peer, &err, NULL);
}

/* Describe and Close name a statement or a portal. */
static const char *read_target(Peer *peer, Message *message, bool *is_portal) {
    Error err = {0};
    uint64_t kind = get_unsigned(message, 1);
    const char *name = get_string(message);
    *is_portal = kind == 'P';
    message->overrun |= kind != 'P' && kind != 'S';
    return message_check_end(message, &err) || fail_message(peer, &err, NULL) ? name : NULL;
}

bool handle_describe(Peer *peer, Message *message) {
    bool is_portal = false;
    const char *name = read_target(peer, message, &is_portal);
    return name != NULL && (is_portal ? describe_portal : describe_statement)(peer, name);
}

bool handle_close(Peer *peer, Message *message) {
    bool is_portal = false;
    const char *name = read_target(peer, message, &is_portal);
    if (name == NULL)
        return false;
    if (is_portal && !connection_drop_cursor(peer->connection, name))
        close_portal_at(find_portal(peer, name, &(size_t){0}));
    else if (!is_portal)
        statements_close(peer, name);
    message_send(&peer->channel, '3', (Text){0});
    return true;
}

static void run_portal(void *context) {
    Portal *portal = context;
    portal->savepoint = connection_savepoint(portal->sender.peer->connection);
    portal->succeeded =
        peer_execute(portal->sender.peer, portal->parsed->statement, portal->parameters,
                     portal->parsed->parameter_count, &portal->sender.receiver, &portal->outcome, &portal->failure);
    portal->state = PORTAL_DONE;
}

static bool advance_portal(Peer *peer, Portal *portal, uint32_t limit, Error *err) {
    RowSender *sender = &portal->sender;
    Statement *statement = portal->parsed->statement;
    StatementKind kind = statement_kind(statement);
    TransactionState state = connection_state(peer->connection);
    bool in_batches = formats_are_batches(sender->formats);
    if (portal->state != PORTAL_BOUND && state == TRANSACTION_FAILED)
        return error_set(err, SQLSTATE_IN_FAILED_TRANSACTION, "current transaction is aborted");
    if (portal->state == PORTAL_DONE && !may_return_rows(statement))
        return error_set(err, SQLSTATE_WRONG_STATE, "portal \"%s\" cannot be run", portal->name);
    sender->sent = 0;
    sender->wanted = limit > 0 && limit <= INT32_MAX ? limit : UINT64_MAX;
    peer_show_running(peer, statement, in_batches && kind == STATEMENT_QUERY && state == TRANSACTION_OPEN);
    if (portal->state == PORTAL_SUSPENDED) {
        connection_restart_clock(peer->connection);
        coroutine_resume(sender->coroutine);
    } else if (portal->state == PORTAL_BOUND && (limit == 0 || in_batches || !may_return_rows(statement))) {
        run_portal(portal);
    } else if (portal->state == PORTAL_BOUND) {
        if ((sender->coroutine = coroutine_create(peer->budget, err)) == NULL)
            return false;
        portal->state = PORTAL_SUSPENDED;
        coroutine_start(sender->coroutine, run_portal, portal);
    }
    if (portal->state == PORTAL_DONE && !portal->succeeded)
        *err = portal->failure;
    return portal->state == PORTAL_SUSPENDED || portal->succeeded;
}

bool handle_execute(Peer *peer, Message *message) {
    Error err = {0};
    const char *name = get_string(message);
    uint32_t limit = get_32(message);
    if (!message_check_end(message, &err))
        return fail_message(peer, &err, NULL);
    Portal *portal = *find_portal(peer, name, &(size_t){0});
    if (portal == NULL && connection_has_cursor(peer->connection, name))
        return execute_cursor(peer, name, limit, &err) || fail_message(peer, &err, NULL);
    if (portal == NULL)
        return no_such_portal(peer, name);
    bool was_begun = portal->state != PORTAL_BOUND;
    if (!advance_portal(peer, portal, limit, &err))
        return fail_message(peer, &err, portal->parsed);
    if (portal->sender.stop) {
        send_error(peer, &(Error){SQLSTATE_QUERY_CANCELED, .message = "the result was stopped at the client's request"},
                   (Text){0});
        return false;
    }
    if (portal->state == PORTAL_SUSPENDED) {
        message_send(&peer->channel, 's', (Text){0});
        return true;
    }
    if (portal->sender.in_copy)
        message_send(&peer->channel, 'c', (Text){0});
    portal->sender.in_copy = false;
    if (was_begun && statement_kind(portal->parsed->statement) == STATEMENT_QUERY) /* It counts this Execute's rows. */
        snprintf(portal->outcome.tag, sizeof portal->outcome.tag, "SELECT %" PRIu64, portal->sender.sent);
    send_completion(peer, &portal->outcome);
    portals_close_after(peer, statement_kind(portal->parsed->statement));
    return true;
}

/* Only a query's, so that a FETCH or a CLOSE never finds the portal that it runs in. */
bool portal_exists(Peer *peer, const char *name) {
    const Portal *portal = *find_portal(peer, name, &(size_t){0});
    return portal != NULL && statement_kind(portal->parsed->statement) == STATEMENT_QUERY &&
           !formats_are_batches(portal->sender.formats);
}

bool portal_describe(Peer *peer, const char *name, Arena *arena, Description *out, Error *err) {
    Portal *portal = *find_portal(peer, name, &(size_t){0});
    bool ok = parsed_describe(portal->parsed, portal->parameters, arena, out, err);
    out->parameter_count = 0;
    return ok;
}

/* The portal sends its own rows, in the formats of the FETCH. */
static bool fetch_portal(Peer *peer, Portal *portal, uint64_t count, RowSender *fetch, Error *err) {
    Arena arena = {.budget = peer->budget};
    Description description;
    Formats own = portal->sender.formats;
    if (formats_are_batches(fetch->formats))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "a portal cannot be fetched as column batches");
    bool ok = portal_describe(peer, portal->name, &arena, &description, err) &&
              fetch->receiver.begin(&fetch->receiver, description.fields, description.field_count, err);
    arena_reset(&arena);
    portal->sender.formats = fetch->formats;
    portal->sender.sent = 0;
    ok = ok && (count == 0 || advance_portal(peer, portal, count <= INT32_MAX ? (uint32_t)count : 0, err));
    portal->sender.formats = own;
    return ok;
}

bool portal_run_as_cursor(Peer *peer, const AstStatement *ast, Receiver *receiver, Outcome *outcome, Error *err) {
    Portal **link = find_portal(peer, ast->name.text, &(size_t){0}), *portal = *link;
    if (ast->kind == STATEMENT_DECLARE)
        return error_set(err, SQLSTATE_DUPLICATE_CURSOR, "cursor \"%s\" already exists", portal->name);
    if (ast->kind == STATEMENT_CLOSE) {
        close_portal_at(link);
        *outcome = (Outcome){"CLOSE CURSOR"};
        return true;
    }
    if (!fetch_portal(peer, portal, ast->fetch_count, (RowSender *)receiver, err))
        return false;
    snprintf(outcome->tag, sizeof outcome->tag, "FETCH %" PRIu64, portal->sender.sent);
    return true;
}
