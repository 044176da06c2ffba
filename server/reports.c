/* What a client is told besides rows: errors, notices, command tags and settings. */
#include "server/peer.h"
#include "storage/base/utf8.h"
#include <stdio.h>

static void put_field(Channel *channel, char code, const char *text) {
    if (text[0] == '\0')
        return;
    put_bytes(channel, &code, 1);
    put_bytes(channel, text, text_valid_prefix(text_of(text)));
    put_bytes(channel, "", 1);
}

static void send_report(Channel *channel, const char *severity, const Error *err, const char *message, Text sql) {
    message_begin(channel, severity[0] == 'N' ? 'N' : 'E');
    put_field(channel, 'S', severity);
    put_field(channel, 'V', severity);
    put_field(channel, 'C', err->sqlstate);
    put_field(channel, 'M', message);
    put_field(channel, 'H', err->hint);
    if (err->position > 0 && sql.size > 0) {
        char position[24];
        size_t characters = 1 + (size_t)utf8_length((Text){sql.data, MIN(err->position - 1, sql.size)});
        snprintf(position, sizeof position, "%zu", characters);
        put_field(channel, 'P', position);
    }
    put_bytes(channel, "", 1);
    message_end(channel);
}

void send_notice(Client *client, const char *message) {
    Peer *peer = (Peer *)client;
    send_report(&peer->channel, "NOTICE", &(Error){"00000"}, message, (Text){0});
    /* The statement may go on for long. If this fails, so will the sending of its result. */
    bool sent = peer_flush(peer, &(Error){0});
    (void)sent;
}

void send_error(Peer *peer, const Error *err, Text sql) {
    if (!atomic_load(&peer->terminated)) /* Then the reason follows, and this would hide it. */
        send_report(&peer->channel, "ERROR", err, err->message, sql);
}

void send_fatal(Peer *peer, const Error *err) { send_report(&peer->channel, "FATAL", err, err->message, (Text){0}); }

void send_completion(Peer *peer, const Outcome *outcome) {
    size_t size = strlen(outcome->tag);
    message_send(&peer->channel, size > 0 ? 'C' : 'I', (Text){outcome->tag, size + (size > 0)});
}

void send_changed_settings(Peer *peer) {
    const Settings *settings = connection_settings(peer->connection), *told = &peer->reported;
    if (peer->has_reported && memcmp(settings, told, sizeof *told) == 0)
        return;
    Arena arena = {.budget = peer->budget};
    Error ignored;
    const SettingInfo *setting = NULL;
    for (size_t i = 0; (setting = setting_at(i)) != NULL; i++) {
        const char *value = setting->reported ? setting_show(setting, settings, &arena, &ignored) : NULL;
        const char *old = value != NULL && peer->has_reported ? setting_show(setting, told, &arena, &ignored) : NULL;
        if (value != NULL && (old == NULL || strcmp(old, value) != 0))
            send_parameter(peer, setting->name, value);
    }
    arena_reset(&arena);
    peer->reported = *settings;
    peer->has_reported = true;
}

void send_parameter(Peer *peer, const char *name, const char *value) {
    message_begin(&peer->channel, 'S');
    put_string(&peer->channel, name);
    put_string(&peer->channel, value);
    message_end(&peer->channel);
}
