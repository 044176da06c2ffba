/* Two runs go side by side: one models the caches and branches, and the other treats the TLBs as caches of pages. */
#include "sql/profile/simulate.h"
#include "counters/simulate/callgrind.h"
#include "sql/io/paths.h"
#include "sql/plan/expr_tools.h"
#include "sql/profile/draw.h"
#include "sql/profile/simulated_counts.h"
#include "storage/disk/disk.h"
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef COUNTERDB_LIBEXEC
#define COUNTERDB_LIBEXEC "/usr/local/libexec/counterdb"
#endif

enum {
    POLL_MS = 10,
    /* Callgrind takes one or two seconds over so much native CPU time. */
    SAMPLE_NS = 6000000,
    LONGEST_SAMPLE_NS = 60000000,
    /* With less CPU time and fewer rows than these, the wait is too short to show the profile twice. */
    PREVIEW_NS = 2000000,
    PREVIEW_ROWS = 1000000,
};

typedef struct {
    const Query *query;
    const ProfileRequest *request;
    Profile *profile;
    Arena *scratch;
    int64_t deadline_ns; /* 0 for none. */
    const Table **tables;
    size_t table_count;
    char valgrind[PATH_MAX], program[PATH_MAX];
    int inputs[CALLGRIND_INPUTS];
    bool needed[MODEL_COUNT];
    Callgrind runs[MODEL_COUNT];
    ModelResult results[MODEL_COUNT];
    ReplayedOperator *replayed;
} Simulation;

static bool can_simulate(Metric metric, Model *model) {
    static const SimulatedCost any;
    return simulated_count(metric, &any, model) != NULL;
}

/* Here an error is no failure of the statement: it becomes the profile's reason for having no simulated counts. */
#define DECLINE(err, ...) error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, __VA_ARGS__)

typedef struct {
    Simulation *simulation;
    Error *err;
} InputSearch;

static bool note_input(const Plan *step, void *context) {
    Simulation *simulation = ((InputSearch *)context)->simulation;
    Error *err = ((InputSearch *)context)->err;
    if (step->kind == PLAN_SOURCE && !step->source.source->repeatable)
        return DECLINE(err, "a second run would not get the same rows from %s", step->source.source->name) ||
               error_hint(err, "Copy them into a table first.");
    const Table *table = step->kind == PLAN_SCAN     ? step->scan.table
                         : step->kind == PLAN_SOURCE ? step->source.source->table
                                                     : NULL;
    return table == NULL || ARENA_PUSH(simulation->scratch, simulation->tables, simulation->table_count, table, err);
}

static bool report_time_limit(const Simulation *simulation, const char *verb, Error *err) {
    Label limit = label_duration(1000.0 * (double)simulation->query->session->settings->profile_simulation_timeout);
    return DECLINE(err, "that %s longer than %s", verb, limit.text) ||
           error_hint(err, "Profile fewer rows, or SET profile_simulation_timeout.");
}

/* A program in /tmp must not run what another user has put beside it. */
static bool is_trusted(const char *path, const char *own) {
    struct stat status, own_status;
    return stat(path, &status) == 0 && stat(own, &own_status) == 0 && access(path, X_OK) == 0 &&
           (status.st_uid == 0 || status.st_uid == geteuid() || status.st_uid == own_status.st_uid);
}

/* It is beside the program or shared library that holds this code, or installed relative to that. */
static bool find_simulator(char path[PATH_MAX]) {
    static const char places[][28] = {".", "../libexec/counterdb", "../../libexec/counterdb"};
    char own[PATH_MAX];
    struct link_map *object = NULL;
    bool is_library =
        dladdr1(places, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP) != 0 && object->l_name[0] != '\0';
    bool found = realpath(is_library ? object->l_name : "/proc/self/exe", own) != NULL;
    for (size_t i = 0; found && i < COUNT_OF(places); i++)
        if (snprintf(path, PATH_MAX, "%.*s/%s/" SIMULATOR_NAME, (int)(strrchr(own, '/') - own), own, places[i]) <
                PATH_MAX &&
            is_trusted(path, own))
            return true;
    snprintf(path, PATH_MAX, "%s/" SIMULATOR_NAME, COUNTERDB_LIBEXEC);
    return access(path, X_OK) == 0;
}

static bool find_programs(char valgrind[PATH_MAX], char program[PATH_MAX], Error *err) {
    if (!callgrind_find_valgrind(valgrind, PATH_MAX))
        return DECLINE(err, "valgrind is not installed") ||
               error_hint(err, "For instructions and cache, TLB and branch misses: sudo apt install valgrind");
    if (!find_simulator(program))
        return DECLINE(err, SIMULATOR_NAME " is missing") ||
               error_hint(err, "It belongs in %s, where `make install` puts it.", COUNTERDB_LIBEXEC);
#ifdef COUNTERDB_SANITIZED
    return DECLINE(err, "valgrind cannot run a build with sanitizers");
#else
    return true;
#endif
}

static bool check_possible(Simulation *simulation, Error *err) {
    if (simulation->request->writes)
        return DECLINE(err, "a statement that writes is never run twice") ||
               error_hint(err, "Profile its SELECT alone.");
    if (simulation->query->operator_count > MAX_SIMULATED_OPERATORS)
        return DECLINE(err, "the query has more than %d operators", MAX_SIMULATED_OPERATORS);
    if (!plan_walk(simulation->query->plan, note_input, &(InputSearch){simulation, err}))
        return false;
    if (!find_programs(simulation->valgrind, simulation->program, err))
        return false;
    int64_t least_ns = profile_sum(simulation->profile).cpu_ns;
    return simulation->deadline_ns == 0 || clock_ns() + least_ns < simulation->deadline_ns ||
           report_time_limit(simulation, "would take", err);
}

/* The sample first shrinks, to leave time for running the rest, and then grows with the user's patience. With no time
 * limit there is no need for one. */
static double share_to_simulate(const Simulation *simulation) {
    int64_t cpu_ns = profile_sum(simulation->profile).cpu_ns;
    int64_t sample_ns = MAX(SAMPLE_NS - cpu_ns / 150, MIN(cpu_ns / 100, LONGEST_SAMPLE_NS));
    return simulation->deadline_ns == 0 || cpu_ns <= sample_ns ? 1 : (double)sample_ns / (double)cpu_ns;
}

static bool append_string(Buffer *buffer, Text text, Error *err) {
    return buffer_append(buffer, text.data, text.size, err) && buffer_append(buffer, "", 1, err);
}

static bool encode_replay(const Simulation *simulation, Buffer *out, Error *err) {
    const Session *session = simulation->query->session;
    const ProfileRequest *request = simulation->request;
    Replay replay = {REPLAY_VERSION,
                     sizeof replay,
                     getpid(),
                     session->transaction_start,
                     database_budget(session->database)->limit,
                     session->file_access,
                     request->parameter_count,
                     share_to_simulate(simulation),
                     *session->settings};
    bool ok = buffer_append(out, &replay, sizeof replay, err) && append_string(out, request->sql, err) &&
              append_string(out, text_of(session->user), err) &&
              append_string(out, text_of(session->file_root != NULL ? session->file_root : ""), err);
    for (uint32_t i = 0; ok && i < request->parameter_count; i++) {
        Type type = request->parameter_types[i];
        Value value = request->parameters[i];
        Text text = type_is_varlen(type) || type == TYPE_NULL ? value.as.text : (Text){0};
        ok = buffer_append(out, &type, sizeof type, err) && buffer_append(out, &value, sizeof value, err) &&
             buffer_append(out, text.data, text.size, err);
    }
    return ok;
}

static bool write_inputs(Simulation *simulation, Error *err) {
    const Session *session = simulation->query->session;
    int *inputs = simulation->inputs;
    for (size_t i = 0; i < CALLGRIND_INPUTS; i++)
        if ((inputs[i] = memfd_create("simulation", MFD_CLOEXEC)) < 0)
            return error_set_errno(err, "could not make a file in memory");
    Buffer replay = {.budget = session->budget};
    bool ok = encode_replay(simulation, &replay, err) &&
              file_write(session, inputs[0], buffer_text(&replay), "the statement", err);
    buffer_reset(&replay);
    const Table *none = NULL;
    return ok && catalog_export(session->catalog, simulation->table_count > 0 ? simulation->tables : &none,
                                simulation->table_count, inputs[1], session->budget, session->cancel, err);
}

static bool may_go_on(const Simulation *simulation, Error *err) {
    return cancel_check(simulation->query->session->cancel, err) &&
           (simulation->deadline_ns == 0 || clock_ns() < simulation->deadline_ns ||
            report_time_limit(simulation, "took", err));
}

/* The simulator's own error is its last line. */
static bool report_failure(const Callgrind *run, Buffer *text, Error *err) {
    if (!callgrind_read(run->log, text, err))
        return false;
    Text log = text_trim(buffer_text(text));
    const char *newline = memrchr(log.data, '\n', log.size);
    Text last = newline != NULL ? text_from(log, (size_t)(newline + 1 - log.data)) : log;
    return DECLINE(err, "the run under valgrind failed (%.*s)", TEXT_ARGS(last));
}

static bool check_report(Simulation *simulation, const Buffer *report, Error *err) {
    const Query *query = simulation->query;
    bool is_same = report->size >= query->operator_count * sizeof(ReplayedOperator);
    const ReplayedOperator *replayed = (const ReplayedOperator *)report->data;
    for (uint32_t id = 0; is_same && id < query->operator_count; id++) {
        const Plan *step = query->operators[id]->plan;
        is_same = replayed[id].parent == simulation->profile->operators[id].parent &&
                  replayed[id].plan_kind == (step != NULL ? (int32_t)step->kind : -1);
    }
    if (!is_same)
        return DECLINE(err, "the second run chose another plan");
    simulation->replayed = arena_copy(simulation->scratch, report->data, report->size, err);
    return simulation->replayed != NULL;
}

static bool read_results(Simulation *simulation, Model model, Buffer *text, Error *err) {
    const Callgrind *run = &simulation->runs[model];
    ModelResult *result = &simulation->results[model];
    result->costs = ARENA_ARRAY(simulation->scratch, SimulatedCost, SIMULATED_ACCOUNTS, err);
    if (result->costs == NULL || !callgrind_read(run->report, text, err))
        return false;
    if (text->size == 0)
        return report_failure(run, text, err);
    if (!check_report(simulation, text, err))
        return false;
    uint32_t count = simulation->query->operator_count;
    result->samples = (SampledAccount *)(simulation->replayed + count);
    result->sample_count = (text->size - count * sizeof(ReplayedOperator)) / sizeof(SampledAccount);
    return callgrind_read(run->costs, text, err) &&
           (callgrind_parse(text, result->costs, SIMULATED_ACCOUNTS) || report_failure(run, text, err));
}

static bool run_models(Simulation *simulation, Error *err) {
    bool ok = write_inputs(simulation, err);
    for (Model model = 0; ok && model < MODEL_COUNT; model++) {
        CallgrindJob job = {simulation->valgrind,
                            simulation->program,
                            {simulation->inputs[0], simulation->inputs[1]},
                            hierarchy_of(model),
                            model == MODEL_CACHES};
        ok = !simulation->needed[model] || callgrind_start(&simulation->runs[model], &job, err);
    }
    Buffer text = {.budget = simulation->scratch->budget};
    for (Model model = 0; model < MODEL_COUNT; model++) {
        while (ok && !callgrind_wait(&simulation->runs[model], POLL_MS))
            ok = may_go_on(simulation, err);
        ok = ok && (!simulation->needed[model] || read_results(simulation, model, &text, err));
        callgrind_end(&simulation->runs[model]);
    }
    buffer_reset(&text);
    for (size_t i = 0; i < CALLGRIND_INPUTS; i++)
        if (simulation->inputs[i] >= 0)
            close(simulation->inputs[i]);
    return ok;
}

static bool run_in_turn(Simulation *simulation, Error *err) {
    const Session *session = simulation->query->session;
    atomic_flag *busy = history_simulator(session->profiles);
    session->progress->phase = "simulating";
    session->progress->total = session->progress->done = 0;
    for (; atomic_flag_test_and_set(busy); usleep(POLL_MS * 1000))
        if (!may_go_on(simulation, err))
            return false;
    bool ok = run_models(simulation, err);
    atomic_flag_clear(busy);
    session->progress->phase = NULL;
    return ok;
}

static double share_of_work(const Simulation *simulation) {
    return share_simulated(&simulation->results[simulation->needed[MODEL_CACHES] ? MODEL_CACHES : MODEL_TLBS],
                           simulation->query);
}

static void adopt_counts(const Simulation *simulation) {
    static const Refusal beyond = {"callgrind does not simulate that", ""};
    Profile *profile = simulation->profile;
    profile->origin = ORIGIN_SIMULATED;
    profile->is_sampled = share_of_work(simulation) < 0.995;
    for (size_t i = 0; i < profile->event_count; i++) {
        ProfiledEvent *event = &profile->events[i];
        Model model = 0;
        if (!can_simulate(event->metric, &model)) {
            if (event->refusal != NULL && simulation->query->session->settings->profile_source == PROFILE_SIMULATED)
                event->refusal = &beyond;
            continue;
        }
        event->origin = ORIGIN_SIMULATED;
        event->refusal = NULL;
        for (uint32_t id = 0; id < profile->operator_count; id++) {
            double count =
                operator_count(&simulation->results[model], simulation->query->operators[id], profile, event->metric);
            profile->operators[id].figures[i] = (Figure){true, round(count), 100};
        }
    }
    for (uint32_t id = 0; id < profile->operator_count; id++)
        profile->operators[id].rows_counted = MAX(simulation->replayed[id].rows_in, simulation->replayed[id].rows_out);
}

static Label label_size(uint64_t bytes) {
    bool in_mebibytes = bytes % (1 << 20) == 0;
    return label("%llu %s", (unsigned long long)(bytes >> (in_mebibytes ? 20 : 10)), in_mebibytes ? "MiB" : "KiB");
}

static const char *describe(const Simulation *simulation, Error *err) {
    Hierarchy caches = hierarchy_of(MODEL_CACHES);
    CacheShape tlb = hierarchy_of(MODEL_TLBS).data;
    bool has_huge_pages = false;
    for (uint32_t id = 0; id < simulation->profile->operator_count; id++)
        has_huge_pages |= got_huge_pages(&simulation->profile->operators[id]);
    return arena_printf(&simulation->profile->arena, err,
                        "Counts are simulated, without prefetch: %s L1d, %s LLC, %llu-entry TLB%s.",
                        label_size(caches.data.size).text, label_size(caches.last.size).text,
                        (unsigned long long)(tlb.size / tlb.line), has_huge_pages ? ", huge pages" : "");
}

static const char *describe_doubts(const Simulation *simulation, Error *err) {
    Profile *profile = simulation->profile;
    const char *rows = simulation->replayed[0].rows_in != profile->operators[0].rows_in
                           ? "The simulated run gave another number of rows. "
                           : "";
    if (!profile->is_sampled)
        return arena_string(&profile->arena, text_trim(text_of(rows)), err);
    return arena_printf(
        &profile->arena, err,
        "%sThey are scaled from a sample, %ld%% of the work. For all: SET profile_simulation_timeout = 0", rows,
        MAX(lround(100 * share_of_work(simulation)), 1));
}

/* The native profile, as a notice, since a statement's rows come only when it ends. */
static bool send_preview(const Simulation *simulation, Error *err) {
    const Session *session = simulation->query->session;
    bool is_long = profile_sum(simulation->profile).cpu_ns >= PREVIEW_NS;
    for (size_t i = 0; i < simulation->table_count; i++)
        is_long |= table_rows(simulation->tables[i]) >= PREVIEW_ROWS;
    if (!is_long || session->client == NULL || session->client->notice == NULL ||
        session->settings->client_min_messages > 0)
        return true;
    Buffer text = {.budget = session->budget};
    bool ok = buffer_printf(&text, err, "simulating the counts; cancel to keep this profile without them\n") &&
              draw_preview(simulation->profile, simulation->request->width, &text, err);
    if (ok) {
        text.data[text.size - 1] = '\0';
        session->client->notice(session->client, text.data);
    }
    buffer_reset(&text);
    return ok;
}

bool simulate_query(const Query *query, const ProfileRequest *request, Profile *profile, Arena *scratch, Error *err) {
    int64_t timeout = query->session->settings->profile_simulation_timeout;
    Simulation simulation = {query, request, profile, scratch, .inputs = {-1, -1}};
    simulation.deadline_ns = timeout > 0 && timeout < INT64_MAX / 2000 ? clock_ns() + timeout * 1000 : 0;
    Model model = 0;
    for (size_t i = 0; i < profile->event_count; i++)
        if (can_simulate(profile->events[i].metric, &model))
            simulation.needed[model] = true;
    if (!simulation.needed[MODEL_CACHES] && !simulation.needed[MODEL_TLBS])
        return true;

    Error why_not = {0};
    if (check_possible(&simulation, &why_not) && send_preview(&simulation, &why_not) &&
        run_in_turn(&simulation, &why_not)) {
        adopt_counts(&simulation);
        profile->simulation = describe(&simulation, err);
        profile->simulation_hint = describe_doubts(&simulation, err);
    } else if (strcmp(why_not.sqlstate, SQLSTATE_QUERY_CANCELED) == 0) {
        profile->simulation = "Not simulated: that was cancelled.";
        profile->simulation_hint = "To do without it, SET profile_source = 'software'.";
    } else {
        profile->simulation = arena_printf(&profile->arena, err, "Not simulated: %s.", why_not.message);
        profile->simulation_hint = arena_string(&profile->arena, text_of(why_not.hint), err);
    }
    return profile->simulation != NULL && profile->simulation_hint != NULL;
}

static bool read_loop_counts(const Callgrind *run, Model model, LoopCounts *out, Buffer *text, Error *err) {
    SimulatedCost costs[KNOWN_LOOPS] = {0};
    while (!callgrind_wait(run, POLL_MS)) {
    }
    if (!callgrind_read(run->costs, text, err))
        return false;
    if (!callgrind_parse(text, costs, KNOWN_LOOPS))
        return report_failure(run, text, err);
    for (size_t i = 0; i < KNOWN_LOOPS; i++)
        for (size_t j = 0; j < COUNTS_PER_LOOP; j++) {
            Model needed = 0;
            const int64_t *count = simulated_count(known_loops[i].counts[j].metric, &costs[i], &needed);
            if (count != NULL && needed == model)
                out->of[i][j] = (double)*count;
        }
    return true;
}

bool simulate_known_loops(LoopCounts *out, Budget *budget, Error *err) {
    char valgrind[PATH_MAX], program[PATH_MAX];
    bool ok = find_programs(valgrind, program, err);
    if (!ok || out == NULL)
        return ok;
    int empty = memfd_create("simulation", MFD_CLOEXEC);
    if (empty < 0)
        return error_set_errno(err, "could not make a file in memory");
    Callgrind runs[MODEL_COUNT] = {0};
    for (Model model = 0; ok && model < MODEL_COUNT; model++) {
        CallgrindJob job = {valgrind, program, {empty, empty}, hierarchy_of(model), model == MODEL_CACHES};
        ok = callgrind_start(&runs[model], &job, err);
    }
    Buffer text = {.budget = budget};
    for (Model model = 0; model < MODEL_COUNT; model++) {
        ok = ok && read_loop_counts(&runs[model], model, out, &text, err);
        callgrind_end(&runs[model]);
    }
    buffer_reset(&text);
    close(empty);
    return ok;
}
