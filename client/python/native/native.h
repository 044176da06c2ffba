/* counterdb._native: the C library's calls for the Python package, with the GIL released and Ctrl-C obeyed. */
#pragma once
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "client/counterdb.h"
#include "client/library/arrow_abi.h"
#include <pthread.h>

#define STREAM_CAPSULE "arrow_array_stream"

/* A list that the thread which holds a link's lock may add to without the GIL. */
typedef struct Notice {
    struct Notice *next;
    char message[];
} Notice;

/* The end of a result that Python collected while another thread had the connection. */
typedef struct Orphan {
    struct Orphan *next;
    counterdb_result *result;
} Orphan;

/* A connection. The library allows it one thread at a time, so each call takes the lock. */
typedef struct {
    PyObject ob_base;
    counterdb *db;        /* NULL once closed. */
    pthread_mutex_t lock; /* Recursive, since a stream that is being appended may run Python code. */
    int depth;
    Notice *notices, **notices_end;
    Orphan *orphans;
} Link;

extern PyTypeObject link_type, rows_type;

/* Takes the lock, and keeps the GIL. Raises if the connection is closed. */
bool link_lock(Link *link);
void link_unlock(Link *link);
/* Runs `work` under the lock and without the GIL. False has raised its error, or KeyboardInterrupt. */
typedef bool Work(counterdb *db, void *context, counterdb_error *error);
bool link_call(Link *link, Work *work, void *context);
/* Frees a result now if the connection is free, and otherwise later. */
void link_abandon(Link *link, Orphan *orphan);

/* Raises the package's exception for it. Returns NULL. */
PyObject *raise_error(const counterdb_error *error);
/* Calls a function of one of the package's modules. */
PyObject *call_package(const char *module, const char *function, const char *format, ...);

/* Methods of Link. */
PyObject *link_run(Link *self, PyObject *args);
PyObject *link_append(Link *self, PyObject *args);
PyObject *link_append_buffers(Link *self, PyObject *args);

/* A row of a column as a Python object. */
PyObject *value_to_python(const counterdb_column *column, size_t row);
/* `encoded` is from `values.encode`. */
bool bind_encoded(counterdb_statement *statement, size_t number, PyObject *encoded);
bool values_prepare(void);
