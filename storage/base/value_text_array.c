/* Arrays to and from PostgreSQL's literals. */
#include "storage/base/array.h"
#include "storage/base/scanner.h"
#include "storage/base/value_text_parts.h"

static const char SPACE[] = " \t\n\r\v\f";

bool error_array_of_arrays(Error *err) {
    return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "arrays can have only one dimension");
}

static bool needs_quotes(Text text) {
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '{' || c == '}' || c == ',' || c == '"' || c == '\\' || (c <= ' ' && strchr(SPACE, c) != NULL))
            return true;
    }
    return text.size == 0 || text_is(text, "null");
}

static bool write_element(TextBuilder *out, Text text, Error *err) {
    if (!needs_quotes(text))
        return builder_append(out, text, err);
    char *room = builder_extend(out, 2 * text.size + 2, err);
    if (room == NULL)
        return false;
    *room++ = '"';
    for (size_t i = 0; i < text.size; *room++ = text.data[i++])
        if (text.data[i] == '"' || text.data[i] == '\\')
            *room++ = '\\';
    *room++ = '"';
    out->size = (size_t)(room - out->data);
    return true;
}

bool array_format(Type type, Datum datum, FormatFunction *format, Arena *arena, Text *out, Error *err) {
    TextBuilder text = {arena};
    Array array = array_open(type, datum);
    char buffer[DATUM_TEXT_MAX];
    bool ok = builder_repeat(&text, '{', 1, err);
    for (Value value; ok && array_next(&array, &value);)
        ok = (text.size == 1 || builder_repeat(&text, ',', 1, err)) &&
             (value.null ? builder_append(&text, text_of("NULL"), err)
                         : write_element(&text, format(array.element, value.as, buffer), err));
    ok = ok && builder_repeat(&text, '}', 1, err);
    *out = (Text){text.data, text.size};
    return ok;
}

Text format_array_briefly(Type type, Datum datum, char buffer[DATUM_TEXT_MAX]) {
    Array array = array_open(type, datum);
    char room[DATUM_TEXT_MAX], *end = stpcpy(buffer, "{");
    const char *comma = "";
    for (Value value; array_next(&array, &value); comma = ",") {
        Text text = value.null ? text_of("NULL") : datum_format(array.element, value.as, room);
        end = stpcpy(end, comma);
        if ((size_t)(end - buffer) + text.size + sizeof ",...}" > DATUM_TEXT_MAX)
            return text_written(buffer, stpcpy(end, "...}"));
        end = mempcpy(end, text.data, text.size);
    }
    return text_written(buffer, stpcpy(end, "}"));
}

/* Reads one element into `buffer`, and leaves the comma or brace after it. False if it is malformed. */
static bool read_element(Text *rest, char *buffer, Value *out) {
    scan_skip(rest, SPACE);
    bool quoted = scan_one_of(rest, "\""), escaped = false;
    size_t at = 0, size = 0, kept = 0; /* Space at the end counts only if it is quoted or escaped. */
    for (; at < rest->size && strchr(quoted ? "\"" : ",{}\"", rest->data[at]) == NULL; at++) {
        bool escapes = rest->data[at] == '\\' && at + 1 < rest->size;
        at += escapes;
        escaped |= escapes;
        buffer[size++] = rest->data[at];
        kept = quoted || escapes || strchr(SPACE, rest->data[at]) == NULL ? size : kept;
    }
    *rest = text_from(*rest, at);
    *out = (Value){.as.text = {buffer, kept}, .null = !quoted && !escaped && text_is((Text){buffer, kept}, "null")};
    bool complete = quoted ? scan_one_of(rest, "\"") : kept > 0;
    scan_skip(rest, SPACE);
    return complete;
}

static bool malformed(Text literal, Error *err) {
    error_set(err, SQLSTATE_INVALID_TEXT, "malformed array literal: \"%.*s\"", TEXT_ARGS(literal));
    return error_hint(err, "Write it as {1,2,NULL} or {a,\"b, c\"}.");
}

bool array_parse(Type type, Text literal, Arena *arena, Datum *out, Error *err) {
    ArrayBuilder builder = array_builder(type, arena);
    Text rest = text_trim(literal);
    char *buffer = arena_alloc(arena, rest.size, err);
    if (buffer == NULL)
        return false;
    if (!scan_one_of(&rest, "{"))
        return malformed(literal, err);
    scan_skip(&rest, SPACE);
    if (scan_peek(rest) == '{')
        return error_array_of_arrays(err);
    for (bool more = scan_peek(rest) != '}'; more; more = scan_one_of(&rest, ",")) {
        Value element;
        if (!read_element(&rest, buffer, &element))
            return malformed(literal, err);
        if ((!element.null && !datum_parse(builder.element, element.as.text, &element.as, err)) ||
            !array_add(&builder, element, err))
            return false;
    }
    return text_is(rest, "}") ? array_finish(&builder, out, err) : malformed(literal, err);
}
