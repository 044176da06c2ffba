/* INSERT, UPDATE and DELETE. */
#include "sql/parse/grammar.h"

bool at_list(const Parser *p) {
    Parser ahead = *p;
    ahead.token = peek(p);
    return at(p, "(") && !at(&ahead, "(") && !at_query(&ahead);
}

bool at_change(const Parser *p) { return at(p, "insert") || at(p, "update") || at(p, "delete"); }

/* `(SELECT cN FROM (query) AS _ (c0, c1, ...))` */
static Ast *column_of_subquery(Parser *p, const Ast *subquery, AstNames columns, uint32_t index) {
    AstQuery *query = query_of_table(p, (AstRelation){.position = subquery->position});
    Ast *column =
        ast_node(p, (Ast){AST_COLUMN, .position = subquery->position, .column.name = columns.items[index].text});
    if (p->failed)
        return NULL;
    query->select.targets[0].expr = column;
    *query->select.from.items[0] = (AstFrom){FROM_QUERY, subquery->position, .alias = {"_", subquery->position},
                                             .column_aliases = columns, .query = subquery->query};
    Ast value = *subquery;
    value.query = query;
    return KEEP(p, value);
}

/* `a = 1`, `(a, b) = (1, 2)` or `(a, b) = (query)`. */
static void parse_assignment(Parser *p, AstStatement *s) {
    AstName single = {0};
    bool is_list = at(p, "(");
    AstNames columns = is_list ? parse_name_list(p) : (single = parse_name(p), (AstNames){&single, 1});
    if (at(p, "["))
        unsupported(p, "assignment to part of an array", "Replace it whole, as in SET a = a[:1] || ARRAY[7] || a[3:].");
    expect(p, "=");
    Ast *value = parse_expression(p);
    if (p->failed)
        return;
    bool is_query = columns.count > 1 && value->kind == AST_SUBQUERY;
    AstList values = is_list && value->kind == AST_ROW ? value->args : (AstList){&value, 1};
    if (!is_query && values.count != columns.count)
        refuse_at(p, value->position, SQLSTATE_SYNTAX_ERROR, "number of columns does not match number of values");
    for (uint32_t i = 0; i < columns.count && !p->failed; i++)
        PUSH(
            p, s->assignments, s->assignment_count,
            ((AstAssignment){columns.items[i], is_query ? column_of_subquery(p, value, columns, i) : values.items[i]}));
}

static void parse_assignments(Parser *p, AstStatement *s) {
    expect(p, "set");
    do
        parse_assignment(p, s);
    while (take(p, ","));
    limit_count(p, s->assignment_count, MAX_COLUMNS, "columns");
}

static void parse_where(Parser *p, AstStatement *s) {
    if (take(p, "where"))
        s->where = parse_expression(p);
}

static const AstStatement *parse_conflict_update(Parser *p, const AstStatement *insert) {
    AstStatement update = {STATEMENT_UPDATE, .table = insert->table, .alias = insert->alias, .with = insert->with};
    AstFrom excluded = {FROM_TABLE, here(p), .table = {INPUT_SCHEMA, "excluded"}};
    PUSH(p, update.from.items, update.from.count, KEEP(p, excluded));
    parse_assignments(p, &update);
    parse_where(p, &update);
    return KEEP(p, update);
}

static const AstConflict *parse_conflict(Parser *p, const AstStatement *insert) {
    AstConflict conflict = {here(p)};
    expect(p, "on conflict");
    if (take_phrase(p, "on constraint"))
        conflict.constraint = parse_name(p);
    else if (at(p, "("))
        conflict.columns = parse_name_list(p);
    if (take(p, "where")) /* It chooses a partial index, and any whole key will do for that. */
        parse_expression(p);
    expect(p, "do");
    if (take(p, "update"))
        conflict.update = parse_conflict_update(p, insert);
    else if (!take(p, "nothing"))
        syntax_error(p, "NOTHING or UPDATE");
    return KEEP(p, conflict);
}

static void parse_insert(Parser *p, const AstQuery *with, AstStatement *s) {
    s->kind = STATEMENT_INSERT;
    expect(p, "into");
    s->table = parse_relation(p);
    if (take(p, "as"))
        s->alias = parse_name(p);
    if (at_list(p))
        s->columns = parse_name_list(p);
    if (!take_phrase(p, "default values"))
        s->query = attach_with(p, with, parse_query(p));
    if (at(p, "on"))
        s->conflict = parse_conflict(p, s);
}

static void parse_changed_table(Parser *p, AstStatement *s) {
    take(p, "only");
    s->table = parse_relation(p);
    if (!at(p, "set"))
        s->alias = parse_alias(p);
}

static void parse_update(Parser *p, AstStatement *s) {
    s->kind = STATEMENT_UPDATE;
    parse_changed_table(p, s);
    parse_assignments(p, s);
    if (take(p, "from"))
        s->from = parse_from_list(p);
    parse_where(p, s);
}

static void parse_delete(Parser *p, AstStatement *s) {
    s->kind = STATEMENT_DELETE;
    expect(p, "delete from");
    parse_changed_table(p, s);
    if (take(p, "using"))
        s->from = parse_from_list(p);
    parse_where(p, s);
}

void parse_change(Parser *p, const AstQuery *with, AstStatement *s) {
    if (with->cte_count > 0)
        s->with = keep(p, with, sizeof *with);
    if (take(p, "insert"))
        parse_insert(p, with, s);
    else if (take(p, "update"))
        parse_update(p, s);
    else
        parse_delete(p, s);
    if (!take(p, "returning"))
        return;
    do
        PUSH(p, s->returning, s->returning_count, parse_target(p));
    while (take(p, ","));
    limit_count(p, s->returning_count, MAX_COLUMNS, "columns");
}
