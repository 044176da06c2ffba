/* How users name recordings: the tags that they give them, and the ways to pick one. */
#include "sql/samples/recordings.h"
#include "storage/base/text_scan.h"
#include "storage/base/value_text.h"
#include <fnmatch.h>
#include <stdlib.h>

static Text key_of(Text pair) { return (Text){pair.data, text_search(pair, "=")}; }

static bool is_tag(Text pair) {
    Text key = key_of(pair);
    bool valid = key.size > 0 && key.size < pair.size && !ascii_is_digit(key.data[0]);
    for (size_t i = 0; valid && i < key.size; i++)
        valid = ascii_is_letter(key.data[i]) || ascii_is_digit(key.data[i]) || key.data[i] == '_';
    return valid;
}

static int compare_keys(const void *a, const void *b) {
    return text_compare(key_of(*(const Text *)a), key_of(*(const Text *)b));
}

static char *spell_tag(Text pair, char *out) {
    Text key = key_of(pair);
    out = stpcpy(mempcpy(out, key.data, key.size), "=\"");
    for (const char *c = key.data + key.size + 1; c < pair.data + pair.size; c++) {
        if (*c == '"' || *c == '\\' || *c == '\n')
            *out++ = '\\';
        *out++ = (char)(*c == '\n' ? 'n' : *c);
    }
    return stpcpy(out, "\"");
}

static bool check_tag(const Text *sorted, size_t i, Error *err) {
    if (!is_tag(sorted[i]) || text_valid_prefix(sorted[i]) < sorted[i].size) {
        error_set(err, SQLSTATE_INVALID_PARAMETER, "\"%.*s\" is not a tag", (int)text_valid_prefix(sorted[i]),
                  sorted[i].data);
        return error_hint(err, "Write KEY=VALUE, with letters, digits and underscores in the key.");
    }
    return i == 0 || compare_keys(&sorted[i - 1], &sorted[i]) != 0 ||
           error_set(err, SQLSTATE_INVALID_PARAMETER, "the tag \"%.*s\" is given twice", TEXT_ARGS(key_of(sorted[i])));
}

const char *tags_spell(const Text *pairs, size_t count, Arena *arena, Error *err) {
    if (count == 0)
        return "";
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += 2 * pairs[i].size + sizeof ",\"\"";
    Text *sorted = arena_copy(arena, pairs, count * sizeof *pairs, err);
    char *spelt = sorted != NULL ? arena_alloc(arena, size, err) : NULL, *end = spelt;
    if (spelt == NULL)
        return NULL;
    qsort(sorted, count, sizeof *sorted, compare_keys);
    for (size_t i = 0; i < count; i++) {
        if (!check_tag(sorted, i, err))
            return NULL;
        end = spell_tag(sorted[i], stpcpy(end, i > 0 ? "," : ""));
    }
    return spelt;
}

/* They are tried in this order, and the first that finds anything is the one. */
typedef enum { BY_NAME, BY_NUMBER, BY_FILE, BY_STEM, BY_TAG, BY_COLUMN, BY_PATTERN, WAYS } Way;

typedef struct {
    const char *text;
    const char *as_tag; /* Or NULL. */
} Wanted;

static bool has_tag(const char *tags, const char *tag) {
    for (const char *at = tags; (at = strstr(at, tag)) != NULL; at++)
        if (at == tags || at[-1] == ',')
            return true;
    return false;
}

/* `command=./app` and the like work as if they were tags. */
static bool has_value(const Value *run, const char *pair) {
    Text key = key_of(text_of(pair));
    for (RunColumn i = 0; i < RUN_COLUMNS; i++)
        if (run_fields[i].type == TYPE_TEXT && text_is(key, run_fields[i].name))
            return strcmp(run_text(run, i), pair + key.size + 1) == 0;
    return false;
}

static bool matches(const Value *run, Wanted wanted, Way way) {
    const char *name = run_text(run, RUN_NAME), *file = run_text(run, RUN_FILE);
    char buffer[DATUM_TEXT_MAX];
    switch (way) {
    case BY_NAME: return wanted.text == NULL || strcmp(name, wanted.text) == 0;
    case BY_NUMBER: return text_is(datum_format(TYPE_BIGINT, run[RUN_RECORDING].as, buffer), wanted.text);
    case BY_FILE: return strcmp(file, wanted.text) == 0;
    case BY_STEM: return text_starts(text_of(name), wanted.text) && name[strlen(wanted.text)] == '.';
    case BY_TAG: return wanted.as_tag != NULL && has_tag(run_text(run, RUN_TAGS), wanted.as_tag);
    case BY_COLUMN: return wanted.as_tag != NULL && has_value(run, wanted.text);
    default: return fnmatch(wanted.text, name, 0) == 0 || fnmatch(wanted.text, file, 0) == 0;
    }
}

static bool refuse_name(RunList all, const char *wanted, Error *err) {
    Nearest nearest = {.wanted = text_of(wanted)};
    for (size_t i = 0; i < all.count; i++)
        nearest_offer(&nearest, run_text(all.rows[i], RUN_NAME));
    error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there is no recording \"%s\"", wanted);
    return nearest.best != NULL ? error_hint(err, "Perhaps you meant \"%s\".", nearest.best)
                                : error_hint(err, "\\recordings and sys.recordings list them.");
}

/* Tries the ways before `end`. It may find nothing. */
static bool pick(RunList all, Wanted wanted, Way first, Way end, Arena *arena, RunList *out, Error *err) {
    *out = (RunList){(Value **)arena_zeroed(arena, all.count + 1, sizeof(Value *), err)};
    for (Way way = first; out->rows != NULL && way < end && out->count == 0; way++)
        for (Value **run = all.rows; run < all.rows + all.count; run++) {
            if (!matches(*run, wanted, way))
                continue;
            /* Only a pattern pools recordings. Otherwise a later one takes the place of an earlier. */
            if (way != BY_PATTERN && out->count > 0 && out->rows[0][RUN_RECORDING].as.i != (*run)[RUN_RECORDING].as.i)
                out->count = 0;
            out->rows[out->count++] = *run;
        }
    return out->rows != NULL;
}

/* The ways before BY_TAG, in SQL. `number` is NULL unless `wanted` spells one. */
static const char *names_condition(Operator *op, const char *wanted, const int64_t *number, Error *err) {
    static const char *const before_text[] = {"starts_with(name::text, ",
                                              " || '.') OR name::text = ", " OR file::text = "};
    SqlWriter sql = sql_writer(op->query->session, err);
    for (size_t i = 0; i < COUNT_OF(before_text); i++) {
        SQL_WRITE(&sql, "%s", before_text[i]);
        sql_write_quoted(&sql, wanted, '\'');
    }
    if (number != NULL)
        SQL_WRITE(&sql, " OR recording = %lld", (long long)*number);
    return sql_finish(&sql, &op->arena);
}

/* A range with every run that those ways could find. The series' keys are enough to tell. */
static bool find_candidates(Operator *op, const Table *table, const char *wanted, bool is_number, RecordingRange *out,
                            Error *err) {
    Datum number = {0};
    *out = ALL_RECORDINGS;
    if (wanted == NULL)
        return recordings_last_logged(op, table, &out->first, err);
    bool numeric = datum_parse(TYPE_BIGINT, text_of(wanted), &number, &(Error){0});
    *out = (RecordingRange){number.i, number.i};
    if (is_number)
        return true;
    const char *condition = names_condition(op, wanted, numeric ? &number.i : NULL, err);
    if (condition == NULL)
        return false;
    SqlWriter sql = sql_writer(op->query->session, err);
    Collector found;
    SQL_WRITE(&sql, "SELECT min(recording)::bigint, max(recording)::bigint FROM ");
    sql_write_quoted(&sql, table_schema(table)->name, '"');
    SQL_WRITE(&sql, " WHERE %s", condition);
    if (!query_rows(op, &sql, &found))
        return false;
    *out = (RecordingRange){found.rows[0][0].as.i, found.rows[0][1].as.i, condition};
    return true;
}

/* Most ways name one recording, and then the others need not be listed. */
bool runs_choose(Operator *op, const Table *table, const char *wanted, bool is_number, bool with_start, RunList *out,
                 Error *err) {
    Wanted sought = {wanted};
    Text pair = text_of(wanted != NULL ? wanted : "");
    Way first = is_number ? BY_NUMBER : BY_NAME;
    RecordingRange range;
    RunList all;
    if ((is_tag(pair) && (sought.as_tag = tags_spell(&pair, 1, &op->arena, err)) == NULL) ||
        !find_candidates(op, table, wanted, is_number, &range, err) ||
        !runs_list(op, table, range, with_start, &all, err) ||
        !pick(all, sought, first, is_number ? BY_FILE : BY_TAG, &op->arena, out, err))
        return false;
    if (out->count == 0 && !(runs_list(op, table, ALL_RECORDINGS, with_start, &all, err) &&
                             pick(all, sought, first, is_number ? BY_FILE : WAYS, &op->arena, out, err)))
        return false;
    if (all.count == 0)
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there are no recordings in %s", table_schema(table)->name);
    return out->count > 0 || refuse_name(all, pair.data, err);
}
