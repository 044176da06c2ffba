/* Arbitrary bytes from a client. The first chooses where they go: into a session that is already open, into the
 * start of a connection, or to the reader of column batches. Afterwards the server must have freed everything. */
#include "server/server.h"
#include "sql/engine/connection.h"
#include "sql/wire/batches.h"
#include <lz4.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { INTO_SESSION, FROM_OWNER, FROM_STRANGER, AS_BATCH, WAYS };
enum { PATIENCE_MS = 200, MOST_OUTPUT = 1 << 20 };

static const char startup[] = "\0\0\0\x14\0\3\0\0user\0owner\0";
static const char tables[] = "CREATE TABLE t (ts TIMESTAMP, host TEXT, v BIGINT DELTA) WITH (series = 'host', time = "
                             "'ts'); INSERT INTO t VALUES ('2026-01-01', 'a', 1), ('2026-01-02', 'a', NULL)";

static void require(bool condition) {
    if (!condition)
        abort();
}

static void create_tables(Server *server) {
    Error err = {0};
    Connection *connection = connection_open(server->database, &(ConnectionOptions){0}, &err);
    require(connection != NULL && connection_run(connection, tables, NULL, &err));
    connection_close(connection);
}

static void read_answers(int socket) {
    char answer[1 << 14];
    ssize_t count = 1;
    for (size_t total = 0; count > 0 && total < MOST_OUTPUT; total += (size_t)count)
        count = poll(&(struct pollfd){socket, POLLIN}, 1, PATIENCE_MS) > 0 ? read(socket, answer, sizeof answer) : 0;
}

static void converse(int way, Text bytes) {
    Server server;
    ServerOptions options = {{.threads = 1, .memory_limit = 64 << 20},
                             .owner = "owner",
                             .max_connections = 1,
                             .max_message_size = 1 << 20,
                             .authentication_timeout = MICROS_PER_SECOND};
    int ends[2];
    require(server_open(&server, &options, &(Error){0}) &&
            socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    create_tables(&server);
    require(way != INTO_SESSION || write(ends[0], startup, sizeof startup) > 0);
    require(write(ends[0], bytes.data, bytes.size) >= 0 && shutdown(ends[0], SHUT_WR) == 0);
    server_accept(&server, ends[1], &(Origin){.is_owner = way != FROM_STRANGER});
    read_answers(ends[0]);
    close(ends[0]);
    require(server_close(&server) == 0);
}

/* Compresses it first, so that mutations reach what lies inside. What is accepted must be safe to use. */
static void unpack(Text plain) {
    Budget budget = {.limit = 64 << 20};
    Error err = {0};
    Buffer frame = {.budget = &budget};
    int bound = LZ4_compressBound((int)plain.size);
    uint32_t *header = (uint32_t *)buffer_room(&frame, 8 + (size_t)bound, &err);
    require(header != NULL);
    header[0] = (uint32_t)LZ4_compress_default(plain.data, (char *)(header + 2), (int)plain.size, bound);
    header[1] = (uint32_t)plain.size;
    BatchCoder reader = batch_coder(&budget), writer = batch_coder(&budget);
    Batch batch;
    if (batch_unpack(&reader, &(Text){frame.data, 8 + header[0]}, &batch, &err)) {
        bool ok = true;
        for (uint32_t i = 0; ok && i < batch.column_count; i++)
            ok = vector_flatten(&batch.columns[i], batch.rows, &reader.arena, &batch.columns[i], &err);
        require((ok && batch_pack(&writer, &batch, &frame, &err)) || strcmp(err.sqlstate, SQLSTATE_OUT_OF_MEMORY) == 0);
    }
    batch_coder_reset(&reader);
    batch_coder_reset(&writer);
    buffer_reset(&frame);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    Text bytes = {(const char *)data + 1, size - 1};
    if (data[0] % WAYS == AS_BATCH)
        unpack(bytes);
    else
        converse(data[0] % WAYS, bytes);
    return 0;
}
