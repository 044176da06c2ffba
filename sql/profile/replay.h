/* What the library hands to the simulator, and gets back. Both come from one build, so structs go as they are.
 *
 *     first input:   a Replay; the statement, the user and the file root, each with a NUL; then for each parameter its
 *                    Type and Value, and the bytes of a TEXT
 *     second input:  the tables, from `catalog_export`
 *     the report:    a ReplayedOperator for each operator
 */
#pragma once
#include "sql/session/session.h"

#define SIMULATOR_NAME "counterdb-simulate"

/* The simulator has one more account, for what is nobody's. */
enum { MAX_SIMULATED_OPERATORS = 255, REPLAY_VERSION = 1 };

typedef struct {
    uint32_t version, size; /* REPLAY_VERSION and this struct's size, against a simulator left from another release. */
    pid_t parent;
    int64_t now;
    size_t memory_limit;
    FileAccess file_access;
    uint32_t parameter_count;
    Settings settings;
} Replay;

typedef struct {
    int32_t parent, plan_kind;
    uint64_t rows_in, rows_out;
} ReplayedOperator;
