/* A set of records in an arena, each found by a pair of texts. It is a hash trie: two more bits of the hash choose the
 * child at each level, so it grows without moving or freeing anything. An empty one is a NULL root. */
#pragma once
#include "storage/base/arena.h"

/* The first member of a record. */
typedef struct TrieNode {
    Text first, second;
    struct TrieNode *children[4];
} TrieNode;

/* The record, or NULL. */
void *trie_find(TrieNode *root, Text first, Text second);
/* The record. A new one has `size` bytes, copies of the texts, and zeros after its node. */
MUST_USE void *trie_find_or_add(TrieNode **root, Text first, Text second, size_t size, Arena *arena, Error *err);
