/* The output of `perf stat` as a file format. A file's name says little: it has been called everything. */
#include "counters/perf_stat/any_line.h"
#include "counters/perf_stat/reader.h"
#include "sql/formats/perf/perf.h"
#include "sql/formats/samples_table.h"
#include "sql/formats/tools/tool.h"

/* Its first line may be cut, and does not count. */
static bool holds_counter(Text text, char newline) {
    Habit habit = {0};
    PerfLine line;
    for (const char *end; (end = memchr(text.data, newline, text.size)) != NULL;) {
        Text first = {text.data, (size_t)(end - text.data)};
        if (perf_any_line(&habit, text_trim(first), &line) == LINE_COUNTER && line.certain &&
            event_is_well_known(line.event) && text.data[-1] == newline)
            return true;
        text = text_from(text, first.size + 1);
    }
    return false;
}

/* perf prints its counts after all that the program printed, however much that is. A part that both starts and ends in
 * counts spares a search of the rest. */
static bool is_proven_by(Text part, bool is_last, char newline) {
    enum { EDGE_SIZE = 4096 };
    Text block = text_from(part, text_search(part, " Performance counter stats for "));
    size_t edge = MIN(part.size, (size_t)EDGE_SIZE);
    if (block.size > 0)
        return !starts_with_perf_metrics(block, newline);
    return (is_last || holds_counter((Text){part.data, edge}, newline)) &&
           holds_counter(text_from(part, part.size - edge), newline);
}

/* Counters may come further down, so no file is ruled out. One with a broken counter line may well be perf's. */
static bool read_head(Input *input, PerfReader *reader, Fit *fit, Error *err) {
    Text line;
    *fit = FIT_POSSIBLE;
    for (size_t size = 0; size < INPUT_HEAD && *fit != FIT_CERTAIN; size += line.size + 1) {
        if (!input_line(input, &line, err))
            return false;
        if (line.data == NULL)
            break;
        bool ok = perf_reader_add(reader, line, false, err);
        *fit = perf_reader_recognises(reader) ? FIT_CERTAIN : *fit;
        if (!ok)
            return false;
    }
    if (*fit == FIT_CERTAIN || perf_reader_finish(reader, err))
        return true;
    *fit = FIT_LAST_RESORT;
    return false;
}

static bool recognise(const ReadRequest *request, Input *input, Fit *fit, Error *err) {
    if (starts_with_perf_metrics(input_window(input), input_newline(input)))
        return true;
    PerfReader *reader = perf_reader_create((PerfOptions){&(int64_t){0}}, request->session->budget, err);
    bool ok = reader != NULL && read_head(input, reader, fit, err);
    perf_reader_destroy(reader);
    return ok;
}

static const char *remark_sql(const Recording *recording) {
    return "SELECT 'It has ' || events || CASE events WHEN 1 THEN ' event' ELSE ' events' END || ' in ' || runs"
           " || CASE runs WHEN 1 THEN ' run' ELSE ' runs' END || CASE missing WHEN 0 THEN '.'"
           " WHEN 1 THEN '; 1 sample was not counted.' ELSE '; ' || missing || ' samples were not counted.' END"
           " FROM (SELECT count(DISTINCT event) FILTER (WHERE slot = 1) AS events, count(DISTINCT file || '/' || run) "
           "AS runs,"
           "  sum(missing) AS missing FROM (SELECT event, slot, file, run, count(*) - count(value) AS missing"
           "   FROM loaded GROUP BY event, slot, file, run))";
}

static const char *const options[] = {"time_zone", NULL};
static const char *const import_options[] = {IMPORT_OPTIONS, "host", "name", "tags", "cpu_model", "cpu_type", NULL};

const FileReader perf_reader = {
    FILE_READER("read_perf", "perf stat sample", recognise, perf_open,
                "A row for each counter line in the output of perf stat, in any of its formats.",
                "SELECT event, sum(value) FROM read_perf('runs/*.txt') GROUP BY event"),
    .table = "samples",
    .table_sql = samples_table_sql,
    .options = options,
    .import_options = import_options,
    .reads_once = true,
    .is_proven_by = is_proven_by,
    .remark_sql = remark_sql};
