#include "sql/samples/pivot_groups.h"
#include "sql/session/optimizations.h"
#include <stdlib.h>

enum { MORSEL_SAMPLES = 16 * BATCH_ROWS };
/* A series this long has a chunk of its own, so its group gets a morsel to itself and may be read in step. */
enum { LONG_SERIES = BATCH_ROWS / 16 + 1 };

/* Kept with each pivot group's key. */
typedef struct {
    uint64_t samples, longest_series, morsel;
} Tally;

PivotGroups pivot_groups_make(const Type *types, Budget *budget) {
    return (PivotGroups){key_table(key_layout(types, PIVOT_GROUP_KEYS), sizeof(Tally), budget)};
}

void pivot_groups_reset(PivotGroups *self) {
    key_table_reset(&self->keys);
    memory_free(self->members);
}

static Tally *tally_of(const PivotGroups *self, uint32_t group) { return key_table_payload(&self->keys, group); }

/* An event's first listing is better than its second. Series that tie stay in the table's order, which reads short
 * ones fastest. */
static int compare_members(const void *a, const void *b) {
    const Member *one = a, *other = b;
    if (one->morsel != other->morsel)
        return THREE_WAY(one->morsel, other->morsel);
    if (one->input != other->input)
        return THREE_WAY(one->input, other->input);
    if (one->rank != other->rank)
        return THREE_WAY(other->rank, one->rank);
    return one->slot != other->slot ? THREE_WAY(other->slot, one->slot) : THREE_WAY(one->series, other->series);
}

/* The keys of a page of chosen series. */
typedef struct {
    const Table *table;
    const SeriesPage *page;
    Vector vectors[SERIES_KEYS], *keys[SERIES_KEYS];
    RoleList *roles; /* For each series, as are the slots. */
    uint32_t *slots;
} KeyPage;

/* Adds a member for each series that has a role at this place in its list. */
static bool add_members(PivotGroups *self, Operator *op, KeyPage *keys, size_t place, Error *err) {
    Arena *scratch = &op->query->workers->scratch;
    const SeriesPage *page = keys->page;
    Text *texts = ARENA_ARRAY(scratch, Text, 2 * (size_t)page->count, err);
    uint64_t nulls[2][MASK_WORDS] = {0};
    uint32_t numbers[BATCH_ROWS], rows_of_members[BATCH_ROWS];
    size_t known = self->member_count;
    if (texts == NULL || !ARRAY_RESERVE(&op->budget, self->members, self->member_room, known + page->count, err))
        return false;
    for (uint32_t i = 0; i < page->count; i++) {
        if (place >= keys->roles[i].count || table_series_rows(keys->table, &page->series[i], 1) == 0)
            continue;
        const Role *role = &keys->roles[i].items[place];
        Text lane[] = {role->lane.pmu, text_of(role->lane.mode.letters)};
        for (size_t j = 0; j < COUNT_OF(lane); j++)
            values_store(TYPE_TEXT, texts + j * page->count, nulls[j], i,
                         lane[j].size > 0 ? (Value){.as.text = lane[j]} : (Value){.null = true});
        rows_of_members[self->member_count - known] = i;
        self->members[self->member_count++] =
            (Member){0, role->input, keys->slots[i], role->rank, page->series[i], .is_guest = role->is_guest};
    }
    keys->vectors[PIVOT_GROUP_PMU] = vector_flat(TYPE_TEXT, texts, nulls[0], page->count);
    keys->vectors[PIVOT_GROUP_MODE] = vector_flat(TYPE_TEXT, texts + page->count, nulls[1], page->count);
    if (!key_table_add_rows(&self->keys, keys->keys, page->count, scratch, numbers, err))
        return false;
    for (Member *member = self->members + known; member < self->members + self->member_count; member++) {
        member->group = numbers[rows_of_members[member - self->members - known]];
        Tally *tally = tally_of(self, member->group);
        uint64_t rows = member->is_guest ? 0 : table_series_rows(keys->table, &member->series, 1);
        tally->samples += rows;
        tally->longest_series = MAX(tally->longest_series, rows);
    }
    return true;
}

static bool add_page(PivotGroups *self, Operator *op, const Table *table, const ScanColumn *columns,
                     const SeriesPage *page, const Roles *roles, Error *err) {
    Arena *scratch = &op->query->workers->scratch;
    KeyPage keys = {table, page};
    if ((keys.roles = ARENA_ARRAY(scratch, RoleList, page->count, err)) == NULL ||
        (keys.slots = ARENA_ARRAY(scratch, uint32_t, page->count, err)) == NULL)
        return false;
    for (size_t i = 0; i < SERIES_KEYS; i++) {
        if (!table_series_keys(table, columns[i].column, page->series, page->count, scratch, &keys.vectors[i], err))
            return false;
        keys.keys[i] = vector_load(&keys.vectors[i]);
    }
    size_t most_roles = 0;
    for (uint32_t i = 0; i < page->count; i++) {
        keys.roles[i] = roles_of(roles, vector_row(keys.keys[KEY_RECORDING], i), vector_row(keys.keys[KEY_EVENT], i));
        keys.slots[i] = (uint32_t)vector_row(keys.keys[KEY_SLOT], i).as.i;
        most_roles = MAX(most_roles, keys.roles[i].count);
    }
    for (size_t place = 0; place < most_roles; place++)
        if (!add_members(self, op, &keys, place, err))
            return false;
    return true;
}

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
        PivotGroupMorsel *morsel = &self->morsels[tally->morsel = self->morsel_count - 1];
        morsel->group_count = group + 1 - morsel->first_group;
    }
    return true;
}

bool pivot_groups_find(PivotGroups *self, Operator *op, const Table *table, const ScanColumn *columns,
                       const ScanTarget *target, const Roles *roles, Error *err) {
    Arena *scratch = &op->query->workers->scratch;
    ArenaMark mark = arena_mark(scratch);
    for (const SeriesPage *page = target->pages; page < target->pages + target->page_count; page++) {
        if (page->rows > 0 &&
            !(cancel_check(op->query->cancel, err) && add_page(self, op, table, columns, page, roles, err)))
            return false;
        arena_rewind(scratch, mark);
    }
    if (!cut_morsels(self, threshold(op->query->session, LONG_SERIES, 1), &op->arena, err))
        return false;
    size_t kept = 0;
    for (Member *member = self->members; member < self->members + self->member_count; member++) {
        const Tally *tally = tally_of(self, member->group);
        member->morsel = (uint32_t)tally->morsel;
        if (tally->samples > 0) /* Guests alone make no group. */
            self->members[kept++] = *member;
    }
    self->member_count = kept;
    if (self->member_count > 0)
        qsort(self->members, self->member_count, sizeof *self->members, compare_members);
    for (size_t i = self->member_count; i-- > 0;) {
        self->morsels[self->members[i].morsel].members = &self->members[i];
        self->morsels[self->members[i].morsel].member_count++;
    }
    return true;
}
