/* The functions and operators that take a regular expression. */
#include "sql/functions/tables.h"
#include "sql/functions/text/matcher.h"
#include "storage/base/text_scan.h"
#include "storage/base/value_text.h"

static Text optional_text(const Call *call, const Value *args, size_t index) {
    return index < call->arg_count ? args[index].as.text : (Text){0};
}

static int64_t optional_number(const Call *call, const Value *args, size_t index, int64_t otherwise) {
    return index < call->arg_count ? args[index].as.i : otherwise;
}

static bool check_parameter(const char *name, int64_t value, int64_t least, int64_t most, Error *err) {
    return (value >= least && value <= most) ||
           error_set(err, SQLSTATE_INVALID_PARAMETER, "invalid value for parameter \"%s\": %lld", name,
                     (long long)value);
}

/* Finds the `nth` match of the second argument in the first, from the character `start` on. Both count from 1. */
static Matcher *search_from(Call *call, const Value *args, Text flags, int64_t start, int64_t nth, Search *search,
                            Error *err) {
    Matcher *matcher =
        check_parameter("start", start, 1, INT64_MAX, err) && check_parameter("n", nth, 1, INT64_MAX, err)
            ? matcher_prepare(call, args[1].as.text, flags, err)
            : NULL;
    *search = (Search){args[0].as.text};
    if (start > 1)
        search->next = start - 1 > utf8_length(search->subject) ? SIZE_MAX : utf8_offset(search->subject, start - 1);
    do
        if (matcher == NULL || !search_next(matcher, search, err))
            return NULL;
    while (--nth > 0 && search->groups > 0);
    return matcher;
}

static Matcher *search_first(Call *call, const Value *args, Text flags, Search *search, Error *err) {
    return search_from(call, args, flags, 1, 1, search, err);
}

static bool matches_row(Call *call, const Value *args, Value *out, Error *err) {
    Search search;
    Text flags = call->function->name[1] == '*' ? text_of("i") : optional_text(call, args, 2);
    return search_first(call, args, flags, &search, err) != NULL && result_is(out, (Datum){.i = search.groups > 0});
}

static bool matched_part_row(Call *call, const Value *args, Value *out, Error *err) {
    Search search;
    Matcher *matcher = search_first(call, args, (Text){0}, &search, err);
    if (matcher == NULL)
        return false;
    *out = search_group(&search, matcher_group_count(matcher) > 0);
    return true;
}

/* In a pattern without groups, the whole match is the only element. */
static bool list_groups(Call *call, const Matcher *matcher, const Search *search, Datum *out, Error *err) {
    uint32_t groups = matcher_group_count(matcher);
    if (groups >= MAX_GROUPS)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "%s can give at most %d groups", call->function->name,
                         MAX_GROUPS - 1);
    ArrayBuilder builder = array_builder(call->result_type, call->arena);
    for (uint32_t group = groups > 0; group <= groups; group++)
        if (!array_add(&builder, search_group(search, group), err))
            return false;
    return array_finish(&builder, out, err);
}

static bool matched_groups_row(Call *call, const Value *args, Value *out, Error *err) {
    Search search;
    Matcher *matcher = search_first(call, args, optional_text(call, args, 2), &search, err);
    return matcher != NULL &&
           (search.groups == 0 ? result_null(out) : list_groups(call, matcher, &search, &out->as, err));
}

/* An element for each match: the array of its groups, as text. */
static bool all_matches_row(Call *call, const Value *args, Value *out, Error *err) {
    Search search;
    Matcher *matcher = search_first(call, args, optional_text(call, args, 2), &search, err);
    ArrayBuilder builder = array_builder(call->result_type, call->arena);
    for (bool more = matcher != NULL; more && search.groups > 0; more = matcher_is_global(matcher)) {
        Datum groups = {0};
        Value spelt = {0};
        if (!list_groups(call, matcher, &search, &groups, err) ||
            !datum_to_text(call->result_type, groups, call->arena, &spelt.as.text, err) ||
            !array_add(&builder, spelt, err) || (matcher_is_global(matcher) && !search_next(matcher, &search, err)))
            return false;
    }
    return matcher != NULL && array_finish(&builder, &out->as, err);
}

/* An empty match splits nothing at either end of the text, or straight after another match. */
static bool split_row(Call *call, const Value *args, Value *out, Error *err) {
    Search search;
    Matcher *matcher = search_first(call, args, optional_text(call, args, 2), &search, err);
    ArrayBuilder builder = array_builder(call->result_type, call->arena);
    size_t begin = 0;
    while (matcher != NULL && search.groups > 0) {
        if (search.offsets[0] < search.subject.size && search.offsets[1] > begin) {
            Text part = text_from((Text){search.subject.data, MAX(search.offsets[0], begin)}, begin);
            begin = search.offsets[1];
            if (!array_add(&builder, (Value){.as.text = part}, err))
                return false;
        }
        if (!search_next(matcher, &search, err))
            return false;
    }
    return matcher != NULL && array_add(&builder, (Value){.as.text = text_from(search.subject, begin)}, err) &&
           array_finish(&builder, &out->as, err);
}

static bool matched_group_row(Call *call, const Value *args, Value *out, Error *err) {
    uint64_t group = call->arg_count > 2 ? args[2].as.u : 0;
    if (group >= MAX_GROUPS)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "the group must be from 0 to %d", MAX_GROUPS - 1);
    Search search;
    if (search_first(call, args, (Text){0}, &search, err) == NULL)
        return false;
    *out = search_group(&search, group);
    return true;
}

/* For regexp_substr and regexp_instr, whose arguments are text, pattern, start and n, and at `rest` flags and group. */
static bool find_nth(Call *call, const Value *args, size_t rest, Value *out, Error *err) {
    int64_t group = optional_number(call, args, rest + 1, 0);
    Search search;
    Matcher *matcher = search_from(call, args, optional_text(call, args, rest), optional_number(call, args, 2, 1),
                                   optional_number(call, args, 3, 1), &search, err);
    if (matcher == NULL ||
        !check_parameter("subexpr", group, 0, matcher_group_count(matcher) < MAX_GROUPS ? INT64_MAX : MAX_GROUPS - 1,
                         err))
        return false;
    *out = search_group(&search, group == 1 && matcher_group_count(matcher) == 0 ? 0 : (uint64_t)group);
    return true;
}

static bool nth_match_row(Call *call, const Value *args, Value *out, Error *err) {
    return find_nth(call, args, 4, out, err);
}

static bool match_position_row(Call *call, const Value *args, Value *out, Error *err) {
    int64_t wants_end = optional_number(call, args, 4, 0);
    Value match;
    if (!check_parameter("endoption", wants_end, 0, 1, err) || !find_nth(call, args, 5, &match, err))
        return false;
    Text subject = args[0].as.text, found = match.as.text;
    if (!match.null)
        out->as.i =
            1 + utf8_length((Text){subject.data, (size_t)(found.data - subject.data) + (wants_end ? found.size : 0)});
    return true;
}

static bool count_matches_row(Call *call, const Value *args, Value *out, Error *err) {
    Search search;
    Matcher *matcher =
        search_from(call, args, optional_text(call, args, 3), optional_number(call, args, 2, 1), 1, &search, err);
    for (; matcher != NULL && search.groups > 0; out->as.i++)
        if (!search_next(matcher, &search, err))
            return false;
    return matcher != NULL;
}

static bool append_replacement(TextBuilder *builder, Text replacement, const Search *search, Error *err) {
    while (replacement.size > 0) {
        char escaped = replacement.data[0] == '\\' && replacement.size > 1 ? replacement.data[1] : '\0';
        bool is_group = escaped == '&' || ascii_is_digit(escaped);
        Text piece = is_group ? search_group(search, escaped == '&' ? 0 : (uint64_t)(escaped - '0')).as.text
                              : (Text){replacement.data, 1};
        if (!builder_append(builder, piece, err))
            return false;
        replacement = text_from(replacement, is_group || escaped == '\\' ? 2 : 1);
    }
    return true;
}

static bool replace_matches_row(Call *call, const Value *args, Value *out, Error *err) {
    bool has_start = call->arg_count > 3 && call->args[3].type != TYPE_TEXT;
    int64_t nth = optional_number(call, args, 4, 1);
    Search search;
    Matcher *matcher = search_from(call, args, optional_text(call, args, has_start ? 5 : 3),
                                   has_start ? args[3].as.i : 1, nth != 0 ? nth : 1, &search, err);
    if (matcher == NULL || search.groups == 0)
        return matcher != NULL && result_is(out, args[0].as);
    bool all = call->arg_count > 4 ? nth == 0 : matcher_is_global(matcher);
    TextBuilder builder = {.arena = call->arena};
    size_t copied = 0;
    do {
        Text before = text_from((Text){search.subject.data, MAX(search.offsets[0], copied)}, copied);
        copied = search.offsets[1];
        if (!builder_append(&builder, before, err) || !append_replacement(&builder, args[2].as.text, &search, err) ||
            (all && !search_next(matcher, &search, err)))
            return false;
    } while (all && search.groups > 0);
    return builder_append(&builder, text_from(search.subject, copied), err) && result_built(out, &builder);
}

static bool matches(Call *call, Vector *out, Error *err) { return match_rows(call, matches_row, out, err); }
static bool matched_part(Call *call, Vector *out, Error *err) { return match_rows(call, matched_part_row, out, err); }
static bool matched_group(Call *call, Vector *out, Error *err) { return match_rows(call, matched_group_row, out, err); }
static bool matched_groups(Call *call, Vector *out, Error *err) {
    return match_rows(call, matched_groups_row, out, err);
}
static bool all_matches(Call *call, Vector *out, Error *err) { return match_rows(call, all_matches_row, out, err); }
static bool nth_match(Call *call, Vector *out, Error *err) { return match_rows(call, nth_match_row, out, err); }
static bool match_position(Call *call, Vector *out, Error *err) {
    return match_rows(call, match_position_row, out, err);
}
static bool split(Call *call, Vector *out, Error *err) { return match_rows(call, split_row, out, err); }
static bool count_matches(Call *call, Vector *out, Error *err) { return match_rows(call, count_matches_row, out, err); }
static bool replace_matches(Call *call, Vector *out, Error *err) {
    return match_rows(call, replace_matches_row, out, err);
}

#define SEARCH_FROM TYPE_TEXT, TYPE_TEXT, TYPE_BIGINT
#define SEARCH_NTH SEARCH_FROM, TYPE_BIGINT

const Function regex_functions[] = {
    {"~", {TYPE_TEXT, TYPE_TEXT}, TYPE_BOOLEAN, .vector = matches},
    {"~*",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_BOOLEAN,
     .vector = matches,
     .summary = "Whether a regular expression matches, in any letter case.",
     .example = "'dTLB-loads' ~* '^.tlb'"},
    {"regexp_like",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_BOOLEAN,
     .vector = matches,
     .summary = "The same as ~, with optional flags.",
     .example = "regexp_like('CPU3', 'cpu\\d', 'i')"},
    {"regexp_like", {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT}, TYPE_BOOLEAN, .vector = matches},
    {"regexp_replace",
     {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT},
     TYPE_TEXT,
     .vector = replace_matches,
     .summary = "Replaces the first match, or with the flag g all. \\1 to \\9 stand for groups, and \\& for the match. "
                "Before the flags may come a start, and n for the nth match or 0 for all.",
     .example = "regexp_replace('cpu/cycles/', '.*/(.+)/', '\\1')"},
    {"regexp_replace", {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, .vector = replace_matches},
    {"regexp_replace", {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT, TYPE_BIGINT}, TYPE_TEXT, .vector = replace_matches},
    {"regexp_replace",
     {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT, TYPE_BIGINT, TYPE_BIGINT},
     TYPE_TEXT,
     .vector = replace_matches},
    {"regexp_replace",
     {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT, TYPE_BIGINT, TYPE_BIGINT, TYPE_TEXT},
     TYPE_TEXT,
     .vector = replace_matches},
    {"regexp_count",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_INTEGER,
     .vector = count_matches,
     .summary = "The number of matches. It takes an optional start and flags.",
     .example = "regexp_count('S0-D0-C12', '\\d+')"},
    {"regexp_count", {SEARCH_FROM}, TYPE_INTEGER, .vector = count_matches},
    {"regexp_count", {SEARCH_FROM, TYPE_TEXT}, TYPE_INTEGER, .vector = count_matches},
    {"regexp_substr",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_TEXT,
     .vector = nth_match,
     .summary = "The first match, or NULL. Then may come a start, n for the nth match, flags and a group.",
     .example = "regexp_substr('node-007', '\\d+')"},
    {"regexp_substr", {SEARCH_FROM}, TYPE_TEXT, .vector = nth_match},
    {"regexp_substr", {SEARCH_NTH}, TYPE_TEXT, .vector = nth_match},
    {"regexp_substr", {SEARCH_NTH, TYPE_TEXT}, TYPE_TEXT, .vector = nth_match},
    {"regexp_substr", {SEARCH_NTH, TYPE_TEXT, TYPE_BIGINT}, TYPE_TEXT, .vector = nth_match},
    {"regexp_instr",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_INTEGER,
     .vector = match_position,
     .summary =
         "Where the first match begins, or 0. Then may come a start, n, 1 for the match's end, flags and a group.",
     .example = "regexp_instr('node-007', '\\d+')"},
    {"regexp_instr", {SEARCH_FROM}, TYPE_INTEGER, .vector = match_position},
    {"regexp_instr", {SEARCH_NTH}, TYPE_INTEGER, .vector = match_position},
    {"regexp_instr", {SEARCH_NTH, TYPE_BIGINT}, TYPE_INTEGER, .vector = match_position},
    {"regexp_instr", {SEARCH_NTH, TYPE_BIGINT, TYPE_TEXT}, TYPE_INTEGER, .vector = match_position},
    {"regexp_instr", {SEARCH_NTH, TYPE_BIGINT, TYPE_TEXT, TYPE_BIGINT}, TYPE_INTEGER, .vector = match_position},
    {"regexp_extract",
     {TYPE_TEXT, TYPE_TEXT, TYPE_BIGINT},
     TYPE_TEXT,
     .vector = matched_group,
     .summary = "A group of the first match, or NULL.",
     .example = "regexp_extract('S0-C12', 'S(\\d+)-C(\\d+)', 2)"},
    {"regexp_extract", {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, .vector = matched_group},
    {"regexp_match",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_ARRAY | TYPE_TEXT,
     .vector = matched_groups,
     .summary = "The groups of the first match, or NULL. It takes optional flags.",
     .example = "regexp_match('S0-C12', 'S(\\d+)-C(\\d+)')"},
    {"regexp_match", {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT}, TYPE_ARRAY | TYPE_TEXT, .vector = matched_groups},
    {"regexp_matches",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_ARRAY | TYPE_TEXT,
     .unnested = true,
     .vector = all_matches,
     .summary = "A row with the groups of the first match, or with the flag g of each.",
     .example = "SELECT max(m[1]) FROM regexp_matches('S0-C12', '([A-Z])\\d+', 'g') AS m"},
    {"regexp_matches",
     {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT},
     TYPE_ARRAY | TYPE_TEXT,
     .unnested = true,
     .vector = all_matches},
    {"regexp_split_to_table",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_ARRAY | TYPE_TEXT,
     .unnested = true,
     .vector = split,
     .summary = "The same as regexp_split_to_array, with a row for each part.",
     .example = "SELECT count(*) FROM regexp_split_to_table('perf  stat -a', '\\s+')"},
    {"regexp_split_to_table",
     {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT},
     TYPE_ARRAY | TYPE_TEXT,
     .unnested = true,
     .vector = split},
    {"regexp_split_to_array",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_ARRAY | TYPE_TEXT,
     .vector = split,
     .summary = "Splits text at each match. It takes optional flags.",
     .example = "regexp_split_to_array('perf  stat -a', '\\s+')"},
    {"regexp_split_to_array", {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT}, TYPE_ARRAY | TYPE_TEXT, .vector = split},
    {"substring", {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, .vector = matched_part},
    {0},
};
