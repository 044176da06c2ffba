/* A bar on standard error, if that is a terminal, for a statement that runs long. */
#pragma once
#include "client/counterdb.h"

void progress_start(const counterdb *db);
/* Erases the bar. Both may be called when there is none. */
void progress_stop(void);
/* Prints to standard error, clear of the bar. */
void progress_print(const char *text);
/* The same for whole lines that the statement's result will replace. They go with the bar, if they fit the screen. */
void progress_preview(const char *text);

double seconds_now(void);
