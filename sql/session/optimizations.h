/* The named optimizations: each is a fast path that gives the same rows as a general one, and can be switched off with
 * SET disabled_optimizations. To add one, list it here and guard it with `use_optimization`. The differential test
 * fails until its queries reach it. */
#pragma once
#include "sql/session/session.h"
#include "storage/base/mask.h"

/* clang-format off */
#define OPTIMIZATIONS(X) \
    X(OPTIMIZE_DECORRELATION, "decorrelation", "Turns a subquery that depends on the outer row into a join.") \
    X(OPTIMIZE_FILTER_PUSHDOWN, "filter_pushdown", \
      "Moves conditions into subqueries, and beneath aggregates, windows, sorts and UNION.") \
    X(OPTIMIZE_IMPLIED_CONDITIONS, "implied_conditions", \
      "Filters each input of a join by what the keys and an OR imply for it.") \
    X(OPTIMIZE_OUTER_JOIN_REDUCTION, "outer_join_reduction", \
      "Leaves out the unmatched rows of an outer join if a condition above rejects them.") \
    X(OPTIMIZE_JOIN_MIRRORING, "join_mirroring", "Swaps the inputs of an outer or semi join, to hold the smaller.") \
    X(OPTIMIZE_DISTINCT_JOIN_KEYS, "distinct_join_keys", "Holds each key once for a join that only tests for it.") \
    X(OPTIMIZE_PROJECTION_INLINING, "projection_inlining", \
      "Computes an aggregate's keys and arguments straight from the columns beneath a subquery.") \
    X(OPTIMIZE_SORT_REMOVAL, "sort_removal", "Drops a sort beneath aggregates that ignore the order.") \
    X(OPTIMIZE_COMMON_EXPRESSIONS, "common_expressions", \
      "Computes once a call that one node would make twice for each row.") \
    X(OPTIMIZE_CALLS_BY_VALUE, "calls_by_value", "Calls a function once for each constant, run or dictionary entry.") \
    X(OPTIMIZE_FUNCTION_KERNELS, "function_kernels", \
      "Computes casts, time buckets, LIKE and other common functions by loops over a whole batch.") \
    X(OPTIMIZE_UNCHECKED_ARITHMETIC, "unchecked_arithmetic", \
      "Leaves out the checks for overflow where the bounds of integers rule it out.") \
    X(OPTIMIZE_REGEX_JIT, "regex_jit", "Compiles a regular expression to machine code for a large batch.") \
    X(OPTIMIZE_IN_LIST_HASHING, "in_list_hashing", "Looks values or rows up in a hash table of a long IN list.") \
    X(OPTIMIZE_VECTOR_LOGARITHMS, "vector_logarithms", \
      "Computes many logarithms at once, and only roughly if they are rounded to whole numbers.") \
    X(OPTIMIZE_DISTINCT_AS_GROUPS, "distinct_as_groups", \
      "Computes count(DISTINCT text) by grouping by the text first.") \
    X(OPTIMIZE_BOUNDS_SHORTCUTS, "bounds_shortcuts", "Answers a comparison or a call for a whole batch from its bounds.") \
    X(OPTIMIZE_BUCKET_CACHE, "bucket_cache", "Reuses the time buckets of a batch that had the same times.") \
    X(OPTIMIZE_WINDOW_AS_JOIN, "window_as_join", \
      "Computes an aggregate over whole partitions by GROUP BY, and joins it back.") \
    X(OPTIMIZE_SOURCE_FILTER, "source_filter", "Tells a table function which of its rows the query will drop.") \
    X(OPTIMIZE_PERF_PATTERNS, "perf_patterns", \
      "Reads the intervals of a perf stat file on all threads, by the pattern that their lines repeat.") \
    X(OPTIMIZE_PIVOT_IN_STEP, "pivot_in_step", \
      "Passes on, still encoded, the blocks of the events that `metrics` puts side by side.") \
    X(OPTIMIZE_KEY_FILTER, "key_filter", "Tests conditions on the series key once a series.") \
    X(OPTIMIZE_DICTIONARY_FILTER, "dictionary_filter", "Tests conditions on one key column once for each of its values.") \
    X(OPTIMIZE_TIME_RANGE, "time_range", "Finds a range of time by binary search.") \
    X(OPTIMIZE_SHORT_RANGES, "short_ranges", \
      "Reads many long series in one batch, where few of their rows are in the range of time.") \
    X(OPTIMIZE_ZONE_MAPS, "zone_maps", "Skips the blocks whose bounds fail a scan's filter.") \
    X(OPTIMIZE_RUNTIME_FILTERS, "runtime_filters", \
      "Skips the blocks whose bounds a join or a top-N sort above would reject.") \
    X(OPTIMIZE_SERIES_ENDS, "series_ends", "Reads only the first or last rows of each series, if no others matter.") \
    X(OPTIMIZE_END_BUCKETS, "end_buckets", "Reads only the buckets of time that a LIMIT above an aggregate keeps.") \
    X(OPTIMIZE_JOIN_CHOOSES_SERIES, "join_chooses_series", \
      "Reads only the series, and the times of each, that can match in a join above.") \
    X(OPTIMIZE_RISING_FIELDS, "rising_fields", \
      "Lets a field that rises in every series, such as `elapsed`, stand for the time in a join or a window.") \
    X(OPTIMIZE_IMPLIED_KEYS, "implied_keys", \
      "Takes a window's partitions for series if the key columns that it leaves out tell none apart.") \
    X(OPTIMIZE_SCAN_TILES, "scan_tiles", "Reads blocks of the same time from many series together.") \
    X(OPTIMIZE_SERIES_CLUSTERING, "series_clustering", \
      "Reads series that are likely to share a group one after another.") \
    X(OPTIMIZE_DECIMAL_DIGITS, "decimal_digits", \
      "Filters, groups and adds whole or short decimal doubles as the integers that they are stored as.") \
    X(OPTIMIZE_TABLE_TOTALS, "table_totals", "Answers count(*) and the first and last time from a table's totals.") \
    X(OPTIMIZE_PARTITIONWISE_AGGREGATION, "partitionwise_aggregation", \
      "Aggregates each morsel by itself, where series keys keep the groups apart.") \
    X(OPTIMIZE_TIME_PARTITIONS, "time_partitions", \
      "Aggregates long series one range of time after another, where the time keeps the groups apart.") \
    X(OPTIMIZE_BLOCK_SUMMARIES, "block_summaries", "Aggregates a whole block from its summary.") \
    X(OPTIMIZE_KEY_SHAPES, "key_shapes", "Looks up a key once for each run, or each combination of few values.") \
    X(OPTIMIZE_GROUP_ARRAY, "group_array", "Finds the groups of up to three narrow numeric keys in an array.") \
    X(OPTIMIZE_GROUPING_CACHE, "grouping_cache", "Reuses the grouping of a batch that had the same keys and times.") \
    X(OPTIMIZE_LANE_FOLDING, "lane_folding", \
      "Adds up batches that share a grouping row by row, and groups only the total.") \
    X(OPTIMIZE_CODE_FOLDING, "code_folding", \
      "Adds up a batch's rows by their keys' small codes before it updates the groups.") \
    X(OPTIMIZE_NULLS_AS_ZEROS, "nulls_as_zeros", "Adds and counts past a few NULLs without taking them out.") \
    X(OPTIMIZE_RATE_OF_SCAN, "rate_of_scan", \
      "Keeps one sum for all series that last through a time bucket, and adds up those that line up.") \
    X(OPTIMIZE_RATE_OF_ONE_SERIES, "rate_of_one_series", "Divides two sums for a group that holds one series.") \
    X(OPTIMIZE_SKIP_REPEATS, "skip_repeats", "Gives min, max and DISTINCT aggregates one row of each run.") \
    X(OPTIMIZE_EARLY_PARTITIONING, "early_partitioning", \
      "Moves groups into hash partitions whenever their table outgrows the cache.") \
    X(OPTIMIZE_SKIP_PREAGGREGATION, "skip_preaggregation", \
      "Stops looking groups up while nearly every row makes a new one.") \
    X(OPTIMIZE_SERIES_JOIN, "series_join", "Joins on series key and time by reading both tables' series in step.") \
    X(OPTIMIZE_BAND_JOIN, "band_join", "Finds the ascending rows that lie within a joined range by binary search.") \
    X(OPTIMIZE_JOIN_GUARDS, "join_guards", \
      "Tests what an outer join asks of its preserved side alone before it pairs that side's rows.") \
    X(OPTIMIZE_VALUE_GRIDS, "value_grids", \
      "Joins and sorts evenly spaced integers or times, and short decimals, by their small positions.") \
    X(OPTIMIZE_JOIN_ARRAY, "join_array", "Finds the matches of one narrow numeric key in an array.") \
    X(OPTIMIZE_BLOOM_FILTER, "bloom_filter", "Rejects rows by one numeric key before the hash table.") \
    X(OPTIMIZE_PROBE_CACHE, "probe_cache", "Reuses the matches of a batch that had the same keys and times.") \
    X(OPTIMIZE_JOIN_IN_PLACE, "join_in_place", \
      "Keeps a batch's vectors as they are where its rows match once, or all alike.") \
    X(OPTIMIZE_ASOF_MERGE, "asof_merge", "Starts each search of an ASOF join where the last one ended.") \
    X(OPTIMIZE_WINDOW_NUMBERING, "window_numbering", "Computes row_number() OVER () without holding rows.") \
    X(OPTIMIZE_WINDOW_STREAMING, "window_streaming", "Computes a window series by series, without sorting.") \
    X(OPTIMIZE_WINDOW_GROUP_LIMIT, "window_group_limit", \
      "Sorts only the rows that may be among the first of their partition.") \
    X(OPTIMIZE_WINDOW_KERNELS, "window_kernels", \
      "Computes count, sum, avg, variance, min and max over frames by loops of their own.") \
    X(OPTIMIZE_WINDOW_SLIDING, "window_sliding", \
      "Computes percentiles, modes, rates, string_agg and DISTINCT over frames without rereading each.") \
    X(OPTIMIZE_HEAD_APPEND, "head_append", "Adds rows that only extend their series without a look at older chunks.") \
    X(OPTIMIZE_HEAD_LAYERS, "head_layers", \
      "Leaves a few such rows of many series unencoded, until more have come or they are read.") \
    X(OPTIMIZE_TOP_N, "top_n", "Sorts only the rows that may be within the LIMIT.") \
    X(OPTIMIZE_LATEST_FIRST, "latest_first", "Reads the last morsels first for a top-N by descending time.")
/* clang-format on */

#define OPTIMIZATION_ID(id, name, summary) id,
typedef enum { OPTIMIZATIONS(OPTIMIZATION_ID) OPTIMIZATION_COUNT } Optimization;
_Static_assert((int)OPTIMIZATION_COUNT <= MAX_OPTIMIZATIONS, "settings.h has a bit for each");

/* For work that only prepares a fast path. It records no use. */
static inline bool optimization_enabled(const Session *session, Optimization which) {
    return !mask_get(session->settings->disabled_optimizations, which);
}

/* Whether a fast path may be taken. If so it is recorded as used, so test this last. Any thread may, once a batch. */
static inline bool use_optimization(const Session *session, Optimization which) {
    if (session == NULL) /* As when a constant is worked out. */
        return true;
    if (!optimization_enabled(session, which))
        return false;
    if (!atomic_load_explicit(&session->optimizations_used[which], memory_order_relaxed))
        atomic_store_explicit(&session->optimizations_used[which], true, memory_order_relaxed);
    return true;
}

/* A size at which a fast path starts to pay. Tests SET debug_small_thresholds, so that small tables reach it. */
static inline uint64_t threshold(const Session *session, uint64_t usual, uint64_t small) {
    return session->settings->debug_small_thresholds ? small : usual;
}

/* Reads "all", or names with commas between them, into the words of a set. After an error the set is as it was. */
MUST_USE bool optimizations_parse(Text list, uint64_t *set, Error *err);
MUST_USE const char *optimizations_format(const uint64_t *set, Arena *arena, Error *err);
const char *optimization_name(Optimization which);
const char *optimization_summary(Optimization which);
