#include "server/scram.h"
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITERATIONS = 4096, SALT_SIZE = 16, NONCE_SIZE = 18, BASE64_MAX = SCRAM_SALT_MAX / 3 * 4 + 1 };

typedef struct {
    char text[BASE64_MAX];
} Base64;

static Base64 to_base64(const void *bytes, size_t size) {
    Base64 out;
    EVP_EncodeBlock((uint8_t *)out.text, bytes, (int)size);
    return out;
}

/* The size, or 0 if it is not valid. */
static size_t from_base64(const char *text, uint8_t out[SCRAM_SALT_MAX]) {
    size_t length = strlen(text);
    int size = length >= 4 && length < BASE64_MAX ? EVP_DecodeBlock(out, (const uint8_t *)text, (int)length) : 0;
    return size < 3 ? 0 : (size_t)size - (text[length - 1] == '=') - (text[length - 2] == '=');
}

static bool key_from_base64(const char *text, uint8_t key[SCRAM_KEY_SIZE]) {
    uint8_t bytes[SCRAM_SALT_MAX];
    return from_base64(text, bytes) == SCRAM_KEY_SIZE && memcpy(key, bytes, SCRAM_KEY_SIZE);
}

static bool sign(const uint8_t key[SCRAM_KEY_SIZE], const char *text, uint8_t out[SCRAM_KEY_SIZE]) {
    return HMAC(EVP_sha256(), key, SCRAM_KEY_SIZE, (const uint8_t *)text, strlen(text), out, NULL) != NULL;
}

static bool crypto_failed(Error *err) { return error_set(err, SQLSTATE_SYSTEM_ERROR, "OpenSSL failed"); }

bool random_bytes(void *out, size_t size, Error *err) { return RAND_bytes(out, (int)size) == 1 || crypto_failed(err); }

/* With the verifier's own salt and iterations. */
static bool derive_keys(Verifier *verifier, const char *password) {
    uint8_t salted[SCRAM_KEY_SIZE], client_key[SCRAM_KEY_SIZE];
    bool ok = PKCS5_PBKDF2_HMAC(password, -1, verifier->salt, (int)verifier->salt_size, (int)verifier->iterations,
                                EVP_sha256(), sizeof salted, salted) &&
              sign(salted, "Client Key", client_key) && sign(salted, "Server Key", verifier->server_key) &&
              SHA256(client_key, sizeof client_key, verifier->stored_key) != NULL;
    OPENSSL_cleanse(salted, sizeof salted);
    OPENSSL_cleanse(client_key, sizeof client_key);
    return ok;
}

bool verifier_make(const char *password, Verifier *out, Error *err) {
    *out = (Verifier){ITERATIONS, SALT_SIZE};
    return random_bytes(out->salt, SALT_SIZE, err) && (derive_keys(out, password) || crypto_failed(err));
}

bool verifier_matches(const Verifier *verifier, const char *password) {
    Verifier tried = *verifier;
    return derive_keys(&tried, password) && CRYPTO_memcmp(tried.stored_key, verifier->stored_key, SCRAM_KEY_SIZE) == 0;
}

Verifier verifier_decoy(const uint8_t secret[SCRAM_KEY_SIZE], const char *user) {
    Verifier decoy = {ITERATIONS, SALT_SIZE};
    sign(secret, user, decoy.salt);
    return decoy;
}

void verifier_format(const Verifier *verifier, char out[VERIFIER_TEXT_MAX]) {
    snprintf(out, VERIFIER_TEXT_MAX, SCRAM_MECHANISM "$%u:%s$%s:%s", verifier->iterations,
             to_base64(verifier->salt, verifier->salt_size).text, to_base64(verifier->stored_key, SCRAM_KEY_SIZE).text,
             to_base64(verifier->server_key, SCRAM_KEY_SIZE).text);
}

bool verifier_parse(const char *text, Verifier *out) {
    char iterations[10], salt[BASE64_MAX], stored[BASE64_MAX], server[BASE64_MAX], extra = 0;
    static_assert(BASE64_MAX == 65, "the widths below");
    if (sscanf(text, SCRAM_MECHANISM "$%9[0-9]:%64[^$]$%64[^:]:%64s%c", iterations, salt, stored, server, &extra) != 4)
        return false;
    out->iterations = (uint32_t)strtoul(iterations, NULL, 10);
    out->salt_size = from_base64(salt, out->salt);
    return out->iterations > 0 && out->salt_size > 0 && key_from_base64(stored, out->stored_key) &&
           key_from_base64(server, out->server_key);
}

static const char *malformed(Error *err) {
    error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "malformed SCRAM message");
    return NULL;
}

/* The first message is "n,,n=NAME,r=NONCE", or starts with y if the client could bind to the channel. */
const char *scram_challenge(Scram *scram, Text client_first, Error *err) {
    const char *message = arena_string(scram->arena, client_first, err);
    uint8_t own[NONCE_SIZE];
    if (message == NULL || !random_bytes(own, sizeof own, err))
        return NULL;
    const char *nonce = strstr(message, ",r=");
    if (nonce == NULL || (strncmp(message, "n,,n=", 5) != 0 && strncmp(message, "y,,n=", 5) != 0))
        return malformed(err);
    nonce += strlen(",r=");
    scram->header = message;
    scram->client_first = message + strlen("n,,");
    scram->nonce =
        arena_printf(scram->arena, err, "%.*s%s", (int)strcspn(nonce, ","), nonce, to_base64(own, sizeof own).text);
    if (scram->nonce == NULL)
        return NULL;
    const Verifier *verifier = &scram->verifier;
    return scram->server_first =
               arena_printf(scram->arena, err, "r=%s,s=%s,i=%u", scram->nonce,
                            to_base64(verifier->salt, verifier->salt_size).text, verifier->iterations);
}

static bool proves(const Verifier *verifier, const char *exchange, uint8_t proof[SCRAM_KEY_SIZE]) {
    uint8_t signature[SCRAM_KEY_SIZE], stored_key[SCRAM_KEY_SIZE];
    if (!sign(verifier->stored_key, exchange, signature))
        return false;
    for (size_t i = 0; i < SCRAM_KEY_SIZE; i++)
        proof[i] ^= signature[i];
    return SHA256(proof, SCRAM_KEY_SIZE, stored_key) != NULL &&
           CRYPTO_memcmp(stored_key, verifier->stored_key, SCRAM_KEY_SIZE) == 0;
}

/* The last message is "c=HEADER,r=NONCE,p=PROOF". */
const char *scram_verify(const Scram *scram, Text client_final, Error *err) {
    Arena *arena = scram->arena;
    const char *message = arena_string(arena, client_final, err);
    const char *start = arena_printf(arena, err, "c=%s,r=%s,", to_base64(scram->header, 3).text, scram->nonce);
    if (message == NULL || start == NULL)
        return NULL;
    const char *last = strrchr(message, ',');
    uint8_t proof[SCRAM_KEY_SIZE], signature[SCRAM_KEY_SIZE];
    if (last == NULL || strncmp(message, start, strlen(start)) != 0 || strncmp(last, ",p=", 3) != 0 ||
        !key_from_base64(last + 3, proof))
        return malformed(err);
    const char *exchange = arena_printf(arena, err, "%s,%s,%.*s", scram->client_first, scram->server_first,
                                        (int)(last - message), message);
    if (exchange == NULL || !proves(&scram->verifier, exchange, proof) ||
        !sign(scram->verifier.server_key, exchange, signature))
        return NULL;
    return arena_printf(arena, err, "v=%s", to_base64(signature, sizeof signature).text);
}
