/* The parser's token stream, its errors, and the rules for names. */
#include "sql/parse/grammar.h"
#include <stdarg.h>
#include <stdio.h>

static const char *text_end(const Parser *p) { return p->sql.data + p->sql.size; }

void parser_start(Parser *p, Text sql, size_t offset, Arena *arena, Error *err) {
    *p = (Parser){.sql = sql.size > 0 ? sql : text_of(""), .arena = arena, .err = err};
    p->start = p->token.text.data = p->sql.data + offset;
    advance(p);
}

static void refuse_token(Parser *p) {
    Text text = p->token.text;
    if (p->token.kind == TOKEN_UNTERMINATED)
        refuse_at(p, here(p), SQLSTATE_SYNTAX_ERROR, "unterminated %s",
                  text.data[0] == '/'   ? "comment"
                  : text.data[0] == '"' ? "quoted name"
                                        : "quoted string");
    else if (p->token.kind != TOKEN_JUNK)
        refuse_at(p, 0, SQLSTATE_LIMIT_EXCEEDED, "statement is longer than the limit of %d MB",
                  MAX_STATEMENT_SIZE >> 20);
    else if (text.size > 1 && text.data[0] != '$')
        refuse_at(p, here(p), SQLSTATE_SYNTAX_ERROR, "trailing junk after number at or near \"%.*s\"", TEXT_ARGS(text));
    else
        syntax_error(p, text.data[0] == '`' ? "double quotes around a name" : NULL);
}

void advance(Parser *p) {
    if (p->failed)
        return;
    p->previous_end = token_end(&p->token);
    lex(p->previous_end, text_end(p), &p->token);
    if (UNLIKELY(p->token.kind >= TOKEN_UNTERMINATED || token_end(&p->token) - p->start > MAX_STATEMENT_SIZE))
        refuse_token(p);
}

Token peek(const Parser *p) {
    Token next = p->token;
    if (!p->failed)
        lex(token_end(&p->token), text_end(p), &next);
    return next;
}

bool next_is(const Parser *p, const char *spelling) { return strcmp(peek(p).spelling, spelling) == 0; }

/* If the token is the phrase's first word, the rest of the phrase; else NULL. */
static const char *match_word(const Token *token, const char *phrase) {
    const char *spelling = token->spelling;
    for (; *spelling != '\0' && *spelling == *phrase; spelling++)
        phrase++;
    return *spelling != '\0' ? NULL : *phrase == ' ' ? phrase + 1 : *phrase == '\0' ? phrase : NULL;
}

bool take_phrase(Parser *p, const char *phrase) {
    const char *rest = match_word(&p->token, phrase);
    for (Token token = p->token; rest != NULL && *rest != '\0'; rest = match_word(&token, rest))
        lex(token_end(&token), text_end(p), &token);
    if (rest != NULL)
        expect(p, phrase);
    return rest != NULL;
}

static const char *shout(Text word, char out[SPELLING_SIZE]) {
    size_t size = MIN(word.size, SPELLING_SIZE - 1);
    for (size_t i = 0; i < size; i++)
        out[i] = word.data[i] >= 'a' && word.data[i] <= 'z' ? (char)(word.data[i] - 'a' + 'A') : word.data[i];
    out[size] = '\0';
    return out;
}

void expect(Parser *p, const char *phrase) {
    for (const char *rest = NULL; *phrase != '\0'; phrase = rest) {
        rest = match_word(&p->token, phrase);
        if (rest == NULL) {
            char word[SPELLING_SIZE], quoted[SPELLING_SIZE + 2];
            snprintf(quoted, sizeof quoted, "\"%s\"", shout((Text){phrase, strcspn(phrase, " ")}, word));
            syntax_error(p, *phrase >= 'a' ? word : quoted);
            return;
        }
        advance(p);
    }
}

bool give_up(Parser *p, uint32_t position) {
    p->failed = true;
    p->token = (Token){.kind = TOKEN_END, .text = {p->token.text.data, 0}};
    return error_at(p->err, position);
}

bool refuse_at(Parser *p, uint32_t position, const char *sqlstate, const char *format, ...) {
    if (p->failed)
        return false;
    char message[sizeof p->err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_set(p->err, sqlstate, "%s", message);
    return give_up(p, position);
}

static bool suggest_keyword(const Token *token, Error *err) {
    if (token->kind != TOKEN_WORD || token->text.size < 3 || is_keyword(token->spelling))
        return false;
    Nearest nearest = {.wanted = token->text};
    for (size_t size = SPELLING_SIZE; size > 0;
         size--) /* Of two equally near keywords, prefer the longer: most typos drop a letter. */
        for (size_t i = 0; sql_keyword(i) != NULL; i++)
            if (strlen(sql_keyword(i)) == size)
                nearest_offer(&nearest, sql_keyword(i));
    char word[SPELLING_SIZE];
    if (nearest.best == NULL || nearest.distance > 1 + token->text.size / 8)
        return false;
    error_hint(err, "Did you mean %s instead of \"%.*s\"?", shout(text_of(nearest.best), word), TEXT_ARGS(token->text));
    return true;
}

static const char a_name[] = "a name";

bool syntax_error(Parser *p, const char *expected) {
    if (p->failed)
        return false;
    if (p->token.kind == TOKEN_END)
        error_set(p->err, SQLSTATE_SYNTAX_ERROR, "syntax error at end of input");
    else
        error_set(p->err, SQLSTATE_SYNTAX_ERROR, "syntax error at or near \"%.*s\"", TEXT_ARGS(p->token.text));
    bool after_alias = p->bare_alias.text.size > 0 && token_end(&p->bare_alias) == p->previous_end;
    bool suggested = (after_alias && suggest_keyword(&p->bare_alias, p->err)) || suggest_keyword(&p->token, p->err);
    if (expected == a_name && is_reserved(p->token.spelling))
        error_hint(p->err, "Expected a name. To use this reserved word as one, put it in double quotes.");
    else if (!suggested && expected != NULL)
        error_hint(p->err, "Expected %s.", expected);
    return give_up(p, here(p));
}

bool unsupported(Parser *p, const char *feature, const char *hint) {
    if (p->failed)
        return false;
    refuse_at(p, here(p), SQLSTATE_FEATURE_NOT_SUPPORTED, "%s is not supported", feature);
    return hint != NULL && error_hint(p->err, "%s", hint);
}

void limit_count(Parser *p, size_t count, size_t most, const char *things) {
    if (count > most)
        refuse_at(p, here(p), SQLSTATE_LIMIT_EXCEEDED, "too many %s: the limit is %zu", things, most);
}

static void check_depth(Parser *p, uint32_t depth) {
    if (depth > MAX_DEPTH)
        refuse_at(p, here(p), SQLSTATE_TOO_COMPLEX,
                  "statement is nested too deeply: the limit is %d levels of expressions, or %d of queries", MAX_DEPTH,
                  MAX_DEPTH / QUERY_DEPTH);
}

void descend(Parser *p, uint32_t levels) { check_depth(p, p->depth += levels); }

void reach_height(Parser *p, uint32_t height) {
    p->tallest = MAX(p->tallest, height);
    check_depth(p, height);
}

void *keep(Parser *p, const void *data, size_t size) {
    void *copy = p->failed ? NULL : arena_copy(p->arena, data, size, p->err);
    if (copy == NULL)
        give_up(p, 0);
    return copy;
}

static Text take_decoded(Parser *p) {
    Text text = text_of("");
    if (!token_decode(&p->token, p->arena, &text, p->err))
        give_up(p, here(p));
    advance(p);
    return text;
}

bool at_name(const Parser *p) {
    return p->token.kind == TOKEN_QUOTED_NAME || (p->token.kind == TOKEN_WORD && !is_reserved(p->token.spelling));
}

AstName parse_label(Parser *p) {
    uint32_t position = here(p);
    if (p->token.kind != TOKEN_WORD && p->token.kind != TOKEN_QUOTED_NAME) {
        syntax_error(p, a_name);
        return (AstName){"", position};
    }
    Text name = take_decoded(p);
    if (name.size == 0)
        refuse_at(p, position, SQLSTATE_SYNTAX_ERROR, "a quoted name cannot be empty");
    if (name.size > MAX_NAME_SIZE)
        refuse_at(p, position, SQLSTATE_LIMIT_EXCEEDED, "name is longer than the limit of %d bytes", MAX_NAME_SIZE);
    return (AstName){name.data, position};
}

AstName parse_name(Parser *p) {
    if (!at_name(p))
        syntax_error(p, a_name);
    return parse_label(p);
}

AstNames parse_name_list(Parser *p) {
    AstNames names = {0};
    expect(p, "(");
    do
        PUSH(p, names.items, names.count, parse_name(p));
    while (take(p, ","));
    limit_count(p, names.count, MAX_COLUMNS, "columns");
    expect(p, ")");
    return names;
}

AstRelation parse_relation(Parser *p) {
    AstName first = parse_name(p);
    AstRelation relation = {.name = first.text, .position = first.position};
    for (int parts = 1; parts < 3 && take(p, ".");
         parts++) { /* In a name of three parts, the first is the database, and is ignored. */
        relation.schema = relation.name;
        relation.name = parse_label(p).text;
    }
    return relation;
}

AstName parse_alias(Parser *p) {
    if (take(p, "as"))
        return parse_label(p);
    if (!at_name(p) || at(p, "qualify"))
        return (AstName){0};
    p->bare_alias = p->token;
    return parse_label(p);
}

Text parse_string(Parser *p) {
    if (p->token.kind == TOKEN_STRING)
        return take_decoded(p);
    syntax_error(p, "a string in single quotes");
    return text_of("");
}

UInt128 parse_unsigned(Parser *p, UInt128 most) {
    if (p->token.kind != TOKEN_INTEGER)
        syntax_error(p, "a whole number");
    const Ast *number = parse_number(p);
    if (number == NULL)
        return 0;
    UInt128 value = number->type == TYPE_NUMERIC ? (UInt128)number->literal.wide : number->literal.u;
    if (number->type == TYPE_DOUBLE || value > most)
        return refuse_at(p, number->position, SQLSTATE_OUT_OF_RANGE, "number is out of range");
    return value;
}
