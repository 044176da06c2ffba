/* Small allocations come from malloc, and large ones from pages.h. */
#include "storage/base/memory.h"
#include "storage/base/pages.h"
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Budget *budget;
    size_t size;
} Header;

static const size_t LARGEST = SIZE_MAX / 4;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(COUNTERDB_SANITIZED)
static bool is_mapped(size_t size) { return size > LARGEST; } /* Sanitizers check only what malloc gives. */
#else
static bool is_mapped(size_t size) { return size >= HUGE_PAGE / 2; }
#endif

static size_t footprint(size_t size) {
    return is_mapped(size) ? round_up(size + sizeof(Header), HUGE_PAGE) : size + sizeof(Header);
}

static Header *header_of(const void *memory) { return (Header *)memory - 1; }

static void refund(Budget *budget, const Budget *end, size_t size) {
    for (bool yields = false; budget != end; budget = budget->parent) {
        yields |= budget->yields;
        if (budget->parent == NULL && !yields)
            atomic_fetch_sub_explicit(&budget->firm, size, memory_order_relaxed);
        atomic_fetch_sub_explicit(&budget->used, size, memory_order_relaxed);
    }
}

void memory_yield(Budget *budget) {
    Budget *root = budget;
    for (; root->parent != NULL && !root->yields; root = root->parent) {
    }
    if (!root->yields)
        root->firm -= budget->used;
    budget->yields = true;
}

/* The countdown stops at zero, however many threads reach it together. */
static bool fault_is_due(Budget *budget) {
    size_t left = atomic_load_explicit(&budget->fail_in, memory_order_relaxed);
    while (left > 0 && !atomic_compare_exchange_weak(&budget->fail_in, &left, left - 1)) {
    }
    return left == 1;
}

static bool over_limit(const Budget *level, size_t size, size_t used, Error *err) {
    bool small = size < 1 << 20;
    error_set(err, SQLSTATE_OUT_OF_MEMORY,
              "out of memory: needed %.1f %s more, with %.1f MB of the %.1f MB limit in use",
              (double)size / (small ? 0x1p10 : 0x1p20), small ? "kB" : "MB", (double)used / 0x1p20,
              (double)level->limit / 0x1p20);
    return error_hint(err, level->parent != NULL
                               ? "Raise the limit with SET memory_limit."
                               : "Raise the limit with --memory-limit, or drop data that you no longer need.");
}

static _Thread_local bool is_borrowing;

void memory_set_borrowing(bool borrows) { is_borrowing = borrows; }

static bool may_pass_limit(const Budget *budget, Budget *level, bool yields) {
    for (; budget != level; budget = budget->parent)
        if (budget->used <= budget->reserve)
            return true;
    if (yields)
        return false;
    return (is_borrowing && level->used <= memory_ceiling(level)) ||
           (level->make_room != NULL && level->make_room(level, level->context)) ||
           ((level->overdrafts > 0 || is_borrowing) && level->firm <= memory_ceiling(level));
}

static bool charge(Budget *budget, size_t size, Error *err) {
    bool yields = false;
    for (Budget *level = budget; level != NULL; level = level->parent) {
        yields |= level->yields;
        if (level->parent == NULL && !yields)
            atomic_fetch_add_explicit(&level->firm, size, memory_order_relaxed);
        size_t used = atomic_fetch_add_explicit(&level->used, size, memory_order_relaxed) + size;
        if ((level->limit != 0 && used > level->limit && !may_pass_limit(budget, level, yields)) ||
            fault_is_due(level)) {
            refund(budget, level->parent, size);
            return over_limit(level, size, used - size, err);
        }
        size_t peak = atomic_load_explicit(&level->peak, memory_order_relaxed);
        while (used > peak && !atomic_compare_exchange_weak(&level->peak, &peak, used)) {
        }
    }
    return true;
}

static void *system_refused(size_t size, Error *err) {
    error_set(err, SQLSTATE_OUT_OF_MEMORY, "out of memory: the system refused %.1f MB", (double)size / 0x1p20);
    return NULL;
}

static void *allocate(Budget *budget, size_t size, bool zeroed, Error *err) {
    if (size > LARGEST)
        return system_refused(size, err);
    if (!charge(budget, footprint(size), err))
        return NULL;
    Header *header = is_mapped(size) ? pages_alloc(footprint(size), zeroed)
                     : zeroed        ? calloc(1, footprint(size))
                                     : malloc(footprint(size));
    if (header == NULL) {
        refund(budget, NULL, footprint(size));
        return system_refused(size, err);
    }
    *header = (Header){budget, size};
    return header + 1;
}

void *memory_alloc(Budget *budget, size_t size, Error *err) { return allocate(budget, size, false, err); }

void *memory_zeroed(Budget *budget, size_t count, size_t size, Error *err) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total))
        return system_refused(SIZE_MAX, err);
    return allocate(budget, total, true, err);
}

void *memory_resize(Budget *budget, void *memory, size_t size, Error *err) {
    if (memory == NULL || size > LARGEST)
        return memory_alloc(budget, size, err);
    Header *header = header_of(memory);
    ASSERT(header->budget == budget);
    if (is_mapped(size) != is_mapped(header->size)) {
        void *moved = memory_alloc(budget, size, err);
        if (moved != NULL) {
            memcpy(moved, memory, MIN(size, header->size));
            memory_free(memory);
        }
        return moved;
    }
    size_t before = footprint(header->size), after = footprint(size), growth = after > before ? after - before : 0;
    if (!charge(budget, growth, err))
        return NULL;
    if (after != before)
        header = is_mapped(size) ? pages_resize(header, before, after) : realloc(header, after);
    if (header == NULL) {
        refund(budget, NULL, growth);
        return system_refused(size, err);
    }
    refund(budget, NULL, before + growth - after);
    header->size = size;
    return header + 1;
}

void memory_free(const void *memory) {
    if (memory == NULL)
        return;
    Header *header = header_of(memory);
    refund(header->budget, NULL, footprint(header->size));
    if (is_mapped(header->size))
        pages_free(header, footprint(header->size));
    else
        free(header);
}

size_t memory_size(const void *memory) { return header_of(memory)->size; }

bool memory_reserve(Budget *budget, void *items, size_t *capacity, size_t needed, size_t item_size, Error *err) {
    if (needed <= *capacity)
        return true;
    size_t grown = MAX(needed, MAX(*capacity * 2, 8)), size = 0;
    if (__builtin_mul_overflow(grown, item_size, &size))
        size = SIZE_MAX;
    void *array = NULL;
    memcpy(&array, items, sizeof array);
    array = memory_resize(budget, array, size, err);
    if (array == NULL)
        return false;
    memcpy(items, &array, sizeof array);
    *capacity = grown;
    return true;
}

void memory_trim(void) {
    pages_trim();
    malloc_trim(0);
}

/* malloc_trim passes over the top of any heap but the first. That shrinks only when a block is freed and leaves more
 * there than the threshold below. */
void memory_trim_own_heap(void) {
    void *volatile blocks[4];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = malloc(HUGE_PAGE - HUGE_PAGE / 16);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

/* glibc shrinks its heap whenever 128 KB lie free at the top, and so would after every statement. Freeing one large
 * block raises that threshold to twice its size, as it would in any program, with no setting changed for the host. */
void memory_prepare(void) {
    void *volatile block = malloc(HUGE_PAGE);
    free(block);
}
