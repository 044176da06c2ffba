#include "storage/base/clock.h"
#include "tests/pmu/stand_in/stand_in.h"
#include "tests/pmu/stand_in/wrap.h"
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 8192, READ_NS_PER_EVENT = 20000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static PerfEvent *_Atomic events[MOST_DESCRIPTORS];
static atomic_size_t rdpmc_count;

static PerfEvent *event_of(int descriptor) {
    return descriptor >= 0 && descriptor < MOST_DESCRIPTORS ? events[descriptor] : NULL;
}

/* The kernel gives PERF_TYPE_RAW, and generic events that name no PMU, to the first that takes them. */
static const ModelPmu *find_pmu(uint32_t type) {
    const ModelPmu *pmus = model()->pmus;
    return type == 0 || type == PERF_TYPE_RAW || type == pmus[0].type ? &pmus[0]
           : type == pmus[1].type                                     ? &pmus[1]
                                                                      : NULL;
}

/* The end of the list if it has none. */
static const Code *find_code(const Code *code, uint64_t config) {
    while (code->quantity != 0 && code->config != config)
        code++;
    return code;
}

/* x86_pmu_event_init. Gives an errno, or 0. */
static int choose_code(PerfEvent *event, int cpu) {
    const struct perf_event_attr *attr = &event->attr;
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    const ModelPmu *pmu = event->pmu = find_pmu(is_generic ? (uint32_t)(attr->config >> 32) : attr->type);
    if (pmu == NULL || (cpu >= 0 && (pmu->cpu_mask >> cpu & 1) == 0))
        return ENOENT;
    const GenericCode *generic = pmu->generics;
    while (generic->code != 0 && (generic->type != attr->type || generic->config != (uint32_t)attr->config))
        generic++;
    if (is_generic && generic->code == 0)
        return ENOENT;
    if (pmu->cpu_mask == 0) /* allocate_fake_cpuc finds no CPU. */
        return ENOMEM;
    const Code *code = find_code(pmu->codes, is_generic ? generic->code : attr->config);
    if (code->quantity == 0 && pmu->topdown != NULL)
        code = find_code(pmu->topdown, attr->config);
    event->per_ns = code->per_ns;
    event->quantity = code->quantity != 0 ? code->quantity : model()->unknown_code;
    event->fits = code->counters != 0 ? code->counters : pmu->general;
    if (has_option("filtered") && event->quantity != CYCLES && event->quantity != INSTRUCTIONS)
        event->quantity = NOTHING;
    return event->leader->pmu != pmu || (code->leader != 0 && event->leader->attr.config != code->leader) ? EINVAL : 0;
}

static int add_event(PerfEvent *event, pid_t pid, int cpu) {
    if (cpu >= 0 && (ONLINE_MASK >> cpu & 1) == 0)
        return ENODEV;
    bool is_clock = event->attr.config == PERF_COUNT_SW_CPU_CLOCK || event->attr.config == PERF_COUNT_SW_TASK_CLOCK;
    event->quantity = is_clock ? NANOSECONDS : NOTHING;
    int failure = event->attr.type == PERF_TYPE_SOFTWARE ? 0 : choose_code(event, cpu);
    return failure != 0 ? failure : scheduler_add(event, pid, cpu);
}

static int open_event(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader) {
    int descriptor = memfd_create("perf_event", MFD_CLOEXEC);
    if (descriptor < 0)
        return -1;
    PerfEvent *event = malloc(sizeof *event);
    if (event == NULL || descriptor >= MOST_DESCRIPTORS)
        abort();
    *event = (PerfEvent){*attr, descriptor, .leader = leader >= 0 ? event_of(leader) : event};
    pthread_mutex_lock(&lock);
    int failure = event->leader != NULL ? add_event(event, pid, cpu) : EBADF;
    if (failure == 0 && leader < 0 && !attr->disabled)
        scheduler_enable(event);
    pthread_mutex_unlock(&lock);
    if (failure == 0) {
        events[descriptor] = event;
        return descriptor;
    }
    close(descriptor);
    free(event);
    errno = failure;
    return -1;
}

/* The caller's own software events are left to the real kernel. */
WRAP(long, syscall, (long number, ...)) {
    va_list list;
    va_start(list, number);
    void *first = va_arg(list, void *);
    long rest[5];
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        rest[i] = va_arg(list, long);
    va_end(list);
    const struct perf_event_attr *attr = first;
    if (number == SYS_perf_event_open && (attr->type != PERF_TYPE_SOFTWARE || (pid_t)rest[0] != 0))
        return open_event(attr, (pid_t)rest[0], (int)rest[1], (int)rest[2]);
    return REAL(syscall)(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

WRAP(int, ioctl, (int descriptor, unsigned long request, void *argument)) {
    PerfEvent *event = event_of(descriptor);
    if (event == NULL)
        return REAL(ioctl)(descriptor, request, argument);
    if (request != PERF_EVENT_IOC_ENABLE)
        abort();
    pthread_mutex_lock(&lock);
    scheduler_enable(event);
    pthread_mutex_unlock(&lock);
    return 0;
}

static size_t read_event(PerfEvent *leader, uint64_t *words) {
    bool is_group = (leader->attr.read_format & PERF_FORMAT_GROUP) != 0;
    size_t count = 3;
    scheduler_advance(leader->context);
    for (PerfEvent *event = leader; event != NULL; event = is_group ? next_in_group(event) : NULL) {
        event_update(event);
        words[is_group ? count++ : 0] = event->count;
    }
    words[0] = is_group ? count - 3 : words[0];
    words[1] = leader->enabled_ns;
    words[2] = leader->running_ns;
    return count;
}

WRAP(ssize_t, read, (int descriptor, void *buffer, size_t capacity)) {
    PerfEvent *event = event_of(descriptor);
    if (event == NULL)
        return REAL(read)(descriptor, buffer, capacity);
    uint64_t words[3 + 64];
    pthread_mutex_lock(&lock);
    size_t count = read_event(event, words);
    pthread_mutex_unlock(&lock);
    /* Here rdpmc costs a signal, so a system call must cost still more. */
    int64_t delay = event->page != NULL && !has_option("trapped") ? READ_NS_PER_EVENT * (int64_t)count : 0;
    for (int64_t end = clock_ns() + delay; clock_ns() < end;) {
    }
    if (count * sizeof words[0] > capacity)
        abort();
    memcpy(buffer, words, count * sizeof words[0]);
    return (ssize_t)(count * sizeof words[0]);
}

WRAP(void *, mmap, (void *address, size_t size, int protection, int flags, int descriptor, off_t offset)) {
    PerfEvent *event = event_of(descriptor);
    if (event == NULL)
        return REAL(mmap)(address, size, protection, flags, descriptor, offset);
    /* Workers block every signal, and a blocked fault would kill the process. */
    sigset_t fault;
    sigemptyset(&fault);
    sigaddset(&fault, SIGSEGV);
    pthread_sigmask(SIG_UNBLOCK, &fault, NULL);
    void *page = REAL(mmap)(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_mutex_lock(&lock);
    scheduler_advance(event->context);
    event->page = page;
    event_publish(event);
    pthread_mutex_unlock(&lock);
    return page;
}

WRAP(int, munmap, (void *address, size_t size)) {
    pthread_mutex_lock(&lock);
    for (int descriptor = 0; size == (size_t)getpagesize() && descriptor < MOST_DESCRIPTORS; descriptor++)
        if (events[descriptor] != NULL && events[descriptor]->page == address)
            events[descriptor]->page = NULL;
    pthread_mutex_unlock(&lock);
    return REAL(munmap)(address, size);
}

WRAP(int, close, (int descriptor)) {
    PerfEvent *event = event_of(descriptor);
    if (event != NULL) {
        pthread_mutex_lock(&lock);
        scheduler_remove(event);
        events[descriptor] = NULL;
        pthread_mutex_unlock(&lock);
        free(event);
    }
    return REAL(close)(descriptor);
}

WRAP(pid_t, wait4, (pid_t pid, int *status, int options, struct rusage *usage)) {
    pid_t found = REAL(wait4)(pid, status, options, usage);
    if (found > 0) {
        pthread_mutex_lock(&lock);
        scheduler_end_process(found, (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000000 +
                                         (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000);
        pthread_mutex_unlock(&lock);
    }
    return found;
}

#ifdef __x86_64__
static void emulate_rdpmc(int number, siginfo_t *info, void *context) {
    static const uint8_t rdpmc[] = {0x0f, 0x33};
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uint8_t *instruction = NULL;
    memcpy(&instruction, &registers[REG_RIP], sizeof instruction);
    PerfEvent *event = event_of((int)registers[REG_RCX] - FIRST_RDPMC_INDEX);
    /* The register of top-down metrics holds fractions, which rdpmc would give in place of a count. */
    if (event == NULL || event->fits >= FIXED(3) || memcmp(instruction, rdpmc, sizeof rdpmc) != 0)
        abort();
    pthread_mutex_lock(&lock);
    /* A real group is read in nanoseconds. Here each read is a signal, and a stall between two would skew its ratios.
     */
    if (event == event->leader)
        scheduler_advance(event->context);
    registers[REG_RAX] = (uint32_t)event->hardware;
    registers[REG_RDX] = (greg_t)(event->hardware >> 32);
    pthread_mutex_unlock(&lock);
    for (int64_t end = clock_ns() + (has_option("trapped") ? READ_NS_PER_EVENT : 0); clock_ns() < end;) {
    }
    registers[REG_RIP] += sizeof rdpmc;
    rdpmc_count++;
}

__attribute__((constructor)) static void catch_rdpmc(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = emulate_rdpmc, .sa_flags = SA_SIGINFO}, NULL);
}
#endif

__attribute__((destructor)) static void report_rdpmc(void) { fprintf(stderr, "rdpmc: %zu\n", (size_t)rdpmc_count); }
