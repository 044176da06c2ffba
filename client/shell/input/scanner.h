/* Just enough of SQL's spelling to find where statements end, and the words that completion looks at. */
#pragma once
#include "client/shell/string_buffer.h"

typedef enum {
    TOKEN_SPACE, /* Comments too. */
    TOKEN_WORD,
    TOKEN_NAME,   /* In double quotes. */
    TOKEN_STRING, /* In any other quotes. */
    TOKEN_SYMBOL  /* One byte. */
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *text;
    size_t size;
} Token;

/* What is still open where the text so far ends. Start from {0}. */
typedef struct {
    char closer[72]; /* The quote or the $tag$ that will end the string. */
    bool backslash_escapes;
    size_t comment_depth;
} Scanner;

/* The token at the start of `text`, which is not empty and ends in a NUL. */
Token scanner_next(Scanner *scanner, const char *text);
static inline bool scanner_is_open(const Scanner *scanner) { return scanner->closer[0] || scanner->comment_depth > 0; }

/* A whole text's tokens, without its spaces. The caller frees them. */
Token *scan_tokens(const char *text, size_t *count);
/* Whether it is this word, in any letter case, or this symbol. */
bool token_is(Token token, const char *text);
/* `set` has a space before and after each. */
bool token_is_among(Token token, const char *set);
/* Appends what a word or a quoted token stands for: a word in lower case, the others without their quotes. */
void string_put_token(String *string, Token token);
bool is_word_byte(char byte);
