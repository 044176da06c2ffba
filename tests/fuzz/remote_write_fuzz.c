/* The input is a decompressed request. Whatever the decoder lets through must be stored, and be counted once. It is
 * sent three times, the second time with a byte changed, and the cache of series must make no difference to any of
 * them. */
#include "server/remote_write/ingest.h"
#include "storage/base/hash.h"
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { SENDINGS = 3 };

static void require(bool holds, const Error *err) {
    if (holds)
        return;
    fprintf(stderr, "%s\n", err->message);
    abort();
}

static SampleCounts send_one(Database *database, Connection *connection, SeriesCache *cache, Text message) {
    Error err = {0};
    WriteRequest request = {{database_budget(database)}};
    SampleCounts counts = {0};
    require(ingest_message(database, connection, cache, message, &request, &counts, &err) ||
                strcmp(err.sqlstate, SQLSTATE_PROTOCOL_VIOLATION) == 0,
            &err);
    require(counts.stored + counts.conflicting <= request.sample_count, &err);
    write_request_free(&request);
    return counts;
}

static void send_all(const Text *messages, bool caches, SampleCounts *counts) {
    Error err = {0};
    SeriesCache cache;
    Database *database = database_open(&(DatabaseOptions){.threads = 1, .memory_limit = 1 << 30}, &err);
    Connection *connection = connection_open(database, &(ConnectionOptions){.skips_conflicts = true}, &err);
    series_cache_init(&cache, database_budget(database));
    for (size_t i = 0; i < SENDINGS; i++)
        counts[i] = send_one(database, connection, caches ? &cache : NULL, messages[i]);
    require(counts[0].stored > 0 && counts[SENDINGS - 1].stored == 0, &err);
    require(connection_run(connection, "SELECT label(labels, 'none') FROM prometheus", NULL, &err), &err);
    series_cache_clear(&cache);
    connection_close(connection);
    require(database_close(database) == 0, &err);
}

static void store(Text message) {
    char *changed = memcpy(malloc(message.size), message.data, message.size);
    changed[hash_text(message) % message.size] ^= (char)(1 << message.size % 7);
    Text messages[SENDINGS] = {message, {changed, message.size}, message};
    SampleCounts fast[SENDINGS], general[SENDINGS];
    send_all(messages, true, fast);
    send_all(messages, false, general);
    require(memcmp(fast, general, sizeof fast) == 0, &(Error){.message = "the cache changed what was stored"});
    free(changed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Budget budget = {0};
    Error err = {0};
    Text message = {(const char *)data, size};
    WriteRequest request = {{&budget}};
    if (write_request_decode(&request, message, &err) && request.sample_count > 0)
        store(message);
    write_request_free(&request);
    require(budget.used == 0, &err);
    return 0;
}
