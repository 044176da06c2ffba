/* How the regions of a simulated program reach its recorder: through valgrind's log.
 *
 * Callgrind's dumps add up all threads, but its status has each thread's counts since the last dump. So at each end of
 * a region the program has that status logged, and then a mark of its own:
 *
 *     events: Ir Dr Dw
 *     part: 2                             how many dumps there have been
 *     events-1: 135071 29339 12120        thread 1
 *     **4711** counterdb begin 1 parse    thread 1 enters the region "parse"
 */
#pragma once
#include "counters/simulate/model.h"
#include "storage/base/arena.h"

/* In the recorder's folder. Valgrind's log has the process's id after it; a claimed one also a dot and a time. */
#define LOG_PREFIX "log."
#define REGION_LOG_PREFIX "regions."

/* The program's side. It claims the log by renaming it, since an exec would empty the one with valgrind's name. */
void region_log_claim(const char *folder);
/* The name is one line. */
void region_log_mark(bool begins, const char *name);

typedef struct {
    const char *name;
    SimulatedCost costs[MODEL_COUNT];
    bool is_unknown; /* A dump came within it, and had other threads' counts too. */
} SimulatedRegion;

typedef struct {
    SimulatedRegion *items;
    size_t count;
} SimulatedRegions;

/* The recorder's side, for one program of one process. All its memory is in `arena`. */
typedef struct RegionLog RegionLog;

MUST_USE RegionLog *region_log_open(const char *path, SimulatedRegions *regions, Model model, Arena *arena, Error *err);
/* Adds the regions that have ended since the last call, and gives their room on the disk back. */
MUST_USE bool region_log_read(RegionLog *log, Error *err);
MUST_USE bool region_log_add_dump(RegionLog *log, int64_t part, const SimulatedCost *cost, Error *err);
/* After the program's last dump. */
MUST_USE bool region_log_finish(RegionLog *log, Error *err);
/* The latest of valgrind's own lines. */
const char *region_log_messages(const RegionLog *log);
/* Accepts NULL. */
void region_log_close(RegionLog *log);
