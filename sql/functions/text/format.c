/* format, quoting, and sizes for people to read. */
#include "sql/functions/call.h"
#include "sql/functions/registry.h"
#include "sql/functions/tables.h"
#include "sql/parse/parser.h"
#include "sql/session/settings.h"
#include "storage/base/scanner.h"
#include "storage/base/utf8.h"
#include <math.h>

#define SQLSTATE_NULL_NOT_ALLOWED "22004"

static bool quote_name(Call *call, const Value *args, Value *out, Error *err) {
    if (args[0].null)
        return error_set(err, SQLSTATE_NULL_NOT_ALLOWED, "null values cannot be formatted as an SQL identifier");
    const char *name = arena_string(call->arena, args[0].as.text, err);
    name = name == NULL ? NULL : sql_quote_name(name, call->arena, err);
    return name != NULL && result_is(out, (Datum){.text = text_of(name)});
}

static bool quote_string(Call *call, const Value *args, Value *out, Error *err) {
    Text text = args[0].as.text;
    if (args[0].null)
        return result_is(out, (Datum){.text = text_of("NULL")});
    char *quoted = result_room(call, (UInt128)text.size * 2 + 2, out, err);
    if (quoted == NULL)
        return false;
    size_t size = 0;
    quoted[size++] = '\'';
    for (size_t i = 0; i < text.size; i++) {
        quoted[size++] = text.data[i];
        if (text.data[i] == '\'')
            quoted[size++] = '\'';
    }
    quoted[size++] = '\'';
    out->as.text.size = size;
    return true;
}

/* %[position$][-][width]kind */
typedef struct {
    int64_t position, width;
    bool flush_left;
    char kind;
} Specifier;

static bool read_specifier(Text *rest, Specifier *specifier, Error *err) {
    Text start = *rest;
    int64_t position;
    if (scan_digits(rest, 9, &position) > 0 && scan_one_of(rest, "$")) {
        specifier->position = position;
    } else {
        specifier->position++;
        *rest = start;
    }
    specifier->flush_left = scan_one_of(rest, "-");
    scan_digits(rest, 9, &specifier->width);
    specifier->kind = scan_peek(*rest);
    if (scan_one_of(rest, "sIL"))
        return true;
    error_set(err, SQLSTATE_INVALID_PARAMETER, "unrecognized format() type specifier \"%.*s\"",
              TEXT_ARGS(utf8_prefix(*rest, 1)));
    return error_hint(
        err, "Use %%s, %%I or %%L, and %%%% for a single \"%%\". For decimal places there are round and to_char.");
}

static bool append_argument(Call *call, const Value *args, Specifier specifier, TextBuilder *builder, Error *err) {
    if (specifier.position < 1 || specifier.position >= call->arg_count)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "too few arguments for format()");
    const Value *arg = &args[specifier.position];
    Value shown = *arg;
    if (specifier.kind != 's' && !(specifier.kind == 'I' ? quote_name : quote_string)(call, arg, &shown, err))
        return false;
    int64_t missing = specifier.width - utf8_length(shown.as.text);
    size_t padding = (size_t)MAX(missing, 0);
    return builder_repeat(builder, ' ', specifier.flush_left ? 0 : padding, err) &&
           builder_append(builder, shown.as.text, err) &&
           builder_repeat(builder, ' ', specifier.flush_left ? padding : 0, err);
}

static bool format(Call *call, const Value *args, Value *out, Error *err) {
    TextBuilder builder = {.arena = call->arena};
    Specifier specifier = {0};
    Text rest = args[0].as.text, percent = text_of("%");
    for (size_t at; (at = text_find(rest, percent)) != SIZE_MAX;) {
        if (!builder_append(&builder, (Text){rest.data, at}, err))
            return false;
        rest = text_from(rest, at + 1);
        if (scan_one_of(&rest, "%")
                ? !builder_append(&builder, percent, err)
                : !read_specifier(&rest, &specifier, err) || !append_argument(call, args, specifier, &builder, err))
            return false;
    }
    return args[0].null ? result_null(out) : builder_append(&builder, rest, err) && result_built(out, &builder);
}

static bool size_pretty(Call *call, const Value *args, Value *out, Error *err) {
    static const char units[][6] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
    double size = args[0].as.f;
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && round(fabs(size)) >= 10240; unit++)
        size /= 1024;
    const char *text = arena_printf(call->arena, err, "%.0f %s", round(size) + 0.0, units[unit]);
    return text != NULL && result_is(out, (Datum){.text = text_of(text)});
}

static bool size_bytes(Call *call, const Value *args, Value *out, Error *err) {
    size_t bytes;
    return size_parse(args[0].as.text, &bytes, err) && result_integer(call, bytes, out, err);
}

const Function format_functions[] = {
    {"format",
     {TYPE_AS_TEXT},
     TYPE_TEXT,
     .variadic = true,
     .sees_nulls = true,
     .row = format,
     .summary = "Fills in %s, %I for a name and %L for a literal, with optional positions and widths.",
     .example = "format('%s has %3s, %L', 'cpu', 7, 'x')"},
    {"quote_ident",
     {TYPE_TEXT},
     TYPE_TEXT,
     .row = quote_name,
     .summary = "As a name in SQL.",
     .example = "quote_ident('cache-misses')"},
    {"quote_literal",
     {TYPE_AS_TEXT},
     TYPE_TEXT,
     .row = quote_string,
     .summary = "As a string in SQL.",
     .example = "quote_literal('it''s')"},
    {"quote_nullable",
     {TYPE_AS_TEXT},
     TYPE_TEXT,
     .sees_nulls = true,
     .row = quote_string,
     .summary = "The same, and NULL as the word.",
     .example = "quote_nullable(NULL)"},
    {"pg_size_pretty",
     {TYPE_DOUBLE},
     TYPE_TEXT,
     .row = size_pretty,
     .summary = "Bytes in a unit that suits them.",
     .example = "pg_size_pretty(123456789)"},
    {"pg_size_bytes",
     {TYPE_TEXT},
     TYPE_BIGINT,
     .row = size_bytes,
     .summary = "The bytes in such a size.",
     .example = "pg_size_bytes('32 kB')"},
    {0},
};
