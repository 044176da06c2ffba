#include "sql/profile/warming.h"
#include "counters/simulate/guest.h"
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The second bounds the time that a query of many steps spends here, to about a fifth of a second. */
enum { MOST_PAGES = 1 << 15, MOST_BYTES_READ = 256 << 20 };

typedef struct {
    const Warmer *warmer;
    size_t page_size, count;
    const char *pages[MOST_PAGES]; /* The latest first. */
} WrittenPages;

/* A huge page is resident as a whole, but its unused part is all zeros. */
static bool is_written(const char *page, size_t size) {
    unsigned char resident = 0;
    return mincore((void *)page, size, &resident) == 0 && (resident & 1) != 0 &&
           (page[0] != 0 || memcmp(page, page + 1, size - 1) != 0);
}

static bool list_written_pages(void *context) {
    WrittenPages *list = context;
    const Warmer *warmer = list->warmer;
    size_t most = MIN(warmer->cache_size / list->page_size, MOST_PAGES), tries = 4 * most;
    for (size_t age = 1; age <= MIN(warmer->count, NOTED_ALLOCATIONS); age++) {
        Allocation allocation = warmer->latest[(warmer->count - age) % NOTED_ALLOCATIONS];
        size_t lead = (uintptr_t)allocation.start % list->page_size;
        for (size_t i = divide_up(lead + allocation.size, list->page_size); i-- > 0;) {
            const char *page = allocation.start - lead + i * list->page_size;
            if (list->count == most || tries-- == 0)
                return true;
            if (is_written(page, list->page_size))
                list->pages[list->count++] = page;
        }
    }
    return true;
}

bool warm_cache(void *context) {
    Warmer *warmer = context;
    WrittenPages list;
    list.warmer = warmer;
    list.page_size = (size_t)getpagesize();
    list.count = 0;
    if (warmer->bytes_read < MOST_BYTES_READ)
        guest_run_natively(list_written_pages, &list);
    warmer->bytes_read += list.count * list.page_size;
    /* Valgrind drops a load whose value is not used. */
    unsigned sum = 0;
    while (list.count-- > 0)
        for (size_t offset = 0; offset < list.page_size; offset += CACHE_LINE)
            sum += (unsigned char)list.pages[list.count][offset];
    __asm__ volatile("" : : "r"(sum));
    return true;
}
