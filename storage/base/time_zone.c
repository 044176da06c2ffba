#include "storage/base/hash.h"
#include "storage/base/text_scan.h"
#include "storage/base/tzif.h"
#include "storage/base/vector_kernels.h"
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* tzdata has about 600 names, and may have each again under posix/. */
enum { CACHE_SLOTS = 2048, ZONE_NAME_MAX = 47 };

typedef struct {
    atomic_bool used; /* Set last, so that readers need no lock. */
    char name[ZONE_NAME_MAX + 1];
    ZoneRules rules;
} CachedZone;

/* Their files stay mapped. */
static CachedZone cache[CACHE_SLOTS];
static pthread_mutex_t cache_writer = PTHREAD_MUTEX_INITIALIZER;

/* Those that mean one offset all over the world, which CST, BST and IST do not. */
static bool find_abbreviation(Text name, TimeZone *out) {
    static const struct {
        char name[5];
        int8_t hours;
    } known[] = {{"hst", -10}, {"akst", -9}, {"akdt", -8}, {"pst", -8},  {"pdt", -7},  {"mst", -7},
                 {"mdt", -6},  {"est", -5},  {"edt", -4},  {"wet", 0},   {"west", 1},  {"cet", 1},
                 {"cest", 2},  {"eet", 2},   {"eest", 3},  {"msk", 3},   {"hkt", 8},   {"sgt", 8},
                 {"jst", 9},   {"kst", 9},   {"aest", 10}, {"aedt", 11}, {"nzst", 12}, {"nzdt", 13}};
    *out = (TimeZone){0};
    for (size_t i = 0; i < COUNT_OF(known) && name.size < sizeof known->name; i++) {
        if (text_is(name, known[i].name)) {
            out->offset = known[i].hours * MICROS_PER_HOUR;
            return true;
        }
    }
    return zone_is_utc(name);
}

/* Closes `folder`, and opens its entry of that name, in any case. Only names that it lists can be reached. */
static int open_entry(int folder, Text name) {
    DIR *entries = fdopendir(folder);
    if (entries == NULL) {
        close(folder);
        return -1;
    }
    const struct dirent *entry = NULL;
    while ((entry = readdir(entries)) != NULL && (entry->d_name[0] == '.' || !text_is(name, entry->d_name)))
        continue;
    int file = entry != NULL ? openat(folder, entry->d_name, O_RDONLY | O_CLOEXEC) : -1;
    closedir(entries);
    return file;
}

static const char *tzdata_folder(void) {
    const char *chosen = secure_getenv("TZDIR");
    return chosen != NULL && *chosen != '\0' ? chosen : "/usr/share/zoneinfo";
}

static bool load_rules(Text name, ZoneRules *out) {
    int file = open(tzdata_folder(), O_RDONLY | O_CLOEXEC);
    for (size_t at = 0, size = 0; file >= 0 && at <= name.size; at += size + 1) {
        size = text_search(text_from(name, at), "/");
        file = open_entry(file, (Text){name.data + at, size});
    }
    if (file < 0)
        return false;
    struct stat status;
    size_t size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    bool valid = bytes != MAP_FAILED && tzif_parse((Text){bytes, size}, out);
    if (!valid && bytes != MAP_FAILED)
        munmap(bytes, size);
    return valid;
}

/* The slot that has this name, or else the free one where it belongs; NULL if there is neither. */
static CachedZone *find_slot(const char *name, bool *found) {
    size_t first = hash_text(text_of(name));
    for (size_t i = 0; i < CACHE_SLOTS; i++) {
        CachedZone *slot = &cache[(first + i) % CACHE_SLOTS];
        *found = atomic_load_explicit(&slot->used, memory_order_acquire);
        if (!*found || strcmp(slot->name, name) == 0)
            return slot;
    }
    *found = false;
    return NULL;
}

static const ZoneRules *find_rules(Text name) {
    char lower[ZONE_NAME_MAX + 1] = "";
    if (name.size == 0 || name.size > ZONE_NAME_MAX)
        return NULL;
    for (size_t i = 0; i < name.size; i++)
        lower[i] = (char)(ascii_is_letter(name.data[i]) ? name.data[i] | ' ' : name.data[i]);
    bool found = false;
    CachedZone *slot = find_slot(lower, &found);
    if (!found) {
        pthread_mutex_lock(&cache_writer);
        slot = find_slot(lower, &found);
        if (!found && slot != NULL && (found = load_rules(name, &slot->rules))) {
            memcpy(slot->name, lower, sizeof lower);
            atomic_store_explicit(&slot->used, true, memory_order_release);
        }
        pthread_mutex_unlock(&cache_writer);
    }
    return found ? &slot->rules : NULL;
}

bool time_zone_find(Text name, TimeZone *out, Error *err) {
    if (find_abbreviation(name, out) || (out->rules = find_rules(name)) != NULL)
        return true;
    error_set(err, SQLSTATE_INVALID_PARAMETER, "time zone \"%.*s\" not recognized", TEXT_ARGS(name));
    if (!text_holds(name, "/") && (text_holds(name, "+") || text_holds(name, "-")))
        return error_hint(err, "People and POSIX read that sign in opposite ways. Use a name, such as Europe/Paris, or "
                               "AT TIME ZONE INTERVAL '2 hours' for two hours east of UTC.");
    if (access(tzdata_folder(), R_OK) != 0)
        return error_hint(err, "Install tzdata, or set TZDIR to its folder.");
    return error_hint(err, "Use a name from tzdata, such as Europe/Paris or America/New_York.");
}

ZonePeriod time_zone_period(TimeZone zone, int64_t instant) {
    return zone.rules != NULL ? tzif_period(zone.rules, instant) : (ZonePeriod){INT64_MIN, INT64_MAX, zone.offset};
}

ZonePeriod time_zone_period_of_wall_clock(TimeZone zone, int64_t wall_clock) {
    ZonePeriod period = time_zone_period(zone, wall_clock + ZONE_OFFSET_MAX);
    while (period.start > wall_clock - period.offset)
        period = time_zone_period(zone, period.start - 1);
    return period;
}

static ZonePeriod period_for(TimeZone zone, ZoneDirection direction, int64_t time) {
    return direction == TO_WALL_CLOCK ? time_zone_period(zone, time) : time_zone_period_of_wall_clock(zone, time);
}

void time_zone_convert(TimeZone zone, ZoneDirection direction, const int64_t *times, size_t count, int64_t latest,
                       int64_t *out) {
    /* A pass for each period, from the last, is quicker than a search for each time, unless there are very many. */
    enum { MOST_PASSES = 128 };
    for (int64_t pass = 0, unconverted = INT64_MAX; pass < MOST_PASSES; pass++) {
        ZonePeriod period = period_for(zone, direction, latest);
        int64_t first = period.start + (direction == TO_INSTANT && period.start != INT64_MIN ? period.offset : 0);
        latest = vector_kernels()->shift(times, count, first, unconverted, direction * period.offset, out);
        if (latest == INT64_MIN)
            return;
        unconverted = latest;
    }
    for (size_t i = 0; i < count; i++)
        out[i] = times[i] + direction * period_for(zone, direction, times[i]).offset;
}

int64_t time_zone_to_instant_after(TimeZone zone, int64_t wall_clock, int64_t previous) {
    ZonePeriod later = time_zone_period_of_wall_clock(zone, wall_clock);
    if (later.start == INT64_MIN)
        return wall_clock - later.offset;
    int64_t earlier = wall_clock - time_zone_period(zone, later.start - 1).offset;
    return earlier < later.start && earlier >= previous ? earlier : wall_clock - later.offset;
}
