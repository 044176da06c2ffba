/* Functions and operators on arrays. Places count from 1. */
#include "sql/functions/call.h"
#include "sql/functions/registry.h"
#include "sql/functions/tables.h"
#include "sql/parse/clauses.h"
#include "storage/base/utf8.h"
#include "storage/base/value_text.h"
#include <stdlib.h>

static Array array_argument(const Call *call, const Value *args, size_t index) {
    return array_open(call->args[index].type, args[index].as);
}

static ArrayBuilder result_builder(const Call *call) { return array_builder(call->result_type, call->arena); }

/* NULL is the same as NULL. */
static bool same_element(Type type, Value a, Value b) {
    return a.null || b.null ? a.null == b.null : datum_compare(type, a.as, b.as) == 0;
}

/* Making and joining */

/* Each argument is an element or an array. A NULL array adds nothing, and only NULL arrays give NULL. */
static bool concatenate(Call *call, const Value *args, Value *out, Error *err) {
    ArrayBuilder builder = result_builder(call);
    bool any = false;
    for (size_t i = 0; i < call->arg_count; i++) {
        bool is_array = type_is_array(call->args[i].type);
        any |= !is_array || !args[i].null;
        if (!(is_array ? array_add_all(&builder, array_argument(call, args, i), err)
                       : array_add(&builder, args[i], err)))
            return false;
    }
    return any ? array_finish(&builder, &out->as, err) : result_null(out);
}

/* Taking apart */

/* unnest asks for each place in turn, so it reads on from the last one where it can. */
static bool element(Call *call, Vector *out, Error *err) {
    void *values = result_values(call, out, err);
    Array array = {0};
    Text opened = {0};
    for (size_t row = 0, next = 0; values != NULL && row < call->count; row++) {
        Text bytes = argument_text(&call->args[0], row);
        size_t index = (size_t)argument_word(&call->args[1], row) - 1;
        if (index != next || bytes.data != opened.data || bytes.size != opened.size) {
            array = array_open(call->args[0].type, (Datum){.text = opened = bytes});
            array_skip(&array, index);
        }
        Value value = {.null = true};
        next = array_next(&array, &value) ? index + 1 : index;
        values_store(out->type, values, call->nulls, row, value);
    }
    return values != NULL;
}

static bool subscript(Call *call, const Value *args, Value *out, Error *err) {
    bool exists = args[1].as.i == 1 && args[2].as.u <= array_argument(call, args, 0).count;
    return exists ? result_integer(call, args[2].as.i, out, err) : result_null(out);
}

static bool slice(Call *call, const Value *args, Value *out, Error *err) {
    ArrayBuilder builder = result_builder(call);
    Array array = array_argument(call, args, 0);
    int64_t place = MAX(args[1].as.i, 1);
    array_skip(&array, (size_t)place - 1);
    for (Value value; place <= args[2].as.i && array_next(&array, &value); place++)
        if (!array_add(&builder, value, err))
            return false;
    return array_finish(&builder, &out->as, err);
}

static bool cardinality(Call *call, const Value *args, Value *out, Error *err) {
    return result_integer(call, array_argument(call, args, 0).count, out, err);
}

/* An empty array has no dimension. */
static bool upper_bound(Call *call, const Value *args, Value *out, Error *err) {
    size_t count = array_argument(call, args, 0).count;
    return count == 0 || (call->arg_count > 1 && args[1].as.i != 1) ? result_null(out)
                                                                    : result_integer(call, count, out, err);
}

static bool lower_bound(Call *call, const Value *args, Value *out, Error *err) {
    return upper_bound(call, args, out, err) && result_is(out, (Datum){.i = 1});
}

/* Searching */

static bool position(Call *call, const Value *args, Value *out, Error *err) {
    Array array = array_argument(call, args, 0);
    if (call->arg_count > 2 && args[2].null)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "initial position must not be null");
    int64_t place = call->arg_count > 2 ? MAX(args[2].as.i, 1) : 1;
    array_skip(&array, (size_t)place - 1);
    for (Value value; array_next(&array, &value); place++)
        if (same_element(array.element, value, args[1]))
            return result_integer(call, place, out, err);
    return result_null(out);
}

static bool positions(Call *call, const Value *args, Value *out, Error *err) {
    ArrayBuilder builder = result_builder(call);
    Array array = array_argument(call, args, 0);
    Value place = {.as.i = 1};
    for (Value value; array_next(&array, &value); place.as.i++)
        if (same_element(array.element, value, args[1]) && !array_add(&builder, place, err))
            return false;
    return args[0].null ? result_null(out) : array_finish(&builder, &out->as, err);
}

/* With no replacement, it removes. */
static bool replace(Call *call, const Value *args, Value *out, Error *err) {
    ArrayBuilder builder = result_builder(call);
    Array array = array_argument(call, args, 0);
    for (Value value; array_next(&array, &value);) {
        bool found = same_element(array.element, value, args[1]);
        if ((!found || call->arg_count > 2) && !array_add(&builder, found ? args[2] : value, err))
            return false;
    }
    return args[0].null ? result_null(out) : array_finish(&builder, &out->as, err);
}

static bool comparison_holds(Comparison comparison, int order) {
    switch (comparison) {
    case COMPARE_NOT_EQUAL: return order != 0;
    case COMPARE_LESS: return order < 0;
    case COMPARE_LESS_EQUAL: return order <= 0;
    case COMPARE_GREATER: return order > 0;
    case COMPARE_GREATER_EQUAL: return order >= 0;
    default: return order == 0;
    }
}

/* The arguments are a value, an array, a `Comparison`, and true for ANY or false for ALL. */
static bool quantified(Call *call, const Value *args, Value *out, Error *err) {
    Array array = array_argument(call, args, 1);
    bool decisive = args[3].as.i != 0, unknown = args[1].null;
    for (Value value; array_next(&array, &value);) {
        if (value.null || args[0].null)
            unknown = true;
        else if (comparison_holds((Comparison)args[2].as.i, datum_compare(array.element, args[0].as, value.as)) ==
                 decisive)
            return result_is(out, (Datum){.i = decisive});
    }
    return unknown ? result_null(out) : result_is(out, (Datum){.i = !decisive});
}

/* Sorting, and sets */

static int compare_elements(const void *left, const void *right, void *type) {
    const Value *a = left, *b = right;
    return a->null || b->null ? a->null - b->null : datum_compare(*(const Type *)type, a->as, b->as);
}

static Value *list_elements(Call *call, Array array, bool sorted, Error *err) {
    Value *list = ARENA_ARRAY(call->arena, Value, array.count, err);
    for (size_t i = 0; list != NULL && i < array.count; i++)
        array_next(&array, &list[i]);
    if (list != NULL && sorted)
        qsort_r(list, array.count, sizeof *list, compare_elements, &array.element);
    return list;
}

static bool reorder(Call *call, const Value *args, bool sorts, Value *out, Error *err) {
    ArrayBuilder builder = result_builder(call);
    Array array = array_argument(call, args, 0);
    const Value *list = list_elements(call, array, sorts, err);
    for (size_t i = 0; i < array.count; i++)
        if (list == NULL || !array_add(&builder, list[sorts ? i : array.count - 1 - i], err))
            return false;
    return list != NULL && array_finish(&builder, &out->as, err);
}

static bool sort(Call *call, const Value *args, Value *out, Error *err) { return reorder(call, args, true, out, err); }
static bool reverse(Call *call, const Value *args, Value *out, Error *err) {
    return reorder(call, args, false, out, err);
}

/* Whether any, or all, of the elements of argument `sought` are in the other. A NULL is never found. */
static bool find_among(Call *call, const Value *args, size_t sought, bool all, Value *out, Error *err) {
    ArenaMark mark = arena_mark(call->arena);
    Array wanted = array_argument(call, args, sought), among = array_argument(call, args, 1 - sought);
    const Value *a = list_elements(call, wanted, true, err),
                *b = a != NULL ? list_elements(call, among, true, err) : NULL;
    size_t found = 0;
    for (size_t i = 0, j = 0; b != NULL && i < wanted.count && j < among.count && !a[i].null;) {
        int order = compare_elements(&a[i], &b[j], &among.element);
        found += order == 0;
        *(order <= 0 ? &i : &j) += 1;
    }
    arena_rewind(call->arena, mark);
    return b != NULL && result_is(out, (Datum){.i = all ? found == wanted.count : found > 0});
}

static bool contains(Call *call, const Value *args, Value *out, Error *err) {
    return find_among(call, args, 1, true, out, err);
}
static bool is_contained(Call *call, const Value *args, Value *out, Error *err) {
    return find_among(call, args, 0, true, out, err);
}
static bool overlaps(Call *call, const Value *args, Value *out, Error *err) {
    return find_among(call, args, 0, false, out, err);
}

/* Text */

static bool to_string(Call *call, const Value *args, Value *out, Error *err) {
    if (args[0].null || args[1].null)
        return result_null(out);
    TextBuilder text = {call->arena};
    Array array = array_argument(call, args, 0);
    char buffer[DATUM_TEXT_MAX];
    Text delimiter = {0};
    for (Value value; array_next(&array, &value);) {
        if (value.null && (call->arg_count < 3 || args[2].null))
            continue;
        if (!builder_append(&text, delimiter, err) ||
            !builder_append(&text, value.null ? args[2].as.text : datum_format(array.element, value.as, buffer), err))
            return false;
        delimiter = args[1].as.text;
    }
    return result_built(out, &text);
}

/* A NULL delimiter parts the characters, and an empty one nothing. */
static bool from_string(Call *call, const Value *args, Value *out, Error *err) {
    ArrayBuilder builder = result_builder(call);
    Text rest = args[0].as.text, delimiter = args[1].as.text;
    for (bool more = rest.size > 0; more;) {
        size_t size = args[1].null ? utf8_offset(rest, 1) : delimiter.size > 0 ? text_find(rest, delimiter) : SIZE_MAX;
        more = size < rest.size;
        Value part = {.as.text = {rest.data, MIN(size, rest.size)}};
        part.null = call->arg_count > 2 && !args[2].null && text_equal(part.as.text, args[2].as.text);
        if (!array_add(&builder, part, err))
            return false;
        rest = text_from(rest, more ? size + delimiter.size : 0);
    }
    return args[0].null ? result_null(out) : array_finish(&builder, &out->as, err);
}

#define JOINING TYPE_ANY_ARRAY, .sees_nulls = true, .row = concatenate

const Function array_functions[] = {
    {"array", {TYPE_ANY}, JOINING, .variadic = true, .hidden = true},
    {"||", {TYPE_ANY_ARRAY, TYPE_ANY_ARRAY}, JOINING},
    {"||", {TYPE_ANY_ARRAY, TYPE_ANY}, JOINING},
    {"||", {TYPE_ANY, TYPE_ANY_ARRAY}, JOINING},
    {"array_cat",
     {TYPE_ANY_ARRAY, TYPE_ANY_ARRAY},
     JOINING,
     .summary = "Joins two arrays, as || does.",
     .example = "array_cat(ARRAY[1, 2], ARRAY[3])"},
    {"array_append",
     {TYPE_ANY_ARRAY, TYPE_ANY},
     JOINING,
     .summary = "Adds an element at the end, as || does.",
     .example = "array_append(ARRAY[1, 2], 3)"},
    {"array_prepend",
     {TYPE_ANY, TYPE_ANY_ARRAY},
     JOINING,
     .summary = "Adds an element at the start, as || does.",
     .example = "array_prepend(0, ARRAY[1, 2])"},
    {"array_element",
     {TYPE_ANY_ARRAY, TYPE_BIGINT},
     TYPE_ANY,
     .vector = element,
     .summary = "The same as a[n]: the element at that place, from 1, or NULL.",
     .example = "(ARRAY['a', 'b'])[2]"},
    {"array_slice",
     {TYPE_ANY_ARRAY, TYPE_BIGINT, TYPE_BIGINT},
     TYPE_ANY_ARRAY,
     .row = slice,
     .summary = "The same as a[m:n]: the elements from one place to another.",
     .example = "(ARRAY[5, 6, 7])[2:]"},
    {"unnest",
     {TYPE_ANY_ARRAY, TYPE_BIGINT},
     TYPE_ANY,
     .per_element = true,
     .vector = element,
     .summary = "A row for each element. In FROM it takes several arrays, and pads the shorter with NULL.",
     .example = "SELECT sum(a * b) FROM unnest(ARRAY[1, 2], ARRAY[10, 20]) AS t(a, b)"},
    {"generate_subscripts",
     {TYPE_ANY_ARRAY, TYPE_BIGINT, TYPE_BIGINT},
     TYPE_INTEGER,
     .per_element = true,
     .row = subscript,
     .summary = "A row for each place. The second argument is the dimension, 1.",
     .example = "SELECT max(i) FROM generate_subscripts(ARRAY['a', 'b'], 1) AS i"},
    {"cardinality",
     {TYPE_ANY_ARRAY},
     TYPE_INTEGER,
     .row = cardinality,
     .summary = "The number of elements.",
     .example = "cardinality(ARRAY[5, 6, 7])"},
    {"array_length",
     {TYPE_ANY_ARRAY, TYPE_BIGINT},
     TYPE_INTEGER,
     .row = upper_bound,
     .summary = "The length along dimension 1; NULL for an empty array.",
     .example = "array_length(ARRAY[5, 6, 7], 1)"},
    {"array_length", {TYPE_ANY_ARRAY}, TYPE_INTEGER, .row = upper_bound},
    {"array_upper",
     {TYPE_ANY_ARRAY, TYPE_BIGINT},
     TYPE_INTEGER,
     .row = upper_bound,
     .summary = "The last place; NULL for an empty array.",
     .example = "array_upper(ARRAY[5, 6, 7], 1)"},
    {"array_lower",
     {TYPE_ANY_ARRAY, TYPE_BIGINT},
     TYPE_INTEGER,
     .row = lower_bound,
     .summary = "The first place, 1; NULL for an empty array.",
     .example = "array_lower(ARRAY[5, 6, 7], 1)"},
    {"array_ndims",
     {TYPE_ANY_ARRAY},
     TYPE_INTEGER,
     .row = lower_bound,
     .summary = "The number of dimensions, 1; NULL for an empty array.",
     .example = "array_ndims(ARRAY[5, 6, 7])"},
    {"array_position",
     {TYPE_ANY_ARRAY, TYPE_ANY},
     TYPE_INTEGER,
     .sees_nulls = true,
     .row = position,
     .summary = "The first place of a value, or NULL. A third argument is where to start.",
     .example = "array_position(ARRAY['a', 'b'], 'b')"},
    {"array_position", {TYPE_ANY_ARRAY, TYPE_ANY, TYPE_BIGINT}, TYPE_INTEGER, .sees_nulls = true, .row = position},
    {"array_positions",
     {TYPE_ANY_ARRAY, TYPE_ANY},
     TYPE_ARRAY | TYPE_INTEGER,
     .sees_nulls = true,
     .row = positions,
     .summary = "All the places of a value.",
     .example = "array_positions(ARRAY[7, 0, 7], 7)"},
    {"array_remove",
     {TYPE_ANY_ARRAY, TYPE_ANY},
     TYPE_ANY_ARRAY,
     .sees_nulls = true,
     .row = replace,
     .summary = "Leaves out the elements that equal a value, which may be NULL.",
     .example = "array_remove(ARRAY[1, NULL, 2], NULL)"},
    {"array_replace",
     {TYPE_ANY_ARRAY, TYPE_ANY, TYPE_ANY},
     TYPE_ANY_ARRAY,
     .sees_nulls = true,
     .row = replace,
     .summary = "Replaces the elements that equal a value.",
     .example = "array_replace(ARRAY[1, 2, 1], 1, 0)"},
    {"array_sort",
     {TYPE_ANY_ARRAY},
     TYPE_ANY_ARRAY,
     .row = sort,
     .summary = "In ascending order, with NULLs last.",
     .example = "array_sort(ARRAY[3, 1, 2])"},
    {"array_reverse",
     {TYPE_ANY_ARRAY},
     TYPE_ANY_ARRAY,
     .row = reverse,
     .summary = "In the opposite order.",
     .example = "array_reverse(ARRAY[3, 1, 2])"},
    {"@>",
     {TYPE_ANY_ARRAY, TYPE_ANY_ARRAY},
     TYPE_BOOLEAN,
     .row = contains,
     .summary = "Whether the first array has every element of the second.",
     .example = "ARRAY[1, 2, 3] @> ARRAY[3, 1]"},
    {"<@",
     {TYPE_ANY_ARRAY, TYPE_ANY_ARRAY},
     TYPE_BOOLEAN,
     .row = is_contained,
     .summary = "Whether every element of the first array is in the second.",
     .example = "ARRAY[4] <@ ARRAY[1, 2, 3]"},
    {"&&",
     {TYPE_ANY_ARRAY, TYPE_ANY_ARRAY},
     TYPE_BOOLEAN,
     .row = overlaps,
     .summary = "Whether two arrays share an element.",
     .example = "ARRAY[1, 2] && ARRAY[2, 3]"},
    {"quantified",
     {TYPE_ANY, TYPE_ANY_ARRAY, TYPE_BIGINT, TYPE_BOOLEAN},
     TYPE_BOOLEAN,
     .sees_nulls = true,
     .hidden = true,
     .row = quantified},
    {"array_to_string",
     {TYPE_ANY_ARRAY, TYPE_TEXT},
     TYPE_TEXT,
     .row = to_string,
     .summary = "The elements with a delimiter between them. NULLs are left out, or spelt as a third argument.",
     .example = "array_to_string(ARRAY[1, NULL, 3], '-', '?')"},
    {"array_to_string", {TYPE_ANY_ARRAY, TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, .sees_nulls = true, .row = to_string},
    {"string_to_array",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_ARRAY | TYPE_TEXT,
     .sees_nulls = true,
     .row = from_string,
     .summary = "Splits text at a delimiter. Parts that equal a third argument become NULL.",
     .example = "string_to_array('cycles,instructions', ',')"},
    {"string_to_array",
     {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT},
     TYPE_ARRAY | TYPE_TEXT,
     .sees_nulls = true,
     .row = from_string},
    {"string_to_table",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_ARRAY | TYPE_TEXT,
     .sees_nulls = true,
     .unnested = true,
     .row = from_string,
     .summary = "The same as string_to_array, with a row for each part.",
     .example = "SELECT max(part) FROM string_to_table('a,b', ',') AS part"},
    {"string_to_table",
     {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT},
     TYPE_ARRAY | TYPE_TEXT,
     .sees_nulls = true,
     .unnested = true,
     .row = from_string},
    {0},
};
