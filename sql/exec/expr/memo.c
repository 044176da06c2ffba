#include "sql/exec/expr/internal.h"
#include "sql/exec/hash/row_set.h"
#include "storage/base/hash.h"

enum { MEMO_CHAINS = 128 };

struct Memos {
    Memo *chains[MEMO_CHAINS];
};

Memo *memo_of(Worker *worker, const Expr *expr, Error *err) {
    if (worker->memos == NULL && (worker->memos = ARENA_NEW(&worker->lasting, struct Memos, err)) == NULL)
        return NULL;
    Memo **link = &worker->memos->chains[hash_word(0, (uintptr_t)expr) % MEMO_CHAINS];
    while (*link != NULL && (*link)->expr != expr)
        link = &(*link)->next;
    if (*link == NULL && (*link = ARENA_NEW(&worker->lasting, Memo, err)) != NULL)
        (*link)->expr = expr;
    return *link;
}

bool memo_key_layout(const Memo *memo, Worker *worker, uint32_t key_count, KeyLayout *out, Error *err) {
    Type *types = ARENA_ARRAY(&worker->lasting, Type, key_count, err);
    if (types == NULL)
        return false;
    for (uint32_t i = 0; i < key_count; i++)
        types[i] = memo->expr->args[i]->type;
    *out = key_layout(types, key_count);
    return true;
}

bool memo_create_table(Memo *memo, Worker *worker, uint32_t key_count, size_t payload_size, Error *err) {
    KeyLayout layout;
    if (!memo_key_layout(memo, worker, key_count, &layout, err) ||
        (memo->table = ARENA_NEW(&worker->lasting, KeyTable, err)) == NULL)
        return false;
    *memo->table = key_table(layout, payload_size, worker->lasting.budget);
    return true;
}

void worker_reset(Worker *worker) {
    for (size_t i = 0; worker->memos != NULL && i < MEMO_CHAINS; i++) {
        for (Memo *memo = worker->memos->chains[i]; memo != NULL; memo = memo->next) {
            row_set_destroy(memo->set);
            if (memo->table != NULL)
                key_table_reset(memo->table);
        }
    }
    worker->memos = NULL;
    arena_reset(&worker->scratch);
    arena_reset(&worker->lasting);
}
