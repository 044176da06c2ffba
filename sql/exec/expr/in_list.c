/* IN over a list of constants, or of rows of constants. */
#include "sql/exec/expr/internal.h"
#include "sql/exec/hash/row_set.h"
#include "sql/plan/expr_tools.h"
#include "sql/session/optimizations.h"

static bool find_by_comparing(const Expr *in, Vector *needle, Worker *worker, uint32_t rows, Truth *out, Error *err) {
    for (uint32_t i = 1; i < in->arg_count; i++) {
        Vector item = vector_constant(needle->type, &in->args[i]->constant);
        Truth part;
        if (!compare_vectors(COMPARE_EQUAL, needle, &item, rows, worker, &part, err))
            return false;
        for (size_t word = 0; word < mask_words(rows); word++) {
            out->yes[word] |= part.yes[word];
            out->unknown[word] = (out->unknown[word] | part.unknown[word]) & ~out->yes[word];
        }
    }
    return true;
}

static bool read_items(const void *source, uint32_t field, uint32_t first, uint32_t count, Arena *scratch, Vector *out,
                       Error *err) {
    const Expr *in = source;
    Type type = in->args[field]->type;
    void *values = arena_alloc(scratch, count * type_width(type), err);
    uint64_t *nulls = ARENA_ARRAY(scratch, uint64_t, mask_words(count), err);
    if (values == NULL || nulls == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        values_store(type, values, nulls, i, in->args[(1 + first + i) * in_list_width(in) + field]->constant);
    *out = vector_flat(type, values, mask_any(nulls, count) ? nulls : NULL, count);
    return true;
}

static RowSet *set_of(const Expr *in, Worker *worker, Error *err) {
    Memo *memo = memo_of(worker, in, err);
    uint32_t width = in_list_width(in);
    KeyLayout layout;
    if (memo != NULL && memo->set == NULL && memo_key_layout(memo, worker, width, &layout, err))
        memo->set = row_set_create(layout, (RowSetMembers){read_items, in, in->arg_count / width - 1},
                                   worker->lasting.budget, err);
    return memo != NULL ? memo->set : NULL;
}

static bool pays_to_hash(const Expr *in, const Worker *worker) {
    uint32_t most_compared = type_width(in->args[0]->type) == 8 ? 15 : 2;
    return in->kind == EXPR_ROW_IN ||
           (in->arg_count - 1 > most_compared && use_optimization(worker->query->session, OPTIMIZE_IN_LIST_HASHING));
}

bool find_in_list(const Expr *in, Worker *worker, const Rows *rows, const uint64_t *active, Truth *out, Error *err) {
    Vector *fields[MAX_IN_WIDTH];
    for (uint32_t i = 0; i < in_list_width(in); i++)
        if ((fields[i] = evaluate_some(in->args[i], worker, rows, active, err)) == NULL)
            return false;
    truth_clear(out);
    if (!pays_to_hash(in, worker))
        return find_by_comparing(in, fields[0], worker, rows->count, out, err);
    RowSet *set = set_of(in, worker, err);
    return set != NULL && row_set_find(set, worker, fields, rows->count, active, out->yes, out->unknown, err);
}
