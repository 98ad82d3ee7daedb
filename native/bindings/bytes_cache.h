#pragma once

#include <array>

#include "bindings/python.h"

namespace tfrkit {

// Makes bytes objects, and gives out the same one for a short value that comes again, as
// categories and labels do.
class BytesCache {
 public:
  // A new reference.
  TFRKIT_INLINE PyObject* Get(ByteView value) {
    const size_t size = value.size();
    if (size < 2 || size > 24) return ToBytes(value).release().ptr();
    const uint64_t tail =
        size >= 4 ? Load<uint32_t>(End(value) - 4) : Load<uint16_t>(End(value) - 2);
    const uint64_t mixed = (tail << 24 | Load<uint16_t>(value.data()) << 8 | size);
    nb::object& slot = slots_[mixed * 0x9e3779b97f4a7c15 >> (64 - kBits)];
    if (!slot.is_valid() ||
        !SameBytes(value, ByteView(PyBytes_AS_STRING(slot.ptr()), PyBytes_GET_SIZE(slot.ptr())))) {
      slot = ToBytes(value);
    }
    return slot.inc_ref().ptr();
  }

 private:
  static constexpr int kBits = 9;
  std::array<nb::object, 1 << kBits> slots_;
};

}  // namespace tfrkit
