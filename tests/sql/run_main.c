/* Runs files of SQL with expected rows, each in a process of its own. README.md describes them. */
#include "tests/sql/expectation.h"
#include "tests/sql/transcript.h"
#include <ftw.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_CONNECTIONS = 8, MAX_FAILURES = 20, TIME_LIMIT_SECONDS = 300, OUTPUT_SHOWN = 3000 };

typedef struct {
    const char *path;
    size_t threads;
    bool faults, unoptimized, durable;
    int *line; /* Of the current case. The parent reads it after a crash. */
    int failures;
    Database *database;
    Transcript transcript;
    Connection *connections[MAX_CONNECTIONS], *connection;
    Text names[MAX_CONNECTIONS];
} Run;

static void require(bool ok, const Run *run, const char *message) {
    if (!ok) {
        fprintf(stderr, "%s:%d: %s\n", run->path, *run->line, message);
        exit(1);
    }
}

static void use_connection(Run *run, Text name) {
    size_t i = 0;
    while (i < MAX_CONNECTIONS && run->connections[i] != NULL && !text_equal(run->names[i], name))
        i++;
    require(i < MAX_CONNECTIONS, run, "too many connections");
    ConnectionOptions options = {.file_access = FILES_ANY, .client = &run->transcript.client};
    Error err = {0};
    if (run->connections[i] == NULL) {
        run->connections[i] = connection_open(run->database, &options, &err);
        require(run->connections[i] != NULL &&
                    connection_configure(run->connections[i], "profile_source", "software", &err) &&
                    connection_configure(run->connections[i], "disabled_optimizations", run->unoptimized ? "all" : "",
                                         &err),
                run, err.message);
    }
    run->names[i] = name;
    run->connection = run->connections[i];
}

static void open_database(Run *run) {
    Error err = {0};
    run->database =
        database_open(&(DatabaseOptions){.directory = run->durable ? "database" : NULL, .threads = run->threads}, &err);
    require(run->database != NULL, run, err.message);
    run->transcript.faults = run->faults ? database_budget(run->database) : NULL;
    use_connection(run, text_of("main"));
}

static void close_database(Run *run) {
    for (size_t i = 0; i < MAX_CONNECTIONS; i++) {
        connection_close(run->connections[i]);
        run->connections[i] = NULL;
    }
    require(database_close(run->database) == 0, run, "memory was still charged when the database closed");
}

static void run_query_case(Run *run, char *text) {
    char *dashes = strstr(text, "\n----"), *expected = dashes != NULL ? strchr(dashes + 1, '\n') + 1 : NULL;
    Text sql = {text, dashes != NULL ? (size_t)(dashes - text) : strlen(text)};
    const char *mode = dashes != NULL ? dashes + 1 : "";
    if (expected != NULL)
        expected[-1] = '\0';
    run->transcript.header = strstr(mode, "header") != NULL;
    run->transcript.types = strstr(mode, "types") != NULL;
    run->transcript.tags = strstr(mode, "tags") != NULL;
    bool should_fail = strstr(mode, "error") != NULL;
    require(!should_fail || *expected != '\0', run, "say which error is expected");
    char *output = NULL, *reference = NULL;
    if (strstr(mode, "same as") != NULL) {
        bool ran = transcript_run(&run->transcript, run->connection, text_of(expected), &reference);
        require(ran && *reference != '\0', run, ran ? "the reference query gives no rows" : reference);
        expected = reference;
    }
    bool ok = transcript_run(&run->transcript, run->connection, sql, &output) != should_fail;
    bool shows_other_plan = run->unoptimized && !should_fail && strstr(text, "EXPLAIN ") != NULL;
    if (ok && reference != NULL)
        ok = rows_same(reference, output);
    else if (ok && expected != NULL && !shows_other_plan)
        ok = should_fail || strstr(mode, "contains") != NULL
                 ? pieces_match(expected, output)
                 : rows_match(expected, output, strstr(mode, "unordered") == NULL);
    if (!ok)
        fprintf(stderr, "%s:%d: failed on %zu thread(s)\n%.*s\n-- expected%s:\n%.*s-- got:\n%.*s\n", run->path,
                *run->line, run->threads, (int)MIN(sql.size, OUTPUT_SHOWN), sql.data, should_fail ? " an error" : "",
                OUTPUT_SHOWN, expected != NULL ? expected : "success\n", OUTPUT_SHOWN, output);
    run->failures += !ok;
    free(output);
    free(reference);
}

/* `text` is lines that end in a newline. It lasts until the run ends. */
static void run_case(Run *run, char *text) {
    if (text[0] != '@') {
        run_query_case(run, text);
        return;
    }
    char *body = strchr(text, '\n') + 1;
    body[-1] = '\0';
    const char *directive = strsep(&text, " "), *argument = text != NULL ? text : "";
    if (strcmp(directive, "@file") == 0) {
        FILE *file = fopen(argument, "w");
        require(file != NULL && fputs(body, file) >= 0 && fclose(file) == 0, run, "could not write the file");
        return;
    }
    if (strcmp(directive, "@stdin") == 0) {
        run->transcript.input = text_of(body);
        return;
    }
    if (strcmp(directive, "@reopen") == 0) {
        close_database(run);
        open_database(run);
    } else {
        require(strcmp(directive, "@connection") == 0, run, "unknown directive");
        use_connection(run, text_of(argument));
    }
    if (*body != '\0')
        run_case(run, body);
}

/* `script` ends in a blank line. */
static void run_script(Run *run, char *script) {
    run->durable = strstr(script, "\n@reopen") != NULL;
    transcript_init(&run->transcript);
    open_database(run);
    int line = 1;
    for (char *next = script; *next != '\0' && run->failures < MAX_FAILURES;) {
        char *text = next;
        bool is_case = *text != '\n' && *text != '#';
        next = is_case ? strstr(text, "\n\n") + 2 : strchr(text, '\n') + 1;
        *run->line = line;
        for (const char *c = text; c < next; c++)
            line += *c == '\n';
        if (is_case) {
            next[-1] = '\0';
            run_case(run, text);
        }
    }
    close_database(run);
}

static void run_in_child(Run *run, const char *directory) {
    FILE *file = fopen(run->path, "r");
    char *content = NULL, *script = NULL;
    size_t capacity = 0;
    require(file != NULL && getdelim(&content, &capacity, '\0', file) > 0 && asprintf(&script, "%s\n\n", content) > 0,
            run, "could not read the file");
    fclose(file);
    free(content);
    require(chdir(directory) == 0, run, "could not enter the working directory");
    alarm(run->faults ? 10 * TIME_LIMIT_SECONDS : TIME_LIMIT_SECONDS);
    run_script(run, script);
    free(script);
    if (run->faults)
        printf("%s: %zu allocations failed in turn, on %zu thread(s)\n", run->path, run->transcript.faults_struck,
               run->threads);
    exit(run->failures > 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    return remove(path);
}

static bool run_file(Run run) {
    char directory[] = "/tmp/counterdb-sql-XXXXXX";
    *run.line = 0;
    require(mkdtemp(directory) != NULL, &run, "could not make a working directory");
    pid_t child = fork();
    if (child == 0)
        run_in_child(&run, directory);
    int status = 0;
    require(child > 0 && waitpid(child, &status, 0) == child, &run, "could not run the file");
    nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    if (status != 0)
        fprintf(stderr, "%s:%d: FAILED on %zu thread(s)%s%s\n", run.path, *run.line, run.threads,
                WIFSIGNALED(status) ? ": " : "", WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
    return status == 0;
}

int main(int argc, char **argv) {
    bool faults = argc > 1 && strcmp(argv[1], "--faults") == 0;
    bool unoptimized = argc > 1 && strcmp(argv[1], "--unoptimized") == 0;
    int *line = mmap(NULL, sizeof *line, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int first = 1 + faults + unoptimized, failed = 0;
    if (line == MAP_FAILED || first == argc) {
        fputs("usage: run [--faults | --unoptimized] FILE...\n", stderr);
        return 2;
    }
    for (int i = first; i < argc; i++)
        failed += !run_file((Run){argv[i], 1, faults, unoptimized, .line = line}) ||
                  !run_file((Run){argv[i], 4, faults, unoptimized, .line = line});
    printf("%d of %d SQL test files passed\n", argc - first - failed, argc - first);
    return failed > 0;
}
