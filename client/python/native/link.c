/* Connections, and what each call on one needs: the lock, Ctrl-C, notices and errors. */
#include "client/python/native/native.h"
#include <signal.h>

/* Python's handler of SIGINT only sets a flag, for when the interpreter next runs. So while the main thread is in the
 * library, a handler in front of that one cancels the statement. */
static counterdb *volatile interruptible;
static struct sigaction python_action;

static void on_interrupt(int number, siginfo_t *info, void *context) {
    counterdb *db = interruptible;
    if (db != NULL)
        counterdb_cancel(db);
    if (python_action.sa_flags & SA_SIGINFO)
        python_action.sa_sigaction(number, info, context);
    else
        python_action.sa_handler(number);
}

static bool watch_interrupts(counterdb *db) {
    if (interruptible != NULL || gettid() != getpid() || sigaction(SIGINT, NULL, &python_action) != 0 ||
        python_action.sa_handler == SIG_DFL || python_action.sa_handler == SIG_IGN)
        return false;
    interruptible = db;
    sigaction(SIGINT, &(struct sigaction){.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    return true;
}

static void stop_watching(void) {
    sigaction(SIGINT, &python_action, NULL);
    interruptible = NULL;
}

static void keep_notice(void *context, const char *message) {
    Link *link = context;
    Notice *notice = calloc(1, sizeof *notice + strlen(message) + 1);
    if (notice != NULL) {
        memcpy(notice->message, message, strlen(message) + 1);
        *link->notices_end = notice;
        link->notices_end = &notice->next;
    }
}

static Notice *take_notices(Link *link) {
    Notice *notices = link->notices;
    link->notices = NULL;
    link->notices_end = &link->notices;
    return notices;
}

static bool pass_notices(Notice *notice) {
    for (Notice *next; notice != NULL; notice = next) {
        if (!PyErr_Occurred())
            Py_XDECREF(call_package("counterdb.errors", "notify", "(y)", notice->message));
        next = notice->next;
        free(notice);
    }
    return !PyErr_Occurred();
}

/* Waits without the GIL, and looks for Ctrl-C ten times a second. */
static bool acquire(Link *link) {
    for (int busy = pthread_mutex_trylock(&link->lock); busy != 0;) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        long nanoseconds = until.tv_nsec + 100000000;
        until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        PyThreadState *state = PyEval_SaveThread();
        busy = pthread_mutex_timedlock(&link->lock, &until);
        PyEval_RestoreThread(state);
        if (busy != 0 && PyErr_CheckSignals() < 0)
            return false;
    }
    link->depth++;
    return true;
}

void link_unlock(Link *link) {
    for (Orphan *orphan; (orphan = link->orphans) != NULL; free(orphan)) {
        link->orphans = orphan->next;
        counterdb_result_free(orphan->result);
    }
    link->depth--;
    pthread_mutex_unlock(&link->lock);
}

bool link_lock(Link *link) {
    if (!acquire(link))
        return false;
    if (link->db != NULL)
        return true;
    link_unlock(link);
    raise_error(&(counterdb_error){"08003", .message = "the connection is closed"});
    return false;
}

void link_abandon(Link *link, Orphan *orphan) {
    orphan->next = link->orphans;
    link->orphans = orphan;
    if (pthread_mutex_trylock(&link->lock) == 0) {
        link->depth++;
        link_unlock(link);
    }
}

bool link_call(Link *link, Work *work, void *context) {
    if (!link_lock(link))
        return false;
    counterdb_error error;
    bool is_watching = watch_interrupts(link->db);
    PyThreadState *state = PyEval_SaveThread();
    bool succeeded = work(link->db, context, &error);
    PyEval_RestoreThread(state);
    if (is_watching)
        stop_watching();
    Notice *notices = take_notices(link);
    link_unlock(link);
    if (!succeeded)
        PyErr_CheckSignals();
    if (pass_notices(notices) && !succeeded)
        raise_error(&error);
    return !PyErr_Occurred();
}

/* Takes `db`, or raises `error` if that is NULL. */
static PyObject *wrap_connection(counterdb *db, const counterdb_error *error) {
    Link *self = db != NULL ? (Link *)PyType_GenericAlloc(&link_type, 0) : NULL;
    if (self == NULL) {
        counterdb_close(db);
        return db == NULL ? raise_error(error) : NULL;
    }
    self->db = db;
    self->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    self->notices_end = &self->notices;
    counterdb_set_handlers(db, &(counterdb_handlers){self, .notice = keep_notice});
    return (PyObject *)self;
}

static PyObject *link_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    const char *location;
    Py_ssize_t threads;
    counterdb_options options;
    if (!PyArg_ParseTuple(args, "ynz", &location, &threads, &options.memory_limit))
        return NULL;
    options.threads = (size_t)threads;
    counterdb_error error;
    PyThreadState *state = PyEval_SaveThread();
    counterdb *db = counterdb_open(location, &options, &error);
    PyEval_RestoreThread(state);
    return wrap_connection(db, &error);
}

static bool connect_again(counterdb *db, void *other, counterdb_error *error) {
    return (*(counterdb **)other = counterdb_connect(db, error)) != NULL;
}

static PyObject *link_connect(Link *self, PyObject *none) {
    counterdb *other = NULL;
    return link_call(self, connect_again, &other) ? wrap_connection(other, NULL) : NULL;
}

static void close_connection(Link *self) {
    counterdb *db = self->db;
    self->db = NULL;
    PyThreadState *state = PyEval_SaveThread();
    counterdb_close(db);
    PyEval_RestoreThread(state);
}

static PyObject *link_close(Link *self, PyObject *none) {
    if (!acquire(self))
        return NULL;
    bool is_in_use = self->depth > 1;
    if (!is_in_use)
        close_connection(self);
    Notice *notices = take_notices(self);
    link_unlock(self);
    if (pass_notices(notices) && is_in_use)
        raise_error(&(counterdb_error){"55006", .message = "a stream cannot close the connection that appends it"});
    return PyErr_Occurred() ? NULL : Py_BuildValue("");
}

static void link_dealloc(Link *self) {
    close_connection(self);
    for (Notice *notice = self->notices, *next; notice != NULL; notice = next) {
        next = notice->next;
        free(notice);
    }
    Py_TYPE(self)->tp_free(self);
}

/* It needs no lock: the GIL keeps the connection from closing meanwhile. */
static PyObject *link_cancel(Link *self, PyObject *none) {
    if (self->db != NULL)
        counterdb_cancel(self->db);
    Py_RETURN_NONE;
}

static PyObject *link_in_transaction(Link *self, PyObject *none) {
    if (!link_lock(self))
        return NULL;
    bool is_open = counterdb_get_state(self->db) != COUNTERDB_IDLE;
    link_unlock(self);
    return PyBool_FromLong(is_open);
}

static bool begin_region(counterdb *db, void *name, counterdb_error *error) {
    return counterdb_region_begin(db, name, error);
}

static bool end_region(counterdb *db, void *none, counterdb_error *error) { return counterdb_region_end(db, error); }

static bool choose_events(counterdb *db, void *events, counterdb_error *error) {
    return counterdb_region_events(db, events, error);
}

static PyObject *call_with_text(Link *self, Work *work, PyObject *args) {
    char *text = NULL;
    return PyArg_ParseTuple(args, "s", &text) && link_call(self, work, text) ? Py_BuildValue("") : NULL;
}

static PyObject *link_region_begin(Link *self, PyObject *args) { return call_with_text(self, begin_region, args); }

static PyObject *link_region_events(Link *self, PyObject *args) { return call_with_text(self, choose_events, args); }

static PyObject *link_region_end(Link *self, PyObject *none) {
    return link_call(self, end_region, NULL) ? Py_BuildValue("") : NULL;
}

static PyMethodDef methods[] = {
    {"connect", (PyCFunction)link_connect, METH_NOARGS},
    {"close", (PyCFunction)link_close, METH_NOARGS},
    {"cancel", (PyCFunction)link_cancel, METH_NOARGS},
    {"in_transaction", (PyCFunction)link_in_transaction, METH_NOARGS},
    {"run", (PyCFunction)link_run, METH_VARARGS},
    {"append", (PyCFunction)link_append, METH_VARARGS},
    {"append_buffers", (PyCFunction)link_append_buffers, METH_VARARGS},
    {"region_begin", (PyCFunction)link_region_begin, METH_VARARGS},
    {"region_end", (PyCFunction)link_region_end, METH_NOARGS},
    {"region_events", (PyCFunction)link_region_events, METH_VARARGS},
    {NULL},
};

PyTypeObject link_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "counterdb._native.Link",
    .tp_basicsize = sizeof(Link),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = link_new,
    .tp_dealloc = (destructor)link_dealloc,
    .tp_methods = methods,
};
