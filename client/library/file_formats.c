#include "client/counterdb.h"
#include "sql/formats/format.h"
#include "sql/io/compression.h"
#include "sql/io/foreign.h"

counterdb_file_format counterdb_format_of_path(const char *path) {
    const FileFormat *format = file_format_of_path(path);
    const char *binary = compression_of_name(path) != COMPRESSION_NONE ? "compressed" : binary_format_of_path(path);
    if (binary != NULL || format == NULL)
        return (counterdb_file_format){binary, .is_binary = binary != NULL};
    return (counterdb_file_format){format->name, .copies_from = format->reader != NULL && format->reader->table == NULL,
                                   .copies_to = format->writer != NULL};
}
