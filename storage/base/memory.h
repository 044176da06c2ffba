/* Every allocation is charged to a budget, and can fail. Budgets form a tree (database, query, operator), so one
 * limit covers everything while each level knows its own peak. Any thread may use any budget. */
#pragma once
#include "storage/base/error.h"
#include <stdatomic.h>

typedef struct Budget {
    struct Budget *parent;
    size_t limit; /* 0 for none. */
    atomic_size_t used, peak;
    atomic_size_t fail_in; /* For fault tests: when n > 0, the nth allocation from now fails. */
    size_t reserve;        /* It may use so much, whatever the limits above it. */
    bool yields;           /* It pays for reading, so it gets none of the room that is made for writes. */
    /* The rest is for the root. */
    atomic_size_t firm; /* What is used, but for the budgets that yield. */
    size_t ceiling;     /* How far it may be overdrawn; 0 for twice the limit. */
    atomic_uint overdrafts;
    /* Optional: called when a budget that does not yield passes the limit. Says whether it may go on. It frees memory
     * that others hold, so whoever frees a table's parts must not wait for a lock under which memory is allocated. */
    bool (*make_room)(struct Budget *root, void *context);
    void *context;
} Budget;

/* Has the budget yield from now on. No other thread may be using it. */
void memory_yield(Budget *budget);

static inline size_t memory_ceiling(const Budget *root) { return root->ceiling != 0 ? root->ceiling : 2 * root->limit; }
/* Between these two, budgets that do not yield may go on to the root's ceiling. It is for work that frees memory in the
 * end, or must not fail. They nest. */
static inline void memory_overdraft_begin(Budget *root) { root->overdrafts++; }
static inline void memory_overdraft_end(Budget *root) { root->overdrafts--; }
/* While it is set, this thread alone may go on to the ceiling, and no room is made for it. It is for a reader that
 * finishes what a write left undone: that must not evict readers, of which it is one. */
void memory_set_borrowing(bool borrows);

/* Uninitialised, aligned to 16 bytes. `budget` must outlive the allocation. */
MUST_USE void *memory_alloc(Budget *budget, size_t size, Error *err);
MUST_USE void *memory_zeroed(Budget *budget, size_t count, size_t size, Error *err);
/* Like realloc: on failure `memory` is untouched. It must be NULL or come from the same budget. */
MUST_USE void *memory_resize(Budget *budget, void *memory, size_t size, Error *err);
/* Accepts NULL. */
void memory_free(const void *memory);
/* The size that was asked for. */
size_t memory_size(const void *memory);

/* Makes room for `needed` items in a growing array, doubling it. `items` is the address of the array's pointer. */
MUST_USE bool memory_reserve(Budget *budget, void *items, size_t *capacity, size_t needed, size_t item_size,
                             Error *err);
#define ARRAY_RESERVE(budget, items, capacity, needed, err) \
    ((needed) <= (capacity) || memory_reserve(budget, &(items), &(capacity), needed, sizeof *(items), err))

/* Hands the allocator's free pages back to the system. Worth calling after much has been freed. */
void memory_trim(void);
/* That misses up to 4 MB for each further thread, which only the thread itself can give back. */
void memory_trim_own_heap(void);
/* Call it once before running statements; it makes small ones several times faster. */
void memory_prepare(void);
