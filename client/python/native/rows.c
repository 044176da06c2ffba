/* Running a statement, and reading its kept result: as tuples, as text or as an Arrow stream. */
#include "client/python/native/native.h"

typedef struct {
    PyObject ob_base;
    Link *link;
    Orphan *owner; /* Of the result. It is allocated beforehand, since collecting an object must not fail. */
} Rows;

typedef struct {
    const char *sql;
    counterdb_statement *statement;
    counterdb_result **result;
} Running;

static bool prepare(counterdb *db, void *context, counterdb_error *error) {
    Running *running = context;
    return (running->statement = counterdb_prepare(db, running->sql, error)) != NULL;
}

static bool run(counterdb *db, void *context, counterdb_error *error) {
    Running *running = context;
    *running->result = running->statement != NULL ? counterdb_run(running->statement, error)
                                                  : counterdb_query(db, running->sql, error);
    return *running->result != NULL && counterdb_result_keep(*running->result, error);
}

static bool bind_all(counterdb_statement *statement, PyObject *parameters) {
    size_t count = (size_t)PyList_GET_SIZE(parameters);
    for (size_t i = 0; i < count; i++)
        if (!bind_encoded(statement, i + 1, PyList_GET_ITEM(parameters, i)))
            return false;
    return true;
}

static bool run_with_parameters(Link *link, Running *running, PyObject *parameters) {
    if (!link_lock(link))
        return false;
    bool ok =
        link_call(link, prepare, running) && bind_all(running->statement, parameters) && link_call(link, run, running);
    counterdb_statement_free(running->statement);
    link_unlock(link);
    return ok;
}

PyObject *link_run(Link *self, PyObject *args) {
    Running running = {0};
    PyObject *parameters;
    if (!PyArg_ParseTuple(args, "sO!", &running.sql, &PyList_Type, &parameters))
        return NULL;
    Orphan *owner = calloc(1, sizeof *owner);
    Rows *rows = owner != NULL ? PyObject_New(Rows, &rows_type) : NULL;
    if (rows == NULL) {
        free(owner);
        return PyErr_NoMemory();
    }
    Py_INCREF(self);
    rows->link = self;
    rows->owner = owner;
    running.result = &owner->result;
    if (!(PyList_GET_SIZE(parameters) > 0 ? run_with_parameters(self, &running, parameters)
                                          : link_call(self, run, &running)))
        Py_CLEAR(rows);
    return (PyObject *)rows;
}

static void rows_dealloc(Rows *self) {
    link_abandon(self->link, self->owner);
    Py_DECREF(self->link);
    PyObject_Free(self);
}

static PyObject *rows_columns(Rows *self, PyObject *none) {
    const counterdb_result *result = self->owner->result;
    PyObject *list = PyList_New((Py_ssize_t)counterdb_column_count(result));
    for (size_t i = 0; list != NULL && i < counterdb_column_count(result); i++) {
        PyObject *pair = Py_BuildValue("si", counterdb_column_name(result, i), counterdb_column_type(result, i));
        PyList_SET_ITEM(list, i, pair);
        if (pair == NULL)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *rows_outcome(Rows *self, PyObject *none) {
    const counterdb_result *result = self->owner->result;
    return Py_BuildValue("sK", counterdb_result_tag(result), (unsigned long long)counterdb_result_rows(result));
}

static PyObject *make_tuple(const counterdb_result *result, const counterdb_column *columns, size_t row) {
    size_t count = counterdb_column_count(result);
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple != NULL && i < count; i++) {
        PyObject *value = value_to_python(&columns[i], row);
        PyTuple_SET_ITEM(tuple, i, value);
        if (value == NULL)
            Py_CLEAR(tuple);
        if (value == NULL && PyErr_ExceptionMatches(PyExc_OverflowError)) {
            PyErr_Clear();
            call_package("counterdb.errors", "refuse_year", "(s)", counterdb_column_name(result, i));
        }
    }
    return tuple;
}

static PyObject *read_batch(counterdb_result *result, size_t index) {
    size_t count;
    const counterdb_column *columns;
    counterdb_error error;
    counterdb_result_seek(result, index);
    if (counterdb_next_batch(result, &count, &columns, &error) == COUNTERDB_FAILED)
        return raise_error(&error);
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t row = 0; list != NULL && row < count; row++) {
        PyObject *tuple = make_tuple(result, columns, row);
        PyList_SET_ITEM(list, row, tuple);
        if (tuple == NULL)
            Py_CLEAR(list);
    }
    return list;
}

/* The first rows, as one list of all their values. */
static PyObject *read_texts(counterdb_result *result, size_t rows) {
    counterdb_error error;
    counterdb_result_seek(result, 0);
    PyObject *list = PyList_New(0);
    for (counterdb_step step;
         list != NULL && rows-- > 0 && (step = counterdb_next(result, &error)) != COUNTERDB_DONE;) {
        for (size_t i = 0; list != NULL && i < counterdb_column_count(result); i++) {
            const char *text = NULL;
            bool ok = step == COUNTERDB_MORE &&
                      (counterdb_is_null(result, i) || counterdb_get_text(result, i, &text, &error));
            PyObject *value = ok ? Py_BuildValue("z", text) : raise_error(&error);
            if (value == NULL || PyList_Append(list, value) < 0)
                Py_CLEAR(list);
            Py_XDECREF(value);
        }
    }
    return list;
}

static PyObject *read_locked(Rows *self, PyObject *(*reader)(counterdb_result *, size_t), PyObject *argument) {
    size_t number = PyLong_AsSize_t(argument);
    if (PyErr_Occurred() || !link_lock(self->link))
        return NULL;
    PyObject *list = reader(self->owner->result, number);
    link_unlock(self->link);
    return list;
}

static PyObject *rows_batch(Rows *self, PyObject *index) { return read_locked(self, read_batch, index); }

static PyObject *rows_texts(Rows *self, PyObject *count) { return read_locked(self, read_texts, count); }

typedef struct {
    counterdb_result *result;
    ArrowArrayStream *stream;
} Copying;

static bool copy_arrow(counterdb *db, void *context, counterdb_error *error) {
    const Copying *copying = context;
    return counterdb_copy_arrow(copying->result, copying->stream, error);
}

static void free_stream(PyObject *capsule) {
    ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (stream->release != NULL)
        stream->release(stream);
    free(stream);
}

static PyObject *rows_arrow(Rows *self, PyObject *none) {
    ArrowArrayStream *stream = calloc(1, sizeof *stream);
    PyObject *capsule = stream != NULL ? PyCapsule_New(stream, STREAM_CAPSULE, free_stream) : NULL;
    if (capsule == NULL) {
        free(stream);
        return PyErr_NoMemory();
    }
    if (!link_call(self->link, copy_arrow, &(Copying){self->owner->result, stream}))
        Py_CLEAR(capsule);
    return capsule;
}

static PyMethodDef methods[] = {
    {"columns", (PyCFunction)rows_columns, METH_NOARGS}, {"outcome", (PyCFunction)rows_outcome, METH_NOARGS},
    {"batch", (PyCFunction)rows_batch, METH_O},          {"texts", (PyCFunction)rows_texts, METH_O},
    {"arrow", (PyCFunction)rows_arrow, METH_NOARGS},     {NULL},
};

PyTypeObject rows_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "counterdb._native.Rows",
    .tp_basicsize = sizeof(Rows),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = (destructor)rows_dealloc,
    .tp_methods = methods,
};
