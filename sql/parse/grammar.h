/* What the parser's rules share.
 *
 * The first failure sticks: from then on the token is the end of the text, so that every rule falls through, and
 * whatever builds a node gives NULL. So rules need not check each step, only never look inside a NULL. */
#pragma once
#include "sql/parse/lexer.h"
#include "sql/parse/parser.h"

typedef struct {
    Text sql;
    const char *start; /* Of the statement. */
    Token token;
    const char *previous_end;
    Token bare_alias; /* The latest alias without AS. It may have been a misspelt keyword. */
    Arena *arena;
    Error *err;
    bool failed;
    bool in_exists;   /* The next SELECT needs no columns. */
    uint32_t depth;   /* Of the rules' recursion. */
    uint32_t tallest; /* The height of the current query so far. */
    uint32_t parameter_count;
    uint32_t locks_rows_at;        /* The position of a FOR UPDATE or its kin; else 0. */
    AstStatement *may_select_into; /* The statement, until its first SELECT has begun. */
} Parser;

/* How much of MAX_DEPTH a query takes, since it becomes several operators. */
enum { QUERY_DEPTH = 4 };

void parser_start(Parser *p, Text sql, size_t offset, Arena *arena, Error *err);
void advance(Parser *p);
/* The token after the current one. */
Token peek(const Parser *p);

static inline uint32_t here(const Parser *p) {
    return (uint32_t)MIN((size_t)(p->token.text.data - p->sql.data) + 1, UINT32_MAX);
}
/* The text from `start` to the end of the last token that was taken. */
static inline Text text_since(const Parser *p, const char *start) {
    return (Text){start, p->previous_end > start ? (size_t)(p->previous_end - start) : 0};
}

/* `spelling` is a keyword in lower case, or a symbol. As a constant, it costs an integer comparison or two. */
static ALWAYS_INLINE bool token_is(const Token *token, const char *spelling) {
    return memcmp(token->spelling, spelling, strlen(spelling) + 1) == 0;
}
static ALWAYS_INLINE bool at(const Parser *p, const char *spelling) { return token_is(&p->token, spelling); }
static ALWAYS_INLINE bool take(Parser *p, const char *spelling) { return at(p, spelling) && (advance(p), true); }
bool next_is(const Parser *p, const char *spelling);
/* These take several tokens, which single spaces separate in `phrase`. The first takes all of them or none. */
bool take_phrase(Parser *p, const char *phrase);
void expect(Parser *p, const char *phrase);

/* These give false. Only the first failure counts. */
bool syntax_error(Parser *p, const char *expected);
PRINTF_LIKE(4, 5) bool refuse_at(Parser *p, uint32_t position, const char *sqlstate, const char *format, ...);
/* Refuses the current token as the start of `feature`. `hint` may be NULL. */
bool unsupported(Parser *p, const char *feature, const char *hint);
/* For a call that has just set the error. */
bool give_up(Parser *p, uint32_t position);

/* Refuses a list that has grown past `most` of its `things`. */
void limit_count(Parser *p, size_t count, size_t most, const char *things);

/* A rule that can recurse calls these around its work. */
void descend(Parser *p, uint32_t levels);
static inline void ascend(Parser *p, uint32_t levels) { p->depth -= levels; }
/* Notes that part of the current query is this tall. */
void reach_height(Parser *p, uint32_t height);

void *keep(Parser *p, const void *data, size_t size);
#define KEEP(p, value) ((__typeof__(value) *)keep(p, &(value), sizeof(value)))
/* Evaluates `item`, which may parse, before it touches the array. */
#define PUSH(p, items, count, item)                                                  \
    do {                                                                             \
        __typeof__(*(items)) pushed = (item);                                        \
        if (!(p)->failed && !ARENA_PUSH((p)->arena, items, count, pushed, (p)->err)) \
            give_up(p, 0);                                                           \
    } while (0)

/* Whether the token can be a name where a keyword could stand too. */
bool at_name(const Parser *p);
AstName parse_name(Parser *p);
/* Reserved words too, as after AS or a dot. */
AstName parse_label(Parser *p);
/* `(a, b)` */
AstNames parse_name_list(Parser *p);
AstRelation parse_relation(Parser *p);
/* `[AS] name`, or nothing. */
AstName parse_alias(Parser *p);
Text parse_string(Parser *p);
/* A whole number with no sign, up to `most`. */
UInt128 parse_unsigned(Parser *p, UInt128 most);

/* node.c */
Ast *ast_node(Parser *p, Ast node);
/* These take `count` arguments from an array that need not last. */
Ast *ast_parent(Parser *p, Ast node, uint32_t count, Ast *const *args);
Ast *ast_call(Parser *p, const char *name, uint32_t position, uint32_t count, Ast *const *args);
Ast *ast_literal(Parser *p, Type type, Datum value, uint32_t position);
Ast *ast_integer(Parser *p, Int128 value, uint32_t position);
Ast *ast_not(Parser *p, Ast *operand, uint32_t position);
Ast *ast_cast(Parser *p, Ast *operand, AstType type, uint32_t position);
Ast *parse_number(Parser *p);

/* type_name.c */
AstType parse_type(Parser *p);
/* Whether a name that was just taken starts `TYPE 'text'`. */
bool at_typed_literal(const Parser *p, AstName name);
Ast *parse_typed_literal(Parser *p, AstName name);

/* expression.c */
Ast *parse_expression(Parser *p);
/* Stops before comparisons, IN, NOT and all that binds less tightly. */
Ast *parse_operand(Parser *p);
AstList parse_expression_list(Parser *p);
/* After "(": a query, or else a list of expressions. Takes the ")". */
AstQuery *parse_query_or_list(Parser *p, AstList *list);

/* primary.c and call.c */
Ast *parse_primary(Parser *p);
/* At the "(" after a function's name. */
Ast *parse_call(Parser *p, const char *schema, AstName name);
AstWindow parse_window(Parser *p);

/* query.c and from.c */
bool at_query(const Parser *p);
AstQuery *parse_query(Parser *p);
/* After WITH: a query that has only its CTEs, for `attach_with`. Only at the top of `statement` may they write;
 * anywhere else that is NULL. */
AstQuery parse_with(Parser *p, AstStatement *statement);
AstTarget parse_target(Parser *p);
/* `SELECT * FROM name` */
AstQuery *query_of_table(Parser *p, AstRelation name);
AstQuery *attach_with(Parser *p, const AstQuery *with, AstQuery *query);
/* Takes what may follow a query in parentheses: set operations, ORDER BY and LIMIT. */
AstQuery *continue_query(Parser *p, AstQuery *first);
/* `ORDER BY ...`, or nothing. */
AstOrder parse_order(Parser *p);
AstFromList parse_from_list(Parser *p);

/* options.c */
/* `(name [=] value, ...)` */
AstOptions parse_options(Parser *p);
/* In the old syntax or the new. */
AstOptions parse_copy_options(Parser *p);
/* Strings, words or signed numbers with commas between them, as text joined by `separator`. */
const char *parse_option_values(Parser *p, const char *separator);

/* change.c. The first takes an INSERT, an UPDATE or a DELETE. `with` may have no CTEs. */
bool at_change(const Parser *p);
void parse_change(Parser *p, const AstQuery *with, AstStatement *s);
/* Whether a parenthesis opens a list of names or options here, rather than a query. */
bool at_list(const Parser *p);

/* definition.c and control.c. Each starts after the statement's first word. */
void parse_create(Parser *p, AstStatement *s);
void parse_alter(Parser *p, AstStatement *s);
void parse_drop(Parser *p, AstStatement *s);
/* With `temporary`, it is in TEMPORARY_SCHEMA. */
AstRelation parse_new_relation(Parser *p, bool temporary);
bool take_temporary(Parser *p);
void parse_relation_list(Parser *p, AstStatement *s);
/* False if the token starts no statement about transactions, settings, prepared statements or cursors. */
bool parse_control(Parser *p, AstStatement *s);
/* parser.c: a statement within another, which must be a query or change rows. */
AstStatement *parse_inner_statement(Parser *p);
