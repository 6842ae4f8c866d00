// A Python extension module with one function that leaks.
#include <Python.h>

#include "common.h"

LOSER(lose_in_extension, 123)

static PyObject *leak(PyObject *self, PyObject *unused) {
    lose_in_extension();
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"leak", leak, METH_NOARGS, NULL}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "extension", NULL, -1, methods};

PyMODINIT_FUNC PyInit_extension(void) {
    return PyModule_Create(&module);
}
