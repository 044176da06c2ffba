/* The driver: the one place from which operators are called. */
#include "sql/exec/driver.h"
#include "sql/exec/query.h"
#include "storage/base/vector_verify.h"

/* Visits the operators that `self`'s rows pass through, up to and including the one that keeps them. */
#define FOR_DOWNSTREAM(self, op) \
    for (Operator * (op) = (self)->parent; (op) != NULL; (op) = (op)->keeps_rows ? NULL : (op)->parent)

/* Morsels or tasks that run at once. */
typedef struct Wave {
    Operator *op;
    Morsel *morsel;
    size_t first;
    uint64_t first_number;
    bool emits;
    size_t last_first; /* If not 0, how many there are, to be run from the last. */
    Task *task;
    void *context;
} Wave;

typedef enum {
    HOOK_OPEN,
    HOOK_PREPARE,
    HOOK_RUN,
    HOOK_MORSEL,
    HOOK_CONSUME,
    HOOK_END_MORSEL,
    HOOK_FLUSH,
    HOOK_CLOSE
} Hook;

typedef struct {
    Hook kind;
    Operator *op;
    Worker *worker;
    Error *err;
    Rows *rows;
    const Wave *wave;
    size_t index;
} Invocation;

static bool run_inputs(Operator *self, Error *err) {
    for (uint32_t i = 0; i < self->plan->child_count; i++)
        if (!operator_run(self->children[i], err))
            return false;
    return true;
}

static ALWAYS_INLINE bool perform(const Invocation *invocation) {
    Operator *op = invocation->op;
    switch (invocation->kind) {
    case HOOK_OPEN: return op->class->open(op, invocation->err);
    case HOOK_PREPARE: return op->class->prepare(op, invocation->err);
    case HOOK_RUN:
        return op->class->run != NULL ? op->class->run(op, invocation->err) : run_inputs(op, invocation->err);
    case HOOK_MORSEL:
        return invocation->wave->morsel != NULL
                   ? invocation->wave->morsel(op, invocation->worker, invocation->index, invocation->err)
                   : invocation->wave->task(invocation->wave->context, invocation->worker, invocation->index,
                                            invocation->err);
    case HOOK_CONSUME: return op->class->consume(op, invocation->worker, invocation->rows, invocation->err);
    case HOOK_END_MORSEL: return op->class->end_morsel(op, invocation->worker, invocation->err);
    case HOOK_FLUSH: return op->class->flush(op, invocation->err);
    default: op->class->close(op); return true;
    }
}

static bool perform_profiled(void *invocation) { return perform(invocation); }

static ALWAYS_INLINE bool call(Invocation invocation) {
    Profiler *profiler = invocation.op->query->profiler;
    if (LIKELY(profiler == NULL))
        return perform(&invocation);
    Invocation escaping = invocation;
    return profiler_charge(profiler, invocation.worker != NULL ? invocation.worker->index : 0, invocation.op->id,
                           perform_profiled, &escaping);
}

/* The same, taking back the scratch space that the invocation used. */
static ALWAYS_INLINE bool call_and_rewind(Invocation invocation) {
    ArenaMark mark = arena_mark(&invocation.worker->scratch);
    bool done = call(invocation);
    arena_rewind(&invocation.worker->scratch, mark);
    return done;
}

bool operator_open(Operator *self, Error *err) {
    for (uint32_t i = 0; i < self->child_count; i++)
        if (!operator_open(self->children[i], err))
            return false;
    self->is_open = true;
    return self->class->open == NULL || call((Invocation){HOOK_OPEN, self, .err = err});
}

void operator_close(Operator *self) {
    if (self->is_open && self->class->close != NULL)
        (void)call((Invocation){HOOK_CLOSE, self});
    arena_reset(&self->arena);
    self->is_open = self->is_prepared = self->keeps_rows = false;
    atomic_store_explicit(&self->satisfied, false, memory_order_relaxed);
    self->wave_size = 0;
    memset(self + 1, 0, self->class->size - sizeof *self);
    for (uint32_t i = 0; i < self->child_count; i++)
        operator_close(self->children[i]);
}

bool operator_prepare(Operator *self, Error *err) {
    if (self->is_prepared)
        return true;
    self->is_prepared = true;
    for (uint32_t i = self->plan != NULL ? self->plan->child_count : 1; i < self->child_count; i++)
        if (!operator_run(self->children[i], err))
            return false;
    return self->class->prepare == NULL ||
           call_and_rewind((Invocation){HOOK_PREPARE, self, &self->query->workers[0], err});
}

bool operator_run(Operator *child, Error *err) {
    if (!operator_is_wanted(child))
        return true;
    return operator_prepare(child, err) && cancel_check(child->query->cancel, err) &&
           call_and_rewind((Invocation){HOOK_RUN, child, &child->query->workers[0], err});
}

static bool verify_rows(const Operator *self, Worker *worker, const Rows *rows, Error *err) {
    ASSERT(rows->count > 0 && rows->count <= BATCH_ROWS);
    for (uint32_t i = 0; i < self->plan->outputs.count; i++) {
        const Vector *vector = rows->columns[self->plan->outputs.ids[i]];
        const char *broken = vector->type != query_column_type(self->query, self->plan->outputs.ids[i])
                                 ? "its column has another type"
                                 : vector_verify(vector, rows->count, &worker->identities);
        if (broken != NULL)
            return error_set(err, SQLSTATE_INTERNAL, "%s emitted a bad %s vector as output %u: %s", self->class->name,
                             type_name(vector->type), i + 1, broken);
    }
    return true;
}

bool operator_emit(Operator *self, Worker *worker, Rows *rows, Error *err) {
    if (CHECKS_ENABLED && !verify_rows(self, worker, rows, err))
        return false;
    self->counts[worker->index].rows_out += rows->count;
    self->parent->counts[worker->index].rows_in += rows->count;
    return cancel_check(self->query->cancel, err) &&
           call_and_rewind((Invocation){HOOK_CONSUME, self->parent, worker, err, rows});
}

bool operator_emit_batch(Operator *self, Worker *worker, ColumnList ids, Batch *batch, Error *err) {
    if (batch->rows == 0)
        return cancel_check(self->query->cancel, err);
    ArenaMark mark = arena_mark(&worker->scratch);
    Rows rows;
    if (!rows_create(worker, batch->rows, &rows, err))
        return false;
    for (uint32_t i = 0; i < ids.count; i++)
        rows.columns[ids.ids[i]] = &batch->columns[i];
    bool done = operator_emit(self, worker, &rows, err);
    arena_rewind(&worker->scratch, mark);
    return done;
}

bool operator_is_wanted(const Operator *self) {
    FOR_DOWNSTREAM (self, op)
        if (atomic_load_explicit(&op->satisfied, memory_order_relaxed))
            return false;
    return true;
}

static bool run_morsel(void *context, size_t task, size_t worker_index, Error *err) {
    const Wave *wave = context;
    Operator *self = wave->op;
    Worker *worker = &self->query->workers[worker_index];
    if (wave->emits && !operator_is_wanted(self))
        return true;
    task = wave->last_first > 0 ? wave->last_first - 1 - task : task;
    worker->morsel = wave->first_number + task;
    worker->leads = worker_index == 0 && task == 0;
    if (!cancel_check(self->query->cancel, err) ||
        !call_and_rewind((Invocation){HOOK_MORSEL, self, worker, err, .wave = wave, .index = wave->first + task}))
        return false;
    if (wave->emits) {
        FOR_DOWNSTREAM (self, op)
            if (op->class->end_morsel != NULL && !call_and_rewind((Invocation){HOOK_END_MORSEL, op, worker, err}))
                return false;
    }
    return true;
}

typedef struct {
    Wave *wave;
    size_t task, worker;
    Error *err;
} MorselCall;

static bool perform_morsel(void *context) {
    const MorselCall *morsel = context;
    return run_morsel(morsel->wave, morsel->task, morsel->worker, morsel->err);
}

static bool run_profiled_morsel(void *context, size_t task, size_t worker, Error *err) {
    Wave *wave = context;
    uintptr_t kind = wave->morsel != NULL ? (uintptr_t)wave->morsel : (uintptr_t)wave->task;
    return profiler_run_morsel(wave->op->query->profiler, wave->op, kind, perform_morsel,
                               &(MorselCall){wave, task, worker, err});
}

static bool run_wave(Wave wave, size_t count, Error *err) {
    Query *query = wave.op->query;
    wave.first_number = query->next_morsel;
    query->next_morsel += count;
    return pool_run(query->pool, count, query->profiler != NULL ? run_profiled_morsel : run_morsel, &wave, err);
}

static bool end_morsels(const Operator *self) {
    if (self->query->profiler != NULL)
        profiler_end_morsels(self->query->profiler);
    return true;
}

bool operator_parallel(Operator *self, size_t count, Morsel *task, Error *err) {
    return run_wave((Wave){self, task}, count, err) && end_morsels(self);
}

bool operator_tasks(Operator *self, size_t count, Task *task, void *context, Error *err) {
    return run_wave((Wave){self, .task = task, .context = context}, count, err) && end_morsels(self);
}

static bool flush_downstream(Operator *self, Error *err) {
    Worker *worker = &self->query->workers[0];
    worker->morsel = self->query->next_morsel++;
    worker->leads = true;
    FOR_DOWNSTREAM (self, op)
        if ((op->class->flush != NULL && !call_and_rewind((Invocation){HOOK_FLUSH, op, worker, err})) ||
            (op->class->end_morsel != NULL && !call_and_rewind((Invocation){HOOK_END_MORSEL, op, worker, err})))
            return false;
    return true;
}

/* Waves start small, so that a LIMIT stops early, and grow while few rows have to wait for their turn. */
static size_t next_wave_size(size_t size, size_t rows_held, size_t workers) {
    enum { MORSELS_PER_WORKER = 8, ROWS_HELD = 1 << 16 };
    size_t rows_per_morsel = rows_held / size + 1;
    if (workers == 1 || rows_per_morsel > 4 * ROWS_HELD)
        return 1;
    size = MIN(MIN(2 * size, MORSELS_PER_WORKER * workers), ROWS_HELD / rows_per_morsel);
    return MAX(size, workers);
}

bool operator_produce(Operator *self, size_t count, Morsel *morsel, Error *err) {
    Query *query = self->query;
    bool serial = self->plan->request.serial, last_first = self->plan->request.last_first, in_waves = false;
    FOR_DOWNSTREAM (self, op) /* Whether an aggregate passes rows on is known only now. */
        in_waves |= op->class->flush != NULL;
    for (size_t first = 0; first < count && operator_is_wanted(self);) {
        size_t size = serial ? 1 : in_waves ? MIN(MAX(self->wave_size, 1), count - first) : count;
        atomic_store(&query->rows_in_order, 0);
        if (!run_wave((Wave){self, morsel, first, .emits = true, .last_first = last_first && !in_waves ? size : 0},
                      size, err) ||
            (in_waves && !flush_downstream(self, err)))
            return false;
        first += size;
        self->wave_size = next_wave_size(size, atomic_load(&query->rows_in_order), query->worker_count);
    }
    return end_morsels(self);
}

void *operator_locals(Operator *self, size_t size, Error *err) {
    return arena_lines(&self->arena, self->query->worker_count, size, err);
}

bool rows_create(Worker *worker, uint32_t count, Rows *out, Error *err) {
    out->count = count;
    out->columns = arena_alloc(&worker->scratch, worker->query->plan->column_count * sizeof(Vector *), err);
    return out->columns != NULL;
}

bool rows_filter(Worker *worker, const Rows *in, ColumnList ids, const uint64_t *mask, Rows *out, Error *err) {
    Vector *vectors = arena_alloc(&worker->scratch, ids.count * sizeof *vectors, err);
    if (vectors == NULL)
        return false;
    for (uint32_t i = 0; i < ids.count; i++) {
        if (!vector_filter(in->columns[ids.ids[i]], in->count, mask, out->count, &worker->scratch, &vectors[i], err))
            return false;
        out->columns[ids.ids[i]] = &vectors[i];
    }
    return true;
}

bool operator_emit_masked(Operator *self, Worker *worker, Rows *rows, const uint64_t *mask, Error *err) {
    uint32_t count = mask_count(mask, rows->count);
    if (count == 0 || count == rows->count)
        return count == 0 || operator_emit(self, worker, rows, err);
    Rows kept;
    return rows_create(worker, count, &kept, err) && rows_filter(worker, rows, self->plan->outputs, mask, &kept, err) &&
           operator_emit(self, worker, &kept, err);
}
