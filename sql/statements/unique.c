/* PRIMARY KEY and UNIQUE. There is no index: after a write, a query looks for duplicates among the rows whose keys lie
 * between the least and the greatest written, so that block bounds rule out most of the table. */
#include "sql/parse/parser.h"
#include "sql/statements/write.h"
#include "storage/base/value_text.h"

static bool has_column(const UniqueSchema *unique, uint32_t column) {
    for (uint32_t i = 0; i < unique->column_count; i++)
        if (unique->columns[i] == column)
            return true;
    return false;
}

bool unique_is_implied(const Schema *schema, const UniqueSchema *unique) {
    bool implied = schema->time != NO_COLUMN && has_column(unique, (uint32_t)schema->time);
    for (uint32_t i = 0; implied && i < schema->key_count; i++)
        implied = has_column(unique, schema->keys[i]);
    return implied;
}

static bool own_text(Datum *datum, const Datum *before, Arena *arena, Error *err) {
    return datum->text.data == before->text.data ||
           (datum->text.data = arena_copy(arena, datum->text.data, datum->text.size, err)) != NULL;
}

static bool widen(WrittenRange *range, const Vector *vector, Arena *arena, Error *err) {
    WrittenRange before = *range;
    for (uint32_t i = 0; i < vector->size; i++) {
        Value value = vector_value(vector, i);
        if (!value.null && (!range->known || datum_compare(vector->type, value.as, range->min) < 0))
            range->min = value.as;
        if (!value.null && (!range->known || datum_compare(vector->type, value.as, range->max) > 0))
            range->max = value.as;
        range->known |= !value.null;
    }
    return !type_is_varlen(vector->type) ||
           (own_text(&range->min, &before.min, arena, err) && own_text(&range->max, &before.max, arena, err));
}

bool ranges_widen(WrittenRange *ranges, const Schema *schema, Batch *batch, Arena *arena, Error *err) {
    for (uint32_t i = 0; i < schema->column_count; i++)
        if (ranges[i].wanted && !widen(&ranges[i], vector_load(&batch->columns[i]), arena, err))
            return false;
    return true;
}

typedef struct {
    Sink sink;
    const UniqueSchema *unique;
    const char *columns;
} DuplicateReporter;

static bool report_duplicate(Sink *self, Worker *worker, Batch *batch, Error *err) {
    const DuplicateReporter *reporter = (const DuplicateReporter *)self;
    const char *key = "";
    for (uint32_t i = 0; i < batch->column_count; i++) {
        Vector *column = &batch->columns[i];
        char buffer[DATUM_TEXT_MAX];
        Text value = datum_format(column->type, vector_row(column, 0).as, buffer);
        key = arena_printf(&worker->scratch, err, "%s%s%.*s", key, i > 0 ? ", " : "", TEXT_ARGS(value));
        if (key == NULL)
            return false;
    }
    error_set(err, SQLSTATE_UNIQUE_VIOLATION, "duplicate key value violates unique constraint \"%s\"",
              reporter->unique->name);
    return error_hint(err, "Key (%s)=(%s) occurs more than once.", reporter->columns, key);
}

/* Lists the key's columns, and the conditions on them, with a pair of parameters for each range. */
static bool describe_key(const Execution *x, const Schema *schema, const UniqueSchema *unique, bool ranged,
                         Buffer *columns, Buffer *conditions, Error *err) {
    for (uint32_t i = 0; i < unique->column_count; i++) {
        const char *name = sql_quote_name(schema->columns[unique->columns[i]].name, x->arena, err);
        if (name == NULL || !buffer_printf(columns, err, "%s%s", i > 0 ? ", " : "", name) ||
            !buffer_printf(conditions, err, "%s%s", i > 0 ? " AND " : "", name) ||
            !(ranged ? buffer_printf(conditions, err, " BETWEEN $%u AND $%u", 2 * i + 1, 2 * i + 2)
                     : buffer_printf(conditions, err, " IS NOT NULL")))
            return false;
    }
    return true;
}

static bool find_duplicate(const Execution *x, const Schema *schema, const UniqueSchema *unique,
                           const Parameters *bounds, Error *err) {
    Buffer columns = {.budget = x->session->budget}, conditions = columns;
    const char *table = target_sql(x, schema->name, err), *sql = NULL;
    if (table != NULL && describe_key(x, schema, unique, bounds != NULL, &columns, &conditions, err))
        sql = arena_printf(x->arena, err, "SELECT %s FROM %s WHERE %s GROUP BY %s HAVING count(*) > 1", columns.data,
                           table, conditions.data, columns.data);
    DuplicateReporter reporter = {{.name = "Unique", .ordered = true, .take = report_duplicate}, unique, columns.data};
    bool ok = sql != NULL && execute_sql(x, sql, bounds, &reporter.sink, err);
    buffer_reset(&columns);
    buffer_reset(&conditions);
    return ok;
}

bool unique_check(const Execution *x, const Schema *schema, const UniqueSchema *unique, const WrittenRange *ranges,
                  Error *err) {
    if (unique_is_implied(schema, unique))
        return true;
    if (ranges == NULL)
        return find_duplicate(x, schema, unique, NULL, err);
    uint32_t count = 2 * unique->column_count;
    Type *types = ARENA_ARRAY(x->arena, Type, count, err);
    Value *values = types != NULL ? ARENA_ARRAY(x->arena, Value, count, err) : NULL;
    if (values == NULL)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t column = unique->columns[i / 2];
        if (!ranges[column].known) /* Every key that was written has a NULL, and so equals no other. */
            return true;
        types[i] = schema->columns[column].type;
        values[i].as = i % 2 == 0 ? ranges[column].min : ranges[column].max;
    }
    return find_duplicate(x, schema, unique, &(Parameters){count, types, values}, err);
}
