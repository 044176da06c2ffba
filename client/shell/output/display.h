/* Text as a terminal shows it: how wide it is, and how to make it harmless. */
#pragma once
#include "client/shell/string_buffer.h"

#define STYLE_PLAIN "\033[0m"
#define STYLE_BOLD "\033[1m"
#define STYLE_DIM "\033[2m"
#define STYLE_ERROR "\033[1;31m"

/* Whether `fd` is a terminal that understands escape sequences; and whether its user wants colour too. */
bool display_is_capable(int fd);
bool display_has_colour(int fd);

/* Appends text with its control characters, and bytes that are not UTF-8, spelt out as \x1B. Newlines stay. */
void string_add_printable(String *string, const char *text, size_t size);
/* The same with newlines spelt out too. */
void string_put_one_line(String *string, const char *text);

/* These take printable text without newlines. */
size_t display_width(const char *text, size_t size);
/* The bytes of the longest prefix that fits in `width` columns. */
size_t display_prefix(const char *text, size_t size, size_t width);
/* Appends exactly `width` columns: the text with spaces after it, or its start and an ellipsis. */
void string_put_fitted(String *string, const char *text, size_t width);
