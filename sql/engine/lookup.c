#include "sql/engine/lookup.h"
#include "sql/statements/execution.h"

Source *lookup_input(const Session *session, const AstRelation *name) {
    if (name->schema == NULL || strcmp(name->schema, INPUT_SCHEMA) != 0)
        return NULL;
    const NamedInput *input = scope_of(session)->inputs;
    while (input != NULL && strcmp(input->source->name, name->name) != 0)
        input = input->next;
    return input != NULL ? (Source *)input->source : NULL;
}

bool lookup_view_fields(const Session *session, const AstRelation *name, Arena *arena, Description *out, Error *err) {
    *out = (Description){0};
    if (session->connection == NULL) /* The view that is being probed reads sys.columns as it binds. */
        return true;
    /* A scope of its own, so that a view over '-' takes nothing from the client. */
    Scope scope = {.session = *session, .arena = {.budget = session->budget}};
    scope.session.client = NULL;
    scope.session.connection = NULL;
    Error why = {0};
    const AstQuery *query = query_of_relation(name, (AstNames){0}, arena, &why);
    QueryPlan plan;
    if (query != NULL && bind_query(&(BindContext){&scope.session, arena}, query, &plan, &why))
        *out = (Description){.fields = plan.fields, .field_count = plan.root->outputs.count};
    scope_end(&scope);
    if (out->fields != NULL ||
        (strcmp(why.sqlstate, SQLSTATE_OUT_OF_MEMORY) != 0 && strcmp(why.sqlstate, SQLSTATE_QUERY_CANCELED) != 0))
        return true;
    *err = why;
    return false;
}
