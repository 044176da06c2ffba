/* The server's side of SCRAM-SHA-256 (RFC 5802 and 7677), without channel binding. */
#pragma once
#include "storage/base/arena.h"

enum { SCRAM_KEY_SIZE = 32, SCRAM_SALT_MAX = 48, VERIFIER_TEXT_MAX = 256 };
#define SCRAM_MECHANISM "SCRAM-SHA-256"

/* What proves a password, and does not give it away. */
typedef struct {
    uint32_t iterations;
    size_t salt_size;
    uint8_t salt[SCRAM_SALT_MAX], stored_key[SCRAM_KEY_SIZE], server_key[SCRAM_KEY_SIZE];
} Verifier;

MUST_USE bool random_bytes(void *out, size_t size, Error *err);

MUST_USE bool verifier_make(const char *password, Verifier *out, Error *err);
bool verifier_matches(const Verifier *verifier, const char *password);
/* One that no password fits, with a salt that is always the same for the name: so nobody learns who exists. */
Verifier verifier_decoy(const uint8_t secret[SCRAM_KEY_SIZE], const char *user);
/* As PostgreSQL spells it: SCRAM-SHA-256$iterations:salt$stored key:server key. */
void verifier_format(const Verifier *verifier, char out[VERIFIER_TEXT_MAX]);
bool verifier_parse(const char *text, Verifier *out);

/* Start from `(Scram){.arena = a, .verifier = v}`. The answers live in the arena. */
typedef struct {
    Arena *arena;
    Verifier verifier;
    const char *header, *client_first, *server_first, *nonce;
} Scram;

MUST_USE const char *scram_challenge(Scram *scram, Text client_first, Error *err);
/* If the proof is wrong, NULL with no error. */
MUST_USE const char *scram_verify(const Scram *scram, Text client_final, Error *err);
