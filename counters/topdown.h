/* Top-down analysis (Yasin, ISPASS 2014): what became of each slot in which the core could have started an operation.
 *
 * Each CPU has a model, made from tables/topdown.tsv. It says which events to count, and turns their counts into
 * shares. Recordings, profiles and the choice of events all go through it. */
#pragma once
#include "counters/counters.h"

/* Level 1, then two children for each of its first four. */
typedef enum {
    NODE_RETIRING,
    NODE_BAD_SPECULATION,
    NODE_FRONTEND_BOUND,
    NODE_BACKEND_BOUND,
    NODE_SMT_CONTENTION,
    NODE_HEAVY_OPERATIONS,
    NODE_LIGHT_OPERATIONS,
    NODE_BRANCH_MISPREDICTS,
    NODE_MACHINE_CLEARS,
    NODE_FETCH_LATENCY,
    NODE_FETCH_BANDWIDTH,
    NODE_MEMORY_BOUND,
    NODE_CORE_BOUND,
    TOPDOWN_NODES
} TopdownNode;

enum { MAIN_NODES = NODE_BACKEND_BOUND + 1, FIRST_CHILD_NODE = NODE_HEAVY_OPERATIONS };

/* The other child follows it, and has the rest of the parent's share. */
static inline TopdownNode topdown_first_child(TopdownNode parent) { return FIRST_CHILD_NODE + 2 * parent; }
/* A node of level 1 is its own. */
static inline TopdownNode topdown_parent(TopdownNode node) {
    return node < (TopdownNode)FIRST_CHILD_NODE ? node : (node - FIRST_CHILD_NODE) / 2;
}
const char *topdown_name(TopdownNode node);
/* What a large share usually means, and what helps. */
const char *topdown_meaning(TopdownNode node);

enum { MOST_MODEL_EVENTS = 32, MOST_MODEL_TERMS = 32, MOST_MODEL_STEPS = 256 };

/* One instruction of a stack machine. */
typedef struct {
    char operation;
    uint8_t index; /* Of an event or a term. */
    double number;
} ModelStep;

typedef struct {
    const Cpu *cpu;
    Text events[MOST_MODEL_EVENTS], terms[MOST_MODEL_TERMS];
    uint32_t needs[MOST_MODEL_TERMS]; /* For each term, a bit for each event that should be counted for it. */
    int8_t nodes[TOPDOWN_NODES];      /* Each one's term, or -1. */
    ModelStep steps[MOST_MODEL_STEPS];
    size_t event_count, term_count, step_count;
} TopdownModel;

/* False if the CPU has none, or is NULL. `has_smt` changes only what should be counted. */
bool topdown_model(const Cpu *cpu, bool has_smt, TopdownModel *out);
/* A bit for each of the model's events that the levels up to this one need. */
uint32_t topdown_events(const TopdownModel *model, int level);
/* Which of them a name stands for, as perf or the recorder spells it; or -1. */
int topdown_event_named(const TopdownModel *model, Text name);
/* The same, or else by its code on the model's CPU, which covers raw codes and other names for an event. */
int topdown_find_event(const TopdownModel *model, Text name);

typedef struct {
    double shares[TOPDOWN_NODES]; /* From 0 to 1. NaN where events are missing. */
    uint32_t used;                /* A bit for each event that went into them. */
} Topdown;

/* `counts` has one for each of the model's events, with NaN for those that were not counted. */
Topdown topdown_compute(const TopdownModel *model, const double *counts);
/* The deepest node on the path that costs most; TOPDOWN_NODES unless level 1 is whole. */
TopdownNode topdown_bottleneck(const Topdown *topdown);
