/* What operators work on: literals, columns, CASE, subqueries. */
#include "sql/parse/grammar.h"

static Ast *ast_null(Parser *p, uint32_t position) { return ast_literal(p, TYPE_NULL, (Datum){0}, position); }

/* A question mark stands for the parameter after the highest so far. */
static Ast *parse_parameter(Parser *p) {
    uint32_t position = here(p), number = text_is(p->token.text, "?") ? p->parameter_count + 1 : 0;
    for (size_t i = 1; i < p->token.text.size && number <= MAX_PARAMETERS; i++)
        number = number * 10 + digit_value(p->token.text.data[i]);
    if (number == 0 || number > MAX_PARAMETERS)
        refuse_at(p, position, SQLSTATE_LIMIT_EXCEEDED, "parameters are numbered from $1 to $%d", MAX_PARAMETERS);
    p->parameter_count = MAX(p->parameter_count, number);
    advance(p);
    return ast_node(p, (Ast){AST_PARAMETER, .position = position, .parameter = number - 1});
}

static Ast *parse_overlaps(Parser *p, AstList first, uint32_t position) {
    expect(p, "overlaps (");
    AstList second = parse_expression_list(p);
    expect(p, ")");
    if (first.count != 2 || second.count != 2) {
        refuse_at(p, position, SQLSTATE_SYNTAX_ERROR, "each side of OVERLAPS needs a start, and an end or a length");
        return NULL;
    }
    return ast_call(p, "overlaps", position, 4,
                    (Ast *[]){first.items[0], first.items[1], second.items[0], second.items[1]});
}

static Ast *parse_parenthesised(Parser *p, uint32_t position) {
    AstList list = {0};
    AstQuery *query = parse_query_or_list(p, &list);
    if (query != NULL)
        return ast_node(p, (Ast){AST_SUBQUERY, .position = position, .height = p->tallest, .query = query});
    if (at(p, "overlaps") && next_is(p, "("))
        return parse_overlaps(p, list, position);
    return list.count == 1 ? list.items[0] : ast_node(p, (Ast){AST_ROW, .position = position, .args = list});
}

static Ast *parse_case(Parser *p, uint32_t position) {
    Ast node = {at(p, "when") ? AST_CASE : AST_CASE_OF, .position = position};
    if (node.kind == AST_CASE_OF)
        PUSH(p, node.args.items, node.args.count, parse_expression(p));
    do {
        expect(p, "when");
        PUSH(p, node.args.items, node.args.count, parse_expression(p));
        expect(p, "then");
        PUSH(p, node.args.items, node.args.count, parse_expression(p));
    } while (at(p, "when"));
    PUSH(p, node.args.items, node.args.count, take(p, "else") ? parse_expression(p) : ast_null(p, position));
    expect(p, "end");
    return ast_node(p, node);
}

static Ast *parse_cast(Parser *p, uint32_t position) {
    expect(p, "(");
    Ast *operand = parse_expression(p);
    expect(p, "as");
    AstType type = parse_type(p);
    expect(p, ")");
    return ast_cast(p, operand, type, position);
}

/* `(query)` after EXISTS or ARRAY. */
static Ast *parse_query_argument(Parser *p, AstKind kind, uint32_t position) {
    expect(p, "(");
    p->in_exists = kind == AST_EXISTS;
    AstQuery *query = parse_query(p);
    p->in_exists = false;
    expect(p, ")");
    return ast_node(p, (Ast){kind, .position = position, .height = p->tallest, .query = query});
}

static Ast *parse_array(Parser *p, uint32_t position) {
    if (!take(p, "["))
        return parse_query_argument(p, AST_ARRAY, position);
    AstList items = at(p, "]") ? (AstList){0} : parse_expression_list(p);
    expect(p, "]");
    return ast_node(p, (Ast){AST_ARRAY, .position = position, .args = items});
}

/* What may follow CURRENT_TIMESTAMP: the digits of a second to keep. */
static Ast *parse_precision(Parser *p, Ast *now, uint32_t position) {
    if (!take(p, "("))
        return now;
    AstType type = {TYPE_TIMESTAMP, .with_zone = true, .scale = (int32_t)parse_unsigned(p, INT32_MAX),
                    .name = {"timestamp"}};
    expect(p, ")");
    return ast_cast(p, now, type, position);
}

/* The functions that are written without parentheses. NULL if the token is none. */
static Ast *parse_bare_function(Parser *p, uint32_t position) {
    static const char *const functions[][2] = {{"current_timestamp", "now"},
                                               {"localtimestamp", "now"},
                                               {"current_date", "now"},
                                               {"current_user", "current_user"},
                                               {"session_user", "current_user"},
                                               {"current_role", "current_user"},
                                               {"current_schema", "current_schema"},
                                               {"current_catalog", "current_database"}};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        bool date = at(p, "current_date");
        if (take_phrase(p, functions[i][0])) {
            take_phrase(p, "( )");
            Ast *call = ast_call(p, functions[i][1], position, 0, NULL);
            if (date)
                return ast_cast(p, call, (AstType){TYPE_DATE, .scale = -1, .name = {"date"}}, position);
            return strcmp(functions[i][1], "now") == 0 ? parse_precision(p, call, position) : call;
        }
    }
    syntax_error(p, "an expression");
    return NULL;
}

/* A column, `t.*`, a call or a typed literal. */
static Ast *parse_named(Parser *p, uint32_t position) {
    AstName name = parse_label(p);
    const char *qualifier = NULL;
    for (int parts = 1; parts < 4 && take(p, "."); parts++) {
        qualifier = name.text;
        if (take(p, "*"))
            return ast_node(p, (Ast){AST_STAR, .position = position, .column = {qualifier}});
        name.text = parse_label(p).text;
    }
    if (at_typed_literal(p, name))
        return parse_typed_literal(p, name);
    if (at(p, "("))
        return parse_call(p, qualifier, name);
    return ast_node(p, (Ast){AST_COLUMN, .position = position, .column = {qualifier, name.text}});
}

static Ast *parse_word(Parser *p, uint32_t position) {
    bool truth = at(p, "true");
    if (take(p, "null"))
        return ast_null(p, position);
    if (take(p, "true") || take(p, "false"))
        return ast_literal(p, TYPE_BOOLEAN, (Datum){.wide = truth}, position);
    if (take(p, "case"))
        return parse_case(p, position);
    if (take(p, "cast"))
        return parse_cast(p, position);
    if (take(p, "array"))
        return parse_array(p, position);
    if (take(p, "default"))
        return ast_node(p, (Ast){AST_DEFAULT, .position = position});
    if (at(p, "exists") && next_is(p, "(") && take(p, "exists"))
        return parse_query_argument(p, AST_EXISTS, position);
    if (at(p, "row") && take_phrase(p, "row (")) {
        AstList items = parse_expression_list(p);
        expect(p, ")");
        return ast_node(p, (Ast){AST_ROW, .position = position, .args = items});
    }
    if (at_name(p) || ((at(p, "left") || at(p, "right")) && next_is(p, "(")))
        return parse_named(p, position);
    return parse_bare_function(p, position);
}

Ast *parse_primary(Parser *p) {
    uint32_t position = here(p);
    switch (p->token.kind) {
    case TOKEN_INTEGER:
    case TOKEN_DECIMAL:
    case TOKEN_HEX_STRING: return parse_number(p);
    case TOKEN_STRING: return ast_literal(p, TYPE_TEXT, (Datum){.text = parse_string(p)}, position);
    case TOKEN_PARAMETER: return parse_parameter(p);
    case TOKEN_QUOTED_NAME: return parse_named(p, position);
    case TOKEN_WORD: return parse_word(p, position);
    default: break;
    }
    if (take(p, "("))
        return parse_parenthesised(p, position);
    syntax_error(p, "an expression");
    return NULL;
}
