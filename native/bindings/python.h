// What all the bindings need of Python: the GIL, buffers, and each part's entry point.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>

#include "core/buffer.h"

namespace tfrkit {

namespace nb = nanobind;

class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // At exit Python ends a daemon thread by unwinding it, which would abort in a destructor.
      for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

 private:
  PyThreadState* state_;
};

template <typename Work>
auto WithoutGil(Work work) {
  ReleasedGil released;
  return work();
}

// Owns a new reference, or throws the error that Python has set.
inline nb::object Own(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

// The bytes of any contiguous buffer, and a memoryview that keeps them where they are.
struct HeldBytes {
  explicit HeldBytes(nb::handle buffer);

  nb::object owner;
  ByteView bytes;
};

// A writable memoryview that owns `buffer`.
nb::object ToMemoryView(Buffer buffer);

// Call it where large objects are made and dropped in a loop. glibc gives freed pages back unless
// it has seen a larger block freed, and each turn would then fault them all in again.
void KeepFreedPages();

inline nb::object ToBytes(ByteView bytes) {
  return Own(PyBytes_FromStringAndSize(bytes.data(), bytes.size()));
}

void BindMemory(nb::module_& module);
void BindChunk(nb::module_& module);
void BindFraming(nb::module_& module);
void BindWireFields(nb::module_& module);
void BindRows(nb::module_& module);
void BindColumns(nb::module_& module);
void BindDecoder(nb::module_& module);
void BindMessageDecoder(nb::module_& module);
void BindEncoder(nb::module_& module);

}  // namespace tfrkit
