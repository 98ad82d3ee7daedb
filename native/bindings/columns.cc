#include "bindings/columns.h"

#include <algorithm>

#include "bindings/bytes_cache.h"
#include "bindings/numpy.h"
#include "core/arrow_export.h"

namespace tfrkit {
namespace {

const Column& ColumnAt(nb::handle self, size_t index) {
  return nb::cast<const SharedColumns&>(self).decoded->columns.at(index);
}

template <Buffer Column::* kBuffer, int kType, typename T>
nb::object Share(nb::handle self, size_t index) {
  const Buffer& buffer = ColumnAt(self, index).*kBuffer;
  return SharedArray(kType, buffer.size() / sizeof(T), buffer.data(), self);
}

nb::object ValuesArray(nb::handle self, size_t index) {
  const Column& column = ColumnAt(self, index);
  if (column.spec.kind == Kind::kInt64)
    return Share<&Column::values, NPY_INT64, int64_t>(self, index);
  if (column.spec.kind == Kind::kFloat)
    return Share<&Column::values, NPY_FLOAT32, float>(self, index);
  nb::object array = NewArray(NPY_OBJECT, column.value_count);
  PyObject** objects = ArrayData<PyObject*>(array);
  const char* bytes = column.values.data();
  const int64_t* splits = column.byte_splits.as<int64_t>();
  BytesCache cache;
  for (size_t i = 0; i < column.value_count; ++i) {
    objects[i] = cache.Get(Between(bytes + splits[i], bytes + splits[i + 1]));
  }
  return array;
}

size_t CountState(nb::handle self, size_t index, uint8_t state) {
  const Buffer& states = ColumnAt(self, index).states;
  return std::count(states.as<uint8_t>(), states.as<uint8_t>() + states.size(), state);
}

nb::capsule ToCapsule(const SharedColumns& columns) {
  return {new ArrowArray(ExportColumns(columns.decoded)), "arrow_array", [](void* held) noexcept {
            auto* array = static_cast<ArrowArray*>(held);
            if (array->release != nullptr) array->release(array);
            delete array;
          }};
}

}  // namespace

void BindColumns(nb::module_& module) {
  nb::class_<SharedColumns>(module, "Columns")
      .def("__len__", [](const SharedColumns& columns) { return columns.decoded->rows; })
      .def("states", Share<&Column::states, NPY_UINT8, uint8_t>)
      .def("count", CountState)
      .def("row_splits", Share<&Column::row_splits, NPY_INT32, int32_t>)
      .def("step_splits", Share<&Column::step_splits, NPY_INT32, int32_t>)
      .def("values", ValuesArray)
      .def("arrow_array", ToCapsule);
}

}  // namespace tfrkit
