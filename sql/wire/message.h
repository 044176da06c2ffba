/* Reads the fields of a message of PostgreSQL's protocol. */
#pragma once
#include "storage/base/error.h"
#include "storage/base/text.h"

/* Reading past its end gives zeroes, and sets `overrun`. */
typedef struct {
    char type;
    bool overrun;
    Text rest;
} Message;

Text get_bytes(Message *message, size_t size);
/* A big-endian number of up to 8 bytes. */
uint64_t get_unsigned(Message *message, size_t size);
static inline uint16_t get_16(Message *message) { return (uint16_t)get_unsigned(message, 2); }
static inline uint32_t get_32(Message *message) { return (uint32_t)get_unsigned(message, 4); }
const char *get_string(Message *message);
/* Fails unless exactly the whole message was read. */
MUST_USE bool message_check_end(const Message *message, Error *err);
