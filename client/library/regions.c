#include "client/library/regions.h"
#include "client/library/convert.h"
#include "counters/perf/counter_set.h"
#include "counters/perf/thread_usage.h"
#include "counters/record/region_board.h"
#include "counters/record/region_log.h"
#include "sql/formats/samples_table.h"
#include "storage/base/text_scan.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char USUAL_EVENTS[] =
    "task-clock,page-faults,context-switches,cycles,instructions,l1d_misses,llc_misses,dtlb_misses,branch_misses";

enum { MAX_NESTING = 64, FLUSH_REGIONS = 8192 };

typedef struct {
    int64_t clock_ns;
    Usage usage;
    Count counts[MAX_EVENTS];
} Reading;

typedef struct {
    char name[MAX_REGION_NAME + 1];
    char label[MAX_REGION_NAME + 1]; /* For a simulation: the name on one line. */
    int64_t started;
    Reading before;
} OpenRegion;

typedef struct {
    const char *why_not; /* NULL if it was counted. */
    int64_t value;
    double running_pct;
} Figure;

typedef struct EndedRegion {
    struct EndedRegion *next;
    const char *name;
    int64_t started;
    pid_t thread;
    uint32_t depth;
    double seconds;
    Figure figures[]; /* One for each event. */
} EndedRegion;

struct Regions {
    Counting counting;
    Refusal refusals[MAX_EVENTS];
    CounterSet set;
    pid_t thread; /* That the set counts; 0 while it is closed. */
    OpenRegion open[MAX_NESTING];
    uint32_t depth;
    Arena arena;
    EndedRegion *first, *last;
    size_t ended_count;
    bool flushing;
    RegionBoard *board; /* The recorder's that this program runs under; or NULL. */
    bool is_simulated;  /* That recorder runs it under valgrind, so its own times and counts are not the program's. */
};

static bool choose_events(Regions *self, const char *names, Error *err) {
    EventList list = {0};
    if (!event_list_add(machine_here()->cpu, text_of(names), &list, err))
        return false;
    if (list.count == 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "regions need at least one event");
    counter_set_close(&self->set);
    self->thread = 0;
    self->counting = (Counting){.list = list};
    counting_prepare(&self->counting, THIS_THREAD, MODE_USER);
    for (size_t i = 0; i < list.count; i++)
        if (self->counting.refusals[i] != 0)
            self->refusals[i] = refusal_explain(self->counting.refusals[i], THIS_THREAD);
    return true;
}

static Regions *regions_of(counterdb *db, Error *err) {
    if (db->regions != NULL)
        return db->regions;
    if (!library_check(db, err))
        return NULL;
    Regions *self = memory_zeroed(db->link->budget, 1, sizeof *self, err);
    if (self == NULL || !choose_events(self, USUAL_EVENTS, err)) {
        memory_free(self);
        return NULL;
    }
    Text recorder = text_of(secure_getenv(REGIONS_VARIABLE) ?: "");
    if ((self->is_simulated = text_take(&recorder, REGIONS_SIMULATED)))
        region_log_claim(recorder.data);
    self->board = region_board_join();
    self->arena.budget = db->link->budget;
    return db->regions = self;
}

static bool append_region(counterdb_appender *table, const EventList *list, const EndedRegion *region,
                          counterdb_error *error) {
    for (size_t i = 0; i < list->count; i++) {
        const Figure *figure = &region->figures[i];
        if (!counterdb_append_timestamp(table, region->started, error) ||
            !counterdb_append_text(table, region->name, error) ||
            !counterdb_append_int64(table, region->thread, error) ||
            !counterdb_append_int64(table, region->depth, error) ||
            !(isnan(region->seconds) ? counterdb_append_null(table, error)
                                     : counterdb_append_double(table, region->seconds, error)) ||
            !counterdb_append_text(table, list->events[i].name, error) ||
            !(figure->why_not == NULL ? counterdb_append_int64(table, figure->value, error)
                                      : counterdb_append_null(table, error)) ||
            !counterdb_append_double(table, figure->running_pct, error) ||
            !counterdb_append_text(table, figure->why_not, error))
            return false;
    }
    return true;
}

static bool prepare_table(counterdb *db, counterdb_error *error) {
    if (counterdb_execute(db, "SELECT note FROM regions LIMIT 0", error))
        return true;
    if (strcmp(error->sqlstate, SQLSTATE_UNDEFINED_TABLE) == 0) {
        char sql[256];
        snprintf(sql, sizeof sql, "CREATE TABLE IF NOT EXISTS regions %s", regions_table_sql);
        return counterdb_execute(db, sql, error);
    }
    return strcmp(error->sqlstate, SQLSTATE_UNDEFINED_COLUMN) == 0 && counterdb_execute(db, REGIONS_UPGRADE_SQL, error);
}

static bool write_regions(counterdb *db, const Regions *self, counterdb_error *error) {
    counterdb_appender *table = prepare_table(db, error) ? counterdb_appender_open(db, "regions", error) : NULL;
    bool succeeded = table != NULL;
    for (const EndedRegion *region = self->first; succeeded && region != NULL; region = region->next)
        succeeded = append_region(table, &self->counting.list, region, error);
    return counterdb_appender_close(table, succeeded ? error : NULL) && succeeded;
}

static bool set_lock_timeout(counterdb *db, const char *timeout, counterdb_error *error) {
    char sql[80];
    snprintf(sql, sizeof sql, "SET lock_timeout = '%s'", timeout);
    return counterdb_execute(db, sql, error);
}

static bool write_unless_busy(counterdb *db, const Regions *self, counterdb_error *error) {
    char usual[40];
    const char *shown = NULL;
    counterdb_result *result = counterdb_query(db, "SHOW lock_timeout", error);
    bool known = result != NULL && counterdb_next(result, error) == COUNTERDB_MORE &&
                 counterdb_get_text(result, 0, &shown, error);
    snprintf(usual, sizeof usual, "%s", known ? shown : "");
    counterdb_result_free(result);
    if (!known || !set_lock_timeout(db, "1ms", error))
        return false;
    bool written = write_regions(db, self, error);
    return set_lock_timeout(db, usual, written ? error : NULL) && written;
}

bool sql_names_regions(const char *sql) { return strcasestr(sql, "regions") != NULL; }

/* After a failure the rows are dropped, or no statement could ever run again to put things right. */
bool regions_flush(counterdb *db, bool may_wait, Error *err) {
    Regions *self = db->regions;
    if (self == NULL || self->first == NULL || self->flushing || counterdb_get_state(db) != COUNTERDB_IDLE)
        return true;
    counterdb_error error;
    self->flushing = true;
    bool succeeded = (may_wait ? write_regions : write_unless_busy)(db, self, &error);
    self->flushing = false;
    if (!succeeded && !may_wait && strcmp(error.sqlstate, SQLSTATE_LOCK_NOT_AVAILABLE) == 0)
        return true;
    if (!succeeded) {
        error_adopt(err, &error);
        error_prefix(err, "could not write %zu regions to table \"regions\"", self->ended_count);
    }
    self->first = self->last = NULL;
    self->ended_count = 0;
    arena_rewind(&self->arena, (ArenaMark){0});
    return succeeded;
}

void regions_close(counterdb *db) {
    Regions *self = db->regions;
    if (self == NULL)
        return;
    Error err;
    if (counterdb_get_state(db) == COUNTERDB_IDLE || counterdb_execute(db, "ROLLBACK", NULL))
        (void)!regions_flush(db, true, &err);
    counter_set_close(&self->set);
    region_board_leave(self->board);
    arena_reset(&self->arena);
    memory_free(self);
    db->regions = NULL;
}

static bool change_events(counterdb *db, const char *events, Error *err) {
    Regions *self = regions_of(db, err);
    if (self == NULL || !regions_flush(db, true, err))
        return false;
    if (self->depth > 0 || self->first != NULL)
        return error_set(err, SQLSTATE_WRONG_STATE, "cannot change the events within a %s",
                         self->depth > 0 ? "region" : "transaction");
    return choose_events(self, events, err);
}

bool counterdb_region_events(counterdb *db, const char *events, counterdb_error *error) {
    Error err;
    return change_events(db, events, &err) || report(&err, error);
}

static bool count_this_thread(counterdb *db, Error *err) {
    Regions *self = db->regions;
    pid_t thread = gettid();
    if (thread == self->thread)
        return true;
    if (!library_check(db, err))
        return false;
    if (self->depth > 0)
        return error_set(err, SQLSTATE_WRONG_STATE, "region \"%s\" began on another thread",
                         self->open[self->depth - 1].name);
    counter_set_close(&self->set);
    self->thread = counter_set_open(&self->set, &self->counting, THIS_THREAD, err) ? thread : 0;
    return self->thread != 0;
}

static void begin_simulated(OpenRegion *region) {
    stpcpy(region->label, region->name);
    for (char *newline = region->label; (newline = strchr(newline, '\n')) != NULL;)
        *newline = ' ';
    region_log_mark(true, region->label);
}

static bool begin_region(counterdb *db, Text name, Error *err) {
    Regions *self = regions_of(db, err);
    if (self == NULL || !check_text(name, err) || !count_this_thread(db, err))
        return false;
    if (self->depth == MAX_NESTING)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "regions nest more than %d deep", MAX_NESTING);
    if (name.size > MAX_REGION_NAME)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a region's name is longer than %d bytes", MAX_REGION_NAME);
    OpenRegion *region = &self->open[self->depth++];
    *region = (OpenRegion){.started = clock_timestamp()}; /* Any page fault that this takes comes before the reading. */
    memcpy(region->name, name.data, name.size);
    if (self->is_simulated) {
        begin_simulated(region);
        return true;
    }
    region->before.usage = thread_usage();
    region->before.clock_ns = clock_ns();
    counter_set_read(&self->set, region->before.counts);
    return true;
}

bool counterdb_region_begin(counterdb *db, const char *name, counterdb_error *error) {
    Error err;
    return begin_region(db, text_of(name), &err) || report(&err, error);
}

/* The kernel's own accounts are used where perf_event is forbidden, or sees only user mode. */
static Figure figure_between(const Regions *self, size_t event, const Reading *before, const Reading *after) {
    const Counting *counting = &self->counting;
    Figure figure = {.running_pct = 100};
    bool sees_all = counting->refusals[event] == 0 && (counting->with_kernel >> event & 1) != 0;
    if (!sees_all &&
        usage_for_event(usage_add(after->usage, -1, before->usage), &counting->list.events[event], &figure.value))
        return figure;
    Count count = count_since(before->counts[event], after->counts[event]);
    double value = 0;
    const char *why_not =
        counting->refusals[event] != 0 ? self->refusals[event].reason : count_estimate(counting, event, count, &value);
    return why_not != NULL ? (Figure){why_not} : (Figure){NULL, llround(value), count_running_pct(count)};
}

/* An event that this machine cannot count is left out, as in the recorder's own samples. */
static void tell_recorder(const Regions *self, const char *region, size_t index, Figure figure, int64_t nanoseconds) {
    const Event *event = &self->counting.list.events[index];
    bool is_clock =
        event_is_software(event, PERF_COUNT_SW_TASK_CLOCK) || event_is_software(event, PERF_COUNT_SW_CPU_CLOCK);
    if (figure.why_not == NULL || self->counting.refusals[index] == 0)
        region_board_add(self->board, region, event->name, is_clock, figure.why_not == NULL ? figure.value : -1,
                         nanoseconds);
}

static bool keep_region(Regions *self, const OpenRegion *region, const Reading *after, Error *err) {
    size_t events = self->counting.list.count;
    EndedRegion *ended = arena_alloc(&self->arena, sizeof *ended + events * sizeof(Figure), err);
    const char *name = ended != NULL ? arena_string(&self->arena, text_of(region->name), err) : NULL;
    if (name == NULL)
        return false;
    int64_t nanoseconds = after->clock_ns - region->before.clock_ns;
    *ended = (EndedRegion){NULL,         name,        region->started,
                           self->thread, self->depth, self->is_simulated ? NAN : (double)nanoseconds / 1e9};
    for (size_t i = 0; i < events; i++) {
        ended->figures[i] = self->is_simulated ? (Figure){"simulated: see the recording"}
                                               : figure_between(self, i, &region->before, after);
        if (self->board != NULL)
            tell_recorder(self, name, i, ended->figures[i], nanoseconds);
    }
    *(self->first != NULL ? &self->last->next : &self->first) = ended;
    self->last = ended;
    self->ended_count++;
    return true;
}

static bool end_region(counterdb *db, Error *err) {
    Regions *self = db->regions;
    if (self == NULL || self->depth == 0)
        return error_set(err, SQLSTATE_WRONG_STATE, "no region is open");
    if (self->is_simulated && !library_is_inherited(db))
        region_log_mark(false, self->open[self->depth - 1].label);
    Reading after;
    counter_set_read(&self->set, after.counts);
    after.clock_ns = clock_ns();
    after.usage = thread_usage();
    if (!count_this_thread(db, err) || !keep_region(self, &self->open[--self->depth], &after, err))
        return false;
    /* Writing within a region would be counted in it. */
    return self->depth > 0 || self->ended_count < FLUSH_REGIONS || regions_flush(db, true, err);
}

bool counterdb_region_end(counterdb *db, counterdb_error *error) {
    Error err;
    return end_region(db, &err) || report(&err, error);
}
