/* The recorder's public calls. */
#include "counters/record/recorder.h"
#include "client/library/library.h"

_Static_assert(sizeof(counterdb_sample) == sizeof(Sample) &&
                   offsetof(counterdb_sample, value) == offsetof(Sample, value) && (int)COUNTERDB_GAUGE == SAMPLE_GAUGE,
               "samples are handed over as they are");
_Static_assert(sizeof(counterdb_part) == sizeof(Part) && offsetof(counterdb_part, value) == offsetof(Part, value),
               "and so are parts");

static counterdb_recorder *open_recorder(RecorderOptions options, counterdb_error *error) {
    Error err = {0};
    Recorder *recorder = recorder_open(&options, &err);
    if (recorder == NULL)
        report(&err, error);
    return (counterdb_recorder *)recorder;
}

counterdb_recorder *counterdb_recorder_open(const counterdb_recorder_options *options, counterdb_error *error) {
    return open_recorder((RecorderOptions){options->events, options->interval_us, options->command, options->pid,
                                           options->all_cpus, options->system},
                         error);
}

counterdb_recorder *counterdb_recorder_simulate(const char *const *command, bool with_tlb, counterdb_error *error) {
    return open_recorder((RecorderOptions){.command = command, .simulates = true, .simulates_tlbs = with_tlb}, error);
}

const char *counterdb_recorder_note(const counterdb_recorder *recorder) {
    return recorder_note((const Recorder *)recorder);
}

const char *counterdb_recorder_warning(const counterdb_recorder *recorder) {
    return recorder_warning((const Recorder *)recorder);
}

counterdb_step counterdb_recorder_next(counterdb_recorder *recorder, counterdb_tick *tick, counterdb_error *error) {
    Error err = {0};
    Tick own;
    if (!recorder_next((Recorder *)recorder, &own, &err)) {
        report(&err, error);
        return COUNTERDB_FAILED;
    }
    *tick = (counterdb_tick){own.timestamp, own.elapsed, own.duration, (const counterdb_sample *)own.samples,
                             own.sample_count};
    return own.timestamp != 0 ? COUNTERDB_MORE : COUNTERDB_DONE;
}

const counterdb_part *counterdb_recorder_parts(const counterdb_recorder *recorder, size_t *count) {
    const Parts *parts = recorder_parts((const Recorder *)recorder);
    *count = parts->count;
    return (const counterdb_part *)parts->items;
}

void counterdb_recorder_stop(counterdb_recorder *recorder, int signal_number) {
    recorder_stop((Recorder *)recorder, signal_number);
}

int counterdb_recorder_exit_status(const counterdb_recorder *recorder) {
    return recorder_exit_status((const Recorder *)recorder);
}

void counterdb_recorder_close(counterdb_recorder *recorder) { recorder_close((Recorder *)recorder); }
