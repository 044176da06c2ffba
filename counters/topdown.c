/* The tree of top-down analysis. topdown_model.c has the formulas. */
#include "counters/topdown.h"
#include <math.h>

static const struct {
    char name[20];
    double threshold; /* Intel's: below it, a loss of this kind is usual. */
    char meaning[160];
} nodes[TOPDOWN_NODES] = {
    {"retiring", 0,
     "Most slots do useful work. To go faster, do less of it: a better algorithm, or vector instructions."},
    {"bad_speculation", 0.15,
     "Work is thrown away, mostly after mispredicted branches. Sort the data, or compute without branching."},
    {"frontend_bound", 0.15,
     "The core waits for instructions. The hot code is large, or jumps often: try profile-guided optimization."},
    {"backend_bound", 0.2,
     "Operations wait for data or for an execution unit. Cache misses are the usual cause: look at those first."},
    {"smt_contention", 0.2, "The core's other thread took these slots. Give this one a core to itself."},
    {"heavy_operations", 0,
     "Many instructions are split into several operations, or run as microcode. Look for denormals, gathers and "
     "short string moves."},
    {"light_operations", 0,
     "The core is busy with simple instructions. To go faster, run fewer: a better algorithm, or vector instructions."},
    {"branch_mispredicts", 0, "Branches go the unexpected way. Sort the data, or compute without branching."},
    {"machine_clears", 0,
     "The pipeline is flushed for other reasons than branches: lines that threads share, or code that is rewritten."},
    {"fetch_latency", 0,
     "Instructions arrive late, after misses in their cache or TLB, or after jumps. Try profile-guided optimization, "
     "and huge pages for code."},
    {"fetch_bandwidth", 0,
     "Instructions are decoded too slowly. Hot loops outgrow the cache of decoded operations, or take many branches."},
    {"memory_bound", 0,
     "Loads and stores wait for caches and memory. Make the data smaller, read it in order, or prefetch it."},
    {"core_bound", 0,
     "Operations wait for each other or for one unit, such as the divider. Break up long chains of dependence."},
};

const char *topdown_name(TopdownNode node) { return nodes[node].name; }

const char *topdown_meaning(TopdownNode node) { return nodes[node].meaning; }

/* Retiring is no loss, so it is the bottleneck only if all the losses are usual. */
TopdownNode topdown_bottleneck(const Topdown *topdown) {
    const double *shares = topdown->shares;
    TopdownNode worst = NODE_RETIRING;
    for (TopdownNode node = 0; node < (TopdownNode)FIRST_CHILD_NODE; node++) {
        if (node < (TopdownNode)MAIN_NODES && isnan(shares[node]))
            return TOPDOWN_NODES;
        if (shares[node] > nodes[node].threshold && (worst == NODE_RETIRING || shares[node] > shares[worst]))
            worst = node;
    }
    TopdownNode child = topdown_first_child(worst);
    if (worst == NODE_SMT_CONTENTION || isnan(shares[child]))
        return worst;
    return shares[child] >= shares[child + 1] ? child : child + 1;
}
