/* CREATE, ALTER and DROP. */
#include "sql/parse/grammar.h"

static void parse_counter(Parser *p, AstColumn *column) {
    if (column->counter != COUNTER_NONE)
        refuse_at(p, here(p), SQLSTATE_INVALID_TABLE_DEFINITION, "a column can be DELTA or CUMULATIVE only once");
    column->counter = at(p, "delta") ? COUNTER_DELTA : COUNTER_CUMULATIVE;
    advance(p);
    if (column->counter == COUNTER_DELTA && take(p, "over"))
        column->over = parse_name(p);
    if (column->counter == COUNTER_CUMULATIVE && take(p, "wraps")) {
        expect(p, "at");
        uint32_t position = here(p);
        column->wraps_at = parse_unsigned(p, (UInt128)1 << 64);
        if (column->wraps_at < 2)
            refuse_at(p, position, SQLSTATE_INVALID_TABLE_DEFINITION, "WRAPS AT must be at least 2");
    }
}

static void parse_default(Parser *p, AstColumn *column) {
    const char *start = p->token.text.data;
    column->default_position = here(p);
    parse_operand(p);
    if (!p->failed && (column->default_sql = arena_string(p->arena, text_since(p, start), p->err)) == NULL)
        give_up(p, 0);
}

/* Takes PRIMARY KEY or UNIQUE, on `column` or else on a list, and refuses constraints that nothing would enforce. */
static bool take_constraint(Parser *p, AstTableDefinition *table, const char *name, const AstName *column) {
    if (at(p, "check"))
        return unsupported(p, "a CHECK constraint", NULL);
    if (at(p, "references") || at(p, "foreign"))
        return unsupported(p, "a foreign key", NULL);
    AstUnique unique = {.name = name, .primary = take_phrase(p, "primary key")};
    if (!unique.primary && !take(p, "unique"))
        return false;
    if (column != NULL)
        PUSH(p, unique.columns.items, unique.columns.count, *column);
    else
        unique.columns = parse_name_list(p);
    PUSH(p, table->uniques, table->unique_count, unique);
    return true;
}

static void parse_column(Parser *p, AstTableDefinition *table) {
    limit_count(p, table->column_count + 1, MAX_COLUMNS, "columns");
    AstColumn column = {.name = parse_name(p)};
    column.type = parse_type(p);
    for (;;) {
        const char *name = take(p, "constraint") ? parse_name(p).text : NULL;
        if (take(p, "collate"))
            parse_relation(p);
        else if (take_phrase(p, "not null"))
            column.not_null = true;
        else if (take(p, "default"))
            parse_default(p, &column);
        else if (at(p, "delta") || at(p, "cumulative"))
            parse_counter(p, &column);
        else if (at(p, "generated"))
            unsupported(p, "a generated column", NULL);
        else if (!take(p, "null") && !take_constraint(p, table, name, &column.name))
            break;
    }
    if (p->token.kind == TOKEN_WORD)
        syntax_error(p, "a comma, or DELTA, CUMULATIVE, NOT NULL, DEFAULT, PRIMARY KEY or UNIQUE");
    PUSH(p, table->columns, table->column_count, column);
}

static bool take_table_constraint(Parser *p, AstTableDefinition *table) {
    if (!take(p, "constraint"))
        return take_constraint(p, table, NULL, NULL);
    return take_constraint(p, table, parse_name(p).text, NULL) || !syntax_error(p, "PRIMARY KEY or UNIQUE");
}

/* Whether the parenthesis here opens names alone, as in `CREATE TABLE t (a, b) AS`. */
static bool at_bare_names(const Parser *p) {
    Parser ahead = *p;
    ahead.token = peek(p);
    for (bool more = at(p, "("); more; ahead.token = peek(&ahead)) {
        ahead.token = peek(&ahead);
        if (at(&ahead, ")"))
            return next_is(&ahead, "as") || next_is(&ahead, "with");
        more = at(&ahead, ",");
    }
    return false;
}

bool take_temporary(Parser *p) {
    if (!take(p, "global"))
        take(p, "local");
    return take(p, "temp") || take(p, "temporary");
}

AstRelation parse_new_relation(Parser *p, bool temporary) {
    AstRelation name = parse_relation(p);
    if (temporary && name.schema != NULL && strcmp(name.schema, TEMPORARY_SCHEMA) != 0)
        refuse_at(p, name.position, SQLSTATE_INVALID_TABLE_DEFINITION,
                  "cannot create temporary relation in non-temporary schema");
    name.schema = temporary ? TEMPORARY_SCHEMA : name.schema;
    return name;
}

static void parse_on_commit(Parser *p, AstStatement *s) {
    uint32_t position = here(p);
    if (!take_phrase(p, "on commit"))
        return;
    if (s->table.schema == NULL || strcmp(s->table.schema, TEMPORARY_SCHEMA) != 0)
        refuse_at(p, position, SQLSTATE_INVALID_TABLE_DEFINITION, "ON COMMIT can only be used on temporary tables");
    s->on_commit = take(p, "drop")                 ? ON_COMMIT_DROP
                   : take_phrase(p, "delete rows") ? ON_COMMIT_DELETE
                                                   : ON_COMMIT_PRESERVE;
    if (s->on_commit == ON_COMMIT_PRESERVE && !take_phrase(p, "preserve rows"))
        syntax_error(p, "DROP, DELETE ROWS or PRESERVE ROWS");
}

static void parse_create_table(Parser *p, AstStatement *s, bool temporary) {
    s->conditional = take_phrase(p, "if not exists");
    s->table = parse_new_relation(p, temporary);
    if (at_bare_names(p))
        s->columns = parse_name_list(p);
    s->kind = s->columns.count == 0 && take(p, "(") ? STATEMENT_CREATE_TABLE : STATEMENT_CREATE_TABLE_AS;
    if (s->kind == STATEMENT_CREATE_TABLE && take(p, "like")) {
        s->like = parse_relation(p);
        s->including_all = take(p, "including");
        expect(p, s->including_all ? "all )" : ")");
    } else if (s->kind == STATEMENT_CREATE_TABLE) {
        do
            if (!take_table_constraint(p, &s->definition))
                parse_column(p, &s->definition);
        while (take(p, ","));
        expect(p, ")");
    }
    if (take(p, "with"))
        s->options = parse_options(p);
    parse_on_commit(p, s);
    if (s->kind == STATEMENT_CREATE_TABLE && !at(p, "as"))
        return;
    s->kind = STATEMENT_CREATE_TABLE_AS;
    expect(p, "as");
    s->query = parse_query(p);
    s->with_no_data = !take_phrase(p, "with data") && take_phrase(p, "with no data");
    if (s->options.count == 0 && take(p, "with"))
        s->options = parse_options(p);
}

static void parse_create_view(Parser *p, AstStatement *s, bool temporary) {
    s->kind = STATEMENT_CREATE_VIEW;
    s->conditional = take_phrase(p, "if not exists");
    s->table = parse_new_relation(p, temporary);
    if (at(p, "("))
        s->columns = parse_name_list(p);
    expect(p, "as");
    const char *start = p->token.text.data;
    s->query = parse_query(p);
    s->query_sql = text_since(p, start);
}

static void parse_create_metric(Parser *p, AstStatement *s) {
    s->kind = STATEMENT_CREATE_METRIC;
    s->conditional = take_phrase(p, "if not exists");
    s->name = parse_name(p);
    expect(p, "as");
    const char *start = p->token.text.data;
    parse_expression(p);
    s->query_sql = text_since(p, start);
    s->higher_is_better = !take_phrase(p, "lower is better") && take_phrase(p, "higher is better");
}

static void parse_create_index(Parser *p, AstStatement *s) {
    s->kind = STATEMENT_CREATE_INDEX;
    s->conditional = take_phrase(p, "if not exists");
    if (!at(p, "on"))
        s->name = parse_name(p);
    expect(p, "on");
    s->table = parse_relation(p);
    if (take(p, "using"))
        parse_name(p);
    expect(p, "(");
    do {
        PUSH(p, s->columns.items, s->columns.count, parse_name(p));
        if (!take(p, "asc"))
            take(p, "desc");
        if (!take_phrase(p, "nulls first"))
            take_phrase(p, "nulls last");
    } while (take(p, ","));
    limit_count(p, s->columns.count, MAX_COLUMNS, "columns");
    expect(p, ")");
}

static void parse_user(Parser *p, AstStatement *s, StatementKind kind) {
    s->kind = kind;
    s->conditional = kind == STATEMENT_CREATE_USER && take_phrase(p, "if not exists");
    s->name = parse_name(p);
    take(p, "with");
    for (;;) {
        if (take(p, "password") || take_phrase(p, "encrypted password"))
            s->value = parse_string(p).data;
        else if (take_phrase(p, "read only") || take(p, "readonly"))
            s->access = ACCESS_READ_ONLY;
        else if (take_phrase(p, "read write"))
            s->access = ACCESS_READ_WRITE;
        else if (take_phrase(p, "insert only"))
            s->access = ACCESS_INSERT_ONLY;
        else if (!take(p, "login"))
            return;
    }
}

void parse_create(Parser *p, AstStatement *s) {
    s->or_replace = take_phrase(p, "or replace");
    bool temporary = take_temporary(p);
    if (at(p, "materialized"))
        unsupported(p, "a materialized view", "Use CREATE TABLE name AS SELECT.");
    if (take(p, "table") || take_phrase(p, "unlogged table"))
        parse_create_table(p, s, temporary);
    else if (take(p, "view"))
        parse_create_view(p, s, temporary);
    else if (temporary)
        syntax_error(p, "TABLE or VIEW");
    else if (take(p, "metric"))
        parse_create_metric(p, s);
    else if (s->or_replace)
        syntax_error(p, "TABLE, VIEW or METRIC");
    else if ((s->unique = take_phrase(p, "unique index")) || take(p, "index"))
        parse_create_index(p, s);
    else if (take(p, "user") || take(p, "role"))
        parse_user(p, s, STATEMENT_CREATE_USER);
    else
        syntax_error(p, "TABLE, VIEW, INDEX, METRIC or USER");
}

static void parse_drop_behaviour(Parser *p, AstStatement *s) {
    s->cascade |= !take(p, "restrict") && take(p, "cascade");
}

static void parse_rename(Parser *p, AstAlteration *change) {
    change->kind = at(p, "to") ? ALTER_RENAME_TABLE : ALTER_RENAME_COLUMN;
    if (change->kind == ALTER_RENAME_COLUMN) {
        take(p, "column");
        change->column = parse_name(p);
    }
    expect(p, "to");
    change->new_name = parse_name(p);
}

static void parse_column_property(Parser *p, AstAlteration *change, bool sets) {
    if (take(p, "default")) {
        change->kind = ALTER_COLUMN_DEFAULT;
        if (sets)
            parse_default(p, &change->altered);
    } else if (take_phrase(p, "not null")) {
        change->kind = ALTER_COLUMN_NOT_NULL;
        change->altered.not_null = sets;
    } else if (sets ? at(p, "delta") || at(p, "cumulative") : take(p, "counter")) {
        change->kind = ALTER_COLUMN_COUNTER;
        if (sets)
            parse_counter(p, &change->altered);
    } else {
        syntax_error(p, sets ? "DEFAULT, NOT NULL, DATA TYPE, DELTA or CUMULATIVE" : "DEFAULT, NOT NULL or COUNTER");
    }
}

static void parse_alter_column(Parser *p, AstAlteration *change) {
    take(p, "column");
    change->column = change->altered.name = parse_name(p);
    if (take(p, "type") || take_phrase(p, "set data type")) {
        change->kind = ALTER_COLUMN_TYPE;
        change->altered.type = parse_type(p);
        if (take(p, "collate"))
            parse_relation(p);
        if (take(p, "using"))
            change->using = parse_expression(p);
    } else if (take(p, "set")) {
        parse_column_property(p, change, true);
    } else if (take(p, "drop")) {
        parse_column_property(p, change, false);
    } else {
        syntax_error(p, "TYPE, SET or DROP");
    }
}

static AstAlteration parse_alteration(Parser *p, AstStatement *s) {
    AstAlteration change = {0};
    if (take(p, "add")) {
        change.kind = take_table_constraint(p, &change.definition) ? ALTER_ADD_UNIQUE : ALTER_ADD_COLUMN;
        if (change.kind == ALTER_ADD_COLUMN) {
            take(p, "column");
            change.conditional = take_phrase(p, "if not exists");
            parse_column(p, &change.definition);
        }
    } else if (take(p, "drop")) {
        change.kind = take(p, "constraint") ? ALTER_DROP_CONSTRAINT : ALTER_DROP_COLUMN;
        take(p, "column");
        change.conditional = take_phrase(p, "if exists");
        change.column = parse_name(p);
        parse_drop_behaviour(p, s);
    } else if (take(p, "rename")) {
        parse_rename(p, &change);
    } else if (at(p, "set") || at(p, "reset")) {
        change.kind = at(p, "set") ? ALTER_SET_OPTIONS : ALTER_RESET_OPTIONS;
        advance(p);
        change.options = parse_options(p);
    } else if (take(p, "alter")) {
        parse_alter_column(p, &change);
    } else {
        syntax_error(p, "ADD, ALTER, DROP, RENAME, SET or RESET");
    }
    return change;
}

void parse_alter(Parser *p, AstStatement *s) {
    if (take(p, "user") || take(p, "role")) {
        parse_user(p, s, STATEMENT_ALTER_USER);
        return;
    }
    s->kind = STATEMENT_ALTER_TABLE;
    expect(p, "table");
    s->conditional = take_phrase(p, "if exists");
    take(p, "only");
    s->table = parse_relation(p);
    do
        PUSH(p, s->alterations, s->alteration_count, parse_alteration(p, s));
    while (take(p, ","));
}

void parse_relation_list(Parser *p, AstStatement *s) {
    do
        PUSH(p, s->relations, s->relation_count, parse_relation(p));
    while (take(p, ","));
    parse_drop_behaviour(p, s);
}

void parse_drop(Parser *p, AstStatement *s) {
    s->kind = take(p, "table")                     ? STATEMENT_DROP_TABLE
              : take(p, "view")                    ? STATEMENT_DROP_VIEW
              : take(p, "index")                   ? STATEMENT_DROP_INDEX
              : take(p, "metric")                  ? STATEMENT_DROP_METRIC
              : take(p, "user") || take(p, "role") ? STATEMENT_DROP_USER
                                                   : STATEMENT_EMPTY;
    if (s->kind == STATEMENT_EMPTY)
        syntax_error(p, "TABLE, VIEW, INDEX, METRIC or USER");
    s->conditional = take_phrase(p, "if exists");
    if (s->kind == STATEMENT_DROP_USER || s->kind == STATEMENT_DROP_METRIC)
        s->name = parse_name(p);
    else
        parse_relation_list(p, s);
}
