/* What a name in FROM stands for: a user's table or view, or one that is built in. */
#pragma once
#include "sql/exec/operators/source.h"
#include "sql/parse/statement_ast.h"
#include "sql/session/session.h"
#include "storage/table/table.h"

/* One of `table`, `view` and `source` is set. */
typedef struct {
    const Table *table;
    Source *source;
    /* Parsed just now. Its positions are in the view's own text, so the binder replaces them in errors. */
    const AstQuery *view;
    AstNames view_columns; /* Names for its first columns. */
    bool temporary;
    bool open_to_all; /* An INSERT ONLY user may read it. */
} Queryable;

/* If there is none, the error suggests the nearest name. With `only_stored`, temporary ones are passed over. */
MUST_USE bool lookup_queryable(const Session *session, const AstRelation *name, bool only_stored, Arena *arena,
                               Queryable *out, Error *err);
/* The same where only a user's table will do. */
MUST_USE const Table *lookup_table(const Session *session, const AstRelation *name, Error *err);
/* The index of the column. If there is none, NO_COLUMN, and the error suggests the nearest name. */
MUST_USE int32_t lookup_column(const Schema *schema, AstName name, Error *err);
/* The rows that the statement brings, such as a COPY's, if the name stands for them. The engine supplies this. */
Source *lookup_input(const Session *session, const AstRelation *name);
/* Whether the name may stand for a user's stored table or view. */
bool is_public(const AstRelation *name);
/* Whether it stands for a temporary one: by its schema, or by being in `temporary`, which may be NULL. */
bool is_temporary(const Catalog *temporary, const AstRelation *name);
/* The layer of the session's catalog where the name belongs; NULL if that is neither. */
const Catalog *catalog_for_name(const Session *session, const AstRelation *name);
