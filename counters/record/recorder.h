/* Records a command, a process or every CPU at a steady interval. counterdb.h describes what each call does. */
#pragma once
#include "counters/record/sample.h"
#include <sys/types.h>

enum { SHORTEST_INTERVAL_US = 1000, USUAL_INTERVAL_US = 100000 };

typedef struct {
    const char *events;
    int64_t interval_us;
    const char *const *command;
    pid_t pid;
    bool all_cpus, system;
    bool simulates, simulates_tlbs;
} RecorderOptions;

typedef struct {
    int64_t timestamp; /* 0 once the recording is over. */
    double elapsed, duration;
    const Sample *samples;
    size_t sample_count;
} Tick;

typedef struct Recorder Recorder;

MUST_USE Recorder *recorder_open(const RecorderOptions *options, Error *err);
void recorder_close(Recorder *recorder);
const char *recorder_note(const Recorder *recorder);
const char *recorder_warning(const Recorder *recorder);
MUST_USE bool recorder_next(Recorder *recorder, Tick *out, Error *err);
const Parts *recorder_parts(const Recorder *recorder);
void recorder_stop(Recorder *recorder, int signal_number);
int recorder_exit_status(const Recorder *recorder);
