#include "client/shell/record/record_writer.h"
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_WAITING_BYTES = 64 << 20,
    HURRY_BYTES = 4 << 20, /* So much is written at once, without waiting for the second to end. */
    LAST_ATTEMPTS = 10,    /* Seconds for which a finished recording waits for a lost server */
    CONFLICT_ATTEMPTS = 20,
};

static const char SYSTEM_DDL[] =
    "CREATE TABLE IF NOT EXISTS " SYSTEM_TABLE " (recording BIGINT, host TEXT, name TEXT, run INTEGER, ts TIMESTAMP, "
    "elapsed DOUBLE PRECISION, scope TEXT, cpu INTEGER, metric TEXT, unit TEXT, counter BIGINT CUMULATIVE, gauge "
    "BIGINT) "
    "WITH (series = 'recording, host, name, run, metric, scope, cpu, unit', time = 'ts')";

/* In the order that `put_sample` appends them. */
static const char EVENT_COLUMNS[] =
    "recording host name file run ts elapsed duration scope cpu cgroup event value unit slot running_pct spread_pct ";
static const char SYSTEM_COLUMNS[] = "recording host name run ts elapsed scope cpu metric unit counter gauge ";

/* One allocation, with the samples' text at its end. */
typedef struct Waiting {
    struct Waiting *next;
    size_t bytes;
    int run;
    counterdb_tick tick;
    counterdb_sample samples[];
} Waiting;

typedef struct {
    Waiting *first, *last;
    size_t bytes;
} Queue;

struct RecordWriter {
    Shell *shell;
    const char *table, *name;
    char host[HOST_NAME_MAX + 1];
    bool with_system;
    pthread_t thread;

    pthread_mutex_t lock; /* Guards these three. */
    pthread_cond_t changed;
    Queue arrived;
    bool finishing;

    /* The rest is the thread's. */
    counterdb *db;
    counterdb_error error;
    Queue taken;
    int64_t tried_number; /* Of a first commit that may or may not have happened; or 0. */
    int64_t tried_timestamp;
    Written written;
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
    free(first);
}

/* The oldest go first. The database is taken to be away for a while, and the latest are the ones that people want. */
static void keep_bounded(RecordWriter *writer, Queue *queue) {
    for (; queue->bytes > MOST_WAITING_BYTES / 2 && queue->first != queue->last; queue_pop(queue))
        writer->dropped++;
}

static bool query_number(RecordWriter *writer, const char *sql, int64_t *number) {
    counterdb_result *result = counterdb_query(writer->db, sql, &writer->error);
    bool ok = result != NULL && counterdb_next(result, &writer->error) == COUNTERDB_MORE &&
              counterdb_get_int64(result, 0, number, &writer->error) &&
              counterdb_next(result, &writer->error) == COUNTERDB_DONE;
    counterdb_result_free(result);
    return ok;
}

static bool create_tables(RecordWriter *writer) {
    SCOPED String sql = {0};
    string_put(&sql, "SELECT samples_ddl(");
    string_put_literal(&sql, writer->table);
    string_put(&sql, ")");
    counterdb_result *result = counterdb_query(writer->db, sql.data, &writer->error);
    const char *ddl = NULL;
    bool ok = result != NULL && counterdb_next(result, &writer->error) == COUNTERDB_MORE &&
              counterdb_get_text(result, 0, &ddl, &writer->error);
    string_set(&sql, ok ? ddl : "");
    counterdb_result_free(result);
    return ok && counterdb_execute(writer->db, sql.data, &writer->error) &&
           (!writer->with_system || counterdb_execute(writer->db, SYSTEM_DDL, &writer->error));
}

/* Within the transaction of the first samples, so that two recorders cannot both take it. If a first commit got no
 * answer but did happen, its number stands, and the samples that it wrote are skipped as repeats. */
static bool choose_number(RecordWriter *writer, int64_t *number) {
    SCOPED String sql = {0};
    int64_t found = 0;
    if (writer->tried_number != 0) {
        string_put(&sql, "SELECT count(*) FROM ");
        string_put_name(&sql, writer->table);
        string_printf(&sql,
                      " WHERE recording = %" PRId64 " AND ts = TIMESTAMP '1970-01-01' + INTERVAL '%" PRId64
                      " microseconds' AND host = ",
                      writer->tried_number, writer->tried_timestamp);
        string_put_literal(&sql, writer->host);
        if (!query_number(writer, sql.data, &found))
            return false;
    }
    *number = writer->tried_number;
    string_set(&sql, "SELECT coalesce(max(recording), 0) + 1 FROM ");
    string_put_name(&sql, writer->table);
    return found > 0 || query_number(writer, sql.data, number);
}

/* Appends values until one fails. */
typedef struct {
    counterdb_appender *appender;
    counterdb_error *error;
    bool ok;
} Row;

static void put_text(Row *row, const char *text) {
    row->ok = row->ok && counterdb_append_text(row->appender, text, row->error);
}

static void put_integer(Row *row, int64_t value, bool is_null) {
    row->ok = row->ok && (is_null ? counterdb_append_null(row->appender, row->error)
                                  : counterdb_append_int64(row->appender, value, row->error));
}

static void put_double(Row *row, double value) {
    row->ok = row->ok && (isnan(value) ? counterdb_append_null(row->appender, row->error)
                                       : counterdb_append_double(row->appender, value, row->error));
}

static void put_sample(Row *row, const RecordWriter *writer, int64_t number, const Waiting *waiting,
                       const counterdb_sample *sample) {
    bool is_event = sample->kind == COUNTERDB_DELTA;
    put_integer(row, number, false);
    put_text(row, writer->host);
    put_text(row, writer->name);
    if (is_event)
        put_text(row, NULL); /* file */
    put_integer(row, waiting->run, false);
    row->ok = row->ok && counterdb_append_timestamp(row->appender, waiting->tick.timestamp, row->error);
    put_double(row, waiting->tick.elapsed);
    if (is_event)
        put_double(row, waiting->tick.duration);
    put_text(row, sample->scope);
    put_integer(row, sample->cpu, sample->cpu < 0);
    if (is_event) {
        put_text(row, NULL); /* cgroup */
        put_text(row, sample->event);
        put_double(row, sample->value);
        put_text(row, sample->unit);
        put_integer(row, 1, false); /* slot */
        put_double(row, sample->running_pct);
        put_double(row, NAN); /* spread_pct */
    } else {
        put_text(row, sample->event);
        put_text(row, sample->unit);
        int64_t value = sample->value < 0x1p63 ? (int64_t)sample->value : -1;
        put_integer(row, value, sample->kind != COUNTERDB_CUMULATIVE || value < 0);
        put_integer(row, value, sample->kind != COUNTERDB_GAUGE || value < 0);
    }
}

static bool append_taken(RecordWriter *writer, bool events, int64_t number, uint64_t *count) {
    Row row = {counterdb_appender_open(writer->db, events ? writer->table : SYSTEM_TABLE, &writer->error),
               &writer->error};
    row.ok = row.appender != NULL;
    for (const Waiting *waiting = writer->taken.first; waiting != NULL && row.ok; waiting = waiting->next)
        for (size_t i = 0; i < waiting->tick.sample_count; i++)
            if ((waiting->samples[i].kind == COUNTERDB_DELTA) == events) {
                put_sample(&row, writer, number, waiting, &waiting->samples[i]);
                ++*count;
            }
    return counterdb_appender_close(row.appender, row.ok ? row.error : NULL) && row.ok;
}

static bool commit_taken(RecordWriter *writer) {
    Written written = writer->written;
    bool ok = counterdb_execute(writer->db, "BEGIN", &writer->error) &&
              (written.recording != 0 || choose_number(writer, &written.recording)) &&
              append_taken(writer, true, written.recording, &written.samples) &&
              (!writer->with_system || append_taken(writer, false, written.recording, &written.samples));
    if (ok) {
        writer->tried_number = written.recording;
        writer->tried_timestamp = writer->taken.last->tick.timestamp;
    }
    if (!ok || !counterdb_execute(writer->db, "COMMIT", &writer->error)) {
        counterdb_execute(writer->db, "ROLLBACK", NULL);
        return false;
    }
    writer->written = written;
    while (writer->taken.first != NULL)
        queue_pop(&writer->taken);
    return true;
}

static bool is_conflict(const counterdb_error *error) { return starts_with(error->sqlstate, "40"); }

/* The connection broke, or the server is stopping, starting or full. */
static bool is_server_away(const counterdb_error *error) {
    return starts_with(error->sqlstate, "08") || starts_with(error->sqlstate, "57P") ||
           starts_with(error->sqlstate, "53300");
}

static bool write_taken(RecordWriter *writer) {
    if (is_server_away(&writer->error)) {
        counterdb *db = counterdb_connect(writer->db, NULL);
        if (db == NULL)
            return false;
        counterdb_close(writer->db);
        writer->db = db;
        /* A server without a directory comes back empty. */
        if (!create_tables(writer))
            return false;
    }
    for (int attempt = 1; !commit_taken(writer); attempt++)
        if (!is_conflict(&writer->error) || attempt == CONFLICT_ATTEMPTS)
            return false;
    writer->error = (counterdb_error){0};
    return true;
}

/* Waits a second, or less if there is a hurry. Tells whether the last tick has come. */
static bool take_arrived(RecordWriter *writer, bool is_failing) {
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
    RecordWriter *writer = context;
    SCOPED String warning = {0};
    bool is_failing = false;
    for (int last_attempts = 0; last_attempts < LAST_ATTEMPTS;) {
        bool finishing = take_arrived(writer, is_failing), was_failing = is_failing;
        is_failing = writer->taken.first != NULL && !write_taken(writer);
        if (finishing && (!is_failing || !is_server_away(&writer->error)))
            break;
        string_set(&warning, is_failing ? "keeping the samples until they can be written: " : "writing samples again");
        string_put(&warning, is_failing ? writer->error.message : "");
        if (is_failing != was_failing)
            shell_notice(writer->shell, warning.data);
        if (finishing && ++last_attempts < LAST_ATTEMPTS)
            sleep(1);
    }
    return NULL;
}

/* The table may have been there before, for something else. */
static bool check_columns(RecordWriter *writer, const char *table, const char *expected) {
    SCOPED String sql = {0}, found = {0};
    string_put(&sql, "SELECT * FROM ");
    string_put_name(&sql, table);
    string_put(&sql, " LIMIT 0");
    counterdb_result *result = counterdb_query(writer->db, sql.data, &writer->error);
    if (result == NULL)
        return shell_report(writer->shell, &writer->error, NULL);
    for (size_t i = 0; i < counterdb_column_count(result); i++)
        string_printf(&found, "%s ", counterdb_column_name(result, i));
    counterdb_result_free(result);
    return strcmp(string_get(&found), expected) == 0 ||
           shell_fail(writer->shell, "table \"%s\" does not have a recording's columns", table);
}

static bool check_name(RecordWriter *writer) {
    SCOPED String sql = {0};
    string_put(&sql, "SELECT ");
    string_put_literal(&sql, writer->name);
    return counterdb_execute(writer->db, sql.data, &writer->error) ||
           shell_fail(writer->shell, "the recording needs another --name: %s", writer->error.message);
}

RecordWriter *record_writer_start(Shell *shell, const char *table, const char *name, bool with_system) {
    RecordWriter *writer = checked(malloc(sizeof *writer));
    *writer = (RecordWriter){shell,
                             table,
                             name,
                             .with_system = with_system,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER};
    gethostname(writer->host, sizeof writer->host - 1);
    writer->db = counterdb_connect(shell->db, &writer->error);
    bool ok = (writer->db != NULL && create_tables(writer)) || shell_report(shell, &writer->error, NULL);
    ok = ok && check_name(writer) && check_columns(writer, table, EVENT_COLUMNS) &&
         (!with_system || check_columns(writer, SYSTEM_TABLE, SYSTEM_COLUMNS));
    /* Signals are for the thread that records. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    ok = ok && (pthread_create(&writer->thread, NULL, write_in_background, writer) == 0 ||
                shell_fail(shell, "could not start a thread"));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (ok)
        return writer;
    counterdb_close(writer->db);
    free(writer);
    return NULL;
}

static size_t text_bytes(const char *text) { return text != NULL ? strlen(text) + 1 : 0; }

static const char *copy_text(char **room, const char *text) {
    const char *copy = *room;
    if (text != NULL)
        *room = stpcpy(*room, text) + 1;
    return text != NULL ? copy : NULL;
}

void record_writer_add(RecordWriter *writer, int run, const counterdb_tick *tick) {
    size_t bytes = sizeof(Waiting);
    for (size_t i = 0; i < tick->sample_count; i++)
        bytes += sizeof(counterdb_sample) + text_bytes(tick->samples[i].scope) + text_bytes(tick->samples[i].event) +
                 text_bytes(tick->samples[i].unit);
    Waiting *waiting = checked(malloc(bytes));
    *waiting = (Waiting){.bytes = bytes, .run = run, .tick = *tick};
    char *room = (char *)(waiting->samples + tick->sample_count);
    for (size_t i = 0; i < tick->sample_count; i++) {
        counterdb_sample *sample = &waiting->samples[i];
        *sample = tick->samples[i];
        sample->scope = copy_text(&room, sample->scope);
        sample->event = copy_text(&room, sample->event);
        sample->unit = copy_text(&room, sample->unit);
    }
    pthread_mutex_lock(&writer->lock);
    queue_join(&writer->arrived, (Queue){waiting, waiting, bytes});
    keep_bounded(writer, &writer->arrived);
    if (writer->arrived.bytes >= HURRY_BYTES)
        pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

bool record_writer_finish(RecordWriter *writer, Written *out) {
    pthread_mutex_lock(&writer->lock);
    writer->finishing = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    uint64_t lost = writer->dropped;
    if (writer->taken.first != NULL)
        shell_report(writer->shell, &writer->error, NULL);
    for (; writer->taken.first != NULL; queue_pop(&writer->taken))
        lost++;
    if (lost > 0)
        shell_fail(writer->shell, "the samples of %" PRIu64 " interval%s could not be written", lost,
                   lost == 1 ? "" : "s");
    *out = writer->written;
    counterdb_close(writer->db);
    free(writer);
    return lost == 0;
}
