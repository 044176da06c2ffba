#include "storage/base/value_text.h"
#include "storage/base/value_text_parts.h"

Text format_text(Type type, Datum datum, char buffer[DATUM_TEXT_MAX]) { return datum.text; }

Text format_boolean(Type type, Datum datum, char buffer[DATUM_TEXT_MAX]) {
    buffer[0] = datum.i != 0 ? 't' : 'f';
    return (Text){buffer, 1};
}

ParseStatus parse_boolean(Type type, Text text, Datum *out) {
    static const char words[][6] = {"f", "t", "false", "true", "0", "1", "n", "y", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text_is(text, words[i])) {
            out->i = (int64_t)(i % 2);
            return PARSE_OK;
        }
    }
    return PARSE_SYNTAX;
}

static bool report(ParseStatus status, Type type, Text text, Error *err) {
    bool of_time = type_is_temporal(type);
    switch (status) {
    case PARSE_RANGE:
        if (of_time)
            return error_set(err, SQLSTATE_DATETIME_OVERFLOW, "%s field value out of range: \"%.*s\"",
                             type == TYPE_INTERVAL ? "interval" : "date/time", TEXT_ARGS(text));
        return error_set(err, SQLSTATE_OUT_OF_RANGE, "value \"%.*s\" is out of range for type %s", TEXT_ARGS(text),
                         type_name(type));
    case PARSE_AMBIGUOUS:
        error_set(err, SQLSTATE_INVALID_DATETIME, "date \"%.*s\" is ambiguous: the day or the month could come first",
                  TEXT_ARGS(text));
        return error_hint(err, "Write it as YYYY-MM-DD, or read it as text and use to_timestamp(text, 'DD/MM/YYYY').");
    case PARSE_ZONE:
        error_set(err, SQLSTATE_INVALID_DATETIME, "time zone not recognized in \"%.*s\"", TEXT_ARGS(text));
        return error_hint(
            err, "Give the zone by its name in tzdata, such as Europe/Paris, or as an offset, such as +02:00.");
    default:
        return error_set(err, of_time ? SQLSTATE_INVALID_DATETIME : SQLSTATE_INVALID_TEXT,
                         "invalid input syntax for type %s: \"%.*s\"", type_name(type), TEXT_ARGS(text));
    }
}

bool datum_parse(Type type, Text text, Datum *out, Error *err) {
    *out = (Datum){0};
    if (type == TYPE_TEXT) {
        out->text = text;
        return true;
    }
    if (type_is_array(type))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "an array cannot be read here");
    bool tight = text.size > 0 && text.data[0] > ' ' && text.data[text.size - 1] > ' ';
    Text trimmed = tight ? text : text_trim(text);
    ParseStatus status = trimmed.size == 0 ? PARSE_SYNTAX : type_info(type)->parse(type, trimmed, out);
    return status == PARSE_OK || report(status, type, text, err);
}

bool datum_to_text(Type type, Datum datum, Arena *arena, Text *out, Error *err) {
    if (type_is_array(type))
        return array_format(type, datum, type_info(type_element(type))->format, arena, out, err);
    char buffer[DATUM_TEXT_MAX];
    *out = datum_format(type, datum, buffer);
    return type == TYPE_TEXT || (out->data = arena_copy(arena, buffer, out->size, err)) != NULL;
}
