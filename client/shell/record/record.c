/* `counterdb record` and \record. */
#include "client/shell/commands/commands.h"
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

static const char USAGE[] =
    "Records counters into a table, with no need for perf.\n"
    "\n"
    "Usage:\n"
    "  counterdb record [OPTION]... [--] COMMAND...     a command and its children\n"
    "  counterdb record [OPTION]... -p PID [COMMAND]    a process, until it or the command ends, or Ctrl-C\n"
    "  counterdb record [OPTION]... -a [COMMAND]        every CPU, until the command ends, or Ctrl-C\n"
    "\n"
    "Options:\n"
    "      --db=DIRECTORY|URL    keep the recording there; without it, show a summary and open the shell\n"
    "      --name=NAME           by default, the command's\n"
    "      --tag=KEY=VALUE       picks this recording wherever one is named; may be repeated\n"
    "      --table=TABLE         by default, samples\n"
    "  -e, --event=EVENTS        with commas between; \\events lists them\n"
    "      --topdown             the events of top-down analysis, too\n"
    "      --simulate[=tlb]      instructions, and cache and branch misses, from callgrind; needs no PMU.\n"
    "                            With tlb, the command runs a second time, for TLB misses\n"
    "  -I, --interval=MS         from 1; by default 100\n"
    "  -r, --repeat=N            run the command N times\n"
    "      --warmup=N            first run it N times without recording\n"
    "      --system              also put the kernel's figures from /proc in system_samples\n"
    "  -q, --quiet               print only errors\n"
    "  -h, --help                show this help\n";

enum {
    OPTION_DB = 256,
    OPTION_NAME,
    OPTION_TAG,
    OPTION_TABLE,
    OPTION_SYSTEM,
    OPTION_TOPDOWN,
    OPTION_SIMULATE,
    OPTION_WARMUP
};

static const struct option OPTIONS[] = {
    {"db", required_argument, NULL, OPTION_DB},
    {"name", required_argument, NULL, OPTION_NAME},
    {"tag", required_argument, NULL, OPTION_TAG},
    {"table", required_argument, NULL, OPTION_TABLE},
    {"event", required_argument, NULL, 'e'},
    {"interval", required_argument, NULL, 'I'},
    {"repeat", required_argument, NULL, 'r'},
    {"pid", required_argument, NULL, 'p'},
    {"all-cpus", no_argument, NULL, 'a'},
    {"system", no_argument, NULL, OPTION_SYSTEM},
    {"topdown", no_argument, NULL, OPTION_TOPDOWN},
    {"simulate", optional_argument, NULL, OPTION_SIMULATE},
    {"warmup", required_argument, NULL, OPTION_WARMUP},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

typedef struct {
    counterdb_recorder_options what;
    String events, name;
    const char *database, *table;
    const char **tags;
    size_t tag_count;
    int runs, warmups;
    bool simulates, simulates_tlb, topdown, quiet, wants_help;
    int exit_status; /* The first of the command's that is not 0. */
    counterdb_recording_totals written;
} Recording;

static bool read_number(Shell *shell, const char *option, int least, int *out) {
    char *end = NULL;
    long number = strtol(optarg, &end, 10);
    *out = (int)number;
    return (*end == '\0' && end > optarg && number >= least && number <= INT_MAX) ||
           shell_fail(shell, "%s takes a whole number from %d, not \"%s\"", option, least, optarg);
}

static bool read_interval(Shell *shell, int64_t *microseconds) {
    char *end = NULL;
    double milliseconds = strtod(optarg, &end);
    if (*end != '\0' || !(milliseconds >= 1 && milliseconds <= 86400e3))
        return shell_fail(shell, "-I takes milliseconds, from 1 to a day's, not \"%s\"", optarg);
    *microseconds = llround(milliseconds * 1000);
    return true;
}

static bool read_option(Shell *shell, int option, char **argv, Recording *recording) {
    switch (option) {
    case OPTION_DB: recording->database = optarg; return true;
    case OPTION_NAME: string_set(&recording->name, optarg); return true;
    case OPTION_TAG: PUSH(recording->tags, recording->tag_count, optarg); return true;
    case OPTION_TABLE: recording->table = optarg; return true;
    case OPTION_SYSTEM: recording->what.system = true; return true;
    case OPTION_TOPDOWN: recording->topdown = true; return true;
    case OPTION_SIMULATE:
        recording->simulates = true;
        recording->simulates_tlb = optarg != NULL;
        return optarg == NULL || strcasecmp(optarg, "tlb") == 0 ||
               shell_fail(shell, "--simulate takes tlb or nothing, not \"%s\"", optarg);
    case OPTION_WARMUP: return read_number(shell, "--warmup", 0, &recording->warmups);
    case 'e': string_printf(&recording->events, "%s,", optarg); return true;
    case 'I': return read_interval(shell, &recording->what.interval_us);
    case 'r': return read_number(shell, "--repeat", 1, &recording->runs);
    case 'p': return read_number(shell, "-p", 1, &recording->what.pid);
    case 'a': recording->what.all_cpus = true; return true;
    case 'q': recording->quiet = true; return true;
    case 'h': recording->wants_help = true; return true;
    default: return shell_refuse_option(shell, option, argv, "counterdb record");
    }
}

static bool check_simulation(Shell *shell, const Recording *recording) {
    const counterdb_recorder_options *what = &recording->what;
    const char *other = recording->topdown       ? "--topdown"
                        : what->events != NULL   ? "-e"
                        : what->interval_us != 0 ? "-I"
                        : what->system           ? "--system"
                        : what->pid != 0         ? "-p"
                        : what->all_cpus         ? "-a"
                                                 : NULL;
    return other == NULL ||
           shell_fail(shell, "--simulate gives one command's totals of fixed events, so it cannot go with %s", other);
}

static bool read_options(Shell *shell, int argc, char **argv, Recording *recording) {
    *recording = (Recording){.table = "samples", .runs = 1, .quiet = shell->quiet};
    optind = 0;
    for (int option; (option = getopt_long(argc, argv, "+:e:I:r:p:aqh", OPTIONS, NULL)) != -1;)
        if (!read_option(shell, option, argv, recording))
            return false;
    PUSH(recording->tags, recording->tag_count, NULL);
    counterdb_recorder_options *what = &recording->what;
    if (recording->topdown && recording->events.size == 0)
        string_printf(&recording->events, "%s-clock,context-switches,page-faults,cycles,instructions,",
                      what->all_cpus ? "cpu" : "task");
    if (recording->topdown)
        string_put(&recording->events, "topdown");
    what->events = recording->events.data;
    what->command = optind < argc ? (const char *const *)argv + optind : NULL;
    what->all_cpus |= what->system && what->command == NULL && what->pid == 0;
    if (recording->wants_help)
        return true;
    if (what->command == NULL && what->pid == 0 && !what->all_cpus)
        return shell_fail(shell, "nothing to record: give a command, -p PID or -a; see counterdb record --help");
    if (recording->simulates && !check_simulation(shell, recording))
        return false;
    if (what->command == NULL && (recording->runs > 1 || recording->warmups > 0))
        return shell_fail(shell, "%s needs a command", recording->runs > 1 ? "--repeat" : "--warmup");
    if (recording->name.data == NULL && what->pid != 0)
        string_printf(&recording->name, "pid %d", what->pid);
    else if (recording->name.data == NULL)
        string_put(&recording->name, what->all_cpus ? "all CPUs" : basename(argv[optind]));
    return true;
}

static const int STOPPING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static counterdb_recorder *_Atomic stoppable;
static volatile sig_atomic_t stopped;

/* What the terminal sends has reached the command too. */
static void on_stopping_signal(int number, siginfo_t *info, void *context) {
    counterdb_recorder *recorder = stoppable;
    stopped = true;
    if (recorder != NULL)
        counterdb_recorder_stop(recorder,
                                info->si_code == SI_KERNEL ? 0 : number); /* NOLINT(bugprone-signal-handler) */
}

static void swap_handlers(struct sigaction *actions) {
    for (size_t i = 0; i < COUNT_OF(STOPPING_SIGNALS); i++) {
        struct sigaction before;
        sigaction(STOPPING_SIGNALS[i], NULL, &before);
        if (STOPPING_SIGNALS[i] != SIGHUP || before.sa_handler != SIG_IGN) /* As under nohup. */
            sigaction(STOPPING_SIGNALS[i], &actions[i], NULL);
        actions[i] = before;
    }
}

/* Standard output is the command's. */
PRINTF_LIKE(2, 3) static void say(const Recording *recording, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!recording->quiet)
        vfprintf(stderr, format, arguments);
    va_end(arguments);
}

/* On the real CPU, also before a simulation: what it warms is the files and caches that the command makes. */
static bool warm_up(Shell *shell, Recording *recording) {
    counterdb_error error;
    counterdb_recorder_options what = {"task-clock", .command = recording->what.command};
    counterdb_recorder *recorder = counterdb_recorder_open(&what, &error);
    if (recorder == NULL)
        return shell_report(shell, &error, NULL);
    stoppable = recorder;
    counterdb_step step = COUNTERDB_MORE;
    for (counterdb_tick tick; step == COUNTERDB_MORE;)
        step = counterdb_recorder_next(recorder, &tick, &error);
    int status = counterdb_recorder_exit_status(recorder);
    if ((step == COUNTERDB_FAILED || stopped) && status > 0)
        recording->exit_status = status;
    stoppable = NULL;
    counterdb_recorder_close(recorder);
    return step == COUNTERDB_DONE || shell_report(shell, &error, NULL);
}

static bool end_run(counterdb_recording *writer, const counterdb_recorder *recorder, counterdb_error *error) {
    size_t count;
    const counterdb_part *parts = counterdb_recorder_parts(recorder, &count);
    return counterdb_recording_add_parts(writer, parts, count, error) &&
           counterdb_recording_end_run(writer, counterdb_recorder_exit_status(recorder), error);
}

static bool record_run(Shell *shell, Recording *recording, counterdb_recording *writer, int run) {
    counterdb_error error;
    counterdb_recorder *recorder =
        recording->simulates ? counterdb_recorder_simulate(recording->what.command, recording->simulates_tlb, &error)
                             : counterdb_recorder_open(&recording->what, &error);
    if (recorder == NULL)
        return shell_report(shell, &error, NULL);
    stoppable = recorder;
    if (run == 1)
        say(recording, "%s\n%s", counterdb_recorder_note(recorder),
            recording->what.command == NULL ? "Press Ctrl-C to stop.\n" : "");
    counterdb_step step = stopped ? COUNTERDB_DONE : COUNTERDB_MORE;
    for (counterdb_tick tick;
         step == COUNTERDB_MORE && (step = counterdb_recorder_next(recorder, &tick, &error)) == COUNTERDB_MORE;)
        step = counterdb_recording_add(writer, &tick, &error) ? step : COUNTERDB_FAILED;
    say(recording, "%s", counterdb_recorder_warning(recorder));
    int status = counterdb_recorder_exit_status(recorder);
    if (recording->exit_status == 0 && status > 0)
        recording->exit_status = status;
    bool ok = end_run(writer, recorder, step == COUNTERDB_DONE ? &error : NULL) && step == COUNTERDB_DONE;
    stoppable = NULL;
    counterdb_recorder_close(recorder);
    return ok || shell_report(shell, &error, NULL);
}

static bool record(Shell *shell, Recording *recording) {
    counterdb_error error;
    counterdb_recording_options options = {recording->table,
                                           recording->name.data,
                                           recording->what.command,
                                           recording->tags,
                                           recording->simulates ? "simulated" : NULL,
                                           .system = recording->what.system,
                                           .notice = shell_notice,
                                           .context = shell};
    counterdb_recording *writer = counterdb_recording_start(shell->db, &options, &error);
    if (writer == NULL && strcmp(error.sqlstate, "22021") == 0) /* Not UTF-8. */
        return shell_fail(shell, "the recording needs another --name: %s", error.message);
    if (writer == NULL)
        return shell_report(shell, &error, NULL);
    struct sigaction actions[COUNT_OF(STOPPING_SIGNALS)];
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        actions[i] = (struct sigaction){.sa_sigaction = on_stopping_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    stopped = false;
    (void)signal(SIGCHLD, SIG_DFL); /* Were it ignored, the command's exit status would be lost. */
    swap_handlers(actions);
    bool ok = true;
    for (int run = 0; ok && !stopped && run < recording->warmups; run++)
        ok = warm_up(shell, recording);
    for (int run = 0; ok && !stopped && run < recording->runs; run++)
        ok = record_run(shell, recording, writer, run + 1);
    ok = (counterdb_recording_finish(writer, &recording->written, &error) || shell_report(shell, &error, NULL)) && ok;
    swap_handlers(actions);
    if (recording->written.recording != 0)
        say(recording, "Recording %" PRId64 " has %" PRIu64 " samples.\n", recording->written.recording,
            recording->written.samples);
    return ok;
}

/* An INSERT ONLY user can record, but not read what it recorded. */
static bool may_read(Shell *shell) {
    counterdb_error error;
    return counterdb_execute(shell->db, "SELECT * FROM sys.tables LIMIT 0", &error) ||
           strcmp(error.sqlstate, "42501") != 0;
}

static bool show_summary(Shell *shell, const Recording *recording) {
    SCOPED String number = {0};
    string_printf(&number, "%" PRId64, recording->written.recording);
    return recording->quiet || recording->written.recording == 0 || strcmp(recording->table, "samples") != 0 ||
           !may_read(shell) ||
           (command_summary(shell, number.data) && (!recording->topdown || show_topdown(shell, number.data, false)) &&
            (!recording->simulates || command_hotspots(shell, number.data)));
}

static void recording_free(Recording *recording) {
    string_free(&recording->events);
    string_free(&recording->name);
    free((void *)recording->tags);
}

static bool record_at_prompt(Shell *shell, Recording *recording) {
    if (recording->wants_help)
        return fputs(USAGE, stdout) >= 0 && fflush(stdout) == 0;
    if (recording->database != NULL)
        return shell_fail(shell, "\\record writes to the present database; \\connect to another first");
    if (counterdb_get_state(shell->db) != COUNTERDB_IDLE)
        return shell_fail(shell, "\\record commits as it goes, so it cannot run inside a transaction");
    return record(shell, recording) && show_summary(shell, recording) &&
           (recording->exit_status == 0 || stopped ||
            shell_fail(shell, "the command ended with status %d", recording->exit_status));
}

bool command_record(Shell *shell, const char *arguments) {
    SCOPED String word = {0};
    char **argv = NULL;
    size_t argc = 0;
    PUSH(argv, argc, checked(strdup("record")));
    while (next_path(&arguments, &word))
        PUSH(argv, argc, checked(strdup(string_get(&word))));
    PUSH(argv, argc, NULL);
    Recording recording;
    bool ok = read_options(shell, (int)argc - 1, argv, &recording) && record_at_prompt(shell, &recording);
    recording_free(&recording);
    while (argc > 0)
        free(argv[--argc]);
    free((void *)argv);
    return ok;
}

static void show_recording(Shell *shell, const Recording *recording) {
    Output output = shell->output;
    if (!output.terminal)
        shell->output = (Output){.fd = STDERR_FILENO, .columns = SIZE_MAX, .rows = SIZE_MAX};
    shell->no_pager = true;
    show_summary(shell, recording);
    shell->no_pager = false;
    if (!output.terminal) {
        string_free(&shell->output.pending);
        shell->output = output;
    } else if (isatty(STDIN_FILENO) && !recording->quiet && tcgetpgrp(STDIN_FILENO) == getpgrp()) {
        shell_confirm(shell, "The recording is in %s, in memory only. Type \\? for help, \\q to quit.",
                      recording->table);
        shell_interact(shell);
    }
}

int record_main(Shell *shell, int argc, char **argv) {
    Recording recording;
    bool understood = read_options(shell, argc, argv, &recording);
    if (understood && recording.wants_help)
        fputs(USAGE, stdout);
    else if (understood && shell_connect(shell, recording.database) && record(shell, &recording) &&
             recording.database == NULL)
        show_recording(shell, &recording);
    recording_free(&recording);
    int status = shell_finish(shell);
    return !understood ? EXIT_USAGE : recording.exit_status != 0 ? recording.exit_status : status;
}
