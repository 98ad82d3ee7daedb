#include "bindings/gathered.h"

#include <algorithm>

#include "bindings/numpy.h"

namespace tfrkit {
namespace {

template <typename T>
nb::object Copy(int type, const T* values, size_t size) {
  nb::object array = NewArray(type, size);
  std::copy_n(values, size, ArrayData<T>(array));
  return array;
}

template <typename T>
nb::object Copy(int type, const std::vector<T>& values) {
  return Copy(type, values.data(), values.size());
}

nb::object Lengths(const Gathered& found) {
  nb::object array = NewArray(NPY_INT64, found.records);
  int64_t* out = ArrayData<int64_t>(array);
  for (const Gathered::Run& run : found.runs) out = std::fill_n(out, run.records, run.length);
  return array;
}

nb::tuple ToArrays(const StringCounts& strings) {
  nb::object labels = NewArray(NPY_OBJECT, strings.sizes.size());
  PyObject** out = ArrayData<PyObject*>(labels);
  ByteView rest = strings.labels;
  for (const size_t size : strings.sizes) {
    const ByteView label = rest.substr(0, std::min(size, kLabelBytes + 1));
    *out++ = ToBytes(label).release().ptr();
    rest.remove_prefix(label.size());
  }
  return nb::make_tuple(Copy(NPY_UINT64, strings.hashes), Copy(NPY_INT64, strings.counts),
                        Copy(NPY_INT64, strings.sizes), labels);
}

}  // namespace

void BindGathered(nb::module_& module, nb::class_<Tally>& tally) {
  module.attr("LABEL_BYTES") = kLabelBytes;
  module.def("count_strings", [](nb::handle values) {
    StringCounts strings;
    for (const nb::handle item : values) {
      const auto value = nb::cast<nb::bytes>(item);
      strings.Add({value.c_str(), value.size()});
    }
    return ToArrays(strings);
  });
  tally.def("gathered", [](const Tally& self) {
    if (!self.gathered) throw nb::value_error("this survey gathered no values");
    const Gathered& found = *self.gathered;
    return nb::make_tuple(
        Lengths(found),
        Copy(NPY_INT64, found.ints.as<int64_t>(), found.ints.size() / sizeof(int64_t)),
        Copy(NPY_FLOAT32, found.floats.as<float>(), found.floats.size() / sizeof(float)),
        ToArrays(found.strings));
  });
}

}  // namespace tfrkit
