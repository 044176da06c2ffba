#include "sql/samples/pivot_groups.h"
#include <stdlib.h>

enum { MORSEL_SAMPLES = 16 * BATCH_ROWS };

/* Kept with each pivot group's key. */
typedef struct {
    uint64_t samples, morsel;
} Tally;

PivotGroups pivot_groups_make(const Type *types, Budget *budget) {
    return (PivotGroups){key_table(key_layout(types, PIVOT_GROUP_KEYS), sizeof(Tally), budget)};
}

void pivot_groups_reset(PivotGroups *self) {
    key_table_reset(&self->keys);
    memory_free(self->members);
}

static Tally *tally_of(const PivotGroups *self, uint32_t group) { return key_table_payload(&self->keys, group); }

static int compare_roles(const void *a, const void *b) {
    const Value *one = *(Value *const *)a, *other = *(Value *const *)b;
    int order = THREE_WAY(one[ROLE_RECORDING].as.i, other[ROLE_RECORDING].as.i);
    return order != 0 ? order : text_compare(one[ROLE_EVENT].as.text, other[ROLE_EVENT].as.text);
}

/* Within one role they are in the table's order, which reads short series fastest. */
static int compare_members(const void *a, const void *b) {
    const Member *one = a, *other = b;
    if (one->morsel != other->morsel)
        return THREE_WAY(one->morsel, other->morsel);
    if (one->slot != other->slot)
        return THREE_WAY(one->slot, other->slot);
    return one->role != other->role ? THREE_WAY(one->role, other->role) : THREE_WAY(one->series, other->series);
}

/* NULL if the series has none. */
static Value *const *find_role(const Collector *roles, Vector *const *keys, uint32_t row) {
    Value wanted[] = {vector_row(keys[KEY_RECORDING], row), vector_row(keys[KEY_EVENT], row)}, *key = wanted;
    if (wanted[ROLE_RECORDING].null || wanted[ROLE_EVENT].null || roles->count == 0)
        return NULL;
    return (Value *const *)bsearch((void *)&key, (void *)roles->rows, roles->count, sizeof(Value *), compare_roles);
}

static bool add_page(PivotGroups *self, Operator *op, const Table *table, const ScanColumn *columns,
                     const SeriesPage *page, const Collector *roles, Error *err) {
    Arena *scratch = &op->query->workers->scratch;
    uint32_t first = page->series[0] / BATCH_ROWS * BATCH_ROWS;
    uint32_t count = MIN(table_series_count(table) - first, BATCH_ROWS), numbers[BATCH_ROWS];
    Vector vectors[SERIES_KEYS], *keys[SERIES_KEYS];
    for (size_t i = 0; i < SERIES_KEYS; i++) {
        if (!table_series_keys(table, columns[i].column, first, count, scratch, &vectors[i], err))
            return false;
        keys[i] = vector_load(&vectors[i]);
    }
    Text *texts = ARENA_ARRAY(scratch, Text, 2 * (size_t)count, err);
    uint64_t nulls[2][MASK_WORDS] = {0};
    size_t known = self->member_count;
    if (texts == NULL || !ARRAY_RESERVE(&op->budget, self->members, self->member_room, known + page->count, err))
        return false;
    for (const uint32_t *series = page->series; series < page->series + page->count; series++) {
        uint32_t row = *series - first;
        Value *const *role = find_role(roles, keys, row);
        if (role == NULL || table_series_info(table, *series).rows == 0)
            continue;
        values_store(TYPE_TEXT, texts, nulls[0], row, (*role)[ROLE_PMU]);
        values_store(TYPE_TEXT, texts + count, nulls[1], row, (*role)[ROLE_MODE]);
        self->members[self->member_count++] =
            (Member){0, (uint32_t)vector_row(keys[KEY_SLOT], row).as.i, (uint32_t)(role - roles->rows), *series};
    }
    vectors[PIVOT_GROUP_PMU] = vector_flat(TYPE_TEXT, texts, nulls[0], count);
    vectors[PIVOT_GROUP_MODE] = vector_flat(TYPE_TEXT, texts + count, nulls[1], count);
    if (!key_table_add_rows(&self->keys, keys, count, scratch, numbers, err))
        return false;
    for (Member *member = self->members + known; member < self->members + self->member_count; member++) {
        member->group = numbers[member->series - first];
        tally_of(self, member->group)->samples += table_series_info(table, member->series).rows;
    }
    return true;
}

static bool cut_morsels(PivotGroups *self, Arena *arena, Error *err) {
    uint64_t samples = 0;
    for (uint32_t group = 0; group < self->keys.count; group++) {
        Tally *tally = tally_of(self, group);
        if (tally->samples == 0)
            continue;
        if (self->morsel_count == 0 || (samples += tally->samples) > MORSEL_SAMPLES ||
            group - self->morsels[self->morsel_count - 1].first_group >= BATCH_ROWS) {
            if (!ARENA_PUSH(arena, self->morsels, self->morsel_count, ((PivotGroupMorsel){group}), err))
                return false;
            samples = tally->samples;
        }
        PivotGroupMorsel *morsel = &self->morsels[tally->morsel = self->morsel_count - 1];
        morsel->group_count = group + 1 - morsel->first_group;
    }
    return true;
}

bool pivot_groups_find(PivotGroups *self, Operator *op, const Table *table, const ScanColumn *columns,
                       const ScanTarget *target, const Collector *roles, Error *err) {
    Arena *scratch = &op->query->workers->scratch;
    ArenaMark mark = arena_mark(scratch);
    for (const SeriesPage *page = target->pages; page < target->pages + target->page_count; page++) {
        if (page->rows > 0 &&
            !(cancel_check(op->query->cancel, err) && add_page(self, op, table, columns, page, roles, err)))
            return false;
        arena_rewind(scratch, mark);
    }
    if (!cut_morsels(self, &op->arena, err))
        return false;
    for (Member *member = self->members; member < self->members + self->member_count; member++)
        member->morsel = (uint32_t)tally_of(self, member->group)->morsel;
    if (self->member_count > 0)
        qsort(self->members, self->member_count, sizeof *self->members, compare_members);
    for (size_t i = self->member_count; i-- > 0;) {
        self->morsels[self->members[i].morsel].members = &self->members[i];
        self->morsels[self->members[i].morsel].member_count++;
    }
    return true;
}
