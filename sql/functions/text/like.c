/* LIKE and ILIKE. A pattern becomes a list of steps, so that its literal parts are found many bytes at a time. */
#include "sql/functions/call.h"
#include "sql/functions/tables.h"
#include "sql/session/optimizations.h"
#include "storage/base/utf8.h"

#define SQLSTATE_INVALID_ESCAPE "22025"

/* Passes over `skip` characters, or if `floats` at least that many, and then wants `literal`. */
typedef struct {
    size_t skip;
    bool floats;
    Text literal;
} Step;

typedef struct {
    Step *steps;
    size_t count;
} Pattern;

static bool ignores_case(const Call *call) { return call->function->name[2] == '*'; }

static bool compile(Call *call, Text source, Pattern *pattern, Error *err) {
    if (ignores_case(call) && !utf8_change_case(source, CASE_LOWER, call->arena, &source, err))
        return false;
    char *literals = arena_alloc(call->arena, source.size + 1, err);
    *pattern = (Pattern){0};
    Step step = {.literal.data = literals};
    for (size_t i = 0; literals != NULL && i < source.size; i++) {
        char c = source.data[i];
        if (c != '%' && c != '_') {
            if (c == '\\' && ++i == source.size)
                return error_set(err, SQLSTATE_INVALID_ESCAPE, "LIKE pattern must not end with escape character");
            *literals++ = source.data[i];
            step.literal.size++;
            continue;
        }
        if (step.literal.size > 0) {
            if (!ARENA_PUSH(call->arena, pattern->steps, pattern->count, step, err))
                return false;
            step = (Step){.literal.data = literals};
        }
        step.floats |= c == '%';
        step.skip += c == '_';
    }
    return literals != NULL && ARENA_PUSH(call->arena, pattern->steps, pattern->count, step, err);
}

static bool skip_characters(Text *text, size_t count) {
    for (; count > 0 && text->size > 0; count--)
        *text = utf8_skip(*text, 1);
    return count == 0;
}

static bool take_step(const Step *step, bool last, Text *text) {
    if (!skip_characters(text, step->skip))
        return false;
    size_t at = 0;
    if (!step->floats)
        at = text_starts_with(*text, step->literal) ? 0 : SIZE_MAX;
    else if (last)
        at = text_ends_with(*text, step->literal) ? text->size - step->literal.size : SIZE_MAX;
    else
        at = text_find(*text, step->literal);
    if (at != SIZE_MAX)
        *text = text_from(*text, at + step->literal.size);
    return at != SIZE_MAX;
}

/* After a mismatch only the latest % need take more: an earlier one could gain nothing that it cannot. */
static bool match(const Pattern *pattern, Text text, const Cancel *cancel, int64_t *matches, Error *err) {
    size_t floating = SIZE_MAX, retries = 0;
    Text retry = {0};
    *matches = false;
    for (size_t at = 0; at < pattern->count || text.size > 0;) {
        const Step *step = &pattern->steps[at];
        bool taken = at < pattern->count && take_step(step, at + 1 == pattern->count, &text);
        bool floats = at < pattern->count && step->floats;
        if (taken) {
            if (floats) {
                floating = at;
                retry = (Text){text.data - step->literal.size, text.size + step->literal.size};
            }
            at++;
            continue;
        }
        if (floats || floating == SIZE_MAX)
            return true;
        if (++retries % 1024 == 0 && !cancel_check(cancel, err))
            return false;
        Text literal = pattern->steps[floating].literal;
        size_t found = text_find(text_from(retry, 1), literal);
        if (found == SIZE_MAX)
            return true;
        retry = text_from(retry, 1 + found);
        text = text_from(retry, literal.size);
        at = floating + 1;
    }
    *matches = true;
    return true;
}

/* The x of a pattern %x%; else empty. */
static Text contained_literal(const Pattern *pattern) {
    const Step *steps = pattern->steps;
    bool contains = pattern->count == 2 && steps[0].floats && steps[1].floats && steps[0].skip + steps[1].skip == 0 &&
                    steps[1].literal.size == 0;
    return contains ? steps[0].literal : (Text){0};
}

/* False unless the texts lie end to end. */
static bool find_in_all(const Text *texts, size_t count, Text literal, int64_t *found) {
    Text all = texts_as_one(texts, count);
    if (all.data == NULL)
        return false;
    memset(found, 0, count * sizeof *found);
    const char *end = all.data + all.size;
    for (size_t row = 0, at = 0; row < count; row++) {
        if ((at = text_find((Text){texts[row].data, (size_t)(end - texts[row].data)}, literal)) == SIZE_MAX)
            break;
        const char *match = texts[row].data + at;
        while (match >= texts[row].data + texts[row].size)
            row++;
        found[row] = match + literal.size <= texts[row].data + texts[row].size;
    }
    return true;
}

static bool like(Call *call, Vector *out, Error *err) {
    int64_t *values = result_values(call, out, err);
    Pattern pattern = {0};
    if (values != NULL && call->args[1].shape == SHAPE_CONSTANT && call->count > 1 && !ignores_case(call) &&
        !mask_any(call->nulls, call->count)) {
        if (!compile(call, argument_text(&call->args[1], 0), &pattern, err))
            return false;
        Text literal = contained_literal(&pattern);
        if (literal.size > 0 && use_optimization(call->session, OPTIMIZE_FUNCTION_KERNELS) &&
            find_in_all(call->args[0].values, call->count, literal, values))
            return true;
    }
    for (size_t i = 0; values != NULL && i < call->count; i++) {
        Text text = argument_text(&call->args[0], i);
        values[i] = false;
        if (mask_get(call->nulls, i))
            continue;
        bool compiled = pattern.steps != NULL && call->args[1].shape == SHAPE_CONSTANT;
        if ((!compiled && !compile(call, argument_text(&call->args[1], i), &pattern, err)) ||
            (ignores_case(call) && !utf8_change_case(text, CASE_LOWER, call->arena, &text, err)) ||
            !match(&pattern, text, call->cancel, &values[i], err))
            return false;
    }
    return values != NULL;
}

static bool escape_argument(const Call *call, const Value *args, Text *escape, Error *err) {
    *escape = call->arg_count > 1 ? args[1].as.text : text_of("\\");
    return utf8_length(*escape) <= 1 ||
           error_set(err, SQLSTATE_INVALID_ESCAPE, "escape string must be empty or one character");
}

/* Makes a backslash the pattern's escape. Outside brackets, `spell` may give other characters new forms. */
static bool rewrite(Call *call, const Value *args, const char *(*spell)(char), TextBuilder *builder, Error *err) {
    Text escape;
    if (!escape_argument(call, args, &escape, err))
        return false;
    bool escaped = false, in_brackets = false;
    for (Text rest = args[0].as.text; rest.size > 0; rest = utf8_skip(rest, 1)) {
        Text piece = utf8_prefix(rest, 1);
        char c = piece.data[0];
        if (escaped) {
            escaped = false;
        } else if (text_equal(piece, escape)) {
            escaped = true;
            piece = text_of("\\");
        } else if (c == '\\') {
            piece = text_of("\\\\");
        } else if (spell != NULL) {
            piece = in_brackets || spell(c) == NULL ? piece : text_of(spell(c));
            in_brackets = c == '[' || (in_brackets && c != ']');
        }
        if (!builder_append(builder, piece, err))
            return false;
    }
    return true;
}

static bool like_escape(Call *call, const Value *args, Value *out, Error *err) {
    TextBuilder builder = {.arena = call->arena};
    return rewrite(call, args, NULL, &builder, err) && result_built(out, &builder);
}

static const char *similar_as_regex(char c) {
    switch (c) {
    case '%': return ".*";
    case '_': return ".";
    case '.': return "\\.";
    case '^': return "\\^";
    case '$': return "\\$";
    case '(': return "(?:";
    default: return NULL;
    }
}

static bool similar_to_escape(Call *call, const Value *args, Value *out, Error *err) {
    TextBuilder builder = {.arena = call->arena};
    return builder_append(&builder, text_of("^(?:"), err) && rewrite(call, args, similar_as_regex, &builder, err) &&
           builder_append(&builder, text_of(")$"), err) && result_built(out, &builder);
}

const Function like_functions[] = {
    {"~~",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_BOOLEAN,
     .vector = like,
     .summary = "LIKE: % stands for any text, and _ for any character.",
     .example = "'cache-misses' LIKE '%-miss__'"},
    {"~~*",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_BOOLEAN,
     .vector = like,
     .summary = "ILIKE: the same in any letter case.",
     .example = "'dTLB-loads' ILIKE '%tlb%'"},
    {"like_escape",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_TEXT,
     .row = like_escape,
     .summary = "What ESCAPE makes of a LIKE pattern.",
     .example = "like_escape('99!%', '!')"},
    {"similar_to_escape",
     {TYPE_TEXT},
     TYPE_TEXT,
     .row = similar_to_escape,
     .summary = "The regular expression for a SIMILAR TO pattern.",
     .example = "similar_to_escape('L_-%')"},
    {"similar_to_escape", {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, .row = similar_to_escape},
    {0},
};
