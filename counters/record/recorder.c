/* Ticks come from a kernel timer at whole multiples of the interval, so lateness never adds up. A tick that is missed
 * is not made up for: the next one covers its time. */
#include "counters/record/recorder.h"
#include "counters/record/command.h"
#include "counters/record/region_board.h"
#include "counters/record/sampler.h"
#include "counters/record/simulation.h"
#include "counters/record/system.h"
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { GRACE_MS = 2000, COLLECTING_INTERVAL_US = 10000 };
#define LONGEST_INTERVAL_US (INT64_C(86400) * 1000000)

/* What ends a wait. */
enum { WAKE_TIMER, WAKE_STOP, WAKE_COMMAND_END, WAKE_PROCESS_END, WAKE_COUNT };

typedef enum { READY, RUNNING, OVER } Stage;

struct Recorder {
    Budget budget;
    Stage stage;
    int64_t interval_ns;
    pid_t process; /* That -p names, or 0. */
    bool system;
    Command command;
    char *program;
    Sampler *sampler; /* One of these two is NULL. */
    Simulation *simulation;
    bool simulates_tlbs;
    Error fault; /* Why a simulation's tick had no counts. It is the next call's result. */
    int regions; /* The command's board, or -1. */
    Parts parts;
    Buffer warning;                  /* Once the command has ended, this takes the place of the sampler's. */
    struct pollfd wakes[WAKE_COUNT]; /* A descriptor of -1 is passed over. */
    atomic_int stop_signal;
    uint64_t stops;
    int64_t terminate_at_ns; /* When a command that was asked to stop has had its time; 0 for never. */
    int64_t start_ns, start_timestamp, elapsed_us;
    Samples samples;
    Buffer text;
    double *highest_times; /* Of the samples from /proc/stat. */
    size_t time_count, time_capacity;
};

static bool is_gone(pid_t process) { return kill(process, 0) != 0 && errno == ESRCH; }

static bool check_options(const RecorderOptions *options, Error *err) {
    bool has_command = options->command != NULL && options->command[0] != NULL;
    if (options->interval_us != 0 &&
        (options->interval_us < SHORTEST_INTERVAL_US || options->interval_us > LONGEST_INTERVAL_US))
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "the interval must be from 1 ms to a day");
    if (options->all_cpus && options->pid != 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "cannot record both a process and every CPU");
    if (options->simulates && !has_command)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "only a command can be simulated");
    if (!has_command && !options->all_cpus && options->pid == 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "nothing to record: name a command, a process or every CPU");
    if (options->pid < 0 || (options->pid > 0 && is_gone(options->pid)))
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there is no process %d", options->pid);
    return true;
}

/* Where the kernel has no such descriptor, the end is noticed at the next tick. */
static int watch_process(pid_t pid) { return pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1; }

static bool start(Recorder *recorder, Error *err);

static bool hold_command(Recorder *recorder, const char *const *command, Error *err) {
    char variable[64];
    recorder->program = memory_alloc(&recorder->budget, strlen(command[0]) + 1, err);
    if (recorder->program == NULL || (recorder->regions = region_board_create(variable, sizeof variable, err)) < 0)
        return false;
    stpcpy(recorder->program, command[0]);
    return command_hold(&recorder->command, command, variable, &recorder->budget, err);
}

static bool prepare(Recorder *recorder, const RecorderOptions *options, Error *err) {
    if (!options->simulates && options->command != NULL && options->command[0] != NULL &&
        !hold_command(recorder, options->command, err))
        return false;
    recorder->wakes[WAKE_COMMAND_END].fd = watch_process(recorder->command.pid);
    recorder->wakes[WAKE_PROCESS_END].fd = watch_process(recorder->command.pid == 0 ? options->pid : 0);
    if ((recorder->wakes[WAKE_TIMER].fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) < 0 ||
        (recorder->wakes[WAKE_STOP].fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return error_set_errno(err, "could not make a timer");
    if (options->simulates) {
        recorder->interval_ns = INT64_C(1000) * COLLECTING_INTERVAL_US;
        recorder->simulates_tlbs = options->simulates_tlbs;
        recorder->simulation = simulation_create(options->command, options->simulates_tlbs, &recorder->budget, err);
        return recorder->simulation != NULL;
    }
    Subject subject = options->all_cpus ? SUBJECT_ALL_CPUS : options->pid != 0 ? SUBJECT_PROCESS : SUBJECT_COMMAND;
    recorder->sampler = sampler_create(subject, options->pid != 0 ? options->pid : recorder->command.pid,
                                       text_of(options->events != NULL ? options->events : ""), &recorder->budget, err);
    return recorder->sampler != NULL && (recorder->command.pid != 0 || start(recorder, err));
}

/* The recorder holds the budget that all else of it is charged to. */
static Budget recorders;

Recorder *recorder_open(const RecorderOptions *options, Error *err) {
    Recorder *recorder = check_options(options, err) ? memory_zeroed(&recorders, 1, sizeof *recorder, err) : NULL;
    if (recorder == NULL)
        return NULL;
    recorder->samples.arena.budget = recorder->text.budget = &recorder->budget;
    recorder->parts.arena.budget = recorder->warning.budget = &recorder->budget;
    recorder->regions = -1;
    recorder->interval_ns = 1000 * (options->interval_us != 0 ? options->interval_us : USUAL_INTERVAL_US);
    recorder->process = options->pid;
    recorder->system = options->system;
    for (size_t i = 0; i < WAKE_COUNT; i++)
        recorder->wakes[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    if (prepare(recorder, options, err))
        return recorder;
    recorder_close(recorder);
    return NULL;
}

void recorder_close(Recorder *recorder) {
    if (recorder == NULL)
        return;
    sampler_destroy(recorder->sampler);
    command_end(&recorder->command);
    simulation_destroy(recorder->simulation);
    if (recorder->regions >= 0)
        close(recorder->regions);
    for (size_t i = 0; i < WAKE_COUNT; i++)
        if (recorder->wakes[i].fd >= 0)
            close(recorder->wakes[i].fd);
    arena_reset(&recorder->samples.arena);
    arena_reset(&recorder->parts.arena);
    buffer_reset(&recorder->text);
    buffer_reset(&recorder->warning);
    memory_free(recorder->highest_times);
    memory_free(recorder->program);
    memory_free(recorder);
}

const char *recorder_note(const Recorder *recorder) {
    return recorder->sampler != NULL ? sampler_note(recorder->sampler) : simulation_note(recorder->simulation);
}

const char *recorder_warning(const Recorder *recorder) {
    return recorder->warning.size > 0  ? recorder->warning.data
           : recorder->sampler != NULL ? sampler_warning(recorder->sampler)
                                       : "";
}

const Parts *recorder_parts(const Recorder *recorder) { return &recorder->parts; }

int recorder_exit_status(const Recorder *recorder) { return recorder->command.ended ? recorder->command.status : -1; }

void recorder_stop(Recorder *recorder, int signal_number) {
    int saved = errno;
    recorder->stop_signal = signal_number;
    eventfd_write(recorder->wakes[WAKE_STOP].fd, 1);
    errno = saved;
}

/* The kernel's idle and iowait times can step back a little, which in a CUMULATIVE column would be a reset. */
static bool hold_up_times(Recorder *recorder, Sample *samples, size_t count, Error *err) {
    if (!ARRAY_RESERVE(&recorder->budget, recorder->highest_times, recorder->time_capacity, count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (count == recorder->time_count && samples[i].cpu >= 0)
            samples[i].value = MAX(samples[i].value, recorder->highest_times[i]);
        recorder->highest_times[i] = samples[i].value;
    }
    recorder->time_count = count;
    return true;
}

static bool read_system(Recorder *recorder, Error *err) {
    Samples *samples = &recorder->samples;
    for (ProcFile file = 0; recorder->system && file < PROC_FILES; file++) {
        size_t first = samples->count;
        if (!system_read(file, &recorder->text, samples, err) ||
            (file == PROC_STAT && samples->count > first &&
             !hold_up_times(recorder, samples->items + first, samples->count - first, err)))
            return false;
    }
    return true;
}

static struct timespec timespec_of(int64_t ns) { return (struct timespec){ns / 1000000000, ns % 1000000000}; }

static void start_timer(Recorder *recorder) {
    recorder->start_ns = clock_ns();
    recorder->start_timestamp = clock_timestamp();
    struct itimerspec timer = {timespec_of(recorder->interval_ns),
                               timespec_of(recorder->start_ns + recorder->interval_ns)};
    timerfd_settime(recorder->wakes[WAKE_TIMER].fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

/* Leaves the system's totals at the start in `samples`. */
static bool start(Recorder *recorder, Error *err) {
    /* What was counted since the recorder was opened belongs to no interval. */
    if (!sampler_read(recorder->sampler, NULL, &recorder->samples, err))
        return false;
    recorder->samples.items = NULL;
    recorder->samples.count = 0;
    start_timer(recorder);
    return read_system(recorder, err) &&
           (recorder->command.pid == 0 || (command_release(&recorder->command, recorder->program, err) &&
                                           sampler_check_command(recorder->sampler, err)));
}

/* A command is recorded to its end, so stopping is asking it to end, ever more firmly. */
static void press_command(Recorder *recorder, uint64_t new_stops) {
    recorder->stops += new_stops;
    int number = new_stops == 0 ? 0 : recorder->stops > 1 ? SIGKILL : recorder->stop_signal;
    if (new_stops > 0)
        recorder->terminate_at_ns = clock_ns() + GRACE_MS * INT64_C(1000000);
    else if (recorder->terminate_at_ns != 0 && clock_ns() >= recorder->terminate_at_ns) {
        recorder->terminate_at_ns = 0;
        number = SIGTERM;
    }
    if (number != 0)
        kill(recorder->command.pid, number);
}

static uint64_t take_count(const struct pollfd *wake) {
    uint64_t count = 0;
    return wake->revents != 0 && read(wake->fd, &count, sizeof count) > 0 ? count : 0;
}

/* Waits for the next tick, or for the end; and tells whether it was the end. */
static bool wait_for_tick(Recorder *recorder) {
    struct pollfd *wakes = recorder->wakes;
    for (;;) {
        if (poll(wakes, WAKE_COUNT, recorder->terminate_at_ns != 0 ? GRACE_MS / 10 : -1) < 0)
            continue;
        uint64_t stops = take_count(&wakes[WAKE_STOP]);
        if (recorder->command.pid != 0) {
            command_check(&recorder->command);
            if (recorder->command.ended)
                return true;
            press_command(recorder, stops);
        } else if (stops > 0 || wakes[WAKE_PROCESS_END].revents != 0 ||
                   (recorder->process != 0 && is_gone(recorder->process))) {
            return true;
        }
        if (take_count(&wakes[WAKE_TIMER]) > 0)
            return false;
    }
}

static void clear_samples(Samples *samples) {
    arena_rewind(&samples->arena, (ArenaMark){0});
    samples->items = NULL;
    samples->count = 0;
}

static bool read_regions(Recorder *recorder, Error *err) {
    bool overflowed = false;
    if (!region_board_read(recorder->regions, &recorder->parts, &overflowed, err))
        return false;
    recorder->parts.count = overflowed ? 0 : recorder->parts.count;
    return !overflowed ||
           buffer_printf(&recorder->warning, err, "%sNo regions were kept: their names times their events exceed %d.\n",
                         sampler_warning(recorder->sampler), MAX_REGION_TOTALS);
}

static bool run_model(Recorder *recorder, Model model, Error *err) {
    const char *const *arguments = simulation_begin_run(recorder->simulation, model, err);
    Command *command = &recorder->command;
    if (arguments == NULL ||
        !command_hold(command, arguments, simulation_variable(recorder->simulation), &recorder->budget, err) ||
        !command_release(command, arguments[0], err))
        return false;
    while (!wait_for_tick(recorder))
        simulation_collect(recorder->simulation);
    return simulation_end_run(recorder->simulation, command->status, err);
}

/* The second run reads its input from where the first did, if that is a file. The status stays the first run's. */
static bool run_models(Recorder *recorder, Error *err) {
    off_t input = lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (!run_model(recorder, MODEL_CACHES, err))
        return false;
    if (!recorder->simulates_tlbs || recorder->stops > 0)
        return true;
    if (input >= 0)
        lseek(STDIN_FILENO, input, SEEK_SET);
    int status = recorder->command.status;
    bool ok = run_model(recorder, MODEL_TLBS, err);
    recorder->command.status = status;
    return ok;
}

/* One tick, with no times: those under valgrind are not the command's own. A run whose counts are not whole gets its
 * tick too, so that an earlier recording of the same name is not taken for it. */
static bool simulate(Recorder *recorder, Tick *out, Error *err) {
    start_timer(recorder);
    recorder->stage = OVER;
    if (run_models(recorder, &recorder->fault))
        error_clear(&recorder->fault);
    if (!simulation_read(recorder->simulation, &recorder->samples, &recorder->parts, &recorder->warning, err))
        return false;
    *out = (Tick){recorder->start_timestamp, NAN, NAN, recorder->samples.items, recorder->samples.count};
    return true;
}

static bool take_tick(Recorder *recorder, Error *err) {
    if (recorder->stage == READY) {
        recorder->stage = RUNNING;
        if (recorder->command.pid != 0 && !start(recorder, err))
            return false;
        if (recorder->samples.count > 0)
            return true;
    }
    recorder->stage = wait_for_tick(recorder) ? OVER : RUNNING;
    int64_t elapsed_us = (clock_ns() - recorder->start_ns) / 1000;
    recorder->elapsed_us = MAX(elapsed_us, recorder->elapsed_us + 1);
    const Command *command = &recorder->command;
    return sampler_read(recorder->sampler, command->ended && command->status >= 0 ? &command->usage : NULL,
                        &recorder->samples, err) &&
           read_system(recorder, err) && (!command->ended || read_regions(recorder, err));
}

bool recorder_next(Recorder *recorder, Tick *out, Error *err) {
    int64_t before_us = recorder->elapsed_us;
    *out = (Tick){0};
    if (recorder->stage != READY)
        clear_samples(&recorder->samples);
    if (recorder->stage == OVER) {
        *err = recorder->fault;
        return !error_is_set(err);
    }
    if (recorder->simulation != NULL)
        return simulate(recorder, out, err);
    if (!take_tick(recorder, err)) {
        recorder->stage = OVER;
        return false;
    }
    *out = (Tick){recorder->start_timestamp + recorder->elapsed_us, (double)recorder->elapsed_us / 1e6,
                  (double)(recorder->elapsed_us - before_us) / 1e6, recorder->samples.items, recorder->samples.count};
    return true;
}
