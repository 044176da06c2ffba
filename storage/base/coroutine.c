#include "storage/base/coroutine.h"
#include "storage/base/pool.h"
#include "storage/base/signals.h"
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
    ucontext_t context;
    const void *stack;
    size_t stack_size;
    void *fiber;
} Side;

struct Coroutine {
    Side caller, own;
    char *mapping;
    CoroutineBody *body;
    void *context;
    bool running;
};

static void arrive(void *fake_stack, Side *from) {
    if (__sanitizer_finish_switch_fiber != NULL)
        __sanitizer_finish_switch_fiber(fake_stack, &from->stack, &from->stack_size);
}

/* Not swapcontext, which AddressSanitizer intercepts to print a warning. */
static void switch_sides(Coroutine *self, Side *from, Side *to) {
    void *fake_stack = NULL;
    volatile bool back = false;
    getcontext(&from->context);
    if (back) {
        arrive(fake_stack, to);
        return;
    }
    back = true;
    if (to == &self->own) { /* A context carries a signal mask. The body gets the one that the caller has now. */
        to->context.uc_sigmask = from->context.uc_sigmask;
        signals_add_own(&to->context.uc_sigmask);
    }
    if (__sanitizer_start_switch_fiber != NULL)
        __sanitizer_start_switch_fiber(&fake_stack, to->stack, to->stack_size);
    if (__tsan_switch_to_fiber != NULL) {
        from->fiber = __tsan_get_current_fiber();
        __tsan_switch_to_fiber(to->fiber, 0);
    }
    setcontext(&to->context);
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
    getcontext(&self->own.context);
    self->own.context.uc_stack = (stack_t){.ss_sp = self->mapping + GUARD_SIZE, .ss_size = POOL_STACK_SIZE};
    makecontext(&self->own.context, (void (*)(void))run_bodies, 2, (unsigned)((uintptr_t)self >> 32),
                (unsigned)(uintptr_t)self);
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
    prepare_entry(self);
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
    self->running = true;
    switch_sides(self, &self->caller, &self->own);
    self->running = false;
}

void coroutine_yield(Coroutine *self) { switch_sides(self, &self->own, &self->caller); }

bool coroutine_is_running(const Coroutine *self) { return self->running; }
