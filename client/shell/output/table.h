/* Results as aligned tables. Rows are read and drawn a thousand at a time, so a result may be of any size. */
#pragma once
#include "client/shell/shell.h"

/* Fitted to the terminal, if there is one, by wrapping text; or as a record for each row, as \x says.
 * A digest is for a glance: its numbers are rounded, and it has no empty columns and no count of rows. */
bool table_print(Shell *shell, counterdb_result *result, bool is_digest, counterdb_error *error);
bool table_print_markdown(Shell *shell, counterdb_result *result, counterdb_error *error);

static inline bool is_number_type(counterdb_type type) {
    return type >= COUNTERDB_SMALLINT && type <= COUNTERDB_DOUBLE;
}
