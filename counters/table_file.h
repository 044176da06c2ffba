/* The files in tables/ are linked in as they are: a row to a line, with tabs between its fields. */
#pragma once
#include "storage/base/text_scan.h"

#define LINK_IN(symbol, path)                                                                                  \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n" #symbol "_end: .byte 0\n.popsection"); \
    __attribute__((visibility("hidden"))) extern const char(symbol)[], symbol##_end[]
