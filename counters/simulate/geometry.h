/* This machine's caches and TLBs, as nearly as callgrind can model them. */
#pragma once
#include "storage/base/compiler.h"

/* To callgrind a TLB is a cache whose lines are pages. */
typedef struct {
    uint64_t size;
    uint32_t ways, line;
} CacheShape;

typedef struct {
    CacheShape instructions, data, last;
} Hierarchy;

Hierarchy geometry_of_caches(void);
/* Two models in one: the first levels are the second-level TLB with small pages, and the last is that with huge ones.
 */
Hierarchy geometry_of_tlbs_by_page_size(void);
/* Whether this process can get transparent huge pages by asking. */
bool geometry_has_huge_pages(void);
/* The nearest shape that callgrind accepts: its number of sets must be a power of two. */
CacheShape geometry_fit(CacheShape shape);
