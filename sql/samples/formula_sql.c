/* Writes formulas into queries. */
#include "sql/samples/formulas.h"

/* A formula, and those that it is a part of. */
typedef struct Nesting {
    const Formula *formula;
    const struct Nesting *outer;
} Nesting;

static const char *column_of(const Formulas *self, const Term *term) {
    return term->kind == TERM_DURATION ? "duration" : self->inputs[term->index].column;
}

static void write_is_counted(const Formulas *self, const Formula *formula, SqlWriter *sql) {
    SQL_WRITE(sql, "true");
    for (const Term *term = formula->terms; term < formula->terms + formula->term_count; term++) {
        if (term->kind != TERM_METRIC) {
            SQL_WRITE(sql, " AND %s IS NOT NULL", column_of(self, term));
            continue;
        }
        for (uint32_t i = 0; i < self->items[term->index].alternatives; i++) {
            SQL_WRITE(sql, i == 0 ? " AND (" : " OR ");
            write_is_counted(self, &self->items[term->index + i], sql);
        }
        SQL_WRITE(sql, ")");
    }
}

/* All terms of a formula are summed over the same intervals: those in which they were all counted. Scopes run side by
 * side, so their counts add up and their durations do not. */
static void write_sum(const Formulas *self, const Term *term, const Nesting *nesting, FormulaSums *sums,
                      SqlWriter *sql) {
    uint32_t number = sums->count++;
    SQL_WRITE(&sums->of_scope, ", sum(%s) FILTER (WHERE ", column_of(self, term));
    for (; nesting != NULL; nesting = nesting->outer) {
        write_is_counted(self, nesting->formula, &sums->of_scope);
        SQL_WRITE(&sums->of_scope, nesting->outer != NULL ? " AND " : ")");
    }
    SQL_WRITE(&sums->of_scope, " AS sum_%u", number);
    SQL_WRITE(&sums->of_run, ", %s(sum_%u) AS sum_%u", term->kind == TERM_DURATION ? "max" : "sum", number, number);
    SQL_WRITE(sql, "avg(sum_%u)", number);
}

static void write_metric(const Formulas *self, const Formula *metric, const Nesting *outer, FormulaSums *sums,
                         SqlWriter *sql);

static void write_formula(const Formulas *self, const Nesting *nesting, FormulaSums *sums, SqlWriter *sql) {
    const Formula *formula = nesting->formula;
    uint32_t at = 0;
    for (const Term *term = formula->terms; term < formula->terms + formula->term_count; at = term++->end) {
        SQL_WRITE(sql, "%.*s ", (int)(term->begin - at), formula->expression.data + at);
        if (term->kind == TERM_METRIC)
            write_metric(self, &self->items[term->index], nesting, sums, sql);
        else if (sums != NULL)
            write_sum(self, term, nesting, sums, sql);
        else
            SQL_WRITE(sql, "%s ", column_of(self, term));
    }
    SQL_WRITE(sql, "%.*s", TEXT_ARGS(text_from(formula->expression, at)));
}

static void write_metric(const Formulas *self, const Formula *metric, const Nesting *outer, FormulaSums *sums,
                         SqlWriter *sql) {
    SQL_WRITE(sql, metric->alternatives > 1 ? "coalesce(" : "(");
    for (const Formula *formula = metric; formula < metric + metric->alternatives; formula++) {
        SQL_WRITE(sql, formula > metric ? ", (" : "(");
        if (sums != NULL && !formula->computable)
            SQL_WRITE(sql, "NULL");
        else
            write_formula(self, &(Nesting){formula, outer}, sums, sql);
        SQL_WRITE(sql, ")::double precision");
    }
    SQL_WRITE(sql, ")");
}

void metric_write(const Formulas *self, const Formula *metric, FormulaSums *sums, SqlWriter *sql) {
    write_metric(self, metric, NULL, sums, sql);
}
