#include "sql/wire/message.h"

Text get_bytes(Message *message, size_t size) {
    message->overrun |= size > message->rest.size;
    Text bytes = {message->rest.data, message->overrun ? 0 : size};
    message->rest = text_from(message->rest, bytes.size);
    return bytes;
}

uint64_t get_unsigned(Message *message, size_t size) {
    Text bytes = get_bytes(message, size);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8 | (uint8_t)bytes.data[i];
    return value;
}

const char *get_string(Message *message) {
    Text bytes = get_bytes(message, strnlen(message->rest.data, message->rest.size) + 1);
    return message->overrun ? "" : bytes.data;
}

bool message_check_end(const Message *message, Error *err) {
    return (!message->overrun && message->rest.size == 0) ||
           error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid message format");
}
