/* What the storage tests share: a seeded generator, and a table beside a plain list of the rows that it should hold. */
#pragma once
#include "storage/read/reader.h"
#include "storage/write/writer.h"

typedef struct {
    uint64_t state;
} Dice;

uint64_t dice_roll(Dice *dice);
static inline uint64_t dice_below(Dice *dice, uint64_t limit) { return dice_roll(dice) % limit; }

/* COUNTERDB_ROUNDS multiplies the length of a seeded test, for a longer run. */
size_t test_rounds(size_t usual);

/* The columns of a sample table. */
enum { SAMPLE_TIME, SAMPLE_HOST, SAMPLE_CPU, SAMPLE_TOTAL, SAMPLE_NOTE, SAMPLE_LOAD, SAMPLE_COLUMNS };

/* All else follows from these three. */
typedef struct {
    uint32_t series;
    int64_t time;
    uint32_t revision;
} Sample;

Schema sample_schema(const char *name, bool keyed, bool timed);
Value sample_value(Sample sample, size_t column);

/* `ids` is NULL for an insert, and `samples` for a delete. Workers take turns, as in a parallel load. */
bool samples_write(Transaction *transaction, const char *table, const Sample *samples, const int64_t *ids, size_t count,
                   size_t workers, uint64_t *changed, Error *err);
/* The same as a transaction of its own. */
bool samples_commit(Store *store, const char *table, const Sample *samples, size_t count, Error *err);
bool sample_table_create(Store *store, Schema schema, Error *err);

/* Calls `visit` with each row's values, in stored order. */
typedef void RowVisitor(void *context, const Value *values);
bool table_visit(const Table *table, const ScanColumn *columns, uint32_t count, TimeRange range, RowVisitor *visit,
                 void *context, Error *err);
size_t table_pages_with_layers(const Table *table);
/* A hash of all that a catalog holds: names, schemas, rows in their order, and objects. */
uint64_t catalog_digest(const Catalog *catalog);
uint64_t store_digest(Store *store);
