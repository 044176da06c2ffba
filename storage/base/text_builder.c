#include "storage/base/text_builder.h"

char *builder_extend(TextBuilder *builder, size_t size, Error *err) {
    if (builder->data == NULL || size > builder->capacity - builder->size) {
        if (!check_text_size((UInt128)builder->size + size, err))
            return NULL;
        size_t capacity = MAX(builder->size + size, builder->capacity * 2 + 48);
        char *data = arena_alloc(builder->arena, capacity, err);
        if (data == NULL)
            return NULL;
        if (builder->data != NULL)
            memcpy(data, builder->data, builder->size);
        builder->data = data;
        builder->capacity = capacity;
    }
    builder->size += size;
    return builder->data + builder->size - size;
}

bool builder_append(TextBuilder *builder, Text text, Error *err) {
    if (text.size == 0)
        return true;
    char *room = builder_extend(builder, text.size, err);
    return room != NULL && memcpy(room, text.data, text.size) != NULL;
}

bool builder_repeat(TextBuilder *builder, char c, size_t count, Error *err) {
    char *room = builder_extend(builder, count, err);
    return room != NULL && memset(room, c, count) != NULL;
}
