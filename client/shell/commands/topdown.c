/* \topdown: a tree of bars for each command and cgroup, with the bottleneck marked and explained. */
#include "client/shell/commands/commands.h"
#include "client/shell/output/digest.h"
#include <math.h>
#include <stdlib.h>

enum { NAME_WIDTH = 21, WIDEST_BAR = 36 };

const char TOPDOWN_COLUMNS[] = "concat_ws(', ', command, 'cgroup ' || cgroup, pmu, 'mode ' || mode), level::text, node,"
                               " share, CASE WHEN bottleneck THEN 'bottleneck' END, meaning";

static void put_node(Output *output, const String *row, bool has_sibling_after) {
    static const char *const EIGHTHS[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    SCOPED String line = {0};
    bool is_child = *row[TREE_LEVEL].data != '1', is_marked = row[TREE_BOTTLENECK].size > 0;
    double share = strtod(row[TREE_SHARE].data, NULL);
    size_t room = lesser(greater(output->columns, 50) - 44, WIDEST_BAR),
           eighths = (size_t)lround(share * (double)room * 8);
    string_put(&line, !is_child ? " " : has_sibling_after ? " ├ " : " └ ");
    string_printf(&line, "%-*s %5.1f%%%s", NAME_WIDTH - 2 * is_child, row[TREE_NODE].data, 100 * share,
                  eighths > 0 ? " " : "");
    string_repeat(&line, is_child ? "▒" : "█", (eighths + (is_child ? 3 : 0)) / 8);
    string_put(&line, is_child ? "" : EIGHTHS[eighths % 8]);
    string_put(&line, is_marked ? " ◀ bottleneck" : "");
    if (is_marked)
        output_styled(output, STYLE_BOLD, line.data);
    string_printf(&output->pending, "%s\n", is_marked ? "" : line.data);
}

void explain_bottleneck(const String *first, const String *end, String *out) {
    for (const String *row = first; row < end; row += TREE_COLUMNS)
        if (row[TREE_BOTTLENECK].size > 0) {
            string_clear(out);
            string_printf(out, "%s: %s", row[TREE_NODE].data, row[TREE_MEANING].data);
        }
}

static void put_tree(Shell *shell, const String *first, const String *end) {
    SCOPED String verdict = {0};
    put_wrapped(shell, string_get(&first[TREE_TITLE]), "  ");
    for (const String *row = first; row < end; row += TREE_COLUMNS)
        put_node(&shell->output, row, row + TREE_COLUMNS < end && *row[TREE_COLUMNS + TREE_LEVEL].data != '1');
    explain_bottleneck(first, end, &verdict);
    string_put(&shell->output.pending, verdict.size > 0 ? "\n" : "");
    put_wrapped(shell, string_get(&verdict), "");
    string_put(&shell->output.pending, "\n");
}

static bool present_trees(Shell *shell, counterdb_result *result, void *context, counterdb_error *error) {
    Digest digest = {0};
    bool ok = digest_read(result, &digest, error);
    for (const String *first = digest.cells + TREE_COLUMNS, *end; ok && first < digest.cells + digest.count;
         first = end)
        put_tree(shell, first, end = digest_group_end(&digest, first));
    digest_free(&digest);
    return ok;
}

/* What is missing is told after what there is. */
bool show_topdown(Shell *shell, const char *arguments, bool explains) {
    SCOPED String notice = {0};
    bool for_reading = shell->format == FORMAT_TABLE;
    shell->notices = &notice;
    bool ok = present_analysis(shell, for_reading ? TOPDOWN_COLUMNS : "*", "topdown", arguments, "cpu_type",
                               for_reading ? present_trees : present_result);
    shell->notices = NULL;
    if (explains && notice.size > 0) {
        string_resize(&notice, notice.size - 1);
        shell_notice(shell, notice.data);
    }
    return ok;
}

bool command_topdown(Shell *shell, const char *arguments) { return show_topdown(shell, arguments, true); }
