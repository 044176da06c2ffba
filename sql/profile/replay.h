/* What the library hands to the simulator, and gets back. Both come from one build, so structs go as they are.
 *
 *     first input:   a Replay; the statement, the user and the file root, each with a NUL; then for each parameter its
 *                    Type and Value, and the bytes of a TEXT
 *     second input:  the tables, from `catalog_export`
 *     the report:    a ReplayedOperator for each operator, then a SampledAccount for each such account
 */
#pragma once
#include "sql/session/session.h"

#define SIMULATOR_NAME "counterdb-simulate"

/* Callgrind's accounts: one for each operator, one for what is nobody's, then those of samples (sampling.h). */
enum {
    MAX_SIMULATED_OPERATORS = 255,
    NOBODYS_ACCOUNT = MAX_SIMULATED_OPERATORS,
    FIRST_SAMPLED_ACCOUNT,
    SIMULATED_ACCOUNTS = 768,
    MAX_SAMPLED_ACCOUNTS = SIMULATED_ACCOUNTS - FIRST_SAMPLED_ACCOUNT,
};

enum { REPLAY_VERSION = 2 };

typedef struct {
    uint32_t version, size; /* REPLAY_VERSION and this struct's size, against a simulator left from another release. */
    pid_t parent;
    int64_t now;
    size_t memory_limit;
    FileAccess file_access;
    uint32_t parameter_count;
    double share; /* Of the morsels, to be simulated. */
    Settings settings;
} Replay;

typedef struct {
    int32_t parent, plan_kind;
    uint64_t rows_in, rows_out;
} ReplayedOperator;

/* Its costs, times `weight`, belong to the operator. */
typedef struct {
    uint64_t operator_id;
    double weight;
} SampledAccount;
