/* Just enough of SQL's spelling to find where statements end, and the words that completion looks at. */
#pragma once
#include "client/shell/string_buffer.h"

typedef enum {
    PIECE_SPACE, /* Comments too. */
    PIECE_WORD,
    PIECE_NAME,   /* In double quotes. */
    PIECE_STRING, /* In any other quotes. */
    PIECE_SYMBOL  /* One byte. */
} PieceKind;

typedef struct {
    PieceKind kind;
    const char *text;
    size_t size;
} Piece;

/* What is still open where the text so far ends. Start from {0}. */
typedef struct {
    char closer[72]; /* The quote or the $tag$ that will end the string. */
    bool backslash_escapes;
    size_t comment_depth;
} Scanner;

/* The piece at the start of `text`, which is not empty and ends in a NUL. */
Piece scanner_next(Scanner *scanner, const char *text);
static inline bool scanner_is_open(const Scanner *scanner) { return scanner->closer[0] || scanner->comment_depth > 0; }

/* A whole text's pieces, without its spaces. The caller frees them. */
Piece *scan_pieces(const char *text, size_t *count);
/* Whether it is this word, in any letter case, or this symbol. */
bool piece_is(Piece piece, const char *text);
/* `set` has a space before and after each. */
bool piece_is_among(Piece piece, const char *set);
/* Appends what a word or a quoted piece stands for: a word in lower case, the others without their quotes. */
void string_put_piece(String *string, Piece piece);
bool is_word_byte(char byte);
