/* An item is a word of a row's key above the row's number. All threads split a large range of items by its highest bits
 * that vary, until the pieces fit in cache; then each piece is one thread's task. Every step keeps equal keys in the
 * order of their rows, so those bits never need sorting. */
#include "sql/exec/sort/radix.h"

enum {
    INSERTION_MAX = 24,
    DIGIT_BITS = 11,
    PIECE_MAX = 1 << 16,
    PIECE_USUAL = 1 << 13,
    STRIPE_MIN = 1 << 15, /* A task's share of a range that is being split. */
    STRIPES_MAX = 512
};

typedef struct {
    uint32_t begin, count;
    size_t word;
    uint8_t side;  /* Which of the two buffers holds its items. */
    bool fetched;  /* Whether they hold `word` yet. If not, and `word` is 0, they hold nothing. */
    bool in_order; /* Nothing is left to do but write it out. */
} Range;

typedef struct {
    Range *items;
    size_t count, capacity;
} RangeList;

typedef struct {
    uint64_t any, all; /* The bits set in any item, and in all. */
    bool ascending, tied;
} Survey;

typedef struct {
    TaskRunner runner;
    const RadixKeys *keys;
    unsigned row_bits;
    uint64_t *buffers[2];
    Sorted out;
    RangeList large, pieces;
    /* The range being split. */
    Range range;
    size_t stripe_size;
    Survey *surveys;
    unsigned shift, digit_bits;
    uint32_t *places; /* For each stripe and digit: first a count, then where its next item goes. */
} Sorter;

static uint32_t row_of(const Sorter *sorter, uint64_t item) {
    return (uint32_t)(item & ((UINT64_C(1) << sorter->row_bits) - 1));
}

static bool is_last_word(const Sorter *sorter, size_t word, uint64_t item) {
    return sorter->keys->words == 0 ? (uint8_t)(item >> sorter->row_bits) == 0 : word + 1 == sorter->keys->words;
}

/* The bits of an item that belong to the key's prefix. */
static uint64_t prefix_mask(const Sorter *sorter, size_t word) {
    size_t word_bits = sorter->keys->word_bits, prefix_bits = sorter->keys->prefix_bits;
    if (prefix_bits <= word * word_bits)
        return 0;
    return UINT64_MAX << (sorter->row_bits + word_bits - MIN(prefix_bits - word * word_bits, word_bits));
}

static Change change_between(uint64_t a, uint64_t b, unsigned row_bits, uint64_t prefix) {
    return (Change)(((a ^ b) >> row_bits != 0) + (((a ^ b) & prefix) != 0));
}

/* Makes the items of the picked rows. */
static bool fetch(const Sorter *sorter, size_t word, Picks picks, Arena *scratch, uint64_t *items, Error *err) {
    ArenaMark mark = arena_mark(scratch);
    if (!sorter->keys->fetch(sorter->keys, word, picks, scratch, items, err))
        return false;
    arena_rewind(scratch, mark);
    unsigned row_bits = sorter->row_bits;
    for (uint32_t i = 0; i < picks.count; i++)
        items[i] = items[i] << row_bits | (picks.rows != NULL ? picks.rows[i] : picks.begin + i);
    return true;
}

static bool fetch_range(const Sorter *sorter, Range range, Arena *scratch, Error *err) {
    uint32_t rows[BATCH_ROWS];
    for (size_t done = 0; !range.fetched && done < range.count; done += BATCH_ROWS) {
        Picks picks = picks_from(range.begin + (uint32_t)done, (uint32_t)MIN(range.count - done, BATCH_ROWS));
        uint64_t *items = sorter->buffers[range.side] + picks.begin;
        for (size_t i = 0; range.word > 0 && i < picks.count; i++)
            rows[i] = row_of(sorter, items[i]);
        if (!fetch(sorter, range.word, range.word > 0 ? picks_of(rows, picks.count) : picks, scratch, items, err))
            return false;
    }
    return true;
}

static Survey survey(const uint64_t *items, size_t count, unsigned row_bits) {
    uint64_t any = items[0], all = items[0], falls = 0, ties = 0;
    for (size_t i = 1; i < count; i++) {
        any |= items[i];
        all &= items[i];
        falls += items[i] < items[i - 1];
        ties += (items[i] ^ items[i - 1]) >> row_bits == 0;
    }
    return (Survey){any, all, falls == 0, ties != 0};
}

static void count_digits(const uint64_t *items, size_t count, unsigned shift, unsigned bits, uint32_t *counts) {
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    memset(counts, 0, sizeof *counts << bits);
    for (size_t i = 0; i < count; i++)
        counts[items[i] >> shift & mask]++;
}

static void scatter(const uint64_t *items, size_t count, unsigned shift, unsigned bits, uint32_t *places,
                    uint64_t *out) {
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    for (size_t i = 0; i < count; i++)
        out[places[items[i] >> shift & mask]++] = items[i];
}

/* Within the cache */

static void insertion_sort(uint64_t *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1] > item; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static void sort_by_digit(const uint64_t *items, size_t count, unsigned shift, unsigned bits, uint64_t *out) {
    uint32_t places[1 << DIGIT_BITS];
    count_digits(items, count, shift, bits, places);
    for (uint32_t digit = 0, place = 0; digit < 1U << bits; digit++) {
        uint32_t size = places[digit];
        places[digit] = place;
        place += size;
    }
    scatter(items, count, shift, bits, places, out);
}

/* Sorts by just enough of the high bits to leave few ties, lowest digit first, and then settles those. */
static void sort_items(uint64_t *items, size_t count, unsigned row_bits, uint64_t *spare) {
    if (count <= INSERTION_MAX) {
        insertion_sort(items, count);
        return;
    }
    Survey found = survey(items, count, row_bits);
    if (found.ascending)
        return;
    uint64_t varying = (found.any ^ found.all) >> row_bits << row_bits;
    unsigned top = bit_width(varying), bottom = (unsigned)__builtin_ctzll(varying);
    unsigned widest = MIN(bit_width(count), DIGIT_BITS);
    unsigned passes = (unsigned)divide_up(MIN(top - bottom, bit_width(count) + 4), widest);
    unsigned span = MIN(top - bottom, passes * widest), bits = (unsigned)divide_up(span, passes), shift = top - span;
    for (unsigned pass = 0; pass < passes; pass++)
        sort_by_digit(pass % 2 == 0 ? items : spare, count, shift + pass * bits, bits, pass % 2 == 0 ? spare : items);
    if (passes % 2 != 0)
        memcpy(items, spare, count * sizeof *items);
    for (size_t end = 1, begin = 0; shift > bottom && begin < count; begin = end++) {
        while (end < count && (items[end] ^ items[begin]) >> shift == 0)
            end++;
        if (end - begin > 1)
            sort_items(items + begin, end - begin, row_bits, spare);
    }
}

/* Runs of a piece's items that are equal so far. */
typedef struct {
    struct Tie {
        uint32_t begin, count;
    } * runs;
    size_t count;
} Ties;

static void mark_changes(const Sorter *sorter, const uint64_t *items, size_t count, size_t word, Change *changes) {
    uint64_t prefix = prefix_mask(sorter, word);
    unsigned row_bits = sorter->row_bits;
    for (size_t i = 1; i < count; i++)
        changes[i] = change_between(items[i - 1], items[i], row_bits, prefix);
}

/* Sorts one run by `word`, and lists what the next word must settle. */
static void settle(const Sorter *sorter, uint64_t *buffer, struct Tie run, size_t word, uint64_t *spare, Ties *left) {
    const Change *changes = sorter->out.changes;
    sort_items(buffer + run.begin, run.count, sorter->row_bits, spare);
    mark_changes(sorter, buffer + run.begin, run.count, word, sorter->out.changes + run.begin);
    if (word + 1 == sorter->keys->words)
        return;
    for (uint32_t begin = run.begin, end = begin + 1, stop = begin + run.count; begin < stop; begin = end++) {
        while (end < stop && changes[end] == CHANGE_NONE)
            end++;
        if (end - begin > 1 && !is_last_word(sorter, word, buffer[begin]))
            left->runs[left->count++] = (struct Tie){begin, end - begin};
    }
}

/* Many small runs share a batch. */
static bool fetch_ties(const Sorter *sorter, uint64_t *buffer, Ties ties, size_t word, Arena *scratch, Error *err) {
    uint32_t rows[BATCH_ROWS], places[BATCH_ROWS], count = 0;
    uint64_t items[BATCH_ROWS];
    for (size_t run = 0; run < ties.count; run++) {
        for (uint32_t at = ties.runs[run].begin, end = at + ties.runs[run].count; at < end; at++) {
            places[count] = at;
            rows[count++] = row_of(sorter, buffer[at]);
            if (count < BATCH_ROWS && (at + 1 < end || run + 1 < ties.count))
                continue;
            if (!fetch(sorter, word, picks_of(rows, count), scratch, items, err))
                return false;
            for (; count > 0; count--)
                buffer[places[count - 1]] = items[count - 1];
        }
    }
    return true;
}

static bool sort_piece(const Sorter *sorter, Range piece, Arena *scratch, Error *err) {
    uint64_t *buffer = sorter->buffers[piece.side], *spare = arena_alloc(scratch, piece.count * sizeof *spare, err);
    struct Tie *runs = spare != NULL ? arena_alloc(scratch, piece.count * sizeof *runs, err) : NULL;
    if (runs == NULL || !fetch_range(sorter, piece, scratch, err))
        return false;
    Ties ties = {runs, 0}, left = {runs + piece.count / 2, 0};
    settle(sorter, buffer, (struct Tie){piece.begin, piece.count}, piece.word, spare, &ties);
    for (size_t word = piece.word + 1; ties.count > 0; word++) {
        if (!cancel_check(sorter->runner.op->query->cancel, err) ||
            !fetch_ties(sorter, buffer, ties, word, scratch, err))
            return false;
        for (size_t run = 0; run < ties.count; run++)
            settle(sorter, buffer, ties.runs[run], word, spare, &left);
        Ties spent = {ties.runs, 0};
        ties = left;
        left = spent;
    }
    return true;
}

static bool finish_piece(void *context, Worker *worker, size_t index, Error *err) {
    const Sorter *sorter = context;
    Range piece = sorter->pieces.items[index];
    const uint64_t *items = sorter->buffers[piece.side] + piece.begin;
    if (piece.in_order)
        mark_changes(sorter, items, piece.count, piece.word, sorter->out.changes + piece.begin);
    else if (!sort_piece(sorter, piece, &worker->scratch, err))
        return false;
    for (size_t i = 0; i < piece.count; i++)
        sorter->out.rows[piece.begin + i] = row_of(sorter, items[i]);
    return true;
}

/* Beyond the cache. Whoever makes a range marks the change at its first row. */

static bool add_range(Sorter *sorter, Range range, Error *err) {
    RangeList *list = range.count > PIECE_MAX ? &sorter->large : &sorter->pieces;
    if (range.count == 0 || range.begin >= sorter->keys->wanted)
        return true;
    if (!ARRAY_RESERVE(&sorter->runner.op->budget, list->items, list->capacity, list->count + 1, err))
        return false;
    list->items[list->count++] = range;
    return true;
}

static Range part_of(Range range, size_t offset, size_t most) {
    range.begin += (uint32_t)offset;
    range.count = (uint32_t)MIN(range.count - offset, most);
    return range;
}

static bool survey_stripe(void *context, Worker *worker, size_t index, Error *err) {
    Sorter *sorter = context;
    Range stripe = part_of(sorter->range, index * sorter->stripe_size, sorter->stripe_size);
    if (!fetch_range(sorter, stripe, &worker->scratch, err))
        return false;
    sorter->surveys[index] = survey(sorter->buffers[stripe.side] + stripe.begin, stripe.count, sorter->row_bits);
    return true;
}

static bool count_stripe(void *context, Worker *worker, size_t index, Error *err) {
    const Sorter *sorter = context;
    Range stripe = part_of(sorter->range, index * sorter->stripe_size, sorter->stripe_size);
    count_digits(sorter->buffers[stripe.side] + stripe.begin, stripe.count, sorter->shift, sorter->digit_bits,
                 sorter->places + (index << sorter->digit_bits));
    return true;
}

static bool scatter_stripe(void *context, Worker *worker, size_t index, Error *err) {
    const Sorter *sorter = context;
    Range stripe = part_of(sorter->range, index * sorter->stripe_size, sorter->stripe_size);
    scatter(sorter->buffers[stripe.side] + stripe.begin, stripe.count, sorter->shift, sorter->digit_bits,
            sorter->places + (index << sorter->digit_bits), sorter->buffers[!stripe.side]);
    return true;
}

static Survey join_surveys(const Sorter *sorter, size_t stripes) {
    Survey whole = sorter->surveys[0];
    for (size_t i = 1; i < stripes; i++) {
        const uint64_t *first = sorter->buffers[sorter->range.side] + sorter->range.begin + i * sorter->stripe_size;
        Survey part = sorter->surveys[i], seam = survey(first - 1, 2, sorter->row_bits);
        whole = (Survey){whole.any | part.any, whole.all & part.all,
                         whole.ascending && seam.ascending && part.ascending, whole.tied || seam.tied || part.tied};
    }
    return whole;
}

static bool add_in_order(Sorter *sorter, Range range, Error *err) {
    range.in_order = true;
    for (size_t offset = 0; offset < range.count; offset += PIECE_MAX) {
        Range piece = part_of(range, offset, PIECE_MAX);
        const uint64_t *first = sorter->buffers[piece.side] + piece.begin;
        if (offset > 0)
            mark_changes(sorter, first - 1, 2, piece.word, sorter->out.changes + piece.begin - 1);
        if (!add_range(sorter, piece, err))
            return false;
    }
    return true;
}

/* Turns the counts into places, and makes a range of each digit's items, or of several neighbours' if they are few. */
static bool lay_out_digits(Sorter *sorter, size_t stripes, Error *err) {
    Range range = {
        .begin = sorter->range.begin, .word = sorter->range.word, .side = !sorter->range.side, .fetched = true};
    uint64_t prefix = prefix_mask(sorter, range.word), previous = 0;
    for (uint64_t digit = 0; digit < UINT64_C(1) << sorter->digit_bits; digit++) {
        uint32_t begin = range.begin + range.count, end = begin;
        for (size_t stripe = 0; stripe < stripes; stripe++) {
            uint32_t *place = &sorter->places[stripe << sorter->digit_bits | digit], count = *place;
            *place = end;
            end += count;
        }
        if (end == begin)
            continue;
        if (range.count > 0 && end - range.begin > PIECE_USUAL) {
            if (!add_range(sorter, range, err))
                return false;
            range.begin = begin;
            sorter->out.changes[begin] = change_between(previous, digit << sorter->shift, sorter->row_bits, prefix);
        }
        range.count = end - range.begin;
        previous = digit << sorter->shift;
    }
    return add_range(sorter, range, err);
}

static bool split(Sorter *sorter, Range range, Error *err) {
    sorter->range = range;
    sorter->stripe_size = MAX(divide_up(range.count, STRIPES_MAX), STRIPE_MIN);
    size_t stripes = divide_up(range.count, sorter->stripe_size);
    if (!run_tasks(sorter->runner, stripes, survey_stripe, sorter, err))
        return false;
    range.fetched = true;
    Survey found = join_surveys(sorter, stripes);
    unsigned varying = bit_width((found.any ^ found.all) >> sorter->row_bits);
    bool last = (varying == 0 || sorter->keys->words != 0) && is_last_word(sorter, range.word, found.all);
    if (found.ascending && (last || !found.tied))
        return add_in_order(sorter, range, err);
    if (varying == 0)
        return add_range(sorter, (Range){range.begin, range.count, range.word + 1, range.side}, err);
    sorter->digit_bits = MIN(MIN(varying, DIGIT_BITS), bit_width(range.count / PIECE_USUAL) + 1);
    sorter->shift = sorter->row_bits + varying - sorter->digit_bits;
    return run_tasks(sorter->runner, stripes, count_stripe, sorter, err) && lay_out_digits(sorter, stripes, err) &&
           run_tasks(sorter->runner, stripes, scatter_stripe, sorter, err);
}

static bool allocate(Sorter *sorter, Arena *arena, Arena *temporary, Error *err) {
    size_t count = sorter->keys->count, stripes = MIN(divide_up(count, STRIPE_MIN), STRIPES_MAX);
    if ((sorter->out.rows = arena_alloc(arena, count * sizeof(uint32_t), err)) == NULL ||
        (sorter->out.changes = arena_alloc(arena, count + 1, err)) == NULL ||
        (sorter->buffers[0] = arena_alloc(temporary, count * sizeof(uint64_t), err)) == NULL)
        return false;
    sorter->out.changes[0] = CHANGE_PREFIX;
    return count <= PIECE_MAX ||
           ((sorter->buffers[1] = arena_alloc(temporary, count * sizeof(uint64_t), err)) != NULL &&
            (sorter->surveys = arena_alloc(temporary, stripes * sizeof(Survey), err)) != NULL &&
            (sorter->places = arena_alloc(temporary, stripes * sizeof(uint32_t) << DIGIT_BITS, err)) != NULL);
}

bool radix_sort(TaskRunner runner, const RadixKeys *keys, Arena *arena, Sorted *out, Error *err) {
    Arena temporary = {.budget = &runner.op->budget};
    Sorter sorter = {.runner = runner, .keys = keys, .row_bits = 64 - radix_word_bits(keys->count)};
    bool ok = allocate(&sorter, arena, &temporary, err) && add_range(&sorter, (Range){.count = keys->count}, err);
    while (ok && sorter.large.count > 0)
        ok = split(&sorter, sorter.large.items[--sorter.large.count], err);
    ok = ok && run_tasks(runner, sorter.pieces.count, finish_piece, &sorter, err);
    memory_free(sorter.large.items);
    memory_free(sorter.pieces.items);
    arena_reset(&temporary);
    *out = sorter.out;
    return ok;
}

/* Text is its bytes, followed by zeros; none of its own is zero. */
typedef struct {
    RadixKeys radix;
    const Text *texts;
    bool are_arrays; /* Those do hold zeros, so the last byte of each word tells instead whether more follow. */
} TextKeys;

/* The first eight of at least one, as a number. Reads overlap rather than run past the end. */
static uint64_t leading_bytes(Text text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t size = MIN(text.size, 8);
    if (size < 4)
        return (uint64_t)bytes[0] << 56 | (uint64_t)bytes[size / 2] << (56 - size / 2 * 8) |
               (uint64_t)bytes[size - 1] << (64 - size * 8);
    uint32_t head = 0, tail = 0;
    memcpy(&head, bytes, 4);
    memcpy(&tail, bytes + size - 4, 4);
    return (uint64_t)__builtin_bswap32(head) << 32 | (uint64_t)__builtin_bswap32(tail) << (64 - size * 8);
}

static bool fetch_text(const RadixKeys *self, size_t word, Picks picks, Arena *scratch, uint64_t *out, Error *err) {
    const Text *texts = ((const TextKeys *)self)->texts;
    bool are_arrays = ((const TextKeys *)self)->are_arrays;
    size_t step = self->word_bits / 8 - are_arrays, begin = word * step;
    Text picked[BATCH_ROWS];
    for (size_t i = 0; i < picks.count; i++) { /* With no branch here, the cache misses overlap. */
        picked[i] = texts[picks.rows != NULL ? picks.rows[i] : picks.begin + i];
        __builtin_prefetch(picked[i].data);
    }
    for (size_t i = 0; i < picks.count; i++) {
        Text text = picked[i];
        out[i] = text.size > begin ? leading_bytes(text_from(text, begin)) >> (64 - self->word_bits) : 0;
    }
    for (size_t i = 0; are_arrays && i < picks.count; i++)
        out[i] = (out[i] & ~UINT64_C(0xff)) | (picked[i].size > begin + step);
    return true;
}

bool radix_sort_texts(TaskRunner runner, Type type, const Text *texts, uint32_t count, Arena *arena, Sorted *out,
                      Error *err) {
    TextKeys keys = {{count, count, radix_word_bits(count) / 8 * 8, .fetch = fetch_text}, texts, type_is_array(type)};
    return radix_sort(runner, &keys.radix, arena, out, err);
}
