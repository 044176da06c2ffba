#include "sql/sys/server_table.h"
#include "sql/statements/state.h"
#include "storage/disk/disk.h"

static bool list_server(const Source *source, const Session *session, RowList *rows, Error *err) {
    const Database *database = session->database;
    CheckpointStatus checkpoint = store_last_checkpoint(database->store);
    Value row[] = {value_of_int((int64_t)database->budget.used),
                   value_of_int((int64_t)database->budget.limit),
                   value_of_int(database->commits),
                   value_of_int(database->rows_written),
                   value_of_int(database->write_wait_ns),
                   {.as.i = checkpoint.ended, .null = checkpoint.ended == 0},
                   value_of_string(error_is_set(&checkpoint.failure) ? checkpoint.failure.message : NULL)};
    return row_list_add(rows, row, err);
}

static const Field server_fields[] = {{"memory_used", TYPE_BIGINT},   {"memory_limit", TYPE_BIGINT},
                                      {"commits", TYPE_BIGINT},       {"rows_written", TYPE_BIGINT},
                                      {"write_wait_ns", TYPE_BIGINT}, {"last_checkpoint", TYPE_TIMESTAMP},
                                      {"checkpoint_error", TYPE_TEXT}};

const SystemTable server_tables[] = {{"server", "Memory, commits and checkpoints since the database was opened.",
                                      SYSTEM_FIELDS(server_fields), .list = list_server},
                                     {0}};
