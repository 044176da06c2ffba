#include "sql/profile/simulated_counts.h"
#include "storage/base/pages.h"
#include "storage/table/table.h"
#include <unistd.h>

static double add_up(const ModelResult *result, uint32_t id, Metric metric) {
    Model model = 0;
    double count = (double)*simulated_count(metric, &result->costs[id], &model);
    for (size_t i = 0; i < result->sample_count; i++)
        if (result->samples[i].operator_id == id)
            count += result->samples[i].weight *
                     (double)*simulated_count(metric, &result->costs[FIRST_SAMPLED_ACCOUNT + i], &model);
    return count;
}

/* An operator that holds much memory has most of it in large allocations, which ask for huge pages. It got them unless
 * it faulted in half of that as small ones. Fewer faults say nothing: they depend on what the last query left free. */
bool got_huge_pages(const ProfiledOperator *op) {
    return op->peak_bytes >= HUGE_PAGE && op->page_faults * getpagesize() < op->peak_bytes / 2 &&
           geometry_has_huge_pages();
}

/* Tables lie in small pages, and the operator above a scan decodes them. Each of those pages that the scan itself has
 * not touched is one miss. */
static double table_pages_decoded(const ModelResult *result, const Operator *op, const Profile *profile) {
    double pages = 0;
    for (uint32_t i = 0; i < op->child_count; i++) {
        const Operator *child = op->children[i];
        if (child->plan == NULL || child->plan->kind != PLAN_SCAN)
            continue;
        const ScanPlan *scan = &child->plan->scan;
        double bytes = 0,
               share = (double)profile->operators[child->id].rows_out / (double)MAX(table_rows(scan->table), 1);
        for (uint32_t j = 0; j < scan->ids.count; j++)
            if (scan->columns[j].virtual_kind == VIRTUAL_NONE || scan->columns[j].virtual_kind == VIRTUAL_INCREMENT)
                bytes += (double)table_column_storage(scan->table, scan->columns[j].column).bytes;
        pages += MAX(bytes * share / getpagesize() - add_up(result, child->id, METRIC_DTLB_MISSES), 0);
    }
    return pages;
}

double operator_count(const ModelResult *result, const Operator *op, const Profile *profile, Metric metric) {
    double count = add_up(result, op->id, metric);
    if (metric != METRIC_DTLB_MISSES || !got_huge_pages(&profile->operators[op->id]))
        return count;
    /* Callgrind cannot mix page sizes. This model's last level has only huge ones. */
    double if_huge = add_up(result, op->id, METRIC_LLC_MISSES) + table_pages_decoded(result, op, profile);
    return MIN(count, if_huge);
}

double share_simulated(const ModelResult *result, const Query *query) {
    double simulated = 0, all = 0;
    for (uint32_t id = 0; id < query->operator_count; id++)
        all += add_up(result, id, METRIC_INSTRUCTIONS);
    for (size_t account = 0; account < SIMULATED_ACCOUNTS; account++)
        simulated += account != NOBODYS_ACCOUNT ? (double)result->costs[account].instructions : 0;
    return simulated / MAX(all, 1);
}
