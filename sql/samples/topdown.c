/* topdown(): the tree for each command and cgroup of a recording, and a notice of the events that it lacks. */
#include "sql/samples/topdown.h"
#include "counters/event.h"
#include "sql/bind/system_tables.h"
#include "sql/samples/samples.h"
#include "sql/samples/tools.h"
#include <math.h>

bool topdown_known_cpu(const Analysis *self, const Cpu **out, Error *err) {
    RunList runs = self->sides[0];
    const char *recorded = runs_agree(runs, RUN_CPU_TYPE) ? run_text(runs.rows[0], RUN_CPU_TYPE) : "";
    *out = cpu_named(text_of(self->cpu_type != NULL ? self->cpu_type : recorded));
    if (*out != NULL || self->cpu_type == NULL)
        return true;
    error_set(err, SQLSTATE_INVALID_PARAMETER, "the CPU table has no \"%s\"", self->cpu_type);
    return error_hint(err, "sys.cpus lists them.");
}

/* A raw code means something else on each CPU, so it is no ground for a guess. */
static bool fit_cpu(const Cpu *cpu, bool is_guess, const EventTotal *totals, size_t count, TopdownFit *out) {
    double counts[MOST_MODEL_EVENTS];
    *out = (TopdownFit){0};
    if (!topdown_model(cpu, false, &out->model))
        return false;
    for (size_t i = 0; i < MOST_MODEL_EVENTS; i++)
        counts[i] = NAN, out->places[i] = -1;
    for (size_t i = count; i-- > 0;) {
        int event = (is_guess ? topdown_event_named : topdown_find_event)(&out->model, totals[i].name);
        if (event >= 0 && !isnan(totals[i].count))
            counts[event] = totals[i].count, out->places[event] = (int)i;
    }
    out->result = topdown_compute(&out->model, counts);
    return out->result.used != 0;
}

/* Zen 4 and 5 have the same events, but only the right number of slots in a cycle makes the shares add up. */
static int merit_of(const Topdown *result) {
    double sum = 0;
    for (size_t node = 0; node < FIRST_CHILD_NODE; node++)
        sum += isnan(result->shares[node]) ? 0 : result->shares[node];
    return 2 * __builtin_popcount(result->used) + (fabs(sum - 1) < 0.05);
}

static void keep_what_agrees(TopdownFit *fit, const Topdown *other) {
    for (size_t node = 0; node < TOPDOWN_NODES; node++)
        if (fabs(fit->result.shares[node] - other->shares[node]) > 0.005) {
            fit->result.shares[node] = NAN;
            fit->is_ambiguous = true;
        }
}

bool topdown_fit(const Cpu *cpu, const EventTotal *totals, size_t count, TopdownFit *out) {
    if (cpu != NULL)
        return fit_cpu(cpu, false, totals, count, out);
    int best = 0;
    *out = (TopdownFit){0};
    for (size_t i = 0; cpu_at(i) != NULL; i++) {
        TopdownFit fit;
        int merit = fit_cpu(cpu_at(i), true, totals, count, &fit) ? merit_of(&fit.result) : -1;
        if (merit == best)
            keep_what_agrees(out, &fit.result);
        if (merit > best)
            *out = fit, best = merit;
    }
    return best > 0;
}

/* By any tool's spelling, such as "tma_frontend_bound", "Frontend_Bound" or "branch mispredict". */
static TopdownNode node_named(Text name) {
    char plain[32] = "";
    text_take(&name, "tma_");
    for (size_t i = 0; i < name.size && name.size < sizeof plain; i++)
        plain[i] = (char)(name.data[i] == ' ' ? '_' : name.data[i]);
    TopdownNode node = 0;
    while (node < TOPDOWN_NODES && !text_is(text_of(plain), topdown_name(node)))
        node++;
    return text_is(name, "branch mispredict") ? NODE_BRANCH_MISPREDICTS : node;
}

/* Some tools print the shares themselves, in percent or as fractions. */
static bool fit_printed(const EventTotal *totals, size_t count, TopdownFit *out) {
    double *shares = out->result.shares, sum = 0;
    *out = (TopdownFit){0};
    for (size_t node = 0; node < TOPDOWN_NODES; node++)
        shares[node] = NAN, out->model.nodes[node] = -1;
    for (size_t i = 0; i < count; i++) {
        TopdownNode node = node_named(totals[i].name);
        if (node != TOPDOWN_NODES)
            sum += shares[node] = fmax(totals[i].count, 0);
    }
    for (size_t node = 0; node < TOPDOWN_NODES; node++)
        shares[node] /= sum > 2.5 ? 100 : 1;
    for (TopdownNode node = NODE_HEAVY_OPERATIONS; node < TOPDOWN_NODES; node++) {
        TopdownNode first = topdown_first_child(topdown_parent(node)), sibling = node == first ? first + 1 : first;
        shares[node] = isnan(shares[node]) ? shares[topdown_parent(node)] - shares[sibling] : shares[node];
    }
    return sum > 0;
}

/* ---- What is missing ---- */

static void write_event(Text name, SqlWriter *text) {
    unsigned mask = 0;
    Text bare = event_without_mask(name, &mask);
    if (mask != 0)
        SQL_WRITE(text, "cpu/%.*s,cmask=%u/", TEXT_ARGS(bare), mask);
    else
        SQL_WRITE(text, "%.*s", TEXT_ARGS(bare));
}

static void write_perf_command(const Cpu *cpu, SqlWriter *text) {
    TopdownModel model;
    topdown_model(cpu, false, &model);
    uint32_t events = topdown_events(&model, 2), parts = 0;
    for (size_t i = 0; i < model.event_count; i++) {
        Event event;
        if (event_resolve_built_in(cpu, model.events[i], &event) && event_is_part_of_slots(cpu, &event))
            parts |= UINT32_C(1) << i;
        else if (text_is(model.events[i], "slots"))
            events &= ~(UINT32_C(1) << i);
    }
    SQL_WRITE(text, "perf stat -e '%s", parts != 0 ? "{slots" : "");
    for (uint32_t left = parts; left != 0; left &= left - 1)
        SQL_WRITE(text, ",%.*s%s", TEXT_ARGS(model.events[__builtin_ctz(left)]), (left & (left - 1)) == 0 ? "}," : "");
    for (uint32_t left = events & ~parts; left != 0; left &= left - 1) {
        write_event(model.events[__builtin_ctz(left)], text);
        SQL_WRITE(text, (left & (left - 1)) != 0 ? "," : "");
    }
    SQL_WRITE(text, "' -- COMMAND");
    TopdownModel with_smt;
    topdown_model(cpu, true, &with_smt);
    for (uint32_t all = topdown_events(&with_smt, 2) & ~topdown_events(&model, 2), left = all; left != 0;
         left &= left - 1)
        SQL_WRITE(text, "%s%.*s", left == all ? "\nWith SMT on, add -e " : ",",
                  TEXT_ARGS(model.events[__builtin_ctz(left)]));
}

typedef struct {
    Analysis *analysis;
    const Cpu *known, *guessed;
    int missing_level; /* The lowest that some tree lacks a node of; or 0. */
    bool is_ambiguous;
} Trees;

static void write_what_is_missing(const Trees *self, SqlWriter *text) {
    const Cpu *cpu = self->known != NULL ? self->known : self->guessed;
    if (self->is_ambiguous) {
        SQL_WRITE(text,
                  "Some top-down shares depend on the CPU. Name it, as in topdown(NAME, cpu_type => '%s'); sys.cpus "
                  "lists them.",
                  cpu->name);
    } else if (cpu == NULL) {
        SQL_WRITE(text, "This recording has no top-down events. counterdb record --topdown counts them, and so does:\n"
                        "  perf stat -M TopdownL1,TopdownL2 -- COMMAND      (Intel; on Arm, only TopdownL1)\n"
                        "  perf stat -M PipelineL1,PipelineL2 -- COMMAND    (AMD)");
    } else if (!topdown_model(cpu, false, &(TopdownModel){0})) {
        SQL_WRITE(text, "There is no top-down analysis for %s.", cpu->name);
    } else if (self->known == NULL && self->missing_level == 2) { /* Many CPUs have the same events for level 1. */
        SQL_WRITE(text,
                  "Level 2 needs more events. counterdb record --topdown counts them, and so does:\n  perf stat -M %s "
                  "-- COMMAND",
                  strcmp(cpu->vendor, "AuthenticAMD") == 0 ? "PipelineL1,PipelineL2" : "TopdownL1,TopdownL2");
    } else {
        SQL_WRITE(text, "Level %d needs more events. counterdb record --topdown counts them, and on %s so does:\n  ",
                  self->missing_level, cpu->name);
        write_perf_command(cpu, text);
    }
}

static bool give_notice(const Trees *self, Error *err) {
    Operator *op = self->analysis->op;
    SqlWriter text = sql_writer(op->query->session, err);
    write_what_is_missing(self, &text);
    const char *notice = sql_finish(&text, &op->arena);
    if (notice != NULL)
        session_notice(op->query->session, "%s", notice);
    return notice != NULL;
}

/* ---- The rows ---- */

enum { TOTAL_COMMAND, TOTAL_CGROUP, TOTAL_PMU, TOTAL_MODE, TOTAL_TREE, TOTAL_EVENT, TOTAL_COUNT };

static const Field fields[] = {{"command", TYPE_TEXT}, {"cgroup", TYPE_TEXT},  {"level", TYPE_INTEGER},
                               {"node", TYPE_TEXT},    {"share", TYPE_DOUBLE}, {"bottleneck", TYPE_BOOLEAN},
                               {"parent", TYPE_TEXT},  {"meaning", TYPE_TEXT}, {"pmu", TYPE_TEXT},
                               {"mode", TYPE_TEXT}};

static bool add_node(Trees *self, const Value *keys, const TopdownFit *fit, TopdownNode node, TopdownNode parent,
                     Error *err) {
    double share = fit->result.shares[node];
    int level = node == parent ? 1 : 2;
    TopdownNode worst = topdown_bottleneck(&fit->result);
    if (isnan(share) && fit->model.nodes[node] >= 0 && node != NODE_SMT_CONTENTION)
        self->missing_level = self->missing_level == 1 ? 1 : level;
    if (isnan(share) || (node == NODE_SMT_CONTENTION && share == 0))
        return true;
    Value row[] = {keys[TOTAL_COMMAND],
                   keys[TOTAL_CGROUP],
                   value_of_int(level),
                   value_of_string(topdown_name(node)),
                   {.as.f = share},
                   value_of_int(node == worst || (worst != TOPDOWN_NODES && node == topdown_parent(worst))),
                   string_or_null(level > 1 ? topdown_name(parent) : NULL),
                   value_of_string(topdown_meaning(node)),
                   keys[TOTAL_PMU],
                   keys[TOTAL_MODE]};
    return analysis_add_row(self->analysis, row, err);
}

static bool add_tree(Trees *self, Value *const *rows, size_t count, Error *err) {
    EventTotal *totals = ARENA_ARRAY(&self->analysis->op->arena, EventTotal, count, err);
    TopdownFit fit;
    for (size_t i = 0; totals != NULL && i < count; i++)
        totals[i] = (EventTotal){rows[i][TOTAL_EVENT].as.text, rows[i][TOTAL_COUNT].as.f};
    if (totals == NULL || !(topdown_fit(self->known, totals, count, &fit) ||
                            (holds_tool_samples(self->analysis->table) && fit_printed(totals, count, &fit))))
        return totals != NULL;
    self->guessed = fit.model.cpu;
    self->is_ambiguous |= fit.is_ambiguous;
    for (TopdownNode top = 0; top < (TopdownNode)FIRST_CHILD_NODE; top++)
        for (TopdownNode node = top; node < TOPDOWN_NODES; node++)
            if (topdown_parent(node) == top && !add_node(self, rows[0], &fit, node, top, err))
                return false;
    return true;
}

/* An event that missed some intervals is scaled up to all of them. A tool's section is a region or a cgroup, unless it
 * is a quoted command or a second listing. */
static void write_totals(const Analysis *self, SqlWriter *sql) {
#define TRUSTED "FILTER (WHERE " IS_TRUSTED_SQL ")"
    static const Grouping by_event = {
        "event, cgroup", ", sum(value) " TRUSTED " * count(*) / nullif(count(value) " TRUSTED ", 0) AS total",
        "slot = 1"};
#undef TRUSTED
    if (holds_tool_samples(self->table)) {
        SQL_WRITE(sql, "SELECT CASE WHEN section ~ '^[#'']' THEN section END AS command,"
                       " CASE WHEN section !~ '^[#'']' THEN section END AS cgroup, metric AS event, avg(value) AS "
                       "total, 0 AS first FROM ");
        tools_write_runs(self, sql);
        SQL_WRITE(sql, " WHERE value IS NOT NULL GROUP BY section, metric");
        return;
    }
    SQL_WRITE(sql, "SELECT command, cgroup, event, avg(total) AS total, min(min(run_id)) OVER (PARTITION BY command) "
                   "AS first FROM ");
    analysis_write_groups(self, &by_event, sql);
    SQL_WRITE(sql, " WHERE total IS NOT NULL GROUP BY command, cgroup, event");
}

/* Each side of a hybrid CPU has a tree. perf adds ":u" to only some of an unprivileged user's events, so modes are told
 * apart only if an event has several. */
static bool make_trees(Analysis *self, Error *err) {
    Trees trees = {self};
    Collector totals;
    if (!topdown_known_cpu(self, &trees.known, err))
        return false;
    SqlWriter sql = analysis_begin_query(self, err);
    SQL_WRITE(
        &sql,
        " SELECT command, cgroup, pmu, mode, dense_rank() OVER (ORDER BY first, cgroup, pmu DESC, mode) AS tree, "
        "event, total"
        " FROM (SELECT *, CASE WHEN max(modes) OVER (PARTITION BY command, cgroup, pmu) > 1 THEN event_mode(event) END "
        "AS mode"
        " FROM (SELECT *, count(*) OVER (PARTITION BY command, cgroup, pmu, event_kind(event)) AS modes"
        " FROM (SELECT *, CASE WHEN starts_with(event_pmu(event), 'cpu_') THEN event_pmu(event) END AS pmu FROM (");
    write_totals(self, &sql);
    SQL_WRITE(&sql, ") AS totals) AS sides) AS listings) AS trees ORDER BY tree, event");
    if (!query_rows(self->op, &sql, &totals))
        return false;
    for (size_t begin = 0, end = 0; begin < totals.count; begin = end) {
        while (end < totals.count && totals.rows[end][TOTAL_TREE].as.i == totals.rows[begin][TOTAL_TREE].as.i)
            end++;
        if (!cancel_check(self->op->query->cancel, err) || !add_tree(&trees, totals.rows + begin, end - begin, err))
            return false;
    }
    trees.missing_level = self->result.count == 0 ? 1 : trees.missing_level;
    return trees.missing_level == 0 || give_notice(&trees, err);
}

Source *topdown_source(const SourceCall *call, Error *err) {
    static const AnalysisClass class = {fields, COUNT_OF(fields), make_trees, .options = {"cpu_type"}};
    return analysis_source(call, &class, err);
}
