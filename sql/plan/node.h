/* What the planner knows of each kind of node. Its passes have rules of their own for a few kinds, and treat all others
 * by their class alone. */
#pragma once
#include "sql/plan/line.h"

/* How a node takes its input's rows. */
typedef enum {
    TAKES_NOTHING,     /* It is a leaf. */
    TAKES_ROWS_SINGLY, /* What it makes of one row does not depend on the others, so filters may move past it. */
    TAKES_IN_ORDER,    /* It passes rows on, but must see them in order: its operator has a `flush`. */
    TAKES_SERIALLY,    /* Likewise, but on one thread, which needs no `flush`. */
    TAKES_ALL          /* It gives no row until it has them all: its operator sets `keeps_rows`. */
} Intake;

/* Which columns a node gives besides those that it makes. */
typedef enum {
    PASSES_NOTHING,
    PASSES_COLUMNS, /* Its input's. */
    PASSES_ROWS     /* Its input's, and in its input's rows: each at most once, in their order and their morsels. */
} Passage;

/* Any of the functions may be NULL. One that returns false ends the visit. */
typedef struct {
    SlotVisitor *expr;
    bool (*made)(ColumnId id, void *context);
    bool (*read)(ColumnId id, void *context); /* Columns that it names outside expressions. */
    void *context;
} PartVisitor;

/* For a class's `parts`. The first passes over NULL expressions. */
bool visit_exprs(const PartVisitor *visitor, Expr **exprs, size_t count);
bool visit_made(const PartVisitor *visitor, const ColumnId *ids, size_t count);
bool visit_read(const PartVisitor *visitor, const ColumnId *ids, size_t count);

typedef struct {
    const char *name; /* For EXPLAIN and profiles. */
    Intake intake;
    Passage passage;
    /* Shows the visitor every expression and every ColumnId of the node's own struct. NULL if it has none. */
    bool (*parts)(Plan *node, const PartVisitor *visitor);
    /* Writes what follows the name in EXPLAIN; or NULL. */
    void (*describe)(PlanLine *line, const Plan *node);
    double fan_out; /* A guess at the rows that it gives for each that it takes. */
} NodeClass;

/* A macro, so that leaving a field out does not compile. */
#define NODE_CLASS(name, intake, passage, parts, describe, fan_out) \
    { name, intake, passage, parts, describe, fan_out }

#define DECLARE_NODE_CLASS(kind, name) extern const NodeClass name##_node;
PLAN_NODES(DECLARE_NODE_CLASS)

const NodeClass *node_class(const Plan *node);
static inline bool node_visit(const Plan *node, PartVisitor visitor) {
    return node_class(node)->parts == NULL || node_class(node)->parts((Plan *)node, &visitor);
}
/* Whether a condition on its first input's columns means the same above the node as beneath it. */
static inline bool node_commutes_with_filters(const Plan *node) {
    return node_class(node)->intake == TAKES_ROWS_SINGLY && node_class(node)->passage != PASSES_NOTHING &&
           !(node->kind == PLAN_JOIN && join_tracks_right(node->join.kind));
}
