/* \hotspots: where a simulated recording's counts fell, or how that changed between two. */
#include "client/shell/commands/commands.h"
#include "client/shell/output/digest.h"

enum { SHOWN_FOR_INSTRUCTIONS = 10, SHOWN_FOR_MISSES = 5 };

#define FUNCTION_NAME "coalesce(function, '(no symbol)')"
/* A long C++ name loses the arguments of its templates. */
#define SHORT_NAME                                                                                        \
    "CASE WHEN length(function) > 60 THEN regexp_replace(function, '<(?:[^<>]++|(?R))*>', '<…>', 'g') " \
    "ELSE " FUNCTION_NAME " END AS function"

static void put_hotspots(String *sql, const char *recording) {
    string_put(sql, "hotspots(");
    if (recording != NULL)
        string_put_literal(sql, recording);
    string_put(sql, ")");
}

static void put_top_rows(String *sql) {
    string_printf(sql,
                  ") AS ranked WHERE place <= CASE event WHEN 'instructions' THEN %d ELSE %d END"
                  " ORDER BY event <> 'instructions', event, place",
                  SHOWN_FOR_INSTRUCTIONS, SHOWN_FOR_MISSES);
}

/* By function, since lines move from one version to the next. */
void put_hotspot_changes(String *sql, const char *before, const char *after, bool for_reading) {
    string_printf(sql, "SELECT event, %s", for_reading ? SHORT_NAME : "function");
    string_put(sql, ", \"before\", \"after\", \"after\" - \"before\" AS change,"
                    " round(100 * (\"after\" - \"before\") / nullif(\"before\", 0), 1) AS change_pct FROM ("
                    "SELECT *, row_number() OVER (PARTITION BY event ORDER BY abs(\"after\" - \"before\") DESC,"
                    " function) AS place FROM (SELECT event, " FUNCTION_NAME " AS function, sum(a) AS \"before\","
                    " sum(b) AS \"after\", least(sum(sum(a)) OVER (PARTITION BY event), sum(sum(b)) OVER"
                    " (PARTITION BY event)) > 0 AS is_on_both_sides FROM (SELECT *, value AS a, 0 AS b FROM ");
    put_hotspots(sql, before);
    string_put(sql, " UNION ALL SELECT *, 0, value FROM ");
    put_hotspots(sql, after);
    string_put(sql, ") AS sides GROUP BY 1, 2) AS functions WHERE is_on_both_sides AND \"before\" <> \"after\"");
    put_top_rows(sql);
}

static void put_top_lines(String *sql, const char *recording, bool for_reading) {
    string_printf(sql,
                  "SELECT event, %s, value, share_pct FROM (SELECT *, round(100 * value / sum(value) OVER (PARTITION BY"
                  " event), 1) AS share_pct, row_number() OVER (PARTITION BY event ORDER BY value DESC, function, file,"
                  " line) AS place FROM ",
                  for_reading ? SHORT_NAME ", regexp_replace(file, '.*/', '') || ':' || line AS line"
                              : "function, file, line");
    put_hotspots(sql, recording);
    put_top_rows(sql);
}

static bool present_changes(Shell *shell, counterdb_result *result, void *context, counterdb_error *error) {
    size_t size = shell->output.pending.size;
    bool ok = present_sections(shell, result, context, error);
    if (ok && shell->output.pending.size == size && !shell->rows_only)
        string_put(&shell->output.pending, "No function's counts changed.\n");
    return ok;
}

bool command_hotspots(Shell *shell, const char *arguments) {
    SCOPED String sql = {0}, first = {0}, second = {0};
    bool for_reading = shell->format == FORMAT_TABLE, is_named = next_word(&arguments, &first),
         compares = next_word(&arguments, &second);
    if (compares)
        put_hotspot_changes(&sql, first.data, second.data, for_reading);
    else
        put_top_lines(&sql, is_named ? first.data : NULL, for_reading);
    Presenter *presenter = !for_reading ? present_result : compares ? present_changes : present_sections;
    return expect_end(shell, arguments) && shell_present(shell, sql.data, NULL, presenter, NULL);
}
