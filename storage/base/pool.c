#include "storage/base/pool.h"
#include "storage/base/clock.h"
#include <pthread.h>
#include <sched.h>
#include <signal.h>

/* Waking a sleeping thread takes tens of microseconds, and a query's jobs follow one another more closely. */
enum { SPIN_NS = 200000 };

typedef struct Job {
    struct Job *next;
    PoolTask *task;
    void *context;
    size_t count, workers;
    atomic_size_t next_task;
    atomic_size_t helpers; /* Pool threads now inside the job. */
    size_t failed_task;    /* This and `err` are under the pool's lock. */
    Error *err;
} Job;

typedef struct {
    Pool *pool;
    pthread_t thread;
} Helper;

struct Pool {
    Pool *whole; /* The pool itself; or for a view, which sets only this and `size`, the pool that it limits. */
    pthread_mutex_t lock; /* Guards `jobs`, `started`, `trims` and `closing`. */
    pthread_cond_t job_posted, helper_left;
    Job *jobs;
    atomic_size_t postings;
    size_t size, started, trims;
    bool closing;
    Helper helpers[];
};

static void work_on(Pool *pool, Job *job, size_t worker) {
    Error err;
    for (size_t task = 0; (task = atomic_fetch_add(&job->next_task, 1)) < job->count;) {
        error_clear(&err);
        if (job->task(job->context, task, worker, &err))
            continue;
        atomic_store(&job->next_task, job->count);
        pthread_mutex_lock(&pool->lock);
        if (task < job->failed_task) {
            job->failed_task = task;
            *job->err = err;
        }
        pthread_mutex_unlock(&pool->lock);
    }
}

/* Waits a moment for `counter` to leave `value`, giving way to any thread that has real work. */
static void spin_while(atomic_size_t *counter, size_t value) {
    for (int64_t deadline = clock_ns() + SPIN_NS; atomic_load(counter) == value && clock_ns() < deadline;)
        sched_yield();
}

static Job *find_job(const Pool *pool, size_t worker) {
    Job *job = pool->jobs;
    while (job != NULL && (atomic_load(&job->next_task) >= job->count || worker >= job->workers))
        job = job->next;
    return job;
}

static void *help(void *argument) {
    Helper *helper = argument;
    Pool *pool = helper->pool;
    size_t worker = (size_t)(helper - pool->helpers) + 1;
    pthread_mutex_lock(&pool->lock);
    for (size_t trims = pool->trims; !pool->closing;) {
        size_t postings = atomic_load(&pool->postings);
        Job *job = find_job(pool, worker);
        if (job != NULL)
            atomic_fetch_add(&job->helpers, 1);
        bool trims_now = job == NULL && trims != pool->trims;
        trims = trims_now ? pool->trims : trims;
        pthread_mutex_unlock(&pool->lock);
        if (job != NULL)
            work_on(pool, job, worker);
        else if (trims_now)
            memory_trim_own_heap();
        else
            spin_while(&pool->postings, postings);
        pthread_mutex_lock(&pool->lock);
        if (job != NULL) {
            atomic_fetch_sub(&job->helpers, 1);
            pthread_cond_broadcast(&pool->helper_left);
        } else if (atomic_load(&pool->postings) == postings) {
            pthread_cond_wait(&pool->job_posted, &pool->lock);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Signals are for the host program's threads. If the system refuses a thread, the job makes do with fewer. */
static void start_helpers(Pool *pool, size_t wanted) {
    sigset_t all, before;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, POOL_STACK_SIZE);
    for (; pool->started < wanted; pool->started++) {
        Helper *helper = &pool->helpers[pool->started];
        helper->pool = pool;
        if (pthread_create(&helper->thread, &attributes, help, helper) != 0)
            break;
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void post(Pool *pool, Job *job) {
    size_t wanted = MIN(job->count, job->workers) - 1;
    pthread_mutex_lock(&pool->lock);
    if (pool->started < wanted)
        start_helpers(pool, wanted);
    job->next = pool->jobs;
    pool->jobs = job;
    atomic_fetch_add(&pool->postings, 1);
    pthread_mutex_unlock(&pool->lock);
    if (job->workers < pool->size) /* Waking only one thread might pick one that this job may not use. */
        pthread_cond_broadcast(&pool->job_posted);
    for (size_t i = 0; job->workers == pool->size && i < wanted; i++)
        pthread_cond_signal(&pool->job_posted);
}

static void withdraw(Pool *pool, Job *job) {
    size_t helpers = atomic_load(&job->helpers);
    if (helpers > 0)
        spin_while(&job->helpers, helpers);
    pthread_mutex_lock(&pool->lock);
    Job **link = &pool->jobs;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    while (atomic_load(&job->helpers) > 0)
        pthread_cond_wait(&pool->helper_left, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

bool pool_run(Pool *pool, size_t count, PoolTask *task, void *context, Error *err) {
    if (count <= 1 || pool_size(pool) == 1) {
        for (size_t i = 0; i < count; i++)
            if (!task(context, i, 0, err))
                return false;
        return true;
    }
    Job job = {
        .task = task, .context = context, .count = count, .workers = pool->size, .failed_task = SIZE_MAX, .err = err};
    post(pool->whole, &job);
    work_on(pool->whole, &job, 0);
    withdraw(pool->whole, &job);
    return job.failed_task == SIZE_MAX;
}

void pool_trim(Pool *pool) {
    if (pool_size(pool) == 1)
        return;
    pool = pool->whole;
    pthread_mutex_lock(&pool->lock);
    pool->trims++;
    atomic_fetch_add(&pool->postings, 1);
    pthread_cond_broadcast(&pool->job_posted);
    pthread_mutex_unlock(&pool->lock);
}

static size_t usable_cpus(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
}

Pool *pool_create(Budget *budget, size_t threads, Error *err) {
    size_t size = threads != 0 ? threads : usable_cpus();
    size = MIN(size, POOL_MAX_THREADS);
    Pool *pool = memory_zeroed(budget, 1, sizeof(Pool) + size * sizeof(Helper), err);
    if (pool != NULL) {
        pool->whole = pool;
        pool->size = size;
        pthread_mutex_init(&pool->lock, NULL);
        pthread_cond_init(&pool->job_posted, NULL);
        pthread_cond_init(&pool->helper_left, NULL);
    }
    return pool;
}

void pool_destroy(Pool *pool) {
    if (pool == NULL)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    atomic_fetch_add(&pool->postings, 1);
    pthread_cond_broadcast(&pool->job_posted);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->started; i++)
        pthread_join(pool->helpers[i].thread, NULL);
    pthread_cond_destroy(&pool->helper_left);
    pthread_cond_destroy(&pool->job_posted);
    pthread_mutex_destroy(&pool->lock);
    memory_free(pool);
}

Pool *pool_narrowed(Pool *pool, size_t threads, Arena *arena, Error *err) {
    Pool *view = ARENA_NEW(arena, Pool, err);
    if (view != NULL) {
        view->whole = pool->whole;
        view->size = MIN(MAX(threads, 1), pool->size);
    }
    return view;
}

size_t pool_size(const Pool *pool) { return pool != NULL ? pool->size : 1; }
