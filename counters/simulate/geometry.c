#include "counters/simulate/geometry.h"
#include "counters/counters.h"
#include "counters/kernel_file.h"
#include "storage/base/pages.h"
#include <sys/prctl.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

enum { LARGEST_CACHE = 1 << 30, MOST_WAYS = 32 };

CacheShape geometry_fit(CacheShape shape) {
    uint64_t lines = MIN(shape.size, LARGEST_CACHE) / shape.line, ways = MIN(MIN(shape.ways, MOST_WAYS), lines);
    uint64_t sets = UINT64_C(1) << (bit_width(lines / ways) - 1);
    ways = (lines + sets / 2) / sets;
    return (CacheShape){sets * ways * shape.line, (uint32_t)ways, shape.line};
}

static bool is_plausible(CacheShape shape) {
    return shape.ways > 0 && shape.line >= 32 && (shape.line & (shape.line - 1)) == 0 && shape.size > shape.line;
}

#define CACHE_FILE(name) "/sys/devices/system/cpu/cpu0/cache/index%d/" name

/* Arm's virtual machines often do not say. They get a typical machine's. */
Hierarchy geometry_of_caches(void) {
    Hierarchy caches = {{32 << 10, 8, 64}, {32 << 10, 8, 64}, {8 << 20, 16, 64}};
    char type[16];
    for (int i = 0; kernel_file_read(type, sizeof type, CACHE_FILE("type"), i); i++) {
        CacheShape shape = {(uint64_t)kernel_file_number(0, CACHE_FILE("size"), i) << 10,
                            (uint32_t)kernel_file_number(0, CACHE_FILE("ways_of_associativity"), i),
                            (uint32_t)kernel_file_number(0, CACHE_FILE("coherency_line_size"), i)};
        bool is_first_level = kernel_file_number(0, CACHE_FILE("level"), i) == 1;
        if (is_plausible(shape))
            *(!is_first_level  ? &caches.last
              : type[0] == 'I' ? &caches.instructions
                               : &caches.data) = geometry_fit(shape);
    }
    return caches;
}

typedef struct {
    uint32_t entries, ways;
} Tlb;

/* The second-level TLB for small data pages, or a Skylake's where the CPU does not say. */
static Tlb find_last_tlb(void) {
    Tlb tlb = {1536, 12};
#ifdef __x86_64__
    unsigned a = 0, b = 0, c = 0, d = 0, leaves = 0;
    if (strcmp(cpu_identify().vendor, "AuthenticAMD") == 0 && __get_cpuid(0x80000006, &a, &b, &c, &d) && b >> 28 != 0) {
        tlb = (Tlb){b >> 16 & 0xfff, 8};
        /* From Zen 5 on, the count may be in units of 32. */
        tlb.entries *= __get_cpuid(0x80000021, &a, &b, &c, &d) && (a >> 14 & 1) != 0 ? 32 : 1;
    }
    uint32_t entries = 0; /* Intel may list it in parts. */
    for (unsigned leaf = 0; leaf <= leaves && __get_cpuid_count(0x18, leaf, &a, &b, &c, &d); leaf++) {
        leaves = leaf == 0 ? MIN(a, 16) : leaves;
        bool is_second_level = (d & 31) != 0 && (d >> 5 & 7) == 2, has_small_pages = (b & 1) != 0;
        if (is_second_level && has_small_pages)
            tlb = (Tlb){entries += (b >> 16) * c, 8};
    }
#endif
    return tlb.entries >= 256 ? tlb : (Tlb){1536, 12};
}

static Hierarchy geometry_of_tlbs(void) {
    uint32_t page = (uint32_t)getpagesize();
    Tlb last = find_last_tlb();
    return (Hierarchy){{UINT64_C(128) * page, 8, page},
                       {UINT64_C(64) * page, 4, page},
                       geometry_fit((CacheShape){(uint64_t)last.entries * page, last.ways, page})};
}

Hierarchy geometry_of_tlbs_by_page_size(void) {
    CacheShape small = geometry_of_tlbs().last;
    return (Hierarchy){small, small, geometry_fit((CacheShape){small.size / small.line * HUGE_PAGE, 8, HUGE_PAGE})};
}

bool geometry_has_huge_pages(void) {
    char choice[64];
    return kernel_file_read(choice, sizeof choice, "/sys/kernel/mm/transparent_hugepage/enabled") &&
           strstr(choice, "[never]") == NULL && prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) == 0;
}
