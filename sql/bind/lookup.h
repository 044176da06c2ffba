/* What a name in FROM stands for: a user's table or view, or one that is built in. */
#pragma once
#include "sql/exec/operators/source.h"
#include "sql/parse/ast.h"
#include "sql/session/session.h"
#include "storage/table/table.h"

/* One of `table`, `view` and `source` is set. */
typedef struct {
    const Table *table;
    Source *source;
    /* Parsed just now. Its positions are in the view's own text, so the binder replaces them in errors. */
    const AstQuery *view;
    AstNames view_columns; /* Names for its first columns. */
} Queryable;

/* If there is none, the error suggests the nearest name. */
MUST_USE bool lookup_queryable(const Session *session, const AstRelation *name, Arena *arena, Queryable *out,
                               Error *err);
/* The same where only a user's table will do. */
MUST_USE const Table *lookup_table(const Session *session, const AstRelation *name, Error *err);
/* The index of the column. If there is none, NO_COLUMN, and the error suggests the nearest name. */
MUST_USE int32_t lookup_column(const Schema *schema, AstName name, Error *err);
/* The rows that the statement brings, such as a COPY's, if the name stands for them. The engine supplies this. */
Source *lookup_input(const Session *session, const AstRelation *name);
/* Whether the name is in the one schema that holds users' tables. */
bool is_public(const AstRelation *name);
