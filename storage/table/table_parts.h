/* The inside of a table, for storage alone. Pages are listed in page directories, so that a new version copies only the
 * list of page directories and those that changed, however many series there are. */
#pragma once
#include "storage/table/definition.h"
#include "storage/table/keys.h"
#include "storage/table/page.h"
#include "storage/write/unique_filter.h"

enum { DIRECTORY_PAGES = 128 };

typedef struct {
    References references;
    Totals totals;
    const TablePage *pages[DIRECTORY_PAGES]; /* NULL for an empty one. */
} PageDirectory;

struct Table {
    References references;
    uint64_t id; /* The same in all its versions, whatever their names. */
    Budget *budget;
    SharedBlocks *shared;
    const Definition *definition;
    Keys *keys;
    uint32_t series_count;
    Totals totals;
    int64_t horizon;             /* Rows before this time have expired, and wait to be swept away. */
    PageDirectory **directories; /* NULL for an empty one. */
    size_t directory_count;
    UniqueFilter *filter; /* Or NULL. */
    uint64_t unfiltered_writes;
};

/* Both make a draft: a version that only its maker can see, and may change. */
MUST_USE Table *table_create(uint64_t id, const Schema *schema, SharedBlocks *shared, Budget *budget, Error *err);
MUST_USE Table *table_draft(const Table *table, Error *err);
/* Accepts NULL. */
void table_release(const Table *table);

MUST_USE bool table_redefine(Table *draft, const Schema *schema, Error *err);
void table_drop_filter(Table *draft);
/* Drops all rows, but keeps the series. */
void table_drop_rows(Table *draft);
/* Drops all rows and series. */
MUST_USE bool table_clear(Table *draft, Error *err);
/* Makes the draft own the page's page directory. After that, threads may set different pages at once. */
MUST_USE bool table_claim_page(Table *draft, size_t index, Error *err);
/* Takes over the reference to `page`, which may be NULL. */
void table_set_page(Table *draft, size_t index, const TablePage *page);
/* After pages have been set. */
void table_add_up(Table *draft);

static inline size_t table_page_count(const Table *table) { return divide_up(table->series_count, PAGE_SERIES); }

static inline const TablePage *table_page(const Table *table, size_t index) {
    const PageDirectory *directory =
        index / DIRECTORY_PAGES < table->directory_count ? table->directories[index / DIRECTORY_PAGES] : NULL;
    const TablePage *page = directory != NULL ? directory->pages[index % DIRECTORY_PAGES] : NULL;
    return page != NULL ? page : &EMPTY_PAGE;
}
