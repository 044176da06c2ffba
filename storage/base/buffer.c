#include "storage/base/buffer.h"
#include <stdarg.h>
#include <stdio.h>

bool buffer_append(Buffer *buffer, const void *data, size_t size, Error *err) {
    char *room = buffer_room(buffer, size, err);
    if (room == NULL)
        return false;
    if (size > 0)
        memcpy(room, data, size);
    buffer->size += size;
    return true;
}

bool buffer_printf(Buffer *buffer, Error *err, const char *format, ...) {
    char usual[256]; /* What fits is formatted only once. */
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(usual, sizeof usual, format, arguments);
    va_end(arguments);
    char *room = buffer_room(buffer, size, err);
    if (room == NULL)
        return false;
    if (size < sizeof usual) {
        memcpy(room, usual, size + 1);
    } else {
        va_start(arguments, format);
        vsnprintf(room, size + 1, format, arguments);
        va_end(arguments);
    }
    buffer->size += size;
    return true;
}

void buffer_reset(Buffer *buffer) {
    memory_free(buffer->data);
    *buffer = (Buffer){.budget = buffer->budget};
}
