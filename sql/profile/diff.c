/* profile_diff: two profiles side by side, with the operators that they have in common lined up. */
#include "sql/functions/tables.h"
#include "sql/profile/draw.h"
#include "storage/base/pages.h"
#include "storage/base/text_scan.h"
#include <math.h>

enum {
    NAME_END = 10,
    ID_END = 18,
    TIME_END = 27,
    ROWS_END = 34,
    MEMORY_END = 44,
    COUNT_WIDTH = 7,
    FAULT_NS = 2500,
    LARGEST_ALIGNMENT = 1 << 22, /* Pairs of operators */
};

typedef struct {
    Page page;
    const Profile *sides[2];
    Metric columns[MAIN_METRICS];
    int column_count;
} Comparing;

/* One operator, or the sum of all. */
typedef struct {
    double time, rows, memory, page_faults;
    Figure counts[MAIN_METRICS];
} Costs;

static Costs costs_of(const Profile *profile, const ProfiledOperator *op) {
    Costs costs = {(double)op->cpu_ns, (double)op->rows_out, (double)op->peak_bytes, (double)op->page_faults};
    for (Metric metric = 0; metric < (Metric)MAIN_METRICS; metric++)
        costs.counts[metric] =
            op->figures != NULL ? profile_figure(profile, op, metric) : profile_total(profile, metric);
    return costs;
}

/* How far a figure moves between runs of one query: by a factor, or by an amount that matters for small figures. */
typedef struct {
    double factor, amount;
} Noise;

static bool is_noise(double before, double after, Noise noise) {
    return fabs(after - before) <= noise.amount || MAX(before, after) <= noise.factor * MIN(before, after);
}

/* Threads divide the work differently each time, which moves all counts; and a sample moves the misses most. */
static Noise count_noise(const Comparing *comparing, Metric metric) {
    const Profile *before = comparing->sides[0], *after = comparing->sides[1];
    double total = MAX(profile_total(before, metric).value, profile_total(after, metric).value);
    bool repeats = before->origin == ORIGIN_SIMULATED && !before->is_sampled && !after->is_sampled;
    if (metric == METRIC_INSTRUCTIONS)
        return (Noise){repeats ? 1.01 : 1.15, 1000 + total / 200};
    return (Noise){repeats && metric != METRIC_DTLB_MISSES ? 1.1 : 1.5,
                   (metric == METRIC_CYCLES ? 1e6 : 1000) + total / 20};
}

/* Each time is one measurement, and cold caches or a busy neighbour can double it. A smaller change is believed if the
 * work changed too. */
static Noise time_noise(const Comparing *comparing, Costs before, Costs after) {
    Figure old = before.counts[METRIC_INSTRUCTIONS], new = after.counts[METRIC_INSTRUCTIONS];
    bool is_confirmed = old.known && new.known && (new.value > old.value) == (after.time > before.time) &&
                        !is_noise(old.value, new.value, count_noise(comparing, METRIC_INSTRUCTIONS));
    double total = (double)MAX(profile_sum(comparing->sides[0]).cpu_ns, profile_sum(comparing->sides[1]).cpu_ns);
    /* Memory that one run had to fault in, the next may find ready; and a huge page can take milliseconds to find. */
    double faults = fabs(after.page_faults - before.page_faults) * FAULT_NS + 1.5 * MIN(before.memory, after.memory);
    return is_confirmed ? (Noise){1.15, 20e3 + total / 50} : (Noise){2, 500e3 + total / 10 + faults};
}

/* Each thread that happens to take part brings buffers of its own, and large ones grow by whole huge pages. */
static Noise memory_noise(const Comparing *comparing) {
    return (Noise){1.25, (double)MAX(comparing->sides[0]->threads, comparing->sides[1]->threads) * HUGE_PAGE};
}

static Label label_change(double before, double after, Noise noise) {
    if (before == after)
        return label("=");
    if (is_noise(before, after, noise))
        return label("≈");
    if (before == 0 || after == 0)
        return label(after > 0 ? "more" : "none");
    if (after >= 2 * before || before >= 2 * after)
        return label("%s%s", after > before ? "×" : "÷", label_ratio(MAX(after / before, before / after)).text);
    return label("%+ld%%", lround(100 * (after - before) / before));
}

static int column_end(int column) { return MEMORY_END + COUNT_WIDTH * (column + 1); }

static void draw_side(Comparing *comparing, const char *name, const Profile *profile, Costs costs) {
    Page *page = &comparing->page;
    page_fit(page, name, NAME_END);
    page_right(page, label("#%lld", (long long)profile->query_id).text, ID_END);
    page_right(page, label_duration(costs.time).text, TIME_END);
    page_right(page, label_count(costs.rows).text, ROWS_END);
    page_right(page, label_bytes(costs.memory).text, MEMORY_END);
    for (int i = 0; i < comparing->column_count; i++)
        page_right(page, label_figure(costs.counts[comparing->columns[i]]).text, column_end(i));
    page_newline(page);
}

static void draw_change(Comparing *comparing, Costs before, Costs after) {
    Page *page = &comparing->page;
    page_right(page, "change", ID_END);
    page_right(page, label_change(before.time, after.time, time_noise(comparing, before, after)).text, TIME_END);
    page_right(page, label_change(before.rows, after.rows, (Noise){1}).text, ROWS_END);
    page_right(page, label_change(before.memory, after.memory, memory_noise(comparing)).text, MEMORY_END);
    for (int i = 0; i < comparing->column_count && comparing->sides[0]->origin == comparing->sides[1]->origin; i++) {
        Figure old = before.counts[comparing->columns[i]], new = after.counts[comparing->columns[i]];
        if (old.known && new.known)
            page_right(page, label_change(old.value, new.value, count_noise(comparing, comparing->columns[i])).text,
                       column_end(i));
    }
    page_newline(page);
}

static void draw_detail(Comparing *comparing, const char *mark, const ProfiledOperator *op) {
    if (op == NULL || op->detail == NULL || op->detail[0] == '\0')
        return;
    page_put(&comparing->page, mark);
    if (*page_fit(&comparing->page, op->detail, comparing->page.width - 2) != '\0')
        page_put(&comparing->page, " …");
    page_newline(&comparing->page);
}

/* Either operator may be NULL. */
static void draw_pair(Comparing *comparing, const ProfiledOperator *before, const ProfiledOperator *after) {
    const Profile *const *sides = comparing->sides;
    if (before != NULL)
        draw_side(comparing, before->name, sides[0], costs_of(sides[0], before));
    if (after != NULL)
        draw_side(comparing, before != NULL ? "" : after->name, sides[1], costs_of(sides[1], after));
    if (before != NULL && after != NULL)
        draw_change(comparing, costs_of(sides[0], before), costs_of(sides[1], after));
    bool is_same =
        before != NULL && after != NULL && before->detail != NULL && strcmp(before->detail, after->detail) == 0;
    draw_detail(comparing, is_same ? "    " : "  - ", before);
    draw_detail(comparing, "  + ", is_same ? NULL : after);
}

static uint32_t likeness(const ProfiledOperator *a, const ProfiledOperator *b) {
    return strcmp(a->name, b->name) != 0 ? 0 : strcmp(a->detail, b->detail) != 0 ? 2 : 3;
}

/* By the heaviest common subsequence. `scores` has, for each pair of places, the best that can be had from there on. */
static void draw_aligned(Comparing *comparing, uint32_t *scores) {
    const ProfiledOperator *before = comparing->sides[0]->operators, *after = comparing->sides[1]->operators;
    size_t rows = comparing->sides[0]->operator_count, columns = comparing->sides[1]->operator_count,
           stride = columns + 1;
    for (size_t i = rows; i-- > 0;)
        for (size_t j = columns; j-- > 0;) {
            uint32_t *at = &scores[i * stride + j], paired = at[stride + 1] + likeness(&before[i], &after[j]);
            *at = MAX(paired, MAX(at[1], at[stride]));
        }
    for (size_t i = 0, j = 0; i < rows || j < columns;) {
        const uint32_t *at = &scores[i * stride + j];
        uint32_t score = i < rows && j < columns ? likeness(&before[i], &after[j]) : 0;
        if (score > 0 && *at == at[stride + 1] + score)
            draw_pair(comparing, &before[i++], &after[j++]);
        else if (i < rows && (j == columns || *at == at[stride]))
            draw_pair(comparing, &before[i++], NULL);
        else
            draw_pair(comparing, NULL, &after[j++]);
    }
}

static void draw_rule(Comparing *comparing) {
    page_repeat(&comparing->page, "─", column_end(comparing->column_count - 1));
    page_newline(&comparing->page);
}

static void draw_heading(Comparing *comparing) {
    Page *page = &comparing->page;
    page_put(page, "operator");
    page_right(page, "profile", ID_END);
    page_right(page, "CPU time", TIME_END);
    page_right(page, "rows", ROWS_END);
    page_right(page, "memory", MEMORY_END);
    for (int i = 0; i < comparing->column_count; i++)
        page_right(page, metric_heading(comparing->columns[i]), column_end(i));
    page_newline(page);
    draw_rule(comparing);
}

static void draw_summary(Comparing *comparing) {
    const Profile *before = comparing->sides[0], *after = comparing->sides[1];
    ProfiledOperator sums[] = {profile_sum(before), profile_sum(after)};
    draw_rule(comparing);
    draw_pair(comparing, &sums[0], &sums[1]);
    page_newline(&comparing->page);
    page_paragraph(&comparing->page, "Profile %lld took %s, and profile %lld took %s.", (long long)before->query_id,
                   label_duration((double)before->wall_ns).text, (long long)after->query_id,
                   label_duration((double)after->wall_ns).text);
    page_paragraph(&comparing->page, "≈ marks a difference that two runs of one query could show.");
    if (before->origin != after->origin)
        page_paragraph(&comparing->page, "Their counts are not compared, because their sources differ: %s and %s.",
                       origin_name(before->origin), origin_name(after->origin));
    else if (comparing->column_count > 0)
        page_paragraph(&comparing->page, "Counts are %s.",
                       before->origin == ORIGIN_SIMULATED ? "simulated" : "from the hardware");
}

static bool draw_diff(const Profile *before, const Profile *after, Buffer *out, Error *err) {
    Comparing comparing = {.page = {out, err, NARROWEST_PAGE}, .sides = {before, after}};
    size_t pairs = ((size_t)before->operator_count + 1) * (after->operator_count + 1);
    if (pairs > LARGEST_ALIGNMENT)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "these profiles have too many operators to compare");
    uint32_t *scores = memory_zeroed(out->budget, pairs, sizeof *scores, err);
    if (scores == NULL)
        return false;
    for (Metric metric = 0; metric < (Metric)MAIN_METRICS; metric++)
        if (profile_total(before, metric).known || profile_total(after, metric).known)
            comparing.columns[comparing.column_count++] = metric;
    draw_heading(&comparing);
    draw_aligned(&comparing, scores);
    draw_summary(&comparing);
    memory_free(scores);
    return !comparing.page.failed;
}

typedef struct {
    Source source;
    uint32_t id_count; /* Those that are not given are the connection's latest. */
    int64_t ids[2];
} Diff;

static const Profile *find_profile(const ProfileList *list, int64_t id, Error *err) {
    for (size_t i = 0; i < list->count; i++)
        if (list->profiles[i]->query_id == id)
            return list->profiles[i];
    error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there is no profile %lld", (long long)id);
    error_hint(err, "The query_id column of sys.profile has those that are kept.");
    return NULL;
}

static bool choose_sides(const Diff *diff, const ProfileList *visible, const ProfileList *own, const Profile **sides,
                         Error *err) {
    if (own->count < 2 - diff->id_count) {
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there are not two profiles to compare");
        return error_hint(err, "Profile two queries first, or name two ids from sys.profile.");
    }
    for (size_t i = 0; i < 2; i++) {
        sides[i] = i < diff->id_count ? find_profile(visible, diff->ids[i], err) : own->profiles[own->count + i - 2];
        if (sides[i] == NULL)
            return false;
    }
    return true;
}

static bool list_lines(const Source *source, const Session *session, RowList *rows, Error *err) {
    ProfileList visible, own;
    const Profile *sides[2] = {0};
    Buffer text = {.budget = session->budget};
    history_list(session, false, &visible);
    history_list(session, true, &own);
    bool ok =
        choose_sides((const Diff *)source, &visible, &own, sides, err) && draw_diff(sides[0], sides[1], &text, err);
    for (Text rest = buffer_text(&text); ok && rest.size > 0;)
        ok = row_list_add(rows, &(Value){.as.text = text_take_until(&rest, '\n')}, err);
    buffer_reset(&text);
    profile_list_release(&visible);
    profile_list_release(&own);
    return ok;
}

static bool run_diff(const Source *self, Operator *op, Error *err) { return source_list_rows(op, list_lines, err); }

static Source *profile_diff(const SourceCall *call, Error *err) {
    static const Field fields[] = {{"profile_diff", TYPE_TEXT}};
    Diff *diff = ARENA_NEW(call->arena, Diff, err);
    if (diff == NULL)
        return NULL;
    diff->source = (Source){"profile_diff", SYSTEM_FIELDS(fields), .estimated_rows = 20, .run = run_diff};
    for (; diff->id_count < MIN(call->arg_count, 2); diff->id_count++)
        diff->ids[diff->id_count] = call->args[diff->id_count].value.as.i;
    return &diff->source;
}

const Function profile_functions[] = {
    {"profile_diff",
     {TYPE_BIGINT, TYPE_BIGINT},
     .table = profile_diff,
     .summary = "Compares two profiles, by default this connection's latest.",
     .example = "profile_diff()"},
    {"profile_diff", {TYPE_BIGINT}, .table = profile_diff},
    {"profile_diff", .table = profile_diff},
    {0},
};
