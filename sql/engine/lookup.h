/* The look-ups that need a running statement. */
#pragma once
#include "sql/bind/lookup.h"
#include "sql/engine/connection.h"

/* Binds a view to learn its fields; they are NULL if it does not bind. Fails only for want of memory or time.
 * Any thread may call it. */
MUST_USE bool lookup_view_fields(const Session *session, const AstRelation *name, Arena *arena, Description *out,
                                 Error *err);
