/* Versions of a tree, beside plain arrays of what each should hold. */
#include "storage/catalog/catalog_tree.h"
#include "storage/table/references.h"
#include "tests/unit/storage_support.h"
#include <criterion/criterion.h>

enum { KEYS = 200, VERSIONS = 4 };

typedef struct {
    Tree tree;
    const void *items[KEYS];
} Version;

static void release_item(const void *item) {
    if (references_drop(item))
        memory_free(item);
}

static TreeKey key_at(size_t index) { return (TreeKey){index / 2, index % 2 == 0 ? "a" : "b"}; }

/* A budget that is nearly full makes some changes fail part of the way down. */
static void change(Version *version, size_t index, bool removes, size_t room) {
    Budget *budget = version->tree.budget;
    Error err;
    References *item = removes ? NULL : memory_alloc(budget, sizeof *item, &err);
    if (item != NULL)
        *item = (References){1};
    budget->limit = budget->used + room;
    if (removes ? tree_remove(&version->tree, key_at(index), &err)
                : tree_put(&version->tree, key_at(index), item, &err))
        version->items[index] = item;
    budget->limit = 0;
    if (item != NULL)
        release_item(item);
}

static bool holds_its_items(const Version *version, const Version *other) {
    size_t count = 0, cursor = 0;
    bool right = true;
    for (size_t i = 0; i < KEYS; i++) {
        const void *item = version->items[i];
        right &= tree_find(&version->tree, key_at(i)) == item;
        right &= item == NULL || tree_at(&version->tree, count++) == item;
        right &=
            item == NULL || item == other->items[i] || tree_next_change(&version->tree, &other->tree, &cursor) == item;
    }
    return right && tree_count(&version->tree) == count &&
           tree_next_change(&version->tree, &other->tree, &cursor) == NULL;
}

Test(catalog_tree, versions_stay_apart_and_know_how_they_differ) {
    Budget budget = {0};
    Dice dice = {1};
    Version versions[VERSIONS];
    for (size_t i = 0; i < VERSIONS; i++)
        versions[i] = (Version){{NULL, &budget, release_item}};
    for (size_t round = 0; round < test_rounds(5000); round++) {
        Version *version = &versions[dice_below(&dice, VERSIONS)], *other = &versions[dice_below(&dice, VERSIONS)];
        if (version != other && dice_below(&dice, 10) == 0) {
            tree_reset(&version->tree);
            *version = *other;
            version->tree = tree_copy(&other->tree);
        }
        change(version, dice_below(&dice, KEYS), dice_below(&dice, 3) == 0, dice_below(&dice, 2000));
        cr_assert(holds_its_items(version, other) && holds_its_items(other, version), "round %zu", round);
    }
    cr_expect(tree_count(&versions[0].tree) > KEYS / 2);
    for (size_t i = 0; i < VERSIONS; i++)
        tree_reset(&versions[i].tree);
    cr_expect(budget.used == 0);
}
