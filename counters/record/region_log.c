#include "counters/record/region_log.h"
#include "counters/simulate/guest.h"
#include "storage/base/clock.h"
#include "storage/base/text_scan.h"
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BEGINS "counterdb begin"
#define ENDS "counterdb end"

/* The lowest descriptor above `after` whose path holds `part`; or -1. */
static int find_file(const char *part, int after) {
    DIR *files = opendir("/proc/self/fd");
    int found = -1;
    for (const struct dirent *entry; found < 0 && files != NULL && (entry = readdir(files)) != NULL;) {
        char path[PATH_MAX];
        ssize_t size = readlinkat(dirfd(files), entry->d_name, path, sizeof path);
        int file = (int)strtol(entry->d_name, NULL, 10);
        found = file > after && size > 0 && text_holds((Text){path, (size_t)size}, part) ? file : -1;
    }
    if (files != NULL)
        closedir(files);
    return found;
}

static bool redirect(void *context) {
    const int *files = context;
    return dup3(files[0], files[1], O_CLOEXEC) >= 0;
}

/* After a fork, valgrind goes on writing its status to the parent's log. Its descriptors can be changed only from the
 * real CPU. */
static void leave_parents_log(const char *folder, const char *own_path) {
    char any_claimed[NAME_MAX + sizeof REGION_LOG_PREFIX +
                     1]; /* Links may lead to the folder, so only its name is sure. */
    snprintf(any_claimed, sizeof any_claimed, "%s/" REGION_LOG_PREFIX, basename(folder));
    int files[2] = {find_file(basename(own_path), -1), -1};
    redirect(files); /* This fails, but binds the symbol, which is not safe there. */
    while ((files[1] = find_file(any_claimed, files[1])) >= 0)
        guest_run_natively(redirect, files);
}

void region_log_claim(const char *folder) {
    char path[PATH_MAX], claimed[PATH_MAX];
    snprintf(path, sizeof path, "%s/" LOG_PREFIX "%d", folder, getpid());
    snprintf(claimed, sizeof claimed, "%s/" REGION_LOG_PREFIX "%d.%lld", folder, getpid(), (long long)clock_ns());
    if (rename(path, claimed) == 0) /* Else another connection was first. */
        leave_parents_log(folder, claimed);
}

void region_log_mark(bool begins, const char *name) {
    guest_log_status();
    guest_log("%s %u %s\n", begins ? BEGINS : ENDS, guest_thread(), name);
}

enum { MOST_THREADS = 1 << 16, MESSAGES_SIZE = 8192 };

typedef struct {
    size_t thread, region;
    int64_t part;
    SimulatedCost cost; /* The thread's, since that dump. */
} Beginning;

/* A region with dumps within it. They come by another way than the log, so they are added at the end. */
typedef struct {
    size_t region;
    int64_t after_part, last_part;
} Span;

typedef struct {
    int64_t part;
    SimulatedCost cost;
} Dump;

struct RegionLog {
    int file;
    off_t offset;
    SimulatedRegions *regions;
    Model model;
    Arena *arena;

    /* From the latest status. Threads count from 1, and stay in it after they have ended. */
    char events[256];
    int64_t part;
    SimulatedCost *threads;
    size_t thread_limit;

    Beginning *open;
    Span *spans;
    Dump *dumps;
    size_t open_count, open_capacity, span_count, dump_count;
    char messages[MESSAGES_SIZE];
};

RegionLog *region_log_open(const char *path, SimulatedRegions *regions, Model model, Arena *arena, Error *err) {
    RegionLog *self = ARENA_NEW(arena, RegionLog, err);
    if (self == NULL)
        return NULL;
    *self = (RegionLog){open(path, O_RDWR | O_CLOEXEC), .regions = regions, .model = model, .arena = arena};
    if (self->file < 0) {
        error_set_errno(err, "could not open %s", path);
        return NULL;
    }
    unlink(path);
    return self;
}

void region_log_close(RegionLog *self) {
    if (self == NULL || self->file < 0)
        return;
    close(self->file);
    self->file = -1;
}

/* "7: 900 30". The same with "7-2:" is of a frame of that thread's stack. Zeros at the end are left out. */
static bool read_thread(RegionLog *self, const char *line, Error *err) {
    char *at;
    size_t thread = strtoul(line, &at, 10);
    if (*at++ != ':' || thread >= MOST_THREADS)
        return true;
    while (self->thread_limit <= thread)
        if (!ARENA_PUSH(self->arena, self->threads, self->thread_limit, (SimulatedCost){0}, err))
            return false;
    self->threads[thread] = (SimulatedCost){0};
    for (const char *event = self->events; *event != '\0' && *at != '\0'; event += *event == ' ') {
        Text name = {event, strcspn(event, " ")};
        int64_t count = strtoll(at, &at, 10), *field = simulated_field(&self->threads[thread], name);
        if (field != NULL)
            *field += count;
        event += name.size;
    }
    return true;
}

static bool begin_region(RegionLog *self, size_t thread, const char *name, Error *err) {
    SimulatedRegions *regions = self->regions;
    Beginning beginning = {thread, 0, self->part, self->threads[thread]};
    while (beginning.region < regions->count && strcmp(regions->items[beginning.region].name, name) != 0)
        beginning.region++;
    if (beginning.region == regions->count &&
        ((name = arena_string(self->arena, text_of(name), err)) == NULL ||
         !ARENA_PUSH(self->arena, regions->items, regions->count, (SimulatedRegion){name}, err)))
        return false;
    if (self->open_count == self->open_capacity &&
        !ARENA_PUSH(self->arena, self->open, self->open_capacity, beginning, err))
        return false;
    self->open[self->open_count++] = beginning;
    return true;
}

/* Ends the thread's latest with that name. */
static bool end_region(RegionLog *self, size_t thread, const char *name, Error *err) {
    for (size_t i = self->open_count; i-- > 0;) {
        Beginning beginning = self->open[i];
        SimulatedRegion *region = &self->regions->items[beginning.region];
        if (beginning.thread != thread || strcmp(region->name, name) != 0)
            continue;
        memmove(&self->open[i], &self->open[i + 1], (--self->open_count - i) * sizeof beginning);
        simulated_add(&region->costs[self->model], 1, &self->threads[thread]);
        simulated_add(&region->costs[self->model], -1, &beginning.cost);
        if (beginning.part == self->part)
            return true;
        region->is_unknown |= self->thread_limit > 2;
        Span span = {beginning.region, beginning.part, self->part};
        return ARENA_PUSH(self->arena, self->spans, self->span_count, span, err);
    }
    return true;
}

static bool read_mark(RegionLog *self, Text line, Error *err) {
    line = text_from(line, MIN(text_search(line, " ") + 1, line.size));
    bool begins = text_take(&line, BEGINS);
    if (!begins && !text_take(&line, ENDS))
        return true;
    char *name;
    size_t thread = strtoul(line.data, &name, 10);
    if (thread >= self->thread_limit || *name != ' ')
        return error_set(err, SQLSTATE_DATA_EXCEPTION, "valgrind did not log the counts of a region's thread");
    return (begins ? begin_region : end_region)(self, thread, name + 1, err);
}

static void keep_message(RegionLog *self, Text line) {
    size_t size = strlen(self->messages);
    if (size + line.size + 2 > sizeof self->messages)
        size = 0;
    snprintf(self->messages + size, sizeof self->messages - size, "%s\n", line.data);
}

/* A NUL follows it. */
static bool read_line(RegionLog *self, Text line, Error *err) {
    if (text_take(&line, "events-"))
        return read_thread(self, line.data, err);
    if (text_starts(line, "**"))
        return read_mark(self, line, err);
    if (text_take(&line, "events: "))
        snprintf(self->events, sizeof self->events, "%.*s", (int)sizeof self->events - 1, line.data);
    else if (text_take(&line, "part: "))
        self->part = strtoll(line.data, NULL, 10);
    else if (text_starts(line, "==") || text_starts(line, "valgrind: "))
        keep_message(self, line);
    return true;
}

bool region_log_read(RegionLog *self, Error *err) {
    char text[1 << 16];
    off_t start = self->offset;
    for (ssize_t size = sizeof text; self->file >= 0 && size == sizeof text;) {
        if ((size = pread(self->file, text, sizeof text, self->offset)) < 0)
            return error_set_errno(err, "could not read valgrind's log");
        char *line = text;
        for (char *end; (end = memchr(line, '\n', (size_t)(text + size - line))) != NULL; line = end + 1) {
            *end = '\0';
            if (!read_line(self, (Text){line, (size_t)(end - line)}, err))
                return false;
        }
        self->offset += line == text && size == sizeof text ? size : line - text; /* Only a symbol is that long. */
    }
    if (self->offset > start)
        fallocate(self->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, self->offset);
    return true;
}

bool region_log_add_dump(RegionLog *self, int64_t part, const SimulatedCost *cost, Error *err) {
    return ARENA_PUSH(self->arena, self->dumps, self->dump_count, ((Dump){part, *cost}), err);
}

bool region_log_finish(RegionLog *self, Error *err) {
    bool ok = region_log_read(self, err);
    region_log_close(self);
    for (const Span *span = self->spans; span != NULL && span < self->spans + self->span_count; span++)
        for (size_t i = 0; i < self->dump_count; i++)
            if (self->dumps[i].part > span->after_part && self->dumps[i].part <= span->last_part)
                simulated_add(&self->regions->items[span->region].costs[self->model], 1, &self->dumps[i].cost);
    return ok;
}

const char *region_log_messages(const RegionLog *self) { return self->messages; }
