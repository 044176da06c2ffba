/* Each appended batch becomes a chunk, narrowed by its own bounds. Sealing copies the chunks into one array for each
 * column, narrowed by the bounds of all, so that reading a row costs one access. */
#include "sql/exec/relation/relation.h"
#include "sql/exec/hash/text_codes.h"
#include "sql/plan/expr_tools.h"
#include "storage/base/narrow_kernels.h"
#include "storage/base/sorted.h"
#include "storage/base/vector_kernels.h"
#include <stdlib.h>

enum { WIDE = 16, SEAL_ROWS = 32 * BATCH_ROWS };

/* A column's values, in a chunk or in the whole. With a `width` of WIDE they are plain 16-byte values. */
typedef struct {
    Narrow values;
    uint64_t *nulls;
} Cells;

typedef struct {
    uint64_t morsel;
    uint32_t worker, count;
    uint32_t begin; /* Its first row: among its worker's, and once sealed, in the whole. */
    Cells *cells;
} Chunk;

/* One worker's part of a column. Bounds are of the values' bits, taken as signed. */
typedef struct {
    TextCodes codes;
    uint64_t first_code; /* In the sealed dictionary. */
    int64_t min, max;
    bool has_nulls;
} Share;

typedef struct {
    _Alignas(CACHE_LINE) Arena chunk_arena;
    Arena text_arena;
    Chunk *chunks;
    size_t chunk_count, chunk_capacity, rows;
    Share *shares; /* NULL until the worker appends. */
} Writer;

typedef struct {
    ColumnFacts facts;
    Cells cells;
} Column;

struct Relation {
    Operator *owner;
    Arena arena;
    ColumnList ids;
    uint32_t column_count, size;
    Column *columns;
    Writer *writers;
    Chunk *chunks; /* While sealing: all of them, in order. */
    size_t chunk_count;
};

static bool is_wide(Type type) { return type_width(type) == WIDE && !type_is_varlen(type); }

uint32_t column_list_include(ColumnList *list, ColumnId id) {
    int position = column_list_find(*list, id);
    if (position >= 0)
        return (uint32_t)position;
    list->ids[list->count] = id;
    return list->count++;
}

static Relation *create(Operator *owner, uint32_t column_count, Error *err) {
    Relation *relation = memory_zeroed(&owner->budget, 1, sizeof *relation, err);
    if (relation == NULL)
        return NULL;
    *relation = (Relation){.owner = owner, .arena = {.budget = &owner->budget}, .column_count = column_count};
    size_t workers = owner->query->worker_count;
    relation->writers = arena_lines(&relation->arena, workers, sizeof(Writer), err);
    relation->columns = relation->writers != NULL ? ARENA_ARRAY(&relation->arena, Column, column_count, err) : NULL;
    if (relation->columns == NULL) {
        arena_reset(&relation->arena);
        memory_free(relation);
        return NULL;
    }
    for (size_t i = 0; i < workers; i++)
        relation->writers[i].chunk_arena.budget = relation->writers[i].text_arena.budget = &owner->budget;
    return relation;
}

Relation *relation_create(Operator *owner, ColumnList ids, Error *err) {
    Relation *relation = create(owner, ids.count, err);
    for (uint32_t i = 0; relation != NULL && i < ids.count; i++) {
        relation->ids = ids;
        relation->columns[i].facts.type = query_column_type(owner->query, ids.ids[i]);
    }
    return relation;
}

Relation *relation_create_typed(Operator *owner, const Type *types, uint32_t column_count, Error *err) {
    Relation *relation = create(owner, column_count, err);
    for (uint32_t i = 0; relation != NULL && i < column_count; i++)
        relation->columns[i].facts.type = types[i];
    return relation;
}

static void free_chunks(Relation *relation) {
    for (size_t w = 0; w < relation->owner->query->worker_count; w++) {
        Writer *writer = &relation->writers[w];
        for (uint32_t i = 0; writer->shares != NULL && i < relation->column_count; i++)
            text_codes_reset(&writer->shares[i].codes);
        memory_free(writer->chunks);
        arena_reset(&writer->chunk_arena);
        writer->shares = NULL;
        writer->chunks = NULL;
    }
    memory_free(relation->chunks);
    relation->chunks = NULL;
}

void relation_destroy(Relation *relation) {
    if (relation == NULL)
        return;
    free_chunks(relation);
    for (size_t w = 0; w < relation->owner->query->worker_count; w++)
        arena_reset(&relation->writers[w].text_arena);
    arena_reset(&relation->arena);
    memory_free(relation);
}

/* Appending */

/* With nothing but NULLs, `min` ends up above `max`. */
static void find_bounds(const Vector *vector, int64_t *min, int64_t *max) {
    const int64_t *values = vector->values;
    vector_kernels()->bounds(values, vector->nulls == NULL ? vector->size : 0, min, max);
    for (size_t i = 0; vector->nulls != NULL && i < vector->size; i++) {
        if (!mask_get(vector->nulls, i)) {
            *min = MIN(*min, values[i]);
            *max = MAX(*max, values[i]);
        }
    }
}

static bool replace_text_with_codes(Vector *vector, uint32_t rows, Share *share, Arena *scratch, Error *err) {
    if (vector->size > rows && !vector_flatten(vector, rows, scratch, vector, err))
        return false;
    uint64_t *codes = arena_alloc(scratch, vector->size * sizeof *codes, err);
    if (codes == NULL || !text_codes_add(&share->codes, vector->values, vector->size, codes, err))
        return false;
    vector->type = TYPE_BIGINT;
    vector->values = codes;
    return true;
}

static bool store_cells(Vector vector, uint32_t rows, Share *share, Arena *arena, Arena *scratch, Cells *out,
                        Error *err) {
    uint64_t nulls[MASK_WORDS];
    *out = (Cells){.values.width = WIDE};
    if (vector_null_rows(&vector, rows, nulls)) {
        share->has_nulls = true;
        out->nulls = arena_copy(arena, nulls, mask_words(rows) * sizeof *nulls, err);
        if (out->nulls == NULL)
            return false;
    }
    if (type_is_varlen(vector.type) && !replace_text_with_codes(&vector, rows, share, scratch, err))
        return false;
    if (!is_wide(vector.type)) {
        int64_t min = 0, max = 0;
        find_bounds(&vector, &min, &max);
        share->min = MIN(share->min, min);
        share->max = MAX(share->max, max);
        out->values.base = (uint64_t)min;
        out->values.width = min < max ? narrow_width((uint64_t)max - (uint64_t)min) : 0;
    }
    if (out->values.width == 0)
        return true;
    out->values.data = arena_alloc(arena, (size_t)rows * out->values.width, err);
    if (out->values.data == NULL || !vector_flatten(&vector, rows, scratch, &vector, err))
        return false;
    if (out->values.width == WIDE)
        memcpy(out->values.data, vector.values, (size_t)rows * WIDE);
    else
        narrow_kernels()->write(out->values, 0, vector.values, rows);
    return true;
}

static bool start_writing(const Relation *relation, Writer *writer, Error *err) {
    writer->shares = ARENA_ARRAY(&writer->chunk_arena, Share, relation->column_count, err);
    for (uint32_t i = 0; writer->shares != NULL && i < relation->column_count; i++)
        writer->shares[i] = (Share){.codes.arena = &writer->text_arena, .min = INT64_MAX, .max = INT64_MIN};
    return writer->shares != NULL;
}

static bool too_many_rows(Error *err) {
    return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a sort, window or join cannot hold more than %u rows", NO_ROW - 1);
}

/* Column i is `vectors[places[i]]`, or `vectors[i]` if there are no places. */
static bool append(Relation *relation, Worker *worker, Vector *const *vectors, const ColumnId *places, uint32_t count,
                   Error *err) {
    Writer *writer = &relation->writers[worker->index];
    if (writer->rows + count >= NO_ROW)
        return too_many_rows(err);
    if ((writer->shares == NULL && !start_writing(relation, writer, err)) ||
        !ARRAY_RESERVE(&relation->owner->budget, writer->chunks, writer->chunk_capacity, writer->chunk_count + 1, err))
        return false;
    Cells *cells = arena_alloc(&writer->chunk_arena, relation->column_count * sizeof *cells, err);
    if (cells == NULL)
        return false;
    for (uint32_t i = 0; i < relation->column_count; i++) {
        Vector vector = *vector_load(vectors[places != NULL ? places[i] : i]);
        if (!store_cells(vector, count, &writer->shares[i], &writer->chunk_arena, &worker->scratch, &cells[i], err))
            return false;
    }
    writer->chunks[writer->chunk_count++] =
        (Chunk){worker->morsel, (uint32_t)worker->index, count, (uint32_t)writer->rows, cells};
    writer->rows += count;
    return true;
}

bool relation_append(Relation *relation, Worker *worker, const Rows *rows, Error *err) {
    return append(relation, worker, rows->columns, relation->ids.ids, rows->count, err);
}

bool relation_append_masked(Relation *relation, Worker *worker, const Rows *rows, const uint64_t *mask, Error *err) {
    Rows kept;
    uint32_t count = mask_count(mask, rows->count);
    if (count == 0 || count == rows->count)
        return count == 0 || relation_append(relation, worker, rows, err);
    return rows_create(worker, count, &kept, err) && rows_filter(worker, rows, relation->ids, mask, &kept, err) &&
           relation_append(relation, worker, &kept, err);
}

bool relation_append_vectors(Relation *relation, Worker *worker, Vector *const *vectors, uint32_t count, Error *err) {
    return append(relation, worker, vectors, NULL, count, err);
}

/* Sealing */

static int compare_chunks(const void *left, const void *right) {
    const Chunk *a = left, *b = right;
    if (a->morsel != b->morsel)
        return THREE_WAY(a->morsel, b->morsel);
    return a->worker != b->worker ? THREE_WAY(a->worker, b->worker) : THREE_WAY(a->begin, b->begin);
}

static bool order_chunks(Relation *relation, Error *err) {
    size_t workers = relation->owner->query->worker_count, total = 0, rows = 0;
    for (size_t w = 0; w < workers; w++)
        total += relation->writers[w].chunk_count;
    relation->chunks = memory_alloc(&relation->owner->budget, total * sizeof(Chunk), err);
    if (relation->chunks == NULL)
        return false;
    for (size_t w = 0; w < workers; w++)
        for (size_t i = 0; i < relation->writers[w].chunk_count; i++)
            relation->chunks[relation->chunk_count++] = relation->writers[w].chunks[i];
    qsort(relation->chunks, total, sizeof(Chunk), compare_chunks);
    for (size_t i = 0; i < total; rows += relation->chunks[i++].count)
        relation->chunks[i].begin = (uint32_t)rows;
    relation->size = (uint32_t)rows;
    return rows < NO_ROW || too_many_rows(err);
}

static void gather_facts(Relation *relation, uint32_t column) {
    ColumnFacts *facts = &relation->columns[column].facts;
    facts->min = INT64_MAX;
    facts->max = INT64_MIN;
    for (size_t w = 0; w < relation->owner->query->worker_count; w++) {
        if (relation->writers[w].shares == NULL)
            continue;
        Share *share = &relation->writers[w].shares[column];
        share->first_code = facts->dictionary_size;
        facts->dictionary_size += share->codes.count;
        facts->has_nulls |= share->has_nulls;
        if (share->min <= share->max) {
            facts->min = MIN(facts->min, share->min + (int64_t)share->first_code);
            facts->max = MAX(facts->max, share->max + (int64_t)share->first_code);
        }
    }
    if (facts->min > facts->max)
        facts->min = facts->max = 0;
}

/* The dictionary always has a first entry, for NULLs to point at. */
static bool join_dictionaries(Relation *relation, uint32_t column, Error *err) {
    ColumnFacts *facts = &relation->columns[column].facts;
    Text *dictionary = arena_alloc(&relation->arena, MAX(facts->dictionary_size, 1) * sizeof(Text), err);
    if (dictionary == NULL)
        return false;
    dictionary[0] = (Text){0};
    for (size_t w = 0; w < relation->owner->query->worker_count; w++) {
        const Share *shares = relation->writers[w].shares;
        for (size_t done = 0; shares != NULL && done < shares[column].codes.count; done += SEAL_ROWS) {
            memcpy(dictionary + shares[column].first_code + done, shares[column].codes.texts + done,
                   MIN(shares[column].codes.count - done, SEAL_ROWS) * sizeof(Text));
            if (!cancel_check(relation->owner->query->cancel, err))
                return false;
        }
    }
    facts->dictionary = dictionary;
    return true;
}

static bool allocate_column(Relation *relation, uint32_t index, Error *err) {
    Column *column = &relation->columns[index];
    const ColumnFacts *facts = &column->facts;
    gather_facts(relation, index);
    uint8_t width = is_wide(facts->type) ? WIDE : narrow_width((uint64_t)facts->max - (uint64_t)facts->min);
    void *data = arena_alloc(&relation->arena, (size_t)relation->size * width, err);
    if (data == NULL || (type_is_varlen(facts->type) && !join_dictionaries(relation, index, err)))
        return false;
    column->cells.values = (Narrow){data, (uint64_t)facts->min, width};
    if (facts->has_nulls)
        column->cells.nulls = ARENA_ARRAY(&relation->arena, uint64_t, mask_words(relation->size), err);
    return !facts->has_nulls || column->cells.nulls != NULL;
}

/* Copies the chunk's rows from `begin` up to `end` to their place in the whole. */
static void copy_cells(const Relation *relation, const Chunk *chunk, uint32_t column, size_t begin, size_t end) {
    Cells from = chunk->cells[column], to = relation->columns[column].cells;
    if (to.values.width == WIDE) {
        memcpy((char *)to.values.data + (chunk->begin + begin) * WIDE, (char *)from.values.data + begin * WIDE,
               (end - begin) * WIDE);
    } else if (to.values.width > 0) {
        uint64_t values[BATCH_ROWS];
        from.values.base += relation->writers[chunk->worker].shares[column].first_code;
        narrow_kernels()->read(from.values, begin, end - begin, values);
        narrow_kernels()->write(to.values, chunk->begin + begin, values, end - begin);
    }
    for (size_t row = begin; from.nulls != NULL && (row = mask_next(from.nulls, row, end)) < end; row++)
        mask_set(to.nulls, chunk->begin + row);
}

/* Tasks divide the rows, not the chunks, so that no two share a word of NULL bits. */
static bool copy_chunks(void *context, Worker *worker, size_t task, Error *err) {
    const Relation *relation = context;
    size_t begin = task * SEAL_ROWS, end = MIN(begin + SEAL_ROWS, relation->size);
    size_t first = FIRST_NOT_BEFORE(i, 1, relation->chunk_count, relation->chunks[i].begin <= begin) - 1;
    for (size_t i = first; i < relation->chunk_count && relation->chunks[i].begin < end; i++) {
        const Chunk *chunk = &relation->chunks[i];
        for (uint32_t column = 0; column < relation->column_count; column++)
            copy_cells(relation, chunk, column, MAX(begin, chunk->begin) - chunk->begin,
                       MIN(end - chunk->begin, chunk->count));
    }
    return true;
}

bool relation_seal(Relation *relation, Error *err) {
    bool ok = order_chunks(relation, err);
    for (uint32_t i = 0; ok && i < relation->column_count; i++)
        ok = allocate_column(relation, i, err);
    ok = ok && operator_tasks(relation->owner, divide_up(relation->size, SEAL_ROWS), copy_chunks, relation, err);
    free_chunks(relation);
    return ok;
}

/* Reading */

uint32_t relation_size(const Relation *relation) { return relation->size; }

const ColumnFacts *relation_facts(const Relation *relation, uint32_t column) {
    return &relation->columns[column].facts;
}

static uint32_t picked_row(Picks picks, size_t i) {
    return picks.rows != NULL ? picks.rows[i] : picks.begin + (uint32_t)i;
}

/* Returns whether any pick is NO_ROW. */
static bool read_values(const Relation *relation, Narrow from, Picks picks, void *out) {
    if (relation->size == 0)
        return true;
    if (from.width != WIDE && picks.rows != NULL)
        return narrow_kernels()->gather(from, picks.rows, picks.count, out);
    if (from.width != WIDE) {
        narrow_kernels()->read(from, picks.begin, picks.count, out);
        return false;
    }
    bool missing = false;
    for (size_t i = 0; i < picks.count; i++) {
        size_t row = picked_row(picks, i);
        missing |= row == NO_ROW;
        memcpy((char *)out + i * WIDE, (char *)from.data + (row == NO_ROW ? 0 : row) * WIDE, WIDE);
    }
    return missing;
}

static bool read_nulls(const uint64_t *from, Picks picks, void *values, Arena *arena, Vector *out, Error *err) {
    uint64_t *nulls = ARENA_ARRAY(arena, uint64_t, mask_words(picks.count), err);
    if (nulls == NULL)
        return false;
    for (size_t i = 0; i < picks.count; i++) {
        uint32_t row = picked_row(picks, i);
        nulls[i / 64] |= (uint64_t)(row == NO_ROW || (from != NULL && mask_get(from, row))) << (i % 64);
    }
    for (size_t i = 0; (i = mask_next(nulls, i, picks.count)) < picks.count; i++)
        values_store(out->type, values, nulls, i, (Value){.null = true});
    out->nulls = mask_any(nulls, picks.count) ? nulls : NULL;
    return true;
}

bool relation_read_codes(const Relation *relation, uint32_t column, Picks picks, Arena *arena, Vector *out,
                         Error *err) {
    const ColumnFacts *facts = &relation->columns[column].facts;
    const Cells *cells = &relation->columns[column].cells;
    Type type = type_is_varlen(facts->type) ? TYPE_BIGINT : facts->type;
    void *values = arena_alloc(arena, picks.count * type_width(type), err);
    if (values == NULL)
        return false;
    *out = vector_flat(type, values, NULL, picks.count);
    out->bounded = type_layout(type) == LAYOUT_INT;
    out->min = facts->min;
    out->max = facts->max;
    bool missing = read_values(relation, cells->values, picks, values);
    return !(missing || facts->has_nulls) || read_nulls(cells->nulls, picks, values, arena, out, err);
}

static bool spell_out(const ColumnFacts *facts, Vector *vector, Arena *arena, Error *err) {
    const uint64_t *codes = vector->values;
    Text *texts = arena_alloc(arena, vector->size * sizeof *texts, err);
    if (texts == NULL)
        return false;
    for (size_t i = 0; i < vector->size; i++)
        texts[i] = vector_is_null(vector, i) ? (Text){0} : facts->dictionary[codes[i]];
    *vector = vector_flat(facts->type, texts, vector->nulls, vector->size);
    return true;
}

static bool point_at_dictionary(const ColumnFacts *facts, Vector *vector, Arena *arena, Error *err) {
    uint16_t *map = arena_alloc(arena, vector->size * sizeof *map, err);
    if (map == NULL)
        return false;
    narrow_kernels()->write((Narrow){.data = map, .width = sizeof *map}, 0, vector->values, vector->size);
    *vector = vector_flat(facts->type, facts->dictionary, NULL, (uint32_t)facts->dictionary_size);
    vector->shape = SHAPE_DICTIONARY;
    vector->map = map;
    return true;
}

bool relation_read_flat(const Relation *relation, uint32_t column, Picks picks, Arena *arena, Vector *out, Error *err) {
    const ColumnFacts *facts = relation_facts(relation, column);
    return relation_read_codes(relation, column, picks, arena, out, err) &&
           (!type_is_varlen(facts->type) || spell_out(facts, out, arena, err));
}

bool relation_read(const Relation *relation, uint32_t column, Picks picks, Arena *arena, Vector *out, Error *err) {
    const ColumnFacts *facts = relation_facts(relation, column);
    if (!relation_read_codes(relation, column, picks, arena, out, err))
        return false;
    if (!type_is_varlen(facts->type))
        return true;
    return out->nulls == NULL && facts->dictionary_size < picks.count ? point_at_dictionary(facts, out, arena, err)
                                                                      : spell_out(facts, out, arena, err);
}

bool relation_read_first(const Relation *relation, uint32_t columns, Worker *worker, Picks picks, Rows *out,
                         Error *err) {
    Vector *vectors = arena_alloc(&worker->scratch, columns * sizeof *vectors, err);
    if (vectors == NULL)
        return false;
    for (uint32_t i = 0; i < columns; i++) {
        if (!relation_read(relation, i, picks, &worker->scratch, &vectors[i], err))
            return false;
        out->columns[relation->ids.ids[i]] = &vectors[i];
    }
    return true;
}

bool relation_read_rows(const Relation *relation, Worker *worker, Picks picks, Rows *out, Error *err) {
    return relation_read_first(relation, relation->column_count, worker, picks, out, err);
}
