/* Hands each kind of statement to its handler, and runs plans for them. */
#include "sql/statements/execution.h"
#include "sql/bind/lookup.h"
#include "sql/engine/lookup.h"
#include "sql/parse/parser.h"
#include "sql/plan/explain.h"
#include "sql/profile/profile.h"
#include "sql/statements/spool.h"
#include "storage/disk/disk.h"

static bool execute_nothing(Execution *x, Error *err) { return true; }

/* Blocks are compacted and summarised as they are written, so there is nothing left to do. */
static bool execute_vacuum(Execution *x, Error *err) {
    x->tag = x->ast->analyze ? "ANALYZE" : "VACUUM";
    for (uint32_t i = 0; i < x->ast->relation_count; i++)
        if (lookup_table(x->session, &x->ast->relations[i], err) == NULL)
            return false;
    return true;
}

static bool execute_user(Execution *x, Error *err) {
    if (x->connection->options.manage_user == NULL) {
        error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "an embedded database has no users");
        return error_hint(err, "Connect to counterdb-server to manage them.");
    }
    return x->connection->options.manage_user(x->session, execution_writes(x), x->ast, err);
}

enum {
    WRITES = 1,
    COUNTS = 2,     /* Its tag ends in the number of rows. */
    BINDS = 4,      /* Its handler serves every mode. The others only run. */
    CONTROLS = 8,   /* It takes no snapshot. */
    RECOVERS = 16,  /* It is allowed in a failed transaction. */
    READS = 32,     /* It gives way to writes, unless its transaction is the one that writes. */
    HAS_INPUT = 64, /* Its handler takes the turn to write, once it need not wait for that input. */
    CREATES = 128,  /* What it names need not exist. */
    OPEN = 256      /* An INSERT ONLY user may run it. The binder sees to what it reads. */
};

static const struct {
    const char *tag;
    Handler *handler;
    unsigned traits;
} kinds[STATEMENT_KIND_COUNT] = {
    [STATEMENT_EMPTY] = {"", execute_nothing, CONTROLS | RECOVERS | OPEN},
    [STATEMENT_QUERY] = {"SELECT", execute_query, READS | COUNTS | BINDS | OPEN},
    [STATEMENT_WRITING_QUERY] = {"SELECT", execute_query, WRITES | COUNTS | BINDS},
    [STATEMENT_INSERT] = {"INSERT 0", execute_insert, WRITES | COUNTS | BINDS | OPEN},
    [STATEMENT_UPDATE] = {"UPDATE", execute_change, WRITES | COUNTS | BINDS},
    [STATEMENT_DELETE] = {"DELETE", execute_change, WRITES | COUNTS | BINDS},
    [STATEMENT_TRUNCATE] = {"TRUNCATE TABLE", execute_truncate, WRITES},
    [STATEMENT_COPY_FROM] = {"COPY", execute_copy_from, WRITES | HAS_INPUT | COUNTS | BINDS | OPEN},
    [STATEMENT_COPY_TO] = {"COPY", execute_copy_to, READS | COUNTS | BINDS | OPEN},
    [STATEMENT_IMPORT] = {"IMPORT", execute_import, WRITES | CREATES | HAS_INPUT | COUNTS | OPEN},
    [STATEMENT_CREATE_TABLE] = {"CREATE TABLE", execute_create_table, WRITES | CREATES},
    [STATEMENT_CREATE_TABLE_AS] = {"SELECT", execute_create_table, WRITES | CREATES | COUNTS | BINDS},
    [STATEMENT_CREATE_VIEW] = {"CREATE VIEW", execute_create_view, WRITES | CREATES},
    [STATEMENT_CREATE_INDEX] = {"CREATE INDEX", execute_create_index, WRITES},
    [STATEMENT_CREATE_METRIC] = {"CREATE METRIC", execute_create_metric, WRITES},
    [STATEMENT_ALTER_TABLE] = {"ALTER TABLE", execute_alter_table, WRITES},
    [STATEMENT_DROP_TABLE] = {"DROP TABLE", execute_drop, WRITES},
    [STATEMENT_DROP_VIEW] = {"DROP VIEW", execute_drop, WRITES},
    [STATEMENT_DROP_INDEX] = {"DROP INDEX", execute_drop_index, WRITES},
    [STATEMENT_DROP_METRIC] = {"DROP METRIC", execute_drop_metric, WRITES},
    [STATEMENT_BEGIN] = {"BEGIN", execute_begin, CONTROLS | OPEN},
    [STATEMENT_SET_TRANSACTION] = {"SET", execute_set_transaction, CONTROLS | OPEN},
    [STATEMENT_COMMIT] = {"COMMIT", execute_commit, CONTROLS | RECOVERS | OPEN},
    [STATEMENT_ROLLBACK] = {"ROLLBACK", execute_rollback, CONTROLS | RECOVERS | OPEN},
    [STATEMENT_SAVEPOINT] = {"SAVEPOINT", execute_savepoint, CONTROLS | OPEN},
    [STATEMENT_RELEASE] = {"RELEASE", execute_release, CONTROLS | OPEN},
    [STATEMENT_ROLLBACK_TO] = {"ROLLBACK", execute_rollback_to, CONTROLS | RECOVERS | OPEN},
    [STATEMENT_SET] = {"SET", execute_set, CONTROLS | OPEN},
    [STATEMENT_RESET] = {"RESET", execute_set, CONTROLS | OPEN},
    [STATEMENT_SHOW] = {"SHOW", execute_show, BINDS | OPEN},
    [STATEMENT_PREPARE] = {"PREPARE", execute_prepare, OPEN},
    [STATEMENT_EXECUTE] = {"EXECUTE", execute_prepared, BINDS | OPEN},
    [STATEMENT_DEALLOCATE] = {"DEALLOCATE", execute_deallocate, CONTROLS | OPEN},
    [STATEMENT_DISCARD] = {"DISCARD ALL", execute_discard, CONTROLS | OPEN},
    [STATEMENT_UNLISTEN] = {"UNLISTEN", execute_nothing, CONTROLS | OPEN},
    [STATEMENT_DISCARD_TEMPORARY] = {"DISCARD TEMP", execute_discard_temporary, CONTROLS | OPEN},
    [STATEMENT_DECLARE] = {"DECLARE CURSOR", execute_declare, READS | BINDS},
    [STATEMENT_FETCH] = {"FETCH", execute_fetch, READS | COUNTS | BINDS},
    [STATEMENT_CLOSE] = {"CLOSE CURSOR", execute_close, CONTROLS | OPEN},
    [STATEMENT_EXPLAIN] = {"EXPLAIN", execute_explain, BINDS},
    [STATEMENT_VACUUM] = {"VACUUM", execute_vacuum},
    [STATEMENT_CHECKPOINT] = {"CHECKPOINT", execute_checkpoint, CONTROLS},
    [STATEMENT_BACKUP] = {"BACKUP", execute_backup, CONTROLS},
    [STATEMENT_CREATE_USER] = {"CREATE ROLE", execute_user, WRITES},
    [STATEMENT_ALTER_USER] = {"ALTER ROLE", execute_user, WRITES},
    [STATEMENT_DROP_USER] = {"DROP ROLE", execute_user, WRITES},
};

static bool has_trait(const Execution *x, unsigned trait) { return (kinds[x->ast->kind].traits & trait) != 0; }

bool execution_may_write(const Execution *x, Error *err) {
    if (x->session->access == ACCESS_READ_ONLY)
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied: user \"%s\" is read-only",
                         x->session->user);
    if (x->session->settings->transaction_read_only)
        return error_set(err, SQLSTATE_READ_ONLY_TRANSACTION, "cannot write in a read-only transaction");
    return true;
}

static bool check_access(Execution *x, Error *err) {
    if (!execution_only_inserts(x) || has_trait(x, OPEN))
        return true;
    if (x->ast->kind == STATEMENT_CREATE_TABLE || x->ast->kind == STATEMENT_ALTER_TABLE)
        return x->trusted = check_collector_definition(x, err);
    return session_refuse(x->session, err, "run this statement");
}

/* Then it needs no turn to write. */
static bool writes_only_temporary(const Connection *connection, const AstStatement *ast) {
    const Catalog *temporary = temporary_catalog(connection);
    bool creates = ast->kind == STATEMENT_CREATE_TABLE || ast->kind == STATEMENT_CREATE_TABLE_AS ||
                   ast->kind == STATEMENT_CREATE_VIEW;
    bool only = ast->table.name != NULL ? is_temporary(creates ? NULL : temporary, &ast->table)
                                        : ast->relation_count + ast->change_count > 0;
    for (uint32_t i = 0; only && i < ast->relation_count; i++)
        only = is_temporary(temporary, &ast->relations[i]);
    for (uint32_t i = 0; only && i < ast->change_count; i++)
        only = is_temporary(temporary, &ast->changes[i].statement->table);
    return only && ast->kind != STATEMENT_IMPORT; /* That writes its log too. */
}

bool execution_turn_to(Execution *x, const AstRelation *name, Error *err) {
    x->temporary = is_temporary(catalog_layer(x->session->catalog, true), name);
    return !x->temporary || temporary_start_writing(x->connection, err);
}

static const char *absent_directory(const Execution *x) {
    return store_absent_directory(x->connection->database->store);
}

/* Taking the turn would create the database, which a write that is sure to fail must not do. */
static bool check_target_exists(const Execution *x, Error *err) {
    const AstRelation *name = x->ast->table.name != NULL ? &x->ast->table : x->ast->relations;
    if (absent_directory(x) == NULL || name == NULL || x->temporary || x->ast->conditional || has_trait(x, CREATES))
        return true;
    return scope_refresh(x->scope, err) && (absent_directory(x) == NULL || lookup_table(x->session, name, err) != NULL);
}

static bool reads_from_anything(const Execution *x) {
    const AstQuery *query = x->ast->query;
    return has_trait(x, READS) && execution_runs(x) &&
           (query == NULL || query->kind != QUERY_SELECT || query->select.from.count > 0);
}

/* Its name may have been mistyped. */
static bool tell_of_absence(const Execution *x, bool succeeded, Error *err) {
    const char *directory = absent_directory(x);
    if (directory == NULL || x->session->catalog == NULL) /* With no snapshot, it may have failed to load. */
        return succeeded;
    if (!succeeded && strcmp(err->sqlstate, SQLSTATE_UNDEFINED_TABLE) == 0)
        error_prefix(err, "database \"%s\" does not exist", directory);
    else if (reads_from_anything(x) && !x->connection->knows_of_absence) {
        session_notice(x->session, "database \"%s\" does not exist; the first write will create it", directory);
        x->connection->knows_of_absence = true;
    }
    return succeeded;
}

bool execution_admit(Execution *x, Error *err) {
    x->temporary = has_trait(x, WRITES) && writes_only_temporary(x->connection, x->ast);
    x->tag = kinds[x->ast->kind].tag;
    x->tag_has_count = has_trait(x, COUNTS);
    if (x->connection->block.failed && !has_trait(x, RECOVERS)) {
        error_set(err, SQLSTATE_IN_FAILED_TRANSACTION,
                  "current transaction is aborted, commands ignored until end of transaction block");
        return error_hint(err, "An earlier statement failed. End the transaction with ROLLBACK.");
    }
    if (!check_access(x, err))
        return false;
    if (has_trait(x, WRITES) && execution_runs(x))
        return execution_may_write(x, err) && check_target_exists(x, err) &&
               (has_trait(x, HAS_INPUT) || execution_start_writing(x, err));
    if (has_trait(x, READS) && execution_writes(x) == NULL)
        scope_become_reader(x->scope);
    return has_trait(x, CONTROLS) || scope_refresh(x->scope, err);
}

bool execution_start_writing(const Execution *x, Error *err) {
    return (x->temporary ? temporary_start_writing : block_start_writing)(x->connection, err) &&
           scope_refresh(x->scope, err);
}

/* Carries out the writes within WITH. As in PostgreSQL, each part of the statement reads the tables as they were. */
static bool execute_changes(const Execution *x, Error *err) {
    const Catalog *before = x->session->catalog;
    for (const AstChange *change = x->ast->changes; change < x->ast->changes + x->ast->change_count; change++) {
        Spool *rows = spool_create(x, change->input, err);
        if (rows == NULL)
            return false;
        Execution part = *x;
        part.ast = change->statement;
        part.receiver = &rows->receiver;
        part.mode = x->mode == MODE_PROFILE ? MODE_RUN : x->mode;
        if (!check_access(&part, err) || !kinds[part.ast->kind].handler(&part, err) ||
            !add_input(x, &rows->source, err))
            return false;
        x->scope->session.catalog = before;
    }
    return true;
}

static bool admit_and_handle(Execution *x, Error *err) {
    if (!execution_admit(x, err))
        return false;
    if (x->mode != MODE_RUN && !has_trait(x, BINDS))
        return true;
    return (x->ast->change_count == 0 || execute_changes(x, err)) && kinds[x->ast->kind].handler(x, err);
}

bool execute(Execution *x, Error *err) {
    if (x->explanation != NULL && !has_trait(x, BINDS))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s has no plan to explain", kinds[x->ast->kind].tag);
    bool takes_turn = has_trait(x, WRITES) && !has_trait(x, HAS_INPUT) && x->connection->block.writes == NULL;
    bool ok =
        takes_turn ? execute_awaiting_input(x, admit_and_handle, has_trait(x, BINDS), err) : admit_and_handle(x, err);
    bool runs_another = x->ast->inner != NULL || x->ast->kind == STATEMENT_EXECUTE; /* Which has told already. */
    return runs_another ? ok : tell_of_absence(x, ok, err);
}

bool execute_sql(const Execution *x, const char *sql, const Parameters *parameters, Sink *sink, Error *err) {
    size_t offset = 0;
    Execution inner = {
        x->scope,       x->session, x->connection, x->arena, parse_statement(text_of(sql), &offset, x->arena, err),
        .trusted = true};
    inner.parameters = parameters != NULL ? *parameters : (Parameters){.values = &(Value){.null = true}};
    QueryPlan plan;
    BindContext context = bind_context(&inner);
    bool ok = inner.ast != NULL &&
              (sink == NULL ? execute(&inner, err)
                            : scope_refresh(x->scope, err) && bind_query(&context, inner.ast->query, &plan, err) &&
                                  execute_plan(&inner, &plan, sink, &inner.rows, err));
    if (!ok)
        err->position = 0; /* It is not in the user's text. */
    return ok;
}

static bool explain(const Execution *x, const QueryPlan *plan, const Sink *sink, Error *err) {
    Lines lines = {0};
    bool is_query = x->ast->kind == STATEMENT_QUERY;
    if (!explain_plan(plan, x->arena, &lines, err) ||
        (!is_query && !buffer_printf(x->explanation, err, "%s %s\n", sink->name, string_or(x->ast->table.name, ""))))
        return false;
    for (uint32_t i = 0; i < lines.count; i++)
        if (!buffer_printf(x->explanation, err, "%s%s\n", is_query ? "" : "  ", lines.items[i]))
            return false;
    return true;
}

static bool profile(const Execution *x, Query *query, Error *err) {
    const char *sql = arena_printf(x->arena, err, "EXPLAIN ANALYZE %.*s", (int)x->ast->sql.size, x->ast->sql.data);
    if (sql == NULL)
        return false;
    ProfileRequest request = {.query_id = x->scope->query_id,
                              .sql = text_of(sql),
                              .parameter_types = x->parameters.types,
                              .parameters = x->parameters.values,
                              .parameter_count = x->parameters.count,
                              .writes = x->ast->kind != STATEMENT_QUERY,
                              .width = x->width};
    if (!profile_query(query, &request, x->explanation, err))
        return false;
    if (!request.writes) /* A cancellation during the simulation ends only that, and the profile is still returned. */
        connection_restart_clock(x->connection);
    return true;
}

bool execute_plan(Execution *x, const QueryPlan *plan, Sink *sink, uint64_t *rows, Error *err) {
    if (!execution_runs(x))
        return x->mode == MODE_DESCRIBE || explain(x, plan, sink, err);
    const Session *session = x->session;
    Query *query =
        query_create(plan, sink, (QuerySetting){session, session->cancel, session->pool, session->budget}, err);
    if (query == NULL)
        return false;
    bool ok = x->mode == MODE_PROFILE ? profile(x, query, err) : query_run(query, err);
    *rows = 0;
    for (size_t i = 0; i < query->worker_count; i++)
        *rows += query->operators[0]->counts[i].rows_in;
    query_destroy(query);
    return ok;
}

const AstQuery *query_of_relation(const AstRelation *name, AstNames columns, Arena *arena, Error *err) {
    uint32_t count = MAX(columns.count, 1);
    struct {
        AstQuery query;
        AstFrom from, *from_list[1];
    } *tree = arena_zeroed(arena, 1, sizeof *tree, err);
    AstTarget *targets = tree != NULL ? ARENA_ARRAY(arena, AstTarget, count, err) : NULL;
    Ast *exprs = targets != NULL ? ARENA_ARRAY(arena, Ast, count, err) : NULL;
    if (exprs == NULL)
        return NULL;
    exprs[0].kind = AST_STAR;
    for (uint32_t i = 0; i < columns.count; i++)
        exprs[i] = (Ast){AST_COLUMN, .position = columns.items[i].position, .column = {.name = columns.items[i].text}};
    for (uint32_t i = 0; i < count; i++)
        targets[i].expr = &exprs[i];
    tree->from = (AstFrom){FROM_TABLE, name->position, .table = *name};
    tree->from_list[0] = &tree->from;
    tree->query.select = (AstSelect){.targets = targets, .target_count = count, .from = {tree->from_list, 1}};
    return &tree->query;
}

bool add_input(const Execution *x, const Source *source, Error *err) {
    const NamedInput *input = arena_copy(x->arena, &(NamedInput){source, x->scope->inputs}, sizeof *input, err);
    if (input != NULL)
        x->scope->inputs = input;
    return input != NULL;
}

const AstQuery *query_of_source(const Execution *x, const Source *source, Error *err) {
    return add_input(x, source, err)
               ? query_of_relation(&(AstRelation){INPUT_SCHEMA, source->name}, (AstNames){0}, x->arena, err)
               : NULL;
}

const char *target_sql(const Execution *x, const char *table, Error *err) {
    const char *name = sql_quote_name(table, x->arena, err);
    return name != NULL ? arena_printf(x->arena, err, "%s.%s", x->temporary ? TEMPORARY_SCHEMA : "public", name) : NULL;
}
