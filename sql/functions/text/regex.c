/* Regular expressions, through PCRE2. Its memory comes from arenas, so it is within the budget and needs no freeing.
 * The exception is machine code, which is made for one large batch and freed after it. That gets short texts and few
 * steps; whatever it gives up on goes to the interpreter, which can be cancelled. */
#include "sql/functions/call.h"
#include "sql/functions/tables.h"
#include "storage/base/utf8.h"
#include "storage/base/value_text.h"
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { GROUPS = 10, STEP_LIMIT = 10000000, HEAP_LIMIT_KB = 256 * 1024, STARTS_PER_CANCEL_CHECK = 16 };

enum { ROWS_WORTH_MACHINE_CODE = 256, QUICK_TEXT_LIMIT = 4096, QUICK_STEP_LIMIT = 10000 };

typedef struct {
    Text source;
    uint32_t options;
    pcre2_code *code;
} Regex;

/* One thread's state for one place in a query. */
typedef struct {
    Arena *arena; /* Where PCRE2 allocates at the moment. */
    Error *err;
    bool starved; /* An allocation has failed, and `err` says so. */
    const Cancel *cancel;
    uint32_t starts;
    pcre2_compile_context *compiling;
    pcre2_match_context *matching, *matching_quickly;
    pcre2_match_data *found;
    Regex first; /* Kept for the query. Any other lasts for one row, so that memory cannot pile up. */
    const pcre2_code *code;
    bool global;
    bool steady, ready; /* Whether all rows of this batch have one pattern, and whether it has been prepared. */
    pcre2_code *quick;  /* The same pattern with machine code, or NULL. */
} Matcher;

static void *allocate(size_t size, void *data) {
    Matcher *matcher = data;
    void *memory = arena_alloc(matcher->arena, size, matcher->err);
    matcher->starved |= memory == NULL;
    return memory;
}

static void leave_to_arena(void *memory, void *data) {}

static int at_each_start(pcre2_callout_block *block, void *data) {
    Matcher *matcher = data;
    return ++matcher->starts % STARTS_PER_CANCEL_CHECK != 0 || cancel_check(matcher->cancel, matcher->err)
               ? 0
               : PCRE2_ERROR_CALLOUT;
}

static Matcher *create_matcher(Call *call, Error *err) {
    Matcher *matcher = ARENA_NEW(call->lasting, Matcher, err);
    if (matcher == NULL)
        return NULL;
    *matcher = (Matcher){.arena = call->lasting, .err = err, .cancel = call->cancel};
    pcre2_general_context *memory = pcre2_general_context_create(allocate, leave_to_arena, matcher);
    if (memory == NULL || (matcher->compiling = pcre2_compile_context_create(memory)) == NULL ||
        (matcher->matching = pcre2_match_context_create(memory)) == NULL ||
        (matcher->matching_quickly = pcre2_match_context_create(memory)) == NULL ||
        (matcher->found = pcre2_match_data_create(GROUPS, memory)) == NULL)
        return NULL;
    pcre2_set_match_limit(matcher->matching, STEP_LIMIT);
    pcre2_set_match_limit(matcher->matching_quickly, QUICK_STEP_LIMIT);
    pcre2_set_heap_limit(matcher->matching, HEAP_LIMIT_KB);
    pcre2_set_callout(matcher->matching, at_each_start, matcher);
    return matcher;
}

/* Spells PostgreSQL's edges of words and of the text as PCRE2 does. */
static bool translate(Text source, const char *prefix, TextBuilder *out, Error *err) {
    bool ok = builder_append(out, text_of(prefix), err);
    while (ok && source.size > 0) {
        Text piece = {source.data, source.data[0] == '\\' && source.size > 1 ? 2 : 1};
        source = text_from(source, piece.size);
        switch (piece.size == 2 ? piece.data[1] : 0) {
        case 'y': piece = text_of("\\b"); break;
        case 'Y': piece = text_of("\\B"); break;
        case 'm': piece = text_of("\\b(?=\\w)"); break;
        case 'M': piece = text_of("\\b(?<=\\w)"); break;
        case 'Z': piece = text_of("\\z"); break;
        default: break;
        }
        ok = builder_append(out, piece, err);
    }
    return ok;
}

static bool report(int code, const char *sqlstate, const char *what, Error *err) {
    PCRE2_UCHAR message[128];
    if (code == PCRE2_ERROR_HEAP_FAILED || code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_CALLOUT)
        return false; /* `allocate` or `at_each_start` has set the error. */
    pcre2_get_error_message(code, message, sizeof message);
    return error_set(err, sqlstate, "%s: %s", what, (const char *)message);
}

/* The step limit holds for each place where a match may start, so a callout in front lets a long search be cancelled.
 */
static const char CANCELLABLE[] = "(?C)", UNINTERRUPTED[] = "(?:)";

static bool compile(Call *call, Matcher *matcher, Regex *regex, const char *prefix, Arena *arena, Error *err) {
    TextBuilder source = {.arena = call->arena};
    if (!translate(regex->source, prefix, &source, err))
        return false;
    int code;
    size_t offset;
    matcher->arena = arena;
    regex->code =
        pcre2_compile((PCRE2_SPTR)source.data, source.size, regex->options, &code, &offset, matcher->compiling);
    matcher->arena = call->lasting;
    return regex->code != NULL || report(code, SQLSTATE_INVALID_REGEX, "invalid regular expression", err);
}

static bool read_flags(Text flags, uint32_t *options, bool *global, Error *err) {
    *options =
        PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX;
    *global = false;
    for (size_t i = 0; i < flags.size; i++) {
        switch (flags.data[i]) {
        case 'g': *global = true; break;
        case 'i': *options |= PCRE2_CASELESS; break;
        case 'c': *options &= ~PCRE2_CASELESS; break;
        case 'x': *options |= PCRE2_EXTENDED; break;
        case 'm':
        case 'n': *options = (*options | PCRE2_MULTILINE) & ~PCRE2_DOTALL; break;
        case 's': *options = (*options | PCRE2_DOTALL) & ~PCRE2_MULTILINE; break;
        default:
            return error_set(err, SQLSTATE_INVALID_PARAMETER, "invalid regular expression option: \"%.*s\"",
                             TEXT_ARGS(utf8_prefix(text_from(flags, i), 1)));
        }
    }
    return true;
}

/* Where PCRE2 can make none, the interpreter does all the work. */
static bool make_machine_code(Call *call, Matcher *matcher, Regex regex, Error *err) {
    if (!compile(call, matcher, &regex, UNINTERRUPTED, call->arena, err))
        return false;
    matcher->arena = call->arena;
    int code = pcre2_jit_compile(regex.code, PCRE2_JIT_COMPLETE);
    matcher->arena = call->lasting;
    matcher->quick = code == 0 ? regex.code : NULL;
    return !matcher->starved;
}

/* Readies the call's matcher for a pattern. */
static Matcher *prepare(Call *call, Text source, Text flags, Error *err) {
    Matcher *matcher = *call->memo;
    if (matcher->ready)
        return matcher;
    Regex regex = {source};
    if (!read_flags(flags, &regex.options, &matcher->global, err))
        return NULL;
    if (matcher->first.code == NULL) {
        regex.source.data = arena_string(call->lasting, source, err);
        if (regex.source.data == NULL || !compile(call, matcher, &regex, CANCELLABLE, call->lasting, err))
            return NULL;
        matcher->first = regex;
    } else if (regex.options == matcher->first.options && text_equal(source, matcher->first.source)) {
        regex = matcher->first;
    } else if (!compile(call, matcher, &regex, CANCELLABLE, call->arena, err)) {
        return NULL;
    }
    matcher->code = regex.code;
    matcher->ready = matcher->steady;
    bool worth_it = matcher->steady && call->count >= ROWS_WORTH_MACHINE_CODE;
    return !worth_it || make_machine_code(call, matcher, regex, err) ? matcher : NULL;
}

static bool match_rows(Call *call, RowFunction *function, Vector *out, Error *err) {
    if (*call->memo == NULL && (*call->memo = create_matcher(call, err)) == NULL)
        return false;
    Matcher *matcher = *call->memo;
    matcher->err = err;
    matcher->ready = matcher->starved = false;
    matcher->steady = true;
    for (uint32_t i = 1; i < call->arg_count; i++)
        matcher->steady &= call->args[i].shape == SHAPE_CONSTANT;
    bool ok = result_by_rows(call, function, out, err);
    pcre2_code_free(matcher->quick);
    matcher->quick = NULL;
    return ok;
}

typedef struct {
    Text subject;
    size_t next;   /* Where to look on from. */
    size_t groups; /* In the latest match, counting the whole; 0 once there are no more. */
    const size_t *offsets;
} Search;

static bool search_next(Matcher *matcher, Search *search, Error *err) {
    search->groups = 0;
    if (search->next > search->subject.size)
        return true;
    PCRE2_SPTR subject = (PCRE2_SPTR)(search->subject.size > 0 ? search->subject.data : "");
    size_t size = search->subject.size;
    int code = PCRE2_ERROR_MATCHLIMIT;
    if (matcher->quick != NULL && size <= QUICK_TEXT_LIMIT)
        code =
            pcre2_jit_match(matcher->quick, subject, size, search->next, 0, matcher->found, matcher->matching_quickly);
    if (code < PCRE2_ERROR_NOMATCH)
        code = pcre2_match(matcher->code, subject, size, search->next, PCRE2_NO_UTF_CHECK, matcher->found,
                           matcher->matching);
    if (code < 0)
        return code == PCRE2_ERROR_NOMATCH ||
               report(code, SQLSTATE_TOO_COMPLEX, "regular expression is too complex", err);
    search->groups = code == 0 ? GROUPS : (size_t)code;
    search->offsets = pcre2_get_ovector_pointer(matcher->found);
    search->next = search->offsets[1];
    if (search->offsets[0] >= search->next) {
        size_t character = utf8_offset(text_from(search->subject, search->next), 1);
        search->next += MAX(character, 1);
    }
    return true;
}

/* NULL if the group took no part. */
static Value group_of(const Search *search, uint64_t group) {
    if (group >= search->groups || search->offsets[2 * group] == PCRE2_UNSET)
        return (Value){.null = true};
    size_t begin = search->offsets[2 * group], end = search->offsets[2 * group + 1];
    return (Value){.as.text = text_from((Text){search->subject.data, end}, MIN(begin, end))};
}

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
            ? prepare(call, args[1].as.text, flags, err)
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

static uint32_t group_count(const Matcher *matcher) {
    uint32_t groups = 0;
    pcre2_pattern_info(matcher->code, PCRE2_INFO_CAPTURECOUNT, &groups);
    return groups;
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
    *out = group_of(&search, group_count(matcher) > 0);
    return true;
}

/* In a pattern without groups, the whole match is the only element. */
static bool list_groups(Call *call, const Matcher *matcher, const Search *search, Datum *out, Error *err) {
    uint32_t groups = group_count(matcher);
    if (groups >= GROUPS)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "%s can give at most %d groups", call->function->name,
                         GROUPS - 1);
    ArrayBuilder builder = array_builder(call->result_type, call->arena);
    for (uint32_t group = groups > 0; group <= groups; group++)
        if (!array_add(&builder, group_of(search, group), err))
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
    for (bool more = matcher != NULL; more && search.groups > 0; more = matcher->global) {
        Datum groups = {0};
        Value spelt = {0};
        if (!list_groups(call, matcher, &search, &groups, err) ||
            !datum_to_text(call->result_type, groups, call->arena, &spelt.as.text, err) ||
            !array_add(&builder, spelt, err) || (matcher->global && !search_next(matcher, &search, err)))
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
    if (group >= GROUPS)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "the group must be from 0 to %d", GROUPS - 1);
    Search search;
    if (search_first(call, args, (Text){0}, &search, err) == NULL)
        return false;
    *out = group_of(&search, group);
    return true;
}

/* For regexp_substr and regexp_instr, whose arguments are text, pattern, start and n, and at `rest` flags and group. */
static bool find_nth(Call *call, const Value *args, size_t rest, Value *out, Error *err) {
    int64_t group = optional_number(call, args, rest + 1, 0);
    Search search;
    Matcher *matcher = search_from(call, args, optional_text(call, args, rest), optional_number(call, args, 2, 1),
                                   optional_number(call, args, 3, 1), &search, err);
    if (matcher == NULL ||
        !check_parameter("subexpr", group, 0, group_count(matcher) < GROUPS ? INT64_MAX : GROUPS - 1, err))
        return false;
    *out = group_of(&search, group == 1 && group_count(matcher) == 0 ? 0 : (uint64_t)group);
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
        bool is_group = escaped == '&' || (escaped >= '0' && escaped <= '9');
        Text piece = is_group ? group_of(search, escaped == '&' ? 0 : (uint64_t)(escaped - '0')).as.text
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
    bool all = call->arg_count > 4 ? nth == 0 : matcher->global;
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
