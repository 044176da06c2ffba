#include "server/listeners.h"
#include "server/remote_write/http.h"
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WATCH_MS = 500, BACKLOG = 1024, KEEPALIVE_IDLE_S = 60, KEEPALIVE_INTERVAL_S = 10, KEEPALIVE_PROBES = 6 };

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_storage room;
} Address;

static bool is_loopback(const Address *address) {
    return address->any.sa_family == AF_INET ? ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                                             : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

static in_port_t *port_of(Address *address) {
    return address->any.sa_family == AF_INET ? &address->v4.sin_port : &address->v6.sin6_port;
}

static void set_option(int socket, int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
}

/* A failure leaves errno. */
static bool add_listener(Listeners *listeners, struct sockaddr *address, socklen_t size) {
    errno = EMFILE;
    int listener = listeners->count < MAX_LISTENERS
                       ? socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)
                       : -1;
    if (listener < 0)
        return false;
    set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    if (address->sa_family == AF_INET6)
        set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 1);
    if (bind(listener, address, size) != 0 || listen(listener, BACKLOG) != 0 ||
        getsockname(listener, address, &size) != 0) {
        int reason = errno;
        close(listener);
        errno = reason;
        return false;
    }
    listeners->sockets[listeners->count++] = (struct pollfd){listener, POLLIN};
    return true;
}

static bool refuse_listening(const char *place, uint16_t port, bool is_http, Error *err) {
    bool is_taken = errno == EADDRINUSE;
    error_set_errno(err, "could not listen on %s, port %u", place, port);
    return is_taken &&
           error_hint(err, "Another server has that port. Choose one with --%sport.", is_http ? "http-" : "");
}

/* A name may have an address of a family that this machine lacks. */
static bool listen_on_addresses(Listeners *listeners, const char *host, const struct addrinfo *found, bool is_http,
                                bool has_tls, Error *err) {
    size_t before = listeners->count;
    uint16_t *port = is_http ? &listeners->http_port : &listeners->port;
    for (; found != NULL; found = found->ai_next) {
        Address address = {0};
        memcpy(&address, found->ai_addr, found->ai_addrlen);
        if (!has_tls && !is_loopback(&address)) {
            error_set(err, SQLSTATE_INVALID_PARAMETER, "listening on %s needs TLS, since it is not loopback", host);
            return error_hint(err, "Give --tls-cert and --tls-key.");
        }
        *port_of(&address) = htons(*port);
        bool is_repeat = false;
        for (const struct addrinfo *later = found->ai_next; later != NULL; later = later->ai_next)
            is_repeat |= later->ai_addrlen == found->ai_addrlen &&
                         memcmp(later->ai_addr, found->ai_addr, found->ai_addrlen) == 0;
        if (is_repeat)
            continue;
        if (add_listener(listeners, &address.any, found->ai_addrlen)) {
            listeners->is_http[listeners->count - 1] = is_http;
            *port = ntohs(*port_of(&address));
        } else if (errno != EAFNOSUPPORT && errno != EADDRNOTAVAIL) {
            return refuse_listening(host, *port, is_http, err);
        }
    }
    return listeners->count > before || refuse_listening(host, *port, is_http, err);
}

bool listen_on_hosts(Listeners *listeners, const char *hosts, bool is_http, bool has_tls, Error *err) {
    for (const char *rest = hosts; *(rest += strspn(rest, ", ")) != '\0'; rest += strcspn(rest, ", ")) {
        char host[NI_MAXHOST];
        snprintf(host, sizeof host, "%.*s", (int)strcspn(rest, ", "), rest);
        struct addrinfo wanted = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM}, *found = NULL;
        int status = getaddrinfo(strcmp(host, "*") != 0 ? host : NULL, "0", &wanted, &found);
        if (status != 0)
            return error_set(err, SQLSTATE_INVALID_PARAMETER, "could not find \"%s\": %s", host, gai_strerror(status));
        bool ok = listen_on_addresses(listeners, host, found, is_http, has_tls, err);
        freeaddrinfo(found);
        if (!ok)
            return false;
    }
    return true;
}

/* What a server that was killed leaves behind. */
static bool is_stale(const struct sockaddr_un *address) {
    struct stat status;
    if (lstat(address->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return false;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool stale = connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 && errno == ECONNREFUSED;
    close(probe);
    return stale;
}

bool listen_in_folder(Listeners *listeners, const char *folder, Error *err) {
    struct sockaddr_un address = {AF_UNIX};
    if ((size_t)snprintf(address.sun_path, sizeof address.sun_path, "%s/.s.PGSQL.%u", folder, listeners->port) >=
        sizeof address.sun_path)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "the path of a socket in \"%s\" would be too long", folder);
    if (is_stale(&address))
        unlink(address.sun_path);
    /* Anyone may connect; all but the owner are then asked for a password. */
    mode_t usual = umask(0);
    bool listens = add_listener(listeners, (struct sockaddr *)&address, sizeof address);
    umask(usual);
    if (listens)
        listeners->local = address;
    return listens || refuse_listening(address.sun_path, listeners->port, false, err);
}

static Origin origin_of(int socket, const Address *remote, socklen_t remote_size) {
    Origin origin = {0};
    if (remote->any.sa_family == AF_UNIX) {
        struct ucred credentials;
        origin.is_owner =
            getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials}) == 0 &&
            credentials.uid == geteuid();
        return origin;
    }
    Address local = {0};
    origin.needs_tls = getsockname(socket, &local.any, &(socklen_t){sizeof local}) != 0 || !is_loopback(&local) ||
                       !is_loopback(remote);
    getnameinfo(&remote->any, remote_size, origin.address, sizeof origin.address, NULL, 0, NI_NUMERICHOST);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    return origin;
}

static void accept_client(int listener, bool is_http, Server *server) {
    Address remote = {0};
    socklen_t size = sizeof remote;
    int socket = accept4(listener, &remote.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0) {
        Origin origin = origin_of(socket, &remote, size);
        if (is_http)
            http_accept(server->http, socket, &remote.any, size);
        else
            server_accept(server, socket, &origin);
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
        poll(NULL, 0, WATCH_MS / 10); /* Out of descriptors, so trying again at once would spin. */
    }
}

void listeners_serve(Listeners *listeners, Server *server, int signals) {
    struct pollfd *stop = &listeners->sockets[listeners->count];
    *stop = (struct pollfd){signals, POLLIN};
    for (int64_t watched = clock_ns(); stop->revents == 0;) {
        int ready = poll(listeners->sockets, listeners->count + 1, WATCH_MS);
        for (const struct pollfd *listener = listeners->sockets; ready > 0 && listener < stop; listener++)
            if (listener->revents != 0)
                accept_client(listener->fd, listeners->is_http[listener - listeners->sockets], server);
        if (clock_ns() - watched >= (int64_t)WATCH_MS * 1000000) {
            server_watch(server);
            watched = clock_ns();
        }
    }
}

void listeners_close(Listeners *listeners) {
    if (listeners->local.sun_path[0] != '\0')
        unlink(listeners->local.sun_path);
    listeners->local.sun_path[0] = '\0';
    while (listeners->count > 0)
        close(listeners->sockets[--listeners->count].fd);
}
