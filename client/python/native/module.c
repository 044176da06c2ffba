#include "client/python/native/native.h"

PyObject *call_package(const char *module, const char *function, const char *format, ...) {
    va_list list;
    va_start(list, format);
    PyObject *args = Py_VaBuildValue(format, list);
    va_end(list);
    PyObject *imported = args != NULL ? PyImport_ImportModule(module) : NULL;
    PyObject *callable = imported != NULL ? PyObject_GetAttrString(imported, function) : NULL;
    PyObject *result = callable != NULL ? PyObject_CallObject(callable, args) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(imported);
    Py_XDECREF(args);
    return result;
}

PyObject *raise_error(const counterdb_error *error) {
    PyObject *exception = call_package("counterdb.errors", "from_library", "(syyI)", error->sqlstate, error->message,
                                       error->hint, error->position);
    if (exception != NULL)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    return NULL;
}

static PyObject *type_name(PyObject *module, PyObject *code) {
    long type = PyLong_AsLong(code);
    return PyErr_Occurred() ? NULL : Py_BuildValue("z", counterdb_type_name((counterdb_type)type));
}

static PyMethodDef functions[] = {{"type_name", type_name, METH_O}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "counterdb._native", NULL, -1, functions};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = values_prepare() ? PyModule_Create(&definition) : NULL;
    if (module != NULL && (PyModule_AddType(module, &link_type) < 0 || PyModule_AddType(module, &rows_type) < 0 ||
                           PyModule_AddStringConstant(module, "version", counterdb_version()) < 0))
        Py_CLEAR(module);
    return module;
}
