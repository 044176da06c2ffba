#include "counters/simulate/model.h"
#include "storage/base/text_scan.h"

const Metric recorded_metrics[RECORDED_METRICS] = {METRIC_INSTRUCTIONS, METRIC_L1D_MISSES, METRIC_LLC_MISSES,
                                                   METRIC_BRANCH_MISSES, METRIC_DTLB_MISSES};

Hierarchy hierarchy_of(Model model) {
    return model == MODEL_CACHES ? geometry_of_caches() : geometry_of_tlbs_by_page_size();
}

const int64_t *simulated_count(Metric metric, const SimulatedCost *cost, Model *model) {
    *model = metric == METRIC_DTLB_MISSES || metric == METRIC_ITLB_MISSES ? MODEL_TLBS : MODEL_CACHES;
    switch (metric) {
    case METRIC_INSTRUCTIONS: return &cost->instructions;
    case METRIC_BRANCHES: return &cost->branches;
    case METRIC_BRANCH_MISSES: return &cost->branch_misses;
    case METRIC_L1D_MISSES:
    case METRIC_DTLB_MISSES: return &cost->first_data_misses;
    case METRIC_L1I_MISSES:
    case METRIC_ITLB_MISSES: return &cost->first_instruction_misses;
    case METRIC_LLC_MISSES: return &cost->last_data_misses;
    default: return NULL;
    }
}

int64_t *simulated_field(SimulatedCost *cost, Text event) {
    if (text_is(event, "Ir"))
        return &cost->instructions;
    if (text_is(event, "Bc") || text_is(event, "Bi"))
        return &cost->branches;
    if (text_is(event, "Bcm") || text_is(event, "Bim"))
        return &cost->branch_misses;
    if (text_is(event, "D1mr") || text_is(event, "D1mw"))
        return &cost->first_data_misses;
    if (text_is(event, "DLmr") || text_is(event, "DLmw"))
        return &cost->last_data_misses;
    return text_is(event, "I1mr")   ? &cost->first_instruction_misses
           : text_is(event, "ILmr") ? &cost->last_instruction_misses
                                    : NULL;
}

void simulated_add(SimulatedCost *total, int sign, const SimulatedCost *part) {
    total->instructions += sign * part->instructions;
    total->branches += sign * part->branches;
    total->branch_misses += sign * part->branch_misses;
    total->first_instruction_misses += sign * part->first_instruction_misses;
    total->first_data_misses += sign * part->first_data_misses;
    total->last_instruction_misses += sign * part->last_instruction_misses;
    total->last_data_misses += sign * part->last_data_misses;
}

bool simulation_depends_on_cpu(Text name) {
    return !text_is(name, metric_name(METRIC_INSTRUCTIONS)) && !text_starts(name, "branch");
}
