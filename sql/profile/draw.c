/* Each operator takes a line of totals. Below that are words about it, and its counts per row:
 *
 *     └ Aggregate ◀      8.12 ms ███████▏    72%     16  1.20 MiB   23.1M   130k  2.10k     40  1.02k
 *       │ sum(v) by k · partitioned                                  23.1   0.13  0.002  <.001  0.001
 */
#include "sql/profile/draw.h"
#include "sql/profile/events.h"
#include <math.h>
#include <stdio.h>

enum {
    TIME_WIDTH = 9,
    SHARE_WIDTH = 5,
    ROWS_WIDTH = 7,
    MEMORY_WIDTH = 10,
    COUNT_WIDTH = 7,
    NARROWEST_BAR = 4,
    WIDEST_BAR = 16,
    ROOMY_PAGE = 92, /* On a narrower one with counts, memory and cycles lose their columns. */

    INDENT = 2,
    MARK_WIDTH = 2,
    NARROWEST_WORDS = 20,
    DETAIL_LINES = 3,
    NOTEWORTHY_FAULTS = 100,
    NOTEWORTHY_BYTES = 1 << 20,
};

typedef struct {
    Page page;
    const Profile *profile;
    ProfiledOperator sum;
    const ProfiledOperator *hottest;
    Metric columns[MAIN_METRICS];
    int column_count;
    int name_end, bar_width, memory_width, counts_start, table_end;
    bool stacks_chains;          /* To save room, an only child goes straight below its parent. */
    char rails[3 * WIDEST_PAGE]; /* The lines that run down to the left of the current operator. */
    int rails_width;
    bool has_estimates;
} Drawing;

const char *metric_heading(Metric metric) {
    static const char headings[MAIN_METRICS][8] = {"cycles", "instr", "L1d", "LLC", "dTLB", "branch"};
    return headings[metric];
}

/* The parent's next child from `id` on, or -1. */
static int32_t next_child(const Profile *profile, int32_t parent, int32_t id) {
    while (id < (int32_t)profile->operator_count && profile->operators[id].parent != parent)
        id++;
    return id < (int32_t)profile->operator_count ? id : -1;
}

static bool is_indented(const Drawing *drawing, int32_t id) {
    int32_t parent = drawing->profile->operators[id].parent;
    if (parent == NO_PARENT || !drawing->stacks_chains)
        return parent != NO_PARENT;
    return next_child(drawing->profile, parent, parent + 1) != id || next_child(drawing->profile, parent, id + 1) >= 0;
}

static int tree_width(const Drawing *drawing, int32_t id) {
    const Profile *profile = drawing->profile;
    int width =
        (int)strlen(profile->operators[id].name) + (&profile->operators[id] == drawing->hottest ? MARK_WIDTH : 0);
    for (int32_t child = next_child(profile, id, id + 1); child >= 0; child = next_child(profile, id, child + 1)) {
        int below = tree_width(drawing, child);
        width = MAX(width, below);
    }
    return width + (is_indented(drawing, id) ? INDENT : 0);
}

static int column_end(const Drawing *drawing, int column) {
    return drawing->table_end - COUNT_WIDTH * (drawing->column_count - 1 - column);
}

static void lay_out(Drawing *drawing) {
    const Profile *profile = drawing->profile;
    drawing->sum = profile_sum(profile);
    drawing->hottest = profile->operators;
    for (const ProfiledOperator *op = profile->operators; op < profile->operators + profile->operator_count; op++)
        drawing->hottest = op->cpu_ns > drawing->hottest->cpu_ns ? op : drawing->hottest;
    bool is_roomy = drawing->page.width >= ROOMY_PAGE, has_ipc = profile_total(profile, METRIC_INSTRUCTIONS).known;
    for (Metric metric = 0; metric < (Metric)MAIN_METRICS; metric++)
        if (profile_total(profile, metric).known && (metric != METRIC_CYCLES || is_roomy || !has_ipc))
            drawing->columns[drawing->column_count++] = metric;
    drawing->memory_width = is_roomy || drawing->column_count < 4 ? MEMORY_WIDTH : 0;
    int counts_width = drawing->column_count * COUNT_WIDTH + (drawing->column_count > 0);
    int fixed_width = TIME_WIDTH + 1 + SHARE_WIDTH + ROWS_WIDTH + drawing->memory_width + counts_width;
    /* Few columns make a narrower table, so that the eye does not lose its line on the way to them. */
    int wanted = MAX(fixed_width + tree_width(drawing, 0) + WIDEST_BAR, NARROWEST_PAGE);
    drawing->table_end = drawing->column_count > 2 ? drawing->page.width : MIN(wanted, drawing->page.width);
    drawing->counts_start = drawing->table_end - counts_width;
    int room = drawing->table_end - fixed_width;
    drawing->stacks_chains = tree_width(drawing, 0) > room - NARROWEST_BAR;
    int bar_width = room - tree_width(drawing, 0);
    drawing->bar_width = bar_width < NARROWEST_BAR ? 0 : MIN(bar_width, WIDEST_BAR);
    drawing->name_end = room - drawing->bar_width;
}

static void draw_rule(Drawing *drawing) {
    page_repeat(&drawing->page, "─", drawing->table_end);
    page_newline(&drawing->page);
}

static void put_costs(Drawing *drawing, const char *time, double share, const char *percent, const char *rows,
                      const char *memory) {
    Page *page = &drawing->page;
    page_right(page, time, drawing->name_end + TIME_WIDTH);
    page_put(page, " ");
    page_bar(page, share, drawing->bar_width);
    page_right(page, percent, drawing->counts_start - drawing->memory_width - ROWS_WIDTH);
    page_right(page, rows, drawing->counts_start - drawing->memory_width);
    page_right(page, drawing->memory_width > 0 ? memory : "", drawing->counts_start);
}

static void draw_heading(Drawing *drawing) {
    Page *page = &drawing->page;
    if (drawing->column_count > 0) {
        char title[64];
        snprintf(title, sizeof title, "%s: total, then per row", origin_name(drawing->profile->origin));
        page_right(page, title, drawing->table_end);
        page_newline(page);
    }
    page_put(page, "operator");
    put_costs(drawing, "CPU time", 0, "", "rows", "memory");
    for (int i = 0; i < drawing->column_count; i++)
        page_right(page, metric_heading(drawing->columns[i]), column_end(drawing, i));
    page_newline(page);
    draw_rule(drawing);
}

static bool is_estimate(Figure figure) { return figure.known && figure.running_pct < 99.5; }

Label label_figure(Figure figure) {
    return figure.known ? label("%s%s", is_estimate(figure) ? "~" : "", label_count(figure.value).text) : label("?");
}

static Label note_figure(Drawing *drawing, Figure figure) {
    drawing->has_estimates |= is_estimate(figure);
    return label_figure(figure);
}

static Figure figure_of(const Drawing *drawing, const ProfiledOperator *op, Metric metric) {
    return op == &drawing->sum ? profile_total(drawing->profile, metric) : profile_figure(drawing->profile, op, metric);
}

static void draw_totals(Drawing *drawing, const ProfiledOperator *op) {
    bool is_sum = op == &drawing->sum;
    double share = is_sum ? 0 : (double)op->cpu_ns / (double)MAX(drawing->sum.cpu_ns, 1);
    put_costs(drawing, label_duration((double)op->cpu_ns).text, share,
              is_sum ? "" : label("%ld%%", lround(share * 100)).text,
              is_sum ? "" : label_count((double)op->rows_out).text,
              op->peak_bytes > 0 ? label_bytes((double)op->peak_bytes).text : "");
    for (int i = 0; i < drawing->column_count; i++)
        page_right(&drawing->page, note_figure(drawing, figure_of(drawing, op, drawing->columns[i])).text,
                   column_end(drawing, i));
    page_newline(&drawing->page);
}

static void put_per_row(Drawing *drawing, const ProfiledOperator *op) {
    for (int i = 0; i < drawing->column_count; i++) {
        Figure figure = figure_of(drawing, op, drawing->columns[i]);
        if (figure.known)
            page_right(&drawing->page, label_ratio(figure.value / (double)op->rows_counted).text,
                       column_end(drawing, i));
    }
}

typedef struct {
    char text[2048];
    size_t size;
} Facts;

static void add_fact(Facts *facts, const char *first, const char *second) {
    size_t room = sizeof facts->text - facts->size;
    int size = snprintf(facts->text + facts->size, room, "%s%s%s%s", facts->size > 0 ? ", " : "", first,
                        *second != '\0' ? " " : "", second);
    facts->size += MIN((size_t)size, room - 1);
}

static void add_ipc(const Drawing *drawing, const ProfiledOperator *op, Facts *facts) {
    Figure cycles = figure_of(drawing, op, METRIC_CYCLES), instructions = figure_of(drawing, op, METRIC_INSTRUCTIONS);
    if (cycles.known && instructions.known && cycles.value > 0)
        add_fact(facts, "IPC", label_ratio(instructions.value / cycles.value).text);
}

/* Gives a bit for each event that the shares stand for. */
static uint32_t add_topdown(const Profile *profile, const ProfiledOperator *op, Facts *facts) {
    Topdown topdown;
    if (!profile_topdown(profile, op, &topdown))
        return 0;
    for (TopdownNode node = 0; node < TOPDOWN_NODES; node++) {
        char share[16];
        snprintf(share, sizeof share, "%.0f%%", 100 * topdown.shares[node]);
        if (node < (TopdownNode)MAIN_NODES || topdown.shares[node] >= 0.005)
            add_fact(facts, topdown_name(node), share);
    }
    return topdown.used;
}

/* What has no column of its own. */
static void list_facts(Drawing *drawing, const ProfiledOperator *op, Facts *facts) {
    const Profile *profile = drawing->profile;
    add_ipc(drawing, op, facts);
    uint32_t in_shares = add_topdown(profile, op, facts);
    if (op->method != NULL)
        add_fact(facts, op->method, "");
    if (op->is_join) {
        add_fact(facts, "build", label_duration((double)op->build_ns).text);
        add_fact(facts, "probe", label_duration((double)(op->cpu_ns - op->build_ns)).text);
    }
    if (op->blocks_read + op->blocks_skipped > 0)
        add_fact(facts, label_count((double)op->blocks_read).text, op->blocks_read == 1 ? "block read" : "blocks read");
    if (op->blocks_skipped > 0)
        add_fact(facts, label_count((double)op->blocks_skipped).text, "skipped");
    if (op->blocks_summarised > 0)
        add_fact(facts, label_count((double)op->blocks_summarised).text, "block summaries used");
    if (drawing->memory_width == 0 && op->peak_bytes >= NOTEWORTHY_BYTES)
        add_fact(facts, label_bytes((double)op->peak_bytes).text, "");
    if (op->page_faults >= NOTEWORTHY_FAULTS)
        add_fact(facts, label_count((double)op->page_faults).text, "page faults");
    for (size_t i = 0; i < profile->event_count; i++) {
        const ProfiledEvent *event = &profile->events[i];
        bool has_column = event->metric < (Metric)MAIN_METRICS && profile_find_metric(profile, event->metric) == (int)i;
        if (!has_column && !event->standard && event->refusal == NULL && !has_bit(in_shares, i))
            add_fact(facts, event->name, note_figure(drawing, op->figures[i]).text);
    }
}

/* The first line also gets the counts per row, if they are `owed`. */
static void draw_words(Drawing *drawing, const ProfiledOperator *op, const char *rail, const char *words,
                       int line_limit, bool *owed) {
    Page *page = &drawing->page;
    for (int line = 1; *words != '\0' && line <= line_limit; line++) {
        page_put(page, drawing->rails);
        page_put(page, rail);
        int end = *owed || drawing->memory_width > 0 ? drawing->counts_start : drawing->table_end;
        words = page_fit(page, words, end - (line == line_limit ? 2 : 0));
        if (*words != '\0' && line == line_limit)
            page_put(page, " …");
        if (*owed)
            put_per_row(drawing, op);
        *owed = false;
        page_newline(page);
    }
}

static void draw_description(Drawing *drawing, const ProfiledOperator *op, const char *rail) {
    Facts facts = {0};
    list_facts(drawing, op, &facts);
    /* Over a few rows, an operator's fixed costs would pass for costs per row. */
    bool owed = drawing->column_count > 0 && op->rows_counted >= 100;
    char both[4 * WIDEST_PAGE];
    bool is_whole = snprintf(both, sizeof both, "%s · %s", op->detail, facts.text) < (int)sizeof both;
    if (op->detail[0] != '\0' && facts.size > 0 && is_whole &&
        drawing->rails_width + INDENT + page_width_of(both) <= drawing->counts_start) {
        draw_words(drawing, op, rail, both, DETAIL_LINES, &owed);
        return;
    }
    draw_words(drawing, op, rail, op->detail, DETAIL_LINES, &owed);
    bool is_notable = op->cpu_ns > drawing->sum.cpu_ns / 20;
    draw_words(drawing, op, rail, facts.size == 0 && owed && is_notable ? " " : facts.text, MAX_EVENTS, &owed);
}

static void draw_operator(Drawing *drawing, int32_t id, const char *elbow, const char *rail) {
    const Profile *profile = drawing->profile;
    const ProfiledOperator *op = &profile->operators[id];
    size_t rails_size = strlen(drawing->rails);
    int rails_width = drawing->rails_width;
    page_put(&drawing->page, drawing->rails);
    page_put(&drawing->page, elbow);
    page_put(&drawing->page, op->name);
    page_put(&drawing->page, op == drawing->hottest ? " ◀" : "");
    if (drawing->page.column > drawing->name_end + 1) { /* Its figures need a line of their own. */
        page_newline(&drawing->page);
        page_fit(&drawing->page, drawing->rails, drawing->name_end);
    }
    draw_totals(drawing, op);
    /* A tree too deep for the page stops moving to the right. */
    if (*rail != '\0' && rails_width + NARROWEST_WORDS < drawing->counts_start) {
        snprintf(drawing->rails + rails_size, sizeof drawing->rails - rails_size, "%s", rail);
        drawing->rails_width += INDENT;
    }

    int32_t child = next_child(profile, id, id + 1);
    draw_description(drawing, op, child >= 0 ? "│ " : "  ");
    while (child >= 0) {
        int32_t sibling = next_child(profile, id, child + 1);
        if (!is_indented(drawing, child))
            draw_operator(drawing, child, "", "");
        else
            draw_operator(drawing, child, sibling >= 0 ? "├ " : "└ ", sibling >= 0 ? "│ " : "  ");
        child = sibling;
    }
    drawing->rails[rails_size] = '\0';
    drawing->rails_width = rails_width;
}

static void draw_advice(Drawing *drawing) {
    Page *page = &drawing->page;
    for (uint32_t id = 0; id < drawing->profile->operator_count; id++) {
        const char *advice = drawing->profile->operators[id].advice;
        for (const char *rest = advice; rest != NULL && *rest != '\0'; page_newline(page)) {
            page_put(page, rest == advice ? "Advice: " : "        ");
            rest = page_fit(page, rest, page->width);
        }
        if (advice != NULL)
            page_newline(page);
    }
}

static void draw_summary(Drawing *drawing) {
    const Profile *profile = drawing->profile;
    Facts facts = {0};
    add_fact(&facts, label_count((double)drawing->sum.page_faults).text,
             drawing->sum.page_faults == 1 ? "page fault" : "page faults");
    add_ipc(drawing, &drawing->sum, &facts);
    page_paragraph(&drawing->page, "Profile %lld took %s on %zu thread%s: %s.", (long long)profile->query_id,
                   label_duration((double)profile->wall_ns).text, profile->threads, profile->threads == 1 ? "" : "s",
                   facts.text);
}

static void draw_hardware_note(Drawing *drawing) {
    const Cpu *cpu = machine_here()->cpu;
    char exactness[160] = "";
    if (drawing->sum.exact_pct < 99)
        snprintf(
            exactness, sizeof exactness,
            " Totals are exact; the split among operators was read for %ld%% of the time, and estimated from that.",
            lround(drawing->sum.exact_pct));
    page_paragraph(&drawing->page, "Counts are from the hardware (%s events, user mode).%s%s",
                   cpu != NULL ? cpu->name : "generic", exactness,
                   drawing->has_estimates ? " ~ marks a count that had a counter for only part of the time." : "");
}

static void draw_gaps(Drawing *drawing) {
    const Profile *profile = drawing->profile;
    if (profile->runs > 1) {
        char finding[96];
        snprintf(finding, sizeof finding, "The query ran %d times, since the counters do not hold all events at once.",
                 profile->runs);
        page_advice(&drawing->page, finding, machine_here()->watchdog ? "The NMI watchdog has one of them." : "");
    }
    for (size_t i = 0; i < profile->event_count; i++) {
        const ProfiledEvent *event = &profile->events[i];
        const char *why_not = NULL;
        double least_pct = 100;
        for (uint32_t id = 0; id < profile->operator_count && event->origin == ORIGIN_HARDWARE; id++) {
            const Figure *figure = &profile->operators[id].figures[i];
            why_not = figure->known ? why_not : figure->why_not;
            least_pct = MIN(least_pct, figure->running_pct);
        }
        if (why_not != NULL)
            page_paragraph(&drawing->page, "Where %s is missing, %s.", event->name, why_not);
        if (event->is_partial && least_pct < 99.5)
            page_paragraph(&drawing->page, "%s leaves out the time on cores that have no such event.", event->name);
    }
}

static bool has_same_refusal(const ProfiledEvent *a, const ProfiledEvent *b) {
    return a->refusal != NULL && b->refusal != NULL && strcmp(a->refusal->reason, b->refusal->reason) == 0;
}

/* One sentence for each reason. */
static void draw_refusals(Drawing *drawing) {
    const ProfiledEvent *events = drawing->profile->events, *end = events + drawing->profile->event_count;
    for (const ProfiledEvent *event = events; event < end; event++) {
        const ProfiledEvent *first = events;
        while (first < event && !has_same_refusal(first, event))
            first++;
        if (event->refusal == NULL || first != event)
            continue;
        Facts names = {0};
        size_t count = 0;
        for (const ProfiledEvent *other = event; other < end; other++) {
            if (!has_same_refusal(event, other))
                continue;
            add_fact(&names, other->name, "");
            count++;
        }
        bool is_all = count >= MAIN_METRICS && drawing->column_count == 0;
        char finding[1024];
        snprintf(finding, sizeof finding, "No %.600s: %s.", is_all ? "hardware counts" : names.text,
                 event->refusal->reason);
        page_advice(&drawing->page, finding, event->refusal->remedy);
    }
}

static Drawing draw_tree(const Profile *profile, int64_t width, Buffer *out, Error *err) {
    width = width == 0 ? WIDEST_PAGE : MAX(MIN(width, WIDEST_PAGE), NARROWEST_PAGE);
    Drawing drawing = {.page = {out, err, (int)width}, .profile = profile};
    lay_out(&drawing);
    draw_heading(&drawing);
    draw_operator(&drawing, 0, "", "");
    draw_rule(&drawing);
    page_put(&drawing.page, drawing.sum.name);
    draw_totals(&drawing, &drawing.sum);
    page_newline(&drawing.page);
    draw_advice(&drawing);
    draw_summary(&drawing);
    return drawing;
}

bool draw_preview(const Profile *profile, int64_t width, Buffer *out, Error *err) {
    return !draw_tree(profile, width, out, err).page.failed;
}

bool draw_profile(const Profile *profile, int64_t width, Buffer *out, Error *err) {
    Drawing drawing = draw_tree(profile, width, out, err);
    if (profile->origin == ORIGIN_HARDWARE) {
        draw_hardware_note(&drawing);
        draw_gaps(&drawing);
    }
    if (profile->simulation != NULL)
        page_advice(&drawing.page, profile->simulation, profile->simulation_hint);
    draw_refusals(&drawing);
    return !drawing.page.failed;
}
