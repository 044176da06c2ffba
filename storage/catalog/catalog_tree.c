#include "storage/catalog/catalog_tree.h"
#include "storage/base/hash.h"
#include "storage/table/references.h"

enum { LEFT, RIGHT };

struct TreeNode {
    References references;
    uint32_t priority;
    size_t count; /* Of the items here and below. */
    TreeNode *children[2];
    TreeKey key;
    const void *item;
};

static int compare_keys(TreeKey a, TreeKey b) {
    return a.number != b.number ? THREE_WAY(a.number, b.number) : strcmp(a.name, b.name);
}

static size_t count_of(const TreeNode *node) { return node != NULL ? node->count : 0; }

static void retain_node(const TreeNode *node) {
    if (node != NULL)
        references_add(&node->references);
}

static void release_node(const Tree *tree, TreeNode *node) {
    if (node == NULL || !references_drop(&node->references))
        return;
    release_node(tree, node->children[LEFT]);
    release_node(tree, node->children[RIGHT]);
    tree->release(node->item);
    memory_free(node);
}

Tree tree_copy(const Tree *tree) {
    retain_node(tree->root);
    return *tree;
}

void tree_reset(Tree *tree) {
    release_node(tree, tree->root);
    tree->root = NULL;
}

size_t tree_count(const Tree *tree) { return count_of(tree->root); }

const void *tree_at(const Tree *tree, size_t index) {
    for (const TreeNode *node = tree->root;;) {
        size_t before = count_of(node->children[LEFT]);
        if (index == before)
            return node->item;
        node = node->children[index > before];
        index -= index > before ? before + 1 : 0;
    }
}

static const TreeNode *find_node(const Tree *tree, TreeKey key) {
    const TreeNode *node = tree->root;
    for (int order = 0; node != NULL && (order = compare_keys(key, node->key)) != 0;)
        node = node->children[order > 0];
    return node;
}

const void *tree_find(const Tree *tree, TreeKey key) {
    const TreeNode *node = find_node(tree, key);
    return node != NULL ? node->item : NULL;
}

/* `first` is the index of the first item under `node`. */
static const void *next_change(const TreeNode *node, size_t first, const Tree *other, size_t *cursor) {
    if (node == NULL)
        return NULL;
    size_t index = first + count_of(node->children[LEFT]);
    if (index >= *cursor) {
        const TreeNode *twin = find_node(other, node->key);
        const void *earlier = twin != node ? next_change(node->children[LEFT], first, other, cursor) : NULL;
        if (twin == node || earlier != NULL)
            return earlier;
        *cursor = index + 1;
        if (twin == NULL || twin->item != node->item)
            return node->item;
    }
    return next_change(node->children[RIGHT], index + 1, other, cursor);
}

const void *tree_next_change(const Tree *tree, const Tree *other, size_t *cursor) {
    return next_change(tree->root, 0, other, cursor);
}

/* Makes the node this version's own, so that it may be changed. Its parent must be so already. */
static TreeNode *claim(const Tree *tree, TreeNode **link, Error *err) {
    TreeNode *shared = *link;
    if (references_count(&shared->references) == 1)
        return shared;
    TreeNode *node = memory_alloc(tree->budget, sizeof *node, err);
    if (node == NULL)
        return NULL;
    *node = (TreeNode){{1},         shared->priority, shared->count, {shared->children[LEFT], shared->children[RIGHT]},
                       shared->key, shared->item};
    retain_node(node->children[LEFT]);
    retain_node(node->children[RIGHT]);
    references_add(node->item);
    release_node(tree, shared);
    return *link = node;
}

static void recount(TreeNode *node) {
    node->count = count_of(node->children[LEFT]) + 1 + count_of(node->children[RIGHT]);
}

/* Lifts a child into its parent's place. Both have been claimed. */
static void rotate(TreeNode **link, bool side) {
    TreeNode *parent = *link, *child = parent->children[side];
    parent->children[side] = child->children[!side];
    child->children[!side] = parent;
    recount(parent);
    recount(child);
    *link = child;
}

static bool put_leaf(const Tree *tree, TreeNode **link, TreeKey key, const void *item, Error *err) {
    if ((*link = memory_alloc(tree->budget, sizeof **link, err)) == NULL)
        return false;
    uint32_t priority = (uint32_t)hash_word(hash_text(text_of(key.name)), key.number);
    **link = (TreeNode){{1}, priority, .count = 1, .key = key, .item = item};
    references_add(item);
    return true;
}

static bool put_under(const Tree *tree, TreeNode **link, TreeKey key, const void *item, Error *err) {
    if (*link == NULL)
        return put_leaf(tree, link, key, item, err);
    TreeNode *node = claim(tree, link, err);
    if (node == NULL)
        return false;
    int order = compare_keys(key, node->key);
    if (order == 0) {
        references_add(item);
        tree->release(node->item);
        node->key = key;
        node->item = item;
        return true;
    }
    bool side = order > 0;
    if (!put_under(tree, &node->children[side], key, item, err))
        return false;
    recount(node);
    if (node->children[side]->priority > node->priority)
        rotate(link, side);
    return true;
}

bool tree_put(Tree *tree, TreeKey key, const void *item, Error *err) {
    return put_under(tree, &tree->root, key, item, err);
}

/* The node sinks until it has at most one child, which then takes its place. */
static bool remove_under(const Tree *tree, TreeNode **link, TreeKey key, Error *err) {
    TreeNode *node = claim(tree, link, err);
    if (node == NULL)
        return false;
    TreeNode *left = node->children[LEFT], *right = node->children[RIGHT];
    int order = compare_keys(key, node->key);
    if (order == 0 && (left == NULL || right == NULL)) {
        retain_node(*link = left != NULL ? left : right);
        release_node(tree, node);
        return true;
    }
    bool side = order > 0;
    if (order == 0) {
        side = left->priority > right->priority;
        if (claim(tree, &node->children[!side], err) == NULL)
            return false;
        rotate(link, !side);
    }
    bool removed = remove_under(tree, &(*link)->children[side], key, err);
    recount(*link);
    return removed;
}

bool tree_remove(Tree *tree, TreeKey key, Error *err) {
    return find_node(tree, key) == NULL || remove_under(tree, &tree->root, key, err);
}
