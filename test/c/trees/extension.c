// A Python extension module with one function that leaks.
#include <Python.h>

#include "common.h"

LOSER(lose_in_extension, 123)

static PyObject *leak(PyObject *self, PyObject *unused) {
    (void)self;
    (void)unused;
    lose_in_extension();
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"leak", leak, METH_NOARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "extension", .m_size = -1, .m_methods = methods};

PyMODINIT_FUNC PyInit_extension(void) {
    return PyModule_Create(&module);
}
