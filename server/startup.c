/* From a new socket to a session: TLS, the startup message, and authentication. */
#include "server/peer.h"
#include "server/users.h"
#include "storage/base/value_text.h"

enum { REQUEST_CANCEL = 80877102, REQUEST_TLS = 80877103, REQUEST_GSS = 80877104, PROTOCOL_3 = 3 << 16 };
enum { AUTHENTICATED = 0, SASL_OFFER = 10, SASL_CONTINUE = 11, SASL_FINAL = 12 };
enum { STARTUP_SIZE_LIMIT = 10000 };

static bool negotiate(Peer *peer, uint32_t request, Error *err) {
    SSL_CTX *tls = request == REQUEST_TLS && peer->channel.tls == NULL ? peer->server->options.tls : NULL;
    if (tls != NULL && channel_has_input(&peer->channel)) /* It would later pass for encrypted. */
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "received unencrypted data after the request for TLS");
    put_bytes(&peer->channel, tls != NULL ? "S" : "N", 1);
    return tls == NULL || channel_start_tls(&peer->channel, tls, err);
}

/* Leaves the message at its parameters. */
static bool receive_startup(Peer *peer, Message *message, uint32_t *version, Error *err) {
    for (bool asked[2] = {false, false};;) {
        if (!channel_receive(&peer->channel, false, message, err))
            return false;
        *version = get_32(message);
        if (*version == REQUEST_CANCEL) {
            uint32_t id = get_32(message);
            server_cancel(peer->server, id, get_32(message));
            return false;
        }
        if ((*version != REQUEST_TLS && *version != REQUEST_GSS) || asked[*version - REQUEST_TLS])
            return *version >> 16 == 3 ||
                   error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "unsupported protocol %u.%u: the server speaks 3.0",
                             *version >> 16, *version & UINT16_MAX);
        asked[*version - REQUEST_TLS] = true;
        if (!negotiate(peer, *version, err))
            return false;
    }
}

static bool next_parameter(Message *parameters, const char **name, const char **value) {
    *name = get_string(parameters);
    *value = **name != '\0' ? get_string(parameters) : NULL;
    return *value != NULL;
}

static bool is_extension(const char *name) { return strncmp(name, "_pq_.", 5) == 0; }

/* Tells a newer client to make do with 3.0 and no extensions. */
static void decline_extensions(Peer *peer, Message parameters, uint32_t version) {
    const char *name = NULL, *value = NULL;
    uint32_t count = 0;
    for (Message rest = parameters; next_parameter(&rest, &name, &value);)
        count += is_extension(name);
    if (version == PROTOCOL_3 && count == 0)
        return;
    message_begin(&peer->channel, 'v');
    put_32(&peer->channel, PROTOCOL_3);
    put_32(&peer->channel, count);
    while (next_parameter(&parameters, &name, &value))
        if (is_extension(name))
            put_string(&peer->channel, name);
    message_end(&peer->channel);
}

static const char *find_user_name(Message parameters, Error *err) {
    const char *name = NULL, *value = NULL, *user = "";
    while (next_parameter(&parameters, &name, &value))
        user = strcmp(name, "user") == 0 ? value : user;
    if (!message_check_end(&parameters, err))
        return NULL;
    size_t size = strlen(user);
    if (size > 0 && size <= MAX_NAME_SIZE && text_valid_prefix(text_of(user)) == size)
        return user;
    error_set(err, SQLSTATE_INVALID_AUTHORIZATION, "the startup message has no valid user name");
    return NULL;
}

static void send_authentication(Peer *peer, uint32_t step, Text data) {
    message_begin(&peer->channel, 'R');
    put_32(&peer->channel, step);
    put_bytes(&peer->channel, data.data, data.size);
    message_end(&peer->channel);
}

static bool ask(Peer *peer, uint32_t step, Text data, Message *answer, Error *err) {
    send_authentication(peer, step, data);
    return channel_receive(&peer->channel, true, answer, err) &&
           (answer->type == 'p' || error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "expected a SASL response"));
}

static bool check_password(Peer *peer, const char *name, const User *user, Arena *arena, Error *err) {
    static const char mechanisms[] = SCRAM_MECHANISM "\0";
    Scram scram = {arena, user->has_password ? user->verifier : verifier_decoy(peer->server->secret, name)};
    Message answer;
    if (!ask(peer, SASL_OFFER, (Text){mechanisms, sizeof mechanisms}, &answer, err))
        return false;
    if (strcmp(get_string(&answer), SCRAM_MECHANISM) != 0)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "the only SASL mechanism is " SCRAM_MECHANISM);
    Text first = get_bytes(&answer, get_32(&answer));
    const char *challenge = message_check_end(&answer, err) ? scram_challenge(&scram, first, err) : NULL;
    if (challenge == NULL || !ask(peer, SASL_CONTINUE, text_of(challenge), &answer, err))
        return false;
    const char *signature = scram_verify(&scram, answer.rest, err);
    if (signature == NULL || !user->has_password)
        return !error_is_set(err) &&
               error_set(err, SQLSTATE_INVALID_PASSWORD, "password authentication failed for user \"%s\"", name);
    send_authentication(peer, SASL_FINAL, text_of(signature));
    return true;
}

/* The owner on the socket may be any user that it names, and is itself if there is none of that name. */
static bool authenticate(Peer *peer, const char *name, Arena *arena, Error *err) {
    if (peer->origin.needs_tls && peer->channel.tls == NULL) {
        error_set(err, SQLSTATE_INVALID_AUTHORIZATION, "connections to this address need TLS");
        return error_hint(err, "Connect with sslmode=verify-full, or sslmode=require.");
    }
    const char *owner = peer->server->options.owner;
    User user = user_find(peer->server, name);
    if (!peer->origin.is_owner && !check_password(peer, name, &user, arena, err))
        return false;
    peer->is_owner = strcmp(name, owner) == 0 || (peer->origin.is_owner && !user.exists);
    peer->access = peer->is_owner ? ACCESS_READ_WRITE : user.access;
    send_authentication(peer, AUTHENTICATED, (Text){0});
    return server_admit(peer, peer->is_owner ? owner : name, err);
}

/* Drivers send their own time zone and the like unasked, and then go by what the server reports. */
static bool configure(Peer *peer, const char *name, const char *value, Error *err) {
    if (text_valid_prefix(text_of(value)) < strlen(value))
        return error_set(err, SQLSTATE_INVALID_ENCODING, "the value of \"%s\" is not valid UTF-8", name);
    if (!connection_configure(peer->connection, name, value, err) &&
        strcmp(err->sqlstate, SQLSTATE_FEATURE_NOT_SUPPORTED) != 0)
        return false;
    if (error_is_set(err) && strcasecmp(name, "transaction_timeout") == 0)
        send_notice(&peer->client, "transaction_timeout is ignored: set statement_timeout instead");
    error_clear(err);
    return true;
}

static bool refuse_replication(const char *value, Error *err) {
    Datum wanted;
    return (datum_parse(TYPE_BOOLEAN, text_of(value), &wanted, &(Error){0}) && wanted.i == 0) ||
           error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "replication is not supported");
}

/* Cuts off a word, in which a backslash keeps a space. */
static char *next_word(char **rest) {
    char *at = *rest + strspn(*rest, " \t\n"), *word = at, *end = at;
    for (; *at != '\0' && strchr(" \t\n", *at) == NULL; at++) {
        at += at[0] == '\\' && at[1] != '\0';
        *end++ = *at;
    }
    *rest = at + (*at != '\0');
    *end = '\0';
    return word;
}

/* As in PGOPTIONS: "-c name=value" or "--name=value". */
static bool apply_options(Peer *peer, char *options, Error *err) {
    for (char *word = NULL; *(word = next_word(&options)) != '\0';) {
        bool is_setting = strncmp(word, "-c", 2) == 0 || strncmp(word, "--", 2) == 0;
        char *name = !is_setting ? word : word[2] != '\0' ? word + 2 : next_word(&options), *equals = strchr(name, '=');
        if (!is_setting || equals == NULL)
            return error_set(err, SQLSTATE_SYNTAX_ERROR, "options must have the form -c name=value");
        *equals = '\0';
        if (!configure(peer, name, equals + 1, err))
            return false;
    }
    return true;
}

static bool apply_parameters(Peer *peer, Message parameters, Error *err) {
    for (const char *name = NULL, *value = NULL; next_parameter(&parameters, &name, &value);) {
        if (strcmp(name, "user") == 0 || strcmp(name, "database") == 0 || is_extension(name))
            continue;
        if (!(strcmp(name, "options") == 0       ? apply_options(peer, (char *)value, err)
              : strcmp(name, "replication") == 0 ? refuse_replication(value, err)
                                                 : configure(peer, name, value, err)))
            return false;
    }
    return true;
}

static bool start_session(Peer *peer, Arena *arena, Error *err) {
    Message parameters;
    uint32_t version = 0;
    SSL_CTX *tls = peer->server->options.tls;
    if ((tls != NULL && !channel_accept_direct_tls(&peer->channel, tls, err)) ||
        !receive_startup(peer, &parameters, &version, err) ||
        (parameters.rest.data = arena_string(arena, parameters.rest, err)) == NULL)
        return false;
    const char *user = find_user_name(parameters, err);
    if (user == NULL)
        return false;
    decline_extensions(peer, parameters, version);
    return authenticate(peer, user, arena, err) && apply_parameters(peer, parameters, err);
}

bool peer_start(Peer *peer, Error *err) {
    const ServerOptions *options = &peer->server->options;
    Channel *channel = &peer->channel;
    channel->size_limit = STARTUP_SIZE_LIMIT;
    channel->deadline_ns = clock_ns() + options->authentication_timeout * 1000;
    Arena arena = {.budget = peer->budget};
    bool started = start_session(peer, &arena, err);
    arena_reset(&arena);
    if (!started)
        return false;
    channel->size_limit = options->max_message_size;
    channel->deadline_ns = 0;
    send_parameter(peer, "is_superuser", peer->is_owner ? "on" : "off");
    send_parameter(peer, "session_authorization", peer->shown.user);
    message_begin(channel, 'K');
    put_32(channel, (uint32_t)peer->shown.id);
    put_32(channel, peer->shown.cancel_key);
    message_end(channel);
    return true;
}
