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
    Text base = event_name_split(args[0].as.text).base;
    const char *usual = event_usual_name(base);
    return result_is(out, (Datum){.text = usual != NULL ? text_of(usual) : base});
}

static bool event_pmu(Call *call, const Value *args, Value *out, Error *err) {
    Text pmu = event_name_split(args[0].as.text).pmu;
    return result_text_or_null(out, text_is(pmu, "cpu") ? (Text){0} : pmu);
}

/* The other modifiers say how an event is counted, not what. */
static bool event_mode(Call *call, const Value *args, Value *out, Error *err) {
    Text modifiers = event_name_split(args[0].as.text).modifiers;
    char mode[8];
    size_t size = 0;
    for (const char *letter = "ukhG"; *letter != '\0' && modifiers.size > 0; letter++)
        if (memchr(modifiers.data, *letter, modifiers.size) != NULL)
            mode[size++] = *letter;
    if (size == 0 || text_equal((Text){mode, size}, text_of("uk")) || text_equal((Text){mode, size}, text_of("ukh")))
        return result_null(out);
    return result_copy(call, (Text){mode, size}, out, err);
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
     .summary = "The IPC and miss ratios of a whole recording, by default the latest.",
     .example = "SELECT * FROM summary_metrics('before')"},
    {"summary_metrics", {TYPE_BIGINT}, .table = summary_metrics_source},
    {"summary_metrics", .table = summary_metrics_source},
    {"compare",
     {TYPE_TEXT, TYPE_TEXT},
     .table = compare_source,
     .summary = "How each event changed between two recordings, and whether that is significant.",
     .example = "SELECT * FROM compare('before', 'after')"},
    {"compare", {TYPE_BIGINT, TYPE_BIGINT}, .table = compare_source},
    {0},
};
