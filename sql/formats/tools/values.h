/* The values that have been read, on their way to becoming batches. A value is a number at a row and a column of the
 * tool's output, so what the row says becomes runs, and what the column says a dictionary. */
#pragma once
#include "sql/formats/format.h"

typedef struct {
    Text scope;
    int32_t cpu; /* Negative for none. */
} ToolScope;

typedef struct {
    Text section, metric, unit;
    ToolScope scope; /* For a tool that has its scopes side by side. */
    bool is_count;   /* Of events in the interval, so that a sum makes sense. Else it is a gauge. */
    uint64_t batch;  /* The last that it was in, and its code there. */
    uint16_t code;
} ToolColumn;

typedef struct {
    Text host;
    ToolScope scope;
    Value ts, elapsed;
    int64_t line, run, report;
    bool since_boot;
} ToolRow;

typedef struct {
    ToolColumn *column;
    double number; /* NaN for NULL. */
} ToolValue;

/* Start with the first five set, and the rest zero. */
typedef struct {
    const FileSource *source;
    const File *file;
    Operator *op;
    const char *format;
    bool has_scope_columns;

    Arena arena; /* Lasts until the values that were added have been emitted. */
    struct ToolBatch *batches;
    size_t batch_count, batch_room;
    uint64_t serial, total; /* Batches begun, and values added. */
} ToolValues;

/* Those of `read_tool` come first, then those that an import adds. */
enum { TOOL_FUNCTION_FIELDS = 12, TOOL_IMPORT_FIELDS = 18 };
extern const Field tool_fields[TOOL_IMPORT_FIELDS];

/* Copies the row and its text. The columns must last as `self->arena` does. */
MUST_USE bool tool_values_add(ToolValues *self, ToolRow row, const ToolValue *values, size_t count, Error *err);
/* Emits the values, if there are enough for all threads or this is the `last` call. */
MUST_USE bool tool_values_emit(ToolValues *self, bool last, Error *err);
void tool_values_reset(ToolValues *self);
