/* summary_notes(): what a summary is of, and what its reader must know before trusting it. */
#include "sql/samples/analysis.h"
#include "sql/samples/samples.h"
#include "sql/samples/tools.h"
#include <math.h>

static const char *plural(size_t count) { return count == 1 ? "" : "s"; }

/* Nothing is added for an empty note. */
static bool add_note(Analysis *self, const char *kind, SqlWriter *note) {
    const char *text = sql_finish(note, &self->op->arena);
    return text != NULL &&
           (*text == '\0' ||
            analysis_add_row(self, (Value[]){{.as.text = text_of(kind)}, {.as.text = text_of(text)}}, note->err));
}

static void write_shared(RunList runs, RunColumn column, const char *before, SqlWriter *note) {
    if (runs_agree(runs, column) && *run_text(runs.rows[0], column) != '\0')
        SQL_WRITE(note, "%s%s", before, run_text(runs.rows[0], column));
}

static bool note_subject(Analysis *self, Error *err) {
    RunList runs = self->sides[0];
    SqlWriter note = sql_writer(self->op->query->session, err);
    size_t recordings = 1;
    for (size_t i = 1; i < runs.count; i++)
        recordings += runs.rows[i][RUN_RECORDING].as.i != runs.rows[i - 1][RUN_RECORDING].as.i;
    if (recordings == 1)
        SQL_WRITE(&note, "Recording %lld", (long long)runs.rows[0][RUN_RECORDING].as.i);
    else
        SQL_WRITE(&note, "%zu recordings that match %s", recordings, self->wanted[0]);
    write_shared(runs, RUN_NAME, ", ", &note);
    SQL_WRITE(&note, ": %zu run%s%s", runs.count, plural(runs.count),
              runs_agree(runs, RUN_COMMAND) ? "" : " of different commands");
    write_shared(runs, RUN_COMMAND, " of ", &note);
    write_shared(runs, RUN_HOST, " on ", &note);
    write_shared(runs, RUN_CPU_MODEL, ", ", &note);
    write_shared(runs, RUN_TAGS, ", tagged ", &note);
    return add_note(self, "subject", &note);
}

static bool note_failures(Analysis *self, Error *err) {
    RunList runs = self->sides[0];
    SqlWriter note = sql_writer(self->op->query->session, err);
    const Value *first = NULL;
    size_t failed = 0;
    for (size_t i = 0; i < runs.count; i++)
        if (run_failed(runs.rows[i]) && failed++ == 0)
            first = runs.rows[i];
    if (first == NULL)
        return true;
    if (runs.count > 1)
        SQL_WRITE(&note, "%zu of %zu runs failed. Run %lld", failed, runs.count, (long long)first[RUN_NUMBER].as.i);
    else
        SQL_WRITE(&note, "The run failed: it");
    if (first[RUN_EXIT_STATUS].null)
        SQL_WRITE(&note, " has not ended, or its end was not recorded.");
    else
        SQL_WRITE(&note, " ended with exit status %lld.", (long long)first[RUN_EXIT_STATUS].as.i);
    return add_note(self, "failure", &note);
}

static bool note_share_of_impossible(Analysis *self, SqlWriter *note) {
    SqlWriter sql = analysis_begin_query(self, note->err);
    Collector shares;
    SQL_WRITE(&sql, " SELECT event_kind(event), 100 * sum(impossible) / sum(total) FROM ");
    analysis_write_groups(
        self,
        &(Grouping){"event", ", sum(value) AS total, sum(value) FILTER (WHERE spread_pct = 'Infinity') AS impossible",
                    .condition = "slot = 1"},
        &sql);
    SQL_WRITE(
        &sql,
        " WHERE event_kind(event) IN ('cycles', 'instructions') GROUP BY 1 HAVING sum(impossible) > 0 ORDER BY 1");
    if (!query_rows(self->op, &sql, &shares))
        return false;
    for (size_t i = 0; i < shares.count; i++)
        SQL_WRITE(note, "%s %.0f%% of the %s%s", i == 0 ? " They hold" : " and", shares.rows[i][1].as.f,
                  shares.rows[i][0].as.text.data, i + 1 == shares.count ? "." : "");
    return true;
}

static bool note_impossible(Analysis *self, Error *err) {
    enum { MOST_LISTED = 10 };
    SqlWriter sql = analysis_begin_query(self, err), note = sql_writer(self->op->query->session, err);
    Collector found;
    SQL_WRITE(&sql, " SELECT run, elapsed FROM ");
    analysis_write_groups(self, &(Grouping){"elapsed", "", .condition = "spread_pct = 'Infinity'"}, &sql);
    SQL_WRITE(&sql, " ORDER BY run_id, elapsed");
    if (!query_rows(self->op, &sql, &found))
        return false;
    if (found.count == 0)
        return true;
    SQL_WRITE(&note, "%zu interval%s impossible counts, with cycles faster than any CPU runs", found.count,
              found.count == 1 ? " has" : "s have");
    for (size_t i = 0; i < MIN(found.count, (size_t)MOST_LISTED); i++) {
        SQL_WRITE(&note, i == 0 ? ":" : ",");
        if (self->sides[0].count > 1 || found.rows[i][1].null)
            SQL_WRITE(&note, " run %lld", (long long)found.rows[i][0].as.i);
        if (!found.rows[i][1].null)
            SQL_WRITE(&note, " at %.6g s", found.rows[i][1].as.f);
    }
    SQL_WRITE(&note, found.count > MOST_LISTED ? " and more." : ".");
    note.failed = note.failed || !note_share_of_impossible(self, &note);
    SQL_WRITE(
        &note,
        " Totals include them; metrics leave out those that perf scaled. In samples, their spread_pct is Infinity.");
    return add_note(self, "impossible", &note);
}

/* perf scales each side up to the whole time, and running_pct says by how much. Multiplexing lowers both sides alike.
 * Percentages that add up to more than the whole mean that the sides ran at once, as they do under -a. */
static bool note_sides(Analysis *self, Error *err) {
    SqlWriter sql = analysis_begin_query(self, err), note = sql_writer(self->op->query->session, err);
    Collector sides;
    SQL_WRITE(&sql, " SELECT pmu, avg(running) FROM (SELECT event_pmu(event) AS pmu, running,"
                    " count(*) OVER (PARTITION BY run_id, event_kind(event), event_mode(event), slot) AS sides FROM ");
    analysis_write_groups(
        self,
        &(Grouping){"event, slot", ", sum(running_pct * coalesce(duration, 1)) / sum(coalesce(duration, 1)) AS running",
                    .condition = "event_pmu(event) ~ '^(cpu_|armv|apple_)' AND (value IS NOT NULL OR running_pct = 0) "
                                 "AND (value > 0 OR running_pct < 100)"},
        &sql);
    SQL_WRITE(&sql, ") AS events WHERE sides > 1 GROUP BY pmu ORDER BY 2 DESC, 1");
    if (!query_rows(self->op, &sql, &sides))
        return false;
    double whole = 0;
    for (size_t i = 0; i < sides.count; i++)
        whole += sides.rows[i][1].as.f;
    if (sides.count < 2 || !(whole > 0 && whole < 101))
        return true;
    for (size_t i = 0; i < sides.count; i++)
        SQL_WRITE(&note, "%s %s %.4g%%", i == 0 ? "Share of the time:" : ",", sides.rows[i][0].as.text.data,
                  round(1e4 * sides.rows[i][1].as.f / whole) / 100);
    SQL_WRITE(&note, ". Each side is scaled up to the whole time, so do not add them.");
    return add_note(self, "hybrid", &note);
}

static bool note_since_boot(Analysis *self, Error *err) {
    SqlWriter sql = analysis_begin_query(self, err), note = sql_writer(self->op->query->session, err);
    Collector kinds;
    SQL_WRITE(&sql, " SELECT bool_or(since_boot), bool_and(since_boot) FROM ");
    analysis_write_groups(self, &(Grouping){"since_boot", ""}, &sql);
    if (!query_rows(self->op, &sql, &kinds))
        return false;
    if (kinds.rows[0][0].as.i != 0)
        SQL_WRITE(&note, kinds.rows[0][1].as.i != 0 ? "These figures cover the time since boot."
                                                    : "The first report covers the time since boot, and is left out.");
    return add_note(self, "since_boot", &note);
}

static bool make_notes(Analysis *self, Error *err) {
    if (holds_tool_samples(self->table))
        return note_subject(self, err) && note_since_boot(self, err);
    return note_subject(self, err) && note_failures(self, err) && note_impossible(self, err) && note_sides(self, err);
}

Source *summary_notes_source(const SourceCall *call, Error *err) {
    static const Field fields[] = {{"kind", TYPE_TEXT}, {"note", TYPE_TEXT}};
    static const AnalysisClass class = {fields, COUNT_OF(fields), make_notes};
    return analysis_source(call, &class, err);
}
