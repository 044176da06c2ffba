/* An input is a list of edits to a valid snapshot and the log records after it. The checksums are then put right, so
 * that the decoders see the damage. Whatever loads must be safe to read and to write. */
#include "storage/disk/replay.h"
#include "tests/unit/disk_support.h"
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { SEGMENT_HEADER_BYTES = 40, STORED_SIZE_AT = 24, MOST_BYTES = 1 << 20, RECORDS = 3 };

static Budget budget;
static DiskFile file = {-1, "memory", "log"};
static Text originals[SCRIPT_STEPS];

static void write_record(const Catalog *old, const Catalog *catalog, uint64_t record, bool compress, uint64_t *offset) {
    Error err;
    StreamOut out = stream_out_make(&budget, &err);
    out.file = &file;
    out.record = record;
    out.offset = *offset;
    out.compress = compress;
    if (!changes_write(&out, old, catalog))
        abort();
    *offset = out.offset;
}

static void prepare(void) {
    Error err;
    file.descriptor = memfd_create("log", 0);
    Store *store = store_open(NULL, &budget, NULL, &err);
    const Catalog *versions[SCRIPT_STEPS + RECORDS];
    for (uint32_t step = 0; step < COUNT_OF(versions); step++) {
        versions[step] = store_snapshot(store);
        if (!script_step(store, step, &err))
            abort();
    }
    for (uint32_t step = 0; step < SCRIPT_STEPS; step++) {
        uint64_t size = sizeof(FileHeader);
        write_record(NULL, versions[step], 0, false, &size);
        for (uint32_t i = 0; i < RECORDS; i++)
            write_record(versions[step + i], versions[step + i + 1], i + 1, step % 5 == 0, &size);
        char *bytes = malloc(size);
        if (size > MOST_BYTES || !disk_file_read(&file, bytes, size, 0, &err))
            abort();
        originals[step] = (Text){bytes, size};
    }
    for (uint32_t step = 0; step < COUNT_OF(versions); step++)
        catalog_release(versions[step]);
    store_close(store);
}

static void fix_checksums(char *bytes, size_t size) {
    for (size_t offset = sizeof(FileHeader); offset + SEGMENT_HEADER_BYTES <= size;) {
        uint64_t stored = load_word(bytes + offset + STORED_SIZE_AT);
        if (stored > size - offset - SEGMENT_HEADER_BYTES)
            return;
        uint64_t checksum = XXH3_64bits_withSeed(bytes + offset + 8, SEGMENT_HEADER_BYTES - 8 + stored, offset);
        memcpy(bytes + offset, &checksum, sizeof checksum);
        offset += SEGMENT_HEADER_BYTES + stored;
    }
}

static void read_table(const Table *table) {
    enum { MOST_COLUMNS = 8, MOST_SERIES = 200 };
    const Schema *schema = table_schema(table);
    ScanColumn columns[4 * MOST_COLUMNS];
    uint32_t series[MOST_SERIES], count = 0;
    for (uint32_t column = 0; column < MIN(schema->column_count, MOST_COLUMNS); column++) {
        table_column_storage(table, column);
        for (int virtual_kind = 0; virtual_kind <= (schema->columns[column].counter ? VIRTUAL_RESET : VIRTUAL_NONE);
             virtual_kind++)
            columns[count++] = (ScanColumn){column, (VirtualKind)virtual_kind};
    }
    for (uint32_t i = 0; i < MOST_SERIES; i++)
        series[i] = i;
    Error err;
    Reader *reader = reader_create(table, columns, count, (TimeRange){1600, INT64_MAX}, &budget, &err);
    reader_seek(reader, series, MIN(table_series_count(table), MOST_SERIES), 0, ALL_FRAGMENTS);
    for (Batch batch; reader_next(reader, &batch, &err) && batch.rows > 0;)
        for (size_t i = 0; i < count; i++)
            vector_load(&batch.columns[i]);
    reader_destroy(reader);
}

static void use(Store *store, const Catalog *catalog) {
    Error err;
    store_publish(store, catalog);
    for (size_t i = 0; i < catalog_table_count(catalog); i++) {
        const Schema *schema = table_schema(catalog_table_at(catalog, i)), usual = sample_schema("", false, false);
        bool writable = schema->column_count == usual.column_count;
        for (size_t column = 0; writable && column < usual.column_count; column++)
            writable = schema->columns[column].type == usual.columns[column].type;
        read_table(catalog_table_at(catalog, i));
        if (writable)
            samples_commit(store, schema->name, (Sample[]){{2, 5000}, {77, 0}}, 2, &err);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static char bytes[MOST_BYTES];
    if (file.descriptor < 0)
        prepare();
    if (size < 6)
        return 0;
    Text original = originals[data[0] % SCRIPT_STEPS];
    memcpy(bytes, original.data, original.size);
    for (size_t i = 2; i + 4 <= size; i += 4) {
        size_t distance = (data[i] | data[i + 1] << 8 | (data[i + 2] & 1) << 16) % original.size;
        bytes[data[i + 2] & 2 ? distance : original.size - 1 - distance] ^= (char)data[i + 3];
    }
    if (data[1] % 8 != 0)
        fix_checksums(bytes, original.size);
    Error err, damage = {0};
    StreamIn in;
    bool salvage = data[1] & 8;
    if (!disk_file_truncate(&file, 0, &err) || !disk_file_write(&file, bytes, original.size, 0, &err) ||
        !stream_in_open(&in, &file, &(FileHeader){0}, &budget, &err))
        abort();
    Store *store = store_open(NULL, &budget, NULL, &err);
    Replay replay =
        replay_begin(store, changes_read(&in, store, store->visible, salvage ? READ_SALVAGING_SNAPSHOT : READ_VERIFYING,
                                         &damage, &err));
    for (bool ok = replay.catalog != NULL; ok && ++in.record <= RECORDS;)
        ok = replay_record(&replay, &in, salvage ? READ_SALVAGING_LOG : READ_VERIFYING, &damage, &err);
    const Catalog *catalog = replay_end(&replay, &in, &err);
    if (catalog != NULL)
        use(store, catalog);
    catalog_release(catalog);
    store_close(store);
    stream_in_close(&in);
    if (budget.used != 0)
        abort();
    return 0;
}
