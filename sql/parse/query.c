/* Queries: SELECT, VALUES, set operations and WITH. */
#include "sql/parse/grammar.h"

enum { MAX_CTES = 10000 };

bool at_query(const Parser *p) {
    return at(p, "select") || at(p, "with") || at(p, "table") || (at(p, "values") && next_is(p, "("));
}

AstOrder parse_order(Parser *p) {
    AstOrder order = {0};
    if (!take(p, "order"))
        return order;
    expect(p, "by");
    do {
        AstSortKey key = {.expr = parse_expression(p)};
        key.descending =
            take_phrase(p, "using >") || (!take_phrase(p, "using <") && !take(p, "asc") && take(p, "desc"));
        bool stated = take(p, "nulls");
        key.nulls_first = stated ? take(p, "first") : key.descending;
        if (stated && !key.nulls_first && !take(p, "last"))
            syntax_error(p, "FIRST or LAST");
        PUSH(p, order.keys, order.count, key);
    } while (take(p, ","));
    limit_count(p, order.count, MAX_COLUMNS, "keys");
    return order;
}

static AstTarget star_target(Parser *p, uint32_t position) {
    return (AstTarget){ast_node(p, (Ast){AST_STAR, .position = position})};
}

AstTarget parse_target(Parser *p) {
    uint32_t position = here(p);
    if (take(p, "*"))
        return star_target(p, position);
    Token first = p->token;
    AstTarget target = {parse_expression(p)};
    bool is_bare_function = !p->failed && p->previous_end == token_end(&first) &&
                            (target.expr->kind == AST_CALL || target.expr->kind == AST_CAST);
    target.alias = parse_alias(p).text;
    if (target.alias == NULL && is_bare_function) /* CURRENT_DATE is named for itself, not for now(). */
        target.alias = keep(p, first.spelling, sizeof first.spelling);
    return target;
}

static void parse_targets(Parser *p, AstSelect *select) {
    bool needs_none = p->in_exists;
    p->in_exists = false;
    if (needs_none && at(p, "from")) {
        PUSH(p, select->targets, select->target_count, (AstTarget){ast_integer(p, 1, here(p))});
        return;
    }
    do
        PUSH(p, select->targets, select->target_count, parse_target(p));
    while (take(p, ","));
    limit_count(p, select->target_count, MAX_COLUMNS, "columns");
}

/* Also `()`, as an empty row, and GROUPING SETS, as a call. */
static Ast *parse_grouping(Parser *p) {
    uint32_t position = here(p);
    if (take_phrase(p, "( )"))
        return ast_node(p, (Ast){AST_ROW, .position = position});
    if (!take_phrase(p, "grouping sets ("))
        return parse_expression(p);
    AstList sets = {0};
    descend(p, 1);
    do
        PUSH(p, sets.items, sets.count, parse_grouping(p));
    while (take(p, ","));
    ascend(p, 1);
    expect(p, ")");
    return ast_call(p, "grouping sets", position, sets.count, sets.items);
}

static void parse_group_by(Parser *p, AstSelect *select) {
    expect(p, "by");
    select->group_by_all = take(p, "all");
    if (select->group_by_all)
        return;
    do {
        Ast *key = parse_grouping(p);
        bool is_list = key != NULL && key->kind == AST_ROW && key->args.count > 0;
        for (uint32_t i = 0; i < (is_list ? key->args.count : 1); i++)
            PUSH(p, select->group_by.items, select->group_by.count, is_list ? key->args.items[i] : key);
    } while (take(p, ","));
    limit_count(p, select->group_by.count, MAX_COLUMNS, "keys");
}

static AstWindow parse_named_window(Parser *p, const AstSelect *select) {
    AstName name = parse_name(p);
    limit_count(p, select->window_count + 1, MAX_COLUMNS, "windows");
    for (uint32_t i = 0; i < select->window_count; i++)
        if (strcmp(select->windows[i].name.text, name.text) == 0)
            refuse_at(p, name.position, SQLSTATE_WINDOWING_ERROR, "window \"%s\" is already defined", name.text);
    expect(p, "as");
    AstWindow window = parse_window(p);
    window.name = name;
    return window;
}

/* SELECT INTO is another spelling of CREATE TABLE AS. */
static void parse_into(Parser *p, AstStatement *statement) {
    if (statement == NULL) {
        refuse_at(p, here(p), SQLSTATE_SYNTAX_ERROR, "SELECT ... INTO is not allowed here");
        return;
    }
    advance(p);
    bool temporary = take_temporary(p);
    take(p, "table");
    statement->table = parse_new_relation(p, temporary);
}

static void parse_select(Parser *p, AstSelect *select) {
    AstStatement *statement = p->may_select_into;
    p->may_select_into = NULL;
    if (take_phrase(p, "distinct on (")) {
        select->distinct_on = parse_expression_list(p);
        limit_count(p, select->distinct_on.count, MAX_COLUMNS, "keys");
        expect(p, ")");
    } else {
        select->distinct = !take(p, "all") && take(p, "distinct");
    }
    parse_targets(p, select);
    if (at(p, "into"))
        parse_into(p, statement);
    if (take(p, "from"))
        select->from = parse_from_list(p);
    if (take(p, "where"))
        select->where = parse_expression(p);
    if (take(p, "group"))
        parse_group_by(p, select);
    if (take(p, "having"))
        select->having = parse_expression(p);
    if (take(p, "qualify"))
        select->qualify = parse_expression(p);
    if (take(p, "window")) {
        do
            PUSH(p, select->windows, select->window_count, parse_named_window(p, select));
        while (take(p, ","));
    }
    if (select->qualify == NULL && take(p, "qualify")) /* Dialects put QUALIFY before or after WINDOW. */
        select->qualify = parse_expression(p);
}

static void parse_values(Parser *p, AstValues *values) {
    p->may_select_into = NULL;
    size_t cell_count = 0;
    do {
        uint32_t position = here(p), width = 0;
        expect(p, "(");
        do
            PUSH(p, values->cells, cell_count, parse_expression(p));
        while (++width <= MAX_COLUMNS && take(p, ","));
        limit_count(p, width, MAX_COLUMNS, "columns");
        expect(p, ")");
        if (values->row_count++ > 0 && width != values->width)
            refuse_at(p, position, SQLSTATE_SYNTAX_ERROR, "VALUES lists must all be the same length");
        values->width = width;
    } while (take(p, ","));
}

AstQuery *query_of_table(Parser *p, AstRelation name) {
    AstQuery query = {QUERY_SELECT, .position = name.position};
    AstFrom from = {FROM_TABLE, .position = name.position, .table = name};
    PUSH(p, query.select.targets, query.select.target_count, star_target(p, name.position));
    PUSH(p, query.select.from.items, query.select.from.count, KEEP(p, from));
    return KEEP(p, query);
}

static AstQuery *parse_simple_query(Parser *p) {
    AstQuery query = {QUERY_SELECT, .position = here(p)};
    if (take(p, "(")) {
        AstQuery *inner = parse_query(p);
        expect(p, ")");
        return inner;
    }
    if (take(p, "select")) {
        parse_select(p, &query.select);
    } else if (take(p, "values")) {
        query.kind = QUERY_VALUES;
        parse_values(p, &query.values);
    } else if (take(p, "table")) {
        return query_of_table(p, parse_relation(p));
    } else if (at_change(p)) {
        unsupported(p, "changing rows inside a query", "Only the WITH at the start of a statement may do that.");
    } else {
        syntax_error(p, "SELECT or VALUES");
    }
    return KEEP(p, query);
}

/* Takes the operations of one precedence that follow `left`. A run of the same one is one node, which keeps the tree
 * shallow. */
static AstQuery *parse_set_operations(Parser *p, AstQuery *left, bool intersections) {
    for (AstQuery *run = NULL;;) {
        if (!intersections)
            left = parse_set_operations(p, left, true);
        if (intersections ? !at(p, "intersect") : !at(p, "union") && !at(p, "except"))
            return left;
        AstQuery next = {QUERY_SET_OPERATION, .position = here(p)};
        next.set.operation = intersections ? SET_INTERSECT : at(p, "union") ? SET_UNION : SET_EXCEPT;
        advance(p);
        next.set.all = !take(p, "distinct") && take(p, "all");
        if (run == NULL || run->set.operation != next.set.operation || run->set.all != next.set.all) {
            PUSH(p, next.set.inputs, next.set.input_count, left);
            reach_height(p, p->tallest + QUERY_DEPTH);
            left = run = KEEP(p, next);
        }
        uint32_t others = p->tallest;
        p->tallest = 0;
        AstQuery *right = parse_simple_query(p);
        if (!intersections)
            right = parse_set_operations(p, right, true);
        reach_height(p, MAX(others, p->tallest + QUERY_DEPTH));
        if (run != NULL)
            PUSH(p, run->set.inputs, run->set.input_count, right);
    }
}

static bool take_rows(Parser *p) { return take(p, "rows") || take(p, "row"); }

static void parse_fetch(Parser *p, AstQuery *query) {
    if (!take(p, "next"))
        expect(p, "first");
    query->limit = at(p, "row") || at(p, "rows") ? ast_integer(p, 1, here(p)) : parse_operand(p);
    if (!take_rows(p))
        expect(p, "rows");
    if (at(p, "with") && query->order.count == 0)
        refuse_at(p, here(p), SQLSTATE_SYNTAX_ERROR, "WITH TIES cannot be specified without ORDER BY");
    query->with_ties = take_phrase(p, "with ties");
    if (!query->with_ties)
        expect(p, "only");
}

static void parse_limits(Parser *p, AstQuery *query) {
    for (bool limited = false;;) {
        if (!limited && take(p, "limit")) {
            limited = true;
            query->limit = take(p, "all") ? NULL : parse_expression(p);
        } else if (!limited && take(p, "fetch")) {
            limited = true;
            parse_fetch(p, query);
        } else if (query->offset == NULL && take(p, "offset")) {
            query->offset = parse_expression(p);
            take_rows(p);
        } else {
            return;
        }
    }
}

/* `SELECT * FROM (inner)`, for a query in parentheses that cannot take the clauses outside them. */
static AstQuery *wrap(Parser *p, AstQuery *inner) {
    AstFrom from = {FROM_QUERY, .position = inner->position, .query = inner};
    AstQuery outer = {QUERY_SELECT, .position = inner->position};
    PUSH(p, outer.select.targets, outer.select.target_count, star_target(p, inner->position));
    PUSH(p, outer.select.from.items, outer.select.from.count, KEEP(p, from));
    reach_height(p, p->tallest + QUERY_DEPTH);
    return KEEP(p, outer);
}

AstQuery *continue_query(Parser *p, AstQuery *first) {
    AstQuery *query = parse_set_operations(p, first, false);
    if (query == NULL || !(at(p, "order") || at(p, "limit") || at(p, "offset") || at(p, "fetch")))
        return query;
    if (query->limit != NULL || query->offset != NULL)
        query = wrap(p, query);
    if (query != NULL && at(p, "order"))
        query->order = parse_order(p);
    if (query != NULL)
        parse_limits(p, query);
    return query;
}

/* Gives the query that reads what it returns; NULL without RETURNING. It sees the CTEs so far. */
static AstQuery *parse_writing_cte(Parser *p, const AstQuery *with, AstName name, AstStatement *statement) {
    AstStatement change = {0};
    parse_change(p, with, &change);
    const char *input = p->failed ? NULL : arena_printf(p->arena, p->err, "WITH %s", name.text);
    if (input == NULL && !p->failed)
        give_up(p, 0);
    PUSH(p, statement->changes, statement->change_count, ((AstChange){input, KEEP(p, change)}));
    return change.returning_count > 0 ? query_of_table(p, (AstRelation){INPUT_SCHEMA, input, name.position}) : NULL;
}

static void parse_cte(Parser *p, AstQuery *with, AstStatement *statement) {
    AstCte cte = {.name = parse_name(p)};
    if (at(p, "("))
        cte.columns = parse_name_list(p);
    expect(p, "as");
    if (!take(p, "materialized"))
        take_phrase(p, "not materialized");
    expect(p, "(");
    cte.query = statement != NULL && at_change(p) ? parse_writing_cte(p, with, cte.name, statement) : parse_query(p);
    expect(p, ")");
    if (cte.query != NULL)
        PUSH(p, with->ctes, with->cte_count, cte);
}

AstQuery parse_with(Parser *p, AstStatement *statement) {
    AstQuery with = {.recursive = take(p, "recursive")};
    AstStatement *selecting = p->may_select_into;
    size_t count = 0;
    p->may_select_into = NULL;
    do {
        limit_count(p, ++count, MAX_CTES, "WITH queries");
        parse_cte(p, &with, statement);
    } while (take(p, ","));
    p->may_select_into = selecting;
    return with;
}

AstQuery *attach_with(Parser *p, const AstQuery *with, AstQuery *query) {
    if (with->cte_count == 0)
        return query;
    if (query != NULL && query->cte_count > 0)
        query = wrap(p, query);
    if (query != NULL) {
        query->ctes = with->ctes;
        query->cte_count = with->cte_count;
        query->recursive = with->recursive;
    }
    return query;
}

static void parse_locking(Parser *p) {
    p->locks_rows_at = here(p);
    advance(p);
    if (!take(p, "update") && !take(p, "share") && !take_phrase(p, "no key update") && !take_phrase(p, "key share"))
        syntax_error(p, "UPDATE or SHARE");
    for (bool more = take(p, "of"); more; more = take(p, ","))
        parse_relation(p);
    if (at(p, "nowait") || at(p, "skip"))
        unsupported(p, "NOWAIT or SKIP LOCKED", "One transaction writes at a time. SET lock_timeout limits the wait.");
}

AstQuery *parse_query(Parser *p) {
    uint32_t outer = p->tallest;
    p->tallest = 0;
    descend(p, QUERY_DEPTH);
    AstQuery with = take(p, "with") ? parse_with(p, NULL) : (AstQuery){0};
    AstQuery *query = attach_with(p, &with, continue_query(p, parse_simple_query(p)));
    while (at(p, "for"))
        parse_locking(p);
    ascend(p, QUERY_DEPTH);
    reach_height(p, MAX(outer, p->tallest + QUERY_DEPTH));
    return query;
}
