/* Appending an Arrow stream: another library's, or one made here from bare buffers, for pandas without pyarrow. */
#include "client/python/native/native.h"

typedef struct {
    const char *table;
    ArrowArrayStream stream;
    uint64_t rows;
} Appending;

static bool append(counterdb *db, void *context, counterdb_error *error) {
    Appending *appending = context;
    return counterdb_append_arrow(db, appending->table, &appending->stream, &appending->rows, error);
}

static PyObject *append_stream(Link *link, const char *table, ArrowArrayStream *stream) {
    Appending appending = {table, *stream};
    stream->release = NULL;
    bool ok = link_call(link, append, &appending);
    *stream = appending.stream; /* It is not released if the call never began. */
    return ok ? PyLong_FromUnsignedLongLong(appending.rows) : NULL;
}

PyObject *link_append(Link *self, PyObject *args) {
    const char *table;
    PyObject *capsule;
    ArrowArrayStream *stream =
        PyArg_ParseTuple(args, "sO", &table, &capsule) ? PyCapsule_GetPointer(capsule, STREAM_CAPSULE) : NULL;
    if (stream != NULL && stream->release == NULL)
        return PyErr_Format(PyExc_ValueError, "the Arrow stream has already been read");
    return stream != NULL ? append_stream(self, table, stream) : NULL;
}

/* All of it borrows from the arguments of one call, so there is nothing to release. */
typedef struct {
    ArrowSchema schema;
    ArrowArray array;
    const void *buffers[3];
} Node;

static void release_schema(ArrowSchema *schema) { schema->release = NULL; }
static void release_array(ArrowArray *array) { array->release = NULL; }
static void release_stream(ArrowArrayStream *stream) { stream->release = NULL; }
static const char *get_last_error(ArrowArrayStream *stream) { return NULL; }

static int get_schema(ArrowArrayStream *stream, ArrowSchema *out) {
    *out = ((Node *)stream->private_data)->schema;
    return 0;
}

static int get_next(ArrowArrayStream *stream, ArrowArray *out) {
    Node *table = stream->private_data;
    *out = table->array;
    table->array.release = NULL;
    return 0;
}

static void start_node(Node *node, int64_t rows) {
    node->schema = (ArrowSchema){"+s", .release = release_schema};
    node->array = (ArrowArray){rows, .null_count = -1, .buffers = node->buffers, .release = release_array};
}

static bool take_column(PyObject *column, Node *table, Node *node) {
    Py_ssize_t size;
    start_node(node, table->array.length);
    table->schema.children[table->schema.n_children++] = &node->schema;
    table->array.children[table->array.n_children++] = &node->array;
    return PyArg_ParseTuple(column, "ssy#y#y#", &node->schema.name, &node->schema.format, &node->buffers[0], &size,
                            &node->buffers[1], &size, &node->buffers[2], &size);
}

/* Each column is a tuple of its name, its Arrow format and three buffers. */
PyObject *link_append_buffers(Link *self, PyObject *args) {
    const char *name;
    Py_ssize_t rows;
    PyObject *columns;
    if (!PyArg_ParseTuple(args, "snO!", &name, &rows, &PyList_Type, &columns))
        return NULL;
    size_t count = (size_t)PyList_GET_SIZE(columns);
    Node table = {0}, *nodes = calloc(count + 1, sizeof *nodes);
    start_node(&table, rows);
    table.schema.children = calloc(count + 1, sizeof(void *));
    table.array.children = calloc(count + 1, sizeof(void *));
    bool ok = nodes != NULL && table.schema.children != NULL && table.array.children != NULL;
    if (!ok)
        PyErr_NoMemory();
    for (size_t i = 0; ok && i < count; i++)
        ok = take_column(PyList_GET_ITEM(columns, i), &table, &nodes[i]);
    ArrowArrayStream stream = {get_schema, get_next, get_last_error, release_stream, &table};
    PyObject *appended = ok ? append_stream(self, name, &stream) : NULL;
    free(table.array.children);
    free(table.schema.children);
    free(nodes);
    return appended;
}
