#include "sql/exec/hash/text_codes.h"
#include "storage/base/hash.h"

typedef struct CodeSlot {
    uint32_t hash;
    uint32_t number; /* One more than the code; 0 in an empty slot. */
} CodeSlot;

enum { FIRST_SLOTS = 64, CACHED_SLOTS = 1 << 16 };

static bool grow_slots(TextCodes *codes, Error *err) {
    size_t count = MAX(codes->slot_count * 4, FIRST_SLOTS);
    CodeSlot *slots = memory_zeroed(codes->arena->budget, count, sizeof *slots, err);
    if (slots == NULL)
        return false;
    for (size_t i = 0; i < codes->slot_count; i++) {
        if (codes->slots[i].number == 0)
            continue;
        size_t at = codes->slots[i].hash & (count - 1);
        while (slots[at].number != 0)
            at = (at + 1) & (count - 1);
        slots[at] = codes->slots[i];
    }
    memory_free(codes->slots);
    codes->slots = slots;
    codes->slot_count = count;
    return true;
}

static bool add_copy(TextCodes *codes, Text text, uint64_t *code, Error *err) {
    text.data = arena_copy(codes->arena, text.data, text.size, err);
    if (text.data == NULL || !ARRAY_RESERVE(codes->arena->budget, codes->texts, codes->capacity, codes->count + 1, err))
        return false;
    *code = codes->count;
    codes->texts[codes->count++] = text;
    return true;
}

static bool look_up(TextCodes *codes, Text text, uint64_t *code, Error *err) {
    if (codes->slots_used * 2 >= codes->slot_count && !grow_slots(codes, err))
        return false;
    uint32_t hash = (uint32_t)hash_text(text);
    size_t mask = codes->slot_count - 1, at = hash & mask;
    for (; codes->slots[at].number != 0; at = (at + 1) & mask) {
        *code = codes->slots[at].number - 1;
        if (codes->slots[at].hash == hash && text_equal(codes->texts[*code], text))
            return true;
    }
    if (!add_copy(codes, text, code, err))
        return false;
    codes->slots[at] = (CodeSlot){hash, (uint32_t)codes->count};
    codes->slots_used++;
    return true;
}

bool text_codes_add(TextCodes *codes, const Text *texts, size_t count, uint64_t *out, Error *err) {
    /* Beyond the cache, a table is worth its misses only while it finds a good part of what is asked for. */
    bool searching = codes->count < CACHED_SLOTS || codes->count < codes->lookups / 4 * 3;
    codes->lookups += count;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && texts[i].data == texts[i - 1].data && texts[i].size == texts[i - 1].size)
            out[i] = out[i - 1];
        else if (!(searching ? look_up(codes, texts[i], &out[i], err) : add_copy(codes, texts[i], &out[i], err)))
            return false;
    }
    return true;
}

void text_codes_reset(TextCodes *codes) {
    memory_free(codes->texts);
    memory_free(codes->slots);
    *codes = (TextCodes){.arena = codes->arena};
}
