/* Functions on text. Positions count characters from 1. A result that is part of an argument borrows from it. */
#include "sql/functions/call.h"
#include "sql/functions/registry.h"
#include "sql/functions/tables.h"
#include "sql/session/optimizations.h"
#include "storage/base/utf8.h"

#define SQLSTATE_SUBSTRING_ERROR "22011"

static bool result_text(Value *out, Text text) { return result_is(out, (Datum){.text = text}); }
static bool result_number(Value *out, int64_t number) { return result_is(out, (Datum){.i = number}); }

/* For short text, two moves of a fixed size that overlap are much faster than a call to memcpy. */
static ALWAYS_INLINE char *put(char *out, Text text) {
    size_t size = text.size;
    if (size > 16) {
        memcpy(out, text.data, size);
    } else if (size >= 8) {
        memcpy(out, text.data, 8);
        memcpy(out + size - 8, text.data + size - 8, 8);
    } else if (size >= 4) {
        memcpy(out, text.data, 4);
        memcpy(out + size - 4, text.data + size - 4, 4);
    } else if (size > 0) {
        out[0] = text.data[0];
        out[size / 2] = text.data[size / 2];
        out[size - 1] = text.data[size - 1];
    }
    return out + size;
}

/* Leaves out NULLs. */
static bool join(Call *call, const Value *parts, size_t count, Text separator, Value *out, Error *err) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].as.text.size + separator.size;
    char *start = result_room(call, size, out, err), *end = start;
    if (start == NULL)
        return false;
    for (size_t i = 0, joined = 0; i < count; i++)
        if (!parts[i].null)
            end = put(joined++ > 0 ? put(end, separator) : end, parts[i].as.text);
    return result_text(out, (Text){start, (size_t)(end - start)});
}

/* A NULL is stored as empty text. The results lie end to end. */
static bool concat(Call *call, Vector *out, Error *err) {
    enum { WORTH_A_CHECK = 1 << 16 };
    const Vector *args = call->args, *end = args + call->arg_count;
    Text *texts = result_values(call, out, err);
    size_t total = 0, count = call->count;
    for (size_t i = 0; texts != NULL && i < count; total += texts[i++].size) {
        texts[i].size = 0;
        for (const Vector *arg = args; arg < end; arg++)
            texts[i].size += argument_text(arg, i).size;
        if (!check_text_size(texts[i].size, err))
            return false;
    }
    char *next = texts != NULL ? arena_alloc(call->arena, total + 1, err) : NULL;
    for (size_t i = 0; next != NULL && i < count; i++) {
        if (texts[i].size > WORTH_A_CHECK && !cancel_check(call->cancel, err))
            return false;
        texts[i].data = next;
        for (const Vector *arg = args; arg < end; arg++)
            next = put(next, argument_text(arg, i));
    }
    return next != NULL;
}
static bool concat_ws(Call *call, const Value *args, Value *out, Error *err) {
    return args[0].null ? result_null(out) : join(call, args + 1, call->arg_count - 1, args[0].as.text, out, err);
}

/* Of a text that may be `before` moved on a little, as the results of string_agg over a window are. */
static int64_t length_after(Text text, Text before, int64_t length_before) {
    size_t dropped = (uintptr_t)text.data - (uintptr_t)before.data, shared = before.size - dropped;
    if (dropped >= before.size / 2 || shared > text.size)
        return utf8_length(text);
    return length_before - utf8_length((Text){before.data, dropped}) + utf8_length(text_from(text, shared));
}
static bool length_of_one(Call *call, const Value *args, Value *out, Error *err) {
    return result_number(out, utf8_length(args[0].as.text));
}
static bool length(Call *call, Vector *out, Error *err) {
    if (!use_optimization(call->session, OPTIMIZE_FUNCTION_KERNELS))
        return result_by_rows(call, length_of_one, out, err);
    const Text *texts = call->args[0].values;
    Text all = texts_as_one(texts, call->count);
    int64_t *lengths = result_values(call, out, err);
    if (lengths == NULL)
        return false;
    if (all.data != NULL && text_is_ascii(all)) {
        for (size_t i = 0, count = call->count; i < count; i++)
            lengths[i] = (int64_t)texts[i].size;
        return true;
    }
    for (size_t i = 0, count = call->count; i < count; i++)
        lengths[i] = i == 0 ? utf8_length(texts[0]) : length_after(texts[i], texts[i - 1], lengths[i - 1]);
    return true;
}
static bool octet_length(Call *call, const Value *args, Value *out, Error *err) {
    return result_number(out, (int64_t)args[0].as.text.size);
}
static bool lower(Call *call, const Value *args, Value *out, Error *err) {
    return utf8_change_case(args[0].as.text, CASE_LOWER, call->arena, &out->as.text, err);
}
static bool upper(Call *call, const Value *args, Value *out, Error *err) {
    return utf8_change_case(args[0].as.text, CASE_UPPER, call->arena, &out->as.text, err);
}
static bool initcap(Call *call, const Value *args, Value *out, Error *err) {
    return utf8_change_case(args[0].as.text, CASE_TITLE, call->arena, &out->as.text, err);
}

static uint64_t clamp_count(Int128 count) { return (uint64_t)MAX(MIN(count, INT64_MAX), 0); }

static bool substring(Call *call, const Value *args, Value *out, Error *err) {
    Int128 skipped = (Int128)args[1].as.i - 1;
    Text rest = utf8_skip(args[0].as.text, clamp_count(skipped));
    if (call->arg_count == 2)
        return result_text(out, rest);
    if (args[2].as.i < 0)
        return error_set(err, SQLSTATE_SUBSTRING_ERROR, "negative substring length not allowed");
    return result_text(out, utf8_prefix(rest, clamp_count(args[2].as.i + MIN(skipped, 0))));
}

static bool left(Call *call, const Value *args, Value *out, Error *err) {
    Text text = args[0].as.text;
    int64_t count = args[1].as.i;
    return result_text(out, utf8_prefix(text, clamp_count(count < 0 ? utf8_length(text) + count : count)));
}

static bool right(Call *call, const Value *args, Value *out, Error *err) {
    Text text = args[0].as.text;
    Int128 count = args[1].as.i;
    return result_text(out, utf8_skip(text, clamp_count(count < 0 ? -count : utf8_length(text) - count)));
}

static bool overlay(Call *call, const Value *args, Value *out, Error *err) {
    if (args[2].as.i < 1)
        return error_set(err, SQLSTATE_SUBSTRING_ERROR, "negative substring length not allowed");
    Int128 kept = args[2].as.i - 1, replaced = call->arg_count > 3 ? args[3].as.i : utf8_length(args[1].as.text);
    Value parts[] = {{.as.text = utf8_prefix(args[0].as.text, clamp_count(kept))},
                     args[1],
                     {.as.text = utf8_skip(args[0].as.text, clamp_count(kept + replaced))}};
    return join(call, parts, COUNT_OF(parts), (Text){0}, out, err);
}

static bool position(Call *call, const Value *args, Value *out, Error *err) {
    size_t at = text_find(args[0].as.text, args[1].as.text);
    return result_number(out, at == SIZE_MAX ? 0 : utf8_length((Text){args[0].as.text.data, at}) + 1);
}
static bool starts_with(Call *call, const Value *args, Value *out, Error *err) {
    return result_number(out, text_starts_with(args[0].as.text, args[1].as.text));
}
static bool ends_with(Call *call, const Value *args, Value *out, Error *err) {
    return result_number(out, text_ends_with(args[0].as.text, args[1].as.text));
}
static bool contains(Call *call, const Value *args, Value *out, Error *err) {
    return result_number(out, text_find(args[0].as.text, args[1].as.text) != SIZE_MAX);
}

static Text last_character(Text text) {
    size_t at = text.size - 1;
    while (at > 0 && utf8_continues(text.data[at]))
        at--;
    return text_from(text, at);
}

static bool trim(const Call *call, const Value *args, bool front, bool back, Value *out) {
    Text text = args[0].as.text, unwanted = call->arg_count > 1 ? args[1].as.text : text_of(" ");
    while (front && text.size > 0 && text_find(unwanted, utf8_prefix(text, 1)) != SIZE_MAX)
        text = utf8_skip(text, 1);
    while (back && text.size > 0 && text_find(unwanted, last_character(text)) != SIZE_MAX)
        text.size -= last_character(text).size;
    return result_text(out, text);
}
static bool trim_both(Call *call, const Value *args, Value *out, Error *err) {
    return trim(call, args, true, true, out);
}
static bool trim_front(Call *call, const Value *args, Value *out, Error *err) {
    return trim(call, args, true, false, out);
}
static bool trim_back(Call *call, const Value *args, Value *out, Error *err) {
    return trim(call, args, false, true, out);
}

static char *put_copies(char *out, Text text, uint64_t copies) {
    for (; text.size > 0 && copies > 0; copies--)
        out = put(out, text);
    return out;
}

static bool pad(Call *call, const Value *args, bool front, Value *out, Error *err) {
    uint64_t wanted = clamp_count(args[1].as.i);
    Text text = utf8_prefix(args[0].as.text, wanted), fill = call->arg_count > 2 ? args[2].as.text : text_of(" ");
    uint64_t missing = wanted - (uint64_t)utf8_length(text), fill_length = (uint64_t)utf8_length(fill);
    if (fill_length == 0)
        return result_text(out, text);
    Text last_fill = utf8_prefix(fill, missing % fill_length);
    char *room = result_room(call, (UInt128)(missing / fill_length) * fill.size + last_fill.size + text.size, out, err);
    if (room == NULL)
        return false;
    room = put(put_copies(front ? room : put(room, text), fill, missing / fill_length), last_fill);
    if (front)
        put(room, text);
    return true;
}
static bool pad_front(Call *call, const Value *args, Value *out, Error *err) { return pad(call, args, true, out, err); }
static bool pad_back(Call *call, const Value *args, Value *out, Error *err) { return pad(call, args, false, out, err); }

static bool repeat(Call *call, const Value *args, Value *out, Error *err) {
    uint64_t copies = clamp_count(args[1].as.i);
    char *room = result_room(call, (UInt128)copies * args[0].as.text.size, out, err);
    return room != NULL && put_copies(room, args[0].as.text, copies) != NULL;
}

static bool reverse(Call *call, const Value *args, Value *out, Error *err) {
    char *room = result_room(call, args[0].as.text.size, out, err);
    for (Text rest = args[0].as.text; room != NULL && rest.size > 0; rest.size -= last_character(rest).size)
        room = put(room, last_character(rest));
    return room != NULL;
}

/* Takes what comes before the next `delimiter`, and that too. False, taking nothing, if there is none. */
static bool take_field(Text *rest, Text delimiter, Text *field) {
    size_t at = delimiter.size == 0 ? SIZE_MAX : text_find(*rest, delimiter);
    *field = (Text){rest->data, MIN(at, rest->size)};
    if (at != SIZE_MAX)
        *rest = text_from(*rest, at + delimiter.size);
    return at != SIZE_MAX;
}

static size_t count_delimiters(Text text, Text delimiter) {
    size_t count = 0;
    for (Text field; take_field(&text, delimiter, &field);)
        count++;
    return count;
}

static bool replace(Call *call, const Value *args, Value *out, Error *err) {
    Text rest = args[0].as.text, from = args[1].as.text, to = args[2].as.text, field;
    size_t count = count_delimiters(rest, from);
    if (count == 0)
        return result_text(out, rest);
    char *room = result_room(call, rest.size - count * from.size + (UInt128)count * to.size, out, err);
    if (room == NULL)
        return false;
    while (take_field(&rest, from, &field))
        room = put(put(room, field), to);
    put(room, rest);
    return true;
}

static bool split_part(Call *call, const Value *args, Value *out, Error *err) {
    Text rest = args[0].as.text, delimiter = args[1].as.text, field = {0};
    int64_t wanted = args[2].as.i;
    if (wanted == 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "field position must not be zero");
    if (wanted < 0)
        wanted += (int64_t)count_delimiters(rest, delimiter) + 2;
    for (; wanted > 0; wanted--)
        if (!take_field(&rest, delimiter, &field) && wanted > 1)
            return true;
    return result_text(out, field);
}

static bool translate(Call *call, const Value *args, Value *out, Error *err) {
    TextBuilder builder = {.arena = call->arena};
    for (Text rest = args[0].as.text, from = args[1].as.text; rest.size > 0; rest = utf8_skip(rest, 1)) {
        Text character = utf8_prefix(rest, 1);
        size_t at = text_find(from, character);
        if (at != SIZE_MAX)
            character = utf8_prefix(utf8_skip(args[2].as.text, (uint64_t)utf8_length((Text){from.data, at})), 1);
        if (!builder_append(&builder, character, err))
            return false;
    }
    return result_built(out, &builder);
}

static bool code_of(Call *call, const Value *args, Value *out, Error *err) {
    return args[0].as.text.size == 0 || result_number(out, utf8_decode(utf8_prefix(args[0].as.text, 1)));
}

static bool character_of(Call *call, const Value *args, Value *out, Error *err) {
    int64_t code = args[0].as.i;
    if (code < 1 || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "%lld is not a valid character code", (long long)code);
    char bytes[4];
    return result_copy(call, (Text){bytes, utf8_encode((uint32_t)code, bytes)}, out, err);
}

const Function string_functions[] = {
    {"||",
     {TYPE_AS_TEXT, TYPE_AS_TEXT},
     TYPE_TEXT,
     .vector = concat,
     .summary = "Joins two values as text.",
     .example = "'CPU' || 3"},
    {"concat",
     {TYPE_AS_TEXT},
     TYPE_TEXT,
     .variadic = true,
     .sees_nulls = true,
     .vector = concat,
     .summary = "Joins values as text, leaving out NULLs.",
     .example = "concat('L', 1, NULL, 'd')"},
    {"concat_ws",
     {TYPE_TEXT, TYPE_AS_TEXT},
     TYPE_TEXT,
     .variadic = true,
     .sees_nulls = true,
     .row = concat_ws,
     .summary = "The same, with the first argument between them.",
     .example = "concat_ws('/', 'a', NULL, 7)"},
    {"length",
     {TYPE_TEXT},
     TYPE_INTEGER,
     .vector = length,
     .summary = "The number of characters.",
     .example = "length('5 µs')"},
    {"char_length",
     {TYPE_TEXT},
     TYPE_INTEGER,
     .vector = length,
     .summary = "The same as length.",
     .example = "char_length('µs')"},
    {"character_length",
     {TYPE_TEXT},
     TYPE_INTEGER,
     .vector = length,
     .summary = "The same as length.",
     .example = "character_length('')"},
    {"octet_length",
     {TYPE_TEXT},
     TYPE_INTEGER,
     .row = octet_length,
     .summary = "The number of bytes.",
     .example = "octet_length('5 µs')"},
    {"lower", {TYPE_TEXT}, TYPE_TEXT, .row = lower, .summary = "In lower case.", .example = "lower('LLC-Loads')"},
    {"upper", {TYPE_TEXT}, TYPE_TEXT, .row = upper, .summary = "In upper case.", .example = "upper('zürich')"},
    {"initcap",
     {TYPE_TEXT},
     TYPE_TEXT,
     .row = initcap,
     .summary = "With a capital to each word.",
     .example = "initcap('page faults')"},
    {"substring",
     {TYPE_TEXT, TYPE_BIGINT},
     TYPE_TEXT,
     .row = substring,
     .summary = "From a position, for an optional length. With a regular expression: its first group, or its match.",
     .example = "substring('node-007' FROM '-(\\d+)')"},
    {"substring", {TYPE_TEXT, TYPE_BIGINT, TYPE_BIGINT}, TYPE_TEXT, .row = substring},
    {"substr",
     {TYPE_TEXT, TYPE_BIGINT},
     TYPE_TEXT,
     .row = substring,
     .summary = "From a position, for an optional length.",
     .example = "substr('cycles', 2, 3)"},
    {"substr", {TYPE_TEXT, TYPE_BIGINT, TYPE_BIGINT}, TYPE_TEXT, .row = substring},
    {"left",
     {TYPE_TEXT, TYPE_BIGINT},
     TYPE_TEXT,
     .row = left,
     .summary = "The first n characters, or all but the last -n.",
     .example = "left('cycles:u', -2)"},
    {"right",
     {TYPE_TEXT, TYPE_BIGINT},
     TYPE_TEXT,
     .row = right,
     .summary = "The last n characters, or all but the first -n.",
     .example = "right('node-007', 3)"},
    {"overlay",
     {TYPE_TEXT, TYPE_TEXT, TYPE_BIGINT},
     TYPE_TEXT,
     .row = overlay,
     .summary = "Writes over a part.",
     .example = "overlay('L1-loads' PLACING 'LC' FROM 2 FOR 1)"},
    {"overlay", {TYPE_TEXT, TYPE_TEXT, TYPE_BIGINT, TYPE_BIGINT}, TYPE_TEXT, .row = overlay},
    {"strpos",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_INTEGER,
     .row = position,
     .summary = "Where the second first occurs in the first, or 0. Also position(b IN a).",
     .example = "strpos('cycles:u', ':')"},
    {"starts_with",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_BOOLEAN,
     .row = starts_with,
     .summary = "Whether it has that prefix.",
     .example = "starts_with('CPU3', 'CPU')"},
    {"ends_with",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_BOOLEAN,
     .row = ends_with,
     .summary = "Whether it has that suffix.",
     .example = "ends_with('cycles:u', ':k')"},
    {"contains",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_BOOLEAN,
     .row = contains,
     .summary = "Whether the second occurs in the first.",
     .example = "contains('cache-misses', 'miss')"},
    {"btrim",
     {TYPE_TEXT},
     TYPE_TEXT,
     .row = trim_both,
     .summary = "Without spaces, or the given characters, at either end. Also trim.",
     .example = "btrim('<none>', '<>')"},
    {"btrim", {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, .row = trim_both},
    {"ltrim",
     {TYPE_TEXT},
     TYPE_TEXT,
     .row = trim_front,
     .summary = "The same at the start.",
     .example = "ltrim('0070', '0')"},
    {"ltrim", {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, .row = trim_front},
    {"rtrim",
     {TYPE_TEXT},
     TYPE_TEXT,
     .row = trim_back,
     .summary = "The same at the end.",
     .example = "rtrim('0070', '0')"},
    {"rtrim", {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, .row = trim_back},
    {"lpad",
     {TYPE_TEXT, TYPE_BIGINT},
     TYPE_TEXT,
     .row = pad_front,
     .summary = "Fills at the start, or cuts, to a length.",
     .example = "lpad('7', 3, '0')"},
    {"lpad", {TYPE_TEXT, TYPE_BIGINT, TYPE_TEXT}, TYPE_TEXT, .row = pad_front},
    {"rpad",
     {TYPE_TEXT, TYPE_BIGINT},
     TYPE_TEXT,
     .row = pad_back,
     .summary = "Fills at the end, or cuts, to a length.",
     .example = "rpad('ipc', 6, '.')"},
    {"rpad", {TYPE_TEXT, TYPE_BIGINT, TYPE_TEXT}, TYPE_TEXT, .row = pad_back},
    {"repeat",
     {TYPE_TEXT, TYPE_BIGINT},
     TYPE_TEXT,
     .row = repeat,
     .summary = "That many copies.",
     .example = "repeat('#', 4)"},
    {"reverse", {TYPE_TEXT}, TYPE_TEXT, .row = reverse, .summary = "Backwards.", .example = "reverse('5µs')"},
    {"replace",
     {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT},
     TYPE_TEXT,
     .row = replace,
     .summary = "With the third wherever the second occurs.",
     .example = "replace('dTLB-load-misses', '-', '_')"},
    {"split_part",
     {TYPE_TEXT, TYPE_TEXT, TYPE_BIGINT},
     TYPE_TEXT,
     .row = split_part,
     .summary = "The nth field, counting from the end if n is negative.",
     .example = "split_part('S0-D0-C1', '-', 3)"},
    {"translate",
     {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT},
     TYPE_TEXT,
     .row = translate,
     .summary = "Swaps each character of the second for that of the third, or drops it.",
     .example = "translate('1.234,5', ',.', '.')"},
    {"ascii",
     {TYPE_TEXT},
     TYPE_INTEGER,
     .row = code_of,
     .summary = "The code of the first character.",
     .example = "ascii('µ')"},
    {"chr",
     {TYPE_BIGINT},
     TYPE_TEXT,
     .row = character_of,
     .summary = "The character with that code.",
     .example = "chr(181)"},
    {0},
};
