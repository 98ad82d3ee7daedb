// Bytes that cross between Python and the core without a copy.
#include "bindings/python.h"

namespace tfrkit {
namespace {

int GetBuffer(PyObject* self, Py_buffer* view, int flags) {
  static char nothing;
  const Buffer& buffer = *nb::inst_ptr<Buffer>(self);
  char* data = buffer.data() != nullptr ? buffer.data() : &nothing;
  return PyBuffer_FillInfo(view, self, data, buffer.size(), 0, flags);
}

PyType_Slot buffer_slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(GetBuffer)}, {0, nullptr}};

}  // namespace

HeldBytes::HeldBytes(nb::handle buffer) : owner(Own(PyMemoryView_FromObject(buffer.ptr()))) {
  const Py_buffer* view = PyMemoryView_GET_BUFFER(owner.ptr());
  if (!PyBuffer_IsContiguous(view, 'C')) throw nb::type_error("the bytes are not contiguous");
  bytes = {static_cast<const char*>(view->buf), static_cast<size_t>(view->len)};
}

nb::object ToMemoryView(Buffer buffer) {
  return Own(PyMemoryView_FromObject(nb::cast(std::move(buffer)).ptr()));
}

void KeepFreedPages() {
  static const bool done = (PyMem_RawFree(PyMem_RawMalloc(16 << 20)), true);
  static_cast<void>(done);
}

void BindMemory(nb::module_& module) {
  nb::class_<Buffer>(module, "_Buffer", nb::type_slots(buffer_slots));
  module.def("allocate", [](size_t size) {
    Buffer buffer;
    buffer.Commit(buffer.Room(size) + size);
    return ToMemoryView(std::move(buffer));
  });
}

}  // namespace tfrkit
