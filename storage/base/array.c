#include "storage/base/array.h"
#include <endian.h>

enum { TAG_INDEX_START, TAG_VALUE, TAG_NULL, TAG_INDEX_END };
enum { INDEX_STEP = 32, INDEX_TAIL = sizeof(uint32_t) + 1, MOST_WORDS = 3 };

static size_t value_words(Type element) {
    return type_layout(element) == LAYOUT_INTERVAL ? MOST_WORDS : type_width(element) / sizeof(uint64_t);
}
static size_t fixed_size(Type element) { return 1 + value_words(element) * sizeof(uint64_t); }

static void encode_words(Layout layout, Datum value, uint64_t words[MOST_WORDS]) {
    Int128 wide = layout == LAYOUT_INTERVAL ? interval_span(value.interval) : value.wide;
    int64_t high = layout < LAYOUT_WIDE ? rank_of(layout, value) : (int64_t)(wide >> 64);
    words[0] = htobe64((uint64_t)(high ^ INT64_MIN));
    words[1] = htobe64((uint64_t)wide);
    words[2] = htobe64((uint64_t)(uint32_t)value.interval.months << 32 | (uint32_t)value.interval.days);
}

static Datum decode_words(Layout layout, const uint64_t words[MOST_WORDS]) {
    int64_t high = (int64_t)be64toh(words[0]) ^ INT64_MIN;
    Datum value = {.wide = (Int128)((UInt128)high << 64 | be64toh(words[1]))};
    if (layout == LAYOUT_INTERVAL) {
        Interval whole_days = {0, (int32_t)be64toh(words[2]), (int32_t)(be64toh(words[2]) >> 32)};
        whole_days.micros = (int64_t)((UInt128)value.wide - (UInt128)interval_span(whole_days));
        value.interval = whole_days;
    } else if (layout != LAYOUT_WIDE) {
        value.wide = datum_of_rank(layout, high).u;
    }
    return value;
}

static size_t read_number(const char *at) {
    uint32_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    return le32toh(bytes);
}

static void write_number(char *at, size_t number) {
    memcpy(at, &(uint32_t){htole32((uint32_t)number)}, sizeof(uint32_t));
}

static bool needs_index(Type element, size_t count) { return type_is_varlen(element) && count > INDEX_STEP; }
static size_t index_size(size_t count) { return 1 + divide_up(count, INDEX_STEP) * sizeof(uint32_t) + INDEX_TAIL; }

/* Writes all of an index but its offsets, and gives their place. */
static char *frame_index(char *index, size_t count) {
    char *tail = index + index_size(count) - INDEX_TAIL;
    index[0] = TAG_INDEX_START;
    write_number(tail, count);
    tail[sizeof(uint32_t)] = TAG_INDEX_END;
    return index + 1;
}

static bool open_index(Array *array) {
    Text bytes = array->rest;
    if (bytes.size <= INDEX_TAIL || bytes.data[bytes.size - 1] != TAG_INDEX_END)
        return false;
    size_t count = read_number(bytes.data + bytes.size - INDEX_TAIL);
    size_t size = index_size(count);
    if (size + count > bytes.size)
        return false;
    *array = (Array){array->element, count, {bytes.data, bytes.size - size}, bytes.data + bytes.size - size + 1};
    return true;
}

Array array_open(Type type, Datum datum) {
    Array array = {type_element(type), .rest = datum.text};
    if (!type_is_varlen(array.element))
        array.count = array.rest.size / fixed_size(array.element);
    else if (!open_index(&array))
        for (Array walk = array; array_next(&walk, &(Value){0});)
            array.count++;
    return array;
}

bool array_next(Array *array, Value *out) {
    Text rest = array->rest;
    bool is_text = type_is_varlen(array->element);
    size_t size = is_text ? 1 : fixed_size(array->element);
    if (rest.size < size)
        return false;
    *out = (Value){.null = rest.data[0] != TAG_VALUE};
    if (!out->null && is_text) {
        out->as.text = (Text){rest.data + 1, strnlen(rest.data + 1, rest.size - 1)};
        size = MIN(out->as.text.size + 2, rest.size);
    } else if (!out->null) {
        uint64_t words[MOST_WORDS] = {0};
        for (size_t i = 0; i < size / sizeof *words; i++)
            memcpy(&words[i], rest.data + 1 + i * sizeof *words, sizeof *words);
        out->as = decode_words(type_layout(array->element), words);
    }
    array->rest = text_from(rest, size);
    return true;
}

void array_skip(Array *array, size_t index) {
    size_t offset = 0;
    if (index >= array->count) {
        offset = array->rest.size;
    } else if (!type_is_varlen(array->element)) {
        offset = index * fixed_size(array->element);
        index = 0;
    } else if (array->index != NULL) {
        offset = read_number(array->index + index / INDEX_STEP * sizeof(uint32_t));
        index %= INDEX_STEP;
    }
    array->rest = text_from(array->rest, MIN(offset, array->rest.size));
    while (index > 0 && array_next(array, &(Value){0}))
        index--;
}

static size_t element_size(Type type, Value element) {
    return !type_is_varlen(type) ? fixed_size(type) : element.null ? 1 : element.as.text.size + 2;
}

static void encode_element(Type type, Value element, char *room, size_t size) {
    bool is_text = type_is_varlen(type);
    room[size - 1] = '\0';
    room[0] = element.null ? TAG_NULL : TAG_VALUE;
    uint64_t words[MOST_WORDS] = {0};
    if (!is_text && !element.null)
        encode_words(type_layout(type), element.as, words);
    if (!is_text)
        memcpy(room + 1, words, size - 1);
    else if (size > 2)
        memcpy(room + 1, element.as.text.data, size - 2);
}

bool array_add(ArrayBuilder *builder, Value element, Error *err) {
    size_t size = element_size(builder->element, element);
    char *room = builder_extend(&builder->bytes, size, err);
    if (room == NULL)
        return false;
    builder->count++;
    encode_element(builder->element, element, room, size);
    return true;
}

bool array_add_all(ArrayBuilder *builder, Array array, Error *err) {
    builder->count += array.count;
    return builder_append(&builder->bytes, array.rest, err);
}

static bool write_index(ArrayBuilder *builder, Error *err) {
    size_t size = builder->bytes.size;
    char *index = builder_extend(&builder->bytes, index_size(builder->count), err);
    if (index == NULL)
        return false;
    char *offsets = frame_index(index, builder->count);
    Array walk = {builder->element, .rest = {builder->bytes.data, size}};
    for (size_t i = 0; i < builder->count; i++, array_next(&walk, &(Value){0}))
        if (i % INDEX_STEP == 0)
            write_number(offsets + i / INDEX_STEP * sizeof(uint32_t), size - walk.rest.size);
    return true;
}

bool array_finish(ArrayBuilder *builder, Datum *out, Error *err) {
    if (needs_index(builder->element, builder->count) && !write_index(builder, err))
        return false;
    out->text = (Text){builder->bytes.size > 0 ? builder->bytes.data : "", builder->bytes.size};
    return true;
}

bool array_parts_init(ArrayParts *parts, const Vector *elements, size_t count, Arena *arena, Error *err) {
    Type type = parts->element = elements->type;
    size_t *offsets = parts->offsets = ARENA_ARRAY(arena, size_t, count + 1, err);
    for (size_t i = 0; offsets != NULL && i < count; i++)
        offsets[i + 1] = offsets[i] + element_size(type, vector_value(elements, i));
    if (offsets == NULL || (parts->bytes = arena_alloc(arena, offsets[count], err)) == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        encode_element(type, vector_value(elements, i), parts->bytes + offsets[i], offsets[i + 1] - offsets[i]);
    return true;
}

bool array_part(const ArrayParts *parts, size_t begin, size_t end, Arena *arena, Datum *out, Error *err) {
    const size_t *starts = parts->offsets + begin, count = end - begin;
    Text elements = {parts->bytes + starts[0], starts[count] - starts[0]};
    out->text = elements;
    if (!needs_index(parts->element, count))
        return check_text_size(elements.size, err);
    out->text.size += index_size(count);
    char *copy = check_text_size(out->text.size, err) ? arena_alloc(arena, out->text.size, err) : NULL;
    if (copy == NULL)
        return false;
    char *offsets = frame_index(mempcpy(copy, elements.data, elements.size), count);
    for (size_t i = 0; i < count; i += INDEX_STEP)
        write_number(offsets + i / INDEX_STEP * sizeof(uint32_t), starts[i] - starts[0]);
    out->text.data = copy;
    return true;
}

bool array_to_vector(Type type, Datum datum, Arena *arena, Vector *out, Error *err) {
    Array array = array_open(type, datum);
    void *values = arena_alloc(arena, array.count * type_width(array.element), err);
    uint64_t *nulls = values != NULL ? ARENA_ARRAY(arena, uint64_t, mask_words(array.count), err) : NULL;
    if (nulls == NULL)
        return false;
    uint32_t count = 0;
    for (Value value; count < array.count && array_next(&array, &value); count++)
        values_store(array.element, values, nulls, count, value);
    *out = vector_flat(array.element, values, mask_any(nulls, count) ? nulls : NULL, count);
    return true;
}
