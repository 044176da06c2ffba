#include "counters/record/region_board.h"
#include "counters/event.h"
#include "storage/base/hash.h"
#include "storage/base/text_scan.h"
#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char region[MAX_REGION_NAME + 1], event[EVENT_NAME_MAX];
    _Atomic int64_t count, nanoseconds;
    _Atomic uint8_t is_clock, is_unknown, is_named;
} Total;

/* A hash table. Whoever sets a key writes the names beside it. Pages that nobody touches take no memory. */
struct RegionBoard {
    _Atomic uint8_t is_used, overflowed;
    _Atomic uint64_t keys[MAX_REGION_TOTALS];
    Total totals[MAX_REGION_TOTALS];
};

enum { SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL };

static RegionBoard *map_board(int file) {
    void *board = mmap(NULL, sizeof(RegionBoard), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return board != MAP_FAILED ? board : NULL;
}

int region_board_create(char *variable, size_t capacity, Error *err) {
    int file = memfd_create("regions", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file >= 0 && ftruncate(file, sizeof(RegionBoard)) == 0 && fcntl(file, F_ADD_SEALS, SEALS) == 0) {
        snprintf(variable, capacity, REGIONS_VARIABLE "=/proc/%d/fd/%d", getpid(), file);
        return file;
    }
    error_set_errno(err, "could not make a file in memory");
    if (file >= 0)
        close(file);
    return -1;
}

/* The program may have written anything there. */
static const char *copy_name(const char *name, size_t capacity, Arena *arena, Error *err) {
    return text_copy_repaired(arena, (Text){name, strnlen(name, capacity)}, err).data;
}

static bool read_total(const Total *total, Parts *out, Error *err) {
    double count = total->is_unknown ? NAN : (double)total->count;
    Part part = {.region = copy_name(total->region, sizeof total->region, &out->arena, err),
                 .event = copy_name(total->event, sizeof total->event, &out->arena, err),
                 .unit = total->is_clock ? "msec" : NULL,
                 .value = total->is_clock ? count / 1e6 : count,
                 .seconds = (double)total->nanoseconds / 1e9};
    return part.region != NULL && part.event != NULL && parts_add(out, part, err);
}

bool region_board_read(int file, Parts *out, bool *overflowed, Error *err) {
    RegionBoard *board = map_board(file);
    if (board == NULL)
        return error_set_errno(err, "could not read the command's regions");
    bool ok = true;
    for (size_t i = 0; ok && board->is_used && i < MAX_REGION_TOTALS; i++)
        ok = board->keys[i] == 0 || !board->totals[i].is_named || read_total(&board->totals[i], out, err);
    *overflowed = board->overflowed;
    region_board_leave(board);
    return ok;
}

/* The recorder may have gone, and its number be another process's, so the size and the seals must be a board's. */
RegionBoard *region_board_join(void) {
    const char *path = secure_getenv(REGIONS_VARIABLE);
    struct stat status;
    if (path == NULL || *path != '/' || stat(path, &status) != 0 || status.st_size != sizeof(RegionBoard))
        return NULL;
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return NULL;
    int seals = fcntl(file, F_GET_SEALS);
    RegionBoard *board = seals >= 0 && (seals & SEALS) == SEALS ? map_board(file) : NULL;
    close(file);
    return board;
}

void region_board_leave(RegionBoard *board) {
    if (board != NULL)
        munmap(board, sizeof *board);
}

static Total *find_total(RegionBoard *board, const char *region, const char *event, bool is_clock) {
    uint64_t key = hash_word(hash_text(text_of(region)), hash_text(text_of(event))) | UINT64_C(1) << 63;
    for (size_t step = 0; step < MAX_REGION_TOTALS; step++) {
        size_t slot = (key + step) % MAX_REGION_TOTALS;
        Total *total = &board->totals[slot];
        uint64_t found = board->keys[slot];
        if (found == 0 && atomic_compare_exchange_strong(&board->keys[slot], &found, key)) {
            snprintf(total->region, sizeof total->region, "%s", region);
            snprintf(total->event, sizeof total->event, "%s", event);
            total->is_clock = is_clock;
            total->is_named = board->is_used = true;
            return total;
        }
        if (found == key)
            return total;
    }
    return NULL;
}

void region_board_add(RegionBoard *board, const char *region, const char *event, bool is_clock, int64_t count,
                      int64_t nanoseconds) {
    Total *total = board->overflowed ? NULL : find_total(board, region, event, is_clock);
    if (total == NULL) {
        board->overflowed = true;
        return;
    }
    total->nanoseconds += nanoseconds;
    if (count < 0)
        total->is_unknown = true;
    else
        total->count += count;
}
