/* The sockets that clients connect to. */
#pragma once
#include "server/server.h"
#include <poll.h>
#include <sys/un.h>

enum { MAX_LISTENERS = 16 };

typedef struct {
    struct pollfd sockets[MAX_LISTENERS + 1]; /* The last is for the caller's signals. */
    bool is_http[MAX_LISTENERS];
    size_t count;
    uint16_t port, http_port; /* 0 at first takes any that is free. */
    struct sockaddr_un local;
} Listeners;

/* `hosts` has commas between names or addresses; "*" is all. Without TLS, any but loopback is refused. */
MUST_USE bool listen_on_hosts(Listeners *listeners, const char *hosts, bool is_http, bool has_tls, Error *err);
/* On the socket in `folder` that PostgreSQL's clients expect for the port. */
MUST_USE bool listen_in_folder(Listeners *listeners, const char *folder, Error *err);
/* Hands clients to the server until `signals` can be read. */
void listeners_serve(Listeners *listeners, Server *server, int signals);
void listeners_close(Listeners *listeners);
