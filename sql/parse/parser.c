/* The parser's entry points, and the statements that have no file of their own. */
#include "sql/parse/grammar.h"

static const char *parse_path(Parser *p, const char *stream) {
    if (at(p, "program"))
        unsupported(p, "running a program", "Pipe its output to standard input instead.");
    return take_phrase(p, stream) ? NULL : parse_string(p).data;
}

static void parse_copy(Parser *p, AstStatement *s) {
    if (take(p, "(")) {
        s->query = parse_query(p);
        expect(p, ")");
    } else {
        s->table = parse_relation(p);
        if (at(p, "("))
            s->columns = parse_name_list(p);
    }
    s->kind = s->query == NULL && take(p, "from") ? STATEMENT_COPY_FROM : STATEMENT_COPY_TO;
    if (s->kind == STATEMENT_COPY_TO && !take(p, "to"))
        syntax_error(p, s->query == NULL ? "FROM or TO" : "TO");
    s->path = parse_path(p, s->kind == STATEMENT_COPY_FROM ? "stdin" : "stdout");
    s->options = parse_copy_options(p);
    if (at(p, "where"))
        unsupported(p, "WHERE in COPY", "Use INSERT INTO name SELECT ... FROM read_csv('path') WHERE ...");
}

static void parse_import(Parser *p, AstStatement *s) {
    s->kind = STATEMENT_IMPORT;
    s->path = parse_path(p, "stdin");
    if (take(p, "into"))
        s->table = parse_relation(p);
    if (take(p, "with") || at(p, "("))
        s->options = parse_options(p);
}

static bool take_analyze(Parser *p) { return take(p, "analyze") || take(p, "analyse"); }

static void parse_explain(Parser *p, AstStatement *s) {
    s->kind = STATEMENT_EXPLAIN;
    if (at_list(p)) {
        s->options = parse_options(p);
    } else {
        s->analyze = take_analyze(p);
        take(p, "verbose");
    }
    s->inner = parse_inner_statement(p);
}

static void parse_vacuum(Parser *p, AstStatement *s) {
    s->kind = STATEMENT_VACUUM;
    if (at(p, "("))
        parse_options(p);
    while (take(p, "full") || take(p, "freeze") || take(p, "verbose") || take_analyze(p)) {
    }
    if (at_name(p))
        parse_relation_list(p, s);
}

static void parse_with_rows(Parser *p, AstStatement *s) {
    AstQuery with = take(p, "with") ? parse_with(p, s) : (AstQuery){0};
    if (at_change(p)) {
        parse_change(p, &with, s);
        return;
    }
    p->may_select_into = s;
    s->query = attach_with(p, &with, parse_query(p));
    p->may_select_into = NULL;
    s->kind = s->table.name != NULL ? STATEMENT_CREATE_TABLE_AS
              : s->change_count > 0 ? STATEMENT_WRITING_QUERY
                                    : STATEMENT_QUERY;
}

static void parse_any(Parser *p, AstStatement *s) {
    if (at_query(p) || at(p, "(") || at(p, "values") || at_change(p)) {
        parse_with_rows(p, s);
    } else if (take_phrase(p, "truncate table") || take(p, "truncate")) {
        s->kind = STATEMENT_TRUNCATE;
        parse_relation_list(p, s);
    } else if (take(p, "copy")) {
        parse_copy(p, s);
    } else if (take(p, "import")) {
        parse_import(p, s);
    } else if (take(p, "explain")) {
        parse_explain(p, s);
    } else if (take(p, "create")) {
        parse_create(p, s);
    } else if (take(p, "alter")) {
        parse_alter(p, s);
    } else if (take(p, "drop")) {
        parse_drop(p, s);
    } else if (take(p, "vacuum") || (s->analyze = take_analyze(p))) {
        parse_vacuum(p, s);
    } else if (take(p, "checkpoint")) {
        s->kind = STATEMENT_CHECKPOINT;
    } else if (take(p, "backup")) {
        s->kind = STATEMENT_BACKUP;
        expect(p, "to");
        s->path = parse_string(p).data;
    } else if (at(p, "describe") || at(p, "desc")) {
        unsupported(p, "DESCRIBE", "Use \\d NAME in the shell, or query sys.columns.");
    } else if (!parse_control(p, s)) {
        syntax_error(p, NULL);
    }
}

/* FOR UPDATE takes the turn to write, which locks every row. A statement that writes has that anyway. */
static void settle_locking(Parser *p, AstStatement *s) {
    if (p->locks_rows_at != 0 && s->kind == STATEMENT_QUERY)
        s->kind = STATEMENT_WRITING_QUERY;
    if (p->locks_rows_at != 0 && (s->kind == STATEMENT_DECLARE || s->kind == STATEMENT_CREATE_VIEW ||
                                  s->kind == STATEMENT_COPY_TO || s->kind == STATEMENT_EXECUTE))
        refuse_at(p, p->locks_rows_at, SQLSTATE_FEATURE_NOT_SUPPORTED, "this statement cannot lock rows");
    p->locks_rows_at = 0;
}

static AstStatement *parse_whole(Parser *p, bool may_be_empty) {
    AstStatement statement = {0};
    const char *start = p->token.text.data;
    if (!may_be_empty || (p->token.kind != TOKEN_END && !at(p, ";")))
        parse_any(p, &statement);
    settle_locking(p, &statement);
    statement.sql = text_since(p, start);
    statement.parameter_count = p->parameter_count;
    return KEEP(p, statement);
}

AstStatement *parse_inner_statement(Parser *p) {
    static const char *const firsts[] = {"select", "with",   "values", "table", "(",
                                         "insert", "update", "delete", "copy",  "execute"};
    bool allowed =
        at(p, "create") && (next_is(p, "table") || next_is(p, "or") || next_is(p, "temp") || next_is(p, "temporary"));
    for (size_t i = 0; i < COUNT_OF(firsts); i++)
        allowed |= strcmp(p->token.spelling, firsts[i]) == 0;
    if (allowed)
        return parse_whole(p, false);
    syntax_error(p, "a query, INSERT, UPDATE or DELETE");
    return NULL;
}

static void check_encoding(Parser *p) {
    Text text = {p->start, (size_t)(token_end(&p->token) - p->start)};
    size_t valid = text_valid_prefix(text);
    if (valid < text.size)
        refuse_at(p, (uint32_t)(p->start - p->sql.data + valid + 1), SQLSTATE_INVALID_ENCODING,
                  "invalid byte sequence for encoding \"UTF8\": 0x%02x", (uint8_t)text.data[valid]);
}

AstStatement *parse_statement(Text sql, size_t *offset, Arena *arena, Error *err) {
    Parser p;
    parser_start(&p, sql, *offset, arena, err);
    AstStatement *statement = parse_whole(&p, true);
    if (p.token.kind != TOKEN_END && !at(&p, ";"))
        syntax_error(&p, NULL);
    check_encoding(&p);
    if (!p.failed) {
        *offset = (size_t)(token_end(&p.token) - p.sql.data);
        return statement;
    }
    size_t length = sql_statement_length(text_from(sql, *offset));
    *offset = length > 0 ? *offset + length : sql.size;
    return NULL;
}

static void *at_end(Parser *p, void *tree) {
    if (p->token.kind != TOKEN_END)
        syntax_error(p, NULL);
    return p->failed ? NULL : tree;
}

AstQuery *parse_query_text(Text sql, Arena *arena, Error *err) {
    Parser p;
    parser_start(&p, sql, 0, arena, err);
    return at_end(&p, parse_query(&p));
}

Ast *parse_expression_text(Text sql, Arena *arena, Error *err) {
    Parser p;
    parser_start(&p, sql, 0, arena, err);
    return at_end(&p, parse_expression(&p));
}
