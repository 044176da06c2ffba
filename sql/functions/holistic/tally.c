#include "sql/functions/holistic/tally.h"
#include "sql/functions/holistic/large_table.h"
#include "storage/base/hash.h"

/* A slot points a few bytes into its entry. That offset is part of the hash, and saves most visits to wrong entries. */
enum { TAG_BITS = 4, LOOKAHEAD = 16, CHECK_EVERY = 1 << 16 };

static size_t tag_of(uint32_t hash) { return hash >> (32 - TAG_BITS); }
static size_t slot_tag(const char *slot) { return (uintptr_t)slot % (1U << TAG_BITS); }
static size_t slot_mask(const Tally *tally) { return ((size_t)1 << tally->slot_bits) - 1; }

uint8_t aggregated_arg_count(const Function *function) {
    return (uint8_t)(declared_arg_count(function) - function->aggregate->direct_args);
}

static bool too_many_values(Error *err) {
    return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "too many distinct values in one group");
}

static bool is_crowded(const Tally *tally) { return (size_t)tally->size * 2 >= slot_mask(tally); }

static bool grow(Tally *tally, Arena *arena, const Cancel *cancel, Error *err) {
    if (tally->slot_bits >= 32)
        return too_many_values(err);
    tally->slot_bits += 2;
    size_t mask = slot_mask(tally), done = 0;
    if ((tally->slots = large_table(arena, (mask + 1) * sizeof(char *), cancel, err)) == NULL)
        return false;
    for (TallyEntry *entry = tally->first; entry != NULL; entry = entry->next) {
        size_t at = entry->hash & mask;
        while (tally->slots[at] != NULL)
            at = (at + 1) & mask;
        tally->slots[at] = (char *)entry + tag_of(entry->hash);
        if (++done % CHECK_EVERY == 0 && !cancel_check(cancel, err))
            return false;
    }
    return true;
}

/* A batch's arguments. */
typedef struct {
    TupleType tuple;
    const Vector *args;
} BatchArguments;

static uint32_t hash_row(const BatchArguments *input, size_t row) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < input->tuple.count; i++)
        hash = hash * 31 + hash_datum(input->tuple.types[i], vector_value(&input->args[i], row).as);
    return (uint32_t)hash;
}

static bool same_datum(Type type, Datum a, Datum b) {
    return type_is_varlen(type) ? text_equal(a.text, b.text) : datum_compare(type, a, b) == 0;
}

static bool holds_row(const TallyEntry *entry, const BatchArguments *input, size_t row) {
    for (uint32_t i = 0; i < input->tuple.count; i++) {
        Value value = vector_value(&input->args[i], row);
        if (value.null != (entry->nulls >> i & 1) || !same_datum(input->tuple.types[i], value.as, entry->values[i]))
            return false;
    }
    return true;
}

static TallyEntry *add_entry(Tally *tally, const BatchArguments *input, size_t row, uint32_t hash, Arena *arena,
                             Error *err) {
    TallyEntry *entry = arena_alloc(arena, sizeof *entry + input->tuple.count * sizeof(Datum), err);
    if (entry == NULL)
        return NULL;
    *entry = (TallyEntry){.hash = hash};
    for (uint32_t i = 0; i < input->tuple.count; i++) {
        Value value = vector_value(&input->args[i], row);
        if (!value_keep(input->tuple.types[i], &value, arena, err))
            return NULL;
        entry->values[i] = value.as;
        entry->nulls |= (uint32_t)value.null << i;
    }
    *(tally->first == NULL ? &tally->first : &tally->last->next) = entry;
    tally->last = entry;
    tally->tuple = input->tuple;
    tally->size++;
    return entry;
}

static TallyEntry *find_or_add(Tally *tally, const BatchArguments *input, size_t row, uint32_t hash, Arena *arena,
                               Error *err) {
    size_t mask = slot_mask(tally), at = hash & mask, tag = tag_of(hash);
    for (char *slot = NULL; (slot = tally->slots[at]) != NULL; at = (at + 1) & mask)
        if (slot_tag(slot) == tag && holds_row((TallyEntry *)(slot - tag), input, row))
            return (TallyEntry *)(slot - tag);
    TallyEntry *entry = add_entry(tally, input, row, hash, arena, err);
    if (entry != NULL)
        tally->slots[at] = (char *)entry + tag;
    return entry;
}

/* Rows of one group with equal arguments. */
typedef struct {
    Tally *tally;
    uint32_t hash;
    uint16_t row, count;
} Repeat;

static bool is_same_text(Text a, Text b) { return a.data == b.data && a.size == b.size; }

/* Text that came from a dictionary or a series' key repeats at one address. So most repeats of a single argument are
 * found by its 16 bytes alone, without reading the text. */
static size_t list_repeats(const Slices *shared, const BatchArguments *input, Repeat *repeats) {
    enum { MEMO_BITS = 11 };
    const Slices in = *shared;
    const Text *texts =
        input->tuple.count == 1 && type_is_varlen(in.args->type) && in.args->nulls == NULL ? in.args->values : NULL;
    uint16_t memo[1 << MEMO_BITS]; /* By address: the index of a repeat that may match. */
    memset(memo, 0, sizeof memo);
    size_t count = 0;
    for (uint32_t slice = 0, row = 0; slice < in.slices; slice++) {
        Tally *tally = slice_state(&in, slice);
        for (uint32_t end = slice_end(&in, slice); row < end; row++) {
            if (texts != NULL) {
                uint16_t *guess =
                    &memo[hash_word((uintptr_t)tally << 20, (uintptr_t)texts[row].data) >> (64 - MEMO_BITS)];
                Repeat *repeat = &repeats[*guess];
                if (count > 0 && repeat->tally == tally && is_same_text(texts[repeat->row], texts[row])) {
                    repeat->count++;
                    continue;
                }
                *guess = (uint16_t)count;
            }
            bool hashed = texts != NULL && count > 0 && is_same_text(texts[repeats[count - 1].row], texts[row]);
            uint32_t hash = hashed ? repeats[count - 1].hash : hash_row(input, row);
            repeats[count++] = (Repeat){tally, hash, (uint16_t)row, 1};
        }
    }
    return count;
}

/* Prefetches the slot for a repeat that is still to come, and the entry for a nearer one. */
static ALWAYS_INLINE void look_ahead(const Repeat *repeats, size_t left) {
    const Repeat *far = &repeats[MIN((size_t)2 * LOOKAHEAD, left - 1)], *near = &repeats[MIN(LOOKAHEAD, left - 1)];
    if (far->tally->slots != NULL)
        __builtin_prefetch(&far->tally->slots[far->hash & slot_mask(far->tally)]);
    if (near->tally->slots != NULL)
        __builtin_prefetch(near->tally->slots[near->hash & slot_mask(near->tally)]);
}

bool tally_update(const Slices *in, Error *err) {
    BatchArguments input = {{aggregated_arg_count(in->call->function)}, in->args};
    for (size_t i = 0; i < input.tuple.count; i++)
        input.tuple.types[i] = in->args[i].type;
    Repeat repeats[BATCH_ROWS];
    for (size_t i = 0, count = list_repeats(in, &input, repeats); i < count; i++) {
        Repeat repeat = repeats[i];
        look_ahead(repeats + i, count - i);
        if (is_crowded(repeat.tally) && !grow(repeat.tally, in->arena, in->call->cancel, err))
            return false;
        TallyEntry *entry = find_or_add(repeat.tally, &input, repeat.row, repeat.hash, in->arena, err);
        if (entry == NULL)
            return false;
        entry->count += repeat.count;
    }
    return true;
}

bool tally_from_summary(void *state, Vector *args, uint32_t rows, Arena *arena) {
    Error ignored;
    BatchArguments input = {{1, {args->type}}, args};
    if (is_crowded(state) || !vector_is_constant(args))
        return false;
    TallyEntry *entry = find_or_add(state, &input, 0, hash_row(&input, 0), arena, &ignored);
    if (entry != NULL)
        entry->count += rows;
    return entry != NULL;
}

bool tally_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    Tally *earlier = into;
    const Tally *later = from;
    if (earlier->first == NULL) {
        *earlier = *later;
    } else if (later->first != NULL) {
        earlier->last->next = later->first;
        earlier->last = later->last;
        earlier->size = (uint32_t)MIN((uint64_t)earlier->size + later->size, UINT32_MAX);
        earlier->spliced = true;
    }
    return true;
}

static bool are_twins(const TupleType *tuple, const TallyEntry *a, const TallyEntry *b) {
    bool same = a->nulls == b->nulls;
    for (uint32_t i = 0; same && i < tuple->count; i++)
        same = same_datum(tuple->types[i], a->values[i], b->values[i]);
    return same;
}

static bool unite_twins(const Tally *tally, const AggregateCall *call, Tallied *list, size_t *count, Error *err) {
    struct {
        uint32_t hash, number; /* One more than a place in the list; 0 if empty. */
    } *slots = NULL;
    size_t size = tally->size, mask = ((size_t)1 << bit_width(size + size / 2)) - 1, kept = 0;
    if ((slots = large_table(call->arena, (mask + 1) * sizeof *slots, call->cancel, err)) == NULL)
        return false;
    for (size_t i = 0; i < size; i++) {
        __builtin_prefetch(list[MIN(i + (size_t)2 * LOOKAHEAD, size - 1)].entry);
        __builtin_prefetch(&slots[list[MIN(i + LOOKAHEAD, size - 1)].entry->hash & mask]);
        uint32_t hash = list[i].entry->hash;
        size_t at = hash & mask;
        while (slots[at].number != 0 &&
               (slots[at].hash != hash || !are_twins(&tally->tuple, list[slots[at].number - 1].entry, list[i].entry)))
            at = (at + 1) & mask;
        if (slots[at].number != 0) {
            list[slots[at].number - 1].count += list[i].count;
        } else {
            list[kept++] = list[i];
            slots[at].hash = hash;
            slots[at].number = (uint32_t)kept;
        }
        if ((i + 1) % CHECK_EVERY == 0 && !cancel_check(call->cancel, err))
            return false;
    }
    *count = kept;
    return true;
}

bool tally_list(const Tally *tally, const AggregateCall *call, Tallied **out, size_t *count, Error *err) {
    if (tally->size == UINT32_MAX)
        return too_many_values(err);
    Tallied *list = *out = arena_alloc(call->arena, tally->size * sizeof *list, err);
    if (list == NULL)
        return false;
    const TallyEntry *entry = tally->first;
    for (size_t i = 0; i < tally->size; i++, entry = entry->next) {
        list[i] = (Tallied){entry, entry->count};
        if ((i + 1) % CHECK_EVERY == 0 && !cancel_check(call->cancel, err))
            return false;
    }
    *count = tally->size;
    return !tally->spliced || unite_twins(tally, call, list, count, err);
}
