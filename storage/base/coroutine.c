/* Sides are switched by longjmp, since setcontext would make system calls that cost as much as a small query. */
#undef _FORTIFY_SOURCE /* It refuses a jump to another stack. */
#include "storage/base/coroutine.h"
#include "storage/base/pool.h"
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

/* The sanitizers must be told when the stack changes. These exist only in a program that is linked with one. */
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom, size_t *size);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *start, size_t size);
__attribute__((weak)) void *__tsan_get_current_fiber(void);
__attribute__((weak)) void *__tsan_create_fiber(unsigned flags);
__attribute__((weak)) void __tsan_destroy_fiber(void *fiber);
__attribute__((weak)) void __tsan_switch_to_fiber(void *fiber, unsigned flags);

/* Wide enough that no frame steps over it, and a multiple of every page size. */
enum { GUARD_SIZE = 1 << 20, MAPPING_SIZE = GUARD_SIZE + POOL_STACK_SIZE };

/* Where the caller or the body left off. */
typedef struct {
    sigjmp_buf place;
    const void *stack;
    size_t stack_size;
    void *fiber;
} Side;

struct Coroutine {
    Side caller, own;
    ucontext_t entry;
    char *mapping;
    CoroutineBody *body;
    void *context;
    bool running, entered;
};

static void arrive(void *fake_stack, Side *from) {
    if (__sanitizer_finish_switch_fiber != NULL)
        __sanitizer_finish_switch_fiber(fake_stack, &from->stack, &from->stack_size);
}

/* makecontext passes only ints. */
static void run_bodies(unsigned high, unsigned low) {
    Coroutine *self = (Coroutine *)((uintptr_t)high << 32 | low);
    arrive(NULL, &self->caller);
    for (;;) {
        self->body(self->context);
        coroutine_yield(self);
    }
}

static void prepare_entry(Coroutine *self) {
    getcontext(&self->entry);
    self->entry.uc_stack = (stack_t){.ss_sp = self->mapping + GUARD_SIZE, .ss_size = POOL_STACK_SIZE};
    self->entry.uc_link = NULL;
    makecontext(&self->entry, (void (*)(void))run_bodies, 2, (unsigned)((uintptr_t)self >> 32),
                (unsigned)(uintptr_t)self);
}

/* The first switch to a stack has no place to jump to, so it is given an `entry`. */
static void switch_sides(Side *from, Side *to, const ucontext_t *entry) {
    void *fake_stack = NULL;
    if (sigsetjmp(from->place, false) != 0) {
        arrive(fake_stack, to);
        return;
    }
    if (__sanitizer_start_switch_fiber != NULL)
        __sanitizer_start_switch_fiber(&fake_stack, to->stack, to->stack_size);
    if (__tsan_switch_to_fiber != NULL) {
        from->fiber = __tsan_get_current_fiber();
        __tsan_switch_to_fiber(to->fiber, 0);
    }
    if (entry != NULL)
        setcontext(entry);
    siglongjmp(to->place, 1);
}

Coroutine *coroutine_create(Budget *budget, Error *err) {
    Coroutine *self = memory_zeroed(budget, 1, sizeof *self, err);
    if (self == NULL)
        return NULL;
    self->mapping = mmap(NULL, MAPPING_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (self->mapping == MAP_FAILED || mprotect(self->mapping + GUARD_SIZE, POOL_STACK_SIZE, PROT_READ | PROT_WRITE)) {
        error_set_errno(err, "could not allocate a stack for the connection");
        coroutine_destroy(self);
        return NULL;
    }
    madvise(self->mapping, MAPPING_SIZE, MADV_NOHUGEPAGE); /* Or the first touch could cost 2 MB. */
    self->own.stack = self->mapping + GUARD_SIZE;
    self->own.stack_size = POOL_STACK_SIZE;
    if (__tsan_create_fiber != NULL)
        self->own.fiber = __tsan_create_fiber(0);
    return self;
}

void coroutine_destroy(Coroutine *self) {
    if (self == NULL)
        return;
    if (self->own.fiber != NULL)
        __tsan_destroy_fiber(self->own.fiber);
    if (self->mapping != MAP_FAILED) {
        if (__asan_unpoison_memory_region != NULL)
            __asan_unpoison_memory_region(self->mapping, MAPPING_SIZE); /* Its last frames never returned. */
        munmap(self->mapping, MAPPING_SIZE);
    }
    memory_free(self);
}

void coroutine_start(Coroutine *self, CoroutineBody *body, void *context) {
    self->body = body;
    self->context = context;
    coroutine_resume(self);
}

void coroutine_resume(Coroutine *self) {
    bool is_first = !self->entered;
    if (is_first)
        prepare_entry(self); /* Only now, since it notes the signal mask. */
    self->running = self->entered = true;
    switch_sides(&self->caller, &self->own, is_first ? &self->entry : NULL);
    self->running = false;
}

void coroutine_yield(Coroutine *self) { switch_sides(&self->own, &self->caller, NULL); }

bool coroutine_is_running(const Coroutine *self) { return self->running; }
