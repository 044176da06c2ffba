/* How the regions of a recorded program reach its recorder: as running totals in memory that the two share.
 *
 * The recorder names the memory in the command's environment. Ending a region then costs no system call, any number of
 * threads and processes may take part, and nothing is lost if the program never closes its database. */
#pragma once
#include "counters/record/sample.h"

#define REGIONS_VARIABLE "COUNTERDB_REGIONS"
/* Under `--simulate` its value is this and a folder, and the regions go by way of region_log.h. */
#define REGIONS_SIMULATED "simulated:"

enum { MAX_REGION_NAME = 255, MAX_REGION_TOTALS = 16384 };

typedef struct RegionBoard RegionBoard;

/* The recorder's side. `variable` gets NAME=VALUE for the command. Gives a descriptor, or -1. */
int region_board_create(char *variable, size_t capacity, Error *err);
/* Adds a part for each region and event. `overflowed` tells whether some found no room. */
MUST_USE bool region_board_read(int file, Parts *out, bool *overflowed, Error *err);

/* The program's side. NULL unless it runs under a recorder. */
RegionBoard *region_board_join(void);
/* Accepts NULL. */
void region_board_leave(RegionBoard *board);
/* A clock's count is in nanoseconds. A `count` that is negative was not taken, and makes the total unknown. */
void region_board_add(RegionBoard *board, const char *region, const char *event, bool is_clock, int64_t count,
                      int64_t nanoseconds);
