/* The parts of a report, in HTML. Each takes users' text as it comes, and writes it so that it stays text. */
#pragma once
#include "client/shell/output/digest.h"

/* The page may load nothing and run nothing. */
void page_begin(String *html, const char *title);
void page_end(String *html);
/* `tag` may have attributes after a space. */
void page_element(String *html, const char *tag, const char *text);
/* A table for each heading, and next to it the table of `beside` with that heading. `beside` may be NULL. */
void page_tables(String *html, const Digest *digest, const Digest *beside);
/* The same as trees of bars, from TOPDOWN_COLUMNS. */
void page_trees(String *html, const Digest *digest);
