/* The names of types, and the literals that start with one. */
#include "sql/parse/grammar.h"
#include "storage/base/scanner.h"
#include <stdio.h>

/* Besides the two names that the table of types gives each. */
static const struct {
    const char *name;
    Type type;
} aliases[] = {{"double", TYPE_DOUBLE},      {"varchar", TYPE_TEXT},    {"int", TYPE_INTEGER},
               {"float", TYPE_DOUBLE},       {"decimal", TYPE_NUMERIC}, {"char", TYPE_TEXT},
               {"character", TYPE_TEXT},     {"bpchar", TYPE_TEXT},     {"name", TYPE_TEXT},
               {"datetime", TYPE_TIMESTAMP}, {"oid", TYPE_BIGINT}};

Type sql_type_called(const char *name) {
    for (Type type = TYPE_NULL + 1; type < TYPE_COUNT; type++)
        if (strcmp(name, type_name(type)) == 0 || strcmp(name, type_info(type)->pg.name) == 0)
            return type;
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(name, aliases[i].name) == 0)
            return aliases[i].type;
    return TYPE_NULL;
}

const char *sql_find_listed(const char *name, const char *const entries[][2], size_t count) {
    char spaced[MAX_NAME_SIZE + 3];
    snprintf(spaced, sizeof spaced, " %s ", name);
    for (size_t i = 0; i < count; i++)
        if (strstr(entries[i][0], spaced) != NULL)
            return entries[i][1];
    return NULL;
}

/* For PostgreSQL's types that we lack. */
static const char *substitute_for(const char *name) {
    static const char *const substitutes[][2] = {
        {" time timetz ", "For the time of day, use ts - date_trunc('day', ts), which is an INTERVAL."},
        {" bit varbit ", "To read hexadecimal text as a number, use ('0x' || s)::bigint."},
        {" json jsonb uuid bytea xml inet ", "Use TEXT."},
        {" hugeint int128 ", "Use NUMERIC, which is a whole number of 128 bits."},
        {" serial bigserial ", "Use BIGINT, and number the rows with row_number()."}};
    return sql_find_listed(name, substitutes, COUNT_OF(substitutes));
}

bool sql_unknown_type(const AstType *type, Error *err) {
    error_set(err, SQLSTATE_UNDEFINED_OBJECT, "type \"%s\" does not exist", type->name.text);
    Nearest nearest = {.wanted = text_of(type->name.text)};
    for (Type known = TYPE_NULL + 1; known < TYPE_COUNT; known++) {
        nearest_offer(&nearest, type_name(known));
        nearest_offer(&nearest, type_info(known)->pg.name);
    }
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        nearest_offer(&nearest, aliases[i].name);
    const char *substitute = substitute_for(type->name.text);
    if (substitute != NULL)
        error_hint(err, "%s", substitute);
    else if (nearest.best != NULL)
        error_hint(err, "Did you mean \"%s\"?", nearest.best);
    else
        error_hint(err, "The types are BOOLEAN, SMALLINT, INTEGER, BIGINT, UBIGINT, NUMERIC, REAL, DOUBLE PRECISION, "
                        "TEXT, DATE, TIMESTAMP and INTERVAL, and arrays of those.");
    return error_at(err, type->name.position);
}

static void parse_modifiers(Parser *p, AstType *type) {
    enum { FLOAT_BITS = 24 };
    uint32_t position = here(p), size = (uint32_t)parse_unsigned(p, INT32_MAX);
    if (size == 0 && (type->type == TYPE_NUMERIC || type->type == TYPE_TEXT))
        refuse_at(p, position, SQLSTATE_INVALID_PARAMETER, "the %s type must be at least 1",
                  type->type == TYPE_TEXT ? "length of a text" : "precision of a numeric");
    if (type->type == TYPE_NUMERIC) {
        type->digits = size;
        type->scale = take(p, ",") ? (int32_t)parse_unsigned(p, INT16_MAX) : 0;
        type->type = type->scale > 0 ? TYPE_DOUBLE : TYPE_NUMERIC;
    } else if (type->type == TYPE_TIMESTAMP || type->type == TYPE_INTERVAL) {
        type->scale = (int32_t)size;
    } else if (type->type == TYPE_TEXT) {
        type->length = size;
    } else if (type->type == TYPE_DOUBLE && size <= FLOAT_BITS) {
        type->type = TYPE_REAL;
    }
    expect(p, ")");
}

static AstType parse_type_after(Parser *p, AstName name) {
    AstType type = {.type = sql_type_called(name.text), .scale = -1, .name = name};
    if (type.type == TYPE_DOUBLE)
        take(p, "precision");
    bool is_fixed = strcmp(name.text, "char") == 0 || strcmp(name.text, "character") == 0;
    if (type.type == TYPE_TEXT && !take(p, "varying") && is_fixed && p->sql.data[name.position - 1] != '"')
        type.length = 1; /* The quoted "char" is PostgreSQL's own type, which clients' catalog queries use. */
    if (take(p, "("))
        parse_modifiers(p, &type);
    type.with_zone = take_phrase(p, "with time zone") || strcmp(name.text, "timestamptz") == 0;
    if (!type.with_zone)
        take_phrase(p, "without time zone");
    return type;
}

/* The unit in INTERVAL '1' DAY. */
static bool is_unit(const Token *token) {
    static const char *const units[] = {"year",   "month",  "week",        "day",        "hour",
                                        "minute", "second", "millisecond", "microsecond"};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        size_t size = strlen(units[i]);
        if (strncmp(token->spelling, units[i], size) == 0)
            return token->spelling[size] == '\0' || strcmp(token->spelling + size, "s") == 0;
    }
    return false;
}

AstType parse_type(Parser *p) {
    if (!at_name(p))
        syntax_error(p, "a type");
    AstName name = parse_label(p);
    AstType type = parse_type_after(p, take(p, ".") ? parse_label(p) : name);
    if (type.type == TYPE_INTERVAL && is_unit(&p->token)) /* Or the unit would be read as an alias. */
        unsupported(p, "a unit after the type INTERVAL", "Write INTERVAL '90' MINUTE, or n * INTERVAL '1 minute'.");
    bool is_array = take(p, "array");
    for (; take(p, "["); expect(p, "]")) { /* As in PostgreSQL, sizes and further dimensions mean nothing. */
        is_array = true;
        if (!at(p, "]"))
            parse_unsigned(p, INT32_MAX);
    }
    if (is_array && type.type != TYPE_NULL)
        return (AstType){type.type | TYPE_ARRAY, .with_zone = type.with_zone, .scale = -1, .name = type.name};
    return type;
}

static bool at_number(const Parser *p) { return p->token.kind == TOKEN_INTEGER || p->token.kind == TOKEN_DECIMAL; }

static Ast *typed_literal(Parser *p, AstType type, Text text, uint32_t position) {
    return ast_cast(p, ast_literal(p, TYPE_TEXT, (Datum){.text = text}, position), type, type.name.position);
}

/* Takes the unit, and gives an interval of `count` of it. */
static Ast *parse_unit(Parser *p, AstType type, Text count, uint32_t position) {
    if (!is_unit(&p->token))
        syntax_error(p, "a unit, such as SECONDS");
    const char *joined =
        p->failed ? NULL : arena_printf(p->arena, p->err, "%.*s %s", (int)count.size, count.data, p->token.spelling);
    if (joined == NULL) {
        give_up(p, 0);
        return NULL;
    }
    advance(p);
    return typed_literal(p, type, text_of(joined), position);
}

/* The standard's `DAY TO MINUTE` says what the text's last field is, where that has no unit and no two colons. */
static const char *spell_range(Parser *p, Text text, const Token *first, const Token *last) {
    text = text_trim(text);
    const char *space = text.size > 0 ? memrchr(text.data, ' ', text.size) : NULL;
    Text field = text_from(text, space != NULL ? (size_t)(space + 1 - text.data) : 0), digits = field;
    Text before = {text.data, text.size - field.size};
    scan_one_of(&digits, "+-");
    Text after = digits;
    scan_skip(&after, "0123456789.");
    if (after.size == 0) {
        bool follows_days =
            token_is(last, "hour") && before.size > 1 && scan_at_digit(text_from(before, before.size - 2));
        return arena_printf(p->arena, p->err, "%.*s%s%.*s %s", (int)before.size, before.data,
                            follows_days ? "days " : "", (int)field.size, field.data, last->spelling);
    }
    bool lacks_hours =
        token_is(first, "minute") && after.data[0] == ':' && memchr(after.data + 1, ':', after.size - 1) == NULL;
    return arena_printf(p->arena, p->err, "%.*s%s%.*s", (int)(text.size - digits.size), text.data,
                        lacks_hours ? "0:" : "", (int)digits.size, digits.data);
}

/* `unit TO unit [(digits)]`. What is finer than the second unit is cut off. */
static Ast *parse_unit_range(Parser *p, AstType type, Text text, uint32_t position) {
    Token first = p->token;
    advance(p);
    advance(p);
    Token last = p->token;
    if (!is_unit(&last))
        syntax_error(p, "a unit, such as SECOND");
    advance(p);
    if (token_is(&last, "second") && take(p, "("))
        parse_modifiers(p, &type);
    const char *spelt = p->failed ? NULL : spell_range(p, text, &first, &last);
    const char *unit = spelt != NULL ? keep(p, last.spelling, sizeof last.spelling) : NULL;
    if (unit == NULL) {
        give_up(p, 0);
        return NULL;
    }
    Ast *args[] = {ast_literal(p, TYPE_TEXT, (Datum){.text = text_of(unit)}, position),
                   typed_literal(p, type, text_of(spelt), position)};
    return token_is(&last, "second")
               ? args[1]
               : ast_cast(p, ast_call(p, "date_trunc", position, 2, args), type, type.name.position);
}

/* Whether `(digits) 'text'` follows, rather than a function's arguments or the count in `INTERVAL (n) DAY`. */
static bool at_modified_literal(const Parser *p) {
    Parser ahead = *p;
    ahead.token = peek(p);
    if (!at(p, "(") || ahead.token.kind != TOKEN_INTEGER || !next_is(&ahead, ")"))
        return false;
    ahead.token = peek(&ahead);
    return peek(&ahead).kind == TOKEN_STRING;
}

bool at_typed_literal(const Parser *p, AstName name) {
    if (at_number(p) || at(p, "("))
        return strcmp(name.text, "interval") == 0 || at_modified_literal(p);
    if (at(p, "with") || at(p, "without"))
        return sql_type_called(name.text) == TYPE_TIMESTAMP && next_is(p, "time");
    return p->token.kind == TOKEN_STRING || (at(p, "precision") && strcmp(name.text, "double") == 0);
}

Ast *parse_typed_literal(Parser *p, AstName name) {
    bool has_length = at_modified_literal(p);
    if ((at(p, "(") && !has_length) || at_number(p)) {
        AstType interval = {TYPE_INTERVAL, .scale = -1, .name = name};
        uint32_t position = here(p);
        Ast *count = parse_primary(p), *unit = parse_unit(p, interval, text_of("1"), position);
        return ast_cast(p, ast_call(p, "*", position, 2, (Ast *[]){count, unit}), interval, name.position);
    }
    AstType type = parse_type_after(p, name);
    type.length = has_length ? type.length : 0; /* CHAR 'abc' is as long as its text. */
    uint32_t position = here(p);
    Text text = parse_string(p);
    if (type.type != TYPE_INTERVAL || !is_unit(&p->token))
        return typed_literal(p, type, text, position);
    return (next_is(p, "to") ? parse_unit_range : parse_unit)(p, type, text, position);
}
