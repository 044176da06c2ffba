/* A bar on standard error, if that is a terminal, for a statement that runs long. */
#pragma once
#include "client/counterdb.h"

void progress_start(const counterdb *db);
/* Erases the bar. Both may be called when there is none. */
void progress_stop(void);
/* Prints to standard error, clear of the bar. */
void progress_print(const char *text);

double seconds_now(void);
