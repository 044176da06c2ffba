/* Operators, by Pratt's method and with PostgreSQL's precedence. */
#include "sql/parse/grammar.h"

typedef enum {
    BINDS_NOTHING,
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_IS,
    BINDS_COMPARISON,
    BINDS_MATCH, /* BETWEEN, IN, LIKE */
    BINDS_OTHER,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_POWER,
    BINDS_TIME_ZONE,
    BINDS_COLLATE,
    BINDS_SIGN,
    BINDS_SUFFIX
} Binding;

/* An expression of the operators that bind more tightly than `floor`. */
static Ast *parse_above(Parser *p, Binding floor);

static bool comparison_of(const Token *token, Comparison *out) {
    static const char symbols[][3] = {
        [COMPARE_EQUAL] = "=",       [COMPARE_NOT_EQUAL] = "<>", [COMPARE_LESS] = "<",
        [COMPARE_LESS_EQUAL] = "<=", [COMPARE_GREATER] = ">",    [COMPARE_GREATER_EQUAL] = ">="};
    for (*out = 0; *out < COUNT_OF(symbols); (*out)++)
        if (memcmp(token->spelling, symbols[*out], sizeof *symbols) == 0)
            return true;
    *out = token_is(token, "==") ? COMPARE_EQUAL : COMPARE_NOT_EQUAL;
    return token_is(token, "!=") || token_is(token, "==");
}

static bool starts_match(const Token *token) {
    return token_is(token, "between") || token_is(token, "in") || token_is(token, "like") || token_is(token, "ilike") ||
           token_is(token, "similar");
}

static Binding word_binding(const Parser *p) {
    if (at(p, "and"))
        return BINDS_AND;
    if (at(p, "or"))
        return BINDS_OR;
    if (at(p, "is") || at(p, "isnull") || at(p, "notnull"))
        return BINDS_IS;
    if (at(p, "collate"))
        return BINDS_COLLATE;
    if (at(p, "at") && next_is(p, "time"))
        return BINDS_TIME_ZONE;
    if (at(p, "operator") && next_is(p, "("))
        return BINDS_OTHER;
    Token word = at(p, "not") ? peek(p) : p->token;
    return starts_match(&word) ? BINDS_MATCH : BINDS_NOTHING;
}

static Binding binding_here(const Parser *p) {
    Comparison comparison;
    if (p->token.kind == TOKEN_WORD)
        return word_binding(p);
    if (p->token.kind != TOKEN_OPERATOR)
        return at(p, "::") || at(p, "[") || at(p, ".") ? BINDS_SUFFIX : BINDS_NOTHING;
    if (at(p, "+") || at(p, "-"))
        return BINDS_SUM;
    if (at(p, "*") || at(p, "/") || at(p, "%"))
        return BINDS_PRODUCT;
    if (comparison_of(&p->token, &comparison))
        return BINDS_COMPARISON;
    return at(p, "^") ? BINDS_POWER : at(p, "=>") ? BINDS_NOTHING : BINDS_OTHER;
}

static Ast *ast_comparison(Parser *p, Comparison comparison, Ast *left, Ast *right, uint32_t position) {
    return ast_parent(p, (Ast){AST_COMPARE, .comparison = comparison, .position = position}, 2, (Ast *[]){left, right});
}

static Ast *ast_operator(Parser *p, const char *symbol, uint32_t position, uint32_t count, Ast *const *args) {
    const char *name = keep(p, symbol, strlen(symbol) + 1);
    return name != NULL ? ast_call(p, name, position, count, args) : NULL;
}

/* A chain of AND or OR is one node, so that a long one does not count against MAX_DEPTH. */
static Ast *parse_chain(Parser *p, Ast *first, Binding binding) {
    Ast chain = {binding == BINDS_AND ? AST_AND : AST_OR, .position = here(p)};
    PUSH(p, chain.args.items, chain.args.count, first);
    while (binding == BINDS_AND ? take(p, "and") : take(p, "or"))
        PUSH(p, chain.args.items, chain.args.count, parse_above(p, binding));
    return ast_node(p, chain);
}

static Ast *parse_is(Parser *p, Ast *left) {
    uint32_t position = here(p);
    bool one_word = !at(p, "is"), negated = at(p, "notnull");
    advance(p);
    negated |= !one_word && take(p, "not");
    Ast *test = NULL;
    if (one_word || take(p, "null") || take(p, "unknown")) {
        test = ast_parent(p, (Ast){AST_IS_NULL, .position = position}, 1, &left);
    } else if (at(p, "true") || at(p, "false")) {
        test = ast_comparison(p, COMPARE_NOT_DISTINCT, left, parse_primary(p), position);
    } else if (take_phrase(p, "distinct from")) {
        test = ast_comparison(p, COMPARE_NOT_DISTINCT, left, parse_above(p, BINDS_IS), position);
        negated = !negated;
    } else {
        syntax_error(p, "NULL, TRUE, FALSE or DISTINCT FROM");
    }
    return negated ? ast_not(p, test, position) : test;
}

AstQuery *parse_query_or_list(Parser *p, AstList *list) {
    AstQuery *query = NULL;
    if (at_query(p)) {
        query = parse_query(p);
    } else {
        *list = parse_expression_list(p);
        if (list->count == 1 && list->items[0]->kind == AST_SUBQUERY)
            query = continue_query(p, list->items[0]->query);
    }
    expect(p, ")");
    return query;
}

static bool at_quantifier(const Parser *p) { return at(p, "any") || at(p, "some") || at(p, "all"); }

static Ast *parse_quantified(Parser *p, Ast *left, Comparison comparison, uint32_t position) {
    Ast node = {at(p, "all") ? AST_ALL : AST_ANY, .comparison = comparison, .position = position};
    AstList list = {0};
    advance(p);
    expect(p, "(");
    node.query = parse_query_or_list(p, &list);
    if (node.query != NULL) {
        node.height = p->tallest;
        return ast_parent(p, node, 1, &left);
    }
    if (list.count != 1) {
        refuse_at(p, position, SQLSTATE_SYNTAX_ERROR, "ANY and ALL take a subquery or an array");
        return NULL;
    }
    return ast_parent(p, node, 2, (Ast *[]){left, list.items[0]});
}

/* `a LIKE ANY (array)` and its kin. The caller puts a `negated` one under a NOT, so ANY and ALL change places. */
static Ast *parse_quantified_operator(Parser *p, Ast *left, const char *symbol, bool negated, uint32_t position) {
    Ast node = {at(p, "all") != negated ? AST_ALL : AST_ANY, .position = position};
    advance(p);
    expect(p, "(");
    if (at_query(p))
        unsupported(p, "ANY or ALL of a subquery with this operator", "Use EXISTS.");
    Ast *array = parse_expression(p);
    expect(p, ")");
    return ast_parent(p, node, 3, (Ast *[]){left, array, ast_operator(p, symbol, position, 0, NULL)});
}

static Ast *parse_in(Parser *p, Ast *left, uint32_t position) {
    AstList list = {0};
    expect(p, "(");
    AstQuery *query = take(p, ")") ? NULL : parse_query_or_list(p, &list);
    if (query != NULL)
        return ast_parent(p, (Ast){AST_ANY, .position = position, .height = p->tallest, .query = query}, 1, &left);
    PUSH(p, list.items, list.count, left);
    if (p->failed)
        return NULL;
    memmove(list.items + 1, list.items, (list.count - 1) * sizeof(Ast *));
    list.items[0] = left;
    return ast_node(p, (Ast){AST_IN, .position = position, .args = list});
}

static Ast *parse_between(Parser *p, Ast *left, uint32_t position) {
    Ast between = {!take(p, "asymmetric") && take(p, "symmetric") ? AST_BETWEEN_SYMMETRIC : AST_BETWEEN,
                   .position = position};
    Ast *low = parse_above(p, BINDS_MATCH);
    expect(p, "and");
    Ast *high = parse_above(p, BINDS_MATCH);
    return ast_parent(p, between, 3, (Ast *[]){left, low, high});
}

static Ast *parse_like(Parser *p, Ast *left, bool negated, uint32_t position) {
    bool similar = at(p, "similar");
    const char *symbol = similar ? "~" : at(p, "like") ? "~~" : "~~*";
    advance(p);
    if (similar)
        expect(p, "to");
    else if (at_quantifier(p))
        return parse_quantified_operator(p, left, symbol, negated, position);
    Ast *parts[2] = {parse_above(p, BINDS_MATCH)}, *pattern = parts[0];
    bool escaped = take(p, "escape");
    if (escaped)
        parts[1] = parse_above(p, BINDS_MATCH);
    if (similar || escaped)
        pattern = ast_call(p, similar ? "similar_to_escape" : "like_escape", position, 1 + escaped, parts);
    return ast_call(p, symbol, position, 2, (Ast *[]){left, pattern});
}

static Ast *parse_match(Parser *p, Ast *left) {
    uint32_t position = here(p);
    bool negated = take(p, "not");
    Ast *test = take(p, "in")        ? parse_in(p, left, position)
                : take(p, "between") ? parse_between(p, left, position)
                                     : parse_like(p, left, negated, position);
    return negated ? ast_not(p, test, position) : test;
}

/* Takes a symbol, or `OPERATOR(schema.symbol)`. */
static Token take_symbol(Parser *p) {
    bool wrapped = take_phrase(p, "operator (");
    if (wrapped && at_name(p)) {
        advance(p);
        expect(p, ".");
    }
    if (p->token.kind != TOKEN_OPERATOR)
        syntax_error(p, "an operator");
    Token symbol = p->token;
    advance(p);
    if (wrapped)
        expect(p, ")");
    return symbol;
}

static Ast *parse_symbol(Parser *p, Ast *left, Binding binding) {
    uint32_t position = here(p);
    Token symbol = take_symbol(p);
    Comparison comparison;
    if (comparison_of(&symbol, &comparison))
        return at_quantifier(p) ? parse_quantified(p, left, comparison, position)
                                : ast_comparison(p, comparison, left, parse_above(p, binding), position);
    bool negated = symbol.spelling[0] == '!' && symbol.spelling[1] == '~';
    const char *name = symbol.spelling + negated;
    Ast *call = at_quantifier(p) ? parse_quantified_operator(p, left, name, negated, position)
                                 : ast_operator(p, name, position, 2, (Ast *[]){left, parse_above(p, binding)});
    return negated ? ast_not(p, call, position) : call;
}

static Ast *parse_suffix(Parser *p, Ast *left) {
    uint32_t position = here(p);
    if (take(p, "::"))
        return ast_cast(p, left, parse_type(p), position);
    if (take(p, ".")) /* As in PostgreSQL, (value).name is name(value). */
        return ast_call(p, parse_label(p).text, position, 1, &left);
    advance(p);
    Ast *args[] = {left, at(p, ":") ? ast_literal(p, TYPE_INTEGER, (Datum){.i = 1}, position) : parse_expression(p),
                   NULL};
    bool slices = take(p, ":");
    if (slices)
        args[2] = at(p, "]") ? ast_literal(p, TYPE_INTEGER, (Datum){.i = INT32_MAX}, position) : parse_expression(p);
    expect(p, "]");
    return ast_call(p, slices ? "array_slice" : "array_element", position, slices ? 3 : 2, args);
}

static Ast *parse_infix(Parser *p, Ast *left, Binding binding) {
    uint32_t position = here(p);
    switch (binding) {
    case BINDS_OR:
    case BINDS_AND: return parse_chain(p, left, binding);
    case BINDS_IS: return parse_is(p, left);
    case BINDS_MATCH: return parse_match(p, left);
    case BINDS_SUFFIX: return parse_suffix(p, left);
    case BINDS_TIME_ZONE:
        expect(p, "at time zone");
        return ast_call(p, "timezone", position, 2, (Ast *[]){parse_above(p, binding), left});
    case BINDS_COLLATE:
        advance(p);
        parse_relation(p);
        return left;
    default: return parse_symbol(p, left, binding);
    }
}

static Ast *negate(Parser *p, Ast *operand, uint32_t position) {
    if (operand == NULL || operand->kind != AST_LITERAL || !type_is_number(operand->type))
        return ast_call(p, "-", position, 1, &operand);
    if (operand->type == TYPE_DOUBLE)
        return ast_literal(p, TYPE_DOUBLE, (Datum){.f = -operand->literal.f}, position);
    return ast_integer(p, -(operand->type == TYPE_NUMERIC ? operand->literal.wide : operand->literal.i), position);
}

static Ast *parse_prefix(Parser *p) {
    uint32_t position = here(p);
    if (take(p, "not"))
        return ast_not(p, parse_above(p, BINDS_NOT), position);
    if (p->token.kind != TOKEN_OPERATOR)
        return parse_primary(p);
    if (take(p, "+"))
        return parse_above(p, BINDS_SIGN);
    if (take(p, "-"))
        return negate(p, parse_above(p, BINDS_SIGN), position);
    if (binding_here(p) != BINDS_OTHER)
        syntax_error(p, "an expression");
    Token symbol = take_symbol(p);
    Ast *operand = p->failed ? NULL : parse_above(p, BINDS_OTHER);
    return ast_operator(p, symbol.spelling, position, 1, &operand);
}

static Ast *parse_above(Parser *p, Binding floor) {
    descend(p, 1);
    Ast *left = parse_prefix(p);
    for (Binding binding = binding_here(p); binding > floor; binding = binding_here(p))
        left = parse_infix(p, left, binding);
    ascend(p, 1);
    return left;
}

Ast *parse_expression(Parser *p) { return parse_above(p, BINDS_NOTHING); }
Ast *parse_operand(Parser *p) { return parse_above(p, BINDS_MATCH); }

AstList parse_expression_list(Parser *p) {
    AstList list = {0};
    do
        PUSH(p, list.items, list.count, parse_expression(p));
    while (take(p, ","));
    return list;
}
