/* INSERT ... ON CONFLICT. There is no index to probe for each row, so it works on sets: the proposed rows are kept as
 * `excluded`, an UPDATE joins them to the rows that they conflict with, and an anti join finds those to insert. */
#include "sql/bind/lookup.h"
#include "sql/parse/parser.h"
#include "sql/samples/sql_writer.h"
#include "sql/statements/spool.h"
#include "sql/statements/write.h"
#include "storage/write/constraints.h"

#define SQLSTATE_INVALID_COLUMN_REFERENCE "42P10"

/* A key on which rows may conflict. */
typedef struct {
    const uint32_t *columns;
    uint32_t count;
    bool is_series; /* The series key and the time, in which NULLs are equal. */
} Arbiter;

typedef struct {
    Execution *x;
    const Table *table;
    const Schema *schema;
    Arbiter *arbiters;
    uint32_t arbiter_count;
    Spool *excluded;
} Upsert;

static bool names_exactly(const Schema *schema, AstNames names, Arbiter arbiter) {
    uint32_t columns_named = 0, names_used = 0;
    for (uint32_t i = 0; i < arbiter.count; i++) {
        uint32_t before = names_used;
        for (uint32_t j = 0; j < names.count; j++)
            names_used += strcmp(schema->columns[arbiter.columns[i]].name, names.items[j].text) == 0;
        columns_named += names_used > before;
    }
    return columns_named == arbiter.count && names_used == names.count;
}

/* `name` is NULL for the series key. */
static bool offer_arbiter(Upsert *upsert, Arbiter arbiter, const char *name, Error *err) {
    const AstConflict *conflict = upsert->x->ast->conflict;
    bool wanted =
        conflict->constraint.text != NULL ? name != NULL && strcmp(name, conflict->constraint.text) == 0
        : conflict->columns.count > 0
            ? upsert->arbiter_count == 0 && names_exactly(upsert->schema, conflict->columns, arbiter)
            : name == NULL || !unique_is_implied(upsert->schema, &(UniqueSchema){name, arbiter.columns, arbiter.count});
    return !wanted || ARENA_PUSH(upsert->x->arena, upsert->arbiters, upsert->arbiter_count, arbiter, err);
}

static bool offer_series(Upsert *upsert, Error *err) {
    const Schema *schema = upsert->schema;
    uint32_t *columns = ARENA_ARRAY(upsert->x->arena, uint32_t, schema->key_count + 1, err);
    if (columns == NULL)
        return false;
    for (uint32_t i = 0; i < schema->key_count; i++)
        columns[i] = schema->keys[i];
    columns[schema->key_count] = (uint32_t)schema->time;
    return offer_arbiter(upsert, (Arbiter){columns, schema->key_count + 1, true}, NULL, err);
}

static bool check_arbiters(const Upsert *upsert, Error *err) {
    const AstConflict *conflict = upsert->x->ast->conflict;
    if (upsert->arbiter_count == 0 && conflict->constraint.text != NULL) {
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "constraint \"%s\" for table \"%s\" does not exist",
                  conflict->constraint.text, upsert->schema->name);
    } else if (upsert->arbiter_count == 0 && (conflict->columns.count > 0 || conflict->update != NULL)) {
        error_set(err, SQLSTATE_INVALID_COLUMN_REFERENCE,
                  "there is no unique constraint matching the ON CONFLICT specification");
        error_hint(err, "Name the columns of a PRIMARY KEY or UNIQUE constraint, or the series key and the time.");
    } else if (upsert->arbiter_count > 1 && conflict->update != NULL) {
        error_set(err, SQLSTATE_SYNTAX_ERROR, "ON CONFLICT DO UPDATE must name one of the table's keys");
        error_hint(err, "For example, ON CONFLICT (column_name).");
    } else {
        return true;
    }
    return error_at(err, conflict->position);
}

static bool find_arbiters(Upsert *upsert, Error *err) {
    const Schema *schema = upsert->schema;
    AstNames named = upsert->x->ast->conflict->columns;
    for (uint32_t i = 0; i < named.count; i++)
        if (lookup_column(schema, named.items[i], err) == NO_COLUMN)
            return false;
    if (schema->time != NO_COLUMN && !offer_series(upsert, err))
        return false;
    for (uint32_t i = 0; i < schema->unique_count; i++) {
        const UniqueSchema *unique = &schema->uniques[i];
        if (!offer_arbiter(upsert, (Arbiter){unique->columns, unique->column_count}, unique->name, err))
            return false;
    }
    return check_arbiters(upsert, err);
}

/* Keeps rows as the table would store them, since rounding can make keys equal. */
typedef struct {
    Sink sink;
    const Upsert *upsert;
    const uint32_t *origins;
} Proposer;

static bool propose_rows(Sink *self, Worker *worker, Batch *batch, Error *err) {
    const Proposer *proposer = (const Proposer *)self;
    Batch rows = {batch->rows, batch->column_count, ARENA_ARRAY(&worker->scratch, Vector, batch->column_count, err)};
    const Schema *schema = proposer->upsert->schema;
    if (rows.columns == NULL)
        return false;
    for (uint32_t i = 0; i < rows.column_count; i++) {
        rows.columns[i] = *vector_load(&batch->columns[proposer->origins[i]]);
        /* A row that the table cannot hold is an error, even if a conflict would have kept it out. */
        if (!constraints_check(schema, i, &rows.columns[i], rows.rows, err))
            return false;
    }
    return batch_fit_scales(schema, &rows, &worker->scratch, err) && spool_add(proposer->upsert->excluded, &rows, err);
}

static bool propose(Upsert *upsert, const QueryPlan *plan, const uint32_t *origins, Error *err) {
    Execution *x = upsert->x;
    const Schema *schema = upsert->schema;
    Field *fields = ARENA_ARRAY(x->arena, Field, schema->column_count, err);
    if (fields == NULL || (upsert->excluded = spool_create(x, "excluded", err)) == NULL)
        return false;
    for (uint32_t i = 0; i < schema->column_count; i++)
        fields[i] = (Field){schema->columns[i].name, schema->columns[i].type};
    upsert->excluded->source.fields = fields;
    upsert->excluded->source.field_count = schema->column_count;
    Proposer proposer = {{.name = "Propose", .ordered = true, .take = propose_rows}, upsert, origins};
    return execute_plan(x, plan, &proposer.sink, &(uint64_t){0}, err) && add_input(x, &upsert->excluded->source, err);
}

/* In the SQL below, the proposed rows are `excluded`, with columns c0, c1, ... and then `n`, their order. */

static void write_columns(SqlWriter *sql, const uint32_t *columns, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        SQL_WRITE(sql, "%sc%u", i > 0 ? ", " : "", columns != NULL ? columns[i] : i);
}

/* Such rows conflict with none. */
static void write_has_null(SqlWriter *sql, Arbiter arbiter) {
    SQL_WRITE(sql, "(false");
    for (uint32_t i = 0; i < arbiter.count && !arbiter.is_series; i++)
        SQL_WRITE(sql, " OR c%u IS NULL", arbiter.columns[i]);
    SQL_WRITE(sql, ")");
}

/* Plain equality lets the scan skip blocks, so it is used wherever no NULL has been proposed. */
static bool may_equal_null(const Upsert *upsert, Arbiter arbiter, uint32_t column) {
    const KeptRows *rows = &upsert->excluded->rows;
    for (size_t i = 0; arbiter.is_series && i < rows->count; i++)
        if (rows->batches[i].columns[column].nulls != NULL)
            return true;
    return false;
}

/* With `numbered`, the proposed rows have the names above, and else those of the table. */
static void write_match(SqlWriter *sql, const Upsert *upsert, Arbiter arbiter, const char *table, bool numbered) {
    for (uint32_t i = 0; i < arbiter.count; i++) {
        uint32_t column = arbiter.columns[i];
        SQL_WRITE(sql, "%s", i > 0 ? " AND " : "");
        sql_write_quoted(sql, table, '"');
        SQL_WRITE(sql, ".");
        sql_write_quoted(sql, upsert->schema->columns[column].name, '"');
        SQL_WRITE(sql, " %s excluded.", may_equal_null(upsert, arbiter, column) ? "IS NOT DISTINCT FROM" : "=");
        if (numbered)
            SQL_WRITE(sql, "c%u", column);
        else
            sql_write_quoted(sql, upsert->schema->columns[column].name, '"');
    }
}

static void write_from(SqlWriter *sql, const Upsert *upsert) {
    SQL_WRITE(sql, " FROM (SELECT *, row_number() OVER () FROM excluded) AS excluded (");
    write_columns(sql, NULL, upsert->schema->column_count);
    SQL_WRITE(sql, ", n)");
}

static bool bind_over_excluded(const Upsert *upsert, SqlWriter *sql, QueryPlan *plan, Error *err) {
    const Execution *x = upsert->x;
    const char *text = sql_finish(sql, x->arena);
    AstQuery *query = text != NULL ? parse_query_text(text_of(text), x->arena, err) : NULL;
    AstCte *cte = query != NULL ? ARENA_NEW(x->arena, AstCte, err) : NULL;
    if (cte == NULL || (cte->query = (AstQuery *)query_of_source(x, &upsert->excluded->source, err)) == NULL)
        return false;
    cte->name.text = "excluded";
    query->ctes = cte;
    query->cte_count = 1;
    BindContext context = bind_context(x);
    context.trusted = true;
    return bind_query(&context, query, plan, err);
}

static bool refuse_repeat(Sink *self, Worker *worker, Batch *batch, Error *err) {
    error_set(err, SQLSTATE_CARDINALITY_VIOLATION, "ON CONFLICT DO UPDATE command cannot affect row a second time");
    return error_hint(err, "Several of the rows to insert have the same key. Group them, or use DISTINCT ON.");
}

static bool check_distinct(const Upsert *upsert, Execution *step, Error *err) {
    if (upsert->excluded->row_count < 2)
        return true;
    SqlWriter sql = sql_writer(step->session, err);
    SQL_WRITE(&sql, "SELECT 1");
    write_from(&sql, upsert);
    SQL_WRITE(&sql, " WHERE NOT ");
    write_has_null(&sql, upsert->arbiters[0]);
    SQL_WRITE(&sql, " GROUP BY ");
    write_columns(&sql, upsert->arbiters[0].columns, upsert->arbiters[0].count);
    SQL_WRITE(&sql, " HAVING count(*) > 1");
    QueryPlan plan;
    Sink sink = {.name = "Check", .ordered = true, .take = refuse_repeat};
    return bind_over_excluded(upsert, &sql, &plan, err) && execute_plan(step, &plan, &sink, &(uint64_t){0}, err);
}

/* The rows that conflict with no stored row, nor with an earlier one among them. `again` leaves out those that cannot
 * conflict at all, which the first round has inserted. */
static bool bind_new_rows(const Upsert *upsert, const char *table, bool again, QueryPlan *plan, Error *err) {
    const Arbiter *arbiters = upsert->arbiters, *end = arbiters + upsert->arbiter_count;
    SqlWriter sql = sql_writer(upsert->x->session, err);
    SQL_WRITE(&sql, "SELECT ");
    write_columns(&sql, NULL, upsert->schema->column_count);
    write_from(&sql, upsert);
    SQL_WRITE(&sql, " WHERE (%s", again ? "false" : "true");
    for (const Arbiter *arbiter = arbiters; again && arbiter < end; arbiter++) {
        SQL_WRITE(&sql, " OR NOT ");
        write_has_null(&sql, *arbiter);
    }
    SQL_WRITE(&sql, ")");
    for (const Arbiter *arbiter = arbiters; arbiter < end; arbiter++) {
        SQL_WRITE(&sql, " AND NOT EXISTS (SELECT FROM %s AS stored WHERE ", table);
        write_match(&sql, upsert, *arbiter, "stored", true);
        SQL_WRITE(&sql, ")");
    }
    bool may_repeat = upsert->x->ast->conflict->update == NULL && upsert->excluded->row_count > 1;
    for (const Arbiter *arbiter = arbiters; may_repeat && arbiter < end; arbiter++) {
        SQL_WRITE(&sql, arbiter == arbiters ? " QUALIFY (" : " AND (");
        write_has_null(&sql, *arbiter);
        SQL_WRITE(&sql, " OR n = min(n) OVER (PARTITION BY ");
        write_columns(&sql, arbiter->columns, arbiter->count);
        SQL_WRITE(&sql, "))");
    }
    SQL_WRITE(&sql, " ORDER BY n");
    return bind_over_excluded(upsert, &sql, plan, err);
}

static bool update_conflicting(const Upsert *upsert, Execution step, Error *err) {
    AstStatement update = *step.ast->conflict->update;
    SqlWriter sql = sql_writer(step.session, err);
    write_match(&sql, upsert, upsert->arbiters[0], string_or(update.alias.text, update.table.name), false);
    const char *text = sql_finish(&sql, step.arena);
    Ast *terms[] = {text != NULL ? parse_expression_text(text_of(text), step.arena, err) : NULL, update.where};
    Ast both = {AST_AND, .args = {terms, 2}};
    update.where = update.where != NULL ? &both : terms[0];
    step.ast = &update;
    QueryPlan plan;
    if (terms[0] == NULL || !change_bind(&step, upsert->table, NULL, &plan, err) ||
        !change_run(&step, upsert->table, &plan, err))
        return false;
    upsert->x->rows += step.rows;
    return true;
}

static bool insert_new_rows(const Upsert *upsert, Execution *step, const QueryPlan *plan, Error *err) {
    Write write;
    if (!write_begin(&write, step, upsert->table, WRITE_INSERT, err) || !write_finish(&write, plan, err))
        return false;
    upsert->x->rows += step->rows;
    return true;
}

bool insert_on_conflict(Execution *x, const Table *table, const QueryPlan *proposed, const uint32_t *origins,
                        Error *err) {
    Upsert upsert = {x, table, table_schema(table)};
    Execution step = *x; /* A profile is of the query that proposes the rows. */
    step.mode = x->mode == MODE_PROFILE ? MODE_RUN : x->mode;
    step.temporary = store_has_table(x->connection->temporary, table);
    const char *name = target_sql(&step, upsert.schema->name, err);
    QueryPlan fresh; /* Bound before the UPDATE, which may change the keys. */
    if (name == NULL || !find_arbiters(&upsert, err) || !propose(&upsert, proposed, origins, err) ||
        !bind_new_rows(&upsert, name, false, &fresh, err))
        return false;
    if (x->ast->conflict->update != NULL &&
        !(check_distinct(&upsert, &step, err) && update_conflicting(&upsert, step, err)))
        return false;
    if (!insert_new_rows(&upsert, &step, &fresh, err))
        return false;
    /* With several keys, a row may have given way to one that was not inserted either. */
    while (upsert.arbiter_count > 1 && step.rows > 0 && x->rows < upsert.excluded->row_count)
        if (!scope_refresh(x->scope, err) || !bind_new_rows(&upsert, name, true, &fresh, err) ||
            !insert_new_rows(&upsert, &step, &fresh, err))
            return false;
    return true;
}
