/* For readers that need more than one pass. */
#pragma once
#include "sql/io/paths.h"

/* Copies streams and pipes into unnamed temporary files, so that they too can be opened again and again until the
 * statement ends. */
MUST_USE bool files_keep(const Session *session, Files *files, Arena *arena, Error *err);
/* The same for files that come end to end in the client's stream. `parts` has "SIZE,MODIFIED,LENGTH,NAME" for each,
 * with nothing between: its bytes, its timestamp, and the bytes of its name. The last file takes all that is left. */
MUST_USE bool files_receive(const Session *session, const char *parts, Arena *arena, Files *out, Error *err);
/* For a reader function, after `files_find`. A write that would wait for them under the turn fails here, and is run
 * again once they have been kept; `files` then gets the copies. A reader that `streams` reads nothing until it is run.
 * The engine supplies this. */
MUST_USE bool files_await(const Session *session, const char *pattern, bool streams, Files *files, Error *err);
