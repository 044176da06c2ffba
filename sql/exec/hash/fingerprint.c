#include "sql/exec/hash/fingerprint.h"

bool fingerprint_identity(Vector *const *columns, uint32_t count, uint64_t *identity) {
    *identity = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!vector_is_constant(columns[i]) && (*identity = columns[i]->identity) == 0)
            return false;
    return true;
}

static bool same_column(const Vector *kept, const Vector *column) {
    if (!vector_is_constant(column))
        return kept->identity == column->identity;
    if (kept->identity != 0 || vector_is_null(kept, 0) != vector_is_null(column, 0))
        return false;
    if (type_is_varlen(column->type))
        return text_equal(*(const Text *)kept->values, *(const Text *)column->values);
    return type_width(column->type) == 8 ? memcmp(kept->values, column->values, 8) == 0
                                         : memcmp(kept->values, column->values, 16) == 0;
}

bool fingerprint_matches(const Fingerprint *print, Vector *const *columns, uint32_t count, uint32_t rows,
                         uint64_t identity) {
    if (print->identity != identity || print->rows == 0 || (identity != 0 && print->rows != rows))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!same_column(&print->columns[i], columns[i]))
            return false;
    return true;
}

bool fingerprint_take(Fingerprint *print, Vector *const *columns, uint32_t count, uint32_t rows, uint64_t identity,
                      Arena *arena, Error *err) {
    *print = (Fingerprint){arena_alloc(arena, count * sizeof(Vector), err), identity};
    if (print->columns == NULL)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        bool constant = vector_is_constant(columns[i]);
        if (constant && !vector_copy(columns[i], 1, arena, &print->columns[i], err))
            return false;
        print->columns[i].identity = constant ? 0 : columns[i]->identity;
    }
    print->rows = rows;
    return true;
}
