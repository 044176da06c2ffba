/* Rows from outside the tables: table functions, files, system tables, a program's own data. */
#pragma once
#include "sql/exec/operator.h"
#include "sql/plan/source.h"

/* An argument of a table function, evaluated when the statement is bound. */
typedef struct {
    const char *name; /* For `name => value`; else NULL. These follow the declared ones, which have been converted. */
    Type type;
    Value value;
} SourceArg;

struct SourceCall {
    const Function *function;
    const SourceArg *args;
    uint32_t arg_count;
    const Session *session;
    Arena *arena; /* The statement's. The source lives here. */
};

/* A pointer that `run` leaves for its morsels. */
void source_set_state(Operator *op, void *state);
void *source_state(const Operator *op);
/* Whether the query uses a field. Those that it does not may be left unset in a batch. */
bool source_needs(const Operator *op, uint32_t field);
/* `batch` has a column for each field, and may be empty. */
MUST_USE bool source_emit(Operator *op, Worker *worker, Batch *batch, Error *err);

/* For sources that make a row at a time, on one thread: `list` calls `row_list_add` with a value for each field. Text
 * is copied at once. No row is emitted before `list` ends or flushes, so it may hold a lock. */
typedef struct {
    Operator *op;
    Arena arena;
    struct ListedBatch *first, *last;
} RowList;
typedef bool RowLister(const Source *source, const Session *session, RowList *rows, Error *err);
MUST_USE bool source_list_rows(Operator *op, RowLister *list, Error *err);
MUST_USE bool row_list_add(RowList *rows, const Value *values, Error *err);
MUST_USE bool row_list_flush(RowList *rows, Error *err);
