#include "sql/bind/pg_columns.h"

static bool is_named(const Ast *ast, const char *name, const char *other) {
    return ast->kind == AST_COLUMN && (strcmp(ast->column.name, name) == 0 || strcmp(ast->column.name, other) == 0);
}

const Ast *regproc_comparand(const Ast *column, const Expr *bound, const Ast *other) {
    static const Ast no_function = {AST_LITERAL, TYPE_TEXT, .literal.text = {"-", 1}};
    bool is_zero = other->kind == AST_LITERAL && type_is_signed_word(other->type) && other->literal.i == 0;
    return is_zero && bound->type == TYPE_TEXT && is_named(column, "typreceive", "typsend") ? &no_function : other;
}

Expr *int2vector_for_cast(Planner *p, const Ast *column, Expr *bound, Type to) {
    if (bound == NULL || to != TYPE_TEXT || bound->type != (TYPE_ARRAY | TYPE_SMALLINT) ||
        !is_named(column, "indkey", "indoption"))
        return bound;
    Expr *space = make_constant(p, TYPE_TEXT, (Datum){.text = text_of(" ")});
    return space != NULL ? make_call(p, "array_to_string", (Expr *[]){bound, space}, 2) : NULL;
}
