/* The HTTP endpoint for Prometheus remote write. libmicrohttpd gives each sender's connection a thread. */
#pragma once
#include "server/server.h"
#include "sql/bind/system_tables.h"
#include <sys/socket.h>

/* Sets `server->http`. With a certificate and its key, both in PEM files, it speaks only HTTPS. */
MUST_USE bool http_open(Server *server, const char *certificate, const char *key, Error *err);
/* Accepts NULL. Requests that were not answered are sent again by their senders. */
void http_close(Http *http);

/* Serves the socket and closes it, also on failure. */
void http_accept(Http *http, int socket, const struct sockaddr *address, socklen_t size);
/* Ends the connections that are out of time. Call it every second or so. */
void http_watch(Http *http);

extern const SystemTable remote_write_tables[];
