/* counterdb-server: its options, its start and its end. */
#include "server/channel.h"
#include "server/listeners.h"
#include "server/remote_write/http.h"
#include "storage/base/value_text.h"
#include <getopt.h>
#include <limits.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef SERVER_VERSION
#define SERVER_VERSION "unknown"
#endif

static const char usage[] =
    "Serves a counterdb database to PostgreSQL's clients.\n\n"
    "Usage: counterdb-server [OPTION]... [DIRECTORY]\n\n"
    "Without a directory the database lives only in memory.\n\n"
    "  -p, --port=N                 the port (5432); 0 for any that is free\n"
    "      --http-port=N            also take Prometheus remote write there, at /api/v1/write\n"
    "      --listen=ADDRESS,...     where to listen (localhost); * for everywhere, '' for the socket alone\n"
    "      --socket-dir=DIR         the folder for the Unix socket (/tmp)\n"
    "      --tls-cert=FILE          a certificate chain in PEM, which any address but loopback needs\n"
    "      --tls-key=FILE           its private key\n"
    "      --file-root=DIR          let clients read and write the files under it\n"
    "      --threads=N              for queries (one for each CPU)\n"
    "      --memory-limit=SIZE      for data and queries together (75% of the memory)\n"
    "      --max-connections=N      (200)\n"
    "      --max-message-size=SIZE  (64MB)\n"
    "      --auth-timeout=SECONDS   the time that a client has to authenticate (30)\n"
    "      --idle-timeout=SECONDS   how long a client may idle while it keeps other writers waiting (60); 0 for ever\n"
    "  -h, --help\n"
    "  -V, --version\n";

static const struct option long_options[] = {{"port", required_argument, NULL, 'p'},
                                             {"http-port", required_argument, NULL, 'w'},
                                             {"listen", required_argument, NULL, 'l'},
                                             {"socket-dir", required_argument, NULL, 's'},
                                             {"tls-cert", required_argument, NULL, 'c'},
                                             {"tls-key", required_argument, NULL, 'k'},
                                             {"file-root", required_argument, NULL, 'r'},
                                             {"threads", required_argument, NULL, 't'},
                                             {"memory-limit", required_argument, NULL, 'm'},
                                             {"max-connections", required_argument, NULL, 'n'},
                                             {"max-message-size", required_argument, NULL, 'z'},
                                             {"auth-timeout", required_argument, NULL, 'a'},
                                             {"idle-timeout", required_argument, NULL, 'i'},
                                             {"help", no_argument, NULL, 'h'},
                                             {"version", no_argument, NULL, 'V'},
                                             {0}};

enum { EXIT_USAGE = 2, MAX_CONNECTIONS = 10000, MAX_SECONDS = 1000000 };

typedef struct {
    ServerOptions server;
    Listeners listeners;
    const char *hosts, *certificate, *key;
    bool takes_http;
    char socket_folder[PATH_MAX], file_root[PATH_MAX];
} Program;

static void log_line(const char *line) {
    char now[DATUM_TEXT_MAX];
    Text time = datum_format(TYPE_TIMESTAMP, (Datum){.i = clock_timestamp()}, now);
    fprintf(stderr, "%.*s %s\n", TEXT_ARGS(time), line);
}

static bool read_count(const char *text, int64_t min, int64_t max, size_t *out, Error *err) {
    Datum number = {0};
    bool ok = datum_parse(TYPE_BIGINT, text_of(text), &number, err) && number.i >= min && number.i <= max;
    *out = (size_t)number.i;
    return ok || error_set(err, SQLSTATE_INVALID_PARAMETER, "\"%s\" is not a whole number from %lld to %lld", text,
                           (long long)min, (long long)max);
}

static bool read_seconds(const char *text, double min, int64_t *micros, Error *err) {
    Datum number = {0};
    if (!datum_parse(TYPE_DOUBLE, text_of(text), &number, err) || !(number.f >= min && number.f <= MAX_SECONDS))
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "\"%s\" is not from %g to %d seconds", text, min,
                         MAX_SECONDS);
    *micros = (int64_t)(number.f * MICROS_PER_SECOND);
    return true;
}

static bool read_folder(const char *path, char resolved[PATH_MAX], Error *err) {
    struct stat status;
    if (realpath(path, resolved) == NULL || stat(resolved, &status) != 0)
        return error_set_errno(err, "could not find \"%s\"", path);
    return S_ISDIR(status.st_mode) || error_set(err, SQLSTATE_INVALID_PARAMETER, "\"%s\" is not a folder", path);
}

static bool read_option(Program *program, int letter, const char *value, Error *err) {
    ServerOptions *server = &program->server;
    size_t port = 0;
    switch (letter) {
    case 'p':
    case 'w':
        if (!read_count(value, 0, UINT16_MAX, &port, err))
            return false;
        *(letter == 'p' ? &program->listeners.port : &program->listeners.http_port) = (uint16_t)port;
        program->takes_http |= letter == 'w';
        return true;
    case 'l': program->hosts = value; return true;
    case 'c': program->certificate = value; return true;
    case 'k': program->key = value; return true;
    case 's': return read_folder(value, program->socket_folder, err);
    case 'r': server->file_root = program->file_root; return read_folder(value, program->file_root, err);
    case 't': return read_count(value, 1, POOL_MAX_THREADS, &server->database.threads, err);
    case 'm': return size_parse(text_of(value), &server->database.memory_limit, err);
    case 'n': return read_count(value, 1, MAX_CONNECTIONS, &server->max_connections, err);
    case 'z':
        return size_parse(text_of(value), &server->max_message_size, err) &&
               (server->max_message_size >= 1 << 20 ||
                error_set(err, SQLSTATE_INVALID_PARAMETER, "it must be at least 1MB"));
    case 'a': return read_seconds(value, 0.001, &server->authentication_timeout, err);
    default: return read_seconds(value, 0, &server->idle_write_timeout, err);
    }
}

static int fail(const Error *err, int status) {
    fprintf(stderr, "ERROR: %s\n", err->message);
    if (err->hint[0] != '\0')
        fprintf(stderr, "HINT: %s\n", err->hint);
    return status;
}

/* Gives an exit status, or -1 to go on. */
static int read_arguments(Program *program, int count, char **arguments) {
    Error err = {0};
    opterr = 0;
    for (int letter = 0; (letter = getopt_long(count, arguments, ":p:hV", long_options, NULL)) != -1;) {
        if (letter == 'h' || letter == 'V')
            return fputs(letter == 'h' ? usage : "counterdb-server " SERVER_VERSION "\n", stdout) < 0;
        if (letter == '?' || letter == ':') {
            error_set(&err, SQLSTATE_SYNTAX_ERROR, letter == '?' ? "there is no option %s" : "%s needs a value",
                      arguments[optind - 1]);
            error_hint(&err, "--help lists the options.");
            return fail(&err, EXIT_USAGE);
        }
        if (!read_option(program, letter, optarg, &err)) {
            const struct option *option = long_options;
            while (option->val != letter)
                option++;
            error_prefix(&err, "--%s", option->name);
            return fail(&err, EXIT_USAGE);
        }
    }
    if (count - optind > 1)
        return fail(&(Error){.message = "a server has only one directory"}, EXIT_USAGE);
    if ((program->certificate == NULL) != (program->key == NULL))
        return fail(&(Error){.message = "--tls-cert and --tls-key go together"}, EXIT_USAGE);
    if (program->takes_http && program->hosts[strspn(program->hosts, ", ")] == '\0')
        return fail(&(Error){.message = "--http-port needs an address in --listen"}, EXIT_USAGE);
    program->server.database.directory = arguments[optind];
    return -1;
}

static bool load_tls(Program *program, Error *err) {
    SSL_CTX *tls = program->server.tls = SSL_CTX_new(TLS_server_method());
    if (tls == NULL || SSL_CTX_use_certificate_chain_file(tls, program->certificate) != 1 ||
        SSL_CTX_use_PrivateKey_file(tls, program->key, SSL_FILETYPE_PEM) != 1 || SSL_CTX_check_private_key(tls) != 1) {
        char reason[256];
        ERR_error_string_n(ERR_get_error(), reason, sizeof reason);
        return error_set(err, SQLSTATE_INVALID_PARAMETER,
                         "could not use the certificate \"%s\" with the key \"%s\": %s", program->certificate,
                         program->key, strrchr(reason, ':') + 1);
    }
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(tls, 0);
    channel_offer_protocol(tls);
    return true;
}

/* Clients could read the users' verifiers or the private key there, or overwrite the database. */
static bool check_outside_root(const Program *program, const char *path, Error *err) {
    char resolved[PATH_MAX];
    const char *root = program->server.file_root;
    if (root == NULL || path == NULL || realpath(path, resolved) == NULL || !path_is_under(root, resolved))
        return true;
    error_set(err, SQLSTATE_INVALID_PARAMETER, "\"%s\" is under --file-root, where clients could read and change it",
              path);
    return error_hint(err, "Give the files that clients use a folder of their own.");
}

static void print_welcome(const Program *program) {
    const char *directory = program->server.database.directory, *folder = program->socket_folder;
    unsigned port = program->listeners.port;
    if (directory != NULL)
        printf("counterdb-server is serving %s.\n", directory);
    else
        printf("counterdb-server is serving a database in memory. Name a directory to keep it.\n");
    printf(
        "As its owner, %s, connect with either of:\n  psql -h %s -p %u\n  counterdb 'postgresql://?host=%s&port=%u'\n",
        program->server.owner, folder, port, folder, port);
    if (program->listeners.count > 1)
        printf("It also listens on %s, port %u%s. That needs a password, so first run:\n"
               "  CREATE USER name PASSWORD 'secret';\n",
               program->hosts, port, program->server.tls != NULL ? ", with TLS" : "");
    if (program->takes_http)
        printf("It takes Prometheus remote write at %s://%s:%u/api/v1/write.\n",
               program->server.tls != NULL ? "https" : "http", program->hosts, program->listeners.http_port);
    fflush(stdout);
}

/* Before any thread starts, so that all inherit the mask. */
static int catch_signals(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    return signalfd(-1, &endings, SFD_CLOEXEC);
}

static void raise_file_limit(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static bool serve(Program *program, Error *err) {
    Server server;
    Listeners *listeners = &program->listeners;
    int signals = catch_signals();
    if (signals < 0)
        return error_set_errno(err, "could not watch for signals");
    bool has_tls = program->certificate != NULL;
    if ((has_tls && !load_tls(program, err)) || !listen_on_hosts(listeners, program->hosts, false, has_tls, err) ||
        (program->takes_http && !listen_on_hosts(listeners, program->hosts, true, has_tls, err)) ||
        !listen_in_folder(listeners, program->socket_folder, err) || !server_open(&server, &program->server, err))
        return false;
    bool is_ready = check_outside_root(program, program->server.database.directory, err) &&
                    check_outside_root(program, program->key, err) &&
                    (!program->takes_http || http_open(&server, program->certificate, program->key, err));
    if (is_ready) {
        print_welcome(program);
        listeners_serve(listeners, &server, signals);
    }
    listeners_close(listeners);
    server_close(&server);
    return is_ready;
}

int main(int count, char **arguments) {
    const struct passwd *account = getpwuid(geteuid());
    static Program program = {.server = {.max_connections = 200,
                                         .max_message_size = 64 << 20,
                                         .authentication_timeout = INT64_C(30) * MICROS_PER_SECOND,
                                         .idle_write_timeout = INT64_C(60) * MICROS_PER_SECOND,
                                         .log = log_line},
                              .listeners.port = 5432,
                              .hosts = "localhost",
                              .socket_folder = "/tmp"};
    program.server.owner = account != NULL ? account->pw_name : "owner";
    int status = read_arguments(&program, count, arguments);
    if (status >= 0)
        return status;
    raise_file_limit();
    Error err = {0};
    bool served = serve(&program, &err);
    listeners_close(&program.listeners);
    SSL_CTX_free(program.server.tls);
    return served ? EXIT_SUCCESS : fail(&err, EXIT_FAILURE);
}
