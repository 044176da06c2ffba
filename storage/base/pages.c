#include "storage/base/pages.h"
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

/* The kernel clears each fresh page, which can take a short query half its time. So the last few that were freed are
 * kept, for the whole process; all others go straight back. */
enum { SPARE_BYTES = 48 << 20, LARGEST_SPARE = 16 << 20, MAX_SPARES = SPARE_BYTES / HUGE_PAGE };

typedef struct {
    void *pages;
    size_t size;
} Spare;

static struct {
    pthread_mutex_t lock;
    Spare items[MAX_SPARES]; /* The oldest first. */
    size_t count, bytes;
} spares = {PTHREAD_MUTEX_INITIALIZER};

static void lock_spares(void) { pthread_mutex_lock(&spares.lock); }
static void unlock_spares(void) { pthread_mutex_unlock(&spares.lock); }

static Spare remove_spare(size_t index) {
    Spare spare = spares.items[index];
    memmove(spares.items + index, spares.items + index + 1, (--spares.count - index) * sizeof spare);
    spares.bytes -= spare.size;
    return spare;
}

static void *take_spare(size_t size) {
    void *pages = NULL;
    lock_spares();
    for (size_t i = spares.count; pages == NULL && i-- > 0;)
        if (spares.items[i].size == size)
            pages = remove_spare(i).pages;
    unlock_spares();
    return pages;
}

/* The caller holds the lock. */
static void keep_at_most(size_t bytes) {
    while (spares.bytes > bytes) {
        Spare oldest = remove_spare(0);
        munmap(oldest.pages, oldest.size);
    }
}

/* Only a mapping that starts on a huge page's boundary can be made wholly of them. */
static void *map(size_t size) {
    char *start = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t skipped = round_up((uintptr_t)start, HUGE_PAGE) - (uintptr_t)start;
    if (skipped > 0)
        munmap(start, skipped);
    munmap(start + skipped + size, HUGE_PAGE - skipped);
    madvise(start + skipped, size, MADV_HUGEPAGE);
    return start + skipped;
}

void *pages_alloc(size_t size, bool zeroed) {
    void *pages = take_spare(size);
    return pages == NULL ? map(size) : zeroed ? memset(pages, 0, size) : pages;
}

void *pages_resize(void *pages, size_t old_size, size_t size) {
    if (size <= old_size)
        return mremap(pages, old_size, size, 0) != MAP_FAILED ? pages : NULL;
    void *target = size <= LARGEST_SPARE ? pages_alloc(size, false) : map(size);
    if (target != NULL && size <= LARGEST_SPARE) {
        memcpy(target, pages, old_size);
        pages_free(pages, old_size);
    } else if (target != NULL && mremap(pages, old_size, size, MREMAP_MAYMOVE | MREMAP_FIXED, target) == MAP_FAILED) {
        munmap(target, size);
        return NULL;
    }
    return target;
}

void pages_free(void *pages, size_t size) {
    if (size > LARGEST_SPARE) {
        munmap(pages, size);
        return;
    }
    lock_spares();
    keep_at_most(SPARE_BYTES - size);
    spares.items[spares.count++] = (Spare){pages, size};
    spares.bytes += size;
    unlock_spares();
}

void pages_trim(void) {
    lock_spares();
    keep_at_most(0);
    unlock_spares();
}

/* For when the library is unloaded. A signal handler may call exit while the lock is held. */
__attribute__((destructor)) static void free_spares(void) {
    if (pthread_mutex_trylock(&spares.lock) != 0)
        return;
    keep_at_most(0);
    unlock_spares();
}

/* Without this, a forked child could inherit the lock held by a thread that it lacks. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_spares, unlock_spares, unlock_spares);
}
