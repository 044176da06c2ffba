/* The tree of a whole statement. What ast.h says of its trees holds here too. */
#pragma once
#include "sql/parse/ast.h"
#include "sql/session/access.h"

typedef struct AstStatement AstStatement;

/* `name`, `name value` or `name = value`. A value is kept as text, whether it was a string, a number or a word; the
 * items of a list are joined with commas. */
typedef struct {
    AstName name;
    const char *value; /* NULL if there was none. */
    uint32_t value_position;
} AstOption;

typedef struct {
    AstOption *items;
    uint32_t count;
} AstOptions;

typedef struct {
    AstName name;
    AstType type;
    bool not_null;
    CounterKind counter;
    AstName over;
    UInt128 wraps_at;
    const char *default_sql; /* The DEFAULT expression's text, or NULL. */
    uint32_t default_position;
} AstColumn;

/* PRIMARY KEY or UNIQUE, whether written on a column or on the table. */
typedef struct {
    const char *name; /* Or NULL. */
    bool primary;
    AstNames columns;
} AstUnique;

typedef struct {
    AstColumn *columns;
    uint32_t column_count;
    AstUnique *uniques;
    uint32_t unique_count;
} AstTableDefinition;

typedef struct {
    AstName column;
    Ast *value;
} AstAssignment;

/* ON CONFLICT. With neither `columns` nor `constraint`, it is about all the table's keys. */
typedef struct {
    uint32_t position;
    AstNames columns;
    AstName constraint;
    const AstStatement *update; /* DO UPDATE, as an UPDATE of the table FROM the rows in conflict; or NULL. */
} AstConflict;

/* An INSERT, UPDATE or DELETE within WITH. Its CTE, if it has RETURNING, reads the input called `input`. */
typedef struct {
    const char *input;
    const AstStatement *statement;
} AstChange;

/* An input is rows that a statement brings with it. It is named in this schema, which no SQL can spell. */
#define INPUT_SCHEMA ""
#define TEMPORARY_SCHEMA "pg_temp"

typedef enum { ON_COMMIT_PRESERVE, ON_COMMIT_DELETE, ON_COMMIT_DROP } CommitAction;

typedef enum {
    ALTER_ADD_COLUMN,
    ALTER_DROP_COLUMN,
    ALTER_RENAME_COLUMN,
    ALTER_COLUMN_TYPE,
    ALTER_COLUMN_DEFAULT,
    ALTER_COLUMN_NOT_NULL,
    ALTER_COLUMN_COUNTER,
    ALTER_RENAME_TABLE,
    ALTER_ADD_UNIQUE,
    ALTER_DROP_CONSTRAINT,
    ALTER_SET_OPTIONS,
    ALTER_RESET_OPTIONS
} AlterKind;

typedef struct {
    AlterKind kind;
    bool conditional;              /* IF EXISTS or IF NOT EXISTS, on the column. */
    AstName column, new_name;      /* To drop, alter or rename. The first names a constraint too. */
    AstColumn altered;             /* ALTER COLUMN: only the part that `kind` names. */
    Ast *using;                    /* Or NULL. */
    AstTableDefinition definition; /* What to add. */
    AstOptions options;
} AstAlteration;

typedef enum {
    STATEMENT_EMPTY, /* Nothing but space and comments. */
    STATEMENT_QUERY,
    STATEMENT_WRITING_QUERY, /* One with `changes`. */
    STATEMENT_INSERT,
    STATEMENT_UPDATE,
    STATEMENT_DELETE,
    STATEMENT_TRUNCATE,
    STATEMENT_COPY_FROM,
    STATEMENT_COPY_TO,
    STATEMENT_IMPORT,
    STATEMENT_CREATE_TABLE,
    STATEMENT_CREATE_TABLE_AS,
    STATEMENT_CREATE_VIEW,
    STATEMENT_CREATE_INDEX,
    STATEMENT_CREATE_METRIC,
    STATEMENT_ALTER_TABLE,
    STATEMENT_DROP_TABLE,
    STATEMENT_DROP_VIEW,
    STATEMENT_DROP_INDEX,
    STATEMENT_DROP_METRIC,
    STATEMENT_BEGIN,
    STATEMENT_SET_TRANSACTION,
    STATEMENT_COMMIT,
    STATEMENT_ROLLBACK,
    STATEMENT_SAVEPOINT,
    STATEMENT_RELEASE,
    STATEMENT_ROLLBACK_TO,
    STATEMENT_SET,
    STATEMENT_RESET,
    STATEMENT_SHOW,
    STATEMENT_PREPARE,
    STATEMENT_EXECUTE,
    STATEMENT_DEALLOCATE,
    STATEMENT_DISCARD,
    STATEMENT_DISCARD_TEMPORARY,
    STATEMENT_UNLISTEN, /* There is no LISTEN, but pools send it to reset a connection. */
    STATEMENT_DECLARE,
    STATEMENT_FETCH,
    STATEMENT_CLOSE,
    STATEMENT_EXPLAIN,
    STATEMENT_VACUUM, /* ANALYZE too. */
    STATEMENT_CHECKPOINT,
    STATEMENT_BACKUP,
    STATEMENT_CREATE_USER,
    STATEMENT_ALTER_USER,
    STATEMENT_DROP_USER,
    STATEMENT_KIND_COUNT
} StatementKind;

/* Each kind uses the fields that its syntax has, and the rest are zero. */
struct AstStatement {
    StatementKind kind;
    Text sql;                 /* Its own text, without the semicolon. This alone borrows. */
    uint32_t parameter_count; /* The highest $n. */

    AstRelation table;      /* The one that it creates, changes or copies. */
    AstRelation *relations; /* DROP, TRUNCATE, VACUUM */
    uint32_t relation_count;
    AstName name;     /* A savepoint, setting, prepared statement, cursor, index, metric or user; absent for ALL. */
    AstName alias;    /* INSERT, UPDATE, DELETE */
    AstNames columns; /* After the table's or the view's name. */
    AstQuery *query;  /* NULL for INSERT ... DEFAULT VALUES. */
    Text query_sql;   /* CREATE VIEW, or a metric's expression; borrows likewise. */
    AstOptions options;
    const char *path;  /* NULL for STDIN and STDOUT. */
    const char *value; /* SET, or NULL for DEFAULT; a user's password. */

    bool conditional; /* IF EXISTS, IF NOT EXISTS */
    bool or_replace, cascade, unique, local, analyze, with_no_data, with_hold, higher_is_better;
    const char *isolation; /* The level in lower case, or NULL. */
    AccessMode access;     /* Of a transaction or a user. */

    AstTableDefinition definition;
    AstRelation like; /* CREATE TABLE name (LIKE this [INCLUDING ALL]) */
    bool including_all;
    CommitAction on_commit;
    AstAlteration *alterations;
    uint32_t alteration_count;

    AstAssignment *assignments;
    uint32_t assignment_count;
    AstFromList from; /* UPDATE ... FROM, DELETE ... USING */
    Ast *where;
    const AstQuery *with; /* INSERT, UPDATE, DELETE: a query that has only its CTEs; or NULL. */
    AstChange *changes;
    uint32_t change_count;
    const AstConflict *conflict; /* Or NULL. */
    AstTarget *returning;
    uint32_t returning_count;

    AstStatement *inner; /* EXPLAIN, PREPARE */
    AstType *parameter_types;
    uint32_t parameter_type_count;
    AstList arguments;    /* EXECUTE */
    uint64_t fetch_count; /* UINT64_MAX for ALL. */
};
