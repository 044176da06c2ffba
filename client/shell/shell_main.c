/* counterdb: the command line. */
#include "client/shell/commands/commands.h"
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_THREADS = 256 };

static const char USAGE[] =
    "counterdb is an in-memory analytical database for counter data.\n"
    "\n"
    "Usage:\n"
    "  counterdb [OPTION]...               a database that lives only in memory\n"
    "  counterdb [OPTION]... FILE...       the same, with files imported: perf stat, CSV, sar, ...\n"
    "  counterdb [OPTION]... DIRECTORY     a durable database, created by the first write\n"
    "  counterdb [OPTION]... URL           a server, such as postgresql://user@host:5432\n"
    "  counterdb record ...                record counters; see counterdb record --help\n"
    "  counterdb compare ...               fail if a recording is worse; see counterdb compare --help\n"
    "  counterdb doctor                    say what this machine can count, and check its counts\n"
    "  counterdb check DIRECTORY [--salvage NEW]\n"
    "                                      verify a database, and copy what is whole to NEW\n"
    "\n"
    "Options:\n"
    "  -c, --command=COMMAND     run SQL or a backslash command; may be repeated\n"
    "  -f, --file=FILE           run a script; - is standard input, or the prompt on a terminal\n"
    "      --csv, --json, --markdown\n"
    "                            print results in that format\n"
    "  -o, --output=FILE         send results to a file\n"
    "  -x, --expanded            show a record for each row\n"
    "  -t, --tuples-only         leave out headers and row counts\n"
    "  -A, --no-align            print bare values with | between\n"
    "  -v, --set=NAME=VALUE      set a variable, for :NAME or :'NAME' in SQL\n"
    "  -e, --echo                print each statement before it runs\n"
    "  -q, --quiet               print no confirmations, such as INSERT 0 1\n"
    "      --threads=N           by default, one for each CPU\n"
    "      --memory-limit=SIZE   such as 4GB; by default, 75% of the machine's memory\n"
    "  -h, --help                show this help\n"
    "  -V, --version             show the version\n"
    "\n"
    "At the prompt, \\? lists the commands and \\h explains SQL.\n";

enum { OPTION_FORMAT = 256, OPTION_THREADS, OPTION_MEMORY_LIMIT };

static const struct option OPTIONS[] = {
    {"command", required_argument, NULL, 'c'},
    {"file", required_argument, NULL, 'f'},
    {"csv", no_argument, NULL, OPTION_FORMAT},
    {"json", no_argument, NULL, OPTION_FORMAT},
    {"markdown", no_argument, NULL, OPTION_FORMAT},
    {"output", required_argument, NULL, 'o'},
    {"expanded", no_argument, NULL, 'x'},
    {"tuples-only", no_argument, NULL, 't'},
    {"no-align", no_argument, NULL, 'A'},
    {"set", required_argument, NULL, 'v'},
    {"echo", no_argument, NULL, 'e'},
    {"quiet", no_argument, NULL, 'q'},
    {"threads", required_argument, NULL, OPTION_THREADS},
    {"memory-limit", required_argument, NULL, OPTION_MEMORY_LIMIT},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

/* A -c or a -f. */
typedef struct {
    bool is_file;
    const char *text;
} Action;

typedef struct {
    Action *items;
    size_t count;
} Actions;

static bool read_threads(Shell *shell, const char *text) {
    char *end;
    long count = strtol(text, &end, 10);
    shell->options.threads = (size_t)count;
    return (*end == '\0' && count >= 1 && count <= MAX_THREADS) ||
           shell_fail(shell, "--threads takes a number from 1 to %d, not \"%s\"", MAX_THREADS, text);
}

static bool read_variable(Shell *shell, const char *text) {
    size_t size = strcspn(text, "=");
    return shell_set_variable(shell, text, size, text + size + (text[size] == '='));
}

static bool read_options(Shell *shell, int argc, char **argv, Actions *actions) {
    bool valid = true;
    for (int option, index = 0;
         valid && (option = getopt_long(argc, argv, ":c:f:o:v:xtAeqhV", OPTIONS, &index)) != -1;) {
        switch (option) {
        case 'c':
        case 'f': PUSH(actions->items, actions->count, (Action){option == 'f', optarg}); break;
        case 'o': valid = shell_open_target(shell, optarg, &shell->output); break;
        case 'x': shell->expanded = EXPANDED_ON; break;
        case 't': shell->rows_only = true; break;
        case 'A': shell->format = FORMAT_UNALIGNED; break;
        case 'v': valid = read_variable(shell, optarg); break;
        case 'e': shell->echo_input = true; break;
        case 'q': shell->quiet = true; break;
        case OPTION_FORMAT: valid = shell_set_format(shell, OPTIONS[index].name); break;
        case OPTION_THREADS: valid = read_threads(shell, optarg); break;
        case OPTION_MEMORY_LIMIT: shell->options.memory_limit = optarg; break;
        case 'h':
        case 'V':
            fputs(option == 'h' ? USAGE : "counterdb " COUNTERDB_VERSION "\n", stdout);
            shell->finished = true;
            return true;
        default: valid = shell_refuse_option(shell, option, argv, "counterdb");
        }
    }
    return valid;
}

/* A mistyped file's name must not become a new database's. */
static bool names_data(const char *location) {
    static const char *const SUFFIXES[] = {".txt", ".log", ".out", ".sql"};
    struct stat status;
    if (stat(location, &status) == 0)
        return !S_ISDIR(status.st_mode);
    bool is_data = strcmp(location, "-") == 0 || strpbrk(location, "*?") != NULL ||
                   counterdb_format_of_path(location).name != NULL;
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
        is_data |= ends_with(location, SUFFIXES[i]);
    return is_data && strstr(location, "://") == NULL;
}

static bool open_operands(Shell *shell, char **operands) {
    const char *database = NULL;
    for (char **operand = operands; *operand != NULL; operand++) {
        if (names_data(*operand))
            continue;
        if (operands[1] != NULL)
            return shell_fail(shell, "\"%s\" is not a file: give either one database, or files to import", *operand);
        database = *operand;
    }
    bool succeeded = shell_connect(shell, database);
    for (char **operand = operands; succeeded && database == NULL && *operand != NULL; operand++)
        succeeded = ends_with(*operand, ".sql") ? shell_fail(shell, "to run \"%s\" as a script, use -f", *operand)
                                                : shell_import(shell, *operand, NULL, NULL);
    return succeeded;
}

/* After `perf stat ... | counterdb -`, the keyboard takes the pipe's place. */
static void turn_to_terminal(char **operands) {
    while (*operands != NULL && strcmp(*operands, "-") != 0)
        operands++;
    int terminal = *operands != NULL && isatty(STDOUT_FILENO) ? open("/dev/tty", O_RDONLY | O_CLOEXEC) : -1;
    if (terminal >= 0) {
        dup2(terminal, STDIN_FILENO);
        close(terminal);
    }
}

static bool run_standard_input(Shell *shell) {
    if (!isatty(STDIN_FILENO))
        return shell_run_file(shell, NULL);
    shell_interact(shell);
    return true;
}

static void run_actions(Shell *shell, Actions actions) {
    shell->stop_on_error |= actions.count > 0;
    if (actions.count == 0)
        run_standard_input(shell);
    bool succeeded = true;
    for (size_t i = 0; i < actions.count && succeeded && !shell->finished && !interrupted; i++) {
        Action action = actions.items[i];
        succeeded = !action.is_file                 ? shell_run_text(shell, action.text)
                    : strcmp(action.text, "-") == 0 ? run_standard_input(shell)
                                                    : shell_run_file(shell, action.text);
    }
}

static bool check_directory(Shell *shell, int argc, char **argv) {
    static const struct option CHECK_OPTIONS[] = {
        {"salvage", required_argument, NULL, 's'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *salvage = NULL;
    for (int option; (option = getopt_long(argc, argv, ":h", CHECK_OPTIONS, NULL)) != -1; salvage = optarg)
        if (option != 's')
            return option == 'h' ? fputs(USAGE, stdout) >= 0 : shell_refuse_option(shell, option, argv, "counterdb");
    if (optind != argc - 1)
        return shell_fail(shell, "counterdb check takes one directory; see counterdb --help");
    counterdb_check_report report;
    counterdb_error error;
    if (!counterdb_check(argv[optind], salvage, &report, &error))
        return shell_report(shell, &error, NULL);
    if (report.damaged) {
        snprintf(report.damage.hint, sizeof report.damage.hint, "%s",
                 salvage != NULL ? "" : "Add --salvage NEW to copy what is whole to a new directory.");
        shell_report(shell, &report.damage, NULL);
        shell_confirm(shell, "%s", report.lost);
    }
    shell_confirm(shell, "%s%" PRIu64 " table%s with %" PRIu64 " row%s%s%s.",
                  report.damaged ? "What is whole: " : "No damage found: ", report.tables,
                  report.tables == 1 ? "" : "s", report.rows, report.rows == 1 ? "" : "s",
                  salvage != NULL ? ", copied to " : "", salvage != NULL ? salvage : "");
    return !report.damaged;
}

static int run_doctor(Shell *shell, int argc, char **argv) {
    if (argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
        fputs(USAGE, stdout);
        return shell_finish(shell);
    }
    counterdb_doctor_report report = {0};
    counterdb_error error;
    if (argc > 1)
        shell_fail(shell, "counterdb doctor takes no arguments");
    else if (!counterdb_doctor(&report, &error))
        shell_report(shell, &error, NULL);
    fputs(report.text, stdout);
    int status = shell_finish(shell);
    return argc > 1 ? EXIT_USAGE : report.sound ? status : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    Shell shell;
    shell_init(&shell);
    if (argc > 1 && strcmp(argv[1], "record") == 0)
        return record_main(&shell, argc - 1, argv + 1);
    if (argc > 1 && strcmp(argv[1], "compare") == 0)
        return compare_main(&shell, argc - 1, argv + 1);
    if (argc > 1 && strcmp(argv[1], "doctor") == 0)
        return run_doctor(&shell, argc - 1, argv + 1);
    if (argc > 1 && strcmp(argv[1], "check") == 0) {
        check_directory(&shell, argc - 1, argv + 1);
        return shell_finish(&shell);
    }
    Actions actions = {0};
    bool understood = read_options(&shell, argc, argv, &actions);
    if (understood && !shell.finished) {
        if (actions.count == 0 && isatty(STDIN_FILENO))
            shell_confirm(&shell, "counterdb %s. Type \\? for help, \\q to quit.%s", counterdb_version(),
                          optind == argc || names_data(argv[optind]) ? " This database lives only in memory." : "");
        if (open_operands(&shell, argv + optind)) {
            turn_to_terminal(argv + optind);
            run_actions(&shell, actions);
        }
    }
    free(actions.items);
    int status = shell_finish(&shell);
    return understood ? status : EXIT_USAGE;
}
