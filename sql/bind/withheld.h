/* What the binder keeps from an INSERT ONLY user: all but that which is marked `open_to_all`. A table gives its
 * columns, which a writer needs, but never enters a plan, so neither its rows nor its statistics can be reached. */
#pragma once
#include "sql/bind/lookup.h"

/* Replaces a table with a source that has its columns, and fails if it is run. */
MUST_USE bool withhold_relation(const Session *session, const AstRelation *name, Queryable *found, Arena *arena,
                                Error *err);
/* Fails if the source stands for a withheld table. */
MUST_USE bool check_not_withheld(const Session *session, const Source *source, Error *err);
/* `function` is the first overload of its name. */
MUST_USE bool check_may_call(const Session *session, const Function *function, Error *err);
