#include "counters/known_loops.h"
#include <sys/mman.h>
#include <unistd.h>

/* Far enough apart that no prefetcher takes the next line along, and no TLB entry covers two pages. */
enum { LINE_STRIDE = 320, PAGE_STRIDE = 9 };

static void count_down(const LoopState *state, size_t steps) {
    uint64_t sum = 0;
#ifdef __x86_64__
    __asm__ volatile("1: add %1, %0; xor $1, %0; sub $1, %1; jnz 1b" : "+r"(sum), "+r"(steps) : : "cc");
#else
    __asm__ volatile("1: add %0, %0, %1; eor %0, %0, #1; subs %1, %1, #1; b.ne 1b" : "+r"(sum), "+r"(steps) : : "cc");
#endif
}

/* In assembly, so that the branch stays one. */
static void toss_coins(const LoopState *state, size_t steps) {
    uint64_t random = steps;
    for (size_t i = 0; i < steps; i++) {
        random = random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
#ifdef __x86_64__
        __asm__ volatile("test %0, %0; js 1f; nop; 1:" : : "r"(random) : "cc");
#else
        __asm__ volatile("tbnz %0, #63, 1f; nop; 1:" : : "r"(random));
#endif
    }
}

/* Loads from each place once, in a scattered order. Each load is of a zero, which the next address waits for. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static void walk(const LoopState *state, size_t steps) {
    const volatile char *memory = state->memory;
    size_t stride = state->size / steps;
    for (size_t i = 0, place = 0; i < steps; i++)
        place = (place * 1664525 + 1013904223 + (size_t)memory[place * stride]) & (steps - 1);
}

static bool map_memory(LoopState *state, size_t size, int protection) {
    void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *state = memory != MAP_FAILED ? (LoopState){memory, size} : (LoopState){0};
    return memory != MAP_FAILED;
}

static bool prepare_lines(LoopState *state, size_t steps) {
    if (!map_memory(state, steps * LINE_STRIDE, PROT_READ | PROT_WRITE))
        return false;
    for (volatile char *line = state->memory; line < state->memory + state->size; line += LINE_STRIDE) {
        *line = 0;
#ifdef __x86_64__
        __asm__ volatile("clflush (%0); mfence" : : "r"(line) : "memory");
#else
        __asm__ volatile("dc civac, %0; dsb ish" : : "r"(line) : "memory");
#endif
    }
    return true;
}

/* Pages that are only read all share one of zeros, so they take no memory. There are more than any TLB holds. */
static bool prepare_pages(LoopState *state, size_t steps) {
    if (!map_memory(state, steps * PAGE_STRIDE * (size_t)getpagesize(), PROT_READ))
        return false;
    madvise(state->memory, state->size, MADV_NOHUGEPAGE);
    walk(state, steps);
    return true;
}

const KnownLoop known_loops[KNOWN_LOOPS] = {
    {"4 instructions a step",
     1 << 22,
     1 << 10,
     {{METRIC_INSTRUCTIONS, 4, 1.02}, {METRIC_BRANCHES, 1, 1.02}},
     NULL,
     count_down},
    {"a random branch", 1 << 20, 1 << 10, {{METRIC_BRANCH_MISSES, 0.5, 1.2}, {METRIC_NONE}}, NULL, toss_coins},
    {"a load from a cold line",
     1 << 15,
     1 << 6,
     {{METRIC_L1D_MISSES, 1, 2.5}, {METRIC_LLC_MISSES, 1, 2.5}},
     prepare_lines,
     walk},
    {"a load from a new page", 1 << 15, 1 << 4, {{METRIC_DTLB_MISSES, 1, 1.5}, {METRIC_NONE}}, prepare_pages, walk},
};

void loop_state_reset(LoopState *state) {
    if (state->memory != NULL)
        munmap(state->memory, state->size);
    *state = (LoopState){0};
}

const KnownLoop *known_loop_for(Metric metric) {
    for (const KnownLoop *loop = known_loops; metric != METRIC_NONE && loop < known_loops + KNOWN_LOOPS; loop++)
        if (metric == METRIC_CYCLES || metric == loop->counts[0].metric || metric == loop->counts[1].metric)
            return loop;
    return NULL;
}

void known_loop_provoke(Metric metric) {
    const KnownLoop *loop = known_loop_for(metric);
    LoopState state = {0};
    if (loop->prepare == NULL || loop->prepare(&state, loop->least_steps))
        loop->run(&state, loop->least_steps);
    loop_state_reset(&state);
}
