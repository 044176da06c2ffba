/* What is particular to each tool. */
#include "sql/formats/tools/tool.h"

static Text text_before(Text text, const char *end) { return (Text){text.data, text_search(text, end)}; }

static bool has_names(const ToolReader *reader, Text line, const char *names) {
    return any_cell_matches(names, line, reader->separator) && !any_cell_is_number(line, reader->separator);
}

/* ---- sysstat ---- */

static bool is_sysstat_heading(const ToolReader *reader, Text line) {
    return has_names(reader, line,
                     "%*|*/s|tps|INTR|kb*|dentunusd|runq-sz|totsck|tcp6sck|*MHz|rpm|degC|inV|idvendor|Command");
}

static bool is_iostat_heading(const ToolReader *reader, Text line) {
    return has_names(reader, line, "avg-cpu:|Device|Device:|Filesystem:") && is_sysstat_heading(reader, line);
}

/* Linux 6.1.0 (node7)  03/14/26  _x86_64_  (2 CPU) */
static void read_banner(ToolReader *reader, Text line) {
    cell_take(&line, '(');
    Text host = cell_take(&line, ')'), rest = text_trim(line);
    PrintedDate day;
    bool has_day = date_take(&rest, &day) || date_parse(text_before(rest, "_"), &day);
    tool_begin_run(reader, has_day ? &day : NULL);
    tool_set_host(reader, host);
}

/* "Average:" is translated, and there are also "Summary:", "Minimum:" and more. */
static bool is_average(const ToolReader *reader, Text line) {
    Text label = cell_take(&line, ' ');
    if (text_starts(line, ":"))
        label = cell_take(&line, ' ');
    return (text_ends(label, ":") || text_ends(label, "：")) && text_count_digits(label) == 0 &&
           (any_cell_is_number(line, ' ') || is_sysstat_heading(reader, line));
}

static bool read_sysstat_note(ToolReader *reader, Text line, bool *is_note, Error *err) {
    *is_note = true;
    if (name_matches("Linux * (*)*", line)) {
        if (!tool_end_run(reader, err))
            return false;
        read_banner(reader, line);
    } else if (text_starts(line, "LINUX RESTART") && reader->has_time) {
        Moment moment = reader->clock.latest;
        if (!clock_advance(&reader->clock, &reader->time, &moment, err))
            return false;
        reader->clock.restart = moment;
    } else {
        *is_note = reader->tool->starts_with_time && !reader->has_time && is_average(reader, line);
    }
    return true;
}

static bool is_sadf_heading(const ToolReader *reader, Text line) {
    return name_matches("*hostname", cell_take(&line, reader->separator)) && has_names(reader, line, "interval");
}

#define SYSSTAT_SCOPES "NODE|DEV|IFACE|INTR|TTY|FILESYSTEM|MOUNTPOINT|FCHOST|FAN|TEMP|IN|DEVICE|BAT|BUS|idvendor|idprod"
#define SYSSTAT_IGNORED "CORE|SOCK|manufact|product|status"
#define SYSSTAT_TEXT                                                                                                  \
    .is_heading = is_sysstat_heading, .read_note = read_sysstat_note, .starts_with_time = true, .has_sections = true, \
    .omits_idle = true, .boot = BOOT_AT_HEADINGS_TIME

/* ---- The others ---- */

static bool is_vmstat_heading(const ToolReader *reader, Text line) { return has_names(reader, line, "swpd|cs|cur"); }

/* A heading that comes before the page is full means that it was started again. */
static bool read_vmstat_note(ToolReader *reader, Text line, bool *is_note, Error *err) {
    bool lacks_first_row = reader->boot == BOOT_NEVER && reader->heading != NULL && reader->heading->reports == 1;
    if (text_holds(line, "procs") && reader->rows_below_heading + lacks_first_row < VMSTAT_PAGE)
        tool_begin_run(reader, NULL);
    return true;
}

/* Its plug-ins may print any names, so the heading is known as the second of two lines that start with a name. */
static bool is_dstat_heading(const ToolReader *reader, Text line) {
    return reader->upper.size > 0 && !any_cell_is_number(buffer_text(&reader->upper), reader->separator) &&
           reader->heading == NULL &&
           (text_starts(line, "\"") || !any_cell_is_number(cell_take(&line, reader->separator), reader->separator));
}

/* pcp-dstat has no rates yet for its first row. Some versions leave out their cells, which shifts the other values. */
static bool is_shifted_first_row(const ToolReader *reader, Text line) {
    uint32_t cells = 0;
    if (reader->heading == NULL || reader->heading->rows > 0 || !text_holds(reader->heading->node.first, ":") ||
        !any_cell_is_number(line, reader->separator))
        return false;
    for (; line.size > 0; cells++)
        cell_take(&line, reader->separator);
    return cells < reader->heading->count;
}

static bool read_dstat_note(ToolReader *reader, Text line, bool *is_note, Error *err) {
    if ((*is_note = is_shifted_first_row(reader, line))) {
        reader->heading->rows++;
        return true;
    }
    Text first = cell_take(&line, reader->separator);
    *is_note = name_matches("Author:|Host:|Cmdline:|* CSV *utput*", first);
    if (name_matches("Host:|* CSV *utput*", first) && reader->heading != NULL) /* It appends without a banner. */
        tool_begin_run(reader, NULL);
    if (text_is(first, "Host:"))
        tool_set_host(reader, cell_take(&line, reader->separator));
    while (*is_note && line.size > 0) {
        if (!text_is(cell_take(&line, reader->separator), "Date:"))
            continue;
        Text date = cell_take(&line, reader->separator), rest = date; /* 05 Oct 2016 23:04:53 UTC */
        for (int word = 0; word < 4; word++)
            cell_take(&rest, ' ');
        reader->clock.has_day = date_parse((Text){date.data, date.size - rest.size}, &reader->clock.day);
        tool_set_zone(reader, rest);
    }
    return true;
}

static bool is_pcm_heading(const ToolReader *reader, Text line) {
    return any_cell_matches("System|SKT#|Socket#|Socket #", buffer_text(&reader->upper), reader->separator) &&
           text_is(cell_take(&line, reader->separator), "Date") && text_is(cell_take(&line, reader->separator), "Time");
}

#define PCM_CSV                                                                                                       \
    .is_heading = is_pcm_heading, .separators = ",;\t", .upper = UPPER_SCOPES, .brackets = "(", .times = "Date|Time", \
    .noise = "DEBUG:*|Cleaning up*|Zeroed *|Freeing up *|Closed perf *|Re-enabling NMI*|Program exited*|Process *"

/* A file with columns of the user's own is left to the CSV reader. */
static bool is_nvidia_heading(const ToolReader *reader, Text line) {
    for (Text rest = line; rest.size > 0;) {
        Text name = cell_take(&rest, reader->separator);
        if (name_matches("*,*|*;*|*\t*", name) ||
            !name_matches("|*.*|*_*|timestamp|index|name|uuid|serial|pstate|pid|count|hostname", name))
            return false;
    }
    return has_names(reader, line,
                     "utilization.* [*]|memory.* [*]|*power.* [*]|clocks.* [*]|fan.speed [*]|used_*memory [*]|"
                     "temperature.gpu|temperature.memory|pcie.link.*|ecc.errors.*|clocks_*_reasons.*");
}

/* ---- Reports that are not read ---- */

static bool is_not_delimited(const ToolReader *reader, Text line) {
    return !any_cell_matches("*,*|*;*", line, ' ') && !text_holds(line, "\t");
}

static bool refuse_report(ToolReader *reader, Text line, Error *err) {
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "this is the output of %s, which cannot be read",
              reader->tool->name);
    return error_hint(err, "%s", reader->tool->advice);
}

#define NOT_READ(hint) .is_heading = is_not_delimited, .read_line = refuse_report, .separators = " ", .advice = (hint)

const Tool tools[] = {
    {"perf-metrics", "*", .is_heading = perf_metrics_is_heading, .read_line = perf_metrics_read_line,
     .separators = " "},
    {"vmstat -s, -D, -m or -p", NULL,
     "# * total memory|# merged reads|Cache Num Total Size *|* reads read sectors writes *",
     NOT_READ("Use vmstat's usual report, or that of -d.")},
    {"dstat on a terminal", "*usr sys idl *", NOT_READ("Run it with --output FILE.")},
    {"nvidia-smi dmon or pmon", "* gpu *sm mem enc dec*", NOT_READ("Use nvidia-smi --query-gpu=... --format=csv.")},
    {"pidstat", "* PID *Command|* TID *Command", SYSSTAT_TEXT, .look_ahead = pidstat_look_ahead,
     .scopes = "PID|TGID|TID|Command", .ignored = "UID|USER|policy", .counts = "*-ms|m*flt-nr"},
    {"mpstat", "*%iowait %irq*|*CPU intr/s|*CPU #/s*|*CPU HI/s*|*CPU NMI/s*", SYSSTAT_TEXT, .key = "CPU",
     .scopes = "NODE", .ignored = SYSSTAT_IGNORED},
    {"iostat", "*Device*|*avg-cpu: *|*Filesystem: *", .is_heading = is_iostat_heading, .read_note = read_sysstat_note,
     .look_ahead = iostat_look_ahead, .has_sections = true, .omits_idle = true, .boot = BOOT_FIRST_REPORT,
     .key = "Device|Device:|Filesystem:", .counts = "*_read|*_wrtn|*_dscd|*_w+d"},
    {"sar", "*", SYSSTAT_TEXT, .noise = "COM *|LINUX RESTART*", .key = "CPU", .scopes = SYSSTAT_SCOPES,
     .ignored = SYSSTAT_IGNORED},
    {"sadf", "*hostname interval timestamp *", .is_heading = is_sadf_heading, .separators = ";,\t",
     .has_sections = true, .noise = "*LINUX-RESTART*|*;COM *", .key = "CPU", .scopes = SYSSTAT_SCOPES,
     .times = "timestamp", .ignored = "interval|" SYSSTAT_IGNORED},
    {"vmstat", "*r b *swpd *|*r b * in cs us sy *|* ms * ms cur *", .is_heading = is_vmstat_heading,
     .read_note = read_vmstat_note, .look_ahead = vmstat_look_ahead, .upper = UPPER_SECTIONS, .boot = BOOT_FIRST_ROW},
    {"dstat", "*usr sys idl*", "* CSV *utput*", is_dstat_heading, read_dstat_note, .separators = ",;\t",
     .upper = UPPER_SCOPES, .boot = BOOT_FIRST_ROW, .times = "epoch|time|date/time|*:time|*:epoch",
     .ignored = "most *|highest *|top *|top-*|out of memory|plugin title"},
    {"turbostat", "*_MHz*|*Busy%*|*PkgWatt*|*%c0 GHz*|*CoreTmp*|*PkgTmp*|*Pkg_J*|*CorWatt*",
     .is_heading = turbostat_is_heading, .look_ahead = turbostat_look_ahead, .has_short_rows = true,
     .noise = "#.# sec|turbostat*|cpu#: *|CPUID*|RAPL: *", .key = "CPU",
     .scopes = "Package|Pkg|pk|Die|Node|L3|Core|cor|cr", .times = "Time_Of_Day_Seconds", .ignored = "usec|APIC|X2APIC",
     .counts = "IRQ|SMI|NMI|POLL|C#|C#E|C#S|C#P|C#ACPI|C#_ACPI|*_J"},
    {"pcm", "Date Time EXEC *|Date Time *IPC*", PCM_CSV, .counts = "L#MISS|INST|ACYC|READ|WRITE|* Energy"},
    {"pcm-memory", "Date Time *Read*|Date Time *Write*", PCM_CSV},
    {"likwid", "Event Counter *|Event core #*|Metric *ore #*|Metric HWThread #*|Metric GPU #*|Region Info *",
     "CPU type: *|*GID *Count CpuCount *", likwid_is_heading, .read_line = likwid_read_line, .separators = "|,;\t",
     .upper = UPPER_SCOPES},
    {"nvidia-smi", "*.*|*memory [*", .is_heading = is_nvidia_heading, .separators = ",;\t", .has_words = true,
     .brackets = "[", .key = "index", .scopes = "*name|*bus_id|*uuid|pid", .times = "timestamp",
     .ignored = "*version*|*serial|pci.*|inforom.*|count"},
    {0},
};
