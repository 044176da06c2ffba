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

static const char *past_piece(Scanner *scanner, const char *at, PieceKind *kind) {
    *kind = PIECE_SPACE;
    if (scanner->comment_depth > 0 || (scanner->closer[0] == '\0' && at[0] == '/' && at[1] == '*'))
        return past_comment(scanner, at);
    if (scanner->closer[0] == '\0')
        at += open_quote(scanner, at);
    if (scanner->closer[0] != '\0') {
        *kind = scanner->closer[0] == '"' ? PIECE_NAME : PIECE_STRING;
        return past_quoted(scanner, at);
    }
    if (at[0] == '-' && at[1] == '-')
        return strchrnul(at, '\n');
    if (isspace((unsigned char)*at))
        return skip_space(at);
    *kind = is_word_byte(*at) ? PIECE_WORD : PIECE_SYMBOL;
    at++;
    while (*kind == PIECE_WORD && (is_word_byte(*at) || *at == '$'))
        at++;
    return at;
}

Piece scanner_next(Scanner *scanner, const char *text) {
    Piece piece = {.text = text};
    piece.size = (size_t)(past_piece(scanner, text, &piece.kind) - text);
    return piece;
}

Piece *scan_pieces(const char *text, size_t *count) {
    Scanner scanner = {0};
    Piece *pieces = NULL;
    for (*count = 0; *text != '\0';) {
        Piece piece = scanner_next(&scanner, text);
        if (piece.kind != PIECE_SPACE)
            PUSH(pieces, *count, piece);
        text += piece.size;
    }
    return pieces;
}

bool piece_is(Piece piece, const char *text) {
    return piece.size == strlen(text) && strncasecmp(piece.text, text, piece.size) == 0;
}

bool piece_is_among(Piece piece, const char *set) {
    char word[24];
    return piece.size < sizeof word - 2 && snprintf(word, sizeof word, " %.*s ", (int)piece.size, piece.text) > 0 &&
           strcasestr(set, word) != NULL;
}

void string_put_piece(String *string, Piece piece) {
    char quote = piece.text[0] == '"' || piece.text[0] == '\'' ? piece.text[0] : '\0';
    for (size_t i = quote != '\0'; i < piece.size; i++) {
        if (piece.text[i] == quote && ++i == piece.size)
            break;
        char byte = piece.kind == PIECE_WORD ? (char)tolower((unsigned char)piece.text[i]) : piece.text[i];
        string_add(string, &byte, 1);
    }
}
