/* The simulator: runs one EXPLAIN ANALYZE statement again under callgrind, on one thread, as replay.h describes.
 * It has the library's own operators, but its own profiler, which marks whose turn it is and samples morsels.
 * Given an empty input, it runs the known loops instead, each on its own account. */
#include "counters/known_loops.h"
#include "counters/simulate/callgrind.h"
#include "counters/simulate/guest.h"
#include "sql/engine/connection.h"
#include "sql/profile/profile.h"
#include "sql/profile/sampling.h"
#include "sql/profile/warming.h"
#include "storage/base/pages.h"
#include "storage/disk/disk.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

typedef struct Turn Turn;
typedef bool Marker(const Turn *turn);

struct Turn {
    Marker *next; /* If NULL, the work is next. */
    ProfiledWork *work;
    void *context;
};

/* For each account a function. They differ only in name, and are exported so that stripping keeps it. The assembly,
 * which is a comment, keeps the compiler from merging them or turning their calls into jumps. */
#define DEFINE_MARKER(number)                                                            \
    __attribute__((visibility("default"))) Marker counterdb_operator_##number;           \
    bool counterdb_operator_##number(const Turn *turn) {                                 \
        bool ok = turn->next != NULL ? turn->next(turn + 1) : turn->work(turn->context); \
        __asm__ volatile("/* " #number " */");                                           \
        return ok;                                                                       \
    }
#define LIST_MARKER(number) counterdb_operator_##number,
/* clang-format off */
#define FOR_16(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) \
                     X(n##8) X(n##9) X(n##a) X(n##b) X(n##c) X(n##d) X(n##e) X(n##f)
#define FOR_256(X, n) FOR_16(X, n##0) FOR_16(X, n##1) FOR_16(X, n##2) FOR_16(X, n##3) FOR_16(X, n##4) FOR_16(X, n##5) \
                      FOR_16(X, n##6) FOR_16(X, n##7) FOR_16(X, n##8) FOR_16(X, n##9) FOR_16(X, n##a) FOR_16(X, n##b) \
                      FOR_16(X, n##c) FOR_16(X, n##d) FOR_16(X, n##e) FOR_16(X, n##f)
#define FOR_ACCOUNTS(X) FOR_256(X, 0) FOR_256(X, 1) FOR_256(X, 2)
/* clang-format on */

FOR_ACCOUNTS(DEFINE_MARKER)
static Marker *const markers[SIMULATED_ACCOUNTS] = {FOR_ACCOUNTS(LIST_MARKER)};

struct Profiler {
    uint32_t current;
    Sampler sampler;
    Warmer warmer;
};

static Profiler the_profiler;

bool profiler_charge(Profiler *profiler, size_t worker, uint32_t operator_id, ProfiledWork *work, void *context) {
    uint32_t caller = profiler->current, account = sampler_account(&profiler->sampler, operator_id);
    if (caller == account)
        return work(context);
    Turn turns[] = {{.next = markers[account]}, {.work = work, .context = context}};
    profiler->current = account;
    bool ok = markers[caller](turns);
    profiler->current = caller;
    return ok;
}

bool profiler_run_morsel(Profiler *profiler, const Operator *op, uintptr_t kind, ProfiledWork *work, void *context) {
    return sampler_run(&profiler->sampler, op, kind, work, context);
}

void profiler_end_morsels(Profiler *profiler) {
    Sampler *sampler = &profiler->sampler;
    if (sampler->has_skipped && !sampler->is_skipping) {
        sampler->has_skipped = false;
        profiler_charge(profiler, 0, NOBODYS_ACCOUNT, warm_cache, &profiler->warmer);
    }
}

typedef struct {
    void *address, *target;
    size_t old_size, size;
    int flags;
} Remapping;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names. */
__typeof__(mremap) __real_mremap, __wrap_mremap;
__typeof__(malloc) __real_malloc, __wrap_malloc;
__typeof__(realloc) __real_realloc, __wrap_realloc;
__typeof__(pages_alloc) __real_pages_alloc, __wrap_pages_alloc;
__typeof__(pages_resize) __real_pages_resize, __wrap_pages_resize;
__typeof__(pcre2_jit_compile) __real_pcre2_jit_compile_8, __wrap_pcre2_jit_compile_8;

static void *note(void *memory, size_t size) { return warmer_note(&the_profiler.warmer, memory, size); }

void *__wrap_malloc(size_t size) { return note(__real_malloc(size), size); }
void *__wrap_realloc(void *memory, size_t size) { return note(__real_realloc(memory, size), size); }
void *__wrap_pages_alloc(size_t size, bool zeroed) { return note(__real_pages_alloc(size, zeroed), size); }
void *__wrap_pages_resize(void *pages, size_t old_size, size_t size) {
    return note(__real_pages_resize(pages, old_size, size), size);
}

/* PCRE2 keeps the pages of its machine code for reuse, and valgrind would not run them if they were mapped natively. */
int __wrap_pcre2_jit_compile_8(pcre2_code *code, uint32_t options) {
    return the_profiler.sampler.is_skipping ? PCRE2_ERROR_JIT_BADOPTION : __real_pcre2_jit_compile_8(code, options);
}

static bool remap(void *context) {
    Remapping *call = context;
    call->address = __real_mremap(call->address, call->old_size, call->size, call->flags, call->target);
    return true;
}

/* Valgrind would refuse to move pages that were mapped natively. */
void *__wrap_mremap(void *address, size_t old_size, size_t size, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    Remapping call = {address, (flags & MREMAP_FIXED) != 0 ? va_arg(rest, void *) : NULL, old_size, size, flags};
    va_end(rest);
    guest_run_natively(remap, &call);
    return call.address;
}
/* NOLINTEND(bugprone-reserved-identifier) */

bool profile_query(Query *query, const ProfileRequest *request, Buffer *out, Error *err) {
    if (request->writes || query->operator_count > MAX_SIMULATED_OPERATORS)
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "this statement cannot be simulated");
    Sampler *sampler = &the_profiler.sampler;
    sampler->query = query;
    the_profiler.warmer.cache_size = geometry_of_caches().last.size;
    query->profiler = &the_profiler;
    guest_start_counting();
    bool ok = query_run(query, err);
    guest_stop_counting();
    query->profiler = NULL;
    for (uint32_t id = 0; ok && id < query->operator_count; id++) {
        const Operator *op = query->operators[id];
        ReplayedOperator report = {op->parent != NULL ? (int32_t)op->parent->id : -1,
                                   op->plan != NULL ? (int32_t)op->plan->kind : -1, op->counts[0].rows_in,
                                   op->counts[0].rows_out};
        fwrite(&report, sizeof report, 1, stdout);
    }
    SampledAccount accounts[MAX_SAMPLED_ACCOUNTS];
    sampler_weigh(sampler, accounts);
    fwrite(accounts, sizeof *accounts, ok ? sampler->sampled_accounts : 0, stdout);
    return ok;
}

typedef struct {
    const KnownLoop *loop;
    LoopState state;
} LoopRun;

static bool run_loop(void *context) {
    const LoopRun *run = context;
    run->loop->run(&run->state, run->loop->steps);
    return true;
}

static bool run_known_loops(Error *err) {
    for (uint32_t i = 0; i < KNOWN_LOOPS; i++) {
        LoopRun run = {&known_loops[i]};
        if (run.loop->prepare != NULL && !run.loop->prepare(&run.state, run.loop->steps))
            return error_set_errno(err, "could not map memory");
        guest_start_counting();
        profiler_charge(&the_profiler, 0, i, run_loop, &run);
        guest_stop_counting();
        loop_state_reset(&run.state);
    }
    return true;
}

typedef struct {
    Budget *budget;
    Pool *pool;
    Error *err;
    Store *store;
} Import;

static bool read_tables(void *context) {
    Import *import = context;
    /* Opened anew, because another simulator shares the descriptor's offset. */
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", FIRST_INPUT + 1);
    int file = open(path, O_RDONLY);
    if (file < 0)
        return error_set_errno(import->err, "could not open the tables");
    return (import->store = store_import(file, import->budget, import->pool, import->err)) != NULL;
}

static Store *import_tables(void *host, Budget *budget, Pool *pool, Error *err) {
    Import import = {budget, pool, err};
    return guest_run_natively(read_tables, &import) ? import.store : NULL;
}

static const char *take_string(const char **at) {
    const char *string = *at;
    *at += strlen(string) + 1;
    return string;
}

static Parameter *take_parameters(const char *at, uint32_t count, Arena *arena, Error *err) {
    Parameter *parameters = ARENA_ARRAY(arena, Parameter, count + 1, err);
    for (Parameter *parameter = parameters; parameters != NULL && parameter < parameters + count; parameter++) {
        memcpy(&parameter->type, at, sizeof(Type));
        memcpy(&parameter->value, at + sizeof(Type), sizeof(Value));
        at += sizeof(Type) + sizeof(Value);
        if (type_is_varlen(parameter->type) || parameter->type == TYPE_NULL) {
            parameter->value.as.text.data = at;
            at += parameter->value.as.text.size;
        }
    }
    return parameters;
}

/* But those that would change how, or whether, it runs here. */
static bool copy_settings(Settings settings, Connection *connection, Arena *arena, Error *err) {
    const Settings *here = connection_settings(connection);
    settings.threads = here->threads;
    settings.statement_timeout = 0;
    settings.profile_events[0] = '\0';
    const SettingInfo *setting = NULL;
    for (size_t i = 0; (setting = setting_at(i)) != NULL; i++) {
        const char *wanted = setting_show(setting, &settings, arena, err),
                   *current = setting_show(setting, here, arena, err);
        if (wanted == NULL || current == NULL ||
            (strcmp(wanted, current) != 0 && !connection_configure(connection, setting->name, wanted, err)))
            return false;
    }
    return true;
}

/* Frees nothing: the process is about to end, and under callgrind that would take a while. */
static bool replay(Error *err) {
    static Budget budget;
    Buffer input = {.budget = &budget};
    Arena arena = {.budget = &budget};
    if (!callgrind_read(FIRST_INPUT, &input, err))
        return false;
    if (input.size == 0)
        return run_known_loops(err);
    const Replay *job = (const Replay *)input.data;
    if (input.size < sizeof *job || job->version != REPLAY_VERSION || job->size != sizeof *job)
        return error_set(err, SQLSTATE_SYSTEM_ERROR, SIMULATOR_NAME " is from another release");
    if (kill(job->parent, 0) != 0)
        return error_set(err, SQLSTATE_QUERY_CANCELED, "nobody is waiting for the simulation");
    the_profiler.sampler.share = job->share;
    const char *at = input.data + sizeof *job, *sql = take_string(&at), *user = take_string(&at),
               *root = take_string(&at);
    DatabaseOptions options = {.threads = 1, .memory_limit = job->memory_limit, .open_store = import_tables};
    ConnectionOptions as_user = {.user = user,
                                 .access = ACCESS_READ_ONLY,
                                 .file_access = job->file_access,
                                 .file_root = *root != '\0' ? root : NULL,
                                 .fixed_time = job->now};
    Parameter *parameters = take_parameters(at, job->parameter_count, &arena, err);
    Database *database = parameters != NULL ? database_open(&options, err) : NULL;
    Connection *connection = database != NULL ? connection_open(database, &as_user, err) : NULL;
    if (connection == NULL || !copy_settings(job->settings, connection, &arena, err))
        return false;
    Statement *statement = statement_prepare(connection, text_of(sql), &(size_t){0}, err);
    return statement != NULL &&
           statement_execute(statement, parameters, job->parameter_count, NULL, &(Outcome){0}, err);
}

static void *replay_on_thread(void *err) { return replay(err) ? NULL : err; }

/* Only the first thread may end the process: once it has gone, callgrind cannot open its output in /proc/self. */
int main(void) {
    Error err = {0};
    pthread_t thread;
    pthread_attr_t attributes;
    void *failure = NULL;
    the_profiler.current = NOBODYS_ACCOUNT;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, POOL_STACK_SIZE);
    if (pthread_create(&thread, &attributes, replay_on_thread, &err) != 0 || pthread_join(thread, &failure) != 0)
        return 1;
    if (failure != NULL)
        fprintf(stderr, "%s\n", err.message);
    return failure != NULL;
}
