/* A command's counts from callgrind, for a machine without a PMU. The recorder runs the command, once for each model.
 */
#pragma once
#include "counters/record/sample.h"
#include "counters/simulate/model.h"
#include "storage/base/buffer.h"

typedef struct Simulation Simulation;

/* Copies the command. Fails if valgrind is not installed. */
MUST_USE Simulation *simulation_create(const char *const *command, bool with_tlbs, Budget *budget, Error *err);
/* Accepts NULL. */
void simulation_destroy(Simulation *simulation);
const char *simulation_note(const Simulation *simulation);
/* NAME=VALUE, for the command's environment. */
const char *simulation_variable(const Simulation *simulation);

/* Starts a model's run: gives valgrind's arguments, and then NULL. */
MUST_USE const char *const *simulation_begin_run(Simulation *simulation, Model model, Error *err);
/* Call it every few tens of milliseconds while the command runs. */
void simulation_collect(Simulation *simulation);
/* `status` is the command's. Fails if the run's counts are not whole, and they are then left unknown. */
MUST_USE bool simulation_end_run(Simulation *simulation, int status, Error *err);

/* The parts' text lasts as long as the simulation. */
MUST_USE bool simulation_read(const Simulation *simulation, Samples *totals, Parts *parts, Buffer *warning, Error *err);
