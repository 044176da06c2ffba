#include "client/shell/input/scanner.h"
#include <ctype.h>
#include <stdio.h>

bool is_word_byte(char byte) { return (unsigned char)byte >= 0x80 || isalnum((unsigned char)byte) || byte == '_'; }

static const char *past_comment(Scanner *scanner, const char *at) {
    do {
        bool opens = starts_with(at, "/*"), closes = starts_with(at, "*/");
        scanner->comment_depth += opens;
        scanner->comment_depth -= closes;
        at += opens || closes ? 2 : 1;
    } while (scanner->comment_depth > 0 && *at != '\0');
    return at;
}

static const char *past_quoted(Scanner *scanner, const char *at) {
    const char stops[] = {scanner->closer[0], scanner->backslash_escapes ? '\\' : '\0', '\0'};
    while (*(at += strcspn(at, stops)) != '\0') {
        if (*at == '\\' || (*at != '$' && at[1] == *at)) {
            at += at[1] != '\0' ? 2 : 1;
        } else if (starts_with(at, scanner->closer)) {
            at += strlen(scanner->closer);
            *scanner = (Scanner){0};
            break;
        } else {
            at++;
        }
    }
    return at;
}

/* The bytes that open a string or a quoted name at `text`, if one starts there. */
static size_t open_quote(Scanner *scanner, const char *text) {
    scanner->backslash_escapes = (text[0] == 'e' || text[0] == 'E') && text[1] == '\'';
    if (text[0] == '\'' || text[0] == '"' || scanner->backslash_escapes) {
        scanner->closer[0] = text[scanner->backslash_escapes];
        return 1U + scanner->backslash_escapes;
    }
    if (text[0] != '$' || isdigit((unsigned char)text[1]))
        return 0;
    size_t size = 1;
    while (is_word_byte(text[size]))
        size++;
    if (text[size] != '$' || size + 1 >= sizeof scanner->closer)
        return 0;
    memcpy(scanner->closer, text, size + 1);
    return size + 1;
}

static const char *past_token(Scanner *scanner, const char *at, TokenKind *kind) {
    *kind = TOKEN_SPACE;
    if (scanner->comment_depth > 0 || (scanner->closer[0] == '\0' && at[0] == '/' && at[1] == '*'))
        return past_comment(scanner, at);
    if (scanner->closer[0] == '\0')
        at += open_quote(scanner, at);
    if (scanner->closer[0] != '\0') {
        *kind = scanner->closer[0] == '"' ? TOKEN_NAME : TOKEN_STRING;
        return past_quoted(scanner, at);
    }
    if (at[0] == '-' && at[1] == '-')
        return strchrnul(at, '\n');
    if (isspace((unsigned char)*at))
        return skip_space(at);
    *kind = is_word_byte(*at) ? TOKEN_WORD : TOKEN_SYMBOL;
    at++;
    while (*kind == TOKEN_WORD && (is_word_byte(*at) || *at == '$'))
        at++;
    return at;
}

Token scanner_next(Scanner *scanner, const char *text) {
    Token token = {.text = text};
    token.size = (size_t)(past_token(scanner, text, &token.kind) - text);
    return token;
}

Token *scan_tokens(const char *text, size_t *count) {
    Scanner scanner = {0};
    Token *tokens = NULL;
    for (*count = 0; *text != '\0';) {
        Token token = scanner_next(&scanner, text);
        if (token.kind != TOKEN_SPACE)
            PUSH(tokens, *count, token);
        text += token.size;
    }
    return tokens;
}

bool token_is(Token token, const char *text) {
    return token.size == strlen(text) && strncasecmp(token.text, text, token.size) == 0;
}

bool token_is_among(Token token, const char *set) {
    char word[24];
    return token.size < sizeof word - 2 && snprintf(word, sizeof word, " %.*s ", (int)token.size, token.text) > 0 &&
           strcasestr(set, word) != NULL;
}

void string_put_token(String *string, Token token) {
    char quote = token.text[0] == '"' || token.text[0] == '\'' ? token.text[0] : '\0';
    for (size_t i = quote != '\0'; i < token.size; i++) {
        if (token.text[i] == quote && ++i == token.size)
            break;
        char byte = token.kind == TOKEN_WORD ? (char)tolower((unsigned char)token.text[i]) : token.text[i];
        string_add(string, &byte, 1);
    }
}
