/* What profiling one query found. Once it is in the history it never changes, so any thread may read it. */
#pragma once
#include "counters/perf/counter_set.h"
#include "sql/profile/profile.h"

typedef enum { ORIGIN_SOFTWARE, ORIGIN_HARDWARE, ORIGIN_SIMULATED } Origin;

static inline const char *origin_name(Origin origin) {
    return origin == ORIGIN_HARDWARE ? "hardware" : origin == ORIGIN_SIMULATED ? "simulated" : "software";
}

/* One event of one operator. */
typedef struct {
    bool known;
    double value;
    double running_pct;  /* Below 100, the event had a counter for only part of the time. */
    const char *why_not; /* If it is not known, though the event was counted for other operators. */
} Figure;

typedef struct {
    const char *name;
    Metric metric;
    Origin origin;
    bool standard;          /* It is in every profile, whatever was asked for. */
    bool is_partial;        /* Some kind of core cannot count it. */
    const Refusal *refusal; /* Why it was not counted; or NULL. */
} ProfiledEvent;

enum { NO_PARENT = -1 };

typedef struct {
    int32_t parent;
    const char *name, *detail, *method; /* Only the last may be NULL. */
    const char *advice;                 /* Or NULL. */
    uint64_t rows_in, rows_out, blocks_read, blocks_skipped, blocks_summarised;
    int64_t cpu_ns, peak_bytes, page_faults;
    bool is_join;
    int64_t build_ns;      /* A join's time outside the run of the input that probes it. */
    double exact_pct;      /* The share of its time in which hardware counters were read at each of its turns. */
    uint64_t rows_counted; /* The rows that it took or gave, whichever is more, in the run that was counted. */
    Figure *figures;       /* For each event. */
} ProfiledOperator;

typedef struct {
    atomic_size_t references;
    Budget budget;
    Arena arena;
    int64_t query_id, connection_id;
    const char *user;
    int64_t wall_ns, peak_bytes;
    size_t threads;              /* That took part. */
    int runs;                    /* That it took to count all events. The times are the first's. */
    Origin origin;               /* Of the miss counts. */
    ProfiledOperator *operators; /* Parents before their children. */
    uint32_t operator_count;
    ProfiledEvent *events;
    size_t event_count;
    bool is_sampled;                          /* The simulated counts are scaled from a sample. */
    const char *simulation, *simulation_hint; /* What was simulated, or why nothing was; or both NULL. */
} Profile;

/* Empty, with one reference. */
MUST_USE Profile *profile_create(ProfileHistory *history, Error *err);
/* Accepts NULL. */
void profile_release(Profile *profile);
/* The index of the event that stands for the metric, or -1. */
int profile_find_metric(const Profile *profile, Metric metric);
/* One that is not known if no event stands for the metric. */
Figure profile_figure(const Profile *profile, const ProfiledOperator *op, Metric metric);
/* All operators together. It has no figures: see `profile_total`. */
ProfiledOperator profile_sum(const Profile *profile);
/* Known if any operator's is. */
Figure profile_total(const Profile *profile, Metric metric);

enum { HISTORY_PROFILES = 256, HISTORY_BYTES = 16 << 20 };

/* Takes a reference of its own, and forgets the oldest profiles to make room. */
void history_add(ProfileHistory *history, Profile *profile);

typedef struct {
    Profile *profiles[HISTORY_PROFILES]; /* The oldest first. */
    size_t count;
} ProfileList;

/* Those that the session's user may see, or only its own connection's. End the list with `profile_list_release`. */
void history_list(const Session *session, bool own_only, ProfileList *out);
void profile_list_release(ProfileList *list);
/* Held while a simulation runs, since each takes two processes and two copies of its tables. */
atomic_flag *history_simulator(ProfileHistory *history);
