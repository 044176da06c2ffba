/* Lists of options, as WITH, COPY, EXPLAIN and SET take them. */
#include "sql/parse/grammar.h"

enum { MAX_OPTIONS = 100 };

static const char *checked(Parser *p, const char *string) {
    if (string == NULL)
        give_up(p, 0);
    return string != NULL ? string : "";
}

/* A string, a word or a signed number, as text. */
static const char *parse_option_value(Parser *p) {
    if (p->token.kind == TOKEN_STRING)
        return parse_string(p).data;
    if (p->token.kind == TOKEN_WORD || p->token.kind == TOKEN_QUOTED_NAME)
        return parse_label(p).text;
    if (take(p, "*"))
        return "*";
    const char *sign = take(p, "-") ? "-" : (take(p, "+"), "");
    Text digits = p->token.text;
    if (p->token.kind != TOKEN_INTEGER && p->token.kind != TOKEN_DECIMAL)
        syntax_error(p, "a value");
    advance(p);
    return p->failed ? "" : checked(p, arena_printf(p->arena, p->err, "%s%.*s", sign, (int)digits.size, digits.data));
}

const char *parse_option_values(Parser *p, const char *separator) {
    const char **values = NULL;
    size_t count = 0, size = 1;
    do
        PUSH(p, values, count, parse_option_value(p));
    while (take(p, ","));
    if (p->failed)
        return "";
    for (size_t i = 0; i < count; i++)
        size += strlen(values[i]) + strlen(separator);
    char *joined = arena_alloc(p->arena, size, p->err), *end = joined;
    for (size_t i = 0; joined != NULL && i < count; i++)
        end = stpcpy(stpcpy(end, i > 0 ? separator : ""), values[i]);
    return checked(p, joined);
}

static void add_option(Parser *p, AstOptions *options, AstOption option) {
    for (uint32_t i = 0; i < options->count; i++)
        if (strcmp(options->items[i].name.text, option.name.text) == 0)
            refuse_at(p, option.name.position, SQLSTATE_SYNTAX_ERROR, "option \"%s\" is given twice", option.name.text);
    limit_count(p, options->count + 1, MAX_OPTIONS, "options");
    PUSH(p, options->items, options->count, option);
}

AstOptions parse_options(Parser *p) {
    AstOptions options = {0};
    expect(p, "(");
    do {
        AstOption option = {.name = parse_label(p)};
        bool has_value = take(p, "=") || take(p, "=>") || !(at(p, ",") || at(p, ")"));
        option.value_position = has_value ? here(p) : option.name.position;
        if (has_value && take(p, "(")) {
            option.value = parse_option_values(p, ",");
            expect(p, ")");
        } else if (has_value) {
            option.value = parse_option_value(p);
        }
        add_option(p, &options, option);
    } while (take(p, ","));
    expect(p, ")");
    return options;
}

static AstOption parse_old_copy_option(Parser *p) {
    AstOption option = {.name = {"format", here(p)}, .value_position = here(p)};
    const char *forced = take_phrase(p, "force quote")      ? "force_quote"
                         : take_phrase(p, "force not null") ? "force_not_null"
                         : take_phrase(p, "force null")     ? "force_null"
                                                            : NULL;
    if (forced != NULL) {
        option.name.text = forced;
        option.value = parse_option_values(p, ",");
    } else if (at(p, "csv") || at(p, "binary")) {
        option.value = parse_label(p).text;
    } else if (at(p, "header") || at(p, "freeze")) {
        option.name = parse_label(p);
    } else if (at(p, "delimiter") || at(p, "null") || at(p, "quote") || at(p, "escape") || at(p, "encoding")) {
        option.name = parse_label(p);
        take(p, "as");
        option.value = parse_string(p).data;
    } else {
        syntax_error(p, "options, such as (FORMAT csv, HEADER)");
    }
    return option;
}

AstOptions parse_copy_options(Parser *p) {
    take(p, "with");
    if (at(p, "("))
        return parse_options(p);
    AstOptions options = {0};
    while (p->token.kind == TOKEN_WORD && !at(p, "where"))
        add_option(p, &options, parse_old_copy_option(p));
    return options;
}
