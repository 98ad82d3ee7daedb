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

// The array keeps the columns alive, and not the payloads.
template <Buffer Column::* kBuffer, int kType, typename T>
nb::object Share(nb::handle self, size_t index) {
  using Held = std::shared_ptr<const Columns>;
  const Buffer& buffer = ColumnAt(self, index).*kBuffer;
  const nb::capsule owner(new Held(nb::cast<const SharedColumns&>(self).decoded),
                          [](void* held) noexcept { delete static_cast<Held*>(held); });
  return SharedArray(kType, buffer.size() / sizeof(T), buffer.data(), owner);
}

nb::object BytesArray(const ByteView* values, size_t count) {
  constexpr size_t kWorthReleasingGil = 16 << 10;
  nb::object array = NewArray(NPY_OBJECT, count);
  PyObject** objects = ArrayData<PyObject*>(array);
  BytesCache cache;
  std::vector<size_t> unfilled;
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(values[std::min(i + 8, count - 1)].data());
    if (values[i].size() < kWorthReleasingGil) {
      objects[i] = cache.Get(values[i]);
    } else {
      objects[i] = Own(PyBytes_FromStringAndSize(nullptr, values[i].size())).release().ptr();
      unfilled.push_back(i);
    }
  }
  if (!unfilled.empty()) {
    KeepFreedPages();
    ReleasedGil released;
    for (const size_t i : unfilled) Put(PyBytes_AS_STRING(objects[i]), values[i]);
  }
  return array;
}

nb::object ValuesArray(nb::handle self, size_t index) {
  const Column& column = ColumnAt(self, index);
  switch (column.spec.kind) {
    case Kind::kInt64:
      return Share<&Column::values, NPY_INT64, int64_t>(self, index);
    case Kind::kFloat:
      return Share<&Column::values, NPY_FLOAT32, float>(self, index);
    default:
      if (!column.spec.borrows) throw nb::value_error("these columns are for Arrow");
      return BytesArray(column.values.as<ByteView>(), column.value_count);
  }
}

size_t CountState(nb::handle self, size_t index, uint8_t state) {
  const Buffer& states = ColumnAt(self, index).states;
  return std::count(states.as<uint8_t>(), states.as<uint8_t>() + states.size(), state);
}

nb::capsule ArrowArrayOf(const SharedColumns& columns) {
  if (columns.parser) throw nb::value_error("these columns are not for Arrow");
  return ToCapsule(ExportColumns(columns.decoded));
}

}  // namespace

nb::capsule ToCapsule(const ArrowArray& exported) {
  return {new ArrowArray(exported), "arrow_array", [](void* held) noexcept {
            auto* array = static_cast<ArrowArray*>(held);
            if (array->release != nullptr) array->release(array);
            delete array;
          }};
}

void BindColumns(nb::module_& module) {
  nb::class_<SharedColumns>(module, "Columns")
      .def("__len__", [](const SharedColumns& columns) { return columns.decoded->rows; })
      .def("states", Share<&Column::states, NPY_UINT8, uint8_t>)
      .def("count", CountState)
      .def("row_splits", Share<&Column::row_splits, NPY_INT32, int32_t>)
      .def("step_splits", Share<&Column::step_splits, NPY_INT32, int32_t>)
      .def("values", ValuesArray)
      .def("arrow_array", ArrowArrayOf);
}

}  // namespace tfrkit
