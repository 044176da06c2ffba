#include "sql/profile/sampling.h"
#include "counters/simulate/guest.h"
#include <math.h>

/* What a morsel costs an operator before any row, in rows. */
enum { ROWS_PER_MORSEL = 256 };

/* The operator of a morsel, and those above it. */
static uint32_t path_length(const Operator *op) { return op != NULL ? 1 + path_length(op->parent) : 0; }

/* NULL once strata or accounts run out. Such morsels are all simulated. */
static Stratum *find_stratum(Sampler *sampler, const Operator *op, uintptr_t kind) {
    Stratum *stratum = sampler->strata;
    for (; stratum < sampler->strata + sampler->stratum_count; stratum++)
        if (stratum->operator_id == op->id && stratum->kind == kind)
            return stratum;
    if (sampler->stratum_count == MAX_STRATA || sampler->sampled_accounts + path_length(op) > MAX_SAMPLED_ACCOUNTS)
        return NULL;
    sampler->stratum_count++;
    stratum->operator_id = op->id;
    stratum->kind = kind;
    for (; op != NULL; op = op->parent)
        stratum->operators[op->id].account = FIRST_SAMPLED_ACCOUNT + sampler->sampled_accounts++;
    return stratum;
}

/* Steps of the golden ratio spread evenly, and unlike a fixed stride do not beat with a pattern in the data. */
static bool is_chosen(uint64_t index, double share) {
    double position = (double)index * 0.6180339887498949;
    return position - floor(position) < share;
}

/* Called with a `sign` of -1 before a morsel and 1 after it, which leaves the morsel's own rows. */
static void add_rows(Stratum *stratum, const Operator *op, bool is_sampled, double sign) {
    for (; op != NULL; op = op->parent) {
        OperatorSample *sample = &stratum->operators[op->id];
        double rows = sign * (double)(op->counts->rows_in + op->counts->rows_out) + ROWS_PER_MORSEL / 2.0;
        sample->all_rows += rows;
        sample->sampled_rows += is_sampled ? rows : 0;
    }
}

static bool run_first(Stratum *stratum, const Operator *op, double share, ProfiledWork *morsel, void *context) {
    enum { USUAL_PARTITIONS = 24 };
    uint64_t before = op->counts->rows_in + op->counts->rows_out;
    bool ok = morsel(context), has_rows = op->counts->rows_in + op->counts->rows_out - before >= ROWS_PER_MORSEL;
    stratum->unscaled = 1 + (has_rows ? 0 : (uint64_t)(share * USUAL_PARTITIONS));
    return ok;
}

bool sampler_run(Sampler *sampler, const Operator *op, uintptr_t kind, ProfiledWork *morsel, void *context) {
    bool is_nested = sampler->current != NULL || sampler->is_skipping;
    Stratum *stratum = sampler->share < 1 && !is_nested ? find_stratum(sampler, op, kind) : NULL;
    if (stratum != NULL && stratum->morsels++ == 0)
        return run_first(stratum, op, sampler->share, morsel, context);
    if (stratum == NULL || stratum->morsels <= stratum->unscaled)
        return morsel(context);
    bool is_sampled = is_chosen(stratum->morsels - stratum->unscaled - 1, sampler->share);
    sampler->current = is_sampled ? stratum : NULL;
    sampler->is_skipping = !is_sampled;
    sampler->has_skipped |= !is_sampled;
    add_rows(stratum, op, is_sampled, -1);
    bool ok = is_sampled ? morsel(context) : guest_run_natively(morsel, context);
    add_rows(stratum, op, is_sampled, 1);
    sampler->current = NULL;
    sampler->is_skipping = false;
    return ok;
}

uint32_t sampler_account(const Sampler *sampler, uint32_t operator_id) {
    uint32_t account = sampler->current != NULL ? sampler->current->operators[operator_id].account : 0;
    return account != 0 ? account : operator_id;
}

void sampler_weigh(const Sampler *sampler, SampledAccount *out) {
    for (const Stratum *stratum = sampler->strata; stratum < sampler->strata + sampler->stratum_count; stratum++)
        for (uint32_t id = 0; id < sampler->query->operator_count; id++) {
            const OperatorSample *sample = &stratum->operators[id];
            if (sample->account != 0)
                out[sample->account - FIRST_SAMPLED_ACCOUNT] =
                    (SampledAccount){id, sample->all_rows / MAX(sample->sampled_rows, 1)};
        }
}
