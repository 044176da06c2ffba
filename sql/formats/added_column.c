#include "sql/formats/format.h"

bool column_is_to_be_added(const Schema *schema, const AddedColumn *column) {
    return schema_find_column(schema, column->name) == NO_COLUMN &&
           schema_find_column(schema, column->needs) != NO_COLUMN;
}

const char *add_column_sql(const AddedColumn *column, const char *quoted_table, size_t step, Arena *arena, Error *err) {
    return step == 0 ? arena_printf(arena, err, "ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s %s", quoted_table,
                                    column->name, column->type)
                     : arena_printf(arena, err, "UPDATE %s SET %s = %s WHERE %s IS NULL", quoted_table, column->name,
                                    column->fill, column->name);
}
