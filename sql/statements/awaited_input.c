/* A write must not hold the turn while it waits for a pipe or the client's stream. COPY and IMPORT name their input,
 * and receive it first. But a reader function may lie anywhere in a query or its views, and is met only by the binder,
 * under the turn. The statement then gives the turn back, receives that input as COPY does, and starts again. */
#include "sql/io/keep.h"
#include "sql/statements/execution.h"

struct AwaitedInput {
    const char *pattern;
    Files files;
    AwaitedInput *next;
};

static bool are_regular(const Files *files) {
    for (uint32_t i = 0; i < files->count; i++)
        if (!files->items[i].regular)
            return false;
    return true;
}

/* Giving the turn back undoes the statement's writes, but not those to temporary tables. */
static bool may_start_again(const Scope *scope) {
    const Connection *connection = scope->session.connection;
    return scope->attempt != NULL && connection->block.writes != NULL &&
           temporary_catalog(connection) == scope->attempt->temporary;
}

bool files_await(const Session *session, const char *pattern, bool streams, Files *files, Error *err) {
    Scope *scope = scope_of(session);
    for (const AwaitedInput *input = scope->awaited; input != NULL; input = input->next)
        if (strcmp(input->pattern, pattern) == 0) {
            *files = input->files;
            return true;
        }
    if (are_regular(files) || !may_start_again(scope) || (streams && !scope->attempt->runs_query))
        return true;
    scope->attempt->awaited = arena_string(&scope->arena, text_of(pattern), err);
    return scope->attempt->awaited != NULL && error_set(err, SQLSTATE_WRONG_STATE, "\"%s\" has yet to arrive", pattern);
}

static bool receive(Scope *scope, const char *pattern, Error *err) {
    AwaitedInput *input =
        arena_copy(&scope->arena, &(AwaitedInput){pattern, .next = scope->awaited}, sizeof *input, err);
    if (input == NULL)
        return false;
    scope->awaited = input;
    return files_find(&scope->session, pattern, &scope->arena, &input->files, err) &&
           files_keep(&scope->session, &input->files, &scope->arena, err);
}

bool execute_awaiting_input(Execution *x, Handler *run, bool runs_query, Error *err) {
    Scope *scope = x->scope;
    for (;;) {
        Execution before = *x;
        const NamedInput *inputs = scope->inputs;
        const Cleanup *cleanups = scope->cleanups;
        Attempt attempt = {temporary_catalog(x->connection), runs_query};
        scope->attempt = &attempt;
        bool ok = run(x, err);
        scope->attempt = NULL;
        if (ok || attempt.awaited == NULL)
            return ok;
        error_clear(err);
        *x = before;
        scope->inputs = inputs;
        block_stop_writing(x->connection);
        scope_clean_up_to(scope, cleanups); /* No snapshot is held meanwhile, for that may take hours. */
        if (!receive(scope, attempt.awaited, err))
            return false;
    }
}
