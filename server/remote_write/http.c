/* A sender retries after a 5xx, and drops its samples after a 4xx. So whatever an operator can mend on the server, such
 * as its memory or the table, is a 503. */
#include "server/remote_write/http.h"
#include "server/peer.h"
#include "server/remote_write/ingest.h"
#include "server/users.h"
#include "storage/base/text_scan.h"
#include <microhttpd.h>
#include <openssl/crypto.h>
#include <snappy-c.h>
#include <stdio.h>
#include <stdlib.h>

#define WRITE_PATH "/api/v1/write"

enum { IDLE_TIMEOUTS = 4, LOG_EVERY_US = 10 * MICROS_PER_SECOND, MAX_AUTHORIZATION = 2048 };
enum { HTTP_CONTENT_TOO_LARGE = 413 };

/* One HTTP connection. */
typedef struct Sender {
    struct Sender *next;
    Http *http;
    int socket;
    _Atomic int64_t deadline; /* A timestamp; 0 while its samples are being stored. */
    Connection *connection;   /* Opened by its first request. Guarded by the lock, so that others can cancel it. */
    Buffer body;
    unsigned refusal; /* The status with which the current request is refused, or 0. */
    Error why;
    /* The last login that was right. Checking a password takes a millisecond, and every request carries it. */
    char authorization[MAX_AUTHORIZATION];
    uint8_t stored_key[SCRAM_KEY_SIZE];
} Sender;

struct Http {
    Server *server;
    struct MHD_Daemon *daemon;
    char *certificate, *key;
    SeriesCache known_series;
    pthread_mutex_t lock; /* Guards the rest. */
    Sender *senders;
    uint64_t requests, refused;
    SampleCounts counts;
    Error last_error;
    int64_t logged;
};

/* The answer */

static void count_request(Http *http, SampleCounts counts, const Error *failure, bool is_refused) {
    int64_t now = clock_timestamp();
    pthread_mutex_lock(&http->lock);
    http->requests++;
    http->refused += is_refused;
    http->counts.stored += counts.stored;
    http->counts.repeated += counts.repeated;
    http->counts.expired += counts.expired;
    http->counts.conflicting += counts.conflicting;
    http->counts.invalid += counts.invalid;
    bool logs = failure != NULL && now - http->logged > LOG_EVERY_US;
    if (failure != NULL) {
        http->last_error = *failure;
        text_repair(http->last_error.message, strlen(http->last_error.message));
    }
    http->logged = logs ? now : http->logged;
    pthread_mutex_unlock(&http->lock);
    if (logs)
        server_log(http->server, "remote write", "%s", failure->message);
}

static enum MHD_Result answer(struct MHD_Connection *link, unsigned status, const Error *failure) {
    char text[sizeof(Error)] = "";
    if (failure != NULL)
        snprintf(text, sizeof text, "%s%s%s\n", failure->message, failure->hint[0] != '\0' ? "\n" : "", failure->hint);
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY);
    if (response == NULL)
        return MHD_NO;
    if (failure != NULL)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, MHD_HTTP_METHOD_POST);
    enum MHD_Result queued = status == MHD_HTTP_UNAUTHORIZED
                                 ? MHD_queue_basic_auth_fail_response(link, "counterdb", response)
                                 : MHD_queue_response(link, status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result refuse(Sender *sender, struct MHD_Connection *link, unsigned status, const Error *err) {
    count_request(sender->http, (SampleCounts){0}, err, true);
    return answer(link, status, err);
}

/* The head. Each check gives the status of a refusal, or 0. */

static const char *header(struct MHD_Connection *link, const char *name) {
    const char *value = MHD_lookup_connection_value(link, MHD_HEADER_KIND, name);
    return value != NULL ? value : "";
}

/* 0 if it is not given. */
static uint64_t content_length(struct MHD_Connection *link) {
    return strtoull(header(link, MHD_HTTP_HEADER_CONTENT_LENGTH), NULL, 10);
}

static bool knows_password(Sender *sender, struct MHD_Connection *link, const char *name, const char *password,
                           const User *user) {
    const char *authorization = header(link, MHD_HTTP_HEADER_AUTHORIZATION);
    size_t size = strlen(authorization) + 1;
    if (size > MAX_AUTHORIZATION)
        return false;
    Verifier verifier = user->has_password ? user->verifier : verifier_decoy(sender->http->server->secret, name);
    if (CRYPTO_memcmp(sender->authorization, authorization, size) == 0 &&
        memcmp(sender->stored_key, verifier.stored_key, SCRAM_KEY_SIZE) == 0)
        return true;
    if (!verifier_matches(&verifier, password) || !user->has_password)
        return false;
    memcpy(sender->authorization, authorization, size);
    memcpy(sender->stored_key, verifier.stored_key, SCRAM_KEY_SIZE);
    return true;
}

static unsigned check_user(Sender *sender, struct MHD_Connection *link, Error *err) {
    char *password = NULL, *name = MHD_basic_auth_get_username_password(link, &password);
    User user = name != NULL ? user_find(sender->http->server, name) : (User){0};
    unsigned status = 0;
    if (name == NULL || password == NULL) {
        status = MHD_HTTP_UNAUTHORIZED;
        error_set(err, SQLSTATE_INVALID_PASSWORD, "remote write needs a user and a password, by Basic authentication");
    } else if (!knows_password(sender, link, name, password, &user)) {
        status = MHD_HTTP_UNAUTHORIZED;
        error_set(err, SQLSTATE_INVALID_PASSWORD, "password authentication failed for user \"%.63s\"", name);
    } else if (user.access == ACCESS_READ_ONLY) {
        status = MHD_HTTP_FORBIDDEN;
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied: user \"%s\" is read-only", name);
    }
    MHD_free(name);
    MHD_free(password);
    return status;
}

static unsigned too_large(const Sender *sender, const char *what, Error *err) {
    error_set(err, SQLSTATE_LIMIT_EXCEEDED, "%s is larger than the limit of %zu bytes", what,
              sender->http->server->options.max_message_size);
    error_hint(err, "Send fewer samples at a time, or raise the server's --max-message-size.");
    return HTTP_CONTENT_TOO_LARGE;
}

/* A sender that tries version 2 or zstd first falls back on a 415. */
static unsigned check_content(const Sender *sender, struct MHD_Connection *link, Error *err) {
    Text encoding = text_of(header(link, MHD_HTTP_HEADER_CONTENT_ENCODING));
    Text type = text_of(header(link, MHD_HTTP_HEADER_CONTENT_TYPE));
    if ((encoding.size > 0 && !text_is(encoding, "snappy")) ||
        (text_holds(type, "proto=") && !text_holds(type, "prometheus.WriteRequest"))) {
        error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "only remote write 1.0, compressed with snappy, is supported");
        return MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
    }
    return content_length(link) > sender->http->server->options.max_message_size ? too_large(sender, "the body", err)
                                                                                 : 0;
}

static unsigned check_head(Sender *sender, struct MHD_Connection *link, const char *path, const char *method,
                           Error *err) {
    bool is_found = strcmp(path, WRITE_PATH) == 0;
    if (!is_found || strcmp(method, MHD_HTTP_METHOD_POST) != 0) {
        error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "this port takes only a POST to " WRITE_PATH);
        return is_found ? MHD_HTTP_METHOD_NOT_ALLOWED : MHD_HTTP_NOT_FOUND;
    }
    unsigned status = check_user(sender, link, err);
    return status != 0 ? status : check_content(sender, link, err);
}

/* The body */

static unsigned decompress(const Sender *sender, Buffer *plain, Error *err) {
    const Buffer *body = &sender->body;
    bool has_size = snappy_uncompressed_length(body->data, body->size, &plain->size) == SNAPPY_OK;
    if (has_size && plain->size > sender->http->server->options.max_message_size)
        return too_large(sender, "the body, once decompressed,", err);
    if (has_size && (plain->data = memory_alloc(plain->budget, plain->size, err)) == NULL)
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    if (has_size && snappy_uncompress(body->data, body->size, plain->data, &plain->size) == SNAPPY_OK)
        return 0;
    error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "the body is not in snappy's block format");
    return MHD_HTTP_BAD_REQUEST;
}

static bool connect_to_database(Sender *sender, Error *err) {
    if (sender->connection != NULL)
        return true;
    Http *http = sender->http;
    Connection *connection =
        connection_open(http->server->database, &(ConnectionOptions){.skips_conflicts = true}, err);
    pthread_mutex_lock(&http->lock);
    sender->connection = connection;
    pthread_mutex_unlock(&http->lock);
    return connection != NULL;
}

static unsigned store(Sender *sender, WriteRequest *request, Text message, SampleCounts *counts, Error *err) {
    Http *http = sender->http;
    if (connect_to_database(sender, err) &&
        ingest_message(http->server->database, sender->connection, &http->known_series, message, request, counts, err))
        return 0;
    return strcmp(err->sqlstate, SQLSTATE_PROTOCOL_VIOLATION) == 0 ? MHD_HTTP_BAD_REQUEST
                                                                   : MHD_HTTP_SERVICE_UNAVAILABLE;
}

/* The specification asks for a 400 if any sample was left out, and lets the others be stored. */
static enum MHD_Result report(Sender *sender, struct MHD_Connection *link, const WriteRequest *request,
                              SampleCounts counts) {
    Error err = {0};
    bool is_whole = counts.expired + counts.conflicting + counts.invalid == 0;
    if (!is_whole)
        error_set(&err, SQLSTATE_DATA_EXCEPTION,
                  "left out %lu expired, %lu conflicting and %lu invalid samples, and stored the rest%s%s",
                  counts.expired, counts.conflicting, counts.invalid, counts.invalid > 0 ? ": " : "",
                  request->first_invalid.message);
    count_request(sender->http, counts, is_whole ? NULL : &err, false);
    return is_whole ? answer(link, MHD_HTTP_NO_CONTENT, NULL) : answer(link, MHD_HTTP_BAD_REQUEST, &err);
}

static enum MHD_Result finish_request(Sender *sender, struct MHD_Connection *link) {
    Error err = {0};
    Buffer plain = {sender->body.budget};
    WriteRequest request = {{plain.budget}};
    SampleCounts counts;
    sender->deadline = 0;
    unsigned status = decompress(sender, &plain, &err);
    buffer_reset(&sender->body);
    if (status == 0)
        status = store(sender, &request, buffer_text(&plain), &counts, &err);
    enum MHD_Result result = status == 0 ? report(sender, link, &request, counts) : refuse(sender, link, status, &err);
    write_request_free(&request);
    buffer_reset(&plain);
    sender->deadline = clock_timestamp() + IDLE_TIMEOUTS * sender->http->server->options.authentication_timeout;
    return result;
}

/* No answer can be given in the middle of a body, so the rest of one that was refused is read and dropped. */
static void take_body(Sender *sender, struct MHD_Connection *link, Text part) {
    enum { MOST_RESERVED = 512 << 10 }; /* For a body that has only been announced. */
    Buffer *body = &sender->body;
    if (sender->refusal != 0)
        return;
    size_t room = body->size == 0 ? MIN(content_length(link), MOST_RESERVED) : 0;
    if (body->size + part.size > sender->http->server->options.max_message_size)
        sender->refusal = too_large(sender, "the body", &sender->why);
    else if (buffer_room(body, room, &sender->why) == NULL || !buffer_append(body, part.data, part.size, &sender->why))
        sender->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
    if (sender->refusal != 0)
        buffer_reset(body);
}

/* Called with the head, then with each part of the body, and then with none. */
static enum MHD_Result serve(void *context, struct MHD_Connection *link, const char *path, const char *method,
                             const char *version, const char *part, size_t *part_size, void **request) {
    Sender *sender = MHD_get_connection_info(link, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (sender == NULL)
        return MHD_NO;
    if (*request == NULL) {
        *request = sender;
        sender->deadline = clock_timestamp() + sender->http->server->options.authentication_timeout;
        sender->refusal = check_head(sender, link, path, method, &sender->why);
    } else if (*part_size > 0) {
        take_body(sender, link, (Text){part, *part_size});
        *part_size = 0;
        return MHD_YES;
    } else if (sender->refusal == 0) {
        return finish_request(sender, link);
    }
    return sender->refusal == 0 ? MHD_YES : refuse(sender, link, sender->refusal, &sender->why);
}

/* Connections */

static Sender *sender_open(Http *http, int socket) {
    Sender *sender = memory_zeroed(&http->server->peer_budget, 1, sizeof *sender, &(Error){0});
    if (sender == NULL)
        return NULL;
    sender->http = http;
    sender->socket = socket;
    sender->deadline = clock_timestamp() + http->server->options.authentication_timeout;
    sender->body.budget = database_budget(http->server->database);
    pthread_mutex_lock(&http->lock);
    sender->next = http->senders;
    http->senders = sender;
    pthread_mutex_unlock(&http->lock);
    return sender;
}

static void sender_close(Sender *sender) {
    Http *http = sender->http;
    pthread_mutex_lock(&http->lock);
    Sender **link = &http->senders;
    while (*link != sender)
        link = &(*link)->next;
    *link = sender->next;
    pthread_mutex_unlock(&http->lock);
    connection_close(sender->connection);
    buffer_reset(&sender->body);
    OPENSSL_cleanse(sender->authorization, sizeof sender->authorization);
    memory_free(sender);
}

static void notice_connection(void *http, struct MHD_Connection *link, void **sender,
                              enum MHD_ConnectionNotificationCode event) {
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *sender = sender_open(http, MHD_get_connection_info(link, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else if (*sender != NULL)
        sender_close(*sender);
}

void http_accept(Http *http, int socket, const struct sockaddr *address, socklen_t size) {
    MHD_add_connection(http->daemon, socket, address, size);
}

void http_watch(Http *http) {
    int64_t now = clock_timestamp();
    pthread_mutex_lock(&http->lock);
    for (const Sender *sender = http->senders; sender != NULL; sender = sender->next) {
        int64_t deadline = sender->deadline;
        if (deadline != 0 && deadline < now)
            shutdown(sender->socket, SHUT_RDWR);
    }
    pthread_mutex_unlock(&http->lock);
}

static bool read_pem(const char *path, char **text, Error *err) {
    FILE *file = fopen(path, "re");
    bool ok = (file != NULL && getdelim(text, &(size_t){0}, '\0', file) > 0) ||
              error_set_errno(err, "could not read \"%s\"", path);
    if (file != NULL)
        fclose(file);
    return ok;
}

bool http_open(Server *server, const char *certificate, const char *key, Error *err) {
    Http *http = server->http = memory_alloc(&server->peer_budget, sizeof *http, err);
    if (http == NULL)
        return false;
    *http = (Http){server, .lock = PTHREAD_MUTEX_INITIALIZER};
    series_cache_init(&http->known_series, database_budget(server->database));
    if (certificate != NULL && !(read_pem(certificate, &http->certificate, err) && read_pem(key, &http->key, err)))
        return false;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, http->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, http->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_NO_LISTEN_SOCKET | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION |
                     MHD_USE_ITC | (certificate != NULL ? MHD_USE_TLS : 0);
    http->daemon = MHD_start_daemon(flags, 0, NULL, NULL, serve, http, MHD_OPTION_NOTIFY_CONNECTION, notice_connection,
                                    http, MHD_OPTION_CONNECTION_LIMIT, (unsigned)server->options.max_connections,
                                    MHD_OPTION_THREAD_STACK_SIZE, (size_t)POOL_STACK_SIZE, MHD_OPTION_ARRAY,
                                    certificate != NULL ? tls : &tls[COUNT_OF(tls) - 1], MHD_OPTION_END);
    return http->daemon != NULL || error_set(err, SQLSTATE_SYSTEM_ERROR, "could not start serving HTTP");
}

void http_close(Http *http) {
    if (http == NULL)
        return;
    pthread_mutex_lock(&http->lock);
    for (const Sender *sender = http->senders; sender != NULL; sender = sender->next)
        if (sender->connection != NULL)
            connection_cancel(sender->connection);
    pthread_mutex_unlock(&http->lock);
    if (http->daemon != NULL)
        MHD_stop_daemon(http->daemon);
    series_cache_clear(&http->known_series);
    free(http->certificate);
    free(http->key);
    memory_free(http);
}

static bool list_remote_write(const Source *source, const Session *session, RowList *rows, Error *err) {
    Http *http = ((const Server *)database_host(session->database))->http;
    if (http == NULL)
        return true;
    pthread_mutex_lock(&http->lock);
    SampleCounts counts = http->counts;
    Value row[] = {
        {.as.u = http->requests}, {.as.u = http->refused},
        {.as.u = counts.stored},  {.as.u = counts.repeated},
        {.as.u = counts.expired}, {.as.u = counts.conflicting},
        {.as.u = counts.invalid}, value_of_string(error_is_set(&http->last_error) ? http->last_error.message : NULL)};
    bool ok = row_list_add(rows, row, err);
    pthread_mutex_unlock(&http->lock);
    return ok;
}

static const Field remote_write_fields[] = {
    {"requests", TYPE_BIGINT}, {"refused_requests", TYPE_BIGINT}, {"stored", TYPE_BIGINT},  {"repeated", TYPE_BIGINT},
    {"expired", TYPE_BIGINT},  {"conflicting", TYPE_BIGINT},      {"invalid", TYPE_BIGINT}, {"last_error", TYPE_TEXT}};

const SystemTable remote_write_tables[] = {{"remote_write", "What became of the samples sent since the server started.",
                                            SYSTEM_FIELDS(remote_write_fields), .list = list_remote_write},
                                           {0}};
