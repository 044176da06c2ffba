/* xxHash picks its vector instructions when it is compiled. Its digest is the same with any. */
#pragma once
#include "storage/base/isa.h"
#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    void (*update)(XXH3_state_t *state, const void *bytes, size_t size);
} DigestKernels;

DECLARE_KERNELS(DigestKernels, digest_kernels)
