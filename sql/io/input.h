/* A window that slides over the text of a file or a stream, which may be compressed. Only on the statement's thread. */
#pragma once
#include "sql/io/paths.h"

enum {
    INPUT_SLACK = 64, /* This many bytes on either side of the window can be loaded, so kernels need no edge cases. */
    INPUT_HEAD = 256 << 10, /* What is looked at to tell a file's format. */
    MAX_LINE_SIZE = 64 << 20
};

typedef struct Input Input;

/* The window starts after any byte order mark, and holds INPUT_HEAD bytes or more, or all that there is. */
MUST_USE Input *input_open(const Session *session, const File *file, Error *err);
/* Accepts NULL. */
void input_close(Input *input);

const char *input_name(const Input *input);
/* The bytes stay where they are until the next fill. The last line always ends in a line break. */
Text input_window(const Input *input);
/* Whether the window reaches the end of the text. */
bool input_at_end(const Input *input);
/* Whether the line break at the end had to be supplied. */
bool input_was_cut(const Input *input);
/* Line feed, unless lines end in a carriage return alone. */
char input_newline(const Input *input);
void input_consume(Input *input, size_t size);

/* Widens the window to at least `size` bytes, or to the end. */
MUST_USE bool input_fill(Input *input, size_t size, Error *err);
/* The same on all threads. Each piece of the window goes to `inspect`, if any, while it is in its reader's cache. */
typedef void PieceInspector(void *context, size_t index, Text piece);
MUST_USE bool input_fill_pieces(Input *input, size_t count, size_t piece_size, PieceInspector *inspect, void *context,
                                Error *err);

/* Takes the next line, without its break. It lasts until the next call. At the end `line->data` is NULL. */
MUST_USE bool input_line(Input *input, Text *line, Error *err);
/* Puts the file's name, and the number of the line that `input_line` gave last, before the error's message. */
bool input_blame_line(const Input *input, Error *err);
