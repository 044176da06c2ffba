#include "counters/simulate/guest.h"
#include <stdarg.h>
#ifdef __x86_64__
#include <asm/prctl.h>
#include <sys/syscall.h>
#endif

enum {
    CALL_ON_REAL_CPU = 0x1102,
    MONITOR_COMMAND = 0x1202,
    PRINT_TO_LOG = 0x1403,
    START_INSTRUMENTATION = 'C' << 24 | 'T' << 16 | 4,
    STOP_INSTRUMENTATION,
};

/* A request to valgrind is a run of instructions that does nothing on a real CPU. It is a stable interface, and
 * spelling it out here lets valgrind be installed after the build. */
static void ask_valgrind(uintptr_t request, uintptr_t first, uintptr_t second) {
    volatile uintptr_t arguments[6] = {request, first, second};
#ifdef __x86_64__
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
                     :
                     : "a"(arguments)
                     : "rdx", "cc", "memory");
#else
    __asm__ volatile(
        "mov x4, %0; ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61; orr x10, x10, x10"
        :
        : "r"(arguments)
        : "x3", "x4", "cc", "memory");
#endif
}

void guest_start_counting(void) { ask_valgrind(START_INSTRUMENTATION, 0, 0); }
void guest_stop_counting(void) { ask_valgrind(STOP_INSTRUMENTATION, 0, 0); }
void guest_log_status(void) { ask_valgrind(MONITOR_COMMAND, (uintptr_t) "status internal", 0); }

void guest_log(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ask_valgrind(PRINT_TO_LOG, (uintptr_t)format, (uintptr_t)&arguments);
    va_end(arguments);
}

__attribute__((no_stack_protector)) static uintptr_t note_thread(uintptr_t thread, unsigned *out) {
    return *out = (unsigned)thread;
}

unsigned guest_thread(void) {
    unsigned thread = 0;
    ask_valgrind(CALL_ON_REAL_CPU, (uintptr_t)note_thread, (uintptr_t)&thread);
    return thread;
}

typedef struct {
    bool (*work)(void *context);
    void *context, *thread_pointer;
    bool has_run, succeeded;
} NativeCall;

/* The real CPU has no thread pointer, since valgrind keeps the program's to itself and needs none. malloc, errno and
 * the stack protector all do. */
__attribute__((no_stack_protector)) static uintptr_t enter_natively(uintptr_t thread, NativeCall *call) {
#ifdef __x86_64__
    long number = SYS_arch_prctl;
    __asm__ volatile("syscall" : "+a"(number) : "D"(ARCH_SET_FS), "S"(call->thread_pointer) : "rcx", "r11", "memory");
#else
    __asm__ volatile("msr tpidr_el0, %0" : : "r"(call->thread_pointer) : "memory");
#endif
    call->succeeded = call->work(call->context);
    call->has_run = true;
    return 0;
}

bool guest_run_natively(bool (*work)(void *context), void *context) {
    NativeCall call = {work, context, __builtin_thread_pointer()};
    ask_valgrind(CALL_ON_REAL_CPU, (uintptr_t)enter_natively, (uintptr_t)&call);
    return call.has_run ? call.succeeded : work(context);
}
