#include "sql/samples/formulas.h"
#include "sql/parse/parser.h"
#include "storage/catalog/catalog.h"
#include <stdlib.h>

enum { MOST_NESTING = 8, MOST_TERMS = 2000 };

const Formula *formulas_find(const Formulas *self, const char *name) {
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].name[0] == name[0] && strcmp(self->items[i].name, name) == 0)
            return &self->items[i];
    return NULL;
}

static bool add_formula(Formulas *self, Formula formula, Arena *arena, Error *err) {
    if (formula.name == NULL || !ARENA_PUSH(arena, self->items, self->count, formula, err))
        return false;
    self->items[formulas_find(self, formula.name) - self->items].alternatives++;
    return true;
}

/* A user's metric is kept as the statement that would create it. */
static bool add_stored(Formulas *self, const CatalogObject *metric, Arena *arena, Error *err) {
    const AstStatement *statement = parse_statement(text_of(metric->text), &(size_t){0}, arena, err);
    if (statement == NULL || statement->kind != STATEMENT_CREATE_METRIC)
        return statement != NULL &&
               error_set(err, SQLSTATE_DATA_CORRUPTED, "the definition of metric \"%s\" is damaged", metric->name);
    Formula formula = {metric->name, .expression = statement->query_sql,
                       .higher_is_better = statement->higher_is_better};
    return add_formula(self, formula, arena, err);
}

/* A user's metric takes the place of a built-in one, so that a later release may add any name. */
static bool list_formulas(Formulas *self, const Catalog *catalog, const Formula *added, Arena *arena, Error *err) {
    BuiltInFormula row;
    for (size_t cursor = 0; built_in_formula_next(&cursor, &row);) {
        const char *name = arena_string(arena, row.name, err);
        if (name != NULL && (catalog_find_object(catalog, OBJECT_METRIC, name) != NULL ||
                             (added != NULL && strcmp(added->name, name) == 0)))
            continue;
        if (!add_formula(self, (Formula){name, row.cpus, row.expression, row.note, row.higher_is_better, true}, arena,
                         err))
            return false;
    }
    for (size_t i = 0; i < catalog_object_count(catalog); i++) {
        const CatalogObject *object = catalog_object_at(catalog, i);
        if (object->kind == OBJECT_METRIC && (added == NULL || strcmp(added->name, object->name) != 0) &&
            !add_stored(self, object, arena, err))
            return false;
    }
    return added == NULL || add_formula(self, *added, arena, err);
}

static bool same_input(const FormulaInput *a, const FormulaInput *b) {
    return text_equal(a->count.name, b->count.name) && text_equal(a->kind, b->kind) && text_equal(a->pmu, b->pmu) &&
           strcmp(a->mode.letters, b->mode.letters) == 0 && text_equal(a->cpus, b->cpus);
}

static bool find_input(Formulas *self, Text event, Text cpus, Arena *arena, uint32_t *index, Error *err) {
    EventName name = event_name_split(event);
    FormulaInput input = {
        .kind = event_kind_of(name.base), .pmu = name.pmu, .mode = event_mode_of(name.modifiers), .cpus = cpus};
    for (size_t i = 0; i < self->named_count; i++)
        if (self->inputs[i].count.name.size == name.base.size &&
            word_place(self->inputs[i].count.name, name.base) > 0) {
            input.count = self->inputs[i].count;
            input.kind = (Text){0};
        }
    for (*index = 0; *index < self->input_count; ++*index)
        if (same_input(&self->inputs[*index], &input))
            return true;
    return (input.column = arena_printf(arena, err, "input_%u", *index)) != NULL &&
           ARENA_PUSH(arena, self->inputs, self->input_count, input, err);
}

/* Where the name that starts at `at` ends. It may be in quotes, and have dots. */
static uint32_t end_of_name(Text text, uint32_t at) {
    for (bool quoted = false; at < text.size; at++) {
        char c = text.data[at];
        if (c == '"')
            quoted = !quoted;
        else if (!quoted && !ascii_is_letter(c) && !ascii_is_digit(c) && (unsigned char)c < 0x80 &&
                 strchr("_.$", c) == NULL)
            break;
    }
    return at;
}

static bool add_term(Formulas *self, Formula *formula, const Ast *column, Arena *arena, Error *err) {
    Term term = {.begin = column->position - 1, .end = end_of_name(formula->expression, column->position - 1)};
    Text spelt = {formula->expression.data + term.begin, term.end - term.begin};
    const char *name = column->column.name;
    if (column->column.table != NULL && (text_holds(spelt, "\"") || !text_holds(spelt, ".") || text_ends(spelt, ".")))
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "write the whole name of an event within one pair of quotes");
    if (column->column.table != NULL && (name = arena_string(arena, spelt, err)) == NULL)
        return false;
    const Formula *metric = strcmp(name, formula->name) != 0 ? formulas_find(self, name) : NULL;
    term.kind = strcmp(name, "duration") == 0 ? TERM_DURATION : metric != NULL ? TERM_METRIC : TERM_INPUT;
    term.index = metric != NULL ? (uint32_t)(metric - self->items) : 0;
    return (term.kind != TERM_INPUT || find_input(self, text_of(name), formula->cpus, arena, &term.index, err)) &&
           ARENA_PUSH(arena, formula->terms, formula->term_count, term, err);
}

static bool find_terms(Formulas *self, Formula *formula, const Ast *ast, Arena *arena, Error *err) {
    if (ast->kind == AST_COLUMN)
        return add_term(self, formula, ast, arena, err);
    if (ast->kind == AST_PARAMETER || ast->kind == AST_STAR || ast->kind >= AST_ARRAY)
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "a metric cannot hold a subquery, an array or a parameter");
    for (uint32_t i = 0; i < ast->args.count; i++)
        if (!find_terms(self, formula, ast->args.items[i], arena, err))
            return false;
    return true;
}

static int compare_terms(const void *a, const void *b) {
    return THREE_WAY(((const Term *)a)->begin, ((const Term *)b)->begin);
}

static bool parse_formula(Formulas *self, Formula *formula, Arena *arena, Error *err) {
    const Ast *ast = parse_expression_text(formula->expression, arena, err);
    if (ast == NULL || !find_terms(self, formula, ast, arena, err))
        return false;
    if (formula->term_count > 0)
        qsort(formula->terms, formula->term_count, sizeof(Term), compare_terms);
    return true;
}

/* Counts the terms that a formula comes to once the metrics in it are written out. Stops past the limits. */
static void count_terms(const Formulas *self, const Formula *formula, uint32_t depth, size_t *count) {
    *count += depth > MOST_NESTING ? MOST_TERMS + 1 : formula->term_count;
    for (const Term *term = formula->terms; term < formula->terms + formula->term_count; term++)
        for (uint32_t i = 0;
             term->kind == TERM_METRIC && i < self->items[term->index].alternatives && *count <= MOST_TERMS; i++)
            count_terms(self, &self->items[term->index + i], depth + 1, count);
}

static bool check_size(const Formulas *self, const Formula *formula, Error *err) {
    size_t terms = 0;
    count_terms(self, formula, 0, &terms);
    return terms <= MOST_TERMS ||
           error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                     "metric \"%s\" is defined in terms of itself, nests more than %d deep, or has more than %d terms",
                     formula->name, MOST_NESTING, MOST_TERMS);
}

bool formulas_copy(const Formulas *self, Arena *arena, Formulas *out, Error *err) {
    *out = *self;
    return (out->items = arena_copy(arena, self->items, self->count * sizeof *self->items, err)) != NULL &&
           (out->inputs = arena_copy(arena, self->inputs, self->input_count * sizeof *self->inputs, err)) != NULL;
}

bool formulas_load(const Session *session, const Formula *added, Arena *arena, Formulas *out, Error *err) {
    *out = (Formulas){0};
    FormulaInput named = {0};
    for (size_t cursor = 0; named_count_next(&cursor, &named.count); out->named_count++)
        if ((named.column = arena_string(arena, named.count.name, err)) == NULL ||
            !ARENA_PUSH(arena, out->inputs, out->input_count, named, err))
            return false;
    bool ok = list_formulas(out, session->catalog, added, arena, err);
    for (size_t i = 0; ok && i < out->count; i++)
        ok = parse_formula(out, &out->items[i], arena, err);
    for (size_t i = 0; ok && i < out->count; i++)
        ok = check_size(out, &out->items[i], err);
    return ok;
}
