#include "tests/fuzz/file_fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const statements[] = {
        "SELECT * FROM read_tool(" FUZZED_FILE ")",
        "SELECT ts FROM read_tool(" FUZZED_FILE ", time_zone => 'Europe/Paris', date_order => 'dmy')", NULL};
    return fuzz_file(data, size, statements);
}
