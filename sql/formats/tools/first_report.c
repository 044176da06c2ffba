/* Options decide whether a tool's first report covers the time since boot, and the file does not name them. These look
 * at the start of a run for the traces that they leave. Without a trace, the tool's own rule stands. */
#include "sql/formats/tools/tool.h"
#include <math.h>

static bool is_banner(Text line) { return name_matches("*Linux * (*)*", line); }

/* ---- iostat -y ---- */

typedef struct {
    double amount, rate;
} Transfers;

static void add_transfers(Transfers *total, Text names, Text row) {
    Transfers sum = *total;
    while (names.size > 0 && row.size > 0) {
        Text name = cell_take(&names, ' ');
        double value;
        if (!cell_parse(cell_take(&row, ' '), &(char){0}, &value))
            continue;
        sum.amount += name_matches("*_read|*_wrtn", name) ? value : 0;
        sum.rate += name_matches("*_read/s|*_wrtn/s", name) ? value : 0;
    }
    if (names.size == 0 && row.size == 0)
        *total = sum;
}

/* An amount over its rate is the time that a report covers. NaN where they do not tell. */
static double seconds_of(Transfers transfers) { return transfers.amount > 0 ? transfers.amount / transfers.rate : NAN; }

/* Recent versions also print an empty line in place of the report, which makes two below the banner. */
void iostat_look_ahead(ToolReader *reader, Text head, char newline) {
    enum { SHORTEST_UPTIME = 10, LONGEST_INTERVAL = 3600 };
    int empty_lines = 0, reports = 0;
    for (Text rest = head; rest.size > 0 && line_take(&rest, newline).size == 0;)
        empty_lines++;
    Transfers transfers[2] = {0};
    for (Text line, names = {0}; head.size > 0 && !is_banner(line = line_take(&head, newline));) {
        if (!any_cell_matches("Device|Device:", line, ' '))
            add_transfers(&transfers[reports > 1], names, line);
        else if (++reports > 2)
            break;
        else
            names = line;
    }
    double first = seconds_of(transfers[0]), second = seconds_of(transfers[1]);
    if (first < SHORTEST_UPTIME || fabs(first - second) < second / 4 ||
        (empty_lines == 2 && !(first > LONGEST_INTERVAL)))
        reader->boot = BOOT_NEVER;
}

/* ---- vmstat -y ---- */

static int take_page(Text *text, char newline) {
    int rows = 0;
    for (Text line; text->size > 0 && rows <= VMSTAT_PAGE && !text_holds(line = line_take(text, newline), "procs");)
        rows += line.size > 0 && !text_holds(line, "swpd");
    return rows;
}

/* The row that is left out keeps its place on the first page. Two pages that short are rather two runs. */
void vmstat_look_ahead(ToolReader *reader, Text head, char newline) {
    int first = take_page(&head, newline), second = take_page(&head, newline);
    if (first == VMSTAT_PAGE - 1 && second > 0 && second != first)
        reader->boot = BOOT_NEVER;
}

/* ---- pidstat -h ---- */

/* 0.01 is one tick or event in 100 seconds. Few intervals are that long, but most tasks have lived longer. */
static bool has_tiny_rate(Text names, Text row) {
    while (names.size > 0) {
        Text name = cell_take(&names, ' ');
        if (name_matches("0.01|0,01", cell_take(&row, ' ')) && name_matches("%usr|%system|%wait|*flt/s|*cswch/s", name))
            return true;
    }
    return false;
}

/* Its heading has no time to compare with the rows'. Without an interval they all have the same. */
void pidstat_look_ahead(ToolReader *reader, Text head, char newline) {
    Text names = {0};
    int64_t first_time = -1;
    bool is_since_boot = false;
    for (Text line; head.size > 0 && !is_banner(line = line_take(&head, newline));) {
        PrintedTime time;
        if (name_matches("*Time *Command", line)) {
            names = text_from(line, text_search(line, "Time") + strlen("Time"));
        } else if (time_take(&line, &time)) {
            if (names.size == 0 || (first_time >= 0 && time.micros != first_time))
                return;
            first_time = time.micros;
            is_since_boot |= has_tiny_rate(names, line);
        }
    }
    if (is_since_boot)
        reader->boot = BOOT_FIRST_REPORT;
}
