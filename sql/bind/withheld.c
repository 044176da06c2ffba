#include "sql/bind/withheld.h"
#include "sql/exec/query.h"
#include "sql/functions/registry.h"

static bool refuse_rows(const Source *self, Operator *op, Error *err) {
    return check_not_withheld(op->query->session, self, err);
}

bool check_not_withheld(const Session *session, const Source *source, Error *err) {
    return source->run != refuse_rows || session_refuse(session, err, "read \"%s\"", source->name);
}

bool withhold_relation(const Session *session, const AstRelation *name, Queryable *found, Arena *arena, Error *err) {
    if (found->table == NULL)
        return found->open_to_all ||
               session_refuse(session, err, "read \"%s%s%s\"", name->schema != NULL ? name->schema : "",
                              name->schema != NULL ? "." : "", name->name);
    const Schema *schema = table_schema(found->table);
    Field *fields = ARENA_ARRAY(arena, Field, schema->column_count, err);
    if (fields == NULL)
        return false;
    for (uint32_t i = 0; i < schema->column_count; i++)
        fields[i] = (Field){schema->columns[i].name, schema->columns[i].type};
    Source stand_in = {name->name, fields, schema->column_count, .estimated_rows = 1, .run = refuse_rows};
    *found = (Queryable){.source = arena_copy(arena, &stand_in, sizeof stand_in, err)};
    return found->source != NULL;
}

/* The registry's scalar functions know nothing of the catalog. A host program's may, if they depend on the session. */
bool check_may_call(const Session *session, const Function *function, Error *err) {
    return session->access != ACCESS_INSERT_ONLY || function->open_to_all ||
           (function->table == NULL && (!function->per_query || function_find(function->name) != NULL)) ||
           session_refuse(session, err, "call %s", function->name);
}
