/* Single values between Python's objects and the layouts of a `counterdb_column`. */
#include "client/python/native/native.h"
#include <datetime.h>

#define MICROS_PER_DAY INT64_C(86400000000)
enum { MICROS_PER_SECOND = 1000000, MOST_TIMEDELTA_DAYS = 999999999 };

static PyObject *first_date, *first_instant; /* Of 1970. */

bool values_prepare(void) {
    PyDateTime_IMPORT;
    return PyDateTimeAPI != NULL && (first_date = PyDate_FromDate(1970, 1, 1)) != NULL &&
           (first_instant = PyDateTimeAPI->DateTime_FromDateAndTime(1970, 1, 1, 0, 0, 0, 0, PyDateTime_TimeZone_UTC,
                                                                    PyDateTimeAPI->DateTimeType)) != NULL;
}

static PyObject *make_timedelta(int64_t days, int64_t micros) {
    int64_t rest = micros % MICROS_PER_DAY;
    return PyDelta_FromDSU((int)(days + micros / MICROS_PER_DAY), (int)(rest / MICROS_PER_SECOND),
                           (int)(rest % MICROS_PER_SECOND));
}

static PyObject *moment_after(PyObject *first, int64_t days, int64_t micros) {
    PyObject *span = make_timedelta(days, micros), *moment = span != NULL ? PyNumber_Add(first, span) : NULL;
    Py_XDECREF(span);
    return moment;
}

static PyObject *make_interval(counterdb_interval value) {
    if (value.months == 0 && llabs(value.days + value.microseconds / MICROS_PER_DAY) < MOST_TIMEDELTA_DAYS)
        return make_timedelta(value.days, value.microseconds);
    return call_package("counterdb.values", "Interval", "(iiL)", value.months, value.days,
                        (long long)value.microseconds);
}

static PyObject *make_wide_integer(const counterdb_int128 *value) {
    if (value->high == (int64_t)value->low >> 63)
        return PyLong_FromLongLong((int64_t)value->low);
    return call_package("counterdb.values", "join_halves", "(LK)", (long long)value->high,
                        (unsigned long long)value->low);
}

static PyObject *make_list(const counterdb_array *array) {
    PyObject *list = PyList_New((Py_ssize_t)array->count);
    for (size_t i = 0; list != NULL && i < array->count; i++) {
        PyObject *element = value_to_python(&array->elements, i);
        PyList_SET_ITEM(list, i, element);
        if (element == NULL)
            Py_CLEAR(list);
    }
    return list;
}

PyObject *value_to_python(const counterdb_column *column, size_t row) {
    if (column->type == COUNTERDB_NULL || (column->nulls != NULL && column->nulls[row / 64] >> (row % 64) & 1))
        Py_RETURN_NONE;
    const int64_t *words = column->values;
    const counterdb_text *texts = column->values;
    switch (column->type) {
    case COUNTERDB_BOOLEAN: return PyBool_FromLong(words[row]);
    case COUNTERDB_SMALLINT:
    case COUNTERDB_INTEGER:
    case COUNTERDB_BIGINT: return PyLong_FromLongLong(words[row]);
    case COUNTERDB_UBIGINT: return PyLong_FromUnsignedLongLong((uint64_t)words[row]);
    case COUNTERDB_NUMERIC: return make_wide_integer((const counterdb_int128 *)column->values + row);
    case COUNTERDB_REAL:
    case COUNTERDB_DOUBLE: return PyFloat_FromDouble(((const double *)column->values)[row]);
    case COUNTERDB_TEXT: return PyUnicode_DecodeUTF8(texts[row].data, (Py_ssize_t)texts[row].size, NULL);
    case COUNTERDB_DATE: return moment_after(first_date, words[row], 0);
    case COUNTERDB_TIMESTAMP: return moment_after(first_instant, 0, words[row]);
    case COUNTERDB_INTERVAL: return make_interval(((const counterdb_interval *)column->values)[row]);
    default: return make_list((const counterdb_array *)column->values + row);
    }
}

/* Python has packed all but text. That is a tuple of bytes, which needs pointers. */
static const void *lay_out(PyObject *values, counterdb_text **texts) {
    if (PyBytes_Check(values))
        return PyBytes_AS_STRING(values);
    if ((*texts = calloc((size_t)PyTuple_GET_SIZE(values) + 1, sizeof **texts)) == NULL)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(values); i++) {
        PyObject *text = PyTuple_GET_ITEM(values, i);
        (*texts)[i] = (counterdb_text){PyBytes_AS_STRING(text), (size_t)PyBytes_GET_SIZE(text)};
    }
    return *texts;
}

bool bind_encoded(counterdb_statement *statement, size_t number, PyObject *encoded) {
    int type;
    Py_ssize_t count;
    PyObject *values, *nulls;
    counterdb_text *texts = NULL;
    if (!PyArg_ParseTuple(encoded, "inOS", &type, &count, &values, &nulls))
        return false;
    counterdb_array array = {{type & ~COUNTERDB_ARRAY, lay_out(values, &texts), (uint64_t *)PyBytes_AS_STRING(nulls)},
                             (size_t)count};
    counterdb_error error;
    bool ok = array.elements.values != NULL &&
              (counterdb_bind_value(statement, number, type, type & COUNTERDB_ARRAY ? &array : array.elements.values,
                                    &error) ||
               raise_error(&error) != NULL);
    free(texts);
    return ok;
}
