/* The input is a decompressed request. Whatever the decoder lets through must be stored, and be counted once. */
#include "server/remote_write/ingest.h"
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds, const Error *err) {
    if (holds)
        return;
    fprintf(stderr, "%s\n", err->message);
    abort();
}

static void store(WriteRequest *request) {
    Error err = {0};
    Database *database = database_open(&(DatabaseOptions){.threads = 1, .memory_limit = 1 << 30}, &err);
    Connection *connection = connection_open(database, &(ConnectionOptions){.skips_conflicts = true}, &err);
    SampleCounts counts;
    require(ingest_request(database, connection, request, &counts, &err), &err);
    require(counts.stored > 0 && counts.stored + counts.conflicting <= request->sample_count, &err);
    require(connection_run(connection, "SELECT label(labels, 'none') FROM prometheus", NULL, &err), &err);
    connection_close(connection);
    require(database_close(database) == 0, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Budget budget = {0};
    Error err = {0};
    WriteRequest request = {{&budget}};
    if (write_request_decode(&request, (Text){(const char *)data, size}, &err) && request.sample_count > 0)
        store(&request);
    write_request_free(&request);
    require(budget.used == 0, &err);
    return 0;
}
