/* Chooses among a name's overloads. Each argument has a cost to convert, and the first cheapest overload wins. */
#include "sql/functions/registry.h"
#include "storage/base/array.h"
#include <stdio.h>

enum { COST_GUESS = 20, COST_AS_TEXT = 60, COST_LAST_RESORT = 1000, COST_IMPOSSIBLE = 1 << 20 };

/* A literal of unknown type takes that of the last known argument if it can, else the widest of its kind. */
static int guess_cost(Type wanted, Type known) {
    static const uint8_t reluctance[TYPE_COUNT] = {
        [TYPE_TEXT] = 0,   [TYPE_DOUBLE] = 1,  [TYPE_TIMESTAMP] = 2, [TYPE_INTERVAL] = 3,
        [TYPE_BIGINT] = 6, [TYPE_INTEGER] = 7, [TYPE_NUMERIC] = 8,   [TYPE_BOOLEAN] = 9,
        [TYPE_DATE] = 9,   [TYPE_REAL] = 9,    [TYPE_SMALLINT] = 9,  [TYPE_UBIGINT] = 9};
    return wanted == known ? 0 : type_is_array(wanted) ? COST_LAST_RESORT : COST_GUESS + reluctance[wanted];
}

static int conversion_cost(Type given, Type wanted, Type known) {
    if (wanted == TYPE_ANY)
        return 1;
    if (wanted == TYPE_ANY_ARRAY && given == TYPE_NULL)
        return type_is_array(known) ? 1 : COST_LAST_RESORT;
    if (wanted == TYPE_ANY_ARRAY)
        return type_is_array(given) ? 1 : COST_IMPOSSIBLE;
    if (wanted == TYPE_AS_TEXT)
        return given == TYPE_TEXT ? 0 : COST_AS_TEXT;
    if (wanted == TYPE_ANY_NUMBER)
        return given == TYPE_NULL || type_is_number(given) ? 1 : COST_IMPOSSIBLE;
    if (given == TYPE_NULL)
        return guess_cost(wanted, known);
    if (cast_kind(given, wanted) == CAST_IMPLICIT)
        return 2 * ((int)wanted - (int)given); /* Types are listed from narrow to wide. */
    /* A sum may serve as a count, and clients send a bucket's width as text. The cast checks the value. */
    bool narrows = type_is_integer(given) && wanted == TYPE_BIGINT;
    return narrows || (given == TYPE_TEXT && wanted == TYPE_INTERVAL) ? COST_LAST_RESORT : COST_IMPOSSIBLE;
}

static Type declared_type(const Function *function, uint32_t declared, uint32_t index) {
    return function->args[MIN(index, declared - 1)];
}

/* Whether TYPE_ANY stands for an element, and so cannot be an array. */
static bool has_any_array(const Function *function) {
    return function->result == TYPE_ANY_ARRAY || memchr(function->args, TYPE_ANY_ARRAY, sizeof function->args) != NULL;
}

/* Also finds the type that TYPE_ANY stands for. */
static int64_t overload_cost(const Function *function, const Type *types, uint32_t count, Type known, Type *any) {
    uint32_t declared = declared_arg_count(function);
    if (count != declared && !(function->variadic && count > declared))
        return COST_IMPOSSIBLE;
    int64_t cost = 0;
    *any = TYPE_NULL;
    for (uint32_t i = 0; i < count; i++) {
        Type wanted = declared_type(function, declared, i);
        if (type_element(wanted) == TYPE_ANY &&
            !common_type(*any, wanted == TYPE_ANY ? types[i] : type_element(types[i]), any))
            return COST_IMPOSSIBLE;
        if (count == 1 && types[i] == TYPE_TEXT &&
            wanted == TYPE_INTERVAL) /* Or sum(text) would read numbers as intervals. */
            return COST_IMPOSSIBLE;
        if (wanted == TYPE_AS_TEXT && type_is_array(types[i]) &&
            function->name[0] == '|') /* || must not make text of an array. */
            return COST_IMPOSSIBLE;
        cost += conversion_cost(types[i], wanted, known);
    }
    *any = *any == TYPE_NULL ? TYPE_TEXT : *any;
    return type_is_array(*any) && has_any_array(function) ? COST_IMPOSSIBLE : cost;
}

static Type with_any(Type declared, Type any) {
    return type_element(declared) == TYPE_ANY ? any | (declared & TYPE_ARRAY) : declared;
}

const char *declared_type_name(Type type) {
    return type_is_valid(type)       ? type_name(type)
           : type == TYPE_ANY_NUMBER ? "number"
           : type == TYPE_ANY_ARRAY  ? "any[]"
                                     : "any";
}

static void append(char *buffer, size_t capacity, const char *separator, const char *word) {
    size_t size = strlen(buffer);
    snprintf(buffer + size, capacity - size, "%s%s", size > 0 ? separator : "", word);
}

static const char *list_types(const Type *types, uint32_t count, char buffer[SIGNATURE_MAX]) {
    buffer[0] = '\0';
    for (uint32_t i = 0; i < count; i++)
        append(buffer, SIGNATURE_MAX, ", ", declared_type_name(types[i]));
    return buffer;
}

const char *function_arguments(const Function *function, char buffer[SIGNATURE_MAX]) {
    list_types(function->args, declared_arg_count(function) - function->per_element, buffer);
    if (function->variadic)
        append(buffer, SIGNATURE_MAX, ", ", "...");
    return buffer;
}

static void suggest_overloads(const Function *first, Error *err) {
    char forms[sizeof err->hint - 32] = "";
    for (const Function *function = first; function != NULL; function = function_next_overload(function)) {
        char arguments[SIGNATURE_MAX], form[SIGNATURE_MAX + 2];
        size_t size = (size_t)snprintf(form, sizeof form, "(%s)", function_arguments(function, arguments));
        bool fits = strlen(forms) + size + sizeof " or  or others" < sizeof forms;
        append(forms, sizeof forms, " or ", fits ? form : "others");
        if (!fits)
            break;
    }
    error_hint(err, "It takes %s.", forms);
}

static void report_mismatch(const char *name, const Type *types, uint32_t count, Error *err) {
    if (count > 0 && name[0] != '\0' && strchr("+-*/%^&|#<>~@!=?", name[0]) != NULL) {
        error_set(err, SQLSTATE_UNDEFINED_FUNCTION, "operator does not exist: %s%s%s %s",
                  count > 1 ? type_name(types[0]) : "", count > 1 ? " " : "", name, type_name(types[count > 1]));
        hint_conversion(types[0], types[count > 1], "You might need to add a cast, such as ::bigint or ::text.", err);
        return;
    }
    const Function *first = function_find(name);
    if (first != NULL && first->result == TYPE_ANY_ARRAY && first->args[0] == TYPE_ANY && count > 0 &&
        type_is_array(types[0])) {
        error_array_of_arrays(err);
        return;
    }
    char given[SIGNATURE_MAX];
    error_set(err, SQLSTATE_UNDEFINED_FUNCTION, "function %s(%s) does not exist", name,
              list_types(types, count - (first != NULL && first->per_element), given));
    if (first != NULL)
        suggest_overloads(first, err);
}

const Function *function_resolve(const char *name, Type *types, uint32_t count, Type *result, Error *err) {
    Type known = TYPE_NULL, best_any = TYPE_NULL;
    for (uint32_t i = 0; i < count; i++)
        known = types[i] == TYPE_NULL ? known : types[i];
    const Function *best = NULL;
    int64_t best_cost = COST_IMPOSSIBLE;
    for (const Function *function = function_find(name); function != NULL && best_cost > 0;
         function = function_next_overload(function)) {
        Type any = TYPE_NULL;
        int64_t cost = overload_cost(function, types, count, known, &any);
        if (cost < best_cost) {
            best = function;
            best_cost = cost;
            best_any = any;
        }
    }
    if (best == NULL) {
        report_mismatch(name, types, count, err);
        return NULL;
    }
    for (uint32_t i = 0, declared = declared_arg_count(best); i < count; i++) {
        Type wanted = declared_type(best, declared, i);
        if (wanted == TYPE_ANY_NUMBER)
            wanted = types[i] == TYPE_NULL ? TYPE_DOUBLE : types[i];
        types[i] = wanted == TYPE_AS_TEXT ? TYPE_TEXT : with_any(wanted, best_any);
    }
    *result = with_any(best->result, best_any);
    return best;
}
