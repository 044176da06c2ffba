#include "sql/parse/lexer.h"
#include "sql/parse/parser.h"
#include "storage/base/text_scan.h"
#include "storage/base/utf8.h"

static bool starts_word(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || (c & 0x80) != 0; }
static bool continues_word(char c) { return starts_word(c) || ascii_is_digit(c) || c == '$'; }
static bool is_one_of(char c, const char *set) { return c != '\0' && strchr(set, c) != NULL; }
static char lower(char c) { return c >= 'A' && c <= 'Z' ? (char)(c | 0x20) : c; }
static bool pair_at(const char *at, const char *end, const char *pair) {
    return end - at >= 2 && at[0] == pair[0] && at[1] == pair[1];
}

/* The size of a no-break space, a zero-width one or a byte order mark, as in pasted and saved text; else 0. */
static size_t unseen_space_at(const char *at, const char *end) {
    if (at == end || (*at & 0x80) == 0)
        return 0;
    if (pair_at(at, end, "\xc2\xa0"))
        return 2;
    return end - at >= 3 && (memcmp(at, "\xe2\x80\x8b", 3) == 0 || memcmp(at, "\xef\xbb\xbf", 3) == 0) ? 3 : 0;
}

/* Each of the scanners gives the end of what starts at `at`; NULL if it never ends. */

static const char *scan_block_comment(const char *at, const char *end) {
    for (size_t depth = 0; at < end;) {
        bool opens = pair_at(at, end, "/*"), closes = pair_at(at, end, "*/");
        at += opens || closes ? 2 : 1;
        depth = depth + opens - closes;
        if (depth == 0)
            return at;
    }
    return NULL;
}

/* Stops at a comment that never ends. */
static const char *skip_space(const char *at, const char *end) {
    for (const char *next = at; next != NULL;) {
        at = next;
        while (at < end && ascii_is_space(*at))
            at++;
        if (unseen_space_at(at, end) > 0)
            next = at + unseen_space_at(at, end);
        else if (pair_at(at, end, "--"))
            for (next = at; next < end && *next != '\n' && *next != '\r';)
                next++;
        else
            next = pair_at(at, end, "/*") ? scan_block_comment(at, end) : NULL;
    }
    return at;
}

static const char *scan_quoted(const char *at, const char *end, bool backslashes) {
    for (char quote = *at++; at < end; at++) {
        if (*at == quote && (at + 1 == end || at[1] != quote))
            return at + 1;
        if ((*at == quote || (backslashes && *at == '\\')) && at + 1 < end)
            at++;
    }
    return NULL;
}

static const char *scan_word(const char *at, const char *end) {
    while (at < end && continues_word(*at) && unseen_space_at(at, end) == 0)
        at++;
    return at;
}

static const char *scan_digits(const char *at, const char *end) {
    while (at < end &&
           (ascii_is_digit(*at) || (*at == '_' && ascii_is_digit(at[-1]) && at + 1 < end && ascii_is_digit(at[1]))))
        at++;
    return at;
}

static const char *scan_number(const char *at, const char *end, TokenKind *kind) {
    *kind = TOKEN_INTEGER;
    if (*at == '0' && end - at > 2 && at[1] > '9' && is_one_of(lower(at[1]), "xob"))
        return scan_word(at, end);
    at = scan_digits(at, end);
    if (at < end && *at == '.') {
        *kind = TOKEN_DECIMAL;
        at = scan_digits(at + 1, end);
    }
    if (at == end || !starts_word(*at))
        return at;
    const char *exponent = at + 1 + (at + 1 < end && is_one_of(at[1], "+-"));
    if (lower(*at) == 'e' && exponent < end && ascii_is_digit(*exponent)) {
        *kind = TOKEN_DECIMAL;
        at = scan_digits(exponent, end);
    }
    const char *after = scan_word(at, end);
    *kind = after > at ? TOKEN_JUNK : *kind;
    return after;
}

static const char *scan_dollar(const char *start, const char *end, TokenKind *kind) {
    const char *at = start + 1;
    if (at < end && ascii_is_digit(*at)) {
        at = scan_digits(at, end);
        *kind = scan_word(at, end) > at ? TOKEN_JUNK : TOKEN_PARAMETER;
        return at;
    }
    while (at < end && *at != '$' && continues_word(*at))
        at++;
    *kind = at < end && *at == '$' ? TOKEN_STRING : TOKEN_JUNK;
    if (*kind == TOKEN_JUNK)
        return at;
    size_t tag_size = (size_t)(++at - start);
    const char *closing = memmem(at, (size_t)(end - at), start, tag_size);
    return closing != NULL ? closing + tag_size : NULL;
}

/* An operator ends in + or - only if it holds a character that standard SQL has no use for, so `a<-1` compares. */
static const char *scan_operator(const char *start, const char *end) {
    const char *at = start;
    bool exotic = false;
    for (; at < end && at - start < SPELLING_SIZE - 1 && is_one_of(*at, "+-*/<>=~!@#%^&|"); at++) {
        if (at > start && (pair_at(at, end, "--") || pair_at(at, end, "/*")))
            break;
        exotic |= is_one_of(*at, "~!@#%^&|");
    }
    while (!exotic && at - start > 1 && (at[-1] == '+' || at[-1] == '-'))
        at--;
    return at;
}

static const char *scan_token(const char *at, const char *end, TokenKind *kind) {
    char next = at + 1 < end ? at[1] : '\0';
    *kind = TOKEN_PUNCTUATION;
    switch (*at) {
    case ',':
    case '(':
    case ')':
    case '[':
    case ']':
    case ';': return at + 1;
    case ':': return at + 1 + (next == ':' || next == '=');
    case '.': return ascii_is_digit(next) ? scan_number(at, end, kind) : at + 1;
    case '0' ... '9': return scan_number(at, end, kind);
    case '?': *kind = TOKEN_PARAMETER; return at + 1;
    case '$': return scan_dollar(at, end, kind);
    case '\'': *kind = TOKEN_STRING; return scan_quoted(at, end, false);
    case '"': *kind = TOKEN_QUOTED_NAME; return scan_quoted(at, end, false);
    default: break;
    }
    if (next == '\'' && is_one_of(lower(*at), "ex")) {
        *kind = lower(*at) == 'e' ? TOKEN_STRING : TOKEN_HEX_STRING;
        return scan_quoted(at + 1, end, *kind == TOKEN_STRING);
    }
    if (starts_word(*at)) {
        *kind = TOKEN_WORD;
        return scan_word(at, end);
    }
    if (pair_at(at, end, "/*"))
        return NULL;
    const char *after = scan_operator(at, end);
    *kind = after > at ? TOKEN_OPERATOR : TOKEN_JUNK;
    return MAX(after, at + 1);
}

void lex(const char *from, const char *end, Token *token) {
    const char *start = skip_space(from, end);
    TokenKind kind = TOKEN_END;
    const char *after = start < end ? scan_token(start, end, &kind) : end;
    size_t size = (size_t)((after != NULL ? after : end) - start);
    *token = (Token){.kind = after != NULL ? kind : TOKEN_UNTERMINATED, .text = {start, size}};
    if (after != NULL && size < SPELLING_SIZE &&
        (kind == TOKEN_WORD || kind == TOKEN_OPERATOR || kind == TOKEN_PUNCTUATION))
        for (size_t i = 0; i < size; i++)
            token->spelling[i] = lower(start[i]);
}

size_t sql_statement_length(Text sql) {
    Token token = {.text = {sql.data, 0}};
    while (sql.size > 0) {
        lex(token_end(&token), sql.data + sql.size, &token);
        if (token.spelling[0] == ';')
            return (size_t)(token_end(&token) - sql.data);
        if (token.kind == TOKEN_END)
            break;
    }
    return 0;
}

bool sql_mentions(Text sql, const char *name) {
    Token token = {.text = {sql.data, 0}};
    do {
        lex(token_end(&token), sql.data + sql.size, &token);
        size_t quotes = token.kind == TOKEN_QUOTED_NAME || token.kind == TOKEN_STRING;
        if (text_is((Text){token.text.data + quotes, token.text.size - 2 * quotes}, name))
            return true;
    } while (token.kind != TOKEN_END);
    return strchr(name, '"') != NULL;
}

/* Takes up to `most` digits from the front of `*text`, and gives their number. */
static size_t take_digits(Text *text, unsigned base, size_t most, uint32_t *value) {
    size_t count = 0;
    for (*value = 0; count < MIN(most, text->size) && digit_value(text->data[count]) < base; count++)
        *value = *value * base + digit_value(text->data[count]);
    *text = text_from(*text, count);
    return count;
}

/* Takes what follows \u or \U, with the second half of a surrogate pair. 0 if that is no character. */
static uint32_t take_code_point(Text *text, size_t digits) {
    uint32_t code = 0, low = 0;
    if (take_digits(text, 16, digits, &code) != digits || code > 0x10ffff)
        return 0;
    if (code >> 10 != 0xd800 >> 10 || !pair_at(text->data, text->data + text->size, "\\u"))
        return code;
    *text = text_from(*text, 2);
    bool paired = take_digits(text, 16, 4, &low) == 4 && low >> 10 == 0xdc00 >> 10;
    return paired ? 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff)) : 0;
}

/* Takes what follows a backslash. A bad escape leaves a NUL, which no text may hold. */
static char *put_escape(char *out, Text *text) {
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    uint32_t code = 0;
    if (take_digits(text, 8, 3, &code) == 0) {
        char letter = text->data[0];
        *text = text_from(*text, 1);
        if (lower(letter) == 'u')
            return out + utf8_encode(take_code_point(text, letter == 'u' ? 4 : 8), out);
        if (letter != 'x' || take_digits(text, 16, 2, &code) == 0)
            code = (uint8_t)(is_one_of(letter, letters) ? controls[strchr(letters, letter) - letters] : letter);
    }
    *out = (char)code;
    return out + 1;
}

static char *put_escaped(char *out, Text text) {
    while (text.size > 0) {
        char c = text.data[0];
        text = text_from(text, c == '\'' ? 2 : 1);
        if (c == '\\')
            out = put_escape(out, &text);
        else
            *out++ = c;
    }
    return out;
}

static char *put_quoted(char *out, Text text, char quote) {
    for (size_t i = 0; i < text.size; i += 1 + (text.data[i] == quote))
        *out++ = text.data[i];
    return out;
}

bool token_decode(const Token *token, Arena *arena, Text *out, Error *err) {
    const char *data = token->text.data;
    size_t size = token->text.size;
    char *start = arena_alloc(arena, size + 1, err), *end = start;
    if (start == NULL)
        return false;
    if (token->kind == TOKEN_WORD) {
        for (size_t i = 0; i < size; i++)
            *end++ = lower(data[i]);
    } else if (data[0] == '$') {
        size_t tag_size = (size_t)((const char *)memchr(data + 1, '$', size - 1) - data) + 1;
        end = mempcpy(start, data + tag_size, size - 2 * tag_size);
    } else if (lower(data[0]) == 'e') {
        end = put_escaped(start, (Text){data + 2, size - 3});
        if (text_valid_prefix((Text){start, (size_t)(end - start)}) != (size_t)(end - start))
            return error_set(err, SQLSTATE_INVALID_ENCODING, "an escape in this string gives no valid UTF-8 character");
    } else {
        end = put_quoted(start, (Text){data + 1, size - 2}, data[0]);
    }
    *end = '\0';
    *out = (Text){start, (size_t)(end - start)};
    return true;
}
