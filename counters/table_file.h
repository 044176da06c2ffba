/* The files in tables/ are linked in as they are: a row to a line, with tabs between its fields. */
#pragma once
#include "storage/base/text.h"

#define LINK_IN(symbol, path)                                                                                  \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n" #symbol "_end: .byte 0\n.popsection"); \
    __attribute__((visibility("hidden"))) extern const char(symbol)[], symbol##_end[]

static inline Text take_field(Text *row, char separator) {
    const char *end = memchr(row->data, separator, row->size);
    Text field = {row->data, end != NULL ? (size_t)(end - row->data) : row->size};
    *row = text_from(*row, field.size + (end != NULL));
    return field;
}
