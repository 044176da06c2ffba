#include "counters/formulas.h"
#include "counters/table_file.h"
#include "storage/base/text_scan.h"

LINK_IN(formulas_tsv, "counters/tables/formulas.tsv");
LINK_IN(counts_tsv, "counters/tables/counts.tsv");
LINK_IN(natives_tsv, "counters/tables/metrics.tsv");

/* Each file starts with a comment. */
static bool next_row(const char *table, size_t *cursor, Text *row) {
    const char *line = strchr(table + *cursor, '\n') + 1;
    *cursor = (size_t)(line - table);
    *row = (Text){line, strcspn(line, "\n")};
    return *line != '\0';
}

bool built_in_formula_next(size_t *cursor, BuiltInFormula *out) {
    Text row;
    if (!next_row(formulas_tsv, cursor, &row))
        return false;
    out->name = text_take_until(&row, '\t');
    out->cpus = text_take_until(&row, '\t');
    out->higher_is_better = text_is(text_take_until(&row, '\t'), "higher");
    out->expression = text_take_until(&row, '\t');
    out->note = row;
    return true;
}

bool named_count_next(size_t *cursor, NamedCount *out) {
    if (!next_row(counts_tsv, cursor, &out->events))
        return false;
    out->name = text_take_until(&out->events, '\t');
    return true;
}

uint32_t word_place(Text list, Text word) {
    for (uint32_t place = 1; list.size > 0; place++) {
        Text item = text_take_until(&list, ' ');
        if (item.size == word.size && strncasecmp(item.data, word.data, word.size) == 0)
            return place;
    }
    return 0;
}

/* A cheap hash that ignores letter case. */
static uint64_t bit_of(Text word) {
    return word.size == 0 ? 0 : UINT64_C(1) << (word.size * 7 + (size_t)(word.data[word.size - 1] & 31)) % 64;
}

/* Takes the next row off `rows`, and gives its events, if it is for the portable metric of this name. */
static bool take_natives(Text *rows, Text metric, Text *events) {
    if (rows->size <= metric.size || rows->data[metric.size] != '\t' ||
        memcmp(rows->data, metric.data, metric.size) != 0)
        return false;
    Text row = text_take_until(rows, '\n');
    text_take_until(&row, '\t');
    text_take_until(&row, '\t');
    *events = text_take_until(&row, '\t');
    return true;
}

/* A metric's rows follow one another. */
void named_count_find_natives(NamedCount *count) {
    const char *at = natives_tsv;
    Text name = count->name;
    while ((at = memmem(at + 1, (size_t)(natives_tsv_end - at - 1), name.data, name.size)) != NULL &&
           (at[-1] != '\n' || at[name.size] != '\t'))
        continue;
    Text rows = count->natives = at != NULL ? (Text){at, (size_t)(natives_tsv_end - at)} : (Text){0};
    count->native_bits = 0;
    for (Text events; take_natives(&rows, name, &events);)
        while (events.size > 0)
            count->native_bits |= bit_of(text_take_until(&events, ' '));
}

/* Whether any CPU has the event for it. */
static bool is_native_for(NamedCount count, Text base) {
    for (Text events; (count.native_bits & bit_of(base)) != 0 && take_natives(&count.natives, count.name, &events);)
        if (word_place(events, base) > 0)
            return true;
    return false;
}

uint32_t named_count_rank(NamedCount count, Text base, Text kind) {
    enum { NATIVE_RANK = 100 };
    uint32_t place = word_place(count.events, kind);
    return place > 0 ? place : is_native_for(count, base) ? NATIVE_RANK : 0;
}
