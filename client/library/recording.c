/* Writes a recording's ticks to the database from a thread of its own, so that neither a slow disk nor a lost server
 * delays a tick. What cannot be written waits, within a bound, and is tried again each second. */
#include "client/library/library.h"
#include "client/library/recording_rows.h"
#include "storage/base/text_scan.h"
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum {
    MOST_WAITING_BYTES = 64 << 20,
    HURRY_BYTES = 4 << 20, /* So much is written at once, without waiting for the second to end. */
    LAST_ATTEMPTS = 10,    /* Seconds for which a finished recording waits for a lost server */
    CONFLICT_ATTEMPTS = 20,
};

typedef struct {
    Waiting *first, *last;
    size_t bytes;
} Queue;

struct counterdb_recording {
    RecordingRows rows;
    void (*notice)(void *context, const char *message);
    void *context;
    pthread_t thread;
    int run; /* The caller's, like the next two. */
    bool run_has_ticks;
    int64_t last_timestamp;

    pthread_mutex_t lock; /* Guards these three. */
    pthread_cond_t changed;
    Queue arrived;
    bool finishing;

    /* The rest is the thread's. */
    counterdb *db;
    counterdb_error error;
    Queue taken;
    _Atomic uint64_t dropped;
};

static void queue_join(Queue *queue, Queue more) {
    if (more.first != NULL) {
        *(queue->last != NULL ? &queue->last->next : &queue->first) = more.first;
        queue->last = more.last;
        queue->bytes += more.bytes;
    }
}

static void queue_pop(Queue *queue) {
    Waiting *first = queue->first;
    *queue = first->next != NULL ? (Queue){first->next, queue->last, queue->bytes - first->bytes} : (Queue){0};
    memory_free(first);
}

/* The oldest go first. The database is taken to be away for a while, and the latest are the ones that people want. */
static void keep_bounded(counterdb_recording *writer, Queue *queue) {
    for (; queue->bytes > MOST_WAITING_BYTES / 2 && queue->first != queue->last; queue_pop(queue))
        writer->dropped++;
}

static bool commit_taken(counterdb_recording *writer) {
    if (!recording_rows_commit(&writer->rows, writer->db, writer->taken.first, &writer->error))
        return false;
    while (writer->taken.first != NULL)
        queue_pop(&writer->taken);
    return true;
}

static bool is_conflict(const counterdb_error *error) { return text_starts(text_of(error->sqlstate), "40"); }

/* The connection broke, or the server is stopping, starting or full. */
static bool is_server_away(const counterdb_error *error) {
    return text_starts(text_of(error->sqlstate), "08") || text_starts(text_of(error->sqlstate), "57P") ||
           text_starts(text_of(error->sqlstate), "53300");
}

static bool write_taken(counterdb_recording *writer) {
    if (is_server_away(&writer->error)) {
        counterdb *db = counterdb_connect(writer->db, NULL);
        if (db == NULL)
            return false;
        counterdb_close(writer->db);
        writer->db = db;
    }
    for (int attempt = 1; !commit_taken(writer); attempt++)
        if (!is_conflict(&writer->error) || attempt == CONFLICT_ATTEMPTS)
            return false;
    writer->error = (counterdb_error){0};
    return true;
}

/* Waits a second, or less if there is a hurry. Tells whether the last tick has come. */
static bool take_arrived(counterdb_recording *writer, bool is_failing) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec++;
    pthread_mutex_lock(&writer->lock);
    while (!writer->finishing && (is_failing || writer->arrived.bytes < HURRY_BYTES) &&
           pthread_cond_clockwait(&writer->changed, &writer->lock, CLOCK_MONOTONIC, &deadline) == 0) {
    }
    queue_join(&writer->taken, writer->arrived);
    writer->arrived = (Queue){0};
    bool finishing = writer->finishing;
    pthread_mutex_unlock(&writer->lock);
    keep_bounded(writer, &writer->taken);
    return finishing;
}

static void *write_in_background(void *context) {
    counterdb_recording *writer = context;
    bool is_failing = false;
    for (int last_attempts = 0; last_attempts < LAST_ATTEMPTS;) {
        bool finishing = take_arrived(writer, is_failing), was_failing = is_failing;
        is_failing = writer->taken.first != NULL && !write_taken(writer);
        if (finishing && (!is_failing || !is_server_away(&writer->error)))
            break;
        Error news;
        error_set(&news, "01000",
                  is_failing ? "keeping the samples until they can be written: %s" : "writing samples again%s",
                  writer->error.message);
        if (is_failing != was_failing && writer->notice != NULL)
            writer->notice(writer->context, news.message);
        if (finishing && ++last_attempts < LAST_ATTEMPTS)
            sleep(1);
    }
    return NULL;
}

/* Signals are for the program's own threads. */
static bool start_thread(counterdb_recording *writer, Error *err) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&writer->thread, NULL, write_in_background, writer);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure == 0 || error_set(err, SQLSTATE_OUT_OF_MEMORY, "could not start a thread");
}

static void destroy(counterdb_recording *writer) {
    counterdb_close(writer->db);
    arena_reset(&writer->rows.arena);
    memory_free(writer);
}

counterdb_recording *counterdb_recording_start(counterdb *db, const counterdb_recording_options *options,
                                               counterdb_error *error) {
    Error err;
    counterdb_recording *writer = memory_alloc(&library_budget, sizeof *writer, &err);
    if (writer == NULL) {
        report(&err, error);
        return NULL;
    }
    *writer = (counterdb_recording){{.arena.budget = &library_budget},
                                    options->notice,
                                    options->context,
                                    .run = 1,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .changed = PTHREAD_COND_INITIALIZER};
    writer->db = counterdb_connect(db, error);
    if (writer->db != NULL &&
        ((recording_rows_prepare(&writer->rows, writer->db, options, &err) && start_thread(writer, &err)) ||
         report(&err, error)))
        return writer;
    destroy(writer);
    return NULL;
}

static size_t text_bytes(const char *text) { return text != NULL ? strlen(text) + 1 : 0; }

static const char *copy_text(char **room, const char *text) {
    const char *copy = *room;
    if (text != NULL)
        *room = stpcpy(*room, text) + 1;
    return text != NULL ? copy : NULL;
}

static void hand_over(counterdb_recording *writer, Waiting *waiting) {
    pthread_mutex_lock(&writer->lock);
    queue_join(&writer->arrived, (Queue){waiting, waiting, waiting->bytes});
    keep_bounded(writer, &writer->arrived);
    if (writer->arrived.bytes >= HURRY_BYTES)
        pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

static bool enqueue(counterdb_recording *writer, const counterdb_tick *tick, int exit_status, counterdb_error *error) {
    Error err;
    size_t bytes = sizeof(Waiting);
    for (size_t i = 0; i < tick->sample_count; i++)
        bytes += sizeof(counterdb_sample) + text_bytes(tick->samples[i].scope) + text_bytes(tick->samples[i].event) +
                 text_bytes(tick->samples[i].unit);
    Waiting *waiting = memory_alloc(&library_budget, bytes, &err);
    if (waiting == NULL)
        return report(&err, error);
    *waiting = (Waiting){.bytes = bytes, .run = writer->run, .exit_status = exit_status, .tick = *tick};
    char *room = (char *)(waiting->samples + tick->sample_count);
    for (size_t i = 0; i < tick->sample_count; i++) {
        counterdb_sample *sample = &waiting->samples[i];
        *sample = tick->samples[i];
        sample->scope = copy_text(&room, sample->scope);
        sample->event = copy_text(&room, sample->event);
        sample->unit = copy_text(&room, sample->unit);
    }
    hand_over(writer, waiting);
    return true;
}

bool counterdb_recording_add(counterdb_recording *writer, const counterdb_tick *tick, counterdb_error *error) {
    writer->run_has_ticks = true;
    writer->last_timestamp = tick->timestamp;
    return enqueue(writer, tick, -1, error);
}

/* They come once a run, and may be many, so they do not push ticks out of the queue. */
bool counterdb_recording_add_parts(counterdb_recording *writer, const counterdb_part *parts, size_t count,
                                   counterdb_error *error) {
    if (count == 0 || !writer->run_has_ticks)
        return true;
    Error err;
    size_t bytes = sizeof(Waiting);
    for (const counterdb_part *part = parts; part < parts + count; part++)
        bytes += sizeof *part + text_bytes(part->region) + text_bytes(part->function) + text_bytes(part->file) +
                 text_bytes(part->event) + text_bytes(part->unit);
    Waiting *waiting = memory_alloc(&library_budget, bytes, &err);
    if (waiting == NULL)
        return report(&err, error);
    *waiting = (Waiting){.run = writer->run,
                         .exit_status = -1,
                         .tick.timestamp = writer->last_timestamp,
                         .parts = (counterdb_part *)(waiting + 1),
                         .part_count = count};
    char *room = (char *)(waiting->parts + count);
    for (size_t i = 0; i < count; i++) {
        counterdb_part *part = &waiting->parts[i];
        *part = parts[i];
        const char **texts[] = {&part->region, &part->function, &part->file, &part->event, &part->unit};
        for (size_t j = 0; j < COUNT_OF(texts); j++)
            *texts[j] = copy_text(&room, *texts[j]);
    }
    hand_over(writer, waiting);
    return true;
}

bool counterdb_recording_end_run(counterdb_recording *writer, int exit_status, counterdb_error *error) {
    bool ok = !writer->run_has_ticks || exit_status < 0 || enqueue(writer, &(counterdb_tick){0}, exit_status, error);
    writer->run++;
    writer->run_has_ticks = false;
    return ok;
}

bool counterdb_recording_finish(counterdb_recording *writer, counterdb_recording_totals *totals,
                                counterdb_error *error) {
    if (writer == NULL)
        return true;
    pthread_mutex_lock(&writer->lock);
    writer->finishing = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    uint64_t lost = writer->dropped;
    bool failed = writer->taken.first != NULL;
    for (; writer->taken.first != NULL; queue_pop(&writer->taken))
        lost += writer->taken.first->exit_status < 0;
    Error err;
    error_set(&err, failed ? writer->error.sqlstate : SQLSTATE_LIMIT_EXCEEDED,
              "the samples of %llu interval%s could not be written%s%s", (unsigned long long)lost, lost == 1 ? "" : "s",
              failed ? ": " : "", writer->error.message);
    if (totals != NULL)
        *totals = writer->rows.written;
    destroy(writer);
    return (lost == 0 && !failed) || report(&err, error);
}
