// Making and freeing a small array costs more than all the rest of its way from the file.
#pragma once

#include <array>

#include "bindings/numpy.h"

namespace tfrkit {

// One key's last two arrays or lists, since a loop holds one row while it asks for the next. One
// is filled again only if nobody else has it, and if it is just as a new one would be.
class SpareValues {
 public:
  // Larger values are never kept.
  static constexpr size_t kMostBytes = 256;

  // Neither is cleared: a list may hold old items, or none.
  TFRKIT_INLINE nb::object Array(int type, size_t count) {
    nb::object& spare = Turn();
    if (!TFRKIT_LIKELY(IsOnlyOurs(spare, &PyArray_Type) && IsAsNew(spare, type, count))) {
      spare = NewArray(type, count);
      dtype_ = PyArray_DESCR(AsArray(spare));
    }
    return spare;
  }

  TFRKIT_INLINE nb::object List(size_t count) {
    nb::object& spare = Turn();
    if (!TFRKIT_LIKELY(IsOnlyOurs(spare, &PyList_Type) &&
                       static_cast<size_t>(PyList_GET_SIZE(spare.ptr())) == count)) {
      spare = Own(PyList_New(count));
    }
    return spare;
  }

 private:
  // Without the GIL, a count of one reference does not prove that no other thread holds a value.
#ifdef Py_GIL_DISABLED
  static constexpr bool kHasGil = false;
#else
  static constexpr bool kHasGil = true;
#endif

  nb::object& Turn() { return spares_[turn_ ^= 1]; }

  static bool IsOnlyOurs(nb::handle spare, PyTypeObject* type) {
    return kHasGil && spare.is_valid() && Py_REFCNT(spare.ptr()) == 1 &&
           Py_TYPE(spare.ptr()) == type;
  }

  // Its last holder may have changed its shape, dtype or flags, or kept a weak reference.
  bool IsAsNew(nb::handle spare, int type, size_t count) const {
    constexpr int kFlags = NPY_ARRAY_CARRAY | NPY_ARRAY_F_CONTIGUOUS | NPY_ARRAY_OWNDATA;
    const auto& array = *reinterpret_cast<PyArrayObject_fields*>(spare.ptr());
    return array.descr == dtype_ && dtype_->type_num == type && array.flags == kFlags &&
           array.nd == 1 && static_cast<size_t>(array.dimensions[0]) == count &&
           array.strides[0] == PyDataType_ELSIZE(dtype_) && array.weakreflist == nullptr;
  }

  std::array<nb::object, 2> spares_;
  const PyArray_Descr* dtype_ = nullptr;  // One of NumPy's own, which last for good.
  int turn_ = 0;
};

}  // namespace tfrkit
