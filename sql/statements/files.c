/* The statements that read and write files: COPY, IMPORT, CHECKPOINT and BACKUP. */
#include "sql/bind/lookup.h"
#include "sql/formats/binary_copy.h"
#include "sql/import/import.h"
#include "sql/io/copy.h"
#include "sql/io/keep.h"
#include "sql/statements/execution.h"
#include "storage/disk/disk.h"

static bool file_options(const Execution *x, FileOptions *out, Error *err) {
    AstOptions options = x->ast->options;
    FileOption *items = ARENA_ARRAY(x->arena, FileOption, options.count, err);
    for (uint32_t i = 0; items != NULL && i < options.count; i++)
        items[i] = (FileOption){options.items[i].name.text, options.items[i].value, options.items[i].name.position};
    *out = (FileOptions){items, options.count};
    return items != NULL;
}

static bool choose_fields(const Execution *x, const Schema *schema, Copy *copy, Error *err) {
    AstNames named = x->ast->columns;
    copy->field_count = named.count > 0 ? named.count : schema->column_count;
    Field *fields = ARENA_ARRAY(x->arena, Field, copy->field_count, err);
    bool *required = fields != NULL ? ARENA_ARRAY(x->arena, bool, copy->field_count, err) : NULL;
    for (uint32_t i = 0; required != NULL && i < copy->field_count; i++) {
        int32_t index = named.count > 0 ? lookup_column(schema, named.items[i], err) : (int32_t)i;
        if (index == NO_COLUMN)
            return false;
        fields[i] = (Field){schema->columns[index].name, schema->columns[index].type};
        required[i] = schema->columns[index].not_null || index == schema->time;
    }
    copy->fields = fields;
    copy->required = required;
    return required != NULL;
}

static const Source *copy_source(const Execution *x, const Table *table, Files *files, Error *err) {
    Copy copy = {.path = x->ast->path, .files = files, .session = x->session, .arena = x->arena};
    return table != NULL && file_options(x, &copy.options, err) && choose_fields(x, table_schema(table), &copy, err)
               ? (is_binary_copy(&copy) ? binary_copy_from : copy_from)(&copy, err)
               : NULL;
}

/* Checks the statement, and saves any stream or pipe. No snapshot is held meanwhile, for that may take hours. */
static bool receive_input(const Execution *x, Files *files, Error *err) {
    Session session = *x->session;
    session.catalog = store_latest(x->connection->database->store, session.cancel, err);
    bool ok =
        session.catalog != NULL && copy_source(x, lookup_table(&session, &x->ast->table, err), files, err) != NULL;
    catalog_release(session.catalog);
    return ok && files_keep(x->session, files, x->arena, err);
}

bool execute_copy_from(Execution *x, Error *err) {
    Files files = {0};
    bool has_turn = x->temporary || execution_writes(x) != NULL;
    if (execution_runs(x) && !((has_turn || receive_input(x, &files, err)) && execution_start_writing(x, err)))
        return false;
    const Table *table = lookup_table(x->session, &x->ast->table, err);
    const Source *source = copy_source(x, table, &files, err);
    return source != NULL && insert_source(x, table, source, err);
}

/* A read-only transaction may write a file, as in PostgreSQL; a read-only user may not. */
static bool may_write_files(const Execution *x, Error *err) {
    return x->session->access != ACCESS_READ_ONLY || execution_may_write(x, err);
}

bool execute_copy_to(Execution *x, Error *err) {
    const AstStatement *ast = x->ast;
    const AstQuery *query =
        ast->query != NULL ? ast->query : query_of_relation(&ast->table, ast->columns, x->arena, err);
    BindContext context = bind_context(x);
    QueryPlan plan;
    if (query == NULL || !bind_query(&context, query, &plan, err))
        return false;
    if (!execution_runs(x))
        return execute_plan(x, &plan, &(Sink){.name = "Copy"}, &x->rows, err);
    Copy copy = {.path = ast->path,
                 .fields = plan.fields,
                 .field_count = plan.root->outputs.count,
                 .session = x->session,
                 .arena = x->arena};
    if ((ast->path != NULL && !may_write_files(x, err)) || !file_options(x, &copy.options, err))
        return false;
    Sink *sink = copy_to(&copy, err);
    bool ok = sink != NULL && execute_plan(x, &plan, sink, &x->rows, err);
    copy_to_close(sink);
    return ok;
}

static bool import_start_writing(const Import *import, Error *err) {
    return execution_start_writing(import->context, err);
}

static const Schema *import_find_table(const Import *import, const char *name) {
    const Table *table = catalog_find_table(import->session->catalog, name);
    return table != NULL ? table_schema(table) : NULL;
}

static bool import_execute(const Import *import, const char *sql, Sink *sink, Error *err) {
    const Execution *x = import->context;
    return execute_sql(x, sql, NULL, sink, err) && scope_refresh(x->scope, err);
}

static bool import_insert(const Import *import, const char *name, const Source *source, uint64_t *rows, Error *err) {
    Execution x = *(const Execution *)import->context;
    const Table *table = lookup_table(x.session, &(AstRelation){.name = name}, err);
    bool ok = table != NULL && insert_source(&x, table, source, err) && scope_refresh(x.scope, err);
    *rows = x.rows;
    return ok;
}

bool execute_import(Execution *x, Error *err) {
    const AstRelation *table = &x->ast->table;
    if (!is_public(table) && (!scope_refresh(x->scope, err) || lookup_table(x->session, table, err) == NULL))
        return false;
    if (table->schema != NULL && is_public(table) &&
        is_temporary(temporary_catalog(x->connection), &(AstRelation){.name = table->name}))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "cannot import into \"%s\" while a temporary table hides it", table->name);
    Import import = {.path = x->ast->path,
                     .table = table->name,
                     .session = x->session,
                     .arena = x->arena,
                     .context = x,
                     .start_writing = import_start_writing,
                     .find_table = import_find_table,
                     .execute = import_execute,
                     .insert = import_insert};
    ImportResult result = {0};
    if (!file_options(x, &import.options, err) || !import_run(&import, &result, err))
        return false;
    x->rows = result.rows;
    session_notice(x->session, "%s", result.summary);
    return true;
}

bool execute_checkpoint(Execution *x, Error *err) {
    return may_write_files(x, err) && block_commit_group(x->connection, err) &&
           store_checkpoint(x->connection->database->store, x->session->cancel, err);
}

/* Only for the owner, since a backup holds the users' password verifiers. */
bool execute_backup(Execution *x, Error *err) {
    if (!x->session->is_owner)
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied: only the owner can make a backup");
    const char *directory = session_file_path(x->session, x->ast->path, x->arena, err);
    return directory != NULL && block_commit_group(x->connection, err) &&
           store_backup(x->connection->database->store, directory, x->session->cancel, err);
}
