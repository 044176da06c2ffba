/* The SQL functions about samples and their events. */
#include "counters/perf_stat/event_names.h"
#include "sql/functions/call.h"
#include "sql/functions/tables.h"
#include "sql/parse/parser.h"
#include "sql/samples/samples.h"

static bool result_text_or_null(Value *out, Text text) {
    return text.size == 0 ? result_null(out) : result_is(out, (Datum){.text = text});
}

static bool event_kind(Call *call, const Value *args, Value *out, Error *err) {
    return result_is(out, (Datum){.text = event_kind_of(event_name_split(args[0].as.text).base)});
}

static bool event_pmu(Call *call, const Value *args, Value *out, Error *err) {
    Text pmu = event_name_split(args[0].as.text).pmu;
    return result_text_or_null(out, text_is(pmu, "cpu") ? (Text){0} : pmu);
}

static bool event_mode(Call *call, const Value *args, Value *out, Error *err) {
    EventMode mode = event_mode_of(event_name_split(args[0].as.text).modifiers);
    return mode.letters[0] == '\0' ? result_null(out) : result_copy(call, text_of(mode.letters), out, err);
}

static bool samples_ddl(Call *call, const Value *args, Value *out, Error *err) {
    const char *name = arena_string(call->arena, args[0].as.text, err);
    name = name == NULL ? NULL : sql_quote_name(name, call->arena, err);
    const char *sql = name == NULL
                          ? NULL
                          : arena_printf(call->arena, err, "CREATE TABLE IF NOT EXISTS %s %s", name, samples_table_sql);
    return sql != NULL && result_is(out, (Datum){.text = text_of(sql)});
}

const Function sample_functions[] = {
    {"event_kind",
     {TYPE_TEXT},
     TYPE_TEXT,
     .row = event_kind,
     .summary = "An event's usual name, whatever its alias, PMU and modifiers.",
     .example = "event_kind('cpu_core/cpu-cycles/u')"},
    {"event_pmu",
     {TYPE_TEXT},
     TYPE_TEXT,
     .row = event_pmu,
     .summary = "The PMU in an event's name, such as one side of a hybrid CPU; or NULL.",
     .example = "event_pmu('cpu_atom/cycles/')"},
    {"event_mode",
     {TYPE_TEXT},
     TYPE_TEXT,
     .row = event_mode,
     .summary = "The privilege levels to which an event's modifiers limit it, such as u or k; or NULL.",
     .example = "event_mode('cycles:upp')"},
    {"samples_ddl",
     {TYPE_TEXT},
     TYPE_TEXT,
     .row = samples_ddl,
     .summary = "The statement that creates a table of this name for recordings.",
     .example = "left(samples_ddl('runs'), 31)"},
    {"interval_counts",
     {TYPE_TEXT},
     .table = interval_counts_source,
     .summary = "The counts behind the view metrics, for any table of samples.",
     .example = "SELECT * FROM interval_counts('samples')"},
    {"interval_metrics",
     {TYPE_TEXT},
     .table = interval_metrics_source,
     .summary = "The rows of the view metrics, for any table of samples; or for a second, if only that exists.",
     .example = "SELECT * FROM interval_metrics('samples')"},
    {"interval_metrics", {TYPE_TEXT, TYPE_TEXT}, .table = interval_metrics_source},
    {"recordings",
     {TYPE_TEXT},
     .table = chosen_recordings_source,
     .summary = "The rows of sys.recordings that a name, a tag or a pattern picks.",
     .example = "SELECT * FROM recordings('before')"},
    {"recordings", {TYPE_BIGINT}, .table = chosen_recordings_source},
    {"recordings", .table = all_recordings_source},
    {"next_recording",
     {TYPE_TEXT},
     .open_to_all = true,
     .table = next_recording_source,
     .summary = "The number for a table's next recording.",
     .example = "SELECT * FROM next_recording('samples')"},
    {"next_recording", {TYPE_TEXT, TYPE_BIGINT, TYPE_BIGINT}, .table = next_recording_source},
    {"summary",
     {TYPE_TEXT},
     .table = summary_source,
     .summary = "Each event's total in a recording, by default the latest.",
     .example = "SELECT * FROM summary('before')"},
    {"summary", {TYPE_BIGINT}, .table = summary_source},
    {"summary", .table = summary_source},
    {"summary_metrics",
     {TYPE_TEXT},
     .table = summary_metrics_source,
     .summary = "The metrics, such as IPC, of a whole recording, by default the latest.",
     .example = "SELECT * FROM summary_metrics('before')"},
    {"summary_metrics", {TYPE_BIGINT}, .table = summary_metrics_source},
    {"summary_metrics", .table = summary_metrics_source},
    {"summary_notes",
     {TYPE_TEXT},
     .table = summary_notes_source,
     .summary = "What a recording is of, and its failed runs, impossible counts and hybrid sides.",
     .example = "SELECT * FROM summary_notes('before')"},
    {"summary_notes", {TYPE_BIGINT}, .table = summary_notes_source},
    {"summary_notes", .table = summary_notes_source},
    {"topdown",
     {TYPE_TEXT},
     .table = topdown_source,
     .summary = "What became of the pipeline's slots in a recording, and which loss is the bottleneck.",
     .example = "SELECT * FROM topdown('before')"},
    {"topdown", {TYPE_BIGINT}, .table = topdown_source},
    {"topdown", .table = topdown_source},
    {"timeline",
     {TYPE_TEXT},
     .table = timeline_source,
     .summary = "A run's metrics, top-down shares and rates over time, with all its CPUs taken together.",
     .example = "SELECT * FROM timeline('before')"},
    {"timeline", {TYPE_BIGINT}, .table = timeline_source},
    {"timeline", .table = timeline_source},
    {"phases",
     {TYPE_TEXT},
     .table = phases_source,
     .summary = "The stretches of a run in which its behaviour is steady, and what changed between them.",
     .example = "SELECT * FROM phases('before')"},
    {"phases", {TYPE_BIGINT}, .table = phases_source},
    {"phases", .table = phases_source},
    {"compare",
     {TYPE_TEXT, TYPE_TEXT},
     .table = compare_source,
     .summary = "How each event and metric changed between two recordings, and whether that is significant.",
     .example = "SELECT * FROM compare('before', 'after')"},
    {"compare", {TYPE_BIGINT, TYPE_BIGINT}, .table = compare_source},
    {"hotspots",
     {TYPE_TEXT},
     .table = hotspots_source,
     .summary = "A simulated recording's counts by function and source line, by default the latest's.",
     .example = "SELECT * FROM hotspots('callgrind.out')"},
    {"hotspots", {TYPE_BIGINT}, .table = hotspots_source},
    {"hotspots", .table = hotspots_source},
    {"history",
     {TYPE_TEXT, TYPE_TEXT},
     .table = history_source,
     .summary = "An event or a metric in each recording of a name, and where a lasting change began.",
     .example = "SELECT * FROM history('runs/*', 'cycles')"},
    {0},
};
