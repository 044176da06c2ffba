/* What the evaluator's files share. */
#pragma once
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/hash/key_table.h"

/* A condition's answer for each row. A row in neither mask is false. */
typedef struct {
    uint64_t yes[MASK_WORDS], unknown[MASK_WORDS];
} Truth;

static inline void truth_clear(Truth *truth) {
    for (size_t word = 0; word < MASK_WORDS; word += 4) { /* In pieces, or gcc picks a slow `rep stos`. */
        memset(truth->yes + word, 0, 4 * sizeof *truth->yes);
        __asm__("" ::: "memory");
        memset(truth->unknown + word, 0, 4 * sizeof *truth->unknown);
    }
}

/* Answers for the rows in `active`; all others come out false, and cannot cause an error. */
MUST_USE bool evaluate_truth(const Expr *expr, Worker *worker, const Rows *rows, const uint64_t *active, Truth *out,
                             Error *err);
MUST_USE Vector *evaluate_call(const Expr *expr, Worker *worker, const Rows *rows, Error *err);
MUST_USE Vector *evaluate_choice(const Expr *expr, Worker *worker, const Rows *rows, Error *err);
MUST_USE Vector *evaluate_subquery(const Expr *expr, Worker *worker, const Rows *rows, Error *err);
/* The value of an EXPR_OUTER. */
const Value *outer_value(const Query *query, ColumnId column);

/* Answers for all rows. */
MUST_USE bool compare_vectors(Comparison comparison, Vector *left, Vector *right, uint32_t rows, Worker *worker,
                              Truth *out, Error *err);
/* Answers at least for the rows in `active`. */
MUST_USE bool find_in_list(const Expr *in, Worker *worker, const Rows *rows, const uint64_t *active, Truth *out,
                           Error *err);

/* Arguments brought to one shape, so that work is done once for each of its values. `carrier` has that shape, size
 * and map, and each of `args` is then constant, or flat with a value for each of the carrier's. */
MUST_USE bool align_arguments(Vector *args, uint32_t count, uint32_t rows, bool by_row, Arena *scratch, Vector *carrier,
                              Error *err);

MUST_USE static inline Vector *scratch_vector(Worker *worker, Vector vector, Error *err) {
    Vector *copy = arena_alloc(&worker->scratch, sizeof vector, err);
    if (copy != NULL)
        *copy = vector;
    return copy;
}
/* A constant that holds its own copy of `value`. */
MUST_USE Vector *scratch_constant(Worker *worker, Type type, Value value, Error *err);

/* What one worker remembers about one expression, for the whole query. It starts zeroed. */
typedef struct Memo {
    struct Memo *next;
    const Expr *expr;
    void *pointer;
    KeyTable *table;
    struct RowSet *set;
} Memo;

MUST_USE Memo *memo_of(Worker *worker, const Expr *expr, Error *err);
/* These two go by the types of the expression's first `key_count` arguments. */
MUST_USE bool memo_key_layout(const Memo *memo, Worker *worker, uint32_t key_count, KeyLayout *out, Error *err);
MUST_USE bool memo_create_table(Memo *memo, Worker *worker, uint32_t key_count, size_t payload_size, Error *err);
/* Frees all that a worker holds. */
void worker_reset(Worker *worker);
