/* A Bloom filter that never forgets. So it holds the keys of every version that points to it, whatever was deleted or
 * rolled back since, and versions can share it. A key's bits lie in one word, which sets and tests them at once. */
#include "storage/write/unique_filter.h"
#include "storage/base/hash.h"
#include "storage/read/reader.h"
#include "storage/table/table_parts.h"

enum { WRITES_TO_EARN = 16, BITS_PER_KEY = 6, MOST_KEYS_PER_WORD = 2 };

struct UniqueFilter {
    References references;
    atomic_size_t key_count;
    size_t word_count;
    _Atomic uint64_t words[];
};

UniqueFilter *unique_filter_retain(UniqueFilter *filter) {
    if (filter != NULL)
        references_add(&filter->references);
    return filter;
}

void unique_filter_release(UniqueFilter *filter) {
    if (filter != NULL && references_drop(&filter->references))
        memory_free(filter);
}

static bool is_full(const UniqueFilter *filter) { return filter->key_count > MOST_KEYS_PER_WORD * filter->word_count; }

/* Returns whether the key is certainly new. A key with a NULL in it always is. */
static bool add_key(UniqueFilter *filter, const Schema *schema, size_t index, Batch *batch, size_t row) {
    const UniqueSchema *unique = &schema->uniques[index];
    uint64_t hash = hash_word(0, index), bits = 0;
    for (size_t i = 0; i < unique->column_count; i++) {
        Value value = vector_row(&batch->columns[unique->columns[i]], row);
        if (value.null)
            return true;
        hash = hash_word(hash, hash_datum(schema->columns[unique->columns[i]].type, value.as));
    }
    for (uint64_t i = 0, places = hash_word(hash, 0); i < BITS_PER_KEY; i++, places /= 64)
        bits |= UINT64_C(1) << places % 64;
    return (atomic_fetch_or(&filter->words[hash % filter->word_count], bits) & bits) != bits;
}

bool unique_filter_add(UniqueFilter *filter, const Schema *schema, Batch *batch) {
    if (is_full(filter))
        return false;
    size_t added = 0;
    for (size_t index = 0; index < schema->unique_count; index++)
        for (size_t row = 0; row < batch->rows; row++)
            added += add_key(filter, schema, index, batch, row);
    filter->key_count += added;
    return added == (size_t)schema->unique_count * batch->rows;
}

/* Whether each unique key has a column that rises, judging by the latest chunk. A table that has none is too small to
 * need a filter. */
static bool all_keys_rise(const Table *table) {
    Chunks chunks = page_chunks(table_page(table, 0), 0);
    const Schema *schema = table_schema(table);
    for (size_t index = 0; chunks.count > 0 && index < schema->unique_count; index++) {
        const UniqueSchema *unique = &schema->uniques[index];
        bool rises = false;
        for (size_t i = 0; i < unique->column_count; i++) {
            const Block *block = chunk_field(chunks.items[chunks.count - 1], unique->columns[i]);
            rises |= block->ascending && block_min(block) != block_max(block);
        }
        if (!rises)
            return false;
    }
    return true;
}

static bool add_rows(UniqueFilter *filter, const Table *table, const Cancel *cancel, Error *err) {
    static const uint32_t only_series = 0;
    Reader *reader = reader_of_values(table, err);
    if (reader == NULL)
        return false;
    reader_seek(reader, &only_series, 1, 0, ALL_FRAGMENTS);
    Batch batch;
    bool ok = false;
    while ((ok = cancel_check(cancel, err) && reader_next(reader, &batch, err)) && batch.rows > 0)
        unique_filter_add(filter, table_schema(table), &batch);
    reader_destroy(reader);
    return ok;
}

bool unique_filter_prepare(Table *draft, const Cancel *cancel, Error *err) {
    if (draft->filter != NULL && is_full(draft->filter))
        table_drop_filter(draft);
    if (draft->filter != NULL || !definition_is_ordinary(draft->definition) ||
        ++draft->unfiltered_writes < WRITES_TO_EARN || all_keys_rise(draft))
        return true;
    Error ignored; /* Without the memory, writes are only slower. */
    size_t words = table_rows(draft) * table_schema(draft)->unique_count;
    UniqueFilter *filter = memory_zeroed(draft->budget, 1, sizeof *filter + words * sizeof(uint64_t), &ignored);
    if (filter == NULL)
        return true;
    filter->references = (References){1};
    filter->word_count = words;
    draft->filter = filter;
    return add_rows(filter, draft, cancel, err);
}
