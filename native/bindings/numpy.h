// NumPy's C interface, imported on first use so that the command starts without it.
#pragma once

#include "bindings/python.h"

// Built against NumPy 2, the module also runs on 1.26, whose interface is that of 1.25.
#define NPY_NO_DEPRECATED_API NPY_1_25_API_VERSION
#define NPY_TARGET_VERSION NPY_1_25_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL tfrkit_numpy_api
#ifndef TFRKIT_DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

namespace tfrkit {

// Call it before any of NumPy's own functions.
void ImportNumPy();

// A new one-dimensional array, not cleared.
nb::object NewArray(int type, size_t size);

// An array over `data`, which `owner` keeps alive.
nb::object SharedArray(int type, size_t size, void* data, nb::handle owner);

inline PyArrayObject* AsArray(nb::handle array) {
  return reinterpret_cast<PyArrayObject*>(array.ptr());
}

template <typename T>
T* ArrayData(nb::handle array) {
  return static_cast<T*>(PyArray_DATA(AsArray(array)));
}

}  // namespace tfrkit
