/* What an operator may ask, as it runs, of the scan that its input's properties name. */
#pragma once
#include "sql/exec/scan/target.h"

/* The most blocks of one series that a morsel takes before it moves on to the same times in the next series. */
enum { TILE_BLOCKS = 12 };

/* Lets the scan beneath `input` skip the rows that the caller would drop by `filter`, if that changes no other row.
 * Call it before running `input`. The filter goes by ColumnId, must outlive the run, and may narrow during it. */
MUST_USE bool scan_add_runtime_filter(Operator *input, const ZoneFilter *filter, Error *err);
/* The same for whole series, which the planner has found it safe to leave out. The scan is the one at the end of the
 * chain of first inputs. */
void scan_add_chooser(Operator *input, SeriesChooser *chooser);
/* Whether the scan beneath `input` has found morsels that are partitions, as its request asks. */
MUST_USE bool scan_try_partitioning(Operator *input, bool *partitioned, Error *err);
/* What a scan would read, for a parent that reads it in its own order instead of running the scan. */
MUST_USE const ScanTarget *scan_lend_target(Operator *scan, Error *err);

/* For the profile: such a parent has read so many rows, of which `given` met the scan's filter. */
static inline void scan_count_lent(Operator *scan, const Worker *worker, uint64_t read, uint64_t given) {
    scan->counts[worker->index].rows_in += read;
    scan->counts[worker->index].rows_out += given;
    scan->parent->counts[worker->index].rows_in += given;
}
