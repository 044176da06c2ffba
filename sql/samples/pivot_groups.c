#include "sql/samples/pivot_groups.h"
#include "sql/session/optimizations.h"
#include "storage/read/key_codes.h"
#include <stdlib.h>

enum { MORSEL_SAMPLES = 16 * BATCH_ROWS };
/* A series this long has a chunk of its own, so its group gets a morsel to itself and may be read in step. */
enum { LONG_SERIES = BATCH_ROWS / 16 + 1 };

/* A pivot group is found by the codes of its place, two to a word, and by the number of its lane. */
enum { LANE_WORD = PLACE_KEYS / 2, GROUP_WORDS };

/* Kept with each pivot group's key. */
typedef struct {
    uint64_t samples, longest_series;
    uint32_t morsel;
    uint32_t series, lane; /* Any of its series has its place. */
} Tally;

PivotGroups pivot_groups_make(const Table *table, const ScanColumn *columns, Budget *budget) {
    static const Type types[GROUP_WORDS] = {TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT};
    return (PivotGroups){table, columns, key_table(key_layout(types, GROUP_WORDS), sizeof(Tally), budget)};
}

void pivot_groups_reset(PivotGroups *self) {
    key_table_reset(&self->keys);
    memory_free(self->members);
}

static Tally *tally_of(const PivotGroups *self, uint32_t group) { return key_table_payload(&self->keys, group); }

Value pivot_group_key(const PivotGroups *self, uint32_t group, uint32_t key) {
    const Tally *tally = tally_of(self, group);
    if (key < PLACE_KEYS)
        return table_series_key(self->table, self->columns[key].column, tally->series);
    const Lane *lane = &self->lanes[tally->lane];
    return text_or_null(key == PIVOT_GROUP_PMU ? lane->pmu : text_of(lane->mode.letters));
}

/* ---- Finding the members ---- */

/* The latest members, which have no group yet. */
typedef struct {
    uint32_t count, series[BATCH_ROWS];
    uint64_t rows[BATCH_ROWS], words[GROUP_WORDS][BATCH_ROWS];
} Newcomers;

static bool find_their_groups(PivotGroups *self, Newcomers *new, Arena *scratch, Error *err) {
    uint32_t count = new->count, codes[2][BATCH_ROWS], groups[BATCH_ROWS];
    Vector vectors[GROUP_WORDS], *keys[GROUP_WORDS];
    for (size_t word = 0; word < LANE_WORD; word++) {
        for (size_t half = 0; half < 2; half++)
            table_series_codes(self->table, self->columns[2 * word + half].column, new->series, count, codes[half]);
        for (size_t i = 0; i < count; i++)
            new->words[word][i] = (uint64_t)codes[0][i] << 32 | codes[1][i];
    }
    for (size_t word = 0; word < GROUP_WORDS; word++)
        *(keys[word] = &vectors[word]) = vector_flat(TYPE_BIGINT, new->words[word], NULL, count);
    ArenaMark mark = arena_mark(scratch);
    if (count > 0 && !key_table_add_rows(&self->keys, keys, count, scratch, groups, err))
        return false;
    arena_rewind(scratch, mark);
    for (size_t i = 0; i < count; i++) {
        Tally *tally = tally_of(self, self->members[self->member_count - count + i].group = groups[i]);
        *tally = (Tally){tally->samples + new->rows[i], MAX(tally->longest_series, new->rows[i]),
                         .series = new->series[i], .lane = (uint32_t) new->words[LANE_WORD][i]};
    }
    new->count = 0;
    return true;
}

static bool add_series(PivotGroups *self, Operator *op, uint32_t series, uint32_t slot, RoleList roles, Newcomers *new,
                       Error *err) {
    uint64_t rows = roles.count > 0 ? table_series_rows(self->table, &series, 1) : 0;
    if (!ARRAY_RESERVE(&op->budget, self->members, self->member_room, self->member_count + roles.count, err))
        return false;
    for (size_t i = 0; rows > 0 && i < roles.count; i++) {
        const Role *role = &roles.items[i];
        if (new->count == BATCH_ROWS && !find_their_groups(self, new, &op->query->workers->scratch, err))
            return false;
        new->series[new->count] = series;
        new->rows[new->count] = role->is_guest ? 0 : rows;
        new->words[LANE_WORD][new->count++] = role->lane_number;
        self->members[self->member_count++] =
            (Member){role->input, slot, role->rank, series, .is_guest = role->is_guest};
    }
    return true;
}

/* Neighbouring series mostly count the same event, and then have the same roles. */
static bool add_page(PivotGroups *self, Operator *op, const SeriesPage *page, const Roles *roles, Newcomers *new,
                     Error *err) {
    static const size_t deciding[] = {KEY_RECORDING, KEY_EVENT, KEY_SLOT};
    uint32_t codes[COUNT_OF(deciding)][BATCH_ROWS];
    Value values[SERIES_KEYS];
    RoleList list = {0};
    for (size_t k = 0; k < COUNT_OF(deciding); k++)
        table_series_codes(self->table, self->columns[deciding[k]].column, page->series, page->count, codes[k]);
    for (uint32_t i = 0; i < page->count; i++) {
        bool changed = false;
        for (size_t k = 0; k < COUNT_OF(deciding); k++) {
            if (i > 0 && codes[k][i] == codes[k][i - 1])
                continue;
            values[deciding[k]] = table_series_key(self->table, self->columns[deciding[k]].column, page->series[i]);
            changed = true;
        }
        if (changed)
            list = roles_of(roles, values[KEY_RECORDING], values[KEY_EVENT]);
        if (!add_series(self, op, page->series[i], (uint32_t)values[KEY_SLOT].as.i, list, new, err))
            return false;
    }
    return true;
}

static bool find_members(PivotGroups *self, Operator *op, const ScanTarget *target, const Roles *roles, Error *err) {
    Arena *scratch = &op->query->workers->scratch;
    ArenaMark mark = arena_mark(scratch);
    Newcomers *new = arena_alloc(scratch, sizeof *new, err);
    if (new == NULL)
        return false;
    new->count = 0;
    for (const SeriesPage *page = target->pages; page < target->pages + target->page_count; page++)
        if (page->rows > 0 && !(cancel_check(op->query->cancel, err) && add_page(self, op, page, roles, new, err)))
            return false;
    bool found = find_their_groups(self, new, scratch, err);
    arena_rewind(scratch, mark);
    return found;
}

/* ---- Morsels ---- */

static bool cut_morsels(PivotGroups *self, uint64_t long_series, Arena *arena, Error *err) {
    uint64_t samples = 0;
    for (uint32_t group = 0; group < self->keys.count; group++) {
        Tally *tally = tally_of(self, group);
        if (tally->samples == 0)
            continue;
        uint64_t share = tally->longest_series >= long_series ? MORSEL_SAMPLES : tally->samples;
        if (self->morsel_count == 0 || (samples += share) > MORSEL_SAMPLES ||
            group - self->morsels[self->morsel_count - 1].first_group >= BATCH_ROWS) {
            if (!ARENA_PUSH(arena, self->morsels, self->morsel_count, ((PivotGroupMorsel){group}), err))
                return false;
            samples = share;
        }
        PivotGroupMorsel *morsel = &self->morsels[tally->morsel = (uint32_t)self->morsel_count - 1];
        morsel->group_count = group + 1 - morsel->first_group;
    }
    return true;
}

/* An event's first listing is better than its second. Series that tie stay in the table's order, which reads short
 * ones fastest. */
static int compare_members(const void *a, const void *b) {
    const Member *one = a, *other = b;
    if (one->input != other->input)
        return THREE_WAY(one->input, other->input);
    if (one->rank != other->rank)
        return THREE_WAY(other->rank, one->rank);
    return one->slot != other->slot ? THREE_WAY(other->slot, one->slot) : THREE_WAY(one->series, other->series);
}

/* The members come in the order of their inputs, which is mostly all that there is to it. */
static void sort_members(const PivotGroupMorsel *morsel) {
    Member *members = morsel->members;
    size_t sorted = 1;
    while (sorted < morsel->member_count && compare_members(&members[sorted - 1], &members[sorted]) <= 0)
        sorted++;
    if (sorted < morsel->member_count)
        qsort(members, morsel->member_count, sizeof *members, compare_members);
}

/* A stable counting sort. */
static Member *sorted_by_input(const PivotGroups *self, Arena *arena, Error *err) {
    const Member *end = self->members + self->member_count;
    uint32_t inputs = 0;
    for (const Member *member = self->members; member < end; member++)
        inputs = MAX(inputs, member->input + 1);
    size_t *places = ARENA_ARRAY(arena, size_t, inputs + 1, err);
    Member *sorted = places != NULL ? arena_alloc(arena, self->member_count * sizeof *sorted, err) : NULL;
    if (sorted == NULL)
        return NULL;
    for (const Member *member = self->members; member < end; member++)
        places[member->input + 1]++;
    for (uint32_t input = 1; input < inputs; input++)
        places[input] += places[input - 1];
    for (const Member *member = self->members; member < end; member++)
        sorted[places[member->input]++] = *member;
    return sorted;
}

/* Guests alone make no group. */
static bool deal_members(PivotGroups *self, Arena *arena, Error *err) {
    const Member *sorted = sorted_by_input(self, arena, err);
    if (sorted == NULL)
        return false;
    const Member *end = sorted + self->member_count;
    Member *dealt = self->members;
    for (const Member *member = sorted; member < end; member++)
        if (tally_of(self, member->group)->samples > 0)
            self->morsels[tally_of(self, member->group)->morsel].member_count++;
    for (PivotGroupMorsel *morsel = self->morsels; morsel < self->morsels + self->morsel_count; morsel++) {
        morsel->members = dealt;
        dealt += morsel->member_count;
        morsel->member_count = 0;
    }
    for (const Member *member = sorted; member < end; member++) {
        const Tally *tally = tally_of(self, member->group);
        if (tally->samples > 0)
            self->morsels[tally->morsel].members[self->morsels[tally->morsel].member_count++] = *member;
    }
    for (size_t i = 0; i < self->morsel_count; i++)
        sort_members(&self->morsels[i]);
    return true;
}

bool pivot_groups_find(PivotGroups *self, Operator *op, const ScanTarget *target, const Roles *roles, Error *err) {
    self->lanes = roles->lanes;
    return find_members(self, op, target, roles, err) &&
           cut_morsels(self, threshold(op->query->session, LONG_SERIES, 1), &op->arena, err) &&
           (self->morsel_count == 0 || deal_members(self, &op->arena, err));
}
