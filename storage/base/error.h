/* Errors as PostgreSQL words them: a SQLSTATE, a short message in lower case, and perhaps a hint in full sentences.
 * A function that can fail takes an `Error *` last, and returns false or NULL once it has filled it in. */
#pragma once
#include "storage/base/compiler.h"

#define SQLSTATE_CONNECTION_FAILURE "08006"
#define SQLSTATE_PROTOCOL_VIOLATION "08P01"
#define SQLSTATE_FEATURE_NOT_SUPPORTED "0A000"
#define SQLSTATE_CARDINALITY_VIOLATION "21000"
#define SQLSTATE_DATA_EXCEPTION "22000"
#define SQLSTATE_OUT_OF_RANGE "22003"
#define SQLSTATE_INVALID_DATETIME "22007"
#define SQLSTATE_DATETIME_OVERFLOW "22008"
#define SQLSTATE_INVALID_REGEX "2201B"
#define SQLSTATE_INVALID_ENCODING "22021"
#define SQLSTATE_INVALID_PARAMETER "22023"
#define SQLSTATE_INVALID_TEXT "22P02"
#define SQLSTATE_BAD_FILE_FORMAT "22P04"
#define SQLSTATE_NOT_NULL_VIOLATION "23502"
#define SQLSTATE_UNIQUE_VIOLATION "23505"
#define SQLSTATE_READ_ONLY_TRANSACTION "25006"
#define SQLSTATE_IN_FAILED_TRANSACTION "25P02"
#define SQLSTATE_DEPENDENT_OBJECTS "2BP01"
#define SQLSTATE_SERIALIZATION_FAILURE "40001"
#define SQLSTATE_INSUFFICIENT_PRIVILEGE "42501"
#define SQLSTATE_SYNTAX_ERROR "42601"
#define SQLSTATE_DUPLICATE_COLUMN "42701"
#define SQLSTATE_AMBIGUOUS_COLUMN "42702"
#define SQLSTATE_UNDEFINED_COLUMN "42703"
#define SQLSTATE_UNDEFINED_OBJECT "42704"
#define SQLSTATE_DUPLICATE_OBJECT "42710"
#define SQLSTATE_GROUPING_ERROR "42803"
#define SQLSTATE_DATATYPE_MISMATCH "42804"
#define SQLSTATE_WRONG_OBJECT_TYPE "42809"
#define SQLSTATE_CANNOT_COERCE "42846"
#define SQLSTATE_UNDEFINED_FUNCTION "42883"
#define SQLSTATE_UNDEFINED_TABLE "42P01"
#define SQLSTATE_DUPLICATE_TABLE "42P07"
#define SQLSTATE_INVALID_TABLE_DEFINITION "42P16"
#define SQLSTATE_WINDOWING_ERROR "42P20"
#define SQLSTATE_DISK_FULL "53100"
#define SQLSTATE_OUT_OF_MEMORY "53200"
#define SQLSTATE_LIMIT_EXCEEDED "54000"
#define SQLSTATE_TOO_COMPLEX "54001"
#define SQLSTATE_OBJECT_IN_USE "55006"
#define SQLSTATE_QUERY_CANCELED "57014"
#define SQLSTATE_SYSTEM_ERROR "58000"
#define SQLSTATE_IO_ERROR "58030"
#define SQLSTATE_UNDEFINED_FILE "58P01"
#define SQLSTATE_INTERNAL "XX000"
#define SQLSTATE_DATA_CORRUPTED "XX001"

/* Holds its own text, so reporting a failure cannot fail. All zero means no error. */
typedef struct {
    char sqlstate[6];
    uint32_t position; /* One past the byte offset in the statement's text; 0 if there is no such place. */
    char message[640];
    char hint[384];
} Error;

/* Each of these returns false, so that a caller can write `return error_set(...)`. */

/* Replaces whatever `err` held. */
PRINTF_LIKE(3, 4) bool error_set(Error *err, const char *sqlstate, const char *format, ...);
/* The same for a failed system call: picks the SQLSTATE from errno, and appends its description. */
PRINTF_LIKE(2, 3) bool error_set_errno(Error *err, const char *format, ...);
PRINTF_LIKE(2, 3) bool error_hint(Error *err, const char *format, ...);
/* Puts "PLACE: " before the message. */
PRINTF_LIKE(2, 3) bool error_prefix(Error *err, const char *format, ...);
/* Records where in the statement it happened, unless a more exact place is already known. */
bool error_at(Error *err, uint32_t position);

static inline bool error_is_set(const Error *err) { return err->sqlstate[0] != '\0'; }
/* Whether some row's values caused it, rather than a lack of resources or a cancellation. */
static inline bool error_is_about_data(const Error *err) { return err->sqlstate[0] == '2'; }
static inline void error_clear(Error *err) { err->sqlstate[0] = '\0'; }
