/* Conditions, in three-valued logic on masks. */
#include "sql/exec/expr/internal.h"

static bool truth_of_value(const Expr *expr, Worker *worker, const Rows *rows, const uint64_t *active, Truth *out,
                           Error *err) {
    static const Value no;
    Vector *value = evaluate_some(expr, worker, rows, active, err), constant = vector_constant(TYPE_BOOLEAN, &no);
    return value != NULL && compare_vectors(COMPARE_NOT_EQUAL, value, &constant, rows->count, worker, out, err);
}

/* The tests that look at the values of their first argument, and perhaps their second. */
static bool truth_of_test(const Expr *expr, Worker *worker, const Rows *rows, const uint64_t *active, Truth *out,
                          Error *err) {
    Vector *left = evaluate_some(expr->args[0], worker, rows, active, err);
    if (left == NULL)
        return false;
    if (expr->kind == EXPR_IS_NULL) {
        truth_clear(out);
        (void)vector_null_rows(left, rows->count, out->yes);
        return true;
    }
    Vector *right = evaluate_some(expr->args[1], worker, rows, active, err);
    return right != NULL && compare_vectors(expr->comparison, left, right, rows->count, worker, out, err);
}

/* One false settles an AND, and one true an OR. Later arguments see only the rows that are still open. */
static bool truth_of_chain(const Expr *expr, Worker *worker, const Rows *rows, const uint64_t *active, Truth *out,
                           Error *err) {
    bool is_and = expr->kind == EXPR_AND;
    size_t words = mask_words(rows->count);
    uint64_t open[MASK_WORDS];
    memcpy(open, active, words * sizeof *open);
    truth_clear(out);
    ArenaMark mark = arena_mark(&worker->scratch);
    for (uint32_t i = 0; i < expr->arg_count && mask_any(open, rows->count); i++) {
        Truth part;
        if (!evaluate_truth(expr->args[i], worker, rows, open, &part, err))
            return false;
        arena_rewind(&worker->scratch, mark);
        for (size_t word = 0; word < words; word++) {
            out->unknown[word] |= part.unknown[word];
            open[word] &= is_and ? part.yes[word] | part.unknown[word] : ~part.yes[word];
        }
    }
    for (size_t word = 0; word < words; word++) {
        out->unknown[word] &= open[word];
        out->yes[word] = is_and ? open[word] & ~out->unknown[word] : ~open[word];
    }
    return true;
}

static bool truth_of_negation(const Expr *expr, Worker *worker, const Rows *rows, const uint64_t *active, Truth *out,
                              Error *err) {
    if (!evaluate_truth(expr->args[0], worker, rows, active, out, err))
        return false;
    for (size_t word = 0; word < mask_words(rows->count); word++)
        out->yes[word] = ~(out->yes[word] | out->unknown[word]);
    return true;
}

bool evaluate_truth(const Expr *expr, Worker *worker, const Rows *rows, const uint64_t *active, Truth *out,
                    Error *err) {
    bool done = false;
    switch (expr->kind) {
    case EXPR_AND:
    case EXPR_OR: done = truth_of_chain(expr, worker, rows, active, out, err); break;
    case EXPR_NOT: done = truth_of_negation(expr, worker, rows, active, out, err); break;
    case EXPR_IN:
    case EXPR_ROW_IN: done = find_in_list(expr, worker, rows, active, out, err); break;
    case EXPR_COMPARE:
    case EXPR_IS_NULL: done = truth_of_test(expr, worker, rows, active, out, err); break;
    default: done = truth_of_value(expr, worker, rows, active, out, err); break;
    }
    for (size_t word = 0; done && word < mask_words(rows->count); word++) {
        out->yes[word] &= active[word];
        out->unknown[word] &= active[word];
    }
    return done;
}

bool evaluate_condition(const Expr *condition, Worker *worker, const Rows *rows, uint64_t *mask, Error *err) {
    /* Here NULL is as good as false, so a conjunct need not see the rows that an earlier one left unknown. */
    bool conjunction = condition->kind == EXPR_AND;
    ArenaMark mark = arena_mark(&worker->scratch);
    for (uint32_t i = 0; i < (conjunction ? condition->arg_count : 1) && mask_any(mask, rows->count); i++) {
        Truth truth;
        if (!evaluate_truth(conjunction ? condition->args[i] : condition, worker, rows, mask, &truth, err))
            return false;
        memcpy(mask, truth.yes, mask_words(rows->count) * sizeof *mask);
        arena_rewind(&worker->scratch, mark);
    }
    return true;
}
