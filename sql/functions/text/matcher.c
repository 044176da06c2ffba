/* PCRE2's memory comes from arenas, so it is within the budget and needs no freeing.
 * The exception is machine code, which is made for one large batch and freed after it. That gets short texts and few
 * steps; whatever it gives up on goes to the interpreter, which can be cancelled. */
#include "sql/functions/text/matcher.h"
#include "sql/session/optimizations.h"
#include "storage/base/utf8.h"
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { STEP_LIMIT = 10000000, HEAP_LIMIT_KB = 256 * 1024, STARTS_PER_CANCEL_CHECK = 16 };

enum { ROWS_WORTH_MACHINE_CODE = 256, QUICK_TEXT_LIMIT = 4096, QUICK_STEP_LIMIT = 10000 };

typedef struct {
    Text source;
    uint32_t options;
    pcre2_code *code;
} Regex;

struct Matcher {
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
};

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
        (matcher->found = pcre2_match_data_create(MAX_GROUPS, memory)) == NULL)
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

/* The step limit is for each place where a match may start, so a callout in front lets a long search be cancelled. */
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

Matcher *matcher_prepare(Call *call, Text source, Text flags, Error *err) {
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
    bool worth_it = matcher->steady && call->count >= ROWS_WORTH_MACHINE_CODE &&
                    use_optimization(call->session, OPTIMIZE_REGEX_JIT);
    return !worth_it || make_machine_code(call, matcher, regex, err) ? matcher : NULL;
}

bool match_rows(Call *call, RowFunction *function, Vector *out, Error *err) {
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

bool search_next(Matcher *matcher, Search *search, Error *err) {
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
    search->groups = code == 0 ? MAX_GROUPS : (size_t)code;
    search->offsets = pcre2_get_ovector_pointer(matcher->found);
    search->next = search->offsets[1];
    if (search->offsets[0] >= search->next) {
        size_t character = utf8_offset(text_from(search->subject, search->next), 1);
        search->next += MAX(character, 1);
    }
    return true;
}

Value search_group(const Search *search, uint64_t group) {
    if (group >= search->groups || search->offsets[2 * group] == PCRE2_UNSET)
        return (Value){.null = true};
    size_t begin = search->offsets[2 * group], end = search->offsets[2 * group + 1];
    return (Value){.as.text = text_from((Text){search->subject.data, end}, MIN(begin, end))};
}

uint32_t matcher_group_count(const Matcher *matcher) {
    uint32_t groups = 0;
    pcre2_pattern_info(matcher->code, PCRE2_INFO_CAPTURECOUNT, &groups);
    return groups;
}

bool matcher_is_global(const Matcher *matcher) { return matcher->global; }
