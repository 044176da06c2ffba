#include "counters/record/simulation.h"
#include "counters/record/dumps.h"
#include "counters/record/region_board.h"
#include "counters/simulate/callgrind.h"
#include <math.h>
#include <signal.h>
#include <stdlib.h>

enum { SIGNAL_STATUS = 128, LAST_PLAIN_SIGNAL = 31 };

/* A second run whose instructions differ by more than this share did other work than the first. */
static const double SAME_WORK = 0.05;

struct Simulation {
    Dumps dumps;
    char valgrind[PATH_MAX];
    const char **command, *note, *variable;
    size_t command_size;
    bool with_tlbs, is_whole[MODEL_COUNT];
};

static bool prepare(Simulation *self, const char *const *command, Error *err) {
    Arena *arena = &self->dumps.arena;
    if (!callgrind_find_valgrind(self->valgrind, sizeof self->valgrind))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot simulate: valgrind is not installed") ||
               error_hint(err, "On Debian or Ubuntu: sudo apt install valgrind");
    for (const char *word; *command != NULL; command++)
        if ((word = arena_string(arena, text_of(*command), err)) == NULL ||
            !ARENA_PUSH(arena, self->command, self->command_size, word, err))
            return false;
    Hierarchy caches = hierarchy_of(MODEL_CACHES);
    self->note = arena_printf(
        arena, err, "Simulating under callgrind, without prefetch: %llu KiB L1d (%u-way), %llu KiB LLC (%u-way).%s",
        (unsigned long long)caches.data.size >> 10, caches.data.ways, (unsigned long long)caches.last.size >> 10,
        caches.last.ways, self->with_tlbs ? "\nThe command runs twice, the second time for the TLB." : "");
    self->variable = arena_printf(arena, err, REGIONS_VARIABLE "=" REGIONS_SIMULATED "%s", self->dumps.folder);
    return self->note != NULL && self->variable != NULL;
}

Simulation *simulation_create(const char *const *command, bool with_tlbs, Budget *budget, Error *err) {
    Simulation *self = memory_zeroed(budget, 1, sizeof *self, err);
    if (self == NULL)
        return NULL;
    self->with_tlbs = with_tlbs;
    if (dumps_open(&self->dumps, budget, err) && prepare(self, command, err))
        return self;
    simulation_destroy(self);
    return NULL;
}

void simulation_destroy(Simulation *self) {
    if (self != NULL)
        dumps_close(&self->dumps);
    memory_free(self);
}

const char *simulation_note(const Simulation *self) { return self->note; }
const char *simulation_variable(const Simulation *self) { return self->variable; }

const char *const *simulation_begin_run(Simulation *self, Model model, Error *err) {
    Arena *arena = &self->dumps.arena;
    ModelOptions *modelled = ARENA_NEW(arena, ModelOptions, err);
    const char *costs = arena_printf(arena, err, "--callgrind-out-file=%s/" DUMP_PREFIX "%%p", self->dumps.folder),
               *log = arena_printf(arena, err, "--log-file=%s/" LOG_PREFIX "%%p", self->dumps.folder);
    if (modelled == NULL || costs == NULL || log == NULL)
        return NULL;
    *modelled = callgrind_model_options(hierarchy_of(model), model == MODEL_CACHES);
    const char *options[] = {self->valgrind,
                             CALLGRIND_OPTIONS(*modelled),
                             costs,
                             log,
                             "--trace-children=yes",
                             "--sigill-diagnostics=yes",
                             "--separate-recs=1",
                             "--dump-before=fork",
                             "--dump-before=vfork",
                             "--dump-before=posix_spawn",
                             "--dump-before=posix_spawn@*",
                             "--dump-before=posix_spawnp*",
                             "--dump-before=execve*",
                             "--dump-before=fexecve",
                             "--"};
    const char **arguments = ARENA_ARRAY(arena, const char *, COUNT_OF(options) + self->command_size + 1, err);
    if (arguments != NULL)
        memcpy(mempcpy((void *)arguments, (void *)options, sizeof options), (void *)self->command,
               self->command_size * sizeof *self->command);
    self->dumps.model = model;
    return arguments;
}

void simulation_collect(Simulation *self) { dumps_collect(&self->dumps); }

/* A shell reports the signal that ended its command in the same way. */
static bool check_status(int status, Error *err) {
    int number = status - SIGNAL_STATUS;
    if (number < 1 || number > LAST_PLAIN_SIGNAL)
        return true;
    error_set(err, SQLSTATE_DATA_EXCEPTION, "the command was ended by SIG%s under valgrind", sigabbrev_np(number));
    return (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGABRT || number == SIGFPE) &&
           error_hint(err, "If it does not crash by itself, `valgrind COMMAND` may show why it does there.");
}

static bool check_same_work(const Simulation *self, Error *err) {
    double first = (double)self->dumps.totals[MODEL_CACHES].instructions,
           second = (double)self->dumps.totals[MODEL_TLBS].instructions;
    return fabs(second - first) <= SAME_WORK * first ||
           error_set(err, SQLSTATE_DATA_EXCEPTION, "the second run took %.0f instructions, and the first %.0f", second,
                     first) ||
           error_hint(err, "Both must do the same work. Give the command its input from a file, not a pipe.");
}

bool simulation_end_run(Simulation *self, int status, Error *err) {
    Model model = self->dumps.model;
    self->is_whole[model] = dumps_end_run(&self->dumps, err) && check_status(status, err) &&
                            (model == MODEL_CACHES || check_same_work(self, err));
    return self->is_whole[model] ||
           error_prefix(err, model == MODEL_CACHES ? "no counts were kept" : "no TLB misses were kept");
}

static double count_of(const Simulation *self, const SimulatedCost *costs, Metric metric) {
    Model model;
    simulated_count(metric, costs, &model);
    return self->is_whole[model] ? (double)*simulated_count(metric, &costs[model], &model) : NAN;
}

static bool read_metric(const Simulation *self, Metric metric, Samples *totals, Parts *parts, Error *err) {
    const Dumps *dumps = &self->dumps;
    const char *event = metric_name(metric);
    double total = count_of(self, dumps->totals, metric);
    bool ok = samples_add(totals, (Sample){SAMPLE_DELTA, -1, .event = event, .value = total, .running_pct = 100}, err);
    for (const LineCost *at = dumps->lines.first; ok && at != NULL; at = at->next) {
        Part part = {NULL, at->function, at->file, at->line, event, NULL, count_of(self, at->costs, metric), NAN};
        ok = !(part.value > 0) || parts_add(parts, part, err);
    }
    for (size_t i = 0; ok && !isnan(total) && i < dumps->regions.count; i++) {
        const SimulatedRegion *region = &dumps->regions.items[i];
        double value = region->is_unknown ? NAN : count_of(self, region->costs, metric);
        ok = parts_add(parts, (Part){region->name, .event = event, .value = value, .seconds = NAN}, err);
    }
    return ok;
}

/* Of the command's own program, and of anything else that did much of the work. */
static bool warn_of_symbols(const Simulation *self, const SimulatedObject *object, Buffer *warning, Error *err) {
    const SimulatedCost *totals = self->dumps.totals;
    bool matters = strcmp(basename(object->path), basename(self->command[0])) == 0 ||
                   object->instructions > (totals[MODEL_CACHES].instructions + totals[MODEL_TLBS].instructions) / 4;
    if (!matters || object->with_line > 0)
        return true;
    return buffer_printf(
        warning, err, "%s %s. The totals are whole. Build it with -g, and do not strip it.\n", object->path,
        object->with_function > object->instructions / 2 ? "has no debugging information, so its hotspots have no lines"
                                                         : "is stripped, so its hotspots have no functions or lines");
}

bool simulation_read(const Simulation *self, Samples *totals, Parts *parts, Buffer *warning, Error *err) {
    const Dumps *dumps = &self->dumps;
    bool ok = true;
    for (size_t i = 0; ok && i < RECORDED_METRICS; i++)
        ok = (recorded_metrics[i] == METRIC_DTLB_MISSES && !self->with_tlbs) ||
             read_metric(self, recorded_metrics[i], totals, parts, err);
    for (size_t i = 0; ok && self->is_whole[MODEL_CACHES] && i < dumps->object_count; i++)
        ok = warn_of_symbols(self, &dumps->objects[i], warning, err);
    for (size_t i = 0; ok && i < dumps->regions.count; i++)
        ok = !dumps->regions.items[i].is_unknown ||
             buffer_printf(warning, err, "Region \"%s\" is NULL: a process with threads started another within it.\n",
                           dumps->regions.items[i].name);
    return ok;
}
