#include "bindings/python.h"
#include "core/cpu.h"
#include "core/record.h"

namespace tfrkit {
namespace {

// The module owns both.
nb::handle bad_record;
nb::handle wrong_type;

void TranslateError(const std::exception_ptr& error, void*) {
  try {
    std::rethrow_exception(error);
  } catch (const BadRecord& bad) {
    const nb::handle type = dynamic_cast<const WrongType*>(&bad) ? wrong_type : bad_record;
    PyErr_SetObject(type.ptr(), nb::make_tuple(bad.index, bad.what()).ptr());
  }
}

}  // namespace
}  // namespace tfrkit

NB_MODULE(_native, module) {
  using namespace tfrkit;
  // Threads that are still reading at exit hold objects, rightly.
  nb::set_leak_warnings(false);
  bad_record = PyErr_NewException("tfrkit._native.BadRecord", nullptr, nullptr);
  wrong_type = PyErr_NewException("tfrkit._native.WrongType", bad_record.ptr(), nullptr);
  module.attr("BadRecord") = bad_record;
  module.attr("WrongType") = wrong_type;
  nb::register_exception_translator(TranslateError);
  module.attr("MAX_RECORD_BYTES") = kMaxRecordBytes;
  module.def("use_portable_paths", UsePortablePaths);
  module.def("uses_fast_paths", [] { return cpu.crc && cpu.vectors; });
  BindMemory(module);
  BindChunk(module);
  BindFraming(module);
  BindWireFields(module);
  BindRows(module);
  BindColumns(module);
  BindDecoder(module);
  BindMessageDecoder(module);
  BindEncoder(module);
}
