#include "sql/formats/text_trie.h"
#include "storage/base/hash.h"
#include "storage/base/utf8.h"

/* Where the record is, or would be. */
static TrieNode **place_of(TrieNode **place, Text first, Text second) {
    for (uint64_t hash = hash_word(hash_text(first), second.size > 0 ? hash_text(second) : 0);
         *place != NULL && !(text_equal((*place)->first, first) && text_equal((*place)->second, second)); hash >>= 2)
        place = &(*place)->children[hash & 3];
    return place;
}

void *trie_find(TrieNode *root, Text first, Text second) { return *place_of(&root, first, second); }

void *trie_find_or_add(TrieNode **root, Text first, Text second, size_t size, Arena *arena, Error *err) {
    TrieNode **place = place_of(root, first, second);
    if (*place != NULL)
        return *place;
    TrieNode *node = (TrieNode *)ARENA_ARRAY(arena, char, size, err);
    if (node == NULL || (first.data = arena_string(arena, first, err)) == NULL ||
        (second.data = arena_string(arena, second, err)) == NULL)
        return NULL;
    *node = (TrieNode){first, second};
    return *place = node;
}
