#include "sql/import/digest_kernels.h"

static void update(XXH3_state_t *state, const void *bytes, size_t size) { XXH3_128bits_update(state, bytes, size); }

const DigestKernels KERNELS(digest_kernels) = {update};
