/* A sorted map whose versions share what they have in common, so that a change to a catalog costs the logarithm of its
 * size. It is a treap: in order by key, and a heap by the keys' hashes. */
#pragma once
#include "storage/base/memory.h"

/* In order by number, then by name. The name lives in the item. */
typedef struct {
    uint64_t number;
    const char *name;
} TreeKey;

typedef struct TreeNode TreeNode;

/* Start with a NULL `root`. Each item begins with its References. */
typedef struct {
    TreeNode *root;
    Budget *budget;
    void (*release)(const void *item);
} Tree;

/* Another version. Changing either leaves the other as it was. */
Tree tree_copy(const Tree *tree);
void tree_reset(Tree *tree);

size_t tree_count(const Tree *tree);
const void *tree_at(const Tree *tree, size_t index);
/* NULL if there is none. */
const void *tree_find(const Tree *tree, TreeKey key);
/* The next item that `other` does not hold; NULL after the last. `*cursor` starts at 0. What the two versions share is
 * passed over whole. */
const void *tree_next_change(const Tree *tree, const Tree *other, size_t *cursor);

/* Retains the item, in place of any with its key. After a failure, both leave the same items as before. */
MUST_USE bool tree_put(Tree *tree, TreeKey key, const void *item, Error *err);
MUST_USE bool tree_remove(Tree *tree, TreeKey key, Error *err);
