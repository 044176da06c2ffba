/* hotspots(): a simulated recording's counts by function and source line, as means over its runs. */
#include "sql/samples/analysis.h"
#include "sql/samples/samples.h"

static bool report_none(const Analysis *self, Error *err) {
    const Value *run = self->sides[0].rows[0];
    bool is_simulated = run_is_simulated(run);
    error_set(err, SQLSTATE_UNDEFINED_OBJECT, "recording %lld has no hotspots: %s", (long long)run[RUN_RECORDING].as.i,
              is_simulated ? "its counts were not whole" : "it was not simulated");
    return !is_simulated &&
           error_hint(err, "Use counterdb record --simulate, or import a file of callgrind's or cachegrind's.");
}

/* Failed runs are left out, unless all failed. A line that cost nothing in a run has no row for it. */
static bool find_hotspots(Analysis *self, Error *err) {
    const Table *lines = analysis_side_table(self, LINES_SUFFIX);
    if (lines == NULL)
        return report_none(self, err);
    if (runs_count_failed(self->sides[0]) < self->sides[0].count)
        runs_drop_failed(&self->sides[0]);
    RunList runs = self->sides[0];
    SqlWriter sql = analysis_begin_query(self, err);
    SQL_WRITE(&sql, ", lines AS (SELECT run_id, function, file, line, event, value FROM ");
    sql_write_quoted(&sql, table_schema(lines)->name, '"');
    SQL_WRITE(&sql, " JOIN runs ON run_recording = recording AND run_file = coalesce(input, '') AND run_number = run"
                    " WHERE ");
    recording_range_write(
        (RecordingRange){runs.rows[0][RUN_RECORDING].as.i, runs.rows[runs.count - 1][RUN_RECORDING].as.i}, &sql);
    SQL_WRITE(&sql, ") SELECT function, file, line, event, sum(value) / min(run_count) AS value FROM lines"
                    " JOIN (SELECT event, count(DISTINCT run_id) AS run_count FROM lines GROUP BY event) AS counted"
                    " USING (event) GROUP BY function, file, line, event"
                    " ORDER BY event <> 'instructions', event, 5 DESC, function, file, line");
    return analysis_add_query(self, &sql) && (self->result.count > 0 || report_none(self, err));
}

Source *hotspots_source(const SourceCall *call, Error *err) {
    static const AnalysisClass class = {lines_fields + LINES_FUNCTION, LINES_RECORDING - LINES_FUNCTION, find_hotspots};
    return analysis_source(call, &class, err);
}
