#include "server/connections.h"
#include "server/peer.h"
#include "server/pg_catalog/pg_catalog.h"
#include "server/remote_write/http.h"
#include "server/users.h"
#include <openssl/crypto.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* Room beyond the limit, for those that have yet to authenticate, come to cancel, or are to be told of the limit. */
enum { SPARE_PEERS = 128, STOP_POLL_US = 2000, STOP_GRACE_US = 2 * MICROS_PER_SECOND };

/* With these the owner can connect, look and end a connection, whatever the others have taken. */
enum { OWNER_CONNECTIONS = 8, OWNER_RESERVE = 2 << 20, PEER_RESERVE = 64 << 10 };

static const SystemSchema server_schemas[] = {{"sys", connection_tables, connection_functions},
                                              {"sys", user_tables, user_functions},
                                              {"sys", remote_write_tables},
                                              {"pg_catalog", pg_catalog_tables, pg_catalog_functions},
                                              {"pg_catalog", .functions = pg_relation_functions},
                                              {"pg_catalog", .functions = pg_array_functions},
                                              {"information_schema", information_schema_tables},
                                              {0}};

static void log_warning(void *host, const char *message) {
    const Server *server = host;
    if (server->options.log != NULL)
        server->options.log(message);
}

bool server_open(Server *server, const ServerOptions *options, Error *err) {
    *server = (Server){*options, .lock = PTHREAD_MUTEX_INITIALIZER};
    server->options.database.schemas = server_schemas;
    server->options.database.host = server;
    server->options.database.exclusive = true;
    server->options.database.warn = log_warning;
    if (!random_bytes(server->secret, sizeof server->secret, err) ||
        (server->database = database_open(&server->options.database, err)) == NULL)
        return false;
    server->peer_budget = (Budget){database_budget(server->database), .reserve = SIZE_MAX};
    return true;
}

void peer_terminate(Peer *peer) {
    atomic_store(&peer->terminated, true);
    shutdown(peer->channel.socket, SHUT_RD);
    if (peer->shown.id != 0)
        connection_cancel(peer->connection);
}

static size_t terminate_all(Server *server, bool stop_sending) {
    pthread_mutex_lock(&server->lock);
    for (Peer *peer = server->peers; peer != NULL; peer = peer->next) {
        peer_terminate(peer);
        if (stop_sending)
            shutdown(peer->channel.socket, SHUT_WR);
    }
    size_t left = server->peer_count;
    pthread_mutex_unlock(&server->lock);
    return left;
}

size_t server_close(Server *server) {
    /* Again and again, since a statement that was just starting misses its cancellation. */
    for (int64_t waited = 0; terminate_all(server, waited > STOP_GRACE_US) > 0; waited += STOP_POLL_US)
        usleep(STOP_POLL_US);
    http_close(server->http);
    return database_close(server->database);
}

/* A table keeps its rows for ever unless it is given a retention. So warn at each tenth of the limit from six on. */
static void watch_memory(Server *server) {
    enum { FIRST_WARNING = 6 };
    const Budget *budget = database_budget(server->database);
    unsigned tenths = budget->limit != 0 ? (unsigned)(budget->firm * 10 / budget->limit) : 0;
    if (tenths >= FIRST_WARNING && tenths > server->warned_tenths)
        server_log(
            server, "warning",
            "%u%% of the memory limit of %zu MB is in use, and writes will fail at the limit. Give growing tables "
            "a retention, as in ALTER TABLE prometheus SET (retention = '15 days'), or raise --memory-limit",
            tenths * 10, budget->limit >> 20);
    if (tenths > server->warned_tenths || tenths + 1 < server->warned_tenths)
        server->warned_tenths = tenths;
}

void server_watch(Server *server) {
    watch_memory(server);
    if (server->http != NULL)
        http_watch(server->http);
    pthread_mutex_lock(&server->lock);
    for (Peer *peer = server->peers; peer != NULL; peer = peer->next) {
        bool is_long = peer->shown.active && clock_timestamp() - peer->shown.changed > MICROS_PER_SECOND;
        if (!is_long || poll(&(struct pollfd){peer->channel.socket, POLLRDHUP}, 1, 0) <= 0)
            continue;
        connection_cancel(peer->connection);
        if (atomic_load(&peer->terminated))
            shutdown(peer->channel.socket, SHUT_WR); /* It may be waiting for a client that does not read. */
    }
    pthread_mutex_unlock(&server->lock);
}

/* Our own client cancels a result that its program wants no more of, and the transaction must survive that. So the
 * first request only ends such a result at its next batch. A client that means it sends two. */
void server_cancel(Server *server, uint32_t id, uint32_t key) {
    pthread_mutex_lock(&server->lock);
    for (Peer *peer = server->peers; peer != NULL; peer = peer->next) {
        const PeerStatus *shown = &peer->shown;
        if (shown->active && (uint32_t)shown->id == id && CRYPTO_memcmp(&shown->cancel_key, &key, sizeof key) == 0 &&
            (!shown->stops_gently || atomic_exchange(&peer->stop_wanted, true)))
            connection_cancel(peer->connection);
    }
    pthread_mutex_unlock(&server->lock);
}

static bool has_room_for(const Server *server, const Peer *peer) {
    size_t limit = server->options.max_connections;
    return server->admitted_count < limit + (peer->is_owner && server->owner_count < limit ? OWNER_CONNECTIONS : 0);
}

bool server_admit(Peer *peer, const char *user, Error *err) {
    Server *server = peer->server;
    if (peer->is_owner)
        peer->budget->reserve = OWNER_RESERVE;
    if (peer->access == ACCESS_READ_ONLY)
        memory_yield(peer->budget);
    ConnectionOptions options = {.user = user,
                                 .is_owner = peer->is_owner,
                                 .access = peer->access,
                                 .file_access = server->options.file_root != NULL ? FILES_UNDER_ROOT : FILES_NONE,
                                 .file_root = server->options.file_root,
                                 .client = &peer->client,
                                 .manage_user = users_manage,
                                 .find_statement = statements_find,
                                 .budget = peer->budget};
    PeerStatus status = {.tls = peer->channel.tls != NULL, .connected = clock_timestamp()};
    if (!random_bytes(&status.cancel_key, sizeof status.cancel_key, err) ||
        (peer->connection = connection_open(server->database, &options, err)) == NULL)
        return false;
    status.id = connection_id(peer->connection);
    snprintf(status.user, sizeof status.user, "%s", user);
    pthread_mutex_lock(&server->lock);
    bool fits = has_room_for(server, peer);
    if (fits)
        peer->shown = status;
    server->admitted_count += fits;
    server->owner_count += fits && peer->is_owner;
    pthread_mutex_unlock(&server->lock);
    if (fits)
        return true;
    error_set(err, SQLSTATE_TOO_MANY_CONNECTIONS, "too many connections: the limit is %zu",
              server->options.max_connections);
    return error_hint(err, "Close some, or raise the server's --max-connections.");
}

void peer_show(Peer *peer, const Text *sql, bool stops_gently) {
    PeerStatus *shown = &peer->shown;
    int64_t now = clock_timestamp();
    size_t size = sql != NULL ? text_valid_prefix((Text){sql->data, MIN(sql->size, sizeof shown->sql - 1)}) : 0;
    pthread_mutex_lock(&peer->server->lock);
    shown->active = sql != NULL;
    shown->stops_gently = stops_gently;
    shown->changed = now;
    shown->state = connection_state(peer->connection);
    shown->writing = connection_is_writing(peer->connection);
    memcpy(shown->application, connection_settings(peer->connection)->application_name, sizeof shown->application);
    *(size > 0 ? (char *)mempcpy(shown->sql, sql->data, size) : shown->sql) = '\0';
    atomic_store(&peer->stop_wanted, false);
    pthread_mutex_unlock(&peer->server->lock);
}

PRINTF_LIKE(3, 0) static void log_safely(const Server *server, const char *who, const char *format, va_list arguments) {
    char line[1024];
    int size = snprintf(line, sizeof line, "%s: ", who);
    vsnprintf(line + size, sizeof line - (size_t)size, format, arguments);
    for (char *at = line; *at != '\0'; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    if (server->options.log != NULL)
        server->options.log(line);
}

void server_log(const Server *server, const char *who, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_safely(server, who, format, arguments);
    va_end(arguments);
}

void peer_log(const Peer *peer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_safely(peer->server, peer->origin.address[0] != '\0' ? peer->origin.address : "socket", format, arguments);
    va_end(arguments);
}

/* It leaves the list before its connection and socket close, since others use those; and the count after, since the
 * database must outlast them. */
static void dismiss(Peer *peer) {
    Server *server = peer->server;
    pthread_mutex_lock(&server->lock);
    Peer **link = &server->peers;
    while (*link != peer)
        link = &(*link)->next;
    *link = peer->next;
    server->admitted_count -= peer->shown.id != 0;
    server->owner_count -= peer->shown.id != 0 && peer->is_owner;
    pthread_mutex_unlock(&server->lock);
    connection_close(peer->connection);
    channel_close(&peer->channel);
    close(peer->channel.socket);
    memory_free(peer);
    OPENSSL_thread_stop();
    pthread_mutex_lock(&server->lock);
    server->peer_count--;
    pthread_mutex_unlock(&server->lock);
}

static void *run_peer(void *peer) {
    peer_serve(peer);
    dismiss(peer);
    return NULL;
}

static bool enlist(Server *server, Peer *peer) {
    pthread_mutex_lock(&server->lock);
    bool fits =
        server->peer_count < server->options.max_connections + (peer->origin.is_owner ? 2 : 1) * (size_t)SPARE_PEERS;
    peer->next = server->peers;
    server->peers = peer;
    server->peer_count++;
    pthread_mutex_unlock(&server->lock);
    return fits;
}

static bool start_thread(Peer *peer) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, POOL_STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool started = pthread_create(&(pthread_t){0}, &attributes, run_peer, peer) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

void server_accept(Server *server, int socket, const Origin *origin) {
    Error err;
    Peer *peer = memory_alloc(&server->peer_budget, sizeof *peer, &err);
    if (peer == NULL) {
        close(socket);
        return;
    }
    *peer =
        (Peer){copy_client(), server, *origin,
               .own_budget = {database_budget(server->database), .reserve = PEER_RESERVE}, .budget = &peer->own_budget};
    bool opened = channel_open(&peer->channel, socket, peer->budget, &err);
    if (!enlist(server, peer) || !opened || !start_thread(peer)) {
        peer_log(peer, "dropped a connection, for want of memory or threads");
        dismiss(peer);
    }
}
