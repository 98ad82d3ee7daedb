#define TFRKIT_DEFINES_NUMPY_API
#include "bindings/numpy.h"

namespace tfrkit {

void ImportNumPy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

nb::object NewArray(int type, size_t size) {
  ImportNumPy();
  npy_intp length = size;
  return Own(PyArray_SimpleNew(1, &length, type));
}

nb::object SharedArray(int type, size_t size, void* data, nb::handle owner) {
  ImportNumPy();
  npy_intp length = size;
  nb::object array = Own(PyArray_SimpleNewFromData(1, &length, type, data));
  if (PyArray_SetBaseObject(AsArray(array), owner.inc_ref().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace tfrkit
