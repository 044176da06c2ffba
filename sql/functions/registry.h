/* Finds functions, operators and casts, and chooses among overloads. Any thread may call these.
 *
 * Operators go by their symbols: + - * / % ^ & | # << >> || and, with one argument, - and ~. The matches are
 * ~~ (LIKE), ~~* (ILIKE), ~ and ~*. Negate them with NOT. */
#pragma once
#include "sql/functions/function.h"

/* Stands, among a function's arguments, for a value of any type, which the function gets as TEXT. */
#define TYPE_AS_TEXT (TYPE_COUNT + 1)
/* Stands for a number of any type, which the function gets as it is. */
#define TYPE_ANY_NUMBER (TYPE_COUNT + 2)

/* All functions, hidden ones too. */
size_t function_count(void);
const Function *function_at(size_t index);

/* The first overload of a name in lower case; NULL if there is none. */
const Function *function_find(const char *name);
/* The overload after one that the registry gave; NULL after the last. */
const Function *function_next_overload(const Function *function);

/* Picks the overload that needs the least conversion. Hidden functions are found too, so check users' calls for them.
 * In `types`, TYPE_NULL stands for whatever adapts: NULL, a string literal or a parameter without a type.
 * On success `types` holds what each argument must be cast to, and `result` the call's type. */
MUST_USE const Function *function_resolve(const char *name, Type *types, uint32_t count, Type *result, Error *err);

enum { SIGNATURE_MAX = 160 };
/* The argument types as help shows them, such as "text, bigint". The result is `buffer`. */
const char *function_arguments(const Function *function, char buffer[SIGNATURE_MAX]);
/* Like `type_name`, but knows those that stand for several. */
const char *declared_type_name(Type type);

/* Each allows all that those before it do. */
typedef enum {
    CAST_NONE,
    CAST_EXPLICIT,   /* Only with CAST or ::. */
    CAST_ASSIGNMENT, /* Also when a value is stored in a column. */
    CAST_IMPLICIT    /* Anywhere. */
} CastKind;

CastKind cast_kind(Type from, Type to);
/* The function, named "cast", of one argument that converts it; NULL for CAST_NONE. */
const Function *cast_function(Type from, Type to);
bool function_is_cast(const Function *function);
bool function_rounds_to_whole(const Function *function);
/* For a logarithm, a faster one whose results differ, but round to the same whole numbers in every way; else NULL. */
const Function *rough_logarithm_for(const Function *function);
/* The type that a written cast gives. NUMERIC holds no fraction, so `x::numeric` is a DOUBLE where x may have one. */
static inline Type cast_target(Type from, Type written) {
    bool may_have_fraction = type_class(type_element(from)) == CLASS_FLOAT || type_element(from) == TYPE_TEXT;
    return type_element(written) == TYPE_NUMERIC && may_have_fraction ? TYPE_DOUBLE | (written & TYPE_ARRAY) : written;
}
/* Converts one value that is not NULL. Text in the result lives in `arena`. */
MUST_USE bool cast_datum(Type from, Type to, Datum in, Arena *arena, Datum *out, Error *err);

/* The type in which two are compared or united; TYPE_NULL gives way to any other. False if there is none. */
bool common_type(Type a, Type b, Type *common);
/* Adds to an error how two types can be made to meet; `otherwise` may be NULL. Gives false. */
bool hint_conversion(Type a, Type b, const char *otherwise, Error *err);
