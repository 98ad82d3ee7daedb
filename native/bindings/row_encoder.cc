#include "bindings/row_encoder.h"

#include <algorithm>
#include <optional>

#include "bindings/numpy.h"

namespace tfrkit {
namespace {

constexpr int kMaxDepth = 100;
constexpr const char* kOutsideInt64 = "holds an integer outside the range of int64";

std::string TypeName(nb::handle value) { return Py_TYPE(value.ptr())->tp_name; }

bool IsSequence(nb::handle value) {
  return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr());
}

// The value as a dict, or nothing if it is not a mapping.
nb::object AsDict(nb::handle value) {
  if (PyDict_Check(value.ptr())) return nb::borrow(value);
  if (!PyType_HasFeature(Py_TYPE(value.ptr()), Py_TPFLAGS_MAPPING)) return {};
  return nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(value);
}

std::optional<ByteView> Utf8(nb::handle text) {
  Py_ssize_t size;
  if (const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size)) return ByteView(data, size);
  PyErr_Clear();
  return std::nullopt;
}

// A plain int that fits. From Python 3.12, one of a single digit, which is read without a call.
TFRKIT_INLINE bool ReadSmallInteger(PyObject* object, int64_t& value) {
  if (!PyLong_CheckExact(object)) return false;
#if PY_VERSION_HEX >= 0x030c0000
  const auto* integer = reinterpret_cast<PyLongObject*>(object);
  if (!PyUnstable_Long_IsCompact(integer)) return false;
  value = PyUnstable_Long_CompactValue(integer);
  return true;
#else
  int overflow;
  value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow == 0;
#endif
}

class RowWalker {
 public:
  explicit RowWalker(Encoder& encoder) : encoder_(encoder) {}

  void AddMapping(nb::handle mapping, bool of_lists, int depth = 0) {
    const nb::object dict = AsDict(mapping);
    if (!dict.is_valid()) throw BadRecord("features must be in a dict, not a " + TypeName(mapping));
    if (depth > kMaxDepth) throw BadRecord("the row nests deeper than the limit of 100");
    const size_t prefix = name_.size();
    for (const auto [key, item] : nb::borrow<nb::dict>(dict)) {
      const auto text = PyUnicode_Check(key.ptr()) ? Utf8(key) : std::nullopt;
      if (!text) throw BadRecord(std::string("a key is not text: ") + nb::repr(key).c_str());
      name_.resize(prefix);
      name_ += *text;
      const nb::object value = nb::borrow(item);
      if (const nb::object nested = AsDict(value); nested.is_valid()) {
        name_ += '/';
        AddMapping(nested, of_lists, depth + 1);
      } else if (of_lists) {
        AddList(encoder_.Find(name_, true), value);
      } else {
        AddFeature(encoder_.Find(name_, false), value);
      }
    }
    name_.resize(prefix);
  }

 private:
  void AddList(Encoder::Feature& list, nb::handle steps) {
    const bool is_text = PyUnicode_Check(steps.ptr()) || PyBytes_Check(steps.ptr());
    const nb::object items = nb::steal(is_text ? nullptr : PySequence_List(steps.ptr()));
    if (!items.is_valid()) {
      PyErr_Clear();
      throw BadRecord(FeatureLabel(list.name, true) + " must be a list of steps, not a " +
                      TypeName(steps));
    }
    encoder_.BeginList(list);
    for (const nb::handle step : nb::borrow<nb::list>(items)) AddFeature(list, step);
  }

  void AddFeature(Encoder::Feature& feature, nb::handle value) {
    if (value.is_none()) return encoder_.AddNoKind(feature);
    encoder_.BeginValues(feature);
    AddValue(value, 0);
    encoder_.EndValues();
  }

  TFRKIT_INLINE void AddValue(nb::handle value, int depth) {
    PyObject* object = value.ptr();
    if (PyLong_Check(object)) {
      int overflow;
      const int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
      if (overflow != 0) encoder_.Refuse(kOutsideInt64);
      encoder_.AddInt64(number);
    } else if (PyFloat_CheckExact(object)) {
      encoder_.AddDouble(PyFloat_AS_DOUBLE(object));
    } else {
      AddOther(nb::borrow(value), depth);
    }
  }

  // Adds the small integers that a list starts with, a block at a time. Returns how many.
  Py_ssize_t AddSmallIntegers(PyObject* list) {
    constexpr Py_ssize_t kBlock = 256;
    PyObject** items = PySequence_Fast_ITEMS(list);
    int64_t block[kBlock];
    for (Py_ssize_t done = 0;; done += kBlock) {
      const Py_ssize_t most = std::min(kBlock, PySequence_Fast_GET_SIZE(list) - done);
      Py_ssize_t count = 0;
      while (count < most && ReadSmallInteger(items[done + count], block[count])) ++count;
      if (count > 0) encoder_.AddInt64s(block, count);
      if (count < kBlock) return done + count;
    }
  }

  void AddOther(const nb::object& value, int depth) {
    PyObject* object = value.ptr();
    if (depth > kMaxDepth) encoder_.Refuse("nests deeper than the limit of 100");
    if (IsSequence(value)) {
      for (Py_ssize_t i = AddSmallIntegers(object); i < PySequence_Fast_GET_SIZE(object); ++i) {
        AddValue(PySequence_Fast_GET_ITEM(object, i), depth + 1);
      }
    } else if (PyBytes_Check(object)) {
      encoder_.AddBytes(ByteView(PyBytes_AS_STRING(object), PyBytes_GET_SIZE(object)));
    } else if (PyUnicode_Check(object)) {
      const auto text = Utf8(value);
      if (!text) encoder_.Refuse("holds text with a lone surrogate, which UTF-8 cannot write");
      encoder_.AddBytes(*text);
    } else if (PyArray_API != nullptr && PyArray_CheckExact(object)) {
      AddArray(value, depth);
    } else if (PyByteArray_Check(object) || PyMemoryView_Check(object)) {
      AddOther(Own(PyBytes_FromObject(object)), depth);
    } else if (value.is_none()) {
      encoder_.Refuse("has None among its values");
    } else if (PyRange_Check(object) || PyFloat_Check(object) || nb::hasattr(value, "__array__")) {
      ImportNumPy();
      if (PyArray_Check(object) && nb::hasattr(value, "mask") &&
          nb::bool_(value.attr("mask").attr("any")())) {
        encoder_.Refuse("has masked values");
      }
      AddArray(Own(PyArray_FROM_O(object)), depth);
    } else {
      encoder_.Refuse("holds a " + TypeName(value) + ", which is not a number, text or bytes");
    }
  }

  void AddArray(const nb::object& array, int depth) {
    PyArray_Descr* dtype = PyArray_DESCR(AsArray(array));
    const size_t size = PyArray_SIZE(AsArray(array));
    const auto as = [&](int type) {
      if (dtype->type_num == type && PyArray_ISCARRAY_RO(AsArray(array))) return array;
      return Own(PyArray_FROM_OTF(array.ptr(), type, NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST));
    };
    if (PyDataType_ISINTEGER(dtype) || PyDataType_ISBOOL(dtype)) {
      const nb::object integers = as(NPY_INT64);
      const int64_t* numbers = ArrayData<int64_t>(integers);
      if (PyDataType_ISUNSIGNED(dtype) &&
          std::any_of(numbers, numbers + size, [](int64_t number) { return number < 0; })) {
        encoder_.Refuse(kOutsideInt64);
      }
      encoder_.AddInt64s(numbers, size);
    } else if (PyDataType_ISSTRING(dtype) || PyDataType_ISOBJECT(dtype) || dtype->kind == 'T') {
      if (size == 0 || !PyDataType_ISOBJECT(dtype)) encoder_.Declare(Kind::kBytes);
      AddOther(array.attr("tolist")(), depth + 1);
    } else if (PyArray_CanCastSafely(dtype->type_num, NPY_FLOAT32)) {
      encoder_.AddFloats({ArrayData<char>(as(NPY_FLOAT32)), size * sizeof(float)});
    } else if (PyDataType_ISFLOAT(dtype)) {
      encoder_.Declare(Kind::kFloat);
      const nb::object doubles = as(NPY_FLOAT64);
      for (size_t i = 0; i < size; ++i) encoder_.AddDouble(ArrayData<double>(doubles)[i]);
    } else {
      encoder_.Refuse(std::string("holds ") + nb::str(nb::handle(&dtype->ob_base)).c_str() +
                      " values, which are not real numbers, text or bytes");
    }
  }

  Encoder& encoder_;
  std::string name_;
};

}  // namespace

void AddRow(nb::handle row, Encoder& encoder) {
  RowWalker walker(encoder);
  const nb::object parts = encoder.sequence() ? AsDict(row) : nb::object();
  if (!parts.is_valid()) return walker.AddMapping(row, false);
  for (const auto [key, features] : nb::borrow<nb::dict>(parts)) {
    const bool of_lists = key.equal(nb::str("feature_lists"));
    if (!of_lists && !key.equal(nb::str("context"))) {
      throw BadRecord(
          std::string("a SequenceExample has the keys 'context' and 'feature_lists', not ") +
          nb::repr(key).c_str());
    }
    walker.AddMapping(features, of_lists);
  }
}

}  // namespace tfrkit
