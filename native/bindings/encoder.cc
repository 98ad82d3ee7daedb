#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/chunk.h"
#include "bindings/row_encoder.h"
#include "core/arrow_import.h"

namespace tfrkit {
namespace {

using namespace nb::literals;

// For one thread at a time.
class HeldEncoder {
 public:
  explicit HeldEncoder(bool sequence) : encoder_(sequence) {}

  size_t Add(nb::handle row) {
    const Claim claim(busy_);
    encoder_.DropRecord();
    try {
      AddRow(row, encoder_);
      encoder_.EndRecord(held_);
    } catch (BadRecord& bad) {
      bad.index = held_.ends.size();
      throw;
    }
    return held_.bytes.size();
  }

  Chunk Take() { return Chunk::FromPayloads(std::exchange(held_, {}), nb::none(), 0); }

  Chunk FromArrow(nb::handle batch, const std::vector<bool>& null_is_no_kind) {
    const Claim claim(busy_);
    const nb::object capsules = batch.attr("__arrow_c_array__")();
    const auto* schema = Unwrap<ArrowSchema>(capsules[0], "arrow_schema");
    const auto* array = Unwrap<ArrowArray>(capsules[1], "arrow_array");
    return Chunk::FromPayloads(
        WithoutGil([&] { return EncodeArrow(encoder_, *schema, *array, null_is_no_kind); }),
        nb::none(), 0);
  }

  std::vector<std::string> Narrowed() {
    const Claim claim(busy_);
    return encoder_.TakeNarrowed();
  }

 private:
  // Encoding can release the GIL, which would let a second thread in.
  struct Claim {
    explicit Claim(bool& flag) : busy(flag) {
      if (std::exchange(busy, true)) throw std::runtime_error("two threads are writing at once");
    }
    ~Claim() { busy = false; }
    bool& busy;
  };

  template <typename T>
  static const T* Unwrap(nb::handle capsule, const char* name) {
    const void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
    if (pointer == nullptr) throw nb::python_error();
    return static_cast<const T*>(pointer);
  }

  Encoder encoder_;
  Payloads held_;
  bool busy_ = false;
};

}  // namespace

void BindEncoder(nb::module_& module) {
  nb::class_<HeldEncoder>(module, "Encoder")
      .def(nb::init<bool>(), nb::kw_only(), "sequence"_a)
      .def("add", &HeldEncoder::Add, "row"_a.none())
      .def("take", &HeldEncoder::Take)
      .def("encode_arrow", &HeldEncoder::FromArrow, "batch"_a, "null_is_no_kind"_a)
      .def("narrowed", &HeldEncoder::Narrowed);
}

}  // namespace tfrkit
