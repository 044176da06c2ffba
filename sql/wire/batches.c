#include "sql/wire/batches.h"
#include "storage/base/array.h"
#include "storage/base/value_range.h"
#include "storage/codec/block.h"
#include <lz4.h>
#include <math.h>

enum { LZ4_GREATEST_RATIO = 255, LZ4_HASTE = 4 };

typedef struct {
    uint32_t packed_size, plain_size;
} FrameHeader;

typedef struct {
    uint16_t rows, columns;
} BatchHeader;

typedef struct {
    Type type;
    Shape shape;
} ColumnHeader;

static bool malformed(Error *err) { return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "a column batch is not valid"); }

static bool take_bytes(Text *bytes, void *out, size_t size, Error *err) {
    if (bytes->size < size)
        return malformed(err);
    memcpy(out, bytes->data, size);
    *bytes = text_from(*bytes, size);
    return true;
}

void batch_coder_reset(BatchCoder *coder) {
    arena_reset(&coder->arena);
    buffer_reset(&coder->plain);
    memory_free(coder->encoder);
    coder->encoder = NULL;
}

static bool start_batch(BatchCoder *coder, Error *err) {
    arena_rewind(&coder->arena, (ArenaMark){0});
    coder->plain.size = 0;
    if (coder->encoder == NULL)
        coder->encoder = memory_alloc(coder->arena.budget, sizeof(Encoder), err);
    return coder->encoder != NULL;
}

bool fields_pack(const Field *fields, uint32_t count, Buffer *out, Error *err) {
    for (const Field *field = fields; field < fields + count; field++)
        if (!buffer_append(out, &field->type, 1, err) || !buffer_append(out, field->name, strlen(field->name) + 1, err))
            return false;
    return true;
}

bool fields_unpack(Text bytes, Arena *arena, Field **fields, uint32_t *count, Error *err) {
    const char *at = arena_string(arena, bytes, err);
    if (at == NULL)
        return false;
    *fields = NULL;
    *count = 0;
    for (const char *end = at + bytes.size; at < end; at += strlen(at + 1) + 2) {
        if (!type_is_valid((uint8_t)*at))
            return malformed(err);
        if (!ARENA_PUSH(arena, *fields, *count, ((Field){at + 1, (Type)*at}), err))
            return false;
    }
    return true;
}

static size_t map_bytes(Shape shape, uint32_t size, uint32_t rows) {
    return (shape == SHAPE_RUNS ? size : shape == SHAPE_DICTIONARY ? rows : 0) * sizeof(uint16_t);
}

static bool pack_column(BatchCoder *coder, Vector *column, uint32_t rows, Error *err) {
    Vector own = *vector_load(column);
    if (own.shape == SHAPE_DICTIONARY && own.size > rows && !vector_flatten(column, rows, &coder->arena, &own, err))
        return false;
    uint32_t size = own.shape == SHAPE_FLAT ? rows : own.shape == SHAPE_CONSTANT ? 1 : own.size;
    uint8_t nulls[BATCH_ROWS];
    for (uint32_t i = 0; own.nulls != NULL && i < size; i++)
        nulls[i] = mask_get(own.nulls, i);
    size_t map_size = map_bytes(own.shape, size, rows);
    return buffer_append(&coder->plain, &(ColumnHeader){own.type, own.shape}, sizeof(ColumnHeader), err) &&
           block_encode(coder->encoder, own.type, own.values, own.nulls != NULL ? nulls : NULL, size, &coder->plain,
                        err) &&
           (map_size == 0 || buffer_append(&coder->plain, own.map, map_size, err));
}

bool batch_pack(BatchCoder *coder, Batch *batch, Buffer *out, Error *err) {
    BatchHeader header = {(uint16_t)batch->rows, (uint16_t)batch->column_count};
    if (!start_batch(coder, err) || !buffer_append(&coder->plain, &header, sizeof header, err))
        return false;
    for (uint32_t i = 0; i < batch->column_count; i++)
        if (!pack_column(coder, &batch->columns[i], batch->rows, err))
            return false;
    if (coder->plain.size > MAX_BLOCK_TEXT)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "%u neighbouring rows hold more than 1 GB", batch->rows);
    int size = (int)coder->plain.size, bound = LZ4_compressBound(size);
    char *room = buffer_room(out, sizeof(FrameHeader) + (size_t)bound, err);
    if (room == NULL)
        return false;
    int packed = LZ4_compress_fast(coder->plain.data, room + sizeof(FrameHeader), size, bound, LZ4_HASTE);
    memcpy(room, &(FrameHeader){(uint32_t)packed, (uint32_t)size}, sizeof(FrameHeader));
    out->size += sizeof(FrameHeader) + (size_t)packed;
    return true;
}

static bool is_valid_scalar(Type type, Datum value) {
    if (type == TYPE_TEXT)
        return text_valid_prefix(value.text) == value.text.size;
    if (type == TYPE_REAL)
        return isnan(value.f) || (double)(float)value.f == value.f;
    return type_layout(type) != LAYOUT_INT || type_holds(type, (IntegerRange){value.i, value.i});
}

/* It must be just what its elements encode to, or equal arrays could differ. */
static bool check_array(Type type, Datum given, Arena *arena, Error *err) {
    ArenaMark mark = arena_mark(arena);
    ArrayBuilder builder = array_builder(type, arena);
    Array array = array_open(type, given);
    for (Value value; array_next(&array, &value);)
        if (!(is_valid_scalar(array.element, value.as) || malformed(err)) || !array_add(&builder, value, err))
            return false;
    Datum rebuilt;
    bool valid = array_finish(&builder, &rebuilt, err) && (text_equal(rebuilt.text, given.text) || malformed(err));
    arena_rewind(arena, mark);
    return valid;
}

static bool check_values(const Vector *column, const Block *block, Arena *arena, Error *err) {
    Type type = column->type;
    if (type_layout(type) == LAYOUT_INT)
        return block->present == 0 || type_holds(type, (IntegerRange){block_min(block), block_max(block)}) ||
               malformed(err);
    for (uint32_t i = 0; (type_is_varlen(type) || type == TYPE_REAL) && i < column->size; i++) {
        Datum value = vector_value(column, i).as;
        if (type_is_array(type) ? !check_array(type, value, arena, err)
                                : !is_valid_scalar(type, value) && !malformed(err))
            return false;
    }
    return true;
}

static bool decode_block(BatchCoder *coder, const Block *block, Vector *out, Error *err) {
    struct {
        Datum values[BATCH_ROWS + KERNEL_SLACK];
        uint64_t nulls[MASK_WORDS];
        uint16_t map[BATCH_ROWS];
        char characters[];
    } *room = arena_alloc(&coder->arena, sizeof *room + block_characters(block), err);
    return room != NULL &&
           (block_decode_flat(block, &(BlockRoom){room->values, room->nulls, room->map, room->characters}, out) ||
            malformed(err));
}

static bool unpack_column(BatchCoder *coder, Text *bytes, uint32_t rows, Vector *out, Error *err) {
    ColumnHeader header = {0};
    if (!take_bytes(bytes, &header, sizeof header, err))
        return false;
    const Block *block = (const Block *)bytes->data;
    if (!type_is_valid(header.type) || bytes->size < sizeof *block || block->size < sizeof *block ||
        block->size > bytes->size)
        return malformed(err);
    *bytes = text_from(*bytes, block->size);
    *out = (Vector){.type = header.type};
    if (!block_verify(block, header.type, coder->encoder, coder->arena.budget, err) ||
        !decode_block(coder, block, out, err))
        return false;
    out->shape = header.shape;
    size_t map_size = map_bytes(out->shape, out->size, rows);
    if (map_size > 0) {
        uint16_t *map = arena_alloc(&coder->arena, map_size, err);
        if (map == NULL || !take_bytes(bytes, map, map_size, err))
            return false;
        out->map = map;
    }
    return (vector_has_valid_shape(out, rows) || malformed(err)) && check_values(out, block, &coder->arena, err);
}

static bool unpack_frame(BatchCoder *coder, Text *bytes, Error *err) {
    FrameHeader frame = {0};
    if (!take_bytes(bytes, &frame, sizeof frame, err))
        return false;
    if (frame.packed_size > MIN(bytes->size, INT32_MAX) || frame.plain_size > MAX_BLOCK_TEXT ||
        frame.plain_size / LZ4_GREATEST_RATIO > frame.packed_size)
        return malformed(err);
    char *room = buffer_room(&coder->plain, frame.plain_size + CODEC_SLACK, err);
    if (room == NULL)
        return false;
    if (LZ4_decompress_safe(bytes->data, room, (int)frame.packed_size, (int)frame.plain_size) != (int)frame.plain_size)
        return malformed(err);
    memset(room + frame.plain_size, 0, CODEC_SLACK);
    coder->plain.size = frame.plain_size;
    *bytes = text_from(*bytes, frame.packed_size);
    return true;
}

bool batch_unpack(BatchCoder *coder, Text *bytes, Batch *out, Error *err) {
    if (!start_batch(coder, err) || !unpack_frame(coder, bytes, err))
        return false;
    Text plain = buffer_text(&coder->plain);
    BatchHeader header = {0};
    if (!take_bytes(&plain, &header, sizeof header, err))
        return false;
    if (header.rows == 0 || header.rows > BATCH_ROWS)
        return malformed(err);
    *out = (Batch){header.rows, header.columns, ARENA_ARRAY(&coder->arena, Vector, header.columns, err)};
    for (uint32_t i = 0; out->columns != NULL && i < out->column_count; i++)
        if (!unpack_column(coder, &plain, out->rows, &out->columns[i], err))
            return false;
    return out->columns != NULL && (plain.size == 0 || malformed(err));
}
