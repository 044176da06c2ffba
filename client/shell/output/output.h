/* Where results go. Text gathers in `pending`, so that a small result is one write and a huge one is never held. */
#pragma once
#include "client/shell/output/display.h"
#include <stdio.h>

typedef struct {
    int fd;
    FILE *stream; /* The file or the command behind `fd`; NULL for standard output. */
    bool is_command, is_file, terminal, colour;
    bool is_narrow_pipe;  /* It is widened for the first large result. */
    size_t columns, rows; /* Of the terminal, as of `output_begin`; SIZE_MAX if it is none. */
    String pending;
    bool may_page, begun; /* The second: some of this result has been written. */
    FILE *pager;
    int failure; /* The errno of a write that failed since `output_begin`. */
} Output;

void output_open_standard(Output *output);
/* A path, or "|COMMAND". False sets errno. */
bool output_open(Output *output, const char *target);
/* False, with errno, if the file could not be completed. */
bool output_close(Output *output);

/* Starts one result. If it may be paged, it is once it outgrows the screen. */
void output_begin(Output *output, bool may_page);
/* Writes what is pending, if that is much. False if nobody is reading any more. */
bool output_drain(Output *output);
/* Appends data that has not been made printable, and makes it so if a terminal will get it. Then drains. */
bool output_data(Output *output, const char *data, size_t size);
/* Writes the rest, and waits for the pager. False, with errno, if a write failed though its reader is there. */
bool output_end(Output *output);

/* Appends text in a style, where there is colour. */
void output_styled(Output *output, const char *style, const char *text);
